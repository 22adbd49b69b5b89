"""The long response layout: one row per answer."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from diagnose.errors import MAX_SHOWN_FAULTS
from diagnose.formats.headings import RESPONSE_HEADINGS
from diagnose.formats.names import normalize_header
from diagnose.formats.responses.answer_codes import (
    AnswerCells,
    ResponseArrays,
    check_matrix_size,
    encode_answers,
)
from diagnose.formats.responses.attempts import (
    find_attempt_column,
    find_other_attempts,
    find_rows_with_answers,
    get_attempt_choice,
)
from diagnose.formats.responses.choice_cells import AnswerConvention
from diagnose.formats.responses.context import ReadingContext
from diagnose.formats.responses.examinees import group_rows_by_examinee
from diagnose.formats.responses.option_digests import translate_option_ids
from diagnose.formats.responses.option_matching import MATCHERS
from diagnose.formats.tabular.sheet import Sheet, find_nonempty_rows, raise_sheet_errors
from diagnose.numerics.arrays import IntArray, find_unique_rows

_NO_OBSERVABLE = -1

_FORMATS_BY_HEADING: Mapping[str, str] = {
    "option": "id",
    "optionid": "id",
    "answertext": "text",
    "optiontext": "text",
    **dict.fromkeys(RESPONSE_HEADINGS["mark"], "mark"),
}
"""The answer column headings that imply an answer format."""


class LongColumns(NamedTuple):
    """The indices of the two columns that define the long layout."""

    item: int
    answer: int


def find_long_columns(sheet: Sheet) -> LongColumns | None:
    """Return the item and answer columns, or None if the sheet is not in the long layout."""
    item_column = sheet.find_column(RESPONSE_HEADINGS["item"])
    if item_column is None:
        return None
    answer_column = sheet.find_column(RESPONSE_HEADINGS["option"] + RESPONSE_HEADINGS["mark"])
    return None if answer_column is None else LongColumns(item_column, answer_column)


def read_long_layout(
    sheet: Sheet, columns: LongColumns, context: ReadingContext, convention: AnswerConvention
) -> ResponseArrays:
    """Read a sheet with one row per answer.

    Args:
        sheet: The response sheet.
        columns: The result of `find_long_columns`.
        context: Provides the bank and the options, and receives the decisions.
        convention: What is known about how the cells denote options, apart from their heading.

    Returns:
        The responses. `order` has the shape of `codes`, and ranks each examinee's answers.

    Raises:
        SheetError: If an examinee, item or answer is invalid, or an item is answered twice.
    """
    observable_count = len(context.index.observables)
    sheet = _remove_extra_rows(sheet, columns, context)
    sheet.check_has_rows()
    attempt_column = find_attempt_column(sheet)
    separates_attempts = context.options.attempt == "all"
    names, row_examinees, name_columns, key_columns = group_rows_by_examinee(
        sheet, columns, attempt_column if separates_attempts else None
    )
    context.name_columns = [sheet.get_label(column) for column in name_columns]
    digest_column = sheet.find_column(RESPONSE_HEADINGS["option_digest"])
    used_columns = {*columns, *key_columns, attempt_column, digest_column}
    context.record_unused_columns(sheet, set(range(len(sheet.header))) - used_columns)
    row_observables = _match_rows(sheet, columns, context)
    check_matrix_size(sheet, len(names), observable_count)
    is_answered = (row_observables != _NO_OBSERVABLE) & (sheet.cells[:, columns.answer] > 0)
    row_cells = row_examinees.astype(np.intp) * observable_count + row_observables
    answered_rows = np.flatnonzero(is_answered)
    if not separates_attempts and (attempt_column is not None or context.options.attempt):
        row_names = [names[index] for index in row_examinees.tolist()]
        has_answers = find_rows_with_answers(sheet, [columns.answer])
        keys = _map_rows_to_cells(sheet, answered_rows, row_cells, context)
        other_rows = find_other_attempts(sheet, keys, has_answers, row_names, context)
        choice = get_attempt_choice(context)
        reason = f"a repeated answer; each student's {choice} answer to each item is used"
        context.drop_rows(sheet, dict.fromkeys(other_rows, reason), row_names)
        is_answered[other_rows] = False
        answered_rows = np.flatnonzero(is_answered)

    examinees = row_examinees[answered_rows]
    cells = row_cells[answered_rows]
    ranks = _rank_within_groups(examinees)
    order = np.full((len(names), observable_count), ranks.max(initial=0))
    np.minimum.at(order.ravel(), cells, ranks)
    messages = []
    for index in np.flatnonzero(order.take(cells) != ranks)[: MAX_SHOWN_FAULTS + 1]:
        row = int(answered_rows[index])
        first_row = answered_rows[(cells == cells[index]).argmax()]
        messages.append(
            f"{sheet.format_location(row, columns.item)}: {names[row_examinees[row]]!r} has "
            f"already answered this item, in row {sheet.row_numbers[first_row]}; choose one with "
            "--attempt, or if these are two students with one name, "
            "add a column headed 'student id'"
        )
    raise_sheet_errors(messages)

    groups = [
        AnswerCells(int(row_observables[rows[0]]), columns.answer, rows, row_examinees[rows])
        for rows in _split_by_observable(answered_rows, row_observables)
    ]
    if digest_column is not None:
        sheet = translate_option_ids(sheet, groups, digest_column, context.index.observables)
    if not convention.is_required:
        convention = _get_heading_convention(sheet, columns, groups, context) or convention
    codes, texts = encode_answers(sheet, groups, names, context, convention)
    return ResponseArrays(names, codes, order, texts)


def _rank_within_groups(groups: IntArray) -> IntArray:
    """Return the number of earlier elements equal to each, in the smallest type that fits."""
    counts = np.bincount(groups)
    ranks = np.empty(len(groups), np.min_scalar_type(counts.max(initial=0)))
    starts = counts.cumsum() - counts
    ranks[groups.argsort(kind="stable")] = np.arange(len(groups)) - starts.repeat(counts)
    return ranks


def _map_rows_to_cells(
    sheet: Sheet, rows: IntArray, row_cells: IntArray, context: ReadingContext
) -> dict[int, int]:
    """Return the (examinee, observable) cell of each of `rows` that a repetition may replace.

    Whole attempts are not selected, since a column `attempt` may count the tries at each item.
    """
    if len(rows) and not context.options.attempt:
        # Two answers in one attempt may be those of two students, so both stay and are refused.
        attempts = sheet.cells[rows, find_attempt_column(sheet)]
        _, groups = find_unique_rows(np.column_stack([row_cells[rows], attempts]))
        rows = rows[np.bincount(groups)[groups] == 1]
    return dict(zip(rows.tolist(), row_cells[rows].tolist(), strict=True))


def _remove_extra_rows(sheet: Sheet, columns: LongColumns, context: ReadingContext) -> Sheet:
    """Remove repeated header rows, and the rows of items that `ignore_columns` names."""
    item_names, name_indices = sheet.factorize_column(columns.item)
    reasons_by_name = dict.fromkeys(context.options.ignore_columns, "as requested")
    label = sheet.get_label(columns.item)
    if label in item_names and not context.index.find_all(label):
        reasons_by_name[label] = "a header row"
    reasons = {
        row: reasons_by_name[name]
        for name_index, name in enumerate(item_names)
        if name in reasons_by_name
        for row in np.flatnonzero(name_indices == name_index).tolist()
    }
    return context.drop_rows(sheet, reasons)


def _get_heading_convention(
    sheet: Sheet, columns: LongColumns, groups: Sequence[AnswerCells], context: ReadingContext
) -> AnswerConvention | None:
    """Return the format that the answer column's heading requires, if any.

    `option` is also used for letters and texts, so it requires ids only if some cell is an id.
    """
    heading = normalize_header(sheet.header[columns.answer])
    if heading not in _FORMATS_BY_HEADING:
        return None
    if heading == "option" and not any(_has_option_id(sheet, group, context) for group in groups):
        return AnswerConvention("id")
    return AnswerConvention(_FORMATS_BY_HEADING[heading], is_required=True)


def _has_option_id(sheet: Sheet, group: AnswerCells, context: ReadingContext) -> bool:
    item = context.index.observables[group.observable_index]
    if item.is_typed:
        return False
    find_code = MATCHERS["id"](item.options)
    string_indices = np.unique(sheet.cells[group.rows, group.column]).tolist()
    return any(find_code(sheet.strings[index]) is not None for index in string_indices)


def _match_rows(sheet: Sheet, columns: LongColumns, context: ReadingContext) -> IntArray:
    """Return each row's observable index, or `_NO_OBSERVABLE` if it has no item and no answer."""
    index = context.index
    item_names, name_indices = sheet.factorize_column(columns.item)
    name_matches = context.match_item_names(
        [context.options.item_columns.get(name, name) for name in item_names]
    )
    name_observables = [
        matches[0] if len(matches) == 1 else _NO_OBSERVABLE for matches in name_matches
    ]
    row_observables: IntArray = np.array(name_observables)[name_indices]
    has_content = find_nonempty_rows(sheet.cells[:, list(columns)])
    invalid_rows = np.flatnonzero((row_observables == _NO_OBSERVABLE) & has_content)
    # Report each invalid name once, at its first row.
    first_occurrences = np.unique(name_indices[invalid_rows], return_index=True)[1]
    raise_sheet_errors(
        [
            f"{sheet.format_location(int(row), columns.item)}: "
            f"{index.describe_mismatch(item_names[name_indices[row]])}"
            for row in np.sort(invalid_rows[first_occurrences])[: MAX_SHOWN_FAULTS + 1]
        ],
        "Name an item with --item-column 'TEXT=ITEM', or omit its rows with --ignore-column TEXT",
    )
    return row_observables


def _split_by_observable(rows: IntArray, row_observables: IntArray) -> list[IntArray]:
    """Partition `rows` by observable, keeping the row order within each part."""
    if not len(rows):
        return []
    observables = row_observables[rows]
    # NumPy uses radix sort for integers of up to 16 bits.
    observables = observables.astype(np.min_scalar_type(observables.max()))
    order = observables.argsort(kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(observables[order])) + 1)
