"""The interface to a posterior over hidden states."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from diagnose.numerics.arrays import (
    MIN_PROBABILITY,
    BoolArray,
    FloatArray,
    IntArray,
    compute_entropy,
)

type Term = Callable[[FloatArray], FloatArray]
"""Maps probabilities of shape (state, outcome, column) to an array (state, ..., column)."""


def clip_probabilities(probabilities: FloatArray) -> FloatArray:
    """The term whose expectation is the predictive distribution, with a finite logarithm."""
    return np.maximum(probabilities, MIN_PROBABILITY)


def compute_state_entropy(probabilities: FloatArray) -> FloatArray:
    """The term whose expectation is an answer's entropy given the hidden state."""
    return compute_entropy(probabilities, axis=1)


class Belief(ABC):
    """The posterior over hidden states after each of several histories, one per row. Immutable.

    Attributes:
        is_impossible: The rows whose last answer had probability zero, or None if there are none.
            Such an answer leaves its row unchanged.
    """

    is_impossible: BoolArray | None

    @property
    @abstractmethod
    def log_weights(self) -> FloatArray:
        """The complete state, of shape (row, ...). Equal rows are equal beliefs."""

    @property
    @abstractmethod
    def posterior(self) -> FloatArray:
        """The probability of each of `Space.reported`, of shape (row, reported)."""

    @property
    @abstractmethod
    def marginals(self) -> FloatArray:
        """The probability of each level, of shape (row, variable, level)."""

    @property
    @abstractmethod
    def leader(self) -> IntArray:
        """Each row's most probable hypothesis or profile, for `Space.get_leader_names`."""

    @property
    @abstractmethod
    def confidence(self) -> FloatArray:
        """The leader's probability in each row."""

    def find_confident_rows(self, level: float) -> BoolArray:
        """Return the rows whose `confidence` is at least `level`."""
        return self.confidence >= level

    @abstractmethod
    def take_rows(self, rows: IntArray) -> Self:
        """Return the belief of the given rows."""

    @abstractmethod
    def append_rows(self, others: Sequence[Self]) -> Self:
        """Return the belief of these rows and then those of `others`, from the same space."""

    @abstractmethod
    def apply_answers(self, columns: IntArray, answers: IntArray) -> Self:
        """Apply Bayes' rule to one more answer in each row.

        Args:
            columns: The column answered in each row.
            answers: The answer code in each row.
        """

    @abstractmethod
    def apply_answer_sequences(self, columns: IntArray, answers: IntArray) -> Self | None:
        """Apply several answers in each row, given as arrays of shape (row, step).

        Returns:
            The belief, or None if the answers in some row have probability zero.
        """

    @abstractmethod
    def apply_likelihood(self, variable: int, likelihood: FloatArray) -> Self:
        """Apply the same evidence about one variable to every row.

        Args:
            variable: Index into `Space.variables`.
            likelihood: The likelihood of the evidence at each level of the variable.
        """

    @abstractmethod
    def condition_on_mode(self) -> Self:
        """Return the belief given that each row's leader is true."""

    @abstractmethod
    def compute_expectation(self, term: Term) -> FloatArray:
        """Return the posterior mean of `term`, of shape (row, ..., column)."""

    def compute_answer_entropy(self) -> FloatArray:
        """Return the entropy of each answer, of shape (row, column)."""
        predicted = self.compute_expectation(clip_probabilities)
        return np.asarray(-np.einsum("roc,roc->rc", predicted, np.log(predicted)))

    def compute_conditional_entropy(self) -> FloatArray:
        """Return each answer's entropy given all that is reported, of shape (row, column)."""
        return self.compute_expectation(compute_state_entropy)

    def with_impossible_rows(self, is_impossible: BoolArray | None, rows: IntArray) -> Self:
        """Return the belief with `is_impossible[rows]` as its flags, after `take_rows(rows)`."""
        if is_impossible is None or not is_impossible[rows].any():
            return self
        belief = copy.copy(self)
        belief.is_impossible = is_impossible[rows]
        return belief

    def to_float32(self) -> Self:
        """Return the same belief, allowed to compute expectations in single precision."""
        return self
