"""The two entropies in mutual information, over enumerated states: the hot path of selection.

Entropy is invariant to the order of an item's options, and keyed items have few distinct *shapes*
up to that order, so each shape is computed once. Outcomes are the first axis, so that a sum over
them adds contiguous blocks.
"""

from typing import NamedTuple, Self

import numpy as np

from diagnose.numerics.arrays import MIN_PROBABILITY, FloatArray, IntArray, compute_entropy

_MAX_SHARED_SHAPES = 48
_MAX_SERIES_DEGREE = 9
_MAX_SERIES_ERROR = 3e-6


def _find_shapes(table: FloatArray) -> tuple[IntArray, IntArray]:
    """Group the columns of (..., state, outcome, column) that differ only in outcome order.

    Returns:
        The flat index of one column of each shape, and each column's shape as (..., column).
    """
    state_weights = np.sin(np.arange(1, table.shape[-3] + 1) ** 1.5) + 2
    projections = np.tensordot(state_weights, table, (0, -3))
    signatures = np.sin(projections).sum(-2).round(12)
    _, first_columns, shapes = np.unique(signatures, return_index=True, return_inverse=True)
    return first_columns, shapes.reshape(signatures.shape)


def _sum_p_log_p(probabilities: FloatArray) -> FloatArray:
    terms = np.log(probabilities)
    terms *= probabilities
    total: FloatArray = terms[0] + terms[1] if len(terms) == 2 else np.add.reduce(terms)
    return total


class _BinaryEntropySeries(NamedTuple):
    """The entropy of two outcomes as a polynomial in sqrt(p (1 - p)), highest power first.

    In single precision it is as accurate as two logarithms, and twice as fast.
    """

    coefficients: list[float]

    @classmethod
    def fit_range(cls, min_probability: float) -> Self | None:
        """Return the shortest accurate series, or None if `min_probability` is too close to 0."""
        p = np.geomspace(min(min_probability, 0.25), 0.5, 200)
        roots = np.sqrt(p * (1 - p))
        entropies = compute_entropy(np.array([p, 1 - p]), axis=0)
        for degree in range(2, _MAX_SERIES_DEGREE + 1):
            coefficients = np.polyfit(roots, entropies, degree)
            if abs(np.polyval(coefficients, roots) - entropies).max() < _MAX_SERIES_ERROR:
                return cls(coefficients.tolist())
        return None

    def __call__(self, p: FloatArray) -> FloatArray:
        """Return the entropies, by Horner's rule. Overwrites `p`."""
        roots = 1 - p
        roots *= p
        np.sqrt(roots, out=roots)
        highest, *middle, constant = self.coefficients
        entropy: FloatArray = np.multiply(roots, highest, out=p)
        for coefficient in middle:
            entropy += coefficient
            entropy *= roots
        entropy += constant
        return entropy


class AnswerEntropy:
    """The entropy of each column's answer.

    Args:
        table: Probabilities, of shape (state, outcome, column).
        dtype: The precision to compute in.
    """

    def __init__(self, table: FloatArray, dtype: type) -> None:
        first_columns, shapes = _find_shapes(table)
        self._shapes = None
        if len(first_columns) < 0.9 * len(shapes):
            self._shapes = shapes
            table = table[:, :, first_columns]
        self._table: FloatArray = np.maximum(
            table.transpose(1, 0, 2), MIN_PROBABILITY, dtype=dtype, order="C"
        )
        self._series = None
        if dtype is np.float32 and len(self._table) == 2:
            self._series = _BinaryEntropySeries.fit_range(float(self._table.min()))

    def __call__(self, weights: FloatArray) -> FloatArray:
        """Return entropies of shape (row, column), for `weights` of shape (row, state)."""
        if self._series:
            entropy = self._series(weights.dot(self._table[0]))
        else:
            entropy = _sum_p_log_p(weights @ self._table)
            np.negative(entropy, out=entropy)
        return entropy if self._shapes is None else entropy.take(self._shapes, 1)


class ConditionalEntropy:
    """The entropy of each column's answer given the group, with the nuisance summed out.

    Args:
        table: Probabilities, of shape (group, nuisance, outcome, column).
        dtype: The precision to compute in.
    """

    def __init__(self, table: FloatArray, dtype: type) -> None:
        _, shapes = _find_shapes(table)
        by_group = [np.unique(row, return_index=True, return_inverse=True) for row in shapes]
        slot_count = max(len(first_columns) for _, first_columns, _ in by_group)
        self._state_shape = table.shape[:2]
        self._nuisance_ones: FloatArray = np.ones(table.shape[1], dtype)
        self._slot_selector = None
        if slot_count <= min(_MAX_SHARED_SHAPES, shapes.shape[1] / 2):
            # Each group keeps one column of each of its shapes, in a slot.
            columns = np.array([np.resize(first, slot_count) for _, first, _ in by_group])
            table = np.take_along_axis(table, columns[:, None, None], 3)
            slots = np.array([inverse for _, _, inverse in by_group])
            is_in_slot = slots[:, None] == np.arange(slot_count)[:, None]
            self._slot_selector = is_in_slot.reshape(-1, shapes.shape[1]).astype(dtype)
        floor = 1e-12 if dtype is np.float32 else MIN_PROBABILITY
        by_group_table: FloatArray = np.maximum(
            table.transpose(0, 2, 3, 1), floor, dtype=dtype, order="C"
        )
        self._outcome_count = table.shape[2]
        self._table: FloatArray = by_group_table.reshape(len(table), -1, table.shape[1])

    def __call__(self, weights: FloatArray) -> FloatArray:
        """Return entropies of shape (row, column), for `weights` of shape (row, state)."""
        joint = (weights.T + 1e-25).reshape(*self._state_shape, -1)
        masses = self._nuisance_ones @ joint
        # H(answer | group) = H(group, answer) - H(group)
        group_term = np.vecdot(masses.T, np.log(masses).T)[:, None]
        predicted = (self._table @ joint).reshape(len(joint), self._outcome_count, -1, len(weights))
        joint_terms = _sum_p_log_p(predicted.swapaxes(0, 1))
        if self._slot_selector is None:
            return np.asarray(group_term - np.add.reduce(joint_terms).T)
        by_slot = joint_terms.reshape(-1, len(weights))
        return np.asarray(group_term - by_slot.T @ self._slot_selector)
