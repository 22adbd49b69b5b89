"""What item selection needs to know about misconceptions that are held together."""

import numpy as np

from diagnose.inference.keyed.assessment import Assessment
from diagnose.inference.keyed.evidence import JointEvidence
from diagnose.inference.keyed.finding_tests import FindingTests
from diagnose.inference.keyed.statistics import FindingStatistics
from diagnose.numerics.arrays import FloatArray, IntArray, compute_entropy

_MIN_IMPLICATING_HITS = 3
_MIN_IMPLICATING_SHARE = 0.4
_CONFOUNDED_DISCOUNT = 0.3

_SETTLING_NATS = 0.02
_HOLDER_HIT_RATE = 0.7
_ACCIDENTAL_HIT_RATE = 0.07
_MAX_INTERFERENCE = 0.97
_MAX_LOG_ODDS = 30


def discount_confounded_items(
    statistics: FindingStatistics, values: FloatArray, utilities: FloatArray
) -> None:
    """Reduce, in place, the utility of the items that test two rules which a student often follows.

    Such an item separates the two if only one is held. If both are, it establishes neither.

    Args:
        statistics: The layout of `values`.
        values: The statistics, of shape (row, statistic).
        utilities: Nonnegative utilities, of shape (row, item).
    """
    min_hits = _MIN_IMPLICATING_SHARE * values[:, statistics.opportunities]
    is_implicated = values[:, statistics.hits] >= np.maximum(min_hits, _MIN_IMPLICATING_HITS)
    if np.count_nonzero(is_implicated) > 1:
        rows = (is_implicated.sum(1) > 1).nonzero()[0]
        rule_counts = is_implicated[rows].astype(np.float32) @ statistics.rules.tested_matrix
        utilities[rows] *= np.where(rule_counts > 1, _CONFOUNDED_DISCOUNT, 1)


def compute_settling_bonus(assessment: Assessment) -> FloatArray:
    """Return a small utility for each open rule that an item could refute, as (row, item).

    It applies after the first finding. The posterior then rules a misconception out before its own
    items do, and would ignore it.
    """
    statistics = assessment.tests.statistics
    has_finding = assessment.is_likely.any(1, keepdims=True)
    is_open = has_finding & ~(assessment.is_likely | assessment.is_refuted)
    open_counts = is_open.astype(np.float32) @ statistics.rules.tested_matrix
    is_confounded = statistics.rules.find_testing_items(assessment.is_likely)
    return np.asarray(np.where(is_confounded, 0, _SETTLING_NATS * open_counts.astype(float)))


def estimate_rule_probabilities(
    tests: FindingTests, values: FloatArray, response_codes: IntArray
) -> FloatArray:
    """Return the probability of each rule, given the others that may be held, as (row, rule).

    This approximates the marginals of a posterior over all sets of rules, at a cost that is linear
    in their number.
    """
    joint = JointEvidence(tests.statistics, values, response_codes)
    all_rows = np.arange(len(values))
    log_factors = joint.condition_on_rules(all_rows, joint.held_rules).compute_log_factors()
    rows, held_rules, evidence = joint.leave_one_out()
    rules = held_rules[:, 0]
    log_factors[rows, rules] = evidence.compute_log_factors()[np.arange(len(rows)), rules]
    log_odds = np.clip(log_factors + np.log(tests.rule_weights), -_MAX_LOG_ODDS, _MAX_LOG_ODDS)
    return np.asarray(1 / (1 + np.exp(-log_odds)))


def estimate_information(
    tests: FindingTests, values: FloatArray, response_codes: IntArray
) -> FloatArray:
    """Return each item's information about the rules, treated as independent, as (row, item)."""
    probabilities = estimate_rule_probabilities(tests, values, response_codes)
    hit_rates = _ACCIDENTAL_HIT_RATE + probabilities * (_HOLDER_HIT_RATE - _ACCIDENTAL_HIT_RATE)
    information = _compute_binary_entropy(hit_rates)
    information -= probabilities * _compute_binary_entropy(_HOLDER_HIT_RATE)
    information -= (1 - probabilities) * _compute_binary_entropy(_ACCIDENTAL_HIT_RATE)
    # An item says nothing about one rule if another takes the answer first.
    log_passes = np.log1p(-_MAX_INTERFERENCE * probabilities)
    is_tested = tests.statistics.rules.tested_matrix
    return np.asarray(
        (information / np.exp(log_passes)) @ is_tested * np.exp(log_passes @ is_tested)
    )


def _compute_binary_entropy(probabilities: FloatArray | float) -> FloatArray:
    return compute_entropy(np.array([probabilities, 1 - probabilities]), axis=0)
