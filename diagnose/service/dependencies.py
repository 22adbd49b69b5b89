"""FastAPI dependencies: the worker's `Service`, and the caller's identity.

All are coroutines, because FastAPI dispatches a plain function to a thread on every request.
"""

from typing import Annotated

from fastapi import Cookie, Depends, Path, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.openapi.models import HTTPBearer
from fastapi.security.base import SecurityBase
from fastapi.security.utils import get_authorization_scheme_param

from diagnose.service.errors import AuthenticationError, AuthorizationError
from diagnose.service.schemas import MAX_NAME_LENGTH, SINGLE_LINE_PATTERN
from diagnose.service.security import Caller
from diagnose.service.state import Service
from diagnose.service.storage.records import ADMINISTRATOR_ID

LOGIN_COOKIE = "diagnose-teacher"
MAX_SERIAL = 2**53
"""The largest pagination cursor. JSON clients represent integers exactly up to this value."""

type IdParameter = Annotated[
    str, Path(alias="id", max_length=MAX_NAME_LENGTH, pattern=SINGLE_LINE_PATTERN)
]
"""The `{id}` segment of a route's path."""

type LoginCookie = Annotated[str, Cookie(alias=LOGIN_COOKIE)]


async def get_service(request: Request) -> Service:
    """Return the `Service` of the worker that received `request`."""
    service: Service = request.app.state.service
    return service


type ServiceDependency = Annotated[Service, Depends(get_service)]


class _BearerScheme(SecurityBase):
    """Identifies the sender of an API request, and declares the scheme in /openapi.json."""

    scheme_name = "HTTPBearer"
    model = HTTPBearer(description="The host's key, or a student's token.")

    async def __call__(self, request: Request) -> Caller:
        scheme, secret = get_authorization_scheme_param(request.headers.get("authorization"))
        if scheme.lower() != "bearer" or not secret:
            raise AuthenticationError
        service = await get_service(request)
        return await service.authenticator.identify_caller(secret)


identify_caller = _BearerScheme()

type CallerDependency = Annotated[Caller, Depends(identify_caller)]


async def require_host(caller: CallerDependency) -> str:
    """Return the owner id of the request's key, or raise `AuthenticationError`."""
    if caller.owner_id is None:
        raise AuthenticationError
    return caller.owner_id


type HostDependency = Annotated[str, Depends(require_host)]


async def require_teacher(service: ServiceDependency, login_token: LoginCookie = "") -> str:
    """Return the owner id of the request's login cookie, or raise `AuthenticationError`."""
    owner_id = await run_in_threadpool(service.authenticator.find_login_owner, login_token)
    if owner_id is None:
        raise AuthenticationError
    return owner_id


type TeacherDependency = Annotated[str, Depends(require_teacher)]


async def require_administrator_key(owner_id: HostDependency) -> None:
    """Raise `AuthorizationError` unless the request's key is the administrator's."""
    if owner_id != ADMINISTRATOR_ID:
        raise AuthorizationError("This needs the administrator's key")


async def require_administrator_login(owner_id: TeacherDependency) -> None:
    """Raise `AuthorizationError` unless the request's login is the administrator's."""
    await require_administrator_key(owner_id)


async def require_same_origin(request: Request) -> None:
    """Raise `AuthorizationError` on a form from another origin (cross-site request forgery).

    Browsers set `Sec-Fetch-Site` and `Origin`, and a page cannot override either.
    """
    if request.method == "GET":
        return
    if fetch_site := request.headers.get("sec-fetch-site"):
        is_same_origin = fetch_site == "same-origin"
    else:
        origin_host = request.headers.get("origin", "").partition("://")[2]
        is_same_origin = origin_host == request.url.netloc
    if not is_same_origin:
        raise AuthorizationError(
            "This form was not sent from its own page. Open the page and try again."
        )
