"""Examinees' posteriors, averaged over draws of the parameters."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from diagnose.calibration.likelihood.kernel import LikelihoodKernel
from diagnose.calibration.likelihood.probabilities import ResponseProbabilities
from diagnose.calibration.parameterization.base import Parameterization
from diagnose.calibration.parameterization.parameters import ParameterSet, ParameterValues
from diagnose.numerics.arrays import FloatArray

_BUDGET_NANOSECONDS = 3e8
_BATCH_BUDGET_NANOSECONDS = 2e6
_MIN_DRAW_COUNT = 20
_MAX_DRAW_COUNT = 1_000


def iter_probability_batches(
    parameters: ParameterSet, values: ParameterValues, draw_count: int, batch_size: int
) -> Iterator[FloatArray]:
    """Compute the cell probabilities at evenly spaced posterior draws.

    Args:
        parameters: The parameters and cells.
        values: Posterior draws, one per column. Columns repeat if there are too few.
        draw_count: Total number of draws to yield.
        batch_size: Maximum number of draws per batch; raised to 1 if it is smaller.

    Yields:
        Arrays of shape (cell_count, batch_draw_count).
    """
    columns = np.linspace(0, values.shares.shape[1] - 1, draw_count).astype(int)
    for batch in np.array_split(columns, math.ceil(draw_count / max(batch_size, 1))):
        batch_values = ParameterValues(values.shares[:, batch], values.coefficients[:, batch])
        yield ResponseProbabilities(parameters, batch_values).cell_probabilities


def build_projection(parameterization: Parameterization) -> Any:
    """Return the marginalization, as [entry, skill, level] or a sparse [entry, profile]."""
    if graph := parameterization.factor_graph:
        return graph.level_selector
    if profiles := parameterization.enumerated_profiles:
        one_hot = np.eye(profiles.levels.max() + 1)[profiles.levels]
        projection = np.zeros((parameterization.joint_size, *one_hot.shape[1:]))
        np.add.at(projection, profiles.states, one_hot * profiles.shares[:, None, None])
        return projection
    profile_count = len(parameterization.profile_names)
    nuisances = np.ones((parameterization.joint_size // profile_count, 1))
    return sparse.kron(sparse.eye_array(profile_count), nuisances, "csr")


def average_posteriors(
    kernel: LikelihoodKernel, values: ParameterValues, projection: Any
) -> FloatArray:
    """Return the projected posterior, averaged over draws, with patterns on the last axis."""
    affordable_count = _BUDGET_NANOSECONDS // kernel.cost_nanoseconds
    draw_count = int(np.clip(affordable_count, _MIN_DRAW_COUNT, _MAX_DRAW_COUNT))
    draw_count = min(draw_count, values.shares.shape[1])
    batch_size = int(_BATCH_BUDGET_NANOSECONDS // kernel.cost_nanoseconds)
    matrix = projection.reshape(projection.shape[0], -1).T
    posterior = np.zeros((matrix.shape[0], len(kernel.pattern_weights)))
    for cell_probabilities in iter_probability_batches(
        kernel.parameterization.parameters, values, draw_count, batch_size
    ):
        for chunk in kernel.iter_posteriors(cell_probabilities):
            posterior[:, chunk.pattern_slice] += matrix @ chunk.joint.sum(1) / draw_count
    return posterior.reshape(*projection.shape[1:], -1)
