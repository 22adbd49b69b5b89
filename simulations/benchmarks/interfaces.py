"""Benchmark start-up, and every command on every kind of bank. It prints Markdown tables.

    DIAGNOSE_DATA=... python simulations/benchmarks/interfaces.py [KIND ...]

Each cell has the command's seconds, then those of the equivalent call in a running interpreter.
A dash means that the command refuses the bank.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from engine import measure_live_step
from thin_bank import write_thin_bank
from timing import BENCHMARK_DIRECTORY, get_data_directory, measure_seconds, print_measurement

import diagnose as dx
from diagnose.analysis.bank_check.check import check_bank
from diagnose.formats.output import write_csv
from diagnose.reports import classroom

sys.path.insert(0, str(BENCHMARK_DIRECTORY.parent))
from biomass_stand_in import build_stand_in_bank

EXAMINEE_COUNTS = (300, 3_000)
SLOW_KIND_EXAMINEE_COUNTS = frozendict({"co-occurring": (30, 300), "network": (30, 300)})
TIMEOUT_SECONDS = 10
REFUSAL_EXIT_CODE = 2
NODE_BUDGETS = (1_000, 10_000)
TUNED_ACCURACY_RATIO = 0.8
"""The target of `tune`, as a share of the default policy's accuracy on the bank."""
STARTUP_COMMANDS = [
    ("--version",),
    ("take", "subtraction"),
    ("replay", "figure9"),
    ("figure9",),
    ("demo",),
]


class Case(NamedTuple):
    """The arguments of a command, and the equivalent call."""

    arguments: Sequence[object]
    function: Callable[[], object]


def load_banks(work_directory: Path) -> dict[str, dx.Bank]:
    """Return one bank of each kind."""
    data_directory = get_data_directory()
    keyed_bank = dx.load_bank(data_directory / "keyed-120/bank.csv")
    thin_path, _ = write_thin_bank(work_directory)
    thin_bank = dx.load_bank(thin_path)
    return {
        "keyed": keyed_bank,
        "typed": dx.load_bank("subtraction-typed"),
        "co-occurring": dx.load_bank(keyed_bank, model="co-occurring"),
        "topic": thin_bank.on(thin_bank.topics[0]),
        "table": dx.load_bank(data_directory / "gdina-k5/table.csv"),
        "q-matrix": dx.load_bank(data_directory / "ecpe/qmatrix.csv", model="gdina"),
        "tasks": dx.load_bank("agouti"),
        "network": build_stand_in_bank(),
    }


def measure_command(
    *arguments: object, repeat_count: int = 1, timeout_seconds: float = TIMEOUT_SECONDS
) -> float:
    """Return the wall time in seconds of the installed `diagnose` command."""
    command = [Path(sys.executable).with_name("diagnose"), *map(str, arguments)]
    return measure_seconds(
        lambda: subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=timeout_seconds,
        ),
        repeat_count,
    )


def measure_case(case: Case) -> str:
    """Return a table cell. It is a dash if the command refuses this kind of bank."""
    try:
        command_seconds = measure_command(*case.arguments)
    except subprocess.TimeoutExpired:
        return f"over {TIMEOUT_SECONDS}"
    except subprocess.CalledProcessError as error:
        if error.returncode != REFUSAL_EXIT_CODE:
            raise
        return "–"
    return f"{command_seconds:.2f} ({measure_seconds(case.function, 1):.2f})"


def print_row(cells: Iterable[object]) -> None:
    """Print one row of a Markdown table."""
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*headers: str) -> None:
    """Start a Markdown table."""
    print()
    print_row(headers)
    print("|---" * len(headers) + "|")


def list_bank_cases(bank: dx.Bank, bank_path: Path) -> list[Case]:
    """Return the cases of `check`, `convert`, and `tree` under each of `NODE_BUDGETS`."""
    copy_path = bank_path.with_stem("copy")
    tree_cases = [
        Case(
            ("tree", bank_path, "--budget", node_budget),
            lambda budget=node_budget: (dx.tree(bank, nodes=2_000), dx.exact(bank, nodes=budget)),
        )
        for node_budget in NODE_BUDGETS
    ]
    return [
        Case(("check", bank_path), lambda: check_bank(bank)),
        Case(
            ("convert", bank_path, "--out", copy_path, "--overwrite"),
            lambda: dx.save_bank(dx.load_bank(bank_path), copy_path),
        ),
        *tree_cases,
    ]


def list_sample_cases(bank: dx.Bank, bank_path: Path, examinee_count: int) -> list[Case]:
    """Write a sheet of answers, and return the cases whose cost depends on `examinee_count`."""
    sheet_path = bank_path.with_name("answers.csv")
    responses = dx.draw_responses(bank, examinee_count, seed=examinee_count)
    rows = ({"student": index} | responses.answers(index) for index in range(examinee_count))
    write_csv(sheet_path, rows)
    (summary,) = dx.simulate(bank, examinees=100).summary()
    accuracy = max(round(TUNED_ACCURACY_RATIO * summary["accuracy"], 2), 0.01)

    def load_sheet() -> dx.Responses:
        return dx.load_responses(bank, sheet_path)

    return [
        Case(
            ("simulate", bank_path, "--scorer", "bayes", "--examinees", examinee_count),
            lambda: dx.simulate(bank, examinees=examinee_count),
        ),
        Case(
            ("tune", bank_path, "--accuracy", accuracy, "--examinees", examinee_count),
            lambda: dx.tune(bank, accuracy=accuracy, examinees=examinee_count),
        ),
        Case(
            ("replay", bank_path, sheet_path, "--adaptive"),
            lambda: dx.simulate(bank, population=load_sheet()),
        ),
        Case(("report", bank_path, sheet_path), lambda: classroom.page(load_sheet())),
        Case(("analyze", bank_path, sheet_path), lambda: dx.analyze_items(bank, sheet_path)),
        Case(
            ("discover", bank_path, sheet_path),
            lambda: dx.discover_misconceptions(bank, sheet_path),
        ),
        Case(
            ("calibrate", bank_path, sheet_path, "--method", "em"),
            lambda: dx.calibrate(bank, sheet_path, "em").to_dict(),
        ),
    ]


def benchmark_banks(banks: dict[str, dx.Bank], work_directory: Path) -> None:
    """Print the table of the commands that take only a bank, and that of the others."""
    bank_paths = {kind: work_directory / f"{kind}.toml" for kind in banks}
    tree_headers = (f"`tree`, {node_budget:,} nodes" for node_budget in NODE_BUDGETS)
    print_header("Bank", "Live step, µs", "`demo`", "`check`", "`convert`", *tree_headers)
    for kind, bank in banks.items():
        dx.save_bank(bank, bank_paths[kind])
        step_microseconds = 1e6 * measure_live_step(bank, dx.Policy(), 5)
        demo_seconds = measure_command("demo", bank_paths[kind])
        cells = map(measure_case, list_bank_cases(bank, bank_paths[kind]))
        print_row([kind, f"{step_microseconds:,.0f}", f"{demo_seconds:.2f}", *cells])

    commands = "simulate", "tune", "replay", "report", "analyze", "discover", "calibrate"
    print_header("Bank", "Examinees", *(f"`{command}`" for command in commands))
    for kind, bank in banks.items():
        for examinee_count in SLOW_KIND_EXAMINEE_COUNTS.get(kind, EXAMINEE_COUNTS):
            cells = map(measure_case, list_sample_cases(bank, bank_paths[kind], examinee_count))
            print_row([kind, f"{examinee_count:,}", *cells])


def main() -> None:
    """Run the benchmarks on the kinds of bank named on the command line, or on all."""
    for arguments in STARTUP_COMMANDS:
        seconds = measure_command(*arguments, repeat_count=3)
        print_measurement(f"diagnose {' '.join(arguments)}", seconds, "s", maximum=0.4)
    with tempfile.TemporaryDirectory() as directory_name:
        work_directory = Path(directory_name)
        banks = load_banks(work_directory)
        if requested_kinds := sys.argv[1:]:
            banks = {kind: bank for kind, bank in banks.items() if kind in requested_kinds}
        benchmark_banks(banks, work_directory)


if __name__ == "__main__":
    main()
