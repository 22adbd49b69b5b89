"""Parsing of the times at which attempts were submitted."""

import contextlib
import re
from collections.abc import Callable, Collection
from datetime import datetime, timedelta
from functools import partial

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK_PATTERN = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?[.\d]*\s*(?:([ap])\.? ?m)?")
_DAY_FIRST_PATTERN = re.compile(r"\d\d?\.")
_MAX_TIME_LENGTH = 100
_MAX_PLAUSIBLE_SPAN = timedelta(days=730)
_FIELD_ORDERS = ("mdy", "dmy", "ymd")

type TimeParser = Callable[[str], datetime]


def find_time_parsers(texts: Collection[str]) -> list[TimeParser]:
    """Return the parser that fits the most texts, or several if they fit in different field orders.

    One date such as `10/20/2026` determines the order of day and month for its whole column.
    """
    fits = {}
    for field_order in _FIELD_ORDERS:
        parser = partial(parse_time, field_order=field_order)
        times = []
        for text in texts:
            with contextlib.suppress(ValueError):
                times.append(parser(text))
        # A day that is read as a two-digit year spreads the dates over decades.
        fits[parser] = len(times), not times or max(times) - min(times) < _MAX_PLAUSIBLE_SPAN
    return [parser for parser, fit in fits.items() if fit == max(fits.values())]


def parse_time(text: str, *, field_order: str) -> datetime:
    """Parse a date with an optional time of day. A time zone is ignored.

    Args:
        text: A text such as `10/20/26 9:00 PM`, `2026-10-20T21:00` or `20 October 2026`.
        field_order: The order of month, day and year in a date such as `1/9/26`. A four-digit first
            field is always the year, and `1.9.2026` is always in September.

    Raises:
        ValueError: If `text` has no valid date, or its time may be in the afternoon by a word
            in another script.
    """
    with contextlib.suppress(ValueError):
        return datetime.fromisoformat(text).replace(tzinfo=None)
    text = text[:_MAX_TIME_LENGTH].casefold()
    hour = minute = second = 0
    if clock := _CLOCK_PATTERN.search(text):
        if any(character.isalpha() and not character.isascii() for character in text):
            raise ValueError(f"unknown word in {text!r}")
        text = text[: clock.start()]
        hour, minute, second = (int(field or 0) for field in clock.groups()[:3])
        if clock[4]:
            hour = hour % 12 + (12 if clock[4] == "p" else 0)
    numbers = [int(digits) for digits in re.findall(r"\d{1,4}", text)]
    if months := [number for number, name in enumerate(_MONTHS, 1) if name in text]:
        numbers.insert(1, months[0])
    if numbers and numbers[0] > 31:
        field_order = "ymd"
    elif months or _DAY_FIRST_PATTERN.match(text):
        field_order = "dmy"
    fields = dict(zip(field_order, numbers, strict=True))
    year, month, day = (fields[name] for name in "ymd")
    return datetime(year + 2000 if year < 100 else year, month, day, hour, minute, second)
