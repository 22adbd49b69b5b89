"""Conversion of HTML and QTI content to a bank's text: plain text, LaTeX and image references."""

import base64
import re
from collections.abc import Mapping
from functools import cached_property

import nh3
from lxml import etree

from diagnose.errors import BankError
from diagnose.formats.questions.decorations import find_decorations, find_font_styles
from diagnose.formats.questions.documents import Element, get_tag
from diagnose.formats.questions.image_store import ImageStore, parse_file_url
from diagnose.formats.questions.mathml import convert_mathml, escape_latex_text
from diagnose.formats.questions.records import UnsupportedQuestionError
from diagnose.schema.images import Image
from diagnose.schema.rich_text import Formula, format_image_reference, split_text
from diagnose.typesetting.scripts import format_unicode_script

BLANK = "_____"
MAX_HTML_TAG_COUNT = 5000
"""The limit for one fragment. Parsing is quadratic in the depth of nesting."""

# fmt: off
_BLOCK_TAGS = frozenset((
    "p", "div", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6", "hr", "dl", "dt", "dd", "figure",
    "figcaption", "caption", "table", "section", "article", "header", "footer", "prompt",
    "rubricblock", "choiceinteraction",
))
_OMITTED_TAGS = frozenset((
    "script", "style", "rp", "cataloginfo", "feedbackinline", "feedbackblock", "simplechoice",
    "endattemptinteraction",
))
_MEDIA_TAGS = frozenset(("audio", "video", "iframe", "embed", "object", "svg", "canvas"))
_MATHML_TAGS = frozenset((
    "math", "mrow", "mstyle", "mpadded", "mi", "mn", "mo", "mtext", "ms", "mspace", "mfrac",
    "mroot", "msup", "msub", "msubsup", "mover", "munder", "munderover", "mfenced", "menclose",
    "mphantom", "mtable", "mtr", "mlabeledtr", "mtd", "semantics", "annotation", "annotation-xml",
    "mmultiscripts", "mstack", "mlongdiv", "maction", "merror", "apply", "ci", "cn", "msqrt",
))
_ATTRIBUTES = frozenset((
    "src", "alt", "href", "data", "type", "class", "style", "hidden", "start", "display",
    "data-equation-content", "encoding", "mathvariant", "linethickness", "notation", "open",
    "close", "separators", "color", "bgcolor",
))
# fmt: on

_CLEANER = nh3.Cleaner(
    tags=set(nh3.ALLOWED_TAGS | _BLOCK_TAGS | _MEDIA_TAGS | _MATHML_TAGS | {"font"}),
    attributes={"*": set(_ATTRIBUTES)},
    url_schemes={"http", "https", "data"},
    link_rel=None,
)
_MATHML_PREFIX_PATTERN = re.compile(r"(</?)(?:m|mml):")
# Most options and feedback are one paragraph without markup, which needs no parsing.
_PLAIN_PARAGRAPH_PATTERN = re.compile(r"(?:\s*+<(?:p|div)>)*+([^<&]*+)(?:</(?:p|div)>\s*+)*+")
_HIDDEN_PATTERN = re.compile(r"display:\s*none|hidden-readable|MathJax_Preview")
_WHITESPACE_PATTERN = re.compile(r"[ \t\r\n\f]{2,}|[\t\r\n\f]")
_BLANK_LINES_PATTERN = re.compile(r"\n{3,}")
# `_BLOCK_BOUNDARY` cannot occur in XML. Adjacent boundaries become one line break.
_BLOCK_BOUNDARY = "\x1e"
_BOUNDARY_PATTERN = re.compile(r"\n?\x1e[\x1e ]*")
_SCRIPT_OPERATORS = frozendict(sup="^", sub="_")


class TextConverter:
    """Converts the content of one question.

    Args:
        image_store: Receives the images.
        document_name: The path of the question's file, which image URLs are relative to.

    Attributes:
        notices: A sentence for each thing that was lost or changed.
        font_styles: The keys of `STYLE_REFERENCE_PATTERNS` for the formatting that was removed.
        embedded_files: The Base64 content of the files that URLs may name, by path.
    """

    def __init__(self, image_store: ImageStore, document_name: str) -> None:
        self.notices: list[str] = []
        self.font_styles: set[str] = set()
        self.embedded_files: Mapping[str, str] = {}
        self.document_name = document_name
        self._image_store = image_store
        self._is_feedback = False

    @cached_property
    def _parser(self) -> etree.HTMLParser:
        return etree.HTMLParser(no_network=True, huge_tree=True, remove_comments=True)

    def for_document(self, document_name: str) -> TextConverter:
        """Return a converter for another file, with the same image store."""
        return TextConverter(self._image_store, document_name)

    def convert_html(self, html: str, *, is_feedback: bool = False) -> str:
        """Convert an HTML fragment. With `is_feedback`, an image becomes its description."""
        if match := _PLAIN_PARAGRAPH_PATTERN.fullmatch(html):
            return _collapse_whitespace(match[1]).strip()
        if html.count("<") > MAX_HTML_TAG_COUNT:
            raise UnsupportedQuestionError(f"its HTML exceeds {MAX_HTML_TAG_COUNT:,} tags")
        cleaned = _CLEANER.clean(_MATHML_PREFIX_PATTERN.sub(r"\1", html))
        root = etree.fromstring(f"<body><div>{cleaned}</div></body>", self._parser)
        if self._parser.error_log.filter_from_fatals():
            raise UnsupportedQuestionError("its HTML is too large or too deeply nested")
        return self.convert_element(root[0], is_feedback=is_feedback)

    def convert_element(self, element: Element, *, is_feedback: bool = False) -> str:
        """Convert the content of an XHTML or QTI element, as `convert_html` does."""
        self._is_feedback = is_feedback
        text = _BOUNDARY_PATTERN.sub("\n", self._convert_children(element))
        self._is_feedback = False
        lines = [_collapse_whitespace(line).rstrip().lstrip(" ") for line in text.split("\n")]
        return _BLANK_LINES_PATTERN.sub("\n\n", "\n".join(lines)).strip()

    def convert_image(self, url: str, alternative_text: str) -> str:
        """Return the reference to an image, or raise `UnsupportedQuestionError` if it is lost."""
        description = " ".join(alternative_text.split())
        try:
            if (encoded := self.embedded_files.get(parse_file_url(url))) is not None:
                name = self._image_store.add_image(Image(_decode_base64(encoded)))
            else:
                name = self._image_store.load_image(url.strip(), self.document_name)
        except BankError as error:
            reason = f"its image {url[:100]!r} cannot be loaded: {error}"
            raise UnsupportedQuestionError(reason) from None
        return format_image_reference(description, name)

    def _convert_children(self, element: Element) -> str:
        parts = [_collapse_whitespace(element.text)]
        for child in element:
            parts.append(self._convert_child(child))
            parts.append(_collapse_whitespace(child.tail))
        return "".join(parts)

    def _convert_child(self, element: Element) -> str:
        tag = get_tag(element)
        attributes = dict(element.items())
        if tag in _OMITTED_TAGS or (attributes and _is_hidden(tag, attributes)):
            return ""
        text = self._convert_visible_child(element, tag)
        if text.strip() and not self._is_feedback:
            self.font_styles.update(find_font_styles(tag, attributes))
        for command in find_decorations(tag, attributes):
            text = _decorate_text(text, command)
        return text

    def _convert_visible_child(self, element: Element, tag: str) -> str:
        if tag in _BLOCK_TAGS:
            return f"{_BLOCK_BOUNDARY}{self._convert_children(element)}{_BLOCK_BOUNDARY}"
        if tag == "img" or (tag == "object" and element.get("type", "").startswith("image/")):
            return self._convert_image_element(element)
        if tag in _MEDIA_TAGS:
            return convert_media(tag, is_feedback=self._is_feedback)
        if tag == "math":
            return _format_formula(convert_mathml(element), element.get("display", ""))
        if tag in ("ol", "ul", "tr", "pre"):
            return f"{_BLOCK_BOUNDARY}{self._convert_layout(element, tag)}{_BLOCK_BOUNDARY}"
        return self._convert_inline(element, tag)

    def _convert_inline(self, element: Element, tag: str) -> str:
        if tag == "br":
            return "\n"
        if tag in ("textentryinteraction", "inlinechoiceinteraction"):
            return BLANK
        text = self._convert_children(element)
        if tag == "a":
            return self._convert_link(text, element.get("href", "").strip())
        if tag in _SCRIPT_OPERATORS and text.strip():
            return _format_script(text.strip(), _SCRIPT_OPERATORS[tag])
        if tag == "q":
            return f"“{text}”"
        return f"({text})" if tag == "rt" else text

    def _convert_layout(self, element: Element, tag: str) -> str:
        """Convert a list, a table row or preformatted text."""
        if tag == "pre":
            for line_break in element.iter("br"):
                line_break.text = "\n"
            return "".join(element.itertext()).expandtabs(4).replace(" ", "\xa0")
        if tag == "tr":
            cells = (self._convert_children(cell).replace(_BLOCK_BOUNDARY, " ") for cell in element)
            return " | ".join(cells)
        start = element.get("start", "")
        number = int(start) if re.fullmatch(r"[0-9]{1,6}", start) else 1
        lines = [element.text or ""]
        for child in element:
            text = self._convert_child(child)
            if child.tag == "li":
                marker = _format_list_marker(element, number) if tag == "ol" else "•"
                text = f"{marker} {text.lstrip()}"
                number += 1
            lines += [text, child.tail or ""]
        return _BLOCK_BOUNDARY.join(line for line in lines if line.strip())

    def _convert_image_element(self, element: Element) -> str:
        description = element.get("alt") or "".join(element.itertext())
        # Canvas stores a formula as a remote image, with its LaTeX in an attribute.
        if "equation_image" in element.get("class", ""):
            latex = element.get("data-equation-content") or description.removeprefix("LaTeX: ")
            if latex.strip():
                return _format_formula(latex)
        if self._is_feedback:
            return f"[{description.strip()}]" if description.strip() else ""
        return self.convert_image(element.get("src") or element.get("data", ""), description)

    def _convert_link(self, text: str, url: str) -> str:
        """Keep a web address as text. A link to one of the platform's files cannot be kept."""
        if url.lower().startswith(("http://", "https://", "//")):
            return text if url in text else f"{text} ({url})"
        if url and not url.startswith("#") and not self._is_feedback:
            raise UnsupportedQuestionError(f"it links to the file {url[:100]!r}")
        return text


def convert_media(kind: str, *, is_feedback: bool) -> str:
    """Return the placeholder for content of `kind`, such as "audio", in feedback.

    Raises:
        UnsupportedQuestionError: If the content is part of the question or of an option.
    """
    if not is_feedback:
        raise UnsupportedQuestionError(f"it has <{kind}> content, and only images are supported")
    return f"[{kind}]"


def _decorate_text(text: str, command: str) -> str:
    """Apply a LaTeX command to each formula and word, so that lines can still wrap."""
    if text and not text.strip() and command == "underline":
        return BLANK

    def decorate_word(match: re.Match[str]) -> str:
        return _format_formula(f"\\{command}{{{escape_latex_text(match[0])}}}")

    pieces = []
    for segment in split_text(text):
        if isinstance(segment, str):
            pieces.append(re.sub(r"\S+", decorate_word, segment))
        elif isinstance(segment, Formula):
            display = "block" if segment.is_display else ""
            pieces.append(_format_formula(f"\\{command}{{{segment.latex}}}", display))
        else:
            pieces.append(format_image_reference(segment.alternative_text, segment.name))
    return "".join(pieces)


def _collapse_whitespace(text: str | None) -> str:
    return _WHITESPACE_PATTERN.sub(" ", text) if text else ""


def _is_hidden(tag: str, attributes: Mapping[str, str]) -> bool:
    """Return whether a student would not see the element."""
    if tag == "rubricblock":
        return "candidate" not in attributes.get("view", "")
    appearance = f"{attributes.get('style', '')} {attributes.get('class', '')}"
    return "hidden" in attributes or bool(_HIDDEN_PATTERN.search(appearance))


def _format_formula(latex: str, display: str = "") -> str:
    latex = " ".join(latex.split())
    if not latex:
        return ""
    return f"\\[ {latex} \\]" if display == "block" else f"\\( {latex} \\)"


def _format_script(text: str, operator: str) -> str:
    """Write a superscript or subscript in Unicode if possible, and otherwise in LaTeX."""
    if script := format_unicode_script(text, operator):
        return script
    if "\\(" in text or "![" in text:
        return f"{operator}({text})"
    return _format_formula(f"{{}}{operator}{{{escape_latex_text(text)}}}")


def _format_list_marker(list_element: Element, number: int) -> str:
    """Return an entry's number, letter or Roman numeral, to which options may refer."""
    style = list_element.get("type", "")
    if match := re.search(r"(lower|upper)-(alpha|latin|roman)", list_element.get("style", "")):
        letter = "i" if match[2] == "roman" else "a"
        style = letter.upper() if match[1] == "upper" else letter
    marker = str(number)
    if style in ("a", "A") and 1 <= number <= 26:
        marker = chr(ord("a") + number - 1)
    elif style in ("i", "I") and 1 <= number < 40:
        units = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
        marker = "x" * (number // 10) + units[number % 10]
    return f"{marker.upper() if style.isupper() else marker}."


def _decode_base64(encoded: str) -> bytes:
    try:
        return base64.b64decode(encoded)
    except ValueError:
        raise BankError("its Base64 encoding is invalid") from None
