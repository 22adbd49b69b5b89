"""A server process that is killed at random times while clients answer."""

import os
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2

import diagnose as dx
from tests.service.harness import BANK, TIMEOUT_SECONDS, serialize_result, wait_until

KILL_COUNT = 20
CLIENT_COUNT = 6

# Prints each child's pid, and restarts the command when it exits. Forking avoids repeated imports.
SUPERVISOR_SCRIPT = """
import gc, os, sys
sys.set_lazy_imports_filter(lambda *_: False)
import diagnose.service.app, diagnose.service.server, psycopg, uvloop
sys.set_lazy_imports_filter(None)
import sqlalchemy.dialects.postgresql.psycopg, uvicorn.protocols.http.httptools_impl
import diagnose.api, diagnose.cli
import anyio
anyio.run(anyio.sleep, 0)
gc.freeze()
for _ in range(30):
    if not (child_pid := os.fork()):
        os.write(1, b"%d\\n" % os.getpid())
        diagnose.cli.main()
    os.waitpid(child_pid, 0)
"""


def kill_and_wait_for_restart(server):
    start_count = len(server.list_urls())
    os.kill(int(server.read_stdout().split()[-1]), signal.SIGKILL)
    wait_until(lambda: len(server.list_urls()) > start_count, 0.03)


class RetryingClient:
    """Runs sessions in a loop, and retries a request only if it received no response."""

    def __init__(self, server, server_ready, seed):
        self._server = server
        self._server_ready = server_ready
        self._http_client = server.create_client()
        self._rng = random.Random(seed)
        self.acknowledged_answers = {}
        self.answer_count = 0
        self.transport_error_count = 0

    def run_sessions(self, stop_requested):
        while not stop_requested.is_set():
            headers = {"Idempotency-Key": str(self._rng.random())}
            state = self._post_with_retries("/sessions", {"bank": "fractions"}, headers)
            answers = self.acknowledged_answers[state["id"]] = []
            while state["item"]:
                body = {"item": state["item"]["id"], "option": self._rng.choice("abcd")}
                state = self._post_with_retries(f"/sessions/{state['id']}/answers", body)
                answers.append((body["item"], body["option"]))
                self.answer_count += 1
                assert state["answered"] == len(answers)

    def _post_with_retries(self, path, body, headers=None):
        for _ in range(KILL_COUNT + 1):
            assert self._server_ready.wait(TIMEOUT_SECONDS)
            try:
                response = self._http_client.post(
                    self._server.base_url + path, json=body, headers=headers
                )
            except httpx2.TransportError:
                self.transport_error_count += 1
            else:
                return response.raise_for_status().json()
        raise AssertionError(f"no response to {path} in {KILL_COUNT + 1} attempts")


def assert_session_has_answers(host_client, session_id, answers):
    events = host_client.get(f"/sessions/{session_id}/log").json()["saved"]["events"]
    stored_answers = [
        (event["item"], event["answer"]) for event in events if event["event"] != "issued"
    ]
    assert stored_answers == answers
    session = dx.Session(BANK)
    for item_id, option_id in answers:
        assert session.next_item().id == item_id
        session.answer(item_id, option_id)
    assert session.next_item() is None
    state = host_client.get(f"/sessions/{session_id}").json()
    assert state["result"] == serialize_result(session)


def test_acknowledged_answers_survive_kills_exactly_once(start_server, database_url):
    server = start_server("--db", database_url, launcher=["-c", SUPERVISOR_SCRIPT])
    rng = random.Random(0)
    server_ready = threading.Event()
    stop_requested = threading.Event()
    clients = [RetryingClient(server, server_ready, seed) for seed in range(CLIENT_COUNT)]

    def count_answers():
        return sum(client.answer_count for client in clients)

    def wait_for_answers(target_count):
        # A client's future completes early only if it failed.
        wait_until(
            lambda: count_answers() >= target_count or any(future.done() for future in futures)
        )

    with ThreadPoolExecutor(CLIENT_COUNT) as executor:
        futures = [executor.submit(client.run_sessions, stop_requested) for client in clients]
        try:
            for _ in range(KILL_COUNT):
                server_ready.set()
                wait_for_answers(count_answers() + rng.randrange(10, 40))
                server_ready.clear()
                kill_and_wait_for_restart(server)
        finally:
            stop_requested.set()
            server_ready.set()
        for future in futures:
            future.result()
    assert sum(client.transport_error_count for client in clients) >= KILL_COUNT

    kill_and_wait_for_restart(server)
    host_client = server.create_client()
    session_count = len(host_client.get("/sessions?limit=200").json()["sessions"])
    assert session_count == sum(len(client.acknowledged_answers) for client in clients)
    for client in clients:
        for session_id, answers in client.acknowledged_answers.items():
            assert_session_has_answers(host_client, session_id, answers)
