"""Group commit: one conditional INSERT appends the changes of many sessions."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from diagnose.service.storage.database import Database
from diagnose.service.storage.tables import changes


class PendingChange(NamedTuple):
    """A change to append, if the session's latest change is still the expected one.

    Attributes:
        session_serial: The session's primary key.
        number: The new change's number, which is one more than that of the expected change.
        created_at: The new change's timestamp.
        events: The new change's serialized events.
        is_final: Whether the new change leaves the session finished.
        previous_created_at: The expected change's timestamp. A number alone is ambiguous after the
            database is restored from a backup.
    """

    session_serial: int
    number: int
    created_at: int
    events: str
    is_final: bool
    previous_created_at: int


class ChangeAppender:
    """Appends batches of changes.

    A batch is bound as one JSON parameter, so that batches of all sizes share a compiled statement.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        batch = sa.bindparam("batch", type_=sa.Text)
        if database.is_sqlite:
            elements = sa.func.json_each(batch)
        else:
            elements = sa.func.json_array_elements(sa.cast(batch, sa.JSON))
        element = elements.table_valued("value").c.value
        serial, number, created_at, events, is_final, previous_created_at = (
            sa.cast(element.op("->>")(sa.literal_column(str(index))), column.type)
            for index, column in enumerate([*changes.c, changes.c.created_at])
        )
        # A correlated subquery is one index lookup. PostgreSQL may plan a join as a table scan.
        stored = sa.select(changes.c.created_at).where(changes.c.session_serial == serial)
        previous = stored.where(changes.c.number == number - 1).scalar_subquery()
        new_rows = sa.select(serial, number, created_at, events, is_final).where(
            previous == previous_created_at
        )
        self._insert_batch = (
            database.build_insert_if_absent(changes)
            .from_select(changes.c.keys(), new_rows)
            .execution_options(preserve_rowcount=True)
        )
        current = stored.where(changes.c.number == number, changes.c.events == events)
        self._select_stored = sa.select(serial, created_at, events).where(
            current.scalar_subquery() == created_at
        )

    def append_changes(self, batch: Sequence[PendingChange]) -> list[bool]:
        """Commit each change whose predecessor is the latest, and return whether it was stored.

        Raises:
            UnavailableError: If the database failed. The changes may or may not be stored.
        """
        # Sorting makes all workers lock sessions in the same order, which prevents deadlock.
        parameters = {"batch": json.dumps(sorted(batch))}
        try:
            # With RETURNING, this thread would wait for the GIL once for each row.
            if self._database.execute_statement(self._insert_batch, parameters) == len(batch):
                return [True] * len(batch)
        except sa.exc.IntegrityError:  # One of the sessions is being deleted.
            return [False] * len(batch)
        stored_rows = set(map(tuple, self._database.fetch_rows(self._select_stored, parameters)))
        return [
            (change.session_serial, change.created_at, change.events) in stored_rows
            for change in batch
        ]
