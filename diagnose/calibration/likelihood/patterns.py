"""Response patterns as selections of table rows, and the tables as functions of the cells."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from diagnose.calibration.parameterization.base import (
    ObservableBlock,
    ObservableCells,
    Parameterization,
)
from diagnose.calibration.parameterization.parameters import build_matrix
from diagnose.engine.responses import Responses
from diagnose.numerics.arrays import FloatArray, IntArray
from diagnose.schema.answers import ABSENT, RIGHT, SKIPPED, WRONG, encode_answer
from diagnose.schema.items import Item


def extract_response_codes(
    responses: Responses, observables: Sequence[ObservableCells]
) -> IntArray:
    """Return the answer codes, of shape (examinee_count, len(observables)).

    The code is `ABSENT` where the item was skipped, or where another of its paths applied.
    """
    column_indices = {item.id: index for index, item in enumerate(responses.bank.observables)}
    codes = responses.codes[:, [column_indices[observable.item.id] for observable in observables]]
    codes[codes == SKIPPED] = ABSENT
    for index, (item, _, path) in enumerate(observables):
        if item.paths:
            path_number = next(
                number for number, candidate in enumerate((None, *item.paths)) if candidate is path
            )
            codes[_find_path_numbers(responses, item, column_indices) != path_number, index] = (
                ABSENT
            )
    return codes


def _find_path_numbers(
    responses: Responses, item: Item, column_indices: Mapping[str, int]
) -> IntArray:
    """Return the 1-based number of each examinee's first matching path, or 0 for none."""
    observables = responses.bank.observables
    path_numbers = np.zeros(len(responses), int)
    item_order = responses.order[:, [column_indices[item.id]]]
    for number, path in enumerate(item.paths, 1):
        columns = [column_indices[item_id] for item_id in path.after]
        required_codes = [
            encode_answer(observables[column], option_id)
            for column, option_id in zip(columns, path.after.values(), strict=True)
        ]
        is_earlier = responses.order[:, columns] < item_order
        is_match = ((responses.codes[:, columns] == required_codes) & is_earlier).all(1)
        path_numbers[is_match & (path_numbers == 0)] = number
    return path_numbers


class LogTables:
    """The log prior and each block's log-likelihood table, as one linear map of the log cells.

    A table has a row for each distinct answer to each observable. The row of a right or wrong mark
    holds sums of cells, which are indexed after the cells themselves.

    Attributes:
        selectors: For each block, a 0/1 matrix of shape (row_count, pattern_count).
        shapes: For each block, (row_count, context_count, local_state_count).
        offsets: Where the entries of the prior and of each table start, followed by their count.
        entry_count: Total number of entries in the prior and the tables.
    """

    def __init__(
        self, parameterization: Parameterization, block_codes: Sequence[IntArray], dtype: DTypeLike
    ) -> None:
        self._dtype = dtype
        self._cell_count = parameterization.parameters.cell_count
        self._sum_count = 0
        self._sum_terms: list[IntArray] = []
        tables, self.selectors = zip(
            *map(self._build_table, parameterization.blocks, block_codes, strict=True), strict=True
        )
        self.shapes = [table.shape for table in tables]
        joint_size = parameterization.joint_size
        self.offsets = np.cumsum([0, joint_size, *(table.size for table in tables)]).tolist()
        self.entry_count: int = self.offsets[-1]
        joint_indices, prior_cells = parameterization.prior_terms
        self._gather_matrix = build_matrix(
            np.concatenate([joint_indices, np.arange(joint_size, self.entry_count)]),
            np.concatenate([prior_cells % self._cell_count, *(table.ravel() for table in tables)]),
            (self.entry_count, self._cell_count + self._sum_count),
        )
        self._scatter_matrix = self._gather_matrix.T.copy()
        if self._sum_count:
            sum_indices, cells = np.hstack(self._sum_terms)
            self._sum_matrix = build_matrix(sum_indices, cells, (self._sum_count, self._cell_count))

    def _build_table(
        self, block: ObservableBlock, codes: IntArray
    ) -> tuple[IntArray, sparse.csr_array]:
        """Return a block's table of cell indices, and the selector of each pattern's rows."""
        rows = []
        row_patterns = []
        for (item, cells, _), item_codes in zip(block.observables, codes.T, strict=True):
            is_correct = np.array([option.correct for option in item.options])
            mark_options = {RIGHT: is_correct, WRONG: ~is_correct}
            for code in np.unique(item_codes[item_codes != ABSENT]).tolist():
                # The modulus resolves the negative indices of graded cells.
                option_cells = cells[mark_options.get(code, [code])] % self._cell_count
                if len(option_cells) == 1:
                    rows.append(option_cells[0])
                else:
                    rows.append(self._add_sums(option_cells))
                row_patterns.append(np.flatnonzero(item_codes == code).astype(np.int32))
        row_offsets = np.cumsum([0, *map(len, row_patterns)])
        selector = sparse.csr_array(
            (np.ones(row_offsets[-1], self._dtype), np.concatenate(row_patterns), row_offsets),
            shape=(len(rows), len(codes)),
        )
        return np.array(rows), selector

    def _add_sums(self, option_cells: IntArray) -> IntArray:
        """Define the sums of `option_cells` over its first axis, and return their indices."""
        shape = option_cells.shape[1:]
        sum_indices: IntArray = self._sum_count + np.arange(option_cells[0].size).reshape(shape)
        self._sum_count += sum_indices.size
        terms = np.stack(np.broadcast_arrays(sum_indices, option_cells))
        self._sum_terms.append(terms.reshape(2, -1))
        return self._cell_count + sum_indices

    def split_entries(self, values: FloatArray) -> list[FloatArray]:
        """Split `values`, of shape (entry_count, chain_count), into views: prior, then tables."""
        return [values[start:stop] for start, stop in itertools.pairwise(self.offsets)]

    def compute_log_entries(self, cell_probabilities: FloatArray) -> list[FloatArray]:
        """Return the log prior and then each flattened log table, with chains on the last axis.

        Args:
            cell_probabilities: Array of shape (cell_count, chain_count).
        """
        probabilities = cell_probabilities
        if self._sum_count:
            probabilities = np.concatenate([probabilities, self._sum_matrix @ probabilities])
        log_entries = self._gather_matrix @ np.log(probabilities)
        return self.split_entries(log_entries.astype(self._dtype, copy=False))

    def compute_cell_counts(
        self, entry_counts: FloatArray, cell_probabilities: FloatArray
    ) -> FloatArray:
        """Convert counts of entries to counts of cells, dividing each sum among its cells.

        Args:
            entry_counts: Array of shape (entry_count, chain_count).
            cell_probabilities: Array of shape (cell_count, chain_count).

        Returns:
            Array of shape (cell_count, chain_count).
        """
        counts: FloatArray = self._scatter_matrix @ entry_counts
        if not self._sum_count:
            return counts
        sum_gradient = counts[self._cell_count :] / (self._sum_matrix @ cell_probabilities)
        summed_counts = cell_probabilities * (self._sum_matrix.T @ sum_gradient)
        return np.asarray(counts[: self._cell_count] + summed_counts)
