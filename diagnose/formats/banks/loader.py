"""Loading of a bank from a bundled name, a TOML file, sheets, or a learning platform's export."""

import functools
import os
from collections.abc import Iterable
from pathlib import Path

from attrs import evolve

from diagnose.errors import BankError, suggest_name
from diagnose.formats import bundled
from diagnose.formats.image_files import attach_images, read_image_file, require_imported_images
from diagnose.formats.input_files import XML_SUFFIXES, PathSource
from diagnose.formats.loaded_bank import LoadedBank, log_notices
from diagnose.models.bank import Bank
from diagnose.models.skills.qmatrix import QMATRIX_RULES
lazy from diagnose.formats.banks.bundles import load_from_bytes, load_zip_file
lazy from diagnose.formats.banks.sheets import read_bank_sheets
lazy from diagnose.formats.banks.toml_format import parse_bank
lazy from diagnose.formats.documents import read_document
lazy from diagnose.formats.questions.importer import import_xml_file

_PACKAGE_SUFFIXES = (".zip", ".imscc")
_COMPLETE_BANK_SUFFIXES = (".toml", *XML_SUFFIXES, *_PACKAGE_SUFFIXES)
_SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
SUFFIXES_BY_MEDIA_TYPE = frozendict(
    {
        "application/toml": ".toml",
        "text/csv": ".csv",
        "text/tab-separated-values": ".tsv",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
        "application/xml": ".xml",
        "text/xml": ".xml",
        "application/zip": ".zip",
        "application/x-zip-compressed": ".zip",
    }
)

_SHEET_VARIANTS = (*QMATRIX_RULES, "table")
"""The variants that determine how a sheet is read."""

MODEL_VARIANTS = (*_SHEET_VARIANTS, "co-occurring")
"""The built-in values of `model`. A model defined outside the package may accept others."""


def load_bank(
    source: PathSource | Bank,
    *,
    model: str | None = None,
    topic: str | None = None,
    beside: Iterable[PathSource] | PathSource | None = (),
    base_directory: Path = Path(),
) -> Bank:
    """Implement `diagnose.load_bank`, resolving relative paths against `base_directory`."""
    loaded = import_bank(
        source, model=model, topic=topic, beside=beside, base_directory=base_directory
    )
    log_notices(loaded.notices, "diagnose convert")
    return loaded.bank


def import_bank(
    source: PathSource | Bank,
    *,
    model: str | None = None,
    topic: str | None = None,
    beside: Iterable[PathSource] | PathSource | None = (),
    base_directory: Path = Path(),
) -> LoadedBank:
    """Implement `diagnose.import_bank`, resolving relative paths against `base_directory`."""
    variant = _normalize_variant(model) if model else ""
    if isinstance(beside, str | os.PathLike):
        beside = [beside]
    additional_paths = [base_directory / path for path in beside or ()]
    resolved = source if isinstance(source, Bank) else _resolve_path(source, base_directory)
    if additional_paths and (
        isinstance(resolved, Bank) or resolved.suffix.lower() in _COMPLETE_BANK_SUFFIXES
    ):
        raise BankError(
            f"{source} is a complete bank; additional sheets require a bank in sheet form"
        )
    if isinstance(resolved, Bank):
        loaded = LoadedBank(resolved)
    else:
        loaded = _read_file(resolved, additional_paths, variant, str(topic or ""))
    bank = _apply_variant(loaded.bank, variant, source) if variant else loaded.bank
    return evolve(loaded, bank=bank.on(topic) if topic else bank)


def load_bank_bytes(data: bytes, filename: str, *, media_type: str = "") -> LoadedBank:
    """Load an uploaded bank. No other file is read.

    Args:
        data: The content of a file in any supported format.
        filename: Its name, for messages and for the bank's default name. The suffix gives the
            format.
        media_type: Gives the format if `filename` has no supported suffix.

    Returns:
        The bank, with what was left out.

    Raises:
        BankError: If the format is unknown, if an imported image is missing, or as for `load_bank`.
    """
    if Path(filename).suffix.lower() not in (*_COMPLETE_BANK_SUFFIXES, *_SHEET_SUFFIXES):
        suffix = SUFFIXES_BY_MEDIA_TYPE.get(media_type.partition(";")[0].strip().lower())
        if suffix is None:
            raise BankError(
                f"{filename!r:.100} of type {media_type!r:.100} is not a bank; send a TOML, CSV, "
                "TSV, XLSX, XML or zip file"
            )
        filename += suffix
    loaded = load_from_bytes(data, filename, import_bank)
    require_imported_images(loaded.bank)
    return loaded


def is_sheet_path(source: PathSource) -> bool:
    """Return whether `source` has the suffix of a sheet."""
    return Path(source).suffix.lower() in _SHEET_SUFFIXES


def _read_file(path: Path, additional_paths: list[Path], variant: str, topic: str) -> LoadedBank:
    """Read a bank in the format that the suffix of `path` gives."""
    suffix = path.suffix.lower()
    if suffix in XML_SUFFIXES:
        return import_xml_file(path)
    if suffix in _PACKAGE_SUFFIXES:
        return load_zip_file(path, lambda member: _read_file(member, [], variant, topic))
    if suffix == ".toml":
        loaded = LoadedBank(_read_toml_bank(path))
    else:
        _check_builtin_variant(variant)
        sheet_variant = variant if variant in _SHEET_VARIANTS else ""
        loaded = read_bank_sheets([path, *additional_paths], sheet_variant, topic)
    read_file = functools.partial(read_image_file, path.parent)
    return evolve(loaded, bank=attach_images(loaded.bank, read_file, str(path)))


def _normalize_variant(model: str) -> str:
    """Return the built-in variant with the same letters, as gdina for G-DINA, or else `model`."""
    letters = "".join(filter(str.isalpha, str(model).casefold()))
    for variant in MODEL_VARIANTS:
        if variant.replace("-", "") == letters:
            return variant
    return str(model)


def _check_builtin_variant(variant: str) -> None:
    """Reject a non-empty `variant` that is not in `MODEL_VARIANTS`."""
    if variant and variant not in MODEL_VARIANTS:
        raise BankError(f"There is no model {variant!r}; {suggest_name(variant, MODEL_VARIANTS)}")


def _resolve_path(source: PathSource, base_directory: Path) -> Path:
    """Return the file that `source` names. An existing file takes precedence over a bundled one."""
    if not isinstance(source, str | os.PathLike):
        raise BankError(f"source must be a bank's path or bundled name, got {source!r:.60}")
    path = base_directory / source
    name = os.fspath(source)
    is_bare_name = Path(name).name == name and not Path(name).suffix
    if path.is_file() or not is_bare_name:
        return path
    bundled_paths = bundled.find_bank_paths()
    if name.casefold() not in bundled_paths:
        suggestion = suggest_name(name, bundled_paths)
        raise BankError(f"There is no file or bundled bank {name!r:.80}; {suggestion}")
    return bundled_paths[name.casefold()]


def _read_toml_bank(path: Path) -> Bank:
    """Read a TOML bank. Its name defaults to the file's stem."""
    return parse_bank(read_document(path, BankError), str(path), default_name=path.stem)


def _apply_variant(bank: Bank, variant: str, source: object) -> Bank:
    """Return the bank with its model converted to `variant`."""
    model = bank.model.apply_variant(bank.items, variant)
    if model is None:
        _check_builtin_variant(variant)
        raise BankError(
            f"{source} is a {bank.model.kind} bank, which {variant} does not fit; omit the model"
        )
    return bank if model is bank.model else evolve(bank, model=model)
