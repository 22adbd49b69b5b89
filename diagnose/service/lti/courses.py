"""Maps a launch to the service's records: a course is an owner, and an activity is a class."""

import json
from typing import NamedTuple

from diagnose.errors import ConflictError
from diagnose.service.assignments import resolve_assignment
from diagnose.service.errors import NotFoundError
from diagnose.service.lti.messages import Launch, build_refusal, clean_label
from diagnose.service.lti.tool import Tool
from diagnose.service.security import generate_secret, hash_secret
from diagnose.service.sessions import Idempotency
from diagnose.service.snapshots import SessionSnapshot
from diagnose.service.storage.lti_records import PlatformRecord, build_owner_prefix
from diagnose.service.storage.records import ClassRecord, ClassSummary


class CourseSummary(NamedTuple):
    """What is stored for a course. `platform_name` is empty if its platform has been removed."""

    owner_id: str
    platform_name: str
    class_summaries: list[ClassSummary]
    bank_names: list[str]


def summarize_courses(tool: Tool) -> list[CourseSummary]:
    """Return a summary of each course that has data, grouped by platform."""
    platforms = tool.repository.list_platforms()
    names_by_prefix = {build_owner_prefix(platform.id): platform.name for platform in platforms}
    return [
        CourseSummary(
            owner_id,
            names_by_prefix.get(owner_id[: owner_id.rindex(":") + 1], ""),
            tool.service.classes.list_classes(owner_id),
            list(tool.service.banks.list_uploaded_versions(owner_id)),
        )
        for owner_id in tool.repository.list_course_ids()
    ]


def derive_owner_id(platform: PlatformRecord, launch: Launch) -> str:
    """Return the owner of the launch's course. A context id is unique only in its deployment."""
    course_digest = hash_secret(json.dumps([launch.deployment_id, launch.context.id]))
    return build_owner_prefix(platform.id) + course_digest


def format_test_title(bank_name: str, topic: str) -> str:
    """Return the name of a bank, or of one of its topics, for display."""
    return f"{bank_name}: {topic}" if topic else bank_name


def ensure_class(tool: Tool, platform: PlatformRecord, launch: Launch) -> ClassRecord:
    """Return the class of the launched activity, which its first launch creates.

    An activity gets a new class if its bank or topic is changed.

    Raises:
        AuthorizationError: If the launch names no activity.
        NotFoundError: If the activity names no bank.
        BankError: If the class is new, and its bank or topic is not served to the course.
    """
    if launch.resource_link is None:
        raise build_refusal("the resource_link claim is missing")
    bank_name = launch.selection.bank
    if not bank_name:
        raise NotFoundError(
            "No test has been chosen for this activity. Its teacher can choose one in the "
            "activity's settings."
        )
    service = tool.service
    owner_id = derive_owner_id(platform, launch)
    requested_topic = launch.selection.topic or ""
    activity_id = hash_secret(
        json.dumps([owner_id, launch.resource_link.id, bank_name, requested_topic])
    )
    class_id = tool.repository.find_activity_class(activity_id)
    if class_id is None:
        topic = resolve_assignment(service, owner_id, bank_name, requested_topic)
        activity_title = launch.resource_link.title or format_test_title(bank_name, topic)
        title = clean_label(", ".join(filter(None, [launch.context.title, activity_title])))
        record = service.classes.create_class(
            owner_id, title, bank_name, topic, request_id=activity_id
        )
        # A launch needs no class code, and a student who typed one would not be authenticated.
        service.classes.update_class(record, is_open=False)
        class_id = tool.repository.store_activity(activity_id, record.id)
    return service.classes.get_class(owner_id, class_id)


def open_attempt(
    tool: Tool, platform: PlatformRecord, launch: Launch
) -> tuple[SessionSnapshot, str]:
    """Return the student's one session in the activity, and a token that replaces earlier ones."""
    service = tool.service
    class_record = ensure_class(tool, platform, launch)
    owner_id = class_record.owner_id
    idempotency = Idempotency(json.dumps([class_record.id, launch.user_id]), generate_secret())
    try:
        snapshot, token = service.start_session(
            owner_id,
            class_record.bank_name,
            class_record.topic,
            launch.display_name,
            class_id=class_record.id,
            idempotency=idempotency,
        )
    except ConflictError:  # An earlier launch, with another secret, created the session.
        stored_session = service.session_manager.find_session_by_request_key(owner_id, idempotency)
        if stored_session is None:
            raise NotFoundError("Your teacher has just deleted this test.") from None
        session_id = stored_session.record.id
        token = generate_secret()
        service.session_manager.replace_token(session_id, token)
        snapshot = service.session_manager.load_session(session_id)
    serial = snapshot.record.serial
    tool.repository.store_attempt(serial, platform.id, launch.user_id, launch.line_item_url)
    return snapshot, token
