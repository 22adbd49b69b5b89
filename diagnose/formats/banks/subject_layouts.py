"""Readers for the layouts with one row per subject: an inventory key, and subject fields."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from diagnose.formats.banks.builder import BankBuilder
from diagnose.formats.banks.cell_parsers import parse_number
from diagnose.formats.banks.cells import (
    Cell,
    find_role_column,
    get_column_cells,
    get_role_cells,
    has_role,
)
from diagnose.formats.headings import BANK_HEADINGS, LETTER_LABELS, NUMBER_LABELS, SUBJECT_ROLES
from diagnose.formats.names import (
    MISSING_VALUES,
    NameIndex,
    normalize_id,
    normalize_item_number,
    normalize_text,
)
from diagnose.formats.tabular.sheet import Sheet
from diagnose.schema.hypotheses import BUILTIN_HYPOTHESES

_CORRECT_ROW_PATTERN = re.compile(r"(correct|right)( answers?| options?)?|(answer )?key")
_PAIR_SEARCH_PATTERN = re.compile(r"\d ?[-:.=(]?[A-Za-z]\b|\w[:=]\w")
_PAIR_PATTERN = re.compile(r"(?:(.*\d)[-:.=(]?|(.+)[-:.=(])?([^\W\d_])\)?|(.+)[:=](\w+)")
_SPACED_SEPARATOR_PATTERN = re.compile(r" ?([:=(]) ?")
_TOKEN_PATTERN = re.compile(r"[^\s,;/&]*[^\s,;/&.]")
_MAX_TOKEN_LENGTH = 200

# `id` is the subject's id, unless one of the three headings before it is present.
_SUBJECT_ID_HEADINGS = (
    "hypothesis",
    "hypothesisid",
    "misconceptionid",
    "id",
    *BANK_HEADINGS["hypothesis"],
    *BANK_HEADINGS["name"],
)


class _KeyPair(NamedTuple):
    """An item id and an option label, both located at the cell that lists them."""

    item: Cell
    option: Cell


def find_pairs_column(sheet: Sheet) -> int | None:
    """Return the column that lists item-option pairs, or None if the sheet is no inventory key."""
    subject_column = sheet.find_column(_SUBJECT_ID_HEADINGS)
    item_column = sheet.find_column(heading for heading in BANK_HEADINGS["item"] if heading != "id")
    option_column = find_role_column(sheet, "option")
    if subject_column is None or has_role(sheet, "correct"):
        return None
    if item_column is not None and option_column is not None:
        return None
    candidates = [find_role_column(sheet, "options"), option_column]
    # Item ids such as 1a look like pairs, so an item column counts only after the subject column.
    if item_column is not None and item_column > subject_column:
        candidates.append(item_column)
    for column in candidates:
        if any(map(_PAIR_SEARCH_PATTERN.search, sheet.get_texts(column))):
            return column
    return None


def read_inventory_key(builder: BankBuilder, sheet: Sheet, *, can_add_items: bool) -> None:
    """Read one row per misconception, with pairs such as `1a, 4c`.

    A row named `correct` lists the correct options.
    """
    subject_cells = get_column_cells(sheet, sheet.find_column(_SUBJECT_ID_HEADINGS))
    pair_cells = get_column_cells(sheet, find_pairs_column(sheet))
    pairs = [pair for cell in pair_cells for pair in _parse_pairs(builder, cell)]
    pairs.sort(key=lambda pair: _make_natural_sort_key(pair.item.text))
    item_ids = builder.resolve_item_ids((pair.item for pair in pairs), can_add_items=can_add_items)
    _add_default_options(builder, [pair.option.text for pair in pairs])
    subject_ids_by_row = _read_key_subjects(builder, sheet, subject_cells)
    for item_id, pair in zip(item_ids, pairs, strict=True):
        if item_id is None or (option := builder.find_option(item_id, pair.option)) is None:
            continue
        subject_id = subject_ids_by_row.get(pair.item.row)
        if subject_id is None:
            option["correct"] = True
        elif subject_id not in option.get("keys", ()):
            option["keys"] = (*option.get("keys", ()), subject_id)


def _make_natural_sort_key(text: str) -> str:
    """Pad each number with zeros, so that `q2` sorts before `q10`."""
    return re.sub(r"\d+", lambda match: match[0].zfill(20), text)


def _read_key_subjects(builder: BankBuilder, sheet: Sheet, id_cells: list[Cell]) -> dict[int, str]:
    """Add an inventory key's misconceptions, and return their ids by row."""
    subject_ids = {}
    field_cells = {role: get_role_cells(sheet, role) for role in SUBJECT_ROLES}
    for row, cell in enumerate(id_cells):
        if not cell.text:
            builder.add_fault(cell, "the row names no misconception; name it, or delete the row")
        elif not _CORRECT_ROW_PATTERN.fullmatch(normalize_text(cell.text)):
            subject_ids[row] = builder.add_subject(cell.text, cell)
            for role, cells in field_cells.items():
                builder.set_subject_field(subject_ids[row], role, cells[row])
    return subject_ids


def _parse_pairs(builder: BankBuilder, cell: Cell) -> Iterator[_KeyPair]:
    """Parse `1a, 4c`, `2B,D; 5 A` or `q7:1`. A bare option letter belongs to the previous item."""
    item_id = ""
    unpaired_tokens: list[str] = []
    for token in _TOKEN_PATTERN.findall(_SPACED_SEPARATOR_PATTERN.sub(r"\1", cell.text)):
        match = _PAIR_PATTERN.fullmatch(token) if len(token) < _MAX_TOKEN_LENGTH else None
        if match:
            item_id = match[1] or match[2] or match[4] or item_id
        if match and item_id:
            unpaired_tokens = [unpaired for unpaired in unpaired_tokens if unpaired != item_id]
            yield _KeyPair(cell.with_text(item_id), cell.with_text(match[3] or match[5]))
        elif normalize_text(token) not in MISSING_VALUES and token != "and":
            item_id = token if normalize_item_number(token).isdecimal() else ""
            unpaired_tokens.append(token)
    for token in unpaired_tokens:
        message = f"expected an item and an option, such as 4c or q4:c, got {token!r:.40}"
        builder.add_fault(cell, message)


def _add_default_options(builder: BankBuilder, key_labels: Sequence[str]) -> None:
    """Give each item without options the labels from A, or 1, to the last that is used."""
    correct_labels = [cell.text for cell in builder.correct_option_cells.values()]
    used_labels = {normalize_text(normalize_id(label)) for label in [*key_labels, *correct_labels]}
    labels = LETTER_LABELS if used_labels.isdisjoint(NUMBER_LABELS) else NUMBER_LABELS
    option_count = max(
        (position for position, label in enumerate(labels, 1) if label in used_labels), default=0
    )
    for options in builder.options.values():
        if not options:
            options.update({label.upper(): {} for label in labels[:option_count]})


def read_subject_rows(builder: BankBuilder, sheet: Sheet) -> None:
    """Read subjects' names, descriptions, advice and priors, or a skills bank's profile priors."""
    id_cells = get_column_cells(sheet, sheet.find_column(_SUBJECT_ID_HEADINGS))
    if builder.is_qmatrix and has_role(sheet, "prior"):
        _read_profile_weights(builder, id_cells, get_role_cells(sheet, "prior"))
        return
    has_keys = not builder.is_qmatrix and not builder.has_probabilities
    known_ids = {*builder.subjects, *BUILTIN_HYPOTHESES} if has_keys else builder.subjects
    index = NameIndex((subject_id, subject_id) for subject_id in known_ids)
    subject_ids = [index.find_unique(cell.text) for cell in id_cells]
    for role in SUBJECT_ROLES:
        for subject_id, cell in zip(subject_ids, get_role_cells(sheet, role), strict=True):
            if subject_id is not None and cell.text:
                builder.set_subject_field(subject_id, role, cell)
    extra_cells = [
        cell for cell, subject_id in zip(id_cells, subject_ids, strict=True) if subject_id is None
    ]
    unlisted_ids = sorted(builder.subjects.keys() - subject_ids)
    if has_keys:
        _check_key_list(builder, extra_cells, unlisted_ids)
        return
    noun = "skill" if builder.is_qmatrix else "hypothesis"
    for cell in extra_cells:
        builder.add_unknown_name_fault(
            cell, f"{noun} in the bank called", unlisted_ids or builder.subjects
        )


def check_leading_subjects(builder: BankBuilder) -> None:
    """Compare the subjects listed above the items with the keys. Call it after all sheets."""
    listed_cells = builder.leading_subject_cells
    if not listed_cells:
        return
    used_ids = {key for option in builder.iter_options() for key in option.get("keys", ())}
    used_ids.update(key for item in builder.items.values() for key in item.get("applies", ()))
    extra_cells = [
        cell
        for subject_id, cell in listed_cells.items()
        if subject_id not in used_ids and subject_id not in BUILTIN_HYPOTHESES
    ]
    _check_key_list(builder, extra_cells, sorted(used_ids - listed_cells.keys()))


def _check_key_list(
    builder: BankBuilder, extra_cells: Sequence[Cell], unlisted_ids: Sequence[str]
) -> None:
    """Reject a list of misconceptions that is neither a superset nor a subset of the keys.

    Args:
        builder: Receives a fault for each of `extra_cells`.
        extra_cells: The listed ids that are no keys.
        unlisted_ids: The keys that are not listed.
    """
    if not unlisted_ids:
        return
    remedy = (
        "To rename an id, replace it in every cell that has it (Find and Replace). If this "
        "misconception is not used, delete its row"
    )
    for cell in extra_cells:
        builder.add_unknown_name_fault(cell, "option keyed to", unlisted_ids, remedy)


def _read_profile_weights(
    builder: BankBuilder, profile_cells: list[Cell], weight_cells: list[Cell]
) -> None:
    """Read the prior weight of each skill profile, such as 010."""
    skill_count = len(builder.subjects)
    expected = f"a profile with a 0 or a 1 for each of {', '.join(builder.subjects):.200}"
    for cell, weight_cell in zip(profile_cells, weight_cells, strict=True):
        profile = normalize_id(cell.text).zfill(skill_count)
        if not cell.text or profile.strip("01") or len(profile) > skill_count:
            builder.add_fault(cell, f"expected {expected}, got {cell.text!r:.40}")
        else:
            builder.set_field(
                builder.profile_weights, profile, weight_cell, parse_number, required=True
            )
