"""Normalization of authors' text to what a student saw, which is what a quiz tool exports."""

import functools
import re
import unicodedata

from diagnose.formats.names import normalize_text, normalize_value
from diagnose.schema.matching import remove_insignificant_spaces
from diagnose.schema.rich_text import Formula, ImageReference, split_text
from diagnose.typesetting.linear import linearize_formula
from diagnose.typesetting.scripts import SCRIPT_CHARACTERS

# A quiz tool's export is plain text, which has no decoration, color or font style.
_DECORATION_PATTERN = re.compile(r"\\(?:underline|cancel|(?:text)?color\s*\{[^{}]*\})(?![A-Za-z])")
_TEXT_STYLE_PATTERN = re.compile(r"\\text(?:bf|it)\b")
_DIGIT_SPACE_PATTERN = re.compile(r"(?<=\d) +(?=\d)")
_SCRIPT_PATTERN = re.compile("|".join(f"[{scripts}]+" for scripts in SCRIPT_CHARACTERS.values()))
_VULGAR_FRACTION_PATTERN = re.compile(r"[¼-¾⅐-⅞]")
_MATH_FONT_PATTERN = re.compile(r"[\U0001d400-\U0001d7ffℎ]+")
_OPERATOR_SPACING_PATTERN = re.compile(r" ?([/^_÷]) ?")
# These match the parentheses that people omit: around a product that is a numerator, around a
# number or symbol that is a denominator, script or radicand, and around a fractional divisor.
_NUMERATOR_PATTERN = re.compile(r"(?<![\w)/^√])\((-?(?:[\w.,^]+|\w*√\(\w+\)))\)(?=/)")
_OPERAND_PATTERN = re.compile(
    r"(?<=[/^_√])\((-?(?:[\d.,]+|\w))\)(?![\d^])|(?<=÷)\((\w+/\w+)\)(?![\d^])"
)
_SYMBOL_VARIANTS = str.maketrans("⁄∕–—⋅∗′∣", "//--·*'|")


def normalize_display_text(text: str, *, keep_images: bool = True) -> str:
    r"""Normalize text so that `\( \frac{5}{6} \)`, `⅚` and `5 / 6` are equal.

    Args:
        text: A question, an option's text, or a cell.
        keep_images: Whether an image becomes `[its alternative text]`, or is removed.
    """
    pieces = []
    for segment in split_text(text):
        if isinstance(segment, Formula):
            pieces.append(_linearize_latex(segment.latex))
        elif not isinstance(segment, ImageReference):
            pieces.append(segment)
        elif keep_images:
            pieces.append(f"[{segment.alternative_text}]")
    text = "".join(pieces)
    if not text.isascii():
        text = _SCRIPT_PATTERN.sub(_linearize_script, text)
        text = _VULGAR_FRACTION_PATTERN.sub(lambda match: " " + _normalize_nfkc(match), text)
        text = _MATH_FONT_PATTERN.sub(_normalize_nfkc, text).translate(_SYMBOL_VARIANTS)
    text = _OPERATOR_SPACING_PATTERN.sub(r"\1", normalize_text(text))
    if "(" in text:
        text = _OPERAND_PATTERN.sub(r"\1\2", _NUMERATOR_PATTERN.sub(r"\1", text))
    return normalize_value(remove_insignificant_spaces(text))


@functools.lru_cache(maxsize=4096)
def _linearize_latex(latex: str) -> str:
    """Return a formula in one-line notation, or else its LaTeX without delimiters."""
    latex = _DECORATION_PATTERN.sub("", _TEXT_STYLE_PATTERN.sub(r"\\text", latex))
    latex = _DIGIT_SPACE_PATTERN.sub("~", latex)  # LaTeX would drop it, and make 1 1/2 into 11/2.
    return linearize_formula(Formula(source=latex, latex=latex, is_display=False))


def _linearize_script(match: re.Match[str]) -> str:
    """Convert a run of Unicode superscripts or subscripts: `ⁿ⁺¹` gives `^(n+1)`."""
    operator = "^" if match[0][0] in SCRIPT_CHARACTERS["^"] else "_"
    return f"{operator}({_normalize_nfkc(match)})"


def _normalize_nfkc(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[0])
