"""Cells of typed items that hold a placeholder, such as `absent`, instead of an answer.

Any text is a possible typed answer, so a placeholder is recognized from all of a student's cells.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from diagnose.formats.names import ABSENCE_VALUES

MIN_REPETITION_COUNT = 3
"""The minimum number of equal cells that make an arbitrary text a placeholder."""

_DONT_KNOW_PATTERN = re.compile(r"\?|know|idea|sure|dunno|\b(idk|dk)\b")


class UnlistedCell(NamedTuple):
    """A typed cell that is malformed, or that holds text which no item of the bank lists."""

    observable_index: int
    text: str
    normalized_text: str
    is_malformed: bool


def find_placeholders(cells: Sequence[UnlistedCell], answer_count: int) -> set[UnlistedCell]:
    """Return the cells of one student that are no answers.

    Args:
        cells: The student's unlisted cells.
        answer_count: The number of items that the student answered, including `cells`.
    """
    texts = [cell.normalized_text for cell in cells]
    if 2 * len(cells) <= answer_count and ABSENCE_VALUES.isdisjoint(texts):
        return set()
    counts = Counter(texts)
    placeholders = set()
    for cell, text in zip(cells, texts, strict=True):
        is_absence = text in ABSENCE_VALUES and (cell.is_malformed or counts[text] > 1)
        # In a text item, a repeated text may be the student's own wrong answer.
        min_count = answer_count // 2 + 1 if cell.is_malformed else answer_count
        is_majority = counts[text] >= max(MIN_REPETITION_COUNT, min_count)
        # Among other answers, "don't know" is the student's own response, however frequent.
        is_response = counts[text] < answer_count and _DONT_KNOW_PATTERN.search(text)
        if is_absence or (is_majority and not is_response):
            placeholders.add(cell)
    non_answers = placeholders | {cell for cell in cells if cell.is_malformed}
    return non_answers if len(non_answers) == answer_count else placeholders
