"""The exact posterior over a network of skills, held as factors."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self, override

import numpy as np

from diagnose.inference.belief import Belief, Term
from diagnose.inference.factor_graph import FactorGraph
from diagnose.numerics.arrays import LOG_ZERO, BoolArray, FloatArray, IntArray, compute_log


class NetworkBelief(Belief):
    """The log factors in each row, with all the evidence so far multiplied in.

    Args:
        graph: The factors' structure.
        log_weights: Array of shape (row, cell).
        inference: The result of `graph.infer_marginals`, if already computed.
        is_impossible: As in `Belief`.
    """

    def __init__(
        self,
        graph: FactorGraph,
        log_weights: FloatArray,
        inference: tuple[FloatArray, FloatArray] | None = None,
        is_impossible: BoolArray | None = None,
    ) -> None:
        self._graph = graph
        self._log_weights = log_weights
        self._inference = inference
        self.is_impossible = is_impossible

    @property
    @override
    def log_weights(self) -> FloatArray:
        return self._log_weights

    def _get_inference(self) -> tuple[FloatArray, FloatArray]:
        """Return the factor marginals and each row's log total, computing them once."""
        if self._inference is None:
            self._inference = self._graph.infer_marginals(self.log_weights)
        return self._inference

    @override
    def take_rows(self, rows: IntArray) -> Self:
        if self._inference is None:
            return type(self)(self._graph, self.log_weights[rows])
        marginals, log_totals = self._inference
        return type(self)(self._graph, self.log_weights[rows], (marginals[rows], log_totals[rows]))

    @override
    def append_rows(self, others: Sequence[Self]) -> Self:
        log_weights = np.concatenate([belief.log_weights for belief in (self, *others)])
        return type(self)(self._graph, log_weights)

    def _add_log_likelihoods(self, logs: FloatArray, columns: IntArray, answers: IntArray) -> bool:
        """Add each row's answer to `logs` in place. Return whether some likelihood is zero."""
        has_zero_likelihood = False
        for item in set(columns.tolist()):
            rows = np.flatnonzero(columns == item)
            footprint = self._graph.footprints[item]
            likelihood = self._graph.tasks[item].compute_likelihood(answers[rows])
            logs[rows, footprint.cells] += compute_log(likelihood)[:, footprint.local_cells]
            has_zero_likelihood |= not likelihood.all()
        return has_zero_likelihood

    @override
    def apply_answer_sequences(self, columns: IntArray, answers: IntArray) -> Self | None:
        logs = self.log_weights.copy()
        has_zero_likelihood = False
        for step_columns, step_answers in zip(columns.T, answers.T, strict=True):
            has_zero_likelihood |= self._add_log_likelihoods(logs, step_columns, step_answers)
        belief = type(self)(self._graph, logs)
        if has_zero_likelihood and (belief._get_inference()[1] < LOG_ZERO / 2).any():
            return None
        return belief

    @override
    def apply_answers(self, columns: IntArray, answers: IntArray) -> Self:
        graph = self._graph
        logs = self.log_weights.copy()
        if not self._add_log_likelihoods(logs, columns, answers):
            return type(self)(graph, logs)
        inference = graph.infer_marginals(logs)
        is_impossible = inference[1] < LOG_ZERO / 2
        if is_impossible.any():
            logs = np.where(is_impossible[:, None], self.log_weights, logs)
            return type(self)(graph, logs, None, is_impossible)
        return type(self)(graph, logs, inference)

    @override
    def apply_likelihood(self, variable: int, likelihood: FloatArray) -> Self:
        family = self._graph.families[variable]
        logs = self.log_weights.copy()
        logs[:, family.cells] += compute_log(likelihood)[family.profiles[:, variable]]
        return type(self)(self._graph, logs)

    @override
    def condition_on_mode(self) -> Self:
        logs = np.zeros_like(self.log_weights)
        for skill, family in enumerate(self._graph.families):
            is_mode = family.profiles[:, skill] == self._mode_levels[:, skill, None]
            logs[:, family.cells] += np.where(is_mode, 0, LOG_ZERO)
        return type(self)(self._graph, logs)

    @override
    def to_float32(self) -> Self:
        marginals, log_totals = self._get_inference()
        inference = marginals.astype(np.float32), log_totals
        return type(self)(self._graph, self.log_weights, inference)

    @override
    def compute_expectation(self, term: Term) -> FloatArray:
        return self._graph.compute_expectation(term, self._get_inference()[0])

    @cached_property
    @override
    def marginals(self) -> FloatArray:
        return np.tensordot(self._get_inference()[0], self._graph.level_selector, 1)

    @cached_property
    @override
    def posterior(self) -> FloatArray:
        level_counts = self._graph.network.level_counts
        return self.marginals[:, np.arange(level_counts.max()) < level_counts[:, None]]

    @cached_property
    def _mode_levels(self) -> IntArray:
        """The most probable profile in each row, as (row, skill)."""
        graph = self._graph
        _, skill_count, max_level_count = graph.level_selector.shape
        # A tiny perturbation, different for each skill, makes the mode unique among ties.
        cell_levels = graph.level_selector @ np.arange(max_level_count)
        perturbation = 1e-11 * (cell_levels @ np.sqrt(np.arange(2, skill_count + 2) * np.pi))
        factors, _ = graph.scale_factors(self.log_weights - perturbation)
        return graph.junction_tree.find_mode(factors)

    @cached_property
    @override
    def leader(self) -> IntArray:
        levels = self._mode_levels
        return self._graph.network.get_cell_indices(levels, range(levels.shape[1]))

    @cached_property
    @override
    def confidence(self) -> FloatArray:
        cells = self._graph.junction_tree.find_cells(self._mode_levels)
        log_maxima = np.take_along_axis(self.log_weights, cells, 1).sum(1)
        return np.asarray(np.exp(log_maxima - self._get_inference()[1]))

    @override
    def find_confident_rows(self, level: float) -> BoolArray:
        # No profile is more probable than one of its levels, which are much cheaper to compute.
        is_confident: BoolArray = self.marginals.max(2).min(1) >= level
        if is_confident.any():
            is_confident[is_confident] = (
                self.take_rows(is_confident.nonzero()[0]).confidence >= level
            )
        return is_confident
