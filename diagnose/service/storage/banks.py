"""Stores every version of every served bank, so that editing a bank file breaks no session."""

import hashlib
import threading
import time

import sqlalchemy as sa
from cachetools import LRUCache, cached

from diagnose.errors import BankError
from diagnose.formats.banks.toml_format import parse_bank, serialize_bank
from diagnose.models.bank import Bank
from diagnose.service.errors import NotFoundError
from diagnose.service.gil import shorten_switch_interval
from diagnose.service.storage.database import Database
from diagnose.service.storage.records import BankVersionRecord
from diagnose.service.storage.tables import bank_owners, banks, sessions

UPLOAD_QUOTA_BYTES = 200_000_000
"""The limit on the total size of an owner's stored versions, as TOML."""

CACHE_MAX_BYTES = 500_000_000
"""The approximate limit on the parsed banks that a worker keeps in memory."""

_SELECT_UPLOADED_VERSIONS = (
    sa.select(banks.c.name, banks.c.version)
    .join_from(bank_owners, banks)
    .where(bank_owners.c.owner_id == sa.bindparam("owner_id"), bank_owners.c.is_served)
    .order_by(bank_owners.c.stored_at)
)


class BankRepository:
    """Immutable bank versions, with a cache of the parsed banks."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._cache = LRUCache[tuple[str, str], Bank](CACHE_MAX_BYTES, _estimate_size)
        # Concurrent requests for an uncached bank parse it once, and delay no other bank's.
        cache_banks = cached(self._cache, condition=threading.Condition())
        self._get_cached_bank = cache_banks(self._load_bank)

    def store_shared_bank(self, bank: Bank) -> str:
        """Store `bank` for all owners, and return its version: a digest that covers wording too."""
        with self._database.begin_transaction() as connection:
            version = self._insert_version(
                connection, bank.name, bank.fingerprint, serialize_bank(bank)
            )
            connection.execute(sa.update(banks).filter_by(version=version).values(is_shared=True))
        return version

    def store_uploaded_bank(self, owner_id: str, name: str, fingerprint: str, toml: str) -> str:
        """Store a serialized bank as the one that `owner_id` has by `name`; return its version.

        The versions that it replaces are deleted, unless a session uses them.

        Raises:
            BankError: If the owner's versions would exceed `UPLOAD_QUOTA_BYTES`.
        """
        with self._database.begin_transaction() as connection:
            version = self._insert_version(connection, name, fingerprint, toml)
            connection.execute(_build_withdrawal(owner_id, name))
            row_key = {"owner_id": owner_id, "version": version}
            values = {"is_served": True, "byte_count": len(toml.encode())}
            connection.execute(
                self._database.build_insert_if_absent(bank_owners),
                row_key | values | {"stored_at": time.time_ns()},
            )
            connection.execute(sa.update(bank_owners).filter_by(**row_key).values(values))
            _delete_unused_versions(connection, owner_id, name)
            size_query = _select_uploaded_bytes(owner_id)
            if connection.execute(size_query).scalar_one() > UPLOAD_QUOTA_BYTES:
                _delete_unused_versions(connection, owner_id)
            if (byte_count := connection.execute(size_query).scalar_one()) > UPLOAD_QUOTA_BYTES:
                raise BankError(
                    f"A key or course may store {UPLOAD_QUOTA_BYTES:,} bytes of banks, and this "
                    f"upload would make {byte_count:,}; remove a bank, and delete the tests on it"
                )
        return version

    def withdraw_bank(self, owner_id: str, name: str) -> None:
        """Stop serving an upload, and delete those of its versions that no session uses.

        Raises:
            NotFoundError: If `owner_id` is served no upload named `name`.
        """
        with self._database.begin_transaction() as connection:
            if not connection.execute(_build_withdrawal(owner_id, name)).rowcount:
                raise NotFoundError(f"No uploaded bank named {name!r} is served; see GET /banks")
            _delete_unused_versions(connection, owner_id, name)

    def withdraw_all_banks(self, owner_id: str) -> None:
        """Stop serving every upload of `owner_id`, and delete the versions that no session uses."""
        statement = sa.update(bank_owners).filter_by(owner_id=owner_id).values(is_served=False)
        with self._database.begin_transaction() as connection:
            connection.execute(statement)
            _delete_unused_versions(connection, owner_id)

    def count_uploaded_bytes(self, owner_id: str) -> int:
        """Return the part of `UPLOAD_QUOTA_BYTES` that `owner_id` uses."""
        return int(self._database.fetch_rows(_select_uploaded_bytes(owner_id))[0][0])

    def get_bank(self, version: str, topic: str = "") -> Bank:
        """Return a stored bank, restricted to `topic` unless that is empty.

        Raises:
            NotFoundError: If `version` is not stored.
            BankError: If the bank has no such topic.
        """
        return self._get_cached_bank(version, topic)

    def is_bank_cached(self, version: str, topic: str) -> bool:
        """Return whether `get_bank` would return without reading or parsing the bank."""
        return (version, topic) in self._cache

    def get_toml(self, version: str) -> str:
        """Return a stored bank as the text of a bank file.

        Raises:
            NotFoundError: If `version` is not stored.
        """
        rows = self._database.fetch_rows(sa.select(banks.c.toml).filter_by(version=version))
        if not rows:
            raise NotFoundError(f"No bank has the version {version!r}; see GET /banks")
        return str(rows[0].toml)

    def get_fingerprint(self, version: str) -> str:
        """Return the fingerprint that is stored with `version`, which must exist."""
        query = sa.select(banks.c.fingerprint).filter_by(version=version)
        return str(self._database.fetch_rows(query)[0].fingerprint)

    def list_versions(self, owner_id: str) -> list[BankVersionRecord]:
        """Return the shared versions and those of `owner_id`, oldest first."""
        is_owned = (bank_owners.c.version == banks.c.version) & (bank_owners.c.owner_id == owner_id)
        stored_at = sa.func.coalesce(bank_owners.c.stored_at, banks.c.stored_at)
        query = (
            sa.select(banks.c.name, banks.c.version, stored_at)
            .outerjoin_from(banks, bank_owners, is_owned)
            .where(banks.c.is_shared | bank_owners.c.owner_id.is_not(None))
            .order_by(stored_at)
        )
        return [BankVersionRecord(*row) for row in self._database.fetch_rows(query)]

    def list_uploaded_versions(self, owner_id: str) -> dict[str, str]:
        """Return the served version of each bank that `owner_id` uploaded, by name."""
        rows = self._database.fetch_rows(_SELECT_UPLOADED_VERSIONS, {"owner_id": owner_id})
        return {row.name: row.version for row in rows}

    def require_bank(self, owner_id: str, name: str, version: str | None = None) -> None:
        """Raise `NotFoundError` unless `owner_id` may read bank `name`, in any given `version`."""
        records = self.list_versions(owner_id)
        versions = [record.version for record in records if record.name == name]
        if not versions:
            raise NotFoundError(f"No bank named {name!r} is stored; see GET /banks")
        if version is not None and version not in versions:
            raise NotFoundError(f"The bank {name!r} has no version {version!r}; see GET /banks")

    def require_version(self, owner_id: str, version: str) -> None:
        """Raise `NotFoundError` unless `owner_id` may read `version`."""
        if all(record.version != version for record in self.list_versions(owner_id)):
            raise NotFoundError(f"No bank has the version {version!r}; see GET /banks")

    def _insert_version(
        self, connection: sa.Connection, name: str, fingerprint: str, toml: str
    ) -> str:
        """Insert a version that is not shared, unless it is stored already, and return its id."""
        version = hashlib.sha256(toml.encode()).hexdigest()[:16]
        statement = self._database.build_insert_if_absent(banks).values(
            version=version,
            name=name,
            fingerprint=fingerprint,
            stored_at=time.time_ns(),
            toml=toml,
            is_shared=False,
        )
        connection.execute(statement)
        return version

    @shorten_switch_interval()
    def _load_bank(self, version: str, topic: str) -> Bank:
        bank = self.get_bank(version).on(topic) if topic else parse_bank(self.get_toml(version))
        # Every session needs these cached properties, and their first use may be on the event loop.
        _ = bank.fingerprint, bank.space
        return bank


def _estimate_size(bank: Bank) -> int:
    """Return the approximate memory use of `bank` in bytes, capped so that any bank is cached."""
    image_bytes = sum(len(image.content) for image in bank.images.values())
    return min(1_000_000 + 10_000 * len(bank.observables) + 3 * image_bytes, CACHE_MAX_BYTES // 4)


def _select_uploaded_bytes(owner_id: str) -> sa.Select[int]:
    total = sa.func.coalesce(sa.func.sum(bank_owners.c.byte_count), 0)
    return sa.select(total).where(bank_owners.c.owner_id == owner_id)


def _delete_unused_versions(connection: sa.Connection, owner_id: str, name: str = "") -> None:
    """Delete the owner's versions, of `name` if given, that are neither served nor in use."""
    # The concatenation makes SQLite use the version's index instead of the owner's.
    is_in_use = sa.exists().where(
        sessions.c.bank_version == bank_owners.c.version, sessions.c.owner_id + "" == owner_id
    )
    statement = sa.delete(bank_owners).filter_by(owner_id=owner_id, is_served=False)
    if name:
        statement = statement.where(bank_owners.c.version.in_(_select_versions(name)))
    versions = connection.scalars(
        statement.where(~is_in_use).returning(bank_owners.c.version)
    ).all()
    # Several owners, and the command line, may have stored the same version.
    orphans = sa.delete(banks).where(
        banks.c.version.in_(versions),
        ~banks.c.is_shared,
        ~sa.exists().where(bank_owners.c.version == banks.c.version),
        ~sa.exists().where(sessions.c.bank_version == banks.c.version),
    )
    connection.execute(orphans)


def _select_versions(name: str) -> sa.Select[str]:
    return sa.select(banks.c.version).filter_by(name=name)


def _build_withdrawal(owner_id: str, name: str) -> sa.Update:
    """Return the statement that stops serving the upload of `owner_id` named `name`."""
    return (
        sa.update(bank_owners)
        .filter_by(owner_id=owner_id, is_served=True)
        .where(bank_owners.c.version.in_(_select_versions(name)))
        .values(is_served=False)
    )
