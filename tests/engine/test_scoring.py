"""Scoring of whole answer sheets, whose answers are applied together."""

import functools

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import diagnose as dx
from diagnose.engine.result import StopCause
from diagnose.engine.scoring import score_sheets
from diagnose.numerics.arrays import add_terms_by_row
from tests.helpers.banks import build_random_keyed_bank


@given(st.integers(1, 40), st.integers(1, 60), st.integers(1, 60))
def test_add_terms_by_row_equals_direct_sum(row_count, step_count, column_count):
    rng = np.random.default_rng(0)
    table = rng.random((column_count, 7, 3))
    columns = rng.integers(column_count, size=(row_count, step_count))
    codes = rng.integers(-3, 4, columns.shape)
    totals = rng.random((row_count, 3))
    sums = add_terms_by_row(totals, lambda *cells: table[cells], columns, codes)
    np.testing.assert_allclose(sums, totals + table[columns, codes].sum(1))


def test_add_terms_by_row_adds_single_row_in_order():
    table = np.random.default_rng(0).random((300, 1, 3))
    steps = np.arange(300)[None]
    sums = add_terms_by_row(np.ones((1, 3)), lambda *cells: table[cells], steps, 0 * steps)
    assert (sums == functools.reduce(np.add, table, np.ones((1, 3)))).all()


def test_score_responses_omits_only_untested_subjects():
    bank = build_random_keyed_bank(0, item_count=30, misconception_count=9)
    records = [("x", {"q0": "b", "q1": "a"}), ("y", {"q2": "c"})]
    responses = dx.Responses.from_records(bank, records)
    for full, brief in zip(
        score_sheets(responses), score_sheets(responses, omit_untested=True), strict=True
    ):
        tested = {key: value for key, value in full.findings.items() if value != "not tested"}
        assert len(tested) < len(full.findings)
        assert list(brief.findings.items()) == list(tested.items())
        assert brief.posterior == {key: full.posterior[key] for key in tested}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "settings", [{}, {"consistency": 0.8}, {"consistency": 1}, {"co_occurring": 2}]
)
def test_score_responses_sparse_tables_equal_dense_ones(monkeypatch, seed, settings):
    def score_bank():
        bank = build_random_keyed_bank(seed, item_count=30, misconception_count=20)
        bank = evolve(bank, model=dx.Keyed(**settings))
        sheets = dx.draw_responses(bank, 20)
        marks = {"q0": dx.Mark.WRONG, "q1": dx.Mark.SKIPPED, "q2": dx.Mark.RIGHT}
        records = [
            (str(index), dict(list(sheets.answers(index).items())[index % 4 * 8 :]) | marks)
            for index in range(20)
        ]
        results = dx.score_responses(bank, dx.Responses.from_records(bank, records))
        return [*results, dx.replay(bank, sheets.answers(0), adaptive=True)]

    expected_results = score_bank()
    monkeypatch.setattr("diagnose.inference.keyed.statistics._MAX_CACHED_CELLS", 0)
    monkeypatch.setattr("diagnose.models.keyed.student_model.MAX_STORED_CELLS", 0)
    monkeypatch.setattr("diagnose.inference.keyed.rule_table._MAX_MULTIPLIED_CELLS", 0)
    for actual, expected in zip(score_bank(), expected_results, strict=True):
        for name in ("findings", "hits", "unresolved", "reason", "length", "leader", "tied"):
            assert getattr(actual, name) == getattr(expected, name)
        assert actual.posterior == pytest.approx(expected.posterior, rel=1e-9)


@pytest.mark.parametrize("has_keys", [True, False])
def test_score_responses_sparse_tables_end_at_impossible_mark(monkeypatch, has_keys):
    monkeypatch.setattr("diagnose.inference.keyed.statistics._MAX_CACHED_CELLS", 0)
    monkeypatch.setattr("diagnose.models.keyed.student_model.MAX_STORED_CELLS", 0)
    correct = dx.Option("a", correct=True)
    wrong = dx.Option("b", keys=["m"] if has_keys else [])
    items = [dx.Item(f"q{index}", options=[correct, wrong]) for index in range(2)]
    bank = dx.Bank([*items, dx.Item("credited", options=[correct, evolve(correct, id="b")])])
    answers = {"q0": "a", "credited": dx.Mark.WRONG, "q1": "b"}
    records = [("x", answers), ("y", answers | {"credited": "a"})]
    impossible, possible = dx.score_responses(bank, dx.Responses.from_records(bank, records))
    assert (impossible.stop_cause, impossible.length) == (StopCause.IMPOSSIBLE_ANSWER, 2)
    assert possible.length == 3


@pytest.mark.parametrize("impossible_index", range(1, 6))
def test_score_responses_ends_at_impossible_answer(impossible_index):
    bank = dx.Bank.from_table([[[1, 0], [0, 1]]] * 6)
    answers = dict.fromkeys("012345", "0")
    records = [("x", answers | {str(impossible_index): "1"}), ("y", answers)]
    impossible, possible = dx.score_responses(bank, dx.Responses.from_records(bank, records))
    assert impossible.stop_cause is StopCause.IMPOSSIBLE_ANSWER
    assert (impossible.length, possible.length) == (impossible_index + 1, 6)
    assert possible.diagnosis == "0"


@pytest.mark.parametrize("skill_count", [3, 24])
def test_score_responses_skills_equal_session(skill_count):
    bank = dx.Bank.from_qmatrix(np.tile(np.eye(skill_count), (2, 1)))
    sheets = dx.draw_responses(bank, 3)
    for index, actual in enumerate(dx.score_responses(bank, sheets)):
        expected = dx.replay(bank, sheets.answers(index), stop_early=False)
        assert actual.findings == expected.findings
        assert actual.posterior == pytest.approx(expected.posterior)
