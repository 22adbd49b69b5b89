"""The E-step over only the probable pairs of a pattern and a state (Neal & Hinton, 1998).

Of the thousands of sets of co-occurring misconceptions, a student's answers leave few open.
"""

import numpy as np
from scipy import sparse

from diagnose.calibration.likelihood.kernel import LikelihoodKernel
from diagnose.numerics.arrays import FloatArray, IntArray

_MIN_POSTERIOR = 1e-13
_NANOSECONDS_PER_TERM = 3
_MAX_TERM_COUNT = 20_000_000


class SparseKernel:
    """`LikelihoodKernel.compute_expected_counts` over some pairs. See `build_sparse_kernel`.

    Args:
        kernel: A likelihood that has a block for each observable, with no context.
        patterns: The pattern of each pair, in increasing order. Every pattern occurs.
        states: The state of each pair.
    """

    def __init__(self, kernel: LikelihoodKernel, patterns: IntArray, states: IntArray) -> None:
        self._tables = tables = kernel.tables
        self.parameterization = kernel.parameterization
        self._pattern_weights = kernel.pattern_weights[:, None]
        self._pair_counts = np.bincount(patterns)
        self._starts = self._pair_counts.cumsum() - self._pair_counts
        # A pair's log joint is the sum of one entry of the prior, and one of each block's table.
        entries = np.empty((len(tables.selectors) + 1, len(states)), np.int32)
        is_answered = np.ones(entries.shape, bool)
        entries[0] = states
        for index, block in enumerate(kernel.parameterization.blocks):
            rows, answered_patterns = tables.selectors[index].nonzero()
            _, _, state_count = tables.shapes[index]
            row_starts = np.zeros(len(self._starts), np.int32)
            row_starts[answered_patterns] = tables.offsets[index + 1] + rows * state_count
            entries[index + 1] = row_starts.repeat(self._pair_counts)
            is_answered[index + 1] = entries[index + 1] > 0
            entries[index + 1] += block.local_states[states]
        row_offsets = np.arange(0, entries.size + 1, len(entries), dtype=np.int32)
        self._terms = sparse.csr_array(
            (is_answered.T.astype(float, "C").ravel(), entries.T.ravel(), row_offsets),
            shape=(len(states), tables.entry_count),
        )

    def compute_expected_counts(
        self, cell_probabilities: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the log-likelihood by chain, and the expected counts as (cell, chain)."""
        log_entries = np.concatenate(self._tables.compute_log_entries(cell_probabilities))
        log_joint = self._terms @ log_entries.astype(float, copy=False)
        log_maxima = np.maximum.reduceat(log_joint, self._starts)
        joint = np.exp(log_joint - log_maxima.repeat(self._pair_counts, 0))
        totals = np.add.reduceat(joint, self._starts)
        joint *= (self._pattern_weights / totals).repeat(self._pair_counts, 0)
        log_likelihood = (self._pattern_weights * (np.log(totals) + log_maxima)).sum(0)
        entry_counts = self._terms.T @ joint
        return log_likelihood, self._tables.compute_cell_counts(entry_counts, cell_probabilities)


def build_sparse_kernel(
    kernel: LikelihoodKernel, cell_probabilities: FloatArray
) -> SparseKernel | None:
    """Return the kernel of the pairs that are not negligible, or None unless that is faster.

    Args:
        kernel: The likelihood.
        cell_probabilities: The cells at which to judge the pairs, of shape (cell_count, 1).
    """
    if not kernel.parameterization.expansion:
        return None
    max_term_count = min(kernel.cost_nanoseconds / _NANOSECONDS_PER_TERM, _MAX_TERM_COUNT)
    max_pair_count = max_term_count / len(kernel.parameterization.blocks)
    patterns = []
    states = []
    for chunk in kernel.iter_posteriors(cell_probabilities):
        chunk_patterns, chunk_states = (chunk.joint[:, 0] > _MIN_POSTERIOR).T.nonzero()
        patterns.append(chunk.pattern_slice.start + chunk_patterns)
        states.append(chunk_states)
        if sum(map(len, states)) > max_pair_count:
            return None
    return SparseKernel(kernel, np.concatenate(patterns), np.concatenate(states))
