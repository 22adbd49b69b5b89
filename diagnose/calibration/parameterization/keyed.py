"""A keyed bank's parameters: prevalences, the kinds of student, and option pulls."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve

from diagnose.calibration.parameterization.base import (
    Estimates,
    ObservableBlock,
    ObservableCells,
    Parameterization,
    SampleSizes,
    WeightedSum,
    build_product_prior,
)
from diagnose.calibration.parameterization.expansion import LocalProfiles, SubsetExpansion
from diagnose.calibration.parameterization.parameters import FIXED_ZERO, ParameterSet
from diagnose.calibration.parameterization.prevalence import add_prevalences
from diagnose.inference.keyed.key_table import KeyTable
from diagnose.inference.keyed.student_types import (
    DEFAULT_PARTIAL_WEIGHTS,
    ERROR_RATES,
    PARTIAL_TYPES,
    SLIP_GUESS_RATES,
)
from diagnose.models.bank import Bank
from diagnose.models.keyed.model import Keyed
from diagnose.models.keyed.students import CLICKER_INDEX, Family, KeyedState, classify_states
from diagnose.numerics.arrays import IntArray, normalize_weights
from diagnose.schema.items import Item

CONSISTENCY_GRID = (0.5, 0.6, 0.75, 0.9, 0.97)
"""The consistencies whose weights are estimated."""

MIN_EXPANSION_RATIO = 20
"""A `SubsetExpansion` pays if there are this many profiles for each that an item distinguishes."""

_FAMILY_NAMES = (
    [
        "P(always applied)",
        *(f"P(rate={t.application_rate}, guessing={t.guess_rate})" for t in PARTIAL_TYPES),
    ],
    [f"P(guessing={rate} | no-misconception)" for rate in SLIP_GUESS_RATES],
    [*(f"P(errors={rate} | no-pattern)" for rate in ERROR_RATES), "P(clicking | no-pattern)"],
)
"""The parameter names of each `Family`."""

_MIN_INITIAL_WEIGHT = 1e-3
"""Added to each consistency's initial weight, because a share of 0 would stay fixed."""


def parameterize_keyed(model: Keyed, bank: Bank, sample_sizes: SampleSizes) -> Parameterization:
    """Implement `parameterize_model` for a keyed bank."""
    parameters = ParameterSet()
    grid_model = _move_to_grid(model)
    items = [item for item in bank.items if sample_sizes.answer_counts[item.id]]
    key_table = grid_model.build_key_table(items, bank.hypotheses)
    prevalences = add_prevalences(
        parameters, model, key_table, bank.hypotheses, sample_sizes.examinee_count
    )
    students = _StudentShares(parameters, grid_model, sample_sizes.examinee_count)
    pull_shares = {
        item.id: parameters.add_simplex(
            key_table.pull[: len(item.options), index],
            _format_pull_names(item),
            sample_sizes.answer_counts[item.id],
        )
        for index, item in enumerate(items)
    }

    def build_bank(estimates: Estimates) -> Bank:
        fitted_model = students.update_model(estimates)
        # Stated count weights would make every test enumerate the sets.
        if not model.is_factorized(bank.items):
            count_weights = prevalences.compute_count_weights(estimates)
            fitted_model = evolve(fitted_model, count_weights=count_weights)
        fitted_items = [
            _update_pulls(item, estimates.round_shares(pull_shares[item.id]))
            if item.id in pull_shares
            else item
            for item in bank.items
        ]
        hypotheses = prevalences.update_hypotheses(bank.hypotheses, estimates)
        return evolve(bank, items=fitted_items, hypotheses=hypotheses, model=fitted_model)

    states = grid_model.enumerate_states(key_table)
    families = classify_states(key_table, states)
    local_profiles = [LocalProfiles(mask, model.co_occurring) for mask in key_table.is_applicable.T]
    observables = []
    for index, (item, profiles) in enumerate(zip(items, local_profiles, strict=True)):
        item_table = key_table.take_item(index)
        cells = _add_option_cells(
            parameters, grid_model, item_table, profiles, pull_shares[item.id]
        )
        observables.append(ObservableCells(item, cells))
    blocks, expansion = _build_blocks(states, families, observables, local_profiles, key_table)
    # The factors broadcast to (profile_count, nuisance_count).
    prior_terms = build_product_prior(
        *(cells[:, None] for cells in prevalences.profile_factors),
        *(cells[families] for cells in students.family_cells),
    )
    mean_consistency = WeightedSum(students.consistency_shares, np.array(CONSISTENCY_GRID))
    return Parameterization(
        parameters=parameters,
        joint_size=len(states) * grid_model.nuisance_count,
        blocks=blocks,
        expansion=expansion,
        prior_terms=prior_terms,
        build_bank=build_bank,
        profile_names=tuple(state.name for state in states),
        profile_ids=[state.ids for state in states],
        derived_values=frozendict(prevalences.derived_values, consistency=[mean_consistency]),
        secondary_names=frozenset(name for item in items for name in _format_pull_names(item)),
    )


def _move_to_grid(model: Keyed) -> Keyed:
    """Return the model with each consistency's weight on its nearest grid point.

    A bank with both built-in hypotheses gains the partial types, if it had left them out.
    """
    nearest_indices = abs(np.subtract.outer(model.consistency, CONSISTENCY_GRID)).argmin(1)
    weights = model.compute_family_weights()[Family.HOLDER, : len(model.consistency)]
    weights = normalize_weights(np.bincount(nearest_indices, weights, len(CONSISTENCY_GRID)))
    default_partial_weights = DEFAULT_PARTIAL_WEIGHTS if model.has_finding_tests else ()
    return evolve(
        model,
        consistency=CONSISTENCY_GRID,
        consistency_weights=normalize_weights(weights + _MIN_INITIAL_WEIGHT).tolist(),
        partial_weights=model.partial_weights or default_partial_weights,
    )


class _StudentShares:
    """The simplices over the kinds of student within each hypothesis.

    Attributes:
        consistency_shares: The consistencies of the holders who always apply their misconception.
        family_cells: The cells of P(nuisance | family), as factors of shape (family, nuisance).
    """

    def __init__(self, parameters: ParameterSet, model: Keyed, examinee_count: int) -> None:
        self._model = model
        names = [f"P(consistency={consistency})" for consistency in CONSISTENCY_GRID]
        self.consistency_shares = parameters.add_simplex(
            model.consistency_weights, names, examinee_count
        )
        consistency_cells = parameters.add_affine_cells(self.consistency_shares)
        if not model.has_partial_types:
            self.family_cells = [np.tile(consistency_cells, (len(Family), 1))]
            return
        weights = model.compute_family_weights()
        partial_weights = weights[Family.HOLDER, len(CONSISTENCY_GRID) :]
        initial_values = (
            np.array([1 - partial_weights.sum(), *partial_weights]),
            weights[Family.ACCURATE, : len(SLIP_GUESS_RATES)],
            weights[Family.ERRING, : CLICKER_INDEX + 1],
        )
        self._shares = [
            parameters.add_simplex(values, family_names, examinee_count)
            for values, family_names in zip(initial_values, _FAMILY_NAMES, strict=True)
        ]
        # Every consistency belongs to the holders' first kind. Smaller families are padded.
        type_shares = np.full(weights.shape, FIXED_ZERO)
        for family, shares in enumerate(self._shares):
            if family == Family.HOLDER:
                shares = np.concatenate([shares[:1].repeat(len(CONSISTENCY_GRID)), shares[1:]])
            type_shares[family, : len(shares)] = shares
        within_type = parameters.add_affine_cells(np.full(weights.shape, FIXED_ZERO), constant=1.0)
        within_type[Family.HOLDER, : len(CONSISTENCY_GRID)] = consistency_cells
        self.family_cells = [parameters.add_affine_cells(type_shares), within_type]

    def update_model(self, estimates: Estimates) -> Keyed:
        """Return the model with the estimated weights."""
        consistency_weights = estimates.round_shares(self.consistency_shares)
        model = evolve(self._model, consistency_weights=consistency_weights)
        if not model.has_partial_types:
            return model
        holders, accurate, erring = map(estimates.round_shares, self._shares)
        return evolve(
            model, partial_weights=holders[1:], slip_weights=accurate, error_weights=erring
        )


def _add_option_cells(
    parameters: ParameterSet,
    model: Keyed,
    key_table: KeyTable,
    profiles: LocalProfiles,
    pull_shares: IntArray,
) -> IntArray:
    """Add the cells of the one item in `key_table`, as (option, 1, local state)."""
    predicted = key_table.predict_options(profiles.members)
    # An option's probability is affine in its pull, so two evaluations of the model determine it.
    at_zero, at_one = (
        model.compute_probabilities(
            key_table, predicted, profiles.families, np.full_like(key_table.pull, pull)
        )[..., : len(pull_shares), 0]
        for pull in (0, 1)
    )
    cells = parameters.add_affine_cells(pull_shares, at_zero, at_one - at_zero)
    return cells.reshape(-1, 1, len(pull_shares)).T


def _build_blocks(
    states: Sequence[KeyedState],
    families: IntArray,
    observables: Sequence[ObservableCells],
    local_profiles: Sequence[LocalProfiles],
    key_table: KeyTable,
) -> tuple[list[ObservableBlock], SubsetExpansion | None]:
    """Return one block over all states or, if that is large, a block for each item."""
    membership = np.zeros((len(states), len(key_table.misconception_ids)), bool)
    for row, state in zip(membership, states, strict=True):
        row[list(state.members or ())] = True
    nuisance_count = observables[0].cells.shape[2] // len(local_profiles[0].members)
    blocks = []
    for observable, profiles in zip(observables, local_profiles, strict=True):
        indices = profiles.locate_profiles(membership, families)
        local_states = indices[:, None] * nuisance_count + np.arange(nuisance_count)
        local_states = local_states.ravel().astype(np.min_scalar_type(observable.cells.shape[2]))
        blocks.append(ObservableBlock([observable], slice(None), local_states))
    local_count = sum(len(profiles.members) for profiles in local_profiles)
    if len(states) * len(observables) > MIN_EXPANSION_RATIO * local_count:
        return blocks, SubsetExpansion(states, families, local_profiles)
    merged = [
        observable._replace(cells=observable.cells[..., block.local_states])
        for observable, block in zip(observables, blocks, strict=True)
    ]
    return [ObservableBlock(merged, slice(None), np.arange(len(states) * nuisance_count))], None


def _format_pull_names(item: Item) -> list[str]:
    return [f"pull[{item.id}={option.id}]" for option in item.options]


def _update_pulls(item: Item, pulls: Sequence[float]) -> Item:
    options = [evolve(option, pull=pull) for option, pull in zip(item.options, pulls, strict=True)]
    return evolve(item, options=options)
