"""Delimited text files: CSV, TSV, and their semicolon and pipe variants."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from diagnose.formats.input_files import ENCODING
from diagnose.formats.tabular.cell_text import clean_cell
from diagnose.formats.tabular.header_detection import (
    MAX_TITLE_ROWS,
    HeaderScore,
    HeadingPredicate,
    detect_header,
)
from diagnose.formats.tabular.sheet import SheetError

_DELIMITERS = (",", ";", "\t", "|")
_MAX_SAMPLED_ROWS = 10 * MAX_TITLE_ROWS
_MAX_SAMPLED_COLUMNS = 1000

# A TSV field that starts with a quotation mark: properly quoted, or else literal (group 1).
_TSV_QUOTE_PATTERN = re.compile(
    r'(?<![^\t\r\n]) *+(?:"(?:[^"]++|"")*+"(?![^\t\r\n])|("[^\t\r\n]*+))'
)


def detect_delimiter(path: Path, is_known_heading: HeadingPredicate) -> str:
    """Return the delimiter that gives the file's header the highest score."""
    samples = {delimiter: _read_first_rows(path, delimiter) for delimiter in _DELIMITERS}
    scores: dict[str, HeaderScore] = {}
    for delimiter, rows in samples.items():
        # Scoring is slow for a large bank, so it is omitted where it cannot give the maximum.
        width = max(map(len, rows), default=0)
        if all(score < HeaderScore(width, width) for score in scores.values()):
            scores[delimiter] = detect_header(rows, is_known_heading)[1]
    return max(scores, key=scores.__getitem__)


def _read_first_rows(path: Path, delimiter: str) -> list[list[str]]:
    """Return the non-empty rows that are searched for the header."""
    rows = itertools.islice(iter_records(path, delimiter, strict=False), _MAX_SAMPLED_ROWS)
    return [
        [clean_cell(text) for text in row[:_MAX_SAMPLED_COLUMNS]]
        for row in itertools.islice(filter(any, rows), MAX_TITLE_ROWS)
    ]


def iter_records(path: Path, delimiter: str, *, strict: bool = True) -> Iterator[list[str]]:
    """Parse a delimited file.

    Args:
        path: A UTF-8 text file.
        delimiter: The field delimiter.
        strict: If False, malformed quoting is tolerated, and a parse error ends the iteration.

    Yields:
        The fields of each record. A record may span several lines.

    Raises:
        SheetError: If `strict` is set and a record is malformed.
    """
    with path.open(encoding=ENCODING, newline="") as file:
        has_literal_quotes = strict and delimiter == "\t"
        lines = (
            io.StringIO(_quote_tsv_fields(file.read()), newline="") if has_literal_quotes else file
        )
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
        row_number = 1
        try:
            for record in reader:
                yield record
                row_number += 1
        except csv.Error as error:
            if strict:
                raise SheetError(
                    f"{path}, row {row_number}: cannot read the row ({error}); "
                    'close each quotation mark, and write one inside a quoted cell as ""'
                ) from None


def _quote_tsv_fields(text: str) -> str:
    """Quote each field such as `"Half" of 6`, since many programs write TSV without quoting."""

    def quote_field(match: re.Match[str]) -> str:
        return '"' + match[1].replace('"', '""') + '"' if match[1] else match[0]

    return _TSV_QUOTE_PATTERN.sub(quote_field, text) if '"' in text else text
