"""Calibration's likelihood, gradient and estimators, on every kind of bank."""

import json

import numpy as np
import pytest
import scipy.stats
from attrs import evolve

import diagnose as dx
from diagnose.calibration.estimators.density import PosteriorDensity
from diagnose.calibration.estimators.em import EmMap, EmSettings, scale_prior_counts
from diagnose.errors import CalibrationError
from diagnose.formats.banks.toml_format import parse_bank, serialize_bank
from diagnose.schema.answers import ABSENT, WRONG
from tests.calibration.engine_likelihood import compute_engine_log_likelihood
from tests.helpers.banks import (
    build_path_bank,
    build_random_keyed_bank,
    build_random_table_bank,
    convert_to_network,
)
from tests.inference.test_network_space import build_random_bank

Q_MATRIX = [[1, 0], [0, 1], [1, 1]] * 2
EXAMINEE_COUNT = 40


def build_mcdina_bank():
    options = [dx.Option("a", correct=True), dx.Option("b", keys="A"), dx.Option("c")]
    items = [
        dx.Item(f"q{n}", options=options, evidence="mcdina", skills=["A", "B"]) for n in range(3)
    ]
    return dx.Bank(items, model=dx.Skills([dx.Skill("A"), dx.Skill("B", requires="A")]))


def build_mixed_bank():
    """Combine a nonlinear theta, unequal option counts, and a Q-matrix part inside a task."""
    evidence = [
        dx.EvidenceModel(
            "nonlinear", "min(c1 * A + d1, c2 * B + d2) + e * context", options=list("1234")
        ),
        dx.EvidenceModel("linear", "c * B + d"),
    ]
    parts = [
        dx.Item("p1"),
        dx.Item("p2", evidence="linear"),
        dx.Item("p3", evidence="dina", skills="A"),
    ]
    skills = [dx.Skill("A", levels=list("lmh")), dx.Skill("B", parents="A", requires="A")]
    return dx.Bank(
        [dx.Item("t", evidence="nonlinear", parts=parts), dx.Item("q", evidence="linear")],
        model=dx.Skills(skills, evidence),
    )


def build_co_occurring_bank(misconception_count=3, zero_prior_ids=(), **model_settings):
    bank = build_random_keyed_bank(1, 6, misconception_count, **model_settings)
    hypotheses = [evolve(h, prior=0) if h.id in zero_prior_ids else h for h in bank.hypotheses]
    return evolve(bank, hypotheses=hypotheses)


BANK_BUILDERS = {
    "keyed": lambda: build_random_keyed_bank(1, item_count=6),
    "co_occurring": lambda: build_co_occurring_bank(co_occurring=2),
    "co_occurring_no_builtins": lambda: build_co_occurring_bank(
        5, co_occurring=3, no_misconception=False, no_pattern=False
    ),
    "co_occurring_above_count": lambda: build_co_occurring_bank(2, co_occurring=4),
    "co_occurring_zero_prior": lambda: build_co_occurring_bank(3, ["m1"], co_occurring=3),
    "co_occurring_all_zero": lambda: build_co_occurring_bank(2, ["m0", "m1"], co_occurring=2),
    "co_occurring_expanded": lambda: build_co_occurring_bank(5, co_occurring=3),
    "co_occurring_no_builtins_expanded": lambda: build_co_occurring_bank(
        4, co_occurring=2, no_misconception=False, no_pattern=False
    ),
    "table": lambda: build_random_table_bank(1)[0],
    "paths": lambda: build_path_bank()[0],
    "dina": lambda: dx.Bank.from_qmatrix(Q_MATRIX),
    "gdina": lambda: dx.Bank.from_qmatrix(Q_MATRIX, "gdina", prior={"00": 1, "10": 1, "11": 2}),
    "rrum": lambda: dx.Bank.from_qmatrix(Q_MATRIX, "rrum"),
    "mcdina": build_mcdina_bank,
    "agouti": lambda: dx.load_bank("agouti"),
    "mixed": build_mixed_bank,
    "network": lambda: convert_to_network(build_random_bank(4)[0]),
}


@pytest.fixture(params=BANK_BUILDERS)
def calibration(request, monkeypatch):
    """Calibrate by EM, with missing answers and, for two banks, marks in place of options."""
    if request.param == "network":
        monkeypatch.setattr("diagnose.models.skills.model.MAX_ENUMERATED_PROFILES", 0)
    if request.param.endswith("expanded"):
        monkeypatch.setattr("diagnose.calibration.parameterization.keyed.MIN_EXPANSION_RATIO", 0)
    bank = BANK_BUILDERS[request.param]()
    responses = dx.draw_responses(bank, EXAMINEE_COUNT, seed=2)
    codes = responses.codes
    rng = np.random.default_rng(0)
    codes[rng.random(codes.shape) < 0.2] = ABSENT
    if request.param in ("keyed", "mcdina"):
        codes[(rng.random(codes.shape) < 0.3) & (codes > 0)] = WRONG
    return dx.calibrate(bank, responses, "em")


def remove_standard_errors(item):
    """Replace each `Estimate` by its mean, so that the engine does not average over its SD."""
    means = {
        symbol: value.mean if isinstance(value, dx.Estimate) else value
        for symbol, value in item.values.items()
    }
    return evolve(item, values=means, parts=[remove_standard_errors(part) for part in item.parts])


def test_loglik_matches_returned_bank(calibration):
    bank = calibration.bank
    if calibration.coefficient_names:
        bank = evolve(bank, items=[remove_standard_errors(item) for item in bank.items])
    # A bank stores probabilities to 6 significant digits, and coefficients to 4 decimals.
    tolerance = 1e-3 if calibration.coefficient_names else 1e-4
    expected = compute_engine_log_likelihood(bank, calibration.responses)
    assert calibration.loglik == pytest.approx(expected, abs=tolerance)


def test_em_increases_objective_to_fixed_point(calibration):
    kernel = calibration._kernel
    parameters = kernel.parameterization.parameters
    em_map = EmMap(kernel, EmSettings(scale_prior_counts(parameters)))
    steps = [em_map(em_map.pack_values(parameters.initial_values))]
    for _ in range(3):
        steps.append(em_map(steps[-1].next_vector))
    shares, coefficients = calibration._values
    final_step = em_map(np.vstack([np.log(shares), coefficients]))
    objectives = [step.objective for step in steps]
    assert objectives[0] < objectives[1] < objectives[2] < objectives[3]
    assert final_step.objective >= objectives[3]
    assert em_map(final_step.next_vector).objective - final_step.objective < 1e-3


def test_calibrated_bank_round_trips_and_runs(calibration):
    assert parse_bank(serialize_bank(calibration.bank)).fingerprint == calibration.bank.fingerprint
    assert dx.Session(calibration.bank).next_item()
    document = json.loads(json.dumps(calibration.to_dict(), allow_nan=False))
    assert len(document["examinees"]) == EXAMINEE_COUNT


def test_density_gradient_matches_finite_differences(calibration):
    density = PosteriorDensity(calibration._kernel, calibration._values)
    position = density.center + np.random.default_rng(0).normal(0, 0.3, density.center.shape)
    perturbations = 1e-5 * np.eye(len(position))
    expected = (density(position + perturbations)[0] - density(position - perturbations)[0]) / 2e-5
    assert density(position)[1][:, 0] == pytest.approx(expected, abs=1e-4)


def test_mcmc_matches_conjugate_posterior():
    bank = dx.Bank.from_table([[[0.5], [0.5]]])
    records = [(str(index), {"0": answer}) for index, answer in enumerate("1110000000")]
    (summary,) = dx.calibrate(bank, dx.Responses.from_records(bank, records)).parameters
    posterior = scipy.stats.beta(3 + 3, 3 + 7)
    assert summary.mean == pytest.approx(posterior.mean(), abs=0.004)
    assert summary.sd == pytest.approx(posterior.std(), abs=0.004)


@pytest.mark.parametrize("name", ["agouti", "keyed", "co_occurring", "table"])
def test_calibrate_unanswered_item_is_unchanged(name):
    bank = BANK_BUILDERS[name]()
    responses = dx.draw_responses(bank, 30)
    responses.codes[:, -1] = ABSENT
    calibration = dx.calibrate(bank, responses, "em")
    assert calibration.unanswered == [bank.items[-1].id]
    assert calibration.bank.items[-1] == bank.items[-1]
    assert calibration.bank.items[0] != bank.items[0]


def test_calibrate_without_answers():
    responses = dx.draw_responses(dx.Bank.from_qmatrix(Q_MATRIX), 5)
    responses.codes[:] = ABSENT
    with pytest.raises(CalibrationError, match="got no answers"):
        dx.calibrate(responses.bank, responses, "em")


def test_calibrate_impossible_answer():
    bank = dx.Bank.from_table([[[1], [0]]])
    responses = dx.Responses.from_records(bank, [("ann", {"0": "0"}), ("bob", {"0": "1"})])
    with pytest.raises(CalibrationError, match="No hypothesis allows the answers of 'bob'"):
        dx.calibrate(bank, responses, "em")
