"""Stores platforms, the tool's signing key, consumed launches, activities and attempts."""

import time

import sqlalchemy as sa

from diagnose.service.storage.database import Database
from diagnose.service.storage.lti_records import (
    COURSE_OWNER_PREFIX,
    PlatformRecord,
    build_owner_prefix,
)
from diagnose.service.storage.lti_tables import activities, attempts, launches, platforms
from diagnose.service.storage.records import NANOSECONDS_PER_SECOND
from diagnose.service.storage.stored_settings import store_setting
from diagnose.service.storage.tables import bank_owners, classes, logins, settings

_TOOL_KEY_SETTING_NAME = "lti_private_key"

_SELECT_PLATFORMS = sa.select(*platforms.c[PlatformRecord._fields]).order_by(platforms.c.name)


class LtiRepository:
    """Queries for registration and launches. Every method blocks."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def store_platform(self, record: PlatformRecord) -> None:
        """Insert a platform, or replace the one with its id."""
        values = record._asdict()
        with self._database.begin_transaction() as connection:
            connection.execute(self._database.build_insert_if_absent(platforms), values)
            connection.execute(sa.update(platforms).filter_by(id=record.id).values(values))

    def delete_platform(self, platform_id: str) -> None:
        """Delete a registration and its courses' logins, but not their classes and sessions."""
        is_course_login = logins.c.owner_id.startswith(build_owner_prefix(platform_id))
        with self._database.begin_transaction() as connection:
            connection.execute(sa.delete(platforms).filter_by(id=platform_id))
            connection.execute(sa.delete(logins).where(is_course_login))

    def find_platform(self, platform_id: str) -> PlatformRecord | None:
        """Return the platform with `platform_id`, or None."""
        rows = self._database.fetch_rows(_SELECT_PLATFORMS.filter_by(id=platform_id))
        return PlatformRecord(*rows[0]) if rows else None

    def list_platforms(self, issuer: str | None = None) -> list[PlatformRecord]:
        """Return all platforms, or those with `issuer`, in order of name."""
        query = _SELECT_PLATFORMS if issuer is None else _SELECT_PLATFORMS.filter_by(issuer=issuer)
        return [PlatformRecord(*row) for row in self._database.fetch_rows(query)]

    def list_course_ids(self) -> list[str]:
        """Return the owner id of each course that has a class or an upload, grouped by platform."""
        owner_ids: set[str] = set()
        for column in (classes.c.owner_id, bank_owners.c.owner_id):
            query = sa.select(column).where(column.startswith(COURSE_OWNER_PREFIX)).distinct()
            owner_ids.update(owner_id for (owner_id,) in self._database.fetch_rows(query))
        return sorted(owner_ids)

    def find_tool_key(self) -> str | None:
        """Return the tool's private key in PEM format, or None if none is stored."""
        return self._find_text(sa.select(settings.c.value).filter_by(name=_TOOL_KEY_SETTING_NAME))

    def store_tool_key(self, private_pem: str, *, replace: bool = False) -> str:
        """Store `private_pem` if there is no key or `replace` is true; return the stored key."""
        return store_setting(self._database, _TOOL_KEY_SETTING_NAME, private_pem, replace=replace)

    def consume_nonce(self, nonce: str, lifetime_seconds: int) -> bool:
        """Record a launch and delete expired ones, and return whether `nonce` was unused."""
        now = time.time_ns()
        values = {"nonce": nonce, "expires_at": now + lifetime_seconds * NANOSECONDS_PER_SECOND}
        insertion = self._database.build_insert_if_absent(launches).returning(launches.c.nonce)
        with self._database.begin_transaction() as connection:
            connection.execute(sa.delete(launches).where(launches.c.expires_at < now))
            return bool(connection.execute(insertion, values).all())

    def store_grant(self, nonce: str, grant: str) -> None:
        """Attach a serialized instructor's grant to the launch with `nonce`."""
        statement = sa.update(launches).filter_by(nonce=nonce).values(instructor_grant=grant)
        self._database.execute_statement(statement)

    def find_grant(self, nonce: str) -> str | None:
        """Return the grant of the unexpired launch with `nonce`, or None."""
        query = sa.select(launches.c.instructor_grant).filter_by(nonce=nonce)
        return self._find_text(query.where(launches.c.expires_at > time.time_ns()))

    def find_activity_class(self, activity_id: str) -> str | None:
        """Return the id of an activity's class, or None."""
        return self._find_text(sa.select(activities.c.class_id).filter_by(id=activity_id))

    def store_activity(self, activity_id: str, class_id: str) -> str:
        """Assign `class_id` to an activity unless it has a class, and return its class's id."""
        statement = self._database.build_insert_if_absent(activities)
        self._database.execute_statement(statement, {"id": activity_id, "class_id": class_id})
        return self.find_activity_class(activity_id) or class_id

    def store_attempt(
        self, session_serial: int, platform_id: str, user_id: str, line_item_url: str | None
    ) -> None:
        """Link a session to a platform's user, and to the gradebook column of the latest launch."""
        values = {
            "session_serial": session_serial,
            "platform_id": platform_id,
            "user_id": user_id,
            "send_count": 0,
        }
        update = sa.update(attempts).filter_by(session_serial=session_serial)
        with self._database.begin_transaction() as connection:
            connection.execute(self._database.build_insert_if_absent(attempts), values)
            connection.execute(update.values(line_item_url=line_item_url))

    def _find_text(self, query: sa.Executable) -> str | None:
        """Return the single value that `query` selects, or None if it selects no row."""
        rows = self._database.fetch_rows(query)
        return rows[0][0] if rows else None
