"""Detection of the header among the first rows of a table, which may start with titles."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

MAX_TITLE_ROWS = 30
"""The number of non-empty rows that are searched for the header."""

_MIN_HEADER_WIDTH = 3

type HeadingPredicate = Callable[[str], bool]
"""Returns whether a cell text is a heading that the caller recognizes."""


class HeaderScore(NamedTuple):
    """The evidence that a row is the header. A greater tuple is stronger evidence."""

    known_heading_count: int = 0
    width: int = 0


def detect_header(
    rows: Sequence[Sequence[str]], is_known_heading: HeadingPredicate
) -> tuple[int, HeaderScore]:
    """Find the header row.

    It is the first row that has over half as many known headings as the best row, or that has too
    many distinct cells to be a title.

    Args:
        rows: The first non-empty rows of a table.
        is_known_heading: Recognizes the expected headings.

    Returns:
        The header's index in `rows` and its score, or 0 and a zero score if no row qualifies.
    """
    is_known = functools.cache(is_known_heading)
    distinct_texts = [set(row) - {""} for row in rows]
    max_width = max(map(_measure_width, rows), default=0)
    if rows and len(distinct_texts[0]) >= max(max_width, _MIN_HEADER_WIDTH):
        # The first row is full whatever the other rows' scores, which are slow to compute.
        return 0, HeaderScore(sum(map(is_known, distinct_texts[0])), max_width)
    scores = [
        HeaderScore(sum(map(is_known, texts)), _measure_width(row))
        for row, texts in zip(rows, distinct_texts, strict=True)
    ]
    best_count, best_width = max(scores, default=HeaderScore())
    for index, (texts, score) in enumerate(zip(distinct_texts, scores, strict=True)):
        has_enough_headings = best_count == 0 or 2 * score.known_heading_count > best_count
        is_wide_enough = score.width >= min(best_width, _MIN_HEADER_WIDTH)
        is_full_row = len(texts) >= max(best_width, _MIN_HEADER_WIDTH)
        if (has_enough_headings and is_wide_enough) or is_full_row:
            return index, score
    return 0, HeaderScore()


def _measure_width(row: Sequence[str]) -> int:
    """Return the 1-based position of the last non-empty cell."""
    return max((position for position, text in enumerate(row, 1) if text), default=0)
