"""The typed values that repositories accept and return.

A record's field names are the keys of its table's columns. Timestamps are nanoseconds since the
Unix epoch, and a `topic` of "" means the entire bank.
"""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from attrs import frozen

from diagnose.engine.event_log import Event
from diagnose.schema.answers import Answer

NANOSECONDS_PER_SECOND = 10**9

ADMINISTRATOR_ID = "administrator"
"""The owner id of the server's own key."""


def convert_timestamp(timestamp: int) -> datetime:
    """Return a stored timestamp as a UTC datetime, truncated to the second."""
    return datetime.fromtimestamp(timestamp // NANOSECONDS_PER_SECOND, UTC)


def serialize_events(events: Iterable[Event]) -> str:
    """Return the JSON array that `ChangeRecord.events` holds."""
    return json.dumps([event.to_dict() for event in events], separators=(",", ":"))


class KeyRecord(NamedTuple):
    """A named key. `digest` is None while it is revoked."""

    owner_id: str
    name: str
    digest: str | None
    created_at: int


class BankVersionRecord(NamedTuple):
    """A stored version of a bank, without its contents."""

    name: str
    version: str
    stored_at: int


class ClassRecord(NamedTuple):
    """A class link. While it is open, anyone who has its `code` can start a session."""

    id: str
    code: str
    title: str
    bank_name: str
    topic: str
    is_open: bool
    created_at: int
    owner_id: str
    shows_results: bool


class ClassSummary(NamedTuple):
    """A class, and the number of sessions started in it."""

    record: ClassRecord
    session_count: int


class SessionRecord(NamedTuple):
    """A session's row. Only `token_digest` changes after its creation.

    Attributes:
        serial: The primary key, which increases in order of creation.
        id: The public identifier.
        token_digest: The digest of the student's token.
        bank_version: The version of the bank that the session runs on.
        topic: The topic that the bank is restricted to.
        examinee: The student's name, or the host's id for the student.
        class_id: The class, or None if a host created the session through the API.
        started_at: The time of creation.
        initial_state: The output of `Session.to_json` before any event.
        owner_id: The only owner who may read or delete the session.
        metadata: The host's own data, as a JSON object.
    """

    serial: int
    id: str
    token_digest: str
    bank_version: str
    topic: str
    examinee: str | None
    class_id: str | None
    started_at: int
    initial_state: str
    owner_id: str
    metadata: str | None

    @property
    def display_name(self) -> str:
        """The examinee, or the session's id if it has none."""
        return self.examinee or self.id


class ChangeRecord(NamedTuple):
    """What one request did to a session. Change 0 creates the session.

    Attributes:
        number: The change's index within its session.
        created_at: The time of the request.
        events: The events that it appended to the log, as from `serialize_events`.
        is_final: Whether it left the session finished.
    """

    number: int
    created_at: int
    events: str
    is_final: bool


def parse_events(changes: Iterable[ChangeRecord]) -> list[Event]:
    """Return the events of `changes`, in order."""
    event_lists = json.loads(f"[{','.join(change.events for change in changes)}]")
    return [Event.from_dict(event) for event_list in event_lists for event in event_list]


class StoredSession(NamedTuple):
    """A session's record, with all its changes in order."""

    record: SessionRecord
    changes: Sequence[ChangeRecord]

    @property
    def is_finished(self) -> bool:
        """Whether the test has ended."""
        return self.changes[-1].is_final

    def extract_answers(self) -> dict[str, Answer]:
        """Return each item's latest answer, in the order first answered, without scoring."""
        events = parse_events(self.changes)
        return {event.item: event.answer for event in events if event.answer is not None}


class ScoringGroup(NamedTuple):
    """Sessions that can share a report, because their banks differ at most in wording."""

    fingerprint: str
    topic: str
    first_started_at: int
    session_count: int


@frozen(kw_only=True)
class SessionFilter:
    """Conditions that a session must all satisfy. A field that is None matches any value.

    Attributes:
        owner_id: The owner. It is required, so that no query spans owners.
        session_id: The session's public identifier.
        examinee: The exact name or id of the student.
        class_id: The class that the session was started in.
        exclude_classes: Whether to match only the sessions that hosts created through the API.
        bank_name: The bank's name, in any version.
        bank_version: The bank's version.
        fingerprint: The bank's fingerprint.
        request_key: The digest of the idempotency key that created the session.
        resume_digest: The digest of the session's resume code.
        topic: The topic; "" matches only sessions on the entire bank.
        after_serial: An exclusive lower bound on the serial number.
        before_serial: An exclusive upper bound on the serial number.
    """

    owner_id: str
    session_id: str | None = None
    examinee: str | None = None
    class_id: str | None = None
    exclude_classes: bool = False
    bank_name: str | None = None
    bank_version: str | None = None
    fingerprint: str | None = None
    request_key: str | None = None
    resume_digest: str | None = None
    topic: str | None = None
    after_serial: int | None = None
    before_serial: int | None = None
