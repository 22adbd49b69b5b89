"""Normalization and lookup of ids and headings that were retyped or saved by a spreadsheet."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from decimal import Decimal

MISSING_VALUES = frozenset(
    {"", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "-", "–", "—", "."}
)
"""Normalized cell texts that denote a missing value."""

# fmt: off
ABSENCE_VALUES = frozenset({
    "absent", "abs", "away", "ill", "sick", "excused", "exempt", "missing", "not present",
    "not tested", "not taken", "not administered", "not reached",
})
# fmt: on
"""Normalized cell texts with which a teacher records that a student was not given an item."""

THOUSANDS_PATTERN = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
"""A number whose commas are ambiguous: thousands separators, a decimal comma, or a list."""

_NUMBER_PATTERN = re.compile(r"[-+]?(\d{1,14}|\d{0,14}[.,]\d{1,14})(e[-+]?\d\d?)?")
_REFORMATTED_ID_PATTERN = re.compile(r"(0|[1-9]\d{0,13})\.0|\d\.\d+[eE]\+\d\d|[１-９][０-９]*")
_ITEM_NUMBER_PATTERN = re.compile(r"(?:q|x|question|item|#)[ _.]?(\d+)[.:)]?")
_TYPOGRAPHY_TO_ASCII = str.maketrans("‘’“”−", "''\"\"-")


def normalize_text(text: str) -> str:
    """Case-fold `text`, collapse its whitespace, and convert quotes and minus signs to ASCII."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY_TO_ASCII)
    return " ".join(text.casefold().split())


def normalize_header(heading: str) -> str:
    """Keep the case-folded letters and digits, so that `Question ID` equals `question_id`."""
    return re.sub(r"[\W_]", "", heading.casefold()) or heading


def normalize_id(text: str) -> str:
    """Undo the reformatting of an integer id: `12.0`, `1.2E+01` and full-width digits give `12`."""
    is_reformatted = text[:1].isdigit() and _REFORMATTED_ID_PATTERN.fullmatch(text)
    return normalize_value(text) if is_reformatted else text


def normalize_value(text: str) -> str:
    """Normalize text, and write a number in canonical form: `00592` and `592.0` give `592`."""
    normalized = normalize_text(text)
    if not _NUMBER_PATTERN.fullmatch(normalized) or THOUSANDS_PATTERN.fullmatch(normalized):
        return normalized
    return f"{Decimal(normalized.replace(',', '.')).normalize():f}"


def normalize_item_number(text: str) -> str:
    """Apply `normalize_value` without an item prefix: `Q7` and `Question 7` give `7`."""
    match = _ITEM_NUMBER_PATTERN.fullmatch(normalize_text(text))
    return normalize_value(match[1] if match else text)


class NameIndex[T]:
    """A lookup by exact name, then by `normalize_text`, then by a fallback normalization.

    Args:
        entries: Pairs of name and value. Names may repeat, and empty names are ignored.
        fallback: The last and least strict normalization.
    """

    def __init__(
        self, entries: Iterable[tuple[str, T]], fallback: Callable[[str], str] = normalize_value
    ) -> None:
        self._entries = [(name, value) for name, value in entries if name]
        self._normalizers = (str, normalize_text, fallback)
        # One index for each normalizer, built on first use.
        self._indexes: list[dict[str, list[T]]] = []

    def find_all(self, name: str) -> list[T]:
        """Return the values that match `name` under the strictest normalization with a match."""
        for level, normalize in enumerate(self._normalizers):
            if level == len(self._indexes):
                self._indexes.append(self._build_index(normalize))
            if matches := self._indexes[level].get(normalize(name)):
                return matches
        return []

    def find_unique(self, name: str) -> T | None:
        """Return the value that matches `name`, or None unless exactly one does."""
        matches = self.find_all(name)
        return matches[0] if len(matches) == 1 else None

    def _build_index(self, normalize: Callable[[str], str]) -> dict[str, list[T]]:
        """Group the values by normalized name."""
        index: dict[str, list[T]] = {}
        for name, value in self._entries:
            index.setdefault(normalize(name), []).append(value)
        return index
