"""Matches a typed answer with the answers that an item lists."""

import math
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from fractions import Fraction
from typing import override

from diagnose.schema.number_text import normalize_number_text, parse_number

MAX_ANSWER_LENGTH = 1000

_RANGE = re.compile(r"(.+?) ?(?:\.\.|…| to ) ?(.+)")
_TOLERANCE = re.compile(r"(.+?) ?(?:±|\+/-|\+-) ?(.+?) ?(%?)")
_ROUNDED_DECIMAL = re.compile(r"[-+]?\d*[.,](\d{2,})")
_INSIGNIFICANT_SPACE = re.compile(r"(?<!\d) | (?!\d)")


class AnswerMatcher(ABC):
    """Finds the listed answer that a typed one stands for. An exact form wins over all else.

    Args:
        answers: The listed answers.
        is_correct: Whether each is correct. Among equivalent answers, a correct one is preferred.

    Attributes:
        problems: For each listed answer that cannot be used, its index and what is wrong with it.
    """

    def __init__(self, answers: Sequence[str], is_correct: Sequence[bool]) -> None:
        self.problems: list[tuple[int, str]] = []
        self._form_indices: dict[str, int] = {}
        for index in sorted(range(len(answers)), key=lambda index: not is_correct[index]):
            form = self.normalize_form(answers[index])
            if self._form_indices.setdefault(form, index) != index:
                self.problems.append((index, "is listed twice; list it once, with all its keys"))
            elif problem := self._add_answer(form, index):
                self.problems.append((index, problem))

    def match_answer(self, text: str, *, allow_rounding: bool = True) -> int | None:
        """Return the index of the listed answer that `text` matches, or None."""
        form = self.normalize_form(text)
        index = self._form_indices.get(form)
        if index is None:
            index = self._match_equivalent(form)
        return self._match_rounded(form) if index is None and allow_rounding else index

    def _match_rounded(self, form: str) -> int | None:
        return None

    @abstractmethod
    def normalize_form(self, text: str) -> str:
        """Return `text` without the differences that never matter."""

    @abstractmethod
    def get_value(self, text: str) -> Hashable:
        """Return a value that is equal for equivalent answers, listed or not."""

    @abstractmethod
    def is_well_formed(self, text: str) -> bool:
        """Return whether `text` is an answer of this type. That reveals no listed answer."""

    @abstractmethod
    def _add_answer(self, form: str, index: int) -> str | None:
        """Register a listed answer, or return what is wrong with it."""

    @abstractmethod
    def _match_equivalent(self, form: str) -> int | None: ...


class TextMatcher(AnswerMatcher):
    """Text is equivalent whatever its case and spacing, except for a space between two digits."""

    def __init__(self, answers: Sequence[str], is_correct: Sequence[bool]) -> None:
        self._folded_indices: dict[str, int] = {}
        super().__init__(answers, is_correct)

    @override
    def normalize_form(self, text: str) -> str:
        return " ".join(unicodedata.normalize("NFC", text).split())

    @override
    def get_value(self, text: str) -> Hashable:
        return _fold_text(self.normalize_form(text))

    @override
    def is_well_formed(self, text: str) -> bool:
        return bool(text.strip()) and len(text) <= MAX_ANSWER_LENGTH

    @override
    def _add_answer(self, form: str, index: int) -> str | None:
        self._folded_indices.setdefault(_fold_text(form), index)
        return None if form else "is blank; write the answer"

    @override
    def _match_equivalent(self, form: str) -> int | None:
        return self._folded_indices.get(_fold_text(form))


def remove_insignificant_spaces(text: str) -> str:
    """Remove the spaces of single-spaced `text`, except between digits: `1 1/2` is not `11/2`."""
    return _INSIGNIFICANT_SPACE.sub("", text)


def _fold_text(form: str) -> str:
    return remove_insignificant_spaces(form.casefold()).replace("’", "'")


class NumberMatcher(AnswerMatcher):
    """Numbers are equivalent by value. Failing that, the narrowest listed range applies."""

    def __init__(self, answers: Sequence[str], is_correct: Sequence[bool]) -> None:
        self._value_indices: dict[Fraction, int] = {}
        self._intervals: list[tuple[Fraction, Fraction, int]] = []
        super().__init__(answers, is_correct)
        self._intervals.sort(key=lambda interval: interval[1] - interval[0])

    @override
    def normalize_form(self, text: str) -> str:
        return normalize_number_text(text)

    @override
    def get_value(self, text: str) -> Hashable:
        form = self.normalize_form(text)
        readings = parse_number(form)
        return readings[0] if readings else _fold_text(form)

    @override
    def is_well_formed(self, text: str) -> bool:
        return (
            len(text) <= MAX_ANSWER_LENGTH and parse_number(self.normalize_form(text)) is not None
        )

    @override
    def _add_answer(self, form: str, index: int) -> str | None:
        readings = parse_number(form)
        if readings:
            self._value_indices.setdefault(readings[0], index)
        elif readings is None:
            bounds = _parse_interval(form)
            if bounds is None:
                return (
                    "is not a number; write one such as 2/5, 0.4, 1 1/2, 3.14 ± 0.01 or 3 to 4, "
                    "or set answer_type to text"
                )
            self._intervals.append((min(bounds), max(bounds), index))
        return None

    @override
    def _match_equivalent(self, form: str) -> int | None:
        for value in parse_number(form) or ():
            if value in self._value_indices:
                return self._value_indices[value]
            for low, high, index in self._intervals:
                if low <= value <= high:
                    return index
        return None

    @override
    def _match_rounded(self, form: str) -> int | None:
        """Match the only non-terminating value that rounds or truncates to a decimal `form`."""
        match = _ROUNDED_DECIMAL.fullmatch(form)
        if not match or not (readings := parse_number(form)):
            return None
        scale = 10 ** len(match[1])
        if abs(readings[-1] * scale) < 10:  # One significant digit is too coarse.
            return None
        indices = [
            index
            for value, index in self._value_indices.items()
            if readings[-1] * scale in (round(value * scale), math.trunc(value * scale))
            if pow(10, value.denominator.bit_length(), value.denominator)  # 0 if it terminates
        ]
        return indices[0] if len(indices) == 1 else None


def _parse_interval(form: str) -> tuple[Fraction, Fraction] | None:
    """Return the ends of "A to B", "A..B", "A ± B" or "A ± B%"."""
    if len(form) > MAX_ANSWER_LENGTH:
        return None
    tolerance_match = _TOLERANCE.fullmatch(form)
    match = tolerance_match or _RANGE.fullmatch(form)
    if not match:
        return None
    first, second = (parse_number(normalize_number_text(text)) for text in match.groups()[:2])
    if not (first and second):
        return None
    if not tolerance_match:
        return first[0], second[0]
    tolerance = second[0] * first[0] / 100 if match[3] else second[0]
    return first[0] - tolerance, first[0] + tolerance


MATCHER_TYPES: frozendict[str, type[AnswerMatcher]] = frozendict(
    number=NumberMatcher, text=TextMatcher
)
