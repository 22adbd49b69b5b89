"""`diagnose calibrate`, and its report page."""

import io
import json
import re
from unittest.mock import Mock

import numpy as np
import pytest
from attrs import evolve

import diagnose as dx
from diagnose.calibration import fit
from diagnose.formats.output import write_csv
from diagnose.models.bank import UNSOUND_SUFFIX
from diagnose.reports.calibration import charts
from tests.helpers.banks import build_random_keyed_bank

QMATRIX_CSV = "item,<i>a</i>,b_prior_sd\n<b>q1</b>,1,0\nq2,0,1\nq3,1,1\nq4,1,0\n"
ANSWERS_CSV = "student,<b>q1</b>,q2,q3\n<script>x</script>,1,1,1\ns2,0,1,0\ns3,0,0,0\ns4,1,,1\n"
DINA_COMMAND = ("calibrate", "q.csv", "answers.csv", "--model", "dina")
ML_COMMAND = ("calibrate", "q.csv", "pilot.csv", "--method", "ml")
TRUE_QMATRIX = [(1, 0), (0, 1)] * 4 + [(1, 1)]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "q.csv").write_text(QMATRIX_CSV)
    (tmp_path / "answers.csv").write_text(ANSWERS_CSV)
    return tmp_path


def test_calibrate_writes_bank_and_json(run_cli):
    exit_code, stdout, _ = run_cli("calibrate", "agouti", "agouti", "--out", "new.toml", "--json")
    assert exit_code == 0
    parameters = {parameter["name"]: parameter for parameter in json.loads(stdout)["parameters"]}
    assert len(parameters) == 50
    assert parameters["e13"]["mean"] == pytest.approx(3.18, abs=0.06)
    assert all(parameters["e13"][key] > 0 for key in ("sd", "ess", "rhat"))
    bank = dx.load_bank("new.toml")
    assert bank.calibrated == "by MCMC on the answers of 28 examinees"
    assert dx.Session(bank).next_item().parts


def test_calibrate_html_page(run_cli, working_directory, page):
    exit_code, stdout, _ = run_cli(*DINA_COMMAND, "--html", "fit.html")
    assert exit_code == 0
    assert "Nobody answered q4" in stdout
    assert "divergence" in stdout
    assert "Absolute fit was not assessed" in stdout
    page.open_html((working_directory / "fit.html").read_text())
    assert page.locator("img").count() == 3
    page_text = page.locator("body").inner_text()
    assert "Nobody answered q4" in page_text
    for escaped_text in ("guess[<b>q1</b>]", "<script>x</script>", "<i>a</i> mean"):
        assert escaped_text in page_text
    # A skill's id is not parsed for the names of statistics.
    assert "B_prior_sd mean" in page_text


def test_calibrate_terminal_lists_pulls_by_item(run_cli, working_directory):
    dx.save_bank(build_random_keyed_bank(1, item_count=4), "keyed.toml")
    (working_directory / "keyed.csv").write_text("student,q0,q1,q2,q3\ns1,a,b,c,d\ns2,a,a,a,a\n")
    exit_code, stdout, _ = run_cli("calibrate", "keyed.toml", "keyed.csv", "--method", "em")
    assert exit_code == 0
    assert "P(m0)" in stdout
    assert re.search(r"Item +pull a +pull b +pull c +pull d\n", stdout)
    assert len(re.findall(r"^q\d( +0\.\d+){4}$", stdout, re.MULTILINE)) == 4


def test_calibrate_terminal_lists_every_item_first(run_cli, working_directory):
    bank = dx.Bank.from_qmatrix(np.tile(np.eye(5), (8, 1)))
    responses = dx.draw_responses(bank, 100)
    dx.save_bank(bank, "wide.toml")
    write_csv("wide.csv", [{"name": index} | responses.answers(index) for index in range(100)])
    _, stdout, _ = run_cli(
        "calibrate", "wide.toml", "wide.csv", "--method", "em", "--out", "a.toml"
    )
    expected_rows = [
        [item.id, f"{item.options[1].chances[0]:.3f}", f"{item.options[0].chances[1]:.3f}"]
        for item in dx.load_bank("a.toml").items
    ]
    assert [line.split() for line in stdout.splitlines()[3:43]] == expected_rows


def test_calibrate_against_other_bank(run_cli):
    dx.save_bank(dx.load_bank("q.csv", model="dino"), "dino.toml")
    _, stdout, _ = run_cli(*DINA_COMMAND, "--method", "em", "--against", "dino.toml", "--json")
    assert {row["bank"] for row in json.loads(stdout)["structures"]} == {"q.csv", "dino.toml"}


def write_simulated_pilot(directory, *, declared_qmatrix=TRUE_QMATRIX):
    """Write pilot.csv from a DINA model with `TRUE_QMATRIX`, and q.csv. Return the answers."""
    generator = np.random.default_rng(0)
    mastery = generator.random((600, 2)) < 0.5
    has_skills = (mastery[:, None] >= np.array(TRUE_QMATRIX)).all(2)
    answers = (generator.random(has_skills.shape) < np.where(has_skills, 0.9, 0.1)).astype(int)
    header = ",".join(["student", *(f"q{index}" for index in range(len(TRUE_QMATRIX)))])
    rows = [",".join([f"s{index}", *map(str, row)]) for index, row in enumerate(answers)]
    (directory / "pilot.csv").write_text("\n".join([header, *rows]))
    rows = [f"q{index},{a},{b}" for index, (a, b) in enumerate(declared_qmatrix)]
    (directory / "q.csv").write_text("\n".join(["item,a,b", *rows]))
    return answers


@pytest.mark.parametrize("model", ["acdm", "llm", "rrum"])
def test_calibrate_accepts_additive_model(run_cli, working_directory, model):
    write_simulated_pilot(working_directory)
    exit_code, _, _ = run_cli(*ML_COMMAND, "--model", model, "--out", "new.toml")
    assert exit_code == 0
    assert {item.evidence for item in dx.load_bank("new.toml").items} == {model}


def test_calibrate_passes_monotone(run_cli, monkeypatch):
    calibrate = Mock(wraps=fit.calibrate)
    monkeypatch.setattr(fit, "calibrate", calibrate)
    exit_code, _, _ = run_cli(*DINA_COMMAND, "--method", "em", "--monotone")
    assert exit_code == 0
    assert calibrate.call_args.kwargs["monotone"] is True


def test_calibrate_rejects_monotone_with_mcmc(run_cli):
    exit_code, _, stderr = run_cli(*DINA_COMMAND, "--monotone")
    assert exit_code == 2
    assert "em or ml" in stderr


def test_calibrate_model_applies_only_to_qmatrix_sheets(run_cli, working_directory, monkeypatch):
    cross_validate = Mock(return_value=[])
    monkeypatch.setattr(dx, "cross_validate", cross_validate)
    (working_directory / "other.csv").write_text(QMATRIX_CSV)
    dx.save_bank(dx.load_bank("q.csv", model="dino"), "dino.toml")
    arguments = ("--against", "other.csv", "--against", "dino.toml")
    exit_code, _, stderr = run_cli(*DINA_COMMAND, "--method", "em", *arguments)
    assert exit_code == 0, stderr
    banks = cross_validate.call_args.args[0]
    assert banks["other.csv"].items[0].evidence == "dina"
    assert banks["dino.toml"].items[0].evidence == "dino"


def test_calibrate_reports_fit_and_qmatrix_changes(run_cli, working_directory):
    answers = write_simulated_pilot(working_directory, declared_qmatrix=[(1, 1), *TRUE_QMATRIX[1:]])
    exit_code, stdout, stderr = run_cli(*ML_COMMAND, "--model", "gdina")
    assert exit_code == 0
    assert "Warning" not in stderr
    text = " ".join(stdout.split())
    assert f"the observed one {answers.sum(1).mean():.2f}" in text
    assert re.search(r"EM converged in \d+ iterations", text)
    for expected in ("standard errors", "SRMSR", "M2", "Accuracy", "q0 a, b → a "):
        assert expected in text


def test_calibrate_refuses_calibrated_bank(run_cli, working_directory):
    write_simulated_pilot(working_directory)
    run_cli(*ML_COMMAND, "--model", "dina", "--out", "new.toml")
    for arguments in (("new.toml",), ("q.csv", "--model", "dina", "--against", "new.toml")):
        exit_code, _, stderr = run_cli("calibrate", arguments[0], "pilot.csv", *arguments[1:])
        assert exit_code == 2
        assert "would count twice" in stderr


def test_calibrate_states_count_of_complete_sheets(run_cli, working_directory):
    bank = dx.load_bank("decimals")
    sheets = dx.draw_responses(bank, 20)
    blank = {bank.items[0].id: ""}
    rows = [sheets.answers(index) | (blank if index < 5 else {}) for index in range(20)]
    write_csv(working_directory / "gaps.csv", rows)
    _, stdout, _ = run_cli("calibrate", "decimals", "gaps.csv", "--method", "em")
    expected = "requires 16 examinees who answered every item, and 15 of 20 did"
    assert expected in " ".join(stdout.split())


def test_check_and_take_warn_of_unsound_bank(run_cli, working_directory, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    bank = evolve(dx.load_bank("figure9"), calibrated=f"by EM{UNSOUND_SUFFIX}")
    dx.save_bank(bank, working_directory / "unsound.toml")
    for command in ("check", "take"):
        _, stdout, stderr = run_cli(command, "unsound.toml")
        assert "does not reproduce" in " ".join((stdout + stderr).split())


def test_calibrate_warns_of_unsound_fit_and_lists_every_misfit(run_cli, working_directory):
    # A single skill cannot reproduce the answers of two independent skills.
    write_simulated_pilot(working_directory)
    (working_directory / "q.csv").write_text("item,a\n" + "".join(f"q{i},1\n" for i in range(9)))
    _, stdout, stderr = run_cli(*ML_COMMAND, "--model", "dina", "--json", "--html", "fit.html")
    assert "does not reproduce" in stderr
    html = (working_directory / "fit.html").read_text()
    assert 'role="alert">Warning: this bank does not reproduce' in html
    assert 'alt="The predicted against the observed score distribution."' in html
    assert "EM converged" in html
    checks = json.loads(stdout)["criticism"]
    expected_rows = {
        (entry["name"], f"{entry['p']:.4f}" if entry["p"] else f"&lt; {1 / checks['draws']:.4f}")
        for entry in checks["items"] + checks["persons"]
        if entry["flagged"]
    }
    assert expected_rows
    assert expected_rows <= set(re.findall(r"<tr><th>(\w+)</th><td[^>]*>([^<]*)</td></tr>", html))


@pytest.mark.parametrize(("method", "has_prior"), [("em", True), ("ml", False)])
def test_draw_estimates_shows_only_a_prior_that_was_used(working_directory, method, has_prior):
    write_simulated_pilot(working_directory)
    calibration = dx.calibrate(dx.load_bank("q.csv", model="dina"), "pilot.csv", method, starts=1)
    (axes,) = charts.draw_estimates(calibration).axes
    assert bool(axes.patches) == has_prior


def test_calibrate_keeps_bank_of_concurrent_run(run_cli, working_directory, monkeypatch):
    calibrate = dx.calibrate

    def calibrate_beside_other_run(*arguments, **settings):
        (working_directory / "new.toml").write_text("the other run's bank")
        return calibrate(*arguments, **settings)

    monkeypatch.setattr(dx, "calibrate", calibrate_beside_other_run)
    exit_code, _, stderr = run_cli(*DINA_COMMAND, "--method", "em", "--out", "new.toml")
    assert exit_code == 2
    assert "new.toml exists" in stderr
    assert (working_directory / "new.toml").read_text() == "the other run's bank"


def test_calibrate_existing_output_requires_overwrite(run_cli, working_directory):
    bank_path = working_directory / "bank.toml"
    dx.save_bank(dx.load_bank("q.csv", model="dina"), bank_path)
    original_text = bank_path.read_text()
    arguments = ("calibrate", "bank.toml", "answers.csv", "--method", "em", "--out", bank_path)
    exit_code, _, stderr = run_cli(*arguments)
    assert exit_code == 2
    assert "--overwrite" in stderr
    assert bank_path.read_text() == original_text
    exit_code, _, _ = run_cli(*arguments, "--overwrite")
    assert exit_code == 0
    assert dx.load_bank(bank_path).calibrated


def test_calibrate_unconverged_writes_no_bank(run_cli, working_directory):
    exit_code, _, stderr = run_cli(
        "calibrate", "agouti", "agouti", "--out", "new.toml", "--most-draws", 8
    )
    assert exit_code == 2
    assert "R-hat" in stderr
    assert not (working_directory / "new.toml").exists()


def test_calibrate_unknown_option_reports_location(run_cli, working_directory):
    (working_directory / "answers.csv").write_text(ANSWERS_CSV.replace("s3,0,0,0", "s3,0,7,0"))
    exit_code, _, stderr = run_cli(*DINA_COMMAND)
    assert exit_code == 0
    assert all(text in stderr for text in ("row 4", "q2", "'7'"))


def test_calibrate_ml_prints_standard_errors_and_fit(run_cli, data_directory):
    qmatrix, responses = (str(data_directory / f"ecpe/{n}.csv") for n in ("qmatrix", "responses"))
    options = "--model", "gdina", "--method", "ml", "--html", "page.html"
    exit_code, stdout, _ = run_cli("calibrate", qmatrix, responses, *options)
    assert exit_code == 0
    text = " ".join(stdout.split())
    for expected in (
        "Standard error",
        "SRMSR is 0.032",
        "Item09 lexical → morphosyntactic, lexical",
        "EM converged",
    ):
        assert expected in text


def test_calibrate_against_sheet_uses_model(run_cli, working_directory):
    (working_directory / "other.csv").write_text(QMATRIX_CSV)
    arguments = "--model", "dino", "--method", "em", "--against", "other.csv", "--json"
    _, stdout, _ = run_cli("calibrate", "q.csv", "answers.csv", *arguments)
    assert [row["gap"] for row in json.loads(stdout)["structures"]] == [0, 0]


@pytest.mark.parametrize(("options", "expected_name"), [((), "q"), (("--name", "pilot"), "pilot")])
def test_calibrate_names_new_bank(run_cli, options, expected_name):
    _, _, stderr = run_cli(*DINA_COMMAND, "--method", "em", "--out", "new.toml", *options)
    assert dx.load_bank("new.toml").name == expected_name
    assert ("new version of the bank 'q'" in stderr) == (not options)
