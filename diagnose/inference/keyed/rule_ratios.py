"""The likelihood ratio that each rule attains. Rules of different strictness share it."""

from functools import cached_property

import numpy as np

from diagnose.inference.keyed.evidence import MIN_HIT_COUNT, JointEvidence, RuleEvidence
from diagnose.inference.keyed.finding_tests import FindingTests
from diagnose.numerics.arrays import FloatArray, IntArray

MIN_RULES_IN_PLAY = 16
"""The error rate is divided among the rules tested so far, but among no fewer than this."""


class RuleRatios:
    """The evidence for holding each rule, in each row. It is computed on first use.

    Args:
        tests: The bank's tests.
        values: The statistics, of shape (row, statistic).
        response_codes: The answers behind them, of shape (row, item).

    Attributes:
        hit_counts: The number of answers that show each rule, of shape (row, rule).
    """

    def __init__(self, tests: FindingTests, values: FloatArray, response_codes: IntArray) -> None:
        self.tests = tests
        self.values = values
        self.response_codes = response_codes
        self.hit_counts = values[:, tests.statistics.hits]

    @cached_property
    def evidence(self) -> RuleEvidence:
        """The evidence for each rule, if it is the only one held."""
        return RuleEvidence(self.tests.statistics, self.values)

    def compute_log_ratios(
        self, rows: IntArray, rules: IntArray, log_factors: FloatArray, alternative_logs: FloatArray
    ) -> FloatArray:
        """Return the highest log ratio at which one rule in each of `rows` is established.

        Against unrelated errors the rules share the error rate, so that it bounds the probability
        of naming any of them. Against each other rule, the ratio itself applies.
        """
        weights = self.tests.rule_weights
        shares = weights[rules]
        if len(weights) > MIN_RULES_IN_PLAY:
            tested_weights = (self.values[rows, self.tests.statistics.opportunities] > 0) @ weights
            shares = shares / np.maximum(tested_weights, MIN_RULES_IN_PLAY / len(weights))
        log_ratios = log_factors - np.maximum(alternative_logs, -np.log(shares))
        has_hits = self.hit_counts[rows, rules] >= MIN_HIT_COUNT
        return np.asarray(np.where(has_hits, log_ratios, -np.inf))

    @cached_property
    def _joint_log_ratios(self) -> FloatArray:
        """The results of `get_joint_log_ratios` so far, and NaN in the other rows."""
        return np.full(self.hit_counts.shape, np.nan)

    def get_joint_log_ratios(self, rows: IntArray) -> FloatArray:
        """Return each rule's log ratio given the other rules that may be held, as (row, rule)."""
        known = self._joint_log_ratios
        new_rows = rows[np.isnan(known[rows, 0])]
        if len(new_rows):
            known[new_rows] = self._compute_joint_log_ratios(new_rows)
        return known[rows]

    def _compute_joint_log_ratios(self, rows: IntArray) -> FloatArray:
        statistics = self.tests.statistics
        log_ratios = np.full((len(rows), statistics.rule_count), -np.inf)
        joint = JointEvidence(statistics, self.values[rows], self.response_codes[rows])
        indices, held_rules, evidence = joint.leave_one_out()
        pairs = np.arange(len(indices))
        rules = held_rules[:, 0]
        log_factors = evidence.compute_log_factors()[pairs, rules]
        alternative_logs = evidence.compute_best_alternative(pairs, held_rules)
        log_ratios[indices, rules] = self.compute_log_ratios(
            rows[indices], rules, log_factors, alternative_logs
        )
        return log_ratios
