"""The statistics behind keyed findings, against direct sums over the options."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diagnose.inference.keyed import statistics as statistics_module
from diagnose.inference.keyed.statistics import MIN_APPLICATION_RATE, FindingStatistics
from diagnose.schema.answers import RIGHT, UNASKED, WRONG
from tests.helpers.banks import build_random_keyed_bank

SEEDS = st.integers(0, 1000)


def build_statistics(seed):
    bank = build_random_keyed_bank(seed)
    key_table = bank.model.build_key_table(bank.items, bank.hypotheses)
    return FindingStatistics(bank.items, key_table), key_table


def get_option_increments(statistics, item):
    return statistics.get_increments(np.full(4, item), np.arange(4))


@settings(max_examples=15)
@given(SEEDS, st.integers(0, 11))
def test_increments_are_distributions_and_marks_sum_options(seed, item):
    statistics, _ = build_statistics(seed)
    likelihoods = np.exp(get_option_increments(statistics, item)[:, statistics.likelihoods])
    assert likelihoods.sum(0) == pytest.approx(1)
    marks = statistics.get_increments(np.full(2, item), np.array([RIGHT, WRONG]))
    expected = np.array([likelihoods[0], likelihoods[1:].sum(0)])
    assert np.exp(marks[:, statistics.likelihoods]) == pytest.approx(expected)


@settings(max_examples=15)
@given(SEEDS, st.floats(MIN_APPLICATION_RATE, 1), st.floats(0, 1))
def test_refutation_is_supermartingale_for_any_holder(seed, rate, error_rate):
    statistics, key_table = build_statistics(seed)
    background = np.array([1 - error_rate, *[error_rate / 3] * 3])
    for rule, (member, *_) in enumerate(statistics.rules.members):
        for item in np.flatnonzero(key_table.is_applicable[member]):
            probabilities = rate * key_table.is_keyed[member, :, item] + (1 - rate) * background
            factors = np.exp(get_option_increments(statistics, item)[:, statistics.refutations])
            assert probabilities @ factors[:, rule] <= 1 + 1e-12


@settings(max_examples=15)
@given(SEEDS, st.floats(0, 1))
def test_conditioning_is_valid_at_any_rate_of_held_rule(seed, rate):
    """Every likelihood ratio keeps a mean of one when the conditioned rule takes answers first."""
    statistics, key_table = build_statistics(seed)
    member = statistics.rules.members[0][0]
    item = int(key_table.is_applicable[member].argmax())
    codes = np.full((4, 12), UNASKED)
    codes[:, item] = np.arange(4)
    logs = get_option_increments(statistics, item)[:, statistics.likelihoods]
    conditional = logs - statistics.compute_explained_logs(codes, np.zeros((4, 1), int))
    null = statistics.references.start - statistics.likelihoods.start + 4
    probabilities = rate * key_table.is_keyed[member, :, item] + (1 - rate) * np.exp(logs[:, null])
    assert probabilities @ np.exp(conditional - conditional[:, [null]]) == pytest.approx(1)
    if rate > 0.1:  # control: the unconditional ratios drift
        assert (probabilities @ np.exp(logs - logs[:, [null]])).max() > 1.05


def test_increments_on_demand_equal_cached(monkeypatch):
    items = np.array([3, 0, 3, 7])
    answers = np.array([1, WRONG, 0, 2])
    expected = build_statistics(0)[0].get_increments(items, answers)
    monkeypatch.setattr(statistics_module, "_MAX_CACHED_CELLS", 0)
    assert build_statistics(0)[0].get_increments(items, answers) == pytest.approx(expected)
