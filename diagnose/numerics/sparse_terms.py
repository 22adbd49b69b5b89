"""Sums of terms that are equal for all but a few of many entries."""

from typing import NamedTuple

import numpy as np

from diagnose.numerics.arrays import BoolArray, FloatArray, IntArray


def list_slot_entries(is_exception: BoolArray) -> IntArray:
    """Return each column's exceptions, padded with other entries, of shape (slot, column).

    The last slot has an entry that is no exception, unless there is none in that column.

    Args:
        is_exception: Array of shape (entry, column).
    """
    slot_count = int(is_exception.sum(0).max()) + 1
    return np.argsort(~is_exception.T, 1, kind="stable")[:, :slot_count].T.copy()


class SparseSums(NamedTuple):
    """An array of shape (row, entry, value) in which most entries of a row are equal.

    Attributes:
        common: Those entries' values, of shape (row, value).
        cells: The row indices and entry indices of the others.
        values: Their values, of shape (cell, value).
    """

    common: FloatArray
    cells: tuple[IntArray, IntArray]
    values: FloatArray

    def add_to(self, totals: FloatArray, out: FloatArray) -> None:
        """Write the sum of this array and `totals` to `out`, which is another array."""
        np.add(totals, self.common[:, None], out=out)
        out[self.cells] = totals[self.cells] + self.values


class SparseTerms(NamedTuple):
    """A term of shape (entry, value) for each column and code.

    Attributes:
        entry_count: The number of entries.
        slot_entries: As `list_slot_entries` returns them.
        terms: Those entries' terms, of shape (column, code, slot, value). Every other entry has
            the last slot's.
    """

    entry_count: int
    slot_entries: IntArray
    terms: FloatArray

    def get_terms(self, columns: IntArray, codes: IntArray) -> FloatArray:
        """Return a new array of shape (pair, entry, value), for parallel arrays of pairs."""
        by_slot = self.terms[columns, codes]
        terms = by_slot[:, -1:].repeat(self.entry_count, 1)
        terms[np.arange(len(columns))[:, None], self.slot_entries.T[columns]] = by_slot
        return terms

    def sum_steps(self, columns: IntArray, codes: IntArray) -> SparseSums:
        """Return each row's sum of the terms at `columns` and `codes`, of shape (row, step)."""
        terms = self.terms[columns, codes]
        common = terms[:, :, -1].sum(1)
        differences = terms - terms[:, :, -1:]
        keys = np.arange(len(columns))[:, None, None] * self.entry_count
        keys, cell_indices = np.unique(keys + self.slot_entries.T[columns], return_inverse=True)
        rows, entries = np.divmod(keys, self.entry_count)
        sums = [np.bincount(cell_indices.T.ravel(), values.ravel()) for values in differences.T]
        return SparseSums(common, (rows, entries), common[rows] + np.transpose(sums))
