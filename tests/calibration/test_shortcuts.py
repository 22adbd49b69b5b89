"""The faster forms of the likelihood, each against the plain one."""

import numpy as np
import pytest
from attrs import evolve

import diagnose as dx
from diagnose.calibration.estimators import em
from diagnose.calibration.likelihood.kernel import LikelihoodKernel
from diagnose.calibration.likelihood.probabilities import ResponseProbabilities
from diagnose.calibration.likelihood.pruning import PrunedKernel, prune_kernel
from diagnose.calibration.likelihood.sparse_kernel import SparseKernel
from diagnose.calibration.parameterization.parameters import ParameterValues
from diagnose.calibration.parameterization.registry import build_parameterization
from diagnose.schema.answers import ABSENT
from simulations.students import generate_bank
from tests.calibration.engine_likelihood import compute_engine_log_likelihood


def build_kernel(bank, examinee_count):
    responses = dx.draw_responses(bank, examinee_count)
    return LikelihoodKernel(build_parameterization(responses), responses)


def compute_cells(kernel, log_sd=0.0, chain_count=1):
    """Return the cells at the bank's values, with noise of `log_sd` on the log of each share."""
    parameters = kernel.parameterization.parameters
    shares, coefficients = parameters.initial_values
    weights = shares * np.random.default_rng(0).lognormal(0, log_sd, (len(shares), chain_count))
    shares = weights / parameters.sum_by_simplex(weights)
    values = ParameterValues(shares, coefficients.repeat(chain_count, 1))
    return ResponseProbabilities(parameters, values).cell_probabilities


def assert_counts_match_away_from_mode(pruned, kernel):
    cells = compute_cells(kernel, log_sd=0.4, chain_count=3)
    for actual, expected in zip(
        pruned.compute_expected_counts(cells), kernel.compute_expected_counts(cells), strict=True
    ):
        assert actual == pytest.approx(expected, abs=1e-4)


def test_pruned_kernel_matches_full_kernel_away_from_mode():
    kernel = build_kernel(generate_bank(0, 10, 200, 4), 200)
    pruned = prune_kernel(kernel, compute_cells(kernel))
    assert isinstance(pruned, PrunedKernel)
    assert_counts_match_away_from_mode(pruned, kernel)


@pytest.fixture
def co_occurring_kernel(monkeypatch):
    monkeypatch.setattr("diagnose.calibration.parameterization.keyed.MIN_EXPANSION_RATIO", 0)
    bank = evolve(generate_bank(2, 16, 100, 4), model=dx.Keyed(co_occurring=3))
    responses = dx.draw_responses(bank, 30)
    is_absent = np.random.default_rng(0).random(responses.codes.shape) < 0.1
    responses = evolve(responses, codes=np.where(is_absent, ABSENT, responses.codes))
    return LikelihoodKernel(build_parameterization(responses), responses)


def test_sparse_kernel_matches_full_kernel_away_from_mode(co_occurring_kernel):
    kernel = co_occurring_kernel
    pruned = prune_kernel(kernel, compute_cells(kernel))
    assert isinstance(pruned, SparseKernel)
    assert_counts_match_away_from_mode(pruned, kernel)


def test_find_posterior_mode_restores_states_left_out(co_occurring_kernel, monkeypatch):
    kernel = co_occurring_kernel
    settings = em.EmSettings(kernel.parameterization.parameters.prior_counts)
    sparse_mode = em.find_posterior_mode(kernel, settings)
    monkeypatch.setattr("diagnose.calibration.likelihood.sparse_kernel._MIN_POSTERIOR", 1e-6)
    coarse_mode = em.find_posterior_mode(kernel, settings)
    monkeypatch.setattr(em, "build_sparse_kernel", lambda *_: None)
    full_mode = em.find_posterior_mode(kernel, settings)
    for mode in (sparse_mode, coarse_mode):
        assert mode.objective == pytest.approx(full_mode.objective, abs=1e-3)
        assert mode.values.shares == pytest.approx(full_mode.values.shares, abs=1e-3)


def test_prune_kernel_keeps_all_states_of_short_test():
    kernel = build_kernel(generate_bank(0, 10, 12, 4), 2000)
    assert prune_kernel(kernel, compute_cells(kernel)) is kernel


def test_expansion_gives_same_calibration(monkeypatch):
    bank = generate_bank(0, 6, 15, 3)
    # This misconception applies to an item without changing its answer.
    options = [
        evolve(o, keys=(*o.keys, "inert")) if o.correct else o for o in bank.items[0].options
    ]
    items = [evolve(bank.items[0], options=options), *bank.items[1:]]
    bank = dx.Bank(items, model=dx.Keyed(co_occurring=3))
    responses = dx.draw_responses(bank, 80)
    plain = dx.calibrate(bank, responses, "em")
    monkeypatch.setattr("diagnose.calibration.parameterization.keyed.MIN_EXPANSION_RATIO", 0)
    expanded = dx.calibrate(bank, responses, "em")
    assert len(plain._kernel.block_codes) == 1 < len(expanded._kernel.block_codes)
    expected = compute_engine_log_likelihood(expanded.bank, responses)
    assert expanded.loglik == pytest.approx(expected, abs=1e-3)
    for select_values in (
        lambda calibration: [summary.mean for summary in calibration.parameters],
        lambda calibration: [row["probability"] for row in calibration.examinees],
        lambda calibration: [entry.accuracy for entry in calibration.reliabilities],
        lambda calibration: calibration.fit.predicted_scores,
    ):
        assert select_values(expanded) == pytest.approx(select_values(plain), abs=1e-4)


def test_factor_graph_of_enumerated_skills_matches_engine():
    q_matrix = np.vstack(
        [np.eye(11, dtype=int), np.eye(11, dtype=int) + np.eye(11, k=1, dtype=int)]
    )
    bank = dx.Bank.from_qmatrix(q_matrix)
    calibration = dx.calibrate(bank, dx.draw_responses(bank, 30), "em")
    assert bank.space.profile_names
    assert calibration._kernel.parameterization.factor_graph
    expected = compute_engine_log_likelihood(calibration.bank, calibration.responses)
    assert calibration.loglik == pytest.approx(expected, abs=1e-3)


def test_calibrated_bank_with_many_sets_stays_factorized():
    bank = evolve(generate_bank(0, 21, 24, 3), model=dx.Keyed(co_occurring=3))
    assert bank.space.finding_tests.is_factorized
    calibration = dx.calibrate(bank, dx.draw_responses(bank, 10), "em")
    assert calibration.bank.space.finding_tests.is_factorized
    assert "P(count=3)" in {summary.name for summary in calibration.parameters}
