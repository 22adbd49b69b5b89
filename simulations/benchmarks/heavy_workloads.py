"""Time the commands whose cost depends most on the choice of algorithm.

    python simulations/benchmarks/heavy_workloads.py

Each figure is of a whole process, with its start-up.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from attrs import evolve
from timing import BENCHMARK_DIRECTORY, ProcessResult, print_measurement, run_process

import diagnose as dx
from diagnose.formats.banks.toml_format import serialize_bank
from diagnose.formats.output import write_csv

sys.path.insert(0, str(BENCHMARK_DIRECTORY.parent))
from students import generate_bank

RATIO = "times as long"


def build_dina_bank(skill_count: int, item_count: int = 60) -> dx.Bank:
    """Return an item for each skill alone, and then items of one to three random skills."""
    rng = np.random.default_rng(0)
    q_matrix = np.eye(item_count, skill_count, dtype=int)
    for index in range(skill_count, item_count):
        q_matrix[index, rng.choice(skill_count, 1 + index % 3, replace=False)] = 1
    guess, slip = rng.uniform(0.1, 0.25, (2, item_count))
    return dx.Bank.from_qmatrix(q_matrix, guess=guess, slip=slip)


def write_inputs(directory: Path, bank: dx.Bank, examinee_count: int) -> tuple[Path, Path]:
    """Write the bank and complete answers to it, and return the two paths."""
    bank_path = directory / "bank.toml"
    bank_path.write_text(serialize_bank(bank))
    responses = dx.draw_responses(bank, examinee_count)
    responses_path = directory / "responses.csv"
    write_csv(responses_path, [responses.answers(index) for index in range(examinee_count)])
    return bank_path, responses_path


def run_command(*arguments: object, repeat_count: int = 3) -> tuple[float, ProcessResult]:
    """Return the shortest wall time of a `diagnose` command, and that run's resource usage."""
    runs = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        process = run_process(sys.executable, "-m", "diagnose", *arguments)
        if process is None:
            sys.exit(f"The command failed: diagnose {' '.join(map(str, arguments))}")
        runs.append((time.perf_counter() - start_time, process))
    return min(runs)


def compare_commands(label: str, slow: list[object], fast: list[object], maximum: float) -> None:
    """Print how many times as long one command takes as another."""
    # The runs alternate, so that a change in the machine's speed affects both commands.
    runs = [
        [run_command(*command, repeat_count=1)[0] for command in (slow, fast)] for _ in range(4)
    ]
    slow_seconds, fast_seconds = np.min(runs, 0)
    label = f"{label}: {slow_seconds:.2f} s against {fast_seconds:.2f}"
    print_measurement(label, slow_seconds / fast_seconds, RATIO, maximum=maximum)


def benchmark_simulations(directory: Path) -> None:
    """Compare the costliest scorers and rule with the plainest."""
    bank_path, _ = write_inputs(directory, build_dina_bank(10), 1)
    command = ["simulate", bank_path, "--examinees", 300]
    compare_commands("Six scorers against Bayes", command, [*command, "--scorer", "bayes"], 6)
    command = ["simulate", "subtraction", "--examinees", 3000, "--stop"]
    compare_commands(
        "Curtail against Posterior", [*command, "Curtail(0.98)"], [*command, "Posterior(0.95)"], 5
    )


def benchmark_skill_counts(directory: Path) -> None:
    """Compare 12 skills, whose profiles are enumerated, with 15, which form a network."""
    inputs = []
    for skill_count in (12, 15):
        subdirectory = directory / str(skill_count)
        subdirectory.mkdir()
        inputs.append(write_inputs(subdirectory, build_dina_bank(skill_count), 1000))
    compare_commands("check, 12 skills against 15", *(["check", bank] for bank, _ in inputs), 1)
    commands = (["calibrate", *paths, "--method", "em"] for paths in inputs)
    compare_commands("EM, 12 skills against 15", *commands, 1)


def benchmark_keyed_calibrations(directory: Path) -> None:
    """Calibrate a bank with 4,525 sets of misconceptions, and one with 600 free pulls."""
    bank = evolve(generate_bank(1, 30, 120, 6), model=dx.Keyed(co_occurring=True))
    paths = write_inputs(directory, bank, 100)
    seconds, process = run_command("calibrate", *paths, "--method", "em")
    print_measurement("EM on 30 co-occurring misconceptions", seconds, "s", maximum=5)
    print_measurement("  peak memory", process.peak_megabytes, "MB", maximum=300)
    paths = write_inputs(directory, generate_bank(1, 10, 200, 4), 2000)
    seconds, _ = run_command("calibrate", *paths, repeat_count=1)
    print_measurement("MCMC on 200 keyed items and 2,000 students", seconds, "s", maximum=60)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory_name:
        for benchmark in (
            benchmark_simulations,
            benchmark_skill_counts,
            benchmark_keyed_calibrations,
        ):
            benchmark(Path(directory_name))
