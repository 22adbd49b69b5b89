"""Timing, reporting and the baseline loop that the benchmarks share."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

BENCHMARK_DIRECTORY = Path(__file__).parent
PEER_DIRECTORY = BENCHMARK_DIRECTORY / "peers"
PEER_PYTHON = os.environ.get("PEER_PYTHON", sys.executable)
"""The interpreter that has catsim and NumPyro, which are not dependencies of this project."""


class ProcessResult(NamedTuple):
    """The output and resource usage of a child process."""

    stdout: str
    cpu_seconds: float
    peak_megabytes: float


def get_data_directory() -> Path:
    """Return the directory named by `DIAGNOSE_DATA`, or exit if it is unset."""
    if "DIAGNOSE_DATA" not in os.environ:
        sys.exit("Set DIAGNOSE_DATA to the directory of external data sets")
    return Path(os.environ["DIAGNOSE_DATA"])


def measure_seconds(
    function: Callable[[], object],
    repeat_count: int = 3,
    clock: Callable[[], float] = time.perf_counter,
) -> float:
    """Return the minimum duration of `repeat_count` calls, in wall time by default."""
    durations = []
    for _ in range(repeat_count):
        start_time = clock()
        function()
        durations.append(clock() - start_time)
    return min(durations)


def print_measurement(
    label: str,
    value: float,
    unit: str,
    *,
    minimum: float | None = None,
    maximum: float | None = None,
) -> None:
    """Print one line of results, with whether `value` meets its `minimum` or `maximum`."""
    verdict = ""
    if minimum is not None:
        verdict = f"at least {minimum:g}: {'met' if value >= minimum else 'MISSED'}"
    elif maximum is not None:
        verdict = f"at most {maximum:g}: {'met' if value <= maximum else 'MISSED'}"
    if value >= 100:
        precision = 0
    elif value >= 10:
        precision = 1
    else:
        precision = 3
    print(f"{label:<62}{value:>12,.{precision}f} {unit:<16}{verdict}", flush=True)


def run_process(*command: object, cwd: Path | None = None) -> ProcessResult | None:
    """Run a command. Return None if its program is not installed or it fails."""
    if not shutil.which(str(command[0])):
        return None
    with subprocess.Popen(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        cwd=cwd,
    ) as child:
        stdout = child.stdout.read()
        _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        return None
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return ProcessResult(stdout, usage.ru_utime + usage.ru_stime, megabytes)


def run_baseline(probabilities: np.ndarray, examinee_count: int) -> int:
    """Simulate one examinee at a time in plain NumPy, selecting items by mutual information.

    A test ends when the posterior reaches 0.95 or 60 items have been given.

    Args:
        probabilities: Array of shape (item_count, option_count, hypothesis_count).
        examinee_count: Number of examinees to simulate.

    Returns:
        The total number of steps.
    """
    rng = np.random.default_rng(0)
    item_count, option_count, hypothesis_count = probabilities.shape
    flat_probabilities = probabilities.reshape(-1, hypothesis_count)
    conditional_entropy = -(probabilities * np.log(probabilities)).sum(1)
    cumulative = probabilities.cumsum(1)[:, :-1]
    step_count = 0
    for true_hypothesis in rng.integers(hypothesis_count, size=examinee_count):
        posterior = np.full(hypothesis_count, 1 / hypothesis_count)
        is_given = np.zeros(item_count, bool)
        for _ in range(60):
            predicted = (flat_probabilities @ posterior).reshape(item_count, option_count)
            information = -(predicted * np.log(predicted)).sum(1) - conditional_entropy @ posterior
            information[is_given] = -np.inf
            item = information.argmax()
            is_given[item] = True
            option = cumulative[item, :, true_hypothesis].searchsorted(rng.random())
            posterior = posterior * probabilities[item, option]
            posterior /= posterior.sum()
            step_count += 1
            if posterior.max() >= 0.95:
                break
    return step_count
