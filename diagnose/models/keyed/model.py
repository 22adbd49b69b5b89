"""Banks with keys but no probabilities: a student follows a rule, or errs for other reasons."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Self, cast, override

import numpy as np
from attrs import evolve, frozen

from diagnose.errors import Fault
from diagnose.inference.dense_space import DenseSpace
from diagnose.inference.keyed.key_table import KeyTable
from diagnose.inference.keyed.student_types import (
    DEFAULT_CONSISTENCY_WEIGHTS,
)
from diagnose.inference.keyed_space import KeyedSpace
from diagnose.inference.state_table import MAX_PROBABILITY_COUNT, StateTable, check_table_size
from diagnose.models.base import (
    BankContents,
    BankLike,
    Indicators,
    MeasurementModel,
    group_by_signature,
)
from diagnose.models.keyed.duplicates import find_duplicate_items
from diagnose.models.keyed.reporting import add_indicator_options, add_variables
from diagnose.models.keyed.student_model import StudentModel
from diagnose.models.keyed.students import (
    CLICKER_INDEX,
    Family,
    classify_states,
)
from diagnose.models.keyed.validation import find_key_faults
from diagnose.schema.hypotheses import (
    BUILTIN_HYPOTHESES,
    NO_MISCONCEPTION,
    NO_PATTERN,
    Hypothesis,
)
from diagnose.schema.items import Item

CO_OCCURRING = "co-occurring"


MAX_ENUMERATED_SETS = 1500
"""Misconceptions that combine in more ways are each scored by their own evidence."""

_MAX_DEFAULT_CELLS = 12_000_000
"""A larger default table leaves the partial types out of the posterior. Findings still use them."""


def get_tested_ids(items: Sequence[Item]) -> dict[str, None]:
    """Return the ids of the misconceptions that `items` test, in order of appearance."""
    return dict.fromkeys(key for item in items for key in item.keyed_ids)


@frozen
class Keyed(StudentModel, MeasurementModel):
    """Likelihoods from the keys on the options.

    By default a student may apply a misconception part of the time, and make unrelated errors at
    any rate. A bank that states `consistency` or `consistency_weights` but no `partial_weights`,
    or that lacks a built-in hypothesis, has only the students that it states.

    Attributes:
        consistency: The possible probabilities of choosing the rule's option out of four. A
            student has one of them, which is summed out.
        consistency_weights: The prior weight of each consistency.
        no_misconception: Whether to add the hypothesis `no-misconception`.
        no_pattern: Whether to add the hypothesis `no-pattern`.
        co_occurring: The most misconceptions that a student may hold. True stands for 3.
        count_weights: The prior weight of holding one, two, and so on. By default each is half
            the one before.
        partial_weights: The share of holders of each of the three partial types.
        slip_weights: The prior weight of each of the two error rates of `no-misconception`.
        error_weights: The prior weight of each of the five kinds of `no-pattern`.
    """

    kind: ClassVar[str] = "keyed"
    subject_noun: ClassVar[str] = "misconception"
    has_keys: ClassVar[bool] = True

    @override
    def complete_bank(
        self, items: Sequence[Item], hypotheses: Sequence[Hypothesis]
    ) -> BankContents:
        """Add the built-in hypotheses and, if the author lists none, one for each key."""
        completed = [h for h in hypotheses if h.id not in BUILTIN_HYPOTHESES]
        if not completed:
            keys = get_tested_ids(items)
            completed = [Hypothesis(key) for key in keys if key not in BUILTIN_HYPOTHESES]
        by_id = {**BUILTIN_HYPOTHESES, **{h.id: h for h in hypotheses}}
        if self.no_misconception:
            completed.append(by_id[NO_MISCONCEPTION])
        if self.no_pattern:
            completed.append(by_id[NO_PATTERN])
        return items, completed

    @override
    def abbreviate_bank(
        self, items: Sequence[Item], hypotheses: Sequence[Hypothesis]
    ) -> BankContents:
        return items, [h for h in hypotheses if h != BUILTIN_HYPOTHESES.get(h.id)]

    @override
    def find_faults(
        self, items: Sequence[Item], hypotheses: Sequence[Hypothesis]
    ) -> Iterator[Fault]:
        yield from self.find_setting_faults()
        yield from find_key_faults(items, hypotheses, requires_correct=self.no_misconception)

    def _count_cells(self, items: Sequence[Item]) -> int:
        state_count = self.count_combinations(len(get_tested_ids(items))) + 2
        option_count = max(len(item.options) for item in items)
        return state_count * self.nuisance_count * option_count * len(items)

    def _reduce_to_fit(self, items: Sequence[Item]) -> Self:
        """Return the model whose states the posterior enumerates: this one, unless it is large."""
        model = self
        if self.has_finding_tests:
            is_stated = self.count_weights or not self.has_partial_types
            if not is_stated or self._count_cells(items) > MAX_PROBABILITY_COUNT:
                model = self.limit_co_occurrence(items, 0 if is_stated else MAX_ENUMERATED_SETS)
        is_default = model.has_partial_types and not model.partial_weights
        if is_default and model._count_cells(items) > _MAX_DEFAULT_CELLS:
            model = evolve(model, consistency_weights=DEFAULT_CONSISTENCY_WEIGHTS)
        return model

    def is_factorized(self, items: Sequence[Item]) -> bool:
        """Return whether the sets of misconceptions are too many for a test to enumerate."""
        return self._reduce_to_fit(items).co_occurring < self.co_occurring

    @override
    def fits_one_test(self, items: Sequence[Item]) -> bool:
        return self._reduce_to_fit(items)._count_cells(items) <= MAX_PROBABILITY_COUNT

    @override
    def build_key_table(self, items: Sequence[Item], hypotheses: Sequence[Hypothesis]) -> KeyTable:
        """Return the keys to the misconceptions that `items` test. The others are left out."""
        tested_ids = get_tested_ids(items)
        ids = [hypothesis.id for hypothesis in hypotheses if hypothesis.id in tested_ids]
        check_table_size(len(ids), max(len(item.options) for item in items), len(items))
        return KeyTable.from_items(items, ids)

    @override
    def build_space(self, items: Sequence[Item], hypotheses: Sequence[Hypothesis]) -> DenseSpace:
        model = self._reduce_to_fit(items)
        key_table = model.build_key_table(items, hypotheses)
        states = model.enumerate_states(key_table)
        families = classify_states(key_table, states)
        probabilities, slots = model.compute_state_probabilities(key_table, states, families)
        state_prior = model.compute_state_prior(key_table, hypotheses)
        typical_nuisances = np.full(len(Family), np.argmax(self.consistency))
        if model.has_partial_types:
            typical_nuisances[[Family.ACCURATE, Family.ERRING]] = 0, CLICKER_INDEX
        table = StateTable(
            tuple(state.name for state in states),
            state_prior[:, None] * model.compute_family_weights()[families],
            probabilities,
            [frozenset(item.keyed_ids).union(BUILTIN_HYPOTHESES) for item in items],
            profile_ids=tuple(state.ids for state in states),
            typical_nuisances=typical_nuisances[families],
            slots=slots,
        )
        if self.co_occurring == 1 or not key_table.misconception_ids:
            table = add_indicator_options(table, key_table, states)
        else:
            table = add_variables(table, key_table, states)
        if not self.has_finding_tests:
            return DenseSpace(items, table)
        return KeyedSpace(
            items,
            table,
            key_table,
            find_duplicate_items(items),
            is_factorized=self.is_factorized(items),
            is_stated=not self.has_partial_types,
        )

    @override
    def get_indicators(self, bank: BankLike) -> Indicators:
        """Return each misconception's wrong options. The list is empty where none is offered."""
        indicators: Indicators = {key: {} for key in bank.subjects if key not in BUILTIN_HYPOTHESES}
        for column, item in enumerate(bank.items):
            for key in item.applies:
                indicators[key][column] = []
            for code, option in enumerate(item.options):
                if not option.correct:
                    for key in option.keys:
                        indicators[key].setdefault(column, []).append(code)
        return indicators

    @override
    def restrict_to_items[B: BankLike](self, bank: B, items: Sequence[Item]) -> B:
        """Also drop the untested hypotheses, so that cost follows what is kept."""
        kept_ids = sorted(get_tested_ids(items)) or [bank.hypotheses[0].id]
        kept_ids += [key for key in BUILTIN_HYPOTHESES if key in bank.subjects]
        items = [evolve(item, excludes=()) if item.excludes else item for item in items]
        kept = (bank.subjects[key] for key in kept_ids)
        return bank.with_contents(items, cast(list[Hypothesis], list(kept)))

    @override
    def find_equivalent_subjects(self, bank: BankLike) -> list[list[str]]:
        tested_ids = get_tested_ids(bank.items)
        signatures = [
            (key, tuple((column, *codes) for column, codes in columns.items()))
            for key, columns in self.get_indicators(bank).items()
            if key in tested_ids
        ]
        if self.no_misconception:
            signatures.append((NO_MISCONCEPTION, ()))
        return group_by_signature(signatures)

    @override
    def find_uninformative_items(self, bank: BankLike) -> list[str]:
        informative = set[int]().union(*self.get_indicators(bank).values())
        return [item.id for column, item in enumerate(bank.items) if column not in informative]

    @override
    def apply_variant(self, items: Sequence[Item], name: str) -> Self | None:
        if name != CO_OCCURRING:
            return None
        return self if self.co_occurring > 1 else evolve(self, co_occurring=True, count_weights=())

    @override
    def limit_co_occurrence(self, items: Sequence[Item], max_set_count: int) -> Self:
        if self.co_occurring == 1:
            return self
        if self.count_combinations(len(get_tested_ids(items))) <= max_set_count:
            return self
        return evolve(self, co_occurring=1, count_weights=())

    @property
    @override
    def typical_consistency(self) -> float:
        return max(self.consistency)

    @property
    @override
    def has_variable_consistency(self) -> bool:
        return len(self.consistency) > 1
