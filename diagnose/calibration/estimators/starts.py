"""EM from several starting points, for likelihoods with several maxima."""

import numpy as np

from diagnose.calibration.estimators.em import EmSettings, PosteriorMode, find_posterior_mode
from diagnose.calibration.likelihood.kernel import LikelihoodKernel
from diagnose.calibration.likelihood.probabilities import ResponseProbabilities
from diagnose.calibration.parameterization.base import Parameterization
from diagnose.calibration.parameterization.parameters import ParameterValues
from diagnose.numerics.arrays import FloatArray

DEFAULT_START_COUNT = 4

_SCREENING_ITERATIONS = 3
_PERTURBATION_SD = 0.7
_SCREENING_TOLERANCE = 0.01
"""Another start is run to full convergence only once it has passed the best maximum."""
_MIN_IMPROVEMENT = 0.01
"""The bank as written is preferred among equal maxima, since others may permute the hypotheses."""


def find_best_mode(
    kernel: LikelihoodKernel, settings: EmSettings, start_count: int, seed: int
) -> PosteriorMode:
    """Run EM from the bank as written, and from the most promising of some perturbed starts.

    Args:
        kernel: The likelihood.
        settings: The prior and the constraints.
        start_count: The number of starts, including the bank as written.
        seed: Seed of the perturbations.
    """
    mode = find_posterior_mode(kernel, settings)
    if start_count == 1:
        return mode
    parameters = kernel.parameterization.parameters
    rng = np.random.default_rng([seed, 2])
    trials = []
    for _ in range(start_count - 1):
        shares, coefficients = parameters.initial_values
        weights = shares * np.exp(rng.normal(0, _PERTURBATION_SD, shares.shape))
        start = ParameterValues(
            weights / parameters.sum_by_simplex(weights),
            coefficients + rng.normal(0, _PERTURBATION_SD / 2, coefficients.shape),
        )
        trials.append(find_posterior_mode(kernel, settings, start, _SCREENING_ITERATIONS))
    trials.sort(key=lambda trial: -trial.objective)
    for trial in trials[: max(1, start_count // 4)]:
        candidate = find_posterior_mode(
            kernel, settings, trial.values, tolerance=_SCREENING_TOLERANCE
        )
        if candidate.objective > mode.objective + _MIN_IMPROVEMENT:
            candidate = find_posterior_mode(kernel, settings, candidate.values)
            if candidate.has_converged:
                mode = candidate
    return mode


def has_symmetric_start(kernel: LikelihoodKernel) -> bool:
    """Return whether states with their own parameters start out equal. EM cannot separate them."""
    parameterization = kernel.parameterization
    parameters = parameterization.parameters
    cell_values = ResponseProbabilities(parameters, parameters.initial_values).cell_probabilities
    generic_values = np.random.default_rng(0).random(len(cell_values))
    return _count_distinct_states(parameterization, cell_values[:, 0]) < _count_distinct_states(
        parameterization, generic_values
    )


def _count_distinct_states(parameterization: Parameterization, cell_values: FloatArray) -> int:
    """Count the entries of the joint that differ in a random projection of their cells."""
    rng = np.random.default_rng(0)
    projections = np.zeros(parameterization.joint_size)
    for block in parameterization.blocks:
        cells = np.concatenate([o.cells.reshape(-1, o.cells.shape[2]) for o in block.observables])
        by_local_state = rng.random(len(cells)) @ cell_values[cells]
        projections[block.joint_slice] += by_local_state[block.local_states]
    return int(np.count_nonzero(np.diff(np.sort(projections)) > 1e-11))
