"""The student model: a Bayesian network of ordinal skills (Mislevy et al., 2.1 and 4.5.1)."""

import graphlib
from collections.abc import Sequence

import numpy as np

from diagnose.numerics.arrays import FloatArray, IntArray, enumerate_combinations, normalize_weights
from diagnose.schema.skills import Skill

MAX_TABLE_CELLS = 100_000
"""The most combinations of levels that one skill's table, or one item's, may range over."""


class SkillNetwork:
    """Index arithmetic and conditional tables for a list of skills.

    Here a *profile* is a row with one level for each skill, and a *scope* is a list of skill
    indices.
    """

    def __init__(self, skills: Sequence[Skill]) -> None:
        self.skills = tuple(skills)
        self.skill_indices = {skill.id: index for index, skill in enumerate(skills)}
        self.level_counts = np.array([len(skill.levels) for skill in skills], int)
        self._is_binary = bool((self.level_counts == 2).all())

    def get_skill_indices(self, skill_ids: Sequence[str]) -> list[int]:
        """Return the index of each named skill."""
        return [self.skill_indices[skill_id] for skill_id in skill_ids]

    def get_cell_indices(self, profiles: IntArray, scope: Sequence[int]) -> IntArray:
        """Return each profile's index among the combinations of the skills in `scope`."""
        indices = np.zeros(len(profiles), np.int64)
        for skill in scope:
            indices = indices * self.level_counts[skill] + profiles[:, skill]
        return indices

    def enumerate_scope(self, scope: Sequence[int]) -> IntArray:
        """Return a profile for each combination of the skills in `scope`, the others at level 0."""
        combinations = enumerate_combinations(self.level_counts[list(scope)].tolist())
        profiles = np.zeros((len(combinations), len(self.skills)), int)
        profiles[:, list(scope)] = combinations
        return profiles

    def sort_topologically(self) -> list[int]:
        """Return the skill indices, each after those that it depends on."""
        graph = {skill.id: skill.dependency_ids for skill in self.skills}
        return self.get_skill_indices(list(graphlib.TopologicalSorter(graph).static_order()))

    def get_table_rows(self, skill_index: int) -> FloatArray:
        """Return a skill's table as written, or a uniform one, of shape (row, level)."""
        skill = self.skills[skill_index]
        if skill.table:
            return np.array(skill.table, float)
        row_count = self.level_counts[self.get_skill_indices(skill.parents)].prod()
        return np.full((row_count, len(skill.levels)), 1 / len(skill.levels))

    def get_row_indices(self, skill_index: int, profiles: IntArray) -> IntArray:
        """Return each profile's row in a skill's table, or -1 if it lacks a prerequisite."""
        skill = self.skills[skill_index]
        has_prerequisites = (profiles[:, self.get_skill_indices(skill.requires)] > 0).all(1)
        rows = self.get_cell_indices(profiles, self.get_skill_indices(skill.parents))
        return np.where(has_prerequisites, rows, -1)

    def get_level_probabilities(self, skill_index: int, profiles: IntArray) -> FloatArray:
        """Return P(level | the skill's dependencies), of shape (profile, level)."""
        lowest_level = np.eye(self.level_counts[skill_index])[0]
        table = np.vstack([normalize_weights(self.get_table_rows(skill_index)), lowest_level])
        return np.asarray(table[self.get_row_indices(skill_index, profiles)])

    def enumerate_profiles(self, max_count: int) -> tuple[IntArray, FloatArray] | None:
        """Return the possible profiles and their probabilities, or None if over `max_count`."""
        profiles = np.zeros((1, len(self.skills)), int)
        prior = np.ones(1)
        for skill in self.sort_topologically():
            joint = prior[:, None] * self.get_level_probabilities(skill, profiles)
            parents, levels = np.nonzero(joint)
            if len(parents) > max_count:
                return None
            prior = joint[parents, levels]
            profiles = profiles[parents]
            profiles[:, skill] = levels
        order = np.lexsort(profiles.T[::-1])
        return profiles[order], prior[order]

    def format_profile(self, profile: Sequence[int]) -> str:
        """Return a profile's name: `101` if all skills are binary, and else each level by name."""
        if self._is_binary:
            return "".join(map(str, profile))
        pairs = zip(self.skills, profile, strict=True)
        return ", ".join(f"{skill.id}={skill.levels[level]}" for skill, level in pairs)
