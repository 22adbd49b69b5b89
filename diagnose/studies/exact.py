"""Exact evaluation: the loop runs on every possible answer sequence, weighted by probability."""

import math
from collections.abc import Sequence
from typing import override

import numpy as np

from diagnose.components import Scorer, View
from diagnose.components.rule import StopCause
from diagnose.components.view import RowSharing
from diagnose.engine.batch import BatchDriver, BatchOutcomes, run_batch
from diagnose.engine.loop import Histories, create_histories, select_items_in_blocks
from diagnose.engine.policy import Policy
from diagnose.errors import StudyError
from diagnose.inference.dense_space import require_dense
from diagnose.inference.space import Space
from diagnose.models.bank import Bank
from diagnose.numerics.arrays import BoolArray, FloatArray, IntArray, find_unique_rows
from diagnose.studies.arguments import (
    PoliciesArgument,
    PopulationArgument,
    group_by_selector,
    resolve_population,
    validate_policies,
)
from diagnose.studies.comparison import Comparison
from diagnose.studies.conditions import StudyCondition
from diagnose.studies.executors import limit_blas_threads
from diagnose.studies.ground_truth import GroundTruth
from diagnose.studies.metrics import MetricAccumulator
from diagnose.validation import make_integer_validator

DEFAULT_NODE_BUDGET = 500_000
MAX_NODE_BUDGET = 100_000_000

_LEVEL_BYTES = 150_000_000
"""The memory limit for one level of the tree, for each multiple of `DEFAULT_NODE_BUDGET`."""
_MIN_LOG_WEIGHT = -1e3
"""When states are compared, all log weights below this are equal."""


class ExactEnumerator(BatchDriver):
    """A batch driver in which a row holds the joint probability of its history and each true state.

    Rows in equal states are merged. Each step expands the most probable rows, using at most a
    quarter of the remaining node budget. The other rows stay unexplored.

    Args:
        ground_truth: The scoring space and the population's space.
        policies: Policies with equal selectors.
        node_budget: The maximum number of rows to expand.

    Raises:
        StudyError: If either space is too large to enumerate.
        PolicyError: If `node_budget` is out of range.
    """

    def __init__(
        self, ground_truth: GroundTruth, policies: Sequence[Policy], node_budget: int
    ) -> None:
        error = StudyError(
            "The bank has too many profiles to enumerate, so it has no exact tree; simulate it"
        )
        space = require_dense(ground_truth.scoring_space, error)
        self._population_space = require_dense(ground_truth.population_space, error)
        self._ground_truth = ground_truth
        self._policies = policies
        self._node_budget = make_integer_validator(1, MAX_NODE_BUDGET)(node_budget, "nodes")
        self.reason_indices = {}
        self.exhaustion_cause = StopCause.OUT_OF_ITEMS

        state_count = len(self._population_space.probabilities) + len(space.probabilities)
        row_bytes = 16 * state_count + 2 * space.blank_sheet.nbytes
        level_bytes = _LEVEL_BYTES * max(1, node_budget // DEFAULT_NODE_BUDGET)
        max_level_size = max(level_bytes // row_bytes, 1)
        outcome_counts = [
            math.prod(len(observable.options) for observable in item.observables)
            for item in space.items
        ]
        if max(outcome_counts) > max_level_size:
            raise StudyError(
                f"A task has too many outcomes for an exact tree (limit {max_level_size:,}); "
                "simulate it"
            )
        self._outcome_counts = np.array(outcome_counts)
        self._max_expanded_count = max_level_size // max(outcome_counts)

    def run_policies(self) -> list[MetricAccumulator]:
        """Enumerate the tree, without merging if a component reads the answer history.

        Returns:
            The metrics of each policy.

        Raises:
            StudyError: If a component uses random draws.
        """
        with limit_blas_threads():
            if self._run_attempt(merges_rows=True) or self._run_attempt(merges_rows=False):
                return self._metrics
        raise StudyError(
            "The selector draws at random, so the policy has no single tree; simulate it"
        )

    def _run_attempt(self, *, merges_rows: bool) -> bool:
        """Reset the results and run the batch. Return False if row sharing was violated."""
        self._merges_rows = merges_rows
        self._remaining_node_count = self._node_budget
        self._metrics = [
            MetricAccumulator(self._ground_truth, is_exact=True) for _ in self._policies
        ]
        return run_batch(self._ground_truth.scoring_space, self._policies, self)

    @override
    def initialize_rows(self, space: Space, scorers: Sequence[Scorer]) -> Histories:
        # P(history, true state), of shape (row_count, state_count).
        self._joint: FloatArray = self._population_space.prior.reshape(1, -1).copy()
        sharing = RowSharing(shares_histories=self._merges_rows)
        return create_histories(space, scorers, sharing=sharing)

    @override
    def select_items(
        self, histories: Histories, is_active: BoolArray, policy: Policy
    ) -> tuple[IntArray, IntArray]:
        active_rows: IntArray = np.flatnonzero(is_active.any(0))
        if self._merges_rows and len(active_rows) > 1:
            active_rows = self._merge_equal_rows(histories, active_rows, is_active)
        active_rows = self._apply_node_budget(active_rows, is_active, histories.view.given)
        return active_rows, select_items_in_blocks(histories.view, policy.selector, active_rows)

    def _merge_equal_rows(
        self, histories: Histories, rows: IntArray, is_active: BoolArray
    ) -> IntArray:
        """Merge each of `rows` into the first with an equal state, and return those that remain."""
        active = histories.take_rows(rows)
        state_arrays = [active.view.belief.log_weights.clip(_MIN_LOG_WEIGHT)]
        state_arrays += [array for state in active.states for array in state]
        # Rows are compared as bytes. Adding 0.0 converts to float, and then -0.0 to 0.0.
        key_arrays: list[np.ndarray] = [
            np.round(array.reshape(len(rows), -1) + 0.0, 9) + 0.0 for array in state_arrays
        ]
        if active.view.statistics is not None:  # findings also depend on the answers themselves
            key_arrays.append(active.view.response_codes)
        key_arrays += [np.packbits(active.view.asked, axis=1), is_active.T[rows]]
        keys = np.hstack([np.ascontiguousarray(array).view(np.uint8) for array in key_arrays])
        first_positions, groups = find_unique_rows(keys)
        unique_rows = rows[first_positions]
        target_rows = unique_rows[groups]
        duplicates = np.flatnonzero(rows != target_rows)
        self._merge_rows(rows[duplicates], target_rows[duplicates])
        return unique_rows

    def _merge_rows(self, source_rows: IntArray, target_rows: IntArray) -> None:
        """Add the probability of each source row to its target row."""
        np.add.at(self._joint, target_rows, self._joint[source_rows])

    def _apply_node_budget(self, rows: IntArray, is_active: BoolArray, depth: int) -> IntArray:
        """Return the most probable rows that fit the budget, and count the others as unexplored."""
        max_count = min(math.ceil(self._remaining_node_count / 4), self._max_expanded_count)
        if len(rows) > max_count:
            ranked_rows = rows[np.argsort(-self._joint[rows].sum(1), kind="stable")]
            rows = np.sort(ranked_rows[:max_count])
            dropped_rows = ranked_rows[max_count:]
            probabilities = is_active[:, dropped_rows] @ self._joint[dropped_rows].sum(1)
            for metrics, probability in zip(self._metrics, probabilities, strict=True):
                metrics.unexplored_probability += probability
                metrics.unexplored_length_sum += probability * depth
        self._remaining_node_count -= len(rows)
        return rows

    @override
    def record_outcomes(self, policy_index: int, rows: IntArray, outcomes: BatchOutcomes) -> None:
        space = self._population_space
        group_joint = self._joint[rows].reshape(len(rows), -1, space.nuisance_count).sum(2)
        profile_joint = group_joint[:, space.profile_groups] * space.profile_shares
        positions, true_profiles = np.nonzero(profile_joint)
        outcomes = outcomes.take_rows(positions)
        policy = self._policies[policy_index]
        self._metrics[policy_index].add_outcomes(
            true_profiles,
            outcomes,
            self._ground_truth.evaluate_outcomes(policy, true_profiles, outcomes),
            list(self.reason_indices),
            weights=profile_joint[positions, true_profiles],
        )

    @override
    def split_rows(
        self, view: View, rows: IntArray, items: IntArray, is_active: BoolArray
    ) -> tuple[IntArray, IntArray]:
        space = self._population_space
        joint = self._joint[rows]
        row_probabilities = joint.sum(1)
        for metrics, is_row_active in zip(self._metrics, is_active[:, rows], strict=True):
            weights = np.where(is_row_active, row_probabilities, 0.0)
            metrics.exposure_counts += np.bincount(items, weights, len(space.items))

        parents, answers = self._enumerate_answers(items)
        columns = view.take_rows(rows).get_columns(items) if space.paths else items
        joint = joint[parents] * np.exp(space.compute_log_likelihood(columns[parents], answers))
        possible_rows = np.flatnonzero(joint.any(1))
        self._joint = joint[possible_rows]
        return parents[possible_rows], answers[possible_rows]

    def _enumerate_answers(self, items: IntArray) -> tuple[IntArray, IntArray]:
        """Return the position in `items` and the code of every answer to each item."""
        counts = self._outcome_counts[items]
        parents = np.arange(len(items)).repeat(counts)
        answers = np.arange(len(parents)) - (counts.cumsum() - counts)[parents]
        if tasks := self._population_space.tasks:
            for item in tasks.keys() & set(items.tolist()):
                is_task_row = items[parents] == item
                answers[is_task_row] = tasks[item].enumerate_codes()[answers[is_task_row]]
        return parents, answers


def exact(
    bank: Bank,
    policies: PoliciesArgument = None,
    *,
    population: PopulationArgument = None,
    nodes: int = DEFAULT_NODE_BUDGET,
) -> Comparison:
    """Compute the results that `simulate` converges to as the number of examinees grows.

    Args:
        bank: The scoring bank.
        policies: One policy, or policies by name. The default is `Policy()`.
        population: A population, its text form, or a bank that holds the true model. The default
            is `AsModelled()`.
        nodes: The maximum number of decision tree nodes to expand for each selector.

    Returns:
        The results of every policy. If the tree exceeds `nodes`, the metrics are lower bounds, and
        the summary's `unexplored`, `accuracy_at_most` and `mean_length_at_most` give the gap.

    Raises:
        PolicyError: If a policy does not support the bank, or `nodes` is out of range.
        StudyError: If the bank is too large to enumerate, or a policy uses random draws.
    """
    policies = validate_policies(bank, policies)
    population, population_name = resolve_population(population)
    ground_truth = GroundTruth(bank.space, population.cohort(bank))
    policy_list = list(policies.values())
    metrics_by_index: dict[int, MetricAccumulator] = {}
    for group in group_by_selector(policy_list):
        enumerator = ExactEnumerator(ground_truth, [policy_list[index] for index in group], nodes)
        metrics_by_index.update(zip(group, enumerator.run_policies(), strict=True))
    metrics = [metrics_by_index[index] for index in range(len(policies))]
    return Comparison((StudyCondition(bank, population_name, policies, ground_truth, metrics),))
