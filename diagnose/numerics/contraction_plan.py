"""The order in which to multiply factors: bucket elimination, improved by simulated annealing.

A set of variables is a bit mask here.
"""

import functools
import math
import random
from collections.abc import Sequence
from typing import NamedTuple

from diagnose.numerics.factor_product import Scope, count_cells

_MOVES_PER_FACTOR = 1500
_MAX_MOVE_COUNT = 200_000
_INITIAL_TEMPERATURE = 0.15
_NEGLIGIBLE_COST = 100_000

# Costs relative to one multiplication within a matrix product.
_CELL_COST = 30
_MATRIX_COST = 1200


class ContractionPlan(NamedTuple):
    """A binary tree whose leaves are the factors.

    Attributes:
        operation_count: Approximate number of values that one pass over one row handles.
        largest_clique: The largest set of variables that a step must hold jointly.
        scopes: The scope of each node. The factors come first.
        steps: The (left, right, parent) nodes of each product, in order.
    """

    operation_count: int
    largest_clique: Scope
    scopes: list[Scope]
    steps: list[tuple[int, int, int]]


def find_contraction_plan(factors: Sequence[Scope], level_counts: Sequence[int]) -> ContractionPlan:
    """Return a cheap plan. The search is seeded, so the result is deterministic."""
    tree = _Tree(factors, level_counts)
    initial_plan = tree.build_plan()
    if tree.compute_cost() <= _NEGLIGIBLE_COST:
        return initial_plan
    tree.anneal_tree(min(_MOVES_PER_FACTOR * len(factors), _MAX_MOVE_COUNT))
    plan = tree.build_plan()
    # A cheaper plan may join more variables in one matrix product, which stores no such table.
    cliques = plan.largest_clique, initial_plan.largest_clique
    clique = min(cliques, key=lambda scope: count_cells(scope, level_counts))
    return plan._replace(largest_clique=clique)


def _list_variables(mask: int) -> Scope:
    return tuple(variable for variable in range(mask.bit_length()) if mask >> variable & 1)


class _Tree:
    """A contraction tree. It starts by repeatedly joining the smallest neighborhood."""

    def __init__(self, factors: Sequence[Scope], level_counts: Sequence[int]) -> None:
        self._factors = factors
        self._count_cells = functools.cache(
            lambda mask: count_cells(_list_variables(mask), level_counts)
        )
        self._masks = [sum(1 << variable for variable in set(scope)) for scope in factors]
        self._children: dict[int, tuple[int, int]] = {}
        pending = list(range(len(factors)))
        while len(pending) > 1:
            neighborhood = self._select_neighborhood(pending)
            bucket = [node for node in pending if not self._masks[node] & ~neighborhood]
            pending = [node for node in pending if self._masks[node] & ~neighborhood]
            bucket.sort(key=lambda node: -self._count_cells(self._masks[node]))
            while len(bucket) > 1:
                left, right = bucket.pop(), bucket.pop()
                bucket.append(self._join_nodes(left, right, pending + bucket))
            pending += bucket

    def _select_neighborhood(self, nodes: list[int]) -> int:
        """Return the variables of the nodes that share one variable, or all if none is shared."""
        seen = 0
        shared = 0
        neighborhoods: dict[int, int] = {}
        for mask in (self._masks[node] for node in nodes):
            shared |= seen & mask
            seen |= mask
            for variable in _list_variables(mask):
                neighborhoods[variable] = neighborhoods.get(variable, 0) | mask
        return min(
            (neighborhoods[variable] for variable in _list_variables(shared)),
            key=self._count_cells,
            default=seen,
        )

    def _join_nodes(self, left: int, right: int, other_nodes: list[int]) -> int:
        """Add the product of two nodes, over the variables that `other_nodes` still need."""
        needed = 0
        for node in other_nodes:
            needed |= self._masks[node]
        self._children[len(self._masks)] = left, right
        self._masks.append((self._masks[left] | self._masks[right]) & needed)
        return len(self._masks) - 1

    def _compute_step_cost(self, left: int, right: int, result: int) -> int:
        """Return the cost of one product, from the masks of its operands and its result."""
        cost = self._count_cells(left | right) + _CELL_COST * self._count_cells(result)
        if left != result or right != result:
            cost += _MATRIX_COST * self._count_cells(left & right & result)
        return cost

    def compute_cost(self) -> int:
        masks = self._masks
        return sum(
            self._compute_step_cost(masks[left], masks[right], masks[parent])
            for parent, (left, right) in self._children.items()
        )

    def anneal_tree(self, move_count: int) -> None:
        """Try `move_count` rotations of ((a, b), c) into ((a, c), b)."""
        masks = self._masks
        children = self._children
        compute_cost = self._compute_step_cost
        rng = random.Random(0)
        for move, parent in enumerate(rng.choices(list(children), k=move_count)):
            sides = rng.getrandbits(2)
            inner, c = children[parent] if sides & 1 else children[parent][::-1]
            if inner not in children:
                continue
            a, b = children[inner] if sides & 2 else children[inner][::-1]
            mask = (masks[a] | masks[c]) & (masks[b] | masks[parent])
            old_cost = compute_cost(masks[a], masks[b], masks[inner])
            old_cost += compute_cost(masks[inner], masks[c], masks[parent])
            new_cost = compute_cost(masks[a], masks[c], mask)
            new_cost += compute_cost(mask, masks[b], masks[parent])
            temperature = _INITIAL_TEMPERATURE * (1 - move / move_count)
            if math.log(new_cost) - math.log(old_cost) <= temperature * rng.expovariate():
                children[inner] = a, c
                children[parent] = inner, b
                masks[inner] = mask

    def build_plan(self) -> ContractionPlan:
        """Number the inner nodes so that each follows its children."""
        order = [len(self._masks) - 1]
        for node in order:
            order += self._children.get(node, ())
        inner_nodes = [node for node in reversed(order) if node in self._children]
        nodes = [*range(len(self._factors)), *inner_nodes]
        numbers = {node: number for number, node in enumerate(nodes)}
        steps = []
        cliques = self._masks[: len(self._factors)]
        for node in inner_nodes:
            left, right = self._children[node]
            steps.append((numbers[left], numbers[right], numbers[node]))
            cliques.append(self._masks[left] | self._masks[right])
        operation_count = sum(map(self._count_cells, cliques))
        operation_count += 4 * sum(map(self._count_cells, self._masks))
        scopes = [*self._factors, *(_list_variables(self._masks[node]) for node in inner_nodes)]
        largest_clique = _list_variables(max(cliques, key=self._count_cells))
        return ContractionPlan(operation_count, largest_clique, scopes, steps)
