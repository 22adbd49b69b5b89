"""What a student may do, through the API or a page: join a class, view an item and answer it."""

import contextlib
from collections.abc import Iterator

from attrs import evolve

from diagnose.engine.event_log import Event
from diagnose.errors import ConflictError
from diagnose.schema.answers import Mark
from diagnose.service.codes import encode_number, format_code, normalize_code
from diagnose.service.errors import AuthenticationError, AuthorizationError, NotFoundError
from diagnose.service.security import derive_secret, generate_secret, verify_secret
from diagnose.service.snapshots import SessionSnapshot
from diagnose.service.state import Service
from diagnose.service.storage.records import ClassRecord, SessionFilter

MAX_SESSIONS_PER_CLASS = 1000

_RESUME_CODE_LENGTH = 8


def get_joinable_class(service: Service, code: str) -> ClassRecord:
    """Return the class in which `code` lets a student start a session.

    Raises:
        NotFoundError: If no class has the code. Both errors' messages are for the student.
        AuthorizationError: If the class is closed or full.
    """
    record = service.classes.find_class_by_code(code)
    if record is None:
        raise NotFoundError("No class has this code. Check it, or ask your teacher for the link.")
    if not record.is_open:
        raise AuthorizationError("This test is closed. Ask your teacher to open it.")
    session_count = service.sessions.count_sessions(
        SessionFilter(owner_id=record.owner_id, class_id=record.id)
    )
    if session_count >= MAX_SESSIONS_PER_CLASS:
        raise AuthorizationError(
            f"A class takes {MAX_SESSIONS_PER_CLASS:,} tests. Ask your teacher for a new link."
        )
    return record


def issue_resume_code(service: Service, session_id: str, secret: str) -> str:
    """Replace the code with which a student resumes a session, and return it, as in "ABCD-EFGH".

    Args:
        service: The worker's service.
        session_id: The session. The caller must have authorized access to it.
        secret: Determines the code, so that a retried request shows the same.
    """
    number = int(derive_secret(secret, "resume code"), 16)
    code = encode_number(number, _RESUME_CODE_LENGTH)
    service.sessions.replace_resume_digest(session_id, _hash_resume_code(code))
    return format_code(code)


def resume_session(
    service: Service, session_filter: SessionFilter, resume_code: str, secret: str
) -> tuple[SessionSnapshot, str]:
    """Return the session that has `resume_code`, and a token that replaces its earlier one.

    Args:
        service: The worker's service.
        session_filter: The one class or session in which to look for the code.
        resume_code: What the student typed.
        secret: Determines the token, so that a retried request gets the same.

    Raises:
        AuthenticationError: If no matching session has the code.
    """
    code_filter = evolve(session_filter, resume_digest=_hash_resume_code(resume_code))
    stored_sessions = service.sessions.list_latest_sessions(code_filter, 1)
    if not stored_sessions:
        raise AuthenticationError
    session_id = stored_sessions[0].record.id
    token = derive_secret(secret, session_id, code_filter.resume_digest)
    service.session_manager.replace_token(session_id, token)
    return get_student_session(service, session_id, token), token


def revoke_token(service: Service, session_id: str, token: str) -> None:
    """Invalidate `token`, if it is the session's. The resume code still works."""
    stored_session = service.sessions.find_session(session_id)
    if stored_session and verify_secret(token, stored_session.record.token_digest):
        service.session_manager.replace_token(session_id, generate_secret())


def _hash_resume_code(code: str) -> str:
    return derive_secret(normalize_code(code), "resume digest")


def get_student_session(service: Service, session_id: str, token: str) -> SessionSnapshot:
    """Return the session that `token` was issued for.

    Raises:
        AuthenticationError: If `token` is not the session's, or the session does not exist. The
            two cases are indistinguishable, so that a student cannot probe for session ids.
    """
    with hide_missing_session():
        snapshot = service.session_manager.load_session(session_id)
    check_token(snapshot, token)
    return snapshot


def authorize_answer(snapshot: SessionSnapshot, token: str, event: Event) -> None:
    """Check that `event` answers or skips the pending item, or an item that has an answer.

    Raises:
        AuthenticationError: If `token` is not the session's.
        AuthorizationError: If `event` is a revision or a right/wrong mark.
        ConflictError: If the item is neither pending nor answered.
    """
    check_token(snapshot, token)
    if event.kind != "answered" or event.answer in (Mark.RIGHT, Mark.WRONG):
        raise AuthorizationError("Only the host may mark or revise an answer")
    is_pending = snapshot.pending_item is not None and snapshot.pending_item.id == event.item
    if not is_pending and event.item not in snapshot.session.answers:
        # The message omits the item, so that it is the same for one that does not exist.
        raise ConflictError("item is not the pending item; get the session to see which is")


@contextlib.contextmanager
def hide_missing_session() -> Iterator[None]:
    """Convert `NotFoundError` to the error of an invalid token."""
    try:
        yield
    except NotFoundError:
        raise AuthenticationError from None


def check_token(snapshot: SessionSnapshot, token: str) -> None:
    """Raise `AuthenticationError` unless `token` is the session's."""
    if not verify_secret(token, snapshot.record.token_digest):
        raise AuthenticationError
