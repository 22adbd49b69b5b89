"""The codes that students type: a class's, and a test's resume code."""

import re

_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
"""Omits I, L, O, 0 and 1, which are easily confused."""


def encode_number(number: int, length: int) -> str:
    """Return a code of `length` characters, from the least significant digits of `number`."""
    return "".join(
        _ALPHABET[number // len(_ALPHABET) ** index % len(_ALPHABET)] for index in range(length)
    )


def format_code(code: str) -> str:
    """Return `code` in groups of four, as in "ABCD-EFGH"."""
    return "-".join(code[index : index + 4] for index in range(0, len(code), 4))


def normalize_code(text: str) -> str:
    """Return the code in `text`, ignoring case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", text).upper()
