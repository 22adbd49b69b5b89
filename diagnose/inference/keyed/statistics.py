"""The running sums from which findings on a keyed bank are decided.

A row of statistics holds four sums for each rule, the log-likelihood of the answers under each
*reference student*, and the number correct. Every answer adds a fixed vector to it,
so it does not depend on the order of the answers, on the prior, or on any other student.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from diagnose.inference.keyed.key_table import KeyTable
from diagnose.inference.keyed.references import build_references
from diagnose.inference.keyed.rule_table import RuleTable
from diagnose.inference.keyed.student_types import (
    CHOICE_HOLDERS,
    TYPED_HOLDERS,
    compute_holder_probabilities,
)
from diagnose.numerics.arrays import (
    MIN_PROBABILITY,
    BoolArray,
    FloatArray,
    IntArray,
    add_terms_by_row,
    find_cells,
    find_unique_rows,
    normalize_weights,
)
from diagnose.numerics.sparse_terms import SparseTerms
from diagnose.schema.answers import SKIPPED, UNASKED, build_answer_sets, find_answered
from diagnose.schema.items import Item

MIN_APPLICATION_RATE = 0.55
"""The lowest rate at which a holder is protected from the finding "unlikely"."""
_ACCIDENTAL_HIT_RATE = 0.03
_RULE_SUM_COUNT = 4
_MAX_CACHED_CELLS = 4_000_000


def _take_items(array: BoolArray, items: IntArray, rules: IntArray | None) -> BoolArray:
    """Index a (rule, ..., item) array by `items`, and by `rules` of shape (slot, item) if given."""
    if rules is None:
        return array[..., items]
    return np.moveaxis(array[rules, ..., items], 1, -1)


def _pack_events(items: IntArray, events: BoolArray) -> NDArray[np.uint8]:
    """Return each item index and its set of options as bytes: eight, for up to 32 options."""
    bits = np.packbits(events, axis=1)
    packed = np.zeros((len(items), 4 + max(bits.shape[1], 4)), np.uint8)
    packed[:, :4] = items.astype(np.uint32)[:, None].view(np.uint8)
    packed[:, 4 : 4 + bits.shape[1]] = bits
    return packed


class FindingStatistics:
    """The layout of the statistics of one bank, and the increment for each answer.

    Args:
        items: The items.
        key_table: Their keys.

    Attributes:
        rules: The rules.
        holder_mixture: The holders of each rule, whatever the bank's own weights are.
        likelihoods: The slice of all the log-likelihoods.
        holders: The slice of the holders' log-likelihoods, ordered by type and then rule.
        references: The slice of the log-likelihoods of the students who hold no listed rule.
        refutations: The slice of each rule's log evidence against being held.
        hits: The slice of each rule's count of answers that show it.
        suspicions: The slice of each rule's count of answers that it could have caused.
        opportunities: The slice of each rule's count of answered items that test it.
        correct_index: The index of the count of correct answers.
        initial_values: The statistics before any answer, of shape (1, statistic).
        is_sparse: Whether the increments are too many to store, except for the rules tested.
    """

    def __init__(self, items: Sequence[Item], key_table: KeyTable) -> None:
        self._pull = key_table.pull
        self._correct = key_table.correct_probabilities
        self._answer_sets = build_answer_sets(items, len(self._pull))
        self.rules = RuleTable(key_table)
        self.reference_students = build_references(key_table)
        self.holder_mixture = TYPED_HOLDERS if key_table.is_typed.mean() > 0.5 else CHOICE_HOLDERS
        self.rule_count = len(self.rules.members)
        starts = [index * self.rule_count for index in range(_RULE_SUM_COUNT + 1)]
        self.refutations, self.hits, self.suspicions, self.opportunities = map(
            slice, starts[:-1], starts[1:], strict=True
        )
        self._rule_value_count = _RULE_SUM_COUNT + len(self.holder_mixture.types)
        self.holders = slice(starts[-1], self._rule_value_count * self.rule_count)
        self.correct_index = self.holders.stop + len(self.reference_students.probabilities)
        self.references = slice(self.holders.stop, self.correct_index)
        self.likelihoods = slice(self.holders.start, self.references.stop)
        self.size = self.correct_index + 1
        self.initial_values = np.zeros((1, self.size))
        self.initial_values[0, self.references] = -np.log(self.reference_students.discounts)
        cell_count = self._answer_sets[..., 0].size * self.size
        self.is_sparse = cell_count > _MAX_CACHED_CELLS and self.rule_count > 0

    def _predict_options(self, items: IntArray, rules: IntArray | None) -> FloatArray:
        """Return where each rule leads on `items`, of shape (rule, option, item)."""
        keyed = normalize_weights(_take_items(self.rules.is_keyed, items, rules), axis=1)
        is_tested = _take_items(self.rules.is_tested, items, rules)
        return np.where(is_tested[:, None], keyed, self._correct[:, items])

    def _compute_probabilities(self, items: IntArray, rules: IntArray | None = None) -> FloatArray:
        """Return P(option) on `items`, of shape (item, option, reference student)."""
        holders = compute_holder_probabilities(
            self.holder_mixture.types,
            self._predict_options(items, rules),
            self._correct[:, items],
            self._pull[:, items],
        )
        holders = holders.swapaxes(0, 1).reshape(-1, *holders.shape[2:])
        return np.concatenate([holders, self.reference_students.probabilities[..., items]]).T

    def _compute_increments(self, items: IntArray, rules: IntArray | None = None) -> FloatArray:
        """Return the increment for every answer to `items`, of shape (item, code, statistic)."""
        answer_sets = self._answer_sets[items]
        likelihoods = answer_sets @ self._compute_probabilities(items, rules)
        # A bare mark covers several options. It is a hit if all of them are, and suspect if any is.
        option_counts = np.maximum(answer_sets.sum(2, keepdims=True), 1)
        is_correct_option = self._correct[:, items].T[:, :, None] > 0
        is_correct = answer_sets @ is_correct_option == option_counts
        is_hit = answer_sets @ _take_items(self.rules.is_hit, items, rules).T == option_counts
        is_suspect = answer_sets @ _take_items(self.rules.is_suspect, items, rules).T > 0
        is_tested = np.broadcast_to(
            _take_items(self.rules.is_tested, items, rules).T[:, None], is_hit.shape
        )
        # The refutation is a probability ratio test on correct against suspect answers. Other wrong
        # answers are left out, since another misconception or a slip may have intervened.
        predicted = self._predict_options(items, rules)
        followed = predicted + (1 - predicted.sum(1, keepdims=True)) * self._pull[:, items]
        p_wrong = np.where(is_correct_option, 0, followed.T).sum(1, keepdims=True)
        p_suspect = np.maximum(MIN_APPLICATION_RATE * p_wrong, _ACCIDENTAL_HIT_RATE)
        if_suspect = np.log(_ACCIDENTAL_HIT_RATE / p_suspect)
        if_correct = np.log((1 - _ACCIDENTAL_HIT_RATE) / (1 - p_suspect))
        refutations = np.select([is_suspect, is_correct], [if_suspect, if_correct])
        log_likelihoods = np.log(np.maximum(likelihoods, MIN_PROBABILITY))
        increments = np.concatenate(
            [refutations, is_hit, is_suspect, is_tested, log_likelihoods, is_correct], axis=2
        )
        increments[:, SKIPPED] = 0
        return increments

    @cached_property
    def _increments(self) -> FloatArray:
        return self._compute_increments(np.arange(len(self._answer_sets)))

    @cached_property
    def _probabilities(self) -> FloatArray:
        return self._compute_probabilities(np.arange(len(self._answer_sets))).copy()

    @cached_property
    def _sparse_increments(self) -> tuple[SparseTerms, FloatArray]:
        """The increments by rule, and then the others, of shape (item, code, statistic).

        All the rules that an item does not test have equal increments.
        """
        rules = self.rules.slot_rules
        increments = self._compute_increments(np.arange(rules.shape[1]), rules)
        by_rule, others = np.split(increments, [self._rule_value_count * len(rules)], 2)
        by_rule = by_rule.reshape(*by_rule.shape[:2], -1, len(rules)).swapaxes(2, 3)
        return SparseTerms(self.rule_count, rules, by_rule), others

    def get_increments(self, items: IntArray, answers: IntArray) -> FloatArray:
        """Return a new array of shape (answer, statistic), for parallel arrays of answers."""
        if not self.is_sparse:
            return self._increments[items, answers]
        zeros = np.broadcast_to(0.0, (len(items), self.size))
        return self._add_sparse_increments(zeros, items[:, None], answers[:, None])

    def add_increments(self, values: FloatArray, items: IntArray, answers: IntArray) -> FloatArray:
        """Return the statistics `values` after `items` and `answers` of shape (row, step)."""
        if self.is_sparse and len(values) > 1:
            return self._add_sparse_increments(values, items, answers)
        return add_terms_by_row(values, self.get_increments, items, answers)

    def _add_sparse_increments(
        self, values: FloatArray, items: IntArray, answers: IntArray
    ) -> FloatArray:
        def view_by_rule(array: FloatArray) -> FloatArray:
            by_value = array[:, : self.holders.stop].reshape(len(array), -1, self.rule_count)
            return by_value.swapaxes(1, 2)

        rule_terms, others = self._sparse_increments
        sums = np.empty(values.shape)
        rule_terms.sum_steps(items, answers).add_to(view_by_rule(values), view_by_rule(sums))
        sums[:, self.holders.stop :] = values[:, self.holders.stop :] + others[items, answers].sum(
            1
        )
        return sums

    def sum_refutations(self, response_codes: IntArray) -> FloatArray:
        """Return each rule's log evidence against being held, from codes of shape (row, item)."""
        rows, items = find_cells(response_codes > UNASKED)
        sums = np.zeros((len(response_codes), self.rule_count))
        if len(rows):
            answers = response_codes[rows, items]
            if self.is_sparse:
                increments = self.get_increments(items, answers)[:, self.refutations]
            else:
                increments = self._increments[items, answers, self.refutations]
            answered_rows, starts = np.unique(rows, return_index=True)
            sums[answered_rows] = np.add.reduceat(increments, starts)
        return sums

    def compute_explained_logs(self, response_codes: IntArray, rules: IntArray) -> FloatArray:
        """Return the part of each log-likelihood that conditioning on some held rules removes.

        An answer that one of `rules` could have caused is removed whole. Any other answer is
        conditioned on not being such a one. What remains is valid whatever the rates at which the
        rules are applied.

        Args:
            response_codes: Array of shape (row, item).
            rules: Rule indices, of shape (row, count), padded with `NO_RULE`.

        Returns:
            Array of shape (row, reference student).
        """
        logs = np.zeros((len(rules), self.likelihoods.stop - self.likelihoods.start))
        if not self.rule_count:
            return logs
        is_explained = self.rules.find_explained_options(rules)
        is_answered = find_answered(response_codes)
        rows, items = find_cells(is_answered & is_explained.any(1))
        if not len(rows):
            return logs
        is_explained = is_explained[rows, :, items]
        is_covered = self._answer_sets[items, response_codes[rows, items]] > 0
        is_removed = (is_covered & is_explained).any(1, keepdims=True)
        events = np.where(is_removed, is_covered, ~is_explained)
        first_events, event_indices = find_unique_rows(_pack_events(items, events))
        event_logs = self._compute_event_logs(items[first_events], events[first_events])
        affected_rows, starts = np.unique(rows, return_index=True)
        logs[affected_rows] = np.add.reduceat(event_logs[event_indices], starts)
        return logs

    def _compute_event_logs(self, items: IntArray, events: BoolArray) -> FloatArray:
        """Return log P(event) for sets of options, of shape (event, reference student)."""

        def compute_logs(probabilities: FloatArray) -> FloatArray:
            totals = (events[:, None].astype(float) @ probabilities)[:, 0]
            return np.asarray(np.log(np.maximum(totals, MIN_PROBABILITY)))

        if not self.is_sparse:
            return compute_logs(self._probabilities[items])
        rules = self.rules.slot_rules[:, items]
        type_count = len(self.holder_mixture.types)
        by_slot, references = np.split(
            compute_logs(self._compute_probabilities(items, rules)), [type_count * len(rules)], 1
        )
        by_slot = by_slot.reshape(len(items), type_count, -1)
        holders = by_slot[:, :, -1:].repeat(self.rule_count, 2)
        np.put_along_axis(holders, rules.T[:, None], by_slot, 2)
        return np.hstack([holders.reshape(len(items), -1), references])
