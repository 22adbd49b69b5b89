"""The junction-tree algorithm, over many rows at once.

The upward pass multiplies the factors pair by pair. The downward pass gives each factor the
product of all the others, and so its marginal.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from diagnose.numerics.arrays import (
    FloatArray,
    IntArray,
    enumerate_combinations,
    retain_freed_memory,
    sample_categorical,
)
from diagnose.numerics.contraction_plan import find_contraction_plan
from diagnose.numerics.factor_product import FactorProduct, Operands, Scope, count_cells

_CACHE_CELLS = 2**23
_MAX_TRACED_ROW_COUNT = 4096


class JunctionTree:
    """Exact inference over discrete factors, whose cells are concatenated in each row.

    Args:
        scopes: Sets of variables, each of which must lie within one factor.
        level_counts: The number of levels of each variable.

    Attributes:
        factors: The maximal scopes.
        offsets: Where each factor's cells start in a row, followed by the row's length.
        largest_clique: The largest set of variables held jointly, which determines the cost.
        clique_cell_count: The number of cells of that clique.
        operation_count: Approximate number of values that one pass over one row handles.
    """

    def __init__(self, scopes: Sequence[Scope], level_counts: Sequence[int]) -> None:
        self._level_counts = level_counts
        self.factors: list[Scope] = []
        for scope in sorted(scopes, key=len, reverse=True):
            if not any(set(scope) <= set(factor) for factor in self.factors):
                self.factors.append(scope)
        factor_sizes = [count_cells(factor, level_counts) for factor in self.factors]
        self.offsets = np.cumsum([0, *factor_sizes])
        self._plan = find_contraction_plan(self.factors, level_counts)
        self.largest_clique = self._plan.largest_clique
        self.clique_cell_count = count_cells(self.largest_clique, level_counts)
        self.operation_count = self._plan.operation_count

    @cached_property
    def _products(self) -> tuple[list[FactorProduct], list[Scope]]:
        """The product of each step, and the order of the variables in each node's cells."""
        products = []
        scopes = list(self.factors)
        for left, right, parent in self._plan.steps:
            target = self._plan.scopes[parent]
            products.append(FactorProduct(scopes[left], scopes[right], target, self._level_counts))
            scopes.append(products[-1].scope)
        return products, scopes

    def compute_marginals(self, factors: FloatArray) -> FloatArray:
        """Sum the product of all factors onto each factor's scope.

        Args:
            factors: Array of shape (row_count, cell_count).

        Returns:
            Unnormalized marginals, of the same shape.
        """
        return np.concatenate(list(map(self._pass_down, self._iter_blocks(factors))))

    def find_cells(self, levels: IntArray) -> IntArray:
        """Return each factor's cell, as (row, factor), at `levels` of shape (row, variable)."""
        strides = np.array([self._get_strides(factor) for factor in self.factors])
        return np.asarray(levels @ strides.T + self.offsets[:-1])

    def find_mode(self, factors: FloatArray) -> IntArray:
        """Find the levels that maximize the product of the factors.

        Args:
            factors: Array of shape (row_count, cell_count).

        Returns:
            Levels, of shape (row_count, variable_count).
        """
        modes = []
        for block in self._iter_blocks(factors):
            upward, _ = self._pass_up(block, maximize=True)
            rows = np.arange(len(block))
            modes.append(self._trace_levels(upward, rows, lambda weights: weights.argmax(1)))
        return np.concatenate(modes)

    def sample_levels(
        self, factors: FloatArray, rng: np.random.Generator, draw_count: int = 1
    ) -> IntArray:
        """Sample all variables in proportion to the product of the factors.

        Args:
            factors: Array of shape (row_count, cell_count).
            rng: The source of randomness.
            draw_count: The number of samples for each row, which share its upward pass.

        Returns:
            Levels, of shape (row_count * draw_count, variable_count). A row's draws are adjacent.
        """

        def sample_cells(weights: FloatArray) -> IntArray:
            return sample_categorical(weights, rng.random(len(weights)))

        samples = []
        for block in self._iter_blocks(factors):
            upward, _ = self._pass_up(block, maximize=False)
            rows = np.arange(len(block)).repeat(draw_count)
            for chunk in np.array_split(rows, math.ceil(len(rows) / _MAX_TRACED_ROW_COUNT)):
                samples.append(self._trace_levels(upward, chunk, sample_cells))
        return np.concatenate(samples)

    def _iter_blocks(self, factors: FloatArray) -> Iterator[FloatArray]:
        """Yield cache-sized blocks of rows."""
        retain_freed_memory()
        block_size = max(1, _CACHE_CELLS // self.operation_count)
        for start in range(0, len(factors), block_size):
            yield factors[start : start + block_size]

    def _pass_up(
        self, factors: FloatArray, *, maximize: bool
    ) -> tuple[list[FloatArray], list[Operands]]:
        """Return each node's message to its parent, and each step's operands."""
        offsets = itertools.pairwise(self.offsets.tolist())
        messages = [factors[:, start:end] for start, end in offsets]
        step_operands = []
        for (left, right, _), product in zip(self._plan.steps, self._products[0], strict=True):
            message, operands = product.compute_product(
                messages[left], messages[right], maximize=maximize
            )
            messages.append(message)
            step_operands.append(operands)
        return messages, step_operands

    def _pass_down(self, factors: FloatArray) -> FloatArray:
        upward, step_operands = self._pass_up(factors, maximize=False)
        downward = {len(upward) - 1: np.ones_like(upward[-1])}
        del upward
        steps = list(zip(self._plan.steps, self._products[0], strict=True))
        for (left, right, parent), product in reversed(steps):
            messages = product.distribute_message(step_operands.pop(), downward.pop(parent))
            downward[left], downward[right] = messages
        leaf_messages = [downward[leaf] for leaf in range(len(self.factors))]
        return np.asarray(factors * np.concatenate(leaf_messages, 1))

    def _trace_levels(
        self,
        upward: list[FloatArray],
        rows: IntArray,
        choose_cells: Callable[[FloatArray], IntArray],
    ) -> IntArray:
        """From the root down, choose in `rows` the levels of the variables that a step reduced."""
        _, scopes = self._products
        levels = np.zeros((len(rows), len(self._level_counts)), int)
        chosen: set[int] = set()
        children = [list(step[:2]) for step in reversed(self._plan.steps)]
        for nodes in children or [[0]]:
            variables = sorted({variable for node in nodes for variable in scopes[node]} - chosen)
            if not variables:
                continue
            combinations = enumerate_combinations([self._level_counts[v] for v in variables])
            weights = np.ones((len(rows), len(combinations)))
            for node in nodes:
                strides = self._get_strides(scopes[node])
                cells = (levels @ strides)[:, None] + combinations @ strides[variables]
                weights *= upward[node][rows[:, None], cells]
            levels[:, variables] = combinations[choose_cells(weights)]
            chosen.update(variables)
        return levels

    def _get_strides(self, scope: Scope) -> IntArray:
        """Return the step in cells for each variable, which is 0 outside `scope`."""
        strides = np.zeros(len(self._level_counts), int)
        for index, variable in enumerate(scope):
            strides[variable] = count_cells(scope[index + 1 :], self._level_counts)
        return strides
