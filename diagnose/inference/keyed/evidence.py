"""The evidence for each rule, alone and given the other rules that a student may hold."""

import functools
import math
from collections.abc import Callable

import numpy as np

from diagnose.inference.keyed.rule_table import NO_RULE
from diagnose.inference.keyed.statistics import FindingStatistics
from diagnose.numerics.arrays import FloatArray, IntArray, find_cells, find_first_maximum

MIN_HIT_COUNT = 2
"""One answer never makes a misconception likely."""

MIN_LOG_FACTOR = math.log(3)
"""The log Bayes factor from which a rule is treated as possibly held."""

_MAX_HELD_COUNT = 6
_MAX_LOG_RATIO = 600
_MIN_LIKELIHOOD = 1e-300


class RuleEvidence:
    """Likelihoods relative to that of the best reference student who holds no listed rule.

    Args:
        statistics: The layout of `values`.
        values: The statistics, of shape (row, statistic).

    Attributes:
        references: The likelihoods of those who hold no listed rule, of shape (row, student).
        factors: The likelihood mixed over each rule's holders, of shape (row, rule).
    """

    def __init__(self, statistics: FindingStatistics, values: FloatArray) -> None:
        self._statistics = statistics
        self._values = values
        reference_logs = values[:, statistics.references]
        self._baselines = np.maximum.reduce(reference_logs, 1, keepdims=True)
        self.references = np.exp(reference_logs - self._baselines)
        self.factors = self._reduce_types(self._mix_likelihoods)

    def _mix_likelihoods(self, logs: FloatArray) -> FloatArray:
        likelihoods = np.exp(np.minimum(logs, _MAX_LOG_RATIO))
        return np.asarray(self._statistics.holder_mixture.weights.dot(likelihoods))

    @functools.cached_property
    def best_holder_logs(self) -> FloatArray:
        """The log-likelihood of each rule's best holder, of shape (row, rule)."""
        return self._reduce_types(np.maximum.reduce)

    def _reduce_types(self, reduce: Callable[[FloatArray], FloatArray]) -> FloatArray:
        """Return a (row, rule) array, given a reduction of (type, cell) log-likelihoods."""
        statistics = self._statistics
        shape = len(self._values), statistics.rule_count
        type_count = len(statistics.holder_mixture.types)
        logs = self._values[:, statistics.holders].reshape(shape[0], type_count, shape[1])
        logs = logs.swapaxes(0, 1)
        if not statistics.is_sparse:
            relative_logs = np.subtract(logs, self._baselines, order="C")
            return reduce(relative_logs.reshape(type_count, -1)).reshape(shape)

        def reduce_cells(rows: IntArray, rules: IntArray) -> FloatArray:
            return reduce(logs[:, rows, rules] - self._baselines[rows, 0])

        # The rules that a row has not tested are all equal.
        is_tested = self._values[:, statistics.opportunities] > 0
        result = reduce_cells(np.arange(shape[0]), is_tested.argmin(1))[:, None].repeat(shape[1], 1)
        rows, rules = find_cells(is_tested)
        result[rows, rules] = reduce_cells(rows, rules)
        return result

    def compute_log_factors(self, rows: IntArray | slice = slice(None)) -> FloatArray:
        """Return the logarithm of `factors` in the given rows, exact even where they overflow."""
        overflow = np.maximum(self.best_holder_logs[rows] - _MAX_LOG_RATIO, 0)
        return np.asarray(np.log(self.factors[rows] + _MIN_LIKELIHOOD) + overflow)

    def compute_best_alternative(self, rows: IntArray, excluded_rules: IntArray) -> FloatArray:
        """Return the best holder's log-likelihood in `rows`, over all but `excluded_rules`.

        Args:
            rows: Row indices.
            excluded_rules: Array of shape (len(rows), count), padded with `NO_RULE`.
        """
        logs = self.best_holder_logs[rows]
        indices, slots = np.nonzero(excluded_rules != NO_RULE)
        logs[indices, excluded_rules[indices, slots]] = -np.inf
        return np.asarray(logs.max(1))


class JointEvidence:
    """The evidence for each rule given the others that a student may hold.

    Rules that are held together hide each other: each one's answers look like unrelated errors to
    the others. The rules that may be held are found by forward selection, and each is then tested
    on what the rest leave unexplained. The cost follows the rules that the answers implicate.

    Args:
        statistics: The layout of `values`.
        values: The statistics, of shape (row, statistic).
        response_codes: The answers behind them, of shape (row, item).

    Attributes:
        held_rules: The rules that may be held, of shape (row, count), padded with `NO_RULE`.
    """

    def __init__(
        self, statistics: FindingStatistics, values: FloatArray, response_codes: IntArray
    ) -> None:
        self._statistics = statistics
        self._values = values
        self._response_codes = response_codes
        self.held_rules = np.full((len(values), _MAX_HELD_COUNT), NO_RULE)
        is_eligible = values[:, statistics.hits] >= MIN_HIT_COUNT
        rows = np.arange(len(values))
        for count in range(_MAX_HELD_COUNT):
            rows = rows[is_eligible[rows].any(1)]
            if not len(rows):
                break
            evidence = self.condition_on_rules(rows, self.held_rules[rows, :count])
            log_factors = np.where(is_eligible[rows], evidence.compute_log_factors(), -np.inf)
            is_added = log_factors.max(1) >= MIN_LOG_FACTOR
            rows = rows[is_added]
            rules = find_first_maximum(log_factors[is_added])
            self.held_rules[rows, count] = rules
            is_eligible[rows, rules] = False

    def condition_on_rules(self, rows: IntArray, rules: IntArray) -> RuleEvidence:
        """Return the evidence in `rows` given `rules`, which has shape (len(rows), count)."""
        statistics = self._statistics
        values = self._values[rows]
        if rules.size:
            explained_logs = statistics.compute_explained_logs(self._response_codes[rows], rules)
            values[:, statistics.likelihoods] -= explained_logs
        return RuleEvidence(statistics, values)

    def leave_one_out(self) -> tuple[IntArray, IntArray, RuleEvidence]:
        """Condition on all of a row's held rules but one, for each of them.

        Returns:
            For each pair of a row and a held rule: the row; the row's held rules, with that one
            first; and the evidence given the rest.
        """
        rows, slots = np.nonzero(self.held_rules != NO_RULE)
        rules = self.held_rules[rows]
        pairs = np.arange(len(rows))
        rules[pairs, 0], rules[pairs, slots] = rules[pairs, slots], rules[pairs, 0]
        return rows, rules, self.condition_on_rules(rows, rules[:, 1:])
