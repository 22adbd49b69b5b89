"""Benchmark calibration against JAGS, NumPyro and R's GDINA, where each is installed.

    DIAGNOSE_DATA=... python simulations/benchmarks/calibration.py

A sampler's speed is its minimum bulk effective sample size (ESS) over the 38 task parameters, per
CPU second of the whole process. The diagnose process also reads the files, tests convergence and
runs the model checks.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from arviz_stats.base import array_stats
from timing import (
    PEER_DIRECTORY,
    PEER_PYTHON,
    get_data_directory,
    print_measurement,
    run_process,
)

import diagnose as dx
from diagnose.formats.output import write_csv

TASK_PARAMETER_COUNT = 38
ML_STAGES = "fit", "standard errors", "M2", "PVAF"
INTERCEPT_PRIOR_MEANS = (1, 0, 0, 0, 0, 0, 0, -0.5, -0.5, 0, 0, 0, 0, 0)
LARGE_EM_PROGRAM = """
import numpy as np, diagnose as dx
rng = np.random.default_rng(0)
q_matrix = [np.isin(range(5), rng.choice(5, 1 + item % 3, replace=False)) for item in range(100)]
bank = dx.Bank.from_qmatrix(q_matrix, "gdina")
dx.calibrate(bank, dx.draw_responses(bank, 100_000, population="Perturbed"), "em").criticism
"""


def compute_min_ess(draws: np.ndarray) -> float:
    """Return the minimum bulk ESS of one chain of shape (parameter_count, draw_count)."""
    return array_stats.ess(draws[:, None], method="bulk").min()


def measure_jags(codes: np.ndarray, work_directory: Path, draw_count: int) -> float | None:
    """Return the ESS per CPU second of JAGS, or None if it cannot run."""
    examinee_count, observable_count = codes.shape
    (work_directory / "data.R").write_text(
        f"N <- {examinee_count}\n"
        "first <- c(3, 4, 3)\n"
        f"gamma <- c({', '.join(map(str, INTERCEPT_PRIOR_MEANS))})\n"
        "second <- structure(c(5, 3, 2, 3, 4, 3, 2, 3, 5), .Dim = c(3, 3))\n"
        f"x <- structure(c({', '.join(map(str, codes.T.ravel() + 1))}), "
        f".Dim = c({examinee_count}, {observable_count}))\n"
    )
    (work_directory / "run.cmd").write_text(
        f'model in "{PEER_DIRECTORY / "agouti.bug"}"\ndata in data.R\ncompile\ninitialize\n'
        f"update {draw_count // 10}\nmonitor c\nmonitor d\nmonitor e\nupdate {draw_count}\ncoda *\n"
    )
    process = run_process("jags", "run.cmd", cwd=work_directory)
    if process is None:
        return None
    draws = np.loadtxt(work_directory / "CODAchain1.txt")[:, 1].reshape(TASK_PARAMETER_COUNT, -1)
    return compute_min_ess(draws) / process.cpu_seconds


def measure_numpyro(codes: np.ndarray, work_directory: Path, draw_count: int) -> float | None:
    """Return the ESS per CPU second of NumPyro, or None if it cannot run."""
    input_path = work_directory / "codes.npy"
    output_path = work_directory / "draws.npy"
    np.save(input_path, codes)
    script_path = PEER_DIRECTORY / "numpyro_agouti.py"
    process = run_process(PEER_PYTHON, script_path, input_path, output_path, draw_count)
    if process is None:
        return None
    return compute_min_ess(np.load(output_path)) / process.cpu_seconds


def measure_diagnose(responses: dx.Responses, work_directory: Path) -> tuple[float, float]:
    """Return the ESS per CPU second of `diagnose calibrate`, and its ESS."""
    path = work_directory / "responses.csv"
    write_csv(path, [responses.answers(index) for index in range(len(responses))])
    process = run_process(sys.executable, "-m", "diagnose", "calibrate", "agouti", path, "--json")
    parameters = json.loads(process.stdout)["parameters"]
    ess = min(parameter["ess"] for parameter in parameters if parameter["name"][0] in "cde")
    return ess / process.cpu_seconds, ess


def benchmark_mcmc(responses: dx.Responses, jags_draw_count: int) -> None:
    """Compare the samplers on responses to `agouti`."""
    with tempfile.TemporaryDirectory() as directory_name:
        work_directory = Path(directory_name)
        speed, ess = measure_diagnose(responses, work_directory)
        # NUTS runs to about the same ESS, so that start-up time is amortized equally.
        peer_speeds = {
            "JAGS": measure_jags(responses.codes, work_directory, jags_draw_count),
            "NumPyro": measure_numpyro(responses.codes, work_directory, round(2 * ess)),
        }
    label = f"MCMC on {len(responses):,} students, to an effective sample of {ess:,.0f}"
    print_measurement(label, speed, "ESS a second")
    for peer_name, peer_speed in peer_speeds.items():
        if peer_speed:
            label = f"  against {peer_name}'s {peer_speed:,.1f}"
            print_measurement(label, speed / peer_speed, "times as fast", minimum=5)


def measure_ml_stages(bank: dx.Bank, responses: dx.Responses) -> list[float]:
    """Return the seconds of the fit and of each of the other `ML_STAGES`."""
    times = [time.perf_counter()]
    calibration = dx.calibrate(bank, responses, "ml")
    times.append(time.perf_counter())
    for attribute in ("parameters", "fit", "qmatrix"):
        getattr(calibration, attribute)
        times.append(time.perf_counter())
    return np.diff(times).tolist()


def benchmark_ml(data_set: str, model: str) -> None:
    """Compare maximum likelihood and its statistics with GDINA's, both at their defaults."""
    directory = get_data_directory() / data_set
    bank = dx.load_bank(directory / "qmatrix.csv", model=model)
    responses = dx.load_responses(bank, directory / "responses.csv")
    durations = np.min([measure_ml_stages(bank, responses) for _ in range(3)], 0)
    peer = run_process("Rscript", PEER_DIRECTORY / "gdina.R", directory, model.upper())
    for index, (stage, seconds) in enumerate(zip(ML_STAGES, durations, strict=True)):
        label = f"{data_set}, {model}: {stage} in {seconds:.3f} s"
        if peer:
            peer_seconds = float(peer.stdout.split()[index])
            label += f", against {peer_seconds:.3f}"
            print_measurement(label, peer_seconds / seconds, "times as fast", minimum=2)
        else:
            print(label)


def main() -> None:
    """Run every calibration benchmark."""
    bank = dx.load_bank("agouti")
    pilot = dx.load_responses(bank, "agouti")
    benchmark_mcmc(pilot, 20_000)
    benchmark_mcmc(dx.draw_responses(dx.calibrate(bank, pilot).bank, 1000), 1_000)
    for model in ("dina", "gdina", "acdm", "llm", "rrum"):
        benchmark_ml("ecpe", model)
    benchmark_ml("tatsuoka", "dina")
    process = run_process(sys.executable, "-c", LARGE_EM_PROGRAM)
    label = f"EM on 100,000 examinees by 100 items, in {process.cpu_seconds:.1f} CPU seconds"
    print_measurement(label, process.peak_megabytes, "MB", maximum=1000)


if __name__ == "__main__":
    main()
