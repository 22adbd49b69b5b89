"""Maximum likelihood and fit statistics. The references are from R's GDINA 2.9.12."""

import csv
import functools
import itertools
from pathlib import Path

import numpy as np
import pytest
import scipy.special

import diagnose as dx

Q_MATRIX = [[1, 0], [0, 1], [1, 1]] * 4


@pytest.fixture
def calibrate_public_data(data_directory):
    return functools.partial(calibrate_data_set, data_directory)


@functools.cache
def calibrate_data_set(data_directory, name, model, method="ml", *, monotone=False):
    bank = dx.load_bank(data_directory / name / "qmatrix.csv", model=model)
    return dx.calibrate(bank, data_directory / name / "responses.csv", method, monotone=monotone)


def get_summaries(calibration):
    return {summary.name: summary for summary in calibration.parameters}


@pytest.mark.parametrize(
    ("name", "model", "reference"),
    [
        ("ecpe", "dina", -42841.59),
        ("ecpe", "gdina", -42738.60),
        ("ecpe", "acdm", -42745.55),
        ("ecpe", "llm", -42744.82),
        ("ecpe", "rrum", -42745.70),
        ("tatsuoka", "dina", -4402.30),
    ],
)
def test_ml_reaches_reference_loglik(calibrate_public_data, name, model, reference):
    # GDINA stops slightly short of the maximum.
    assert reference - 0.01 <= calibrate_public_data(name, model).loglik < reference + 0.5


def read_references(name, model):
    """Return GDINA's P(correct) with no and with all skills, and its suggested Q-matrix rows.

    The estimates are from `conv.crit=1e-6` and `SE.type=3`. For two items of Tatsuoka, the row
    that GDINA suggests changes with `conv.crit`; the default's is listed first.
    """
    with Path(__file__).with_name("gdina_references.csv").open() as file:
        rows = list(csv.DictReader(file))
    return [row for row in rows if (row["data_set"], row["model"]) == (name, model)]


@pytest.mark.parametrize(
    ("name", "model"), [("ecpe", "dina"), ("ecpe", "gdina"), ("tatsuoka", "dina")]
)
def test_ml_matches_reference_for_every_item(calibrate_public_data, name, model):
    calibration = calibrate_public_data(name, model)
    summaries = get_summaries(calibration)
    skill_ids = list(calibration.bank.subjects)
    for row, advice in zip(read_references(name, model), calibration.qmatrix, strict=True):
        item = row["item"]
        if model == "dina":
            none, every = summaries[f"guess[{item}]"], summaries[f"slip[{item}]"]
            estimates = none.mean, 1 - every.mean
        else:
            groups = (level * len(advice.skills) for level in "01")
            none, every = (summaries[f"P({item}=1 | {group})"] for group in groups)
            estimates = none.mean, every.mean
        assert estimates == pytest.approx((float(row["p_none"]), float(row["p_all"])), abs=2e-3)
        # GDINA holds an estimate at 0.0001, and gives it a standard error that has no meaning.
        none_se = pytest.approx(float(row["p_none_se"]), rel=0.03)
        assert none.sd == (None if row["p_none"] == "0.0001" else none_se)
        assert every.sd == pytest.approx(float(row["p_all_se"]), rel=0.04)
        suggested_row = "".join(str(int(key in advice.suggested_skills)) for key in skill_ids)
        assert suggested_row in row["suggested_q"].split()


def test_srmsr_matches_reference_on_tatsuoka(calibrate_public_data):
    assert calibrate_public_data("tatsuoka", "dina").fit.srmsr == pytest.approx(0.08202, rel=0.002)


def compute_additive_probabilities(rule, low, high, weight):
    """Return P(correct) for the skill groups 00, 01, 10 and 11, from the published formulas."""
    link, inverse = {
        "acdm": (np.asarray, np.asarray),
        "llm": (scipy.special.logit, scipy.special.expit),
        "rrum": (np.log, np.exp),
    }[rule]
    return inverse(link(low) + (link(high) - link(low)) * np.array([0, 1 - weight, weight, 1]))


@pytest.mark.parametrize("rule", ["acdm", "llm", "rrum"])
def test_ml_recovers_additive_item_and_its_rule(rule):
    p_correct = compute_additive_probabilities(rule, low=0.04, high=0.85, weight=0.6)
    rng = np.random.default_rng(0)
    profiles = rng.integers(2, size=(20_000, 2))
    by_item = np.column_stack([0.1 + 0.8 * profiles] * 4 + [p_correct[profiles @ [2, 1]]])
    bank = dx.Bank.from_qmatrix([[1, 0], [0, 1]] * 4 + [[1, 1]], rule)
    responses = dx.draw_responses(bank, len(profiles))
    responses.codes[:] = rng.random(by_item.shape) < by_item
    calibration = dx.calibrate(bank, responses, "ml", starts=1)
    assert calibration.bank.items[-1].options[1].chances == pytest.approx(p_correct, abs=0.02)
    weight = get_summaries(calibration)[f"weight[8, {next(iter(bank.subjects))}]"]
    assert weight.mean == pytest.approx(0.6, abs=3 * weight.sd)
    assert calibration.qmatrix[-1].suggested_rule == rule


def test_ml_gives_no_standard_error_above_that_of_any_probability(calibrate_public_data):
    errors = [summary.sd for summary in calibrate_public_data("tatsuoka", "gdina").parameters]
    assert None in errors
    assert 0 < max(filter(None, errors)) <= 0.5


@pytest.mark.parametrize(
    ("model", "srmsr", "m2", "m2_df"),
    [("dina", 0.033405, 559.00, 343), ("gdina", 0.031613, 507.15, 325)],
)
def test_fit_matches_reference(calibrate_public_data, model, srmsr, m2, m2_df):
    fit = calibrate_public_data("ecpe", model).fit
    assert fit.srmsr == pytest.approx(srmsr, rel=0.01)
    assert (fit.m2, fit.m2_df) == (pytest.approx(m2, rel=0.01), m2_df)
    assert fit.is_sound


def test_qmatrix_and_reliability_match_reference(calibrate_public_data):
    calibration = calibrate_public_data("ecpe", "gdina")
    changes = {
        advice.item: advice.suggested_skills
        for advice in calibration.qmatrix
        if advice.suggested_skills != advice.skills
    }
    assert changes == {key: ["morphosyntactic", "lexical"] for key in ["Item09", "Item13"]}
    accuracies = [entry.accuracy for entry in calibration.reliabilities]
    assert accuracies == pytest.approx([0.8978, 0.8560, 0.9165], abs=0.005)


def test_monotone_fit_orders_groups(calibrate_public_data):
    for monotone in (False, True):
        summaries = get_summaries(calibrate_public_data("ecpe", "gdina", monotone=monotone))
        gain = summaries["P(Item01=1 | 10)"].mean - summaries["P(Item01=1 | 00)"].mean
        assert (gain >= -1e-9) == monotone


def test_em_reproduces_tatsuoka_scores(calibrate_public_data):
    calibration = calibrate_public_data("tatsuoka", "dina", "em")
    assert calibration.fit.predicted_mean == pytest.approx(10.68, abs=0.4)
    assert calibration.max_loglik > -4402.4


def test_fit_flags_bank_that_cannot_reproduce_answers():
    true_bank = dx.Bank.from_qmatrix(np.eye(3, dtype=int).repeat(4, 0), guess=0.05, slip=0.05)
    responses = dx.draw_responses(true_bank, 1000, seed=1)
    assert dx.calibrate(true_bank, responses, "ml").fit.is_sound
    one_skill_bank = dx.Bank.from_qmatrix([[1]] * 12)
    calibration = dx.calibrate(one_skill_bank, responses.align_to_bank(one_skill_bank), "ml")
    assert not calibration.fit.is_sound
    assert calibration.bank.calibrated.endswith("does not reproduce")


def test_em_leaves_symmetric_start():
    responses = dx.draw_responses(dx.Bank.from_qmatrix(Q_MATRIX, guess=0.1, slip=0.1), 500, seed=2)
    expected = dx.calibrate(responses.bank, responses, "ml").loglik
    flat_bank = dx.Bank.from_qmatrix(Q_MATRIX, guess=0.4999, slip=0.5)
    calibration = dx.calibrate(flat_bank, responses.align_to_bank(flat_bank), "em")
    assert calibration.max_loglik == pytest.approx(expected, abs=0.1)


def test_mcmc_matches_conjugate_posterior_of_sparse_profiles():
    """Items that never err reveal each profile, so that the posterior is a Dirichlet."""
    bank = dx.Bank.from_qmatrix(np.eye(5, dtype=int), guess=0, slip=0)
    profiles = [(1, 1, 1, 1, 1)] * 14 + [(0, 0, 0, 0, 0)] * 5 + [(1, 0, 0, 0, 0)]
    rows = [
        {"examinee": f"s{index}"} | {str(item): str(level) for item, level in enumerate(profile)}
        for index, profile in enumerate(profiles)
    ]
    summaries = get_summaries(dx.calibrate(bank, rows))
    for profile in itertools.product((0, 1), repeat=5):
        mean = (24 / 32 + profiles.count(profile)) / (24 + len(profiles))
        sd = (mean * (1 - mean) / (25 + len(profiles))) ** 0.5
        summary = summaries[f"P({''.join(map(str, profile))})"]
        assert summary.mean == pytest.approx(mean, abs=0.15 * sd)


def test_study_accuracy_matches_confidence_with_equivalent_profiles(calibrate_public_data):
    bank = calibrate_public_data("tatsuoka", "dina", "em").bank
    (summary,) = dx.simulate(bank, examinees=2000, workers=1).summary()
    assert summary["accuracy"] == pytest.approx(summary["mean_confidence"], abs=0.03)
