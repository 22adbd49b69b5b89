"""The answer probabilities of enumerated profiles: what a model gives to `DenseSpace`."""

from collections.abc import Mapping, Sequence

import numpy as np
from attrs import field, frozen

from diagnose.errors import BankError
from diagnose.inference.space import Variable
from diagnose.inference.task import TaskLikelihood
from diagnose.numerics.arrays import BoolArray, FloatArray, IntArray, find_cells

MAX_PROBABILITY_COUNT = 50_000_000


def check_table_size(state_count: int, option_count: int, item_count: int) -> None:
    """Raise a `BankError` if a table of this shape would exceed `MAX_PROBABILITY_COUNT`."""
    if state_count * option_count * item_count > MAX_PROBABILITY_COUNT:
        raise BankError(
            f"{item_count:,} items of {option_count} options over {state_count:,} hidden states "
            f"exceed the limit of {MAX_PROBABILITY_COUNT:,} probabilities in one test; "
            "limit the test to a topic"
        )


@frozen(eq=False)
class StateTable:
    """Every profile, under every value of a nuisance variable such as consistency.

    Attributes:
        profile_names: The name of each profile.
        prior: Prior weights, of shape (profile, nuisance).
        probabilities: Array of shape (profile, nuisance, option, column), unless `slots` is given.
        tested_ids: The hypotheses or skills that each item tests. By default, all profiles.
        profile_ids: The hypothesis ids that make up each profile. By default, its name.
        variables: The skills or co-occurring misconceptions, if any.
        levels: The level of each variable, of shape (profile, variable).
        indicator_options: The options that are each profile's own, of shape (profile, option,
            column). By default, its most probable ones.
        tasks: The likelihood over the profiles of each item that has parts, by item index.
        is_exclusive: False if the variables, and not the profiles, are what is reported.
        typical_nuisances: The nuisance value of each profile's clearest student. By default, 0.
        slots: For a compressed table, each profile's index in `probabilities` in each column, of
            shape (profile, column). Most are zero, and no offered option has probability zero.
    """

    profile_names: tuple[str, ...]
    prior: FloatArray
    probabilities: FloatArray
    tested_ids: Sequence[frozenset[str]] = ()
    profile_ids: tuple[tuple[str, ...], ...] | None = field(default=None, kw_only=True)
    variables: tuple[Variable, ...] = field(default=(), kw_only=True)
    levels: IntArray | None = field(default=None, kw_only=True)
    indicator_options: BoolArray | None = field(default=None, kw_only=True)
    tasks: Mapping[int, TaskLikelihood] = field(default=frozendict(), kw_only=True)
    is_exclusive: bool = field(default=True, kw_only=True)
    typical_nuisances: IntArray | None = field(default=None, kw_only=True)
    slots: IntArray | None = field(default=None, kw_only=True)

    def compute_signatures(self) -> FloatArray:
        """Return two projections of each profile's likelihoods, equal only if all of them are."""
        profile_count = len(self.profile_names)
        table = self.probabilities
        if self.slots is None:
            sums = table.reshape(profile_count, -1) @ _build_projections(table[0].size)
        else:
            projections = _build_projections(table[0].size).reshape(*table.shape[1:], -1)
            by_slot = np.einsum("snoc,nocp->scp", table, projections)
            profiles, columns = find_cells(self.slots > 0)
            sums = np.zeros((profile_count, 2))
            np.add.at(
                sums, profiles, (by_slot - by_slot[0])[self.slots[profiles, columns], columns]
            )
        for task in self.tasks.values():
            by_profile = task.probabilities.reshape(-1, profile_count).T
            sums += by_profile @ _build_projections(by_profile.shape[1])
        return np.asarray(sums.round(9) + 0.0)  # + 0.0 turns -0.0 into 0.0


def _build_projections(size: int) -> FloatArray:
    """Return two unrelated directions, of shape (size, 2)."""
    return np.sin(np.outer(np.arange(1.0, size + 1) ** 1.5, (1, 2.5)))
