"""Reads, checks and stores the banks that owners upload. Child processes do the heavy work."""

from collections.abc import Mapping
from typing import NamedTuple

from attrs import evolve
from fastapi.concurrency import run_in_threadpool

from diagnose.analysis.bank_check.check import check_bank
from diagnose.engine.policy import Policy
from diagnose.errors import BankError, ConflictError, DiagnoseError
from diagnose.formats.banks.loader import load_bank_bytes
from diagnose.formats.banks.toml_format import parse_bank, serialize_bank
from diagnose.models.bank import require_keys
from diagnose.reports.bank_check import (
    build_error_rate_table,
    describe_confounded_positions,
    serialize_check,
)
from diagnose.service.schemas import validate_bank_name
from diagnose.service.state import Service, VersionCheck

MAX_UPLOAD_BYTES = 10_000_000
MAX_STORED_BYTES = 2 * MAX_UPLOAD_BYTES
"""The limit on a bank as TOML, which is larger than a compressed upload."""

MAX_ITEM_COUNT = 5000


class BankFile(NamedTuple):
    """An uploaded file. `filename` and `media_type` only select the format."""

    content: bytes
    filename: str
    media_type: str


class StoredUpload(NamedTuple):
    """The stored version of an upload, and a notice for each thing that reading it left out."""

    version: str
    notices: list[str]


class _ConvertedBank(NamedTuple):
    toml: str
    fingerprint: str
    notices: list[str]


async def store_upload(service: Service, owner_id: str, name: str, file: BankFile) -> StoredUpload:
    """Serve `file` to `owner_id` as the bank `name`, in place of any earlier upload of that name.

    Raises:
        BankError: If `name` or the bank is invalid, or a limit on uploads is exceeded.
        ConflictError: If the command line serves a bank named `name`.
        PolicyError: If the server's policy is invalid for the bank.
        JobError: If reading the file exceeds its time limit.
    """
    validate_bank_name(name)
    if name in service.settings.served_versions:
        raise ConflictError(f"The server has its own bank named {name!r}; choose another name")
    toml, fingerprint, notices = await service.bank_jobs.run_job(
        _convert_upload, name, file, service.settings.policy
    )
    version = await run_in_threadpool(
        service.banks.store_uploaded_bank, owner_id, name, fingerprint, toml
    )
    return StoredUpload(version, notices)


async def check_version(service: Service, version: str) -> VersionCheck:
    """Return the check of a stored version."""
    check = service.bank_checks.get(version)
    if check is None:
        toml = await run_in_threadpool(service.banks.get_toml, version)
        try:
            check = await service.bank_jobs.run_job(_check_toml, toml)
        except DiagnoseError as error:
            check = VersionCheck({"summary": f"The bank could not be checked. {error}"})
        service.bank_checks[version] = check
    return check


def _convert_upload(name: str, file: BankFile, policy: Mapping[str, str]) -> _ConvertedBank:
    """Read and validate a bank from the file's bytes alone, and serialize it under `name`."""
    loaded = load_bank_bytes(file.content, file.filename, media_type=file.media_type)
    bank = evolve(loaded.bank, name=name)
    if len(bank.observables) > MAX_ITEM_COUNT:
        raise BankError(
            f"An uploaded bank may have {MAX_ITEM_COUNT:,} items, got {len(bank.observables):,}; "
            "split it by topic"
        )
    require_keys(bank)
    if policy:
        Policy.from_dict(policy).check_space(bank.space)
    toml = serialize_bank(bank)
    if (byte_count := len(toml.encode())) > MAX_STORED_BYTES:
        raise BankError(
            f"An uploaded bank may take {MAX_STORED_BYTES:,} bytes when unpacked, "
            f"got {byte_count:,}; use smaller images, or split it by topic"
        )
    return _ConvertedBank(toml, bank.fingerprint, [str(notice) for notice in loaded.notices])


def _check_toml(toml: str) -> VersionCheck:
    check = check_bank(parse_bank(toml))
    warnings = [*map(str, check.warnings), *describe_confounded_positions(check)]
    table = build_error_rate_table(check) if check.error_rates else None
    return VersionCheck(serialize_check(check) | {"warnings": warnings}, table)
