"""How often each student gave the answers that point to each hypothesis or skill."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from diagnose.engine.responses import Responses
from diagnose.numerics.arrays import BoolArray, IntArray, find_cells, split_rows
from diagnose.schema.answers import RIGHT, WRONG, find_answered
from diagnose.schema.items import Item

NO_OPPORTUNITY, MISS, HIT = range(3)
"""Whether an answer was seen to be a subject's indicator, seen not to be one, or neither."""


class IndicatorEvidence(NamedTuple):
    """The observables on which a student gave a subject's indicator, or could have and did not."""

    subject_id: str
    hit_ids: tuple[str, ...]
    miss_ids: tuple[str, ...]
    points: tuple[int, int] | None = None
    """The points scored and their maximum, if the bank gives partial credit."""


def _look_up_codes(table: NDArray[np.uint8], codes: NDArray[np.int8]) -> NDArray[np.uint8]:
    """Return `table[column, code]` for `codes` of shape (column, student)."""
    # Translating bytes is several times as fast as indexing.
    rows = map(bytes.translate, map(bytes, codes), table, strict=True)
    return np.frombuffer(b"".join(rows), np.uint8).reshape(codes.shape)


def _create_code_table(column_count: int) -> NDArray[np.uint8]:
    """Return zeros by column and code, in which the marks' negative codes index from the end."""
    return np.zeros((column_count, 256), np.uint8)


def _build_outcome_table(
    observables: Sequence[Item], indicators: Mapping[int, list[int]]
) -> NDArray[np.uint8]:
    """Return the outcome of each code, for each column of `indicators`."""
    table = _create_code_table(len(indicators))
    for outcomes, (column, indicator_codes) in zip(table, indicators.items(), strict=True):
        if not indicator_codes:
            continue
        options = observables[column].options
        by_option = [HIT if code in indicator_codes else MISS for code in range(len(options))]
        outcomes[: len(options)] = by_option
        # A bare mark counts if the options that it covers all have the same outcome.
        for mark in (RIGHT, WRONG):
            pairs = zip(options, by_option, strict=True)
            covered = {outcome for option, outcome in pairs if option.correct == (mark == RIGHT)}
            if len(covered) == 1:
                outcomes[mark] = covered.pop()
    return table


class IndicatorCounts:
    """Counts of indicator answers, for the subjects that some answered observable tests.

    Attributes:
        observable_ids: Array of shape (observable,).
        codes: The answer codes, of shape (observable, student).
        is_used: Whether some student answered each observable.
        answered_counts: The number of observables that each student answered.
        correct_counts: The number that each answered correctly.
        has_partial_credit: Whether any observable is worth more than one point. A graded one
            scores its option's index.
        testable_ids: The subjects that some observable of the bank tests, answered or not.
        columns: By subject id, the answered observables that test it.
    """

    def __init__(self, responses: Responses) -> None:
        self.bank = bank = responses.bank
        observables = bank.observables
        self.observable_ids = np.array([item.id for item in observables], object)
        self.codes = np.ascontiguousarray(responses.codes.T, np.int8)
        is_answered = find_answered(self.codes)
        self.is_used: BoolArray = np.asarray(is_answered.any(1))
        self.answered_counts: IntArray = is_answered.sum(0, np.int32)
        is_correct = _create_code_table(len(observables))
        is_correct[:, RIGHT] = True
        for row, observable in zip(is_correct, observables, strict=True):
            row[: len(observable.options)] = [option.correct for option in observable.options]
        self.correct_counts: IntArray = _look_up_codes(is_correct, self.codes).sum(0, np.int32)
        self._points = is_correct.copy()
        for column in bank.model.list_graded_columns(bank):
            max_points = len(observables[column].options) - 1
            self._points[column, : max_points + 1] = range(max_points + 1)
            self._points[column, RIGHT] = max_points
        self.has_partial_credit = bool((self._points[:, RIGHT] > 1).any())
        self._point_totals: dict[str | None, list[tuple[int, int]]] = {}
        self.columns: dict[str, IntArray] = {}
        self._outcome_tables: dict[str, NDArray[np.uint8]] = {}
        indicators_by_id = bank.model.get_indicators(bank)
        self.testable_ids = frozenset(filter(indicators_by_id.get, indicators_by_id))
        for subject_id, indicators in indicators_by_id.items():
            used = {column: codes for column, codes in indicators.items() if self.is_used[column]}
            if used:
                self.columns[subject_id] = np.array(list(used))
                self._outcome_tables[subject_id] = _build_outcome_table(observables, used)

    def find_tested_students(self, subject_id: str) -> IntArray:
        """Return the students who answered at least one of a subject's `columns`."""
        return np.flatnonzero(find_answered(self.codes[self.columns[subject_id]]).any(0))

    def get_outcomes(self, subject_id: str, students: IntArray) -> NDArray[np.uint8]:
        """Return `HIT`, `MISS` or `NO_OPPORTUNITY`, of shape (column, student), for a subject."""
        codes = self.codes[self.columns[subject_id]].take(students, 1)
        return _look_up_codes(self._outcome_tables[subject_id], codes)

    def list_evidence(self, subject_id: str, students: Sequence[int]) -> list[IndicatorEvidence]:
        """Return the evidence of each of `students` about a subject."""
        outcomes = self.get_outcomes(subject_id, np.array(students)).T.copy()
        ids = self.observable_ids[self.columns[subject_id]]

        def list_ids(outcome: int) -> list[tuple[str, ...]]:
            rows, columns = find_cells(outcomes == outcome)
            return list(map(tuple, split_rows(ids[columns].tolist(), rows, len(students))))

        points: Sequence[tuple[int, int] | None] = [None] * len(students)
        if self.has_partial_credit:
            points = list(map(self._get_point_totals(subject_id).__getitem__, students))
        create_evidence = functools.partial(IndicatorEvidence, subject_id)
        return list(map(create_evidence, list_ids(HIT), list_ids(MISS), points, strict=True))

    def _get_point_totals(self, subject_id: str | None) -> list[tuple[int, int]]:
        """Return `count_points` for every student. It is computed once."""
        if subject_id not in self._point_totals:
            columns = slice(None) if subject_id is None else self.columns[subject_id]
            points = _look_up_codes(self._points[columns], self.codes[columns]).sum(0)
            max_points = find_answered(self.codes[columns]) * self._points[columns, RIGHT, None]
            totals = zip(points.tolist(), max_points.sum(0).tolist(), strict=True)
            self._point_totals[subject_id] = list(totals)
        return self._point_totals[subject_id]

    def count_points(self, student: int, subject_id: str | None = None) -> tuple[int, int]:
        """Return a student's points and their maximum, on a subject's answers or on all."""
        return self._get_point_totals(subject_id)[student]

    def count_hits(self, student: int, subject_id: str) -> tuple[int, int]:
        """Return a student's number of hits, and of opportunities, for a tested subject."""
        codes = self.codes[self.columns[subject_id], student]
        outcomes = self._outcome_tables[subject_id][np.arange(len(codes)), codes]
        return int(np.count_nonzero(outcomes == HIT)), int(np.count_nonzero(outcomes))

    def count_score(self, student: int, subject_id: str) -> tuple[int, int]:
        """Return `count_points` if the bank gives partial credit, and otherwise `count_hits`."""
        if self.has_partial_credit:
            return self.count_points(student, subject_id)
        return self.count_hits(student, subject_id)
