"""Student models with too many profiles to enumerate."""

import copy
from collections.abc import Sequence
from typing import Self, override

import numpy as np

from diagnose.inference.factor_graph import FactorGraph
from diagnose.inference.network_belief import NetworkBelief
from diagnose.inference.prior import Prior
from diagnose.inference.skill_network import SkillNetwork
from diagnose.inference.space import ProbabilityTransform, Space, Variable
from diagnose.inference.task import TaskLikelihood
from diagnose.numerics.arrays import FloatArray, IntArray, compute_log, sample_categorical
from diagnose.numerics.random_streams import KeyArray, derive_keys, draw_uniform
from diagnose.schema.items import Item

_CELLS_PER_NUMPY_CALL = 10_000


class NetworkSpace(Space):
    """Exact inference by junction tree.

    A profile, a leader and a state are all the index among every combination of levels.

    Args:
        items: The items.
        network: The student model.
        scopes: The skills that each item depends on.
        tasks: Each item's likelihood over the combinations of its scope.

    Attributes:
        graph: The factors' structure.
        log_prior: The log factors before any answer, of shape (1, cell).
    """

    is_exclusive = False

    def __init__(
        self,
        items: Sequence[Item],
        network: SkillNetwork,
        scopes: list[list[int]],
        tasks: list[TaskLikelihood],
    ) -> None:
        super().__init__(items)
        self.network = network
        self.scopes = scopes
        self.tasks = tasks
        self.variables = tuple(Variable(skill.id, skill.levels) for skill in network.skills)
        self.reported = tuple(f"{v.id}={level}" for v in self.variables for level in v.levels)
        outcome_count = max(self.max_option_count, self.max_outcome_count)
        self.graph = FactorGraph(network, scopes, tasks, outcome_count)
        self.cells_per_row = len(items) * outcome_count + self.graph.junction_tree.operation_count
        self.expectation_cost = _CELLS_PER_NUMPY_CALL * len(items)
        self.log_prior = np.zeros((1, self.graph.junction_tree.offsets[-1]))
        for skill, (cells, profiles, _) in enumerate(self.graph.families):
            table = network.get_level_probabilities(skill, profiles)
            probabilities = table[np.arange(len(profiles)), profiles[:, skill]]
            self.log_prior[0, cells] += compute_log(probabilities)
        tested_skills = sorted({skill for scope in scopes for skill in scope})
        self.default_aim = tuple(self.variables[skill].id for skill in tested_skills)

    @override
    def create_prior_belief(self) -> NetworkBelief:
        return NetworkBelief(self.graph, self.log_prior)

    @override
    def with_prior(self, prior: Prior) -> Self:
        space = copy.copy(self)

        def get_marginal(skill: int) -> FloatArray:
            level_count = self.network.level_counts[skill]
            return np.asarray(space.create_prior_belief().marginals[0, skill, :level_count])

        def rescale_marginal(skill: int, factors: FloatArray) -> None:
            belief = space.create_prior_belief().apply_likelihood(skill, factors)
            space.log_prior = belief.log_weights

        self._fit_prior_marginals(prior, get_marginal, rescale_marginal)
        return space

    @override
    def transform_probabilities(self, transform: ProbabilityTransform) -> NetworkSpace:
        space = copy.copy(self)
        space.tasks = [
            task.transform_probabilities(item, transform)
            for item, task in zip(self.items, self.tasks, strict=True)
        ]
        space.graph = self.graph.with_tasks(space.tasks)
        return space

    @override
    def sample_profiles(self, keys: KeyArray) -> tuple[IntArray, IntArray]:
        network = self.network
        truth_keys = derive_keys(keys, "truth")
        levels = np.zeros((len(keys), len(network.skills)), int)
        for skill in network.sort_topologically():
            probabilities = network.get_level_probabilities(skill, levels)
            levels[:, skill] = sample_categorical(probabilities, draw_uniform(truth_keys, skill))
        profiles = network.get_cell_indices(levels, range(len(network.skills)))
        return profiles, profiles

    @override
    def sample_answers(self, states: IntArray, columns: IntArray, keys: KeyArray) -> IntArray:
        answers = np.zeros(len(states), np.int64)
        levels = self.get_profile_levels(states)
        for item in np.unique(columns):
            is_item = columns == item
            cells = self.network.get_cell_indices(levels[is_item], self.scopes[item])
            item_keys = derive_keys(keys[is_item], item)
            answers[is_item] = self.tasks[item].sample_answers(cells, item_keys)
        return answers

    @override
    def get_profile_name(self, profile: int) -> str:
        return self.network.format_profile(self.get_profile_levels(np.array([profile]))[0].tolist())

    @override
    def get_profile_levels(self, profiles: IntArray) -> IntArray:
        return np.stack(np.unravel_index(profiles, self.network.level_counts.tolist()), 1)

    @override
    def find_profile(self, levels: IntArray) -> int | None:
        level_counts = self.network.level_counts
        if len(levels) != len(level_counts) or not ((levels >= 0) & (levels < level_counts)).all():
            return None
        return int(self.network.get_cell_indices(levels[None], range(len(levels)))[0])

    @override
    def get_leader_names(self, leader: int) -> tuple[str, ...]:
        return (self.get_profile_name(leader),)

    @override
    def get_tested_ids(self, item: int) -> frozenset[str]:
        return frozenset(self.variables[skill].id for skill in self.scopes[item])
