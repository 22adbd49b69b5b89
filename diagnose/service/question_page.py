"""The page that shows a student one question, and the form that it submits.

The student's token is a hidden field of the form, and each submission is answered with the next
page. No URL gives access to a test, and the page works where cookies are blocked.
"""

from typing import Any, NamedTuple
from urllib.parse import unquote

from fastapi import Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from diagnose.engine.event_log import Event
from diagnose.errors import AnswerError, ConflictError
from diagnose.reports.text import describe_result, get_advice
from diagnose.schema.answers import Answer, Mark
from diagnose.schema.items import Item
from diagnose.schema.matching import MAX_ANSWER_LENGTH
from diagnose.service import students, web
from diagnose.service.schemas import ItemResponse
from diagnose.service.snapshots import SessionSnapshot
from diagnose.service.state import Service

_PART_FIELD_PREFIX = "part "

_CONFLICT_NOTICE = "You had already answered that question, so your first answer stands."
_FINISHED_NOTICE = "The test had already ended, so that answer was not saved."
_INVALID_ANSWER_NOTICE = "That answer could not be saved. Check it, or skip the question."
_MALFORMED_NOTICES = {
    "number": "Type just a number, such as 12, -0.5, 3/4 or 1 1/2.",
    "text": f"Type an answer of up to {MAX_ANSWER_LENGTH:,} characters, or skip the question.",
}


class MalformedAnswerError(AnswerError):
    """Typed text is not of the item's answer type. The message is for the student."""


class Submission(NamedTuple):
    """The outcome of a question form.

    Attributes:
        snapshot: The session afterwards.
        token: The student's token, which has been verified.
        notice: Why the answer was not stored, for the student; otherwise empty.
        typed: The refused answer by item or part id, to fill the form with again.
    """

    snapshot: SessionSnapshot
    token: str
    notice: str = ""
    typed: frozendict[str, str] = frozendict()


def render_question_page(
    service: Service, snapshot: SessionSnapshot, token: str, *, action: str, **context: Any
) -> Response:
    """Render the pending item, or the closing page. It blocks.

    Args:
        service: The worker's service.
        snapshot: The session.
        token: The student's token.
        action: The URL that the form is submitted to.
        **context: Further variables of test.html, such as a `Submission`'s `notice` and `typed`.
    """
    record = snapshot.record
    bank = snapshot.session.bank
    # The template receives the API's projection of the item, which has no keys or listed answers.
    item = ItemResponse.model_validate(snapshot.pending_item) if snapshot.pending_item else None
    variables: dict[str, Any] = {
        "name": record.examinee,
        "item": item,
        "images": bank.images,
        "question_number": snapshot.answer_count + 1,
        "token": token,
        "action": action,
        "notice": "",
        "typed": {},
        "can_hand_over": False,
        "resume_code": "",
        "result_text": "",
    }
    has_class_result = item is None and record.class_id is not None
    if (
        has_class_result
        and service.classes.get_class(record.owner_id, str(record.class_id)).shows_results
    ):
        result = snapshot.session.result()
        variables["result_text"] = describe_result(bank, result)
        variables["advice"] = get_advice(bank, result)
    return web.render_page("test.html", **variables | context)


async def submit_question_form(service: Service, session_id: str, form: FormData) -> Submission:
    """Store the form's answer, unless it is refused. A form with no `item` only reads the session.

    Raises:
        AuthenticationError: If the form's `token` is not the session's, or there is no session.
    """
    token = str(form.get("token", ""))
    if "item" not in form:
        snapshot = await run_in_threadpool(students.get_student_session, service, session_id, token)
        return Submission(snapshot, token)
    event = parse_answer_form(form)

    def authorize_answer(current: SessionSnapshot) -> None:
        students.authorize_answer(current, token, event)
        if current.pending_item and current.pending_item.id == event.item:
            check_typed_answer(current.pending_item, event)

    try:
        with students.hide_missing_session():
            manager = service.session_manager
            return Submission(
                await manager.record_event(session_id, event, authorize_answer), token
            )
    except AnswerError as error:
        snapshot = await run_in_threadpool(students.get_student_session, service, session_id, token)
        if isinstance(error, ConflictError):
            is_answered = event.item in snapshot.session.answers or snapshot.pending_item
            return Submission(
                snapshot, token, _CONFLICT_NOTICE if is_answered else _FINISHED_NOTICE
            )
        notice = str(error) if isinstance(error, MalformedAnswerError) else _INVALID_ANSWER_NOTICE
        return Submission(snapshot, token, notice, _get_field_values(event))


def parse_answer_form(form: FormData) -> Event:
    """Convert the fields of question.html to an event.

    Ids are percent-encoded in the form, because browsers rewrite line breaks in its fields.
    """
    part_answers = {}
    for field_name, value in form.items():
        if field_name.startswith(_PART_FIELD_PREFIX):
            kind, _, part_id = field_name.removeprefix(_PART_FIELD_PREFIX).partition(" ")
            part_answers[unquote(part_id)] = _decode_field(kind, str(value))
    answer: Answer
    if "skip" in form:
        answer = Mark.SKIPPED
    elif part_answers:
        answer = part_answers
    else:
        kind = "text" if "text" in form else "option"
        answer = _decode_field(kind, str(form.get(kind, "")))
    return Event("answered", unquote(str(form.get("item", ""))), answer)


def check_typed_answer(item: Item, event: Event) -> None:
    """Raise `MalformedAnswerError` if text in `event` cannot be an answer to `item`."""
    values = _get_field_values(event)
    for part in item.observables:
        text = values.get(part.id)
        if part.is_typed and text is not None and not part.answer_matcher.is_well_formed(text):
            raise MalformedAnswerError(_MALFORMED_NOTICES[part.answer_type])


def _decode_field(kind: str, value: str) -> str:
    return value if kind == "text" else unquote(value)


def _get_field_values(event: Event) -> frozendict[str, str]:
    """Return an event's option ids and typed texts, by item or part id."""
    if isinstance(event.answer, str):
        return frozendict({event.item: event.answer})
    if isinstance(event.answer, Mark) or event.answer is None:
        return frozendict()
    return frozendict(event.answer)
