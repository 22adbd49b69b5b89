"""Atomic file output, and CSV output that spreadsheets do not evaluate as formulas."""

import contextlib
import csv
import functools
import itertools
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

from diagnose.errors import DiagnoseError
lazy from diagnose.formats.tabular.cell_text import escape_formulas


@contextlib.contextmanager
def write_atomically(path: str | Path) -> Iterator[Path]:
    """Provide a temporary path, and rename it to `path` if the `with` block succeeds.

    Args:
        path: The destination. Missing parent directories are created. An existing file keeps its
            permissions, and a symbolic link is followed.

    Yields:
        The path to write, with the suffix of `path`. For a device or a pipe, it is `path` itself.

    Raises:
        DiagnoseError: If writing or renaming raises `OSError`.
    """
    destination = Path(os.path.realpath(path))
    temporary_name = f".{destination.stem}-{os.urandom(4).hex()}{Path(path).suffix}"
    temporary_path = destination.parent / temporary_name
    try:
        if Path(path).is_char_device() or Path(path).is_fifo():
            yield Path(path)
            return
        destination.parent.mkdir(parents=True, exist_ok=True)
        is_replacement = destination.is_file()
        if is_replacement:
            temporary_path.touch(mode=0o600, exist_ok=False)
        yield temporary_path
        if is_replacement:
            # Otherwise a power failure could leave neither the old content nor the new.
            with temporary_path.open("ab") as file:
                os.fsync(file.fileno())
            shutil.copymode(destination, temporary_path)
        temporary_path.replace(destination)
    except OSError as error:
        raise DiagnoseError(f"Cannot write {path}: {error.strerror}; choose another path") from None
    finally:
        with contextlib.suppress(OSError):
            temporary_path.unlink()


def write_text(path: str | Path, text: str) -> None:
    """Write a UTF-8 text file atomically.

    Args:
        path: The destination. An existing file is replaced.
        text: The file's content.

    Raises:
        DiagnoseError: If the file cannot be written.
    """
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def write_csv(path: str | Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write a CSV file atomically, with a byte-order mark so that spreadsheets read it as UTF-8.

    Args:
        path: The destination. An existing file is replaced.
        rows: One mapping from heading to value per row, as for `dump_csv`.

    Raises:
        DiagnoseError: If the file cannot be written.
    """
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8-sig", newline="") as file,
    ):
        dump_csv(file, rows)


def dump_csv(file: TextIO, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write a header and rows to an open file.

    A list or tuple value is joined with semicolons. Text that a spreadsheet would evaluate as a
    formula, even if it splits the line on semicolons or tabs, is prefixed with an apostrophe.

    Args:
        file: A text stream opened with `newline=""`.
        rows: One mapping from heading to value per row. For a list, the header is the union of all
            keys. Any other iterable is streamed, and the header is the keys of its first row.
    """
    remaining_rows = iter(rows)
    buffered_rows = list(itertools.islice(remaining_rows, None if isinstance(rows, list) else 1))
    header = list(dict.fromkeys(key for row in buffered_rows for key in row))
    writer = csv.writer(file)
    writer.writerow(map(_escape_cell, header))
    writer.writerows(
        [_escape_cell(row.get(heading)) for heading in header]
        for row in itertools.chain(buffered_rows, remaining_rows)
    )


@functools.lru_cache(maxsize=1024)
def _escape_text(text: str) -> str:
    """Return `escape_formulas(text)`. Most cells of a large table repeat earlier ones."""
    return escape_formulas(text)


def _escape_cell(value: Any) -> Any:
    """Join a sequence, and escape formulas in text."""
    if isinstance(value, str):
        return _escape_text(value)
    if isinstance(value, dict):
        return _escape_text("; ".join([f"{key}={entry}" for key, entry in value.items()]))
    if isinstance(value, (list, tuple)):
        return _escape_text("; ".join(map(str, value)))
    return value


def check_output_paths(
    input_paths: Iterable[str | Path], *, overwrite: bool = True, **output_paths: Path | None
) -> None:
    """Check that no output overwrites an input, another output, or a bank that is to be kept.

    Args:
        input_paths: The files that a command reads.
        overwrite: Whether the output `out`, a bank that its author may have edited, may exist.
        **output_paths: The files that the command writes, by option name. None is ignored.

    Raises:
        DiagnoseError: If an output is a directory, or the same file as an input or an earlier
            output; or if `out` exists and `overwrite` is false.
    """
    used_paths = [Path(path) for path in input_paths]
    for option_name, output_path in output_paths.items():
        if not output_path:
            continue
        for used_path in used_paths:
            if _is_same_file(output_path, used_path):
                raise DiagnoseError(
                    f"That would overwrite {used_path}; give --{option_name} another path"
                )
        if output_path.is_dir():
            raise DiagnoseError(f"{output_path} is a directory; give --{option_name} a file's path")
        used_paths.append(output_path)
    if not overwrite and (bank_path := output_paths.get("out")) and bank_path.exists():
        raise DiagnoseError(f"{bank_path} exists; give --out another path, or add --overwrite")


def _is_same_file(first_path: Path, second_path: Path) -> bool:
    """Compare two paths, which need not exist, allowing for symbolic and hard links."""
    if first_path.resolve() == second_path.resolve():
        return True
    return first_path.exists() and second_path.exists() and first_path.samefile(second_path)
