r"""The syntax of authors' text: plain text with LaTeX formulas and Markdown image references.

A formula is delimited by \( \) or $ $ (inline), or by \[ \] or $$ $$ (display), or is a bare
environment. An image reference is `![alternative text](name)`. Nothing else is markup.
"""

import re
from collections.abc import Iterator

from attrs import frozen

MAX_SEGMENT_LENGTH = 5000
"""A longer formula or alternative text is plain text. The limit keeps scanning linear."""

_REPETITION = f"{{1,{MAX_SEGMENT_LENGTH}}}+"


@frozen
class Formula:
    """A LaTeX formula in a text.

    Attributes:
        source: The formula as written, with its delimiters.
        latex: The formula without its delimiters.
        is_display: Whether it is set on a line of its own.
    """

    source: str
    latex: str
    is_display: bool


@frozen
class ImageReference:
    """An image's position in a text.

    Attributes:
        alternative_text: The description that replaces the image where it cannot be shown.
        name: A key of `Bank.images`. Empty if the author gave only the description.
    """

    alternative_text: str
    name: str


type Segment = str | Formula | ImageReference


def _build_delimited_pattern(group_name: str, opening: str, closing: str) -> str:
    r"""Return a pattern for the LaTeX between two delimiters, neither of which is part of `\\[`."""
    character = rf"(?:(?!{opening}|{closing})(?:\\.|[^\\]))"
    return rf"{opening}(?P<{group_name}>{character}{_REPETITION}){closing}"


_SEGMENT_PATTERN = re.compile(
    "|".join(
        [
            r"(?P<line_break>\\\\)",  # Its second backslash starts no delimiter.
            rf"!\[(?P<alternative_text>(?:(?!!\[|\]\().){{0,{MAX_SEGMENT_LENGTH}}}+)\]"
            r"\((?P<image>(?:[^()\n]|\([^()\n]*+\))*+)\)",
            _build_delimited_pattern("parentheses", r"\\\(", r"\\\)"),
            _build_delimited_pattern("brackets", r"\\\[", r"\\\]"),
            _build_delimited_pattern("double_dollars", r"\$\$", r"\$\$"),
            r"(?P<environment>\\begin\{(?P<environment_name>[A-Za-z]++\*?)\}"
            rf"(?:(?!\\(?:begin|end)\{{(?P=environment_name)\}}).){_REPETITION}"
            r"\\end\{(?P=environment_name)\})",
            # To exclude prices, these need no space on the inside and no word character outside.
            r"(?<![\w\\$])\$(?!\s)(?P<single_dollars>[^$\n]++)(?<![\s\\])\$(?![\w$])",
        ]
    ),
    re.DOTALL,
)
_INLINE_GROUP_NAMES = frozenset(("parentheses", "single_dollars"))
_IMAGE_TITLE_PATTERN = re.compile(r'\s"[^"]*+"$')
_PERCENT_ESCAPE_PATTERN = re.compile(rb"%([0-9A-Fa-f]{2})")


def may_have_markup(text: str) -> bool:
    """Return False if `text` has no formula or image reference. It is far faster than a search."""
    return "\\" in text or "$" in text or "![" in text


def split_text(text: str) -> Iterator[Segment]:
    """Yield the plain text, formulas and image references of `text`, in order."""
    position = 0
    for match in _SEGMENT_PATTERN.finditer(text) if may_have_markup(text) else ():
        if match.lastgroup == "line_break":
            continue
        if match.start() > position:
            yield text[position : match.start()]
        position = match.end()
        if match.lastgroup == "image":
            yield ImageReference(match["alternative_text"], _parse_image_name(match["image"]))
        else:
            is_display = match.lastgroup not in _INLINE_GROUP_NAMES
            yield Formula(match[0], match[match.lastgroup or 0], is_display)
    if position < len(text):
        yield text[position:]


def find_image_references(text: str) -> list[ImageReference]:
    """Return the image references in `text`, in order."""
    if "![" not in text:
        return []
    return [segment for segment in split_text(text) if isinstance(segment, ImageReference)]


def format_image_reference(alternative_text: str, name: str = "") -> str:
    """Return the Markdown that refers to the image `name`, whatever characters either contains."""
    description = alternative_text.replace("![", "! [").replace("](", "] (")
    escaped_name = re.sub(
        r'[%()<>"\s]', lambda match: "%" + match[0].encode().hex("%").upper(), name
    )
    return f"![{description[:MAX_SEGMENT_LENGTH]}]({escaped_name})"


def _parse_image_name(destination: str) -> str:
    """Remove Markdown's optional title and angle brackets, and decode percent escapes."""
    name = _IMAGE_TITLE_PATTERN.sub("", destination.strip()).strip()
    name_bytes = name.removeprefix("<").removesuffix(">").encode(errors="replace")
    decoded = _PERCENT_ESCAPE_PATTERN.sub(lambda match: bytes([int(match[1], 16)]), name_bytes)
    return decoded.decode(errors="replace")
