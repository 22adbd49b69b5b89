"""The likelihood of answers over enumerated states, and the tables derived from it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property

import numpy as np

from diagnose.inference.log_tables import LogTable, build_log_table, build_sparse_logs
from diagnose.inference.state_table import MAX_PROBABILITY_COUNT
from diagnose.inference.task import TaskLikelihood
from diagnose.numerics.arrays import FloatArray, IntArray, compute_log, find_cells
from diagnose.numerics.random_streams import (
    KeyArray,
    build_cumulative_table,
    derive_keys,
    draw_uniform,
    sample_from_table,
)
from diagnose.numerics.sparse_terms import SparseTerms
from diagnose.schema.answers import build_answer_sets
from diagnose.schema.items import Item

type Reducer = Callable[[FloatArray], FloatArray]
"""Maps state weights of shape (row, state) to an array of shape (row, ..., column)."""


class DenseLikelihood:
    """The part of a dense space that does not depend on the prior.

    Args:
        items: The items.
        column_items: The index of the item behind each column.
        probabilities: Array of shape (group, nuisance, option, column), unless `slots` is given.
        slots: As in `StateTable`, for each group.
        tasks: The likelihood over the states of each item that has parts, by item index.
        max_outcome_count: The number of a task's outcomes up to which all are enumerated.

    Attributes:
        shape: The shape of `probabilities`.
        reducers: Cache of the reducers that beliefs build from the tables.
    """

    def __init__(
        self,
        items: Sequence[Item],
        column_items: IntArray,
        probabilities: FloatArray,
        slots: IntArray | None,
        tasks: Mapping[int, TaskLikelihood],
        max_outcome_count: int,
    ) -> None:
        self._items = items
        self._column_items = column_items
        self._max_outcome_count = max_outcome_count
        self._table = probabilities
        self._slots = slots
        self.nuisance_count: int = probabilities.shape[1]
        state_count = len(probabilities if slots is None else slots) * self.nuisance_count
        self.shape: tuple[int, ...] = (state_count, *probabilities.shape[2:])
        self.tasks = tasks
        self.state_ones = np.ones((state_count, 1))
        self.nuisance_ones = np.ones(self.nuisance_count)
        self.reducers: dict[Hashable, Reducer] = {}

    @cached_property
    def grouped_probabilities(self) -> FloatArray:
        """Array of shape (group, nuisance, option, column). Only selection needs it whole."""
        if self._slots is None:
            return self._table
        table = self._table[:1].repeat(len(self._slots), 0)
        groups, columns = find_cells(self._slots > 0)
        table[groups, ..., columns] = self._table[self._slots[groups, columns], ..., columns]
        return table

    @cached_property
    def probabilities(self) -> FloatArray:
        """Array of shape (state, option, column)."""
        return self.grouped_probabilities.reshape(self.shape)

    @cached_property
    def answer_sets(self) -> FloatArray:
        """The options that each code covers, of shape (column, code, option)."""
        column_items = [self._items[item] for item in self._column_items]
        return build_answer_sets(column_items, self.shape[1])

    @cached_property
    def task_probabilities(self) -> FloatArray:
        """The outcome distributions that tasks are selected by, of shape (state, outcome, task)."""
        state_count, option_count, _ = self.shape
        affordable_count = MAX_PROBABILITY_COUNT // 5 // state_count // len(self.tasks)
        outcome_count = max(min(self._max_outcome_count, affordable_count), option_count)
        tables = [task.build_outcome_table(outcome_count) for task in self.tasks.values()]
        padded = np.zeros((state_count, max(option_count, *map(len, tables)), len(tables)))
        for index, table in enumerate(tables):
            padded[:, : len(table), index] = table.T
        return padded

    @cached_property
    def _log_table(self) -> LogTable:
        return build_log_table(self.probabilities, self.answer_sets)

    @cached_property
    def sparse_logs(self) -> SparseTerms | None:
        """The log-likelihoods by group and nuisance, if the table is compressed."""
        if self._slots is None:
            return None
        return build_sparse_logs(self._table, self._slots, self.answer_sets)

    @cached_property
    def _cumulative_table(self) -> FloatArray:
        return build_cumulative_table(self.probabilities)

    def compute_log_likelihood(self, columns: IntArray, answers: IntArray) -> FloatArray:
        """Return log P(answer | state) as a new array of shape (answer, state)."""
        if self.sparse_logs:
            return self.sparse_logs.get_terms(columns, answers).reshape(len(columns), -1)
        task_items = self._find_task_items(columns)
        codes = np.where(np.isin(columns, task_items), 0, answers) if task_items else answers
        logs = self._log_table(columns, codes)
        for item in task_items:
            is_task = columns == item
            logs[is_task] = compute_log(self.tasks[item].compute_likelihood(answers[is_task]))
        return logs

    def sample_answers(self, states: IntArray, columns: IntArray, keys: KeyArray) -> IntArray:
        """Sample an answer code for each (state, column, random key), given as parallel arrays."""
        uniforms = draw_uniform(keys, self._column_items[columns])
        answers = sample_from_table(self._cumulative_table, states, columns, uniforms)
        for item in self._find_task_items(columns):
            is_task = columns == item
            task_keys = derive_keys(keys[is_task], item)
            answers[is_task] = self.tasks[item].sample_answers(states[is_task], task_keys)
        return answers

    def _find_task_items(self, columns: IntArray) -> list[int]:
        if not self.tasks:
            return []
        return [column for column in np.unique(columns).tolist() if column in self.tasks]
