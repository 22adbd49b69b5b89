"""One simulated student, whose answers are sampled from a bank's measurement model."""

import string
from collections.abc import Mapping
from enum import Enum, auto

import numpy as np

from diagnose.analysis.bank_check.error_rates import is_true_finding
from diagnose.analysis.bank_check.partition import needs_partitioning, partition_bank
from diagnose.analysis.bank_check.trials import RestrictedPopulation
from diagnose.engine.classification import classify_result
from diagnose.engine.result import Result
from diagnose.errors import StudyError, suggest_name
from diagnose.inference.space import Space
from diagnose.models.bank import Bank
from diagnose.numerics.random_streams import KeyArray, derive_examinee_keys
from diagnose.schema.answers import Answer, decode_answer, encode_answer
from diagnose.schema.hypotheses import BUILTIN_HYPOTHESES
from diagnose.schema.items import Item


class Agreement(Enum):
    """How a result's findings compare with a simulated student's true profile."""

    NO_FINDING = auto()
    INCORRECT = auto()
    """At least one finding is false."""
    PARTIAL = auto()
    """Every finding is true, and some true hypothesis or skill level has none."""
    COMPLETE = auto()


class SimulatedStudent:
    """A student with a known profile, at the model's highest consistency to keep the test short.

    Args:
        bank: The bank to sample from.
        profile_name: The name of a hypothesis or of a set of them, or one digit for each skill.
            If None, skill levels are sampled from the prior, and a hypothesis uniformly from
            those that are not built in.
        seed: Determines the sampled profile, the partition and the answers.

    Attributes:
        bank: The bank to test the student on: one partition, if the given bank needs partitioning.
        profile_name: The name of the true profile.
        hypothesis_ids: The hypotheses in the true profile; empty for a skill pattern.
        skill_levels: The name of each skill's true level, by skill id; empty for hypotheses.

    Raises:
        StudyError: The bank has no profile `profile_name`.
    """

    def __init__(self, bank: Bank, profile_name: str | None, seed: int) -> None:
        self.bank = _select_partition(bank, profile_name, seed)
        self._random_keys = derive_examinee_keys(seed, 0)
        self.hypothesis_ids: tuple[str, ...] = ()
        self.skill_levels: dict[str, str] = {}
        space = self.bank.space
        if bank.model.has_levels:
            profile = _select_skill_profile(space, profile_name, self._random_keys)
            levels = space.get_profile_levels(np.array([profile]))[0]
            for variable, level in zip(space.variables, levels, strict=True):
                self.skill_levels[variable.id] = variable.levels[level]
        else:
            profile = _select_hypothesis_profile(self.bank, profile_name, self._random_keys)
            self.hypothesis_ids = space.profile_ids[profile]
        self.profile_name = space.get_profile_name(profile)
        self._states = space.get_typical_states(np.array([profile]))

    def sample_answer(self, item: Item, previous_answers: Mapping[str, Answer]) -> Answer:
        """Sample the student's answer to an item. The same arguments give the same answer.

        Args:
            item: An item of `self.bank`.
            previous_answers: The answers so far by item id, which select among the item's paths.

        Returns:
            An option id, or for a task an option id for each part.
        """
        space = self.bank.space
        sheet = space.blank_sheet.copy()
        for item_id, answer in previous_answers.items():
            item_index = space.item_indices[item_id]
            sheet[0, item_index] = encode_answer(space.items[item_index], answer)
        columns = space.get_columns(sheet, np.array([space.item_indices[item.id]]))
        codes = space.sample_answers(self._states, columns, self._random_keys)
        return decode_answer(item, int(codes[0]))

    def evaluate_result(self, result: Result) -> Agreement:
        """Compare the findings of a test on `self.bank` with the true profile."""
        findings = [entry for entry in classify_result(self.bank, result) if entry.is_finding]
        if not findings:
            return Agreement.NO_FINDING
        if not all(
            is_true_finding(entry, self.hypothesis_ids, self.skill_levels) for entry in findings
        ):
            return Agreement.INCORRECT
        if len(findings) == len(self.skill_levels) + len(self.hypothesis_ids):
            return Agreement.COMPLETE
        return Agreement.PARTIAL


def _select_partition(bank: Bank, hypothesis_id: str | None, seed: int) -> Bank:
    """Restrict a large bank to the hypothesis's partition, or else to one chosen by `seed`."""
    if not needs_partitioning(bank):
        return bank
    partitions = list(partition_bank(bank))
    matches = [partition for partition in partitions if hypothesis_id in partition.subject_ids]
    candidates = matches or partitions
    return bank.model.restrict_to_items(bank, candidates[seed % len(candidates)].items)


def _select_hypothesis_profile(bank: Bank, profile_name: str | None, random_keys: KeyArray) -> int:
    """Return the named profile, or sample one uniformly, avoiding the built-in hypotheses."""
    names = bank.space.profile_names
    if profile_name:
        if profile_name not in names:
            raise StudyError(
                f"These items test no hypothesis {profile_name!r}; "
                f"{suggest_name(profile_name, names)}"
            )
        return names.index(profile_name)
    authored_profiles = [
        profile
        for profile, hypothesis_ids in enumerate(bank.space.profile_ids)
        if BUILTIN_HYPOTHESES.keys().isdisjoint(hypothesis_ids)
    ]
    population = RestrictedPopulation(tuple(authored_profiles or range(len(names))))
    profiles, _ = population.cohort(bank).sample_profiles(random_keys)
    return int(profiles[0])


def _select_skill_profile(space: Space, digits: str | None, random_keys: KeyArray) -> int:
    """Return the profile with one level for each of `digits`, or sample one from the prior."""
    if not digits:
        profiles, _ = space.sample_profiles(random_keys)
        return int(profiles[0])
    levels = [string.digits.find(digit) for digit in digits]
    is_in_range = len(levels) == len(space.variables) and all(
        0 <= level < len(variable.levels)
        for level, variable in zip(levels, space.variables, strict=True)
    )
    profile = space.find_profile(np.array(levels)) if is_in_range else None
    if profile is None:
        skill_ids = ", ".join(variable.id for variable in space.variables)
        raise StudyError(
            f"The bank allows no profile {digits!r}; give one digit, from 0 for the lowest "
            f"level, for each of {skill_ids}"
        )
    return profile
