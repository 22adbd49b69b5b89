"""Prior and posterior summaries of parameters and examinees (Mislevy et al., Tables 6 to 8)."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from attrs import frozen
from scipy.special import ndtr

from diagnose.calibration.estimators.mcmc import PosteriorDraws, compute_reported_values
from diagnose.calibration.likelihood.averaging import (
    average_posteriors,
    build_projection,
)
from diagnose.calibration.likelihood.kernel import LikelihoodKernel
from diagnose.calibration.likelihood.probabilities import ResponseProbabilities
from diagnose.calibration.parameterization.base import Parameterization, WeightedSum
from diagnose.calibration.parameterization.parameters import ParameterSet, ParameterValues
from diagnose.numerics.arrays import FloatArray

_INTERVAL_QUANTILES = (0.05, 0.95)
_MIN_SD = 1e-4


@frozen
class ParameterSummary:
    """The prior and the posterior of one parameter. A field that the method lacks is None.

    Attributes:
        name: The parameter's name, such as `guess[q1]`.
        prior_mean: Prior mean.
        prior_sd: Prior standard deviation.
        mean: Posterior mean, or the EM estimate.
        sd: Posterior standard deviation, or the standard error of a maximum-likelihood estimate.
        low: Lower end of the central 90% interval.
        high: Upper end of the central 90% interval.
        gain: Percentage increase in precision from the prior to the posterior.
        ess: Bulk effective sample size.
        rhat: Rank-normalized split R-hat.
    """

    name: str
    prior_mean: float
    prior_sd: float
    mean: float
    sd: float | None = None
    low: float | None = None
    high: float | None = None
    gain: float | None = None
    ess: float | None = None
    rhat: float | None = None


class ExamineeColumn(NamedTuple):
    """One statistic of every examinee.

    Attributes:
        skill_id: The skill that the statistic describes, or None for the profile.
        statistic: For a skill, "prior_mean", "prior_sd", "mean", "sd" or "gain" of its 1-based
            level. For the profile, "leader" or "probability".
        values: The value for each examinee.
    """

    skill_id: str | None
    statistic: str
    values: list[Any]

    @property
    def json_key(self) -> str:
        """The column's key in `Calibration.examinees`."""
        return self.statistic if self.skill_id is None else f"{self.skill_id}_{self.statistic}"


def summarize_parameters(
    parameterization: Parameterization,
    values: ParameterValues,
    draws: PosteriorDraws | None,
    standard_errors: FloatArray | None = None,
) -> list[ParameterSummary]:
    """Summarize each value of `compute_reported_values`.

    Args:
        parameterization: The model.
        values: Posterior draws, one per column, or the EM estimate.
        draws: The convergence diagnostics, or None after EM.
        standard_errors: Those of maximum-likelihood estimates, with NaN where there is none.
    """
    prior_means, prior_variances = _compute_prior_moments(parameterization.parameters)
    # The derived values are products of independent factors, so their means are exact.
    names, reported_means = compute_reported_values(parameterization, prior_means)
    _, reported_variances = compute_reported_values(parameterization, prior_variances)
    derived_values = parameterization.derived_values.values()
    for index, factors in enumerate(derived_values, len(names) - len(derived_values)):
        reported_variances[index] = _compute_product_variance(parameterization.parameters, factors)
    prior_sds = np.sqrt(reported_variances[:, 0])
    _, samples = compute_reported_values(parameterization, values)
    columns = [reported_means[:, 0], prior_sds, samples.mean(1)]
    if draws is not None:
        sds = samples.std(1, ddof=1)
        lows, highs = np.quantile(samples, _INTERVAL_QUANTILES, axis=1)
        gains = _compute_precision_gain(prior_sds, sds)
        columns += [sds, lows, highs, gains, draws.ess, draws.rhat]
    rows = np.transpose(columns).tolist()
    if standard_errors is not None:
        for row, error in zip(rows, standard_errors.tolist(), strict=True):
            row.append(None if math.isnan(error) else error)
    return [ParameterSummary(name, *row) for name, row in zip(names, rows, strict=True)]


def select_largest_shifts(
    summaries: Sequence[ParameterSummary], max_count: int
) -> list[ParameterSummary]:
    """Return the `max_count` parameters that moved by the most prior SDs, in their given order."""
    shifts = np.array([abs(s.mean - s.prior_mean) / s.prior_sd for s in summaries])
    return [summaries[index] for index in np.sort(np.argsort(-shifts)[:max_count]).tolist()]


def summarize_examinees(kernel: LikelihoodKernel, values: ParameterValues) -> list[ExamineeColumn]:
    """Summarize each examinee's level of each skill, or else the most probable profile.

    Args:
        kernel: The likelihood of the recorded answers.
        values: Posterior draws, one per column, or the EM estimate.
    """
    parameterization = kernel.parameterization
    projection = build_projection(parameterization)
    posterior = average_posteriors(kernel, values, projection)

    def make_column(skill_id: str | None, statistic: str, by_pattern: Any) -> ExamineeColumn:
        return ExamineeColumn(skill_id, statistic, by_pattern[kernel.pattern_indices].tolist())

    if not parameterization.skill_ids:
        leaders = np.array(parameterization.profile_names)[posterior.argmax(0)]
        return [
            make_column(None, "leader", leaders),
            make_column(None, "probability", posterior.max(0)),
        ]
    prior_means, _ = _compute_prior_moments(parameterization.parameters)
    probabilities = ResponseProbabilities(parameterization.parameters, prior_means)
    prior_joint = kernel.compute_prior_joint(probabilities.cell_probabilities)
    prior = np.broadcast_to(np.tensordot(projection, prior_joint, (0, 0)), posterior.shape)
    columns = []
    for skill_index, skill_id in enumerate(parameterization.skill_ids):
        prior_mean, prior_sd = _compute_level_moments(prior[skill_index])
        mean, sd = _compute_level_moments(posterior[skill_index])
        columns += [
            make_column(skill_id, "prior_mean", prior_mean),
            make_column(skill_id, "prior_sd", prior_sd),
            make_column(skill_id, "mean", mean),
            make_column(skill_id, "sd", sd),
            make_column(skill_id, "gain", _compute_precision_gain(prior_sd, sd)),
        ]
    return columns


def _compute_prior_moments(parameters: ParameterSet) -> tuple[ParameterValues, ParameterValues]:
    """Return the prior means and variances. A positive coefficient's normal is truncated at 0."""
    concentrations = parameters.sum_by_simplex(parameters.prior_counts)
    shares = parameters.prior_counts / concentrations
    z_scores = parameters.prior_means / parameters.prior_sds
    densities = np.exp(-(z_scores**2) / 2) / np.sqrt(2 * np.pi)
    inverse_mills_ratios = np.where(
        parameters.is_positive[:, None], densities / ndtr(z_scores.clip(0)), 0
    )
    means = parameters.prior_means + parameters.prior_sds * inverse_mills_ratios
    variance_ratios = 1 - inverse_mills_ratios * (inverse_mills_ratios + z_scores)
    return (
        ParameterValues(shares, means),
        ParameterValues(
            shares * (1 - shares) / (concentrations + 1), parameters.prior_sds**2 * variance_ratios
        ),
    )


def _compute_product_variance(parameters: ParameterSet, factors: Sequence[WeightedSum]) -> float:
    """Return the prior variance of a product of weighted sums of independent Dirichlet vectors."""
    concentrations = parameters.sum_by_simplex(parameters.prior_counts)[:, 0]
    product_mean = 1.0
    product_variance = 0.0
    for share_indices, weights in factors:
        concentration = concentrations[share_indices[0]]
        shares = parameters.prior_counts[share_indices, 0] / concentration
        mean = float(shares @ weights)
        variance = float(shares @ weights**2 - mean**2) / (concentration + 1)
        product_variance = product_variance * (variance + mean**2) + product_mean**2 * variance
        product_mean *= mean
    return product_variance


def _compute_level_moments(probabilities: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the mean and the SD of the 1-based level, from probabilities [level, pattern]."""
    ranks = np.arange(1, len(probabilities) + 1)
    mean = ranks @ probabilities
    return mean, np.sqrt(np.maximum(ranks**2 @ probabilities - mean**2, 0))


def _compute_precision_gain(prior_sd: FloatArray, posterior_sd: FloatArray) -> FloatArray:
    """Return the percentage increase in precision (Mislevy et al., section 5.2)."""
    return np.asarray(100 * ((prior_sd / np.maximum(posterior_sd, _MIN_SD)) ** 2 - 1))
