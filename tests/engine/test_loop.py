"""Sessions, replays and simulations agree with each other and with reference results."""

import csv
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import diagnose as dx
from tests.helpers.banks import SEEDS, build_random_keyed_bank, run_session


def get_item_ids(result):
    return [step.item for step in result.steps]


@given(
    SEEDS,
    st.sampled_from(["Bayes", "Sprt", "Binomial", "Certainty", "Ranking", "Cascade"]),
    st.sampled_from(["Information", "Random", "Randomesque(3)", "Pwkl", "Gdi", "Stages('q3')"]),
)
def test_session_replay_and_simulation_agree(seed, scorer, selector):
    bank = build_random_keyed_bank(seed, item_count=25)
    policy = dx.Policy(scorer, selector)
    comparison = dx.simulate(bank, policy, examinees=300, seed=seed, keep_examinees=True)
    responses = dx.draw_responses(bank, 300, seed=seed)
    for row in list(comparison.examinees())[::60]:
        examinee = row["examinee"]
        answers = responses.answers(examinee)
        session = dx.Session(bank, policy, seed=seed, examinee=examinee)
        assert run_session(session, lambda item, answers=answers: answers[item.id]) == row["items"]
        result = session.result()
        assert (result.status, result.leader) == (row["status"], row["leader"])
        assert result.reason == row["reason"]
        if not result.tied:
            assert result.confidence == pytest.approx(row["confidence"], abs=1e-8)
        assert dx.replay(bank, session.answers, policy).scores == result.scores
        replayed = dx.replay(bank, answers, policy, adaptive=True, seed=seed, examinee=examinee)
        assert replayed.steps == result.steps


@pytest.mark.parametrize("adaptive", [False, True])
def test_simulate_incomplete_responses_matches_replay(adaptive):
    bank = build_random_keyed_bank(3, item_count=15)
    rng = np.random.default_rng(0)
    answer_sets = [
        {f"q{index}": rng.choice(list("aab")) for index in rng.permutation(15)[:answer_count]}
        for answer_count in range(16)
    ]
    responses = dx.Responses.from_records(bank, [("same name", answers) for answers in answer_sets])
    rows = dx.simulate(bank, population=responses, adaptive=adaptive, chunk_size=5).examinees()
    for answers, row in zip(answer_sets, rows, strict=True):
        result = dx.replay(bank, answers, adaptive=adaptive)
        assert get_item_ids(result) == row["items"]
        assert (result.reason, result.leader) == (row["reason"], row["leader"])


def test_items_and_profiles_match_cdcatr(data_directory):
    bank = dx.load_bank(data_directory / "gdina-k5/table.csv")
    responses = dx.load_responses(bank, data_directory / "gdina-k5/responses.csv")
    policy = dx.Policy(stop="Posterior(0.95) | MaxItems(60)")
    with (data_directory / "gdina-k5/expected.csv").open() as file:
        expected = [(row["items"].split(), row["profile"]) for row in csv.DictReader(file)]
    assert len(expected) == 100
    rows = dx.simulate(bank, policy, population=responses).examinees()
    assert [(row["items"], row["leader"]) for row in rows] == expected
    for index in range(10):
        result = dx.replay(bank, responses.answers(index), policy, adaptive=True)
        assert (get_item_ids(result), result.leader) == expected[index]


@pytest.mark.parametrize(
    ("selector", "stop", "mean_length", "agreement"),
    [
        ("InOrder", "Posterior(0.8)", 14.8, 0.932),
        ("Information", "Posterior(0.8)", 10.11, 0.935),
        ("Information", "Posterior(0.88)", 14.7, 0.980),
    ],
)
def test_ecpe_matches_reference(data_directory, selector, stop, mean_length, agreement):
    ecpe_directory = data_directory / "ecpe"
    bank = dx.load_bank(ecpe_directory / "table.csv", beside=[ecpe_directory / "prior.csv"])
    responses = dx.load_responses(bank, ecpe_directory / "responses.csv")
    policy = dx.Policy(selector=selector, stop=stop)
    (summary,) = dx.simulate(bank, policy, population=responses).summary()
    assert summary["mean_length"] == pytest.approx(mean_length, abs=0.06)
    assert summary["accuracy"] == pytest.approx(agreement, abs=0.0006)


def test_import_session_loads_no_heavy_dependency():
    program = "import sys; from diagnose import Session; print(*sys.modules)"
    process = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    loaded_modules = set(process.stdout.split())
    assert "numpy" in loaded_modules
    heavy_modules = {"scipy", "cattrs", "rich", "typer", "matplotlib", "jinja2"}
    assert not heavy_modules & loaded_modules
