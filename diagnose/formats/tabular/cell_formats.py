"""Cell formats that change a value's meaning, which calamine does not read.

They are percentages, fractions, fixed decimals, currencies, units, superscripts and subscripts.
"""

import contextlib
import math
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from diagnose.typesetting.scripts import format_unicode_script

_BUILTIN_FORMAT_CODES = frozendict(
    {"2": "0.00", "4": "#,##0.00", "9": "0%", "10": "0.00%", "12": "# ?/?", "13": "# ??/??"}
)
_PERCENTAGE_FORMAT_PATTERN = re.compile(r"[0#.,]+ ?%")
_FRACTION_FORMAT_PATTERN = re.compile(
    r'(?P<integer>[#0?,]+(?:\\? |" "))?[#0?]+/(?:(?P<denominator>[1-9]\d{0,5})|[#0?]+)'
)
# Literal text, such as a currency or a unit; or spacing or a colour, for which no group matches.
_AFFIX = r"""(?:"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|([$£€¥ ])|[_*].|\[[A-Za-z]{3,}\])"""
_AFFIX_PATTERN = re.compile(_AFFIX)
_DECIMAL_FORMAT_PATTERN = re.compile(
    rf"(?P<prefix>{_AFFIX}*+)[#,]*0+(?:\.(?P<zeros>0{{0,15}})#*)?(?P<suffix>{_AFFIX}*+)(?:;|\Z)"
)
_MAX_DENOMINATOR = 100_000
_CELL_REFERENCE_PATTERN = re.compile(r"([A-Z]+)(\d+)")
_SHARED_STRINGS_PATH = "xl/sharedStrings.xml"
_SCRIPT_OPERATORS = frozendict(superscript="^", subscript="_")


class CellFormats:
    """The number formats and the rich texts of a workbook.

    Args:
        archive: An open XLSX file.
    """

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._format_codes: dict[str, str] = {}
        self._shared_texts: dict[str, str] = {}
        with contextlib.suppress(KeyError, ElementTree.ParseError):  # Styles are optional.
            stylesheet = ElementTree.fromstring(archive.read("xl/styles.xml"))
            self._format_codes = _find_format_codes(stylesheet)
        with contextlib.suppress(KeyError):
            if b"vertAlign" in (xml := archive.read(_SHARED_STRINGS_PATH)):
                for index, element in enumerate(ElementTree.fromstring(xml).iterfind("{*}si")):
                    if text := _format_rich_text(element):
                        self._shared_texts[str(index)] = text

    def restore_texts(self, worksheet_name: str, rows: list[list[Any]]) -> None:
        """Replace the stored values in `rows`, such as 0.5, with their texts, such as `50%`."""
        try:
            xml = self._archive.read(_resolve_worksheet_path(self._archive, worksheet_name))
        except KeyError:
            return
        for letters, row_number, format_code in self._iter_formatted_numbers(xml):
            with contextlib.suppress(IndexError):
                row = rows[int(row_number) - 1]
                column = parse_column_letters(letters) - 1
                if type(row[column]) in (int, float) and math.isfinite(row[column]):
                    row[column] = _format_number(row[column], format_code)
        if self._shared_texts or b"vertAlign" in xml:
            for row_index, column, text in self._iter_rich_texts(xml):
                with contextlib.suppress(IndexError):
                    rows[row_index][column] = text

    def _iter_formatted_numbers(self, xml: bytes) -> Iterator[tuple[bytes, bytes, str]]:
        """Yield the column letters, the row number and the format code of each formatted cell."""
        if not self._format_codes:
            return
        style_ids = "|".join(self._format_codes)
        pattern = rf'<c(?=[^<>]{{0,80}} s="({style_ids})")[^<>]{{0,80}} r="([A-Z]+)(\d+)"'
        for style_id, letters, row_number in re.findall(pattern.encode(), xml):
            yield letters, row_number, self._format_codes[style_id.decode()]

    def _iter_rich_texts(self, xml: bytes) -> Iterator[tuple[int, int, str]]:
        """Yield the row index, the column index and the text of each cell with a raised run."""
        row_number = 0
        for row in ElementTree.fromstring(xml).iterfind("{*}sheetData/{*}row"):
            row_number = int(row.get("r", row_number + 1))
            column_number = 0
            for cell in row:
                match = _CELL_REFERENCE_PATTERN.fullmatch(cell.get("r", ""))
                column_number = (
                    parse_column_letters(match[1].encode()) if match else column_number + 1
                )
                text = None
                if cell.get("t") == "s":
                    text = self._shared_texts.get(cell.findtext("{*}v", ""))
                elif (inline_string := cell.find("{*}is")) is not None:
                    text = _format_rich_text(inline_string)
                if text:
                    yield row_number - 1, column_number - 1, text


def parse_column_letters(letters: bytes) -> int:
    """Convert column letters to a 1-based column number: A is 1, and AA is 27."""
    column_number = 0
    for letter in letters.upper()[:8]:
        column_number = 26 * column_number + letter - ord("A") + 1
    return column_number


def _find_format_codes(stylesheet: ElementTree.Element) -> dict[str, str]:
    """Return the format code of each cell style that `_format_number` writes, by index."""
    patterns = (_PERCENTAGE_FORMAT_PATTERN, _FRACTION_FORMAT_PATTERN, _DECIMAL_FORMAT_PATTERN)
    codes = dict(_BUILTIN_FORMAT_CODES)
    for number_format in stylesheet.iterfind("{*}numFmts/*"):
        code = number_format.attrib["formatCode"]
        if any(pattern.match(code) for pattern in patterns):
            codes[number_format.attrib["numFmtId"]] = code
    return {
        str(index): codes[format_id]
        for index, style in enumerate(stylesheet.iterfind("{*}cellXfs/*"))
        if (format_id := style.get("numFmtId", "")) in codes
    }


def _format_number(value: float, format_code: str) -> str | float:
    """Write a number in its format. Unlike a spreadsheet, this never rounds the value."""
    if match := _FRACTION_FORMAT_PATTERN.match(format_code):
        return _format_fraction(value, match)
    if match := _DECIMAL_FORMAT_PATTERN.match(format_code):
        return _format_decimal(value, match)
    return f"{100 * value:.15g}%"


def _format_decimal(value: float, match: re.Match[str]) -> str:
    """Pad the decimals with zeros, and add the format's currency or unit."""
    digits = f"{abs(value):.{len(match['zeros'] or '')}f}"
    if float(digits) != abs(value):
        digits = repr(abs(value))
    prefix, suffix = (_AFFIX_PATTERN.sub(r"\1\2\3\4", match[key]) for key in ("prefix", "suffix"))
    sign = "-" if value < 0 else ""
    return f"{sign}{prefix.lstrip()}{digits}{suffix}"


def _format_fraction(value: float, match: re.Match[str]) -> str | float:
    """Write a fraction or a mixed number, or return `value` if it is neither."""
    fraction = Fraction(abs(value)).limit_denominator(_MAX_DENOMINATOR)
    if fraction.denominator == 1 or not math.isclose(fraction, abs(value), rel_tol=1e-13):
        return value
    denominator = int(match["denominator"] or fraction.denominator)
    if denominator % fraction.denominator:
        denominator = fraction.denominator
    integer = int(fraction) if match["integer"] else 0
    text = f"{(fraction - integer) * denominator}/{denominator}"
    sign = "-" if value < 0 else ""
    return f"{sign}{integer} {text}" if integer else sign + text


def _format_rich_text(element: ElementTree.Element) -> str | None:
    """Return a string's text with its superscripts and subscripts, or None if it has none."""
    if element.find("{*}r/{*}rPr/{*}vertAlign") is None:
        return None
    pieces = [element.findtext("{*}t", "")]
    for run in element.iterfind("{*}r"):
        alignment = run.find("{*}rPr/{*}vertAlign")
        text = run.findtext("{*}t", "")
        pieces.append(_format_run(text, "" if alignment is None else alignment.get("val", "")))
    return "".join(pieces)


def _format_run(text: str, alignment: str) -> str:
    """Write a run with Unicode superscripts or subscripts, or else as in `^(x+1)`."""
    content = text.strip()
    if alignment not in _SCRIPT_OPERATORS or not content:
        return text
    operator = _SCRIPT_OPERATORS[alignment]
    script = format_unicode_script(content, operator) or f"{operator}({content})"
    return text.replace(content, script)


def _resolve_worksheet_path(archive: ZipFile, worksheet_name: str) -> str:
    """Return the path of a worksheet's XML inside the archive."""
    workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    relationship_ids = {
        worksheet.get("name"): value
        for worksheet in workbook.iterfind("{*}sheets/*")
        for attribute, value in worksheet.items()
        if attribute.endswith("}id")
    }
    targets = {element.get("Id"): element.attrib["Target"] for element in relationships}
    target = targets[relationship_ids[worksheet_name]]
    return target[1:] if target.startswith("/") else f"xl/{target}"
