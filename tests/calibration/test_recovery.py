"""Parameter recovery and fault detection on simulated answers, with negative controls."""

import numpy as np
import pytest
from attrs import evolve

import diagnose as dx
from diagnose.errors import CalibrationError
from simulations import flag_rates, mislevy, recovery
from tests.helpers.banks import build_random_keyed_bank

DINA_BANK = dx.Bank.from_qmatrix(recovery.Q_MATRIX)
KEYED_BANK = build_random_keyed_bank(3, item_count=20)


def sample_true_model(seed):
    """Return a random DINA bank, and its parameter values by name."""
    return recovery.sample_dina_bank(recovery.Q_MATRIX, np.random.default_rng(seed))


def measure_accuracy_after_pilots(method):
    """Return the accuracy of the diagnoses of banks that were calibrated on 50 examinees."""
    rates = [
        recovery.measure_pilot_accuracy(DINA_BANK, sample_true_model(seed)[0], method, seed)
        for seed in range(5)
    ]
    correct_rate, diagnosed_rate = np.mean(rates, 0)
    return correct_rate / diagnosed_rate


def compute_criticism(bank, responses):
    return dx.calibrate(bank, responses, "em").criticism


def test_mcmc_90_percent_interval_coverage():
    is_covered = [
        recovery.check_interval_coverage(DINA_BANK, *sample_true_model(seed), 300, seed)
        for seed in range(4)
    ]
    assert 0.84 < np.mean(is_covered) < 0.96


def test_mcmc_intervals_miss_unrelated_values():
    true_bank, _ = sample_true_model(0)
    _, other_values = sample_true_model(1)
    is_covered = recovery.check_interval_coverage(DINA_BANK, true_bank, other_values, 300, 0)
    assert np.mean(is_covered) < 0.6


@pytest.mark.parametrize("method", ["mcmc", "em"])
def test_calibrate_small_pilot_keeps_nominal_accuracy(method):
    assert measure_accuracy_after_pilots(method) >= 0.93


def test_em_without_priors_is_overconfident(monkeypatch):
    monkeypatch.setattr(
        "diagnose.calibration.estimators.em.scale_prior_counts",
        lambda parameters: parameters.prior_counts * 1e-4,
    )
    assert measure_accuracy_after_pilots("em") < 0.88


def test_em_recovers_keyed_parameters_from_adaptive_logs():
    first_item, *other_items = KEYED_BANK.items
    options = [evolve(option, pull=6 if option.id == "c" else 1) for option in first_item.options]
    true_bank = evolve(
        KEYED_BANK,
        items=[evolve(first_item, options=options), *other_items],
        hypotheses=[evolve(h, prior=5 if h.id == "m2" else 1) for h in KEYED_BANK.hypotheses],
        model=dx.Keyed(0.7),
    )
    complete_responses = dx.draw_responses(true_bank, 3000).align_to_bank(KEYED_BANK)
    policy = dx.Policy(selector="Stages('q0')")
    logs = dx.simulate(KEYED_BANK, policy, population=complete_responses).examinees()
    records = [
        (str(index), {item: complete_responses.answers(index)[item] for item in log["items"]})
        for index, log in enumerate(logs)
    ]
    calibration = dx.calibrate(KEYED_BANK, dx.Responses.from_records(KEYED_BANK, records), "em")
    means = {summary.name: summary.mean for summary in calibration.parameters}
    assert means["P(m2)"] == pytest.approx(0.5, abs=0.03)
    assert means["consistency"] == pytest.approx(0.7, abs=0.03)
    assert means["pull[q0=c]"] == pytest.approx(2 / 3, abs=0.06)


@pytest.mark.parametrize(
    "bank", [DINA_BANK, KEYED_BANK, dx.load_bank("agouti")], ids=["dina", "keyed", "agouti"]
)
def test_criticism_well_specified_model(bank):
    criticism = compute_criticism(bank, dx.draw_responses(bank, 500, seed=1))
    assert criticism.keys == []
    assert criticism.pairs == []
    assert criticism.flagged_items == []
    assert np.mean([fit.flagged for fit in criticism.persons]) <= 0.06


@pytest.mark.parametrize(
    ("bank", "permutation"),
    [(DINA_BANK, [1, 0]), (KEYED_BANK, [2, 1, 0, 3])],
    ids=["dina", "keyed"],
)
def test_criticism_wrong_key(bank, permutation):
    responses = dx.draw_responses(bank, 300, seed=1)
    responses.codes[:, 4] = np.array(permutation)[responses.codes[:, 4]]
    warnings = compute_criticism(bank, responses).keys
    assert {(w.kind, w.item) for w in warnings} == {("wrong key", bank.items[4].id)}


@pytest.mark.parametrize("design", ["sparse", "adaptive"])
def test_criticism_flag_rates_on_incomplete_answers(design):
    rates = flag_rates.measure_flag_rates(
        flag_rates.BANK_BUILDERS["keyed"], flag_rates.DESIGNS[design], sample_count=2
    )
    assert rates.persons <= 0.05
    assert rates.items <= 0.025
    assert rates[2:] == (0, 0, 0, 0)


def test_criticism_missing_key():
    item, option = next(
        (item, option)
        for item in KEYED_BANK.items
        for option in item.options
        if option.keys == ("m0",)
    )
    options = [evolve(other, keys=()) if other is option else other for other in item.options]
    items = [
        evolve(item, options=options) if other is item else other for other in KEYED_BANK.items
    ]
    bank = evolve(KEYED_BANK, items=items)
    (warning,) = compute_criticism(bank, dx.draw_responses(KEYED_BANK, 600)).keys
    assert warning.kind == "missed misconception"
    assert (warning.item, warning.option) == (item.id, option.id)


def test_criticism_locally_dependent_pair():
    responses = dx.draw_responses(DINA_BANK, 500)
    responses.codes[::2, 6] = responses.codes[::2, 3]
    pairs = compute_criticism(DINA_BANK, responses).pairs
    assert [(pair.first, pair.second) for pair in pairs] == [("3", "6")]


def test_criticism_misspecified_qmatrix_row():
    q_matrix = recovery.Q_MATRIX.copy()
    q_matrix[0] = 0, 1, 0
    criticism = compute_criticism(dx.Bank.from_qmatrix(q_matrix), dx.draw_responses(DINA_BANK, 500))
    assert [fit.name for fit in criticism.flagged_items] == ["0"]


@pytest.mark.parametrize(
    ("true_name", "slopes"), [("conjunctive", {"c": 3}), ("compensatory", {"c1": 0.5, "c2": 3})]
)
def test_cross_validate_selects_true_structure(true_name, slopes):
    bank = dx.load_bank("agouti")
    banks = {"conjunctive": bank, "compensatory": mislevy.make_compensatory_bank(bank)}
    items = [
        evolve(item, values=slopes) if item.id == "EM2" else item for item in banks[true_name].items
    ]
    responses = dx.draw_responses(evolve(banks[true_name], items=items), 3000)
    best_row, other_row = dx.cross_validate(banks, responses, folds=3)
    assert best_row["bank"] == true_name
    assert other_row["gap"] < -2 * other_row["gap_se"]


def test_mcmc_unconverged_chains():
    message = "did not converge in 10 draws.*R-hat.*No bank was created"
    with pytest.raises(CalibrationError, match=message):
        dx.calibrate(DINA_BANK, dx.draw_responses(DINA_BANK, 50), most_draws=10)


def test_mcmc_seed_determines_draws():
    pilot = dx.draw_responses(DINA_BANK.select_items(list("012345")), 30)
    first, repeated, other = (dx.calibrate(pilot.bank, pilot, seed=seed).bank for seed in (1, 1, 2))
    assert first == repeated != other
