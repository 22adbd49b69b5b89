"""Conversion of cell values to clean text."""

import datetime
import functools
import re
from typing import Any

import numpy as np

from diagnose.schema.answers import Mark

_PADDING_PATTERN = re.compile(r"\A[\s\ufeff\u200b]+|(?<![\s\ufeff\u200b])[\s\ufeff\u200b]+\Z")
_FENCE_OR_TEXT_PREFIX_PATTERN = re.compile(r"\A```\w*\Z|\A'(?=\d[\d/ ]*\Z)")

# A spreadsheet that splits on another delimiter starts a cell after each of these characters.
_CELL_START = r"((?:\A|[;\t\r\n]) *+)"
_FORMULA_START = r"""(?=['"]*+[-=+@])"""
_FORMULA_PATTERN = re.compile(rf"{_CELL_START}{_FORMULA_START}")
_FIRST_FORMULA_PATTERN = re.compile(rf" *+{_FORMULA_START}")
_LATER_FORMULA_PATTERN = re.compile(rf"[;\t\r\n] *+{_FORMULA_START}")
_ESCAPED_FORMULA_PATTERN = re.compile(rf"{_CELL_START}'{_FORMULA_START}")

# fmt: off
SPREADSHEET_ERRORS = frozenset({
    "#DIV/0!", "#NAME?", "#NUM!", "#REF!", "#VALUE!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!",
    "#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#PYTHON!", "#GETTING_DATA",
})
# fmt: on
"""The values of failed formulas, except `#N/A`, which is a missing value."""

_PANDAS_MISSING_TYPE_NAMES = ("NAType", "NaTType")


class DateText(str):
    """The text of a date or time cell, which may result from a spreadsheet's auto-conversion."""

    @property
    def error_message(self) -> str:
        """The message for a cell in which a date is invalid."""
        return (
            f"the cell contains the date or time {self}, as a spreadsheet converts 1/2 or 3:4; "
            "format the column as text, and type the value again"
        )


@functools.lru_cache(maxsize=4096, typed=True)
def format_cell(value: Any) -> str:
    """Convert a typed cell value to the text that a user would have entered.

    Args:
        value: A scalar from a workbook, a data frame or an array.

    Returns:
        The text: "12" for 12.0, "" for None, NaN or `pd.NA`, and a `DateText` for a date or time.

    Raises:
        TypeError: If `value` is unhashable, such as a list.
    """
    if value is None or type(value).__name__ in _PANDAS_MISSING_TYPE_NAMES:
        return ""
    if isinstance(value, Mark):
        return value.value
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return DateText(value)
    return str(value)


def escape_formulas(text: str) -> str:
    """Insert an apostrophe wherever a formula could start. `clean_cell` removes it."""
    # `_FORMULA_PATTERN` is tried at every character, so most text is ruled out first.
    if not (_FIRST_FORMULA_PATTERN.match(text) or _LATER_FORMULA_PATTERN.search(text)):
        return text
    return _FORMULA_PATTERN.sub(r"\1'", text)


def clean_cell(text: str) -> str:
    """Remove padding, a Markdown code fence, and the apostrophe that escapes a cell as text."""
    if text.isalnum() or isinstance(text, DateText):
        return text
    unescaped = _FENCE_OR_TEXT_PREFIX_PATTERN.sub("", text.strip())
    if "'" in unescaped:
        unescaped = _ESCAPED_FORMULA_PATTERN.sub(r"\1", unescaped)
    return _PADDING_PATTERN.sub("", unescaped).replace("\r\n", "\n")
