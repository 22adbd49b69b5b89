"""Whether a fitted bank reproduces its data: the score distribution, SRMSR and M2.

These compare the margins of right and wrong answers, so they need complete answer sheets. On an
adaptive log the items given depend on the answers, and the margins are not the model's.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from attrs import asdict, evolve, frozen
from scipy.special import chdtrc

from diagnose.calibration.estimators.information import STEP, iter_perturbed_values
from diagnose.calibration.likelihood.kernel import LikelihoodKernel
from diagnose.calibration.likelihood.probabilities import ResponseProbabilities
from diagnose.calibration.parameterization.parameters import ParameterValues
from diagnose.engine.responses import Responses
from diagnose.models.bank import Bank
from diagnose.numerics.arrays import BoolArray, FloatArray, IntArray
from diagnose.schema.answers import RIGHT, find_answered
from diagnose.studies.response_sampling import draw_responses

MAX_M2_ITEM_COUNT = 50
MAX_ITEM_COUNT = 500

_MIN_COMPLETE_SHARE = 0.8
_MIN_EXAMINEE_COUNT = 10
_SIMULATED_COUNT = 20_000
_CLASS_BLOCK_SIZE = 1024
_MAX_MISFIT = 0.1
"""The largest SRMSR and score distribution gap of a sound bank, before sampling error."""


@frozen
class AbsoluteFit:
    """Predicted against observed margins, over the examinees who answered every item.

    Attributes:
        examinees: The number of such examinees.
        observed_scores: The share of them with each number correct, from zero.
        predicted_scores: The same under the fitted bank.
        srmsr: The root mean square difference between observed and predicted item correlations.
        m2: Maydeu-Olivares and Joe's limited-information statistic. It is None for contexts, paths,
            networks, over 50 items, or no degrees of freedom.
        m2_df: Its degrees of freedom.
        m2_p: Its p-value.
    """

    examinees: int
    observed_scores: list[float]
    predicted_scores: list[float]
    srmsr: float
    m2: float | None = None
    m2_df: int | None = None
    m2_p: float | None = None

    @property
    def observed_mean(self) -> float:
        """The mean number correct."""
        return float(np.arange(len(self.observed_scores)) @ self.observed_scores)

    @property
    def predicted_mean(self) -> float:
        """The mean number correct under the fitted bank."""
        return float(np.arange(len(self.predicted_scores)) @ self.predicted_scores)

    @property
    def is_sound(self) -> bool:
        """Whether the misfit is small, allowing for sampling error. M2 rejects almost any model."""
        sampling_error = 1 / math.sqrt(self.examinees)
        score_gap = abs(np.cumsum(np.subtract(self.observed_scores, self.predicted_scores))).max()
        is_score_fitted = score_gap <= _MAX_MISFIT + sampling_error
        return bool(is_score_fitted and self.srmsr <= math.hypot(_MAX_MISFIT, 1.5 * sampling_error))

    def to_dict(self) -> dict[str, Any]:
        """Return the fields and the properties, as JSON data."""
        names = "observed_mean", "predicted_mean", "is_sound"
        return asdict(self) | {name: getattr(self, name) for name in names}


class _Mixture(NamedTuple):
    """Classes with independent items: P(correct) as (item, class), and the class weights."""

    p_correct: FloatArray
    weights: FloatArray

    def compute_products(self) -> FloatArray:
        """Return E[x_i x_j], whose diagonal is E[x_i]."""
        products = (self.p_correct * self.weights) @ self.p_correct.T
        np.fill_diagonal(products, self.p_correct @ self.weights)
        return np.asarray(products)

    def compute_score_distribution(self) -> list[float]:
        """Return P(number correct), by the Lord-Wingersky recursion."""
        distribution = np.zeros(len(self.p_correct) + 1)
        for start in range(0, len(self.weights), _CLASS_BLOCK_SIZE):
            classes = slice(start, start + _CLASS_BLOCK_SIZE)
            by_class = np.zeros((len(distribution), len(self.weights[classes])))
            by_class[0] = self.weights[classes]
            for count, p_correct in enumerate(self.p_correct[:, classes], 1):
                gained = by_class[:count] * p_correct
                by_class[:count] -= gained
                by_class[1 : count + 1] += gained
            distribution += by_class.sum(1)
        return list(distribution.tolist())


def assess_absolute_fit(
    kernel: LikelihoodKernel, responses: Responses, values: ParameterValues, bank: Bank
) -> AbsoluteFit | None:
    """Compare the recorded margins with the model's.

    Args:
        kernel: The likelihood of `responses`.
        responses: The recorded answers.
        values: The estimates, as one chain.
        bank: The bank that stores them.

    Returns:
        None if under 80% of the sheets are complete, some item has no correct option, or there are
        too few examinees or items, or over 500 items.
    """
    is_complete, is_used = find_complete_sheets(responses)
    examinee_count = int(is_complete.sum())
    observables = [part for part, used in zip(bank.observables, is_used, strict=True) if used]
    if (
        examinee_count < get_min_complete_count(len(responses))
        or not 1 < len(observables) <= MAX_ITEM_COUNT
        or not all(any(option.correct for option in part.options) for part in observables)
    ):
        return None
    observed = _build_empirical_mixture(_mark_answers(responses)[is_complete][:, is_used])
    if _has_exact_margins(kernel, bank):
        (predicted,) = _compute_mixtures(kernel, values)
    else:
        sheets = draw_responses(bank, _SIMULATED_COUNT)
        predicted = _build_empirical_mixture(_mark_answers(sheets)[:, is_used])
    products = observed.compute_products()
    differences = _compute_correlations(products) - _compute_correlations(
        predicted.compute_products()
    )
    srmsr = math.sqrt(np.mean(differences[np.triu_indices(len(products), 1)] ** 2))
    distributions = observed.compute_score_distribution(), predicted.compute_score_distribution()
    return AbsoluteFit(examinee_count, *distributions, srmsr)


def add_m2(
    fit: AbsoluteFit, kernel: LikelihoodKernel, responses: Responses, values: ParameterValues
) -> AbsoluteFit:
    """Return `fit` with M2, if it is computable. Arguments are as for `assess_absolute_fit`."""
    is_complete, is_used = find_complete_sheets(responses)
    if is_used.sum() > MAX_M2_ITEM_COUNT or not _has_exact_margins(kernel, responses.bank):
        return fit
    answers = _mark_answers(responses)[is_complete][:, is_used].astype(float)
    m2 = _compute_m2(kernel, values, answers.T @ answers / len(answers), len(answers))
    return evolve(fit, m2=m2[0], m2_df=m2[1], m2_p=m2[2]) if m2 else fit


def get_min_complete_count(examinee_count: int) -> int:
    """Return the number of examinees who must have answered every item."""
    return max(_MIN_EXAMINEE_COUNT, math.ceil(round(_MIN_COMPLETE_SHARE * examinee_count, 6)))


def find_complete_sheets(responses: Responses) -> tuple[BoolArray, BoolArray]:
    """Return masks of the examinees who answered each used observable, and of the observables."""
    is_answered = find_answered(responses.codes)
    is_used = np.logical_or.reduce(is_answered)
    return np.logical_and.reduce(is_answered[:, is_used], 1), is_used


def _has_exact_margins(kernel: LikelihoodKernel, bank: Bank) -> bool:
    """Return whether the items are independent given an enumerated state."""
    parameterization = kernel.parameterization
    has_contexts = any(o.cells.shape[1] > 1 for o in parameterization.all_observables)
    has_paths = any(item.paths for item in bank.items)
    return not (parameterization.factor_graph or has_contexts or has_paths)


def _mark_answers(responses: Responses) -> BoolArray:
    is_correct: BoolArray = responses.codes == RIGHT
    for column, part in enumerate(responses.bank.observables):
        codes = [code for code, option in enumerate(part.options) if option.correct]
        is_correct[:, column] |= np.isin(responses.codes[:, column], codes)
    return is_correct


def _build_empirical_mixture(is_correct: BoolArray) -> _Mixture:
    rows = is_correct[:: math.ceil(len(is_correct) / _SIMULATED_COUNT)]
    return _Mixture(rows.T.astype(float), np.full(len(rows), 1 / len(rows)))


def _compute_mixtures(kernel: LikelihoodKernel, values: ParameterValues) -> list[_Mixture]:
    """Return the enumerated states as a mixture, for each chain of `values`."""
    parameterization = kernel.parameterization
    cells = ResponseProbabilities(parameterization.parameters, values).cell_probabilities
    p_correct = np.stack(
        [
            cells[option_cells[[o.correct for o in item.options], 0]].sum(0)[block.local_states]
            for block in parameterization.blocks
            for item, option_cells, _ in block.observables
        ]
    )
    weights = kernel.compute_prior_joint(cells)
    return [_Mixture(p_correct[..., chain], weights[:, chain]) for chain in range(cells.shape[1])]


def _compute_correlations(products: FloatArray) -> FloatArray:
    """Return the items' correlations. Those of an item that nobody or everybody passes are 0."""
    means = np.diag(products)
    sds = np.sqrt(np.maximum(means * (1 - means), 1e-9))
    return np.asarray((products - np.outer(means, means)) / np.outer(sds, sds))


def _compute_m2(
    kernel: LikelihoodKernel, values: ParameterValues, observed: FloatArray, examinee_count: int
) -> tuple[float, int, float] | tuple[()]:
    """Return M2, its degrees of freedom and its p-value (Maydeu-Olivares & Joe, 2006)."""
    (mixture,) = _compute_mixtures(kernel, values)
    pairs = np.triu_indices(len(observed))
    moments = mixture.compute_products()[pairs]
    parameters = kernel.parameterization.parameters
    if parameters.free_parameter_count > 4 * len(moments):
        return ()
    perturbed = [
        shifted.compute_products()[pairs]
        for batch in iter_perturbed_values(parameters, values)
        for shifted in _compute_mixtures(kernel, batch)
    ]
    jacobian = (np.reshape(perturbed, (-1, len(moments))) - moments).T / STEP
    basis, singular_values, _ = np.linalg.svd(jacobian)
    complement = basis[
        :, np.count_nonzero(singular_values > 1e-7 * singular_values.max(initial=0)) :
    ]
    degrees_of_freedom = complement.shape[1]
    if not degrees_of_freedom:
        return ()
    covariance = _compute_second_moments(mixture, *pairs) - np.outer(moments, moments)
    residuals = complement.T @ (observed[pairs] - moments)
    projected = complement.T @ covariance @ complement + 1e-14 * np.eye(degrees_of_freedom)
    statistic = examinee_count * float(residuals @ np.linalg.solve(projected, residuals))
    return statistic, degrees_of_freedom, float(chdtrc(degrees_of_freedom, statistic))


def _compute_second_moments(mixture: _Mixture, first: IntArray, second: IntArray) -> FloatArray:
    """Return E[y_a y_b], where y_a is the product of the answers to `first[a]` and `second[a]`."""
    p_correct, weights = mixture
    # A binary answer equals its square, so an item that occurs twice counts once.
    by_class = np.where((first == second)[:, None], 1, p_correct[second]) * p_correct[first]
    moments = (by_class * weights) @ by_class.T
    for item in range(len(p_correct)):
        members = np.flatnonzero((first == item) | (second == item))
        partners = first[members] + second[members] - item
        others = np.where((partners == item)[:, None], 1, p_correct[partners])
        moments[np.ix_(members, members)] = (others * p_correct[item] * weights) @ others.T
    np.fill_diagonal(moments, by_class @ weights)
    return np.asarray(moments)
