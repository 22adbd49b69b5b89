"""The space of a keyed bank that has both built-in hypotheses, and so tests for each finding."""

from collections.abc import Sequence
from typing import override

import numpy as np

from diagnose.inference.dense_space import DenseSpace
from diagnose.inference.keyed.finding_tests import FindingTests
from diagnose.inference.keyed.key_table import KeyTable
from diagnose.inference.keyed.statistics import FindingStatistics
from diagnose.inference.state_table import StateTable
from diagnose.numerics.arrays import BoolArray, FloatArray, IntArray, normalize_weights
from diagnose.schema.hypotheses import NO_MISCONCEPTION, NO_PATTERN
from diagnose.schema.items import Item


class KeyedSpace(DenseSpace):
    """A dense space with `finding_tests`.

    Args:
        items: The items.
        state_table: The posterior's states. It has a profile for each misconception held alone.
        key_table: The items' keys.
        duplicate_sets: Sets of identical items, by index.
        is_factorized: Whether misconceptions co-occur in more sets than `state_table` lists.
        is_stated: Whether the bank states its own students.
    """

    def __init__(
        self,
        items: Sequence[Item],
        state_table: StateTable,
        key_table: KeyTable,
        duplicate_sets: Sequence[Sequence[int]],
        *,
        is_factorized: bool,
        is_stated: bool,
    ) -> None:
        self._statistics = FindingStatistics(items, key_table)
        self._misconception_ids = key_table.misconception_ids
        self._is_factorized = is_factorized
        self._is_stated = is_stated
        self.duplicate_sets = duplicate_sets
        super().__init__(items, state_table)
        self.cells_per_row += self._statistics.size

    @override
    def _rank_profiles(self) -> list[int]:
        """Report `no-misconception` in preference to a misconception that changes no answer."""
        cleared = self.profile_ids.index((NO_MISCONCEPTION,))
        return sorted(super()._rank_profiles(), key=lambda profile: profile != cleared)

    @override
    def _set_prior(self, state_table: StateTable) -> None:
        super()._set_prior(state_table)
        self.guessing_test = None
        rule_ids = tuple(
            tuple(self._misconception_ids[member] for member in members)
            for members in self._statistics.rules.members
        )
        self.finding_tests = FindingTests(
            statistics=self._statistics,
            misconception_ids=self._misconception_ids,
            rule_ids=rule_ids,
            rule_weights=self._compute_rule_weights(rule_ids),
            rule_leaders=np.array([self.id_leaders[ids[:1]] for ids in rule_ids], int),
            cleared_leader=self.id_leaders[NO_MISCONCEPTION,],
            no_pattern_leader=self.id_leaders[NO_PATTERN,],
            exclusion_pairs=self.exclusion_pairs,
            settles_all=not self.is_exclusive,
            is_factorized=self._is_factorized,
            is_stated=self._is_stated,
        )

    def _compute_rule_weights(self, rule_ids: Sequence[tuple[str, ...]]) -> FloatArray:
        """Divide the error rate half equally and half by prior. A prior of zero gets none."""
        priors = dict.fromkeys(self._misconception_ids, 0.0)
        for ids, weight in zip(self.profile_ids, self.state_table.prior.sum(1), strict=True):
            for hypothesis_id in priors.keys() & ids:
                priors[hypothesis_id] += weight
        weights = np.array([sum(priors[key] for key in ids) for ids in rule_ids])
        shares = (normalize_weights(weights) + normalize_weights(weights > 0)) / 2
        return np.maximum(shares, 1e-300)

    @override
    def compute_label_values(self, values: FloatArray, *, split: bool = True) -> FloatArray:
        if self._is_factorized and split:  # Each misconception is in one profile.
            return values.take(self.profile_groups, 1) * self.profile_shares
        return super().compute_label_values(values, split=split)

    @override
    def find_merged_leaders(self, leaders: IntArray) -> BoolArray:
        assert self.finding_tests is not None
        is_cleared: BoolArray = leaders == self.finding_tests.cleared_leader
        return super().find_merged_leaders(leaders) & ~is_cleared
