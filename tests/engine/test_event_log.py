"""Saving and restoring sessions."""

import json
import subprocess
import sys
from pathlib import Path
from unittest import mock

import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import diagnose as dx
from diagnose.engine.result import StopCause
from diagnose.errors import SessionError
from diagnose.testing import build_small_bank
from tests.helpers.banks import get_first_option, run_session

FROZEN_DIRECTORY = Path(__file__).parent / "frozen"
JSON_STRINGS = st.sampled_from(
    ["q1", "a", "m1", "issued", "revised", "wrong", "Bayes", "item", "answer", ""]
)
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | JSON_STRINGS,
    lambda values: st.lists(values, max_size=3) | st.dictionaries(JSON_STRINGS, values, max_size=3),
    max_leaves=5,
)


def build_session():
    """Return a session with a prior, an answer, a skip, a mark, a revision and a pending item."""
    policy = dx.Policy("Cascade", "Randomesque(3)")
    session = dx.Session(build_small_bank(), policy, seed=5, prior={"m1": 0.3})
    session.answer(session.next_item().id, "b")
    session.skip(session.next_item().id)
    session.mark("q9", correct=False)
    session.revise(next(iter(session.answers)), "a")
    session.next_item()
    return session


def test_from_json_round_trip_at_every_step():
    session = build_session()
    while True:
        restored = dx.Session.from_json(build_small_bank(), session.to_json())
        assert restored.result() == session.result()
        assert restored.result().steps == session.result().steps
        item = session.next_item()
        assert restored.next_item() == item
        if not item:
            break
        session.answer(item.id, "b")


def test_from_json_does_not_run_selector():
    session = build_session()
    with mock.patch.object(dx.selectors.Randomesque, "worth", side_effect=AssertionError):
        restored = dx.Session.from_json(build_small_bank(), session.to_json())
        assert restored.next_item() == session.next_item()
        # Control: selecting a new item does call the patched method.
        restored.skip(restored.next_item().id)
        with pytest.raises(AssertionError):
            restored.next_item()


def test_from_json_in_new_process():
    program = """
import sys, diagnose as dx, diagnose.testing
session = dx.Session.from_json(dx.testing.build_small_bank(), sys.stdin.read())
while item := session.next_item():
    session.answer(item.id, "a")
print(session.to_json())
"""
    session = build_session()
    process = subprocess.run(
        [sys.executable, "-c", program],
        input=session.to_json(),
        capture_output=True,
        text=True,
        check=True,
    )
    run_session(session, get_first_option)
    assert process.stdout.strip() == session.to_json()


def test_from_json_rejects_different_fingerprint():
    edited_bank = attrs.evolve(build_small_bank(), model=dx.Keyed(0.8), name="edited")
    with pytest.raises(SessionError, match="bank 'small'.*bank 'edited'"):
        dx.Session.from_json(edited_bank, build_session().to_json())


def test_from_json_accepts_reworded_items():
    bank = build_small_bank()
    items = [attrs.evolve(item, text="Reworded") for item in bank.items]
    restored = dx.Session.from_json(attrs.evolve(bank, items=items), build_session().to_json())
    assert restored.next_item().text == "Reworded"


def test_from_json_version_1():
    bank = dx.load_bank(FROZEN_DIRECTORY / "bank-1.toml")
    session = dx.Session.from_json(bank, (FROZEN_DIRECTORY / "session-1.json").read_text())
    expected = json.loads((FROZEN_DIRECTORY / "session-1-state.json").read_text())
    assert session.next_item().id == expected["pending"]
    assert [step.item for step in session.result().steps] == expected["items"]
    # The expected scores are those of the three consistencies alone.
    stated_bank = attrs.evolve(bank, model=attrs.evolve(bank.model, consistency_weights=(1, 1, 1)))
    result = dx.replay(
        stated_bank, session.answers, session.policy, stop_early=False, **get_prior(session)
    )
    assert result.scores == pytest.approx(expected["scores"])


def get_prior(session):
    return {"prior": json.loads(session.to_json())["prior"]}


def test_from_json_version_2():
    bank = dx.load_bank(FROZEN_DIRECTORY / "bank-2.toml")
    session = dx.Session.from_json(bank, (FROZEN_DIRECTORY / "session-2.json").read_text())
    assert session.answers == {"q1": " 6/15", "q2": "banana", "q3": dx.Mark.SKIPPED}
    assert session.next_item() is None
    assert session.result().stop_cause is StopCause.FINISHED


def test_to_json_records_end():
    bank = build_small_bank()
    session = dx.Session(bank, dx.Policy(stop="MaxItems(2)"))
    for item_id in ("q0", "q1"):
        assert not json.loads(session.to_json())["finished"]
        session.answer(item_id, "a")
    # A restored session stays finished even if its rule is no longer met.
    document = json.loads(session.to_json())
    document["policy"]["stop"] = "MaxItems(9)"
    restored = dx.Session.from_json(bank, json.dumps(document))
    assert restored.next_item() is None
    assert restored.result().status == "undecided"
    restored.revise("q1", "b")
    assert restored.next_item() is not None


def test_from_json_keeps_pending_item_when_rule_is_met():
    bank = build_small_bank()
    session = dx.Session(bank, dx.Policy(stop="MaxItems(9)"))
    session.answer("q0", "a")
    pending_item = session.next_item()
    document = json.loads(session.to_json())
    document["policy"]["stop"] = "MaxItems(1)"
    assert dx.Session.from_json(bank, json.dumps(document)).next_item() == pending_item


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"version": 3}, "upgrade diagnose"),
        ({"format": "other"}, "not a saved session"),
        ({"seed": "5"}, "'seed' is missing or damaged"),
        ({"policy": {"scorer": "os.system"}}, "Cannot read the scorer"),
        ({"events": [{"event": "answered", "item": "q99", "answer": "a"}]}, "no item 'q99'"),
    ],
)
def test_from_json_invalid_field(overrides, message):
    document = json.loads(build_session().to_json()) | overrides
    with pytest.raises(SessionError, match=message):
        dx.Session.from_json(build_small_bank(), json.dumps(document))


@pytest.fixture(scope="module")
def saved_session():
    return build_small_bank(), build_session().to_json()


@settings(max_examples=500)
@given(st.data(), JSON_VALUES)
def test_from_json_fuzzed_document(saved_session, data, replacement):
    bank, saved = saved_session
    document = json.loads(saved)
    container = document
    while True:
        keys = list(container) if isinstance(container, dict) else range(len(container))
        key = data.draw(st.sampled_from(keys))
        if not isinstance(container[key], dict | list) or data.draw(st.integers(0, 3)) == 0:
            break
        container = container[key]
    container[key] = replacement
    try:
        session = dx.Session.from_json(bank, json.dumps(document))
    except SessionError:
        return
    assert dx.Session.from_json(bank, session.to_json()).result() == session.result()
