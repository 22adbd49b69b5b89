"""The posterior as a plain array over enumerated states."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Self, override

import numpy as np

from diagnose.inference.belief import Belief, Term, compute_state_entropy
from diagnose.inference.dense_likelihood import DenseLikelihood, Reducer
from diagnose.inference.entropies import AnswerEntropy, ConditionalEntropy
from diagnose.numerics.arrays import (
    LOG_ZERO,
    MIN_PROBABILITY,
    BoolArray,
    FloatArray,
    IntArray,
    add_terms_by_row,
    compute_log,
    find_first_maximum,
)
from diagnose.numerics.sparse_terms import SparseSums

_MIN_TOTAL = 1e-100
"""Rows are rescaled if a total is below this, to avoid underflow."""


def _find_impossible_rows(log_joint: FloatArray) -> BoolArray:
    return np.asarray(np.maximum.reduce(log_joint, 1) < LOG_ZERO / 2)


def _take_wide_rows(array: FloatArray, rows: IntArray) -> FloatArray:
    """Return `array[rows]`, without a copy if they are all its only row."""
    if len(array) == 1:
        return np.broadcast_to(array, (len(rows), array.shape[1]))
    return array.take(rows, 0)


class _WeightedMean:
    """The mean of a table over its first axis, under each row of weights."""

    def __init__(self, table: FloatArray, dtype: type) -> None:
        self._flat_table: FloatArray = np.asarray(table.reshape(len(table), -1), dtype, "C")
        self._shape = table.shape[1:]

    def __call__(self, weights: FloatArray) -> FloatArray:
        mean: FloatArray = weights.dot(self._flat_table).reshape(-1, *self._shape)
        return mean


class DenseBelief(Belief):
    """A distribution over enumerated states in each row.

    Args:
        likelihood: The answer probabilities.
        level_probabilities: P(level | group), of shape (group, variable, level).
        log_joint: The log prior plus the log-likelihood, of shape (row, state). It is normalized
            on first use, so that a restored session normalizes once, with the live one's result.
        is_impossible: As in `Belief`.
    """

    def __init__(
        self,
        likelihood: DenseLikelihood,
        level_probabilities: FloatArray,
        log_joint: FloatArray,
        is_impossible: BoolArray | None = None,
    ) -> None:
        self._likelihood = likelihood
        self._level_probabilities = level_probabilities
        self._log_joint = log_joint
        self.is_impossible = is_impossible

    @cached_property
    def _normalization(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The probabilities, their unnormalized logarithms, and each row's unnormalized total."""
        return self._normalize(np.exp(self._log_joint))

    def _normalize(self, weights: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return `_normalization`. `weights` is the log joint's exponential, and is overwritten."""
        logs = self._log_joint
        totals = weights.dot(self._likelihood.state_ones)
        if len(totals) and totals.item(totals.argmin()) < _MIN_TOTAL:
            logs = logs - logs.max(1, keepdims=True)
            weights = np.exp(logs)
            totals = weights.dot(self._likelihood.state_ones)
        weights /= totals
        return weights, logs, totals

    @cached_property
    def state_probabilities(self) -> FloatArray:
        """Array of shape (row, state)."""
        return self._normalization[0]

    @cached_property
    @override
    def log_weights(self) -> FloatArray:
        _, logs, totals = self._normalization
        return np.asarray(logs - np.log(totals))

    def _with_log_weights(self, log_weights: FloatArray) -> Self:
        belief = type(self)(self._likelihood, self._level_probabilities, log_weights)
        belief.log_weights = log_weights
        return belief

    @override
    def take_rows(self, rows: IntArray) -> Self:
        if not self._likelihood.sparse_logs:
            return self._with_log_weights(self.log_weights.take(rows, 0))
        belief = self._with_log_weights(_take_wide_rows(self.log_weights, rows))
        belief.state_probabilities = _take_wide_rows(self.state_probabilities, rows)
        return belief

    @override
    def append_rows(self, others: Sequence[Self]) -> Self:
        log_joint = np.concatenate([belief._log_joint for belief in (self, *others)])
        return type(self)(self._likelihood, self._level_probabilities, log_joint)

    @override
    def apply_answers(self, columns: IntArray, answers: IntArray) -> Self:
        return self._apply_log_likelihood(self._likelihood.compute_log_likelihood(columns, answers))

    @override
    def apply_answer_sequences(self, columns: IntArray, answers: IntArray) -> Self | None:
        sparse_logs = self._likelihood.sparse_logs
        if sparse_logs and len(columns) > 1:
            sums = sparse_logs.sum_steps(columns, answers)
            # Only a mark that covers no option has probability zero, and it has in every state.
            return None if sums.common.min() < LOG_ZERO / 2 else self._apply_sparse_sums(sums)
        compute_logs = self._likelihood.compute_log_likelihood
        logs = add_terms_by_row(self._log_joint, compute_logs, columns, answers)
        if np.count_nonzero(_find_impossible_rows(logs)):
            return None
        return type(self)(self._likelihood, self._level_probabilities, logs)

    def _apply_sparse_sums(self, sums: SparseSums) -> Self:
        """Multiply by a likelihood, with no exponential for the groups that share theirs."""
        shape = len(sums.common), -1, self._likelihood.nuisance_count
        logs = np.empty(self._log_joint.shape)
        sums.add_to(self.log_weights.reshape(shape), logs.reshape(shape))
        weights = self.state_probabilities.reshape(shape) * np.exp(sums.common[:, None])
        weights[sums.cells] = np.exp(logs.reshape(shape)[sums.cells])
        belief = type(self)(self._likelihood, self._level_probabilities, logs)
        belief._normalization = belief._normalize(weights.reshape(logs.shape))
        return belief

    @override
    def apply_likelihood(self, variable: int, likelihood: FloatArray) -> Self:
        by_group = self._level_probabilities[:, variable, : len(likelihood)] @ likelihood
        by_state = compute_log(by_group.repeat(self._likelihood.nuisance_count))
        return self._apply_log_likelihood(np.tile(by_state, (len(self._log_joint), 1)))

    @override
    def condition_on_mode(self) -> Self:
        state_groups = np.arange(self._log_joint.shape[1]) // self._likelihood.nuisance_count
        is_mode = state_groups == self.leader[:, None]
        return self._apply_log_likelihood(np.where(is_mode, 0, LOG_ZERO))

    def _apply_log_likelihood(self, logs: FloatArray) -> Self:
        """Multiply by a likelihood. `logs` is of shape (row, state), and is overwritten."""
        has_zeros = logs.item(logs.argmin()) < LOG_ZERO / 2
        logs += self._log_joint
        if has_zeros and (is_impossible := _find_impossible_rows(logs)).any():
            logs[is_impossible] = self._log_joint[is_impossible]
            return type(self)(self._likelihood, self._level_probabilities, logs, is_impossible)
        return type(self)(self._likelihood, self._level_probabilities, logs)

    @override
    def to_float32(self) -> Self:
        belief = self._with_log_weights(self.log_weights)
        weights = np.maximum(self.log_weights, -60, dtype=np.float32)
        belief.state_probabilities = np.exp(weights, out=weights)
        return belief

    @override
    def compute_expectation(self, term: Term) -> FloatArray:
        return self._reduce_columns(term, lambda table, dtype: _WeightedMean(term(table), dtype))

    @override
    def compute_answer_entropy(self) -> FloatArray:
        return self._reduce_columns(AnswerEntropy, AnswerEntropy)

    @override
    def compute_conditional_entropy(self) -> FloatArray:
        if self._likelihood.nuisance_count == 1:
            return self.compute_expectation(compute_state_entropy)
        table = self._likelihood.grouped_probabilities
        return self._reduce_table(ConditionalEntropy, ConditionalEntropy, table)

    def _reduce_table(
        self, key: Hashable, build: Callable[[FloatArray, type], Reducer], table: FloatArray
    ) -> FloatArray:
        """Apply the reducer that `build` makes of `table`, cached by `key` and precision."""
        weights = self.state_probabilities
        reducers = self._likelihood.reducers
        cache_key = key, weights.itemsize
        if cache_key not in reducers:
            reducers[cache_key] = build(table, weights.dtype.type)
        return reducers[cache_key](weights)

    def _reduce_columns(
        self, key: Hashable, build: Callable[[FloatArray, type], Reducer]
    ) -> FloatArray:
        """Reduce the plain items' table and the tasks' table, and merge their columns."""
        likelihood = self._likelihood
        values = self._reduce_table(key, build, likelihood.probabilities)
        if likelihood.tasks:
            task_values = self._reduce_table((key, "tasks"), build, likelihood.task_probabilities)
            if values.ndim == 3:
                padding = (0, 0), (0, task_values.shape[1] - values.shape[1]), (0, 0)
                values = np.pad(values, padding, constant_values=MIN_PROBABILITY)
            values[..., list(likelihood.tasks)] = task_values
        return values

    @cached_property
    @override
    def posterior(self) -> FloatArray:
        likelihood = self._likelihood
        if likelihood.nuisance_count == 1:
            return self.state_probabilities
        by_group = self.state_probabilities.reshape(-1, likelihood.nuisance_count)
        return np.asarray(by_group.dot(likelihood.nuisance_ones).reshape(len(self._log_joint), -1))

    @cached_property
    @override
    def marginals(self) -> FloatArray:
        levels = self._level_probabilities
        flat = self.posterior.dot(levels.reshape(len(levels), -1))
        return np.asarray(flat.reshape(len(flat), *levels.shape[1:]))

    @cached_property
    @override
    def leader(self) -> IntArray:
        return find_first_maximum(self.posterior)

    @cached_property
    @override
    def confidence(self) -> FloatArray:
        return np.asarray(np.maximum.reduce(self.posterior, 1))
