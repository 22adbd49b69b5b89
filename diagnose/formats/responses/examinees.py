"""Identification of examinees from the name and id columns of a response sheet."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from diagnose.errors import MAX_SHOWN_FAULTS
from diagnose.formats.headings import ALL_RESPONSE_HEADINGS, RESPONSE_HEADINGS
from diagnose.formats.names import normalize_header, normalize_id, normalize_text
from diagnose.formats.tabular.cell_text import DateText
from diagnose.formats.tabular.sheet import (
    Sheet,
    factorize_indices,
    find_nonempty_rows,
    raise_sheet_errors,
)
from diagnose.numerics.arrays import IntArray

STUDENT_COLUMN_HEADING = "examinee (as requested)"
"""The heading that the option `student_column` gives its column."""

_NAME_ROLE_GROUPS = (("first_name", "last_name"), ("name",), ("first_name",), ("last_name",))
"""The combinations of columns that can form an examinee's name, in order of precedence."""

_NAME_WORD_PATTERN = re.compile(
    r"\b(names?|nombres?|apellidos?|nom|prénom|nome|cognome|naam|vorname|nachname|navn|namn)\b"
)
_OTHER_NAME_PATTERN = re.compile(r"quiz|test|form\b|school|teacher|class|course|file|group|parent")
_TIMESTAMP_PATTERN = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(\D.*)?|.{0,30}\d:\d\d.{0,20}")
_PLACEHOLDER_NAMES = frozenset(("", "anonymous", "anon", "unknown"))


class ExamineeRows(NamedTuple):
    """The examinees' names, each row's index into them, and the columns that gave both."""

    names: list[str]
    row_examinees: IntArray
    name_columns: list[int]
    key_columns: list[int]


def find_name_columns(sheet: Sheet, answer_columns: Collection[int] = ()) -> list[int]:
    """Find the columns that form an examinee's name.

    Args:
        sheet: A response sheet.
        answer_columns: The columns that contain items or answers.

    Returns:
        The requested column, or the name columns, or an id column. Failing that, the first column
        before all of `answer_columns` that has an unknown heading and can identify examinees.
        Failing that, an empty list.
    """
    if STUDENT_COLUMN_HEADING in sheet.header:
        return [sheet.header.index(STUDENT_COLUMN_HEADING)]
    candidates = _find_candidate_columns(sheet, answer_columns)
    for roles in _NAME_ROLE_GROUPS:
        matches = [next(_iter_role_columns(sheet, role, candidates), None) for role in roles]
        columns = [column for column in matches if column is not None]
        if len(columns) == len(roles):
            return columns
    unknown_columns = [
        column
        for column in sorted(candidates)
        if normalize_header(sheet.header[column]) not in ALL_RESPONSE_HEADINGS
    ]
    if columns := [column for column in unknown_columns if _has_name_word(sheet.header[column])]:
        return columns[:2]
    if (id_column := next(_iter_role_columns(sheet, "id", candidates), None)) is not None:
        return [id_column]
    first_answer_column = min(answer_columns, default=0)
    for column in unknown_columns:
        if column < first_answer_column and _can_identify(sheet, column):
            return [column]
    return []


def find_id_column(sheet: Sheet, answer_columns: Collection[int]) -> int | None:
    """Return the examinee id column. A column `id` with no repeated value is a row id instead."""
    for column in _iter_role_columns(sheet, "id", _find_candidate_columns(sheet, answer_columns)):
        is_generic = normalize_header(sheet.header[column]) == "id"
        if not is_generic or len(sheet.get_unique_texts(column)) < len(sheet):
            return column
    return None


def read_names(sheet: Sheet, name_columns: Sequence[int], rows: IntArray) -> list[str]:
    """Join the name columns in each of `rows`. An empty name becomes its position, from 1."""
    names = (
        " ".join(normalize_id(sheet.strings[index]) for index in string_indices if index)
        for string_indices in sheet.cells[rows][:, name_columns].tolist()
    )
    return [name or str(position) for position, name in enumerate(names, 1)]


def group_rows_by_examinee(
    sheet: Sheet, answer_columns: Collection[int], attempt_column: int | None = None
) -> ExamineeRows:
    """Identify the examinee of each row, in a sheet with one row per answer.

    Args:
        sheet: A response sheet in the long layout.
        answer_columns: The item column and the answer column.
        attempt_column: A column whose values make one student several examinees.

    Returns:
        The examinees, in order of first appearance.

    Raises:
        SheetError: If the sheet has a name or id column, and a row has no value in any.
    """
    name_columns = find_name_columns(sheet, answer_columns)
    if not name_columns:
        name_columns = _find_fallback_name_columns(sheet, answer_columns)
    key_columns = list(name_columns)
    if (id_column := find_id_column(sheet, answer_columns)) is not None:
        key_columns.append(id_column)
    if key_columns:
        _check_rows_have_keys(sheet, key_columns)
    if attempt_column is not None:
        key_columns.append(attempt_column)
    group_ids = _group_rows(sheet, key_columns)
    first_rows = _find_first_rows(group_ids)
    appearance_ranks = first_rows.argsort().argsort()
    names = read_names(sheet, name_columns, np.sort(first_rows))
    return ExamineeRows(names, appearance_ranks[group_ids], name_columns, key_columns)


def _find_first_rows(group_ids: IntArray) -> IntArray:
    """Return the first row of each group, given each row's dense group id."""
    first_rows = np.full(group_ids.max() + 1, len(group_ids))
    np.minimum.at(first_rows, group_ids, np.arange(len(group_ids)))
    return first_rows


def _find_candidate_columns(sheet: Sheet, answer_columns: Collection[int]) -> set[int]:
    """Return the columns without answers that have a value other than a placeholder."""
    return {
        column
        for column in range(len(sheet.header))
        if column not in answer_columns
        and any(
            normalize_text(sheet.strings[index]) not in _PLACEHOLDER_NAMES
            # The first row usually decides, without a pass over the column.
            for cells in (sheet.cells[:1, column], sheet.cells[:, column])
            for index in np.unique(cells).tolist()
        )
    }


def _iter_role_columns(sheet: Sheet, role: str, candidates: Collection[int]) -> Iterator[int]:
    """Yield the candidate columns with a heading of `role`, in order of precedence."""
    for heading in RESPONSE_HEADINGS[role]:
        column = sheet.find_column([heading])
        if column is not None and column in candidates:
            yield column


def _has_name_word(heading: str) -> bool:
    """Return whether a heading asks for the student's name, in one of several languages."""
    text = normalize_text(heading)
    return bool(_NAME_WORD_PATTERN.search(text)) and not _OTHER_NAME_PATTERN.search(text)


def _can_identify(sheet: Sheet, column: int, *, may_be_constant: bool = False) -> bool:
    """Return whether a column's values differ between rows, and are not times."""
    texts = list(filter(None, sheet.get_unique_texts(column)))
    if len(texts) == 1 and len(sheet) > 1 and not may_be_constant:
        return False
    return not all(
        isinstance(text, DateText) or _TIMESTAMP_PATTERN.fullmatch(text) for text in texts
    )


def _find_fallback_name_columns(sheet: Sheet, answer_columns: Collection[int]) -> list[int]:
    """Return the first column with an unknown heading that can identify examinees, if any."""
    for column in sorted(_find_candidate_columns(sheet, answer_columns)):
        is_known = normalize_header(sheet.header[column]) in ALL_RESPONSE_HEADINGS
        if not is_known and _can_identify(sheet, column, may_be_constant=True):
            return [column]
    return []


def _check_rows_have_keys(sheet: Sheet, key_columns: list[int]) -> None:
    """Reject the rows in which every key column is empty."""
    invalid_rows = np.flatnonzero(~find_nonempty_rows(sheet.cells[:, key_columns]))
    raise_sheet_errors(
        [
            f"{sheet.format_location(row, key_columns[0])}: the row names no student; add one"
            for row in invalid_rows[: MAX_SHOWN_FAULTS + 1].tolist()
        ]
    )


def _group_rows(sheet: Sheet, key_columns: Sequence[int]) -> IntArray:
    """Group the rows by their normalized keys, and return each row's dense group id."""
    group_ids: IntArray = np.zeros(len(sheet), np.int64)
    for column in key_columns:
        texts, text_indices = sheet.factorize_column(column)
        key_ids: dict[str, int] = {}
        text_key_ids = np.array(
            [key_ids.setdefault(normalize_text(normalize_id(text)), len(key_ids)) for text in texts]
        )
        combined_ids = group_ids * len(key_ids) + text_key_ids[text_indices]
        group_ids = factorize_indices(combined_ids)[1]
    return group_ids
