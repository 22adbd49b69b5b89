"""Standard errors of maximum-likelihood estimates, from the outer product of the scores."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from diagnose.calibration.estimators.mcmc import MAX_PARAMETER_COUNT, compute_reported_values
from diagnose.calibration.likelihood.kernel import LikelihoodKernel
from diagnose.calibration.likelihood.probabilities import ResponseProbabilities
from diagnose.calibration.parameterization.parameters import ParameterSet, ParameterValues
from diagnose.numerics.arrays import FloatArray

STEP = 1e-6
"""The finite-difference step. A likelihood is linear in most shares, so its error is rounding."""

_BATCH_SIZE = 32
_MAX_COST = 10**10
_MIN_EIGENVALUE = 1e-9
_MAX_NULL_LOADING = 1e-3
_BOUNDARY_MARGIN = 1e-4
_MAX_PROBABILITY_SD = 0.5


def iter_perturbed_values(
    parameters: ParameterSet, values: ParameterValues
) -> Iterator[ParameterValues]:
    """Yield batches in which each column adds `STEP` to one free parameter of `values`.

    A share takes the step from the largest share of its simplex.
    """
    share_count = len(values.shares)
    references = parameters.find_largest_shares(values.shares[:, 0])[parameters.simplex_indices]
    vector = np.vstack(values)
    is_free = np.ones(len(vector), bool)
    is_free[references] = False
    free_indices = np.flatnonzero(is_free)
    for indices in np.array_split(free_indices, math.ceil(len(free_indices) / _BATCH_SIZE) or 1):
        perturbed = vector.repeat(len(indices), 1)
        columns = np.arange(len(indices))
        perturbed[indices, columns] += STEP
        is_share = indices < share_count
        perturbed[references[indices[is_share]], columns[is_share]] -= STEP
        yield ParameterValues(perturbed[:share_count], perturbed[share_count:])


def compute_standard_errors(kernel: LikelihoodKernel, values: ParameterValues) -> FloatArray:
    """Return the standard error of each of `compute_reported_values`, by the delta method.

    It is NaN for a value that the answers do not identify or that is on its boundary, and for all
    if the sample is too large.
    """
    parameterization = kernel.parameterization
    parameters = parameterization.parameters
    _, reported = compute_reported_values(parameterization, values)
    free_count = parameters.free_parameter_count
    cost = len(kernel.pattern_weights) * (free_count**2 // 16 + kernel.tables.entry_count)
    if not 0 < free_count <= MAX_PARAMETER_COUNT or cost > _MAX_COST:
        return np.full(len(reported), np.nan)
    cells = ResponseProbabilities(parameters, values).cell_probabilities
    cell_slopes = []
    jacobians = []
    for batch in iter_perturbed_values(parameters, values):
        ratios = ResponseProbabilities(parameters, batch).cell_probabilities / cells
        cell_slopes.append(sparse.csr_array((ratios.T - 1) / STEP))
        jacobians.append((compute_reported_values(parameterization, batch)[1] - reported) / STEP)
    slopes = sparse.vstack(cell_slopes, "csr")
    # By Fisher's identity, a pattern's score is the sum of its cells' expected scores.
    information = np.zeros((free_count, free_count))
    start = 0
    for counts in kernel.iter_pattern_counts(cells):
        scores = slopes @ counts
        scores *= np.sqrt(kernel.pattern_weights[start : start + scores.shape[1]])
        information += scores @ scores.T
        start += scores.shape[1]
    scales = np.maximum(np.diag(information), _MIN_EIGENVALUE) ** -0.5
    eigenvalues, eigenvectors = np.linalg.eigh(information * np.outer(scales, scales))
    loadings = (np.hstack(jacobians) * scales) @ eigenvectors
    is_informed = eigenvalues > _MIN_EIGENVALUE
    variances = (loadings[:, is_informed] ** 2 / eigenvalues[is_informed]).sum(1)
    null_shares = (loadings[:, ~is_informed] ** 2).sum(1) / ((loadings**2).sum(1) + 1e-300)
    errors = np.where(null_shares > _MAX_NULL_LOADING, np.nan, np.sqrt(variances))
    # The normal approximation fails for a probability on its boundary, or with no information.
    is_probability = np.arange(len(errors)) >= len(parameters.coefficients)
    is_on_boundary = np.minimum(reported, 1 - reported)[:, 0] < _BOUNDARY_MARGIN
    errors[is_probability & (is_on_boundary | (errors > _MAX_PROBABILITY_SD))] = np.nan
    return np.asarray(errors)
