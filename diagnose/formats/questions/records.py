"""The form in which each format's reader returns a question."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from diagnose.models.validation import MAX_OPTION_COUNT
from diagnose.schema.number_text import MAX_EXPONENT, MAX_NUMBER_LENGTH

MULTIPLE_SELECTION_REASON = "it takes several selections"


class UnsupportedQuestionError(Exception):
    """A question that no item can represent faithfully. The message is the reason."""


class ScoredAnswer(NamedTuple):
    """An option or a listed answer. Those with a question's highest score are correct."""

    text: str
    score: Decimal
    feedback: str = ""


class Question(NamedTuple):
    """A question's content.

    `other_feedback` applies to a typed answer that is not listed. `is_shuffled` is whether the
    platform shows the options in random order, and `is_case_sensitive` whether it requires a typed
    answer's letter case.
    """

    text: str
    answer_type: str
    answers: Sequence[ScoredAnswer]
    other_feedback: str = ""
    is_shuffled: bool = False
    is_case_sensitive: bool = False


class Interval(NamedTuple):
    """A numeric answer: one value if the bounds are equal, and otherwise a range."""

    low: Decimal
    high: Decimal

    def contains_interval(self, other: Interval) -> bool:
        """Return whether every value of `other` is within the bounds."""
        return self.low <= other.low and other.high <= self.high

    def format_answer(self) -> str:
        """Return the text that lists it in a `number` item."""
        return str(self.low) if self.low == self.high else f"{self.low} to {self.high}"


def parse_decimal(text: str | None) -> Decimal:
    """Parse a finite number, or raise `UnsupportedQuestionError`."""
    literal = (text or "").strip()
    try:
        value = Decimal(literal[:MAX_NUMBER_LENGTH])
    except ArithmeticError:
        value = Decimal("NaN")
    is_valid = value.is_finite() and abs(value.adjusted()) <= MAX_EXPONENT
    if not is_valid or len(literal) > MAX_NUMBER_LENGTH:
        raise UnsupportedQuestionError(f"it has {literal!r:.40} where a number is required")
    return value


def check_answer_count(answer_count: int) -> None:
    """Raise `UnsupportedQuestionError` if an item cannot have `answer_count` options."""
    if answer_count > MAX_OPTION_COUNT:
        raise UnsupportedQuestionError(
            f"it has {answer_count:,} answers, and the limit is {MAX_OPTION_COUNT}"
        )
