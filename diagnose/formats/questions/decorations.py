"""HTML formatting on which a question's meaning can depend, as in "the underlined digit"."""

import re
from collections.abc import Mapping

# Each pattern is searched for in an element's tag, attribute names, `style` and `class`.
_DECORATION_PATTERNS = frozendict(
    underline=re.compile(r"\A(u|ins) |underline"),
    overline=re.compile(r"overline"),
    cancel=re.compile(r"\A(s|del|strike) |line-through"),
)
_FONT_STYLE_PATTERNS = frozendict(
    bold=re.compile(r"\A(b|strong) |bold|font-weight:\s*[6-9]00"),
    italic=re.compile(r"\A(i|em) |italic"),
    colored=re.compile(r"\Amark |color|background|highlight"),
)

STYLE_REFERENCE_PATTERNS = frozendict(
    bold=re.compile(r"\b(bold(ed|face|faced)?|highlighted|emphasi[sz]ed)\b", re.IGNORECASE),
    italic=re.compile(r"\b(italic\w*|emphasi[sz]ed)\b", re.IGNORECASE),
    colored=re.compile(
        r"\b(highlighted|shaded|(in|is|are) (red|green|blue|yellow|orange|purple|colou?r)"
        r"|(red|green|blue|yellow|orange|purple|colou?red) "
        r"(word|digit|number|letter|text|part|phrase|sentence|term|cell)s?)\b",
        re.IGNORECASE,
    ),
)
"""The words with which a question refers to each font style."""


def find_decorations(tag: str, attributes: Mapping[str, str]) -> list[str]:
    """Return the LaTeX command for each line that an element draws under, over or through text."""
    return [] if tag == "a" else _match_patterns(_DECORATION_PATTERNS, tag, attributes)


def find_font_styles(tag: str, attributes: Mapping[str, str]) -> list[str]:
    """Return an element's font styles, as keys of `STYLE_REFERENCE_PATTERNS`."""
    return _match_patterns(_FONT_STYLE_PATTERNS, tag, attributes)


def _match_patterns(
    patterns: Mapping[str, re.Pattern[str]], tag: str, attributes: Mapping[str, str]
) -> list[str]:
    appearance = [tag, *attributes, attributes.get("style", ""), attributes.get("class", "")]
    text = " ".join(appearance).lower()
    return [name for name, pattern in patterns.items() if pattern.search(text)]
