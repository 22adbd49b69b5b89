"""Rendering of authors' text, with its formulas and images, as HTML or as plain text.

`schema.rich_text` defines the syntax, and `templates/markup.css` styles the HTML.
"""

import functools
import itertools
import re
import unicodedata
from collections.abc import Mapping
lazy from xml.etree import ElementTree

from markupsafe import Markup, escape

from diagnose.schema.images import Image
from diagnose.schema.rich_text import Formula, ImageReference, Segment, may_have_markup, split_text
from diagnose.typesetting.latex import FormulaError
from diagnose.typesetting.linear import linearize_formula
from diagnose.typesetting.mathml import convert_formula

_LINE_BREAK_PATTERN = re.compile(r"\r\n?|\n")
_RIGHT_TO_LEFT_CLASSES = frozenset(("R", "AL"))


class PageImages:
    """Embeds a bank's images in one page, each at most twice however often it is shown.

    The first `<img>` of an image has it as `src`. Later ones share a rule of `format_styles`.
    """

    def __init__(self, images: Mapping[str, Image]) -> None:
        self._images = images
        self._shown_names: set[str] = set()
        self._repeated_indices: dict[str, int] = {}

    def format_image(self, reference: ImageReference) -> Markup:
        """Return an `<img>`, or a notice with the alternative text if the image is missing."""
        name = reference.name
        description = reference.alternative_text.strip()
        if name not in self._images:
            details = Markup(": {}").format(format_html(description)) if description else ""
            return Markup('<span class="missing-image">[Image not available{}]</span>').format(
                details
            )
        alt = format_plain_text(description) or "Image"
        if name in self._shown_names:
            index = self._repeated_indices.setdefault(name, len(self._repeated_indices))
            return Markup('<img class="picture picture-{}" alt="{}">').format(index, alt)
        self._shown_names.add(name)
        return Markup('<img class="picture" alt="{}" src="{}">').format(
            alt, self._images[name].data_url
        )

    def format_styles(self) -> Markup:
        """Return the `<style>` elements that the images formatted so far require."""
        template = Markup("<style>.picture-{} {{ content: url({}); }}</style>")
        return Markup().join(
            template.format(index, self._images[name].data_url)
            for name, index in self._repeated_indices.items()
        )


def format_html(text: object, images: PageImages | None = None) -> Markup:
    """Convert text to escaped HTML, with line breaks as `<br>` and formulas as MathML.

    Args:
        text: Any value, converted with `str`.
        images: The page's images. By default, every image is missing.

    Returns:
        The markup. A formula that cannot be converted appears as its source.
    """
    source = str(text)
    if source.isprintable() and not may_have_markup(source) and get_direction(source) != "rtl":
        return escape(source)
    images = images or PageImages({})
    fragments = []
    for segment in split_text(source):
        if isinstance(segment, Formula):
            fragments.append(_format_formula(segment))
        elif isinstance(segment, ImageReference):
            fragments.append(images.format_image(segment))
        else:
            fragments.append(_escape_lines(segment))
    markup = Markup("".join(fragments))
    if get_direction(source) == "rtl":
        return Markup('<span class="right-to-left" dir="rtl">{}</span>').format(markup)
    return markup


def format_plain_text(text: str) -> str:
    """Convert text for a terminal or a label: formulas to one line, and images to descriptions.

    Args:
        text: Text that may contain formulas and image references.

    Returns:
        The text. A formula that has no one-line notation, such as "(x+1)/3", keeps its source.
    """
    return "".join(map(_format_plain_segment, split_text(text)))


def shorten_text(text: str, max_length: int) -> str:
    """Cut text with an ellipsis at about `max_length`, never inside a formula or an image."""
    fragments: list[str] = []
    remaining_length = max_length
    for segment in split_text(text):
        if isinstance(segment, Formula):
            fragment = segment.source
        else:
            fragment = _format_plain_segment(segment)
        length = len(_format_plain_segment(segment))
        if length > remaining_length:
            prefix = segment[:remaining_length] if isinstance(segment, str) else ""
            return "".join([*fragments, prefix]).rstrip() + "…"
        fragments.append(fragment)
        remaining_length -= length
    return "".join(fragments)


def get_direction(text: str) -> str:
    """Return "rtl" or "ltr", by the first word outside formulas and images.

    A single left-to-right letter does not count, since it is usually a variable.
    """
    if text.isascii():
        return "ltr"
    words = " ".join(segment for segment in split_text(text) if isinstance(segment, str))
    for previous_class, bidi_class in itertools.pairwise(
        map(unicodedata.bidirectional, f" {words}")
    ):
        if bidi_class in _RIGHT_TO_LEFT_CLASSES:
            return "rtl"
        if previous_class == bidi_class == "L":
            break
    return "ltr"


@functools.lru_cache(4096)
def _format_formula(formula: Formula) -> Markup:
    """Return a formula as MathML in an element that scrolls, or else as its source."""
    try:
        mathml = ElementTree.tostring(convert_formula(formula), "unicode", method="html")
    except FormulaError:
        return Markup('<code class="latex">{}</code>').format(_escape_lines(formula.source))
    css_class = "formula display" if formula.is_display else "formula"
    return Markup('<span class="{}">{}</span>').format(css_class, Markup(mathml))


def _format_plain_segment(segment: Segment) -> str:
    if isinstance(segment, Formula):
        return linearize_formula(segment)
    if isinstance(segment, ImageReference):
        description = " ".join(format_plain_text(segment.alternative_text).split())
        return f"[Image: {description or segment.name}]"
    return segment


def _escape_lines(text: str) -> Markup:
    """Escape text, and replace its line breaks with `<br>`."""
    return Markup(_LINE_BREAK_PATTERN.sub("<br>", escape(text)))
