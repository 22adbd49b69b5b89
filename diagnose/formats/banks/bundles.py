"""Loading of a zip file: a QTI package, or one bank file with its images."""

import posixpath
import tempfile
from collections.abc import Callable
from pathlib import Path

from attrs import evolve

from diagnose.errors import BankError, Fault
from diagnose.formats.image_files import attach_images
from diagnose.formats.input_files import MAX_FILE_BYTES, translate_read_errors
from diagnose.formats.loaded_bank import LoadedBank
from diagnose.formats.questions.importer import import_package, list_question_files
from diagnose.formats.questions.sources import open_package

_BANK_SUFFIXES = (".toml", ".csv", ".tsv", ".xlsx")

type FileLoader = Callable[[Path], LoadedBank]


def load_zip_file(path: Path, load_file: FileLoader) -> LoadedBank:
    """Load a zip file. If it has no XML, `load_file` loads its one TOML file or sheet."""
    with translate_read_errors(path, BankError), open_package(path) as package:
        if list_question_files(package):
            return import_package(package, path)
        names = [name for name in package.members if name.lower().endswith(_BANK_SUFFIXES)]
        if len(names) != 1:
            raise BankError(
                f"{path}: it must contain QTI or Moodle XML files, or else one bank (TOML, CSV, "
                f"TSV or XLSX) with its images, but has {len(names)} such banks"
            )
        content = package.read_file(names[0], MAX_FILE_BYTES + 1) or b""
        loaded = load_from_bytes(content, posixpath.basename(names[0]), load_file)

        def read_member(name: str, max_bytes: int) -> bytes | None:
            return package.read_file(posixpath.join(posixpath.dirname(names[0]), name), max_bytes)

        return evolve(loaded, bank=attach_images(loaded.bank, read_member, str(path)))


def load_from_bytes(content: bytes, filename: str, load_file: FileLoader) -> LoadedBank:
    """Apply `load_file` to `content` in an empty directory. Messages name only `filename`."""
    with tempfile.TemporaryDirectory() as directory:
        # Only the suffix of an untrusted name reaches the file system.
        suffix = Path(filename).suffix
        path = Path(directory, "uploaded-bank" + (suffix if suffix[1:].isalnum() else "")[:10])
        path.write_bytes(content)

        def rename_file(fault: Fault) -> Fault:
            message, location = (
                text.replace(str(path), filename) for text in (fault.message, fault.location)
            )
            return evolve(fault, message=message, location=location)

        try:
            loaded = load_file(path)
        except BankError as error:
            raise BankError(*map(rename_file, error.faults)) from None
    bank = loaded.bank
    if bank.name == path.stem:
        bank = evolve(bank, name=Path(filename).stem)
    return LoadedBank(
        bank, tuple(map(rename_file, loaded.skipped)), tuple(map(rename_file, loaded.losses))
    )
