"""Expectation-maximization, accelerated by SQUAREM (Varadhan & Roland, 2008)."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
lazy from scipy.sparse.linalg import spsolve

from diagnose.calibration.likelihood.kernel import LikelihoodKernel
from diagnose.calibration.likelihood.probabilities import ResponseProbabilities
from diagnose.calibration.likelihood.sparse_kernel import SparseKernel, build_sparse_kernel
from diagnose.calibration.parameterization.parameters import ParameterSet, ParameterValues
from diagnose.numerics.arrays import FloatArray

MAX_ITERATIONS = 1_000
MIN_SLOPE = 1e-3

TOLERANCE = 1e-4
"""An iteration has converged if the objective increases by less than this."""
_TOLERANCE_SAMPLE_SIZE = 3_000
"""Above this number of examinees, the tolerance is proportional to it."""
_REQUIRED_CONVERGED_ITERATIONS = 3
_DECISIVE_FRACTION = 1e-4
"""One iteration that gains less than this fraction of the tolerance is enough."""
_PRIOR_HALVING_SAMPLE_SIZE = 200
_STEP_LIMIT_FACTOR = 4
_NEGLIGIBLE_WEIGHT = 1e-4


class EmSettings(NamedTuple):
    """What EM maximizes.

    Attributes:
        prior_counts: Pseudo-count of each share, of shape (share_count, 1).
        normal_prior_weight: Multiplies the coefficients' log prior.
        monotone: Whether a further skill may never lower the probability of a correct answer.
    """

    prior_counts: FloatArray
    normal_prior_weight: float = 1.0
    monotone: bool = False

    @classmethod
    def for_maximum_likelihood(cls, parameters: ParameterSet, *, monotone: bool) -> EmSettings:
        """Return settings whose priors only keep the estimates finite and positive."""
        counts = np.full(parameters.prior_counts.shape, _NEGLIGIBLE_WEIGHT)
        return cls(counts, _NEGLIGIBLE_WEIGHT, monotone)


class PosteriorMode(NamedTuple):
    """The result of EM.

    Attributes:
        values: The final parameter values, as one chain.
        coefficient_sds: Standard errors from the complete-data information.
        has_converged: Whether EM converged within the allowed iterations.
        objective: The log posterior, up to a constant.
        iteration_count: The number of accelerated iterations, each of three or four EM steps.
    """

    values: ParameterValues
    coefficient_sds: FloatArray
    has_converged: bool
    objective: float
    iteration_count: int


class EmStep(NamedTuple):
    """One EM update.

    Attributes:
        next_vector: The updated vector.
        objective: The log posterior before the update, up to a constant.
        precision: The coefficients' precision matrix before the update.
    """

    next_vector: FloatArray
    objective: float
    precision: FloatArray


class EmMap:
    """The EM update, on a column *vector* of the log shares followed by the coefficients.

    Attributes:
        settings: The prior and the constraints.
        damping_factor: Multiplies the Fisher scoring step of the coefficients.
    """

    def __init__(self, kernel: LikelihoodKernel | SparseKernel, settings: EmSettings) -> None:
        self._kernel = kernel
        self._parameters = kernel.parameterization.parameters
        self.settings = settings
        self._prior_counts = settings.prior_counts
        self.damping_factor = 1.0

    def pack_values(self, values: ParameterValues) -> FloatArray:
        """Return the vector of `values`."""
        return np.vstack([np.log(values.shares), values.coefficients])

    def unpack_vector(self, vector: FloatArray) -> ParameterValues:
        """Return the parameter values of `vector`, projected onto their constraints."""
        share_count = len(self._prior_counts)
        weights = np.exp(vector[:share_count].clip(-200, 50))
        lower_bounds = np.where(self._parameters.is_positive[:, None], MIN_SLOPE, -np.inf)
        return ParameterValues(
            weights / self._parameters.sum_by_simplex(weights),
            np.maximum(vector[share_count:], lower_bounds),
        )

    def __call__(self, vector: FloatArray) -> EmStep:
        """Run one E-step and one M-step from `vector`."""
        parameters = self._parameters
        values = self.unpack_vector(vector)
        probabilities = ResponseProbabilities(parameters, values)
        log_likelihood, cell_counts = self._kernel.compute_expected_counts(
            probabilities.cell_probabilities
        )
        log_share_prior = (self._prior_counts * np.log(values.shares)).sum()
        log_normal_prior, prior_gradient = parameters.evaluate_normal_prior(values.coefficients)
        _, weight, monotone = self.settings
        objective = log_likelihood[0] + log_share_prior + weight * log_normal_prior[0]

        shares = probabilities.maximize_shares(cell_counts, self._prior_counts, monotone=monotone)
        gradient = probabilities.compute_coefficient_gradient(cell_counts) + weight * prior_gradient
        precision = probabilities.compute_fisher_information(cell_counts)
        precision += np.diag(weight * parameters.prior_sds[:, 0] ** -2)
        coefficients = self._update_coefficients(values.coefficients, gradient, precision)
        return EmStep(np.vstack([np.log(shares), coefficients]), objective, precision)

    def _update_coefficients(
        self, coefficients: FloatArray, gradient: FloatArray, precision: FloatArray
    ) -> FloatArray:
        """Take a Fisher scoring step in the coefficients whose lower bound is not active."""
        is_at_bound = self._parameters.is_positive & (coefficients[:, 0] <= MIN_SLOPE)
        is_free = ~(is_at_bound & (gradient[:, 0] < 0))
        updated = coefficients.copy()
        if is_free.any():
            # Each observable has coefficients of its own, so the matrix is block diagonal.
            step = spsolve(sparse.csr_array(precision)[is_free][:, is_free], gradient[is_free])
            updated[is_free, 0] += self.damping_factor * step.clip(-1, 1)
        return updated


def scale_prior_counts(parameters: ParameterSet) -> FloatArray:
    """Return the Dirichlet counts, scaled by 1 / (1 + (sample_size / 200) ** 2).

    Maximum likelihood is overconfident with 30 examinees, and needs no regularization with 3,000.
    """
    relative_sizes = parameters.sample_sizes / _PRIOR_HALVING_SAMPLE_SIZE
    return np.asarray(parameters.prior_counts / (1 + relative_sizes**2))


def find_posterior_mode(
    kernel: LikelihoodKernel,
    settings: EmSettings,
    start: ParameterValues | None = None,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float = TOLERANCE,
) -> PosteriorMode:
    """Maximize the log posterior.

    Args:
        kernel: The likelihood.
        settings: The prior and the constraints.
        start: The initial values. The default is the bank as written.
        max_iterations: The maximum number of accelerated iterations.
        tolerance: The gain in the objective below which an iteration has converged.
    """
    tolerance *= max(1, float(kernel.pattern_weights.sum()) / _TOLERANCE_SAMPLE_SIZE)
    parameters = kernel.parameterization.parameters
    values = start or parameters.initial_values
    cells = ResponseProbabilities(parameters, values).cell_probabilities
    sparse_kernel = build_sparse_kernel(kernel, cells)
    iteration_count = 0
    while True:
        em_map = EmMap(sparse_kernel or kernel, settings)
        mode = _iterate_map(em_map, values, max_iterations - iteration_count, tolerance)
        iteration_count += mode.iteration_count
        if not (sparse_kernel and mode.has_converged):
            break
        # The result stands only if the states that were left out are still negligible.
        values = mode.values
        cells = ResponseProbabilities(parameters, values).cell_probabilities
        (log_likelihood,), _ = sparse_kernel.compute_expected_counts(cells)
        sparse_kernel = build_sparse_kernel(kernel, cells)
        (full_log_likelihood,), _ = (sparse_kernel or kernel).compute_expected_counts(cells)
        if full_log_likelihood - log_likelihood < tolerance:
            break
    return mode._replace(iteration_count=iteration_count)


def _iterate_map(
    em_map: EmMap, start: ParameterValues, max_iterations: int, tolerance: float
) -> PosteriorMode:
    vector = em_map.pack_values(start)
    if em_map.settings.monotone:
        vector = em_map(vector).next_vector  # The start may violate the constraints.
    first_step = em_map(vector)
    max_step_length = 1.0
    converged_iteration_count = 0
    iteration_count = 0
    while iteration_count < max_iterations:
        iteration_count += 1
        second_step = em_map(first_step.next_vector)
        extrapolated, step_length = _extrapolate_steps(
            vector, first_step.next_vector, second_step.next_vector, max_step_length
        )
        vector = em_map(extrapolated).next_vector
        next_step = em_map(vector)
        if not next_step.objective >= second_step.objective:  # Also true of NaN.
            vector = second_step.next_vector
            next_step = em_map(vector)
            max_step_length = max(1, max_step_length / _STEP_LIMIT_FACTOR)
        elif step_length == max_step_length:
            max_step_length *= _STEP_LIMIT_FACTOR
        if second_step.objective < first_step.objective:
            # Fisher scoring can overshoot where a min or a max is not differentiable.
            em_map.damping_factor /= 2
        gain = next_step.objective - first_step.objective
        converged_iteration_count = converged_iteration_count + 1 if gain < tolerance else 0
        if abs(gain) < _DECISIVE_FRACTION * tolerance:
            converged_iteration_count = _REQUIRED_CONVERGED_ITERATIONS
        first_step = next_step
        if converged_iteration_count == _REQUIRED_CONVERGED_ITERATIONS:
            break
    return PosteriorMode(
        em_map.unpack_vector(vector),
        np.sqrt(np.diag(np.linalg.inv(first_step.precision))),
        has_converged=converged_iteration_count == _REQUIRED_CONVERGED_ITERATIONS,
        objective=first_step.objective,
        iteration_count=iteration_count,
    )


def _extrapolate_steps(
    start: FloatArray, first: FloatArray, second: FloatArray, max_step_length: float
) -> tuple[FloatArray, float]:
    """Return SQUAREM's extrapolation of two consecutive updates, and its step length."""
    difference = first - start
    second_difference = second - 2 * first + start
    norm_ratio = np.sqrt((difference**2).sum() / ((second_difference**2).sum() + 1e-300))
    step_length = float(np.clip(norm_ratio, 1, max_step_length))
    return start + 2 * step_length * difference + step_length**2 * second_difference, step_length
