"""The column `option digest`, which identifies an answer after its item's options are reordered.

A spreadsheet would alter the option's text itself, as in `0.50` or `1/2`.
"""

import hashlib
import json
from collections.abc import Sequence

import numpy as np
from attrs import evolve

from diagnose.formats.responses.answer_codes import AnswerCells
from diagnose.formats.tabular.sheet import Sheet
from diagnose.schema.items import Item, Option


def compute_option_digests(observables: Sequence[Item]) -> dict[tuple[str, str], str]:
    """Return the digest of each choice's id and text, by the ids of its observable and itself."""
    return {
        (observable.id, option.id): _hash_option(option.id, option.text)
        for observable in observables
        for option in _get_choices(observable)
    }


def translate_option_ids(
    sheet: Sheet, groups: Sequence[AnswerCells], digest_column: int, observables: Sequence[Item]
) -> Sheet:
    """Replace each option id with the id that the chosen text has now.

    An id is kept unless its digest matches another option's text. It therefore survives
    rewording, and can be corrected by hand.

    Args:
        sheet: A sheet with one row per answer.
        groups: The cells of each observable.
        digest_column: The index of the column of `compute_option_digests`.
        observables: Those of the scoring bank.
    """
    cells = sheet.cells.copy()
    string_indices = {text: index for index, text in enumerate(sheet.strings)}
    for group in groups:
        options = _get_choices(observables[group.observable_index])
        old_indices = sheet.cells[group.rows, group.column]
        digest_indices = sheet.cells[group.rows, digest_column]
        for old_index, digest_index in set(
            zip(old_indices.tolist(), digest_indices.tolist(), strict=True)
        ):
            old_id = sheet.strings[old_index]
            new_ids = [
                option.id
                for option in options
                if _hash_option(old_id, option.text) == sheet.strings[digest_index]
            ]
            if new_ids and old_id not in new_ids:
                is_match = (old_indices == old_index) & (digest_indices == digest_index)
                new_index = string_indices.setdefault(new_ids[0], len(string_indices))
                current_indices = cells[group.rows, group.column]
                cells[group.rows, group.column] = np.where(is_match, new_index, current_indices)
    return evolve(sheet, cells=cells, strings=list(string_indices))


def _get_choices(item: Item) -> list[Option]:
    """Return the options that a student can recognize by their text."""
    return [] if item.is_typed else [option for option in item.options if option.text]


def _hash_option(option_id: str, text: str) -> str:
    """Return a short digest. Its prefix keeps a spreadsheet from reading it as a number."""
    return "x" + hashlib.sha256(json.dumps([option_id, text]).encode()).hexdigest()[:10]
