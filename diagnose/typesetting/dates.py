"""The forms in which a spreadsheet shows an entry such as `3/5` that it has read as a date."""

import re

from diagnose.schema.items import Item

_MONTH = (
    r"(?:janv?|feb|mars?|apr|may|jun[ei]?|jul[iy]?|aug|sept?|oct|nov|dec|ene|abr|ago|dic|f[eé]vr?"
    r"|avr|mai|juin|juil|août?|déc|märz?|mrz|mrt|mei|okt|dez|gen|mag|giu|lug|set|ott|out)\.?"
)
_DATE_PATTERN = re.compile(
    rf"\d\d?[-. ]{{1,2}}{_MONTH}(?:[- ]\d{{2,4}})?|{_MONTH}[- ]\d{{1,4}}"
    r"|(?:\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d|\d\d?/\d\d?/\d\d|\d{4}[-/]\d\d?[-/]\d\d?)"
    r"(?:[ T][\d:]+)?",
    re.IGNORECASE,
)
_WRITTEN_DATE_PATTERN = re.compile(r"(\w+|[^\W\d]+\.)( \w+\.?)+")
_DEFAULT_FORMAT_PATTERN = re.compile(r"\d+-[^\W\d]+\.?|[^\W\d]+\.?-\d\d")
_FRACTION_PATTERN = re.compile(
    r"(?<![\d/])\d+ ?[/⁄] ?\d+(?![\d/])|[¼-¾⅐-⅞]|\\[dt]?frac|\bfractions?\b", re.IGNORECASE
)
_CALENDAR_WORD_PATTERN = re.compile(
    r"\b(dates?|\w*days?|weeks?|months?|years?|when|calendar|deadline|tomorrow"
    r"|fecha|día|cuándo|jour|quand|datum|tag|wann|dag|dia|giorno|quando)\b",
    re.IGNORECASE,
)


def is_spreadsheet_date(text: str) -> bool:
    """Return whether `text` is a date such as `05-Mar`, `Jun 15` or `3/5/2027`."""
    return bool(_DATE_PATTERN.fullmatch(text))


def find_suspected_dates(item: Item) -> dict[str, str]:
    """Return the texts of the options that may be converted fractions, by option id.

    Dates as people write them, such as `5 May`, are excluded. So are all dates if the question is
    about the calendar, and the item has no fraction.
    """
    texts = {option.id: option.listed_answer.strip() for option in item.options}
    dates = {
        option_id: text
        for option_id, text in texts.items()
        if is_spreadsheet_date(text) and not _WRITTEN_DATE_PATTERN.fullmatch(text)
    }
    if dates and _CALENDAR_WORD_PATTERN.search(item.text) and not _has_fraction(item):
        return {}
    return dates


def find_converted_fractions(item: Item) -> dict[str, str]:
    """Return those of `find_suspected_dates` for which the item has evidence of a conversion.

    The evidence is a fraction elsewhere in the item, or a spreadsheet's default format, `05-Mar`.
    """
    return {
        option_id: text
        for option_id, text in find_suspected_dates(item).items()
        if _has_fraction(item) or _DEFAULT_FORMAT_PATTERN.fullmatch(text)
    }


def _has_fraction(item: Item) -> bool:
    texts = [item.text, *(option.listed_answer for option in item.options)]
    return any(map(_FRACTION_PATTERN.search, texts))
