"""The JSON API.

Each `operation_id` is released, and each route's docstring is published in /openapi.json.
"""

import contextlib
import json
import re
from collections.abc import Callable, Coroutine
from http import HTTPStatus
from typing import Annotated, Any, override

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.requests import ClientDisconnect

from diagnose.errors import AnswerError
from diagnose.service import schemas, students
from diagnose.service.dependencies import (
    MAX_SERIAL,
    CallerDependency,
    HostDependency,
    IdParameter,
    ServiceDependency,
    get_service,
    identify_caller,
    require_host,
)
from diagnose.service.export import stream_answers_csv
from diagnose.service.gil import shorten_switch_interval
from diagnose.service.schemas import Name
from diagnose.service.security import Caller, derive_secret
from diagnose.service.session_views import build_host_view, build_student_view
from diagnose.service.sessions import Idempotency
from diagnose.service.snapshots import SessionSnapshot
from diagnose.service.storage.records import SessionFilter

type _ResponseDescriptions = dict[int | str, dict[str, Any]]

_ERROR_DESCRIPTIONS = {
    400: "The body cannot be parsed.",
    401: "The key or token is missing or invalid.",
    403: "The operation is not allowed with this key or token.",
    404: "No stored record has this id.",
    409: "The request conflicts with a stored record, such as the item's answer.",
    413: "The body is too large.",
    422: "The request is invalid, and changed nothing.",
    503: "The database is unavailable. Retry the same request.",
}


def describe_errors(*status_codes: int) -> _ResponseDescriptions:
    """Return the OpenAPI responses for the given error status codes."""
    return {
        code: {"model": schemas.ErrorResponse, "description": _ERROR_DESCRIPTIONS[code]}
        for code in status_codes
    }


def describe_download(media_type: str) -> _ResponseDescriptions:
    """Return the OpenAPI responses of a route that returns a file."""
    return {200: {"content": {media_type: {}}}, **describe_errors(404)}


public_router = APIRouter(responses=describe_errors(503))
"""Routes that need no authentication."""

session_router = APIRouter(responses=describe_errors(401, 404, 422, 503))
"""Routes that accept the host's key, or the token of the session in the path."""

host_router = APIRouter(
    responses=describe_errors(401, 422, 503), dependencies=[Depends(require_host)]
)
"""Routes that need the host's key."""

_SESSION_ID_PATTERN = re.compile(r"[0-9a-f]{24}")
_SESSION_RESPONSE_MODEL = schemas.HostSessionResponse | schemas.StudentSessionResponse


class _AnswerRoute(APIRoute):
    """Calls `record_answer` directly on a plainly valid request, which saves 0.1 ms.

    Any other request takes the framework's path, which validates it and describes its errors.
    """

    @override
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle_generically = super().get_route_handler()

        async def handle_request(request: Request) -> Response:
            session_id = request.path_params["id"]
            is_json = request.headers.get("content-type") == "application/json"
            if not (is_json and _SESSION_ID_PATTERN.fullmatch(session_id)):
                return await handle_generically(request)
            try:
                body = schemas.AnswerRequest.model_validate_json(await request.body())
            except ValidationError, ClientDisconnect:
                return await handle_generically(request)
            caller = await identify_caller(request)
            return await record_answer(await get_service(request), caller, session_id, body)

        return handle_request


answer_router = APIRouter(route_class=_AnswerRoute, responses=session_router.responses)
"""The route that records answers."""


@answer_router.post(
    "/sessions/{id}/answers",
    operation_id="answer",
    response_model=_SESSION_RESPONSE_MODEL,
    responses=describe_errors(400, 403, 409, 413),
)
async def record_answer(
    service: ServiceDependency,
    caller: CallerDependency,
    session_id: IdParameter,
    body: schemas.AnswerRequest,
) -> Response:
    """Record an answer durably, and return the next item. A repeated answer counts once.

    The host may answer any item, even after the end. A student may answer only the pending item.
    """
    event = body.to_event()

    def authorize_answer(snapshot: SessionSnapshot) -> None:
        if caller.owner_id:
            snapshot.require_owner(caller.owner_id)
        else:
            students.authorize_answer(snapshot, caller.secret, event)
        space = snapshot.session.bank.space
        if body.text is not None and not space.items[space.get_item_index(body.item)].is_typed:
            raise AnswerError(f"Item {body.item!r} takes no typed answer; send option, not text")

    with contextlib.nullcontext() if caller.owner_id else students.hide_missing_session():
        snapshot = await service.session_manager.record_event(
            session_id, event, authorize_answer, with_result=caller.is_host
        )
    return _serialize_session(snapshot, caller)


@session_router.get(
    "/sessions/{id}", operation_id="get_session", response_model=_SESSION_RESPONSE_MODEL
)
async def get_session(
    service: ServiceDependency, caller: CallerDependency, session_id: IdParameter
) -> Response:
    """Return a session with its pending item. The request has no side effects."""
    with contextlib.nullcontext() if caller.owner_id else students.hide_missing_session():
        snapshot = await service.session_manager.fetch_session(session_id)
    if caller.owner_id:
        snapshot.require_owner(caller.owner_id)
    else:
        students.check_token(snapshot, caller.secret)
    return _serialize_session(snapshot, caller)


@host_router.post(
    "/sessions",
    operation_id="begin_session",
    status_code=HTTPStatus.CREATED,
    response_model=schemas.SessionCreatedResponse,
    responses=describe_errors(400, 409, 413),
)
def create_session(
    service: ServiceDependency,
    caller: CallerDependency,
    owner_id: HostDependency,
    body: schemas.SessionRequest,
    idempotency_key: Annotated[
        str | None, Header(alias="Idempotency-Key", min_length=1, max_length=255)
    ] = None,
) -> Response:
    """Create a session, and return its first item and the student's token.

    A retry with the same `Idempotency-Key` and body returns the same session and token.
    """
    idempotency = None
    if idempotency_key:
        parameters = json.dumps(body.model_dump(exclude_none=True), sort_keys=True)
        idempotency = Idempotency(idempotency_key, derive_secret(caller.secret, parameters))
    snapshot, token = service.start_session(
        owner_id,
        body.bank,
        body.topic,
        body.examinee,
        policy_overrides=body.policy.model_dump(exclude_none=True) if body.policy else None,
        prior=body.prior,
        metadata=body.metadata,
        idempotency=idempotency,
    )
    return _serialize_json(build_host_view(snapshot) | {"token": token}, HTTPStatus.CREATED)


@host_router.post(
    "/sessions/{id}/finish",
    operation_id="finish_session",
    response_model=schemas.HostSessionResponse,
    responses=describe_errors(404),
)
async def finish_session(
    service: ServiceDependency, owner_id: HostDependency, session_id: IdParameter
) -> Response:
    """End a test now, with the answers so far. A repeated request changes nothing."""
    snapshot = await service.session_manager.finish_session(
        session_id, lambda current: current.require_owner(owner_id)
    )
    return _serialize_json(build_host_view(snapshot))


@host_router.get(
    "/sessions", operation_id="list_sessions", response_model=schemas.SessionPageResponse
)
def list_sessions(
    service: ServiceDependency,
    owner_id: HostDependency,
    *,
    bank: Name | None = None,
    examinee: Name | None = None,
    after: Annotated[int, Query(ge=0, le=MAX_SERIAL)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> Response:
    """Return one page of sessions, oldest first."""
    session_filter = SessionFilter(
        owner_id=owner_id, bank_name=bank, examinee=examinee, after_serial=after
    )
    stored_sessions = service.sessions.list_earliest_sessions(session_filter, limit + 1)
    has_next_page = len(stored_sessions) > limit
    with shorten_switch_interval():
        snapshots = map(service.session_manager.restore_session, stored_sessions[:limit])
        views = [build_host_view(snapshot) for snapshot in snapshots]
    next_serial = stored_sessions[limit - 1].record.serial if has_next_page else None
    return _serialize_json({"sessions": views, "next": next_serial})


@host_router.get("/sessions/{id}/log", operation_id="get_log", responses=describe_errors(404))
def get_log(
    service: ServiceDependency, owner_id: HostDependency, session_id: IdParameter
) -> schemas.SessionLogResponse:
    """Return a session's event log, with each item's selection reason and weight of evidence."""
    session = service.load_owned_session(owner_id, session_id).session
    return schemas.SessionLogResponse(
        saved=json.loads(session.to_json()), steps=session.result().to_dict()["steps"]
    )


@host_router.delete("/sessions/{id}", operation_id="delete_session")
def delete_session(
    service: ServiceDependency, owner_id: HostDependency, session_id: IdParameter
) -> schemas.DeletionResponse:
    """Permanently delete one session."""
    deleted_count = service.sessions.delete_sessions(
        SessionFilter(owner_id=owner_id, session_id=session_id)
    )
    return schemas.DeletionResponse(deleted=deleted_count)


@host_router.delete("/sessions", operation_id="delete_examinee")
def delete_examinee(
    service: ServiceDependency, owner_id: HostDependency, examinee: Name
) -> schemas.DeletionResponse:
    """Permanently delete all of an examinee's sessions, on every bank."""
    deleted_count = service.sessions.delete_sessions(
        SessionFilter(owner_id=owner_id, examinee=examinee)
    )
    return schemas.DeletionResponse(deleted=deleted_count)


@host_router.get(
    "/export",
    operation_id="export_answers",
    response_class=Response,
    responses=describe_download("text/csv"),
)
def export_answers(
    service: ServiceDependency, owner_id: HostDependency, bank: Name, version: Name | None = None
) -> Response:
    """Return a bank's answers, one per row, for `diagnose replay` and `diagnose calibrate`."""
    service.banks.require_bank(owner_id, bank, version)
    return stream_answers_csv(
        service, SessionFilter(owner_id=owner_id, bank_name=bank, bank_version=version)
    )


@public_router.get("/health", operation_id="health")
def check_health(service: ServiceDependency) -> schemas.HealthResponse:
    """Check that the database can store answers. No key is required."""
    service.database.check_health()
    return schemas.HealthResponse()


def _serialize_session(snapshot: SessionSnapshot, caller: Caller) -> Response:
    view = build_host_view(snapshot) if caller.is_host else build_student_view(snapshot)
    return _serialize_json(view)


def _serialize_json(data: object, status_code: int = HTTPStatus.OK) -> Response:
    """Return a response that FastAPI does not validate against the route's `response_model`."""
    return Response(to_json(data, inf_nan_mode="null"), status_code, media_type="application/json")
