"""Assembles the ASGI application: routers, error handling and security headers."""

import contextlib
import json
import logging
from collections.abc import AsyncIterator
from http import HTTPStatus
from typing import override

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from diagnose import __version__
from diagnose.errors import ConflictError, DiagnoseError, SessionError
from diagnose.service import web
from diagnose.service.errors import (
    AuthenticationError,
    AuthorizationError,
    BodyLimitError,
    NotFoundError,
    PlatformError,
    UnavailableError,
)
from diagnose.service.lti.routes import course_pages, instructor, launch, login, platforms
from diagnose.service.lti.tool import Tool
from diagnose.service.routes import (
    api,
    bank_api,
    bank_pages,
    class_api,
    class_pages,
    key_api,
    student_pages,
    teacher_pages,
)
from diagnose.service.state import Service, Settings

MAX_BODY_BYTES = 65_536

_MAX_REPORTED_ERRORS = 5

# Routes are matched in this order, so the one that records answers comes first.
_ROUTERS = (
    api.answer_router,
    api.session_router,
    api.host_router,
    api.public_router,
    bank_api.router,
    class_api.router,
    key_api.router,
    student_pages.router,
    teacher_pages.login_router,
    teacher_pages.router,
    teacher_pages.key_router,
    class_pages.router,
    bank_pages.router,
    login.router,
    launch.router,
    instructor.router,
    platforms.router,
    course_pages.router,
)
_ERROR_STATUS_CODES: dict[type[Exception], int] = {
    AuthenticationError: HTTPStatus.UNAUTHORIZED,
    AuthorizationError: HTTPStatus.FORBIDDEN,
    NotFoundError: HTTPStatus.NOT_FOUND,
    ConflictError: HTTPStatus.CONFLICT,
    BodyLimitError: HTTPStatus.CONTENT_TOO_LARGE,
    SessionError: HTTPStatus.INTERNAL_SERVER_ERROR,
    PlatformError: HTTPStatus.BAD_GATEWAY,
    UnavailableError: HTTPStatus.SERVICE_UNAVAILABLE,
}
_ERROR_HEADERS: dict[int, dict[str, str]] = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "1"},
}
_SECURITY_HEADERS = (
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
)

_logger = logging.getLogger("uvicorn.error")


class _Application(FastAPI):
    @override
    def build_middleware_stack(self) -> ASGIApp:
        # The framework applies the body limit outside everything that `add_middleware` adds.
        return _BodyLimitErrorMiddleware(super().build_middleware_stack())


def create_app(settings: Settings) -> FastAPI:
    """Return one worker's application, for settings from `server.prepare_database`."""
    app = _Application(
        title="diagnose",
        summary="Adaptive diagnostic tests: create a session, then answer until `item` is null.",
        version=__version__,
        # Both documentation viewers load scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        max_body_size=MAX_BODY_BYTES,
        lifespan=_run_background_tasks,
        exception_handlers={DiagnoseError: _handle_error, RequestValidationError: _handle_error},
    )
    app.state.service = Service(settings)
    app.state.lti_tool = Tool(app.state.service)
    # `include_router` would analyze every route again, and add a level to each request's matching.
    app.router.routes.extend(route for router in _ROUTERS for route in router.routes)
    app.add_middleware(_SecurityHeadersMiddleware)
    return app


@contextlib.asynccontextmanager
async def _run_background_tasks(app: FastAPI) -> AsyncIterator[None]:
    with app.state.service.sessions.eraser.run_in_background():
        async with app.state.lti_tool.sender.run_in_background():
            yield


async def _handle_error(request: Request, error: Exception) -> Response:
    """Convert `error` to an HTML page or a JSON body, according to the route."""
    status_code = _ERROR_STATUS_CODES.get(type(error), HTTPStatus.UNPROCESSABLE_CONTENT)
    detail = _describe_error(error)
    if status_code >= HTTPStatus.INTERNAL_SERVER_ERROR:
        _logger.error(detail)
    if status_code == HTTPStatus.SERVICE_UNAVAILABLE:
        detail = "The database is not answering. Nothing that was accepted is lost; try again."
    if web.is_page_request(request):
        return web.render_error_page(request, detail, status_code)
    # json.dumps escapes a lone surrogate in the message, which JSONResponse fails to encode.
    return Response(
        json.dumps({"detail": detail}),
        status_code,
        headers=_ERROR_HEADERS.get(status_code),
        media_type="application/json",
    )


def _describe_error(error: Exception) -> str:
    """Return the message of `error`. That of a validation error omits the submitted values."""
    if not isinstance(error, RequestValidationError):
        return str(error)
    if isinstance(error.body, bytes):
        return "Send the body as JSON, with the header Content-Type: application/json"
    messages = []
    for field_error in error.errors()[:_MAX_REPORTED_ERRORS]:
        location = ".".join(map(str, field_error["loc"]))
        messages.append(f"{location:.200}: {field_error['msg']}")
    return "; ".join(messages)


class _BodyLimitErrorMiddleware:
    """Replaces the framework's plain-text 413 with the error format of the request's route."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_replaced = False

        async def send_or_replace(message: Message) -> None:
            nonlocal is_replaced
            if message.get("status") == HTTPStatus.CONTENT_TOO_LARGE:
                is_replaced = True
                limit = scope[MAX_BODY_SIZE_SCOPE_KEY]
                error = BodyLimitError(f"The request body exceeds the limit of {limit:,} bytes")
                response = await _handle_error(Request(scope), error)
                await response(scope, receive, send)
            elif not is_replaced:
                await send(message)

        await self._app(scope, receive, send_or_replace)


class _SecurityHeadersMiddleware:
    """Forbids sniffing, caching by default, and framing except by `state.frame_ancestors`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                frame_header = (b"x-frame-options", b"DENY")
                if sources := scope.get("state", {}).get("frame_ancestors"):
                    frame_header = (
                        b"content-security-policy",
                        f"frame-ancestors {sources}".encode(),
                    )
                headers = [*message["headers"], *_SECURITY_HEADERS, frame_header]
                if b"cache-control" not in dict(headers):
                    headers.append((b"cache-control", b"no-store"))
                message["headers"] = headers
            await send(message)

        await self._app(scope, receive, send_with_headers)
