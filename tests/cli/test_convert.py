"""Tests of `diagnose convert`."""

import json
import shutil
from pathlib import Path

import openpyxl
import pytest

import diagnose as dx
from diagnose.errors import BankError
from diagnose.formats.banks.loader import load_bank_bytes

SAMPLE_DIRECTORY = Path(__file__).parents[2] / "docs" / "samples"


@pytest.mark.parametrize("name", ["canvas-quiz.zip", "moodle-quiz.xml"])
def test_convert_then_add_keys_in_workbook(run_cli, tmp_path, name):
    path = tmp_path / "quiz.xlsx"
    exit_code, stdout, _ = run_cli("convert", SAMPLE_DIRECTORY / name, "--out", path)
    assert exit_code == 0
    assert "item 'q17': not imported" in stdout
    assert "Converted 16 question(s) and 16 image(s); left out 1" in stdout
    assert "no keys yet" in stdout
    exit_code, stdout, _ = run_cli("check", path)
    assert (exit_code, "no keys yet" in stdout) == (0, True)
    assert "has no keys" in run_cli("take", path)[2]
    workbook = openpyxl.load_workbook(path)
    headings = [cell.value for cell in workbook.active[1]]
    workbook.active[3][headings.index("misconception")].value = "part-to-part"
    workbook.save(path)
    bank = dx.load_bank(path)
    assert (bank.items[0].options[1].keys, len(bank.images)) == (("part-to-part",), 16)
    assert dx.Session(bank).next_item().id == "q1"


def test_convert_json(run_cli, tmp_path):
    source = SAMPLE_DIRECTORY / "moodle-quiz.xml"
    result = json.loads(run_cli("convert", source, "--out", tmp_path / "a.toml", "--json")[1])
    assert result["items"] == [f"q{number}" for number in range(1, 17)]
    assert ([fault["item"] for fault in result["skipped"]], result["losses"]) == (["q17"], [])


def test_convert_keeps_existing_output(run_cli, tmp_path):
    path = tmp_path / "quiz.csv"
    path.write_text("keys")
    arguments = ("convert", SAMPLE_DIRECTORY / "moodle-quiz.xml", "--out", path)
    exit_code, _, stderr = run_cli(*arguments)
    assert (exit_code, "--overwrite" in stderr, path.read_text()) == (2, True, "keys")
    assert run_cli(*arguments, "--overwrite")[0] == 0
    assert "would overwrite" in run_cli("convert", path, "--out", path, "--overwrite")[2]


@pytest.fixture
def workbook_without_images(tmp_path, monkeypatch):
    """Return the path of a converted workbook whose image directory has been deleted."""
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "quiz.xlsx"
    dx.save_bank(dx.import_bank(SAMPLE_DIRECTORY / "moodle-quiz.xml").bank, path)
    shutil.rmtree(tmp_path / "images")
    return path


@pytest.mark.parametrize(
    ("command", "arguments"),
    [
        ("convert", ["--out", "new.toml"]),
        ("convert", ["--out", "new.xlsx"]),
        ("discover", [SAMPLE_DIRECTORY / "quiz-answers.csv", "--out", "new.toml"]),
        ("serve", ["--port", "0"]),
    ],
)
def test_missing_imported_images_are_rejected(run_cli, workbook_without_images, command, arguments):
    exit_code, _, stderr = run_cli(command, workbook_without_images, *arguments)
    assert exit_code == 2
    assert "lacks 16 image(s)" in stderr
    assert "item 'q1': the image 'images/" in stderr
    assert list(Path().iterdir()) == [Path("quiz.xlsx")]


def test_load_bank_bytes_missing_imported_images(workbook_without_images):
    with pytest.raises(BankError, match="lacks 16 image.*one zip file"):
        load_bank_bytes(workbook_without_images.read_bytes(), "quiz.xlsx")


def test_report_needs_no_images(run_cli, workbook_without_images, caplog):
    exit_code, _, _ = run_cli(
        *("report", workbook_without_images, SAMPLE_DIRECTORY / "quiz-answers.csv"),
        *("--with", SAMPLE_DIRECTORY / "quiz-key.csv", "--html", "a.html", "--csv", "a.csv"),
    )
    assert (exit_code, caplog.text) == (0, "")
