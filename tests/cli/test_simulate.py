"""Tests of `diagnose simulate`."""

import contextlib
import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.figure import Figure

import diagnose as dx
from diagnose.formats.output import write_csv
from diagnose.reports.study import check_output_directory, lock_output_directory

STUDY_DIRECTORY = Path(__file__).parents[2] / "simulations"
EXAMINEE_COUNT = 300
SMALL_SAMPLE = ("--examinees", EXAMINEE_COUNT)
SMALL_BAYES_RUN = ("figure9", "--scorer", "bayes", *SMALL_SAMPLE)


@pytest.fixture
def simulate_json(run_cli):
    """Return a function that runs the command and returns its summary rows."""

    def run_command(*arguments):
        exit_code, stdout, stderr = run_cli("simulate", *arguments, "--json")
        assert exit_code == 0, stderr
        return json.loads(stdout)

    return run_command


def test_simulate_default_compares_six_scorers(run_cli):
    _, stdout, _ = run_cli("simulate", "subtraction", *SMALL_SAMPLE)
    names = [line.split()[0] for line in stdout.splitlines() if line.count("±") == 2]
    assert names == ["SPRT", "Binomial", "Bayes", "Certainty", "Ranking", "Cascade"]


def test_simulate_options_match_library(simulate_json):
    stop = "Posterior(0.8) | MaxItems(9)"
    bank = dx.load_bank("figure9")
    policies = {"Bayes": dx.Policy(stop=stop)}
    options = ["--stop", stop, "--seed", 4, "--workers", 1, *SMALL_SAMPLE]
    expected = []
    for population in ("Consistent(0.6)", "guessing"):
        options += ["--population", population]
        expected += dx.simulate(
            bank, policies, examinees=EXAMINEE_COUNT, seed=4, population=population
        ).summary()
    assert simulate_json("figure9", *options) == expected


@pytest.mark.parametrize(
    ("options", "expected_lengths"),
    [
        (["--stop", "MaxItems(2)"], {"MaxItems(1)": 1, "MaxItems(2)": 2}),
        (["--stop", "MaxItems(1)"], {"Bayes": 1}),
        (["--scorer", "bayes", "--scorer", "sprt"], {"Bayes": 1, "SPRT": 1}),
    ],
)
def test_simulate_compares_repeated_options(simulate_json, options, expected_lengths):
    rows = simulate_json("figure9", "--examinees", 10, "--stop", "MaxItems(1)", *options)
    assert {row["policy"]: row["mean_length"] for row in rows} == expected_lengths


def test_simulate_rejects_repeated_single_option(run_cli):
    exit_code, stdout, stderr = run_cli("simulate", "figure9", "--seed", 1, "--seed=2")
    assert (exit_code, stdout) == (2, "")
    assert "--seed is given 2 times" in stderr


def test_simulate_exact_single_item_accuracy(simulate_json):
    (summary,) = simulate_json("figure9", "--exact", "--stop", "MaxItems(1)")
    assert summary["accuracy"] == pytest.approx(0.6)
    assert summary["examinees"] is None


def test_simulate_toml_bank_is_not_a_study(simulate_json, tmp_path):
    path = tmp_path / "bank.toml"
    dx.save_bank(dx.load_bank("figure9"), path)
    assert len(simulate_json(path, *SMALL_SAMPLE)) == 6


@pytest.mark.parametrize("path", sorted(STUDY_DIRECTORY.glob("*.toml")), ids=lambda path: path.stem)
def test_simulate_bundled_study(run_cli, path):
    study = dx.load_study(path)
    options = [] if study.exact else ["--examinees", 100]
    exit_code, stdout, stderr = run_cli("simulate", path, *options)
    assert exit_code == 0, stderr
    assert study.title in stdout
    assert all(name.partition(" @ ")[0] in stdout for name in study.policies)


def test_simulate_printed_binomial_diagnoses_99_percent_of_guessers(simulate_json):
    rows = simulate_json(STUDY_DIRECTORY / "guessers.toml")
    wrong_rates = {row["policy"]: row["wrong"] for row in rows if "Guessing" in row["population"]}
    assert wrong_rates["Binomial(0.6, printed=True)"] == pytest.approx(0.99, abs=0.005)
    assert wrong_rates["Binomial(0.6)"] < 3 / 19  # Ville's bound, for each of three hypotheses


def test_simulate_short_sweep_on_recorded_responses(run_cli, tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(
        'banks = ["figure9"]\npopulations = [{ responses = "figure9" }]\n'
        '[[policies]]\nname = "p"\nstop = "Posterior(t)"\nsweep.t = [0.7, 0.8, 0.9]'
    )
    _, stdout, _ = run_cli("simulate", path)
    text = " ".join(stdout.split())
    assert text.count("p @ ") == 3
    assert "accuracy is agreement" in text


def test_simulate_out_writes_every_file(simulate_json, tmp_path):
    (summary,) = simulate_json(*SMALL_BAYES_RUN, "--out", tmp_path, "--rows")
    shared_stems = ["lengths", "confusion", "calibration", "exposure"]
    chart_stems = ["accuracy", *shared_stems]
    table_stems = ["summary", "by_hypothesis", "reasons", "examinees", *shared_stems]
    assert {path.name for path in tmp_path.iterdir()} == {
        "report.html",
        *(f"{stem}.csv" for stem in table_stems),
        *(f"{stem}.{suffix}" for stem in chart_stems for suffix in ("png", "pdf")),
    }
    rows = csv.DictReader((tmp_path / "examinees.csv").read_text("utf-8-sig").splitlines())
    length_sum = sum(int(row["length"]) for row in rows)
    assert length_sum / EXAMINEE_COUNT == pytest.approx(summary["mean_length"])


def test_simulate_out_unchanged_after_interrupt(run_cli, tmp_path, monkeypatch):
    def raise_interrupt(*_, **__):
        assert len(list(tmp_path.iterdir())) > 5
        raise KeyboardInterrupt

    original_files = {"summary.csv": "\ufeffbank,population,policy", "report.html": "original"}
    for name, text in original_files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(Figure, "savefig", raise_interrupt)
    exit_code, _, _ = run_cli("simulate", *SMALL_BAYES_RUN, "--out", tmp_path)
    assert exit_code == 130
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == original_files


@pytest.mark.parametrize(
    "names",
    [["calibration.csv"], ["report.html"], ["accuracy.png"], ["examinees.csv", "report.html"]],
)
def test_simulate_out_keeps_unrelated_files(run_cli, tmp_path, names):
    for name in names:
        (tmp_path / name).write_text("not a study's")
    _, _, stderr = run_cli("simulate", *SMALL_BAYES_RUN, "--out", tmp_path)
    assert f"overwrite {tmp_path / names[0]}" in stderr
    files = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert files == dict.fromkeys(names, "not a study's")


def test_simulate_out_replaces_previous_study(run_cli, tmp_path):
    (tmp_path / "report.html").touch()
    write_csv(
        tmp_path / "examinees.csv",
        dx.simulate(dx.load_bank("figure9"), examinees=2, keep_examinees=True).examinees(),
    )
    exit_code, _, _ = run_cli("simulate", *SMALL_BAYES_RUN, "--out", tmp_path)
    assert exit_code == 0
    assert not (tmp_path / "examinees.csv").exists()
    assert not list(tmp_path.glob(".*"))
    assert check_output_directory(tmp_path) is None


def test_simulate_out_refused_while_another_run_writes(run_cli, tmp_path):
    with lock_output_directory(tmp_path / "out"):
        exit_code, _, stderr = run_cli("simulate", *SMALL_BAYES_RUN, "--out", tmp_path / "out")
    assert exit_code == 2
    assert "Another study is writing" in stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ('banks = ["figure9"]\nexaminee = 5', [], "examinee: there is no such key"),
        ('banks = ["figure9"]\n[[policies]]\nstop = "Wald"', [], "policies[1]"),
        ("banks = [", [], "not valid TOML"),
        ('banks = ["figure9"]', ["--stop", "Wald"], "--stop cannot be used with a study"),
        ('banks = ["figure9"]', ["--exact", "--rows"], "--rows cannot be used in an exact"),
        ('banks = ["figure9"]', ["--population", "gessing"], "did you mean 'Guessing'"),
    ],
)
def test_simulate_invalid_input_writes_nothing(run_cli, tmp_path, text, options, message):
    path = tmp_path / "study.toml"
    path.write_text(text)
    exit_code, stdout, stderr = run_cli("simulate", path, *options, "--out", tmp_path / "out")
    assert (exit_code, stdout) == (2, "")
    assert list(tmp_path.iterdir()) == [path]
    assert message in stderr


@contextlib.contextmanager
def start_dask_worker(scheduler_address, name):
    """Start a single-threaded worker process, and kill it on exit."""
    command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler_address]
    command += ["--name", name, "--host", "127.0.0.1", "--nthreads", "1"]
    command += ["--no-nanny", "--no-dashboard"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def test_simulate_cluster_survives_worker_loss(simulate_json, monkeypatch):
    distributed = pytest.importorskip("distributed")
    dask = pytest.importorskip("dask")
    monkeypatch.setattr("diagnose.studies.simulation._CHUNK_BYTES", 300_000)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # Normally set by Dask's nanny process.
    arguments = ["subtraction", "--scorer", "bayes", "--examinees", 4_000]
    processes = {}

    class WorkerKiller(distributed.SchedulerPlugin):
        """Kills one busy worker when a task completes, and counts the later completions."""

        has_killed = False
        later_task_count = 0

        def transition(self, key, start, finish, *args, **kwargs):
            if finish != "memory":
                return
            if self.has_killed:
                self.later_task_count += 1
                return
            workers = cluster.scheduler.workers.values()
            if busy_names := [worker.name for worker in workers if worker.processing]:
                processes[busy_names[0]].kill()
                self.has_killed = True

    killer = WorkerKiller()
    with (
        # By default, fetching a result from the killed worker times out after 30 s.
        dask.config.set({"distributed.comm.timeouts.connect": "3s"}),
        distributed.LocalCluster(
            n_workers=0, host="127.0.0.1", scheduler_port=0, dashboard_address="127.0.0.1:0"
        ) as cluster,
        start_dask_worker(cluster.scheduler_address, "a") as processes["a"],
        start_dask_worker(cluster.scheduler_address, "b") as processes["b"],
    ):
        cluster.scheduler.add_plugin(killer)
        cluster.wait_for_workers(2, timeout=120)
        cluster_rows = simulate_json(*arguments, "--scheduler", cluster.scheduler_address)
        assert sum(process.poll() is None for process in processes.values()) == 1
    assert killer.later_task_count > 5
    monkeypatch.undo()
    assert cluster_rows == simulate_json(*arguments, "--workers", 1)
