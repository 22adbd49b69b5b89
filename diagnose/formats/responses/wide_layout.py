"""The wide response layout: one row per examinee, and one column per item."""

import itertools
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from diagnose.formats.names import MISSING_VALUES, normalize_id, normalize_text, normalize_value
from diagnose.formats.responses.answer_codes import AnswerCells, ResponseArrays, encode_answers
from diagnose.formats.responses.attempts import (
    describe_dropped_attempt,
    find_attempt_column,
    find_other_attempts,
    find_rows_with_answers,
)
from diagnose.formats.responses.choice_cells import AnswerConvention
from diagnose.formats.responses.context import ReadingContext
from diagnose.formats.responses.examinees import find_id_column, find_name_columns, read_names
from diagnose.formats.responses.extra_rows import remove_extra_rows
from diagnose.formats.responses.unknown_columns import find_unmatched_answer_columns
from diagnose.formats.tabular.sheet import HEADER_ROW, Sheet, SheetError, raise_sheet_errors
from diagnose.schema.answers import ABSENT


def read_wide_layout(
    sheet: Sheet, context: ReadingContext, convention: AnswerConvention
) -> ResponseArrays:
    """Read a sheet with one row per examinee.

    Args:
        sheet: The response sheet.
        context: Provides the bank and the options, and receives the decisions.
        convention: What is known about how the cells denote options.

    Returns:
        The responses. `order` is the column order, with shape (1, observable_count).

    Raises:
        SheetError: If a heading is invalid or ambiguous, or too many answers are.
    """
    observables = context.index.observables
    observable_indices = _match_columns(sheet, context)
    name_columns = find_name_columns(sheet, observable_indices.keys())
    context.name_columns = [sheet.get_label(column) for column in name_columns]
    sheet = remove_extra_rows(sheet, observable_indices, name_columns, context)
    sheet.check_has_rows()
    if not name_columns:
        sheet = sheet.restore_blank_rows()
    names = read_names(sheet, name_columns, np.arange(len(sheet)))
    id_column = find_id_column(sheet, observable_indices.keys())
    dropped_rows = dict.fromkeys(
        _find_repeated_rows(sheet, names, id_column, observable_indices, context),
        describe_dropped_attempt(context),
    )
    sheet = context.drop_rows(sheet, dropped_rows, names)
    names = [name for row, name in enumerate(names) if row not in dropped_rows]

    used_columns = {*observable_indices, *name_columns, id_column, find_attempt_column(sheet)}
    unused_columns = set(range(len(sheet.header))) - used_columns
    context.record_unused_columns(sheet, unused_columns)

    order = np.zeros((1, len(observables)), np.int32)
    order[0, list(observable_indices.values())] = np.arange(len(observable_indices))
    groups = [
        AnswerCells(observable_index, column, slice(None), slice(None))
        for column, observable_index in observable_indices.items()
    ]
    codes, texts = encode_answers(sheet, groups, names, context, convention)
    arrays = ResponseArrays(names, codes, order, texts)
    if not name_columns:
        return arrays
    key_columns = name_columns if id_column is None else [*name_columns, id_column]
    return _remove_unidentified_rows(sheet, arrays, key_columns, context)


def _remove_unidentified_rows(
    sheet: Sheet, arrays: ResponseArrays, key_columns: list[int], context: ReadingContext
) -> ResponseArrays:
    """Remove the rows with no name, no id and no readable answer, such as a row of units."""
    is_kept = sheet.cells[:, key_columns].any(1) | (arrays.codes != ABSENT).any(1)
    if is_kept.all():
        return arrays
    rows = np.flatnonzero(~is_kept)
    context.drop_rows(sheet, dict.fromkeys(rows.tolist(), "no name and no answer")).check_has_rows()
    row_numbers = set(sheet.row_numbers[rows].tolist())
    context.omitted_cells = [cell for cell in context.omitted_cells if cell.row not in row_numbers]
    return ResponseArrays(
        list(itertools.compress(arrays.examinees, is_kept)),
        arrays.codes[is_kept],
        arrays.order,
        None if arrays.texts is None else arrays.texts[is_kept],
    )


def _match_columns(sheet: Sheet, context: ReadingContext) -> dict[int, int]:
    """Map each item column to its observable index, in column order."""
    index = context.index
    column_matches = context.match_item_names(sheet.header)
    columns_by_observable: dict[int, int] = {}
    messages = []
    for column, matches in enumerate(column_matches):
        location = sheet.format_location(HEADER_ROW, column)
        if len(matches) > 1:
            mismatch = index.describe_mismatch(sheet.header[column])
            messages.append(f"{location}: {mismatch}, or give --item-column 'HEADING=ITEM'")
        elif matches and matches[0] in columns_by_observable:
            item_id = index.observables[matches[0]].id
            messages.append(
                f"{location}: item {item_id!r} has two columns; omit one with --ignore-column"
            )
        elif matches:
            columns_by_observable[matches[0]] = column
    raise_sheet_errors(messages)
    if not columns_by_observable:
        raise SheetError(
            f"{sheet.format_location(HEADER_ROW)}: no heading matches an item of the bank; use "
            f"item ids ({index.format_example_ids()}) or questions, or the headings student, "
            "item, option, or give --item-column 'HEADING=ITEM'"
        )
    observable_indices = {column: index for index, column in columns_by_observable.items()}
    raise_sheet_errors(
        list(find_unmatched_answer_columns(sheet, index.observables, observable_indices))
    )
    return observable_indices


def _find_repeated_rows(
    sheet: Sheet,
    names: Sequence[str],
    id_column: int | None,
    item_columns: Collection[int],
    context: ReadingContext,
) -> list[int]:
    """Find the rows to drop as repeated attempts. A name alone does not identify a student."""
    attempt_column = find_attempt_column(sheet)
    has_attempts = context.options.attempt is not None or attempt_column is not None
    if id_column is None and not has_attempts:
        return []
    is_named = sheet.cells[:, find_name_columns(sheet, item_columns)].any(1).tolist()
    keys = {}
    for row, id_text in enumerate(sheet.get_texts(id_column)):
        name = normalize_text(names[row]) if is_named[row] else ""
        student_id = normalize_text(normalize_id(id_text))
        if student_id not in MISSING_VALUES:
            keys[row] = name, student_id
        elif has_attempts and name:
            keys[row] = name, ""
    if attempt_column is not None:
        # A name that has one attempt number twice is several students' name. It cannot be
        # determined whose the other attempts are, so all of its rows are kept.
        numbers = sheet.get_texts(attempt_column)
        counts = Counter((key, normalize_value(numbers[row])) for row, key in keys.items())
        shared_keys = {key for (key, _), count in counts.items() if count > 1 and not key[1]}
        keys = {row: key for row, key in keys.items() if key not in shared_keys}
    has_answers = find_rows_with_answers(sheet, item_columns)
    return find_other_attempts(sheet, keys, has_answers, names, context)
