"""ACDM, LLM and RRUM: a right/wrong item whose skills have additive effects on a link scale.

    link(P(correct)) = link(low) + (link(high) - link(low)) * (mastery @ weights)

`low` and `high` are the probabilities with none and all of the skills, and the weights sum to one.
These are three simplices, so every value gives valid probabilities.
"""

import numpy as np
from attrs import frozen

from diagnose.models.skills.links import Link
from diagnose.numerics.arrays import FloatArray, IntArray

_LOW, _HIGH, _FIRST_WEIGHT = 1, 3, 4
_ENDPOINT_SLICE = slice(_LOW, _HIGH + 1, _HIGH - _LOW)
_SCORING_STEP_COUNT = 2
_MAX_HALVINGS = 12
_MAX_LOG_STEP = 3
_MARGIN = 1e-12


@frozen(eq=False)
class AdditiveItem:
    """Cells that hold P(wrong) in each skill group, and then P(correct).

    Attributes:
        weight_indices: Share indices of 1 - low, low, 1 - high, high, and each skill's weight.
        cells: Cell indices, of shape (2 * group_count,).
        mastery: Each group's mastery of each skill, from 0 to 1, as (group_count, skill_count).
        link: The scale on which the effects add.
    """

    weight_indices: IntArray
    cells: IntArray
    mastery: FloatArray
    link: Link

    def compute_probabilities(self, weights: FloatArray) -> FloatArray:
        """Return the cells, as (cell, chain), from shares of shape (share, chain)."""
        low, high = self.link.apply_link(weights[_ENDPOINT_SLICE].clip(_MARGIN, 1 - _MARGIN))
        linked = low + (high - low) * (self.mastery @ weights[_FIRST_WEIGHT:])
        p_correct = self.link.invert_link(linked).clip(_MARGIN, 1 - _MARGIN)
        return np.concatenate([1 - p_correct, p_correct])

    def _evaluate_link(self, shares: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return P(correct) as (group, chain), and its Jacobian in log(shares), shares first."""
        link = self.link
        endpoints = shares[_ENDPOINT_SLICE].clip(_MARGIN, 1 - _MARGIN)
        low, high = link.apply_link(endpoints)
        weights = shares[_FIRST_WEIGHT:]
        mean_mastery = self.mastery @ weights
        p_correct = self.compute_probabilities(shares)[len(mean_mastery) :]
        jacobian = np.zeros((len(shares), *p_correct.shape))
        low_slope, high_slope = link.compute_slope(endpoints) * endpoints
        jacobian[_LOW] = low_slope * (1 - mean_mastery)
        jacobian[_HIGH] = high_slope * mean_mastery
        jacobian[_FIRST_WEIGHT:] = self.mastery.T[:, :, None] * ((high - low) * weights)[:, None]
        return p_correct, jacobian / link.compute_slope(p_correct)

    def compute_gradient(self, weights: FloatArray, cell_counts: FloatArray) -> FloatArray:
        """Return the gradient of sum(cell_counts * log cells) in log(shares), by chain."""
        return _sum_scores(*self._evaluate_link(weights), cell_counts)

    def fit_weights(
        self, weights: FloatArray, cell_counts: FloatArray, prior_counts: FloatArray
    ) -> FloatArray:
        """Return shares with a higher expected log posterior, by Fisher scoring on one chain."""
        labels = np.minimum(np.arange(len(weights)) // 2, 2)
        is_same_simplex = (labels[:, None] == labels).astype(float)
        group_sizes = cell_counts.reshape(2, -1, 1).sum(0)

        def compute_objective(shares: FloatArray) -> float:
            log_cells = np.log(self.compute_probabilities(shares))
            return float((cell_counts * log_cells).sum() + (prior_counts * np.log(shares)).sum())

        shares = weights
        objective = compute_objective(shares)
        for _ in range(_SCORING_STEP_COUNT):
            # The derivative of log(shares) in the logits.
            projection = np.eye(len(shares)) - is_same_simplex * shares.T
            p_correct, jacobian = self._evaluate_link(shares)
            design = jacobian[:, :, 0].T @ projection
            information = design.T @ (design * group_sizes / (p_correct * (1 - p_correct)))
            information += (is_same_simplex @ prior_counts + 1e-6) * shares * np.eye(len(shares))
            gradient = projection.T @ (_sum_scores(p_correct, jacobian, cell_counts) + prior_counts)
            step = np.linalg.solve(information, gradient).clip(-_MAX_LOG_STEP, _MAX_LOG_STEP)
            for halvings in range(_MAX_HALVINGS):
                candidate = np.maximum(shares * np.exp(step / 2**halvings), _MARGIN)
                candidate /= is_same_simplex @ candidate
                if (candidate_objective := compute_objective(candidate)) >= objective:
                    shares, objective = candidate, candidate_objective
                    break
        return shares


def _sum_scores(p_correct: FloatArray, jacobian: FloatArray, cell_counts: FloatArray) -> FloatArray:
    wrong_counts, correct_counts = cell_counts.reshape(2, len(p_correct), -1)
    scores = correct_counts / p_correct - wrong_counts / (1 - p_correct)
    return np.asarray((jacobian * scores).sum(1))
