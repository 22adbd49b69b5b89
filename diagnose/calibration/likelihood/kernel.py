"""The likelihood of recorded answers with the hidden states summed out, and its expected counts.

Arrays are indexed [state, chain, pattern]. One matrix product scores a block of observables for all
chains, and its transpose accumulates the counts. A missing answer selects no row.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from diagnose.calibration.likelihood.patterns import LogTables, extract_response_codes
from diagnose.calibration.parameterization.base import ObservableBlock, Parameterization
from diagnose.engine.responses import Responses
from diagnose.numerics.arrays import FloatArray, IntArray, find_unique_rows

_CHUNK_SIZE = 2**18
"""Target number of elements in a chunk's joint, so that it fits in the CPU cache."""
_MIN_CHUNK_PATTERNS = 64
_MAX_CHUNK_SIZE = 2**20
_MAX_DENSE_SELECTOR_SIZE = 30_000_000
_MAX_DENSE_SIZE_PER_NONZERO = 12
_MAX_EXPONENT = 60
"""Bounds the arguments of `exp`, to avoid overflow and subnormal numbers in float32."""


class ChunkPosterior(NamedTuple):
    """The posterior of a contiguous range of response patterns.

    Attributes:
        pattern_slice: The range of patterns.
        log_likelihoods: Array of shape (chain_count, pattern_count).
        joint: Posterior of shape (joint_size, chain_count, pattern_count).
        context_probabilities: For each block, P(context is high | local state, answers) of shape
            (local_state_count, chain_count, pattern_count), or None if it has no context.
        log_joint: The logarithm of `joint` before normalization.
    """

    pattern_slice: slice
    log_likelihoods: FloatArray
    joint: FloatArray
    context_probabilities: list[FloatArray | None]
    log_joint: FloatArray


class _Chunk(NamedTuple):
    pattern_slice: slice
    selectors: list[Any]


def normalize_log_weights(log_weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the log of the sum of the weights over the first axis, and their shares of it."""
    log_maxima = log_weights.max(0)
    weights = log_weights - log_maxima
    np.maximum(weights, -_MAX_EXPONENT, out=weights)
    np.exp(weights, out=weights)
    totals = weights.sum(0)
    weights *= 1 / totals
    return np.log(totals) + log_maxima, weights


class _BlockKernel:
    """One block's term of the log joint, and its expected counts."""

    def __init__(self, block: ObservableBlock, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._block = block
        self._shape = shape
        _, context_count, state_count = shape
        if context_count > 1:
            self._marginalizer = np.eye(state_count, dtype=dtype)[block.local_states].T.copy()

    def add_log_likelihood(
        self, log_joint: FloatArray, log_table: FloatArray, selector: Any
    ) -> FloatArray | None:
        """Add the block's term to `log_joint` in place; return P(context is high), if any."""
        row_count, context_count, state_count = self._shape
        log_likelihoods = (log_table.reshape(row_count, -1).T @ selector).reshape(
            context_count, state_count, *log_joint.shape[1:]
        )
        if context_count == 1:
            log_joint[self._block.joint_slice] += log_likelihoods[0]
            return None
        log_low, log_high = log_likelihoods
        total_over_high = np.exp((log_low - log_high).clip(-_MAX_EXPONENT, _MAX_EXPONENT)) + 1
        log_mean = np.maximum(np.log(total_over_high) + log_high, log_low) - math.log(2)
        log_joint[self._block.joint_slice] += log_mean.take(self._block.local_states, 0)
        return np.asarray(1 / total_over_high)

    def compute_local_counts(
        self, joint: FloatArray, high_probabilities: FloatArray | None
    ) -> FloatArray:
        """Sum `joint` by context and local state, as (context x local state x chain, pattern)."""
        counts = joint[self._block.joint_slice]
        if high_probabilities is not None:
            counts = self._marginalizer @ counts.reshape(len(counts), -1)
            counts = counts.reshape(high_probabilities.shape)
            high_counts = high_probabilities * counts
            counts = np.concatenate([counts - high_counts, high_counts])
        return counts.reshape(-1, joint.shape[2])


class LikelihoodKernel:
    """The marginal likelihood of a sample, in which equal response patterns are scored once.

    Every method takes `cell_probabilities`, of shape (cell_count, chain_count).

    Attributes:
        parameterization: The model.
        pattern_indices: Each examinee's pattern, of shape (examinee_count,).
        pattern_weights: Number of examinees by pattern. Assign to it to fit a subsample.
        block_codes: For each block, answer codes of shape (pattern_count, observable_count).
        tables: The log tables, and the rows that each pattern selects.
        cost_nanoseconds: Estimated duration of `compute_expected_counts` for one chain.
    """

    def __init__(
        self,
        parameterization: Parameterization,
        responses: Responses,
        dtype: DTypeLike = np.float64,
    ) -> None:
        self.parameterization = parameterization
        self._dtype = dtype
        blocks = parameterization.blocks
        codes = extract_response_codes(responses, parameterization.all_observables)
        unique_rows, self.pattern_indices = find_unique_rows(codes)
        self.pattern_weights: FloatArray = np.bincount(self.pattern_indices).astype(float)
        block_offsets = np.cumsum([len(block.observables) for block in blocks])[:-1]
        self.block_codes = np.split(codes[unique_rows], block_offsets, axis=1)
        self.tables = LogTables(parameterization, self.block_codes, dtype)
        if parameterization.expansion:
            # The blocks fill consecutive slices of the expansion's input.
            sizes = [state_count for _, _, state_count in self.tables.shapes]
            self._local_size = sum(sizes)
            slices = itertools.starmap(slice, itertools.pairwise(np.cumsum([0, *sizes]).tolist()))
            blocks = [b._replace(joint_slice=s) for b, s in zip(blocks, slices, strict=True)]
        self._block_kernels = [
            _BlockKernel(block, shape, dtype)
            for block, shape in zip(blocks, self.tables.shapes, strict=True)
        ]
        self._chunks_by_length: dict[int, list[_Chunk]] = {}
        self.cost_nanoseconds = self._estimate_cost()

    def _estimate_cost(self) -> float:
        pattern_cost: float = sum(
            (row_count / 16 + 10) * context_count * state_count
            for row_count, context_count, state_count in self.tables.shapes
        )
        if expansion := self.parameterization.expansion:
            joint_size = self.parameterization.joint_size
            nuisance_count = joint_size // len(self.parameterization.profile_names)
            pattern_cost += expansion.cost * nuisance_count + 10 * joint_size
        if graph := self.parameterization.factor_graph:
            pattern_cost += 2 * graph.junction_tree.operation_count
        return pattern_cost * len(self.pattern_weights) + 30 * self.tables.entry_count

    def _get_chunks(self, chain_count: int) -> list[_Chunk]:
        """Return the patterns in cache-sized chunks. Only the latest chunking is cached."""
        joint_size = self.parameterization.joint_size
        pattern_size = joint_size * chain_count
        min_length = min(_MIN_CHUNK_PATTERNS, _MAX_CHUNK_SIZE // pattern_size)
        length = max(min_length, _CHUNK_SIZE // pattern_size)
        length = min(1 << length.bit_length(), len(self.pattern_weights))
        if length not in self._chunks_by_length:
            self._chunks_by_length.clear()
            starts = range(0, len(self.pattern_weights), length)
            slices = [slice(start, start + length) for start in starts]
            chunks = map(_Chunk, slices, self.split_selectors(slices), strict=True)
            self._chunks_by_length[length] = list(chunks)
        return self._chunks_by_length[length]

    def split_selectors(self, pattern_groups: Iterable[slice | IntArray]) -> Iterator[list[Any]]:
        """Yield each group's selectors, as dense arrays where those are faster and fit."""
        selectors = [selector.tocsc() for selector in self.tables.selectors]
        dense_size = sum(math.prod(selector.shape) for selector in selectors)
        nonzero_count = sum(selector.nnz for selector in selectors)
        max_dense_size = min(_MAX_DENSE_SELECTOR_SIZE, _MAX_DENSE_SIZE_PER_NONZERO * nonzero_count)
        for patterns in pattern_groups:
            chunk_selectors = [selector[:, patterns] for selector in selectors]
            if dense_size < max_dense_size:
                chunk_selectors = [selector.toarray("C") for selector in chunk_selectors]
            yield chunk_selectors

    def iter_posteriors(self, cell_probabilities: FloatArray) -> Iterator[ChunkPosterior]:
        """Yield the posterior of every pattern and chain, one chunk of patterns at a time."""
        log_prior, *log_tables = self.tables.compute_log_entries(cell_probabilities)
        expansion = self.parameterization.expansion
        for pattern_slice, selectors in self._get_chunks(cell_probabilities.shape[1]):
            size = self._local_size if expansion else len(log_prior)
            log_joint = np.zeros((size, log_prior.shape[1], selectors[0].shape[1]), self._dtype)
            context_probabilities = [
                kernel.add_log_likelihood(log_joint, log_table, selector)
                for kernel, log_table, selector in zip(
                    self._block_kernels, log_tables, selectors, strict=True
                )
            ]
            if expansion:
                log_joint = expansion.expand_values(log_joint)
            log_joint += log_prior[:, :, None]
            log_likelihoods, joint = self._normalize_joint(log_joint)
            yield ChunkPosterior(
                pattern_slice, log_likelihoods, joint, context_probabilities, log_joint
            )

    def compute_examinee_log_likelihoods(self, cell_probabilities: FloatArray) -> FloatArray:
        """Return the first chain's log-likelihoods, of shape (examinee_count,)."""
        chunks = [chunk.log_likelihoods[0] for chunk in self.iter_posteriors(cell_probabilities)]
        return np.concatenate(chunks)[self.pattern_indices]

    def compute_prior_joint(self, cell_probabilities: FloatArray) -> FloatArray:
        """Return the joint before any answer, of shape (joint_size, chain_count)."""
        log_prior = self.tables.compute_log_entries(cell_probabilities)[0]
        _, joint = self._normalize_joint(log_prior[:, :, None])
        return joint[:, :, 0]

    def _normalize_joint(self, log_joint: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the log normalizing constants, and the normalized joint."""
        if graph := self.parameterization.factor_graph:
            log_factors = log_joint.reshape(len(log_joint), -1).T.astype(float)
            marginals, log_totals = graph.infer_marginals(log_factors)
            joint = marginals.T.reshape(log_joint.shape).astype(self._dtype)
            return log_totals.reshape(log_joint.shape[1:]), joint
        return normalize_log_weights(log_joint)

    def compute_expected_counts(
        self, cell_probabilities: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Run the E-step.

        Returns:
            The log-likelihood of shape (chain_count,), and the expected count of each cell, of
            shape (cell_count, chain_count).
        """
        chain_count = cell_probabilities.shape[1]
        log_likelihood = np.zeros(chain_count)
        entry_counts = np.zeros((self.tables.entry_count, chain_count))
        prior_counts, *table_counts = self.tables.split_entries(entry_counts)
        for posterior, (pattern_slice, selectors) in zip(
            self.iter_posteriors(cell_probabilities), self._get_chunks(chain_count), strict=True
        ):
            weights = self.pattern_weights[pattern_slice]
            log_likelihood += posterior.log_likelihoods @ weights
            weighted_joint = posterior.joint
            weighted_joint *= weights.astype(self._dtype, copy=False)
            prior_counts += weighted_joint.sum(2)
            for counts, local_counts, selector in zip(
                table_counts, self._iter_local_counts(posterior), selectors, strict=True
            ):
                counts += (selector @ local_counts.T).reshape(-1, chain_count)
        return log_likelihood, self.tables.compute_cell_counts(entry_counts, cell_probabilities)

    def _iter_local_counts(self, posterior: ChunkPosterior) -> Iterator[FloatArray]:
        """Yield each block's `compute_local_counts`."""
        joint = posterior.joint
        if expansion := self.parameterization.expansion:
            joint = expansion.collect_counts(joint)
        for kernel, high_probabilities in zip(
            self._block_kernels, posterior.context_probabilities, strict=True
        ):
            yield kernel.compute_local_counts(joint, high_probabilities)

    def iter_pattern_counts(self, cell_probabilities: FloatArray) -> Iterator[FloatArray]:
        """Yield one chain's expected counts for each pattern, as (cell, pattern), in order."""
        step = max(1, _CHUNK_SIZE // 4 // self.tables.entry_count)
        for posterior, (_, selectors) in zip(
            self.iter_posteriors(cell_probabilities), self._get_chunks(1), strict=True
        ):
            blocks = list(zip(selectors, self._iter_local_counts(posterior), strict=True))
            for start in range(0, posterior.joint.shape[2], step):
                patterns = slice(start, start + step)
                entry_counts = [posterior.joint[:, 0, patterns]]
                for selector, local_counts in blocks:
                    rows = selector[:, patterns]
                    rows = rows if isinstance(rows, np.ndarray) else rows.toarray()
                    products = rows[:, None] * local_counts[:, patterns]
                    entry_counts.append(products.reshape(-1, rows.shape[1]))
                yield self.tables.compute_cell_counts(np.vstack(entry_counts), cell_probabilities)
