"""Superscripts and subscripts as Unicode characters."""

_BASELINE_CHARACTERS = "0123456789+-−=()n"
_ORDINAL_SUFFIXES = ("st", "nd", "rd", "th")

SCRIPT_CHARACTERS = frozendict({"^": "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ⁿ", "_": "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎ₙ"})
"""The superscripts and the subscripts, by their LaTeX operator."""


def format_unicode_script(text: str, operator: str) -> str | None:
    """Write `text` as a superscript or a subscript. An ordinal suffix stays on the baseline.

    Args:
        text: The script's content, without padding.
        operator: A key of `SCRIPT_CHARACTERS`.

    Returns:
        The Unicode characters, or None if a character has no such form.
    """
    if text in _ORDINAL_SUFFIXES:
        return text
    if not set(text) <= set(_BASELINE_CHARACTERS):
        return None
    return text.translate(str.maketrans(_BASELINE_CHARACTERS, SCRIPT_CHARACTERS[operator]))
