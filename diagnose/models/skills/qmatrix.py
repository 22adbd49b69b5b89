"""Q-matrix items: the required skills sort students into groups, each with its own probabilities.

DINA (Junker & Sijtsma, 2001) and DINO (Templin & Henson, 2006) have two groups, without and with.
G-DINA (de la Torre, 2011) has one for each combination of the skills, the last varying fastest.
ACDM, LLM and RRUM have G-DINA's groups, with effects that add on the identity, logit or log scale.
MC-DINA (de la Torre, 2009) groups students by the most demanding option whose skills they have.
"""

from typing import NamedTuple

import numpy as np
from attrs import evolve

from diagnose.errors import BankError
from diagnose.inference.skill_network import MAX_TABLE_CELLS, SkillNetwork
from diagnose.models.skills.links import ADDITIVE_LINKS
from diagnose.models.table import find_probability_faults
from diagnose.numerics.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    enumerate_combinations,
    find_unique_rows,
    normalize_weights,
)
from diagnose.numerics.factor_product import count_cells
from diagnose.schema.items import Item, Option

QMATRIX_RULES = ("dina", "dino", "gdina", "mcdina", *ADDITIVE_LINKS)
_SATURATED_RULES = ("gdina", *ADDITIVE_LINKS)
DEFAULT_SLIP = 0.2
"""The probability of a slip, and of a correct guess, where the bank states none."""


def apply_guess_and_slip(item: Item, guess: float, slip: float) -> Item:
    """Return a right/wrong item on binary skills, P(correct) rising from `guess` to 1 - `slip`."""
    mastery = np.array([0.0, 1.0])
    if item.evidence in _SATURATED_RULES and item.skills:
        mastery = enumerate_combinations([2] * min(len(item.skills), 16)).mean(1)
    p_correct: FloatArray = guess * (1 - mastery) + (1 - slip) * mastery
    if (link := ADDITIVE_LINKS.get(item.evidence)) and 0 <= min(guess, slip) <= max(
        guess, slip
    ) <= 1:
        p_correct = link.interpolate_probabilities(guess, 1 - slip, mastery)
    wrong_option = Option("0", chances=(1 - p_correct).tolist())
    correct_option = Option("1", correct=True, chances=p_correct.tolist())
    return evolve(item, options=(wrong_option, correct_option))


class _Grouping(NamedTuple):
    """The group of each combination of the scope, the groups' names, and default probabilities."""

    cell_groups: IntArray
    names: list[str]
    default_probabilities: FloatArray
    levels: IntArray | None = None


class QMatrixLikelihood:
    """One observable under a Q-matrix rule. Any level above the lowest counts as mastery.

    Args:
        rule: One of `QMATRIX_RULES`.
        part: The observable.
        network: The student model.

    Attributes:
        scope: The indices of the skills that it depends on.
        group_names: The name of each group.
        group_levels: The levels that order the groups, of shape (group, skill). None in MC-DINA.
        group_probabilities: P(option | group), of shape (option, group).

    Raises:
        BankError: If the skills, options or probabilities do not fit the rule.
    """

    has_context = False

    def __init__(self, rule: str, part: Item, network: SkillNetwork) -> None:
        self.rule = rule
        self._network = network
        self.required_ids = part.skills
        self._required = network.get_skill_indices(part.skills)
        option_skills = [network.get_skill_indices(option.keys) for option in part.options]
        self.scope = sorted(set(self._required).union(*option_skills))
        is_correct = np.array([option.correct for option in part.options])
        cell_count = count_cells(self.scope, network.level_counts.tolist())
        if not self._required or cell_count > MAX_TABLE_CELLS:
            raise BankError(
                f"it must need a skill, and range over at most {MAX_TABLE_CELLS:,} cells"
            )
        if is_correct.all() or not is_correct.any():
            raise BankError("it needs a right option and a wrong one")
        if rule in ADDITIVE_LINKS and len(is_correct) != 2:
            raise BankError(f"{rule} takes 2 options, got {len(is_correct)}; use gdina")
        if rule == "mcdina":
            grouping = self._group_by_option(part, option_skills)
        elif any(option_skills):
            raise BankError(f"options are keyed to skills, which {rule} ignores; use mcdina")
        else:
            grouping = self._group_by_skills(is_correct)
        self._cell_groups, self.group_names, self.group_probabilities, self.group_levels = grouping
        stated = [option.chances for option in part.options]
        if any(stated):
            if faults := find_probability_faults(part, stated, self.group_names):
                raise BankError(*faults)
            self.group_probabilities = normalize_weights(stated, axis=0)

    def _group_by_skills(self, is_correct: BoolArray) -> _Grouping:
        network = self._network
        required = self._required
        profiles = network.enumerate_scope(self.scope)
        if self.rule in _SATURATED_RULES:
            levels = network.enumerate_scope(required)[:, required]
            groups = network.get_cell_indices(profiles, required)
            names = ["".join(map(str, row)) for row in levels]
            mastery = (levels / (network.level_counts[required] - 1)).mean(1)
        else:
            is_mastered = profiles[:, required] > 0
            groups = (is_mastered.all(1) if self.rule == "dina" else is_mastered.any(1)).astype(int)
            names = ["without", "with"]
            levels = np.array([[0], [1]])
            mastery = np.array([0.0, 1.0])
        p_correct = DEFAULT_SLIP + (1 - 2 * DEFAULT_SLIP) * mastery
        if link := ADDITIVE_LINKS.get(self.rule):
            p_correct = link.interpolate_probabilities(DEFAULT_SLIP, 1 - DEFAULT_SLIP, mastery)
        probabilities = np.outer(normalize_weights(is_correct), p_correct)
        probabilities += np.outer(normalize_weights(~is_correct), 1 - p_correct)
        return _Grouping(groups, names, probabilities, levels)

    def _group_by_option(self, part: Item, option_skills: list[list[int]]) -> _Grouping:
        is_mastered = self._network.enumerate_scope(self.scope) > 0
        demands = np.zeros((len(is_mastered), len(part.options)), int)
        for code, (option, skills) in enumerate(zip(part.options, option_skills, strict=True)):
            if option.correct and not skills:
                skills = self._required
            demands[is_mastered[:, skills].all(1), code] = len(skills)
        is_preferred = (demands == demands.max(1, keepdims=True)) & (demands > 0)
        first_cells, groups = find_unique_rows(is_preferred)
        predicted = normalize_weights(is_preferred[first_cells]).T
        ids = np.array([option.id for option in part.options])
        follow_rate = (1 - DEFAULT_SLIP * len(ids) / (len(ids) - 1)) * predicted.sum(0)
        names = ["+".join(ids[row]) or "none" for row in is_preferred[first_cells]]
        return _Grouping(groups, names, follow_rate * predicted + (1 - follow_rate) / len(ids))

    def get_state_groups(self, scope: list[int], context_count: int) -> IntArray:
        """Return the group of each state of a task with this `scope`, as (context, footprint)."""
        cells = self._network.get_cell_indices(self._network.enumerate_scope(scope), self.scope)
        return np.tile(self._cell_groups[cells], (context_count, 1))

    def compute_probabilities(self, scope: list[int], context_count: int) -> FloatArray:
        """Return P(option), of shape (option, context, footprint)."""
        return self.group_probabilities[:, self.get_state_groups(scope, context_count)]
