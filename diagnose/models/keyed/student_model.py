"""The students of a keyed bank: what they may hold, how often, and how they then answer."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from attrs import field, frozen

from diagnose.errors import Fault
from diagnose.inference.keyed.key_table import KeyTable, mix_with_guessing
from diagnose.inference.keyed.student_types import (
    DEFAULT_CONSISTENCIES,
    DEFAULT_CONSISTENCY_WEIGHTS,
    DEFAULT_PARTIAL_WEIGHTS,
    PARTIAL_TYPES,
    SLIP_GUESS_RATES,
)
from diagnose.inference.log_tables import MAX_STORED_CELLS
from diagnose.inference.state_table import check_table_size
from diagnose.models.keyed.students import (
    CLICKER_INDEX,
    Family,
    KeyedState,
    compute_family_probabilities,
    count_nuisances,
)
from diagnose.models.keyed.validation import find_weight_faults
from diagnose.numerics.arrays import FloatArray, IntArray, normalize_weights
from diagnose.schema.fields import ACCEPTS_BOOLEAN, to_tuple
from diagnose.schema.hypotheses import (
    NO_MISCONCEPTION,
    NO_PATTERN,
    Hypothesis,
)


def _to_float_tuple(consistency: Any) -> tuple[float, ...]:
    return tuple(np.atleast_1d(consistency).tolist())


def _to_max_set_size(co_occurring: int) -> int:
    return 3 if co_occurring is True else co_occurring or 1


@frozen
class StudentModel:
    """The settings of `Keyed`, which describes them, and the distributions that they define."""

    consistency: tuple[float, ...] = field(default=DEFAULT_CONSISTENCIES, converter=_to_float_tuple)
    consistency_weights: tuple[float, ...] = field(default=(), converter=to_tuple)
    no_misconception: bool = True
    no_pattern: bool = True
    co_occurring: int = field(
        default=1, converter=_to_max_set_size, metadata={ACCEPTS_BOOLEAN: True}
    )
    count_weights: tuple[float, ...] = field(default=(), converter=to_tuple)
    partial_weights: tuple[float, ...] = field(default=(), converter=to_tuple)
    slip_weights: tuple[float, ...] = field(default=(), converter=to_tuple)
    error_weights: tuple[float, ...] = field(default=(), converter=to_tuple)

    def find_setting_faults(self) -> Iterator[Fault]:
        """Yield a fault for each invalid setting."""
        if not self.consistency or not all(0.25 < value <= 1 for value in self.consistency):
            yield Fault(
                f"consistency must be above 0.25 (guessing) and at most 1, got {self.consistency}"
            )
        if not isinstance(self.co_occurring, int | np.integer) or not 1 <= self.co_occurring <= 10:
            yield Fault(f"co_occurring must be an integer from 1 to 10, got {self.co_occurring!r}")
        for name, expected_count in (
            ("consistency_weights", len(self.consistency)),
            ("count_weights", self.co_occurring),
            ("partial_weights", len(PARTIAL_TYPES)),
            ("slip_weights", len(SLIP_GUESS_RATES)),
            ("error_weights", CLICKER_INDEX + 1),
        ):
            yield from find_weight_faults(name, getattr(self, name), expected_count)
        if sum(self.partial_weights) >= 1:
            yield Fault(f"partial_weights must sum to less than 1, got {self.partial_weights}")
        is_weighted = self.partial_weights or self.slip_weights or self.error_weights
        if is_weighted and not self.has_partial_types:
            yield Fault(
                "partial_weights, slip_weights and error_weights need no_misconception and "
                "no_pattern; with a stated consistency, give partial_weights too"
            )

    @property
    def has_finding_tests(self) -> bool:
        """Whether the bank allows for students who hold none of its misconceptions."""
        return self.no_misconception and self.no_pattern

    @property
    def has_partial_types(self) -> bool:
        """Whether the posterior includes partial holders and unrelated error rates."""
        is_default = self.consistency == DEFAULT_CONSISTENCIES and not self.consistency_weights
        return self.has_finding_tests and (is_default or bool(self.partial_weights))

    @property
    def nuisance_count(self) -> int:
        """The number of kinds of student within each hypothesis."""
        return (
            count_nuisances(self.consistency) if self.has_partial_types else len(self.consistency)
        )

    def count_combinations(self, misconception_count: int) -> int:
        """Return the number of nonempty sets of misconceptions that a student may hold."""
        sizes = range(1, self.co_occurring + 1)
        return sum(math.comb(misconception_count, size) for size in sizes)

    def enumerate_states(self, key_table: KeyTable) -> list[KeyedState]:
        """Return everything that a student may hold: sets by size, then the built-in hypotheses."""
        ids = key_table.misconception_ids
        state_count = (self.count_combinations(len(ids)) + 2) * self.nuisance_count
        check_table_size(state_count, *key_table.is_correct.shape)
        states = [
            KeyedState(tuple(ids[member] for member in members), members)
            for size in range(1, self.co_occurring + 1)
            for members in itertools.combinations(range(len(ids)), size)
        ]
        if self.no_misconception or not states:
            states.append(KeyedState((NO_MISCONCEPTION,), ()))
        if self.no_pattern:
            states.append(KeyedState((NO_PATTERN,), None))
        return states

    def get_count_weights(self) -> tuple[float, ...]:
        """Return `count_weights`, or the default if it is empty."""
        return self.count_weights or tuple(0.5**n for n in range(self.co_occurring))

    def compute_state_prior(
        self, key_table: KeyTable, hypotheses: Sequence[Hypothesis]
    ) -> FloatArray:
        """Return the probability of each of `enumerate_states`.

        The misconceptions' total weight is divided by set size, and within a size in proportion to
        the product of the members' weights.
        """
        weights = {hypothesis.id: hypothesis.prior for hypothesis in hypotheses}
        states = self.enumerate_states(key_table)
        sizes = np.array([len(state.members or ()) for state in states])
        prior = np.array([math.prod(weights.get(i, 1) for i in s.ids) for s in states], float)
        total_weight = np.sum([weights[key] for key in key_table.misconception_ids])
        count_weights = self.get_count_weights()
        for size, share in enumerate(normalize_weights(count_weights[: sizes.max(initial=1)]), 1):
            prior[sizes == size] = normalize_weights(prior[sizes == size]) * share * total_weight
        return normalize_weights(prior)

    def compute_family_weights(self) -> FloatArray:
        """Return P(nuisance | family), of shape (family, nuisance)."""
        weights = np.zeros((len(Family), self.nuisance_count))
        consistent = self.consistency_weights or np.ones(len(self.consistency))
        if not self.has_partial_types:
            weights[:] = normalize_weights(consistent)
            return weights
        if self.consistency == DEFAULT_CONSISTENCIES and not self.consistency_weights:
            consistent = DEFAULT_CONSISTENCY_WEIGHTS
        partial = self.partial_weights or DEFAULT_PARTIAL_WEIGHTS
        for family, family_weights in (
            (Family.HOLDER, [*normalize_weights(consistent) * (1 - sum(partial)), *partial]),
            (Family.ACCURATE, self.slip_weights or [1] * len(SLIP_GUESS_RATES)),
            (Family.ERRING, self.error_weights or [1] * (CLICKER_INDEX + 1)),
        ):
            weights[family, : len(family_weights)] = normalize_weights(family_weights)
        return weights

    def compute_probabilities(
        self, key_table: KeyTable, predicted: FloatArray, families: IntArray, pull: FloatArray
    ) -> FloatArray:
        """Return P(option) for this model's students, as `compute_family_probabilities` does."""
        if self.has_partial_types:
            return compute_family_probabilities(
                key_table, predicted, families, self.consistency, pull
            )
        consistencies = np.array(self.consistency)[:, None, None]
        table = np.empty((len(predicted), len(consistencies), *predicted.shape[1:]))
        for state, state_predicted in enumerate(predicted):  # avoids temporaries of its size
            table[state] = mix_with_guessing(consistencies, state_predicted, pull)
        table[families == Family.ERRING] = key_table.default_pull
        return table

    def compute_state_probabilities(
        self, key_table: KeyTable, states: Sequence[KeyedState], families: IntArray
    ) -> tuple[FloatArray, IntArray | None]:
        """Return the `probabilities` and `slots` of a `StateTable`. A large one is compressed."""
        members = [state.members for state in states]
        slots = None
        is_large = len(states) * self.nuisance_count * key_table.pull.size > MAX_STORED_CELLS
        if is_large and self.co_occurring == 1 and max(self.consistency) < 1:
            key_table, holder_slots = key_table.compress()
            slot_count = len(key_table.misconception_ids)
            slots = np.pad(holder_slots, ((0, len(states) - len(holder_slots)), (0, 0)))
            slots[families == Family.ACCURATE] = slot_count
            slots[families == Family.ERRING] = slot_count + 1
            members = [*((slot,) for slot in range(slot_count)), (), None]
            families = np.array([*[Family.HOLDER] * slot_count, Family.ACCURATE, Family.ERRING])
        predicted = key_table.predict_options(members)
        return self.compute_probabilities(key_table, predicted, families, key_table.pull), slots
