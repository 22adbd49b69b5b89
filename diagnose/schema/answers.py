"""Answers, and the integer codes that represent them in arrays.

An option's code is its index. Marks have negative codes, which index a table's answer axis from
its end. A task's code has one digit for each part, in the radix of that axis.
"""

from collections.abc import Mapping, Sequence
from enum import Enum

import numpy as np

from diagnose.errors import AnswerError, suggest_name
from diagnose.numerics.arrays import BoolArray, FloatArray, IntArray
from diagnose.schema.items import Item
lazy from diagnose.schema.matching import MAX_ANSWER_LENGTH

SKIPPED = -1
WRONG = -2
RIGHT = -3
MARK_COUNT = 3
UNASKED = -4
"""Code of an item that may still be given."""
ABSENT = -5
"""Code of an item that cannot be given, because the record has no answer to it."""


class Mark(Enum):
    """An outcome that names no option: `SKIPPED`, `WRONG` or `RIGHT`."""

    SKIPPED = "skipped"
    WRONG = "wrong"
    RIGHT = "right"


type Answer = str | Mark | Mapping[str, str]
"""An option id or typed text, a mark, or for a task one of those for each part answered."""

MARK_CODES = frozendict({Mark.SKIPPED: SKIPPED, Mark.WRONG: WRONG, Mark.RIGHT: RIGHT})
_MARKS_BY_CODE = {code: mark for mark, code in MARK_CODES.items()}


def build_answer_sets(items: Sequence[Item], max_option_count: int) -> FloatArray:
    """Return the options that each code covers, as zeros and ones of shape (item, code, option)."""
    answer_sets = np.zeros((len(items), max_option_count + MARK_COUNT, max_option_count))
    option_counts = np.array([len(item.options) for item in items])
    is_offered = np.arange(max_option_count) < option_counts[:, None]
    is_correct = [option.correct for item in items for option in item.options]
    answer_sets[:, RIGHT][is_offered] = is_correct
    answer_sets[:, WRONG] = is_offered - answer_sets[:, RIGHT]
    answer_sets[:, SKIPPED] = is_offered
    answer_sets[:, :max_option_count] = np.eye(max_option_count) * is_offered[:, None]
    return answer_sets


def find_answered(codes: IntArray) -> BoolArray:
    """Return where `codes` hold an answer or a mark: the item was given, and not skipped."""
    return (codes > UNASKED) & (codes != SKIPPED)


def get_task_radix(task: Item) -> int:
    """Return the radix in which the code of an answer to `task` is written."""
    return max(len(part.options) for part in task.observables) + MARK_COUNT


def encode_answer(item: Item, answer: Answer) -> int:
    """Return the code of `answer` to `item`.

    Raises:
        AnswerError: If the item does not accept the answer.
    """
    if answer is Mark.SKIPPED:
        return SKIPPED
    if item.parts:
        return _encode_task_answer(item, answer)
    if item.is_typed and not isinstance(answer, Mark):
        return _encode_typed_answer(item, answer)
    for code, option in enumerate(item.options):
        if option.id == answer:
            return code
    if not isinstance(answer, Mark):
        remedy = suggest_name(answer, (option.id for option in item.options))
        type_note = "" if isinstance(answer, str) else " (ids are text)"
        raise AnswerError(f"Item {item.id!r} has no option {answer!r}{type_note}; {remedy}")
    if not any(option.correct for option in item.options):
        raise AnswerError(f"Item {item.id!r} has no right option to mark by; send the option")
    return MARK_CODES[answer]


def _encode_typed_answer(item: Item, answer: object) -> int:
    if not isinstance(answer, str):
        raise AnswerError(f"Item {item.id!r} takes the typed text as a str, got {answer!r:.40}")
    if len(answer) > MAX_ANSWER_LENGTH:
        raise AnswerError(
            f"The answer to item {item.id!r} has {len(answer):,} characters; "
            f"the limit is {MAX_ANSWER_LENGTH:,}"
        )
    if not answer.strip():
        raise AnswerError(f"The answer to item {item.id!r} is blank; type one, or skip the item")
    code = item.answer_matcher.match_answer(answer)
    return len(item.options) - 1 if code is None else code


def _encode_task_answer(task: Item, answer: Answer) -> int:
    part_ids = [part.id for part in task.parts]
    if not isinstance(answer, Mapping):
        raise AnswerError(f"{task.id!r} is a task; answer it with an option for each of {part_ids}")
    part_answers: Mapping[str, Answer] = answer
    for part_id, part_answer in part_answers.items():
        if part_id not in part_ids:
            remedy = suggest_name(part_id, part_ids)
            raise AnswerError(f"Task {task.id!r} has no part {part_id!r}; {remedy}")
        if part_answer in (Mark.RIGHT, Mark.WRONG):
            raise AnswerError(
                f"The parts of task {task.id!r} take options, not right or wrong alone"
            )
    digits = [encode_answer(part, part_answers.get(part.id, Mark.SKIPPED)) for part in task.parts]
    if all(digit == SKIPPED for digit in digits):
        return SKIPPED
    radix = get_task_radix(task)
    return int(sum(digit % radix * radix**index for index, digit in enumerate(digits)))


def decode_answer(item: Item, code: int) -> Answer:
    """Return the answer to `item` that `code` represents: for a typed item, its listed answer."""
    if code < 0:
        return _MARKS_BY_CODE[code]
    if not item.parts:
        return item.options[code].listed_answer if item.is_typed else item.options[code].id
    radix = get_task_radix(item)
    answer = {}
    for index, part in enumerate(item.parts):
        digit = code // radix**index % radix
        if digit < len(part.options):
            answer[part.id] = str(decode_answer(part, digit))
    return answer
