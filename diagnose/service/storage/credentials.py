"""Stores the digests of keys and of teachers' logins. No secret reaches this layer."""

import secrets
import time
from typing import NamedTuple

import sqlalchemy as sa

from diagnose.errors import ConflictError
from diagnose.service.batcher import create_thread_batcher
from diagnose.service.errors import NotFoundError
from diagnose.service.storage.database import Database
from diagnose.service.storage.records import NANOSECONDS_PER_SECOND, KeyRecord
from diagnose.service.storage.stored_settings import store_setting
from diagnose.service.storage.tables import classes, keys, logins

KEY_LEASE_SECONDS = 0.1
"""How long a worker trusts a key that it has looked up. A revocation waits this long to return."""

_KEY_SETTING_NAME = "key"
_SELECT_KEY_OWNERS = sa.select(keys.c.digest, keys.c.owner_id).where(
    keys.c.digest.in_(sa.bindparam("key_digests", expanding=True))
)


class _KeyLease(NamedTuple):
    owner_id: str
    expires_at: float


class CredentialRepository:
    """Queries on the `settings`, `keys` and `logins` tables."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._key_batcher = create_thread_batcher(self._find_key_owners)
        self._key_leases: dict[str, _KeyLease] = {}

    def store_key_digest(self, key_digest: str, *, replace: bool = False) -> str:
        """Store `key_digest` atomically, unless a digest is already stored.

        Args:
            key_digest: The digest of a newly generated key.
            replace: Whether to discard the stored digest first.

        Returns:
            The digest that is stored afterwards.
        """
        return store_setting(self._database, _KEY_SETTING_NAME, key_digest, replace=replace)

    def create_key(self, name: str, key_digest: str) -> None:
        """Store a named key for a new owner.

        Raises:
            ConflictError: If a key has the name `name`.
        """
        record = KeyRecord(secrets.token_hex(12), name, key_digest, time.time_ns())
        statement = self._database.build_insert_if_absent(keys).returning(keys.c.name)
        if not self._database.fetch_rows(statement, record._asdict()):
            raise ConflictError(
                f"A key is already named {name!r}; choose another name, or replace that key"
            )

    def replace_key(self, name: str, key_digest: str) -> None:
        """Give the owner of the key `name` a new key, whether or not the old one is revoked.

        Raises:
            NotFoundError: If no key has the name `name`.
        """
        with self._database.begin_transaction() as connection:
            _update_key_digest(connection, name, key_digest)
        time.sleep(KEY_LEASE_SECONDS)

    def revoke_key(self, name: str) -> None:
        """Invalidate the key `name`, and close its owner's class links. No data is deleted.

        Raises:
            NotFoundError: If no key has the name `name`.
        """
        with self._database.begin_transaction() as connection:
            owner_id = _update_key_digest(connection, name, None)
            statement = sa.update(classes).filter_by(owner_id=owner_id).values(is_open=False)
            connection.execute(statement)
        time.sleep(KEY_LEASE_SECONDS)

    def list_keys(self) -> list[KeyRecord]:
        """Return all named keys, oldest first."""
        query = sa.select(*keys.c[KeyRecord._fields]).order_by(keys.c.created_at)
        return [KeyRecord(*row) for row in self._database.fetch_rows(query)]

    async def fetch_key_owner(self, key_digest: str) -> str | None:
        """Return the owner id of the named key with `key_digest`, or None."""
        now = time.monotonic()
        lease = self._key_leases.get(key_digest)
        if lease and now < lease.expires_at:
            return lease.owner_id
        owner_id = await self._key_batcher.submit_argument(key_digest)
        if owner_id:
            self._key_leases[key_digest] = _KeyLease(owner_id, now + KEY_LEASE_SECONDS)
        return owner_id

    def _find_key_owners(self, key_digests: list[str]) -> list[str | None]:
        rows = self._database.fetch_rows(_SELECT_KEY_OWNERS, {"key_digests": [*{*key_digests}]})
        owner_ids = {row.digest: row.owner_id for row in rows}
        return [owner_ids.get(key_digest) for key_digest in key_digests]

    def create_login(
        self, login_digest: str, lifetime_seconds: int, owner_id: str, key_digest: str | None
    ) -> None:
        """Store a login, and delete those that have expired.

        Args:
            login_digest: The digest of the login's token.
            lifetime_seconds: The time until the login expires.
            owner_id: The owner that the login acts as.
            key_digest: The digest of a named key whose revocation also ends the login, or None.
        """
        now = time.time_ns()
        self._database.execute_statement(sa.delete(logins).where(logins.c.expires_at < now))
        statement = sa.insert(logins).values(
            digest=login_digest,
            expires_at=now + lifetime_seconds * NANOSECONDS_PER_SECOND,
            owner_id=owner_id,
            key_digest=key_digest,
        )
        self._database.execute_statement(statement)

    def find_login_owner(self, login_digest: str) -> str | None:
        """Return the owner id of a login, or None if it is unknown, expired or revoked."""
        query = sa.select(logins.c.owner_id).where(
            logins.c.digest == login_digest,
            logins.c.expires_at > time.time_ns(),
            logins.c.key_digest.is_(None) | logins.c.key_digest.in_(sa.select(keys.c.digest)),
        )
        rows = self._database.fetch_rows(query)
        return rows[0][0] if rows else None

    def delete_login(self, login_digest: str) -> None:
        """Delete a login, if it is stored."""
        self._database.execute_statement(sa.delete(logins).filter_by(digest=login_digest))


def _update_key_digest(connection: sa.Connection, name: str, key_digest: str | None) -> str:
    """Set the digest of the key `name`, and return its owner id."""
    statement = sa.update(keys).filter_by(name=name).values(digest=key_digest)
    owner_id = connection.execute(statement.returning(keys.c.owner_id)).scalar()
    if owner_id is None:
        raise NotFoundError(f"No key is named {name!r}; see GET /keys")
    return str(owner_id)
