"""The map from parameters to cell probabilities, and its derivatives."""

import numpy as np
from scipy import sparse

from diagnose.calibration.parameterization.parameters import ParameterSet, ParameterValues
from diagnose.models.skills.graded_response import compute_graded_response
from diagnose.numerics.arrays import MIN_PROBABILITY, FloatArray


class ResponseProbabilities:
    """The cells at given parameter values.

    Every method takes `cell_counts`, the expected count of each cell from
    `LikelihoodKernel.compute_expected_counts`, of shape (cell_count, chain_count).

    Attributes:
        cell_probabilities: Array of shape (cell_count, chain_count), at least `MIN_PROBABILITY`.
    """

    def __init__(self, parameters: ParameterSet, values: ParameterValues) -> None:
        self._parameters = parameters
        self._values = values
        probabilities = values.shares.take(parameters.cell_share_indices, 0)
        probabilities *= parameters.cell_slopes
        probabilities += parameters.cell_constants
        for function in parameters.share_functions:
            weights = values.shares[function.weight_indices]
            probabilities[function.cells] = function.compute_probabilities(weights)
        if len(parameters.theta_offsets):
            theta, self._theta_jacobians = self._compute_theta()
            self._graded_probabilities = compute_graded_response(theta, parameters.cuts)
            graded_cells = self._graded_probabilities.transpose(1, 0, 2).reshape(-1, theta.shape[1])
            probabilities = np.concatenate([probabilities, graded_cells[::-1]])
        self.cell_probabilities: FloatArray = np.maximum(probabilities, MIN_PROBABILITY)

    def _compute_theta(self) -> tuple[FloatArray, list[FloatArray]]:
        """Return theta by chain, and each nonlinear term's Jacobian [chain, theta, coefficient]."""
        parameters = self._parameters
        coefficients = self._values.coefficients
        theta = parameters.design_matrix @ coefficients + parameters.theta_offsets
        jacobians = []
        for term in parameters.nonlinear_terms:
            term_theta, jacobian = term.likelihood.formula.evaluate_theta(
                coefficients[term.coefficient_slice].T, term.coded_levels
            )
            theta[term.theta_slice] = term_theta.T
            jacobians.append(jacobian)
        return theta, jacobians

    def compute_share_gradient(self, cell_counts: FloatArray) -> FloatArray:
        """Return the log-likelihood's gradient in log(shares), of shape (share_count, chain_count).

        For a share of affine cells, this is its expected count.
        """
        gradient = self._compute_share_counts(cell_counts)
        for function in self._parameters.share_functions:
            indices = function.weight_indices
            gradient[indices] = function.compute_gradient(
                self._values.shares[indices], cell_counts[function.cells]
            )
        return gradient

    def maximize_shares(
        self, cell_counts: FloatArray, prior_counts: FloatArray, *, monotone: bool = False
    ) -> FloatArray:
        """Return the shares after an M-step, of shape (share_count, chain_count).

        Args:
            cell_counts: See the class.
            prior_counts: Pseudo-count of each share, of shape (share_count, 1).
            monotone: Whether to apply the order of each of the parameters' `ordered_tables`.
        """
        counts = self._compute_share_counts(cell_counts) + prior_counts
        shares = counts / self._parameters.sum_by_simplex(counts)
        for function in self._parameters.share_functions:
            indices = function.weight_indices
            shares[indices] = function.fit_weights(
                self._values.shares[indices], cell_counts[function.cells], prior_counts[indices]
            )
        if monotone:
            for table in self._parameters.ordered_tables:
                table.project_shares(counts, shares)
        return shares

    def _compute_share_counts(self, cell_counts: FloatArray) -> FloatArray:
        """Attribute each affine cell's count to its share, by the share's part of the cell."""
        affine_cells = slice(self._parameters.affine_cell_count)
        cell_gradient = cell_counts[affine_cells] / self.cell_probabilities[affine_cells]
        return np.asarray(self._values.shares * (self._parameters.share_jacobian @ cell_gradient))

    def compute_coefficient_gradient(self, cell_counts: FloatArray) -> FloatArray:
        """Return the log-likelihood's gradient, of shape (coefficient_count, chain_count)."""
        parameters = self._parameters
        if not parameters.coefficients:
            return self._values.coefficients
        counts, scores = self._compute_graded_scores(cell_counts)
        theta_gradient = (counts * scores).sum(0)
        gradient: FloatArray = parameters.transposed_design_matrix @ theta_gradient
        for term, jacobian in zip(parameters.nonlinear_terms, self._theta_jacobians, strict=True):
            gradient[term.coefficient_slice] += np.einsum(
                "ctp,tc->pc", jacobian, theta_gradient[term.theta_slice]
            )
        return gradient

    def compute_fisher_information(self, cell_counts: FloatArray) -> FloatArray:
        """Return the first chain's complete-data information matrix of the coefficients."""
        parameters = self._parameters
        if not parameters.coefficients:
            return np.zeros((0, 0))
        counts, scores = self._compute_graded_scores(cell_counts)
        theta_information = (counts.sum(0) * (self._graded_probabilities * scores**2).sum(0))[:, :1]
        design = sparse.csr_array(parameters.design_matrix)
        information: FloatArray = (design.T @ design.multiply(theta_information)).toarray()
        for term, jacobian in zip(parameters.nonlinear_terms, self._theta_jacobians, strict=True):
            weighted_jacobian = jacobian[0] * theta_information[term.theta_slice]
            information[term.coefficient_slice, term.coefficient_slice] += (
                jacobian[0].T @ weighted_jacobian
            )
        return information

    def _compute_graded_scores(self, cell_counts: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return counts and d log P(k) / d theta = P(X < k) - P(X > k), by [k, theta, chain]."""
        option_count, theta_count, chain_count = self._graded_probabilities.shape
        graded_counts = cell_counts[self._parameters.affine_cell_count :][::-1]
        counts = graded_counts.reshape(theta_count, option_count, chain_count).transpose(1, 0, 2)
        ranks = np.arange(option_count)
        signs = np.sign(np.subtract.outer(ranks, ranks)).astype(float)
        scores = signs @ self._graded_probabilities.reshape(option_count, -1)
        return counts, scores.reshape(counts.shape)
