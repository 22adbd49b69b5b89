"""The forms of a table of log-likelihoods."""

import numpy as np
import pytest

from diagnose.inference import log_tables
from diagnose.schema.answers import build_answer_sets
from tests.helpers.banks import build_random_table_bank


@pytest.fixture
def answer_sets():
    bank, *_ = build_random_table_bank(0, item_count=6, option_count=2)
    return build_answer_sets(bank.items, 2)


def compute_direct_logs(probabilities, answer_sets, columns, codes):
    by_answer = probabilities[..., columns]
    return np.log(np.einsum("ao,...oa->a...", answer_sets[columns, codes], by_answer))


@pytest.mark.parametrize("max_cells", [10**6, 0])
def test_build_log_table_equals_direct_logarithm(monkeypatch, answer_sets, max_cells):
    rng = np.random.default_rng(0)
    probabilities = rng.random((40, 2, 6))
    monkeypatch.setattr(log_tables, "MAX_STORED_CELLS", max_cells)
    table = log_tables.build_log_table(probabilities, answer_sets)
    columns, codes = rng.integers(6, size=50), rng.integers(-3, 2, 50)
    expected = compute_direct_logs(probabilities, answer_sets, columns, codes)
    np.testing.assert_allclose(table(columns, codes), expected)


@pytest.mark.parametrize("exception_rate", [0, 0.1, 1])
def test_build_sparse_logs_equals_direct_logarithm(answer_sets, exception_rate):
    rng = np.random.default_rng(0)
    by_slot = rng.random((4, 3, 2, 6))
    slots = rng.integers(1, 4, (40, 6)) * (rng.random((40, 6)) < exception_rate)
    probabilities = np.take_along_axis(by_slot, slots[:, None, None], 0)
    logs = log_tables.build_sparse_logs(by_slot, slots, answer_sets)
    columns, codes = rng.integers(6, size=50), rng.integers(-3, 2, 50)
    expected = compute_direct_logs(probabilities, answer_sets, columns, codes)
    np.testing.assert_allclose(logs.get_terms(columns, codes), expected)
    totals = rng.random((10, 40, 3))
    sums = np.empty_like(totals)
    logs.sum_steps(columns.reshape(10, 5), codes.reshape(10, 5)).add_to(totals, sums)
    np.testing.assert_allclose(sums, totals + expected.reshape(10, 5, 40, 3).sum(1))
