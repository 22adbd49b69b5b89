"""The teacher's pages on a class, or on a host's sessions: settings, progress and reports."""

from http import HTTPStatus
from typing import Annotated, Any
from urllib.parse import urlencode

import segno
from attrs import evolve
from fastapi import Depends, Form, Query, Request, Response
from fastapi.responses import HTMLResponse

from diagnose.analysis.replay_comparison import replay_policies
from diagnose.engine.event_log import parse_session
from diagnose.errors import BankError, PolicyError
from diagnose.reports import viewer
from diagnose.service import students, web
from diagnose.service.assignments import resolve_assignment, split_bank_and_topic
from diagnose.service.class_reports import render_class_report
from diagnose.service.codes import format_code
from diagnose.service.dependencies import (
    MAX_SERIAL,
    IdParameter,
    ServiceDependency,
    TeacherDependency,
    require_teacher,
)
from diagnose.service.errors import NotFoundError
from diagnose.service.export import stream_answers_csv
from diagnose.service.gil import shorten_switch_interval
from diagnose.service.schemas import Name
from diagnose.service.security import derive_secret, generate_secret
from diagnose.service.session_groups import (
    SessionGroup,
    label_sessions,
    load_group,
    summarize_sessions,
)
from diagnose.service.state import Service
from diagnose.service.storage.records import ClassRecord
from diagnose.service.web import HOME_PATH

PAGE_SIZE = 100

router = web.create_page_router(HOME_PATH, [Depends(require_teacher)])


def get_group(
    service: ServiceDependency,
    owner_id: TeacherDependency,
    class_id: Annotated[Name | None, Query(alias="of")] = None,
    bank_name: Annotated[Name | None, Query(alias="bank")] = None,
) -> SessionGroup:
    """Return the teacher's group that the query selects, or raise `NotFoundError`."""
    return load_group(service, owner_id, class_id, bank_name)


def get_class(
    service: ServiceDependency, owner_id: TeacherDependency, class_id: IdParameter
) -> ClassRecord:
    """Return the teacher's class that the path names, or raise `NotFoundError`."""
    return service.classes.get_class(owner_id, class_id)


type GroupDependency = Annotated[SessionGroup, Depends(get_group)]
type ClassDependency = Annotated[ClassRecord, Depends(get_class)]


@router.post("/classes")
def create_class(
    service: ServiceDependency,
    owner_id: TeacherDependency,
    title: Annotated[Name, Form()],
    bank_and_topic: Annotated[str, Form(alias="test")],
    request_id: Annotated[str, Form()] = "",
) -> Response:
    """Create a class, once for each `request_id`."""
    bank_name, requested_topic = split_bank_and_topic(bank_and_topic)
    topic = resolve_assignment(service, owner_id, bank_name, requested_topic)
    record = service.classes.create_class(owner_id, title, bank_name, topic, request_id=request_id)
    return _redirect_to_class(record)


@router.post("/classes/{id}")
def update_class(
    service: ServiceDependency,
    record: ClassDependency,
    *,
    title: Annotated[Name | None, Form()] = None,
    is_open: Annotated[bool | None, Form(alias="open")] = None,
    shows_results: Annotated[bool | None, Form()] = None,
) -> Response:
    """Change each of a class's settings that the form includes."""
    fields = {"title": title, "is_open": is_open, "shows_results": shows_results}
    if values := {name: value for name, value in fields.items() if value is not None}:
        service.classes.update_class(record, **values)
    return _redirect_to_class(record)


@router.post("/classes/{id}/delete")
def delete_class(service: ServiceDependency, record: ClassDependency) -> Response:
    """Permanently delete a class with its sessions."""
    service.delete_class(record)
    return web.redirect_to(HOME_PATH)


@router.get("/classes/{id}/link")
def show_class_link(request: Request, record: ClassDependency) -> Response:
    """Render the link and its QR code without any results, for a projector."""
    return web.render_page("teacher/link.html", class_record=record, **_build_link(request, record))


@router.get("/sessions")
def list_sessions(
    request: Request,
    service: ServiceDependency,
    group: GroupDependency,
    before: Annotated[int, Query(ge=0, le=MAX_SERIAL)] = MAX_SERIAL,
    known_revision: Annotated[str | None, Query(alias="revision")] = None,
) -> Response:
    """Render the group's newest `PAGE_SIZE` sessions whose serial is less than `before`.

    A class's page polls this route with its `known_revision`, and gets 204 while that is current.
    """
    class_context = {}
    if record := group.class_record:
        revision = service.classes.get_revision(record)
        if revision == known_revision:
            return Response(status_code=HTTPStatus.NO_CONTENT)
        class_context = _build_link(request, record)
        class_context.update(revision=revision, bank_fault=_find_bank_fault(service, record))
    page_filter = evolve(group.session_filter, before_serial=before)
    stored_sessions = service.sessions.list_latest_sessions(page_filter, PAGE_SIZE + 1)
    has_earlier_page = len(stored_sessions) > PAGE_SIZE
    summaries = summarize_sessions(service, group, stored_sessions[-PAGE_SIZE:])[::-1]
    return web.render_page(
        "teacher/session_group.html",
        group=group,
        query_string=_encode_query(group),
        scoring_groups=service.sessions.list_scoring_groups(group.session_filter),
        session_summaries=summaries,
        request_id=generate_secret(),
        earlier_page_cursor=summaries[-1].record.serial if has_earlier_page else None,
        **class_context,
    )


@router.get("/report")
async def show_class_report(
    service: ServiceDependency, group: GroupDependency, fingerprint: Name, topic: Name | None = None
) -> Response:
    """Render the class report on the group's sessions with one fingerprint and topic."""
    report_filter = evolve(group.session_filter, fingerprint=fingerprint, topic=topic or "")
    return HTMLResponse(await render_class_report(service, report_filter, group.title))


@router.get("/answers")
def download_answers(service: ServiceDependency, group: GroupDependency) -> Response:
    """Return the group's answers as a CSV file."""
    return stream_answers_csv(service, group.session_filter, include_empty_sessions=True)


@router.get("/sessions/{id}")
def show_replay(
    service: ServiceDependency, owner_id: TeacherDependency, session_id: IdParameter
) -> Response:
    """Render the step-by-step replay of one session."""
    snapshot = service.load_owned_session(owner_id, session_id)
    if not snapshot.answer_count:
        raise NotFoundError("There are no answers to replay yet.")
    session = snapshot.session
    with shorten_switch_interval():
        selection_reasons = {step.item: step.why for step in session.result().steps}
        header, _ = parse_session(snapshot.record.initial_state)
        policies = {type(session.policy.scorer).__name__: session.policy}
        replays = replay_policies(session.bank, session.answers, policies, prior=header["prior"])
        html = viewer.render_replays(
            replays, title=snapshot.record.display_name, selection_reasons=selection_reasons
        )
    return HTMLResponse(html)


@router.post("/sessions/{id}/resume")
def issue_resume_code(
    service: ServiceDependency,
    session_id: IdParameter,
    group: GroupDependency,
    request_id: Annotated[str, Form()] = "",
) -> Response:
    """Replace the resume code of a session in the class, once for each `request_id`."""
    session_filter = evolve(group.session_filter, session_id=session_id)
    stored_sessions = service.sessions.list_latest_sessions(session_filter, 1)
    if not (stored_sessions and group.class_record):
        raise NotFoundError("This class has no such test; it may have been deleted")
    secret = derive_secret(request_id or generate_secret(), session_id)
    return web.render_page(
        "teacher/resume_code.html",
        class_record=group.class_record,
        class_code=format_code(group.class_record.code),
        label=label_sessions(service, group.session_filter, stored_sessions)[0],
        resume_code=students.issue_resume_code(service, session_id, secret),
    )


@router.post("/sessions/{id}/delete")
def delete_session(
    service: ServiceDependency, session_id: IdParameter, group: GroupDependency
) -> Response:
    """Permanently delete one session if it is in the group, and redirect to the group's page."""
    service.sessions.delete_sessions(evolve(group.session_filter, session_id=session_id))
    return web.redirect_to(f"{HOME_PATH}/sessions?{_encode_query(group)}")


def _encode_query(group: SessionGroup) -> str:
    """Return the query string from which `get_group` returns `group`."""
    if group.class_record:
        return urlencode({"of": group.class_record.id})
    return urlencode({"bank": group.session_filter.bank_name})


def _redirect_to_class(record: ClassRecord) -> Response:
    return web.redirect_to(f"{HOME_PATH}/sessions?of={record.id}")


def _build_link(request: Request, record: ClassRecord) -> dict[str, Any]:
    """Return the template variables for a class's code, link and QR code."""
    code = format_code(record.code)
    link = f"{request.base_url}#{code}"
    qr_code_url = segno.make_qr(link, error="m").svg_data_uri(light="white", omitsize=True)
    return {"base_url": request.base_url, "code": code, "link": link, "qr_code_url": qr_code_url}


def _find_bank_fault(service: Service, record: ClassRecord) -> str:
    """Return the reason why no student can start a test in the class, or ""."""
    try:
        resolve_assignment(service, record.owner_id, record.bank_name, record.topic)
    except (BankError, PolicyError) as error:
        return str(error)
    return ""
