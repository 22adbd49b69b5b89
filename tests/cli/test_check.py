import json

from tests.helpers.custom_model import build_custom_bank
from tests.helpers.sheets import (
    MARKUP,
    SAMPLES_DIRECTORY,
    build_chained_bank,
    build_keyed_bank,
    write_bank,
)


def test_check_ends_with_summary_and_recommendation(run_cli):
    exit_code, stdout, _ = run_cli("check", SAMPLES_DIRECTORY / "fractions.csv")
    assert exit_code == 0
    assert "Write a question" in stdout.split("In plain words")[1]


def test_check_lists_every_fault_with_location(run_cli, tmp_path):
    rows = "".join(f"q{index},x,y,Z,m\n" for index in range(70))
    bank_path = tmp_path / "bank.csv"
    bank_path.write_text(f"item,A,B,correct,misconception A\n{rows}")
    exit_code, stdout, stderr = run_cli("check", bank_path, "--json")
    faults = json.loads(stdout)["faults"]
    assert exit_code == 2
    assert len(faults) >= 70
    assert any("row 71" in fault["where"] for fault in faults)
    assert "row 71" in stderr


def test_check_partitions_large_bank_unless_topic_given(run_cli, tmp_path):
    bank_path = write_bank(build_chained_bank(70, 7), tmp_path)
    assert "tried in 7 parts" in run_cli("check", bank_path)[1]
    data = json.loads(run_cli("check", bank_path, "--topic", "T0", "--json")[1])
    assert data["parts"] == 0
    assert len(data["entries"]) == 12 + 2


def test_check_escapes_markup_and_control_codes(run_cli, tmp_path):
    bank = build_keyed_bank(("m",), name=f"{MARKUP}\x1b[2J")
    _, stdout, _ = run_cli("check", write_bank(bank, tmp_path))
    assert MARKUP in stdout
    assert "\x1b" not in stdout


def test_check_custom_model(run_cli, tmp_path):
    bank = build_custom_bank()
    bank_path = write_bank(bank, tmp_path)
    assert "In plain words" in run_cli("check", bank_path)[1]
    entries = json.loads(run_cli("check", bank_path, "--json")[1])["entries"]
    assert [entry["id"] for entry in entries] == list(bank.subjects)
    assert all(entry["accuracy"] > 0.5 for entry in entries)


def test_check_error_rates_positions_and_identical_items(run_cli, tmp_path):
    bank_path = tmp_path / "bank.csv"
    bank_path.write_text(
        "item,question,A,B,correct,misconception B\np,Sum?,5,6,A,m\nq,Sum?,5,6,A,m\n"
    )
    stdout = " ".join(run_cli("check", bank_path)[1].split())
    for phrase in ("Answer at random", "position 1 is confounded", "'p': it is identical to 'q'"):
        assert phrase in stdout
    data = json.loads(run_cli("check", bank_path, "--json")[1])
    assert data["identical_items"] == [["p", "q"]]
    assert [entry["misconception"] for entry in data["confounded_positions"]] == [None, "m"]
    assert {entry["kind"]: entry["undecided"] for entry in data["error_rates"]}["clicker"] == 1


def test_check_truncates_warnings_unless_all_given(run_cli, tmp_path):
    # Each pair of identical items gives one warning.
    rows = "".join(f"q{index},Sum {index // 2}?,5,6,A\n" for index in range(80))
    bank_path = tmp_path / "bank.csv"
    bank_path.write_text(f"item,question,A,B,correct\n{rows}")
    complete_output = run_cli("check", bank_path, "--all")[1]
    truncated_output = run_cli("check", bank_path)[1]
    omitted_count = complete_output.count("\n- ") - truncated_output.count("\n- ")
    assert f"... and {omitted_count} more; use --all" in truncated_output
    assert "use --all" not in complete_output


def test_check_keyless_bank(run_cli, tmp_path):
    bank_path = tmp_path / "bank.csv"
    bank_path.write_text("item,question,A,B,correct\nq,Sum?,5,6,A\n")
    assert "has no keys" in run_cli("check", bank_path)[1]
