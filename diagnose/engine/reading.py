"""The record of how a table of answers was read. Rows are numbered as in the source, from 1."""

from attrs import evolve, frozen


@frozen
class IgnoredColumn:
    """A non-empty column that was not used.

    Attributes:
        heading: Its heading, or `#N` for the Nth column if it has none.
        is_metadata: Whether its heading is known to denote no item, as `Timestamp` does.
    """

    heading: str
    is_metadata: bool


@frozen
class IgnoredRow:
    """A non-empty row that was not used.

    Attributes:
        row: Its number.
        label: The name or the first text in it.
        reason: Why it was not used.
    """

    row: int
    label: str
    reason: str


@frozen
class OmittedCell:
    """An unreadable answer, which counts as not administered.

    Attributes:
        row: Its row number.
        column: Its column's heading.
        examinee: The name of its examinee.
        item: The id of its item.
        text: Its content.
        reason: Why it is unreadable.
    """

    row: int
    column: str
    examinee: str
    item: str
    text: str
    reason: str


@frozen(kw_only=True)
class Reading:
    """Every decision that `load_responses` made about a table.

    Attributes:
        source: The file's name, with the worksheet if it is a workbook.
        layout: "wide", "long", or the name of the tool whose export was recognized.
        name_columns: The headings that gave the names. Empty if examinees were numbered.
        answer_formats: How cells denote answers: "id", "letter", "text", "label", "position",
            "mark" or "typed".
        items_by_number: Pairs of a heading and the id of the item that only its number identified.
        ignored_worksheets: The other visible, non-empty worksheets.
        ignored_columns: The columns that were not used.
        ignored_rows: The rows that were not used.
        omitted_cells: The answers that could not be read.
        missing_values: Pairs of a text that was read as a blank, such as `NA`, and its cell count.
        malformed_answers: Pairs of a text that answers a number item but is no number, and its
            cell count. Each counts as a wrong answer.
        repeated_names: The names that several examinees have.
        unordered_attempts: The names of the students whose attempts were all kept, because their
            order depends on whether the dates have the day, the month or the year first.
        examinees_without_answers: The names of the examinees who have no answer.
    """

    source: str
    layout: str
    name_columns: tuple[str, ...] = ()
    answer_formats: tuple[str, ...] = ()
    items_by_number: tuple[tuple[str, str], ...] = ()
    ignored_worksheets: tuple[str, ...] = ()
    ignored_columns: tuple[IgnoredColumn, ...] = ()
    ignored_rows: tuple[IgnoredRow, ...] = ()
    omitted_cells: tuple[OmittedCell, ...] = ()
    missing_values: tuple[tuple[str, int], ...] = ()
    malformed_answers: tuple[tuple[str, int], ...] = ()
    repeated_names: tuple[str, ...] = ()
    unordered_attempts: tuple[str, ...] = ()
    examinees_without_answers: tuple[str, ...] = ()

    def restrict_to_examinee(self, name: str) -> Reading:
        """Return the record without other examinees' names and cells, for one examinee's page."""
        return evolve(
            self,
            ignored_rows=tuple(row for row in self.ignored_rows if row.label == name),
            omitted_cells=tuple(cell for cell in self.omitted_cells if cell.examinee == name),
            repeated_names=(name,) if name in self.repeated_names else (),
            unordered_attempts=(name,) if name in self.unordered_attempts else (),
            examinees_without_answers=(),
            missing_values=(),
            malformed_answers=(),
        )
