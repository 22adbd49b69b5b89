"""The teacher's sign-in and home page, and the administrator's page of keys."""

from http import HTTPStatus
from typing import Annotated

from fastapi import Depends, Form, Request, Response
from fastapi.concurrency import run_in_threadpool

from diagnose.service import web
from diagnose.service.assignments import list_assignable_banks
from diagnose.service.dependencies import (
    LoginCookie,
    ServiceDependency,
    TeacherDependency,
    require_administrator_login,
    require_teacher,
)
from diagnose.service.schemas import Name
from diagnose.service.security import generate_secret
from diagnose.service.storage.records import ADMINISTRATOR_ID
from diagnose.service.web import HOME_PATH

login_router = web.create_page_router(HOME_PATH)
"""Routes that need no login."""

router = web.create_page_router(HOME_PATH, [Depends(require_teacher)])
"""Routes that need a login."""

key_router = web.create_page_router(f"{HOME_PATH}/keys", [Depends(require_administrator_login)])
"""Routes that need the administrator's login."""


@login_router.post("/sign-in")
async def sign_in(
    request: Request, service: ServiceDependency, key: Annotated[str, Form()] = ""
) -> Response:
    """Exchange a key for a login cookie."""
    caller = await service.authenticator.identify_caller(key.strip())
    if caller.owner_id is None:
        return web.render_page("sign_in.html", HTTPStatus.FORBIDDEN, is_key_rejected=True)
    login_token = await run_in_threadpool(
        service.authenticator.create_login, caller.owner_id, caller.secret
    )
    return web.redirect_with_login(request, login_token)


@login_router.post("/sign-out")
def sign_out(
    request: Request, service: ServiceDependency, login_token: LoginCookie = ""
) -> Response:
    """Revoke the login, and delete its cookie."""
    service.authenticator.revoke_login(login_token)
    return web.redirect_with_login(request, "")


@router.get("")
def show_home_page(service: ServiceDependency, owner_id: TeacherDependency) -> Response:
    """Render the list of classes, and the form that creates one."""
    key_names = {record.owner_id: record.name for record in service.credentials.list_keys()}
    return web.render_page(
        "teacher/home.html",
        key_name=key_names.get(owner_id, ""),
        is_administrator=owner_id == ADMINISTRATOR_ID,
        class_summaries=service.classes.list_classes(owner_id),
        topics_by_bank=list_assignable_banks(service, owner_id),
        stored_bank_names=sorted({record.name for record in service.banks.list_versions(owner_id)}),
        request_id=generate_secret(),
    )


@key_router.get("")
def show_keys(service: ServiceDependency) -> Response:
    """Render the list of named keys, and the form that issues one."""
    return web.render_page("teacher/keys.html", key_records=service.credentials.list_keys())


@key_router.post("")
def issue_key(
    service: ServiceDependency,
    name: Annotated[Name, Form()],
    *,
    replace: Annotated[bool, Form()] = False,
) -> Response:
    """Issue or replace a named key, and display it once."""
    key = service.authenticator.issue_key(name, replace=replace)
    return web.render_page("teacher/new_key.html", name=name, key=key)


@key_router.post("/revoke")
def revoke_key(service: ServiceDependency, name: Annotated[Name, Form()]) -> Response:
    """Revoke a named key."""
    service.credentials.revoke_key(name)
    return web.redirect_to(key_router.prefix)
