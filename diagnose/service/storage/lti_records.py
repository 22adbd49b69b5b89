"""The typed values of the LTI tables. Field names are the keys of the tables' columns."""

from typing import NamedTuple

COURSE_OWNER_PREFIX = "course:"


def build_owner_prefix(platform_id: str) -> str:
    """Return the prefix of the owner ids of a platform's courses."""
    return f"{COURSE_OWNER_PREFIX}{platform_id}:"


class PlatformRecord(NamedTuple):
    """A registered platform. `lti.registration.PlatformRegistration` describes the fields."""

    id: str
    name: str
    issuer: str
    client_id: str
    deployment_ids: str
    authorization_url: str
    token_url: str
    key_set_url: str
    other_origins: str


class Completion(NamedTuple):
    """A finished session that the platform's gradebook has not yet acknowledged.

    Attributes:
        session_serial: The session's primary key.
        user_id: The platform's id for the student.
        line_item_url: The gradebook column.
        send_at: The time from which the next attempt to send is due.
        send_count: The number of earlier attempts to send.
        started_at: The time at which the session was created.
        finished_at: The time at which it finished.
    """

    session_serial: int
    user_id: str
    line_item_url: str
    send_at: int
    send_count: int
    started_at: int
    finished_at: int


class Backlog(NamedTuple):
    """The number of completions that could not be sent, and the error of one of them."""

    completion_count: int
    error: str | None
