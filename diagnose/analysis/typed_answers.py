"""The typed answers that an item does not list, grouped by value."""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from diagnose.engine.responses import Responses
from diagnose.schema.items import OTHER_ANSWER


def group_unlisted_answers(responses: Responses, column: int) -> dict[str, list[int]]:
    """Return the rows that gave each unlisted value of one observable, by its commonest form.

    The result is empty if the observable is not typed, or if the texts were not kept.
    """
    item = responses.bank.observables[column]
    if not item.is_typed or responses.texts is None:
        return {}
    other_code = [option.id for option in item.options].index(OTHER_ANSWER)
    rows = np.flatnonzero(responses.codes[:, column] == other_code)
    rows_by_form = defaultdict[str, list[int]](list)
    for row, text in zip(rows.tolist(), responses.texts[rows, column].tolist(), strict=True):
        if text and text != OTHER_ANSWER:
            rows_by_form[text.strip()].append(row)
    forms_by_value = defaultdict[Hashable, list[str]](list)
    for form in rows_by_form:
        forms_by_value[item.answer_matcher.get_value(form)].append(form)
    groups = {}
    for forms in forms_by_value.values():
        commonest_form = max(forms, key=lambda form: len(rows_by_form[form]))
        groups[commonest_form] = [row for form in forms for row in rows_by_form[form]]
    return groups


def count_unlisted_answers(responses: Responses, column: int) -> list[tuple[str, int]]:
    """Return the form and the row count of each group of `group_unlisted_answers`."""
    return [(form, len(rows)) for form, rows in group_unlisted_answers(responses, column).items()]
