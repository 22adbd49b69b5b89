"""Selection of one attempt, where a student has several."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from diagnose.formats.headings import RESPONSE_HEADINGS
from diagnose.formats.names import ABSENCE_VALUES, MISSING_VALUES, normalize_text
from diagnose.formats.responses.context import ReadingContext
from diagnose.formats.responses.times import find_time_parsers
from diagnose.formats.tabular.sheet import Sheet
from diagnose.numerics.arrays import BoolArray

_TIME_HEADINGS = ("submitted", "completiontime", "starttime", "timestamp")
_NON_ANSWERS = MISSING_VALUES | ABSENCE_VALUES


class _SortColumn(NamedTuple):
    """The text of each row, and each possible conversion of those texts to sort keys."""

    texts: list[str]
    parsers: Sequence[Callable[[str], Any]]


def find_attempt_column(sheet: Sheet) -> int | None:
    """Return the column of attempt numbers, if there is one."""
    return sheet.find_column(RESPONSE_HEADINGS["attempt"])


def find_rows_with_answers(sheet: Sheet, answer_columns: Iterable[int]) -> BoolArray:
    """Return whether each row has an answer cell that denotes neither a blank nor an absence."""
    is_answer = np.array([normalize_text(text) not in _NON_ANSWERS for text in sheet.strings])
    has_answers: BoolArray = is_answer[sheet.cells[:, list(answer_columns)]].any(1)
    return has_answers


def get_attempt_choice(context: ReadingContext) -> str:
    """Return the option `attempt`, or its default."""
    return context.options.attempt or "latest"


def describe_dropped_attempt(context: ReadingContext) -> str:
    """Return the reason that is recorded for each row of an attempt that was not chosen."""
    choice = get_attempt_choice(context)
    return f"a repeated attempt; each student's {choice} attempt with answers is used"


def find_other_attempts(
    sheet: Sheet,
    keys: Mapping[int, Hashable],
    has_answers: BoolArray,
    names: Sequence[str],
    context: ReadingContext,
) -> list[int]:
    """Choose one of the rows that have the same key, as the option `attempt` requires.

    Attempts are ordered by attempt number, then by time, then by row. A row with answers is
    preferred to one without. If the choice depends on the order of day and month, all are kept.

    Args:
        sheet: A response sheet.
        keys: The student of each row that represents an attempt, in row order.
        has_answers: For each row of `sheet`, whether the attempt that it represents has answers.
        names: The student's name in each row of `sheet`.
        context: Provides the option, and receives the students whose attempts have no order.

    Returns:
        The rows that were not chosen.
    """
    rows_by_key = defaultdict(list)
    for row, key in keys.items():
        rows_by_key[key].append(row)
    choice = get_attempt_choice(context)
    if choice == "all" or len(rows_by_key) == len(keys):
        return []
    columns = _list_sort_columns(sheet)
    select_extreme = max if choice == "latest" else min
    other_rows = []
    for rows in rows_by_key.values():
        candidates = [row for row in rows if has_answers[row]] or rows
        kept_row = _select_row(candidates, columns, select_extreme)
        if kept_row is None:
            context.unordered_attempts.append(names[rows[0]])
        else:
            other_rows += [row for row in rows if row != kept_row]
    return other_rows


def _list_sort_columns(sheet: Sheet) -> list[_SortColumn]:
    """Return the attempt and time columns, in order of precedence. A time may be a number."""
    columns = [find_attempt_column(sheet), *(sheet.find_column([name]) for name in _TIME_HEADINGS)]
    column_texts = [sheet.get_texts(column) for column in columns if column is not None]
    sort_columns = [
        _SortColumn(texts, [float, *find_time_parsers(set(texts))]) for texts in column_texts
    ]
    # A number in the column `time` is a duration, so these two count only if they give a date.
    dates, times = (sheet.get_texts(sheet.find_column([name])) for name in ("date", "time"))
    for texts in (list(map("{} {}".format, dates, times, strict=True)), dates):
        sort_columns.append(_SortColumn(texts, find_time_parsers(set(texts))))
    return sort_columns


def _select_row(
    rows: Sequence[int], columns: Sequence[_SortColumn], select_extreme: Callable[..., Any]
) -> int | None:
    """Return the row with the extreme sort key, or None if a column's parsers disagree on it."""
    for texts, parsers in columns:
        if len(rows) == 1:
            break
        selections = set()
        for parser in parsers:
            with contextlib.suppress(ValueError):
                ranks = {row: parser(texts[row]) for row in rows}
                extreme_rank = select_extreme(ranks.values())
                selections.add(tuple(row for row in rows if ranks[row] == extreme_rank))
        if len(selections) > 1:
            return None
        rows = next(filter(None, selections), rows)
    return int(select_extreme(rows))
