"""A skills bank's parameters: the skills' distribution, and each observable's evidence model."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from attrs import evolve

from diagnose.calibration.parameterization.base import (
    EnumeratedProfiles,
    Estimates,
    ObservableBlock,
    ObservableCells,
    Parameterization,
    PriorTerms,
    SampleSizes,
    build_product_prior,
    round_weight,
)
from diagnose.calibration.parameterization.parameters import FIXED_ZERO, ParameterSet
from diagnose.calibration.parameterization.qmatrix import ItemBuilder, add_qmatrix_cells
from diagnose.inference.skill_network import SkillNetwork
from diagnose.models.bank import Bank
from diagnose.models.skills.graded_response import GradedResponseLikelihood
from diagnose.models.skills.model import EvidenceFragment, Skills
from diagnose.models.skills.qmatrix import QMatrixLikelihood
from diagnose.numerics.arrays import (
    FloatArray,
    IntArray,
    enumerate_combinations,
    find_unique_rows,
    normalize_weights,
)
from diagnose.schema.items import Estimate, Item

MAX_SATURATED_PROFILES = 256
"""Up to this profile count, skills without tables or parents get a free weight per profile."""

_MAX_LISTED_STATES = 16
"""A brief listing omits the skills' distribution if it has more parameters than this."""
_COEFFICIENT_DECIMALS = 4
_MIN_COEFFICIENT_SD = 1e-4


class _SkillPrior(NamedTuple):
    terms: PriorTerms
    build_model: Callable[[Estimates], Skills]


def parameterize_skills(model: Skills, bank: Bank, sample_sizes: SampleSizes) -> Parameterization:
    """Implement `parameterize_model` for a skills bank."""
    parameters = ParameterSet()
    network = SkillNetwork(model.skills)
    fragments = model.build_fragments(bank.items)
    examinee_count = sample_sizes.examinee_count
    profiles = None
    profile_names: tuple[str, ...] = ()
    factor_graph = None
    if not (network_space := model.build_cheaper_network(bank)):
        enumeration = model.enumerate_profiles()
        assert enumeration is not None
        levels, probabilities = enumeration
        is_saturated = _has_free_profiles(model, len(levels))
        states: IntArray = np.arange(len(levels))
        if is_saturated:
            states = _merge_profiles(network, fragments, levels, sample_sizes)
        state_prior = np.bincount(states, probabilities)
        profiles = EnumeratedProfiles(levels, states, probabilities / state_prior[states])
        state_levels = levels[np.unique(states, return_index=True)[1]]
        profile_names = tuple(map(network.format_profile, state_levels.tolist()))
        joint_size = len(state_levels)
        footprints = [
            (slice(None), network.get_cell_indices(state_levels, fragment.footprint_skills))
            for fragment in fragments
        ]
        if is_saturated:
            prior = _add_profile_shares(parameters, model, profiles, state_prior, examinee_count)
        else:
            families = [(slice(0, len(levels)), levels)] * len(model.skills)
            prior = _add_skill_tables(parameters, model, families, examinee_count)
    else:
        factor_graph = network_space.graph
        joint_size = network_space.belief_size
        footprints = [(factor.cells, factor.local_cells) for factor in factor_graph.footprints]
        families = [(factor.cells, factor.profiles) for factor in factor_graph.families]
        prior = _add_skill_tables(parameters, model, families, examinee_count)
    prior_names = [name for name in parameters.share_names if name]
    blocks, item_builders = _add_observables(
        parameters, fragments, footprints, sample_sizes, bank.space.max_option_count
    )

    def build_item(item: Item, estimates: Estimates) -> Item:
        if item.parts:
            return evolve(item, parts=[build_item(part, estimates) for part in item.parts])
        return item_builders[item.id](estimates) if item.id in item_builders else item

    def build_bank(estimates: Estimates) -> Bank:
        items = [build_item(item, estimates) for item in bank.items]
        return evolve(bank, items=items, model=prior.build_model(estimates))

    return Parameterization(
        parameters=parameters,
        joint_size=joint_size,
        blocks=blocks,
        prior_terms=prior.terms,
        build_bank=build_bank,
        profile_names=profile_names,
        factor_graph=factor_graph,
        skill_ids=tuple(skill.id for skill in model.skills),
        enumerated_profiles=profiles,
        secondary_names=frozenset(prior_names if len(prior_names) > _MAX_LISTED_STATES else ()),
    )


def _add_observables(
    parameters: ParameterSet,
    fragments: Sequence[EvidenceFragment],
    footprints: Sequence[tuple[slice, IntArray]],
    sample_sizes: SampleSizes,
    max_option_count: int,
) -> tuple[list[ObservableBlock], dict[str, ItemBuilder]]:
    """Add each answered observable, and return the blocks and the builders by observable id."""
    blocks: dict[str | int | None, ObservableBlock] = {}
    item_builders = {}
    for fragment, (joint_slice, local_states) in zip(fragments, footprints, strict=True):
        for item, likelihood in zip(fragment.item.observables, fragment.likelihoods, strict=True):
            answer_count = sample_sizes.answer_counts[item.id]
            if not answer_count:
                continue
            if isinstance(likelihood, QMatrixLikelihood):
                cells, builder = add_qmatrix_cells(parameters, likelihood, item, answer_count)
                scope = fragment.footprint_skills
                cells = cells[:, likelihood.get_state_groups(scope, fragment.context_count)]
            else:
                cells, builder = _add_graded(
                    parameters, likelihood, item, fragment, max_option_count
                )
            item_builders[item.id] = builder
            if fragment.context_count > 1:
                # A context is summed out within its task, so the task is a block.
                block = blocks.setdefault(
                    fragment.item.id, ObservableBlock([], joint_slice, local_states)
                )
            else:
                # All other observables on a slice form one block, indexed by joint entry.
                cells = cells[:, :, local_states]
                block = blocks.setdefault(
                    joint_slice.start,
                    ObservableBlock([], joint_slice, np.arange(len(local_states))),
                )
            block.observables.append(ObservableCells(item, cells))
    return list(blocks.values()), item_builders


def _add_graded(
    parameters: ParameterSet,
    likelihood: GradedResponseLikelihood,
    item: Item,
    fragment: EvidenceFragment,
    max_option_count: int,
) -> tuple[IntArray, ItemBuilder]:
    """Add an observable's coefficients, and return its cells and its builder."""
    first_index = len(parameters.coefficients)
    cells = parameters.add_graded_cells(
        likelihood, fragment.footprint_skills, fragment.context_count, max_option_count
    )

    def build_item(estimates: Estimates) -> Item:
        values = {}
        for index, coefficient in enumerate(likelihood.parameters, first_index):
            mean = round(float(estimates.coefficients[index]), _COEFFICIENT_DECIMALS)
            sd = round(float(estimates.coefficient_sds[index]), _COEFFICIENT_DECIMALS)
            values[coefficient.symbol] = Estimate(mean, max(sd, _MIN_COEFFICIENT_SD))
        return evolve(item, values=values)

    return cells, build_item


def _has_free_profiles(model: Skills, profile_count: int) -> bool:
    """Return whether each profile has a weight, instead of each skill a table."""
    has_tables = any(skill.table or skill.parents for skill in model.skills)
    return bool(model.profiles) or not (has_tables or profile_count > MAX_SATURATED_PROFILES)


def _merge_profiles(
    network: SkillNetwork,
    fragments: Sequence[EvidenceFragment],
    levels: IntArray,
    sample_sizes: SampleSizes,
) -> IntArray:
    """Return a state for each profile, equal where no parameter values could distinguish them."""
    signatures = []
    for fragment in fragments:
        scope = fragment.footprint_skills
        cells = network.get_cell_indices(levels, scope)
        for item, likelihood in zip(fragment.item.observables, fragment.likelihoods, strict=True):
            if sample_sizes.answer_counts[item.id]:
                signatures.append(cells)
                if isinstance(likelihood, QMatrixLikelihood):
                    signatures[-1] = likelihood.get_state_groups(scope, 1)[0, cells]
    return find_unique_rows(np.column_stack(signatures))[1]


def _add_profile_shares(
    parameters: ParameterSet,
    model: Skills,
    profiles: EnumeratedProfiles,
    state_prior: FloatArray,
    examinee_count: int,
) -> _SkillPrior:
    """Add a weight for each state. Its profiles divide it in the bank's proportions."""
    profile_keys = ["".join(map(str, levels)) for levels in profiles.levels]
    _, first_profiles, sizes = np.unique(profiles.states, return_index=True, return_counts=True)
    names = [
        f"P({profile_keys[first]} or {size - 1} equivalent)"
        if size > 1
        else f"P({profile_keys[first]})"
        for first, size in zip(first_profiles, sizes, strict=True)
    ]
    shares = parameters.add_simplex(normalize_weights(state_prior), names, examinee_count)

    def build_model(estimates: Estimates) -> Skills:
        skills = [evolve(skill, requires=()) for skill in model.skills]
        weights = map(round_weight, estimates.shares[shares][profiles.states] * profiles.shares)
        return evolve(model, skills=skills, profiles=dict(zip(profile_keys, weights, strict=True)))

    return _SkillPrior(build_product_prior(parameters.add_affine_cells(shares)), build_model)


def _add_skill_tables(
    parameters: ParameterSet,
    model: Skills,
    families: Sequence[tuple[slice, IntArray]],
    examinee_count: int,
) -> _SkillPrior:
    """Add a simplex for each table row, given each skill's joint slice and its profiles."""
    network = SkillNetwork(model.skills)
    share_tables = []
    joint_indices = []
    cells = []
    for skill_index, (joint_slice, profiles) in enumerate(families):
        table = network.get_table_rows(skill_index)
        rows = zip(table, _format_table_names(network, skill_index), strict=True)
        shares = np.array(
            [parameters.add_simplex(row, names, examinee_count, len(table)) for row, names in rows]
        )
        share_tables.append(shares)
        # Row -1 applies where a prerequisite is missing, and fixes the skill at its lowest level.
        level_count = network.level_counts[skill_index]
        last_row = parameters.add_affine_cells(
            np.full(level_count, FIXED_ZERO), np.eye(level_count)[0]
        )
        cell_table = np.vstack([parameters.add_affine_cells(shares), last_row])
        row_indices = network.get_row_indices(skill_index, profiles)
        joint_indices.append(np.arange(joint_slice.start, joint_slice.stop))
        cells.append(cell_table[row_indices, profiles[:, skill_index]])

    def build_model(estimates: Estimates) -> Skills:
        skills = [
            evolve(skill, table=map(estimates.round_shares, shares))
            for skill, shares in zip(model.skills, share_tables, strict=True)
        ]
        return evolve(model, skills=skills)

    terms = PriorTerms(np.concatenate(joint_indices), np.concatenate(cells))
    return _SkillPrior(terms, build_model)


def _format_table_names(network: SkillNetwork, skill_index: int) -> list[list[str]]:
    """Name each table entry; with the symbol lambda, lambda21 is level 1 given parent level 2."""
    skill = network.skills[skill_index]
    parents = [network.skills[index] for index in network.get_skill_indices(skill.parents)]
    names = []
    for parent_levels in enumerate_combinations([len(parent.levels) for parent in parents]):
        if skill.symbol:
            prefix = skill.symbol + "".join(str(level + 1) for level in parent_levels)
            names.append([f"{prefix}{rank}" for rank in range(1, len(skill.levels) + 1)])
        else:
            conditions = ", ".join(
                f"{parent.id}={parent.levels[level]}"
                for parent, level in zip(parents, parent_levels, strict=True)
            )
            suffix = f" | {conditions}" if conditions else ""
            names.append([f"P({skill.id}={level}{suffix})" for level in skill.levels])
    return names
