"""The wrong answers that could belong to an unlisted misconception."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from diagnose.analysis.typed_answers import group_unlisted_answers
from diagnose.engine.responses import Responses
from diagnose.numerics.arrays import BoolArray
from diagnose.schema.items import OTHER_ANSWER

MAX_CANDIDATE_COUNT = 2_000

_MIN_STUDENT_COUNT = 3


class Candidate(NamedTuple):
    """One wrong answer to one observable.

    Attributes:
        column: The observable's index.
        option: The option's id, or the commonest spelling of an unlisted typed answer.
        keys: The listed misconceptions that lead to it.
        is_given: Whether each examinee gave it.
    """

    column: int
    option: str
    keys: tuple[str, ...]
    is_given: BoolArray


def list_candidates(responses: Responses) -> list[Candidate]:
    """Return the commonest wrong answers, each given by at least three examinees."""
    candidates: list[Candidate] = []
    for column, item in enumerate(responses.bank.observables):
        for code, option in enumerate(item.options):
            is_given = responses.codes[:, column] == code
            if item.is_typed and option.id == OTHER_ANSWER:
                candidates += _iter_unlisted_candidates(responses, column)
            elif not option.correct and is_given.sum() >= _MIN_STUDENT_COUNT:
                candidates.append(Candidate(column, option.id, option.keys, is_given))
    candidates.sort(key=lambda candidate: -candidate.is_given.sum())
    return sorted(candidates[:MAX_CANDIDATE_COUNT], key=lambda candidate: candidate.column)


def _iter_unlisted_candidates(responses: Responses, column: int) -> Iterator[Candidate]:
    """Yield a candidate for each common, well-formed value that a typed item does not list."""
    matcher = responses.bank.observables[column].answer_matcher
    for form, rows in group_unlisted_answers(responses, column).items():
        if len(rows) >= _MIN_STUDENT_COUNT and matcher.is_well_formed(form):
            is_given = np.zeros(len(responses), bool)
            is_given[rows] = True
            yield Candidate(column, form, (), is_given)


def find_errors(responses: Responses) -> BoolArray:
    """Return whether each examinee gave a recorded wrong option, as (examinee, observable)."""
    return np.column_stack(
        [
            np.isin(codes, [code for code, option in enumerate(item.options) if not option.correct])
            for codes, item in zip(responses.codes.T, responses.bank.observables, strict=True)
        ]
    )


def find_comparable_errors(responses: Responses, candidates: Sequence[Candidate]) -> BoolArray:
    """Return the errors among which each candidate is judged, as (examinee, candidate).

    They are all errors on its item. For an answer that a typed item lists, they are only the listed
    ones, because students who pick among those have nothing else in common.
    """
    is_error = find_errors(responses)
    masks = []
    for candidate in candidates:
        item = responses.bank.observables[candidate.column]
        option_ids = [option.id for option in item.options]
        mask = is_error[:, candidate.column]
        if item.is_typed and candidate.option in option_ids:
            mask = mask & (responses.codes[:, candidate.column] != option_ids.index(OTHER_ANSWER))
        masks.append(mask)
    return np.column_stack(masks)
