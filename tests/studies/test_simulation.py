"""Tests of simulation and of the tables computed from it."""

import random
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

import diagnose as dx
from diagnose.errors import DiagnoseError, StudyError
from diagnose.studies.comparison import RESULT_TABLES
from tests.helpers.banks import build_figure9_bank, build_random_keyed_bank

BANK = build_random_keyed_bank(0, item_count=40)
EXAMINEE_COUNT = 1500
POLICIES = {
    "bayes": dx.Policy(),
    "sprt": dx.Policy("Sprt"),
    "short": dx.Policy(stop="MaxItems(3)"),
    "random": dx.Policy(selector="Random"),
}


def simulate_tables(seed=4, **settings):
    """Simulate `POLICIES`, and return every table by name, including "examinees"."""
    comparison = dx.simulate(
        BANK, POLICIES, examinees=EXAMINEE_COUNT, seed=seed, keep_examinees=True, **settings
    )
    tables = {name: build_table(comparison) for name, build_table in RESULT_TABLES.items()}
    return tables | {"examinees": list(comparison.examinees())}


@pytest.fixture(scope="module")
def tables():
    return simulate_tables(workers=1)


def get_column(rows, key):
    return [row[key] for row in rows]


def get_examinee_matrix(tables, key):
    """Return a column of the examinee rows, with shape (policy_count, examinee_count)."""
    return np.array(get_column(tables["examinees"], key), float).reshape(len(POLICIES), -1)


def get_bayes_rows(tables):
    return [row for row in tables["examinees"] if row["policy"] == "bayes"]


def get_global_random_state():
    return random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002


def test_simulate_independent_of_workers_and_chunks(tables):
    assert simulate_tables(workers=3, chunk_size=170) == tables
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        assert simulate_tables(executor=executor, chunk_size=999) == tables


def test_simulate_depends_on_seed_without_global_state(tables):
    state = get_global_random_state()
    assert simulate_tables(seed=5) != tables
    assert get_global_random_state() == state


def test_simulate_joint_policies_equal_separate_runs():
    expected = [
        dx.simulate(BANK, {name: policy}, examinees=1000).summary()[0]
        for name, policy in POLICIES.items()
    ]
    assert dx.simulate(BANK, POLICIES, examinees=1000).summary() == expected


def test_simulate_answers_independent_of_item_order():
    policies = {
        name: dx.Policy(selector=name, stop="MaxItems(40)") for name in ("InOrder", "Random")
    }
    rows = list(dx.simulate(BANK, policies, examinees=200, keep_examinees=True).examinees())
    confidences = get_column(rows, "confidence")
    assert confidences[:200] == pytest.approx(confidences[200:], abs=1e-8)
    assert rows[0]["items"] != rows[200]["items"]


@pytest.mark.parametrize(
    "settings",
    [
        {"examinees": 0},
        {"examinees": 1e3},
        {"examinees": 10**12},
        {"seed": None},
        {"workers": 0},
        {"chunk_size": 0},
        {"adaptive": False},
        {"population": 3},
        {"population": build_figure9_bank()},
        {"policies": [dx.Policy()]},
        {"policies": {"a": "Bayes"}},
    ],
)
def test_simulate_invalid_settings(settings):
    (name,) = settings
    with pytest.raises(DiagnoseError, match=name):
        dx.simulate(BANK, **settings)


def test_summary_matches_examinee_rows(tables):
    summary = tables["summary"]
    rows = tables["examinees"]
    assert get_column(rows, "right") == [row["leader"] == row["truth"] for row in rows]
    is_correct = get_examinee_matrix(tables, "right")
    assert get_column(summary, "accuracy") == pytest.approx(is_correct.mean(1))
    length_errors = get_examinee_matrix(tables, "length").std(1, ddof=1) / EXAMINEE_COUNT**0.5
    assert get_column(summary, "mean_length_se") == pytest.approx(length_errors)
    is_wrong = [row["status"] != "undecided" and not row["right"] for row in get_bayes_rows(tables)]
    assert summary[0]["wrong"] == pytest.approx(np.mean(is_wrong))


def test_differences_match_examinee_rows(tables):
    is_correct = get_examinee_matrix(tables, "right")
    differences = is_correct[1:] - is_correct[0]
    standard_errors = differences.std(1, ddof=1) / EXAMINEE_COUNT**0.5
    assert get_column(tables["differences"], "accuracy") == pytest.approx(differences.mean(1))
    assert get_column(tables["differences"], "accuracy_se") == pytest.approx(standard_errors)


def test_by_hypothesis_and_confusion_match_examinee_rows(tables):
    rows = [row for row in get_bayes_rows(tables) if row["truth"] == "m0"]
    accuracy = np.mean(get_column(rows, "right"))
    assert tables["by_hypothesis"][0]["accuracy"] == pytest.approx(accuracy)
    is_diagnosed = [row["status"] == "diagnosed" and row["leader"] == "m0" for row in rows]
    assert tables["confusion"][0]["call"] == "m0"
    assert tables["confusion"][0]["share"] == pytest.approx(np.mean(is_diagnosed))


def test_lengths_and_exposure_match_examinee_rows(tables):
    rows = get_bayes_rows(tables)
    lengths = np.array(get_column(rows, "length"))
    shortest = tables["lengths"][0]
    assert shortest["share"] == pytest.approx(np.mean(lengths == shortest["length"]))
    is_given = np.array([[item.id in row["items"] for item in BANK.items] for row in rows], float)
    assert get_column(tables["exposure"][:40], "share") == pytest.approx(is_given.mean(0))
    overlap = (is_given @ is_given.T).mean() / lengths.mean()
    assert tables["summary"][0]["overlap"] == pytest.approx(overlap)


def test_calibration_holds_only_under_true_model():
    def compute_max_z_score(population):
        policy = dx.Policy(stop="MaxItems(4)")
        comparison = dx.simulate(BANK, policy, examinees=30_000, population=population)
        return max(
            abs(row["accuracy"] - row["confidence"]) / row["accuracy_se"]
            for row in comparison.calibration()
            if row["share"] > 0.01
        )

    assert compute_max_z_score("AsModelled") < 4 < compute_max_z_score("Guessing(0.4)")


def test_examinees_requires_keep_examinees():
    with pytest.raises(StudyError, match="keep_examinees=True"):
        list(dx.simulate(BANK, examinees=10).examinees())


def test_get_examinee_outcomes_concatenates_chunks():
    policy = POLICIES["sprt"]
    comparison = dx.simulate(BANK, policy, examinees=60, chunk_size=7, keep_examinees=True)
    rows = list(comparison.examinees())
    examinees = comparison.conditions[0].get_examinee_outcomes()
    assert examinees.is_correct.tolist() == get_column(rows, "right")
    reasons = [examinees.reasons[index] for index in examinees.outcomes.reason]
    assert reasons == get_column(rows, "reason")
    item_ids = [
        [BANK.items[index].id for index in items[:length]]
        for items, length in zip(examinees.items, examinees.outcomes.length, strict=True)
    ]
    assert item_ids == get_column(rows, "items")


def test_examinees_diagnosis_when_rule_depends_on_absent_items():
    bank = dx.Bank.from_table(np.tile([[0.8, 0.2], [0.2, 0.8]], (20, 1, 1)))
    answers = {item.id: item.options[0].id for item in bank.items[:3]}
    responses = dx.Responses.from_records(bank, [("S01", answers)])
    policy = dx.Policy(stop="Curtail(0.99)")
    (row,) = dx.simulate(bank, policy, population=responses).examinees()
    assert (row["status"], row["diagnosis"]) == ("diagnosed", row["leader"])
    assert row["findings"] == dx.replay(bank, answers, policy, adaptive=True).findings
    assert row["findings"][row["leader"]] == "likely"


@pytest.mark.parametrize("adaptive", [True, False])
@pytest.mark.parametrize("stop", [None, "Curtail(0.9)", "Posterior(0.6) & NoInformation()"])
def test_examinees_of_incomplete_records_equal_replay(stop, adaptive):
    bank = dx.load_bank("decimals")
    sheets = dx.draw_responses(bank, 12)
    records = [(str(n), dict(list(sheets.answers(n).items())[n::7])) for n in range(12)]
    policy = dx.Policy(stop=stop)
    population = dx.Responses.from_records(bank, records)
    rows = dx.simulate(bank, policy, population=population, adaptive=adaptive).examinees()
    for (_, answers), row in zip(records, rows, strict=True):
        expected = dx.replay(bank, answers, policy, adaptive=adaptive)
        assert (row["status"], row["diagnosis"]) == (expected.status, expected.diagnosis)
        assert row["findings"] == expected.findings
