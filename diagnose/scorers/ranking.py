"""Ranked probabilities (Kmietowicz & Pearson, 1981; Horbar, 1983): only the priors' order is known.

The hypotheses are ordered by their hits. Over random priors in the expected order and random
likelihoods in the order of the evidence, the method reports how often the expected order survives
Bayes' rule. Horbar's tables were not at hand, so the generator below is a reconstruction.
"""

import functools
from typing import ClassVar

import numpy as np
from attrs import frozen

from diagnose.components import Evidence, Scale, State, View, register
from diagnose.components.evidence import require_exclusive_hypotheses
from diagnose.errors import PolicyError, suggest_name
from diagnose.inference.space import Space
from diagnose.numerics.arrays import TIE_TOLERANCE, FloatArray, IntArray, find_unique_rows
from diagnose.validation import make_setting_field, validate_boolean, validate_ids

DRAW_COUNT = 2048
_LATTICE_GENERATOR = 691
"""Of all generators for `DRAW_COUNT` points, this one spreads the first eight axes most evenly."""
_DOMINATED = -1


@register
@frozen
class Ranking:
    """Scores are each hypothesis's probability of ranking first.

    The output `order` is the probability of the whole expected order. It is undefined until every
    hypothesis has a hit, and while all are tied.

    Attributes:
        expected: Hypothesis ids in the expected order. The default is the order of the priors.
        strong: Whether ties in the evidence are broken against the expected order.
    """

    expected: tuple[str, ...] = make_setting_field(validate_ids, ())
    strong: bool = make_setting_field(validate_boolean, default=False)
    scale: ClassVar[Scale] = "probability"
    output_names: ClassVar[tuple[str, ...]] = ("order",)

    def check(self, space: Space) -> None:
        names = require_exclusive_hypotheses(space, self).profile_names
        for name in self.expected:
            if name not in names:
                remedy = suggest_name(name, names)
                raise PolicyError(f"Ranking expects an unknown hypothesis {name!r}; {remedy}")

    def start(self, view: View) -> State:
        space = require_exclusive_hypotheses(view.space, self)
        listed = [int(space.profile_groups[space.profile_names.index(n)]) for n in self.expected]
        by_prior = np.argsort(-view.posterior[0].round(12), kind="stable").tolist()
        expected_order = np.array([list(dict.fromkeys(listed + by_prior))])
        return np.zeros(view.posterior.shape, np.int32), expected_order

    def update(self, state: State, evidence: Evidence) -> State:
        hit_counts, expected_order = state
        return hit_counts + (evidence.lift > 1 + TIE_TOLERANCE), expected_order

    def scores(self, state: State, view: View) -> FloatArray:
        sort_keys = self._compute_sort_keys(state)
        contenders = _find_contenders(sort_keys)
        first_rows, row_groups = find_unique_rows(contenders)
        win_rates = _compute_win_rates(contenders[first_rows], sort_keys.shape[1])[row_groups]
        rows, ranks = np.nonzero(contenders != _DOMINATED)
        scores = np.zeros(sort_keys.shape)
        scores[rows, state[1][0, contenders[rows, ranks]]] = win_rates[rows, ranks]
        return np.where(view.answered[:, None] > 0, scores, view.posterior)

    def outputs(self, state: State, view: View) -> dict[str, FloatArray]:
        hit_counts, _ = state
        min_hits = hit_counts.min(1)
        rows = np.flatnonzero((min_hits > 0) & (hit_counts.max(1) > min_hits))
        rates = np.full(len(hit_counts), np.nan)
        if len(rows):
            ranks = (-self._compute_sort_keys(state)[rows]).argsort(1).argsort(1)
            first_rows, row_groups = find_unique_rows(ranks)
            rates[rows] = _compute_survival_rates(ranks[first_rows])[row_groups]
        return {"order": rates}

    def _compute_sort_keys(self, state: State) -> IntArray:
        """Return distinct keys that increase with the evidence, in the expected order."""
        hit_counts, expected_order = state
        indices = np.arange(hit_counts.shape[1], dtype=np.int32)
        tie_breakers = indices if self.strong else -indices
        return np.asarray(hit_counts.take(expected_order[0], 1) * len(indices) + tie_breakers)


def _find_contenders(sort_keys: IntArray) -> IntArray:
    """Return the prior rank at each likelihood rank that could come first, as (row, rank).

    A hypothesis that trails another in both ranks loses every draw, and is marked `_DOMINATED`.
    """
    depth = _count_reachable_ranks(sort_keys.shape[1])
    leading = np.argpartition(-sort_keys, depth - 1, 1)[:, :depth]
    order = (-np.take_along_axis(sort_keys, leading, 1)).argsort(1)
    prior_ranks = np.take_along_axis(leading, order, 1)
    return np.where(prior_ranks == np.minimum.accumulate(prior_ranks, 1), prior_ranks, _DOMINATED)


def _compute_win_rates(contenders: IntArray, hypothesis_count: int) -> FloatArray:
    """Return the share of the draws that each of `_find_contenders` wins."""
    log_priors, log_likelihoods = _generate_draws(hypothesis_count)
    is_contender = contenders != _DOMINATED
    contender_counts = is_contender.sum(1)
    win_rates: FloatArray = is_contender.astype(float)
    for count in np.unique(contender_counts[contender_counts > 1]).tolist():
        for block in _split_rows(np.flatnonzero(contender_counts == count), count):
            ranks = is_contender[block].nonzero()[1].reshape(-1, count).T
            posteriors = log_priors[contenders[block, ranks]]
            posteriors += log_likelihoods[ranks]
            is_first = np.packbits(posteriors == posteriors.max(0), axis=2)
            win_rates[block, ranks] = np.bitwise_count(is_first.view(np.uint64)).sum(2) / DRAW_COUNT
    return win_rates


def _compute_survival_rates(ranks: IntArray) -> FloatArray:
    """Return the share of the draws that keep the expected order, for each row of `ranks`."""
    log_priors, log_likelihoods = _generate_draws(ranks.shape[1])
    rates = np.empty(len(ranks))
    for block in _split_rows(np.arange(len(ranks)), ranks.shape[1]):
        posteriors = log_priors + log_likelihoods[ranks[block]]
        rates[block] = (posteriors[:, :-1] >= posteriors[:, 1:]).all(1).mean(1)
    return rates


def _split_rows(rows: IntArray, hypothesis_count: int) -> list[IntArray]:
    """Split `rows` into blocks whose draws fit in the cache."""
    block_size = max(1, 64 // hypothesis_count)
    return [rows[start : start + block_size] for start in range(0, len(rows), block_size)]


@functools.cache
def _count_reachable_ranks(hypothesis_count: int) -> int:
    """Return how many likelihood ranks the largest prior can lift to first in some draw."""
    log_priors, log_likelihoods = _generate_draws(hypothesis_count)
    return int((log_likelihoods + log_priors[0] >= log_priors[-1]).any(1).sum())


@functools.cache
def _generate_draws(hypothesis_count: int) -> tuple[FloatArray, FloatArray]:
    """Return log priors and log likelihoods, each of shape (rank, draw), largest first.

    Each prior, from the smallest, is uniform between the one before and an equal share of the
    remainder. Each likelihood is uniform below the one before. The draws are a Korobov lattice.
    """
    axes = range(2 * hypothesis_count - 2)
    strides = [pow(_LATTICE_GENERATOR, axis, DRAW_COUNT) for axis in axes]
    points = (np.outer(strides, np.arange(DRAW_COUNT)) % DRAW_COUNT + 0.5) / DRAW_COUNT
    priors = [np.zeros(DRAW_COUNT)]
    remainder = np.ones(DRAW_COUNT)
    for rank, point in zip(range(hypothesis_count, 1, -1), points[1::2], strict=True):
        priors.append(priors[-1] + (remainder / rank - priors[-1]) * point)
        remainder -= priors[-1]
    log_priors = np.log([remainder, *priors[:0:-1]])
    log_likelihoods = np.log([np.ones(DRAW_COUNT), *points[::2]]).cumsum(0)
    return log_priors.astype(np.float32), log_likelihoods.astype(np.float32)
