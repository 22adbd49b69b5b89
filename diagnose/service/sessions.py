"""Runs stored sessions, with optimistic concurrency control between workers.

Each worker caches the unfinished sessions that it last used, but no response relies on the cache
alone. Either the database accepts a change as the successor of the cached one, or the session is
read again. An answer to a cached session therefore costs one INSERT.
"""

import contextlib
import functools
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from attrs import field, frozen
from starlette.concurrency import run_in_threadpool

from diagnose.engine.event_log import Event, parse_session
from diagnose.engine.policy import Policy
from diagnose.engine.session import Session
from diagnose.errors import AnswerError, ConflictError, PolicyError, SessionError
from diagnose.inference.prior import Prior
from diagnose.service.committer import SessionCommitter
from diagnose.service.errors import AuthenticationError, NotFoundError
from diagnose.service.security import derive_secret, generate_secret, hash_secret, verify_secret
from diagnose.service.snapshots import UNKNOWN_SESSION_MESSAGE, SessionCache, SessionSnapshot
from diagnose.service.storage.banks import BankRepository
from diagnose.service.storage.records import (
    ChangeRecord,
    SessionFilter,
    SessionRecord,
    StoredSession,
    parse_events,
)
from diagnose.service.storage.sessions import SessionRepository

MAX_REVISION_COUNT = 1000

_MAX_CACHED_POLICIES = 64
_MAX_INLINE_CHANGE_COUNT = 128
"""A longer session is replayed on a thread, so that it does not block the event loop."""

type Authorizer = Callable[[SessionSnapshot], None]
"""Raises if the caller may not change the snapshot."""


@frozen
class Idempotency:
    """Identifies a request for a session, so that a retry gets the same session and token.

    Attributes:
        key: Unique among an owner's requests. Only its digest is stored.
        secret: A function of the caller's credential and the request's parameters. It is never
            stored, and the token is derived from it.
    """

    key: str = field(repr=False)
    secret: str = field(repr=False)

    def hash_key(self, owner_id: str) -> str:
        """Return the session's `request_key`."""
        return derive_secret(self.key, owner_id)

    def derive_token(self, initial_state: str) -> str:
        """Return the student's token. The random seed in `initial_state` is its salt."""
        return derive_secret(self.secret, initial_state)


class SessionManager:
    """Creates, loads and updates sessions. All methods but the coroutines block."""

    def __init__(self, sessions: SessionRepository, banks: BankRepository) -> None:
        self._sessions = sessions
        self._banks = banks
        self._parse_policy = functools.lru_cache(_MAX_CACHED_POLICIES)(_parse_stored_policy)
        self._committer = SessionCommitter(sessions)
        self.cache = SessionCache()

    def create_session(
        self,
        bank_version: str,
        topic: str,
        policy: Policy,
        *,
        owner_id: str,
        examinee: str | None = None,
        class_id: str | None = None,
        prior: Prior | None = None,
        metadata: Mapping[str, Any] | None = None,
        idempotency: Idempotency | None = None,
    ) -> tuple[SessionSnapshot, str]:
        """Store a new session with its first item issued.

        Args:
            bank_version: A stored version of a bank.
            topic: The topic to restrict the bank to, or "".
            policy: The session's scorer, selector and stopping rule.
            owner_id: The session's owner.
            examinee: The student's name, or the host's id for the student.
            class_id: The class that the session belongs to.
            prior: What is already known of the student.
            metadata: The host's own JSON data.
            idempotency: Makes a repeated call return the session of the first.

        Returns:
            The session, and the student's token, which is not stored.

        Raises:
            PolicyError: If `prior` is invalid for the bank.
            ConflictError: As for `find_created_session`.
        """
        # Only sessions that share a policy object are evaluated together.
        policy = self._parse_policy(frozendict(policy.to_dict()))
        session = Session(self._banks.get_bank(bank_version, topic), policy, prior=prior)
        initial_state = session.to_json()
        first_item = session.next_item()
        token = idempotency.derive_token(initial_state) if idempotency else generate_secret()
        values = {
            "owner_id": owner_id,
            "token_digest": hash_secret(token),
            "bank_version": bank_version,
            "topic": topic,
            "examinee": examinee,
            "class_id": class_id,
            "initial_state": initial_state,
            "metadata": None if metadata is None else json.dumps(metadata),
            "request_key": idempotency.hash_key(owner_id) if idempotency else None,
        }
        while True:
            record = self._sessions.create_session(values, session.events, is_final=not first_item)
            if record:
                snapshot = SessionSnapshot(record, 0, record.started_at, session, first_item)
                self.cache.put_snapshot(snapshot)
                return snapshot, token
            if idempotency and (created := self.find_created_session(owner_id, idempotency)):
                return created

    def find_created_session(
        self, owner_id: str, idempotency: Idempotency
    ) -> tuple[SessionSnapshot, str] | None:
        """Return the session that an earlier request created and its token, or None.

        Raises:
            ConflictError: If that request had another secret, or the token has been replaced.
        """
        stored_session = self.find_session_by_request_key(owner_id, idempotency)
        if stored_session is None:
            return None
        record = stored_session.record
        token = idempotency.derive_token(record.initial_state)
        if not verify_secret(token, record.token_digest):
            raise ConflictError(
                "Idempotency-Key was already used with another body or key; "
                "send a new value for each new session"
            )
        return self.restore_session(stored_session), token

    def find_session_by_request_key(
        self, owner_id: str, idempotency: Idempotency
    ) -> StoredSession | None:
        """Return the session that was created with `idempotency.key` and any secret, or None."""
        session_filter = SessionFilter(
            owner_id=owner_id, request_key=idempotency.hash_key(owner_id)
        )
        stored_sessions = self._sessions.list_earliest_sessions(session_filter, 1)
        return stored_sessions[0] if stored_sessions else None

    def load_session(self, session_id: str) -> SessionSnapshot:
        """Return a session's current state.

        Raises:
            NotFoundError: If the session does not exist.
        """
        return self._restore_snapshot(session_id, self._sessions.find_session(session_id))

    async def fetch_session(self, session_id: str) -> SessionSnapshot:
        """Return the result of `load_session`, reading only the changes that are not cached."""
        if cached := self.cache.get_snapshot(session_id):
            stored = await self._sessions.fetch_session(session_id, cached.change_number)
            if stored and _can_extend(cached, stored.changes):
                if len(stored.changes) > 1:
                    cached = _replay_changes(stored.record, cached.session, stored.changes[1:])
                    self.cache.put_snapshot(cached)
                return cached
        stored = await self._sessions.fetch_session(session_id)
        if stored and (
            len(stored.changes) > _MAX_INLINE_CHANGE_COUNT
            or not self._banks.is_bank_cached(stored.record.bank_version, stored.record.topic)
        ):
            return await run_in_threadpool(self._restore_snapshot, session_id, stored)
        return self._restore_snapshot(session_id, stored)

    def restore_session(self, stored_session: StoredSession) -> SessionSnapshot:
        """Replay a session from change 0, bypassing the cache."""
        record = stored_session.record
        bank = self._banks.get_bank(record.bank_version, record.topic)
        header, _ = parse_session(record.initial_state)
        if header["fingerprint"] != bank.fingerprint:
            raise SessionError(f"The session {record.id} does not match its stored bank version")
        # `Session.from_json` would parse the policy each time, which doubles the cost.
        policy = self._parse_policy(frozendict(header["policy"]))
        session = Session(bank, policy, seed=header["seed"], prior=header["prior"])
        return _replay_changes(record, session, stored_session.changes)

    def replace_token(self, session_id: str, token: str) -> None:
        """Make `token` the session's only token, on all workers."""
        self._sessions.replace_token_digest(session_id, hash_secret(token))

    async def record_event(
        self, session_id: str, event: Event, authorize: Authorizer, *, with_result: bool = False
    ) -> SessionSnapshot:
        """Store an answer or a revision durably. Repeating an earlier answer changes nothing.

        Args:
            session_id: The session's public identifier.
            event: The answer or revision.
            authorize: Called before each attempt, with the snapshot that `event` would follow.
            with_result: Whether to compute the snapshot's `result` along with its next item.

        Returns:
            The session after the event.

        Raises:
            NotFoundError: If the session does not exist.
            AnswerError: If the event is invalid, or exceeds `MAX_REVISION_COUNT`.
            ConflictError: If the item already has a different answer.
        """
        cached = self.cache.get_snapshot(session_id)
        if cached and not (cached.pending_item and cached.pending_item.id == event.item):
            cached = None  # It is probably stale, and the work on it would be discarded.
        return await self._update_session(
            session_id,
            cached,
            lambda snapshot: _apply_event(snapshot, event),
            authorize,
            with_result=with_result,
        )

    async def finish_session(self, session_id: str, authorize: Authorizer) -> SessionSnapshot:
        """End a test durably, and return the session. That does nothing to a finished one.

        Raises:
            NotFoundError: If the session does not exist.
        """
        return await self._update_session(
            session_id, None, _apply_finish, authorize, with_result=False
        )

    async def _update_session(
        self,
        session_id: str,
        cached: SessionSnapshot | None,
        update: Callable[[SessionSnapshot], Session | None],
        authorize: Authorizer,
        *,
        with_result: bool,
    ) -> SessionSnapshot:
        """Store the session that `update` gives for the current snapshot, unless it gives None."""
        commit_change = functools.partial(self._commit_change, with_result=with_result)
        if cached:
            # The snapshot may be stale, so an error or a repeat is confirmed by the loop below.
            with contextlib.suppress(AnswerError, AuthenticationError):
                authorize(cached)
                session = update(cached)
                if session and (updated := await commit_change(cached, session)):
                    return updated
        while True:
            current = await self.fetch_session(session_id)
            authorize(current)
            session = update(current)
            if session is None:
                return current
            if updated := await commit_change(current, session):
                return updated

    def _restore_snapshot(self, session_id: str, stored: StoredSession | None) -> SessionSnapshot:
        """Cache and return the snapshot of a whole session, or raise `NotFoundError` for None."""
        if stored is None:
            self.cache.evict_session(session_id)
            raise NotFoundError(UNKNOWN_SESSION_MESSAGE)
        snapshot = self.restore_session(stored)
        self.cache.put_snapshot(snapshot)
        return snapshot

    async def _commit_change(
        self, previous: SessionSnapshot, session: Session, *, with_result: bool
    ) -> SessionSnapshot | None:
        """Issue the next item and store the change, unless `previous` is no longer current."""
        updated = await self._committer.commit_update(previous, session, with_result=with_result)
        if updated:
            self.cache.put_snapshot(updated._replace(result=None))
        return updated


def _can_extend(snapshot: SessionSnapshot, changes: Sequence[ChangeRecord]) -> bool:
    """Return whether `changes` are few, and start with the snapshot's. A backup may lack that."""
    is_short = 0 < len(changes) <= _MAX_INLINE_CHANGE_COUNT
    return is_short and changes[0].created_at == snapshot.changed_at


def _parse_stored_policy(components: Mapping[str, str]) -> Policy:
    try:
        return Policy.from_dict(components)
    except PolicyError as error:
        raise SessionError(f"The stored session cannot be restored: {error}") from error


def _apply_event(snapshot: SessionSnapshot, event: Event) -> Session | None:
    """Return a copy of the session after `event`, or None if `event` is a repeat."""
    session = snapshot.session.copy()
    session.record(event)
    if len(session.events) == len(snapshot.session.events):
        return None
    if event.kind == "revised":
        revision_count = sum(logged.kind == "revised" for logged in session.events)
        if revision_count > MAX_REVISION_COUNT:
            raise AnswerError(f"A session accepts at most {MAX_REVISION_COUNT:,} revisions")
    return session


def _apply_finish(snapshot: SessionSnapshot) -> Session | None:
    """Return a finished copy of the session, or None if it has already ended."""
    if snapshot.pending_item is None:
        return None
    session = snapshot.session.copy()
    session.finish()
    return session


def _replay_changes(
    record: SessionRecord, session: Session, changes: Sequence[ChangeRecord]
) -> SessionSnapshot:
    """Return the snapshot of a copy of `session`, with `changes` applied."""
    session = session.with_events(parse_events(changes))
    last_change = changes[-1]
    if last_change.is_final:
        session.finish()
    return SessionSnapshot(
        record, last_change.number, last_change.created_at, session, session.next_item()
    )
