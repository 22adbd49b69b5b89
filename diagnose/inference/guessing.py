"""A likelihood-ratio test of rule-following against guessing, independent of the prior."""

from collections.abc import Sequence

import numpy as np

from diagnose.numerics.arrays import (
    TIE_TOLERANCE,
    BoolArray,
    FloatArray,
    IntArray,
)
from diagnose.schema.hypotheses import BUILTIN_HYPOTHESES, NO_PATTERN


class GuessingTest:
    """Compares each group of hypotheses with `no-pattern`, in a bank that states them all.

    Args:
        group_names: The names in each group. One group contains `no-pattern`.
        prior: Array of shape (group, consistency).
    """

    def __init__(self, group_names: Sequence[Sequence[str]], prior: FloatArray) -> None:
        group_prior = prior.sum(1)
        self._guessing_group = next(
            group for group, names in enumerate(group_names) if NO_PATTERN in names
        )
        self._is_misconception = np.array(
            [BUILTIN_HYPOTHESES.keys().isdisjoint(names) for names in group_names]
        )
        guessing_prior = max(group_prior[self._guessing_group], 1e-300)
        misconception_prior = max(group_prior @ self._is_misconception, 1e-300)
        self._mixture_weights = self._is_misconception * guessing_prior / misconception_prior
        # A leader that is no misconception must exceed its alternative in the posterior and in the
        # likelihood. The least consistent students resemble guessers most, and have only a part
        # of the prior, hence the factor of the number of consistencies.
        is_guessing = np.arange(len(group_names)) == self._guessing_group
        alternative_prior = np.where(is_guessing, 1 - guessing_prior, guessing_prior)
        prior_odds = group_prior / np.maximum(alternative_prior, 1e-300)
        self._margins = np.maximum(prior_odds, 1) * prior.shape[1]

    def rejects_guessing(self, posterior: FloatArray, ratio: float) -> BoolArray:
        """Return the rows whose answers favor some misconception over guessing by `ratio`."""
        guessing = posterior[:, self._guessing_group]
        return np.asarray(posterior @ self._mixture_weights >= guessing * (ratio - TIE_TOLERANCE))

    def supports_leader(self, posterior: FloatArray, leaders: IntArray, ratio: float) -> BoolArray:
        """Return the rows in which rule-following and guessing are separated by `ratio`."""
        rows = np.arange(len(leaders))
        is_guessing = leaders == self._guessing_group
        probability = posterior[rows, leaders]
        alternative = np.where(is_guessing, 1 - probability, posterior[:, self._guessing_group])
        exceeds_alternative = probability >= alternative * ratio * self._margins[leaders]
        return np.where(
            self._is_misconception[leaders],
            self.rejects_guessing(posterior, ratio),
            exceeds_alternative,
        )
