"""A session's state as of one stored change, and each worker's cache of those states."""

import threading
from typing import NamedTuple

from cachetools import LRUCache

from diagnose.engine.result import Result
from diagnose.engine.session import Session
from diagnose.schema.items import Item
from diagnose.service.errors import NotFoundError
from diagnose.service.storage.records import SessionRecord

CACHE_MAX_BYTES = 64_000_000

UNKNOWN_SESSION_MESSAGE = "There is no such session; it may have been deleted"


class SessionSnapshot(NamedTuple):
    """A session as of one change. Requests share snapshots, so copy `session` to modify it.

    Attributes:
        record: The session's stored record.
        change_number: The number of the last change applied.
        changed_at: That change's timestamp.
        session: The engine's session after that change.
        pending_item: The item to present, or None if the session is finished.
        result: The session's result, if a request has already computed it. It is never cached.
    """

    record: SessionRecord
    change_number: int
    changed_at: int
    session: Session
    pending_item: Item | None
    result: Result | None = None

    @property
    def answer_count(self) -> int:
        """The number of items answered or skipped."""
        return self.session.length

    def require_owner(self, owner_id: str) -> None:
        """Raise the error of a nonexistent session, unless the session belongs to `owner_id`."""
        if self.record.owner_id != owner_id:
            raise NotFoundError(UNKNOWN_SESSION_MESSAGE)


class SessionCache:
    """A thread-safe LRU cache of unfinished sessions, limited to about `CACHE_MAX_BYTES`."""

    def __init__(self) -> None:
        self._snapshots = LRUCache[str, SessionSnapshot](CACHE_MAX_BYTES, _estimate_size)
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._snapshots)

    def get_snapshot(self, session_id: str) -> SessionSnapshot | None:
        """Return the cached snapshot, which may be stale, or None."""
        with self._lock:
            return self._snapshots.get(session_id)

    def put_snapshot(self, snapshot: SessionSnapshot) -> None:
        """Cache `snapshot`, or evict its session if that is finished or too large."""
        if snapshot.pending_item and _estimate_size(snapshot) < CACHE_MAX_BYTES:
            with self._lock:
                self._snapshots[snapshot.record.id] = snapshot
        else:
            self.evict_session(snapshot.record.id)

    def evict_session(self, session_id: str) -> None:
        """Remove a session's snapshot, if it is cached."""
        with self._lock:
            self._snapshots.pop(session_id, None)


def _estimate_size(snapshot: SessionSnapshot) -> int:
    """Return the approximate memory use of `snapshot` in bytes."""
    space = snapshot.session.bank.space
    base_size = 3000 + 2 * len(snapshot.record.initial_state) + len(snapshot.record.metadata or "")
    state_size = 32 * space.belief_size + 4 * len(space.items)
    log_size = 600 * snapshot.change_number
    return base_size + state_size + log_size
