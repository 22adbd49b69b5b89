"""Posterior predictive checks of examinees, items and pairs of items.

Each `p` is the proportion of replicated data sets whose discrepancy is at least that of the
recorded answers, so a small `p` indicates misfit. Mislevy et al. report their invented response
pattern in the same direction.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from attrs import frozen

from diagnose.calibration.likelihood.kernel import LikelihoodKernel
from diagnose.calibration.model_checks.keys import find_key_warnings
from diagnose.calibration.model_checks.posterior_predictive import ReplicateBatch, sample_replicates
from diagnose.calibration.model_checks.suspected_keys import KeyWarning
from diagnose.calibration.parameterization.base import ObservableCells
from diagnose.calibration.parameterization.parameters import ParameterValues
from diagnose.engine.responses import Responses
from diagnose.numerics.arrays import FloatArray, IntArray

MAX_EXAMINEE_COUNT = 5_000
"""Larger samples are checked on a random subsample of this size."""
MAX_PAIRED_COUNT = 200
"""Pairs are checked among this many observables, those with the most answers."""
SIGNIFICANCE_LEVEL = 0.05
"""For each examinee, and for all pairs together."""
ITEM_SIGNIFICANCE_LEVEL = 0.01

_MAX_JOINT_CELLS = 25_000_000
"""The subsample is smaller if its posteriors would have more entries than this."""
_BUDGET_NANOSECONDS = 3e8
_ANSWER_COST_NANOSECONDS = 100
_MIN_DRAW_COUNT = 100
_MAX_DRAW_COUNT = 4_000
_PAIR_DRAW_RATIO = 4
"""The pairs need only a mean over the draws, and not a tail, so one draw in this many."""
_DISCREPANCY_TOLERANCE = 1e-6


@frozen
class FitStatistic:
    """The p-value of one examinee or item, and whether it is below the significance level."""

    name: str
    p: float
    flagged: bool


@frozen
class DependentPair:
    """Two observables whose residuals are more correlated than the model predicts."""

    first: str
    second: str
    correlation: float
    p: float


@frozen
class Criticism:
    """The results of the model checks.

    Attributes:
        draws: Number of replicated data sets.
        persons: Every checked examinee, in order.
        items: Every answered observable.
        pairs: The significant pairs, by ascending `p`.
        keys: The options that contradict their item's keys.
    """

    draws: int
    persons: list[FitStatistic]
    items: list[FitStatistic]
    pairs: list[DependentPair]
    keys: list[KeyWarning]

    @property
    def flagged_persons(self) -> list[FitStatistic]:
        """The misfitting examinees, by ascending `p`."""
        return sorted((fit for fit in self.persons if fit.flagged), key=lambda fit: fit.p)

    @property
    def flagged_items(self) -> list[FitStatistic]:
        """The misfitting observables, in the order of `items`."""
        return [fit for fit in self.items if fit.flagged]


class _Discrepancies(NamedTuple):
    """Statistics by [draw, examinee] and by [observable, draw]."""

    persons: FloatArray
    items: FloatArray


class _DiscrepancyCalculator:
    """Discrepancies over the recorded answers; arrays are indexed [observable, draw, examinee]."""

    def __init__(self, observables: Sequence[ObservableCells], codes: IntArray) -> None:
        self._is_answered = codes >= 0
        self._recorded_answers = codes.clip(0)
        self._graded_indices = np.flatnonzero([o.is_graded for o in observables])
        self._option_scores = _build_option_scores(observables)
        answer_counts = self._is_answered.sum((1, 2))
        self.paired_indices = np.sort(np.argsort(-answer_counts, kind="stable")[:MAX_PAIRED_COUNT])

    def iter_discrepancies(self, batch: ReplicateBatch) -> Iterator[_Discrepancies]:
        """Yield the discrepancies of the recorded answers, and then of the replicated answers."""
        shape = batch.answers.shape
        flat_indices = np.arange(batch.answers.size).reshape(shape)
        graded = self._graded_indices
        expected_ranks = np.einsum(
            "oj,ojdn->jdn", self._option_scores[:, graded], batch.probabilities[:, graded]
        )
        # Missing answers are counted in an extra last state, which the chi-square omits.
        state_count = int(batch.states.max()) + 2
        table_shape = (*shape[:2], state_count)
        table_size = math.prod(table_shape)
        table_offsets = np.arange(0, table_size, state_count).reshape(*shape[:2], 1)
        bins = table_offsets + np.where(self._is_answered, batch.states, state_count - 1)
        expected_counts = np.stack(
            [np.bincount(bins.ravel(), row.ravel(), table_size) for row in batch.probabilities]
        ).reshape(-1, *table_shape)

        for answers in (np.broadcast_to(self._recorded_answers, shape), batch.answers):
            indices = answers * answers.size
            indices += flat_indices
            residuals = 1 - batch.probabilities.take(indices)
            residuals[graded] = answers[graded] - expected_ranks
            residuals *= self._is_answered
            np.multiply(answers, table_size, out=indices)
            indices += bins
            yield _Discrepancies(
                np.einsum("jdn,jdn->dn", residuals, residuals),
                _compute_chi_square(indices, expected_counts),
            )

    def sum_pair_moments(self, batch: ReplicateBatch) -> FloatArray:
        """Return sums of r_i r_j, and of r_i^2 var_j, over the recorded answers' residuals."""
        indices = self.paired_indices
        option_scores = self._option_scores[:, indices]
        probabilities = batch.probabilities[:, indices]
        means = np.einsum("oj,ojdn->jdn", option_scores, probabilities)
        variances = np.einsum("oj,ojdn->jdn", option_scores**2, probabilities) - means**2
        scores = option_scores[
            self._recorded_answers[indices], np.arange(len(indices))[:, None, None]
        ]
        residuals, variances = (
            np.where(self._is_answered[indices], values, 0).reshape(len(indices), -1)
            for values in (scores - means, variances)
        )
        return np.stack([residuals @ residuals.T, residuals**2 @ variances.T])


def criticize_model(
    kernel: LikelihoodKernel, responses: Responses, values: ParameterValues, seed: int
) -> Criticism:
    """Compare the recorded answers with replicates from the posterior predictive distribution.

    Args:
        kernel: The likelihood of `responses`.
        responses: The recorded answers.
        values: Posterior draws, one per column.
        seed: Seed of the subsample and the replicates.
    """
    rng = np.random.default_rng([seed, 1])
    max_count = min(MAX_EXAMINEE_COUNT, _MAX_JOINT_CELLS // kernel.parameterization.joint_size)
    if len(responses) > max_count:
        subsample = np.sort(rng.choice(len(responses), max_count, replace=False))
        responses = responses.take_examinees(subsample)
        kernel = LikelihoodKernel(kernel.parameterization, responses)
    observables = kernel.parameterization.all_observables
    item_ids = [observable.item.id for observable in observables]
    codes = np.hstack(kernel.block_codes)[kernel.pattern_indices].T.astype(np.intp)[:, None]
    calculator = _DiscrepancyCalculator(observables, codes)
    paired_ids = [item_ids[index] for index in calculator.paired_indices]
    draw_cost = codes.size * _ANSWER_COST_NANOSECONDS + kernel.cost_nanoseconds
    draw_count = int(np.clip(_BUDGET_NANOSECONDS // draw_cost, _MIN_DRAW_COUNT, _MAX_DRAW_COUNT))

    person_exceedances = np.zeros(len(responses))
    item_exceedances = np.zeros(len(observables))
    pair_sums = np.zeros((2, len(paired_ids), len(paired_ids)))
    pair_draw_count = 0
    for batch in sample_replicates(kernel, values, draw_count, rng):
        recorded, replicate = calculator.iter_discrepancies(batch)
        person_exceedances += (replicate.persons >= recorded.persons - _DISCREPANCY_TOLERANCE).sum(
            0
        )
        item_exceedances += (replicate.items >= recorded.items - _DISCREPANCY_TOLERANCE).sum(1)
        if pair_draw_count < draw_count // _PAIR_DRAW_RATIO:
            pair_sums += calculator.sum_pair_moments(batch)
            pair_draw_count += batch.answers.shape[1]
    return Criticism(
        draw_count,
        _flag_misfits(responses.examinees, person_exceedances / draw_count, SIGNIFICANCE_LEVEL),
        _flag_misfits(item_ids, item_exceedances / draw_count, ITEM_SIGNIFICANCE_LEVEL),
        _find_dependent_pairs(paired_ids, pair_sums / pair_draw_count),
        find_key_warnings(kernel, responses, values),
    )


def _build_option_scores(observables: Sequence[ObservableCells]) -> FloatArray:
    """Score each [option, observable]: by rank if graded or none is correct, else as 0 or 1."""
    max_option_count = max(len(observable.cells) for observable in observables)
    scores = np.zeros((max_option_count, len(observables)), np.float32)
    for index, observable in enumerate(observables):
        is_correct = [option.correct for option in observable.item.options]
        if observable.is_graded or not any(is_correct):
            scores[: len(is_correct), index] = np.arange(len(is_correct))
        else:
            scores[: len(is_correct), index] = is_correct
    return scores


def _compute_chi_square(bins: IntArray, expected_counts: FloatArray) -> FloatArray:
    """Count `bins` by [option, observable, draw, state], and test all but the last state."""
    counts = np.bincount(bins.ravel(), minlength=expected_counts.size)
    terms = (counts.reshape(expected_counts.shape) - expected_counts) ** 2 / (expected_counts + 1)
    return np.asarray(terms[..., :-1].sum((0, 3)))


def _flag_misfits(
    names: Sequence[str], p_values: FloatArray, significance_level: float
) -> list[FitStatistic]:
    return [
        FitStatistic(name, p_value, flagged=p_value < significance_level)
        for name, p_value in zip(names, p_values.tolist(), strict=True)
    ]


def _find_dependent_pairs(item_ids: Sequence[str], moments: FloatArray) -> list[DependentPair]:
    """Test each pair's sum of residual products, with a Bonferroni correction.

    The later answer's residual has mean zero given the earlier one, even if that chose the item. So
    the sum is a martingale, and Bernstein's inequality bounds its tail however few terms it has.
    """
    products, variances = moments
    sums = products.clip(0)
    p_values = np.exp(-(sums**2) / (2 * (np.maximum(variances, variances.T) + sums / 3) + 1e-9))
    norms = np.sqrt(np.diag(products) + 1e-9)
    correlations = products / norms[:, None] / norms
    is_significant = p_values < SIGNIFICANCE_LEVEL / max(math.comb(len(item_ids), 2), 1)
    pairs = [
        DependentPair(item_ids[i], item_ids[j], float(correlations[i, j]), float(p_values[i, j]))
        for i, j in np.argwhere(np.triu(is_significant, 1)).tolist()
    ]
    return sorted(pairs, key=lambda pair: pair.p)
