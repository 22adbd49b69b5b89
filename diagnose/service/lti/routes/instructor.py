"""An instructor's pages inside the platform: choosing a test, and its class report.

Their forms carry the launch's verifier, which identifies a stored `Grant`, instead of a cookie.
"""

import json
from typing import Annotated

from fastapi import Depends, Form, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from diagnose.service import web
from diagnose.service.assignments import (
    list_assignable_banks,
    resolve_assignment,
    split_bank_and_topic,
)
from diagnose.service.class_reports import render_class_report
from diagnose.service.errors import AuthorizationError
from diagnose.service.lti import courses, deep_linking
from diagnose.service.lti.messages import DeepLinkingSettings, Launch
from diagnose.service.lti.registration import list_origins
from diagnose.service.lti.routes.login import build_launch_url
from diagnose.service.lti.tool import PlatformDependency, Tool, ToolDependency, require_platform
from diagnose.service.security import hash_secret
from diagnose.service.storage.lti_records import PlatformRecord
from diagnose.service.storage.records import SessionFilter

router = web.create_page_router("/lti/{platform_id}", [Depends(require_platform)])


class Grant(BaseModel):
    """What an instructor's launch permits.

    Attributes:
        platform_id: The platform that sent the launch.
        deployment_id: Its deployment.
        owner_id: The course.
        is_instructor: Whether the user may see the course's results. A designer may not.
        class_id: The launched activity's class, or None in a deep linking request.
        settings: The settings of a deep linking request, or None.
    """

    platform_id: str
    deployment_id: str
    owner_id: str
    is_instructor: bool
    class_id: str | None = None
    settings: DeepLinkingSettings | None = None


def require_grant(
    tool: ToolDependency, platform: PlatformDependency, verifier: Annotated[str, Form()] = ""
) -> Grant:
    """Return the grant of the launch with `verifier`, or raise `AuthorizationError`."""
    if serialized_grant := tool.repository.find_grant(hash_secret(verifier)):
        grant = Grant.model_validate(json.loads(serialized_grant))
        if grant.platform_id == platform.id:
            return grant
    raise AuthorizationError("This page is out of date.")


type GrantDependency = Annotated[Grant, Depends(require_grant)]


def render_selection_page(
    tool: Tool, platform: PlatformRecord, launch: Launch, verifier: str
) -> Response:
    """Render the banks and topics that the course may assign, for a deep linking request."""
    settings = deep_linking.require_settings(platform, launch)
    grant = _store_grant(tool, platform, launch, settings=settings)
    topics_by_bank = list_assignable_banks(tool.service, grant.owner_id)
    return web.render_page(
        "lti/selection.html", grant=grant, verifier=verifier, topics_by_bank=topics_by_bank
    )


def render_results_page(
    tool: Tool, platform: PlatformRecord, launch: Launch, verifier: str
) -> Response:
    """Render the page that contains the launched activity's class report."""
    class_record = courses.ensure_class(tool, platform, launch)
    grant = _store_grant(tool, platform, launch, class_id=class_record.id)
    session_filter = SessionFilter(owner_id=grant.owner_id, class_id=class_record.id)
    return web.render_page(
        "lti/results.html",
        grant=grant,
        verifier=verifier,
        class_record=class_record,
        has_sessions=bool(tool.service.sessions.count_sessions(session_filter)),
        backlog=tool.completions.summarize_backlog(platform.id, class_record.id),
    )


@router.post("/selection")
def return_selection(
    request: Request,
    tool: ToolDependency,
    platform: PlatformDependency,
    grant: GrantDependency,
    bank_and_topic: Annotated[str, Form(alias="test")],
) -> Response:
    """Render the form that posts the chosen bank and topic to the platform."""
    if grant.settings is None:
        raise AuthorizationError("A test is chosen in the activity's settings.")
    bank_name, requested_topic = split_bank_and_topic(bank_and_topic)
    topic = resolve_assignment(tool.service, grant.owner_id, bank_name, requested_topic)
    response_token = deep_linking.sign_response(
        tool.key.build_registration(platform),
        grant.deployment_id,
        grant.settings,
        launch_url=build_launch_url(request),
        bank_name=bank_name,
        topic=topic,
    )
    return web.render_page(
        "lti/return.html",
        return_url=grant.settings.deep_link_return_url,
        response_token=response_token,
        origins=list_origins(platform),
    )


@router.post("/report")
async def show_launched_report(tool: ToolDependency, grant: GrantDependency) -> Response:
    """Render the activity's class report, which the results page displays in a frame."""
    if grant.class_id is None:
        raise AuthorizationError("Results are shown when a teacher opens the activity.")
    service = tool.service
    record = await run_in_threadpool(service.classes.get_class, grant.owner_id, grant.class_id)
    session_filter = SessionFilter(owner_id=grant.owner_id, class_id=record.id)
    return HTMLResponse(await render_class_report(service, session_filter, record.title))


@router.post("/sign-in")
def sign_in_to_course(request: Request, tool: ToolDependency, grant: GrantDependency) -> Response:
    """Sign in to the teacher's pages as the course. The form opens a tab, where cookies work."""
    if not grant.is_instructor:
        raise AuthorizationError("Only the course's teachers can see its results.")
    login_token = tool.service.authenticator.create_login(grant.owner_id)
    return web.redirect_with_login(request, login_token)


def _store_grant(
    tool: Tool,
    platform: PlatformRecord,
    launch: Launch,
    *,
    class_id: str | None = None,
    settings: DeepLinkingSettings | None = None,
) -> Grant:
    grant = Grant(
        platform_id=platform.id,
        deployment_id=launch.deployment_id,
        owner_id=courses.derive_owner_id(platform, launch),
        is_instructor=launch.is_instructor,
        class_id=class_id,
        settings=settings,
    )
    tool.repository.store_grant(launch.nonce, json.dumps(grant.model_dump()))
    return grant
