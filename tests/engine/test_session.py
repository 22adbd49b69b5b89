"""Session behavior, including faults that users report against other adaptive-testing tools."""

import json
import math
import pickle
import random

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given

import diagnose as dx
from diagnose.engine.result import StopCause
from diagnose.errors import AnswerError, ConflictError
from diagnose.testing import build_small_bank
from tests.helpers.banks import (
    SEEDS,
    build_figure9_bank,
    build_random_keyed_bank,
    build_random_table_bank,
    compute_posterior,
    compute_scores,
    get_first_option,
    number_answers,
    run_session,
)

SCORERS = ["Bayes", "Sprt", "Binomial", "Certainty", "Ranking", "Cascade"]
BANK = build_small_bank()


def test_next_item_and_answer_are_idempotent():
    session = dx.Session(BANK, dx.Policy(selector="Random"), seed=1)
    first_item = session.next_item()
    saved = session.to_json()
    assert (session.next_item(), session.to_json()) == (first_item, saved)
    session.answer(first_item.id, "b")
    second_item = session.next_item()
    saved = session.to_json()
    session.answer(first_item.id, "b")
    assert (session.next_item(), session.to_json(), session.length) == (second_item, saved, 1)


def test_interleaved_sessions_are_independent():
    bank = build_random_keyed_bank(0, item_count=30)
    policy = dx.Policy("Sprt", "Randomesque")
    sessions = {option_id: dx.Session(bank, policy, seed=3) for option_id in "ab"}
    while any(session.next_item() for session in sessions.values()):
        for option_id, session in sessions.items():
            if item := session.next_item():
                session.answer(item.id, option_id)
    for option_id, session in sessions.items():
        isolated = dx.Session(bank, policy, seed=3)
        run_session(isolated, lambda item, option_id=option_id: option_id)
        assert (isolated.to_json(), isolated.result()) == (session.to_json(), session.result())


@pytest.mark.parametrize("scorer", SCORERS)
def test_skip_is_not_evidence(scorer):
    session = dx.Session(BANK, dx.Policy(scorer))
    session.answer("q2", "b")
    before = session.result()
    session.skip("q5")
    after = session.result()
    assert after.scores == pytest.approx(before.scores)
    assert after.findings == before.findings
    assert [(step.answer, step.probative) for step in after.steps] == [
        ("b", True),
        (dx.Mark.SKIPPED, False),
    ]


@pytest.mark.parametrize("scorer", SCORERS)
def test_revise_rescores_corrected_log(scorer):
    session = dx.Session(BANK, dx.Policy(scorer))
    for item_id in ("q2", "q5", "q8"):
        session.answer(item_id, "b")
    with pytest.raises(ConflictError, match="revise"):
        session.answer("q5", "c")
    session.revise("q5", "c")
    expected = compute_scores(BANK, {"q2": "b", "q5": "c", "q8": "b"}, scorer)
    assert session.result().scores == expected


def test_revise_reopens_finished_session():
    session = dx.Session(BANK, dx.Policy(stop="Posterior(0.4)"))
    session.answer("q2", "b")
    assert session.next_item() is None
    assert session.result().stop_cause is StopCause.RULE
    session.revise("q2", dx.Mark.SKIPPED)
    assert session.next_item() is not None
    assert session.result().stop_cause is StopCause.IN_PROGRESS


def test_mark_wrong_on_unissued_item_sums_distractors():
    bank = build_random_keyed_bank(0)
    session = dx.Session(bank)
    unissued_item = next(item for item in bank.items if item != session.next_item())
    session.mark(unissued_item.id, correct=False)
    space = bank.space
    likelihood = space.probabilities[:, 1:, space.item_indices[unissued_item.id]].sum(1)
    weights = (space.prior.ravel() * likelihood).reshape(-1, space.nuisance_count).sum(1)
    assert list(session.result().scores.values()) == pytest.approx(weights / weights.sum())
    assert session.result().steps[0].why == "the host's choice"


def test_mark_right_equals_correct_option():
    assert compute_scores(BANK, {"q2": dx.Mark.RIGHT}) == compute_scores(BANK, {"q2": "a"})


@pytest.mark.parametrize(
    ("bank", "policy", "length"),
    [
        (BANK.select_items(["q2"]), dx.Policy(), 1),
        (BANK, dx.Policy(stop="MaxItems(500)"), 12),
        (BANK.on("t0"), dx.Policy(stop="MaxItems(9)"), 6),
        (BANK, dx.Policy(selector="Quotas({'t0': 1, 't1': 1})"), 2),
    ],
)
def test_session_out_of_items(bank, policy, length):
    session = dx.Session(bank, policy)
    assert len(run_session(session, get_first_option)) == length
    result = session.result()
    assert (result.status, result.reason) == ("undecided", "no items left")
    assert result.stop_cause is StopCause.OUT_OF_ITEMS


@pytest.mark.parametrize("scorer", ["Bayes", "Sprt", "Binomial", "Certainty"])
def test_result_equivalent_hypotheses_are_tied(scorer):
    probabilities = np.tile([[0.9, 0.9, 0.1], [0.1, 0.1, 0.9]], (10, 1, 1))
    session = dx.Session(dx.Bank.from_table(probabilities, [1, 2, 3]), dx.Policy(scorer))
    run_session(session, get_first_option)
    result = session.result()
    assert (result.status, result.diagnosis, result.tied) == ("tied", None, ("1", "0"))
    assert result.findings == {"0": "undecided", "1": "undecided", "2": "unlikely"}


@pytest.mark.parametrize("is_stated", [False, True])
@given(SEEDS)
def test_result_invariant_to_bank_order(is_stated, seed):
    bank = build_random_keyed_bank(seed, no_pattern=not is_stated)
    rng = random.Random(seed)
    answers = {}
    for item in bank.items:
        keyed_ids = [option.id for option in item.options if "m1" in option.keys]
        answers[item.id] = keyed_ids[0] if keyed_ids else rng.choice("aab")
    # The test for a fixed response style reads the options' positions, and a stated model has none.
    items = rng.sample(bank.items, 12)
    if is_stated:
        items = [evolve(item, options=rng.sample(item.options, 4)) for item in items]
    shuffled_bank = evolve(bank, items=items, hypotheses=bank.hypotheses[::-1])
    # Ranking takes the order of the hypotheses as its expected order.
    for scorer in set(SCORERS) - {"Ranking"}:
        expected = dx.replay(bank, answers, dx.Policy(scorer))
        actual = dx.replay(shuffled_bank, answers, dx.Policy(scorer))
        assert (actual.diagnosis, actual.length) == (expected.diagnosis, expected.length)
        assert actual.scores == pytest.approx(expected.scores)


@pytest.mark.parametrize("scorer", SCORERS)
@pytest.mark.parametrize("answer", ["a", "b", dx.Mark.SKIPPED, dx.Mark.WRONG, None])
def test_to_dict_is_strict_json_on_constant_answers(scorer, answer):
    answers = {item.id: answer for item in BANK.items} if answer else {}
    document = dx.replay(BANK, answers, dx.Policy(scorer), stop_early=False).to_dict()
    assert json.loads(json.dumps(document, allow_nan=False))["length"] == len(answers)


@pytest.mark.parametrize("scorer", ["Bayes", "Sprt", "Certainty"])
def test_scores_do_not_saturate_over_ten_thousand_answers(scorer):
    bank = dx.Bank.from_table(np.tile([[0.9, 0.1], [0.1, 0.9]], (10_001, 1, 1)))
    answers = {str(index): "0" if index < 5000 else "1" for index in range(10_001)}
    result = dx.replay(bank, answers, dx.Policy(scorer), stop_early=False)
    assert result.leader == "1"
    assert result.confidence == pytest.approx(0.9)
    assert all(map(math.isfinite, result.scores.values()))


@pytest.mark.parametrize("scorer", SCORERS)
def test_answer_impossible_leaves_session_unchanged(scorer):
    session = dx.Session(dx.Bank.from_table([[[1, 0], [0, 1]]] * 2), dx.Policy(scorer))
    session.answer("0", "0")
    before = session.to_json(), session.result()
    with pytest.raises(AnswerError, match="No hypothesis allows"):
        session.answer("1", "1")
    assert (session.to_json(), session.result()) == before
    json.dumps(session.result().to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("method_name", "arguments", "message"),
    [
        ("answer", {"item": "q99", "option": "a"}, "no item 'q99'"),
        ("answer", {"item": "q2", "option": "z"}, "no option 'z'; use one of: a, b, c, d"),
        ("answer", {"item": "q2", "option": 0}, "ids are text"),
        ("answer", {"item": "q2", "option": None}, "no option None"),
        ("answer", {"item": ["q2"], "option": "a"}, "must be an id"),
        ("mark", {"item": "q2", "correct": "no"}, "True or False"),
        ("revise", {"item": "q2", "option": "a"}, "no answer to revise"),
    ],
)
def test_answer_invalid_leaves_session_unchanged(method_name, arguments, message):
    session = dx.Session(BANK)
    session.next_item()
    before = session.to_json()
    with pytest.raises(AnswerError, match=message):
        getattr(session, method_name)(**arguments)
    assert session.to_json() == before


@given(SEEDS)
def test_step_records_weights_and_reasons(seed):
    bank, probabilities, prior = build_random_table_bank(seed)
    session = dx.Session(bank, dx.Policy(stop="MaxItems(1)"))
    (item_id,) = run_session(session, get_first_option)
    (step,) = session.result().steps
    posterior = compute_posterior(probabilities, prior, {int(item_id): 0})
    odds_ratios = posterior / (1 - posterior) * (1 - prior) / prior
    assert list(step.weights.values()) == pytest.approx(np.log(odds_ratios), abs=1e-9)
    assert step.why.startswith("most informative (worth 0.")
    assert step.stop == "item limit"


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        (number_answers("1233212111"), 10),
        (number_answers("123"), 1),
        ({"q1": dx.Mark.SKIPPED}, None),
    ],
)
def test_largest_fall_step(answers, expected):
    assert dx.replay(build_figure9_bank(), answers).largest_fall_step == expected


def test_result_unchanged_by_later_answers():
    session = dx.Session(BANK)
    session.answer("q2", "b")
    result = session.result()
    session.answer("q5", "b")
    assert len(result.steps) == 1


def test_answer_task_partially():
    session = dx.Session(dx.load_bank("agouti"))
    with pytest.raises(AnswerError, match="is a task"):
        session.answer("EM1", "3")
    with pytest.raises(AnswerError, match="no part 'x21'"):
        session.answer("EM1", {"x21": "3"})
    session.answer("EM3", {"x32": "3"})
    assert session.answers == {"EM3": {"x32": "3"}}
    weights = np.array([0.3 * 0.18243, 0.4 * 0.37754, 0.3 * 0.62246])
    assert list(session.result().marginals["DKMendel"].values()) == pytest.approx(
        weights / weights.sum(), abs=1e-4
    )


def test_answer_task_rejects_mark_for_part():
    with pytest.raises(AnswerError, match="take options"):
        dx.Session(dx.load_bank("agouti")).answer("EM1", {"x11": dx.Mark.RIGHT})


def test_result_pickle_keeps_steps_and_omits_space():
    result = dx.replay(dx.load_bank("subtraction"), {"s001": "a"})
    assert len(pickle.dumps(result)) < 5000
    assert pickle.loads(pickle.dumps(result)).steps == result.steps


def test_result_low_prior_is_not_unlikely():
    bank = build_random_keyed_bank(0, item_count=60, misconception_count=30)
    assert dx.replay(bank, {}).confidence == pytest.approx(1 / 32)
    assert dx.replay(bank, {"q0": "a"}).findings["no-misconception"] == "undecided"


def test_session_pickles_after_answers():
    session = dx.Session(dx.load_bank("subtraction"), seed=0)
    for item in session.bank.items[:3]:
        session.mark(item.id, correct=True)
    restored = dx.Session.from_json(session.bank, session.to_json())
    assert pickle.loads(pickle.dumps(restored)).result() == session.result()
