"""The skills' tables and the items' footprints, gathered into factors over a few skills each."""

import copy
import math
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from diagnose.errors import BankError
from diagnose.inference.belief import Term
from diagnose.inference.skill_network import SkillNetwork
from diagnose.inference.task import TaskLikelihood
from diagnose.numerics.arrays import LOG_ZERO, FloatArray, IntArray, compute_log
from diagnose.numerics.junction_tree import JunctionTree

MAX_CLIQUE_CELLS = 2**23


class FactorSlice(NamedTuple):
    """The smallest factor that covers a scope.

    Attributes:
        cells: The factor's cells within a row of concatenated factors.
        profiles: A profile for each of those cells, of shape (cell, skill).
        local_cells: Each cell's index among the combinations of the scope.
    """

    cells: slice
    profiles: IntArray
    local_cells: IntArray


class FactorGraph:
    """The part of a network space that does not depend on the prior.

    Args:
        network: The student model.
        scopes: The skills that each item depends on.
        tasks: Each item's likelihood over the combinations of its scope.
        max_outcome_count: The number of an item's outcomes up to which all are enumerated.

    Attributes:
        footprints: The factor that receives each item's evidence.
        families: The factor that holds each skill's conditional table.

    Raises:
        BankError: If exact inference needs a clique of more than `MAX_CLIQUE_CELLS`.
    """

    def __init__(
        self,
        network: SkillNetwork,
        scopes: list[list[int]],
        tasks: list[TaskLikelihood],
        max_outcome_count: int,
    ) -> None:
        self.network = network
        self.tasks = tasks
        self._outcome_count = min(max_outcome_count, max(task.outcome_count for task in tasks))
        family_scopes = [
            network.get_skill_indices([*skill.dependency_ids, skill.id]) for skill in network.skills
        ]
        tree = JunctionTree(list(map(tuple, scopes + family_scopes)), network.level_counts.tolist())
        if tree.clique_cell_count > MAX_CLIQUE_CELLS:
            skill_ids = ", ".join(network.skills[skill].id for skill in tree.largest_clique)
            raise BankError(
                f"The model is too entangled to run exactly: its items and links join {skill_ids}, "
                f"which take {tree.clique_cell_count:,} cells at once, past the limit of "
                f"{MAX_CLIQUE_CELLS:,}. Let items depend on fewer skills, or list the allowed "
                "profiles"
            )
        self.junction_tree = tree
        self.factor_sizes = np.diff(tree.offsets)
        self.footprints = [self._find_factor(scope) for scope in scopes]
        self.families = [self._find_factor(scope) for scope in family_scopes]
        self._term_tables: dict[tuple[Term, int], list[FloatArray]] = {}

    def with_tasks(self, tasks: list[TaskLikelihood]) -> Self:
        """Return the same structure with other item likelihoods of the same shapes."""
        graph = copy.copy(self)
        graph.tasks = tasks
        graph._term_tables = {}
        return graph

    def _find_factor(self, scope: list[int]) -> FactorSlice:
        factors = self.junction_tree.factors  # largest first
        index = max(index for index, factor in enumerate(factors) if set(scope) <= set(factor))
        profiles = self.network.enumerate_scope(factors[index])
        cells = slice(*self.junction_tree.offsets[index : index + 2])
        return FactorSlice(cells, profiles, self.network.get_cell_indices(profiles, scope))

    @cached_property
    def level_selector(self) -> FloatArray:
        """Sums factor marginals into skill marginals. Its shape is (cell, skill, level)."""
        max_level_count = self.network.level_counts.max()
        selector = np.zeros((self.junction_tree.offsets[-1], len(self.families), max_level_count))
        for skill, family in enumerate(self.families):
            selector[family.cells, skill] = np.eye(max_level_count)[family.profiles[:, skill]]
        return selector

    def scale_factors(self, log_factors: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Exponentiate (row, cell) logs so that each factor's maximum is one.

        Returns:
            The factors, and for each row the log of the product of the divisors.
        """
        maxima = np.maximum.reduceat(log_factors, self.junction_tree.offsets[:-1], axis=1)
        factors = np.exp(log_factors - maxima.repeat(self.factor_sizes, 1))
        is_possible = (maxima > LOG_ZERO / 2).repeat(self.factor_sizes, 1)
        return np.where(is_possible, factors, 0), maxima.sum(1)

    def infer_marginals(self, log_factors: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each factor's normalized marginal as (row, cell), and each row's log total."""
        factors, log_scales = self.scale_factors(log_factors)
        marginals = self.junction_tree.compute_marginals(factors)
        totals = marginals[:, : self.factor_sizes[0]].sum(1)
        return marginals / np.maximum(totals, 1e-300)[:, None], compute_log(totals) + log_scales

    def compute_expectation(self, term: Term, marginals: FloatArray) -> FloatArray:
        """Return the mean of `term`, as (row, ..., item), under (row, cell) factor marginals."""
        key = term, marginals.itemsize
        if key not in self._term_tables:
            self._term_tables[key] = [
                self._build_term_table(term, items).astype(marginals.dtype)
                for items in self._item_batches
            ]
        tables = self._term_tables[key]
        cells, starts = self._footprint_reduction
        footprint_marginals = np.add.reduceat(marginals.take(cells, 1), starts, axis=1)
        row_count = len(marginals)
        means = np.empty((len(self.tasks), row_count, tables[0][0, 0].size), marginals.dtype)
        start = 0
        for items, table in zip(self._item_batches, tables, strict=True):
            end = start + math.prod(table.shape[:2])
            weights = footprint_marginals[:, start:end].reshape(row_count, len(items), -1)
            means[items] = weights.transpose(1, 0, 2) @ table.reshape(*table.shape[:2], -1)
            start = end
        return means.transpose(1, 2, 0) if tables[0].ndim == 3 else means[:, :, 0].T

    @cached_property
    def _item_batches(self) -> list[IntArray]:
        """The items, grouped by the size of their footprint."""
        sizes = np.array([task.probabilities.shape[-1] for task in self.tasks])
        return [np.flatnonzero(sizes == size) for size in np.unique(sizes)]

    @cached_property
    def _footprint_reduction(self) -> tuple[IntArray, IntArray]:
        """Factor cells sorted by the footprint cell that they sum into, and each run's start."""
        footprints = [self.footprints[item] for item in np.concatenate(self._item_batches).tolist()]
        cells = [f.cells.start + f.local_cells.argsort(kind="stable") for f in footprints]
        counts = np.concatenate([np.bincount(f.local_cells) for f in footprints])
        return np.concatenate(cells), counts.cumsum() - counts

    def _build_term_table(self, term: Term, items: IntArray) -> FloatArray:
        """Evaluate `term` over the footprints of `items`, as (item, footprint cell, ...)."""
        count = self._outcome_count
        tables = [self.tasks[item].build_outcome_table(count) for item in items.tolist()]
        padded = np.stack([np.pad(table, ((0, count - len(table)), (0, 0))) for table in tables])
        return np.ascontiguousarray(np.moveaxis(term(padded.T), -1, 0))
