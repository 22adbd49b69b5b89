"""Classical item and distractor analysis, for any bank, with or without keys."""

from collections import Counter
from typing import Any

import attrs
import numpy as np
from attrs import field, frozen

from diagnose.analysis.typed_answers import count_unlisted_answers
from diagnose.calibration.model_checks.item_scores import ItemScores, compute_correlation
from diagnose.calibration.model_checks.suspected_keys import KeyWarning, find_suspected_keys
from diagnose.engine.responses import Responses
from diagnose.errors import AnswerError
from diagnose.models.bank import Bank
from diagnose.numerics.arrays import IntArray
from diagnose.schema.answers import SKIPPED

MIN_RELIABILITY_DENSITY = 0.8
"""Reliability needs this share of all possible answers: it describes one test that all took."""

_MAX_GROUP_COUNT = 5
_EXAMINEES_PER_GROUP = 10
_MAX_UNLISTED = 5
_NO_GROUP = -1


@frozen
class OptionStatistics:
    """Who chose one option. A value that the answers do not define is None.

    Attributes:
        option: The option's id.
        correct: Whether it is marked correct.
        count: The number of examinees who chose it.
        share: Their proportion among the answers that name an option.
        rest_correlation: The correlation of choosing it with the score on the other items.
        group_shares: Its share in each score group, from the lowest: its trace line.
    """

    option: str
    correct: bool
    count: int
    share: float | None
    rest_correlation: float | None
    group_shares: tuple[float | None, ...]


@frozen
class ItemStatistics:
    """The answers to one item, or to one part of a task. An undefined value is None.

    Attributes:
        item: Its id.
        answered: The number of answers, without skips.
        skipped: The number of skips.
        difficulty: The proportion correct. Of ordered categories, the top one is correct.
        rest_correlation: The correlation of its score with the score on the other items.
        suspected_key: The id of the option that behaves like the correct one, if the key does not.
        warning: The evidence for `suspected_key`, as a sentence.
        group_counts: The number of answers that name an option in each score group.
        options: The statistics of each option.
        unlisted: The commonest typed answers that the item does not list, with their counts.
    """

    item: str
    answered: int
    skipped: int
    difficulty: float | None
    rest_correlation: float | None
    suspected_key: str | None
    warning: str | None
    group_counts: tuple[int, ...]
    options: tuple[OptionStatistics, ...]
    unlisted: tuple[tuple[str, int], ...]


@frozen
class ItemAnalysis:
    """The result of `analyze_items`.

    Attributes:
        examinees: The number of examinees.
        mean_score: The mean score of all answers, from 0 to 1, or None if none is scored.
        reliability: Cronbach's alpha. None if under 80% of the possible answers were given, or
            the scores do not vary.
        group_sizes: The number of examinees in each score group, from the lowest.
        items: The statistics of each item, in the bank's order.
        bank: The bank that was answered.
    """

    examinees: int
    mean_score: float | None
    reliability: float | None
    group_sizes: tuple[int, ...]
    items: tuple[ItemStatistics, ...] = field(repr=False)
    bank: Bank

    def to_dict(self) -> dict[str, Any]:
        """Return everything but the bank, as JSON-serializable data."""
        return attrs.asdict(self, filter=attrs.filters.exclude("bank"))


def analyze_items(responses: Responses) -> ItemAnalysis:
    """Compute every statistic of `ItemAnalysis`.

    Raises:
        AnswerError: If `responses` has no answers.
    """
    item_scores = ItemScores(responses)
    if not any(len(answers.rows) for answers in item_scores.answers):
        raise AnswerError("There are no answers to analyze: every item was skipped or not given")
    groups = _assign_score_groups(item_scores)
    warnings = {warning.item: warning for warning in find_suspected_keys(responses, item_scores)}
    scores = [answers.scores for answers in item_scores.answers if answers.scores is not None]
    items = [
        _analyze_item(responses, item_scores, column, groups, warnings.get(item.id))
        for column, item in enumerate(responses.bank.observables)
    ]
    return ItemAnalysis(
        examinees=len(responses),
        mean_score=float(sum(map(np.sum, scores)) / sum(map(len, scores))) if scores else None,
        reliability=_compute_reliability(item_scores, len(scores)),
        group_sizes=tuple(np.bincount(groups[groups != _NO_GROUP]).tolist()),
        items=tuple(items),
        bank=responses.bank,
    )


def _assign_score_groups(item_scores: ItemScores) -> IntArray:
    """Return each examinee's quantile of the total score. Equal totals share a group."""
    rows = np.flatnonzero(item_scores.answer_counts)
    totals = item_scores.residual_sums[rows] / item_scores.answer_counts[rows]
    _, value_indices, counts = np.unique(totals.round(9), return_inverse=True, return_counts=True)
    group_count = np.clip(len(rows) // _EXAMINEES_PER_GROUP, 2, _MAX_GROUP_COUNT)
    midranks = counts.cumsum() - counts / 2
    quantiles = (midranks * group_count // max(len(rows), 1)).astype(int)
    groups = np.full(len(item_scores.answer_counts), _NO_GROUP)
    groups[rows] = np.unique(quantiles, return_inverse=True)[1][value_indices]
    return groups


def _compute_reliability(item_scores: ItemScores, item_count: int) -> float | None:
    """Return alpha from the mean variance and covariance of the items, over the answers given."""
    is_kept = item_scores.answer_counts >= 2
    counts = item_scores.answer_counts[is_kept]
    possible_count = np.count_nonzero(item_scores.answer_counts) * item_count
    if len(counts) < 2 or counts.sum() < MIN_RELIABILITY_DENSITY * possible_count:
        return None
    squares = item_scores.squared_residual_sums[is_kept]
    variance = squares.sum() / counts.sum()
    covariance = (item_scores.residual_sums[is_kept] ** 2 - squares).sum() / (counts @ (counts - 1))
    total_variance = variance + (item_count - 1) * covariance
    return float(item_count * covariance / total_variance) if total_variance > 1e-9 else None


def _analyze_item(
    responses: Responses,
    item_scores: ItemScores,
    column: int,
    groups: IntArray,
    warning: KeyWarning | None,
) -> ItemStatistics:
    item = responses.bank.observables[column]
    rows, codes, scores = item_scores.answers[column]
    option_counts = np.bincount(codes[codes >= 0], minlength=len(item.options)).tolist()
    is_grouped = (codes >= 0) & (groups[rows] != _NO_GROUP)
    table = np.zeros((len(item.options), groups.max() + 1), int)
    np.add.at(table, (codes[is_grouped], groups[rows[is_grouped]]), 1)
    group_counts = table.sum(0).tolist()
    paired, rest_scores = item_scores.compute_rest_scores(column)
    is_chosen = paired.codes >= 0
    options = [
        OptionStatistics(
            option=option.id,
            correct=option.correct,
            count=option_counts[code],
            share=_divide_counts(option_counts[code], sum(option_counts)),
            rest_correlation=compute_correlation(
                (paired.codes[is_chosen] == code).astype(float), rest_scores[is_chosen]
            ),
            group_shares=tuple(
                map(_divide_counts, table[code].tolist(), group_counts, strict=True)
            ),
        )
        for code, option in enumerate(item.options)
    ]
    unlisted = Counter(dict(count_unlisted_answers(responses, column))).most_common(_MAX_UNLISTED)
    return ItemStatistics(
        item=item.id,
        answered=len(rows),
        skipped=int(np.count_nonzero(responses.codes[:, column] == SKIPPED)),
        difficulty=None if scores is None else float(scores.mean()),
        rest_correlation=(
            None if paired.scores is None else compute_correlation(paired.scores, rest_scores)
        ),
        suspected_key=warning.option if warning else None,
        warning=warning.message if warning else None,
        group_counts=tuple(group_counts),
        options=tuple(options),
        unlisted=tuple(entry for entry in unlisted if entry[1] > 1),
    )


def _divide_counts(count: int, total_count: int) -> float | None:
    return count / total_count if total_count else None
