"""Tests of the comparison of sweeps at equal accuracy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import diagnose as dx
from diagnose.analysis.policy_curves import compute_lengths_at_accuracy, compute_min_length


def test_compute_lengths_at_accuracy_interpolated_and_unreachable_targets():
    policies = dx.sweep(stop="MaxItems(n)", n=[1, 3])
    bank = dx.Bank.from_table(np.tile([[0.85, 0.15], [0.15, 0.85]], (3, 1, 1)))
    (row,) = compute_lengths_at_accuracy(dx.exact(bank, policies))
    majority_accuracy = 0.85**3 + 3 * 0.85**2 * 0.15
    interpolated_length = 1 + 2 * (0.9 - 0.85) / (majority_accuracy - 0.85)
    lengths = [row[f"items_at_{accuracy}"] for accuracy in (0.8, 0.9, 0.95, 0.99)]
    assert lengths == pytest.approx([1, interpolated_length, None, None])


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 100)), min_size=1, max_size=8))
def test_compute_min_length_matches_linear_program(points):
    lengths, accuracies = np.array(points, float).T
    solution = linprog(lengths, [-accuracies], [-70], [np.ones(len(points))], [1])
    rows = [{"mean_length": length, "accuracy": accuracy / 100} for length, accuracy in points]
    expected = solution.fun if solution.success else None
    assert compute_min_length(rows, 0.7) == pytest.approx(expected)
