"""The sessions that share a teacher's page: those of one class, or a host's on one bank."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

from attrs import frozen
from cachetools import LRUCache, cached

from diagnose.reports.text import describe_result
from diagnose.schema.answers import Mark
from diagnose.service.errors import NotFoundError
from diagnose.service.gil import shorten_switch_interval
from diagnose.service.state import Service
from diagnose.service.storage.records import (
    ClassRecord,
    SessionFilter,
    SessionRecord,
    StoredSession,
)

MAX_CACHED_FINDING_COUNT = 10_000


@frozen
class SessionGroup:
    """The sessions of one class or, if `class_record` is None, a host's sessions on one bank."""

    title: str
    session_filter: SessionFilter
    class_record: ClassRecord | None = None


class SessionSummary(NamedTuple):
    """One line of a group's page.

    Attributes:
        record: The session.
        label: The result of `label_sessions`.
        length: The number of items given, including skips.
        skip_count: The number of those that were skipped.
        finding: The result in words, or "" until the session is finished.
    """

    record: SessionRecord
    label: str
    length: int
    skip_count: int
    finding: str


def load_group(
    service: Service, owner_id: str, class_id: str | None, bank_name: str | None
) -> SessionGroup:
    """Return the group of `class_id` if that is given, or else of `bank_name`.

    Raises:
        NotFoundError: If `owner_id` has no such class, or neither parameter is given.
    """
    if class_id:
        class_record = service.classes.get_class(owner_id, class_id)
        session_filter = SessionFilter(owner_id=owner_id, class_id=class_id)
        return SessionGroup(class_record.title, session_filter, class_record)
    if not bank_name:
        raise NotFoundError("Choose a class or a bank")
    session_filter = SessionFilter(owner_id=owner_id, bank_name=bank_name, exclude_classes=True)
    return SessionGroup(f"Hosts' sessions on {bank_name}", session_filter)


def label_sessions(
    service: Service, group_filter: SessionFilter, stored_sessions: Sequence[StoredSession]
) -> list[str]:
    """Return each session's display name, numbered if it is not unique in the whole group."""
    records = [stored.record for stored in stored_sessions]
    ordinals = service.sessions.find_name_ordinals(group_filter, records)
    return [
        f"{record.display_name} ({ordinals[record.serial]})"
        if record.serial in ordinals
        else record.display_name
        for record in records
    ]


@shorten_switch_interval()
def summarize_sessions(
    service: Service, group: SessionGroup, stored_sessions: Sequence[StoredSession]
) -> list[SessionSummary]:
    """Return a summary of each of the group's `stored_sessions`, in order."""
    labels = label_sessions(service, group.session_filter, stored_sessions)
    summaries = []
    for stored, label in zip(stored_sessions, labels, strict=True):
        answers = list(stored.extract_answers().values())
        skip_count = answers.count(Mark.SKIPPED)
        finding = _describe_finding(service, stored) if stored.is_finished else ""
        summaries.append(SessionSummary(stored.record, label, len(answers), skip_count, finding))
    return summaries


@cached(
    LRUCache(MAX_CACHED_FINDING_COUNT),
    key=lambda _, stored: (stored.record.id, stored.changes[-1].created_at),
    lock=threading.Lock(),
)
def _describe_finding(service: Service, stored: StoredSession) -> str:
    """Describe a session's result. It is cached, so that refreshing a page replays nothing."""
    session = service.session_manager.restore_session(stored).session
    return describe_result(session.bank, session.result())
