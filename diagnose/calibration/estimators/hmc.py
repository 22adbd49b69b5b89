"""Hamiltonian Monte Carlo (Neal, 2011), with the chains as the columns of one array."""

import math
from collections.abc import Callable

import numpy as np

from diagnose.numerics.arrays import FloatArray

type LogDensity = Callable[[FloatArray], tuple[FloatArray, FloatArray]]
"""Maps positions of shape (dimension, chain_count) to their log densities and gradients."""

_TARGET_ACCEPTANCE = 0.8
_MAX_LEAPFROG_STEPS = 200
_MAX_ENERGY_ERROR = 1000
_MAX_INITIAL_SD = 1.5
_WARMUP_STAGE_FRACTIONS = (0.25, 0.45, 0.3)
_METRIC_ADAPTATION_STAGE = 1
_SHORT_STEP_PROBABILITY = 0.1
_SHORT_STEP_FACTOR = 0.3
_FINITE_DIFFERENCE_STEP = 0.02


class HmcSampler:
    """Chains whose metric is initialized from the Hessian at `center`.

    The initial positions have twice the standard deviation of the Laplace approximation.

    Attributes:
        position: Current state, of shape (dimension, chain_count).
        trajectory_length: Mean integration time, in posterior standard deviations.
        divergence_count: Transitions after the warmup whose energy error was above 1,000.
    """

    def __init__(
        self,
        log_density: LogDensity,
        center: FloatArray,
        chain_count: int,
        trajectory_length: float,
        rng: np.random.Generator,
    ) -> None:
        self._evaluate_density = log_density
        self._rng = rng
        self._scale_matrix = _estimate_scale_matrix(log_density, center, chain_count)
        self._step_size = len(center) ** -0.25
        self.trajectory_length = trajectory_length
        self.divergence_count = 0
        noise = rng.standard_normal((len(center), chain_count))
        self.position = center + 2 * self._scale_matrix @ noise
        self._log_density, self._gradient = log_density(self.position)

    def run_warmup(self, transition_count: int, on_transition: Callable[[], None]) -> None:
        """Adapt the step size and the metric.

        Args:
            transition_count: Number of transitions of each chain.
            on_transition: Called after each transition.
        """
        for stage, fraction in enumerate(_WARMUP_STAGE_FRACTIONS):
            positions = []
            for iteration in range(1, math.ceil(transition_count * fraction) + 1):
                acceptance = self.advance_chains()
                self._step_size *= math.exp((acceptance - _TARGET_ACCEPTANCE) * 2 / iteration**0.6)
                positions.append(self.position)
                on_transition()
            if stage == _METRIC_ADAPTATION_STAGE:
                self._adapt_metric(np.hstack(positions))
        self.divergence_count = 0

    def _adapt_metric(self, positions: FloatArray) -> None:
        """Rescale by the covariance of `positions`, shrunk toward its diagonal."""
        dimension, draw_count = positions.shape
        covariance = np.atleast_2d(np.cov(np.linalg.solve(self._scale_matrix, positions)))
        weight = draw_count / (draw_count + 20 * dimension)
        diagonal = np.diag(np.diag(covariance) + 1e-3)
        cholesky_factor = np.linalg.cholesky(weight * covariance + (1 - weight) * diagonal)
        self._scale_matrix = self._scale_matrix @ cholesky_factor

    def advance_chains(self) -> float:
        """Run one transition of every chain, and return the mean acceptance probability."""
        rng = self._rng
        chain_count = self.position.shape[1]
        leapfrog_step_count = min(
            math.ceil(self.trajectory_length * rng.uniform(0.6, 1.4) / self._step_size),
            _MAX_LEAPFROG_STEPS,
        )
        # Occasional short steps let a chain leave a region of high curvature.
        step_sizes = self._step_size * np.where(
            rng.random(chain_count) < _SHORT_STEP_PROBABILITY,
            _SHORT_STEP_FACTOR,
            rng.uniform(0.85, 1.15, chain_count),
        )
        momentum = rng.standard_normal(self.position.shape)
        initial_energy = (momentum**2).sum(0) / 2 - self._log_density

        position = self.position
        momentum += step_sizes / 2 * (self._scale_matrix.T @ self._gradient)
        for remaining_steps in reversed(range(leapfrog_step_count)):
            position = position + self._scale_matrix @ (step_sizes * momentum)
            log_density, gradient = self._evaluate_density(position)
            momentum_steps = step_sizes if remaining_steps else step_sizes / 2
            momentum += momentum_steps * (self._scale_matrix.T @ gradient)

        log_ratio = initial_energy - (momentum**2).sum(0) / 2 + log_density
        self.divergence_count += int(np.count_nonzero(~(log_ratio > -_MAX_ENERGY_ERROR)))
        acceptance = np.exp(np.fmin(np.nan_to_num(log_ratio, nan=-np.inf), 0))
        is_accepted = rng.random(chain_count) < acceptance
        self.position = np.where(is_accepted, position, self.position)
        self._log_density = np.where(is_accepted, log_density, self._log_density)
        self._gradient = np.where(is_accepted, gradient, self._gradient)
        return float(acceptance.mean())


def _estimate_scale_matrix(
    log_density: LogDensity, center: FloatArray, batch_size: int
) -> FloatArray:
    """Return a square root of the inverse Hessian, by central differences of the gradient."""
    perturbations = _FINITE_DIFFERENCE_STEP * np.eye(len(center))
    batches = np.array_split(perturbations, math.ceil(len(center) / batch_size), axis=1)
    differences = [
        log_density(center - batch)[1] - log_density(center + batch)[1] for batch in batches
    ]
    hessian = np.hstack(differences) / (2 * _FINITE_DIFFERENCE_STEP)
    scales = np.maximum(abs(np.diag(hessian)), 0.1) ** -0.5
    eigenvalues, eigenvectors = np.linalg.eigh((hessian + hessian.T) / 2 * np.outer(scales, scales))
    inverse_roots = np.maximum(abs(eigenvalues), 0.01) ** -0.5
    scale_matrix = scales[:, None] * (eigenvectors * inverse_roots) @ eigenvectors.T
    # Zero curvature at `center` does not imply a wide posterior. The warmup widens what is wide.
    left, singular_values, right = np.linalg.svd(scale_matrix)
    return np.asarray(left * singular_values.clip(max=_MAX_INITIAL_SD) @ right)
