"""Study files."""

import pytest

import diagnose as dx
from diagnose.errors import StudyError
from diagnose.formats.studies import is_study_file
from tests.formats.samples import FROZEN_DIRECTORY, GUESS_AND_SLIP, QMATRIX, write_file


def test_load_study_format_1_with_relative_paths():
    study = dx.load_study(FROZEN_DIRECTORY / "study.toml")
    assert (study.title, study.examinees, study.seed, study.exact) == ("Two rules", 200, 3, False)
    item_counts = [(bank.name, len(bank.items)) for bank in study.banks]
    assert item_counts == [("keyed", 2), ("keyed (2)", 2)]
    guessing, population_bank, responses = study.populations
    assert (guessing, population_bank) == (dx.populations.Guessing(), study.banks[0])
    assert responses.answers(0) == {"q2": "1", "q1": "b"}
    assert list(study.policies.values()) == [
        dx.Policy(stop="Posterior(0.8) | MaxItems(20)"),
        dx.Policy(stop="Posterior(0.9) | MaxItems(20)"),
        dx.Policy(selector="InOrder"),
        dx.Policy(selector="Information"),
    ]


def test_load_study_bank_with_model_and_additional_sheets(tmp_path):
    qmatrix_path = write_file(tmp_path, QMATRIX, "q.csv")
    rates_path = write_file(tmp_path, GUESS_AND_SLIP, "rates.csv")
    text = 'banks = [{ bank = "q.csv", model = "dina", with = "rates.csv" }]'
    study = dx.load_study(write_file(tmp_path, text, "study.toml"))
    assert study.banks == (dx.load_bank(qmatrix_path, model="dina", beside=rates_path),)
    assert study.policies == {"default": dx.Policy()}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format = 2", "format: "),
        ("examines = 5", "examines: .*did you mean 'examinees'"),
        ("examinees = 1e4", "examinees: expected an integer, got 10000.0"),
        ("examinees = 0", "examinees must be"),
        ('exact = "yes"', "exact: expected true or false"),
        ("policies = []", "requires banks, populations, and from 1"),
        ('populations = ["Guesing"]', r"populations\[1\]: .*did you mean 'Guessing'"),
        ("populations = [{}]", r"populations\[1\]: expected exactly one of"),
        ('populations = [{ bank = "figure9", missing = "x" }]', "require responses"),
        ('populations = [{ responses = "a", attempt = "x" }]', r"populations\[1\]: attempt must"),
        ('populations = [{ responses = "a", worksheet = [] }]', "worksheet: expected a quoted"),
        ("populations = [3]", r"populations\[1\]: expected a string or a table"),
        ('populations = [{ responses = "no.csv" }]', r"populations\[1\]: .*no such file"),
        ('populations = [{ bank = "agouti" }]', "populations: number 1 on the bank 'figure9'"),
        ('[[policies]]\nscorers = "bayes"', r"policies\[1\].scorers: .*did you mean 'scorer'"),
        ('[[policies]]\nstop = "Posterior(2)"', r"policies\[1\].stop: Posterior's level"),
        ('[[policies]]\nscorer = "baes"', r"policies\[1\].scorer: .*did you mean 'Bayes'"),
        ("[[policies]]\nsweep = { t = [1] }", r"policies\[1\]: No component uses 't'"),
        ("[[policies]]\nsweep = { name = [1] }", "cannot name a variable"),
        ('[[policies]]\nscorer = ["Bayes", "Bayes()"]', "share a name"),
        ('[[policies]]\nname = "a"\n[[policies]]\nname = "a"', r"policies\[2\]: .*also called 'a'"),
    ],
)
def test_load_study_error_names_key(tmp_path, text, message):
    with pytest.raises(StudyError, match=f"study.toml: .*{message}"):
        dx.load_study(write_file(tmp_path, f'banks = "figure9"\n{text}', "study.toml"))


def test_load_study_reports_all_errors(tmp_path):
    text = 'banks = ["nowhere"]\npopulations = ["Nobody"]\n[[policies]]\nstop = "Never"'
    with pytest.raises(StudyError) as exception_info:
        dx.load_study(write_file(tmp_path, text, "study.toml"))
    keys = [line.split(": ")[1] for line in str(exception_info.value).splitlines()]
    assert keys == ["banks[1]", "populations[1]", "policies[1].stop"]


@pytest.mark.parametrize(
    ("name", "expected"), [("study.toml", True), ("keyed.toml", False), ("answers.csv", False)]
)
def test_is_study_file_valid_files(name, expected):
    assert is_study_file(FROZEN_DIRECTORY / name) is expected


def test_is_study_file_invalid_toml(tmp_path):
    assert is_study_file(write_file(tmp_path, "banks = [", "study.toml"))


def test_load_study_reading_options(tmp_path):
    write_file(tmp_path, "name,First,q2,q9\nS1,b,absent,a\n", "answers.csv")
    text = (
        f"banks = '{FROZEN_DIRECTORY / 'keyed.toml'}'\n[[populations]]\nresponses = 'answers.csv'\n"
        "item_columns = { First = 'q1' }\nmissing = 'absent'\n"
    )
    with pytest.raises(StudyError, match=r'--ignore-column as a key: .*ignore_columns = \["'):
        dx.load_study(write_file(tmp_path, text, "study.toml"))
    study = dx.load_study(write_file(tmp_path, f"{text}ignore_columns = ['q9']", "study.toml"))
    assert study.populations[0].answers(0) == {"q1": "b"}
