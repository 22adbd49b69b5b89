"""The scripts and study files that the manual tells users to run."""

import runpy

import pytest

SCRIPTS = [
    "banks/safety.py",
    "banks/subtraction.py",
    "banks/decimals.py",
    "right_wrong.py",
    "recovery.py",
    "mislevy.py",
    "tutorial_class.py",
    "benchmarks/length.py",
    "benchmarks/engine.py",
    "benchmarks/parts.py",
    "benchmarks/network.py",
    "benchmarks/calibration.py",
    "benchmarks/interfaces.py",
    "benchmarks/files.py",
    "benchmarks/teacher.py",
    "benchmarks/service.py",
]


@pytest.fixture
def load_script(repository_root, monkeypatch, tmp_path):
    """Return a function that executes a script's top level, with its directory on `sys.path`."""
    monkeypatch.setenv("DIAGNOSE_DATA", str(tmp_path))

    def execute_script(name):
        path = repository_root / "simulations" / name
        monkeypatch.syspath_prepend(path.parent)
        return runpy.run_path(str(path))

    return execute_script


# pyAgrum's SWIG bindings emit this warning when they are imported.
@pytest.mark.filterwarnings("ignore:builtin type .* has no __module__:DeprecationWarning")
@pytest.mark.parametrize("name", SCRIPTS)
def test_script_imports(name, load_script, repository_root):
    load_script(name)
    assert '__name__ == "__main__"' in (repository_root / "simulations" / name).read_text("utf-8")


def test_biomass_stand_in_imports(load_script):
    assert len(load_script("biomass_stand_in.py")["PARENTS"]) == 15


@pytest.mark.parametrize("name", ["figure9_at_scale", "guessers", "selectors", "robustness"])
def test_study_file_exists(name, repository_root):
    assert "[[policies]]" in (repository_root / "simulations" / f"{name}.toml").read_text("utf-8")


def test_right_wrong_arguments(repository_root, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["right_wrong.py", "decimals", "--without", "money", "typo"])
    with pytest.raises(SystemExit):
        runpy.run_path(str(repository_root / "simulations/right_wrong.py"), run_name="__main__")
    message = capsys.readouterr().err
    assert "'typo'" in message
    assert "whole-number" in message


def test_tutorial_class_writes_samples(repository_root, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["tutorial_class.py", str(tmp_path)])
    runpy.run_path(str(repository_root / "simulations/tutorial_class.py"), run_name="__main__")
    for name in [
        "fractions.csv",
        "misconceptions.csv",
        "answers.csv",
        "exam.csv",
        "exam-answers.csv",
    ]:
        expected = (repository_root / "docs" / "samples" / name).read_text("utf-8-sig")
        assert (tmp_path / name).read_text("utf-8-sig") == expected


def test_benchmark_requires_diagnose_data(repository_root, monkeypatch):
    directory = repository_root / "simulations" / "benchmarks"
    monkeypatch.delenv("DIAGNOSE_DATA", raising=False)
    monkeypatch.syspath_prepend(directory)
    with pytest.raises(SystemExit, match="DIAGNOSE_DATA"):
        runpy.run_path(str(directory / "length.py"), run_name="__main__")


def test_benchmark_reads_peer_python(load_script, monkeypatch):
    monkeypatch.setenv("PEER_PYTHON", "peer-python")
    assert load_script("benchmarks/timing.py")["PEER_PYTHON"] == "peer-python"


def test_ci_run_exists(repository_root):
    assert (repository_root / ".ci" / "run").read_text("utf-8").startswith("#!")
