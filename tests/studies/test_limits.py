"""Settings that cannot be met, and runs that are interrupted."""

import re
import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest

import diagnose as dx
from diagnose.errors import PolicyError, StudyError
from diagnose.reports import charts
from diagnose.studies.executors import map_jobs, raise_if_cancelled
from tests.helpers.banks import build_random_keyed_bank
from tests.helpers.sheets import MARKUP, build_keyed_bank


def test_cap_exposure_refuses_truncated_tests():
    policy = dx.Policy(stop="MaxItems(20)")
    with pytest.raises(StudyError, match=r"rate=0\.1 leaves too few items"):
        dx.cap_exposure(dx.load_bank("figure9"), policy, rate=0.1, examinees=500)


@pytest.mark.parametrize("selector", ["Quotas({'x': 1}, {'x': 2})", "Quotas(least={'x': 7})"])
def test_quotas_that_cannot_be_met(selector):
    with pytest.raises(PolicyError, match="cannot be met for topic 'x'"):
        dx.Session(build_random_keyed_bank(0), dx.Policy(selector=selector))


def test_confusion_fixed_length_counts_leaders():
    comparison = dx.exact(dx.load_bank("figure9"), dx.Policy(stop="MaxItems(3)"))
    diagonal = [row["share"] for row in comparison.confusion() if row["truth"] == row["call"]]
    assert diagonal == pytest.approx([row["accuracy"] for row in comparison.by_hypothesis()])


def test_map_jobs_closing_cancels_running_jobs():
    has_started = threading.Event()
    was_cancelled = threading.Event()

    def run_until_cancelled():
        has_started.set()
        with pytest.raises(CancelledError):
            for _ in range(5000):
                raise_if_cancelled()
                was_cancelled.wait(0.001)
        was_cancelled.set()

    results = map_jobs([has_started.wait, run_until_cancelled], 2, None)
    next(results)
    results.close()
    assert was_cancelled.wait(10)


def test_calibration_chart_axes_fit_data():
    policy = dx.Policy(stop="Posterior(0.95)")
    comparison = dx.simulate(build_random_keyed_bank(0, item_count=60), policy, examinees=100)
    (axes,) = charts.calibration(comparison).axes
    data_minimum = axes.lines[0].get_xydata().min()
    assert 0 < data_minimum - axes.get_xlim()[0] < 0.1 * (1 - data_minimum)


def test_calibration_chart_omits_small_bins():
    comparison = dx.simulate(dx.load_bank("figure9"), dx.Policy(stop="MaxItems(8)"), examinees=300)
    bin_sizes = np.round([300 * row["share"] for row in comparison.calibration()])
    (axes,) = charts.calibration(comparison).axes
    assert len(axes.lines[0].get_xydata()) == (bin_sizes >= 10).sum() < len(bin_sizes)


def test_hundred_skills_with_listed_profiles(tmp_path):
    profiles = [("1" * count).ljust(100, "0") for count in range(0, 101, 10)]
    bank = dx.Bank.from_qmatrix(np.eye(100), prior=dict.fromkeys(profiles, 1))
    dx.save_bank(bank, tmp_path / "bank.toml")
    bank = dx.load_bank(tmp_path / "bank.toml")
    answers = dict(zip(map(str, range(100)), profiles[4], strict=True))
    result = dx.replay(bank, answers, adaptive=True)
    assert result.diagnosis == profiles[4]
    assert len(result.posterior) == 11
    calibration = dx.calibrate(bank, dx.draw_responses(bank, 50), "em")
    assert calibration.free_parameter_count == 2 * 100 + 10


def test_tune_counts_equivalent_profiles_as_accurate():
    # The items distinguish only "11" from the three other profiles.
    bank = dx.Bank.from_qmatrix(np.ones((12, 2)))
    policy = dx.tune(bank, accuracy=0.9, examinees=500)
    (summary,) = dx.exact(bank, policy).summary()
    assert summary["accuracy"] >= 0.9
    assert summary["accuracy"] == pytest.approx(summary["mean_confidence"], abs=1e-4)


def test_notebook_tables_escape_text():
    bank = build_keyed_bank(*[("<m>",)] * 3, name=MARKUP)
    result = dx.replay(bank, {"q0": "a"})
    calibration = dx.calibrate(bank, dx.draw_responses(bank, 20), "em")
    for table in (value._repr_html_() for value in (bank, result, dx.exact(bank), calibration)):
        assert re.search(r"<td>(P\()?&lt;", table)
        assert MARKUP not in table
        assert "<m>" not in table
