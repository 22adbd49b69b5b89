"""What the API returns of a session, as data that conforms to `schemas`.

The data is not validated, which would cost as much as scoring the answer.
"""

import json
from typing import Any

from diagnose.engine.result import Result
from diagnose.models.bank import Bank
from diagnose.schema.items import Item
from diagnose.schema.rich_text import find_image_references
from diagnose.service.schemas import ItemResponse, ResultResponse
from diagnose.service.snapshots import SessionSnapshot
from diagnose.service.storage.records import convert_timestamp

IMAGE_PATH = "/banks/{version}/images/{digest}"

_RESULT_ATTRIBUTES = [
    name for name in ResultResponse.model_fields if name not in ("names", "advice")
]


def build_student_view(snapshot: SessionSnapshot) -> dict[str, Any]:
    """Return the fields of `StudentSessionResponse`."""
    return {
        "id": snapshot.record.id,
        "item": _get_item(snapshot),
        "answered": snapshot.answer_count,
    }


def build_host_view(snapshot: SessionSnapshot) -> dict[str, Any]:
    """Return the fields of `HostSessionResponse`."""
    record = snapshot.record
    result = snapshot.result or snapshot.session.result()
    return build_student_view(snapshot) | {
        "result": _build_result(snapshot.session.bank, result),
        "bank": snapshot.session.bank.name,
        "version": record.bank_version,
        "topic": record.topic or None,
        "examinee": record.examinee,
        "began": convert_timestamp(record.started_at),
        "metadata": json.loads(record.metadata) if record.metadata else None,
    }


def _get_item(snapshot: SessionSnapshot) -> ItemResponse | None:
    """Return the projection of the pending item, which is cached with the bank."""
    item = snapshot.pending_item
    if item is None:
        return None
    bank = snapshot.session.bank
    version = snapshot.record.bank_version
    key = ItemResponse, version, item.id
    return bank.space.get_or_compute(key, lambda: _project_item(bank, version, item))


def _project_item(bank: Bank, version: str, item: Item) -> ItemResponse:
    """Project an item, with the images that the projection's texts refer to."""
    response = ItemResponse.model_validate(item)
    response.images = {
        reference.name: IMAGE_PATH.format(version=version, digest=image.digest)
        for part in (response, *response.parts)
        for element in (part, *part.options)
        for reference in find_image_references(element.text)
        if (image := bank.images.get(reference.name))
    }
    return response


def _build_result(bank: Bank, result: Result) -> dict[str, Any]:
    """Return `result`, with the name and advice of each finding."""
    texts = bank.space.get_or_compute(_list_subject_texts, lambda: _list_subject_texts(bank))
    return {name: getattr(result, name) for name in _RESULT_ATTRIBUTES} | texts


def _list_subject_texts(bank: Bank) -> dict[str, dict[str, str]]:
    subjects = bank.subjects.values()
    return {
        "names": {subject.id: subject.display_name for subject in subjects},
        "advice": {subject.id: subject.advice for subject in subjects if subject.advice},
    }
