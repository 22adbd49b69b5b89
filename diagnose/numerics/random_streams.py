"""Counter-based random numbers. A draw is a hash, so it does not depend on execution order."""

import zlib
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from diagnose.numerics.arrays import FloatArray, IntArray

type KeyArray = NDArray[np.uint64]

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_MIX_ROUNDS = (
    (np.uint64(30), np.uint64(0xBF58476D1CE4E5B9)),
    (np.uint64(27), np.uint64(0x94D049BB133111EB)),
)
_FINAL_SHIFT = np.uint64(31)


@np.errstate(over="ignore")  # The arithmetic is modulo 2**64, which only scalars warn about.
def derive_keys(keys: KeyArray | np.uint64, label: Any) -> KeyArray:
    """Derive new keys by SplitMix64 (Steele et al., 2014).

    Args:
        keys: The parent keys.
        label: A string, or integers that broadcast with `keys`. Labels determine seeded results.
    """
    counter = zlib.crc32(label.encode()) if isinstance(label, str) else label
    mixed: Any = keys + (np.uint64(counter) + 1) * _GOLDEN_GAMMA
    for shift, multiplier in _MIX_ROUNDS:
        mixed ^= mixed >> shift
        mixed *= multiplier
    mixed ^= mixed >> _FINAL_SHIFT
    return cast("KeyArray", mixed)


def derive_examinee_keys(seed: int, examinee_indices: Any) -> KeyArray:
    """Return the root key of each examinee's draws under `seed`."""
    root_key = derive_keys(np.uint64(seed % 2**64), "seed")
    return np.array(derive_keys(root_key, examinee_indices), ndmin=1, copy=None)


def draw_uniform(keys: KeyArray, label: Any) -> FloatArray:
    """Return a number in [0, 1) for each key and `label`, which broadcast together."""
    return (derive_keys(keys, label) >> np.uint64(11)).view(np.int64) * 2.0**-53


def build_cumulative_table(probabilities: FloatArray) -> FloatArray:
    """Prepare a table of categorical distributions for `sample_from_table`.

    Args:
        probabilities: Array of shape (state_count, category_count, column_count).

    Returns:
        Cumulative probabilities, of shape (category_count - 1, state_count, column_count).
    """
    cumulative = probabilities.cumsum(1)
    cumulative = np.where(cumulative < cumulative[:, -1:], cumulative, 1.0)
    return cumulative.transpose(1, 0, 2)[:-1].copy()


def sample_from_table(
    cumulative_table: FloatArray, states: IntArray, columns: IntArray, uniforms: FloatArray
) -> IntArray:
    """Return a category for each (state, column, uniform number), given as equal-length arrays."""
    cells = states * cumulative_table.shape[2] + columns
    categories = np.zeros(len(cells), np.int64)
    for upper_bounds in cumulative_table:
        categories += upper_bounds.take(cells) <= uniforms
    return categories
