"""The search for groups of wrong answers that the same students give."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from diagnose.analysis.discovery.candidates import Candidate, find_comparable_errors, find_errors
from diagnose.analysis.discovery.mixture import AnswerTable, cross_validate_gain, fit_holders
from diagnose.engine.responses import Responses
from diagnose.numerics.arrays import BoolArray, FloatArray, IntArray
from diagnose.schema.answers import find_answered

_EVIDENCE_RATIO = 20
_SELECTION_WEIGHT = 0.5
"""Set by simulation: a weight of one misses a tenth of the misconceptions in 300 students."""
_MAX_REJECTION_COUNT = 5
_MAX_GROWTH_STEPS = 8
_MIN_ANSWER_COUNT = 3
_MIN_HOLDER_COUNT = 3
_MAX_KNOWN_SHARE = 0.7
"""A group with this share of its answers in one known misconception is that misconception."""
_MIN_Z_SCORE = 3.5


class _SearchPass(NamedTuple):
    """The number of ability strata, and the least share of holders who give a group's answer."""

    stratum_count: int
    min_holder_rate: float


# Students whose misconception fails every item fill a stratum alone, and within it their answers
# are independent. The pass without strata finds them.
_SEARCH_PASSES = (_SearchPass(3, 0.4), _SearchPass(1, 0.6))


class Group(NamedTuple):
    """An accepted group of candidates.

    Attributes:
        indices: The candidates' indices, at most one for each item.
        is_holder: Whether each student probably holds the misconception.
        gain: The gain in cross-validated log-likelihood.
        hit_count: The number of the holders' answers that it explains.
    """

    indices: IntArray
    is_holder: BoolArray
    gain: float
    hit_count: int


def find_groups(responses: Responses, candidates: Sequence[Candidate]) -> list[Group]:
    """Grow a group from the most associated pair, test it, remove its answers, and repeat."""
    if len(candidates) < _MIN_ANSWER_COUNT:
        return []
    columns = np.array([candidate.column for candidate in candidates])
    is_error = find_errors(responses)
    is_answered = find_answered(responses.codes)
    answers = AnswerTable(
        np.column_stack([candidate.is_given for candidate in candidates]).astype(float),
        is_answered[:, columns].astype(float),
        np.ones((len(responses), 1)),
    )
    keys = dict.fromkeys(key for candidate in candidates for key in candidate.keys)
    known_groups = [np.array([key in c.keys for c in candidates]) for key in keys]
    for is_member, is_holder in [(group, _find_holders(answers, group)) for group in known_groups]:
        _censor_answers(answers, is_holder, np.isin(columns, columns[is_member]))

    is_comparable = find_comparable_errors(responses, candidates)
    is_keyed = np.array([bool(candidate.keys) for candidate in candidates])
    groups: list[Group] = []
    for stratum_count, min_holder_rate in _SEARCH_PASSES:
        answers = answers._replace(strata=_assign_strata(is_error, is_answered, stratum_count))
        for group in _iter_groups(answers, columns, is_keyed, is_comparable, min_holder_rate):
            shares = [known[group.indices].mean() for known in known_groups]
            if max(shares, default=0) >= _MAX_KNOWN_SHARE:
                # These students apply it too seldom for `_find_holders`, and would be found again.
                known_columns = columns[known_groups[np.argmax(shares)]]
                _censor_answers(answers, group.is_holder, np.isin(columns, known_columns))
            else:
                groups.append(group)
                known_groups.append(np.isin(np.arange(len(columns)), group.indices))
    return sorted(groups, key=lambda group: -group.hit_count)


def _iter_groups(
    answers: AnswerTable,
    columns: IntArray,
    is_keyed: BoolArray,
    is_comparable: BoolArray,
    min_holder_rate: float,
) -> Iterator[Group]:
    """Yield each group that passes its test, and remove its holders' answers from `answers`."""
    is_seed = np.triu(columns[:, None] != columns)
    rejection_count = 0
    scores = _score_pairs(answers)
    while is_seed.any() and rejection_count < _MAX_REJECTION_COUNT:
        seed = np.array(np.unravel_index(np.where(is_seed, scores, -np.inf).argmax(), scores.shape))
        indices, holders = _grow_group(answers, columns, seed, min_holder_rate)
        for tried in (seed, indices):
            is_seed[np.ix_(tried, tried)] = False
        group = answers.take_answers(indices)
        # Given that an answer is wrong, low ability does not say which wrong answer it is.
        errors = group._replace(opportunities=group.opportunities * is_comparable[:, indices])
        is_holder = holders > 1 / 2
        is_small = len(indices) < _MIN_ANSWER_COUNT or is_holder.sum() < _MIN_HOLDER_COUNT
        if is_small or cross_validate_gain(errors) <= _compute_min_gain(is_keyed, indices):
            rejection_count += 1
            continue
        hit_count = int(group.hits[is_holder].sum())
        yield Group(indices, is_holder, cross_validate_gain(group), hit_count)
        _censor_answers(answers, is_holder, np.isin(columns, columns[indices]))
        scores = _score_pairs(answers)


def _compute_min_gain(is_keyed: BoolArray, indices: IntArray) -> float:
    """Return the gain that a group needs, which pays for its selection on the same students.

    Answers that listed misconceptions already explain pay in full.
    """
    log_pair_count = math.log(math.comb(len(is_keyed), 2))
    log_group_count = math.log(math.comb(len(is_keyed), len(indices)))
    weight = float(np.where(is_keyed[indices], 1, _SELECTION_WEIGHT).mean())
    return math.log(_EVIDENCE_RATIO) + max(log_pair_count, weight * log_group_count)


def _assign_strata(is_error: BoolArray, is_answered: BoolArray, stratum_count: int) -> FloatArray:
    """Return each student's stratum of error rate, one-hot. The strata have equal error counts."""
    error_counts = is_error.sum(1)
    error_rates = error_counts / is_answered.sum(1).clip(1)
    levels = np.arange(1, stratum_count + 1) / stratum_count
    bounds = np.quantile(error_rates, levels, weights=error_counts, method="inverted_cdf")
    return np.asarray(np.eye(stratum_count)[np.searchsorted(bounds[:-1], error_rates)])


def _find_holders(answers: AnswerTable, is_member: BoolArray) -> BoolArray:
    """Return whether each student gave most of the answers in `is_member` that they could."""
    hit_counts = answers.hits[:, is_member].sum(1)
    return np.asarray(2 * hit_counts > answers.opportunities[:, is_member].sum(1))


def _censor_answers(answers: AnswerTable, is_holder: BoolArray, is_tested: BoolArray) -> None:
    """Remove, in place, the holders' answers on their misconception's items."""
    cells = np.ix_(is_holder, is_tested)
    answers.hits[cells] = answers.opportunities[cells] = 0


def _score_pairs(answers: AnswerTable) -> FloatArray:
    """Return the self-normalized sum of the residuals' products, for each pair of candidates."""
    rates = answers.estimate_rates(np.ones(len(answers.hits)))
    residuals = rates.astype(np.float32)[answers.strata.argmax(1)]
    np.multiply(residuals, answers.opportunities, out=residuals)
    np.subtract(answers.hits, residuals, out=residuals)
    squares = residuals**2
    return np.asarray(residuals.T @ residuals / np.sqrt(squares.T @ squares + 0.1))


def _grow_group(
    answers: AnswerTable, columns: IntArray, seed: IntArray, min_holder_rate: float
) -> tuple[IntArray, FloatArray]:
    """Alternate between the holders and their answers, starting from the pair `seed`."""
    indices = seed
    holders = answers.hits[:, seed].prod(1)
    for _ in range(_MAX_GROWTH_STEPS):
        hits = holders @ answers.hits
        stratum_totals = (answers.strata.T * holders) @ answers.opportunities
        totals = stratum_totals.sum(0)
        rates = answers.estimate_rates(1 - holders)
        expected = rates * stratum_totals
        z_scores = (hits - expected.sum(0)) / np.sqrt((expected * (1 - rates)).sum(0) + 0.25)
        is_typical = (hits >= min_holder_rate * totals) & (z_scores >= _MIN_Z_SCORE)
        ranked = np.flatnonzero(is_typical)[np.argsort(-z_scores[is_typical])]
        best_by_item = ranked[np.unique(columns[ranked], return_index=True)[1]]
        if len(best_by_item) < len(seed) or np.array_equal(best_by_item, indices):
            break
        indices = best_by_item
        holders = fit_holders(answers.take_answers(indices), np.ones(len(holders)))
    return indices, holders
