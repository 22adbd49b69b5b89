"""The single-precision entropy of a right or wrong answer, against its definition."""

import numpy as np
import pytest
import scipy.stats

from diagnose.inference.entropies import AnswerEntropy
from diagnose.selectors import Information


@pytest.mark.parametrize("min_probability", [0.0, 0.001, 0.003, 0.02, 0.15, 0.5])
def test_answer_entropy_float32_is_within_selector_tolerance(min_probability):
    rng = np.random.default_rng(0)
    p_correct = rng.uniform(min_probability, 1 - min_probability, (6, 200))
    p_correct[0, :2] = min_probability, 1 - min_probability
    table = np.stack([1 - p_correct, p_correct], 1)
    weights = np.vstack([np.eye(6), rng.dirichlet([0.2] * 6, 200)])
    expected = scipy.stats.entropy(np.tensordot(weights, table, 1), axis=1)
    actual = AnswerEntropy(table, np.float32)(weights.astype(np.float32))
    assert abs(actual - expected).max() < Information.float32_tolerance / 2
