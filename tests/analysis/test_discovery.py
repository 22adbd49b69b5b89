"""Discovery of misconceptions, on simulated students and on real children."""

import json
import subprocess
import sys

import numpy as np
import pytest
from attrs import evolve

import diagnose as dx
from diagnose.analysis.discovery.candidates import list_candidates
from diagnose.schema.items import OTHER_ANSWER
from simulations.discovery import check_recovery, discover_in_sample, remove_keys
from tests.helpers.banks import build_random_keyed_bank


def build_unkeyed_bank():
    bank = build_random_keyed_bank(0, 30, 3)
    return remove_keys(bank, {"m0", "m1", "m2"})


def test_discover_recovers_removed_misconception():
    assert sum(map(check_recovery, range(20))) >= 18


def test_discover_rarely_proposes_on_complete_bank():
    assert sum(bool(discover_in_sample(seed, set())[1]) for seed in range(20)) <= 1


@pytest.mark.parametrize("has_pattern", [False, True])
def test_discover_ignores_low_ability(has_pattern):
    rng = np.random.default_rng(0)
    bank = build_unkeyed_bank()
    is_wrong = rng.random((1000, 30)) < rng.beta(1, 1, (1000, 1))
    codes = is_wrong * rng.choice([1, 2, 3], is_wrong.shape, p=[0.7, 0.2, 0.1])
    if has_pattern:
        codes[:50, :6] = [2, 3, 2, 3, 1, 2]
    responses = evolve(dx.Responses.from_records(bank, [("s", {})] * 1000), codes=codes)
    assert len(dx.discover_misconceptions(bank, responses).proposals) == has_pattern


@pytest.mark.parametrize("seed", range(4))
def test_discover_finds_misconception_that_fails_every_item(seed):
    rng = np.random.default_rng(seed)
    bank = build_unkeyed_bank()
    pattern = rng.integers(1, 4, 30)
    codes = np.where(np.arange(400)[:, None] < 80, pattern, 0)
    codes[80:160, :20] = pattern[:20] % 3 + 1
    codes[160:256, 20:] = pattern[20:] % 3 + 1
    codes = np.where(rng.random(codes.shape) < 0.2, rng.integers(0, 4, codes.shape), codes)
    responses = evolve(dx.Responses.from_records(bank, [("s", {})] * 400), codes=codes)
    proposals = dx.discover_misconceptions(bank, responses).proposals
    assert [(p.students, len(p.answers)) for p in proposals] == [(80, 30), (80, 20), (96, 10)]


@pytest.mark.parametrize("seed", [6, 9])
def test_discover_ignores_students_who_pick_listed_typed_answers(seed):
    bank = dx.load_bank("subtraction-typed")
    responses = dx.draw_responses(bank, 500, seed=seed)
    assert dx.discover_misconceptions(bank, responses).proposals == []


def test_discover_without_errors_proposes_nothing():
    bank = build_unkeyed_bank()
    discovery = dx.discover_misconceptions(
        bank, dx.Responses.from_records(bank, [("s", {"q0": "a"})])
    )
    assert discovery.proposals == []


def test_discover_rejects_skills_bank():
    with pytest.raises(dx.DiagnoseError, match="skills bank"):
        dx.discover_misconceptions("agouti", "agouti")


def test_discover_command_keys_real_typed_answers(data_directory, tmp_path):
    directory = data_directory / "fraction-arithmetic"
    bank = dx.load_bank(directory / "bank.csv")
    items = [
        evolve(item, options=[option for option in item.options if option.correct], applies=())
        for item in bank.items
    ]
    dx.save_bank(evolve(bank, items=items, hypotheses=()), tmp_path / "unkeyed.toml")
    arguments = ["unkeyed.toml", directory / "responses.csv", "--json", "--out", "keyed.toml"]
    command = [sys.executable, "-m", "diagnose", "discover", *arguments]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    original_items = {item.id: item for item in bank.items}
    strategies = set()
    for proposal in json.loads(output)["proposals"][:2]:
        for answer in proposal["answers"]:
            item = original_items[answer["item"]]
            strategies.update(item.options[item.answer_matcher.match_answer(answer["option"])].keys)
    assert strategies == {"across", "keep-denominator"}
    results = dx.score_responses(dx.load_bank(tmp_path / "keyed.toml"), directory / "responses.csv")
    assert {"proposal-1", "proposal-2"} <= {result.diagnosis for result in results}


@pytest.mark.parametrize(
    ("answer_type", "texts", "expected_form"),
    [
        ("number", ["0.5", "1/2", " 1/2", "7", *["many"] * 3], "1/2"),
        ("text", ["Goed", "goed", "goed ", "gone", *[OTHER_ANSWER] * 3], "goed"),
    ],
)
def test_list_candidates_groups_unlisted_answers_by_value(answer_type, texts, expected_form):
    options = [dx.Option("1", correct=True), dx.Option("2", keys=["m"])]
    bank = dx.Bank([dx.Item("q", "?", options, answer_type=answer_type)], [dx.Hypothesis("m")])
    responses = dx.Responses.from_records(bank, [("", {"q": text}) for text in texts])
    (candidate,) = list_candidates(responses)
    assert candidate.option == expected_form
    assert np.flatnonzero(candidate.is_given).tolist() == [0, 1, 2]
