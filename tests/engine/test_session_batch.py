"""Live sessions that are evaluated together, compared with the same sessions evaluated alone."""

import random

import numpy as np
import pytest
from attrs import frozen

import diagnose as dx
from diagnose.components import Rule
from diagnose.engine.history import History
from diagnose.engine.session_batch import advance_sessions
from tests.helpers.banks import (
    build_path_bank,
    build_random_keyed_bank,
    build_random_table_bank,
    convert_to_network,
)


@frozen
class FourItems(Rule):
    """Reads `view.given`, which has no single value in rows of different lengths."""

    reason = "four items"

    def met(self, view):
        return np.full(len(view), view.given == 4)


def build_keyed_bank(**model):
    return build_random_keyed_bank(0, item_count=14, **model)


CASES = {
    "keyed": (build_keyed_bank, {}),
    "co-occurring": (
        lambda: build_keyed_bank(co_occurring=2),
        {"stop": "Conclusive() | MaxItems(7)"},
    ),
    "draws": (build_keyed_bank, {"selector": "Randomesque(3)"}),
    "scorer state": (build_keyed_bank, {"scorer": "SPRT"}),
    "minimum length": (build_keyed_bank, {"stop": "Posterior(0.3) & MinItems(4)"}),
    "custom rule": (lambda: build_random_table_bank(0, 9)[0], {"stop": FourItems()}),
    "paths": (lambda: build_path_bank()[0], {}),
    "tasks": (lambda: dx.load_bank("agouti"), {}),
    "network": (lambda: convert_to_network(dx.load_bank("agouti")), {}),
}


def choose_answer(item, rng):
    if rng.random() < 0.1:
        return dx.Mark.SKIPPED
    part_answers = {part.id: rng.choice(part.options).id for part in item.parts}
    return part_answers or rng.choice(item.options).id


def assert_results_equal(actual, expected):
    actual_data, expected_data = actual.to_dict(steps=False), expected.to_dict(steps=False)
    for name in ("confidence", "scores", "posterior", "expected"):
        assert actual_data.pop(name) == pytest.approx(expected_data.pop(name))
    for key, levels in actual_data.pop("marginals").items():
        assert levels == pytest.approx(expected.marginals[key])
    assert actual_data.items() <= expected_data.items()


@pytest.mark.parametrize("case", CASES)
def test_session_batch_equals_single_sessions(case):
    build_bank, components = CASES[case]
    bank = build_bank()
    policy = dx.Policy(**components)
    rng = random.Random(0)
    alone = [dx.Session(bank, policy, seed=seed) for seed in range(12)]
    together = [session.copy() for session in alone]
    items = [item for item, _ in advance_sessions(together, with_results=False)]
    while any(items):
        assert list(items) == [session.next_item() for session in alone]
        # Only some sessions advance in each round, so that their lengths differ.
        for index in rng.sample(range(12), 8):
            if item := items[index]:
                answer = choose_answer(item, rng)
                alone[index].answer(item.id, answer)
                together[index].answer(item.id, answer)
        items, results = zip(*advance_sessions(together, with_results=True), strict=True)
        for actual, session in zip(results, alone, strict=True):
            assert_results_equal(actual, session.result())
    assert not any(session.next_item() for session in alone)
    assert results[0].steps == alone[0].result().steps


def test_advance_sessions_stacks_default_policy_of_any_lengths(monkeypatch):
    bank = dx.load_bank("subtraction")
    sessions = [dx.Session(bank) for _ in range(3)]
    for length, session in enumerate(sessions, 1):
        for item in bank.items[:length]:
            session.mark(item.id, correct=True)
    row_counts = []
    select_items = History.select_items

    def count_rows(history):
        row_counts.append(len(history.view))
        return select_items(history)

    monkeypatch.setattr(History, "select_items", count_rows)
    assert all(item for item, _ in advance_sessions(sessions, with_results=True))
    assert row_counts == [3]


def test_advance_sessions_keeps_priors_and_policies_apart():
    bank = build_random_table_bank(1, 9)[0]
    prior = {bank.hypotheses[0].id: 0.9}
    sessions = [
        dx.Session(bank),
        dx.Session(bank, prior=prior),
        dx.Session(bank, dx.Policy(stop="MaxItems(1)")),
    ]
    for session in sessions:
        session.answer(bank.items[0].id, bank.items[0].options[0].id)
    copies = [session.copy() for session in sessions]
    expected = [(session.next_item(), session.result()) for session in copies]
    assert advance_sessions(sessions, with_results=True) == expected


@pytest.mark.parametrize("max_cached_cells", [0, 10**7])
def test_with_events_equals_live_session_exactly(monkeypatch, max_cached_cells):
    monkeypatch.setattr("diagnose.inference.keyed.statistics._MAX_CACHED_CELLS", max_cached_cells)
    bank = build_random_keyed_bank(2, item_count=40, misconception_count=25, co_occurring=True)
    rng = random.Random(0)
    session = dx.Session(bank, seed=0)
    for item in bank.items:
        session.answer(item.id, choose_answer(item, rng))
    assert dx.Session(bank, seed=0).with_events(session.events).result() == session.result()
