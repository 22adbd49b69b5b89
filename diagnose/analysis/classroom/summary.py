"""A class's results aggregated into teaching groups, subject counts and gaps in the bank."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from attrs import evolve, frozen

from diagnose.analysis.classroom.coverage import can_clear_student, find_unsettleable_ids
from diagnose.analysis.classroom.indicator_counts import HIT, MISS, IndicatorCounts
from diagnose.analysis.classroom.students import (
    Placement,
    StudentSummary,
    needs_reteaching,
    summarize_students,
)
from diagnose.analysis.classroom.unexplained import UnkeyedOption, find_unkeyed_options
from diagnose.engine.classification import is_top_level
from diagnose.engine.responses import Responses
from diagnose.engine.result import Result
from diagnose.engine.scoring import score_sheets
from diagnose.models.bank import Bank
from diagnose.schema.answers import ABSENT
from diagnose.schema.hypotheses import BUILTIN_HYPOTHESES, NO_MISCONCEPTION, NO_PATTERN

MAX_SUBJECT_COUNT = 200
"""With more subjects, a student's summary keeps only those tested, to limit a class's memory."""


@frozen
class StudentGroup:
    """The students who share one classification.

    Attributes:
        subject_ids: One subject, or several hypotheses that the answers do not separate.
        level: The level of a skill, or "".
        students: Those for whom the classification is a finding.
        leaning_students: Those for whom it is a leaning.
    """

    subject_ids: tuple[str, ...]
    level: str
    students: tuple[StudentSummary, ...]
    leaning_students: tuple[StudentSummary, ...]


@frozen
class SubjectSummary:
    """One hypothesis or skill, counted over the class.

    Attributes:
        id: The subject's id.
        item_count: The observables that test it and that some student answered.
        tested_count: The students who answered at least one of those.
        finding_count: The students with a finding that it needs reteaching.
        leaning_count: The students with such a leaning, or a finding tied with other hypotheses.
        error_count: The students who gave at least one of a hypothesis's indicators, or
            answered at least one of a skill's items incorrectly.
    """

    id: str
    item_count: int
    tested_count: int
    finding_count: int
    leaning_count: int
    error_count: int


class Classroom:
    """The results of a class. Students are scored at construction, and aggregates on first use.

    Args:
        responses: The class's answers.
        results: A result for each row of `responses`. By default, that of the default policy.

    Attributes:
        bank: The bank of `responses`.
        reading: How `responses` were read, if they come from a table.
        counts: How often each student gave each subject's indicators.
        has_default_scoring: Whether every result is that of the default policy.
        students: A summary for each row of `responses`, in order.
        answered_columns: Indices of the observables that at least one student answered.
    """

    def __init__(self, responses: Responses, results: Iterable[Result] | None = None) -> None:
        self.bank = responses.bank
        self.reading = responses.reading
        has_many_subjects = len(self.bank.subjects) > MAX_SUBJECT_COUNT
        if has_many_subjects and self.bank.model.has_keys:
            responses = evolve(responses, bank=_drop_unkeyed_hypotheses(self.bank))
        self.counts = IndicatorCounts(responses)
        self.has_default_scoring = results is None
        if results is None:
            results = score_sheets(responses, omit_untested=has_many_subjects)
        self.students = summarize_students(responses, list(results), self.counts)
        self.answered_columns: list[int] = np.flatnonzero(self.counts.is_used).tolist()
        self._responses = responses

    def select_students(self, *placements: Placement) -> list[StudentSummary]:
        """Return the students with any of the given placements, in order."""
        return [student for student in self.students if student.placement in placements]

    @cached_property
    def reteach_groups(self) -> list[StudentGroup]:
        """The groups to reteach, in order of first member. A student may be in several."""
        members = defaultdict(list)
        for student in self.students:
            for classification in student.classifications:
                if needs_reteaching(self.bank, classification):
                    key = tuple(sorted(classification.ids)), classification.level
                    members[key].append((student, classification.is_finding))
        return [
            _build_group(subject_ids, level, group_members)
            for (subject_ids, level), group_members in members.items()
        ]

    @cached_property
    def move_on_group(self) -> StudentGroup:
        """The students with no misconception, or with every skill at its top level."""
        unsettled = self.select_students(Placement.LEANING, Placement.UNDECIDED)
        return StudentGroup(
            subject_ids=(NO_MISCONCEPTION,),
            level="",
            students=tuple(self.select_students(Placement.MOVE_ON)),
            leaning_students=tuple(filter(self._is_leaning_to_move_on, unsettled)),
        )

    def _is_leaning_to_move_on(self, student: StudentSummary) -> bool:
        """Return whether a student has only favorable classifications."""
        classifications = student.classifications
        if classifications and all(is_top_level(self.bank, entry) for entry in classifications):
            findings = student.result.findings.values()
            return len(classifications) == sum(finding != "not tested" for finding in findings)
        return [entry.ids for entry in classifications] == [(NO_MISCONCEPTION,)]

    @cached_property
    def no_pattern_group(self) -> StudentGroup:
        """The students classified as `no-pattern`."""
        members = [
            (student, classification.is_finding)
            for student in self.students
            for classification in student.classifications
            if classification.ids == (NO_PATTERN,)
        ]
        return _build_group((NO_PATTERN,), "", members)

    @cached_property
    def ungrouped_students(self) -> list[StudentSummary]:
        """The students who answered and are in no group, even as a leaning."""
        groups = [*self.reteach_groups, self.move_on_group, self.no_pattern_group]
        grouped_indices = {student.index for group in groups for student in group.leaning_students}
        unsettled = self.select_students(Placement.LEANING, Placement.UNDECIDED)
        return [student for student in unsettled if student.index not in grouped_indices]

    @cached_property
    def tested_subjects(self) -> list[SubjectSummary]:
        """The subjects that the answers test, by descending finding, leaning and error count."""
        finding_counts = Counter[str]()
        leaning_counts = Counter[str]()
        for group in self.reteach_groups:
            for subject_id in group.subject_ids:
                leaning_counts[subject_id] += len(group.leaning_students)
                if len(group.subject_ids) == 1:
                    finding_counts[subject_id] += len(group.students)
                else:
                    leaning_counts[subject_id] += len(group.students)
        subjects = []
        for subject_id, columns in self.counts.columns.items():
            tested_students = self.counts.find_tested_students(subject_id)
            # A skill's indicators are its correct answers.
            error = MISS if self.bank.subjects[subject_id].levels else HIT
            is_error = self.counts.get_outcomes(subject_id, tested_students) == error
            subjects.append(
                SubjectSummary(
                    id=subject_id,
                    item_count=len(columns),
                    tested_count=len(tested_students),
                    finding_count=finding_counts[subject_id],
                    leaning_count=leaning_counts[subject_id],
                    error_count=int(is_error.any(0).sum()),
                )
            )
        return sorted(
            subjects,
            key=lambda subject: (subject.finding_count, subject.leaning_count, subject.error_count),
            reverse=True,
        )

    @cached_property
    def untested_ids(self) -> list[str]:
        """The authored subjects that no answered item tests."""
        excluded_ids = {*self.counts.columns, *BUILTIN_HYPOTHESES}
        return [subject_id for subject_id in self.bank.subjects if subject_id not in excluded_ids]

    @cached_property
    def undiagnosable_ids(self) -> list[str]:
        """The tested subjects with too few answered items for a finding, from any answers."""
        subject_ids = [subject.id for subject in self.tested_subjects if not subject.finding_count]
        return find_unsettleable_ids(self.counts, subject_ids)

    @cached_property
    def is_partial_test(self) -> bool:
        """Whether some student is undecided, and the bank's unanswered items let nobody move on."""
        bank = self.bank
        return (
            (bank.model.has_levels or NO_MISCONCEPTION in bank.subjects)
            and bank.model.fits_one_test(bank.items)
            and bool((self._responses.codes == ABSENT).all(0).any())
            and bool(self.select_students(Placement.LEANING, Placement.UNDECIDED))
            and not self.move_on_group.students
            and not can_clear_student(self.counts)
        )

    @cached_property
    def answered_topics(self) -> list[str]:
        """The topics of the items that some student answered. "" stands for no topic."""
        topics = [item.topic for item in self.bank.items for _ in item.observables]
        return list(dict.fromkeys(topics[column] for column in self.answered_columns))

    @cached_property
    def unkeyed_options(self) -> list[UnkeyedOption]:
        """A keyed bank's common wrong answers with no key, by descending proportion."""
        if not self.bank.model.has_keys:
            return []
        return find_unkeyed_options(self._responses)


def _drop_unkeyed_hypotheses(bank: Bank) -> Bank:
    """Return `bank` without the misconceptions that no item tests, which affect no result."""
    kept_ids = {*BUILTIN_HYPOTHESES, *(key for item in bank.items for key in item.keyed_ids)}
    hypotheses = [hypothesis for hypothesis in bank.hypotheses if hypothesis.id in kept_ids]
    if len(hypotheses) == len(bank.hypotheses):
        return bank
    return bank.with_contents(bank.items, hypotheses)


def _build_group(
    subject_ids: tuple[str, ...], level: str, members: Sequence[tuple[StudentSummary, bool]]
) -> StudentGroup:
    """Build a group from (student, is_finding) pairs."""
    return StudentGroup(
        subject_ids,
        level,
        students=tuple(student for student, is_finding in members if is_finding),
        leaning_students=tuple(student for student, is_finding in members if not is_finding),
    )
