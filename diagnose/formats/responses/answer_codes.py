"""Conversion of answer cells to answer codes, for both response layouts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from attrs import define, field
from numpy.typing import NDArray

from diagnose.engine.reading import OmittedCell
from diagnose.errors import MAX_SHOWN_FAULTS, AnswerError
from diagnose.formats.names import normalize_text, normalize_value
from diagnose.formats.responses.choice_cells import AnswerConvention, decode_choice_columns
from diagnose.formats.responses.context import ReadingContext
from diagnose.formats.responses.option_matching import AnswerColumn
from diagnose.formats.responses.placeholders import UnlistedCell, find_placeholders
from diagnose.formats.responses.typed_cells import decode_typed_cell
from diagnose.formats.tabular.sheet import (
    HEADER_ROW,
    Sheet,
    SheetError,
    factorize_indices,
    raise_sheet_errors,
)
from diagnose.numerics.arrays import IntArray
from diagnose.schema.answers import ABSENT, find_answered
from diagnose.schema.items import Item

MAX_MATRIX_SIZE = 200_000_000
"""The limit on examinees times observables, since the code matrix is dense."""

MAX_DISTINCT_ANSWERS = 500
"""The limit on distinct cell texts for one multiple-choice observable."""

MAX_UNREADABLE_SHARE = 0.1
MIN_UNREADABLE_ALLOWANCE = 2
"""An item may have this many unreadable cells, or `MAX_UNREADABLE_SHARE` if that is more."""

MAX_OMITTED_CELL_COUNT = 100_000


class ResponseArrays(NamedTuple):
    """The contents of a response sheet, as the arguments of `Responses` after the bank."""

    examinees: list[str]
    codes: IntArray
    order: IntArray
    texts: NDArray[np.object_] | None


class AnswerCells(NamedTuple):
    """The cells that contain the answers to one observable, and the examinee of each."""

    observable_index: int
    column: int
    rows: IntArray | slice
    examinees: IntArray | slice


@define
class _DecodedCells:
    """The meaning of each distinct text in one group of cells. Absent texts are blanks.

    `text_indices` has each cell's index into `texts`.
    """

    group: AnswerCells
    item: Item
    texts: list[str]
    text_indices: IntArray
    codes: dict[str, int] = field(factory=dict)
    typed_texts: dict[str, str | None] = field(factory=dict)
    unreadable: dict[str, str] = field(factory=dict)

    def find_rows(self, text: str) -> IntArray:
        """Return the positions in the group of the cells with `text`."""
        return np.flatnonzero(self.text_indices == self.texts.index(text))


def check_matrix_size(sheet: Sheet, examinee_count: int, observable_count: int) -> None:
    """Raise `SheetError` if the code matrix would exceed `MAX_MATRIX_SIZE`."""
    if examinee_count * observable_count > MAX_MATRIX_SIZE:
        raise SheetError(
            f"{sheet.source}: {examinee_count:,} examinees times {observable_count:,} items "
            f"exceeds the limit of {MAX_MATRIX_SIZE:,}; split the file"
        )


def encode_answers(
    sheet: Sheet,
    groups: Sequence[AnswerCells],
    names: Sequence[str],
    context: ReadingContext,
    convention: AnswerConvention,
) -> tuple[IntArray, NDArray[np.object_] | None]:
    """Convert answer cells to codes, matching each distinct text once.

    Args:
        sheet: A response sheet.
        groups: The cells of each observable.
        names: The examinees' names.
        context: Receives the cells that are omitted or read as blanks.
        convention: What is known about how the cells denote options.

    Returns:
        The `codes` and the `texts` of `Responses`.

    Raises:
        SheetError: If a text is ambiguous, or an item has more than a few unreadable cells.
    """
    observables = context.index.observables
    check_matrix_size(sheet, len(names), len(observables))
    codes = np.full((len(names), len(observables)), ABSENT, np.int8)
    decoded_groups = _decode_groups(sheet, groups, context, convention)
    has_typed_texts = any(decoded.typed_texts for decoded in decoded_groups)
    texts = np.full(codes.shape, None) if has_typed_texts else None
    for decoded in decoded_groups:
        text_indices = decoded.text_indices
        target = decoded.group.examinees, decoded.group.observable_index
        text_codes = [decoded.codes.get(text, ABSENT) for text in decoded.texts]
        codes[target] = np.array(text_codes, np.int8)[text_indices]
        if texts is not None and decoded.typed_texts:
            typed_texts = [decoded.typed_texts.get(text) for text in decoded.texts]
            texts[target] = np.array(typed_texts, object)[text_indices]
        _record_missing_values(decoded, np.bincount(text_indices).tolist(), context)
    if texts is not None:
        unlisted_cells = _find_unlisted_cells(decoded_groups, len(names), observables)
        _clear_placeholders(unlisted_cells, codes, texts, context)
    if faulty_groups := [decoded for decoded in decoded_groups if decoded.unreadable]:
        _check_unreadable_counts(sheet, faulty_groups, (codes != ABSENT).any(1))
        for decoded in faulty_groups:
            context.omitted_cells.extend(_iter_omitted_cells(sheet, decoded, names))
    return codes, texts


def _record_missing_values(
    decoded: _DecodedCells, cell_counts: Sequence[int], context: ReadingContext
) -> None:
    """Record the texts that were read as blanks."""
    for text, cell_count in zip(decoded.texts, cell_counts, strict=True):
        if text and decoded.codes.get(text, ABSENT) == ABSENT and text not in decoded.unreadable:
            context.missing_values[text] += cell_count


def _find_unlisted_cells(
    decoded_groups: Sequence[_DecodedCells],
    examinee_count: int,
    observables: Sequence[Item],
) -> dict[int, list[UnlistedCell]]:
    """Return the typed cells that may be placeholders, by examinee index."""
    listed_texts = {
        normalize_text(option.listed_answer)
        for item in observables
        if item.answer_type == "text"
        for option in item.options
    }
    cells_by_examinee = defaultdict(list)
    for decoded in decoded_groups:
        item = decoded.item
        cells = {}
        for text_index, text in enumerate(decoded.texts):
            # The typed text differs from a cell in double quotes, which is always an answer.
            if decoded.typed_texts.get(text) != text or decoded.codes[text] < len(item.options) - 1:
                continue
            is_malformed = not item.answer_matcher.is_well_formed(text)
            form = normalize_text(text)
            if is_malformed or (item.answer_type == "text" and form not in listed_texts):
                observable_index = decoded.group.observable_index
                cells[text_index] = UnlistedCell(observable_index, text, form, is_malformed)
        if cells:
            text_indices = decoded.text_indices
            examinees = np.arange(examinee_count)[decoded.group.examinees]
            is_unlisted_cell = np.isin(text_indices, list(cells))
            for examinee, text_index in zip(
                examinees[is_unlisted_cell].tolist(),
                text_indices[is_unlisted_cell].tolist(),
                strict=True,
            ):
                cells_by_examinee[examinee].append(cells[text_index])
    return cells_by_examinee


def _clear_placeholders(
    unlisted_cells: Mapping[int, Sequence[UnlistedCell]],
    codes: IntArray,
    texts: NDArray[np.object_],
    context: ReadingContext,
) -> None:
    """Make the placeholders blank in `codes` and `texts`, and record the malformed answers."""
    answer_counts = find_answered(codes).sum(1).tolist()
    malformed_texts: list[str] = []
    for examinee, cells in unlisted_cells.items():
        placeholders = find_placeholders(cells, answer_counts[examinee])
        for cell in cells:
            if cell in placeholders:
                codes[examinee, cell.observable_index] = ABSENT
                texts[examinee, cell.observable_index] = None
                context.missing_values[cell.text] += 1
            elif cell.is_malformed:
                malformed_texts.append(cell.text)
    context.malformed_answers.update(malformed_texts)


def _decode_groups(
    sheet: Sheet,
    groups: Sequence[AnswerCells],
    context: ReadingContext,
    convention: AnswerConvention,
) -> list[_DecodedCells]:
    """Decode the distinct texts of each group, except those that the option `missing` lists."""
    missing_values = set(map(normalize_value, context.options.missing))
    has_marks = convention == AnswerConvention("mark", is_required=True)
    decoded_groups = []
    choice_groups = []
    choice_columns = []
    for group in groups:
        item = context.index.observables[group.observable_index]
        string_indices, text_indices = factorize_indices(sheet.cells[group.rows, group.column])
        texts = [sheet.strings[index] for index in string_indices.tolist()]
        decoded = _DecodedCells(group, item, texts, text_indices)
        decoded_groups.append(decoded)
        if missing_values:
            texts = [text for text in texts if normalize_value(text) not in missing_values]
        if item.is_typed and not has_marks:
            _decode_typed_texts(decoded, texts)
            context.answer_formats.add("typed")
        elif len(texts) > MAX_DISTINCT_ANSWERS:
            raise SheetError(
                f"{sheet.format_location(HEADER_ROW, group.column)}: item {item.id!r} has "
                f"{len(texts):,} different answers; write the option that each student chose"
            )
        else:
            choice_groups.append(decoded)
            choice_columns.append(AnswerColumn(item.options, texts))
    result = decode_choice_columns(choice_columns, convention)
    raise_sheet_errors(
        [
            f"{_locate_text(sheet, choice_groups[column_index], text)}: {message}, "
            "or choose with --answer-format"
            for column_index, text, message in result.ambiguities[: MAX_SHOWN_FAULTS + 1]
        ]
    )
    context.answer_formats |= result.answer_formats
    for decoded, codes, reasons in zip(choice_groups, result.codes, result.unreadable, strict=True):
        decoded.codes = codes
        decoded.unreadable = reasons
    return decoded_groups


def _decode_typed_texts(decoded: _DecodedCells, texts: Sequence[str]) -> None:
    for text in texts:
        try:
            decoded.codes[text], decoded.typed_texts[text] = decode_typed_cell(decoded.item, text)
        except AnswerError as error:
            decoded.unreadable[text] = str(error)


def _check_unreadable_counts(
    sheet: Sheet, decoded_groups: Sequence[_DecodedCells], has_answers: NDArray[np.bool_]
) -> None:
    """Reject the items whose unreadable cells are too many to be isolated errors.

    An examinee with no readable answer, as in a row of `absent`, does not count, unless most
    examinees have none.
    """
    is_counted = has_answers | (2 * has_answers.sum() <= len(has_answers))
    total_count = 0
    messages: list[str] = []
    for decoded in decoded_groups:
        text_indices = decoded.text_indices
        is_unreadable = np.array([text in decoded.unreadable for text in decoded.texts])[
            text_indices
        ]
        is_filled = np.array(list(map(bool, decoded.texts)), bool)[text_indices]
        is_counted_cell = is_counted[decoded.group.examinees] & is_filled
        cell_count = is_counted_cell.sum()
        unreadable_count = (is_unreadable & is_counted_cell).sum()
        total_count += int(is_unreadable.sum())
        allowance = max(MIN_UNREADABLE_ALLOWANCE, MAX_UNREADABLE_SHARE * cell_count)
        is_systematic = unreadable_count > allowance or 0 < cell_count <= 2 * unreadable_count
        if is_systematic or total_count > MAX_OMITTED_CELL_COUNT:
            for text, reason in decoded.unreadable.items():
                if len(messages) <= MAX_SHOWN_FAULTS:
                    messages.append(f"{_locate_text(sheet, decoded, text)}: {reason}")
    raise_sheet_errors(
        messages,
        "Too many of these items' cells are unreadable to omit. If a value means no answer, give "
        "--missing VALUE; to say how cells denote options, give --answer-format",
    )


def _iter_omitted_cells(
    sheet: Sheet, decoded: _DecodedCells, names: Sequence[str]
) -> Iterator[OmittedCell]:
    group = decoded.group
    row_numbers = sheet.row_numbers[:-1][group.rows]
    examinees = np.arange(len(names))[group.examinees]
    text_indices = decoded.text_indices
    is_unreadable = np.array([text in decoded.unreadable for text in decoded.texts])
    for position in np.flatnonzero(is_unreadable[text_indices]).tolist():
        text = decoded.texts[text_indices[position]]
        yield OmittedCell(
            row=int(row_numbers[position]),
            column=sheet.get_label(group.column),
            examinee=names[examinees[position]],
            item=decoded.item.id,
            text=str(text),
            reason=decoded.unreadable[text],
        )


def _locate_text(sheet: Sheet, decoded: _DecodedCells, text: str) -> str:
    """Describe the first cell of a group with a given text, and count the others."""
    rows = np.arange(len(sheet))[decoded.group.rows][decoded.find_rows(text)]
    location = sheet.format_location(rows[0], decoded.group.column)
    if len(rows) > 1:
        return f"{location} (and {len(rows) - 1:,} more like it)"
    return location
