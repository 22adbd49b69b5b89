"""The text of a class report, shared by its page, its exports and the terminal summary."""

import itertools
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

from attrs import frozen

from diagnose.analysis.classroom.indicator_counts import IndicatorEvidence
from diagnose.analysis.classroom.students import Placement, StudentSummary
from diagnose.analysis.classroom.summary import Classroom, StudentGroup
from diagnose.engine.classification import classify_subject
from diagnose.reports.classroom.wording import get_wording
from diagnose.reports.text import (
    describe_result,
    format_count,
    format_list,
    format_percent,
    get_display_name,
)

_MAX_LISTED_ITEMS = 8
_MAX_TYPED_ANSWERS = 60


@frozen
class StudentEntry:
    """The text about one student.

    Attributes:
        summary: The data that it describes.
        number: The student's position in the class, from 1.
        label: The student's name, numbered if another student has the same one.
        sentence: The description of the result.
        evidence: (subject's display name, description) for each of `summary.evidence`.
        runner_up: The runner-up with its probability, or "".
    """

    summary: StudentSummary
    number: int
    label: str
    sentence: str
    evidence: tuple[tuple[str, str], ...]
    runner_up: str

    @property
    def evidence_lines(self) -> list[str]:
        """Each pair of `evidence` as one line."""
        return [f"{name}: {description}" for name, description in self.evidence]

    @property
    def typed_text(self) -> str:
        """What the student typed, as in "q1 “6/15”, q2 “3”". A long list is truncated."""
        answers = self.summary.typed_answers
        listed = itertools.islice(answers.items(), _MAX_TYPED_ANSWERS)
        text = ", ".join([f"{item_id} “{answer.strip()}”" for item_id, answer in listed])
        if len(answers) > _MAX_TYPED_ANSWERS:
            text += f", and {len(answers) - _MAX_TYPED_ANSWERS:,} more in the CSV file"
        return text

    def format_status(self, subject_id: str) -> str:
        """Return the student's status on a subject: a skill's level, or else a status name."""
        summary = self.summary
        status, level = classify_subject(summary.result, summary.classifications, subject_id)
        if not level:
            return status
        return f"leaning {level}" if status == "leaning" else level


@frozen
class GroupEntry:
    """The text about one `StudentGroup`, with its subjects' description and advice."""

    title: str
    description: str
    advice: tuple[str, ...]
    subject_ids: tuple[str, ...]
    students: list[StudentEntry]
    leaning_students: list[StudentEntry]

    @property
    def is_empty(self) -> bool:
        """Whether the group has no student, even as a leaning."""
        return not self.students and not self.leaning_students


class ClassReport:
    """The text for a class's results.

    Args:
        classroom: The results.

    Attributes:
        classroom: The results.
        bank: Their bank.
        wording: The phrases for that bank.
        has_typed_items: Whether any answer to the bank is typed.
        students: An entry for each of `classroom.students`, in order.
    """

    def __init__(self, classroom: Classroom) -> None:
        self.classroom = classroom
        self.bank = classroom.bank
        self.wording = get_wording(self.bank)
        self.has_typed_items = any(part.is_typed for part in self.bank.observables)
        self.students = [self._describe_student(student) for student in classroom.students]

    @cached_property
    def headline_text(self) -> str:
        """One sentence with the number of students in each placement."""
        counts = Counter(student.placement for student in self.classroom.students)
        counts_by_phrase = {
            self.wording.reteach_phrase: counts[Placement.RETEACH],
            "ready to move on": counts[Placement.MOVE_ON],
            "fitting no pattern": counts[Placement.NO_PATTERN],
            "undecided": counts[Placement.LEANING] + counts[Placement.UNDECIDED],
            "not tested": counts[Placement.NOT_TESTED],
        }
        phrases = [f"{count:,} {phrase}" for phrase, count in counts_by_phrase.items() if count]
        total = format_count(len(self.students), "student")
        return f"{total}: {format_list(phrases) or 'nothing to report'}."

    @property
    def basis_text(self) -> str:
        """One sentence on the source of the bank's parameters."""
        if self.bank.calibrated:
            return f"The probabilities rest on calibration: {self.bank.calibrated.rstrip('.')}."
        source = self.wording.parameter_source
        return f"The probabilities rest on {source}, not on calibration with real students."

    @cached_property
    def partial_test_text(self) -> str:
        """Why nobody can move on and what to do, if the class took part of the bank; else ""."""
        if not self.classroom.is_partial_test:
            return ""
        questions = format_count(len(self.bank.observables), "question")
        text = (
            f"The class answered only {len(self.classroom.answered_columns):,} of the bank's "
            f"{questions}, so nobody can be cleared to move on."
        )
        topics = self.classroom.answered_topics
        if len(topics) == 1 and topics[0] and len(self.bank.topics) > 1:
            return f"{text} Report on their topic alone, with --topic {shlex.quote(topics[0])}."
        return f"{text} Report on a bank of only those questions, or on one topic with --topic."

    @cached_property
    def reteach_groups(self) -> list[GroupEntry]:
        """The groups to reteach, by descending size and then by title."""
        return sorted(
            map(self._describe_group, self.classroom.reteach_groups),
            key=lambda group: (-len(group.students), -len(group.leaning_students), group.title),
        )

    @cached_property
    def move_on_group(self) -> GroupEntry:
        """The entry for `Classroom.move_on_group`."""
        return self._describe_group(self.classroom.move_on_group)

    @cached_property
    def no_pattern_group(self) -> GroupEntry:
        """The entry for `Classroom.no_pattern_group`."""
        return self._describe_group(self.classroom.no_pattern_group)

    def format_score(self, student: StudentEntry) -> str:
        """Return text such as "3 of 4 right", or "14 of 28 points" if there is partial credit."""
        summary = student.summary
        counts = self.classroom.counts
        if counts.has_partial_credit:
            points, max_points = counts.count_points(summary.index)
            return f"{points} of {format_count(max_points, 'point')}"
        return f"{summary.correct_count} of {summary.answered_count} right"

    def get_entries(self, students: Sequence[StudentSummary]) -> list[StudentEntry]:
        """Return the entries of some of `classroom.students`."""
        return [self.students[student.index] for student in students]

    def _describe_student(self, student: StudentSummary) -> StudentEntry:
        """Build a student's entry."""
        label = student.name
        if student.name_ordinal is not None:
            label += f" ({student.name_ordinal})"
        return StudentEntry(
            summary=student,
            number=student.index + 1,
            label=label,
            sentence=describe_result(self.bank, student.result, student.classifications),
            evidence=tuple(
                (
                    get_display_name(self.bank, entry.subject_id),
                    self._describe_evidence(entry, student.typed_answers),
                )
                for entry in student.evidence
            ),
            runner_up=self._describe_runner_up(student),
        )

    def _describe_evidence(self, evidence: IndicatorEvidence, typed: Mapping[str, str]) -> str:
        """Return text such as "chose it on 3 of 4 chances (q1, q4 and q9; not q6)"."""
        hit_count = len(evidence.hit_ids)
        opportunity_count = hit_count + len(evidence.miss_ids)
        if evidence.points and opportunity_count:
            points, max_points = evidence.points
            return f"{points} of {format_count(max_points, 'point')}"
        if not opportunity_count:
            return "no answer shows it directly"
        id_lists = [
            _format_answers(item_ids, typed)
            for item_ids in (evidence.hit_ids, evidence.miss_ids)
            if item_ids
        ]
        opportunities = format_count(opportunity_count, self.wording.opportunity_noun)
        return (
            f"{self.wording.hit_phrase} {hit_count} of {opportunities} ({'; not '.join(id_lists)})"
        )

    def _describe_runner_up(self, student: StudentSummary) -> str:
        """Return the runner-up's display name, its level if it has one, and its probability."""
        runner_up = student.runner_up
        if runner_up is None:
            return ""
        text = get_display_name(self.bank, runner_up.subject_id)
        if student.placement is Placement.RETEACH and runner_up.subject_id in student.result.hits:
            # Its share of the posterior does not say whether it is held beside the finding.
            return text
        if runner_up.level:
            text += f" is {runner_up.level}"
        return f"{text} ({format_percent(runner_up.probability)})"

    def _describe_group(self, group: StudentGroup) -> GroupEntry:
        """Build a group's entry. The bank may lack the built-in hypothesis that a group names."""
        subjects = [
            self.bank.subjects[subject_id]
            for subject_id in group.subject_ids
            if subject_id in self.bank.subjects
        ]
        title = format_list((subject.display_name for subject in subjects), "or")
        if group.level:
            title += f": {group.level}"
        if len(subjects) > 1:
            description = "The answers cannot tell these apart."
        else:
            description = subjects[0].description if subjects else ""
        return GroupEntry(
            title=title,
            description=description,
            advice=tuple(dict.fromkeys(subject.advice for subject in subjects if subject.advice)),
            subject_ids=group.subject_ids,
            students=self.get_entries(group.students),
            leaning_students=self.get_entries(group.leaning_students),
        )


def _format_answers(item_ids: Sequence[str], typed_answers: Mapping[str, str]) -> str:
    """List the first few item ids, each followed by its answer if that was typed."""
    labels = list(item_ids)
    for index, item_id in enumerate(item_ids[:_MAX_LISTED_ITEMS]):
        if item_id in typed_answers:
            labels[index] = f"{item_id} “{typed_answers[item_id].strip()}”"
    return format_list(labels, max_count=_MAX_LISTED_ITEMS)
