"""What the HTML routes share: their router, templates, redirects and cookies."""

import functools
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

import jinja2

# FastAPI parses forms with this module, but reports its absence as a generic RuntimeError.
import python_multipart  # noqa: F401
from fastapi import APIRouter, Depends, Request, Response, params
from fastapi.responses import HTMLResponse, RedirectResponse
from markupsafe import Markup

from diagnose.reports.page import get_environment
from diagnose.service.dependencies import LOGIN_COOKIE, require_same_origin
from diagnose.service.storage.records import convert_timestamp

HOME_PATH = "/teacher"


def create_page_router(prefix: str = "", dependencies: Sequence[params.Depends] = ()) -> APIRouter:
    """Return a router that rejects cross-origin forms, and whose errors are rendered as HTML.

    Args:
        prefix: The path prefix of its routes, which are omitted from /openapi.json.
        dependencies: Further checks, which run after the check of the origin.
    """
    return APIRouter(
        prefix=prefix,
        include_in_schema=False,
        dependencies=[Depends(mark_page_request), Depends(require_same_origin), *dependencies],
    )


async def mark_page_request(request: Request) -> None:
    """Have any error of `request` rendered as HTML."""
    request.state.is_page_request = True


def is_page_request(request: Request) -> bool:
    """Return whether `request` reached a route of a page router."""
    return getattr(request.state, "is_page_request", False)


def render_page(
    template_name: str, status_code: int = HTTPStatus.OK, /, **context: Any
) -> Response:
    """Render a file of `templates/` with the variables in `context`."""
    template = _get_page_environment().get_template(template_name)
    return HTMLResponse(template.render(context), status_code)


def render_error_page(request: Request, detail: str, status_code: int) -> Response:
    """Render an error, or the sign-in form in place of a 401."""
    if status_code == HTTPStatus.UNAUTHORIZED:
        return render_page("sign_in.html", is_key_rejected=False)
    is_transient = status_code == HTTPStatus.SERVICE_UNAVAILABLE
    is_launched = hasattr(request.state, "frame_ancestors")
    return render_page(
        "error.html", status_code, detail=detail, is_transient=is_transient, is_launched=is_launched
    )


def redirect_to(url: str) -> Response:
    """Return a 303 redirect, after which reloading the page does not resubmit the form."""
    return RedirectResponse(url, HTTPStatus.SEE_OTHER)


def redirect_with_login(request: Request, login_token: str) -> Response:
    """Return a redirect to the teacher's home page that sets the login cookie, or clears it."""
    response = redirect_to(HOME_PATH)
    max_age_seconds = None if login_token else 0
    set_cookie(
        request,
        response,
        LOGIN_COOKIE,
        login_token,
        path=HOME_PATH,
        max_age_seconds=max_age_seconds,
    )
    return response


def set_cookie(
    request: Request,
    response: Response,
    name: str,
    value: str,
    *,
    path: str = "/",
    max_age_seconds: int | None = None,
) -> None:
    """Set an HttpOnly cookie on `response`, which is also Secure if `request` used HTTPS."""
    is_https = request.url.scheme == "https"
    response.set_cookie(
        name, value, max_age=max_age_seconds, path=path, secure=is_https, httponly=True
    )


@functools.cache
def _get_page_environment() -> jinja2.Environment:
    """Return the reports' Jinja environment, extended with the service's templates."""
    report_environment = get_environment()
    loader = jinja2.ChoiceLoader(
        [jinja2.PackageLoader("diagnose.service"), jinja2.PackageLoader("diagnose.reports")]
    )
    environment = report_environment.overlay(loader=loader, cache_size=50)
    environment.filters = report_environment.filters | {"format_date": _format_date}
    return environment


def _format_date(timestamp: int) -> Markup:
    """Return a `<time>` element in UTC, which a page's script may convert to local time."""
    date = convert_timestamp(timestamp)
    return Markup('<time datetime="{}">{} UTC</time>').format(
        date.isoformat(), f"{date.day} {date:%b %Y, %H:%M}"
    )
