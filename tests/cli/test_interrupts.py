"""Ctrl-C, and the progress of long commands."""

import io
import subprocess
import sys

import pytest

from diagnose.cli.output.terminal import show_progress

BLOCKED_STUDY_SCRIPT = """
import signal, threading
from diagnose.cli import main
from diagnose.studies import simulation

def interrupt_and_block(bank, policies, source, chunk, **settings):
    if chunk.start:
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    threading.Event().wait()

signal.signal(signal.SIGINT, signal.default_int_handler)
simulation._run_chunk = interrupt_and_block
main()
"""


def test_simulate_interrupt_does_not_wait_for_threads(tmp_path):
    options = [
        "simulate",
        "figure9",
        "--scorer",
        "bayes",
        "--examinees",
        "100000",
        "--workers",
        "2",
        "--out",
        "results",
    ]
    command = [sys.executable, "-c", BLOCKED_STUDY_SCRIPT, *options]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=60)
    assert (process.returncode, process.stdout, process.stderr) == (130, b"", b"")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("command", "last_step"),
    [
        ("report agouti agouti --html a.html", "reports.classroom.export._build_student_row"),
        (
            "calibrate agouti agouti --method em --out a.toml",
            "reports.calibration.wording.describe_absolute_fit",
        ),
        ("tree figure9 --nodes 5 --picture a.png", "exact"),
        ("tune figure9", "studies.threshold_search._run_trials"),
    ],
)
def test_interrupt_leaves_no_output(run_cli, tmp_path, monkeypatch, command, last_step):
    def raise_interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(f"diagnose.{last_step}", raise_interrupt)
    exit_code, stdout, _ = run_cli(*command.split())
    assert (exit_code, stdout) == (130, "")
    assert not list(tmp_path.iterdir())


def test_show_progress_on_terminal(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    with show_progress("Simulating") as progress:
        progress(1, 4)
    for expected in ("Simulating", "25%", "0:00:"):
        assert expected in terminal.getvalue()
