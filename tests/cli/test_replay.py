"""Tests of `diagnose replay`."""

import csv
import io
import json
import math

import pytest

import diagnose as dx
from tests.helpers.sheets import build_typed_bank, write_bank


@pytest.fixture
def run_replay_json(run_cli):
    """Return a function that runs `replay --json` and parses its output."""

    def run_and_parse(*arguments):
        exit_code, stdout, stderr = run_cli("replay", *arguments, "--json")
        assert exit_code == 0, stderr
        return json.loads(stdout)

    return run_and_parse


@pytest.fixture
def responses_path(tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text("name,q1,q2,q3,q4\n=S01,1,1,1,1\nS02,2,2,2,\nS02,3,3,3,3\n[b]S\x1b04,1,1,1,2\n")
    return path


@pytest.mark.parametrize("bank", ["table.csv", "qmatrix.csv --model dina --with dina.csv"])
def test_replay_ecpe_adaptive_length_and_agreement(run_cli, data_directory, monkeypatch, bank):
    monkeypatch.chdir(data_directory / "ecpe")
    options = "responses.csv --with prior.csv --adaptive --stop Posterior(0.8)"
    stdout = run_cli("replay", *bank.split(), *options.split())[1]
    assert "Bayes 10.1 of 28 93.5%" in " ".join(stdout.split())
    assert "2,922 examinees" in stdout


@pytest.mark.parametrize(
    ("options", "length_range", "agreement_range"),
    [
        (["--stop", "Posterior(0.8)"], (14.75, 14.85), (0.9315, 0.9325)),
        (["--stop", "Curtail(0.98)", "--adaptive"], (12, 13), (0.98, 0.99)),
    ],
)
def test_replay_ecpe_recorded_order_and_curtailment(
    run_replay_json, data_directory, monkeypatch, options, length_range, agreement_range
):
    monkeypatch.chdir(data_directory / "ecpe")
    output = run_replay_json("table.csv", "responses.csv", "--with", "prior.csv", *options)
    assert length_range[0] < output["summary"][0]["mean_length"] < length_range[1]
    assert agreement_range[0] < output["summary"][0]["accuracy"] < agreement_range[1]
    assert len(output["examinees"]) == 2922


def test_replay_bundled_responses_continue_after_stop(run_replay_json):
    bayes_replay = run_replay_json("figure9", "--stop", "Posterior(0.6)")["replays"]["Bayes"]
    assert bayes_replay["stops_at"] == 1
    assert bayes_replay["diagnosis"] == "H1"
    assert bayes_replay["largest_fall"] == 10
    assert "".join(step["answer"] for step in bayes_replay["steps"]) == "1233212111"


@pytest.mark.parametrize("answers_text", ["2 ? 2", "2,?,2", "q1=2 q2=? 'q3=2'"])
def test_replay_answers_option_syntaxes(run_replay_json, answers_text):
    steps = run_replay_json("figure9", "--answers", answers_text)["replays"]["Bayes"]["steps"]
    assert [step["answer"] for step in steps] == ["2", None, "2"]
    assert steps[-1]["scores"]["H2"] == pytest.approx(9 / 11)


@pytest.mark.parametrize("answers_text", ["0,5 1,000 '6 1/2'", "q0=0,5, q1=1,000,q2='6 1/2'"])
def test_replay_typed_answers_option(run_replay_json, tmp_path, answers_text):
    bank_path = write_bank(build_typed_bank(), tmp_path)
    replay = run_replay_json(bank_path, "--answers", answers_text)["replays"]["Bayes"]
    assert [step["answer"] for step in replay["steps"]] == ["0,5", "1,000", "6 1/2"]
    assert (replay["correct"], replay["hits"]) == (1, {"m": 1})


def test_replay_typed_answers_joined_by_commas(run_cli, tmp_path):
    bank_path = write_bank(build_typed_bank(), tmp_path)
    exit_code, _, stderr = run_cli("replay", bank_path, "--answers", "5,6,7")
    assert exit_code == 2
    assert "separate typed answers with spaces" in stderr


def test_replay_file_flags_impossible_answers(run_cli, tmp_path):
    bank_path = write_bank(dx.Bank.from_table([[[1, 0], [0, 1]]] * 2), tmp_path)
    responses_path = tmp_path / "class.csv"
    responses_path.write_text("name,item,option\nS,0,0\nS,1,1\nT,0,1\n")
    stdout = run_cli("replay", bank_path, responses_path, "--stop", "MaxItems(2)")[1]
    assert "S (an answer that no hypothesis allows) 2 none" in " ".join(stdout.split())


def test_replay_all_scorers_have_separate_stop_steps(run_cli, run_replay_json):
    arguments = "figure9", "--answers", "2 2 2 2 2 2", "--scorer", "all"
    replays = run_replay_json(*arguments)["replays"]
    stop_steps = {name: replay["stops_at"] for name, replay in replays.items()}
    assert list(stop_steps) == ["SPRT", "Binomial", "Bayes", "Certainty", "Ranking", "Cascade"]
    # 3^3, 2.2^4 and 2.23^4 are the first to exceed 19; 81/83 and 1 - 0.6^6 to exceed 0.95.
    assert list(stop_steps.values()) == [3, 4, 4, 6, None, 4]
    assert "H2 27.00*" in run_cli("replay", *arguments)[1]


def test_replay_invalid_scorers_are_omitted_with_status_message(run_cli):
    _, stdout, stderr = run_cli("replay", "agouti", "--examinee", "17", "--scorer", "all", "--json")
    assert list(json.loads(stdout)["replays"]) == ["Bayes"]
    assert "Left out: SPRT" in stderr


def test_replay_claim_matches_published_posterior(run_replay_json):
    claim = run_replay_json("agouti", "--examinee", "17", "--claim", "DKMendel >= Medium")["claim"]
    assert len(claim) == 14
    assert claim[-1]["probability"] == pytest.approx(0.5995 + 0.3783, abs=2e-4)


def test_replay_single_examinee_matches_batch(run_replay_json, responses_path):
    options = "--adaptive", "--selector", "random", "--seed", "5", "--stop", "Posterior(0.8)"
    examinee_rows = run_replay_json("figure9", responses_path, *options)["examinees"]
    assert len(examinee_rows) == 4
    for number, row in enumerate(examinee_rows, 1):
        output = run_replay_json("figure9", responses_path, *options, "--examinee", f"#{number}")
        replay = output["replays"]["Bayes"]
        assert [step["item"] for step in replay["steps"][: replay["stops_at"]]] == row["items"]


def test_replay_escapes_examinee_names_in_csv_and_terminal(run_cli, responses_path, tmp_path):
    assert "overwrite" in run_cli("replay", "figure9", responses_path, "--csv", responses_path)[2]
    csv_path = tmp_path / "rows.csv"
    run_cli("replay", "figure9", responses_path, "--csv", csv_path)
    rows = list(csv.DictReader(io.StringIO(csv_path.read_text("utf-8-sig"))))
    assert [row["examinee"] for row in rows[:3]] == ["'=S01", "S02", "S02"]
    stdout = run_cli("replay", "figure9", responses_path, "--scorer", "all")[1]
    assert "[b]S" in stdout
    assert "\x1b" not in stdout


def test_replay_csv_has_one_row_per_step(run_cli, tmp_path):
    csv_path = tmp_path / "rows.csv"
    run_cli("replay", "figure9", "--scorer", "sprt", "--csv", csv_path)
    rows = list(csv.DictReader(io.StringIO(csv_path.read_text("utf-8-sig"))))
    assert [row["step"] for row in rows] == [str(step) for step in range(1, 11)]
    assert math.exp(float(rows[-1]["score H1"])) == pytest.approx(7.59375)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--answers", "q1=1 2"], "all as item=option"),
        (["--answers", ""], "all as item=option"),
        (["--answers", "q1=1 q1=2"], "'q1' twice"),
        (["--answers", "q1=9"], "no option '9'"),
        (["--answers", "'1"], "never closed"),
        (["--answers", "1 " * 99], "99 options"),
        (["--selector", "random"], "without --adaptive"),
        (["--claim", "H1"], "SKILL>=LEVEL"),
        (["--scorer", "all", "--stop", "Nonsense"], "no rule named"),
        (["SHEET", "--examinee", "S02"], "'#2' or '#3'"),
        (["SHEET", "--examinee", "#9"], "no examinee"),
        (["SHEET", "--html", "page.html"], "add --examinee"),
        (["SHEET", "--examinee", "#1", "--html", "SHEET"], "--html"),
        (["SHEET", "--answers", "1"], "choose one"),
    ],
)
def test_replay_invalid_arguments(run_cli, responses_path, arguments, message):
    arguments = [responses_path if argument == "SHEET" else argument for argument in arguments]
    exit_code, stdout, stderr = run_cli("replay", "figure9", *arguments)
    assert (exit_code, stdout) == (2, "")
    assert message in stderr


@pytest.mark.parametrize(
    ("arguments", "is_named"), [([], True), (["--stop", "Posterior(0.8)"], False)]
)
def test_replay_names_rule_that_is_not_met(run_cli, arguments, is_named):
    _, output, _ = run_cli("replay", "figure9", *arguments)
    assert ("The rule Conclusive(0.95) | MaxItems(60) is not met" in output) == is_named
