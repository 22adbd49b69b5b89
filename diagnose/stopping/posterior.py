"""Stopping on a probability, and the guard against reading a pattern into guesses."""

from typing import override

import numpy as np
from attrs import evolve, frozen

from diagnose.components import Rule, View, register
from diagnose.components.rule import FindingStandard
from diagnose.inference.keyed.assessment import DEFAULT_RATIO
from diagnose.inference.space import Aim, Space
from diagnose.numerics.arrays import TIE_TOLERANCE, BoolArray
from diagnose.validation import (
    make_number_validator,
    make_setting_field,
    validate_aim,
    validate_probability,
)


@register
@frozen
class Posterior(Rule):
    """The leader is probable or, if the rule aims at skills, one level of each is.

    Attributes:
        level: The minimum probability.
        aim: "profile", "skills", skill ids, or None for the bank's default.
    """

    level: float = make_setting_field(validate_probability, 0.95)
    aim: Aim = make_setting_field(validate_aim, None)
    reason = "posterior reached"
    scale = "probability"

    def check(self, space: Space) -> None:
        space.resolve_target_indices(self.aim)

    @override
    def met(self, view: View) -> BoolArray:
        skills = view.space.resolve_target_indices(self.aim)
        level = self.level - TIE_TOLERANCE
        if skills is not None:
            return np.asarray(view.belief.marginals[:, skills].max(2).min(1) >= level)
        if view.scores is view.posterior:
            return view.belief.find_confident_rows(level)
        return view.top >= level

    @override
    def at(self, strictness: float) -> Rule:
        return evolve(self, level=strictness)

    @override
    def get_standard(self, space: Space) -> FindingStandard:
        targets = space.resolve_target_indices(self.aim)
        levels = (self.level,) * len(space.variables)
        return FindingStandard(levels, None if targets is None else tuple(targets))


@register
@frozen
class Plausible(Rule):
    """The scorer's leader has a high posterior probability.

    Combine it by `&` with the rule of a scorer that is not Bayesian, so that the scorer cannot name
    a hypothesis that the answers contradict.

    Attributes:
        level: The minimum posterior probability.
    """

    level: float = make_setting_field(validate_probability, 0.8)
    reason = "plausible"
    decisive = False

    @override
    def met(self, view: View) -> BoolArray:
        return view.confidence >= self.level - TIE_TOLERANCE


@register
@frozen
class BeyondChance(Rule):
    """The answers support the leader beyond chance, by a likelihood ratio.

    On a keyed bank, the leader's claim must pass its own sequential test, as under `Conclusive`.
    On another bank that has a `no-pattern` hypothesis, rule-following and guessing must be
    separated by `ratio`. Elsewhere it is always met. Combine it with another rule by `&`.

    Attributes:
        ratio: The likelihood ratio. At most one guesser in `ratio` is ever given a misconception.
    """

    ratio: float = make_setting_field(make_number_validator(1), DEFAULT_RATIO)
    reason = "beyond chance"
    decisive = False

    @property
    @override
    def evidence_ratio(self) -> float:
        return self.ratio

    @override
    def met(self, view: View) -> BoolArray:
        if view.space.finding_tests:
            return self._find_supported_leaders(view)
        if test := view.space.guessing_test:
            return test.supports_leader(view.posterior, view.leader, self.ratio)
        return np.ones(len(view), bool)

    def _find_supported_leaders(self, view: View) -> BoolArray:
        assessment = view.assess_findings(self.ratio)
        tests = assessment.tests
        leaders = view.leader
        is_member = leaders[:, None] == tests.rule_leaders
        if view.space.variables:
            heads = [members[0] for members in tests.statistics.rules.members]
            is_member = view.space.get_leader_levels(leaders)[:, heads] > 0
        return np.asarray(
            (is_member.any(1) & (assessment.is_likely | ~is_member).all(1))
            | ((leaders == tests.cleared_leader) & assessment.is_cleared)
            | ((leaders == tests.no_pattern_leader) & assessment.has_no_pattern)
        )
