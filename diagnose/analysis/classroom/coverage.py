"""What the items that a class answered can establish, even from ideal answers."""

from collections.abc import Sequence

import numpy as np

from diagnose.analysis.classroom.indicator_counts import IndicatorCounts
from diagnose.analysis.classroom.students import Placement, get_placement
from diagnose.analysis.indicators import build_ideal_codes
from diagnose.engine.classification import Classification, classify_result
from diagnose.engine.responses import Responses
from diagnose.engine.scoring import score_sheets
from diagnose.inference.keyed.evidence import MIN_HIT_COUNT
from diagnose.models.bank import Bank
from diagnose.numerics.arrays import BoolArray, IntArray
from diagnose.schema.answers import ABSENT, find_answered

_MAX_IDEAL_ANSWER_COUNT = 100_000


def find_unsettleable_ids(counts: IndicatorCounts, subject_ids: Sequence[str]) -> list[str]:
    """Return the subjects on which ideal answers to the class's items give no finding.

    Args:
        counts: The class's indicator counts.
        subject_ids: Subjects that some answered item tests.
    """
    bank = counts.bank
    scored_ids = subject_ids
    is_given = np.tile(counts.is_used, (len(scored_ids) + 1, 1))
    is_large = is_given.sum() > _MAX_IDEAL_ANSWER_COUNT or not bank.model.fits_one_test(bank.items)
    if is_large and bank.model.has_keys:
        # Each misconception gets the items of the student with the most opportunities to show it.
        students = {
            key: student
            for key in subject_ids
            if (student := _find_best_tested_student(counts, key)) is not None
        }
        scored_ids = list(students)
        is_given = np.zeros((len(scored_ids) + 1, len(counts.is_used)), bool)
        is_given[:-1] = find_answered(counts.codes[:, list(students.values())]).T
    if not scored_ids:
        return list(subject_ids)
    codes = build_ideal_codes(bank, scored_ids)
    *subject_findings, perfect_findings = _list_findings(bank, codes, is_given)

    def is_settled(subject_id: str, findings: Sequence[Classification]) -> bool:
        return any(finding.ids == (subject_id,) for finding in findings)

    settled_ids = {
        subject_id
        for subject_id, findings in zip(scored_ids, subject_findings, strict=True)
        if is_settled(subject_id, findings)
        and (not bank.subjects[subject_id].levels or is_settled(subject_id, perfect_findings))
    }
    return [subject_id for subject_id in subject_ids if subject_id not in settled_ids]


def _find_best_tested_student(counts: IndicatorCounts, subject_id: str) -> int | None:
    """Return the student with the most opportunities, or None if those are too few to matter."""
    students = counts.find_tested_students(subject_id)
    opportunity_counts = np.count_nonzero(counts.get_outcomes(subject_id, students), axis=0)
    if opportunity_counts.max() < MIN_HIT_COUNT:
        return None
    return int(students[opportunity_counts.argmax()])


def can_clear_student(counts: IndicatorCounts) -> bool:
    """Return whether correct answers to all of the class's items let a student move on."""
    bank = counts.bank
    untested_ids = counts.testable_ids - counts.columns.keys()
    if any(bank.subjects[key].levels or bank.model.has_keys for key in untested_ids):
        return False
    (findings,) = _list_findings(bank, build_ideal_codes(bank, ()), counts.is_used)
    return get_placement(bank, findings, counts.testable_ids) is Placement.MOVE_ON


def _list_findings(bank: Bank, codes: IntArray, is_given: BoolArray) -> list[list[Classification]]:
    """Score the given `codes`, of shape (sheet, observable), and return each sheet's findings."""
    order = np.arange(codes.shape[1])[None]
    responses = Responses(bank, [""] * len(codes), np.where(is_given, codes, ABSENT), order)
    return [
        [entry for entry in classify_result(bank, result) if entry.is_finding]
        for result in score_sheets(responses, omit_untested=True)
    ]
