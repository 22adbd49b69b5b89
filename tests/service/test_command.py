"""`diagnose serve`: start-up, shutdown and configuration errors."""

import contextlib
import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import psutil
import pytest

import diagnose as dx
from diagnose.service.storage.database import exclude_other_servers
from tests.service.harness import (
    HOST_KEY,
    create_session,
    get_misconception_option,
    post_answer,
    wait_until,
)

GUIDE_PATH = Path(__file__).parents[2] / "docs" / "service.md"
GUIDE_URL = "http://127.0.0.1:8000"

# Makes uvicorn's default health check timeout shorter than a worker's start, as on a slow machine.
SHORT_TIMEOUT_SCRIPT = """
import functools, uvicorn, diagnose.cli
uvicorn.Config = functools.partial(uvicorn.Config, timeout_worker_healthcheck=0.01)
diagnose.cli.main()
"""


@pytest.fixture(autouse=True)
def unset_database_variable(monkeypatch):
    monkeypatch.delenv("DIAGNOSE_DB", raising=False)


def test_guide_examples_print_documented_output(start_server, database_url, tmp_path):
    if not (shutil.which("curl") and shutil.which("jq")):
        pytest.skip("the guide's examples need curl and jq")
    blocks = re.findall(r"```console\n(.*?)```", GUIDE_PATH.read_text(encoding="utf-8"), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    script = "\n".join(line.removeprefix("$ ") for line in lines if line.startswith("$ "))
    expected_lines = [line for line in lines if not line.startswith("$ ")]
    assert len(expected_lines) > 5
    # Every URL must be one that is replaced with the test server's.
    assert set(re.findall(r"https?://[\w.:-]+", script)) == {GUIDE_URL}

    server = start_server("--db", database_url, bank="subtraction")
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    process = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script.replace(GUIDE_URL, server.base_url)],
        cwd=tmp_path,
        env=server.environment | {"PATH": search_path},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert process.returncode == 0, process.stderr
    assert process.stdout.splitlines() == expected_lines


def test_generated_key_works_across_workers_and_restarts(start_server):
    server = start_server("--workers", 2, key=None)
    key = re.search(r"key is (\w+)", server.read_stdout())[1]
    state = create_session(server.create_client(key))
    while state["item"]:
        option_id = get_misconception_option(state["item"]["id"])
        # A new client opens a new connection, which either worker may accept.
        state = post_answer(server.create_client(key), state, option=option_id).json()
    assert state["result"]["diagnosis"] == "adds-across"
    assert key not in server.read_stderr()
    server.process.send_signal(signal.SIGTERM)
    assert server.process.wait(60) == 0

    server.arguments = ["fractions.toml"]
    server.start_process()
    assert server.create_client(key).get(f"/sessions/{state['id']}").json() == state
    assert key not in server.read_stdout() + server.read_stderr()
    assert "--new-key" in server.read_stderr()
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(60) == 0
    assert "Traceback" not in server.read_stderr()


def test_workers_survive_slow_start_and_exit_when_parent_is_killed(start_server):
    server = start_server("--workers", 2, launcher=["-c", SHORT_TIMEOUT_SCRIPT])
    children = psutil.Process(server.process.pid).children()
    assert len(children) >= 2
    server.process.kill()

    def has_exited(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(has_exited, children)), 0.05)


@pytest.mark.parametrize(
    ("arguments", "key", "expected_message"),
    [
        (["figure9", "copy.toml"], HOST_KEY, "Several banks are named 'figure9'"),
        (["figure9", "agouti", "--with", "names.csv"], HOST_KEY, "exactly one bank, got 2"),
        (["figure9", "--with", "names.csv"], HOST_KEY, "additional sheets require"),
        (["figure9"], "", "at least 16 ASCII characters"),
        (["figure9"], f"{HOST_KEY} 2", "no spaces"),
        (["figure9", "--new-key"], HOST_KEY, "DIAGNOSE_API_KEY is the key"),
        (["figure9", "--db", "absent/a.db"], HOST_KEY, "Cannot create the database absent/a.db"),
        (["figure9", "--db", "copy.toml"], HOST_KEY, "not a database"),
        (["figure9", "--db", "sqlite://"], HOST_KEY, "would lose answers"),
        (["agouti", "--scorer", "sprt"], HOST_KEY, "Sprt"),
    ],
)
def test_serve_invalid_configuration(
    run_cli, tmp_path, monkeypatch, arguments, key, expected_message
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DIAGNOSE_API_KEY", key)
    dx.save_bank(dx.load_bank("figure9"), "copy.toml")
    exit_code, _, stderr = run_cli("serve", *arguments, "--port", 0)
    assert exit_code == 2
    assert expected_message in stderr
    assert dx.load_bank("copy.toml").name == "figure9"


def test_serve_port_in_use_creates_no_database(run_cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        exit_code, _, stderr = run_cli(
            "serve", "figure9", "--db", tmp_path / "a.db", "--port", port
        )
    assert exit_code == 2
    assert "--port" in stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.usefixtures("run_server_mock")
def test_serve_refuses_second_server_on_sqlite_with_wal_reset_bug(
    run_cli, sqlite_path, monkeypatch
):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 40, 1))
    arguments = ["serve", "figure9", "--db", sqlite_path, "--port", 0]
    with exclude_other_servers(sqlite_path):
        exit_code, _, stderr = run_cli(*arguments)
    assert exit_code == 2
    assert "Another server" in stderr
    assert run_cli(*arguments)[0] == 0


@pytest.fixture
def run_server_mock(monkeypatch):
    """Replaces the server's loop, so that `diagnose serve` returns after its start-up."""
    mock = Mock()
    monkeypatch.setattr("diagnose.cli.commands.serve.run_server", mock)
    return mock


@pytest.mark.parametrize(("key_length", "is_refused"), [(15, True), (16, False)])
def test_serve_minimum_key_length(
    run_cli, run_server_mock, tmp_path, monkeypatch, key_length, is_refused
):
    key = "k" * key_length
    database_path = tmp_path / "a.db"
    monkeypatch.setenv("DIAGNOSE_API_KEY", key)
    _, _, stderr = run_cli("serve", "figure9", "--db", database_path, "--port", 0)
    assert ("openssl rand" in stderr) == is_refused
    assert key not in stderr
    assert run_server_mock.called != is_refused
    assert database_path.exists() != is_refused


@pytest.mark.parametrize("is_journal", [True, False])
@pytest.mark.usefixtures("run_server_mock")
def test_serve_keeps_generated_key_out_of_journal(run_cli, tmp_path, monkeypatch, is_journal):
    path = tmp_path / "stdout"
    monkeypatch.delenv("DIAGNOSE_API_KEY", raising=False)
    with path.open("w") as stdout, contextlib.redirect_stdout(stdout):
        status = (path if is_journal else tmp_path).stat()
        monkeypatch.setenv("JOURNAL_STREAM", f"{status.st_dev}:{status.st_ino}")
        _, _, stderr = run_cli("serve", "figure9", "--db", tmp_path / "a.db", "--port", 0)
    assert ("key is" in path.read_text()) != is_journal
    assert ("not shown, because" in stderr) == is_journal


def run_serve_without_modules(module_names, working_directory, *arguments):
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({module_names!r})); "
        "from diagnose.cli import main; main()"
    )
    command = [sys.executable, "-c", script, "serve", *arguments]
    return subprocess.run(
        command, cwd=working_directory, capture_output=True, text=True, timeout=60
    )


def test_serve_help_without_extra(tmp_path):
    process = run_serve_without_modules(["fastapi", "sqlalchemy", "uvicorn"], tmp_path, "--help")
    assert process.returncode == 0


# One module for each path: imported by the server, by a route, lazily, and by FastAPI.
@pytest.mark.parametrize("module_name", ["uvicorn", "jwt", "alembic", "python_multipart"])
def test_serve_missing_module(tmp_path, monkeypatch, module_name):
    monkeypatch.delenv("DIAGNOSE_API_KEY", raising=False)
    process = run_serve_without_modules([module_name], tmp_path, "figure9", "--port", "0")
    assert process.returncode == 2
    assert module_name in process.stderr
    assert "diagnose-engine[serve]" in process.stderr
    assert "Traceback" not in process.stderr
    assert "key is" not in process.stdout
