"""The size limit, encoding and error handling that all input files share."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from diagnose.errors import DiagnoseError

MEGABYTE = 1_000_000
MAX_FILE_BYTES = 250 * MEGABYTE
ENCODING = "utf-8-sig"
XML_SUFFIXES = (".xml", ".qti")

type PathSource = str | os.PathLike[str]
"""A file path, or the name of a bundled bank."""


@contextlib.contextmanager
def translate_read_errors(
    path: Path, error_type: type[DiagnoseError], max_bytes: int = MAX_FILE_BYTES
) -> Iterator[None]:
    """Check that a file exists and is within the size limit, and translate errors in reading it.

    Args:
        path: The file that the `with` block reads.
        error_type: The exception class to raise.
        max_bytes: The maximum file size.

    Raises:
        DiagnoseError: As `error_type`, if the file is missing or too large, or if the block raises
            `OSError` or `UnicodeError`.
    """
    try:
        if not path.is_file():
            raise error_type(f"{path}: there is no such file; check its name and directory")
        if path.stat().st_size > max_bytes:
            raise error_type(
                f"{path}: the file exceeds the limit of {max_bytes // MEGABYTE} MB; split it"
            )
        yield
    except OSError as error:
        raise error_type(f"{path}: cannot read the file ({error.strerror})") from None
    except UnicodeError:
        raise error_type(
            f"{path}: the file's encoding is not UTF-8; save it again as UTF-8 "
            '(in a spreadsheet, as "CSV UTF-8" or as an .xlsx workbook)'
        ) from None


def resolve_contained_path(directory: Path, name: str) -> Path | None:
    """Resolve the relative path `name`, or return None if it is not a path inside `directory`.

    Backslashes are separators, and symbolic links are followed.
    """
    relative_path = Path(name.replace("\\", "/"))
    # An anchored path is never resolved: on Windows, //host/share would open a connection.
    if relative_path.anchor or "\0" in name:
        return None
    directory = directory.resolve()
    path = (directory / relative_path).resolve()
    return path if path.is_relative_to(directory) else None
