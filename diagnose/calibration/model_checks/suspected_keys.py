"""The test for a wrong answer key, which item analysis and calibration share.

How many choose the key says nothing about it: a hard item's key is seldom chosen too. A key is
suspected only if both of these hold.

1. Another option, the candidate, goes with high scores on the other items more than the key does,
   and the top scorers prefer it.
2. The bank's own model does not explain the item's answers. An adaptive test, or a misconception
   that affects few items, can produce the first pattern under a sound key.
"""

import math
import statistics
from collections import Counter
from functools import cached_property
from typing import Literal

import numpy as np
from attrs import evolve, frozen

from diagnose.calibration.model_checks.item_scores import ItemScores, compute_correlation
from diagnose.engine.responses import Responses
from diagnose.errors import BankError, CalibrationError
from diagnose.models.bank import is_keyless
from diagnose.numerics.arrays import BoolArray, FloatArray, IntArray
from diagnose.schema.answers import ABSENT
from diagnose.schema.items import OTHER_ANSWER
lazy from diagnose.calibration.likelihood.kernel import LikelihoodKernel
lazy from diagnose.calibration.likelihood.probabilities import ResponseProbabilities
lazy from diagnose.calibration.parameterization.base import Parameterization
lazy from diagnose.calibration.parameterization.registry import build_parameterization

FALSE_ALARM_RATE = 0.05
"""The most often that any key of a sound bank is suspected, over all of its items together."""

_MIN_CANDIDATE_COUNT = 5
"""With fewer choosers, the normal approximation to the test statistic is unreliable."""


@frozen
class KeyWarning:
    """An option whose frequency contradicts the item's keys.

    Attributes:
        kind: The suspected fault.
        item: The observable's id.
        option: The option's id.
        share: The proportion of the item's answers that are this option.
        message: A description for the bank's author.
    """

    kind: Literal["wrong key", "missed misconception"]
    item: str
    option: str
    share: float
    message: str


def find_suspected_keys(responses: Responses, item_scores: ItemScores) -> list[KeyWarning]:
    """Return a warning, which names the candidate, for each observable whose key is suspected.

    Args:
        responses: The answers: complete, sparse or adaptive.
        item_scores: The scores of `responses`.
    """
    tested_options = {
        column: option_scores
        for column, option_scores in enumerate(item_scores.option_scores)
        if option_scores is not None and len(item_scores.answers[column].rows)
    }
    candidate_count = sum(np.count_nonzero(scores < 1) for scores in tested_options.values())
    level = FALSE_ALARM_RATE / max(candidate_count, 1)
    model_check = _ModelCheck(responses)
    warnings = []
    for column, option_scores in tested_options.items():
        answers, rest_scores = item_scores.compute_rest_scores(column)
        is_chosen = answers.codes >= 0
        codes = answers.codes[is_chosen]
        rest_scores = rest_scores[is_chosen]
        candidate = _find_candidate(codes, rest_scores, option_scores == 1, level)
        key = int(option_scores.argmax())
        if candidate is not None and model_check.is_contradicted(column, key, candidate, level):
            rows = answers.rows[is_chosen]
            warnings.append(_build_warning(responses, column, rows, rest_scores, key, candidate))
    return warnings


def _find_candidate(
    codes: IntArray, rest_scores: FloatArray, is_key: BoolArray, level: float
) -> int | None:
    """Return the option whose covariance with the rest score most exceeds the key's, if any does.

    The test is one-sided at `level`. A key that itself goes with high scores has no candidate, and
    a candidate must be more popular than the key among the top scorers.
    """

    def compute_z_score(indicator: FloatArray) -> float:
        correlation = compute_correlation(indicator, rest_scores)
        return 0 if correlation is None else correlation * math.sqrt(len(codes) - 1)

    threshold = -statistics.NormalDist().inv_cdf(level)
    key_indicator = is_key[codes].astype(float)
    if len(codes) < _MIN_CANDIDATE_COUNT or compute_z_score(key_indicator) > threshold:
        return None
    top_codes = codes[_find_top_scorers(rest_scores)]
    top_counts = np.bincount(top_codes, minlength=len(is_key))
    is_candidate = top_counts > top_counts[is_key].sum()
    is_candidate &= np.bincount(codes, minlength=len(is_key)) >= _MIN_CANDIDATE_COUNT
    z_scores = {
        candidate: compute_z_score((codes == candidate) - key_indicator)
        for candidate in np.flatnonzero(is_candidate).tolist()
    }
    best_candidate = max(z_scores, key=z_scores.__getitem__, default=None)
    return (
        best_candidate
        if best_candidate is not None and z_scores[best_candidate] > threshold
        else None
    )


def _find_top_scorers(rest_scores: FloatArray) -> BoolArray:
    """Return who is in the top tenth, or in a small sample the top ten. Ties are included."""
    count = min(max(len(rest_scores) // 10, 10), len(rest_scores))
    return np.asarray(rest_scores >= np.sort(rest_scores)[-count] - 1e-9)


class _ModelCheck:
    """Tests an observable's answers against the bank as it was written."""

    def __init__(self, responses: Responses) -> None:
        self._responses = responses

    @cached_property
    def _model(self) -> tuple[Parameterization, FloatArray] | None:
        """The bank's likelihood and its cell probabilities, or None if it has none to compute."""
        if is_keyless(self._responses.bank):
            return None
        try:
            parameterization = build_parameterization(self._responses)
        except BankError, CalibrationError:  # too large to enumerate, or a kind of the user's own
            return None
        parameters = parameterization.parameters
        probabilities = ResponseProbabilities(parameters, parameters.initial_values)
        return parameterization, probabilities.cell_probabilities

    def is_contradicted(self, column: int, key: int, candidate: int, level: float) -> bool:
        """Return whether a likelihood ratio against the bank exceeds `1 / level`.

        The alternative is an equal mixture of two models of the observable: `key` and `candidate`
        are exchanged, or its answers are independent of the examinee's state, with a uniform prior
        on their shares. The rule that selected the items cancels in the ratio. By Markov's
        inequality it therefore has this level under any design.
        """
        if self._model is None:
            return True
        parameterization, cell_probabilities = self._model
        responses = self._responses.take_examinees(
            np.flatnonzero(self._responses.codes[:, column] >= 0)
        )

        def compute_log_likelihood(column_codes: IntArray | int) -> float:
            codes = responses.codes.copy()
            codes[:, column] = column_codes
            kernel = LikelihoodKernel(parameterization, evolve(responses, codes=codes))
            return float(kernel.compute_examinee_log_likelihoods(cell_probabilities).sum())

        recorded = responses.codes[:, column]
        option_count = len(responses.bank.observables[column].options)
        permutation = np.arange(option_count)
        permutation[[key, candidate]] = candidate, key
        exchanged = compute_log_likelihood(permutation[recorded])
        independent = compute_log_likelihood(ABSENT) + (
            sum(math.lgamma(count + 1) for count in np.bincount(recorded).tolist())
            + math.lgamma(option_count)
            - math.lgamma(option_count + len(recorded))
        )
        alternative = np.logaddexp(exchanged, independent) - math.log(2)
        return bool(alternative - compute_log_likelihood(recorded) > -math.log(level))


def _build_warning(
    responses: Responses,
    column: int,
    rows: IntArray,
    rest_scores: FloatArray,
    key: int,
    candidate: int,
) -> KeyWarning:
    """Describe the choices of the top scorers among the examinees `rows`."""
    item = responses.bank.observables[column]
    codes = responses.codes[rows, column]
    top_codes = codes[_find_top_scorers(rest_scores)]
    candidate_name = item.options[candidate].id
    if candidate_name == OTHER_ANSWER:
        candidate_name = "an answer that the bank does not list"
        if responses.texts is not None:
            texts = Counter(filter(None, responses.texts[rows[codes == candidate], column]))
            candidate_name += "".join(
                f" (most often {text!r:.40})" for text, _ in texts.most_common(1)
            )
    message = (
        f"Of the {len(top_codes):,} students who did best on the other items, "
        f"{np.mean(top_codes == candidate):.0%} gave {candidate_name}, and "
        f"{np.mean(top_codes == key):.0%} gave the key, {item.options[key].id}."
    )
    share = float(np.mean(codes == candidate))
    return KeyWarning("wrong key", item.id, item.options[candidate].id, share, message)
