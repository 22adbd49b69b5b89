"""The files that an import may read: a zip package's members, or one directory's contents."""

import contextlib
import math
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from diagnose.errors import BankError, Fault
from diagnose.formats.input_files import MEGABYTE, resolve_contained_path

MAX_MEMBER_COUNT = 100_000
MAX_PACKAGE_BYTES = 1000 * MEGABYTE
"""The limit on a package's total uncompressed size."""

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)
# `zipfile` bounds the output of only these methods while it decompresses.
_COMPRESSION_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


class FileSource(Protocol):
    """A tree of files, outside of which no path reaches."""

    def read_file(self, name: str, max_bytes: int) -> bytes | None:
        """Return up to `max_bytes` of the file at the relative path `name`, or None if absent."""


def normalize_path(name: str) -> str | None:
    """Return a relative path in POSIX form, or None if it is absolute or leaves its root."""
    path = posixpath.normpath(name.replace("\\", "/"))
    is_outside = path.partition("/")[0] in ("", "..") or path[1:2] == ":"
    return None if is_outside or "\0" in path else path


class DirectorySource:
    """The files in and below `directory`. A symbolic link to a file elsewhere counts as absent."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def read_file(self, name: str, max_bytes: int) -> bytes | None:
        """Implement `FileSource.read_file`."""
        path = resolve_contained_path(self._directory, name)
        if path is None or not path.is_file():
            return None
        with contextlib.suppress(OSError), path.open("rb") as file:
            return file.read(max_bytes)
        return None


class PackageSource:
    """The members of a zip package, read in memory.

    Attributes:
        members: Each file's entry, by normalized path. Hidden files and unsafe paths are omitted.
    """

    def __init__(self, archive: zipfile.ZipFile, location: str) -> None:
        self._archive = archive
        self._location = location
        entries = archive.infolist()
        total_bytes = sum(entry.file_size for entry in entries)
        if len(entries) > MAX_MEMBER_COUNT or total_bytes > MAX_PACKAGE_BYTES:
            raise BankError(
                f"{location}: the package exceeds the limit of {MAX_MEMBER_COUNT:,} files or "
                f"{MAX_PACKAGE_BYTES // MEGABYTE:,} MB uncompressed, with {len(entries):,} files "
                f"and {math.ceil(total_bytes / MEGABYTE):,} MB; export only the quizzes"
            )
        self.members: dict[str, zipfile.ZipInfo] = {}
        for entry in entries:
            name = normalize_path(entry.filename)
            if name and not entry.is_dir() and not posixpath.basename(name).startswith("."):
                self.members[name] = entry

    def read_file(self, name: str, max_bytes: int) -> bytes | None:
        """Implement `FileSource.read_file`. Raise `BankError` if the member is corrupt."""
        entry = self.members.get(normalize_path(name) or "")
        if entry is None:
            return None
        with _translate_zip_errors(self._location):
            if entry.compress_type not in _COMPRESSION_METHODS:
                raise ValueError("only Deflate compression is supported")
            with self._archive.open(entry) as file:
                return file.read(min(max_bytes, entry.file_size + 1))


@contextlib.contextmanager
def open_package(path: Path) -> Iterator[PackageSource]:
    """Open a zip package, or raise `BankError` if it is corrupt or exceeds a limit."""
    with _translate_zip_errors(str(path)):
        archive = zipfile.ZipFile(path)
    with archive:
        yield PackageSource(archive, str(path))


@contextlib.contextmanager
def _translate_zip_errors(location: str) -> Iterator[None]:
    try:
        yield
    except _ZIP_ERRORS as error:
        message = f"cannot read it as a zip package ({str(error)!r:.100}); export it again"
        raise BankError(Fault(message, location=location)) from None
