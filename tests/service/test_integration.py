"""What a delivery system relies on: retries, finishing, priors, metadata and typed answers."""

import csv
import io
import json
from datetime import UTC, datetime
from functools import partial

import pytest

import diagnose as dx
from diagnose.engine import loop
from tests.service.harness import (
    BANK,
    FULL_LENGTH_POLICY,
    build_auth_header,
    build_typed_bank,
    create_session,
    finish_session,
    post_answer,
    serialize_result,
)
from tests.service.teacher_client import sign_in
from tests.service.test_sessions import run_concurrently

TYPED_BANK = build_typed_bank()


def post_session(client, idempotency_key, **fields):
    headers = {"Idempotency-Key": idempotency_key}
    return client.post("/sessions", json={"bank": "fractions", **fields}, headers=headers)


def test_idempotency_key_gives_one_session_and_token(host_client, start_worker, database_url):
    clients = [host_client, start_worker(database_url)] * 3
    responses = run_concurrently([partial(post_session, client, "k1") for client in clients])
    state = responses[0].json()
    assert [response.json() for response in responses] == [state] * 6
    assert post_answer(host_client, state, state["token"], option="a").is_success
    retried_state = post_session(host_client, "k1").json()
    assert (retried_state["token"], retried_state["answered"]) == (state["token"], 1)
    assert post_session(host_client, "k1", examinee="S02").status_code == 409
    assert len(host_client.get("/sessions").json()["sessions"]) == 1
    assert post_session(host_client, "k2").json()["id"] != state["id"]


def test_idempotency_key_is_scoped_to_owner(host_client):
    state = post_session(host_client, "k1").json()
    host_client.headers.update(build_auth_header(host_client.service.authenticator.issue_key("B")))
    assert post_session(host_client, "k1").json()["id"] != state["id"]


def test_finish_is_durable_and_idempotent(host_client, start_worker, database_url):
    other_client = start_worker(database_url)
    first_state = create_session(host_client)
    pending_state = post_answer(host_client, first_state, option="a").json()
    path = f"/sessions/{first_state['id']}"
    state = other_client.post(f"{path}/finish").json()

    session = dx.Session(BANK)
    session.answer(first_state["item"]["id"], "a")
    session.finish()
    assert (state["item"], state["result"]) == (None, serialize_result(session))
    late_response = post_answer(host_client, pending_state, first_state["token"], option="a")
    assert late_response.status_code == 409
    assert host_client.post(f"{path}/finish").json() == state
    assert start_worker(database_url).get(path).json() == state


def test_prior_and_metadata_are_stored(host_client, start_worker, database_url):
    prior = {"multiplies": 0.6}
    metadata = {"course": "7B", "attempt": 2, "tags": ["é", None]}
    state = create_session(host_client, prior=prior, metadata=metadata)
    path = f"/sessions/{state['id']}"
    stored_state = start_worker(database_url).get(path).json()
    assert stored_state["result"] == serialize_result(dx.Session(BANK, prior=prior))
    assert stored_state["result"]["posterior"]["multiplies"] == pytest.approx(0.6)
    assert stored_state["metadata"] == metadata
    assert "7B" not in host_client.get(path, headers=build_auth_header(state["token"])).text


def test_replay_page_uses_prior(start_worker, sqlite_path):
    host_client = start_worker(sqlite_path)
    state = create_session(
        host_client, prior={"multiplies": 0.999}, policy={"stop": "Posterior(0.9)"}
    )
    result = post_answer(host_client, state, item="q5", skip=True).json()["result"]
    assert result["diagnosis"] == "multiplies"
    page = sign_in(host_client).get(f"/teacher/sessions/{state['id']}")
    assert "Bayes: Shows “multiplies”" in page.text


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({"prior": {"multiply": 0.5}}, "did you mean 'multiplies'"),
        ({"prior": {"multiplies": 2}}, "from 0 to 1"),
        ({"metadata": {"a": "x" * 5000}}, "4,096 bytes"),
        ({"metadata": {"a": float("nan")}}, "metadata"),
        ({"metadata": {"a": "\ud800"}}, "metadata"),
        ({"metadata": {"a": json.loads("[" * 300 + "]" * 300)}}, "16 levels"),
    ],
)
def test_invalid_prior_or_metadata(start_worker, sqlite_path, fields, expected_message):
    response = start_worker(sqlite_path).post(
        "/sessions",
        content=json.dumps({"bank": "fractions", **fields}),
        headers={"Content-Type": "application/json"},
    )
    assert response.status_code == 422
    assert expected_message in response.json()["detail"]


def test_result_has_names_and_advice(start_worker, sqlite_path):
    bank = dx.load_bank("decimals")
    result = create_session(start_worker(sqlite_path, bank), "decimals")["result"]
    hypothesis = bank.hypotheses[0]
    assert result["names"].keys() == result["findings"].keys()
    assert result["names"][hypothesis.id] == hypothesis.name
    assert result["advice"][hypothesis.id] == hypothesis.advice


def test_typed_answers_match_library_and_are_exported(start_worker, sqlite_path, tmp_path):
    host_client = start_worker(sqlite_path, TYPED_BANK)
    state = create_session(host_client, "typed")
    token = state["token"]
    session = dx.Session(TYPED_BANK)
    texts = ["-1 1/2", "=1+1", "skip"]
    while item := session.next_item():
        assert (state["item"]["answer_type"], state["item"]["options"]) == ("number", [])
        assert not any(option.id in json.dumps(state["item"]) for option in item.options[:2])
        text = texts.pop() if texts else item.options[1].id.replace("/", " / ")
        session.answer(item.id, text)
        state = post_answer(host_client, state, token, text=text).json()
    path = f"/sessions/{state['id']}"
    assert host_client.get(path).json()["result"] == serialize_result(session)
    assert session.result().diagnosis == "adds-across"
    steps = host_client.get(f"{path}/log").json()["steps"]
    assert {step["item"]: step["answer"] for step in steps} == session.answers
    (tmp_path / "answers.csv").write_bytes(host_client.get("/export?bank=typed").content)
    assert dx.load_responses(TYPED_BANK, tmp_path / "answers.csv").answers(0) == session.answers


def test_text_is_refused_for_choice_item(start_worker, sqlite_path):
    host_client = start_worker(sqlite_path)
    response = post_answer(host_client, create_session(host_client), text="a")
    assert response.status_code == 422
    assert "send option" in response.json()["detail"]


def test_export_has_times(start_worker, sqlite_path):
    host_client = start_worker(sqlite_path)
    state = finish_session(host_client, create_session(host_client))
    rows = list(csv.DictReader(io.StringIO(host_client.get("/export?bank=fractions").text)))
    assert {row["started at"] for row in rows} == {state["began"]}
    times = [state["began"], *(row["answered at"] for row in rows)]
    times = [*map(datetime.fromisoformat, times), datetime.now(UTC)]
    assert times == sorted(times)


def test_read_scores_revised_session_once(start_worker, sqlite_path, monkeypatch):
    host_client = start_worker(sqlite_path)
    state = create_session(host_client, policy=FULL_LENGTH_POLICY)
    for item_id in ("q2", "q3", "q4"):
        post_answer(host_client, state, item=item_id, option="a")
    for option_id in "bcd" * 3:
        state = post_answer(host_client, state, item="q2", option=option_id, revise=True).json()
    step_counts = []
    apply_sequences = loop.apply_answer_sequences

    def count_steps(histories, items, answers):
        step_counts.append(items.size)
        return apply_sequences(histories, items, answers)

    monkeypatch.setattr(loop, "apply_answer_sequences", count_steps)
    assert start_worker(sqlite_path).get(f"/sessions/{state['id']}").json() == state
    assert sum(step_counts) == 3
