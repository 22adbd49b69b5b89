"""The interface to a compiled bank: its items and the hidden states behind them.

A *profile* is one hypothesis, set of misconceptions or pattern of skill levels. A *leader* indexes
the profiles after merging those that no answer can distinguish. A *state* adds the value of any
nuisance variable, such as consistency. Tables have a *column* for each item, followed by one for
each path that changes an item's likelihoods.
"""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from attrs import frozen

from diagnose.errors import AnswerError, PolicyError, suggest_name
from diagnose.inference.belief import Belief
from diagnose.inference.guessing import GuessingTest
from diagnose.inference.keyed.finding_tests import FindingTests
from diagnose.inference.prior import Prior, complete_distribution, fit_marginals
from diagnose.numerics.arrays import MIN_PROBABILITY, BoolArray, FloatArray, IntArray
from diagnose.numerics.random_streams import KeyArray
from diagnose.schema.answers import MARK_COUNT, SKIPPED, UNASKED, find_answered
from diagnose.schema.fields import to_tuple
from diagnose.schema.items import Item

type Aim = str | tuple[str, ...] | None
"""An inference target: "profile", "skills" (all), skill ids, or None for the bank's default."""

type ProbabilityTransform = Callable[[FloatArray, FloatArray], FloatArray]
"""Maps probabilities (..., option, item) and a 0/1 mask of offered options to new probabilities."""

_TABLE_CELLS_PER_VALUE = 40
"""A matrix product covers this many cells in the time of the other work on one value."""


@frozen
class Variable:
    """A skill, or a misconception that can co-occur with others, and its ordered levels."""

    id: str
    levels: tuple[str, ...]


class Space(ABC):
    """The items of a test and the hidden states behind them.

    Attributes:
        reported: The name of each column of a posterior or of scores.
        variables: The skills or co-occurring misconceptions, if any.
        profile_names: Every profile's name. Empty if the profiles are not enumerated.
        profile_ids: The ids of the hypotheses that make up each enumerated profile.
        cells_per_row: Approximate number of values needed to evaluate every item for one row.
        expectation_cost: Approximate cost of one expectation over all items, in table cells.
        is_exclusive: Whether exactly one of the reported hypotheses or profiles is the result.
        default_aim: The inference target of a rule that names none.
        finding_tests: Present if each finding is decided by its own sequential test.
        guessing_test: Otherwise present if one hypothesis is that the student follows no pattern.
        duplicate_sets: Sets of identical items, by index. Only one answer in each set counts.
        blank_sheet: The response codes before any answer, of shape (1, item).
    """

    reported: tuple[str, ...]
    variables: tuple[Variable, ...] = ()
    profile_names: tuple[str, ...] = ()
    profile_ids: tuple[tuple[str, ...], ...] = ()
    cells_per_row: int
    expectation_cost: int
    is_exclusive = True
    default_aim: Aim = "profile"
    finding_tests: FindingTests | None = None
    guessing_test: GuessingTest | None = None
    duplicate_sets: Sequence[Sequence[int]] = ()

    def __init__(self, items: Sequence[Item]) -> None:
        self.items = tuple(items)
        self.item_indices = {item.id: index for index, item in enumerate(items)}
        self.costs = np.array([item.cost for item in items], float)
        self.paths = [(index, path) for index, item in enumerate(items) for path in item.paths]
        self.has_tasks = any(item.parts for item in items)
        self.max_option_count = max(
            len(part.options) for item in items for part in item.observables
        )
        smallest_dtype = np.min_scalar_type(-self.max_option_count - 2 * MARK_COUNT)
        dtype = np.int64 if self.has_tasks else smallest_dtype
        self.blank_sheet: IntArray = np.full((1, len(items)), UNASKED, dtype)
        self._cache: dict[Hashable, Any] = {}

    @abstractmethod
    def create_prior_belief(self) -> Belief:
        """Return the belief before any answer, as one row."""

    @abstractmethod
    def with_prior(self, prior: Prior) -> Self:
        """Return the same items and states under another prior.

        Raises:
            PolicyError: If `prior` has an unknown name, or the model cannot satisfy it.
        """

    def with_profile_weights(self, weights: FloatArray) -> Self:
        """Return the same items and states, with a prior weight for each of `profile_names`."""
        raise PolicyError("The bank has too many profiles to enumerate; give a prior by skill")

    @abstractmethod
    def transform_probabilities(self, transform: ProbabilityTransform) -> Space:
        """Return the same states, with every answer distribution passed through `transform`."""

    @abstractmethod
    def sample_profiles(self, keys: KeyArray) -> tuple[IntArray, IntArray]:
        """Sample a student from the prior for each random key. Return profiles and states."""

    @abstractmethod
    def sample_answers(self, states: IntArray, columns: IntArray, keys: KeyArray) -> IntArray:
        """Sample an answer code for each (state, column, random key), given as parallel arrays."""

    @abstractmethod
    def get_profile_name(self, profile: int) -> str:
        """Return the name of a profile."""

    @abstractmethod
    def get_profile_levels(self, profiles: IntArray) -> IntArray:
        """Return the level of each variable, of shape (profile, variable)."""

    @abstractmethod
    def find_profile(self, levels: IntArray) -> int | None:
        """Return the profile with the given level of each variable, or None if there is none."""

    @abstractmethod
    def get_leader_names(self, leader: int) -> tuple[str, ...]:
        """Return a leader's name, followed by those of the profiles merged with it."""

    @abstractmethod
    def get_tested_ids(self, item: int) -> frozenset[str]:
        """Return the ids of the hypotheses or skills that the item at this index tests."""

    def get_typical_states(self, profiles: IntArray) -> IntArray:
        """Return the state of the most consistent student with each profile."""
        return profiles

    def get_profile_leaders(self, profiles: IntArray) -> IntArray:
        """Return the leader index under which each profile is reported."""
        return profiles

    def get_leader_profiles(self, leaders: IntArray) -> IntArray:
        """Return the most probable profile that each leader stands for."""
        return leaders

    def get_leader_levels(self, leaders: IntArray) -> IntArray:
        """Return the level of each variable, of shape (leader, variable)."""
        return self.get_profile_levels(self.get_leader_profiles(leaders))

    def find_equivalent_profiles(self) -> list[list[int]]:
        """Return the sets of two or more enumerated profiles that no answer distinguishes."""
        return []

    def find_ties(self, scores: FloatArray, leaders: IntArray) -> BoolArray:
        """Return the rows whose leader is tied with, or merged with, another profile.

        Args:
            scores: Array of shape (row, reported).
            leaders: The leader of each row.
        """
        return np.zeros(len(leaders), bool)

    def get_tied_names(self, is_tied: BoolArray) -> tuple[str, ...]:
        """Return the names of the leaders in a mask, for a row that `find_ties` has found."""
        raise NotImplementedError

    def find_merged_leaders(self, leaders: IntArray) -> BoolArray:
        """Return whether each leader stands for several profiles."""
        return np.zeros(len(leaders), bool)

    @cached_property
    def id_leaders(self) -> dict[tuple[str, ...], int]:
        """The leader index of each enumerated profile, by its hypothesis ids."""
        leaders = self.get_profile_leaders(np.arange(len(self.profile_ids)))
        return dict(zip(self.profile_ids, leaders.tolist(), strict=True))

    @property
    def labels(self) -> tuple[str, ...]:
        """The keys of a result's posterior."""
        return self.reported

    def compute_label_values(self, values: FloatArray, *, split: bool = True) -> FloatArray:
        """Return the value of each of `labels`, of shape (row, label).

        Args:
            values: Array of shape (row, reported).
            split: Whether merged profiles divide their value, as for a probability, or each get it.
        """
        return values

    def label_values(self, values: FloatArray, *, split: bool = True) -> dict[str, float]:
        """Return one row of `compute_label_values` by name."""
        (row,) = self.compute_label_values(values[None], split=split).tolist()
        return dict(zip(self.labels, row, strict=True))

    def compute_log_odds(self, belief: Belief) -> dict[str, float]:
        """Return the log odds of everything reported, by name, in the first row of `belief`."""
        return {
            name: math.log(max(probability, MIN_PROBABILITY) / max(1 - probability, 1e-15))
            for name, probability in self.label_values(belief.posterior[0]).items()
        }

    def get_or_compute[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the value cached under `key`, calling `compute` the first time."""
        if key not in self._cache:
            self._cache[key] = compute()
        value: T = self._cache[key]
        return value

    def get_item_index(self, item_id: str) -> int:
        """Return an item's index, or raise an `AnswerError` if there is no such item."""
        if not isinstance(item_id, str):
            raise AnswerError(f"item must be an id (a str), as in item.id, got {item_id!r:.40}")
        if item_id not in self.item_indices:
            remedy = suggest_name(item_id, self.item_indices)
            raise AnswerError(f"There is no item {item_id!r}; {remedy}")
        return self.item_indices[item_id]

    def get_variable_index(self, variable_id: str) -> int:
        """Return a variable's index, or raise a `PolicyError` if there is no such variable."""
        ids = [variable.id for variable in self.variables]
        if variable_id not in ids:
            remedy = suggest_name(variable_id, ids)
            raise PolicyError(f"There is no skill {variable_id!r}; {remedy}")
        return ids.index(variable_id)

    def resolve_target_indices(self, aim: Aim) -> list[int] | None:
        """Return the variables that `aim` selects, or None if it is the whole profile.

        Raises:
            PolicyError: If `aim` names a skill that the bank lacks.
        """
        aim = aim or self.default_aim
        if aim == "profile":
            return None
        if not self.variables:
            raise PolicyError(f"This bank has no skills to aim at; leave out aim={aim!r}")
        if aim == "skills":
            return list(range(len(self.variables)))
        return list(map(self.get_variable_index, to_tuple(aim or ())))

    @property
    def step_cost(self) -> int:
        """The approximate time of one row's step, in the unit of `cells_per_row`."""
        return max(self.cells_per_row, self.expectation_cost // _TABLE_CELLS_PER_VALUE)

    @cached_property
    def belief_size(self) -> int:
        """The number of values in one row of a belief."""
        return self.create_prior_belief().log_weights.size

    @cached_property
    def max_outcome_count(self) -> int:
        """The number of a task's outcomes up to which its utility is computed exactly."""
        if not self.has_tasks:
            return 0
        return max(self.max_option_count, 243, min(10_000 // len(self.items), 4096))

    @cached_property
    def exclusion_pairs(self) -> IntArray:
        """The pairs of items that exclude each other, each in both orders, as (pair, 2)."""
        pairs = [
            (index, self.item_indices[other_id])
            for index, item in enumerate(self.items)
            for other_id in item.excludes
        ]
        for indices in self.duplicate_sets:
            pairs += itertools.combinations(indices, 2)
        return np.array(pairs + [pair[::-1] for pair in pairs], int).reshape(-1, 2)

    @cached_property
    def _duplicate_labels(self) -> IntArray:
        labels = np.arange(len(self.items))
        for indices in self.duplicate_sets:
            labels[list(indices)] = indices[0]
        return labels

    def discard_repeats(
        self, response_codes: IntArray, items: IntArray, answers: IntArray
    ) -> IntArray:
        """Return `answers`, with a skip in each row that has already answered an identical item."""
        is_identical = self._duplicate_labels == self._duplicate_labels[items, None]
        is_answered = find_answered(response_codes)
        return np.where((is_identical & is_answered).any(1), SKIPPED, answers)

    @cached_property
    def column_items(self) -> IntArray:
        """The index of the item behind each column."""
        return np.array([*range(len(self.items)), *(item for item, _ in self.paths)])

    def get_columns(self, response_codes: IntArray, items: IntArray) -> IntArray:
        """Return the column that scores each item. The first path that matches applies.

        Args:
            response_codes: The earlier answers, of shape (row, item).
            items: Item indices, of shape (row, ...) or (1, ...).
        """
        columns = np.broadcast_to(items, (len(response_codes), *items.shape[1:])).copy()
        requested_items = set(items.ravel().tolist())
        for column, (item, path) in reversed(list(enumerate(self.paths, len(self.items)))):
            if item in requested_items:
                earlier = [self.item_indices[item_id] for item_id in path.after]
                codes = [
                    [option.id for option in self.items[index].options].index(option_id)
                    for index, option_id in zip(earlier, path.after.values(), strict=True)
                ]
                is_on_path = (response_codes[:, earlier] == codes).all(1)
                columns[(is_on_path & (items == item).T).T] = column
        return columns

    def _fit_prior_marginals(
        self,
        prior: Prior,
        get_marginal: Callable[[int], FloatArray],
        rescale_marginal: Callable[[int, FloatArray], None],
    ) -> None:
        """Run `fit_marginals` toward a prior that is given by skill and level."""
        targets = {}
        for variable_id, partial in prior.items():
            index = self.get_variable_index(variable_id)
            levels = self.variables[index].levels
            targets[index] = complete_distribution(partial, levels, get_marginal(index))
        fit_marginals(targets, get_marginal, rescale_marginal)
