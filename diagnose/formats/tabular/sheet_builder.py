"""Dictionary encoding of rows of text as a `Sheet`."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from diagnose.formats.tabular.cell_text import clean_cell
from diagnose.formats.tabular.header_detection import (
    MAX_TITLE_ROWS,
    HeadingPredicate,
    detect_header,
)
from diagnose.formats.tabular.sheet import Sheet, SheetError, find_nonempty_rows
from diagnose.numerics.arrays import IntArray

MAX_CELL_COUNT = 40_000_000
MAX_COLUMN_COUNT = 100_000

_BATCH_ROW_COUNT = 256
"""Rows are encoded in batches, so that no Python statement runs for each row."""


def build_sheet(
    source: str,
    rows: Iterable[Sequence[str]],
    is_known_heading: HeadingPredicate | None = None,
    max_cell_count: int = MAX_CELL_COUNT,
    worksheet: str = "",
) -> Sheet | None:
    """Build a sheet, omitting empty rows and any rows above the header.

    Args:
        source: The name of the table in error messages.
        rows: The rows of text. Short rows are padded with empty cells.
        is_known_heading: Recognizes the header. If None, it is the first non-empty row.
        max_cell_count: The limit on the row count times the maximum row length.
        worksheet: The worksheet's name, if the table is one.

    Returns:
        The sheet, or None if every cell is empty.

    Raises:
        SheetError: If the table exceeds `max_cell_count` or `MAX_COLUMN_COUNT`.
    """
    strings, cells, row_lengths = _encode_rows(source, rows, max_cell_count)
    nonempty_rows = np.flatnonzero(find_nonempty_rows(cells))
    if not len(nonempty_rows):
        return None
    first_rows = [
        [strings[index] for index in row] for row in cells[nonempty_rows[:MAX_TITLE_ROWS]].tolist()
    ]
    header_index = detect_header(first_rows, is_known_heading)[0] if is_known_heading else 0
    data_rows = nonempty_rows[header_index + 1 :]
    row_numbers = np.append(data_rows, nonempty_rows[header_index]) + 1
    title_rows = tuple(
        (int(row) + 1, next(filter(None, texts)))
        for row, texts in zip(nonempty_rows[:header_index], first_rows, strict=False)
    )
    is_blank = row_lengths > 0
    is_blank[nonempty_rows] = False
    is_blank[: nonempty_rows[header_index]] = False
    blank_rows = np.flatnonzero(is_blank[: nonempty_rows[-1]])
    return Sheet(
        source,
        first_rows[header_index],
        strings,
        cells.take(data_rows, axis=0),
        row_numbers,
        worksheet=worksheet,
        title_rows=title_rows,
        blank_row_numbers=tuple((blank_rows + 1).tolist()),
    )


def _encode_rows(
    source: str, rows: Iterable[Sequence[str]], max_cell_count: int
) -> tuple[list[str], IntArray, IntArray]:
    """Return the distinct cleaned texts, their indices by row and column, and each row's length."""
    raw_indices: dict[str, int] = defaultdict(itertools.count().__next__)
    raw_cells = bytearray()
    row_lengths = array("i")
    column_count = 1
    for batch in itertools.batched(rows, _BATCH_ROW_COUNT, strict=False):
        batch_lengths = list(map(len, batch))
        row_lengths.fromlist(batch_lengths)
        column_count = max(column_count, *set(batch_lengths))
        if len(row_lengths) * column_count > max_cell_count or column_count > MAX_COLUMN_COUNT:
            raise SheetError(
                f"{source}: the table exceeds the limit of {max_cell_count:,} cells "
                f"or {MAX_COLUMN_COUNT:,} columns; split it"
            )
        indices = map(raw_indices.__getitem__, itertools.chain.from_iterable(batch))
        raw_cells += np.fromiter(indices, np.int32).data
    string_indices = {"": 0}
    raw_to_clean = np.array(
        [string_indices.setdefault(clean_cell(text), len(string_indices)) for text in raw_indices],
        np.int32,
    )
    lengths = np.asarray(row_lengths)
    cells: IntArray = raw_to_clean.take(np.frombuffer(raw_cells, np.int32))
    if cells.size < len(lengths) * column_count:
        padded_cells = np.zeros((len(lengths), column_count), np.int32)
        padded_cells[np.arange(column_count) < lengths[:, None]] = cells
        cells = padded_cells
    return list(string_indices), cells.reshape(-1, column_count), lengths
