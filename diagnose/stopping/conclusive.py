"""The default rule: stop as soon as a claim is established, or none can be."""

from functools import cached_property
from typing import override

import numpy as np
from attrs import evolve, frozen

from diagnose.components import Rule, View, register
from diagnose.components.rule import Claim, FindingStandard, StopDecision, merge_decisions
from diagnose.inference.keyed.assessment import Assessment
from diagnose.inference.space import Space
from diagnose.numerics.arrays import BoolArray, IntArray
from diagnose.schema.answers import ABSENT, UNASKED
from diagnose.stopping.posterior import BeyondChance, Posterior
from diagnose.validation import make_setting_field, validate_probability

_ESTABLISHED = "misconception established"
_CLEARED = "few errors and no misconception"
_CLEARED_THINLY = "few errors and no misconception shown, but some have too few items to rule out"
_NO_PATTERN = "many errors that no misconception explains"
_FUTILE = "no remaining item could change the outcome"


@register
@frozen(slots=False)
class Conclusive(Rule):
    """A claim is established, with an error rate of at most 1 - `level`.

    On a keyed bank the claims are a misconception, `no-misconception` and `no-pattern`. Each has
    its own sequential test, and the test ends undecided once no remaining item bears on any of
    them. If misconceptions co-occur, it continues until each is settled.

    On a bank that states every hypothesis, the rule is `Posterior(level) & BeyondChance()`.

    Attributes:
        level: One minus the error rate.
    """

    level: float = make_setting_field(validate_probability, 0.95)
    scale = "probability"

    @property
    @override
    def evidence_ratio(self) -> float:
        return round(1 / (1 - self.level), 9)

    @cached_property
    def _posterior_rule(self) -> Rule:
        return Posterior(self.level) & BeyondChance()

    @override
    def met(self, view: View) -> BoolArray:
        return merge_decisions(self.get_decisions(view), len(view))

    @override
    def get_decisions(self, view: View) -> list[StopDecision]:
        if view.space.finding_tests is None:
            return self._posterior_rule.get_decisions(view)
        assessment = view.assess_findings(self.evidence_ratio)
        decisions = self._decide_misconceptions(view, assessment)
        tests = assessment.tests
        if np.count_nonzero(assessment.errs_rarely) and np.count_nonzero(assessment.is_cleared):
            is_thorough = assessment.is_refuted.all(1)
            for rows, reason in ((is_thorough, _CLEARED), (~is_thorough, _CLEARED_THINLY)):
                rows = rows & assessment.is_cleared
                decisions += self._make_claim(rows, reason, tests.cleared_leader)
        if np.count_nonzero(assessment.errs_often):
            rows = assessment.has_no_pattern
            decisions += self._make_claim(rows, _NO_PATTERN, tests.no_pattern_leader)
        # With fewer items than this, every misconception is certain to have an item left.
        min_length = 0 if len(view.space.exclusion_pairs) else tests.statistics.rules.min_item_count
        if view.max_length >= min_length:
            rows = assessment.find_futile_rows(_find_remaining_items(view))
            rows &= view.lengths >= min_length
            if np.count_nonzero(rows):
                decisions.append(StopDecision(rows, _FUTILE, is_decisive=False))
        return decisions

    def _decide_misconceptions(self, view: View, assessment: Assessment) -> list[StopDecision]:
        rows = assessment.has_finding
        if not np.count_nonzero(rows):
            return []
        tests = assessment.tests
        leaders = tests.rule_leaders[assessment.first_finding]
        if tests.settles_all:
            is_at_limit = view.lengths >= (view.limit or np.inf)
            if not is_at_limit.all():
                is_settled = assessment.find_settled_rows(_find_remaining_items(view))
                rows = is_settled | (rows & is_at_limit)
            for row in np.flatnonzero(rows).tolist():
                ids = [
                    tests.rule_ids[rule][0] for rule in np.flatnonzero(assessment.is_likely[row])
                ]
                leaders[row] = view.space.id_leaders.get(tuple(ids), leaders[row])
        return self._make_claim(rows, _ESTABLISHED, leaders)

    def _make_claim(
        self, rows: BoolArray, reason: str, leaders: IntArray | int
    ) -> list[StopDecision]:
        if not np.count_nonzero(rows):
            return []
        claim = Claim(np.full(len(rows), leaders), self.level)
        return [StopDecision(rows, reason, is_decisive=True, claim=claim)]

    @override
    def at(self, strictness: float) -> Rule:
        return evolve(self, level=strictness)

    @override
    def get_standard(self, space: Space) -> FindingStandard | None:
        return self._posterior_rule.get_standard(space)


def _find_remaining_items(view: View) -> BoolArray:
    """Return the items that a live session could still give, even if a record lacks them."""
    codes = view.response_codes
    if codes.min() == ABSENT:
        codes = np.where(codes == ABSENT, UNASKED, codes)
        view = View(view.space, view.belief, codes, view.max_length)
    return ~view.closed
