"""Benchmark live steps and simulation against the baseline loop and any installed peers.

DIAGNOSE_DATA=... python simulations/benchmarks/engine.py
"""

import compileall
import functools
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from timing import (
    PEER_DIRECTORY,
    PEER_PYTHON,
    get_data_directory,
    measure_seconds,
    print_measurement,
    run_baseline,
    run_process,
)

import diagnose as dx

POLICY = dx.Policy(stop="Posterior(0.95) | MaxItems(60)")
RUN_COUNT = 5
SPEEDUP = "times as fast"


def get_probabilities(bank: dx.Bank) -> np.ndarray:
    """Return the bank's probabilities, of shape (item_count, option_count, hypothesis_count)."""
    return np.ascontiguousarray(bank.space.probabilities.T)


def run_session(bank: dx.Bank, policy: dx.Policy, answers: Mapping[str, str]) -> dx.Session:
    """Run a session to its end, given an answer to every observable."""
    session = dx.Session(bank, policy, seed=0)
    while item := session.next_item():
        part_answers = {part.id: answers[part.id] for part in item.parts}
        session.answer(item.id, part_answers or answers[item.id])
    return session


def measure_live_step(bank: dx.Bank, policy: dx.Policy, examinee_count: int = 100) -> float:
    """Return the seconds to record an answer and select an item, with session setup amortized."""
    responses = dx.draw_responses(bank, examinee_count)
    answer_sheets = [responses.answers(index) for index in range(examinee_count)]

    def run_sessions() -> int:
        return sum(run_session(bank, policy, answers).length for answers in answer_sheets)

    step_count = run_sessions()
    return measure_seconds(run_sessions) / step_count


def measure_simulation_rate(
    bank: dx.Bank,
    examinee_count: int,
    policies: dx.Policy | Mapping[str, dx.Policy] = POLICY,
    repeat_count: int = 3,
    workers: int | None = None,
) -> float:
    """Return the examinees per second of `dx.simulate`."""
    simulate = functools.partial(
        dx.simulate, bank, policies, examinees=examinee_count, workers=workers
    )
    return examinee_count / measure_seconds(simulate, repeat_count)


def measure_baseline_rate(bank: dx.Bank, examinee_count: int) -> float:
    """Return the examinees per second of the baseline loop."""
    seconds = measure_seconds(lambda: run_baseline(get_probabilities(bank), examinee_count))
    return examinee_count / seconds


def benchmark_headline_ratios(name: str, bank: dx.Bank) -> None:
    """Print the medians of `RUN_COUNT` comparisons, each beside its own run of the baseline."""
    steps_per_examinee = run_baseline(get_probabilities(bank), 300) / 300
    runs = []
    for _ in range(RUN_COUNT):
        baseline_rate = measure_baseline_rate(bank, 300)
        speedups = [
            measure_simulation_rate(bank, 100_000, repeat_count=1, workers=workers) / baseline_rate
            for workers in (None, 1)
        ]
        step_ratio = measure_live_step(bank, POLICY) * baseline_rate * steps_per_examinee
        runs.append([*speedups, step_ratio])
    speedup, single_core_speedup, step_ratio = np.median(runs, 0)
    print_measurement(f"{name}: simulation, against the plain loop", speedup, SPEEDUP, minimum=100)
    print_measurement("  on one core", single_core_speedup, SPEEDUP)
    print_measurement("  a live step, in plain steps", step_ratio, "", maximum=2)


def benchmark_live_step(bank: dx.Bank) -> None:
    """Compare a live step with one of catsim, and time the default policy on a keyed bank."""
    keyed_microseconds = 1e6 * measure_live_step(dx.load_bank("subtraction"), dx.Policy())
    print_measurement("A live step on subtraction, by the default policy", keyed_microseconds, "µs")
    step_microseconds = 1e6 * measure_live_step(bank, POLICY)
    print_measurement("A live step on gdina-k5", step_microseconds, "µs")
    if catsim := run_process(PEER_PYTHON, PEER_DIRECTORY / "catsim_step.py"):
        peer_microseconds = float(catsim.stdout)
        label = f"  against catsim's {peer_microseconds:.0f} µs"
        print_measurement(label, peer_microseconds / step_microseconds, SPEEDUP, minimum=2)


def benchmark_simulation(bank: dx.Bank, baseline_rate: float, data_directory: Path) -> None:
    """Compare simulation with the baseline loop and cdcatR, and measure the cost of a sweep."""
    rate = measure_simulation_rate(bank, 100_000, repeat_count=5)
    print_measurement("Simulating 100,000 examinees", rate, "a second")
    if cdcatr := run_process("Rscript", PEER_DIRECTORY / "cdcatr.R", data_directory):
        peer_rate = float(cdcatr.stdout)
        label = f"  against cdcatR's {peer_rate:.0f} a second"
        print_measurement(label, rate / peer_rate, SPEEDUP, minimum=2)

    speedup = measure_simulation_rate(bank, 1000) / baseline_rate
    print_measurement("1,000 examinees, against the plain loop", speedup, SPEEDUP, minimum=8)

    thresholds = np.linspace(0.57, 0.95, 20).tolist()
    policies = dx.sweep(stop="Posterior(t) | MaxItems(60)", t=thresholds)
    slowdown = rate / measure_simulation_rate(bank, 100_000, policies)
    label = "Twenty thresholds, against the strictest alone"
    print_measurement(label, slowdown, "times as long", maximum=2)


def build_gdina_bank(skill_count: int) -> dx.Bank:
    """Return 300 random G-DINA items, each of one to three skills."""
    rng = np.random.default_rng(0)
    q_matrix = [
        np.isin(range(skill_count), rng.choice(skill_count, 1 + item % 3, replace=False))
        for item in range(300)
    ]
    guess = rng.uniform(0.1, 0.3, 300)
    slip = rng.uniform(0.1, 0.3, 300)
    return dx.Bank.from_qmatrix(q_matrix, "gdina", guess=guess, slip=slip)


def build_table_bank() -> dx.Bank:
    """Return 100 four-option items, with random probabilities under 12 hypotheses."""
    table = np.random.default_rng(0).dirichlet([4] * 4, (100, 12)).transpose(0, 2, 1)
    items = [
        dx.Item(
            f"q{index}",
            options=[dx.Option("abcd"[code], chances=row) for code, row in enumerate(rows)],
        )
        for index, rows in enumerate(table.tolist())
    ]
    return dx.Bank(items, [dx.Hypothesis(f"h{index}") for index in range(12)], dx.Table())


def benchmark_many_profiles() -> None:
    """Compare simulation with the baseline loop on a bank of 8 skills."""
    bank = build_gdina_bank(8)
    speedup = measure_simulation_rate(bank, 20_000) / measure_baseline_rate(bank, 100)
    print_measurement("256 profiles, against the plain loop", speedup, SPEEDUP, minimum=8)


def benchmark_memory(bank_path: Path) -> None:
    """Measure the peak memory of a simulation of ten million examinees."""
    program = (
        f"import diagnose as dx; bank = dx.load_bank({str(bank_path)!r}); "
        f"dx.simulate(bank, dx.Policy(**{POLICY.to_dict()}), examinees=10**7)"
    )
    process = run_process(sys.executable, "-c", program)
    print_measurement("Ten million examinees", process.peak_megabytes, "MB", maximum=1000)


def benchmark_imports() -> None:
    """Compare import times with that of NumPy, with bytecode compiled as in an installation."""

    def measure_statement(statement: str) -> float:
        return measure_seconds(lambda: run_process(sys.executable, "-c", statement), 15)

    compileall.compile_dir(Path(dx.__file__).parent, quiet=1)
    numpy_seconds = measure_statement("import numpy")
    for statement in ("import diagnose", "from diagnose import Session"):
        ratio = measure_statement(statement) / numpy_seconds
        print_measurement(f"{statement}, against import numpy", ratio, "times as long", maximum=2)


def main() -> None:
    """Run every engine benchmark."""
    data_directory = get_data_directory() / "gdina-k5"
    bank = dx.load_bank(data_directory / "table.csv")
    baseline_rate = measure_baseline_rate(bank, 1000)
    benchmark_headline_ratios("gdina-k5", bank)
    benchmark_headline_ratios("Random G-DINA, 5 skills", build_gdina_bank(5))
    benchmark_headline_ratios("Random table, 4 options", build_table_bank())
    benchmark_live_step(bank)
    benchmark_simulation(bank, baseline_rate, data_directory)
    benchmark_many_profiles()
    benchmark_memory(data_directory / "table.csv")
    benchmark_imports()


if __name__ == "__main__":
    main()
