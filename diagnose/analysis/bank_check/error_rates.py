"""What the default test tells students whom a keyed bank's model may not describe."""

import enum
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from attrs import frozen

from diagnose.engine.classification import Classification, classify_result
from diagnose.engine.policy import Policy
from diagnose.engine.responses import Responses
from diagnose.engine.result import Result
from diagnose.engine.scoring import score_sheets
from diagnose.inference.keyed.key_table import KeyTable
from diagnose.models.bank import Bank
from diagnose.numerics.arrays import FloatArray, IntArray, normalize_weights
from diagnose.numerics.random_streams import derive_examinee_keys
from diagnose.schema.hypotheses import BUILTIN_HYPOTHESES, NO_MISCONCEPTION, NO_PATTERN
from diagnose.studies.examinee_rows import select_given_answers
from diagnose.studies.populations import (
    Sometimes,
    TwoMisconceptions,
    Unlisted,
    compute_listed_probabilities,
    compute_unlisted_probabilities,
)
from diagnose.studies.recorded import create_replay_driver

STUDENT_COUNT = 400
"""The number of students of each kind, over all the tests that are tried."""
ACCURATE_ERROR_RATE = 0.05

_MIN_STUDENT_COUNT = 40
_CELL_BUDGET = 4_000_000
"""Upper bound on the students of one kind times `Space.step_cost`."""


class StudentKind(enum.Enum):
    """A kind of simulated student. The values are stored: they are keys of `check --json`."""

    PARTIAL = "partial"
    TWO = "two"
    UNLISTED = "unlisted"
    CLICKER = "clicker"
    POSITION = "position"
    NONE = "none"


@frozen
class ErrorRates:
    """The outcomes of one kind of student. The five rates before `missed` sum to one.

    Attributes:
        kind: The kind of student.
        student_count: The number simulated.
        mean_length: Their mean number of items.
        named_correctly: The proportion found to hold only misconceptions that they do hold.
        named_wrongly: The proportion found to hold one that they do not.
        cleared: The proportion found to have no misconception.
        no_pattern: The proportion found to fit no pattern.
        undecided: The proportion with no finding.
        missed: The proportion with a misconception of theirs marked "unlikely".
    """

    kind: StudentKind
    student_count: int
    mean_length: float
    named_correctly: float
    named_wrongly: float
    cleared: float
    no_pattern: float
    undecided: float
    missed: float


class _Group(NamedTuple):
    """Students of one kind, with P(option) as (student, option, item) and what each one holds."""

    kind: StudentKind
    probabilities: FloatArray
    held_sets: Sequence[Sequence[int]]


_OUTCOMES = ("named_correctly", "named_wrongly", "cleared", "no_pattern", "undecided", "missed")


def measure_error_rates(test_banks: Sequence[Bank], seed: int) -> tuple[ErrorRates, ...]:
    """Simulate each kind of student under the default policy.

    Args:
        test_banks: The tests over which the students are divided. One with no keys is left out.
        seed: Determines the students and their answers.

    Returns:
        The rates of each kind that the tests allow: `TWO` takes two misconceptions, and `POSITION`
        a multiple-choice item.
    """
    rng = np.random.default_rng(seed)
    sums = defaultdict[StudentKind, Counter[str]](Counter)
    for bank in test_banks:
        key_table = bank.model.build_key_table(bank.items, bank.hypotheses)
        if key_table is None or not key_table.misconception_ids:
            continue
        max_count = max(_MIN_STUDENT_COUNT, _CELL_BUDGET // bank.space.step_cost)
        student_count = min(STUDENT_COUNT // len(test_banks), max_count)
        students = []
        codes = []
        for group in _iter_groups(key_table, student_count, rng):
            codes.append(_sample_codes(group.probabilities, rng))
            students += [(group.kind, members) for members in group.held_sets]
        results = _run_tests(bank, np.concatenate(codes))
        for (kind, members), result in zip(students, results, strict=True):
            held_ids = {key_table.misconception_ids[member] for member in members}
            is_missed = any(result.findings[key] == "unlikely" for key in held_ids)
            sums[kind].update(students=1, items=result.length, missed=int(is_missed))
            sums[kind][_get_outcome(bank, result, held_ids)] += 1
    return tuple(_compute_rates(kind, sums[kind]) for kind in StudentKind if kind in sums)


def is_true_finding(
    finding: Classification,
    hypothesis_ids: Collection[str],
    skill_levels: Mapping[str, str] = frozendict(),
) -> bool:
    """Return whether `finding` includes one of `hypothesis_ids`, or agrees with `skill_levels`."""
    if finding.level:
        return skill_levels[finding.ids[0]] == finding.level
    return any(hypothesis_id in hypothesis_ids for hypothesis_id in finding.ids)


def _iter_groups(key_table: KeyTable, count: int, rng: np.random.Generator) -> Iterator[_Group]:
    """Yield `count` students of each kind, but only one for each fixed position."""
    correct = key_table.correct_probabilities
    pull = key_table.pull
    misconception_count = len(key_table.misconception_ids)
    no_sets: list[Sequence[int]] = [()] * count

    partial = Sometimes()
    singles = [(index % misconception_count,) for index in range(count)]
    probabilities = compute_listed_probabilities(
        key_table, singles, partial.consistency, partial.rate
    )
    yield _Group(StudentKind.PARTIAL, probabilities, singles)

    if misconception_count > 1:
        pairs = [rng.choice(misconception_count, 2, replace=False).tolist() for _ in range(count)]
        consistency = TwoMisconceptions().consistency
        probabilities = compute_listed_probabilities(key_table, pairs, consistency)
        yield _Group(StudentKind.TWO, probabilities, pairs)

    probabilities = compute_unlisted_probabilities(key_table, count, Unlisted().consistency, rng)
    yield _Group(StudentKind.UNLISTED, probabilities, no_sets)

    shape = (count, *pull.shape)
    clicker = key_table.clicker_probabilities
    yield _Group(StudentKind.CLICKER, np.broadcast_to(clicker, shape), no_sets)

    positions = range(key_table.position_count)
    styles = [
        np.where(key_table.is_typed, clicker, key_table.get_position_options(p)) for p in positions
    ]
    if styles:
        yield _Group(StudentKind.POSITION, np.array(styles), [()] * len(styles))

    errors = normalize_weights(np.where(key_table.is_correct, 0, pull), axis=0)
    accurate = (1 - ACCURATE_ERROR_RATE) * correct + ACCURATE_ERROR_RATE * errors
    yield _Group(StudentKind.NONE, np.broadcast_to(accurate, shape), no_sets)


def _sample_codes(probabilities: FloatArray, rng: np.random.Generator) -> IntArray:
    """Sample codes of shape (student, item) from weights of shape (student, option, item)."""
    cumulative = probabilities.cumsum(1)
    draws = rng.random(cumulative[:, -1:].shape) * cumulative[:, -1:]
    return np.asarray((cumulative < draws).sum(1), np.int8)


def _run_tests(bank: Bank, codes: IntArray) -> list[Result]:
    """Return the result of each student's adaptive test, given an answer to every item."""
    responses = Responses(bank, [""] * len(codes), codes, np.arange(codes.shape[1])[None])
    random_keys = derive_examinee_keys(0, np.arange(len(codes)))
    driver = create_replay_driver(responses, random_keys, adaptive=True)
    (outcomes,) = driver.run_policies([Policy()], keep_items=True)
    return score_sheets(select_given_answers(responses, driver.stack_items(), outcomes.length))


def _get_outcome(bank: Bank, result: Result, held_ids: set[str]) -> str:
    """Return the name of the field of `ErrorRates` that counts this result."""
    findings = [entry for entry in classify_result(bank, result) if entry.is_finding]
    named = [entry for entry in findings if BUILTIN_HYPOTHESES.keys().isdisjoint(entry.ids)]
    if named:
        is_correct = all(is_true_finding(entry, held_ids) for entry in named)
        return "named_correctly" if is_correct else "named_wrongly"
    if any(entry.ids == (NO_PATTERN,) for entry in findings):
        return "no_pattern"
    return "cleared" if any(NO_MISCONCEPTION in entry.ids for entry in findings) else "undecided"


def _compute_rates(kind: StudentKind, sums: Counter[str]) -> ErrorRates:
    """Divide the sums of one kind of student by their number."""
    count = sums["students"]
    rates = {outcome: sums[outcome] / count for outcome in _OUTCOMES}
    return ErrorRates(kind, count, sums["items"] / count, **rates)
