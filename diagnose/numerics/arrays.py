"""Array types and shared numerical helpers."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.floating[Any]]
type IntArray = NDArray[np.integer[Any]]
type BoolArray = NDArray[np.bool_]

TIE_TOLERANCE = 1e-9
"""Values this close are tied. Rounding differs between one row and many, by less than this."""

MIN_PROBABILITY = 1e-30
"""Replaces zero as the argument of a logarithm or as a divisor."""

LOG_ZERO = -1e9
"""The logarithm of zero: finite, so that sums stay defined, and too low for evidence to offset."""

_MIN_PAIR_FREQUENCY = 4
_PAIR_BLOCK_SIZE = 128


@functools.cache
def retain_freed_memory() -> None:
    """Make glibc's allocator reuse freed arrays of up to 30 MB, instead of unmapping them.

    It raises that threshold to the size of the largest block freed so far (see mallopt(3)). A loop
    over arrays of a few megabytes otherwise spends up to half of its time on page faults.
    """
    np.empty(30_000_000, np.uint8)


def compute_log(probabilities: FloatArray) -> FloatArray:
    """Return the natural logarithm, with `LOG_ZERO` for zero."""
    logs: FloatArray = np.log(
        probabilities, out=np.full_like(probabilities, LOG_ZERO), where=probabilities > 0
    )
    return logs


def compute_entropy(probabilities: FloatArray, axis: int = -1) -> FloatArray:
    """Return the Shannon entropy along `axis`, in nats."""
    entropy: FloatArray = -(probabilities * np.log(probabilities + MIN_PROBABILITY)).sum(axis)
    return entropy


def normalize_weights(weights: Any, axis: int = -1) -> FloatArray:
    """Scale `weights` to sum to one along `axis`. Weights that are all zero stay zero."""
    array = np.asarray(weights, float)
    probabilities: FloatArray = array / np.maximum(array.sum(axis, keepdims=True), 1e-300)
    return probabilities


def find_first_maximum(values: FloatArray) -> IntArray:
    """Return each row's first index within `TIE_TOLERANCE` of the row maximum.

    Args:
        values: Array of shape (row_count, column_count).
    """
    maxima = np.maximum.reduce(values, 1, keepdims=True)
    indices: IntArray = (values >= maxima - TIE_TOLERANCE).argmax(1)
    return indices


def find_cells(mask: BoolArray) -> tuple[IntArray, IntArray]:
    """Return the rows and columns at which `mask` is true, ten times as fast as `np.nonzero`."""
    rows, columns = np.divmod(mask.ravel().nonzero()[0], mask.shape[1])
    return rows, columns


def split_rows[T](values: Iterable[T], rows: IntArray, row_count: int) -> Iterator[Iterator[T]]:
    """Divide `values` by their sorted `rows`. Each part must be consumed before the next."""
    counts = np.bincount(rows, minlength=row_count).tolist()
    return map(itertools.islice, itertools.repeat(iter(values)), counts)


def sample_categorical(weights: FloatArray, uniforms: FloatArray) -> IntArray:
    """Sample categorical distributions by inverting their cumulative sums.

    Args:
        weights: Unnormalized probabilities, of shape (..., category_count).
        uniforms: Numbers in [0, 1), of shape (...).
    """
    cumulative = weights.cumsum(-1)
    samples: IntArray = (cumulative[..., :-1] <= uniforms[..., None] * cumulative[..., -1:]).sum(-1)
    return samples


def find_unique_rows(rows: NDArray[Any]) -> tuple[IntArray, IntArray]:
    """Group the rows that are bytewise equal.

    Args:
        rows: Array of shape (row_count, ...).

    Returns:
        The index of each group's first row, in increasing order, and the group of each row.
    """
    flat = np.ascontiguousarray(rows).reshape(len(rows), -1)
    records = flat.view(np.dtype((np.void, flat.shape[1] * flat.itemsize))).ravel()
    if records.itemsize == np.dtype(np.uint64).itemsize:
        records = records.view(np.uint64)  # Integers sort several times faster than bytes.
    _, first_rows, groups = np.unique(records, return_index=True, return_inverse=True)
    order = first_rows.argsort()
    return first_rows[order], order.argsort()[groups]


def add_terms_by_row(
    totals: FloatArray,
    compute_terms: Callable[[IntArray, IntArray], FloatArray],
    columns: IntArray,
    codes: IntArray,
) -> FloatArray:
    """Return `totals` plus each row's sum of `compute_terms(columns[row], codes[row])`.

    A single row's terms are added in order, so it is rounded as if they were added one at a time.

    Args:
        totals: Array of shape (row, value).
        compute_terms: Maps parallel arrays of columns and codes to a new (pair, value) array.
        columns: Array of shape (row, step).
        codes: Array of the same shape.
    """
    if len(totals) == 1:
        for start in range(0, columns.shape[1], _PAIR_BLOCK_SIZE):
            steps = slice(start, start + _PAIR_BLOCK_SIZE)
            terms = compute_terms(columns[0, steps], codes[0, steps])
            terms[:1] += totals
            totals = np.add.reduce(terms, 0, keepdims=True)
        return totals
    min_code = codes.min()
    code_count = int(codes.max() - min_code) + 1
    keys = columns * code_count + (codes - min_code)
    is_present = np.bincount(keys.ravel()) > 0
    pairs = np.flatnonzero(is_present)
    if len(pairs) * _MIN_PAIR_FREQUENCY > keys.size:
        sums = totals.copy()
        for step in range(columns.shape[1]):
            sums += compute_terms(columns[:, step], codes[:, step])
        return sums
    # Each distinct pair's term is computed once, and the sums are matrix products.
    cells = np.arange(len(keys))[:, None] * len(pairs) + (is_present.cumsum() - 1)[keys]
    counts = np.bincount(cells.ravel(), minlength=len(keys) * len(pairs)).reshape(len(keys), -1)
    pair_columns, pair_codes = np.divmod(pairs, code_count)
    blocks = [np.s_[i : i + _PAIR_BLOCK_SIZE] for i in range(0, len(pairs), _PAIR_BLOCK_SIZE)]
    products = (
        counts[:, block].astype(float)
        @ compute_terms(pair_columns[block], pair_codes[block] + min_code)
        for block in blocks
    )
    return np.asarray(sum(products, totals))


def enumerate_combinations(level_counts: Sequence[int]) -> IntArray:
    """Return every combination of levels, as (combination, variable), the last varying fastest."""
    return np.indices(level_counts).reshape(len(level_counts), math.prod(level_counts)).T
