"""The state that the steps of reading a table of answers share."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from attrs import define, field

from diagnose.engine.reading import IgnoredColumn, IgnoredRow, OmittedCell, Reading
from diagnose.formats.responses.item_matching import ObservableIndex
from diagnose.formats.responses.options import ReadingOptions
from diagnose.formats.responses.unknown_columns import is_metadata_heading
from diagnose.formats.tabular.sheet import Sheet
from diagnose.numerics.arrays import IntArray
from diagnose.schema.answers import ABSENT


@define
class ReadingContext:
    """The inputs of a read, and the decisions so far, which become the fields of `Reading`."""

    index: ObservableIndex
    options: ReadingOptions
    layout: str = ""
    name_columns: list[str] = field(factory=list)
    answer_formats: set[str] = field(factory=set)
    items_by_number: dict[str, str] = field(factory=dict)
    ignored_worksheets: list[str] = field(factory=list)
    ignored_columns: list[IgnoredColumn] = field(factory=list)
    ignored_rows: list[IgnoredRow] = field(factory=list)
    omitted_cells: list[OmittedCell] = field(factory=list)
    missing_values: Counter[str] = field(factory=Counter)
    malformed_answers: Counter[str] = field(factory=Counter)
    unordered_attempts: list[str] = field(factory=list)

    def match_item_names(self, names: Sequence[str]) -> list[list[int]]:
        """Return the observable indices that each name matches.

        If no name matches, a series such as `FCI1`, `FCI2` is matched by number, and recorded.
        """
        matches = [self.index.find_all(name) for name in names]
        if any(matches):
            return matches
        numbered = self.index.match_numbered_names(names)
        for name, index in numbered.items():
            self.items_by_number[name] = self.index.observables[index].id
        return [[numbered[name]] if name in numbered else [] for name in names]

    def record_ignored_columns(
        self, sheet: Sheet, columns: Iterable[int], *, is_metadata: bool
    ) -> None:
        """Record those of `columns` that are not empty."""
        self.ignored_columns.extend(
            IgnoredColumn(sheet.get_label(column), is_metadata)
            for column in sorted(columns)
            if sheet.cells[:, column].any()
        )

    def record_unused_columns(self, sheet: Sheet, columns: Iterable[int]) -> None:
        """Record `columns` as ignored, and as metadata where their headings are known."""
        for column in sorted(columns):
            is_metadata = is_metadata_heading(sheet.header[column])
            self.record_ignored_columns(sheet, [column], is_metadata=is_metadata)

    def drop_columns(self, sheet: Sheet, columns: Iterable[int]) -> Sheet:
        """Record `columns` as ignored, and return the sheet without them."""
        dropped_columns = set(columns)
        if not dropped_columns:
            return sheet
        self.record_ignored_columns(sheet, dropped_columns, is_metadata=False)
        all_columns = range(len(sheet.header))
        return sheet.take_columns(
            [column for column in all_columns if column not in dropped_columns]
        )

    def drop_rows(
        self, sheet: Sheet, reasons: Mapping[int, str], labels: Sequence[str] | None = None
    ) -> Sheet:
        """Record rows as ignored, and return the sheet without them.

        Args:
            sheet: A response sheet.
            reasons: The reason for each row to drop, by row index.
            labels: A label for every row of `sheet`. The default is the row's first text.
        """
        if not reasons:
            return sheet
        for row, reason in reasons.items():
            label = labels[row] if labels else sheet.get_first_text(row)
            self.ignored_rows.append(IgnoredRow(int(sheet.row_numbers[row]), label, reason))
        return sheet.take_rows(np.delete(np.arange(len(sheet)), list(reasons)))

    def build_reading(self, source: str, names: Sequence[str], codes: IntArray) -> Reading:
        """Return the record of a finished read, given its examinees' names and answer codes."""
        unanswered_rows = np.flatnonzero((codes == ABSENT).all(1)).tolist()
        return Reading(
            source=source,
            layout=self.layout,
            name_columns=tuple(self.name_columns),
            answer_formats=tuple(sorted(self.answer_formats)),
            items_by_number=tuple(self.items_by_number.items()),
            ignored_worksheets=tuple(self.ignored_worksheets),
            ignored_columns=tuple(self.ignored_columns),
            ignored_rows=tuple(sorted(self.ignored_rows, key=lambda ignored: ignored.row)),
            omitted_cells=tuple(sorted(self.omitted_cells, key=lambda cell: cell.row)),
            missing_values=tuple(self.missing_values.most_common()),
            malformed_answers=tuple(self.malformed_answers.most_common()),
            repeated_names=tuple(name for name, count in Counter(names).items() if count > 1),
            unordered_attempts=tuple(dict.fromkeys(self.unordered_attempts)),
            examinees_without_answers=tuple(names[row] for row in unanswered_rows),
        )
