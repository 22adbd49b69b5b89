"""Stores sessions: one row for each, and an append-only sequence of changes."""

import itertools
import json
import secrets
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from attrs import evolve

from diagnose.engine.event_log import Event
from diagnose.service.batcher import create_inline_batcher, create_thread_batcher
from diagnose.service.errors import NotFoundError
from diagnose.service.storage.appender import ChangeAppender, PendingChange
from diagnose.service.storage.database import Database, Row
from diagnose.service.storage.eraser import Eraser
from diagnose.service.storage.records import (
    ChangeRecord,
    ScoringGroup,
    SessionFilter,
    SessionRecord,
    StoredSession,
    serialize_events,
)
from diagnose.service.storage.tables import banks, changes, sessions

READ_BATCH_SIZE = 200
DELETE_BATCH_SIZE = 25

_MIN_DELETE_PAUSE_SECONDS = 0.005

_SESSION_COLUMNS = tuple(sessions.c[SessionRecord._fields])

# A session is read as one row, with a line for each change, because SQLite's driver releases the
# GIL for every row. Reacquiring it from a busy event loop costs more than the query.
_CHANGE_LINE = (
    sa.cast(changes.c.number, sa.Text)
    + (" " + sa.cast(changes.c.created_at, sa.Text))
    + sa.case((changes.c.is_final, " 1 "), else_=" 0 ")
    + changes.c.events
)
_CHANGE_LINES = sa.select(sa.func.aggregate_strings(_CHANGE_LINE, "\n")).where(
    changes.c.session_serial == sessions.c.serial
)

# Statements that run for every session or answer are built once.
_INSERT_CHANGE = sa.insert(changes)
_SELECT_SESSIONS = sa.select(*_SESSION_COLUMNS, _CHANGE_LINES.scalar_subquery())


def _build_select_by_id(database: Database) -> sa.Select[*tuple[Any, ...]]:
    """Select the sessions `session_ids`, each with its changes from a given number on.

    The parameter `first_numbers` is a JSON object, whose keys are the ids after an underscore.
    """
    text = sa.bindparam("first_numbers", type_=sa.Text)
    first_numbers = text if database.is_sqlite else sa.cast(text, sa.JSON)
    first_number = sa.cast(first_numbers.op("->>")(("_" + sessions.c.id).self_group()), sa.Integer)
    lines = _CHANGE_LINES.where(changes.c.number >= first_number).scalar_subquery()
    session_ids = sa.bindparam("session_ids", type_=sa.Text, expanding=True)
    return sa.select(*_SESSION_COLUMNS, lines).where(sessions.c.id.in_(session_ids))


class SessionRepository:
    """Queries on the `sessions` and `changes` tables. All methods but the coroutine block."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._appender = ChangeAppender(database)
        # SQLite reads a few rows in less time than it takes to switch threads, and takes no lock.
        create_batcher = create_inline_batcher if database.is_sqlite else create_thread_batcher
        self._read_batcher = create_batcher(self._find_sessions)
        self._select_by_id = _build_select_by_id(database)
        self.eraser = Eraser(database)
        self._insert_session = database.build_insert_if_absent(sessions).returning(
            *_SESSION_COLUMNS
        )

    def create_session(
        self, values: Mapping[str, str | None], events: Sequence[Event], *, is_final: bool
    ) -> SessionRecord | None:
        """Store a session under a random id, with its change 0, in one transaction.

        Args:
            values: The columns of `sessions`, except `serial`, `id` and `started_at`.
            events: The events of change 0, whose timestamp is the record's `started_at`.
            is_final: Whether the session has no item to give.

        Returns:
            The record, or None if a session with the same `request_key` exists.

        Raises:
            NotFoundError: If the session's class or bank version has been deleted.
        """
        started_at = time.time_ns()
        session_values = {**values, "id": secrets.token_hex(12), "started_at": started_at}
        change = ChangeRecord(0, started_at, serialize_events(events), is_final)
        try:
            with self._database.begin_transaction() as connection:
                row = connection.execute(self._insert_session, session_values).first()
                if row:
                    change_values = change._asdict() | {"session_serial": row.serial}
                    connection.execute(_INSERT_CHANGE, change_values)
        except sa.exc.IntegrityError:
            raise NotFoundError("The class or the bank has just been deleted") from None
        return SessionRecord(*row) if row else None

    def replace_token_digest(self, session_id: str, token_digest: str) -> None:
        """Replace a session's token, if the session exists.

        An empty change is appended in the same transaction. That makes every worker's cached
        snapshot stale, so none can store an answer under the old token.
        """
        update = sa.update(sessions).filter_by(id=session_id).values(token_digest=token_digest)
        with self._database.begin_transaction() as connection:
            serial = connection.scalar(update.returning(sessions.c.serial))
            if serial is None:
                return
            latest_query = (
                sa.select(changes.c.number, changes.c.is_final)
                .filter_by(session_serial=serial)
                .order_by(changes.c.number.desc())
                .limit(1)
            )
            insert = self._database.build_insert_if_absent(changes).returning(changes.c.number)
            while True:  # On PostgreSQL, a concurrent answer may take the next number first.
                latest = connection.execute(latest_query).one()
                change = ChangeRecord(latest.number + 1, time.time_ns(), "[]", latest.is_final)
                if connection.scalar(insert, change._asdict() | {"session_serial": serial}):
                    return

    def replace_resume_digest(self, session_id: str, resume_digest: str) -> None:
        """Replace a session's resume code, if the session exists."""
        statement = sa.update(sessions).filter_by(id=session_id).values(resume_digest=resume_digest)
        self._database.execute_statement(statement)

    def list_examinees(self, session_filter: SessionFilter) -> list[str]:
        """Return the examinee of each matching session that has one."""
        query = sa.select(sessions.c.examinee).where(*_build_conditions(session_filter))
        return [examinee for (examinee,) in self._database.fetch_rows(query) if examinee]

    def append_changes(self, batch: Sequence[PendingChange]) -> list[bool]:
        """Commit each change whose predecessor is the latest, and return whether it was stored."""
        return self._appender.append_changes(batch)

    async def fetch_session(self, session_id: str, first_number: int = 0) -> StoredSession | None:
        """Return a session with its changes from `first_number` on, or None if it does not exist.

        Concurrent calls share one query.
        """
        return await self._read_batcher.submit_argument((session_id, first_number))

    def find_session(self, session_id: str) -> StoredSession | None:
        """Return a session with its changes, or None if it does not exist."""
        return self._find_sessions([(session_id, 0)])[0]

    def list_earliest_sessions(
        self, session_filter: SessionFilter, limit: int
    ) -> list[StoredSession]:
        """Return the first `limit` matching sessions, oldest first."""
        return self._list_sessions(session_filter, sessions.c.serial.asc(), limit)

    def list_latest_sessions(
        self, session_filter: SessionFilter, limit: int
    ) -> list[StoredSession]:
        """Return the last `limit` matching sessions, oldest first."""
        return self._list_sessions(session_filter, sessions.c.serial.desc(), limit)

    def iter_session_batches(self, session_filter: SessionFilter) -> Iterator[list[StoredSession]]:
        """Yield all matching sessions, oldest first, holding no connection between batches."""
        while batch := self.list_earliest_sessions(session_filter, READ_BATCH_SIZE):
            yield batch
            session_filter = evolve(session_filter, after_serial=batch[-1].record.serial)

    def count_sessions(self, session_filter: SessionFilter) -> int:
        """Return the number of matching sessions."""
        query = sa.select(sa.func.count()).select_from(sessions)
        (row,) = self._database.fetch_rows(query.where(*_build_conditions(session_filter)))
        return int(row[0])

    def find_name_ordinals(
        self, session_filter: SessionFilter, records: Iterable[SessionRecord]
    ) -> dict[int, int]:
        """Number the matching sessions that share an examinee, from 1 in order of creation.

        Returns:
            The ordinal by serial, for each examinee of `records` who has several sessions.
        """
        examinees = {record.examinee for record in records}
        # Only the examinee's index is selective, so the other conditions are not in the subquery.
        serials = sa.select(sessions.c.serial).where(sessions.c.examinee.in_(examinees))
        query = (
            sa.select(sessions.c.examinee, sessions.c.serial)
            .where(sessions.c.serial.in_(serials.correlate(None)))
            .where(*_build_conditions(session_filter))
            .order_by(sessions.c.examinee, sessions.c.serial)
        )
        ordinals: dict[int, int] = {}
        for _, group in itertools.groupby(self._database.fetch_rows(query), lambda row: row[0]):
            rows = list(group)
            if len(rows) > 1:
                ordinals |= {row.serial: ordinal for ordinal, row in enumerate(rows, 1)}
        return ordinals

    def list_scoring_groups(self, session_filter: SessionFilter) -> list[ScoringGroup]:
        """Group the matching sessions by fingerprint and topic, newest group first."""
        first_started_at = sa.func.min(sessions.c.started_at)
        query = (
            sa.select(banks.c.fingerprint, sessions.c.topic, first_started_at, sa.func.count())
            .join_from(sessions, banks)
            .where(*_build_conditions(session_filter))
            .group_by(banks.c.fingerprint, sessions.c.topic)
            .order_by(first_started_at.desc())
        )
        return [ScoringGroup(*row) for row in self._database.fetch_rows(query)]

    def delete_sessions(self, session_filter: SessionFilter) -> int:
        """Erase the matching sessions with their changes, and return the number of sessions.

        Each batch is a transaction, so that answers are committed between them.
        """
        query = sa.select(sessions.c.serial).where(*_build_conditions(session_filter))
        serials = [serial for (serial,) in self._database.fetch_rows(query)]
        deleted_count = 0
        pause_seconds = 0.0
        for batch in itertools.batched(serials, DELETE_BATCH_SIZE, strict=False):
            time.sleep(pause_seconds)
            started_at = time.monotonic()
            with self._database.begin_transaction() as connection:
                statement = sa.delete(sessions).where(sessions.c.serial.in_(batch))
                deleted_count += connection.execute(statement).rowcount
                self.eraser.mark_pending(connection)
            # SQLite's lock has no queue. A writer polls it, at intervals as long as it has waited.
            pause_seconds = _MIN_DELETE_PAUSE_SECONDS + time.monotonic() - started_at
        if deleted_count:
            self.eraser.request_erasure()
        return deleted_count

    def _find_sessions(self, requests: Sequence[tuple[str, int]]) -> list[StoredSession | None]:
        first_numbers = dict(sorted(requests, reverse=True))  # the lowest for each session
        parameters = {
            "session_ids": list(first_numbers),
            "first_numbers": json.dumps({f"_{key}": first_numbers[key] for key in first_numbers}),
        }
        rows = self._database.fetch_rows(self._select_by_id, parameters)
        sessions_by_id = {stored.record.id: stored for stored in map(_build_stored_session, rows)}
        return [
            _drop_changes(sessions_by_id[session_id], first_number)
            if session_id in sessions_by_id
            else None
            for session_id, first_number in requests
        ]

    def _list_sessions(
        self, session_filter: SessionFilter, order: sa.UnaryExpression[Any], limit: int
    ) -> list[StoredSession]:
        """Select `limit` matching sessions in `order`, and return them oldest first."""
        serials = (
            sa.select(sessions.c.serial)
            .where(*_build_conditions(session_filter))
            .order_by(order)
            .limit(limit)
            .correlate(None)
        )
        query = _SELECT_SESSIONS.where(sessions.c.serial.in_(serials)).order_by(sessions.c.serial)
        return [_build_stored_session(row) for row in self._database.fetch_rows(query)]


def _drop_changes(stored: StoredSession, first_number: int) -> StoredSession:
    kept_changes = [change for change in stored.changes if change.number >= first_number]
    return StoredSession(stored.record, kept_changes)


def _build_stored_session(row: Row) -> StoredSession:
    """Convert a row of `_SELECT_SESSIONS`."""
    *values, change_lines = row
    change_records = []
    for line in change_lines.split("\n") if change_lines else ():
        number, created_at, is_final, events = line.split(" ", 3)
        change_records.append(ChangeRecord(int(number), int(created_at), events, is_final == "1"))
    return StoredSession(SessionRecord(*values), sorted(change_records))


def _build_conditions(session_filter: SessionFilter) -> Iterable[sa.ColumnElement[bool]]:
    """Yield a WHERE condition on `sessions` for each field of `session_filter` that is set."""
    for column, value in (
        (sessions.c.owner_id, session_filter.owner_id),
        (sessions.c.id, session_filter.session_id),
        (sessions.c.examinee, session_filter.examinee),
        (sessions.c.class_id, session_filter.class_id),
        (sessions.c.bank_version, session_filter.bank_version),
        (sessions.c.topic, session_filter.topic),
        (sessions.c.request_key, session_filter.request_key),
        (sessions.c.resume_digest, session_filter.resume_digest),
    ):
        if value is not None:
            yield column == value
    for column, value in (
        (banks.c.name, session_filter.bank_name),
        (banks.c.fingerprint, session_filter.fingerprint),
    ):
        if value is not None:
            versions = sa.select(banks.c.version).where(column == value).correlate(None)
            yield sessions.c.bank_version.in_(versions)
    if session_filter.exclude_classes:
        yield sessions.c.class_id.is_(None)
    if session_filter.after_serial is not None:
        yield sessions.c.serial > session_filter.after_serial
    if session_filter.before_serial is not None:
        yield sessions.c.serial < session_filter.before_serial
