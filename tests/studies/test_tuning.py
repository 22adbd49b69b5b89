"""Tests of the threshold search and the exposure cap."""

import numpy as np
import pytest
from attrs import evolve

import diagnose as dx
from diagnose.errors import StudyError
from diagnose.studies.threshold_search import TuningResult
from diagnose.studies.tuning import search_capped_threshold, search_threshold
from tests.helpers.banks import (
    build_figure9_bank,
    build_random_keyed_bank,
    build_random_table_bank,
)


def test_tune_finds_shortest_threshold():
    bank, _, _ = build_random_table_bank(3, item_count=9, option_count=3, hypothesis_count=3)
    policy = dx.Policy(stop=dx.stopping.Posterior() | dx.stopping.MaxItems(9))
    tuned_policy = dx.tune(bank, policy, accuracy=0.9, examinees=5000)
    grid = dx.sweep(stop="Posterior(t)", t=np.arange(0.5, 0.99, 0.005).tolist())
    tuned, *grid_rows = dx.exact(bank, {"tuned": tuned_policy, **grid}).summary()
    min_length = min(row["mean_length"] for row in grid_rows if row["accuracy"] >= 0.9)
    assert tuned["accuracy"] >= 0.9
    assert tuned["mean_length"] <= min_length + 0.03


def test_tune_random_selector_holds_with_other_seed():
    bank = build_random_keyed_bank(0, item_count=40)
    policy = dx.Policy("Sprt", "Random", "Wald | MaxItems(30)")
    tuned_policy = dx.tune(bank, policy, accuracy=0.85, examinees=6000)
    (summary,) = dx.simulate(bank, tuned_policy, seed=77).summary()
    assert summary["accuracy"] == pytest.approx(0.855, abs=0.02)


def test_search_threshold_pilot_keeps_result_of_full_search(monkeypatch):
    bank = build_random_keyed_bank(0, item_count=20)
    totals = []
    settings = {"accuracy": 0.9, "examinees": 1200}
    expected = search_threshold(bank, **settings)
    monkeypatch.setattr("diagnose.studies.threshold_search._MIN_PILOT_SIZE", 300)
    actual = search_threshold(bank, **settings, progress=lambda _, total: totals.append(total))
    assert (actual.policy, actual.check) == (expected.policy, expected.check)
    assert totals[0] == 300
    assert actual.search["examinees"] == 1200


def test_tune_unreachable_accuracy():
    with pytest.raises(StudyError, match="best was"):
        dx.tune(build_figure9_bank(), accuracy=0.99, examinees=1000)


def test_tune_rule_without_threshold():
    with pytest.raises(StudyError, match="no threshold"):
        dx.tune(build_figure9_bank(), dx.Policy(stop="MaxItems(3)"))


def test_tune_keyed_120_length_at_95_percent(data_directory):
    bank = evolve(
        dx.load_bank(data_directory / "keyed-120/bank.csv"),
        hypotheses=(),
        model=dx.Keyed(0.8, no_pattern=False),
    )
    tuned_policy = dx.tune(bank, accuracy=0.95, seed=1)
    assert dx.exact(bank, tuned_policy, nodes=100_000).summary()[0]["accuracy"] >= 0.95
    (summary,) = dx.simulate(bank, tuned_policy, examinees=400_000).summary()
    assert summary["mean_length"] + 3 * summary["mean_length_se"] <= 4.15


def test_search_capped_threshold_slack_cap_takes_one_round():
    policy = dx.Policy(stop="Posterior(0.9) | MaxItems(5)")
    round_indices = []
    result = search_capped_threshold(
        build_figure9_bank(),
        policy,
        max_exposure=1,
        accuracy=0.7,
        examinees=500,
        on_round=round_indices.append,
    )
    assert round_indices == [0]
    assert result.policy.selector == policy.selector


@pytest.mark.parametrize(
    ("stop", "accuracy", "expected"),
    [
        ("Posterior & BeyondChance", 0.95, True),
        ("Posterior & BeyondChance", 0.905, False),
        ("Posterior", 0.95, False),
    ],
)
def test_tuning_result_is_prolonged_by_guessing_test(stop, accuracy, expected):
    summary = {"accuracy": accuracy}
    result = TuningResult(dx.Policy(stop=stop), summary, summary, target_accuracy=0.9)
    assert result.is_prolonged_by_guessing_test is expected


def test_search_threshold_ends_once_no_threshold_stops_a_test():
    bank = dx.Bank.from_table(np.tile([[0.55, 0.45], [0.45, 0.55]], (3, 1, 1)))
    totals = []
    with pytest.raises(StudyError, match="No threshold"):
        search_threshold(
            bank, examinees=100, progress=lambda completed, total: totals.append(completed == total)
        )
    assert sum(totals) == 2  # of the coarse grid's five batches
