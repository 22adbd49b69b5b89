"""What the evidence in a row establishes. Every driver of the loop decides it here."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from diagnose.components import View
from diagnose.components.rule import FindingStandard, StopDecision
from diagnose.engine.policy import Policy
from diagnose.engine.result import Status
from diagnose.inference.keyed.assessment import Assessment
from diagnose.numerics.arrays import TIE_TOLERANCE, BoolArray, FloatArray, IntArray

UNDECIDED, TIED, DIAGNOSED = range(3)
STATUS_NAMES: tuple[Status, ...] = ("undecided", "tied", "diagnosed")
UNKNOWN_LEVEL = -1
UNLIKELY_PROBABILITY = 0.05


class Conclusions(NamedTuple):
    """The outcome in each row, as parallel arrays.

    Attributes:
        decision: The index of the decision that applies.
        status: `UNDECIDED`, `TIED` or `DIAGNOSED`.
        leader: The leader's index.
        is_tied: Whether the leader is tied with, or indistinguishable from, another profile.
        confidence: The leader's posterior probability, and at least the level of its claim.
        known_levels: Each variable's established level or `UNKNOWN_LEVEL`, as (row, variable).
        standard: What the policy requires of a finding. It is the same in every row.
    """

    decision: IntArray
    status: IntArray
    leader: IntArray
    is_tied: BoolArray
    confidence: FloatArray
    known_levels: IntArray
    standard: FindingStandard


def draw_conclusions(view: View, policy: Policy, decisions: Sequence[StopDecision]) -> Conclusions:
    """Return the outcome of each row of a scored `view`, by the first decision that covers it."""
    space = view.space
    indices = np.zeros(len(view), int)
    if len(decisions) > 1:
        for index in reversed(range(len(decisions))):
            indices[decisions[index].rows] = index
    leaders = view.leader
    confidence = view.confidence
    standard = policy.get_standard(space)
    if standard.target_indices is None:
        is_tied = space.find_ties(view.scores, leaders)
    else:
        is_tied = np.zeros(len(view), bool)
    for index, decision in enumerate(decisions):
        if claim := decision.claim:
            is_claimed = indices == index
            leaders = np.where(is_claimed, claim.leaders, leaders)
            posterior = view.posterior[np.arange(len(view)), leaders]
            confidence = np.where(is_claimed, np.maximum(posterior, claim.level), confidence)
            is_tied = np.where(is_claimed, space.find_merged_leaders(leaders), is_tied)
    status = np.zeros(len(view), int)
    for index, decision in enumerate(decisions):
        if decision.is_decisive:
            status = np.where(indices == index, np.where(is_tied, TIED, DIAGNOSED), status)
    known_levels = _get_known_levels(view, policy, standard)
    return Conclusions(indices, status, leaders, is_tied, confidence, known_levels, standard)


def _get_known_levels(view: View, policy: Policy, standard: FindingStandard) -> IntArray:
    """A misconception is not established as held while the answers could be guesses."""
    space = view.space
    if not space.variables:
        return np.zeros((len(view), 0), int)
    if space.finding_tests:
        return get_tested_levels(view.assess_findings(policy.evidence_ratio))
    marginals = view.belief.marginals
    required = np.array(standard.levels)
    is_known = marginals.max(2) >= np.maximum(required - TIE_TOLERANCE, 0.5 + TIE_TOLERANCE)
    levels = marginals.argmax(2)
    if test := space.guessing_test:
        is_beyond_chance = test.rejects_guessing(view.posterior, policy.evidence_ratio)
        is_known &= is_beyond_chance[:, None] | (levels == 0)
    return np.where(is_known, levels, UNKNOWN_LEVEL)


def get_tested_levels(assessment: Assessment) -> IntArray:
    """Return 1 for a likely misconception and 0 for an unlikely one, as (row, misconception)."""
    statistics = assessment.tests.statistics
    # The last column is for `NO_RULE`.
    by_rule = np.full(
        (len(assessment.hit_counts), statistics.rule_count + 1), UNKNOWN_LEVEL, np.int8
    )
    by_rule[:, :-1][assessment.is_refuted] = 0
    by_rule[:, :-1][assessment.is_likely] = 1
    levels = by_rule.take(statistics.rules.member_rules, 1)
    # Misconceptions that share a rule cannot be told apart.
    levels[(levels == 1) & ~statistics.rules.is_sole_member] = UNKNOWN_LEVEL
    return levels
