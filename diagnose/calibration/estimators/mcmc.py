"""Posterior sampling that continues until the convergence diagnostics pass."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
lazy from arviz_stats.base import array_stats

from diagnose.calibration.estimators.density import PosteriorDensity
from diagnose.calibration.estimators.hmc import HmcSampler
from diagnose.calibration.likelihood.kernel import LikelihoodKernel
from diagnose.calibration.parameterization.base import Parameterization
from diagnose.calibration.parameterization.parameters import ParameterValues
from diagnose.errors import CalibrationError
from diagnose.numerics.arrays import FloatArray, IntArray

type ProgressCallback = Callable[[int, int], None]
"""Receives the number of completed transitions, and the number now planned."""

MAX_RHAT = 1.01
MIN_ESS = 400
MAX_PARAMETER_COUNT = 3_000
DEFAULT_MAX_DRAW_COUNT = 20_000
WARMUP_TRANSITION_COUNT = 120

_INITIAL_DRAW_COUNT = 500
_DRAW_COUNT_GROWTH = 1.4
_MIN_CHAIN_COUNT = 4
_MAX_CHAIN_COUNT = 24
_STEP_BUDGET_NANOSECONDS = 400_000
"""Below this cost per gradient, NumPy's call overhead dominates and more chains cost little."""
_SHORT_TRAJECTORY = 1.45
"""About a quarter period, which renews the distance from the mean as well as the side of it. With
few chains, R-hat waits for the former."""
_LONG_TRAJECTORY = 2.0
"""Gives a larger bulk effective sample for each gradient."""
_MIN_ESS_PER_DRAW = 0.1
"""Below this efficiency, the trajectories are lengthened."""
_TRAJECTORY_GROWTH = 1.5
_MAX_TRAJECTORY_LENGTH = 8


class PosteriorDraws(NamedTuple):
    """The draws of all chains after the warmup.

    Attributes:
        parameter_values: Every parameter, with one column per draw.
        values: The result of `compute_reported_values`, of shape (name_count, chain_count,
            draw_count).
        ess: Bulk effective sample size, of shape (name_count,).
        rhat: Rank-normalized split R-hat, of shape (name_count,).
        divergence_count: The number of divergent transitions.
    """

    parameter_values: ParameterValues
    values: FloatArray
    ess: FloatArray
    rhat: FloatArray
    divergence_count: int

    def find_slowest_mixing(self, max_count: int) -> IntArray:
        """Return the indices of up to `max_count` reported values, by ascending `ess`."""
        return np.argsort(self.ess)[:max_count]


def compute_reported_values(
    parameterization: Parameterization, values: ParameterValues
) -> tuple[list[str], FloatArray]:
    """Collect the coefficients, the named shares and the derived values, in that order.

    Returns:
        Their names, and their values in an array of shape (name_count, chain_count).
    """
    parameters = parameterization.parameters
    named_indices = [index for index, name in enumerate(parameters.share_names) if name]
    names = [
        *(coefficient.name for coefficient in parameters.coefficients),
        *(parameters.share_names[index] for index in named_indices),
        *parameterization.derived_values,
    ]
    derived_rows = [
        math.prod(factor.weights @ values.shares[factor.share_indices] for factor in factors)
        for factors in parameterization.derived_values.values()
    ]
    return names, np.vstack([values.coefficients, values.shares[named_indices], *derived_rows])


def sample_posterior(
    kernel: LikelihoodKernel,
    mode: ParameterValues,
    seed: int,
    max_draw_count: int,
    progress: ProgressCallback,
) -> PosteriorDraws:
    """Sample until every R-hat is below `MAX_RHAT` and every bulk ESS is above `MIN_ESS`.

    Args:
        kernel: The likelihood.
        mode: The posterior mode, around which the chains start.
        seed: Seed of the sampler.
        max_draw_count: Maximum number of draws per chain.
        progress: Called at the start, and after each transition.

    Raises:
        CalibrationError: The number of free parameters is out of range, or the chains have not
            converged after `max_draw_count` draws.
    """
    density = PosteriorDensity(kernel, mode)
    if not 0 < len(density.center) <= MAX_PARAMETER_COUNT:
        raise CalibrationError(
            f"MCMC requires from 1 to {MAX_PARAMETER_COUNT:,} free parameters, got "
            f"{len(density.center):,}; use the method em"
        )
    affordable_count = _STEP_BUDGET_NANOSECONDS // kernel.cost_nanoseconds
    chain_count = int(np.clip(affordable_count, _MIN_CHAIN_COUNT, _MAX_CHAIN_COUNT))
    length = _SHORT_TRAJECTORY if chain_count == _MIN_CHAIN_COUNT else _LONG_TRAJECTORY
    draw_count = min(_INITIAL_DRAW_COUNT, max_draw_count)
    progress(0, WARMUP_TRANSITION_COUNT + draw_count)
    sampler = HmcSampler(density, density.center, chain_count, length, np.random.default_rng(seed))
    transition_counter = itertools.count(1)

    def report_progress() -> None:
        progress(next(transition_counter), WARMUP_TRANSITION_COUNT + draw_count)

    sampler.run_warmup(WARMUP_TRANSITION_COUNT, report_progress)
    positions: list[FloatArray] = []
    while True:
        while len(positions) < draw_count:
            sampler.advance_chains()
            positions.append(sampler.position)
            report_progress()
        values = density.constrain_position(np.stack(positions, 2).reshape(len(density.center), -1))
        names, reported_values = compute_reported_values(kernel.parameterization, values)
        traces = reported_values.reshape(len(names), chain_count, -1)
        draws = PosteriorDraws(
            values,
            traces,
            array_stats.ess(traces, method="bulk"),
            array_stats.rhat(traces),
            sampler.divergence_count,
        )
        if draws.rhat.max() < MAX_RHAT and draws.ess.min() > MIN_ESS:
            return draws
        if draw_count >= max_draw_count:
            raise CalibrationError(_format_convergence_failure(names, draws))
        if draws.ess.min() < _MIN_ESS_PER_DRAW * chain_count * draw_count:
            sampler.trajectory_length = min(
                sampler.trajectory_length * _TRAJECTORY_GROWTH, _MAX_TRAJECTORY_LENGTH
            )
        draw_count = min(round(draw_count * _DRAW_COUNT_GROWTH), max_draw_count)


def _format_convergence_failure(names: list[str], draws: PosteriorDraws) -> str:
    worst_index = int(np.nan_to_num(draws.rhat, nan=np.inf).argmax())
    return (
        f"MCMC did not converge in {draws.values.shape[2]:,} draws per chain: "
        f"{names[worst_index]} has R-hat {draws.rhat[worst_index]:.3f} (must be below {MAX_RHAT}), "
        f"and the minimum effective sample size is {draws.ess.min():.0f} (must be above "
        f"{MIN_ESS}). No bank was created. Increase most_draws (--most-draws), collect more "
        "answers, simplify the model, or use the method em"
    )
