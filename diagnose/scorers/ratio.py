"""The base of the scorers that accumulate a likelihood ratio."""

from typing import ClassVar

import numpy as np

from diagnose.components import Scale, State, View
from diagnose.components.evidence import require_exclusive_hypotheses
from diagnose.inference.space import Space
from diagnose.numerics.arrays import MIN_PROBABILITY, FloatArray


def compute_log_ratio(numerator: FloatArray, denominator: FloatArray | float) -> FloatArray:
    """Return log(numerator / denominator), finite even where either is zero."""
    return np.log((numerator + MIN_PROBABILITY) / (denominator + MIN_PROBABILITY))


class LogRatioScorer:
    """The first array of the state holds each hypothesis's log ratio, which is its score."""

    scale: ClassVar[Scale] = "log ratio"

    def check(self, space: Space) -> None:
        require_exclusive_hypotheses(space, self)

    def start(self, view: View) -> State:
        return (np.zeros_like(view.posterior),)

    def scores(self, state: State, view: View) -> FloatArray:
        return state[0]
