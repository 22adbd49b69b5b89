"""Comparison of banks by the likelihood of held-out examinees."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from diagnose.calibration.estimators import em
from diagnose.calibration.estimators.starts import (
    DEFAULT_START_COUNT,
    find_best_mode,
    has_symmetric_start,
)
from diagnose.calibration.likelihood.kernel import LikelihoodKernel
from diagnose.calibration.likelihood.probabilities import ResponseProbabilities
from diagnose.calibration.parameterization.registry import (
    build_parameterization,
    check_uncalibrated,
)
from diagnose.engine.responses import Responses
from diagnose.errors import CalibrationError
from diagnose.models.bank import Bank
from diagnose.numerics.arrays import FloatArray, IntArray
from diagnose.studies.executors import limit_blas_threads
from diagnose.validation import make_integer_validator, validate_seed

_MIN_FOLD_COUNT = 2


def cross_validate(
    banks: Mapping[str, Bank], responses: Responses, *, folds: int = 10, seed: int = 0
) -> list[dict[str, Any]]:
    """Compare banks by the log-likelihood of held-out examinees.

    Each fold is fitted by EM with the bank's unscaled priors.

    Args:
        banks: Banks by name, each with the observables of `responses.bank`.
        responses: The recorded answers.
        folds: Number of folds; at least 2, and reduced to the number of examinees.
        seed: Seed of the assignment to folds.

    Returns:
        A row for each bank, best first: `bank`, `loglik`, `gap` (the difference from the best)
        and `gap_se` (its standard error, paired by examinee).

    Raises:
        CalibrationError: There are fewer than 2 examinees or no answers, or a bank is
            calibrated, or has other observables or no parameterization.
    """
    fold_count = min(make_integer_validator(_MIN_FOLD_COUNT)(folds, "folds"), len(responses))
    if fold_count < _MIN_FOLD_COUNT:
        raise CalibrationError(
            f"Cross-validation requires at least {_MIN_FOLD_COUNT} examinees, got {len(responses)}"
        )
    rng = np.random.default_rng(validate_seed(seed) % 2**64)
    fold_indices = rng.permutation(len(responses)) % fold_count
    item_ids = {item.id for item in responses.bank.observables}
    scores = {}
    for name, bank in banks.items():
        check_uncalibrated(bank)
        if differing_ids := item_ids ^ {item.id for item in bank.observables}:
            raise CalibrationError(
                f"Banks must have the same items to be compared, but {name!r} differs in "
                f"{min(differing_ids)!r}"
            )
        scores[name] = _score_held_out(responses.align_to_bank(bank), fold_indices)
    ranked_names = sorted(scores, key=lambda name: -scores[name].sum())
    rows = []
    for name in ranked_names:
        gaps = scores[name] - scores[ranked_names[0]]
        rows.append(
            {
                "bank": name,
                "loglik": float(scores[name].sum()),
                "gap": float(gaps.sum()),
                "gap_se": float(gaps.std(ddof=1) * math.sqrt(len(gaps))),
            }
        )
    return rows


def _score_held_out(responses: Responses, fold_indices: IntArray) -> FloatArray:
    """Return each examinee's log-likelihood under a fit to the other folds."""
    parameterization = build_parameterization(responses)
    parameters = parameterization.parameters
    kernel = LikelihoodKernel(parameterization, responses)
    start_count = DEFAULT_START_COUNT if has_symmetric_start(kernel) else 1
    scores = np.zeros(len(responses))
    for fold_index in np.unique(fold_indices):
        is_held_out = fold_indices == fold_index
        kernel.pattern_weights = np.bincount(kernel.pattern_indices, ~is_held_out).astype(float)
        with limit_blas_threads():
            mode = find_best_mode(kernel, em.EmSettings(parameters.prior_counts), start_count, 0)
        probabilities = ResponseProbabilities(parameters, mode.values).cell_probabilities
        scores[is_held_out] = kernel.compute_examinee_log_likelihoods(probabilities)[is_held_out]
    return scores
