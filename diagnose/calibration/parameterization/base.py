"""The description of a bank that the likelihood and the estimators use, whatever its kind."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from diagnose.calibration.parameterization.expansion import SubsetExpansion
from diagnose.calibration.parameterization.parameters import FIXED_ZERO, ParameterSet
from diagnose.inference.factor_graph import FactorGraph
from diagnose.models.bank import Bank
from diagnose.numerics.arrays import FloatArray, IntArray, normalize_weights
from diagnose.schema.items import Item, Path


class SampleSizes(NamedTuple):
    """The number of examinees, and the number of answers by observable id."""

    examinee_count: int
    answer_counts: Mapping[str, int]


class Estimates(NamedTuple):
    """One estimate of each share and coefficient, as one-dimensional arrays."""

    shares: FloatArray
    coefficients: FloatArray
    coefficient_sds: FloatArray

    def round_shares(self, share_indices: IntArray) -> list[float]:
        """Return the shares at `share_indices` as a bank stores them, with 0 for `FIXED_ZERO`."""
        return [
            0.0 if index == FIXED_ZERO else round_weight(self.shares[index])
            for index in share_indices
        ]


class ObservableCells(NamedTuple):
    """The response probabilities of one observable.

    Attributes:
        item: The observable.
        cells: Cell indices of shape (option_count, context_count, local_state_count).
        path: The path under which the cells apply, or None for the item's default probabilities.
    """

    item: Item
    cells: IntArray
    path: Path | None = None

    @property
    def is_graded(self) -> bool:
        """Whether the options are the ordered categories of a graded response model."""
        return bool(self.cells.min() < 0)


class ObservableBlock(NamedTuple):
    """Observables that share their local states, and their context variable if they have one.

    Attributes:
        observables: The members of the block.
        joint_slice: The entries of the joint that they depend on.
        local_states: The local state of each of those entries.
    """

    observables: list[ObservableCells]
    joint_slice: slice
    local_states: IntArray


class PriorTerms(NamedTuple):
    """The log prior: term i adds the log of `cells[i]` to the joint at `joint_indices[i]`."""

    joint_indices: IntArray
    cells: IntArray


class WeightedSum(NamedTuple):
    """A linear combination of shares of one simplex."""

    share_indices: IntArray
    weights: FloatArray


class EnumeratedProfiles(NamedTuple):
    """Every skill profile. Those that the answered items cannot distinguish share a state.

    Attributes:
        levels: Array of shape (profile_count, skill_count).
        states: The state of each profile.
        shares: Each profile's part of its state's probability.
    """

    levels: IntArray
    states: IntArray
    shares: FloatArray


@frozen(eq=False, kw_only=True)
class Parameterization:
    """A bank as a function of free parameters.

    The *joint* is the vector of all enumerated states, or of the cells of all factors of a
    network. Enumerated states are ordered by profile, and each profile has equally many.

    Attributes:
        parameters: The parameters and cells.
        joint_size: Length of the joint.
        blocks: The observables that have answers.
        expansion: If present, the blocks are scored over their local states, and this sums them.
        prior_terms: The log prior of the joint.
        build_bank: Returns the bank that stores the given estimates.
        profile_names: Names of the enumerated profiles; empty for a network.
        factor_graph: The graph whose factors make up the joint, if it is not enumerated.
        skill_ids: Skills whose levels summarize an examinee. If there are none, the most probable
            profile does.
        enumerated_profiles: The skill profiles, if they are enumerated.
        profile_ids: The hypothesis ids of each profile, if they differ from its name.
        derived_values: Further values to report, by name. Each is a product of weighted sums over
            distinct simplices.
        secondary_names: Names of parameters that a brief listing omits.
    """

    parameters: ParameterSet
    joint_size: int
    blocks: Sequence[ObservableBlock]
    prior_terms: PriorTerms
    build_bank: Callable[[Estimates], Bank]
    expansion: SubsetExpansion | None = None
    profile_names: tuple[str, ...] = ()
    factor_graph: FactorGraph | None = None
    skill_ids: tuple[str, ...] = ()
    enumerated_profiles: EnumeratedProfiles | None = None
    profile_ids: Sequence[tuple[str, ...]] = ()
    derived_values: Mapping[str, Sequence[WeightedSum]] = frozendict()
    secondary_names: frozenset[str] = frozenset()

    @property
    def all_observables(self) -> list[ObservableCells]:
        """The observables of every block, in order."""
        return [observable for block in self.blocks for observable in block.observables]


def round_weight(weight: float) -> float:
    """Round a probability or a weight to the 6 significant digits that a bank stores."""
    return float(f"{weight:.6g}")


def build_product_prior(*factors: IntArray) -> PriorTerms:
    """Build the prior in which each state's probability is a product of one cell per factor.

    Args:
        *factors: Arrays of cell indices. Their broadcast shape, flattened, is the joint.
    """
    cells = np.stack(np.broadcast_arrays(*factors), -1).reshape(-1, len(factors))
    return PriorTerms(np.arange(len(cells)).repeat(len(factors)), cells.ravel())


def add_option_shares(
    parameters: ParameterSet,
    item: Item,
    probabilities: FloatArray,
    group_names: Sequence[str],
    answer_count: int,
) -> IntArray:
    """Add one simplex over an item's options for each group of examinees.

    Args:
        parameters: The set to add to.
        item: The observable.
        probabilities: Initial values, of shape (option_count, group_count).
        group_names: Name of each group, for the names of the shares.
        answer_count: Number of answers to `item`.

    Returns:
        Share indices of shape (option_count, group_count).
    """
    simplices = []
    for column, group_name in zip(probabilities.T, group_names, strict=True):
        names = [f"P({item.id}={option.id} | {group_name})" for option in item.options]
        if len(names) == 2:
            names[0] = ""  # The complement of the second.
        values = normalize_weights(column)
        simplices.append(parameters.add_simplex(values, names, answer_count, len(group_names)))
    return np.stack(simplices, 1)


def replace_option_probabilities(item: Item, share_indices: IntArray, estimates: Estimates) -> Item:
    """Return `item` with the estimated `chances` on its options.

    Args:
        item: The observable.
        share_indices: The result of `add_option_shares`.
        estimates: The fitted values.
    """
    options = [
        evolve(option, chances=estimates.round_shares(row))
        for option, row in zip(item.options, share_indices, strict=True)
    ]
    return evolve(item, options=options)
