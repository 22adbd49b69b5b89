"""The TOML form of a bank. Its keys are the attrs fields of the bank's records and of its model."""

from collections.abc import Mapping
from typing import Any

import attrs
from attrs import evolve, frozen

from diagnose.errors import BankError, Fault, suggest_name
from diagnose.formats.documents import (
    DocumentError,
    find_unknown_keys,
    get_field_keys,
    parse_document,
    structure_document,
)
from diagnose.formats.toml_writer import format_document, format_section, get_explicit_fields
from diagnose.models.bank import Bank
from diagnose.models.base import MODEL_KINDS, MeasurementModel
from diagnose.schema.hypotheses import Hypothesis
from diagnose.schema.images import Image
from diagnose.schema.items import Item
lazy from diagnose.components.registry import load_plugins

FORMAT_VERSION = 2

_FORMAT_1_KEYS = frozenset(
    """advice after applies calibrated chances cluster co_occurring consistency consistency_weights
    correct cost count_weights cuts description evidence excludes hypotheses id items keys levels
    mean name no_misconception no_pattern options parents parts paths prior profiles pull requires
    sd skills symbol table text theta topic values""".split()  # noqa: SIM905
)
"""A bank that uses no other key is written as format 1, since the service's version of a bank is a
digest of its text, and an upgrade must not change it."""


@frozen
class _CommonFields:
    """The keys of every kind of bank. All other keys belong to the model."""

    items: tuple[Item, ...]
    hypotheses: tuple[Hypothesis, ...] = ()
    name: str = ""
    description: str = ""
    calibrated: str = ""
    images: Mapping[str, Image] = frozendict()


def parse_bank(text: str, source: str = "", default_name: str = "") -> Bank:
    """Parse a bank of any registered kind.

    Args:
        text: A TOML document.
        source: The location to report in faults, such as the file's path.
        default_name: The bank's name, if the document gives none.

    Returns:
        The validated bank.

    Raises:
        BankError: With every unknown key and invalid type, or else every validation fault.
    """
    try:
        common_fields, model = _structure_bank(parse_document(text, FORMAT_VERSION))
        common_fields = evolve(common_fields, name=common_fields.name or default_name)
        return Bank(model=model, **attrs.asdict(common_fields, recurse=False))
    except DocumentError as error:
        raise BankError(*(Fault(message, location=source) for message in error.args)) from None
    except BankError as error:
        raise BankError(*(evolve(fault, location=source) for fault in error.faults)) from None


def _structure_bank(document: dict[str, Any]) -> tuple[_CommonFields, MeasurementModel]:
    """Convert a document to the common fields and the model, collecting the errors of both."""
    kind = document.pop("model", "skills" if "skills" in document else "keyed")
    if isinstance(kind, str) and kind not in MODEL_KINDS:
        load_plugins()
    if not isinstance(kind, str) or kind not in MODEL_KINDS:
        suggestion = suggest_name(kind, MODEL_KINDS)
        raise DocumentError(f"model: there is no model {kind!r:.40}; {suggestion}")
    keys_by_class = {
        cls: get_field_keys(cls).values() for cls in (_CommonFields, MODEL_KINDS[kind])
    }
    known_keys = ["format", "model", *(key for keys in keys_by_class.values() for key in keys)]
    messages = list(find_unknown_keys(document, known_keys))
    instances: list[Any] = []
    for cls, keys in keys_by_class.items():
        table = {key: document[key] for key in keys if key in document}
        try:
            instances.append(structure_document(table, cls))
        except DocumentError as error:
            messages += error.args
    if messages:
        raise DocumentError(*messages)
    common_fields, model = instances
    return common_fields, model


def _needs_format_2(value: object) -> bool:
    """Return whether a record, or any that it contains, sets a key that format 1 lacks."""
    if isinstance(value, tuple):
        return any(map(_needs_format_2, value))
    if not attrs.has(type(value)):
        return False
    fields = get_explicit_fields(value)
    return not _FORMAT_1_KEYS.issuperset(fields) or _needs_format_2(tuple(fields.values()))


def serialize_bank(bank: Bank) -> str:
    """Serialize a bank, omitting default values and whatever its model completes on loading.

    Args:
        bank: A bank of any registered kind.

    Returns:
        A TOML document, for which `parse_bank` returns an equal bank.

    Raises:
        BankError: If the model's class is not registered, or TOML cannot represent a field.
    """
    if type(bank.model) not in MODEL_KINDS.values():
        raise BankError(
            f"Cannot save the bank: {type(bank.model).__name__} is not a registered model; "
            "set a unique `kind` on the class"
        )
    items, hypotheses = bank.model.abbreviate_bank(bank.items, bank.hypotheses)
    common_fields = _CommonFields(
        tuple(items), tuple(hypotheses), bank.name, bank.description, bank.calibrated
    )
    images = _format_images(bank)
    document = {
        "format": FORMAT_VERSION if images or _needs_format_2((common_fields, bank.model)) else 1,
        "model": bank.model.kind,
        **get_explicit_fields(common_fields),
        **get_explicit_fields(bank.model),
    }
    document["items"] = document.pop("items")  # The longest section goes last.
    try:
        return format_document(document) + images
    except TypeError as error:
        raise BankError(f"Cannot save the {bank.model.kind} bank: {error}") from None


def _format_images(bank: Bank) -> str:
    """Return the `[images]` table, with the images that the bank's texts refer to."""
    names = sorted(bank.images.keys() & bank.find_image_names()) if bank.images else []
    return format_section("images", {name: bank.images[name].data_url for name in names})
