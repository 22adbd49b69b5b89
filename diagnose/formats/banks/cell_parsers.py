"""Parsers for the values in a bank's cells.

Each parser takes a cell's text, and raises `ValueError` with the constraint and a remedy.
"""

import math
import re
from collections.abc import Callable

from diagnose.errors import suggest_name
from diagnose.formats.names import (
    MISSING_VALUES,
    THOUSANDS_PATTERN,
    normalize_header,
    normalize_text,
    normalize_value,
)
from diagnose.formats.tabular.cell_text import SPREADSHEET_ERRORS, DateText
from diagnose.models.skills.qmatrix import QMATRIX_RULES
from diagnose.schema.items import ANSWER_TYPES

type CellParser[T] = Callable[[str], T]

_TRUE_VALUES = frozenset({"yes", "y", "true", "t", "1", "x", "*", "✓", "✔", "correct", "right"})
_FALSE_VALUES = MISSING_VALUES | {"no", "n", "false", "f", "0", "✗", "✘", "incorrect", "wrong"}
_NO_KEY_VALUES = MISSING_VALUES | {"correct", "correct answer", "no misconception"}
_LIST_SEPARATOR_PATTERN = re.compile(r"[;\n]")


def parse_number(text: str) -> float:
    """Parse a finite, non-negative number, with a decimal point or comma, a currency or `%`."""
    digits = text.removesuffix("%").strip("$£€¥").strip()
    if THOUSANDS_PATTERN.fullmatch(digits):
        raise ValueError(f"the comma in {text!r} could mark decimals or thousands; remove it")
    literal = digits.replace(",", ".")
    if text.endswith("%"):
        literal += "e-2"  # Division by 100 would round a second time.
    try:
        value = float(literal)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise ValueError(f"expected a non-negative number such as 0.25, got {_quote_cell(text)}")
    return value


def parse_probability(text: str) -> float:
    """Parse a number from 0 to 1."""
    value = parse_number(text)
    if value > 1:
        raise ValueError(f"expected a probability from 0 to 1, or a percentage, got {text!r}")
    return value


def parse_prior_weight(text: str) -> float:
    """Parse a positive number."""
    value = parse_number(text)
    if value == 0:
        raise ValueError(f"prior must be positive, got {_quote_cell(text)}; use a small weight")
    return value


def parse_boolean(text: str) -> bool:
    """Parse yes or no in any common form. A missing value is no."""
    value = normalize_value(text)
    if value in _TRUE_VALUES:
        return True
    if value in _FALSE_VALUES:
        return False
    raise ValueError(f"{_quote_cell(text)} is neither yes nor no; write yes or 1, or else no or 0")


def parse_answer_type(text: str) -> str:
    """Parse one of `ANSWER_TYPES`, in any letter case."""
    answer_type = normalize_text(text)
    if answer_type not in ANSWER_TYPES:
        remedy = suggest_name(text, ANSWER_TYPES)
        raise ValueError(f"there is no answer type {_quote_cell(text)}; {remedy}")
    return answer_type


def parse_qmatrix_rule(text: str) -> str:
    """Parse one of `QMATRIX_RULES`, in any spelling such as `G-DINA`."""
    rule = normalize_header(text)
    if rule not in QMATRIX_RULES:
        remedy = suggest_name(text, QMATRIX_RULES)
        raise ValueError(f"expected a Q-matrix model, got {_quote_cell(text)}; {remedy}")
    return rule


def parse_text(text: str) -> str:
    """Return `text`, unless a spreadsheet has converted it to a date or an error value."""
    if isinstance(text, DateText):
        raise ValueError(text.error_message)
    if text in SPREADSHEET_ERRORS:
        raise ValueError(f"the cell contains the spreadsheet error {text}; type it again, as text")
    return text


def parse_id_list(text: str) -> list[str]:
    """Split a list at semicolons and line breaks, and at commas unless a part contains a space."""
    if THOUSANDS_PATTERN.fullmatch(parse_text(text)):
        raise ValueError(f"{text!r:.40} may be one id or several; remove the comma, or use ;")
    ids = []
    for segment in _LIST_SEPARATOR_PATTERN.split(text):
        parts = [part.strip() for part in segment.split(",")]
        is_phrase = any(" " in part for part in parts)
        ids += [segment.strip()] if is_phrase else parts
    return [name for name in ids if normalize_text(name) not in _NO_KEY_VALUES]


def _quote_cell(text: str) -> str:
    """Format a cell's text for an error message."""
    return f"{text!r:.40}" if text else "an empty cell"
