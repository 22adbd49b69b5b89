"""A small bank, API calls as a host makes them, and server processes on loopback."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time

import httpx2
import sqlalchemy as sa
import uvicorn
from attrs import evolve

import diagnose as dx
from diagnose.service.app import create_app
from diagnose.service.server import open_listener

HOST_KEY = "the-key-of-the-host-in-these-tests"
FULL_LENGTH_POLICY = {"stop": "MaxItems(24)"}
TIMEOUT_SECONDS = 120


def build_auth_header(secret):
    return {"Authorization": f"Bearer {secret}"}


def build_fractions_bank(wording="What is", key_shift=0):
    """Return 24 sums. Option ids do not reveal the keys, which `key_shift` rotates."""
    items = []
    for n in range(2, 26):
        option_fields = [
            (rf"\(\frac{{{2 * n + 1}}}{{{n * (n + 1)}}}\)", True, ()),
            (rf"\(\frac{{2}}{{{2 * n + 1}}}\)", False, "adds-across"),
            (rf"\(\frac{{1}}{{{n * (n + 1)}}}\)", False, "multiplies"),
            (rf"\(\frac{{2}}{{{n + 1}}}\)", False, "keeps-larger"),
        ]
        options = [
            dx.Option(option_id, *option_fields[(n + index + key_shift) % 4])
            for index, option_id in enumerate("abcd")
        ]
        text = rf"{wording} \(\frac{{1}}{{{n}}} + \frac{{1}}{{{n + 1}}}\)?"
        items.append(dx.Item(f"q{n}", text, options, topic="Small" if n < 10 else "Large"))
    return dx.Bank(items, name="fractions")


BANK = build_fractions_bank()


def add_part_wording(bank):
    """Return `bank` with a text for each part of its tasks, so that it can be assigned."""
    items = [
        evolve(item, parts=[evolve(part, text=f"Rate {part.id}") for part in item.parts])
        for item in bank.items
    ]
    return evolve(bank, items=items)


def build_typed_bank():
    """Return 12 typed sums of fractions, whose ids hold a line break."""
    items = [
        dx.Item(
            f"sum\n{n}%41",
            rf"What is \(\frac{{1}}{{{n}}} + \frac{{1}}{{{n + 1}}}\)?",
            [
                dx.Option(f"{2 * n + 1}/{n * (n + 1)}", correct=True),
                dx.Option(f"2/{2 * n + 1}", keys="adds-across"),
            ],
            answer_type="number",
        )
        for n in range(5, 17)
    ]
    return dx.Bank(items, name="typed")


def get_misconception_option(item_id):
    """Return the id of the option of `BANK` that is keyed to adds-across."""
    options = BANK.items[BANK.space.item_indices[item_id]].options
    return next(option.id for option in options if "adds-across" in option.keys)


def create_session(client, bank="fractions", **fields):
    response = client.post("/sessions", json={"bank": bank, **fields})
    assert response.status_code == 201, response.text
    return response.json()


def post_answer(client, state, token=None, **body):
    """Answer the pending item of `state`, unless `body` names an item."""
    if "item" not in body:
        body["item"] = state["item"]["id"]
    headers = build_auth_header(token) if token else None
    return client.post(f"/sessions/{state['id']}/answers", json=body, headers=headers)


def finish_session(client, state, choose_option=get_misconception_option):
    while state["item"]:
        response = post_answer(client, state, option=choose_option(state["item"]["id"]))
        assert response.status_code == 200, response.text
        state = response.json()
    return state


def serialize_result(session):
    """Return a library session's result as the API's JSON data."""
    data = json.loads(json.dumps(session.result().to_dict(steps=False)))
    subjects = {key: session.bank.subjects[key] for key in data["findings"]}
    return data | {
        "names": {key: subject.name or key for key, subject in subjects.items()},
        "advice": {key: subject.advice for key, subject in subjects.items() if subject.advice},
    }


def wait_until(predicate, interval_seconds=0.002):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not predicate():
        assert time.monotonic() < deadline, f"timed out after {TIMEOUT_SECONDS} s"
        time.sleep(interval_seconds)


class ServerProcess:
    """`diagnose serve` in a new process group, on a port that the operating system assigns."""

    def __init__(self, working_directory, *arguments, key=HOST_KEY):
        self.working_directory = working_directory
        self.arguments = [str(argument) for argument in arguments]
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if name not in ("DIAGNOSE_API_KEY", "DIAGNOSE_DB")
        }
        if key:
            self.environment["DIAGNOSE_API_KEY"] = key
        self._exit_stack = contextlib.ExitStack()

    def start_process(self, launcher=("-m", "diagnose")):
        """Start the server, and wait until it is healthy."""
        with (
            (self.working_directory / "stdout").open("w") as stdout,
            (self.working_directory / "stderr").open("w") as stderr,
        ):
            self.process = subprocess.Popen(
                [sys.executable, *launcher, "serve", *self.arguments, "--port", "0"],
                cwd=self.working_directory,
                env=self.environment,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        wait_until(lambda: self.list_urls() or self.process.poll() is not None, 0.02)
        assert self.process.poll() is None, self.read_stderr()
        self.create_client().get("/health").raise_for_status()

    def close(self):
        """Close the clients, and kill the process group."""
        self._exit_stack.close()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def read_stdout(self):
        return (self.working_directory / "stdout").read_text()

    def read_stderr(self):
        return (self.working_directory / "stderr").read_text()

    def list_urls(self):
        """Return the URL of each start. There are several if the launcher restarts the server."""
        return re.findall(r"Serving .* at (http://127\.0\.0\.1:\d+)\n", self.read_stderr())

    @property
    def base_url(self):
        return self.list_urls()[-1]

    def create_client(self, key=HOST_KEY):
        # No request uses TLS, and verify=False saves loading the certificate store.
        client = httpx2.Client(
            base_url=self.base_url, headers=build_auth_header(key), timeout=60, verify=False
        )
        self._exit_stack.callback(client.close)
        return client


class ThreadServer:
    """The service on a thread of this process, on a port that the operating system assigns."""

    def __init__(self, settings, lifespan="on"):
        self.settings = settings
        self.app = create_app(settings)
        self.service = self.app.state.service
        self._listener = open_listener("127.0.0.1", 0)
        self.base_url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        config = uvicorn.Config(self.app, lifespan=lifespan, log_level="warning", ws="none")
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._listener],))
        self._thread.start()

    def close(self):
        self._server.should_exit = True
        self._thread.join()
        self._listener.close()
        self.service.database.close()


class TcpProxy:
    """A proxy to the tests' PostgreSQL server that simulates outages.

    It keeps its port during an outage, so that no other process can bind it.
    """

    def __init__(self, database_url):
        url = sa.make_url(database_url)
        self._upstream_address = (url.host, url.port or 5432)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._connections = []
        self._is_available = True
        proxy_url = url.set(host="127.0.0.1", port=self._listener.getsockname()[1])
        self.database_url = proxy_url.render_as_string(hide_password=False)
        threading.Thread(target=self._accept_connections, daemon=True).start()

    def start_outage(self):
        """Close all connections, and close each new one on arrival."""
        self._is_available = False
        while self._connections:
            _close_socket(self._connections.pop())

    def end_outage(self):
        self._is_available = True

    def close(self):
        self.start_outage()
        _close_socket(self._listener)

    def _accept_connections(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if not self._is_available:
                    _close_socket(client)
                    continue
                upstream = socket.create_connection(self._upstream_address)
                self._connections += [client, upstream]
                for endpoints in ((client, upstream), (upstream, client)):
                    threading.Thread(target=_forward_bytes, args=endpoints, daemon=True).start()


def _close_socket(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()


def _forward_bytes(source, destination):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            destination.sendall(data)
