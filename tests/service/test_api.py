"""The JSON API, called with the host's key."""

import json

import pytest
from attrs import evolve

import diagnose as dx
from diagnose.service.app import MAX_BODY_BYTES
from tests.helpers.custom_model import build_custom_bank
from tests.service.harness import (
    BANK,
    FULL_LENGTH_POLICY,
    build_fractions_bank,
    create_session,
    finish_session,
    get_misconception_option,
    post_answer,
    serialize_result,
)

JSON_HEADERS = {"Content-Type": "application/json"}


def test_session_matches_library(host_client):
    state = create_session(host_client, examinee="S01")
    session = dx.Session(BANK)
    while item := session.next_item():
        assert state["item"]["id"] == item.id
        assert state["answered"] == len(session.answers)
        assert [option["id"] for option in state["item"]["options"]] == list("abcd")
        option_id = get_misconception_option(item.id)
        session.answer(item.id, option_id)
        state = post_answer(host_client, state, option=option_id).json()
        assert state["result"] == serialize_result(session)
    assert state["item"] is None
    assert state["result"]["diagnosis"] == "adds-across"
    assert host_client.get(f"/sessions/{state['id']}").json() == state


def test_session_on_custom_model_matches_library(start_worker, sqlite_path):
    bank = evolve(build_custom_bank(), name="custom")
    host_client = start_worker(sqlite_path, bank)
    state = create_session(host_client, "custom")
    session = dx.Session(bank)
    while item := session.next_item():
        session.answer(item.id, item.options[0].id)
        state = post_answer(host_client, state, option=item.options[0].id).json()
    assert state["item"] is None
    assert state["result"] == serialize_result(session)


def test_answer_skips_marks_and_revisions_match_library(host_client, start_worker, database_url):
    state = create_session(host_client, policy=FULL_LENGTH_POLICY)
    session = dx.Session(BANK, dx.Policy(**FULL_LENGTH_POLICY))
    for body, update_session in [
        ({"item": "q5", "option": "a"}, lambda: session.answer("q5", "a")),
        ({"item": "q6", "skip": True}, lambda: session.skip("q6")),
        ({"item": "q7", "correct": False}, lambda: session.mark("q7", correct=False)),
        ({"item": "q8", "correct": True}, lambda: session.mark("q8", correct=True)),
        ({"item": "q5", "option": "c", "revise": True}, lambda: session.revise("q5", "c")),
        ({"item": "q6", "option": "b", "revise": True}, lambda: session.revise("q6", "b")),
    ]:
        update_session()
        state = post_answer(host_client, state, **body).json()
        assert state["result"] == serialize_result(session)
    assert start_worker(database_url).get(f"/sessions/{state['id']}").json() == state
    log = host_client.get(f"/sessions/{state['id']}/log").json()
    assert dx.Session.from_json(BANK, json.dumps(log["saved"])).answers == session.answers
    assert [step["item"] for step in log["steps"]] == ["q5", "q6", "q7", "q8"]


def test_answer_task_with_option_per_part(start_worker, database_url, tmp_path):
    bank = dx.load_bank("agouti")
    host_client = start_worker(database_url, bank)
    task = next(item for item in bank.items if len(item.parts) > 1)
    part_options = {part.id: part.options[-1].id for part in task.parts[1:]}
    session = dx.Session(bank)
    session.answer(task.id, part_options)

    state = create_session(host_client, "agouti")
    state = post_answer(host_client, state, item=task.id, option=part_options).json()
    assert state["result"] == serialize_result(session)
    expected_part_ids = [part.id for part in session.next_item().parts]
    assert [part["id"] for part in state["item"]["parts"]] == expected_part_ids
    export_path = tmp_path / "answers.csv"
    export_path.write_bytes(host_client.get("/export?bank=agouti").content)
    assert dx.load_responses(bank, export_path).answers(0) == part_options


def test_answer_is_idempotent_and_rejects_different_option(host_client):
    initial_state = create_session(host_client)
    state = post_answer(host_client, initial_state, option="a").json()
    assert state["answered"] == 1
    assert post_answer(host_client, initial_state, option="a").json() == state
    assert post_answer(host_client, initial_state, option="b").status_code == 409
    assert host_client.get(f"/sessions/{state['id']}").json() == state


@pytest.mark.parametrize(
    ("body", "expected_message"),
    [
        ({"item": "q5", "option": "z"}, "no option 'z'"),
        ({"item": "q55", "option": "a"}, "did you mean 'q5'"),
        ({"item": "q5"}, "exactly one"),
        ({"item": "q5", "option": "a", "skip": True}, "exactly one"),
        ({"item": "q5", "option": 1}, "valid string"),
        ({"item": "q5", "option": "a", "revise": True}, "no answer to revise"),
        ({"item": "q5", "option": "a", "revised": True}, "revised: Extra"),
    ],
)
def test_answer_invalid_body(start_worker, sqlite_path, body, expected_message):
    host_client = start_worker(sqlite_path)
    state = create_session(host_client)
    response = post_answer(host_client, state, **body)
    assert response.status_code == 422
    assert expected_message in response.json()["detail"]
    assert host_client.get(f"/sessions/{state['id']}").json()["answered"] == 0


def test_create_session_topic_is_case_insensitive(host_client):
    state = create_session(host_client, topic="small", policy=FULL_LENGTH_POLICY)
    state = finish_session(host_client, state)
    assert state["topic"] == "Small"
    assert state["answered"] == 8
    assert state["result"]["reason"] == "no items left"


def test_create_session_invalid_body(host_client):
    for body, expected_message in [
        ({"bank": "fraction"}, "did you mean 'fractions'"),
        ({"bank": "fractions", "topic": "Smal"}, "did you mean 'Small'"),
        ({"bank": "fractions", "examinee": "a\0b"}, "examinee"),
        ({"bank": "fractions", "examinee": "\ud800"}, "examinee"),
        ({"bank": "fractions", "seed": 1}, "seed: Extra"),
    ]:
        response = host_client.post("/sessions", content=json.dumps(body), headers=JSON_HEADERS)
        assert response.status_code == 422
        assert expected_message in response.json()["detail"]
    assert host_client.get("/sessions").json() == {"sessions": [], "next": None}
    assert host_client.get("/sessions/none").status_code == 404


def test_create_session_wrong_content_type(host_client):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    response = host_client.post("/sessions", content='{"bank": "fractions"}', headers=headers)
    assert response.status_code == 422
    assert "application/json" in response.json()["detail"]


def test_body_limit_with_and_without_content_length(start_worker, sqlite_path):
    host_client = start_worker(sqlite_path)
    body = b" " * MAX_BODY_BYTES + b'{"bank": "fractions"}'
    for content, expected_status in [(body, 413), (iter([body]), 413), (body[100:], 201)]:
        response = host_client.post("/sessions", content=content, headers=JSON_HEADERS)
        assert response.status_code == expected_status
        assert response.is_success or "65,536 bytes" in response.json()["detail"]


def test_list_sessions_pagination_and_filters(start_worker, database_url):
    host_client = start_worker(database_url, BANK, evolve(BANK, name="other"))
    session_ids = [
        create_session(host_client, bank_name, examinee=f"S{index % 3}")["id"]
        for index, bank_name in enumerate(["other", "fractions"] * 4)
    ]

    def list_session_ids(**query):
        page = host_client.get("/sessions", params={"limit": 2, **query}).json()
        assert page["sessions"]
        page_ids = [state["id"] for state in page["sessions"]]
        if page["next"] is None:
            return page_ids
        return page_ids + list_session_ids(**query | {"after": page["next"]})

    assert list_session_ids() == session_ids
    assert list_session_ids(bank="fractions") == session_ids[1::2]
    assert list_session_ids(examinee="S1") == session_ids[1::3]


def test_export_round_trip_with_duplicate_names(host_client, tmp_path, monkeypatch):
    monkeypatch.setattr("diagnose.service.storage.sessions.READ_BATCH_SIZE", 2)
    create_session(host_client, examinee="never answered")
    names = ["Pupil 01", "Pupil 01", "=1+1", 'Zoë, "Z"', None]
    for name in names:
        state = create_session(host_client, examinee=name)
        post_answer(host_client, state, item="q9", option="a")
        post_answer(host_client, state, item="q3", skip=True)
        post_answer(host_client, state, item="q4", correct=False)
        post_answer(host_client, state, item="q9", option="d", revise=True)
    export_path = tmp_path / "answers.csv"
    export_path.write_bytes(host_client.get("/export?bank=fractions").content)

    responses = dx.load_responses(BANK, export_path)
    assert [name.lstrip("'") for name in responses.examinees] == [*names[:-1], state["id"]]
    assert "\n=" not in export_path.read_text(encoding="utf-8")
    expected_answers = [("q9", "d"), ("q3", dx.Mark.SKIPPED), ("q4", dx.Mark.WRONG)]
    for examinee_index in range(len(names)):
        assert list(responses.answers(examinee_index).items()) == expected_answers


@pytest.mark.parametrize(
    ("path", "expected_message"),
    [
        ("/export?bank=other", "No bank named 'other'"),
        ("/export?bank=fractions&version=0", "has no version '0'"),
        ("/banks/0", "No bank has the version '0'"),
    ],
)
def test_download_unknown_bank_or_version(host_client, path, expected_message):
    response = host_client.get(path)
    assert response.status_code == 404
    assert expected_message in response.json()["detail"]


def test_session_keeps_its_version_after_bank_edit(
    host_client, start_worker, database_url, tmp_path
):
    running_state = create_session(host_client)
    finished_state = finish_session(host_client, create_session(host_client))
    old_version = running_state["version"]

    client = start_worker(database_url, build_fractions_bank("Work out", key_shift=1))
    assert client.get(f"/sessions/{finished_state['id']}").json() == finished_state
    assert client.get(f"/sessions/{running_state['id']}").json()["item"] == running_state["item"]
    assert finish_session(client, running_state)["result"] == finished_state["result"]

    new_state = create_session(client)
    new_version = new_state["version"]
    assert new_state["item"]["text"].startswith("Work out")
    versions = [(entry["version"], entry["served"]) for entry in client.get("/banks").json()]
    assert versions == [(old_version, False), (new_version, True)]
    (tmp_path / "old.toml").write_text(client.get(f"/banks/{old_version}").text)
    assert dx.load_bank(tmp_path / "old.toml").fingerprint == BANK.fingerprint

    post_answer(client, new_state, option="a")
    export = client.get("/export", params={"bank": "fractions", "version": new_version}).text
    assert new_state["id"] in export
    assert running_state["id"] not in export


def test_session_continues_when_bank_is_no_longer_served(host_client, start_worker, database_url):
    state = create_session(host_client)
    client = start_worker(database_url, dx.load_bank("figure9"))
    assert finish_session(client, state)["result"]["diagnosis"] == "adds-across"
    assert state["id"] in client.get("/export?bank=fractions").text


@pytest.mark.parametrize("key_shift", [0, 1])
def test_export_of_all_versions_follows_reordered_options(
    start_worker, sqlite_path, tmp_path, key_shift
):
    banks = [build_fractions_bank(key_shift=shift) for shift in (0, 1)]
    correct_ids = [
        {item.id: option.id for item in bank.items for option in item.options if option.correct}
        for bank in banks
    ]
    for bank, answers in zip(banks, correct_ids, strict=True):
        client = start_worker(sqlite_path, bank)
        finish_session(client, create_session(client), answers.get)
    path = tmp_path / "answers.csv"
    path.write_bytes(client.get("/export?bank=fractions").content)
    responses = dx.load_responses(banks[key_shift], path)
    for index in (0, 1):
        assert responses.answers(index)
        assert responses.answers(index).items() <= correct_ids[key_shift].items()
