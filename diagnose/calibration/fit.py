"""Calibration of a bank."""

import functools
import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from diagnose.calibration.estimators import em, mcmc
from diagnose.calibration.estimators.information import compute_standard_errors
from diagnose.calibration.estimators.starts import (
    DEFAULT_START_COUNT,
    find_best_mode,
    has_symmetric_start,
)
from diagnose.calibration.likelihood.kernel import LikelihoodKernel
from diagnose.calibration.likelihood.probabilities import ResponseProbabilities
from diagnose.calibration.model_checks.absolute_fit import AbsoluteFit, add_m2, assess_absolute_fit
from diagnose.calibration.model_checks.criticism import Criticism, criticize_model
from diagnose.calibration.model_checks.qmatrix import QMatrixAdvice, validate_qmatrix
from diagnose.calibration.model_checks.reliability import Reliability, estimate_reliabilities
from diagnose.calibration.parameterization.base import Estimates
from diagnose.calibration.parameterization.parameters import ParameterValues
from diagnose.calibration.parameterization.registry import (
    build_parameterization,
    check_uncalibrated,
    count_answers,
)
from diagnose.calibration.summaries import (
    ExamineeColumn,
    ParameterSummary,
    summarize_examinees,
    summarize_parameters,
)
from diagnose.engine.responses import Responses
from diagnose.errors import CalibrationError
from diagnose.html_table import render_html_table
from diagnose.models.bank import UNSOUND_SUFFIX
from diagnose.numerics.arrays import MIN_PROBABILITY
from diagnose.studies.executors import limit_blas_threads
from diagnose.validation import make_integer_validator, validate_seed

_METHODS = ("mcmc", "em", "ml")
_MIN_DRAW_COUNT = 8

_LARGE_PARAMETER_COUNT = 500
_LARGE_MODEL_TOLERANCE = 0.01
"""With no prior, a large model's likelihood gains its last 0.1 over dozens of iterations."""


class _Settings(NamedTuple):
    method: str
    seed: int
    max_draw_count: int
    start_count: int | None
    monotone: bool
    progress: mcmc.ProgressCallback


class Calibration:
    """A calibrated bank, with its fit statistics. `calibrate` creates it.

    Attributes:
        bank: The calibrated bank. It stores the posterior means or the EM estimates, and also the
            standard deviation of each slope and intercept, which scoring averages over. If it
            does not reproduce the answers, its `calibrated` says so.
        responses: The answers that were fitted.
        method: "mcmc", "em" or "ml".
        loglik: Log-likelihood of `responses` under the answered items of `bank`, with each slope
            and intercept at its mean.
        free_parameter_count: Number of free parameters.
        iteration_count: The iterations in which EM converged; for MCMC, to its starting point.
        unanswered: Ids of the observables that have no answers, and are unchanged in `bank`.
        coefficient_names: Names of the slopes and intercepts. Other parameters are probabilities.
        draws: The posterior draws, or None after EM.
    """

    def __init__(self, responses: Responses, settings: _Settings) -> None:
        check_uncalibrated(responses.bank)
        self.responses = responses
        self.method = settings.method
        self._settings = settings
        answer_counts = count_answers(responses)
        self.unanswered = [item_id for item_id, count in answer_counts.items() if not count]
        parameterization = build_parameterization(responses)
        parameters = parameterization.parameters
        self._kernel = LikelihoodKernel(parameterization, responses)
        _check_answers_possible(self._kernel, responses)

        mode = self._find_mode()
        self.iteration_count = mode.iteration_count
        self._values = mode.values
        coefficient_sds = mode.coefficient_sds
        self.draws: mcmc.PosteriorDraws | None = None
        if self.method == "mcmc":
            float32_kernel = LikelihoodKernel(parameterization, responses, np.float32)
            self.draws = mcmc.sample_posterior(
                float32_kernel,
                mode.values,
                settings.seed,
                settings.max_draw_count,
                settings.progress,
            )
            self._values = self.draws.parameter_values
            coefficient_sds = self._values.coefficients.std(1)

        means = self._values.average_chains()
        self.loglik = self._compute_loglik(means)
        self.free_parameter_count = parameters.free_parameter_count
        self.coefficient_names = {coefficient.name for coefficient in parameters.coefficients}
        estimates = Estimates(means.shares[:, 0], means.coefficients[:, 0], coefficient_sds)
        bank = parameterization.build_bank(estimates)
        self._margins = assess_absolute_fit(self._kernel, responses, means, bank)
        origin = f"by {self.method.upper()} on the answers of {len(responses):,} examinees"
        if self._margins and not self._margins.is_sound:
            origin += UNSOUND_SUFFIX
        self.bank = attrs.evolve(bank, calibrated=origin)

    def _find_mode(self) -> em.PosteriorMode:
        """Run EM under the method's prior."""
        _, seed, _, start_count, monotone, _ = self._settings
        parameters = self._kernel.parameterization.parameters
        if self.method == "ml":
            settings = em.EmSettings.for_maximum_likelihood(parameters, monotone=monotone)
        elif self.method == "em":
            settings = em.EmSettings(em.scale_prior_counts(parameters), monotone=monotone)
        else:
            settings = em.EmSettings(parameters.prior_counts)
        if start_count is None:
            needs_starts = self.method == "ml" or has_symmetric_start(self._kernel)
            start_count = DEFAULT_START_COUNT if needs_starts else 1
        mode = find_best_mode(self._kernel, settings, start_count, seed)
        if not mode.has_converged and self.method != "mcmc":
            raise CalibrationError(
                f"EM did not converge in {em.MAX_ITERATIONS:,} iterations. No bank was "
                "created. Simplify the model, or collect more answers"
            )
        return mode

    def _compute_loglik(self, values: ParameterValues) -> float:
        parameters = self._kernel.parameterization.parameters
        probabilities = ResponseProbabilities(parameters, values).cell_probabilities
        return float(self._kernel.compute_examinee_log_likelihoods(probabilities).sum())

    @functools.cached_property
    def max_loglik(self) -> float:
        """The maximum log-likelihood nearest to the estimates, with no prior."""
        if self.method == "ml":
            return self.loglik
        parameters = self._kernel.parameterization.parameters
        settings = em.EmSettings.for_maximum_likelihood(
            parameters, monotone=self._settings.monotone
        )
        is_large = self.free_parameter_count > _LARGE_PARAMETER_COUNT
        tolerance = _LARGE_MODEL_TOLERANCE if is_large else em.TOLERANCE
        start = self._values.average_chains()
        with limit_blas_threads():
            mode = em.find_posterior_mode(self._kernel, settings, start, tolerance=tolerance)
            return max(self._compute_loglik(mode.values), self.loglik)

    @property
    def aic(self) -> float:
        """The Akaike information criterion, from `max_loglik`."""
        return 2 * self.free_parameter_count - 2 * self.max_loglik

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, from `max_loglik`."""
        return math.log(len(self.responses)) * self.free_parameter_count - 2 * self.max_loglik

    @functools.cached_property
    def fit(self) -> AbsoluteFit | None:
        """The predicted against the observed margins, or None if they are not comparable."""
        if self._margins is None:
            return None
        with limit_blas_threads():
            return add_m2(
                self._margins, self._kernel, self.responses, self._values.average_chains()
            )

    @functools.cached_property
    def reliabilities(self) -> list[Reliability]:
        """The classification accuracy and consistency of each skill or hypothesis."""
        with limit_blas_threads():
            return estimate_reliabilities(self._kernel, self._values)

    @functools.cached_property
    def qmatrix(self) -> list[QMatrixAdvice]:
        """The skills and the rule that the answers suggest for each Q-matrix item."""
        with limit_blas_threads():
            return validate_qmatrix(self._kernel, self._values)

    def __repr__(self) -> str:
        return f"<Calibration of {self.bank.name!r} {self.bank.calibrated}>"

    def _repr_html_(self) -> str:
        rows = [
            attrs.asdict(summary, filter=lambda _, value: value is not None)
            for summary in self.primary_parameters
        ]
        return render_html_table(f"{self.bank.name}, calibrated {self.bank.calibrated}", rows)

    @functools.cached_property
    def parameters(self) -> list[ParameterSummary]:
        """The prior and the posterior of each parameter (Mislevy et al., Tables 6 and 7)."""
        errors = None
        if self.method == "ml":
            with limit_blas_threads():
                errors = compute_standard_errors(self._kernel, self._values)
        return summarize_parameters(self._kernel.parameterization, self._values, self.draws, errors)

    @property
    def primary_parameters(self) -> list[ParameterSummary]:
        """The `parameters` for a brief listing: no option pulls or large skill distribution."""
        secondary_names = self._kernel.parameterization.secondary_names
        return [summary for summary in self.parameters if summary.name not in secondary_names]

    @functools.cached_property
    def examinee_columns(self) -> list[ExamineeColumn]:
        """The statistics in `examinees`, by column."""
        with limit_blas_threads():
            return summarize_examinees(self._kernel, self._values)

    @functools.cached_property
    def examinees(self) -> list[dict[str, Any]]:
        """The prior and the posterior of each examinee (Mislevy et al., Table 8)."""
        columns: dict[str, Any] = {"examinee": self.responses.examinees}
        columns |= {column.json_key: column.values for column in self.examinee_columns}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    @functools.cached_property
    def criticism(self) -> Criticism:
        """Posterior predictive checks of the examinees, items, item pairs and keys."""
        with limit_blas_threads():
            return criticize_model(self._kernel, self.responses, self._values, self._settings.seed)

    def to_dict(self) -> dict[str, Any]:
        """Return everything but the bank and the draws, as JSON-serializable data."""
        return {
            "method": self.method,
            "loglik": self.loglik,
            "max_loglik": self.max_loglik,
            "free": self.free_parameter_count,
            "aic": self.aic,
            "bic": self.bic,
            "unanswered": self.unanswered,
            "parameters": [attrs.asdict(summary) for summary in self.parameters],
            "examinees": self.examinees,
            "fit": self.fit and self.fit.to_dict(),
            "reliabilities": [attrs.asdict(entry) for entry in self.reliabilities],
            "qmatrix": [advice.to_dict() for advice in self.qmatrix],
            "divergences": self.draws.divergence_count if self.draws else None,
            "criticism": attrs.asdict(self.criticism),
        }


def calibrate(
    responses: Responses,
    method: str = "mcmc",
    *,
    seed: int = 0,
    most_draws: int = mcmc.DEFAULT_MAX_DRAW_COUNT,
    starts: int | None = None,
    monotone: bool = False,
    progress: mcmc.ProgressCallback | None = None,
) -> Calibration:
    """Estimate the parameters of `responses.bank`, with the bank as written as the prior.

    Args:
        responses: The recorded answers.
        method: "mcmc", "em", or "ml" for maximum likelihood, in any case.
        seed: Seed of the sampler and of the model checks.
        most_draws: Maximum number of MCMC draws per chain; at least 8.
        starts: The number of starting points. The default is 4 for "ml" and for a bank whose states
            start out equal, and otherwise 1.
        monotone: Whether a further skill may never lower the probability of a correct answer to a
            Q-matrix item. It requires "em" or "ml".
        progress: Called with (completed, total) after each MCMC transition.

    Returns:
        The calibrated bank, with its fit statistics.

    Raises:
        CalibrationError: `method` is unknown, the bank is calibrated or has no parameterization,
            there are no answers, some have probability 0, or the fit did not converge.
    """
    normalized_method = str(method).casefold()
    if normalized_method not in _METHODS:
        raise CalibrationError(f"method must be mcmc, em or ml, got {method!r}")
    seed = validate_seed(seed) % 2**64
    max_draw_count = make_integer_validator(_MIN_DRAW_COUNT)(most_draws, "most_draws")
    start_count = None if starts is None else make_integer_validator(1, 1000)(starts, "starts")
    if monotone and normalized_method == "mcmc":
        raise CalibrationError("monotone requires the method em or ml, got mcmc")
    settings = _Settings(
        normalized_method, seed, max_draw_count, start_count, monotone, progress or _ignore_progress
    )
    with limit_blas_threads():
        return Calibration(responses, settings)


def _check_answers_possible(kernel: LikelihoodKernel, responses: Responses) -> None:
    """Reject answers that require a probability which the bank fixes at 0."""
    parameters = kernel.parameterization.parameters
    probabilities = ResponseProbabilities(parameters, parameters.initial_values).cell_probabilities
    is_possible = probabilities > MIN_PROBABILITY
    support = np.where(is_possible, 1, MIN_PROBABILITY)
    _, *log_tables = kernel.tables.compute_log_entries(support)
    if all(table.min() > math.log(MIN_PROBABILITY) / 2 for table in log_tables):
        return
    log_support = kernel.compute_examinee_log_likelihoods(support)
    impossible_indices = np.flatnonzero(log_support < math.log(MIN_PROBABILITY) / 2)
    if len(impossible_indices):
        raise CalibrationError(
            f"No hypothesis allows the answers of {responses.examinees[impossible_indices[0]]!r}; "
            "check them, or give the bank's zero-probability options a small positive probability"
        )


def _ignore_progress(completed: int, total: int) -> None:
    pass
