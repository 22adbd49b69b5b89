"""Hidden states that are few enough to enumerate."""

import copy
import itertools
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self, override

import numpy as np
from attrs import evolve

from diagnose.inference.belief import Belief
from diagnose.inference.dense_belief import DenseBelief
from diagnose.inference.dense_likelihood import DenseLikelihood
from diagnose.inference.guessing import GuessingTest
from diagnose.inference.prior import Prior, complete_distribution
from diagnose.inference.space import ProbabilityTransform, Space
from diagnose.inference.state_table import StateTable
from diagnose.numerics.arrays import (
    TIE_TOLERANCE,
    BoolArray,
    FloatArray,
    IntArray,
    compute_log,
    find_unique_rows,
    normalize_weights,
)
from diagnose.numerics.random_streams import KeyArray, draw_uniform
from diagnose.schema.answers import SKIPPED
from diagnose.schema.hypotheses import BUILTIN_HYPOTHESES, NO_PATTERN
from diagnose.schema.items import Item


class DenseSpace(Space):
    """A state table in which the profiles that no answer distinguishes form one *group*.

    Args:
        items: The items.
        state_table: Their answer probabilities under every profile.

    Attributes:
        prior: Array of shape (group, nuisance).
        profile_groups: The group of each profile.
        profile_shares: Each profile's share of its group's probability.
        group_members: The profiles in each group, most probable first.
        group_heads: The first member of each group, under whose name it is reported.
        level_probabilities: P(level | group), of shape (group, variable, level).
    """

    def __init__(self, items: Sequence[Item], state_table: StateTable) -> None:
        super().__init__(items)
        self.variables = state_table.variables
        self.is_exclusive = state_table.is_exclusive
        self.profile_names = state_table.profile_names
        self.profile_ids = state_table.profile_ids or tuple((name,) for name in self.profile_names)
        self.nuisance_count: int = state_table.prior.shape[1]
        signatures = state_table.compute_signatures()
        self._first_profiles, self.profile_groups = find_unique_rows(signatures)
        self._member_counts = np.bincount(self.profile_groups)
        self._is_merged: BoolArray = self._member_counts > 1
        probabilities = state_table.probabilities
        slots = state_table.slots
        if slots is not None:
            slots = slots[self._first_profiles]
        elif len(self._first_profiles) < len(probabilities):
            probabilities = probabilities[self._first_profiles]
        state_profiles = self._first_profiles.repeat(self.nuisance_count)
        self.tasks = {
            item: task.take_states(state_profiles) for item, task in state_table.tasks.items()
        }
        self._likelihood = DenseLikelihood(
            self.items, self.column_items, probabilities, slots, self.tasks, self.max_outcome_count
        )
        outcome_count = max(self.max_option_count, self.max_outcome_count)
        self.cells_per_row = self._likelihood.shape[0] + len(items) * outcome_count
        self.expectation_cost = math.prod(self._likelihood.shape)
        self._set_prior(state_table)

    def _set_prior(self, state_table: StateTable) -> None:
        """Set every attribute that depends on the prior."""
        self.state_table = state_table
        group_count = len(self._first_profiles)
        joint = state_table.prior / state_table.prior.sum()
        self.prior = np.zeros((group_count, self.nuisance_count))
        np.add.at(self.prior, self.profile_groups, joint)
        group_totals = self.prior.sum(1)[self.profile_groups]
        self.profile_shares: FloatArray = joint.sum(1) / np.maximum(group_totals, 1e-300)
        self.group_members: list[list[int]] = [[] for _ in range(group_count)]
        for profile in self._rank_profiles():
            self.group_members[self.profile_groups[profile]].append(profile)
        self.group_heads: IntArray = np.array([members[0] for members in self.group_members])
        get_name = self.profile_names.__getitem__
        self._group_names = [tuple(map(get_name, members)) for members in self.group_members]
        self._member_names = np.array(list(itertools.chain(*self._group_names)), object)
        self.reported = tuple(names[0] for names in self._group_names)
        max_level_count = max((len(variable.levels) for variable in self.variables), default=0)
        self.level_probabilities = np.zeros((group_count, len(self.variables), max_level_count))
        if state_table.levels is not None:
            one_hot = np.eye(max_level_count)[state_table.levels]
            shares = one_hot * self.profile_shares[:, None, None]
            np.add.at(self.level_probabilities, self.profile_groups, shares)
        log_prior = compute_log(self.prior.reshape(1, -1))
        self._prior_belief = DenseBelief(self._likelihood, self.level_probabilities, log_prior)
        if NO_PATTERN in self.profile_names:
            self.guessing_test = GuessingTest(self._group_names, self.prior)

    def _rank_profiles(self) -> list[int]:
        """Return the profiles in the order of precedence for naming a group."""
        return list(np.argsort(-self.profile_shares.round(12), kind="stable").tolist())

    @property
    def probabilities(self) -> FloatArray:
        """Array of shape (state, option, column). A state is a group and a nuisance."""
        return self._likelihood.probabilities

    @property
    def answer_sets(self) -> FloatArray:
        """The options that each code covers, of shape (column, code, option)."""
        return self._likelihood.answer_sets

    @cached_property
    def indicator_options(self) -> BoolArray:
        """Each group's keyed or else most probable options, of shape (group, option, column)."""
        if self.state_table.indicator_options is not None:
            return self.state_table.indicator_options[self._first_profiles]
        maxima = self.probabilities.max(1, keepdims=True)
        return np.asarray(self.probabilities >= maxima - TIE_TOLERANCE)

    def compute_log_likelihood(self, columns: IntArray, answers: IntArray) -> FloatArray:
        """Return log P(answer | state), of shape (answer, state), for parallel arrays."""
        return self._likelihood.compute_log_likelihood(columns, answers)

    @override
    def create_prior_belief(self) -> DenseBelief:
        return self._prior_belief

    @override
    def with_prior(self, prior: Prior) -> Self:
        levels = self.state_table.levels
        weights = normalize_weights(self.state_table.prior.sum(1))
        if levels is None or not any(isinstance(value, Mapping) for value in prior.values()):
            weights = complete_distribution(prior, self.profile_names, weights)
        else:

            def get_marginal(variable: int) -> FloatArray:
                one_hot = np.eye(len(self.variables[variable].levels))[levels[:, variable]]
                return np.asarray(weights @ one_hot)

            def rescale_marginal(variable: int, factors: FloatArray) -> None:
                weights[:] *= factors[levels[:, variable]]

            self._fit_prior_marginals(prior, get_marginal, rescale_marginal)
        if NO_PATTERN in self.profile_names:  # guessing must remain possible
            weights[self.profile_names.index(NO_PATTERN)] += 1e-12
        return self.with_profile_weights(weights)

    @override
    def with_profile_weights(self, weights: FloatArray) -> Self:
        current = self.state_table.prior
        by_nuisance = np.where(current.any(1, keepdims=True), current, current.sum(0))
        prior = np.asarray(weights)[:, None] * normalize_weights(by_nuisance)
        space = copy.copy(self)
        space._set_prior(evolve(self.state_table, prior=prior))
        return space

    @override
    def transform_probabilities(self, transform: ProbabilityTransform) -> DenseSpace:
        table = self.state_table
        probabilities = transform(table.probabilities, self.answer_sets[:, SKIPPED].T)
        tasks = {
            item: task.transform_probabilities(self.items[item], transform)
            for item, task in table.tasks.items()
        }
        return DenseSpace(self.items, evolve(table, probabilities=probabilities, tasks=tasks))

    @override
    def sample_profiles(self, keys: KeyArray) -> tuple[IntArray, IntArray]:
        cumulative = self.state_table.prior.cumsum()
        cells = cumulative.searchsorted(draw_uniform(keys, "truth") * cumulative[-1], "right")
        profiles, nuisances = np.divmod(cells, self.nuisance_count)
        return profiles, self.profile_groups[profiles] * self.nuisance_count + nuisances

    @override
    def sample_answers(self, states: IntArray, columns: IntArray, keys: KeyArray) -> IntArray:
        return self._likelihood.sample_answers(states, columns, keys)

    @override
    def get_profile_name(self, profile: int) -> str:
        return self.profile_names[profile]

    @override
    def get_profile_levels(self, profiles: IntArray) -> IntArray:
        if self.state_table.levels is None:
            return np.zeros((len(profiles), 0), int)
        return self.state_table.levels.take(profiles, 0)

    @override
    def find_profile(self, levels: IntArray) -> int | None:
        if self.state_table.levels is None or len(levels) != len(self.variables):
            return None
        matches = np.flatnonzero((self.state_table.levels == levels).all(1))
        return int(matches[0]) if len(matches) else None

    @override
    def get_leader_names(self, leader: int) -> tuple[str, ...]:
        return self._group_names[leader]

    @override
    def get_tested_ids(self, item: int) -> frozenset[str]:
        tested_ids = self.state_table.tested_ids
        return tested_ids[item] if tested_ids else frozenset(self.profile_names)

    @override
    def get_typical_states(self, profiles: IntArray) -> IntArray:
        states = self.profile_groups[profiles] * self.nuisance_count
        nuisances = self.state_table.typical_nuisances
        return states if nuisances is None else states + nuisances[profiles]

    @override
    def get_profile_leaders(self, profiles: IntArray) -> IntArray:
        return self.profile_groups[profiles]

    @override
    def get_leader_profiles(self, leaders: IntArray) -> IntArray:
        return self.group_heads[leaders]

    @override
    def find_equivalent_profiles(self) -> list[list[int]]:
        return [sorted(members) for members in self.group_members if len(members) > 1]

    @override
    def find_ties(self, scores: FloatArray, leaders: IntArray) -> BoolArray:
        is_top = scores >= np.maximum.reduce(scores, 1, keepdims=True) - TIE_TOLERANCE
        is_tied = self._is_merged[leaders]
        if np.count_nonzero(is_top) > len(scores):
            is_tied |= is_top.sum(1) > 1
        return is_tied

    @override
    def get_tied_names(self, is_tied: BoolArray) -> tuple[str, ...]:
        return tuple(self._member_names[is_tied.repeat(self._member_counts)].tolist())

    @override
    def find_merged_leaders(self, leaders: IntArray) -> BoolArray:
        return self._is_merged[leaders]

    @cached_property
    def _builtin_profiles(self) -> list[int]:
        names = self.profile_names
        return [names.index(name) for name in BUILTIN_HYPOTHESES if name in names]

    @property
    @override
    def labels(self) -> tuple[str, ...]:
        if self.is_exclusive:
            return self.profile_names
        builtin_ids = (self.profile_names[profile] for profile in self._builtin_profiles)
        return (*(variable.id for variable in self.variables), *builtin_ids)

    @override
    def compute_label_values(self, values: FloatArray, *, split: bool = True) -> FloatArray:
        by_profile = values
        if len(self.reported) < len(self.profile_names):
            by_profile = values.take(self.profile_groups, 1)
            if split:
                by_profile = by_profile * self.profile_shares
        if self.is_exclusive:
            return by_profile
        by_variable = values @ self.level_probabilities[:, :, 1]
        return np.hstack([by_variable, by_profile[:, self._builtin_profiles]])

    @override
    def compute_log_odds(self, belief: Belief) -> dict[str, float]:
        if not self.is_exclusive:
            return super().compute_log_odds(belief)
        # Computed from logs, so that the odds stay accurate once a posterior rounds to one.
        by_state = belief.log_weights[0].reshape(self.prior.shape)
        log_posterior = np.logaddexp.reduce(by_state, axis=1).clip(-1e5)
        mode = log_posterior.argmax()
        log_complement = np.log1p(-belief.posterior[0].clip(max=0.5))
        log_complement[mode] = np.logaddexp.reduce(np.delete(log_posterior, mode), initial=-1e5)
        return self.label_values(log_posterior - log_complement, split=False)


def require_dense(space: Space, error: Exception) -> DenseSpace:
    """Return `space` if its profiles are enumerated, and otherwise raise `error`."""
    if not isinstance(space, DenseSpace):
        raise error
    return space
