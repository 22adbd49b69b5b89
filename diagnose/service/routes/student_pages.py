"""The pages on which a student joins a class and takes its test, using plain HTML forms.

A class link has its code in the URL fragment, which browsers do not send.

A request reaches a test only if its form and `ACTIVE_SESSION_COOKIE` hold the same token. The form
limits access to one tab. The cookie limits it to the browser's latest student, for
`IDLE_TIMEOUT_SECONDS`. Once the token is lost or revoked, only a resume code gives a new one.
"""

import contextlib
import re
from http import HTTPStatus
from typing import Annotated, Any

from fastapi import Depends, Form, Request, Response
from fastapi.concurrency import run_in_threadpool

from diagnose.errors import ConflictError
from diagnose.formats.names import normalize_text
from diagnose.service import students, used_forms, web
from diagnose.service.dependencies import IdParameter, ServiceDependency
from diagnose.service.errors import AuthenticationError, AuthorizationError, NotFoundError
from diagnose.service.question_page import render_question_page, submit_question_form
from diagnose.service.schemas import MAX_NAME_LENGTH, SINGLE_LINE_PATTERN
from diagnose.service.security import derive_secret, generate_secret
from diagnose.service.sessions import Idempotency
from diagnose.service.snapshots import SessionSnapshot
from diagnose.service.state import Service
from diagnose.service.storage.records import ClassRecord, SessionFilter

ACTIVE_SESSION_COOKIE = "diagnose-seat"
IDLE_TIMEOUT_SECONDS = 15 * 60

_MIN_FORM_SECRET_LENGTH = 32

_INVALID_NAME_NOTICE = "Type your name, as your teacher knows it."
_INVALID_RESUME_CODE_NOTICE = "That resume code does not work here. Check it, or ask your teacher."
_REFUSED_ANSWER_NOTICE = "That answer was not saved."
_USED_FORM_NOTICE = "That form has already been used. Fill it in again."

router = web.create_page_router()

type _TextField = Annotated[str, Form()]


async def get_form_secret(form_secret: _TextField = "") -> str:
    """Return the random value that identifies one rendering of a form, and so its retries."""
    return form_secret if len(form_secret) >= _MIN_FORM_SECRET_LENGTH else generate_secret()


type _FormSecret = Annotated[str, Depends(get_form_secret)]


@router.get("/")
def show_join_form() -> Response:
    """Render the form for a class code and a name."""
    return _render_form("join.html")


@router.post("/")
def join_class(
    request: Request,
    service: ServiceDependency,
    form_secret: _FormSecret,
    *,
    code: _TextField = "",
    name: _TextField = "",
    is_confirmed: Annotated[bool, Form(alias="confirm")] = False,
) -> Response:
    """Start a session in the class with `code`. If `name` has one, ask for confirmation first."""
    name = " ".join(name.split())
    if not (re.match(SINGLE_LINE_PATTERN, name) and 0 < len(name) <= MAX_NAME_LENGTH):
        status_code = HTTPStatus.UNPROCESSABLE_CONTENT
        return _render_form("join.html", status_code, notice=_INVALID_NAME_NOTICE, code=code)
    try:
        class_record = students.get_joinable_class(service, code)
    except (NotFoundError, AuthorizationError) as error:
        return _render_form(
            "join.html", HTTPStatus.FORBIDDEN, notice=str(error), code=code, name=name
        )
    secret = derive_secret(form_secret, class_record.id, name)
    if _is_stale_submission(request, secret):
        return _render_form("join.html", HTTPStatus.FORBIDDEN, notice=_USED_FORM_NOTICE, code=code)
    with contextlib.suppress(ConflictError):
        snapshot, token = _start_session(
            service, class_record, name, Idempotency(secret, secret), is_confirmed=is_confirmed
        )
        resume_code = students.issue_resume_code(service, snapshot.record.id, secret)
        response = _render_active_session(
            request, service, snapshot, token, resume_code=resume_code
        )
        used_forms.record_submission(request, response, secret)
        return response
    return _render_form("name_in_use.html", code=code, name=name)


@router.post("/resume")
def resume_test(
    request: Request,
    service: ServiceDependency,
    form_secret: _FormSecret,
    *,
    code: _TextField = "",
    session_id: Annotated[str, Form(alias="test", pattern=r"^\w*$")] = "",
    resume_code: _TextField = "",
) -> Response:
    """Exchange a resume code for access to the session `test`, or to one in the class `code`."""
    submission = derive_secret(form_secret, resume_code)
    notice = _USED_FORM_NOTICE
    if not _is_stale_submission(request, submission):
        notice = _INVALID_RESUME_CODE_NOTICE
        with contextlib.suppress(AuthenticationError):
            session_filter = _get_resume_filter(service, code, session_id)
            snapshot, token = students.resume_session(
                service, session_filter, resume_code, form_secret
            )
            response = _render_active_session(request, service, snapshot, token)
            used_forms.record_submission(request, response, submission)
            return response
    return _render_form(
        "resume.html",
        HTTPStatus.FORBIDDEN,
        notice=notice,
        code=code,
        session_id=session_id,
    )


@router.get("/resume")
def show_resume_form() -> Response:
    """Render the form for a class code and a resume code."""
    return _render_form("resume.html")


@router.get("/test/{id}")
def show_locked_test(service: ServiceDependency, session_id: IdParameter) -> Response:
    """Render the resume form. After a reload, its script submits the tab's token instead."""
    return _render_locked_test(service, session_id, HTTPStatus.OK, can_reopen=True)


@router.post("/test/{id}")
async def submit_answer(
    request: Request, service: ServiceDependency, session_id: IdParameter
) -> Response:
    """Record any answer in the form, and render the session's next page."""
    form = await request.form(max_files=0)
    with contextlib.suppress(AuthenticationError):
        if _get_active_session(request) == (session_id, form.get("token")):
            snapshot, token, notice, typed = await submit_question_form(service, session_id, form)
            return await run_in_threadpool(
                _render_active_session,
                request,
                service,
                snapshot,
                token,
                notice=notice,
                typed=typed,
            )
    notice = _REFUSED_ANSWER_NOTICE if "item" in form else ""
    return await run_in_threadpool(
        _render_locked_test, service, session_id, HTTPStatus.FORBIDDEN, notice=notice
    )


@router.post("/test/{id}/leave")
def leave_test(
    request: Request, service: ServiceDependency, session_id: IdParameter, token: _TextField = ""
) -> Response:
    """Revoke the token, so that the browser can be handed to another student."""
    students.revoke_token(service, session_id, token)
    response = web.redirect_to("/")
    if _get_active_session(request) == (session_id, token):
        web.set_cookie(request, response, ACTIVE_SESSION_COOKIE, "", max_age_seconds=0)
    return response


def _start_session(
    service: Service,
    class_record: ClassRecord,
    name: str,
    idempotency: Idempotency,
    *,
    is_confirmed: bool,
) -> tuple[SessionSnapshot, str]:
    """Return a new session and its token, or those that the same submission just created.

    Raises:
        ConflictError: If that session is in use, or `name` has another and is not confirmed.
    """
    owner_id = class_record.owner_id
    # Names are read first, so that a simultaneous duplicate of this request is found below.
    names = service.sessions.list_examinees(
        SessionFilter(owner_id=owner_id, class_id=class_record.id)
    )
    if created := service.session_manager.find_created_session(owner_id, idempotency):
        if created[0].answer_count:
            raise ConflictError("The form's session already has answers")
        return created
    if not is_confirmed and normalize_text(name) in map(normalize_text, names):
        raise ConflictError("name already has a session in the class")
    return service.start_session(
        owner_id,
        class_record.bank_name,
        class_record.topic,
        name,
        class_id=class_record.id,
        idempotency=idempotency,
    )


def _get_resume_filter(service: Service, code: str, session_id: str) -> SessionFilter:
    """Return the filter for the session, or else the class, or raise `AuthenticationError`."""
    if session_id and (stored_session := service.sessions.find_session(session_id)):
        return SessionFilter(owner_id=stored_session.record.owner_id, session_id=session_id)
    if class_record := service.classes.find_class_by_code(code):
        return SessionFilter(owner_id=class_record.owner_id, class_id=class_record.id)
    raise AuthenticationError


def _get_active_session(request: Request) -> tuple[str, str] | None:
    """Return the session id and the token in the browser's cookie, or None."""
    match = re.fullmatch(r"(\w+)\.(\w+)", request.cookies.get(ACTIVE_SESSION_COOKIE, ""))
    return (match[1], match[2]) if match else None


def _is_stale_submission(request: Request, submission: str) -> bool:
    has_active_session = _get_active_session(request) is not None
    return used_forms.is_stale_submission(
        request, submission, has_active_session=has_active_session
    )


def _render_active_session(
    request: Request, service: Service, snapshot: SessionSnapshot, token: str, **context: Any
) -> Response:
    """Render a session, make it the browser's active one, and revoke its predecessor's token."""
    session_id = snapshot.record.id
    previous = _get_active_session(request)
    if previous and previous[0] != session_id:
        students.revoke_token(service, *previous)
    response = render_question_page(
        service, snapshot, token, action=f"/test/{session_id}", can_hand_over=True, **context
    )
    web.set_cookie(
        request,
        response,
        ACTIVE_SESSION_COOKIE,
        f"{session_id}.{token}",
        max_age_seconds=IDLE_TIMEOUT_SECONDS,
    )
    return response


def _render_locked_test(
    service: Service, session_id: str, status_code: int, **context: Any
) -> Response:
    """Render a page that reveals only whether the session is finished."""
    stored_session = service.sessions.find_session(session_id)
    is_finished = stored_session is not None and stored_session.is_finished
    return _render_form(
        "resume.html", status_code, session_id=session_id, is_finished=is_finished, **context
    )


def _render_form(template_name: str, status_code: int = HTTPStatus.OK, **context: Any) -> Response:
    """Render a page that needs no token, with a new `form_secret`."""
    defaults = dict.fromkeys(
        ("notice", "code", "name", "session_id", "is_finished", "can_reopen"), ""
    )
    return web.render_page(
        template_name, status_code, **defaults | context, form_secret=generate_secret()
    )
