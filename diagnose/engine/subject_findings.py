"""The finding about each subject of a bank, for every row at once."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from diagnose.components import View
from diagnose.engine.findings import UNLIKELY_PROBABILITY, get_tested_levels
from diagnose.engine.result import Finding
from diagnose.inference.keyed.assessment import Assessment
from diagnose.inference.keyed.rule_table import NO_RULE
from diagnose.inference.space import Space
from diagnose.models.bank import Bank
from diagnose.numerics.arrays import BoolArray, FloatArray, IntArray, find_cells
from diagnose.schema.hypotheses import NO_MISCONCEPTION, NO_PATTERN

NOT_TESTED, UNRESOLVED, UNLIKELY, LIKELY = np.arange(4, dtype=np.int8)
"""`UNLIKELY` plus a misconception's level, 0, 1 or `UNKNOWN_LEVEL`, is its finding."""
_FINDINGS: tuple[Finding, ...] = ("not tested", "undecided", "unlikely", "likely")
FINDING_NAMES = np.array(_FINDINGS, object)
MISSING_INDEX = NO_RULE


class SubjectIndex:
    """Where each subject of a bank is in the arrays of its space.

    Attributes:
        ids: The subjects' ids, as an object array.
        indices: Each subject's index, by id.
        has_levels: Whether each subject is a skill.
        labels: Each subject's index in `Space.labels`, or `MISSING_INDEX`.
        variables: Each subject's index in `Space.variables`, or `MISSING_INDEX`.
        misconceptions: With finding tests, each subject's index in their `misconception_ids`.
        rules: With finding tests, each subject's rule, or `MISSING_INDEX`.
    """

    def __init__(self, bank: Bank, space: Space) -> None:
        self._space = space
        self.ids: NDArray[np.object_] = np.array(list(bank.subjects), object)
        self.indices = {key: index for index, key in enumerate(bank.subjects)}
        self.has_levels = np.array([bool(subject.levels) for subject in bank.subjects.values()])
        self.labels = self._locate_subjects(space.labels)
        self.variables = self._locate_subjects([variable.id for variable in space.variables])
        if tests := space.finding_tests:
            self.misconceptions = self._locate_subjects(tests.misconception_ids)
            self.rules = np.append(tests.statistics.rules.member_rules, NO_RULE)[
                self.misconceptions
            ]

    def _locate_subjects(self, ids: Sequence[str]) -> IntArray:
        indices = {key: index for index, key in enumerate(ids)}
        return np.array([indices.get(key, MISSING_INDEX) for key in self.indices])

    @cached_property
    def _tested_bits(self) -> NDArray[np.uint64]:
        """The subjects that each item tests, as a bit mask of shape (item, word)."""
        is_tested = np.zeros((len(self._space.items), len(self.ids) + -len(self.ids) % 64), bool)
        for item, row in enumerate(is_tested):
            ids = self._space.get_tested_ids(item)
            row[[self.indices[key] for key in ids if key in self.indices]] = True
        return np.packbits(is_tested, 1).view(np.uint64)

    def find_tested_subjects(self, is_answered: BoolArray) -> BoolArray:
        """Return the subjects that the items in a (row, item) mask test, as (row, subject)."""
        rows, items = find_cells(is_answered)
        bits = np.zeros((len(is_answered), self._tested_bits.shape[1]), np.uint64)
        np.bitwise_or.at(bits, rows, self._tested_bits[items])
        return np.unpackbits(bits.view(np.uint8), 1, len(self.ids)).view(bool)


def get_subject_index(bank: Bank, space: Space) -> SubjectIndex:
    """Return the index of `space`, which is compiled from `bank`. It is built once."""
    return space.get_or_compute(SubjectIndex, lambda: SubjectIndex(bank, space))


def decide_from_tests(
    subjects: SubjectIndex, assessment: Assessment, is_tested: BoolArray
) -> IntArray:
    """Return the findings on a keyed bank, each from its own test, of shape (row, subject).

    Args:
        subjects: The bank's subjects.
        assessment: The tests of the rows.
        is_tested: The result of `SubjectIndex.find_tested_subjects`.
    """
    statistics = assessment.tests.statistics
    findings = np.where(is_tested, UNRESOLVED, NOT_TESTED)
    if statistics.rule_count:
        by_test = UNLIKELY + get_tested_levels(assessment).take(subjects.misconceptions, 1)
        # An item on which a misconception leads to the correct answer does not test its rule.
        is_untested = assessment.rule_ratios.values[:, statistics.opportunities] == 0
        by_test[is_untested.take(subjects.rules, 1)] = NOT_TESTED
        np.copyto(findings, by_test, where=subjects.rules != MISSING_INDEX)
    for key, is_true, is_false in (
        (NO_MISCONCEPTION, assessment.is_cleared, assessment.errs_often),
        (NO_PATTERN, assessment.has_no_pattern, assessment.errs_rarely),
    ):
        column = findings[:, subjects.indices[key]]
        column[assessment.has_finding | is_false] = UNLIKELY
        column[is_true] = LIKELY
    return findings


def decide_from_posterior(
    subjects: SubjectIndex,
    view: View,
    known_levels: IntArray,
    posteriors: FloatArray,
    is_named: BoolArray,
) -> IntArray:
    """Return the findings on a bank with no `finding_tests`, as if every subject were tested.

    A skill is likely if it is known to be above its lowest level, and unlikely if at that level.

    Args:
        subjects: The bank's subjects.
        view: The rows.
        known_levels: As in `Conclusions`.
        posteriors: The probability of each of `Space.labels`, of shape (row, label).
        is_named: Whether each row ends with a diagnosis or a tie.

    Returns:
        Array of shape (row, subject).
    """
    space = view.space
    findings = np.full((len(view), len(subjects.ids)), UNRESOLVED)
    if not subjects.has_levels.all():
        # Among many hypotheses each starts improbable, so the answers must lower it.
        prior = space.compute_label_values(space.create_prior_belief().posterior)
        thresholds = np.where(is_named[:, None], 1, prior / 4)
        is_improbable = posteriors <= np.minimum(thresholds, UNLIKELY_PROBABILITY)
        findings[is_improbable[:, subjects.labels] & ~subjects.has_levels] = UNLIKELY
    if space.variables:
        levels = known_levels[:, subjects.variables]
        findings[(levels == 0) & subjects.has_levels] = UNLIKELY
        findings[(levels > 0) & (subjects.variables != MISSING_INDEX)] = LIKELY
    return findings
