"""The rules of a keyed bank: which items test each one, and which answers show it."""

from functools import cached_property

import numpy as np

from diagnose.inference.keyed.key_table import KeyTable
from diagnose.numerics.arrays import BoolArray, FloatArray, IntArray, find_cells
from diagnose.numerics.sparse_terms import list_slot_entries

NO_RULE = -1

_MAX_MULTIPLIED_CELLS = 200_000


class RuleTable:
    """Misconceptions with the same effect on every item form one *rule*.

    A misconception that changes no answer has no rule.

    Attributes:
        members: The indices in the key table of each rule's misconceptions.
        member_rules: The rule of each misconception in the key table, or `NO_RULE`.
        is_sole_member: Whether each of those is the only misconception of a rule.
        is_tested: Whether a rule changes the answer to an item, of shape (rule, item).
        item_counts: The number of items that test each rule.
        min_item_count: The smallest of those.
        is_keyed: The options that a rule leads to on those items, of shape (rule, option, item).
        is_suspect: The wrong options that a rule could have caused, of the same shape.
        is_hit: The options that show a rule, of the same shape.
    """

    def __init__(self, key_table: KeyTable) -> None:
        # Few misconceptions apply to an item, so only those pairs are examined, as (pair, option).
        members, items = find_cells(key_table.is_applicable)
        is_keyed = key_table.is_keyed[members, :, items]
        is_wrong = ((key_table.pull > 0) & ~key_table.is_correct).T[items]
        is_suspect = is_wrong & (is_keyed | ~is_keyed.any(1, keepdims=True))
        pairs = np.flatnonzero(is_suspect.any(1))
        members = members[pairs]
        items = items[pairs]
        is_keyed = is_keyed[pairs]
        is_suspect = is_suspect[pairs]
        self._group_members(key_table, members, items, is_keyed)
        rules = self.member_rules[members]

        def build_table(by_pair: BoolArray) -> BoolArray:
            table = np.zeros((len(self.members), *key_table.is_correct.shape), bool)
            table[rules, :, items] = by_pair
            return table

        self.is_tested = np.zeros((len(self.members), len(key_table.is_typed)), bool)
        self.is_tested[rules, items] = True
        self.item_counts = np.count_nonzero(self.is_tested, axis=1)
        self.min_item_count = int(self.item_counts.min(initial=len(key_table.is_typed)))
        self.is_keyed = build_table(is_keyed)
        self.is_suspect = build_table(is_suspect)
        # A rule that never leads to an offered wrong option shows only as errors on its items.
        has_indicator = np.isin(rules, rules[is_keyed.any(1)])
        self.is_hit = build_table(is_suspect & (is_keyed | ~has_indicator[:, None]))

    def _group_members(
        self, key_table: KeyTable, members: IntArray, items: IntArray, is_keyed: BoolArray
    ) -> None:
        """Form the rules, from the keys of each pair of a misconception and its item."""
        effects: dict[int, list[tuple[int, ...]]] = {}
        for member, *effect in np.column_stack([members, items, is_keyed]).tolist():
            effects.setdefault(member, []).append(tuple(effect))
        members_by_effect: dict[tuple[tuple[int, ...], ...], list[int]] = {}
        for member, member_effects in effects.items():
            members_by_effect.setdefault(tuple(member_effects), []).append(member)
        self.members = list(members_by_effect.values())
        self.member_rules = np.full(len(key_table.misconception_ids), NO_RULE)
        self.is_sole_member = np.zeros(len(self.member_rules), bool)
        for rule, rule_members in enumerate(self.members):
            for member in rule_members:
                self.member_rules[member] = rule
                self.is_sole_member[member] = len(rule_members) == 1

    @cached_property
    def tested_matrix(self) -> FloatArray:
        """`is_tested` as numbers, for matrix products."""
        return self.is_tested.astype(np.float32)

    @cached_property
    def slot_rules(self) -> IntArray:
        """The rules that each item tests, followed by others, of shape (slot, item)."""
        return list_slot_entries(self.is_tested)

    @cached_property
    def _hits_by_answer(self) -> BoolArray:
        return self.is_hit.T.copy()

    def find_tested_rules(self, is_included: BoolArray) -> BoolArray:
        """Return the rules that some item in a (row, item) mask tests, as (row, rule)."""
        if self.is_tested.size <= _MAX_MULTIPLIED_CELLS:
            return np.asarray(is_included.astype(np.float32) @ self.tested_matrix.T > 0)
        # Few items of a large bank are left out, so those are counted instead.
        rows, items = find_cells(~is_included)
        rules = self.slot_rules[:, items]
        cells = (rows * len(self.members) + rules)[self.is_tested[rules, items]]
        return np.asarray(self._count_cells(cells, len(is_included)) < self.item_counts)

    def _count_cells(self, cells: IntArray, row_count: int) -> IntArray:
        """Return the (row, rule) counts of some flat indices."""
        return np.bincount(cells, minlength=row_count * len(self.members)).reshape(row_count, -1)

    def find_testing_items(self, is_included: BoolArray) -> BoolArray:
        """Return the items that test some rule in a (row, rule) mask, as (row, item)."""
        return np.asarray(is_included.astype(np.float32) @ self.tested_matrix > 0)

    def find_explained_options(self, rules: IntArray) -> BoolArray:
        """Return the options that some of each row's `rules` could cause: (row, option, item)."""
        by_rule = self.is_suspect[rules]
        by_rule[rules == NO_RULE] = False
        return np.asarray(by_rule.any(1))

    def count_unexplained_hits(self, response_codes: IntArray, rules: IntArray) -> IntArray:
        """Return each rule's hits that none of a row's `rules` explains, of shape (row, rule).

        Args:
            response_codes: Array of shape (row, item).
            rules: Rule indices, of shape (row, count), padded with `NO_RULE`.
        """
        rows, items = find_cells(response_codes >= 0)
        options = response_codes[rows, items]
        is_unexplained = ~self.find_explained_options(rules)[rows, options, items]
        rows = rows[is_unexplained]
        answers, hit_rules = find_cells(
            self._hits_by_answer[items[is_unexplained], options[is_unexplained]]
        )
        return self._count_cells(rows[answers] * len(self.members) + hit_rules, len(rules))
