"""Advances and stores the sessions of concurrent requests together."""

import asyncio
import time
from typing import NamedTuple

from diagnose.engine.session import Session
from diagnose.engine.session_batch import Progress, advance_sessions
from diagnose.errors import DiagnoseError
from diagnose.service.batcher import Batcher
from diagnose.service.snapshots import SessionSnapshot
from diagnose.service.storage.appender import PendingChange
from diagnose.service.storage.records import serialize_events
from diagnose.service.storage.sessions import SessionRepository


class _Update(NamedTuple):
    previous: SessionSnapshot
    session: Session
    with_result: bool


class SessionCommitter:
    """Gives a batch of updates one step of the engine and one commit."""

    def __init__(self, sessions: SessionRepository) -> None:
        self._sessions = sessions
        self._batcher = Batcher(self._commit_batch)

    async def commit_update(
        self, previous: SessionSnapshot, session: Session, *, with_result: bool
    ) -> SessionSnapshot | None:
        """Issue the next item of `session`, and store it as the successor of `previous`.

        Args:
            previous: The snapshot that `session` was copied from.
            session: The updated copy.
            with_result: Whether the new snapshot needs its `result`.

        Returns:
            The new snapshot, or None if `previous` is no longer current.
        """
        outcome = await self._batcher.submit_argument(_Update(previous, session, with_result))
        if isinstance(outcome, DiagnoseError):
            raise outcome
        return outcome

    async def _commit_batch(
        self, updates: list[_Update]
    ) -> list[SessionSnapshot | DiagnoseError | None]:
        outcomes = _advance_updates(updates)
        changes = [
            _build_change(update.previous, outcome)
            for update, outcome in zip(updates, outcomes, strict=True)
            if isinstance(outcome, SessionSnapshot)
        ]
        are_stored = iter(await asyncio.to_thread(self._sessions.append_changes, changes))
        return [
            outcome if isinstance(outcome, DiagnoseError) or next(are_stored) else None
            for outcome in outcomes
        ]


def _advance_updates(updates: list[_Update]) -> list[SessionSnapshot | DiagnoseError]:
    """Return each update's new snapshot, or its own error. That affects no other update."""
    sessions = [update.session for update in updates]
    with_results = any(update.with_result for update in updates)
    try:
        progresses = advance_sessions(sessions, with_results=with_results)
    except DiagnoseError as error:
        if len(updates) == 1:
            return [error]
        return [outcome for update in updates for outcome in _advance_updates([update])]
    return list(map(_build_snapshot, updates, progresses, strict=True))


def _build_snapshot(update: _Update, progress: Progress) -> SessionSnapshot:
    previous = update.previous
    number = previous.change_number + 1
    return SessionSnapshot(previous.record, number, time.time_ns(), update.session, *progress)


def _build_change(previous: SessionSnapshot, updated: SessionSnapshot) -> PendingChange:
    return PendingChange(
        session_serial=previous.record.serial,
        number=updated.change_number,
        created_at=updated.changed_at,
        events=serialize_events(updated.session.events[len(previous.session.events) :]),
        is_final=updated.pending_item is None,
        previous_created_at=previous.changed_at,
    )
