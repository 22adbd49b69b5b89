"""The log-likelihood of an answer over enumerated states, in a form that suits the table's size."""

import functools
from collections.abc import Callable

import numpy as np

from diagnose.numerics.arrays import FloatArray, IntArray, compute_log
from diagnose.numerics.sparse_terms import SparseTerms, list_slot_entries

type LogTable = Callable[[IntArray, IntArray], FloatArray]
"""Maps parallel arrays of columns and answer codes to a new array of shape (answer, state)."""

MAX_STORED_CELLS = 4_000_000


def build_log_table(probabilities: FloatArray, answer_sets: FloatArray) -> LogTable:
    """Store every logarithm or, if they are too many, none.

    Args:
        probabilities: Array of shape (state, option, column).
        answer_sets: The options that each code covers, of shape (column, code, option).
    """
    if probabilities.size <= MAX_STORED_CELLS:
        return functools.partial(_look_up_logs, compute_log(answer_sets @ probabilities.T))
    return functools.partial(_compute_logs, probabilities.T, answer_sets)


def _look_up_logs(logs: FloatArray, columns: IntArray, codes: IntArray) -> FloatArray:
    return logs[columns, codes]


def _compute_logs(
    by_column: FloatArray, answer_sets: FloatArray, columns: IntArray, codes: IntArray
) -> FloatArray:
    likelihoods = by_column[columns, codes.clip(0)]
    marks = np.flatnonzero(codes < 0)
    covered = answer_sets[columns[marks], codes[marks], None]
    likelihoods[marks] = (covered @ by_column[columns[marks]])[:, 0]
    return compute_log(likelihoods)


def build_sparse_logs(
    probabilities: FloatArray, slots: IntArray, answer_sets: FloatArray
) -> SparseTerms:
    """Return the log-likelihoods of a compressed table, with a value for each nuisance.

    Args:
        probabilities: Array of shape (slot, nuisance, option, column).
        slots: Each group's slot, of shape (group, column). Most are zero.
        answer_sets: As for `build_log_table`.
    """
    slot_groups = list_slot_entries(slots > 0)
    indices = np.take_along_axis(slots, slot_groups, 0)[:, None, None]
    by_slot = np.take_along_axis(probabilities, indices, 0)
    logs = compute_log(np.einsum("cao,snoc->casn", answer_sets, by_slot))
    return SparseTerms(len(slots), slot_groups, logs)
