"""Stores class links. A class names a bank, and each session starts on the version then served."""

import hashlib
import json
import secrets
import time

import sqlalchemy as sa

from diagnose.service.codes import encode_number, normalize_code
from diagnose.service.errors import NotFoundError
from diagnose.service.storage.database import Database
from diagnose.service.storage.records import ClassRecord, ClassSummary
from diagnose.service.storage.tables import changes, classes, sessions

_CODE_LENGTH = 12

_SELECT_CLASSES = sa.select(*classes.c[ClassRecord._fields])


class ClassRepository:
    """Queries on the `classes` table."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def create_class(
        self, owner_id: str, title: str, bank_name: str, topic: str, *, request_id: str = ""
    ) -> ClassRecord:
        """Store and return an open class with a random code.

        Calls with equal arguments and the same non-empty `request_id` return the same class.
        """
        identity = [owner_id, title, bank_name, topic, request_id or secrets.token_hex()]
        record = ClassRecord(
            id=hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24],
            code=encode_number(secrets.randbits(128), _CODE_LENGTH),
            title=title,
            bank_name=bank_name,
            topic=topic,
            is_open=True,
            created_at=time.time_ns(),
            owner_id=owner_id,
            shows_results=False,
        )
        statement = self._database.build_insert_if_absent(classes)
        self._database.execute_statement(statement, record._asdict())
        return self.get_class(owner_id, record.id)

    def get_class(self, owner_id: str, class_id: str) -> ClassRecord:
        """Return the class with the id `class_id`.

        Raises:
            NotFoundError: If `owner_id` has no such class.
        """
        rows = self._database.fetch_rows(_SELECT_CLASSES.filter_by(id=class_id, owner_id=owner_id))
        if not rows:
            raise NotFoundError("There is no such class")
        return ClassRecord(*rows[0])

    def find_class_by_code(self, code: str) -> ClassRecord | None:
        """Return the class with `code`, ignoring case, spaces and punctuation, or None."""
        rows = self._database.fetch_rows(_SELECT_CLASSES.filter_by(code=normalize_code(code)))
        return ClassRecord(*rows[0]) if rows else None

    def list_classes(self, owner_id: str) -> list[ClassSummary]:
        """Return the classes of `owner_id`, newest first."""
        count_query = sa.select(sa.func.count()).where(sessions.c.class_id == classes.c.id)
        query = _SELECT_CLASSES.filter_by(owner_id=owner_id).add_columns(
            count_query.scalar_subquery()
        )
        rows = self._database.fetch_rows(query.order_by(classes.c.created_at.desc()))
        return [
            ClassSummary(ClassRecord(*values), session_count) for *values, session_count in rows
        ]

    def update_class(self, record: ClassRecord, **values: str | bool) -> None:
        """Set the fields in `values` of a stored class. Sessions in progress are unaffected."""
        self._database.execute_statement(sa.update(classes).filter_by(id=record.id).values(values))

    def delete_class(self, record: ClassRecord) -> None:
        """Delete a class, with any session that began after its sessions were erased."""
        with self._database.begin_transaction() as connection:
            connection.execute(sa.delete(sessions).filter_by(class_id=record.id))
            connection.execute(sa.delete(classes).filter_by(id=record.id))

    def get_revision(self, record: ClassRecord) -> str:
        """Return a value that changes whenever the class's sessions or their events do."""
        query = (
            sa.select(sa.func.count(), sa.func.max(changes.c.created_at))
            .join_from(sessions, changes)
            .where(sessions.c.class_id == record.id)
        )
        ((change_count, last_changed_at),) = self._database.fetch_rows(query)
        return f"{change_count}-{last_changed_at}"
