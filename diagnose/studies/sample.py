"""The batch driver for individual examinees, simulated or recorded."""

from collections.abc import Callable, Sequence
from typing import override

import numpy as np

from diagnose.components import Scorer, View
from diagnose.components.rule import StopCause
from diagnose.components.view import RowSharing
from diagnose.engine.batch import BatchDriver, BatchOutcomes, run_batch
from diagnose.engine.loop import NO_ITEM, Histories, create_histories, select_items_in_blocks
from diagnose.engine.policy import Policy
from diagnose.inference.space import Space
from diagnose.numerics.arrays import BoolArray, FloatArray, IntArray, find_unique_rows
from diagnose.numerics.random_streams import KeyArray
from diagnose.schema.answers import ABSENT, MARK_COUNT, UNASKED
from diagnose.studies.conditions import concatenate_outcomes
from diagnose.studies.executors import raise_if_cancelled
from diagnose.studies.ground_truth import GroundTruth


class SampleDriver(BatchDriver):
    """Runs a sample of examinees through the loop. Examinees with equal histories share a row.

    Args:
        space: The scoring space.
        random_keys: Each examinee's random key, of shape (examinee_count,).
        get_answers: Maps examinee indices and a column for each to answer codes.
        is_absent: Where an examinee has no answer, of shape (examinee_count, item_count).
        item_order: Each examinee's item indices, terminated by `NO_ITEM`, of shape
            (examinee_count, step_count). If given, it replaces the selector.

    Attributes:
        exposure_counts: The number of examinees who were given each item in the last run, of shape
            (policy_count, item_count).
    """

    def __init__(
        self,
        space: Space,
        random_keys: KeyArray,
        get_answers: Callable[[IntArray, IntArray], IntArray],
        *,
        is_absent: BoolArray | None = None,
        item_order: IntArray | None = None,
    ) -> None:
        self._space = space
        self._random_keys = random_keys
        self._get_answers = get_answers
        self._is_absent = is_absent
        self._item_order = item_order
        self.reason_indices = {}
        is_recorded = is_absent is not None or item_order is not None
        self.exhaustion_cause = StopCause.OUT_OF_ANSWERS if is_recorded else StopCause.OUT_OF_ITEMS

    def run_policies(
        self, policies: Sequence[Policy], *, keep_items: bool = False
    ) -> list[BatchOutcomes]:
        """Run policies that have equal selectors.

        If a component uses per-examinee random draws, the run restarts with one row per examinee.

        Args:
            policies: The policies to run.
            keep_items: Whether to record the items for `stack_items`.

        Returns:
            For each policy, the outcomes in examinee order.
        """
        self._keep_items = keep_items
        if self._item_order is not None or not self._run_attempt(policies, shares_rows=True):
            self._run_attempt(policies, shares_rows=False)
        # Popping frees each policy's batches as soon as they are sorted.
        return [_sort_by_examinee(self._finished_batches.pop(0)) for _ in policies]

    def stack_items(self) -> IntArray:
        """Return the last run's items, of shape (examinee_count, step_count).

        `step_count` is 0 unless the run had `keep_items=True`.
        """
        shape = (len(self._step_items), len(self._random_keys))
        return np.array(self._step_items, np.int32).reshape(shape).T

    def _run_attempt(self, policies: Sequence[Policy], *, shares_rows: bool) -> bool:
        """Reset the results and run the batch. Return False if row sharing was violated."""
        self._shares_rows = shares_rows
        self._finished_batches: list[list[tuple[IntArray, BatchOutcomes]]] = [[] for _ in policies]
        self._step_items: list[IntArray] = []
        self.exposure_counts: FloatArray = np.zeros((len(policies), len(self._space.items)))
        return run_batch(self._space, policies, self)

    @override
    def initialize_rows(self, space: Space, scorers: Sequence[Scorer]) -> Histories:
        # The examinees who are still being tested, and the row of each.
        self._examinee_indices: IntArray = np.arange(len(self._random_keys))
        self._examinee_rows: IntArray
        first_examinees: IntArray
        if not self._shares_rows:
            first_examinees = self._examinee_indices
            self._examinee_rows = self._examinee_indices
        elif self._is_absent is not None:
            first_examinees, self._examinee_rows = find_unique_rows(self._is_absent)
        else:
            first_examinees = self._examinee_indices[:1]
            self._examinee_rows = np.zeros_like(self._examinee_indices)
        self._row_count = len(first_examinees)

        response_codes = space.blank_sheet.repeat(self._row_count, 0)
        if self._is_absent is not None:
            response_codes[:] = np.where(self._is_absent[first_examinees], ABSENT, UNASKED)
        return create_histories(
            space,
            scorers,
            response_codes=response_codes,
            random_keys=None if self._shares_rows else self._random_keys,
            sharing=RowSharing(),
        )

    @override
    def select_items(
        self, histories: Histories, is_active: BoolArray, policy: Policy
    ) -> tuple[IntArray, IntArray]:
        raise_if_cancelled()
        view = histories.view
        active_rows = np.flatnonzero(is_active.any(0))
        if self._item_order is not None:
            return active_rows, self._item_order[self._examinee_indices[active_rows], view.given]
        return active_rows, select_items_in_blocks(view, policy.selector, active_rows)

    @override
    def record_outcomes(self, policy_index: int, rows: IntArray, outcomes: BatchOutcomes) -> None:
        raise_if_cancelled()
        examinee_indices, row_positions = self._find_examinees(rows)
        batch = (examinee_indices, outcomes.take_rows(row_positions))
        self._finished_batches[policy_index].append(batch)

    @override
    def split_rows(
        self, view: View, rows: IntArray, items: IntArray, is_active: BoolArray
    ) -> tuple[IntArray, IntArray]:
        self._examinee_indices, row_positions = self._find_examinees(rows)
        row_sizes = np.bincount(row_positions)
        for counts, is_row_active in zip(
            self.exposure_counts, is_active.take(rows, 1), strict=True
        ):
            counts += np.bincount(items, np.where(is_row_active, row_sizes, 0.0), len(counts))
        if self._keep_items:
            step_items = np.full(len(self._random_keys), NO_ITEM, np.int32)
            step_items[self._examinee_indices] = items[row_positions]
            self._step_items.append(step_items)

        columns = view.take_rows(rows).get_columns(items) if view.space.paths else items
        answers = self._get_answers(self._examinee_indices, columns.take(row_positions))
        if not self._shares_rows:
            parents = row_positions
            self._examinee_rows = row_positions
        elif self._space.has_tasks:
            parents, answers, self._examinee_rows = _group_by_sorting(row_positions, answers)
        else:
            parents, answers, self._examinee_rows = self._group_by_lookup(row_positions, answers)
        self._row_count = len(parents)
        return parents, answers

    def _find_examinees(self, rows: IntArray) -> tuple[IntArray, IntArray]:
        """Return the indices of the examinees in `rows`, and each one's position in `rows`."""
        positions_by_row = np.full(self._row_count, -1)
        positions_by_row[rows] = np.arange(len(rows))
        row_positions = positions_by_row.take(self._examinee_rows)
        selected = np.flatnonzero(row_positions >= 0)
        return self._examinee_indices.take(selected), row_positions.take(selected)

    def _group_by_lookup(
        self, rows: IntArray, answers: IntArray
    ) -> tuple[IntArray, IntArray, IntArray]:
        """Compute the result of `_group_by_sorting` in linear time, for a small range of codes."""
        codes = np.arange(-MARK_COUNT, self._space.max_option_count)
        pair_keys = rows * len(codes) + (answers + MARK_COUNT)
        is_present = np.zeros(self._row_count * len(codes), bool)
        is_present[pair_keys] = True
        unique_keys = np.flatnonzero(is_present)
        groups_by_key = np.empty(len(is_present), np.intp)
        groups_by_key[unique_keys] = np.arange(len(unique_keys))
        parents, code_indices = np.divmod(unique_keys, len(codes))
        return parents, codes[code_indices], groups_by_key.take(pair_keys)


def create_sample_driver(
    ground_truth: GroundTruth, random_keys: KeyArray
) -> tuple[IntArray, SampleDriver]:
    """Return the true profiles and the driver of simulated examinees."""
    population_space = ground_truth.population_space
    true_profiles, states = population_space.sample_profiles(random_keys)

    def sample_answers(examinee_indices: IntArray, columns: IntArray) -> IntArray:
        return population_space.sample_answers(
            states.take(examinee_indices), columns, random_keys.take(examinee_indices)
        )

    return true_profiles, SampleDriver(ground_truth.scoring_space, random_keys, sample_answers)


def _group_by_sorting(rows: IntArray, answers: IntArray) -> tuple[IntArray, IntArray, IntArray]:
    """Return the row and answer of each distinct pair, in order, and each examinee's pair index."""
    codes, code_indices = np.unique(answers, return_inverse=True)
    unique_keys, groups = np.unique(rows * len(codes) + code_indices, return_inverse=True)
    parents, unique_code_indices = np.divmod(unique_keys, len(codes))
    return parents, codes[unique_code_indices], groups


def _sort_by_examinee(batches: list[tuple[IntArray, BatchOutcomes]]) -> BatchOutcomes:
    """Concatenate batches of (examinee indices, outcomes), in examinee order."""
    examinee_indices = np.concatenate([indices for indices, _ in batches])
    positions = np.empty_like(examinee_indices)
    positions[examinee_indices] = np.arange(len(examinee_indices))
    return concatenate_outcomes([outcomes for _, outcomes in batches]).take_rows(positions)
