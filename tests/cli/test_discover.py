"""`diagnose discover`, and its page."""

import shutil
from pathlib import Path

import pytest
from attrs import evolve

import diagnose as dx
from tests.helpers.browser import PHONE_VIEWPORT
from tests.helpers.sheets import MARKUP

SAMPLE_DIRECTORY = Path(__file__).parents[2] / "docs" / "samples"
COMMAND = ("discover", "exam.csv", "exam-answers.csv")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    shutil.copytree(SAMPLE_DIRECTORY, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_discover_proposals_match_tutorial_names(run_cli):
    run_cli(*COMMAND, "--out", "keyed.xlsx")
    bank = dx.load_bank("keyed.xlsx", beside=["exam-names.csv"])
    item = next(item for item in bank.items if item.text == "What is 2⁄3 + 5⁄7?")
    names = {o.text: bank.subjects[key].name for o in item.options for key in o.keys}
    assert names["7⁄10"] == "Adds tops and bottoms"
    assert names["7⁄21"] == "Does not scale the numerators"
    assert bank.subjects["proposal-2"].name == "Keeps the larger denominator"


def test_calibrate_points_to_discover(run_cli):
    run_cli(*COMMAND, "--out", "keyed.csv")
    Path("keyed.csv").write_text(Path("keyed.csv").read_text().replace("proposal-1", ""))
    _, stdout, _ = run_cli("calibrate", "keyed.csv", "exam-answers.csv", "--method", "em")
    assert " ".join(stdout.split()).count("`diagnose discover`") == 1


def test_report_on_bank_without_keys_says_so(run_cli):
    _, stdout, _ = run_cli("report", "exam.csv", "exam-answers.csv")
    for text in (stdout, Path("exam-answers-report.html").read_text("utf-8")):
        assert "The bank has no keys" in text


def test_discover_html_page(run_cli, page):
    sheet_text = Path("exam.csv").read_text("utf-8")
    Path("exam.csv").write_text(sheet_text.replace("What is", MARKUP.replace('"', "")), "utf-8")
    exit_code, stdout, _ = run_cli(*COMMAND, "--html", "proposals.html")
    assert exit_code == 0
    assert "3 unlisted patterns" in stdout
    page.set_viewport_size(PHONE_VIEWPORT)
    page.open_html(Path("proposals.html").read_text("utf-8"))
    assert page.locator("h2").all_inner_texts() == ["proposal-1", "proposal-2", "proposal-3"]
    row = page.locator("tbody tr").first
    assert MARKUP.replace('"', "") in row.inner_text()
    assert row.locator("td").all_inner_texts()[:2] == ["7⁄12", "33⁄27"]
    assert page.measure_overflow() == 0


def test_discover_page_refers_to_written_bank(run_cli):
    run_cli(*COMMAND, "--html", "proposals.html", "--out", "keyed.toml")
    assert "in the bank that <code>--out</code> writes" in Path("proposals.html").read_text("utf-8")


def test_discover_without_proposals_writes_page(run_cli):
    lines = Path("exam-answers.csv").read_text("utf-8").splitlines()
    Path("exam-answers.csv").write_text("\n".join(lines[:3]), "utf-8")
    _, stdout, _ = run_cli(*COMMAND, "--html", "proposals.html")
    for text in (stdout, Path("proposals.html").read_text("utf-8")):
        assert "No unlisted pattern is established in the answers of 2 students." in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "fractions.csv"], "fractions.csv exists"),
        (["--out", "exam.csv", "--overwrite"], "would overwrite exam.csv"),
        (["--html", "."], "is a directory"),
    ],
)
def test_discover_rejects_output_path(run_cli, options, message):
    exit_code, stdout, stderr = run_cli(*COMMAND, *options)
    assert (exit_code, stdout) == (2, "")
    assert message in stderr


def test_discover_topic_limits_proposals_and_bank(run_cli):
    bank = dx.load_bank("exam.csv")
    items = [
        evolve(item, topic="Late" if index >= 8 else "Early")
        for index, item in enumerate(bank.items)
    ]
    dx.save_bank(evolve(bank, items=items), "topics.toml")
    arguments = ("topics.toml", "exam-answers.csv", "--topic", "late", "--out", "keyed.toml")
    assert run_cli("discover", *arguments)[0] == 0
    keyed_bank = dx.load_bank("keyed.toml")
    assert [item.id for item in keyed_bank.items] == [item.id for item in items[8:]]
    assert "proposal-1" in keyed_bank.subjects
