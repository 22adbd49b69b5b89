"""Tests of sweeps and studies."""

import pytest

import diagnose as dx
from diagnose.errors import StudyError
from tests.helpers.banks import build_figure9_bank, build_random_keyed_bank

BANK = build_random_keyed_bank(0, item_count=40)
SWEPT_POLICIES = dx.sweep(
    selector=["Information", "Random"], stop="Posterior(t) | MaxItems(9)", t=[0.6, 0.9]
)


def test_sweep_policy_names():
    expected = ["Information @ 0.6", "Information @ 0.9", "Random @ 0.6", "Random @ 0.9"]
    assert list(SWEPT_POLICIES) == expected


def test_sweep_unused_variable():
    with pytest.raises(StudyError, match="No component uses 'u'"):
        dx.sweep(stop="Posterior(0.9)", u=[1])


def test_study_runs_cross_product():
    banks = [BANK, build_figure9_bank()]
    study = dx.Study(banks, SWEPT_POLICIES, ["AsModelled", "Guessing"], examinees=100)
    progress = []
    summary = study.run(progress=lambda *counts: progress.append(counts)).summary()
    expected = dx.simulate(BANK, SWEPT_POLICIES, population="Guessing", examinees=100).summary()
    assert len(summary) == 16
    assert summary[4:8] == expected
    assert progress == [(100, 400), (200, 400), (300, 400), (400, 400)]


def test_study_validates_populations_on_construction():
    with pytest.raises(StudyError, match="populations: number 2 on the bank 'agouti'"):
        dx.Study([BANK, dx.load_bank("agouti")], {"a": dx.Policy()}, ["Guessing", "Consistent"])


def test_study_validates_policies_on_construction():
    with pytest.raises(StudyError, match="policies: 'a'.*at random"):
        dx.Study([BANK], {"a": dx.Policy(selector="Random")}, exact=True)


def test_study_distinguishes_banks_of_one_name():
    bank = dx.load_bank("decimals")
    rows = dx.Study([bank, bank], dx.Policy(), examinees=10).run().summary()
    assert [row["bank"] for row in rows] == ["decimals", "decimals (2)"]
