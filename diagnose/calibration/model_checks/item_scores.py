"""Classical item scores, which need no model, for answer tables that may be incomplete."""

from typing import NamedTuple

import numpy as np

from diagnose.engine.responses import Responses
from diagnose.numerics.arrays import FloatArray, IntArray
from diagnose.schema.answers import RIGHT, find_answered
from diagnose.schema.items import Item


def get_option_scores(item: Item) -> FloatArray | None:
    """Return 1 for each correct option and 0 for the others, or None if none is correct."""
    scores = np.array([option.correct for option in item.options], float)
    return scores if scores.any() else None


def compute_correlation(first: FloatArray, second: FloatArray) -> float | None:
    """Return Pearson's correlation, or None if either array is constant."""
    if len(first) < 2 or min(np.ptp(first), np.ptp(second)) < 1e-9:
        return None
    first = first - first.mean()
    second = second - second.mean()
    return float(first @ second / np.sqrt((first @ first) * (second @ second)))


class ItemAnswers(NamedTuple):
    """The answers to one observable. Skips are left out.

    Attributes:
        rows: The examinees who answered it.
        codes: Their answers: an option's index, `RIGHT` or `WRONG`.
        scores: The answers' scores, or None if the observable is not scored.
    """

    rows: IntArray
    codes: IntArray
    scores: FloatArray | None


class ItemScores:
    """Scores every answer, and every examinee relative to the others who took the same items.

    An examinee's total is the mean of their residuals: each answer's score minus its item's mean.
    On complete answers that is an affine function of the number correct.

    Attributes:
        option_scores: The result of `get_option_scores` for each observable.
        answers: The answers to each observable.
        answer_counts: Each examinee's number of scored answers.
        residual_sums: The sum of each examinee's residuals.
        squared_residual_sums: The sum of their squares.
    """

    def __init__(self, responses: Responses) -> None:
        self.option_scores = [get_option_scores(item) for item in responses.bank.observables]
        self.answers: list[ItemAnswers] = []
        self.answer_counts = np.zeros(len(responses), int)
        self.residual_sums = np.zeros(len(responses))
        self.squared_residual_sums = np.zeros(len(responses))
        for column, option_scores in zip(responses.codes.T, self.option_scores, strict=True):
            rows = np.flatnonzero(find_answered(column))
            codes = column[rows]
            scores = None
            if option_scores is not None and len(rows):
                scores = np.where(codes >= 0, option_scores[codes.clip(0)], codes == RIGHT)
                residuals = scores - scores.mean()
                self.answer_counts[rows] += 1
                self.residual_sums[rows] += residuals
                self.squared_residual_sums[rows] += residuals**2
            self.answers.append(ItemAnswers(rows, codes, scores))

    def compute_rest_scores(self, column: int) -> tuple[ItemAnswers, FloatArray]:
        """Return an observable's answers, and each answerer's total on the other observables.

        Examinees who have no other scored answer are left out of both.
        """
        rows, codes, scores = self.answers[column]
        sums = self.residual_sums[rows]
        counts = self.answer_counts[rows]
        if scores is not None:
            sums = sums - (scores - scores.mean())
            counts = counts - 1
        is_kept = counts > 0
        kept_scores = None if scores is None else scores[is_kept]
        answers = ItemAnswers(rows[is_kept], codes[is_kept], kept_scores)
        return answers, sums[is_kept] / counts[is_kept]
