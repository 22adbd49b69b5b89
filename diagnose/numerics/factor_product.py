"""One contraction step: the product of two factors, reduced onto a third scope."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from diagnose.numerics.arrays import FloatArray

type Scope = tuple[int, ...]
"""A factor's variables. Its cells enumerate their levels, the last variable varying fastest."""


def count_cells(scope: Iterable[int], level_counts: Sequence[int]) -> int:
    """Return the number of combinations of levels of the variables in `scope`."""
    return math.prod(level_counts[variable] for variable in scope)


class Operands(NamedTuple):
    """The two operands of a `FactorProduct`, each of shape (row, matrix, height, width)."""

    left: FloatArray
    right: FloatArray


class FactorProduct:
    """Multiplies two (row, cell) arrays, and reduces the product onto the `target` variables.

    The cells of each operand are arranged as a stack of matrices, with one for each combination of
    the shared variables. The product is then a matrix product, and so is its derivative in either
    operand, which is the message to that operand.

    Attributes:
        scope: The variables of `target`, in the order of the product's cells.
    """

    def __init__(
        self, left: Scope, right: Scope, target: Scope, level_counts: Sequence[int]
    ) -> None:
        common = [v for v in max(left, right, key=len) if v in left and v in right]
        shared = [variable for variable in common if variable in target]
        reduced = [variable for variable in common if variable not in target]
        left_only = [variable for variable in left if variable in target and variable not in right]
        right_only = [variable for variable in right if variable in target and variable not in left]
        self.scope = (*shared, *left_only, *right_only)
        self._left = _Arrangement(left, (shared, left_only, reduced), level_counts)
        self._right = _Arrangement(right, (shared, reduced, right_only), level_counts)

    def compute_product(
        self, left: FloatArray, right: FloatArray, *, maximize: bool
    ) -> tuple[FloatArray, Operands]:
        """Return the product over `scope`, and the arranged operands.

        It is reduced by maximum if `maximize`, and otherwise by sum.
        """
        reduction = np.maximum if maximize else np.add
        operands = Operands(
            self._left.arrange_cells(left, reduction), self._right.arrange_cells(right, reduction)
        )
        product = _maximize_products(*operands) if maximize else _multiply_matrices(*operands)
        return product.reshape(len(left), -1), operands

    def distribute_message(
        self, operands: Operands, message: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the message to the left and to the right operand, from the one to the product."""
        left, right = operands
        message = message.reshape(*left.shape[:3], right.shape[3])
        return (
            self._left.restore_cells(_multiply_matrices(message, right.mT)),
            self._right.restore_cells(_multiply_matrices(left.mT, message)),
        )


def _multiply_matrices(left: FloatArray, right: FloatArray) -> FloatArray:
    return left * right if left.shape[3] == 1 else left @ right


def _maximize_products(left: FloatArray, right: FloatArray) -> FloatArray:
    """Return the matrix product with a maximum in place of the sum."""
    # NumPy's inner loop is long if it runs over the stack of matrices.
    columns = left.reshape(-1, *left.shape[2:]).T.copy()[:, :, None]
    rows = right.reshape(-1, *right.shape[2:]).transpose(1, 2, 0).copy()
    maxima = columns[0] * rows[0]
    for column, row in zip(columns[1:], rows[1:], strict=True):
        np.maximum(maxima, column * row, out=maxima)
    return np.asarray(np.moveaxis(maxima, 2, 0).reshape(*left.shape[:3], -1))


class _Arrangement:
    """Orders a scope's cells into one axis per block, reducing over the variables in no block."""

    def __init__(
        self, scope: Scope, blocks: Sequence[Sequence[int]], level_counts: Sequence[int]
    ) -> None:
        order = [variable for block in blocks for variable in block]
        private = [variable for variable in scope if variable not in order]
        self._shape = [count_cells(block, level_counts) for block in blocks]
        self._private_count = count_cells(private, level_counts)
        self._is_identity = order == list(scope)
        if not self._is_identity:
            cells = np.arange(count_cells(scope, level_counts))
            cells = cells.reshape([level_counts[variable] for variable in scope])
            self._indices = cells.transpose([scope.index(v) for v in order + private]).ravel()
            self._inverse_indices = self._indices.argsort() // self._private_count

    def arrange_cells(self, cells: FloatArray, reduction: np.ufunc) -> FloatArray:
        if not self._is_identity:
            cells = cells.take(self._indices, 1, mode="clip")
        if self._private_count > 1:
            cells = reduction.reduce(cells.reshape(-1, self._private_count), 1)
        return cells.reshape(-1, *self._shape)

    def restore_cells(self, matrices: FloatArray) -> FloatArray:
        cells = matrices.reshape(len(matrices), -1)
        return cells if self._is_identity else cells.take(self._inverse_indices, 1, mode="clip")
