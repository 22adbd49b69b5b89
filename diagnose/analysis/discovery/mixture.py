"""A two-class model of who gives a group of answers, fitted within strata of ability."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from diagnose.numerics.arrays import FloatArray, IntArray

_EM_STEP_COUNT = 12
_EM_TOLERANCE = 1e-3
_FOLD_COUNT = 5
_POOLING_WEIGHT = 5
"""The pseudo-count that pulls a stratum's rate toward the pooled rate."""


class AnswerTable(NamedTuple):
    """Indicator matrices with one row for each student.

    Attributes:
        hits: Whether the student gave each candidate answer.
        opportunities: Whether their answer to its item counts as a trial.
        strata: Their stratum of ability, one-hot.
    """

    hits: FloatArray
    opportunities: FloatArray
    strata: FloatArray

    def take_answers(self, indices: IntArray) -> AnswerTable:
        """Return the columns of the candidates at `indices`."""
        return AnswerTable(self.hits[:, indices], self.opportunities[:, indices], self.strata)

    def estimate_rates(self, weights: FloatArray) -> FloatArray:
        """Return P(hit | opportunity) as (stratum, answer), with a weight for each student."""
        weighted_strata = self.strata.T * weights
        hits, totals = weighted_strata @ self.hits, weighted_strata @ self.opportunities
        pooled = (hits.sum(0) + 0.5) / (totals.sum(0) + 1)
        return np.asarray((hits + _POOLING_WEIGHT * pooled) / (totals + _POOLING_WEIGHT))

    def compute_log_likelihoods(self, rates: FloatArray) -> FloatArray:
        """Return each student's log-likelihood under `rates`, of shape (stratum, answer)."""
        log_misses = np.log1p(-rates).T
        by_stratum = self.hits @ (np.log(rates).T - log_misses) + self.opportunities @ log_misses
        return np.asarray((by_stratum * self.strata).sum(1))


def compute_log_joint(answers: AnswerTable, holders: FloatArray, weights: FloatArray) -> FloatArray:
    """Fit both classes, and return log P(class, answers) as (holder or other, student).

    Args:
        answers: The answers of one group.
        holders: Each student's probability of holding the misconception.
        weights: 1 for the students to fit, and 0 for the rest.
    """
    holder_rates = answers.estimate_rates(holders * weights)
    other_rates = answers.estimate_rates((1 - holders) * weights)
    shares = ((holders * weights) @ answers.strata + 0.5) / (weights @ answers.strata + 1)
    priors = answers.strata @ shares
    return np.stack(
        [
            np.log(priors) + answers.compute_log_likelihoods(holder_rates),
            np.log1p(-priors) + answers.compute_log_likelihoods(other_rates),
        ]
    )


def fit_holders(answers: AnswerTable, weights: FloatArray) -> FloatArray:
    """Return each student's probability of holding the misconception behind `answers`, by EM."""
    hit_counts = answers.hits.sum(1)
    holders = 1.0 * ((hit_counts > 1) & (2 * hit_counts > answers.opportunities.sum(1)))
    for _ in range(_EM_STEP_COUNT):
        holder_logs, other_logs = compute_log_joint(answers, holders, weights)
        previous_holders, holders = holders, expit(holder_logs - other_logs)
        if abs(holders - previous_holders).max() < _EM_TOLERANCE:
            break
    return np.asarray(holders)


def cross_validate_gain(answers: AnswerTable) -> float:
    """Return the held-out log-likelihood of two classes, minus that of one."""
    folds = np.arange(len(answers.hits)) % _FOLD_COUNT
    gain = 0.0
    for fold in range(_FOLD_COUNT):
        weights = 1.0 * (folds != fold)
        log_joint = compute_log_joint(answers, fit_holders(answers, weights), weights)
        baseline = answers.compute_log_likelihoods(answers.estimate_rates(weights))
        gain += float((np.logaddexp(*log_joint) - baseline) @ (1 - weights))
    return gain
