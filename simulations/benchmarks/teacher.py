"""Benchmark `diagnose check` and `diagnose report` as subprocesses, start-up included.

    python simulations/benchmarks/teacher.py

Times are CPU seconds; for a report, the median of five runs. The exit code is 1 if a target is
missed.
"""

import compileall
import csv
import random
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from thin_bank import write_thin_bank
from timing import run_process

import diagnose as dx
from diagnose.formats.output import write_csv

SAMPLE_DIRECTORY = Path(__file__).parents[2] / "docs" / "samples"
MAX_MEGABYTES = 500
MAX_REPORT_SECONDS = {30: 2, 10_000: 4}
"""The time limit of `diagnose report`, by number of students."""


class Measurement(NamedTuple):
    """A command's CPU time, and whether it succeeded within its time and memory limits."""

    cpu_seconds: float
    meets_target: bool


def run_command(arguments: Sequence[object]) -> tuple[float, float]:
    """Run `diagnose`, and return its CPU seconds and peak megabytes. Exit if it fails."""
    process = run_process(sys.executable, "-m", "diagnose", *arguments)
    if process is None:
        sys.exit(f"The command failed: diagnose {' '.join(map(str, arguments))}")
    return process.cpu_seconds, process.peak_megabytes


def measure_command(
    label: str, max_seconds: float, *arguments: object, run_count: int = 1
) -> Measurement:
    """Run `diagnose` with `arguments`, and print the CPU time and memory of the median run."""
    seconds, megabytes = statistics.median_low(run_command(arguments) for _ in range(run_count))
    meets_target = seconds < max_seconds and megabytes < MAX_MEGABYTES
    verdict = "under" if meets_target else "MISSED"
    print(f"{label:58}{seconds:6.2f} s {megabytes:5.0f} MB  {verdict} {max_seconds:.0f} s")
    return Measurement(seconds, meets_target)


def copy_without_topics(bank_path: Path) -> Path:
    """Write a copy of an Eedi-format sheet with an empty topic column, and return its path."""
    with bank_path.open(encoding="utf-8-sig", newline="") as file:
        rows = [row | {"SubjectName": ""} for row in csv.DictReader(file)]
    copy_path = bank_path.with_stem("no-topics")
    write_csv(copy_path, rows)
    return copy_path


def generate_response_rows(
    items: Sequence[dx.Item], student_count: int, test_length: int
) -> Iterator[dict[str, str]]:
    """Yield the answers of students who hold zero, one or two of their items' misconceptions."""
    rng = random.Random(0)
    for student in range(student_count):
        test_items = rng.sample(items, test_length)
        keys = sorted(
            {key for item in test_items for option in item.options for key in option.keys}
        )
        misconceptions = set(rng.sample(keys, min(student % 3, len(keys))))
        for item in test_items:
            keyed = [option for option in item.options if misconceptions.intersection(option.keys)]
            predicted = keyed or [option for option in item.options if option.correct]
            answer = rng.choice(predicted if rng.random() < 0.8 else item.options)
            yield {"student": f"S{student}", "item": item.id, "option": answer.id}


def benchmark_check(work_directory: Path) -> Iterator[Measurement]:
    """Measure `diagnose check` on a bank of Eedi's size, and on one ten times as large."""
    small_path, small_names = write_thin_bank(work_directory / "small")
    large_path, large_names = write_thin_bank(work_directory / "large", 10)
    cases = {
        "by topic": (small_path, large_path),
        "without topics": (copy_without_topics(small_path), copy_without_topics(large_path)),
    }
    for case, (small_bank, large_bank) in cases.items():
        label = f"check, 1,869 items, {case}"
        measurement = measure_command(label, 10, "check", small_bank, "--with", small_names)
        yield measurement
        label = f"check, 18,690 items, {case}"
        max_seconds = 13 * measurement.cpu_seconds
        yield measure_command(label, max_seconds, "check", large_bank, "--with", large_names)


def benchmark_report(work_directory: Path) -> Iterator[Measurement]:
    """Measure `diagnose report` on small and large classes."""
    thin_path, _ = write_thin_bank(work_directory)
    sheet_path = work_directory / "answers.csv"
    for case, source, topic, test_length in (
        ("the tutorial's ten questions", SAMPLE_DIRECTORY / "fractions.csv", None, 10),
        ("30 each of subtraction", "subtraction", None, 30),
        ("30 each of subtraction-typed", "subtraction-typed", None, 30),
        ("one topic of 1,869 items", thin_path, "Topic 1", 10),
        ("their own 10 of 1,869 items", thin_path, None, 10),
    ):
        items = dx.load_bank(source, topic=topic).items
        for student_count, max_seconds in MAX_REPORT_SECONDS.items():
            write_csv(sheet_path, generate_response_rows(items, student_count, test_length))
            label = f"report, {student_count:,} students, {case}"
            yield measure_command(label, max_seconds, "report", source, sheet_path, run_count=5)


def main() -> int:
    """Run every case, and return the exit code."""
    compileall.compile_dir(Path(dx.__file__).parent, quiet=1)  # as in an installation
    with tempfile.TemporaryDirectory() as directory_name:
        work_directory = Path(directory_name)
        measurements = [*benchmark_check(work_directory), *benchmark_report(work_directory)]
    return 0 if all(measurement.meets_target for measurement in measurements) else 1


if __name__ == "__main__":
    sys.exit(main())
