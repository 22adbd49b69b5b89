"""Saving of a bank as TOML, CSV or XLSX."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

from diagnose.errors import BankError, Fault
from diagnose.formats.banks.toml_format import serialize_bank
from diagnose.formats.image_files import check_images
from diagnose.formats.input_files import resolve_contained_path
from diagnose.formats.output import write_atomically, write_csv, write_text
from diagnose.models.bank import Bank
from diagnose.models.keyed.model import Keyed
from diagnose.models.skills.model import Skills
from diagnose.schema.skills import Skill
lazy from diagnose.formats.banks.sheet_writer import format_bank_rows, write_workbook
lazy from diagnose.formats.banks.sheets import read_bank_sheets

_SHEET_SUFFIXES = (".csv", ".xlsx")
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg")
_REMEDY = "save the bank as .toml"


def save_bank(bank: Bank, path: Path) -> None:
    """Implement `diagnose.save_bank`."""
    check_images(bank)
    suffix = path.suffix.lower()
    if suffix == ".toml":
        write_text(path, serialize_bank(bank))
    elif suffix in _SHEET_SUFFIXES:
        _save_sheet(bank, path)
    else:
        raise BankError(f"path must end with .toml, .csv or .xlsx, got {str(path)!r}")


def _save_sheet(bank: Bank, path: Path) -> None:
    """Write the sheet, and keep it only if it reads back to the same items and hypotheses."""
    if bank.model not in (Keyed(), Skills(map(Skill, bank.subjects))):
        raise BankError(
            f"{path}: a sheet cannot hold the settings of this {bank.model.kind} bank; {_REMEDY}"
        )
    image_files = dict(_iter_image_files(bank, path.parent))
    rows = format_bank_rows(bank)
    with write_atomically(path) as temporary_path:
        if path.suffix.lower() == ".csv":
            write_csv(temporary_path, rows)
        else:
            write_workbook(temporary_path, rows)
        try:
            difference = _find_difference(bank, read_bank_sheets([temporary_path], "").bank)
        except BankError as error:
            difference = f"it would not load ({attrs.evolve(error.faults[0], location='')})"
        if difference:
            raise BankError(f"{path}: a sheet cannot hold the bank: {difference}; {_REMEDY}")
        for image_path, content in image_files.items():
            with write_atomically(image_path) as temporary_image_path:
                temporary_image_path.write_bytes(content)


def _find_difference(bank: Bank, loaded_bank: Bank) -> str:
    """Describe the first item or hypothesis that differs, or return ""."""
    pairs = itertools.chain(
        itertools.zip_longest(bank.items, loaded_bank.items),
        itertools.zip_longest(bank.hypotheses, loaded_bank.hypotheses),
    )
    for record, loaded_record in pairs:
        if record != loaded_record:
            changed: Any = record or loaded_record
            return f"{type(changed).__name__.lower()} {changed.id!r:.60} would be read differently"
    return ""


def _iter_image_files(bank: Bank, output_directory: Path) -> Iterator[tuple[Path, bytes]]:
    """Yield the path and content of each image file that must be created beside a sheet."""
    for name, text in bank.find_image_names().items():
        if name not in bank.images:
            continue
        content = bank.images[name].content
        path = resolve_contained_path(output_directory, name)
        if path is None or path.suffix.lower() not in _IMAGE_SUFFIXES:
            message = f"the image name {name!r:.100} must be a relative path, such as images/a.png"
            raise BankError(Fault(f"{message}; rename it, or {_REMEDY}", text.item_id))
        if not path.exists():
            yield path, content
        elif path.stat().st_size != len(content) or path.read_bytes() != content:
            raise BankError(
                f"{path}: the bank has another image of that name; save it in another directory"
            )
