"""The E-step over only the states that each examinee could be in, for sampling near a mode.

After a long test, all but a few states are many orders of magnitude less probable than the best.
No plausible parameter values close that gap, so those states add nothing to the likelihood.
"""

from typing import Any, NamedTuple

import numpy as np

from diagnose.calibration.likelihood.kernel import LikelihoodKernel, normalize_log_weights
from diagnose.calibration.likelihood.sparse_kernel import SparseKernel, build_sparse_kernel
from diagnose.numerics.arrays import FloatArray, IntArray

MIN_LOG_POSTERIOR = -20
"""A state is left out for the examinees whose posterior at the mode is below this."""

_MAX_KEPT_SHARE = 0.4
"""Pruning pays only if it keeps less than this share of the pairs of a pattern and a state."""
_MIN_COST_NANOSECONDS = 500_000


class _PatternGroup(NamedTuple):
    """Patterns with the same leading profile, and the states that any of them could be in.

    `selector` marks each pattern's table rows, as (pattern, row).
    """

    states: IntArray
    weights: FloatArray
    selector: Any


class PrunedKernel:
    """`LikelihoodKernel.compute_expected_counts` over groups of patterns. See `prune_kernel`."""

    def __init__(self, kernel: LikelihoodKernel, groups: list[_PatternGroup]) -> None:
        self._tables = kernel.tables
        self._groups = groups

    def compute_expected_counts(
        self, cell_probabilities: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the log-likelihood by chain, and the expected counts as (cell, chain)."""
        log_prior, log_table = self._tables.compute_log_entries(cell_probabilities)
        state_count, chain_count = log_prior.shape
        row_count = len(log_table) // state_count
        by_state = log_table.reshape(row_count, -1).T.copy().reshape(*log_prior.shape, row_count)
        log_likelihood = np.zeros(chain_count)
        prior_counts = np.zeros(log_prior.shape)
        table_counts = np.zeros_like(by_state)
        for states, weights, selector in self._groups:
            shape = len(states), chain_count, -1
            log_joint = (by_state[states].reshape(-1, row_count) @ selector.T).reshape(shape)
            log_joint += log_prior[states, :, None]
            log_totals, joint = normalize_log_weights(log_joint)
            log_likelihood += log_totals @ weights
            joint *= weights.astype(joint.dtype)
            prior_counts[states] += joint.sum(2)
            table_counts[states] += (joint.reshape(-1, len(weights)) @ selector).reshape(shape)
        by_row = table_counts.reshape(state_count * chain_count, -1).T
        entry_counts = np.concatenate([prior_counts, by_row.reshape(-1, chain_count)])
        return log_likelihood, self._tables.compute_cell_counts(entry_counts, cell_probabilities)


def prune_kernel(
    kernel: LikelihoodKernel, cell_probabilities: FloatArray
) -> LikelihoodKernel | PrunedKernel | SparseKernel:
    """Return the faster of `kernel` and its restriction to the states that the answers leave open.

    Args:
        kernel: The likelihood.
        cell_probabilities: The cells at the posterior mode, of shape (cell_count, 1).
    """
    parameterization = kernel.parameterization
    is_one_table = kernel.tables.shapes[0][1:] == (1, parameterization.joint_size)
    is_plain = is_one_table and len(parameterization.blocks) == 1
    if not is_plain or parameterization.factor_graph:
        return build_sparse_kernel(kernel, cell_probabilities) or kernel
    if kernel.cost_nanoseconds < _MIN_COST_NANOSECONDS:
        return kernel
    chunks = kernel.iter_posteriors(cell_probabilities)
    posterior = np.concatenate([chunk.joint[:, 0] for chunk in chunks], 1)
    is_open = posterior > np.exp(MIN_LOG_POSTERIOR)
    leaders = posterior.argmax(0) * len(parameterization.profile_names) // len(posterior)
    members = [np.flatnonzero(leaders == leader) for leader in np.unique(leaders)]
    states = [np.flatnonzero(is_open[:, patterns].any(1)) for patterns in members]
    kept_count = np.dot(list(map(len, members)), list(map(len, states)))
    if kept_count > _MAX_KEPT_SHARE * posterior.size:
        return kernel
    groups = [
        _PatternGroup(group_states, kernel.pattern_weights[patterns], selector.T.copy())
        for patterns, group_states, (selector,) in zip(
            members, states, kernel.split_selectors(members), strict=True
        )
    ]
    return PrunedKernel(kernel, groups)
