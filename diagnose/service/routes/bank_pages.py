"""The teacher's pages on banks: uploading one, reading its check, and trying it as a student."""

import json
import secrets
from http import HTTPStatus
from pathlib import PurePosixPath
from typing import Annotated, Any

from fastapi import Depends, Form, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Json
from starlette.datastructures import FormData, UploadFile

from diagnose.engine.session import Session
from diagnose.errors import AnswerError, BankError, ConflictError, PolicyError
from diagnose.reports.text import describe_result, get_advice
from diagnose.schema.answers import Mark
from diagnose.service import web
from diagnose.service.assignments import find_assignment_fault, split_bank_and_topic
from diagnose.service.bank_uploads import MAX_UPLOAD_BYTES, BankFile, check_version, store_upload
from diagnose.service.dependencies import ServiceDependency, TeacherDependency, require_teacher
from diagnose.service.errors import JobError
from diagnose.service.question_page import check_typed_answer, parse_answer_form
from diagnose.service.schemas import ItemResponse, Name
from diagnose.service.security import generate_secret
from diagnose.service.state import Service
from diagnose.service.storage.banks import UPLOAD_QUOTA_BYTES
from diagnose.service.web import HOME_PATH

_MAX_FORM_OVERHEAD_BYTES = 4096

type _TrialAnswers = dict[str, str | dict[str, str] | None]
"""The answers of a trial by item id, in order. None is a skip."""

router = web.create_page_router(f"{HOME_PATH}/banks", [Depends(require_teacher)])


@router.get("")
def list_banks(service: ServiceDependency, owner_id: TeacherDependency) -> Response:
    """Render the served banks, and the form that uploads one."""
    return _render_bank_list(service, owner_id)


@router.post("", max_body_size=MAX_UPLOAD_BYTES + _MAX_FORM_OVERHEAD_BYTES)
async def upload_bank(
    request: Request, service: ServiceDependency, owner_id: TeacherDependency
) -> Response:
    """Serve the form's `file` under its `name`, by default the file's, and show its check."""
    # A declared form parameter would make FastAPI read the file before it checks the login.
    async with request.form(max_files=1, max_fields=1) as form:
        upload = form.get("file")
        if not isinstance(upload, UploadFile):
            raise BankError("Choose a file to upload")
        file = BankFile(await upload.read(), upload.filename or "", upload.content_type or "")
        typed_name = str(form.get("name", "")).strip()
    name = typed_name or PurePosixPath(file.filename).stem
    try:
        stored = await store_upload(service, owner_id, name, file)
    except (BankError, ConflictError, PolicyError, JobError) as error:
        faults = str(error).splitlines()
        return await run_in_threadpool(_render_bank_list, service, owner_id, faults, typed_name)
    return await _render_bank(service, owner_id, stored.version, stored.notices)


@router.get("/check")
async def show_bank(
    service: ServiceDependency, owner_id: TeacherDependency, name: Name
) -> Response:
    """Render a served bank's check, and the forms that try it and assign it."""
    version, _ = await run_in_threadpool(service.resolve_bank, owner_id, name)
    return await _render_bank(service, owner_id, version, [])


@router.post("/withdraw")
def withdraw_bank(
    service: ServiceDependency, owner_id: TeacherDependency, name: Annotated[Name, Form()]
) -> Response:
    """Stop serving an uploaded bank."""
    service.banks.withdraw_bank(owner_id, name)
    return web.redirect_to(router.prefix)


@router.get("/try")
def start_trial(
    service: ServiceDependency,
    owner_id: TeacherDependency,
    bank_and_topic: Annotated[str, Query(alias="test")],
) -> Response:
    """Render the first question of a trial, whose state is in its form and is never stored."""
    session = _create_trial(service, owner_id, bank_and_topic, secrets.randbits(48))
    return _render_trial(session)


async def _read_form(request: Request) -> FormData:
    return await request.form()


@router.post("/try")
def continue_trial(
    service: ServiceDependency,
    owner_id: TeacherDependency,
    *,
    bank_and_topic: Annotated[str, Query(alias="test")],
    seed: Annotated[int, Form()],
    answers: Annotated[Json[_TrialAnswers], Form()],
    form: Annotated[FormData, Depends(_read_form)],
) -> Response:
    """Replay a trial's earlier `answers`, record the form's, and render what follows."""
    session = _create_trial(service, owner_id, bank_and_topic, seed)
    for item_id, answer in answers.items():
        session.next_item()
        session.answer(item_id, Mark.SKIPPED if answer is None else answer)
    if item := session.next_item():
        event = parse_answer_form(form)
        try:
            check_typed_answer(item, event)
            session.record(event)
        except AnswerError as error:
            return _render_trial(session, str(error))
    return _render_trial(session)


def _render_bank_list(
    service: Service, owner_id: str, faults: list[str] | None = None, name: str = ""
) -> Response:
    return web.render_page(
        "teacher/banks.html",
        HTTPStatus.UNPROCESSABLE_CONTENT if faults else HTTPStatus.OK,
        bank_names=list(service.list_served_versions(owner_id)),
        uploaded_versions=service.banks.list_uploaded_versions(owner_id),
        stored_bytes=service.banks.count_uploaded_bytes(owner_id),
        quota_bytes=UPLOAD_QUOTA_BYTES,
        max_upload_bytes=MAX_UPLOAD_BYTES,
        faults=faults,
        name=name,
    )


async def _render_bank(
    service: Service, owner_id: str, version: str, notices: list[str]
) -> Response:
    check = await check_version(service, version)

    def render_page() -> Response:
        bank = service.banks.get_bank(version)
        return web.render_page(
            "teacher/bank.html",
            bank=bank,
            images=bank.images,
            check=check.data,
            error_rate_table=check.error_rate_table,
            notices=notices,
            assignment_fault=find_assignment_fault(bank),
            is_uploaded=bank.name in service.banks.list_uploaded_versions(owner_id),
            topics_by_bank={bank.name: bank.topics},
            request_id=generate_secret(),
        )

    return await run_in_threadpool(render_page)


def _create_trial(service: Service, owner_id: str, bank_and_topic: str, seed: int) -> Session:
    """Return a session on a served bank, or on one of its topics."""
    bank_name, topic = split_bank_and_topic(bank_and_topic)
    bank = service.banks.get_bank(*service.resolve_bank(owner_id, bank_name, topic))
    return Session(bank, service.policy, seed=seed)


def _render_trial(session: Session, notice: str = "") -> Response:
    """Render the pending item as a student sees it, or else the result."""
    bank = session.bank
    context: dict[str, Any] = {"item": None}
    if item := session.next_item():
        answers = {
            item_id: None if answer is Mark.SKIPPED else answer
            for item_id, answer in session.answers.items()
        }
        context.update(item=ItemResponse.model_validate(item), answers=json.dumps(answers))
    else:
        result = session.result()
        context.update(result_text=describe_result(bank, result), advice=get_advice(bank, result))
    return web.render_page(
        "teacher/trial.html",
        bank_name=bank.name,
        images=bank.images,
        seed=session.seed,
        question_number=session.length + 1,
        notice=notice,
        **context,
    )
