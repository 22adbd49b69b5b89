"""Population models: how simulated examinees answer, independently of the model that scores them.

A population is a second model of the same items. Its profiles are matched with the scoring bank's
by their hypothesis ids, or by name if they are skill patterns.
"""

import itertools
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from attrs import evolve, frozen

from diagnose.components import register
from diagnose.errors import StudyError
from diagnose.inference.dense_space import DenseSpace, require_dense
from diagnose.inference.keyed.key_table import KeyTable, mix_with_guessing
from diagnose.inference.space import Space
from diagnose.inference.state_table import StateTable, check_table_size
from diagnose.models.bank import Bank
from diagnose.models.keyed.model import Keyed
from diagnose.numerics.arrays import FloatArray, normalize_weights
from diagnose.schema.hypotheses import JOINT_SEPARATOR, NO_MISCONCEPTION, NO_PATTERN
from diagnose.schema.items import Item
from diagnose.studies.unlisted import predict_unlisted
from diagnose.validation import (
    make_integer_validator,
    make_number_validator,
    make_setting_field,
    validate_proportion,
)

__all__ = [
    "AsModelled",
    "Consistent",
    "FromBank",
    "Guessing",
    "Perturbed",
    "Population",
    "Sometimes",
    "TwoMisconceptions",
    "Unlisted",
]

MAX_POPULATION_SETS = 20_000
_UNLISTED_MISCONCEPTION_COUNT = 50
_MAX_ACCURATE_ERROR_RATE = 0.15
_validate_consistency = make_number_validator(0.25, 1, inclusive=True)
_validate_rng_seed = make_integer_validator(0, 2**62)


class Population(Protocol):
    """The interface of a model that simulated examinees are sampled from."""

    def cohort(self, bank: Bank) -> Space:
        """Build the true model of the examinees who answer a bank's items.

        Args:
            bank: The scoring bank.

        Returns:
            A space over `bank.items` in the same order. Its prior is the distribution of true
            profiles, and its probabilities generate the answers.

        Raises:
            StudyError: If the population does not support the bank.
        """


@register
@frozen
class AsModelled:
    """Examinees who follow the scoring bank's model and prior."""

    def cohort(self, bank: Bank) -> Space:
        """Return the bank's space."""
        return bank.space


@frozen
class FromBank:
    """Examinees who follow another bank's model and prior.

    Attributes:
        truth: A bank that has every item of the scoring bank, with the same options and paths.
    """

    truth: Bank

    def cohort(self, bank: Bank) -> Space:
        """Build the space of `truth`, in the item order and skill order of `bank`."""
        shared_ids = {item.id for item in self.truth.items} & {item.id for item in bank.items}
        true_bank = self.truth.select_items(shared_ids) if shared_ids else self.truth
        true_items = {item.id: item for item in true_bank.items}
        for item in bank.items:
            true_item = true_items.get(item.id)
            if true_item is None or _get_item_structure(true_item) != _get_item_structure(item):
                raise StudyError(
                    f"The population's bank must have item {item.id!r}, with the same options "
                    "and paths"
                )
        items = [true_items[item.id] for item in bank.items]
        return evolve(true_bank, items=items, model=true_bank.model.align_to(bank.model)).space


@register
@frozen
class Consistent:
    """Examinees with the bank's misconceptions, or none, all at one consistency.

    Attributes:
        consistency: The probability of choosing the predicted option out of four, from 0.25 to 1.
    """

    consistency: float = make_setting_field(_validate_consistency, 0.8)

    def cohort(self, bank: Bank) -> Space:
        """Build the true model. The bank must have keys."""
        return Sometimes(1.0, self.consistency).cohort(bank)


@register
@frozen
class Sometimes:
    """Examinees who apply their misconception on only some items.

    Attributes:
        rate: The probability of applying it on an item. Otherwise the examinee answers as one
            with no misconception does.
        consistency: The probability of choosing the predicted option out of four, from 0.25 to 1.
    """

    rate: float = make_setting_field(validate_proportion, 0.6)
    consistency: float = make_setting_field(_validate_consistency, 0.9)

    def cohort(self, bank: Bank) -> Space:
        """Build the true model. The bank must have keys."""
        key_table = _require_key_table(bank)
        # Another kind of model with keys has no co-occurrence settings, so it gets the defaults.
        model = bank.model if isinstance(bank.model, Keyed) else Keyed()
        model = evolve(
            model.limit_co_occurrence(bank.items, MAX_POPULATION_SETS),
            no_pattern=False,
            partial_weights=(),
            slip_weights=(),
            error_weights=(),
        )
        states = model.enumerate_states(key_table)
        member_sets = [state.members for state in states]
        return _build_keyed_space(
            bank,
            compute_listed_probabilities(key_table, member_sets, self.consistency, self.rate),
            profile_names=[state.name for state in states],
            profile_ids=[
                state.ids if state.members else self._get_ruleless_ids(key_table)
                for state in states
            ],
            prior=model.compute_state_prior(key_table, bank.hypotheses),
        )

    def _get_ruleless_ids(self, key_table: KeyTable) -> tuple[str, ...]:
        """Return the true results for an examinee with no misconception, who may err often."""
        (probabilities,) = compute_listed_probabilities(key_table, [()], self.consistency)
        error_rate = 1 - probabilities[key_table.is_correct].sum() / probabilities.shape[1]
        if error_rate > _MAX_ACCURATE_ERROR_RATE:
            return NO_MISCONCEPTION, NO_PATTERN
        return (NO_MISCONCEPTION,)


@register
@frozen
class TwoMisconceptions:
    """Examinees who hold two misconceptions, and on each item follow either that applies.

    Attributes:
        consistency: The probability of choosing the predicted option out of four, from 0.25 to 1.
    """

    consistency: float = make_setting_field(_validate_consistency, 0.8)

    def cohort(self, bank: Bank) -> Space:
        """Build the true model. The bank must have keys to at least two misconceptions."""
        key_table = _require_key_table(bank)
        ids = key_table.misconception_ids
        if len(ids) < 2:
            raise StudyError(
                "TwoMisconceptions requires a bank that tests at least two misconceptions, "
                f"got {len(ids)}"
            )
        check_table_size(len(ids) ** 2 // 2, *key_table.is_correct.shape)
        index_pairs = list(itertools.combinations(range(len(ids)), 2))
        id_pairs = list(itertools.combinations(ids, 2))
        return _build_keyed_space(
            bank,
            compute_listed_probabilities(key_table, index_pairs, self.consistency),
            profile_names=[JOINT_SEPARATOR.join(pair) for pair in id_pairs],
            profile_ids=id_pairs,
        )


@register
@frozen
class Unlisted:
    """Examinees who each hold one of 50 random misconceptions that the bank lacks.

    Such a misconception predicts a wrong option on the same proportion of items as the bank's
    misconceptions do. The correct diagnosis is `no-pattern`.

    Attributes:
        consistency: The probability of choosing the predicted option out of four, from 0.25 to 1.
        seed: The seed that generates the misconceptions.
    """

    consistency: float = make_setting_field(_validate_consistency, 0.8)
    seed: int = make_setting_field(_validate_rng_seed, 0)

    def cohort(self, bank: Bank) -> Space:
        """Build the true model. The bank must have keys."""
        key_table = _require_key_table(bank)
        count = _UNLISTED_MISCONCEPTION_COUNT
        rng = np.random.default_rng(self.seed)
        return _build_keyed_space(
            bank,
            compute_unlisted_probabilities(key_table, count, self.consistency, rng),
            profile_names=[f"unlisted {index + 1}" for index in range(count)],
            profile_ids=[(NO_PATTERN,)] * count,
        )


@register
@frozen
class Guessing:
    """Examinees who choose uniformly at random on some items.

    On a keyed bank's typed item, they answer as the model's own random clicker does.

    Attributes:
        rate: The probability of guessing on an item. At 1 the true profile is `no-pattern`, if
            the bank enumerates its profiles.
    """

    rate: float = make_setting_field(validate_proportion, 1.0)

    def cohort(self, bank: Bank) -> Space:
        """Build the true model, for any kind of bank."""
        key_table = bank.model.build_key_table(bank.items, bank.hypotheses)

        def mix_with_uniform(probabilities: FloatArray, offered: FloatArray) -> FloatArray:
            guess = key_table.clicker_probabilities if key_table else normalize_weights(offered, -2)
            return (1 - self.rate) * probabilities + self.rate * guess

        space = bank.space.transform_probabilities(mix_with_uniform)
        if self.rate < 1 or not space.profile_names:
            return space
        # All profiles now have the same probabilities, so the first represents them.
        error = StudyError("Guessing(1) requires a dense space; use a rate below 1")
        state_table = require_dense(space, error).state_table
        first_state = np.zeros(1, int)
        guessing_table = StateTable(
            (NO_PATTERN,),
            np.ones((1, 1)),
            state_table.probabilities[:1, :1],
            state_table.tested_ids,
            tasks={item: task.take_states(first_state) for item, task in state_table.tasks.items()},
        )
        return DenseSpace(bank.items, guessing_table)


@register
@frozen
class Perturbed:
    """Examinees whose log probabilities differ from the bank's by normal errors.

    Attributes:
        sd: The standard deviation of the errors, from 0 to 10.
        seed: The seed that generates the errors.
    """

    sd: float = make_setting_field(make_number_validator(0, 10, inclusive=True), 0.5)
    seed: int = make_setting_field(_validate_rng_seed, 0)

    def cohort(self, bank: Bank) -> Space:
        """Build the true model, for any kind of bank."""
        rng = np.random.default_rng(self.seed)

        def perturb_probabilities(probabilities: FloatArray, offered: FloatArray) -> FloatArray:
            # One error shifts an option in every profile, and one scales the item's discrimination.
            shifts, discrimination_errors = rng.normal(0, self.sd, (2, *offered.shape))
            exponents = np.exp(discrimination_errors[:1] / 2)
            return normalize_weights(probabilities**exponents * np.exp(shifts), axis=-2)

        return bank.space.transform_probabilities(perturb_probabilities)


def compute_listed_probabilities(
    key_table: KeyTable,
    misconception_sets: Sequence[Sequence[int] | None],
    consistency: float,
    rate: float = 1.0,
) -> FloatArray:
    """Return P[set, option, item] for the holder of each set of the bank's misconceptions.

    `consistency` and `rate` are as in `Sometimes`.
    """
    predicted = key_table.predict_options(misconception_sets)
    predicted *= rate
    predicted += (1 - rate) * key_table.correct_probabilities
    return mix_with_guessing(consistency, predicted, key_table.pull)


def compute_unlisted_probabilities(
    key_table: KeyTable, count: int, consistency: float, rng: np.random.Generator
) -> FloatArray:
    """Return P[misconception, option, item] for `count` random unlisted misconceptions."""
    return mix_with_guessing(consistency, predict_unlisted(key_table, count, rng), key_table.pull)


def _get_item_structure(item: Item) -> list[object]:
    """Return the ids and path conditions that determine an item's answer codes and columns."""
    return [
        (
            observable.id,
            [option.id for option in observable.options],
            [path.after for path in observable.paths],
        )
        for observable in item.observables
    ]


def _require_key_table(bank: Bank) -> KeyTable:
    """Return the bank's key table, or raise `StudyError` if its model has no keys."""
    key_table = bank.model.build_key_table(bank.items, bank.hypotheses)
    if key_table is None:
        raise StudyError(
            f"This population requires a keyed bank, got model={bank.model.kind!r}; "
            "use Guessing or Perturbed"
        )
    return key_table


def _build_keyed_space(
    bank: Bank,
    probabilities: FloatArray,
    *,
    profile_names: Sequence[str],
    profile_ids: Sequence[tuple[str, ...]],
    prior: FloatArray | None = None,
) -> Space:
    """Build a space from P[profile, option, item]. The default prior is uniform."""
    if prior is None:
        prior = np.ones(len(profile_names))
    state_table = StateTable(
        tuple(profile_names), prior[:, None], probabilities[:, None], profile_ids=tuple(profile_ids)
    )
    return DenseSpace(bank.items, state_table)
