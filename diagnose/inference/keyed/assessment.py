"""The sequential tests behind each finding on a keyed bank.

Each test compares the likelihood mixed over the students for whom a claim is true with that of the
best single student for whom it is false. Under any such student that ratio is bounded by a
nonnegative martingale. By Ville's inequality it ever reaches `ratio` with probability at most
1 / `ratio`, however the items are chosen and whenever the test stops.
"""

import math
from functools import cached_property

import numpy as np

from diagnose.inference.keyed.evidence import MIN_HIT_COUNT, MIN_LOG_FACTOR, RuleEvidence
from diagnose.inference.keyed.rule_ratios import RuleRatios
from diagnose.inference.keyed.rule_table import NO_RULE
from diagnose.numerics.arrays import (
    TIE_TOLERANCE,
    BoolArray,
    FloatArray,
    IntArray,
    find_first_maximum,
)
from diagnose.schema.answers import UNASKED, find_answered

DEFAULT_RATIO = 20.0

_MIN_PAIR_SHARE = 0.7
"""While two rules account for this share of a student's errors, the errors may have a pattern."""

_MAX_OPPOSED_FACTOR = 0.1
"""The Bayes factor below which a rule with no item left does not explain a student's errors."""


class Assessment:
    """What the answers in each row establish. Each property is computed on first use.

    Args:
        rule_ratios: The evidence in the rows.
        ratio: The likelihood ratio that a claim requires.

    Attributes:
        hit_counts: The number of answers that show each rule, of shape (row, rule).
    """

    def __init__(self, rule_ratios: RuleRatios, ratio: float) -> None:
        self.rule_ratios = rule_ratios
        self.tests = rule_ratios.tests
        self.hit_counts = rule_ratios.hit_counts
        self._statistics = self.tests.statistics
        self._values = rule_ratios.values
        self._response_codes = rule_ratios.response_codes
        self._ratio = ratio * (1 - TIE_TOLERANCE)
        self._log_ratio = math.log(self._ratio)

    def copy_rows(self, source: Assessment, rows: IntArray) -> None:
        """Take the costly properties computed so far from the same `rows` of another assessment."""
        for name in vars(source).keys() & {"first_finding", "is_likely", "is_refuted"}:
            setattr(self, name, getattr(source, name).take(rows, 0))

    @property
    def _evidence(self) -> RuleEvidence:
        return self.rule_ratios.evidence

    @cached_property
    def first_finding(self) -> IntArray:
        """The best supported rule that is established in each row, or `NO_RULE`."""
        findings = np.full(len(self._values), NO_RULE)
        is_supported = self._evidence.factors >= self._ratio
        if not np.count_nonzero(is_supported):
            return findings
        rows: IntArray = is_supported.any(1).nonzero()[0]
        log_factors = self._evidence.compute_log_factors(rows)
        rules = find_first_maximum(log_factors)[:, None]
        alternative_logs = self._evidence.compute_best_alternative(rows, rules)
        log_ratios = self.rule_ratios.compute_log_ratios(
            rows, rules[:, 0], log_factors.max(1), alternative_logs
        )
        is_found = log_ratios >= self._log_ratio
        findings[rows[is_found]] = rules[is_found, 0]
        if not is_found.all():
            is_candidate = log_factors[~is_found] >= MIN_LOG_FACTOR
            rows = self._find_joint_rows(
                rows[~is_found], rules[~is_found], is_candidate=is_candidate
            )
            if len(rows):
                log_ratios = self.rule_ratios.get_joint_log_ratios(rows)
                is_found = (log_ratios >= self._log_ratio).any(1)
                findings[rows[is_found]] = find_first_maximum(log_ratios[is_found])
        return findings

    def _find_joint_rows(
        self, rows: IntArray, rules: IntArray, *, is_candidate: BoolArray | bool = True
    ) -> IntArray:
        """Return the `rows` that need the joint test: a second rule has hits of its own.

        Args:
            rows: Row indices.
            rules: The first rule of each, of shape (len(rows), 1).
            is_candidate: Whether each rule may be the second, of shape (len(rows), rule).
        """
        has_hits = is_candidate & (self.hit_counts[rows] >= MIN_HIT_COUNT)
        has_several = np.add.reduce(has_hits, 1) > 1
        if not np.count_nonzero(has_several):
            return rows[:0]
        rows = rows[has_several]
        codes = self._response_codes[rows]
        counts = self._statistics.rules.count_unexplained_hits(codes, rules[has_several])
        return np.asarray(rows[(has_hits[has_several] & (counts >= MIN_HIT_COUNT)).any(1)])

    @cached_property
    def has_finding(self) -> BoolArray:
        """Whether some rule is established as held in each row."""
        return np.asarray(self.first_finding != NO_RULE)

    @cached_property
    def is_likely(self) -> BoolArray:
        """Whether each rule is established as held, of shape (row, rule)."""
        is_likely = np.zeros(self.hit_counts.shape, bool)
        rows: IntArray = self.has_finding.nonzero()[0]
        if len(rows):
            rules = self.first_finding[rows]
            is_likely[rows, rules] = True
            rows = self._find_joint_rows(rows, rules[:, None])
        if len(rows):
            is_likely[rows] |= self.rule_ratios.get_joint_log_ratios(rows) >= self._log_ratio
        return is_likely

    @cached_property
    def is_refuted(self) -> BoolArray:
        """Whether each rule's own items rule it out, of shape (row, rule)."""
        statistics = self._statistics
        is_refuted: BoolArray = self._values[:, statistics.refutations] >= self._log_ratio
        if self.tests.settles_all:
            # An answer that a finding shares with another rule need not keep that rule open.
            rows = self.has_finding.nonzero()[0]
            is_confounded = statistics.rules.find_testing_items(self.is_likely[rows])
            free_codes = np.where(is_confounded, UNASKED, self._response_codes[rows])
            is_refuted[rows] |= statistics.sum_refutations(free_codes) >= self._log_ratio
        return is_refuted

    @cached_property
    def _accuracy_tests(self) -> tuple[BoolArray, BoolArray, FloatArray]:
        """Whether each row errs rarely, whether it errs often, and the erring mixture."""
        references = self._statistics.reference_students
        likelihoods = self._evidence.references
        mixtures = likelihoods.dot(references.mixtures)
        accurate = mixtures[:, 0]
        erring = mixtures[:, 1]
        best_accurate = np.maximum.reduce(likelihoods[:, references.accurate], 1)
        best_erring = np.maximum.reduce(likelihoods[:, references.erring], 1)
        return accurate > self._ratio * best_erring, erring > self._ratio * best_accurate, erring

    @property
    def errs_rarely(self) -> BoolArray:
        """Whether each row's error rate is established as low."""
        return self._accuracy_tests[0]

    @property
    def errs_often(self) -> BoolArray:
        """Whether each row's error rate is established as high."""
        return self._accuracy_tests[1]

    def _find_exhausted_rules(self, rows: IntArray) -> BoolArray:
        """Return the rules that no unanswered item tests, of shape (row, rule)."""
        statistics = self._statistics
        pairs = self.tests.exclusion_pairs
        if not len(pairs):
            return np.asarray(
                self._values[rows, statistics.opportunities] >= statistics.rules.item_counts
            )
        codes = self._response_codes[rows]
        is_answered = find_answered(codes)
        is_remaining = ~is_answered
        indices, pair_indices = np.nonzero(is_answered[:, pairs[:, 0]])
        is_remaining[indices, pairs[pair_indices, 1]] = False
        return ~statistics.rules.find_tested_rules(is_remaining)

    @cached_property
    def is_cleared(self) -> BoolArray:
        """Whether each row errs rarely, and each rule is refuted or absent from all its items."""
        is_cleared: BoolArray = self.errs_rarely & ~self.has_finding
        rows = is_cleared.nonzero()[0]
        if len(rows):
            is_unsuspected = self._values[rows, self._statistics.suspicions] == 0
            is_absent = self._find_exhausted_rules(rows) & is_unsuspected
            is_cleared[rows] = (self.is_refuted[rows] | is_absent).all(1)
        return is_cleared

    def _find_insufficient_rules(self, rows: IntArray) -> BoolArray:
        """Return the rules that are established not to explain the errors, as (row, rule)."""
        log_bounds = np.log(self._accuracy_tests[2].take(rows) / self._ratio)
        best_holders = self._evidence.best_holder_logs.take(rows, 0)
        return np.asarray(best_holders <= log_bounds[:, None])

    @cached_property
    def has_no_pattern(self) -> BoolArray:
        """Whether each row errs often, and no rule explains the errors."""
        has_no_pattern: BoolArray = self.errs_often & ~self.has_finding
        rows = has_no_pattern.nonzero()[0]
        if len(rows):
            is_excluded = self._find_insufficient_rules(rows)
            is_exhausted = self._find_exhausted_rules(rows)
            if np.count_nonzero(is_exhausted):
                is_opposed = self._evidence.factors[rows] <= _MAX_OPPOSED_FACTOR
                is_excluded |= is_exhausted & (is_opposed | (self.hit_counts[rows] == 0))
            has_no_pattern[rows] = np.logical_and.reduce(is_excluded, 1)
            rows = has_no_pattern.nonzero()[0]
        if len(rows):
            has_no_pattern[rows] = ~self._find_pair_rows(rows)
        return has_no_pattern

    def _find_pair_rows(self, rows: IntArray) -> BoolArray:
        """Return whether two rules together account for most of the errors in each of `rows`."""
        codes = self._response_codes[rows]
        answered_counts = find_answered(codes).sum(1)
        error_counts = answered_counts - self._values[rows, self._statistics.correct_index]
        hit_counts = self.hit_counts[rows]
        if hit_counts.shape[1] < 2:
            return np.zeros(len(rows), bool)
        first_rules = hit_counts.argmax(1, keepdims=True)
        second_counts = self._statistics.rules.count_unexplained_hits(codes, first_rules).max(1)
        is_covered = hit_counts.max(1) + second_counts >= _MIN_PAIR_SHARE * error_counts
        return np.asarray(is_covered & (second_counts >= MIN_HIT_COUNT))

    def find_futile_rows(self, is_available: BoolArray) -> BoolArray:
        """Return the rows with no claim, in which no available item bears on an open question.

        Args:
            is_available: Array of shape (row, item).
        """
        has_claim = self.has_finding | self.is_cleared | self.has_no_pattern
        is_futile: BoolArray = (self.errs_rarely | self.errs_often) & ~has_claim
        rows = is_futile.nonzero()[0]
        if len(rows):
            is_open = ~self.is_refuted[rows]
            # Any item bears on a rule with several hits, by narrowing the unrelated error rate.
            could_be_found = (is_open & (self.hit_counts[rows] >= MIN_HIT_COUNT)).any(1)
            is_erring = self.errs_often[rows]
            is_open[is_erring] = ~self._find_insufficient_rules(rows[is_erring])
            is_testable = is_open & self._statistics.rules.find_tested_rules(is_available[rows])
            is_futile[rows] = is_available[rows].any(1) & ~could_be_found & ~is_testable.any(1)
        return is_futile

    def find_settled_rows(self, is_available: BoolArray) -> BoolArray:
        """Return the rows with a finding, in which no available item can settle another rule.

        Args:
            is_available: Array of shape (row, item).
        """
        statistics = self._statistics
        is_settled = self.has_finding.copy()
        rows = np.flatnonzero(is_settled)
        if len(rows):
            is_likely = self.is_likely[rows]
            # Only an item on which no finding applies can refute another rule.
            is_free = is_available[rows] & ~statistics.rules.find_testing_items(is_likely)
            order = np.argsort(~is_likely, 1, kind="stable")[:, : is_likely.sum(1).max()]
            held_rules = np.where(np.take_along_axis(is_likely, order, 1), order, NO_RULE)
            counts = statistics.rules.count_unexplained_hits(self._response_codes[rows], held_rules)
            is_testable = statistics.rules.find_tested_rules(is_free)
            is_testable |= statistics.rules.find_tested_rules(is_available[rows]) & (
                counts >= MIN_HIT_COUNT
            )
            is_settled[rows] = ~(is_testable & ~is_likely & ~self.is_refuted[rows]).any(1)
        return is_settled
