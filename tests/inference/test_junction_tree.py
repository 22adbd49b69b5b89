"""The junction tree on random factors, against the full joint."""

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given, settings

import diagnose as dx
from diagnose.inference.network_space import NetworkSpace
from diagnose.numerics.arrays import enumerate_combinations
from diagnose.numerics.junction_tree import JunctionTree
from tests.helpers.banks import SEEDS


@settings(max_examples=8)
@given(SEEDS)
def test_marginals_and_mode_match_full_joint(seed):
    rng = np.random.default_rng(seed)
    level_counts = rng.integers(2, 4, 10).tolist()
    sizes = rng.integers(1, 5, rng.integers(1, 25))
    scopes = [tuple(rng.choice(10, size, replace=False).tolist()) for size in sizes]
    tree = JunctionTree([*scopes, *((variable,) for variable in range(10))], level_counts)
    factors = rng.random((2, tree.offsets[-1]))
    levels = enumerate_combinations(level_counts)
    cells = [
        offset + np.ravel_multi_index(levels.T[list(scope)], np.take(level_counts, scope))
        for offset, scope in zip(tree.offsets, tree.factors, strict=False)
    ]
    joint = factors[:, cells].prod(1)
    expected = [np.bincount(np.ravel(cells), np.tile(row, len(cells))) for row in joint]
    assert tree.compute_marginals(factors) == pytest.approx(np.array(expected), rel=1e-9)
    mode = tree.find_mode(factors)
    assert (mode == levels[joint.argmax(1)]).all()
    maxima = np.take_along_axis(factors, tree.find_cells(mode), 1).prod(1)
    assert maxima == pytest.approx(joint.max(1), rel=1e-9)


def test_batch_space_gives_same_test_as_enumerated_profiles(monkeypatch):
    rng = np.random.default_rng(0)
    identity = np.eye(11, dtype=int)
    q_matrix = np.vstack([identity, identity, identity | np.roll(identity, 1, 1)])
    guess, slip = rng.uniform(0.02, 0.1, (2, len(q_matrix)))
    bank = dx.Bank.from_qmatrix(q_matrix, guess=guess, slip=slip)
    space = bank.model.build_batch_space(bank)
    assert isinstance(space, NetworkSpace)
    answers = dx.draw_responses(bank, 1).answers(0)
    expected = dx.replay(bank, answers, adaptive=True)
    monkeypatch.setattr(type(bank.model), "build_space", lambda *_: space)
    network_bank = evolve(bank)
    result = dx.replay(network_bank, answers, adaptive=True)
    assert network_bank.space is space
    assert (result.length, result.diagnosis) == (expected.length, expected.diagnosis)
    assert result.confidence == pytest.approx(expected.confidence)
    assert result.length < len(q_matrix)
