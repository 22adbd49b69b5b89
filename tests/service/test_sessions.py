"""Concurrent requests, and several workers on one database."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import sqlalchemy as sa

import diagnose as dx
from diagnose.engine.event_log import Event
from diagnose.errors import ConflictError, PolicyError
from diagnose.selectors import Information
from diagnose.service.errors import NotFoundError
from diagnose.service.snapshots import SessionSnapshot
from diagnose.service.storage.tables import changes
from tests.service.harness import (
    BANK,
    FULL_LENGTH_POLICY,
    create_session,
    post_answer,
    serialize_result,
)


def run_concurrently(functions):
    """Call all `functions` at the same time, one per thread, and return their results."""
    barrier = threading.Barrier(len(functions))

    def call_after_barrier(function):
        barrier.wait()
        return function()

    with ThreadPoolExecutor(len(functions)) as executor:
        return list(executor.map(call_after_barrier, functions))


def test_concurrent_answers_to_same_item(host_client, start_worker, database_url):
    clients = [host_client, start_worker(database_url)]
    state = create_session(host_client, policy=FULL_LENGTH_POLICY)
    attempts = [(client, option_id) for client in clients for option_id in "abc"]
    for answer_count in range(1, 9):
        responses = run_concurrently(
            [
                partial(post_answer, client, state, option=option_id)
                for client, option_id in attempts
            ]
        )
        steps = host_client.get(f"/sessions/{state['id']}/log").json()["steps"]
        expected = [200 if option_id == steps[-1]["answer"] else 409 for _, option_id in attempts]
        assert [response.status_code for response in responses] == expected
        state = next(response.json() for response in responses if response.is_success)
        assert state["answered"] == answer_count


def test_concurrent_answers_to_different_items(host_client, start_worker, database_url):
    clients = [host_client, start_worker(database_url)]
    state = create_session(host_client, policy=FULL_LENGTH_POLICY)
    responses = run_concurrently(
        [
            partial(post_answer, clients[number % 2], state, item=f"q{number}", option="a")
            for number in range(2, 14)
        ]
    )
    assert {response.status_code for response in responses} == {200}
    assert host_client.get(f"/sessions/{state['id']}").json()["answered"] == 12


def test_stale_cache_after_other_worker_writes(host_client, start_worker, database_url):
    other_client = start_worker(database_url)
    first_state = create_session(host_client, policy=FULL_LENGTH_POLICY)
    post_answer(host_client, first_state, option="a")
    post_answer(other_client, first_state, option="b", revise=True)
    assert post_answer(host_client, first_state, option="a").status_code == 409

    second_state = post_answer(other_client, first_state, option="c", revise=True).json()
    assert post_answer(host_client, first_state, option="c").json() == second_state

    third_state = post_answer(other_client, second_state, option="a").json()
    response = post_answer(host_client, third_state, first_state["token"], option="a")
    assert response.json()["answered"] == 3

    other_client.delete(f"/sessions/{first_state['id']}")
    assert post_answer(host_client, first_state, item="q25", option="a").status_code == 404
    assert not host_client.service.database.fetch_rows(changes.select())


def test_stale_cache_after_restore_from_backup(host_client, start_worker, database_url):
    state = create_session(host_client, policy=FULL_LENGTH_POLICY)
    post_answer(host_client, state, item="q5", option="a")
    host_client.service.database.execute_statement(sa.delete(changes).filter_by(number=1))
    post_answer(start_worker(database_url), state, item="q6", option="b")
    state = post_answer(host_client, state, item="q7", option="c").json()

    session = dx.Session(BANK, dx.Policy(**FULL_LENGTH_POLICY))
    session.answer("q6", "b")
    session.answer("q7", "c")
    assert state["result"] == serialize_result(session)


def test_group_commit_resolves_each_answer_independently(host_client):
    session_manager = host_client.service.session_manager
    session_ids = [create_session(host_client)["id"] for _ in range(40)]
    host_client.delete(f"/sessions/{session_ids[0]}")

    async def record_all_answers():
        coroutines = [
            session_manager.record_event(
                session_id, Event("answered", "q5", option_id), lambda _: None
            )
            for session_id in session_ids
            for option_id in "aba"
        ]
        return await asyncio.gather(*coroutines, return_exceptions=True)

    outcome_types = [type(outcome) for outcome in asyncio.run(record_all_answers())]
    expected = [NotFoundError] * 3 + [SessionSnapshot, ConflictError, SessionSnapshot] * 39
    assert outcome_types == expected
    assert len(host_client.service.database.fetch_rows(changes.select())) == 2 * 39


def test_group_commit_isolates_error_of_one_session(host_client, monkeypatch):
    session_manager = host_client.service.session_manager
    session_ids = [create_session(host_client)["id"] for _ in range(4)]
    get_utilities = Information.worth

    def fail_after_skip(selector, view):
        return np.where(view.answered[:, None] == 0, np.nan, get_utilities(selector, view))

    monkeypatch.setattr(Information, "worth", fail_after_skip)

    async def record_all_answers():
        coroutines = [
            session_manager.record_event(
                session_id, Event("answered", "q5", answer), lambda _: None
            )
            for session_id, answer in zip(
                session_ids, ["a", dx.Mark.SKIPPED, "b", "c"], strict=True
            )
        ]
        return await asyncio.gather(*coroutines, return_exceptions=True)

    outcome_types = [type(outcome) for outcome in asyncio.run(record_all_answers())]
    assert outcome_types == [SessionSnapshot, PolicyError, SessionSnapshot, SessionSnapshot]
    answer_counts = [session_manager.load_session(key).answer_count for key in session_ids]
    assert answer_counts == [1, 0, 1, 1]
