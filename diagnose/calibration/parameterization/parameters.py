"""A bank's free parameters, and the *cells* (probabilities) that are computed from them.

There are two families of parameters. A *share* is one component of a simplex with a Dirichlet
prior. A *coefficient* is a slope or an intercept with a normal prior. There are three families of
cells: affine in one share, a nonlinear function of shares, and graded responses to an
effective theta. The last axis of every array is the chain, so that all chains are updated at once.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from diagnose.calibration.parameterization.additive import AdditiveItem
from diagnose.calibration.parameterization.monotone import OrderedTable
from diagnose.calibration.parameterization.subsets import SubsetDistribution
from diagnose.models.skills.graded_response import GradedResponseLikelihood, Parameter
from diagnose.numerics.arrays import FloatArray, IntArray, find_unique_rows, normalize_weights

FIXED_ZERO = -1
"""Replaces the share index of a probability that the bank fixes at zero."""

_MAX_WEIGHTED_STATES = 8
"""A default prior's total weight stops growing at this number of states."""
_MAX_DENSE_SIZE = 20_000
_MAX_PROBABILITY_SUM = 1.5
"""Values with a larger sum are Dirichlet counts, not probabilities."""


class ParameterValues(NamedTuple):
    """Values of the shares and of the coefficients, each of shape (count, chain_count)."""

    shares: FloatArray
    coefficients: FloatArray

    def average_chains(self) -> ParameterValues:
        """Return the mean over the chains, as one chain."""
        return ParameterValues(*(values.mean(1, keepdims=True) for values in self))


class NonlinearTerm(NamedTuple):
    """An observable whose theta is not linear in its coefficients."""

    likelihood: GradedResponseLikelihood
    coded_levels: dict[str, FloatArray]
    theta_slice: slice
    coefficient_slice: slice


class _Simplex(NamedTuple):
    initial_shares: FloatArray
    prior_counts: FloatArray
    sample_size: int


def build_matrix(rows: Any, columns: Any, shape: tuple[int, int], values: ArrayLike = 1.0) -> Any:
    """Build a matrix from coordinates, summing the values of repeated coordinates.

    Args:
        rows: Row index of each entry.
        columns: Column index of each entry, in the shape of `rows`.
        shape: Shape of the matrix.
        values: Value of each entry, broadcast to the shape of `rows`.

    Returns:
        A CSR array, or a dense array if the matrix is so small that dense products are faster.
    """
    entries = np.broadcast_to(np.asarray(values, float), np.shape(rows)).ravel()
    matrix = sparse.csr_array((entries, (np.ravel(rows), np.ravel(columns))), shape=shape)
    return matrix.toarray() if shape[0] * shape[1] <= _MAX_DENSE_SIZE else matrix


class ParameterSet:
    """The parameters and cells of one bank. Call the `add_` methods, and then `finalize_arrays`.

    Affine and nonlinear cells are indexed upward from 0 and graded cells downward from -1, so that
    a cell's index is final as soon as it is added.

    Attributes:
        share_names: Reported name of each share; empty for one that is redundant, such as the
            complement of a binary probability.
        coefficients: The slopes and intercepts.
        nonlinear_terms: The graded observables that `design_matrix` does not cover.
        share_functions: The nonlinear functions of shares that compute the reserved cells.
        ordered_tables: The shares that a monotone fit constrains.
        affine_cell_count: Number of cells that are indexed upward.
    """

    def __init__(self) -> None:
        self.share_names: list[str] = []
        self.coefficients: list[Parameter] = []
        self.nonlinear_terms: list[NonlinearTerm] = []
        self.share_functions: list[SubsetDistribution | AdditiveItem] = []
        self.ordered_tables: list[OrderedTable] = []
        self.affine_cell_count = 0
        self._simplices: list[_Simplex] = []
        self._affine_terms: list[FloatArray] = []
        self._design_entries: list[tuple[IntArray, IntArray, FloatArray]] = []
        self._theta_offsets: list[FloatArray] = []
        self._cuts: list[FloatArray] = []

    def add_simplex(
        self, values: ArrayLike, names: Sequence[str], sample_size: int, group_count: int = 1
    ) -> IntArray:
        """Add shares that sum to 1.

        Args:
            values: Dirichlet counts, or probabilities. For k positive probabilities p, the prior
                counts are 1 + 2 k p, scaled down if k or `group_count` is above 8.
            names: Reported name of each value.
            sample_size: Number of observations that inform the simplex.
            group_count: The number of simplices among which those observations are divided.

        Returns:
            The share index of each value, or `FIXED_ZERO` where the value is 0.
        """
        weights = np.asarray(values, float)
        free_indices = np.flatnonzero(weights > 0)
        free_count = len(free_indices)
        initial_shares = normalize_weights(weights[free_indices])
        if weights.sum() > _MAX_PROBABILITY_SUM:
            prior_counts = weights[free_indices]
        else:
            prior_counts = 1 + 2 * free_count * initial_shares
            for state_count in (free_count, group_count):
                prior_counts *= min(1, _MAX_WEIGHTED_STATES / state_count)
        share_indices = np.full(len(weights), FIXED_ZERO)
        share_indices[free_indices] = len(self.share_names) + np.arange(free_count)
        self.share_names += [names[i] if free_count > 1 else "" for i in free_indices.tolist()]
        self._simplices.append(_Simplex(initial_shares, prior_counts, sample_size))
        return share_indices

    def add_affine_cells(
        self, share_indices: IntArray, constant: Any = 0.0, slope: Any = 1.0
    ) -> IntArray:
        """Add cells of value `constant + slope * share`. Equal cells are stored once.

        Args:
            share_indices: The share of each cell, or `FIXED_ZERO` for a constant cell.
            constant: Scalar or array that broadcasts with `share_indices`.
            slope: Scalar or array that broadcasts with `share_indices`.

        Returns:
            The cell indices, in the broadcast shape of the arguments.
        """
        slope = np.where(share_indices == FIXED_ZERO, 0.0, slope)
        columns = np.broadcast_arrays(constant, slope, np.where(slope, share_indices, 0))
        terms = np.stack(columns, -1).reshape(-1, 3)
        # Adding 0.0 turns -0.0 into 0.0, because rows are compared by their bytes.
        unique_indices, inverse = find_unique_rows(terms.round(12) + 0.0)
        return self._append_cells(terms[unique_indices])[inverse].reshape(columns[0].shape)

    def add_subset_cells(
        self, weight_indices: IntArray, subsets: Sequence[Sequence[int]]
    ) -> IntArray:
        """Add a cell of value P(subset | size) for each subset; see `SubsetDistribution`.

        Args:
            weight_indices: One simplex, as `add_simplex` returned it. No other cell may use it.
            subsets: Every subset of each size from 1 to some maximum, as indices into
                `weight_indices`.

        Returns:
            The cell index of each subset. A subset with a weight of 0 has a constant cell of 0.
        """
        cells = self.reserve_cells(len(subsets))
        is_free = weight_indices != FIXED_ZERO
        possible_indices = [i for i, subset in enumerate(subsets) if is_free[list(subset)].all()]
        sizes = np.array([len(subsets[i]) for i in possible_indices])
        members = np.concatenate([subsets[i] for i in possible_indices])
        membership = build_matrix(
            np.arange(len(sizes)).repeat(sizes),
            (is_free.cumsum() - 1)[members],
            (len(sizes), int(is_free.sum())),
        )
        size_groups = tuple(np.flatnonzero(sizes == size) for size in np.unique(sizes))
        self.share_functions.append(
            SubsetDistribution(
                weight_indices[is_free], cells[possible_indices], membership, size_groups
            )
        )
        return cells

    def reserve_cells(self, count: int) -> IntArray:
        """Return the indices of new cells, which one of `share_functions` must compute."""
        return self._append_cells(np.zeros((count, 3)))

    def _append_cells(self, terms: FloatArray) -> IntArray:
        """Store rows of (constant, slope, share index), and return their cell indices."""
        self._affine_terms.append(terms)
        self.affine_cell_count += len(terms)
        return np.arange(self.affine_cell_count - len(terms), self.affine_cell_count)

    def add_graded_cells(
        self,
        likelihood: GradedResponseLikelihood,
        footprint_skills: list[int],
        context_count: int,
        max_option_count: int,
    ) -> IntArray:
        """Add the coefficients and the cells of one graded observable.

        Args:
            likelihood: The observable's evidence model.
            footprint_skills: Indices of the skills that the observable's task depends on.
            context_count: Number of values of the task's context variable.
            max_option_count: Option count to pad to; the same in every call.

        Returns:
            Cell indices of shape (option_count, context_count, footprint_state_count).
        """
        coded_levels = likelihood.get_coded_levels(footprint_skills, context_count)
        coefficient_count = len(likelihood.parameters)
        offsets, design = likelihood.formula.evaluate_theta(
            np.zeros(coefficient_count), coded_levels
        )
        first_coefficient = len(self.coefficients)
        first_theta = sum(map(len, self._theta_offsets))
        if likelihood.formula.is_linear:
            unique_states, theta_indices = find_unique_rows(
                np.column_stack([offsets, design]) + 0.0
            )
            offsets = offsets[unique_states]
            design = design[unique_states]
            indices: IntArray = np.indices(design.shape)
            self._design_entries.append(
                (indices[0] + first_theta, indices[1] + first_coefficient, design)
            )
        else:
            theta_indices = np.arange(len(offsets))
            theta_slice = slice(first_theta, first_theta + len(offsets))
            coefficient_slice = slice(first_coefficient, first_coefficient + coefficient_count)
            self.nonlinear_terms.append(
                NonlinearTerm(likelihood, coded_levels, theta_slice, coefficient_slice)
            )
        self.coefficients += likelihood.parameters
        self._theta_offsets.append(offsets)
        option_count = len(likelihood.cuts) + 1
        cuts = np.pad(likelihood.cuts, (0, max_option_count - option_count), constant_values=np.inf)
        self._cuts.append(np.tile(cuts, (len(offsets), 1)))
        cells = (first_theta + theta_indices) * max_option_count + np.arange(option_count)[:, None]
        return -1 - cells.reshape(option_count, context_count, -1)

    def finalize_arrays(self) -> None:
        """Build the arrays that the likelihood and the estimators read."""
        self._build_share_arrays()
        self._build_coefficient_arrays()
        self.initial_values = ParameterValues(
            np.concatenate([simplex.initial_shares for simplex in self._simplices])[:, None],
            _to_column([coefficient.value for coefficient in self.coefficients]),
        )
        self.cell_count = self.affine_cell_count + len(self.theta_offsets) * (len(self.cuts) + 1)
        self.free_parameter_count = (
            len(self.share_names) - len(self._simplices) + len(self.coefficients)
        )

    def _build_share_arrays(self) -> None:
        """Concatenate the simplices and the affine cells."""
        _, prior_counts, sample_sizes = zip(*self._simplices, strict=True)
        sizes = list(map(len, prior_counts))
        share_count = sum(sizes)
        self.simplex_indices = np.arange(len(sizes)).repeat(sizes)
        self.prior_counts: FloatArray = np.concatenate(prior_counts)[:, None]
        self.sample_sizes = np.repeat(sample_sizes, sizes)[:, None]
        self._simplex_membership = build_matrix(
            self.simplex_indices, np.arange(share_count), (len(sizes), share_count)
        )
        constants, slopes, share_indices = np.concatenate(self._affine_terms).T
        self.cell_constants = constants[:, None]
        self.cell_slopes = slopes[:, None]
        self.cell_share_indices = share_indices.astype(int)
        self.share_jacobian = build_matrix(
            self.cell_share_indices, np.arange(len(slopes)), (share_count, len(slopes)), slopes
        )

    def _build_coefficient_arrays(self) -> None:
        """Concatenate the normal priors, the cuts and the linear design."""
        self.prior_means = _to_column([c.prior.mean for c in self.coefficients])
        self.prior_sds = _to_column([c.prior.sd for c in self.coefficients])
        self.is_positive = np.array([c.is_positive for c in self.coefficients], bool)
        self.theta_offsets = np.concatenate([np.zeros(0), *self._theta_offsets])[:, None]
        self.cuts = np.concatenate(self._cuts or [np.zeros((0, 1))]).T[:, :, None]
        rows, columns, values = (
            np.concatenate([[], *(entry[field].ravel() for entry in self._design_entries)])
            for field in range(3)
        )
        shape = (len(self.theta_offsets), len(self.coefficients))
        self.design_matrix = build_matrix(rows.astype(int), columns.astype(int), shape, values)
        self.transposed_design_matrix = self.design_matrix.T.copy()

    def sum_by_simplex(self, values: FloatArray) -> FloatArray:
        """Return, for each share, the sum of `values` over the share's simplex.

        Args:
            values: Array of shape (share_count, chain_count).
        """
        return np.asarray((self._simplex_membership @ values)[self.simplex_indices])

    def find_largest_shares(self, shares: FloatArray) -> IntArray:
        """Return the index of the largest of the one-dimensional `shares` in each simplex."""
        order = np.lexsort((-shares, self.simplex_indices))
        return order[np.flatnonzero(np.diff(self.simplex_indices[order], prepend=-1))]

    def evaluate_normal_prior(self, coefficients: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Evaluate the coefficients' normal prior.

        Args:
            coefficients: Array of shape (coefficient_count, chain_count).

        Returns:
            The log density up to a constant, of shape (chain_count,), and its gradient in the
            shape of `coefficients`.
        """
        z_scores = (coefficients - self.prior_means) / self.prior_sds
        return -(z_scores**2).sum(0) / 2, -z_scores / self.prior_sds


def _to_column(values: Sequence[float]) -> FloatArray:
    return np.array(values, float)[:, None]
