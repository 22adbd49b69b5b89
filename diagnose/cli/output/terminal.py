"""Terminal output: results go to standard output, status and errors to standard error.

User-supplied text is printed literally, with Rich markup disabled and control characters replaced.
"""

import contextlib
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

lazy from rich.box import SIMPLE_HEAD
lazy from rich.console import Console
lazy from rich.markup import escape
lazy from rich.progress import Progress, TimeElapsedColumn
lazy from rich.table import Table

lazy from diagnose.reports.text import TextTable

MAX_TEXT_WIDTH = 100
"""Column at which paragraphs wrap, if the terminal is at least this wide."""

_REDIRECTED_WIDTH = 160
# C0 and C1 controls except tab and line feed, and the bidirectional overrides and isolates.
_CONTROL_CHARACTER_PATTERN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# A number with a short suffix such as a unit, or a placeholder for a missing number.
_NUMERIC_CELL_PATTERN = re.compile(r"[-+]?[\d.,]+.{0,12}|[-–]?")


def sanitize_text(text: object) -> str:
    """Return `str(text)` with CRLF as LF and terminal control characters as U+FFFD."""
    return _CONTROL_CHARACTER_PATTERN.sub("\ufffd", str(text).replace("\r\n", "\n"))


def print_text(text: str = "", style: str | None = None) -> None:
    """Print a wrapped paragraph to standard output.

    Args:
        text: The paragraph. The default prints a blank line.
        style: A Rich style, such as "bold".
    """
    console = _create_console()
    console.print(sanitize_text(text), style=style, width=min(console.width, MAX_TEXT_WIDTH))


def print_status(text: str) -> None:
    """Print a status message, such as the path of a written file, to standard error."""
    print(sanitize_text(text), file=sys.stderr)


def print_error(text: str) -> None:
    """Print an error message to standard error."""
    print_status(f"Error: {text}")


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """Print a table followed by a blank line. Numeric columns are right-aligned.

    Args:
        headers: One header per column.
        rows: Cell values, one sequence per row, converted with `str`.
        title: A line printed in bold above the table, unless empty.
    """
    text_rows = [[sanitize_text(cell) for cell in row] for row in rows]
    table = Table(box=SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column_index, header in enumerate(headers):
        is_numeric = all(_NUMERIC_CELL_PATTERN.fullmatch(row[column_index]) for row in text_rows)
        table.add_column(
            sanitize_text(header), justify="right" if is_numeric else "left", overflow="fold"
        )
    for row in text_rows:
        table.add_row(*row)
    if title:
        print_text(title, "bold")
    _create_console().print(table)
    print_text()


def print_text_table(table: TextTable, title: str = "") -> None:
    """Print a table and its note, or nothing if it has no rows."""
    if table.rows:
        print_table(table.headers, table.rows, title)
        if table.note:
            print_text(table.note + "\n", "dim")


def print_json(data: Any) -> None:
    """Print `data` as indented JSON.

    Raises:
        ValueError: `data` contains NaN or an infinity.
    """
    print(json.dumps(data, indent=2, allow_nan=False))


@contextlib.contextmanager
def show_progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Show a progress bar and the elapsed time on standard error, if that is a terminal.

    Args:
        label: Text shown beside the bar.

    Yields:
        A callback that takes the completed count and the total count. Until it is called, the bar
        only shows activity.
    """
    if not sys.stderr.isatty():
        yield lambda completed, total: None
        return
    *columns, _ = Progress.get_default_columns()
    console = _create_console(stderr=True)
    with Progress(*columns, TimeElapsedColumn(), console=console, transient=True) as progress_bar:
        task_id = progress_bar.add_task(escape(sanitize_text(label)), total=None)
        yield lambda completed, total: progress_bar.update(
            # A task that reaches its total stops its clock, but more work may follow.
            task_id,
            completed=min(completed, 0.99 * total),
            total=total,
        )


def _create_console(*, stderr: bool = False) -> Console:
    """Create a console that does not interpret markup, with a fixed width when redirected."""
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else _REDIRECTED_WIDTH
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)
