"""Each student's result in a class, with its supporting evidence and runner-up."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from diagnose.analysis.classroom.indicator_counts import IndicatorCounts, IndicatorEvidence
from diagnose.engine.classification import Classification, classify_result, is_top_level
from diagnose.engine.responses import Responses
from diagnose.engine.result import Result
from diagnose.models.bank import Bank
from diagnose.numerics.arrays import TIE_TOLERANCE
from diagnose.schema.hypotheses import BUILTIN_HYPOTHESES, NO_MISCONCEPTION, NO_PATTERN


class Placement(Enum):
    """The section of the class that a student's classifications put them in.

    The values are stored: they are the `status` column of the report's CSV and JSON.
    """

    RETEACH = "reteach"
    MOVE_ON = "move on"
    NO_PATTERN = "no pattern"
    LEANING = "leaning"
    UNDECIDED = "undecided"
    NOT_TESTED = "not tested"


class RunnerUp(NamedTuple):
    """The most probable unclassified hypothesis, or second-ranked skill `level`."""

    probability: float
    level: str
    subject_id: str


@frozen
class StudentSummary:
    """One student's entry in a class.

    Attributes:
        index: The student's row in the responses.
        name: The examinee's name, which need not be unique.
        name_ordinal: The position, from 1, among students with that name; None if it is unique.
        result: The engine's result from all of the student's answers.
        classifications: The findings and leanings in `result`.
        placement: The section of the class.
        evidence: An entry for each tested skill and classified hypothesis, and for the runner-up
            if the student gave one of its indicators.
        runner_up: None if no alternative was tested.
        answered_count: The number of observables answered, without skips.
        correct_count: The number answered correctly.
        typed_answers: What the student typed, by observable id.
    """

    index: int
    name: str
    name_ordinal: int | None
    result: Result
    classifications: tuple[Classification, ...]
    placement: Placement
    evidence: tuple[IndicatorEvidence, ...]
    runner_up: RunnerUp | None
    answered_count: int
    correct_count: int
    typed_answers: dict[str, str]


def summarize_students(
    responses: Responses, results: Sequence[Result], counts: IndicatorCounts
) -> list[StudentSummary]:
    """Summarize each result of a class.

    Args:
        responses: The class's answers.
        results: A result for each row of `responses`.
        counts: The indicator counts of `responses`.

    Returns:
        A summary for each row of `responses`, in order.
    """
    bank = responses.bank
    answered_counts = counts.answered_counts.tolist()
    correct_counts = counts.correct_counts.tolist()
    classifications = [tuple(classify_result(bank, result)) for result in results]
    skill_ids = [_get_tested_skill_ids(bank, result) for result in results]
    runners_up = list(map(_find_runner_up, results, classifications, skill_ids, strict=True))
    evidence = _collect_evidence(counts, classifications, skill_ids, runners_up)
    name_totals = Counter(responses.examinees)
    name_ordinals = Counter[str]()
    students = []
    for index, name in enumerate(responses.examinees):
        name_ordinals[name] += 1
        placement = Placement.NOT_TESTED
        if answered_counts[index]:
            placement = get_placement(bank, classifications[index], counts.testable_ids)
        typed_answers = {}
        if responses.texts is not None:
            typed_answers = _get_typed_answers(responses.texts[index], counts.observable_ids)
        students.append(
            StudentSummary(
                index=index,
                name=name,
                name_ordinal=name_ordinals[name] if name_totals[name] > 1 else None,
                result=results[index],
                classifications=classifications[index],
                placement=placement,
                evidence=evidence[index],
                runner_up=runners_up[index],
                answered_count=answered_counts[index],
                correct_count=correct_counts[index],
                typed_answers=typed_answers,
            )
        )
    return students


def _get_typed_answers(texts: NDArray[np.object_], ids: NDArray[np.object_]) -> dict[str, str]:
    """Return one student's `texts` that are not empty, by the observables' `ids`."""
    columns = texts.nonzero()[0]
    return dict(zip(ids[columns].tolist(), texts[columns].tolist(), strict=True))


def needs_reteaching(bank: Bank, classification: Classification) -> bool:
    """Return whether a classification is of an authored hypothesis, or of a non-top skill level."""
    is_authored = BUILTIN_HYPOTHESES.keys().isdisjoint(classification.ids)
    return is_authored and not is_top_level(bank, classification)


def get_placement(
    bank: Bank, classifications: Sequence[Classification], testable_ids: frozenset[str]
) -> Placement:
    """Return the placement of a student who answered. Moving on takes every testable skill."""
    findings = [entry for entry in classifications if entry.is_finding]
    if any(needs_reteaching(bank, finding) for finding in findings):
        return Placement.RETEACH
    finding_ids = {finding.ids for finding in findings}
    mastered_ids = {finding.ids[0] for finding in findings if finding.level}
    has_mastered_all = bool(mastered_ids) and mastered_ids.issuperset(testable_ids)
    if has_mastered_all or (NO_MISCONCEPTION,) in finding_ids:
        return Placement.MOVE_ON
    if (NO_PATTERN,) in finding_ids:
        return Placement.NO_PATTERN
    return Placement.LEANING if classifications else Placement.UNDECIDED


def _get_tested_skill_ids(bank: Bank, result: Result) -> list[str]:
    """Return the subjects with levels that the student's answers tested."""
    if not bank.model.has_levels:
        return []
    return [skill_id for skill_id, finding in result.findings.items() if finding != "not tested"]


def _find_runner_up(
    result: Result, classifications: Sequence[Classification], skill_ids: Sequence[str]
) -> RunnerUp | None:
    """Return the most probable alternative among the tested subjects, such as `skill_ids`."""
    if skill_ids:
        marginals = result.marginals
        second_probabilities = [sorted(marginals[key].values())[-2] for key in skill_ids]
        highest = max(second_probabilities)
        return max(
            sorted(RunnerUp(value, level, key) for level, value in marginals[key].items())[-2]
            for key, probability in zip(skill_ids, second_probabilities, strict=True)
            if probability == highest
        )
    posterior = result.posterior
    candidates = {
        subject_id: posterior[subject_id]
        for subject_id, finding in result.findings.items()
        if finding != "not tested"
    }
    for entry in classifications:
        for subject_id in entry.ids:
            candidates.pop(subject_id, None)
    if not candidates:
        return None
    # Rounding errors depend on the rest of the class, and must not break a tie.
    min_probability = max(candidates.values()) * (1 - TIE_TOLERANCE)
    subject_id = next(key for key, value in candidates.items() if value >= min_probability)
    return RunnerUp(candidates[subject_id], "", subject_id)


def _collect_evidence(
    counts: IndicatorCounts,
    classifications: Sequence[Sequence[Classification]],
    skill_ids: Sequence[Sequence[str]],
    runners_up: Sequence[RunnerUp | None],
) -> list[tuple[IndicatorEvidence, ...]]:
    """Return each student's `StudentSummary.evidence`. The sequences have an entry for each."""
    students_by_id = defaultdict(list)
    requests = []
    for student, runner_up in enumerate(runners_up):
        # By subject id, whether its evidence is kept even without a hit.
        is_required = dict.fromkeys(skill_ids[student], True)
        is_required |= {key: True for entry in classifications[student] for key in entry.ids}
        if runner_up:
            is_required.setdefault(runner_up.subject_id, False)
        subject_ids = list(filter(counts.columns.__contains__, is_required))
        requests.append((subject_ids, is_required))
        for subject_id in subject_ids:
            students_by_id[subject_id].append(student)
    queues = {key: iter(counts.list_evidence(key, rows)) for key, rows in students_by_id.items()}
    return [
        tuple(
            [
                entry
                for key in subject_ids
                if (entry := next(queues[key])).hit_ids or is_required[key]
            ]
        )
        for subject_ids, is_required in requests
    ]
