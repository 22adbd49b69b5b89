"""A dictionary-encoded table of text, with the row numbers of its source."""

import functools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from attrs import evolve, field, frozen

from diagnose.errors import MAX_SHOWN_FAULTS, DiagnoseError
from diagnose.formats.names import normalize_header
from diagnose.numerics.arrays import BoolArray, IntArray

HEADER_ROW = -1
"""The row index of the header, for `Sheet.format_location`."""


class SheetError(DiagnoseError):
    """An invalid table. The loaders convert it to `BankError` or `AnswerError`."""


def raise_sheet_errors(messages: Sequence[str], remedy: str = "") -> None:
    """If there are messages, raise one `SheetError` with the first few and a final `remedy`."""
    if not messages:
        return
    lines = list(messages[:MAX_SHOWN_FAULTS])
    if len(messages) > MAX_SHOWN_FAULTS:
        lines.append("... and more")
    if remedy:
        lines.append(remedy)
    raise SheetError("\n".join(lines))


def find_nonempty_rows(cells: IntArray) -> BoolArray:
    """Return whether each row of string indices has a text."""
    # Unlike `any(1)`, a Boolean matrix product is fast for many short rows.
    is_nonempty: BoolArray = (cells > 0) @ np.ones(cells.shape[1], bool)
    return is_nonempty


def factorize_indices(indices: IntArray) -> tuple[IntArray, IntArray]:
    """Return the sorted distinct values of non-negative `indices`, and each one's index into them.

    This equals `np.unique` with `return_inverse`, but does not sort if the values are dense.
    """
    if not len(indices) or (size := int(indices.max()) + 1) > 4 * len(indices):
        return np.unique(indices, return_inverse=True)
    is_present = np.zeros(size, bool)
    is_present[indices] = True
    return np.flatnonzero(is_present), (is_present.cumsum() - 1).take(indices)


@frozen(eq=False, slots=False)
class Sheet:
    """A header and its data rows.

    Each distinct text is stored once. That bounds memory use, and lets a reader process distinct
    values instead of cells.

    Attributes:
        source: The file and worksheet, for error messages.
        header: The heading of each column.
        strings: The distinct cell texts. Index 0 is the empty string.
        cells: Indices into `strings`, of shape (row_count, column_count).
        row_numbers: The 1-based source row of each data row, followed by that of the header.
        worksheet: The worksheet's name, if the source is a workbook.
        title_rows: The number and the first text of each non-empty row above the header.
        blank_row_numbers: The rows between data rows that have cells, all of which are empty.
        labels: The source's heading of each column, or `#N` for the Nth if it has none.
        renamed_columns: The columns whose heading `rename_columns` has replaced.
    """

    source: str
    header: list[str]
    strings: list[str]
    cells: IntArray
    row_numbers: IntArray
    worksheet: str = ""
    title_rows: tuple[tuple[int, str], ...] = ()
    blank_row_numbers: tuple[int, ...] = ()
    labels: list[str] = field()
    renamed_columns: frozenset[int] = frozenset()

    @labels.default
    def _build_labels(self) -> list[str]:
        return [heading or f"#{number}" for number, heading in enumerate(self.header, 1)]

    def __len__(self) -> int:
        return len(self.cells)

    def get_label(self, column: int) -> str:
        """Return the name by which the user knows a column."""
        return self.labels[column]

    def get_first_text(self, row: int) -> str:
        """Return the first non-empty text of a row, if any."""
        return next((self.strings[index] for index in self.cells[row].tolist() if index), "")

    def take_rows(self, rows: IntArray) -> Sheet:
        """Return a sheet with only the data rows at the indices `rows`."""
        row_numbers = self.row_numbers[np.append(rows, HEADER_ROW)]
        return evolve(self, cells=self.cells[rows], row_numbers=row_numbers)

    def take_columns(self, columns: list[int]) -> Sheet:
        """Return a sheet with only `columns`."""
        return evolve(
            self,
            header=[self.header[column] for column in columns],
            labels=[self.labels[column] for column in columns],
            cells=self.cells[:, columns],
            renamed_columns=frozenset(
                index for index, column in enumerate(columns) if column in self.renamed_columns
            ),
        )

    def rename_columns(self, headings: Mapping[int, str]) -> Sheet:
        """Return a sheet with new headings for some columns. Their labels are unchanged."""
        header = [headings.get(column, heading) for column, heading in enumerate(self.header)]
        return evolve(self, header=header, renamed_columns=self.renamed_columns.union(headings))

    def restore_blank_rows(self) -> Sheet:
        """Return a sheet that has the rows of `blank_row_numbers` as data rows."""
        if not self.blank_row_numbers:
            return self
        positions = self.row_numbers[:-1].searchsorted(self.blank_row_numbers)
        return evolve(
            self,
            cells=np.insert(self.cells, positions, 0, axis=0),
            row_numbers=np.insert(self.row_numbers, positions, self.blank_row_numbers),
            blank_row_numbers=(),
        )

    def get_texts(self, column: int | None) -> list[str]:
        """Return a column's text in each row. If `column` is None, all are empty."""
        if column is None:
            return [""] * len(self)
        return [self.strings[index] for index in self.cells[:, column].tolist()]

    def get_unique_texts(self, column: int) -> list[str]:
        """Return a column's distinct texts."""
        return [self.strings[index] for index in np.unique(self.cells[:, column]).tolist()]

    def factorize_column(self, column: int) -> tuple[list[str], IntArray]:
        """Return a column's distinct texts, and each row's index into them."""
        string_indices, inverse = factorize_indices(self.cells[:, column])
        return [self.strings[index] for index in string_indices.tolist()], inverse

    def find_column(self, headings: Iterable[str]) -> int | None:
        """Find a column by heading.

        Args:
            headings: Normalized headings, in order of precedence.

        Returns:
            The column of the first heading that the sheet has, or None.

        Raises:
            SheetError: If several columns have that heading.
        """
        columns = next(filter(None, map(self._columns_by_heading.get, headings)), None)
        if columns is None:
            return None
        if len(columns) > 1:
            location = self.format_location(HEADER_ROW, columns[1])
            raise SheetError(f"{location}: the heading is used twice; keep one")
        return columns[0]

    @functools.cached_property
    def _columns_by_heading(self) -> Mapping[str, list[int]]:
        """The column indices of each normalized heading."""
        columns: dict[str, list[int]] = {}
        for column, heading in enumerate(self.header):
            columns.setdefault(normalize_header(heading), []).append(column)
        return columns

    def format_location(self, row: int, column: int | None = None) -> str:
        """Describe a row or a cell for an error message. `row` may be `HEADER_ROW`."""
        row_location = f"{self.source}, row {self.row_numbers[row]}"
        if column is None:
            return row_location
        label = self.labels[column]
        return f"{row_location}, column {repr(label[:40]) if self.header[column] else label[1:]}"

    def check_has_rows(self) -> None:
        """Raise `SheetError` if there are no data rows."""
        if not len(self):
            location = self.format_location(HEADER_ROW)
            raise SheetError(f"{location}: there are no answers under the headings; add some")

    def check_headings(self) -> None:
        """Check that each non-empty column has a heading, except for leading row labels.

        Raises:
            SheetError: For the first cell without a heading.
        """
        has_heading = np.array([bool(heading) for heading in self.header], bool)
        is_invalid = ~has_heading & (has_heading.cumsum() > 0)
        is_invalid[is_invalid] = self.cells[:, is_invalid].any(0)
        if not is_invalid.any():
            return
        column = int(is_invalid.argmax())
        row = int(np.flatnonzero(self.cells[:, column])[0])
        text = self.strings[self.cells[row, column]]
        raise SheetError(
            f"{self.format_location(row, column)}: {text!r:.40} has no heading above it; "
            "add one, or if a delimiter has split a cell, put the cell in quotes"
        )
