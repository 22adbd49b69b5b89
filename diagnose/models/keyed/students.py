"""The kinds of student within each hypothesis of a keyed bank: its nuisance variable."""

import enum
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from diagnose.inference.keyed.key_table import KeyTable
from diagnose.inference.keyed.student_types import (
    ERROR_RATES,
    PARTIAL_TYPES,
    SLIP_GUESS_RATES,
    HolderType,
    compute_error_probabilities,
    compute_holder_probabilities,
    compute_slip_probabilities,
)
from diagnose.numerics.arrays import FloatArray, IntArray, normalize_weights
from diagnose.schema.hypotheses import JOINT_SEPARATOR

CLICKER_INDEX = len(ERROR_RATES)
"""The index of the uniform clicker among the students with no pattern."""


class KeyedState(NamedTuple):
    """What a student holds.

    Attributes:
        ids: The hypothesis ids.
        members: The misconceptions' indices: empty for `no-misconception`, None for `no-pattern`.
    """

    ids: tuple[str, ...]
    members: tuple[int, ...] | None

    @property
    def name(self) -> str:
        """The ids, joined for display."""
        return JOINT_SEPARATOR.join(self.ids)


class Family(enum.IntEnum):
    """Which kinds of student a state's nuisance variable ranges over."""

    HOLDER = 0
    ACCURATE = 1
    ERRING = 2


def classify_states(key_table: KeyTable, states: Sequence[KeyedState]) -> IntArray:
    """Return each state's `Family`. A misconception that changes no answer is `ACCURATE`."""
    predicted = normalize_weights(key_table.is_keyed.transpose(0, 2, 1)[key_table.is_applicable])
    misconceptions, items = key_table.is_applicable.nonzero()
    is_changed = (predicted != key_table.correct_probabilities.T[items]).any(1)
    changes_answer = np.bincount(misconceptions[is_changed], minlength=len(key_table.is_keyed)) > 0
    families = np.full(len(states), Family.ERRING.value)
    for index, (_, members) in enumerate(states):
        if members is not None:
            families[index] = (
                Family.HOLDER if changes_answer[list(members)].any() else Family.ACCURATE
            )
    return families


def count_nuisances(consistencies: Sequence[float]) -> int:
    """Return the size of the largest family. The smaller ones are padded to it."""
    return max(len(consistencies) + len(PARTIAL_TYPES), CLICKER_INDEX + 1)


def compute_family_probabilities(
    key_table: KeyTable,
    predicted: FloatArray,
    families: IntArray,
    consistencies: Sequence[float],
    pull: FloatArray,
) -> FloatArray:
    """Return P(option), of shape (state, nuisance, option, item). It is affine in `pull`.

    Students with no pattern ignore the pull, so that they cannot absorb a common wrong answer.

    Args:
        key_table: The keys.
        predicted: Where each state leads, from `KeyTable.predict_options`.
        families: Each state's `Family`.
        consistencies: The consistencies of the holders who always apply their misconception.
        pull: The distribution of a guess, of shape (option, item).
    """
    nuisances = np.arange(count_nuisances(consistencies))
    correct = key_table.correct_probabilities
    types = [*map(HolderType.from_consistency, consistencies), *PARTIAL_TYPES]
    types = [types[index % len(types)] for index in nuisances]
    probabilities = compute_holder_probabilities(types, predicted, correct, pull)
    accurate = compute_slip_probabilities(SLIP_GUESS_RATES, correct, pull)
    erring = compute_error_probabilities(ERROR_RATES, correct, key_table.default_pull)
    erring = np.stack([*erring, key_table.clicker_probabilities])
    probabilities[families == Family.ACCURATE] = accurate.take(nuisances, 0, mode="wrap")
    probabilities[families == Family.ERRING] = erring.take(nuisances, 0, mode="wrap")
    return probabilities
