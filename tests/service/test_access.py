"""Authentication and authorization in the API."""

import re

from diagnose.service.security import hash_secret, verify_secret
from diagnose.service.server import prepare_database
from diagnose.service.storage.tables import metadata
from tests.service.harness import (
    BANK,
    FULL_LENGTH_POLICY,
    HOST_KEY,
    build_auth_header,
    create_session,
    finish_session,
    get_misconception_option,
    post_answer,
)


def list_operations(client, session_id):
    """Return (method, path) of every OpenAPI operation, with `session_id` as path parameter."""
    return [
        (method, re.sub(r"\{\w+\}", session_id, path))
        for path, methods in client.app.openapi()["paths"].items()
        for method in methods
    ]


def fetch_status_code(client, method, path, headers):
    body = {"item": "q2", "option": "a"} if "answers" in path else {"bank": "fractions"}
    query = {"bank": "fractions", "examinee": "S01"}
    return client.request(method, path, params=query, json=body, headers=headers).status_code


def assert_only_health_accessible(client, session_id, headers):
    for method, path in list_operations(client, session_id):
        expected = 200 if path == "/health" else 404 if "/images/" in path else 401
        assert fetch_status_code(client, method, path, headers) == expected, (method, path)


def test_api_rejects_missing_or_invalid_key(host_client):
    state = create_session(host_client, examinee="S01")
    del host_client.headers["Authorization"]
    invalid_keys = ["", HOST_KEY[:-1], host_client.service.settings.key_digest]
    invalid_schemes = [{}, {"Authorization": HOST_KEY}, {"Authorization": f"Basic {HOST_KEY}"}]
    for headers in [*invalid_schemes, *map(build_auth_header, invalid_keys)]:
        assert_only_health_accessible(host_client, state["id"], headers)


def test_token_is_limited_to_its_session(host_client):
    state = create_session(host_client, examinee="S02")
    other_state = create_session(host_client, examinee="S01")
    headers = build_auth_header(state["token"])
    for session_id in (other_state["id"], "unknown"):
        assert_only_health_accessible(host_client, session_id, headers)
    accessible_operations = [
        (method, path)
        for method, path in list_operations(host_client, state["id"])
        if fetch_status_code(host_client, method, path, headers) != 401 and "/images/" not in path
    ]
    assert accessible_operations == [
        ("post", f"/sessions/{state['id']}/answers"),
        ("get", f"/sessions/{state['id']}"),
        ("get", "/health"),
    ]
    del other_state["token"]
    assert host_client.get(f"/sessions/{other_state['id']}").json() == other_state


def test_student_view_omits_keys_and_scores(host_client):
    initial_state = create_session(host_client)
    token = initial_state["token"]
    session_path = f"/sessions/{initial_state['id']}"
    response = host_client.get(session_path, headers=build_auth_header(token))
    while True:
        state = response.json()
        assert set(state) == {"id", "item", "answered"}
        assert not re.search("|".join([*BANK.subjects, "correct"]), response.text)
        if not (item := state["item"]):
            break
        assert set(item) == {"id", "text", "answer_type", "options", "parts", "images"}
        assert item["images"] == {}
        assert all(set(option) == {"id", "text"} for option in item["options"])
        option_id = get_misconception_option(item["id"])
        response = post_answer(host_client, state, token, option=option_id)
    assert host_client.get(session_path).json()["result"]["diagnosis"] == "adds-across"


def test_student_may_only_answer_pending_item_or_repeat(host_client):
    first_state = create_session(host_client, policy={"stop": "MaxItems(2)"})
    token = first_state["token"]
    assert post_answer(host_client, first_state, token, correct=True).status_code == 403
    unasked_response = post_answer(host_client, first_state, token, item="q25", option="a")
    unknown_response = post_answer(host_client, first_state, token, item="q255", option="a")
    assert unasked_response.status_code == 409
    assert unasked_response.text == unknown_response.text

    second_state = post_answer(host_client, first_state, token, option="a").json()
    assert post_answer(host_client, first_state, token, option="b", revise=True).status_code == 403
    assert post_answer(host_client, first_state, token, option="b").status_code == 409

    final_state = post_answer(host_client, second_state, token, skip=True).json()
    assert final_state["item"] is None
    assert post_answer(host_client, first_state, token, option="a").json() == final_state
    assert post_answer(host_client, final_state, token, item="q25", option="a").status_code == 409
    assert post_answer(host_client, final_state, item="q25", option="a").json()["answered"] == 3


def test_database_stores_only_digests_of_secrets(host_client):
    initial_state = create_session(host_client, policy=FULL_LENGTH_POLICY)
    token = initial_state["token"]
    assert "token" not in finish_session(host_client, initial_state)
    login_token = host_client.service.authenticator.create_login("administrator")
    database = host_client.service.database
    # Rows are converted to tuples, because the repr of a Row truncates long values.
    contents = repr(
        [
            tuple(row)
            for table in metadata.sorted_tables
            for row in database.fetch_rows(table.select())
        ]
    )
    assert hash_secret(token) in contents
    assert not any(secret in contents for secret in (HOST_KEY, token, login_token))


def test_generated_key_is_returned_once_and_lasts_until_renewed(database_url):
    settings, key = prepare_database([BANK], database_url)
    assert verify_secret(key, settings.key_digest)
    assert len(key) >= 32
    assert prepare_database([BANK], database_url) == (settings, None)

    renewed_settings, renewed_key = prepare_database([BANK], database_url, renew_key=True)
    assert verify_secret(renewed_key, renewed_settings.key_digest)
    assert renewed_key != key
    assert prepare_database([BANK], database_url) == (renewed_settings, None)
