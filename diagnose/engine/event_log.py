"""A session's event log, and its saved form: versioned JSON that holds ids, never indices."""

import json
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from diagnose.errors import SessionError
from diagnose.schema.answers import Answer, Mark, decode_answer
from diagnose.schema.items import Item

FORMAT_NAME = "diagnose-session"
FORMAT_VERSION = 2
MAX_SAVED_LENGTH = 50_000_000

_FIELD_TYPES: dict[str, Any] = {
    "bank": str,
    "fingerprint": str,
    "policy": dict,
    "seed": int,
    "examinee": int,
    "prior": dict | None,
    "finished": bool,
    "events": list,
}
_MARK_VALUES = tuple(mark.value for mark in Mark)


class Event(NamedTuple):
    """One entry in a session's log.

    Attributes:
        kind: "issued", "answered" or "revised".
        item: The item's id.
        answer: The answer, unless the item is being issued.
        reason: Why the selector chose an issued item.
        utility: The selector's utility for an issued item.
    """

    kind: Literal["issued", "answered", "revised"]
    item: str
    answer: Answer | None = None
    reason: str = ""
    utility: float = 0.0

    def to_dict(self) -> dict[str, Any]:
        """Return the event as JSON data."""
        data: dict[str, Any] = {"event": self.kind, "item": self.item}
        if self.kind == "issued":
            return data | {"why": self.reason, "worth": self.utility}
        if isinstance(self.answer, Mark):
            return data | {"mark": self.answer.value}
        return data | {"answer": self.answer}

    @classmethod
    def from_dict(cls, data: Any) -> Event:
        """Return the event that `to_dict` wrote, or raise a `SessionError`."""
        if isinstance(data, dict) and isinstance(item := data.get("item"), str):
            match data.get("event"), data.get("answer"), data.get("why"), data.get("worth"):
                case "issued", _, str() as reason, float() as utility:
                    return cls("issued", item, None, reason, utility)
                case "answered" | "revised" as kind, str() | dict() as answer, _, _:
                    return cls(kind, item, answer)
                case "answered" | "revised" as kind, _, _, _ if data.get("mark") in _MARK_VALUES:
                    return cls(kind, item, Mark(data["mark"]))
        raise SessionError(f"The saved session has a damaged event, {data!r:.120}")


def get_logged_answer(item: Item, answer: Answer, code: int) -> Answer:
    """Return the canonical form of an answer with this `code`, which keeps whatever was typed."""
    if code < 0:
        return decode_answer(item, code)
    if item.parts and isinstance(answer, Mapping):
        answered_ids = (part.id for part in item.parts if isinstance(answer.get(part.id), str))
        return {part_id: str(answer[part_id]) for part_id in answered_ids}
    return str(answer)


def serialize_session(header: dict[str, Any], events: list[Event]) -> str:
    """Return the saved form of a session."""
    document = {"format": FORMAT_NAME, "version": FORMAT_VERSION, **header}
    document["events"] = [event.to_dict() for event in events]
    return json.dumps(document, allow_nan=False, separators=(",", ":"))


def parse_session(text: str | bytes) -> tuple[dict[str, Any], list[Event]]:
    """Return the header and the events of a saved session.

    Raises:
        SessionError: If `text` is not a saved session in a supported version.
    """
    try:
        if len(text) > MAX_SAVED_LENGTH:
            raise ValueError(f"it is over the limit of {MAX_SAVED_LENGTH:,} characters")
        document = json.loads(text)
    except (ValueError, TypeError, RecursionError) as error:
        raise SessionError(
            f"The saved session cannot be read: {error}; "
            "pass the text that Session.to_json() returned"
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT_NAME:
        raise SessionError("This is not a saved session; pass what Session.to_json() returned")
    if document.get("version") == 1:  # it did not record the end of a test
        document |= {"version": 2, "finished": False}
    if document.get("version") != FORMAT_VERSION:
        raise SessionError(
            f"The session was saved in format version {document.get('version')!r:.20}, and this "
            f"release reads versions 1 to {FORMAT_VERSION}; upgrade diagnose"
        )
    for key, expected_type in _FIELD_TYPES.items():
        if key not in document or not isinstance(document[key], expected_type):
            raise SessionError(f"The saved session's {key!r} is missing or damaged")
    return document, [Event.from_dict(event) for event in document["events"]]
