"""Conversion of a quiz tool's export to one of the general layouts."""

import re
from collections.abc import Collection, Iterator

import numpy as np
from attrs import evolve

from diagnose.formats.headings import ALL_RESPONSE_HEADINGS
from diagnose.formats.names import normalize_header
from diagnose.formats.responses.answer_keys import check_key_cells
from diagnose.formats.responses.context import ReadingContext
from diagnose.formats.responses.display_text import normalize_display_text
from diagnose.formats.responses.examinees import STUDENT_COLUMN_HEADING
from diagnose.formats.responses.long_layout import find_long_columns
from diagnose.formats.responses.question_numbers import (
    describe_unmatched_number,
    match_question_numbers,
)
from diagnose.formats.responses.tool_layouts import TOOL_LAYOUTS, ToolLayout
from diagnose.formats.tabular.sheet import HEADER_ROW, Sheet, SheetError
from diagnose.numerics.arrays import IntArray

_MAX_MATCHED_LENGTH = 10_000


def detect_tool_layout(sheet: Sheet) -> ToolLayout | None:
    """Return the layout of the tool that exported `sheet`, if its headings identify one."""
    for layout in TOOL_LAYOUTS:
        has_signature = all(_match_headings(sheet, pattern) for pattern in layout.signature)
        if has_signature and (layout.is_long or find_long_columns(sheet) is None):
            return layout
    return None


def is_tool_heading(text: str) -> bool:
    """Return whether `text` is a heading in the signature of any tool."""
    return any(
        _match_pattern(pattern, text) for layout in TOOL_LAYOUTS for pattern in layout.signature
    )


def convert_export(sheet: Sheet, layout: ToolLayout, context: ReadingContext) -> Sheet:
    """Remove a tool's extra rows and columns, and give the rest their general headings.

    Args:
        sheet: The export. A column that an option has renamed keeps its heading.
        layout: The layout of its tool.
        context: Receives what is removed.

    Returns:
        A sheet in the wide or the long layout.

    Raises:
        SheetError: If a question number matches no item, or the export's key is not the bank's.
    """
    context.layout = layout.name
    sheet, row_questions = _remove_extra_rows(sheet, layout, context)
    metadata_columns = set(_match_headings(sheet, layout.metadata))
    renames = {
        column: heading
        for pattern, heading in layout.aliases.items()
        for column in _match_headings(sheet, pattern)
    }
    answer_headings = {
        column: match
        for column, match in _match_headings(sheet, layout.answer_heading).items()
        if column not in metadata_columns and column not in renames
    }
    for column, match in answer_headings.items():
        if question := match.groupdict().get("question"):
            renames[column] = _select_heading(question, row_questions.get(column), context)
    sheet = sheet.rename_columns(renames)
    if layout.blank_cell:
        answer_columns = [
            column for column, heading in enumerate(sheet.header) if context.index.find_all(heading)
        ]
        sheet = _clear_blank_cells(sheet, layout.blank_cell, answer_columns, context)
    numbered_columns = {
        int(match["number"]): column
        for column, match in answer_headings.items()
        if "number" in match.groupdict()
    }
    question_columns = _find_numbered_columns(sheet, layout.question_heading)
    key_columns = _find_numbered_columns(sheet, layout.key_heading)
    item_cells = _regroup_answers(sheet, layout, numbered_columns, context)
    context.record_ignored_columns(sheet, metadata_columns, is_metadata=True)
    removed_columns = metadata_columns.union(
        numbered_columns.values(), question_columns.values(), key_columns.values()
    )
    kept_columns = [column for column in range(len(sheet.header)) if column not in removed_columns]
    kept_sheet = sheet.take_columns(kept_columns)
    if not item_cells:
        return kept_sheet
    return evolve(
        kept_sheet,
        header=[*kept_sheet.header, *item_cells],
        labels=[*kept_sheet.labels, *(label for label, _ in item_cells.values())],
        cells=np.column_stack([kept_sheet.cells, *(cells for _, cells in item_cells.values())]),
    )


def _match_pattern(pattern: str | None, text: str) -> re.Match[str] | None:
    if pattern is None:
        return None
    return re.fullmatch(pattern, text[:_MAX_MATCHED_LENGTH], re.IGNORECASE | re.DOTALL)


def _match_headings(sheet: Sheet, pattern: str | None) -> dict[int, re.Match[str]]:
    """Match the headings that no option has renamed."""
    return {
        column: match
        for column, heading in enumerate(sheet.header)
        if column not in sheet.renamed_columns and (match := _match_pattern(pattern, heading))
    }


def _find_numbered_columns(sheet: Sheet, pattern: str | None) -> dict[int, int]:
    return {int(match["number"]): col for col, match in _match_headings(sheet, pattern).items()}


def _find_mapped_columns(sheet: Sheet, layout: ToolLayout) -> dict[int, int]:
    """Return the numbered answer columns that `item_columns` has renamed, by number."""
    return {
        int(match["number"]): column
        for column in sheet.renamed_columns
        if sheet.header[column] != STUDENT_COLUMN_HEADING
        and (match := _match_pattern(layout.answer_heading, sheet.get_label(column)))
        and "number" in match.groupdict()
    }


def _find_strings(sheet: Sheet, pattern: str | None) -> list[int]:
    return [index for index, text in enumerate(sheet.strings) if _match_pattern(pattern, text)]


def _remove_extra_rows(
    sheet: Sheet, layout: ToolLayout, context: ReadingContext
) -> tuple[Sheet, dict[int, str]]:
    """Return the sheet without the tool's own rows, and the question row's text by column."""
    reasons = {}
    row_questions = {}
    if layout.non_student_cell:
        metadata_cells = sheet.cells[:, list(_match_headings(sheet, layout.metadata))]
        is_marked = np.isin(metadata_cells, _find_strings(sheet, layout.non_student_cell)).any(1)
        reasons = dict.fromkeys(np.flatnonzero(is_marked).tolist(), "a header or preview row")
    if len(sheet) and _match_pattern(layout.question_row, sheet.get_first_text(0)):
        reasons[0] = "a header row"
        row_questions = dict(enumerate(sheet.strings[index] for index in sheet.cells[0].tolist()))
    return context.drop_rows(sheet, reasons), row_questions


def _clear_blank_cells(
    sheet: Sheet, pattern: str, answer_columns: Collection[int], context: ReadingContext
) -> Sheet:
    """Empty the cells that match `pattern`, except where it is a possible answer to the item."""
    cells = sheet.cells.copy()
    for string_index in _find_strings(sheet, pattern):
        text = sheet.strings[string_index]
        is_blank = cells == string_index
        for column in answer_columns:
            item = context.index.observables[context.index.find_all(sheet.header[column])[0]]
            if item.is_typed or any(option.text == text for option in item.options):
                is_blank[:, column] = False
        cells[is_blank] = 0
        if is_blank.any():
            context.missing_values[text] += int(is_blank.sum())
    return evolve(sheet, cells=cells)


def _select_heading(heading: str, question: str | None, context: ReadingContext) -> str:
    """Choose between a tool's own id for a column and its question, which takes precedence."""
    if not question or normalize_header(heading) in ALL_RESPONSE_HEADINGS:
        return heading
    id_matches = context.index.find_all(heading)
    return _resolve_question(question, id_matches[0] if id_matches else None, context)


def _resolve_question(question: str, numbered_index: int | None, context: ReadingContext) -> str:
    """Return the id of the item with that question, or else the question itself."""
    observables = context.index.observables
    matches = context.index.find_by_question(question) or context.index.find_by_question(
        re.sub(r"\[[^\[\]]*\]", "", question)  # An exported image is its description in brackets.
    )
    if len(matches) == 1:
        return observables[matches[0]].id
    if numbered_index is not None:
        item = observables[numbered_index]
        bank_question = normalize_display_text(item.text, keep_images=False)
        has_no_question = not bank_question or bank_question == f"question{numbered_index + 1}"
        if numbered_index in matches or (has_no_question and not matches):
            return item.id
    return question


def _regroup_answers(
    sheet: Sheet, layout: ToolLayout, numbered_columns: dict[int, int], context: ReadingContext
) -> dict[str, tuple[str, IntArray]]:
    """Return the label and cells of each item. One number may be another item in each row."""
    index = context.index
    question_columns = _find_numbered_columns(sheet, layout.question_heading)
    key_columns = _find_numbered_columns(sheet, layout.key_heading)
    all_columns = _find_mapped_columns(sheet, layout) | numbered_columns
    indices_by_number = match_question_numbers(sheet, all_columns, index)
    item_cells: dict[str, tuple[str, IntArray]] = {}
    for number, column in numbered_columns.items():
        numbered_index = indices_by_number.get(number)
        label = sheet.get_label(column)
        headings: list[tuple[str, IntArray]] = []
        if number in question_columns:
            headings += [
                (_resolve_question(question, numbered_index, context), rows)
                for question, rows in _group_rows_by_question(
                    sheet, question_columns[number], layout
                )
            ]
        elif numbered_index is not None:
            context.items_by_number[label] = index.observables[numbered_index].id
            headings.append((context.items_by_number[label], np.arange(len(sheet))))
        else:
            raise SheetError(
                describe_unmatched_number(
                    sheet, number, all_columns, index.observables, layout.answer_format
                )
            )
        for heading, rows in headings:
            if number in key_columns and len(matches := index.find_all(heading)) == 1:
                check_key_cells(sheet, rows, key_columns[number], index.observables[matches[0]])
            if heading not in item_cells:
                item_cells[heading] = label, np.zeros(len(sheet), np.int32)
            cells = item_cells[heading][1]
            if cells[rows].any():
                raise SheetError(
                    f"{sheet.format_location(HEADER_ROW, column)}: {heading!r:.60} is the question "
                    "of two columns; settle it with --item-column or --ignore-column"
                )
            cells[rows] = sheet.cells[rows, column]
    return item_cells


def _group_rows_by_question(
    sheet: Sheet, column: int, layout: ToolLayout
) -> Iterator[tuple[str, IntArray]]:
    """Yield each question of a column with its rows. The order of its options may vary."""
    texts, text_indices = sheet.factorize_column(column)
    question_texts: dict[str, list[int]] = {}
    for text_index, text in enumerate(texts):
        if text not in ("", "-") and (match := _match_pattern(layout.question_text, text)):
            question_texts.setdefault(match[1].strip(), []).append(text_index)
    for question, indices in question_texts.items():
        yield question, np.flatnonzero(np.isin(text_indices, indices))
