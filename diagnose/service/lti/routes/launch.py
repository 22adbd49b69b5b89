"""Accepts a launch, and serves a launched student's test."""

from typing import Annotated

from fastapi import Depends, Form, Request, Response
from fastapi.concurrency import run_in_threadpool

from diagnose.service import web
from diagnose.service.dependencies import IdParameter, ServiceDependency
from diagnose.service.errors import AuthenticationError, AuthorizationError
from diagnose.service.lti import courses
from diagnose.service.lti.messages import Launch, build_refusal, verify_launch
from diagnose.service.lti.routes import instructor
from diagnose.service.lti.tool import PlatformDependency, Tool, ToolDependency, require_platform
from diagnose.service.question_page import render_question_page, submit_question_form
from diagnose.service.security import verify_secret
from diagnose.service.storage.lti_records import PlatformRecord

LAUNCH_LIFETIME_SECONDS = 2 * 3600
"""How long a used nonce and an instructor's grant are kept. It exceeds any token's validity."""

router = web.create_page_router("/lti/{platform_id}", [Depends(require_platform)])


@router.post("/enter")
async def accept_launch(
    tool: ToolDependency,
    platform: PlatformDependency,
    id_token: Annotated[str, Form()],
    verifier: Annotated[str, Form()] = "",
) -> Response:
    """Verify a launch, and render the page for its message type and the user's role."""
    launch = await verify_launch(id_token, platform, tool.platform_keys)
    if not (verifier and verify_secret(verifier, launch.nonce)):
        raise build_refusal("it was not started in this browser tab")
    return await run_in_threadpool(_dispatch_launch, tool, platform, launch, verifier)


@router.get("/tests/{id}")
async def refuse_history_visit() -> Response:
    """Refuse the URL that a test's pages leave in the browser's history, which has no token."""
    raise AuthorizationError("This page has been closed. The answers so far are saved.")


@router.post("/tests/{id}")
async def submit_launched_answer(
    request: Request,
    service: ServiceDependency,
    platform: PlatformDependency,
    session_id: IdParameter,
) -> Response:
    """Record an answer, and render the next page of the test."""
    try:
        submission = await submit_question_form(
            service, session_id, await request.form(max_files=0)
        )
    except AuthenticationError:
        raise AuthorizationError(
            "This page is out of date, so that answer was not stored."
        ) from None
    return await run_in_threadpool(
        render_question_page,
        service,
        submission.snapshot,
        submission.token,
        action=_build_test_path(platform, session_id),
        is_framed=True,
        notice=submission.notice,
        typed=submission.typed,
    )


def _dispatch_launch(
    tool: Tool, platform: PlatformRecord, launch: Launch, verifier: str
) -> Response:
    if not tool.repository.consume_nonce(launch.nonce, LAUNCH_LIFETIME_SECONDS):
        raise build_refusal("it has been used already")
    if launch.message_type == "LtiDeepLinkingRequest":
        return instructor.render_selection_page(tool, platform, launch, verifier)
    if launch.is_instructor:
        return instructor.render_results_page(tool, platform, launch, verifier)
    if not launch.is_student:
        raise AuthorizationError("Only the course's students and teachers can open this test.")
    snapshot, token = courses.open_attempt(tool, platform, launch)
    action = _build_test_path(platform, snapshot.record.id)
    return render_question_page(tool.service, snapshot, token, action=action, is_framed=True)


def _build_test_path(platform: PlatformRecord, session_id: str) -> str:
    return f"/lti/{platform.id}/tests/{session_id}"
