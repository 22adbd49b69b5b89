"""The log-likelihood of every set of misconceptions, from each item's few local sets.

An item's answer depends only on the members of a set that apply to it. By Möbius inversion, its
log-likelihood is a sum of interaction terms, one for each subset of those members. The terms are
summed over the items first, and then over each set's subsets, so the cost follows the number of
sets plus the number of items, and not their product.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from diagnose.models.keyed.students import Family, KeyedState
from diagnose.numerics.arrays import BoolArray, FloatArray, IntArray, find_unique_rows

type Members = tuple[int, ...]

_FAMILY_COUNT = 2
"""The accurate and the erring students, who come before the holders in each index."""


def _iter_subsets(members: Sequence[int], max_size: int) -> Iterator[Members]:
    for size in range(min(len(members), max_size) + 1):
        yield from itertools.combinations(members, size)


class LocalProfiles:
    """The profiles that one item distinguishes.

    They are the two families without a misconception, and then the holders of each of `subsets`.

    Args:
        is_applicable: Whether each misconception applies to the item.
        max_size: The most misconceptions that a student may hold.
    """

    def __init__(self, is_applicable: BoolArray, max_size: int) -> None:
        self._applicable = np.flatnonzero(is_applicable)
        self.subsets = list(_iter_subsets(self._applicable.tolist(), max_size))
        self.members = [(), None, *self.subsets]
        holders = [Family.HOLDER] * len(self.subsets)
        self.families = np.array([Family.ACCURATE, Family.ERRING, *holders])

    def locate_profiles(self, membership: BoolArray, families: IntArray) -> IntArray:
        """Return the local index of each profile, given its (profile, misconception) mask."""
        # The leading column keeps the rows from being empty.
        restricted = np.pad(membership[:, self._applicable], ((0, 0), (1, 0)))
        first_rows, groups = find_unique_rows(restricted)
        indices = {subset: index for index, subset in enumerate(self.subsets, _FAMILY_COUNT)}
        subsets = (tuple(self._applicable[restricted[row, 1:]].tolist()) for row in first_rows)
        holder_indices = np.array([indices[subset] for subset in subsets])[groups]
        return np.where(families == Family.HOLDER, holder_indices, families == Family.ERRING)


class SubsetExpansion:
    """The linear map from all items' local profiles, concatenated, to their sum by profile.

    Args:
        states: The profiles.
        families: The family of each.
        items: Each item's local profiles.

    Attributes:
        cost: The number of multiplications for each nuisance, chain and pattern.
    """

    def __init__(
        self, states: Sequence[KeyedState], families: IntArray, items: Sequence[LocalProfiles]
    ) -> None:
        sets = [(), *(state.members for state in states if state.members)]
        terms = {members: index for index, members in enumerate(sets, _FAMILY_COUNT)}
        differences = []
        offset = 0
        for item in items:
            differences += [(index, offset + index, 1) for index in range(_FAMILY_COUNT)]
            columns = {s: index for index, s in enumerate(item.subsets, offset + _FAMILY_COUNT)}
            differences += [
                (terms[members], columns[subset], (-1) ** (len(members) - len(subset)))
                for members in item.subsets
                for subset in _iter_subsets(members, len(members))
            ]
            offset += len(item.members)
        sums = []
        for profile, ((_, members), family) in enumerate(zip(states, families, strict=True)):
            if members and family == Family.HOLDER:
                sums += [(profile, terms[s], 1) for s in _iter_subsets(members, len(members))]
            else:
                sums.append((profile, int(family == Family.ERRING), 1))
        term_count = _FAMILY_COUNT + len(terms)
        self._differences = _build_sparse_matrix(differences, (term_count, offset))
        self._sums = _build_sparse_matrix(sums, (len(states), term_count))
        self.cost = len(differences) + len(sums)

    def expand_values(self, local_values: FloatArray) -> FloatArray:
        """Map an array of shape (local state, chain, pattern) to (state, chain, pattern)."""
        flat = local_values.reshape(self._differences.shape[1], -1)
        return np.reshape(self._sums @ (self._differences @ flat), (-1, *local_values.shape[1:]))

    def collect_counts(self, counts: FloatArray) -> FloatArray:
        """Sum counts of shape (state, chain, pattern) by local state: the transposed map."""
        flat = counts.reshape(self._sums.shape[0], -1)
        local_counts = self._differences.T @ (self._sums.T @ flat)
        np.maximum(local_counts, 0, out=local_counts)  # Differences can round below zero.
        return np.reshape(local_counts, (-1, *counts.shape[1:]))


def _build_sparse_matrix(
    entries: Sequence[tuple[int, int, int]], shape: tuple[int, int]
) -> sparse.csr_array:
    rows, columns, values = np.array(entries).T
    return sparse.csr_array((values.astype(np.float32), (rows, columns)), shape=shape)
