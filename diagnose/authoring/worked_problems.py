"""Runs an author's functions on each problem, and groups the equivalent answers."""

import math
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from numbers import Rational, Real
from typing import Any

from attrs import frozen

from diagnose.errors import BankError
from diagnose.models.validation import MAX_OPTION_COUNT
from diagnose.schema.matching import MATCHER_TYPES, NumberMatcher

CORRECT_INDEX = 0
"""The index of the correct answer in `WorkedProblem.answers`."""

_FLOAT_DIGITS = 12
"""A float is rounded to this many significant digits, so that 0.1 + 0.2 is 0.3."""
_MAX_TYPED_FLOAT_DIGITS = 9

type ProblemFunction = Callable[[Any], Any]


@frozen
class WorkedProblem:
    """A problem with the answer of every rule.

    Attributes:
        question: The item's text.
        topic: The item's topic.
        answers: The distinct answers: the correct one, then the rules', then the distractors.
        rule_indices: The index in `answers` of each rule's answer.
        fixed_indices: The indices of the options in order, if the author fixes them.
    """

    question: str
    topic: str
    answers: tuple[str, ...]
    rule_indices: tuple[int, ...]
    fixed_indices: tuple[int, ...] = ()

    @property
    def keyed_indices(self) -> list[int]:
        """The indices of the wrong answers that some rule gives."""
        return sorted(set(self.rule_indices) - {CORRECT_INDEX})


class _AnswerList:
    """The distinct answers to one problem. Two are the same if a session would match them."""

    def __init__(self, answer_type: str, problem: object) -> None:
        self.texts: list[str] = []
        self._answer_type = answer_type
        self._problem = problem

    def add_answer(self, answer: object, source: str) -> int:
        """Return the index of `answer`, which the function called `source` returned."""
        text = self._format_answer(answer, source)
        if text in self.texts:
            return self.texts.index(text)
        matcher_type = MATCHER_TYPES.get(self._answer_type, NumberMatcher)
        if self._answer_type != "choice":
            for _, message in matcher_type([text], [True]).problems:
                raise self._make_error(answer, source, message)
        is_correct = [index == CORRECT_INDEX for index in range(len(self.texts))]
        index = matcher_type(self.texts, is_correct).match_answer(
            text.partition("±")[0], allow_rounding=False
        )
        if index is None:
            self.texts.append(text)
            return len(self.texts) - 1
        return index

    def add_options(self, options: list[object], correct_answer: object) -> list[int]:
        """Begin the list with an author's options, as written, and return their indices."""
        texts = [self._format_answer(option, "options") for option in options]
        correct_text = self._format_answer(correct_answer, "solve")
        position = NumberMatcher(texts, [False] * len(texts)).match_answer(
            correct_text, allow_rounding=False
        )
        if position is None or not 2 <= len(texts) == len(set(texts)) <= MAX_OPTION_COUNT:
            raise BankError(
                f"options returned {options!r:.80} for problem {self._problem!r:.80}; it must "
                f"return 2 to {MAX_OPTION_COUNT} distinct answers, including the correct one, "
                f"{correct_text!r:.60}"
            )
        self.texts = list(dict.fromkeys([texts[position], *texts]))
        return [self.texts.index(text) for text in texts]

    def _format_answer(self, answer: object, source: str) -> str:
        if not isinstance(answer, str | Real | Decimal) or not str(answer).strip():
            raise self._make_error(answer, source, "is not an answer; return a number or a text")
        if not isinstance(answer, Real) or isinstance(answer, Rational):
            return str(answer)
        if not math.isfinite(answer):
            raise self._make_error(answer, source, "is not finite; leave the problem out")
        rounded = Decimal(f"{float(answer):.{_FLOAT_DIGITS}g}")
        if rounded != answer and len(rounded.as_tuple().digits) > _MAX_TYPED_FLOAT_DIGITS:
            remedy = "round it, or return a Fraction or a text such as '0.33 ± 0.005'"
            raise self._make_error(answer, source, f"has too many digits; {remedy}")
        return f"{rounded + 0:f}"

    def _make_error(self, answer: object, source: str, message: str) -> BankError:
        return BankError(
            f"{source} returned {answer!r:.60} for problem {self._problem!r:.80}, which {message}"
        )


@frozen
class ProblemFunctions:
    """The functions that an author gives to `build_bank`, which describes them."""

    solve: ProblemFunction
    rules: Mapping[str, ProblemFunction]
    question: ProblemFunction
    topic: ProblemFunction | None
    distractors: ProblemFunction | None
    options: ProblemFunction | None

    def evaluate_problem(self, problem: object, answer_type: str) -> WorkedProblem:
        """Run every function on `problem`.

        Raises:
            BankError: If a function raises, or returns a value that cannot be used.
        """
        answers = _AnswerList(answer_type, problem)
        correct_answer = _call_function(self.solve, "solve", problem)
        fixed_indices = []
        if self.options:
            options = _list_answers(self.options, "options", problem)
            fixed_indices = answers.add_options(options, correct_answer)
        else:
            answers.add_answer(correct_answer, "solve")
        rule_indices = []
        for rule_id, rule in self.rules.items():
            source = f"rule {rule_id!r}"
            answer = _call_function(rule, source, problem)
            rule_indices.append(
                CORRECT_INDEX if answer is None else answers.add_answer(answer, source)
            )
        for answer in _list_answers(self.distractors, "distractors", problem):
            answers.add_answer(answer, "distractors")
        return WorkedProblem(
            _get_text(self.question, "question", problem),
            _get_text(self.topic, "topic", problem) if self.topic else "",
            tuple(answers.texts),
            tuple(rule_indices),
            tuple(fixed_indices),
        )


def _call_function(function: ProblemFunction, source: str, problem: object) -> Any:
    try:
        return function(problem)
    except Exception as error:
        raise BankError(
            f"{source} raised {error!r:.200} for problem {problem!r:.80}; it is called with the "
            "problem as its one argument. Correct it, or leave that problem out"
        ) from error


def _get_text(function: ProblemFunction, source: str, problem: object) -> str:
    text = _call_function(function, source, problem)
    if not isinstance(text, str) or not text.strip():
        raise BankError(f"{source} must return a text, got {text!r:.60} for {problem!r:.80}")
    return text


def _list_answers(function: ProblemFunction | None, source: str, problem: object) -> list[object]:
    if function is None:
        return []
    answers = _call_function(function, source, problem)
    if isinstance(answers, str) or not isinstance(answers, Iterable):
        raise BankError(f"{source} must return a list, got {answers!r:.60} for {problem!r:.80}")
    return list(_call_function(lambda _: list(answers), source, problem))
