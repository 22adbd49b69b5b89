"""The log posterior density in unconstrained coordinates."""

import numpy as np
from scipy.special import expit

from diagnose.calibration.likelihood.kernel import LikelihoodKernel
from diagnose.calibration.likelihood.probabilities import ResponseProbabilities
from diagnose.calibration.likelihood.pruning import prune_kernel
from diagnose.calibration.parameterization.parameters import ParameterValues
from diagnose.numerics.arrays import FloatArray

_MAX_COORDINATE = 60
_MIN_LOG_RATIO = -600
_MIN_INITIAL_SLOPE = 0.1


class PosteriorDensity:
    """The sampler's target. A *position* has the shape (free_parameter_count, chain_count).

    A share's coordinate is its log ratio to the share of its simplex that is largest at `mode`. A
    positive coefficient is the softplus of its coordinate.

    Under a prior count below 1, a log ratio has a tail of length 1 / count toward a share of 0,
    which no one step size suits. Below the share of one examinee, that tail is compressed to
    length 1.

    Attributes:
        center: The position of `mode`, as one chain.
    """

    def __init__(self, kernel: LikelihoodKernel, mode: ParameterValues) -> None:
        self._parameters = kernel.parameterization.parameters
        mode_probabilities = ResponseProbabilities(self._parameters, mode).cell_probabilities
        self._kernel = prune_kernel(kernel, mode_probabilities)
        shares = mode.shares[:, 0]
        simplex_indices = self._parameters.simplex_indices
        reference_indices = self._parameters.find_largest_shares(shares)
        self._free_indices = np.setdiff1d(np.arange(len(shares)), reference_indices)
        log_ratios = np.log(shares / shares[reference_indices][simplex_indices])

        free_counts = self._parameters.prior_counts[self._free_indices]
        self._sparse_indices = np.flatnonzero(free_counts < 1)
        self._extra_slopes = 1 / free_counts[self._sparse_indices] - 1
        reference_shares = shares[reference_indices][simplex_indices][self._free_indices]
        examinee_count = kernel.pattern_weights.sum()
        self._tail_thresholds = -np.log(
            examinee_count * reference_shares[self._sparse_indices, None]
        )

        self._slope_indices = np.flatnonzero(self._parameters.is_positive)
        coefficients = mode.coefficients[:, 0].copy()
        slopes = coefficients[self._slope_indices].clip(_MIN_INITIAL_SLOPE)
        coefficients[self._slope_indices] = np.log(np.expm1(slopes))
        center = np.concatenate([log_ratios[self._free_indices], coefficients])
        self.center: FloatArray = center[:, None]
        self.center[self._sparse_indices] = self.center[self._sparse_indices].clip(
            self._tail_thresholds
        )

    def constrain_position(self, position: FloatArray) -> ParameterValues:
        """Return the parameter values at each column of `position`."""
        free_share_count = len(self._free_indices)
        coordinates = position.clip(-_MAX_COORDINATE, _MAX_COORDINATE)
        sparse_coordinates = coordinates[self._sparse_indices]
        tail_offsets = self._extra_slopes * np.logaddexp(
            0, self._tail_thresholds - sparse_coordinates
        )
        coordinates[self._sparse_indices] = (sparse_coordinates - tail_offsets).clip(_MIN_LOG_RATIO)
        weights = np.ones((len(self._parameters.prior_counts), position.shape[1]))
        weights[self._free_indices] = np.exp(coordinates[:free_share_count])
        coefficients = coordinates[free_share_count:]
        coefficients[self._slope_indices] = np.log1p(np.exp(coefficients[self._slope_indices]))
        return ParameterValues(weights / self._parameters.sum_by_simplex(weights), coefficients)

    def __call__(self, position: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the log density of shape (chain_count,), and its gradient in `position`."""
        parameters = self._parameters
        values = self.constrain_position(position)
        probabilities = ResponseProbabilities(parameters, values)
        log_density, cell_counts = self._kernel.compute_expected_counts(
            probabilities.cell_probabilities
        )

        # The Dirichlet density times the softmax's Jacobian is prod(shares ** prior_counts).
        log_density += parameters.prior_counts[:, 0] @ np.log(values.shares)
        log_gradient = probabilities.compute_share_gradient(cell_counts) + parameters.prior_counts
        share_gradient = log_gradient - values.shares * parameters.sum_by_simplex(log_gradient)

        log_prior, prior_gradient = parameters.evaluate_normal_prior(values.coefficients)
        gradient = probabilities.compute_coefficient_gradient(cell_counts) + prior_gradient
        slope_indices = self._slope_indices
        jacobian = -np.expm1(-values.coefficients[slope_indices])
        gradient[slope_indices] = gradient[slope_indices] * jacobian + 1 - jacobian
        log_density += np.log(jacobian).sum(0) + log_prior

        free_gradient = share_gradient[self._free_indices]
        tail_weights = expit(self._tail_thresholds - position[self._sparse_indices])
        derivatives = 1 + self._extra_slopes * tail_weights
        free_gradient[self._sparse_indices] *= derivatives
        free_gradient[self._sparse_indices] -= (derivatives - 1) * (1 - tail_weights) / derivatives
        log_density += np.log(derivatives).sum(0)
        return log_density, np.concatenate([free_gradient, gradient])
