"""Selects the problems, and the options of each, that best tell the rules apart."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from diagnose.authoring.worked_problems import CORRECT_INDEX, WorkedProblem
from diagnose.errors import BankError
from diagnose.numerics.arrays import BoolArray, FloatArray, IntArray, find_first_maximum

_NOT_OFFERED = -1
_OPTION_SET_COUNT = 6
"""How many sets of options are sampled for a problem with more keyed answers than options."""
_MAX_FEATURE_CELLS = 50_000_000
_COVERAGE_EXPONENT = 3
"""A feature's weight falls as this power of its count, so the least covered feature dominates."""
_CORRECT_FEATURE_WEIGHT = 0.1
"""The weight of a rule giving the correct answer, relative to its being told from another."""


class Candidate(NamedTuple):
    """A possible item.

    Attributes:
        problem: The problem.
        offered_indices: The indices in `problem.answers` of its options, or of its listed answers.
    """

    problem: WorkedProblem
    offered_indices: tuple[int, ...]

    def get_rule_outcomes(self) -> list[int]:
        """Return the index of each rule's answer, or `_NOT_OFFERED`."""
        return [
            index if index in self.offered_indices else _NOT_OFFERED
            for index in self.problem.rule_indices
        ]


def list_candidates(
    problem: WorkedProblem, option_count: int | None, rng: random.Random
) -> list[Candidate]:
    """Return the items that `problem` could become. `option_count` is None for a typed item."""
    keyed_indices = problem.keyed_indices
    if problem.fixed_indices:
        return [Candidate(problem, problem.fixed_indices)]
    if option_count is None or len(keyed_indices) < option_count:
        return [Candidate(problem, tuple(range(len(problem.answers)))[:option_count])]
    samples = (rng.sample(keyed_indices, option_count - 1) for _ in range(_OPTION_SET_COUNT))
    return [Candidate(problem, (CORRECT_INDEX, *sorted(sample))) for sample in samples]


def compute_features(outcomes: IntArray) -> BoolArray:
    """Return what each item shows about each rule.

    Args:
        outcomes: The results of `Candidate.get_rule_outcomes`, of shape (item, rule).

    Returns:
        Array of shape (item, rule, rule + 2). Entry (i, a, b) is whether rule a gives an offered
        wrong answer that rule b does not give, and entry (i, a, a) whether it gives one at all. The
        last two are whether no other rule gives that answer, and whether rule a is correct.
    """
    is_shown = (outcomes > CORRECT_INDEX)[..., None]
    is_diagonal = np.eye(outcomes.shape[1], dtype=bool)
    is_separated = is_shown & ((outcomes[:, :, None] != outcomes[:, None]) | is_diagonal)
    is_correct = (outcomes == CORRECT_INDEX)[..., None]
    return np.concatenate([is_separated, is_separated.all(2, keepdims=True), is_correct], 2)


def _compute_weights(counts: FloatArray) -> FloatArray:
    """Return the weight of each feature, given how many selected items have it."""
    weights = (1 + counts) ** -_COVERAGE_EXPONENT
    weights[:, -1] *= _CORRECT_FEATURE_WEIGHT
    return weights.ravel()


def select_candidates(
    candidate_sets: Sequence[Sequence[Candidate]], item_count: int, rng: random.Random
) -> list[Candidate]:
    """Select items greedily, each time the one that adds most to the least covered features.

    Args:
        candidate_sets: The candidates of each problem. At most one of a set is selected.
        item_count: How many to select, at most one for each set.
        rng: Breaks ties.

    Returns:
        The selected candidates, in the order of their problems.

    Raises:
        BankError: If the table of features would be too large.
    """
    entries = [(index, entry) for index, group in enumerate(candidate_sets) for entry in group]
    rng.shuffle(entries)
    if item_count == len(entries):
        return [candidates[0] for candidates in candidate_sets]
    problem_indices = np.array([index for index, _ in entries])
    outcomes = np.array([candidate.get_rule_outcomes() for _, candidate in entries])
    patterns, pattern_indices = np.unique(outcomes, axis=0, return_inverse=True)
    rule_count = outcomes.shape[1]
    if patterns.size * (rule_count + 2) > _MAX_FEATURE_CELLS:
        raise BankError(
            f"{len(candidate_sets):,} problems are too many to compare under {rule_count} rules; "
            "give a sample of them, or build a bank for each topic"
        )
    features = compute_features(patterns).reshape(len(patterns), -1).astype(float)
    counts = np.zeros((rule_count, rule_count + 2))
    is_available = np.ones(len(entries), bool)
    selected = {}
    for _ in range(item_count):
        gains = np.where(is_available, (features @ _compute_weights(counts))[pattern_indices], -1)
        (best,) = find_first_maximum(gains[None] / (gains.max() or 1))
        problem_index, selected[problem_index] = entries[best]
        is_available &= problem_indices != problem_index
        counts += features[pattern_indices[best]].reshape(counts.shape)
    return [selected[index] for index in sorted(selected)]
