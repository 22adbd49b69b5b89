"""A keyed bank's keys as arrays, and the answer distributions that follow from them."""

import itertools
from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import astuple, evolve, frozen

from diagnose.numerics.arrays import BoolArray, FloatArray, IntArray, find_cells, normalize_weights
from diagnose.schema.items import OTHER_ANSWER_PULL, Item

CONFOUNDED_SHARE = 0.9
"""A position that holds this share of a hypothesis's answers cannot reveal a response style."""


def mix_with_guessing(
    consistency: FloatArray | float, predicted: FloatArray, pull: FloatArray
) -> FloatArray:
    """Return P(option) for a student who follows a rule or else guesses.

    Args:
        consistency: The probability of choosing the rule's option out of four with equal pull.
        predicted: Where the rule leads, of shape (..., option, item). Any deficit from one is
            guessed.
        pull: The distribution of a guess, of shape (option, item).
    """
    follow_rate = (4 * consistency - 1) / 3
    guess_rate = 1 - follow_rate * predicted.sum(-2, keepdims=True)
    return np.asarray(follow_rate * predicted + guess_rate * pull)


@frozen(eq=False)
class KeyTable:
    """The keys of some items.

    Attributes:
        misconception_ids: The misconceptions, in order.
        is_keyed: Whether each leads to each option, of shape (misconception, option, item).
        is_applicable: Whether each leads to any answer, offered or not, as (misconception, item).
        is_correct: Array of shape (option, item).
        pull: The distribution of a guess, of shape (option, item).
        is_typed: Whether each item's answer is typed. Its last option is then any other answer.
    """

    misconception_ids: tuple[str, ...]
    is_keyed: BoolArray
    is_applicable: BoolArray
    is_correct: BoolArray
    pull: FloatArray
    is_typed: BoolArray

    @classmethod
    def from_items(cls, items: Sequence[Item], misconception_ids: Sequence[str]) -> Self:
        """Collect the keys of `items`, all of which must be among `misconception_ids`."""
        indices = {key: index for index, key in enumerate(misconception_ids)}
        shape = max(len(item.options) for item in items), len(items)
        is_keyed = np.zeros((len(indices), *shape), bool)
        is_applicable = np.zeros((len(indices), len(items)), bool)
        is_correct = np.zeros(shape, bool)
        pull = np.zeros(shape)
        for column, item in enumerate(items):
            is_applicable[[indices[key] for key in item.applies], column] = True
            for code, option in enumerate(item.options):
                is_keyed[[indices[key] for key in option.keys], code, column] = True
                is_correct[code, column] = option.correct
                pull[code, column] = option.pull
        is_applicable |= is_keyed.any(1)
        guess = normalize_weights(pull, axis=0)
        is_typed = np.array([item.is_typed for item in items])
        return cls(tuple(misconception_ids), is_keyed, is_applicable, is_correct, guess, is_typed)

    def take_item(self, index: int) -> Self:
        """Return the table of one item."""
        ids, *arrays = astuple(self, recurse=False)
        return type(self)(ids, *(array[..., index : index + 1] for array in arrays))

    def compress(self) -> tuple[Self, IntArray]:
        """Move the misconceptions that apply to each item into its first slots, from slot 1.

        Returns:
            A table with an unnamed misconception for each slot, and each misconception's slot, of
            shape (misconception, item). It is 0, which applies to no item, where none is needed.
        """
        items, members = find_cells(self.is_applicable.T)
        slots = np.zeros(self.is_applicable.shape, np.int32)
        slots[members, items] = np.arange(len(items)) - items.searchsorted(items) + 1
        is_keyed = np.zeros((slots.max(initial=0) + 1, *self.is_correct.shape), bool)
        is_keyed[slots[members, items], :, items] = self.is_keyed[members, :, items]
        is_applicable = np.zeros((len(is_keyed), len(self.is_typed)), bool)
        is_applicable[slots[members, items], items] = True
        ids = ("",) * len(is_keyed)
        table = evolve(self, misconception_ids=ids, is_keyed=is_keyed, is_applicable=is_applicable)
        return table, slots

    @property
    def correct_probabilities(self) -> FloatArray:
        """The uniform distribution over each item's correct options, as (option, item)."""
        return normalize_weights(self.is_correct, axis=0)

    @property
    def is_keyed_wrong(self) -> BoolArray:
        """Whether each option is wrong and has a key, as (option, item)."""
        return np.asarray(self.is_keyed.any(0) & ~self.is_correct)

    @property
    def default_pull(self) -> FloatArray:
        """The distribution of a guess if no pull were stated, as (option, item)."""
        return self._weight_other_answers(OTHER_ANSWER_PULL)

    @property
    def clicker_probabilities(self) -> FloatArray:
        """The answers of a student who picks listed answers at random, as (option, item).

        On a typed item, all their errors are listed answers if four or more misconceptions lead to
        one, and half if three do. To err on the answers of only one or two is to hold those.
        """
        rule_counts = (self.is_keyed & ~self.is_correct).any(1).sum(0)
        listed_counts = (self.pull > 0).sum(0) - 1
        weights = np.select(
            [rule_counts > 3, rule_counts == 3], [0.1, listed_counts], OTHER_ANSWER_PULL
        )
        return self._weight_other_answers(weights)

    def compute_attracted_pull(self, attraction: float) -> FloatArray:
        """Return a distribution of errors that favors keyed options, as (option, item).

        A choice item's keyed wrong options divide the share `attraction`. The rest is by pull.
        """
        wrong = normalize_weights(np.where(self.is_correct, 0, self.pull), axis=0)
        keyed = normalize_weights(self.is_keyed_wrong & ~self.is_typed, axis=0)
        return normalize_weights(attraction * keyed + (1 - attraction) * wrong, axis=0)

    def _weight_other_answers(self, weights: FloatArray | float) -> FloatArray:
        """Give every option a weight of one, but "another answer" `weights`, and normalize."""
        is_other = self.get_position_options(len(self.pull)) & self.is_typed
        return normalize_weights(np.where(is_other, weights, self.pull > 0), axis=0)

    @property
    def position_count(self) -> int:
        """The most options that a multiple-choice item has."""
        return int((self.pull[:, ~self.is_typed] > 0).sum(0).max(initial=0))

    def get_position_options(self, position: int) -> BoolArray:
        """Return the option at `position`, or an item's last if it has fewer, as (option, item)."""
        last_options = (self.pull > 0).sum(0) - 1
        return np.asarray(np.arange(len(self.pull))[:, None] == np.minimum(position, last_options))

    def find_confounded_positions(self) -> dict[int, str | None]:
        """Return the positions at which a fixed response style imitates a hypothesis.

        Returns:
            For each such position, the id of the misconception whose answers are there on at least
            `CONFOUNDED_SHARE` of the items, or None if the correct answers are. A position that
            holds that share of all keyed options counts too, under its most frequent misconception.
        """
        positions: dict[int, str | None] = {}
        choice_count = np.count_nonzero(~self.is_typed)
        if not choice_count:
            return positions
        members, items = find_cells(self.is_applicable)
        # How each misconception's choices differ from the correct ones, as (pair, option).
        changes = self.is_keyed[members, :, items].astype(int) - self.is_correct.T[items]
        has_key = self.is_keyed_wrong & ~self.is_typed
        for position in range(self.position_count):
            options = self.get_position_options(position) & ~self.is_typed
            key_share = has_key[options].sum() / max(int(has_key.sum()), 1)
            gains = np.bincount(members, (changes * options.T[items]).sum(1), len(self.is_keyed))
            shares = (self.is_correct[options].sum() + gains) / choice_count
            if self.is_correct[options].mean() >= CONFOUNDED_SHARE:
                positions[position] = None
            elif len(shares) and max(shares.max(), key_share) >= CONFOUNDED_SHARE:
                positions[position] = self.misconception_ids[shares.argmax()]
        return positions

    def predict_options(self, misconception_sets: Sequence[Sequence[int] | None]) -> FloatArray:
        """Return where each set of misconceptions leads, of shape (set, option, item).

        One of the members that apply is followed, each with equal probability; if none applies, the
        correct option is. The sum is under one where a member leads to no offered option, and zero
        for None, which stands for a guesser.
        """
        predicted = np.zeros((len(misconception_sets), *self.is_correct.shape))
        applicable_counts = np.zeros((len(misconception_sets), 1, len(self.is_typed)), np.uint8)
        # Each pass adds one member of every set that has as many.
        for slot in itertools.zip_longest(*(members or () for members in misconception_sets)):
            sets = np.flatnonzero([member is not None for member in slot])
            members = np.array([member for member in slot if member is not None])
            rows, items = find_cells(self.is_applicable[members])
            predicted[sets[rows], :, items] += normalize_weights(
                self.is_keyed[members[rows], :, items]
            )
            applicable_counts[sets[rows], 0, items] += 1
        predicted /= np.maximum(applicable_counts, 1)
        is_guesser = np.array([members is None for members in misconception_sets])
        follows_none = (applicable_counts == 0) & ~is_guesser[:, None, None]
        np.copyto(predicted, self.correct_probabilities, where=follows_none)
        return predicted
