"""Quiz tools' exports. In each, three pupils give the answers of `plain.csv`."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import diagnose as dx
from diagnose.errors import AnswerError
from diagnose.formats.responses.display_text import normalize_display_text
from tests.formats.samples import format_csv, parse_csv, write_file, write_workbook

CASES = Path(__file__).parent / "cases"
BANK = dx.load_bank(CASES / "bank.csv")
EXPECTED_ANSWERS = ["ADCBAD", "BADCBA", "CBADCB"]
MOODLE_HEADER = "Last name,First name,Email address,Started,Grade/6.00"


def get_letters(responses):
    return ["".join(responses.answers(index).values()) for index in range(len(responses))]


@pytest.mark.parametrize("bank_name", ["bank.csv", "banks/tex.csv"])
@pytest.mark.parametrize(
    ("file_name", "layout"),
    [
        ("moodle.csv", "Moodle"),
        ("moodle-full.csv", "Moodle"),
        ("canvas.csv", "Canvas"),
        ("qualtrics.csv", "Qualtrics"),
        ("zipgrade.csv", "ZipGrade"),
        ("kahoot.xlsx", "Kahoot"),
        ("socrative.xlsx", "Socrative"),
        ("google-forms-spanish.csv", "Google Forms"),
        ("microsoft-forms-anonymous.xlsx", "Microsoft Forms"),
    ],
)
def test_load_responses_export_gives_reference_result(bank_name, file_name, layout):
    responses = dx.load_responses(dx.load_bank(CASES / bank_name), CASES / "exports" / file_name)
    assert get_letters(responses) == EXPECTED_ANSWERS
    assert [set(name.replace(",", "").split()) for name in responses.examinees] == [
        {"Pupil", number} for number in ("One", "Two", "Three")
    ]
    assert responses.reading.layout == layout
    assert not responses.reading.omitted_cells
    assert all(column.is_metadata for column in responses.reading.ignored_columns)


def test_moodle_random_questions_follow_each_row(tmp_path):
    first, second = '"What is 52 - 17?\n: 45\n; 35\n"', "What is 63 - 28?: 45; 46; 35"
    text = (
        f"{MOODLE_HEADER},Question 1,Response 1,Question 2,Response 2\n"
        f"1,S,,,0,{first},45,{second},46\n2,S,,,0,{second},45,{first},-\n"
    )
    responses = dx.load_responses(BANK, write_file(tmp_path, text))
    assert [responses.answers(0), responses.answers(1)] == [{"Q1": "B", "Q2": "B"}, {"Q2": "A"}]


def test_moodle_latest_attempt_is_by_time_and_has_answers(tmp_path):
    text = f"{MOODLE_HEADER},Response 1\n" + "".join(
        f"1,S,s@example.org,{day} September 2026  9:00 AM,0,{answer}\n"
        for day, answer in [(10, "35"), (2, "45"), (11, "-")]
    )
    assert get_letters(dx.load_responses(BANK, write_file(tmp_path, text))) == ["A"]


def test_moodle_numbers_are_positions_only_in_a_whole_bank(tmp_path):
    options = [dx.Option("a", "2", correct=True), dx.Option("b", "1", keys=["m"])]
    bank = dx.Bank([dx.Item(name, name + "?", options) for name in ("sum", "product")])
    path = write_file(tmp_path, f"{MOODLE_HEADER},Response 1,Response 2\n1,S,,,0,1,2\n")
    responses = dx.load_responses(bank, path)
    assert responses.answers(0) == {"sum": "b", "product": "a"}
    assert responses.reading.items_by_number == (("Response 1", "sum"), ("Response 2", "product"))
    path = write_file(tmp_path, f"{MOODLE_HEADER},Response 1\n1,S,,,0,1\n")
    with pytest.raises(AnswerError, match="--item-column 'Response 1=ITEM'"):
        dx.load_responses(bank, path)
    responses = dx.load_responses(bank, path, item_columns={"Response 1": "product"})
    assert responses.answers(0) == {"product": "b"}


NAMED_BANK = dx.Bank(
    [
        dx.Item("sum", options=[dx.Option("a", "2", correct=True), dx.Option("b", "1")]),
        dx.Item("product", options=[dx.Option("a", "6", correct=True), dx.Option("b", "5")]),
        dx.Item("half", options=[dx.Option("4", correct=True)], answer_type="number"),
    ]
)
NAMED_ANSWERS = {"sum": "a", "product": "b", "half": "4"}


def write_moodle_export(directory, answers):
    headings = ",".join(f"Response {number}" for number in range(1, len(answers) + 1))
    return write_file(directory, f"{MOODLE_HEADER},{headings}\n1,S,,,0,{','.join(answers)}\n")


@pytest.mark.parametrize(
    ("answers", "extra_numbers"),
    [
        (["essay", "2", "5", "4"], [1]),
        (["2", "5", "-", "4"], [3]),
        (["2", "essay", "5", "4", "essay"], [2, 5]),
    ],
)
def test_moodle_extra_questions_are_named(tmp_path, answers, extra_numbers):
    path = write_moodle_export(tmp_path, answers)
    headings = [f"Response {number}" for number in extra_numbers]
    advice = " ".join(f"--ignore-column '{heading}'" for heading in headings)
    with pytest.raises(AnswerError, match=f"column '{headings[0]}'.*give {advice}$"):
        dx.load_responses(NAMED_BANK, path)
    assert dx.load_responses(NAMED_BANK, path, ignore_columns=headings).answers(0) == NAMED_ANSWERS


@pytest.mark.parametrize("answers", [["2", "1", "5", "4"], ["5", "2", "4", "essay"]])
def test_moodle_unidentified_extra_question(tmp_path, answers):
    with pytest.raises(AnswerError, match="row 1: the file has 4 .*--ignore-column HEADING"):
        dx.load_responses(NAMED_BANK, write_moodle_export(tmp_path, answers))


def test_moodle_item_columns_keep_other_positions(tmp_path):
    item_columns = {"Response 1": "sum"}
    path = write_moodle_export(tmp_path, ["2", "5", "4"])
    responses = dx.load_responses(NAMED_BANK, path, item_columns=item_columns)
    assert responses.answers(0) == NAMED_ANSWERS
    path = write_moodle_export(tmp_path, ["2", "5", "4", "essay"])
    with pytest.raises(AnswerError, match="give --ignore-column 'Response 4'"):
        dx.load_responses(NAMED_BANK, path, item_columns=item_columns)


def test_canvas_lists_the_latest_attempt_first(tmp_path):
    text = (
        "name,id,attempt,7: What is 52 - 17?,1.0,n correct,n incorrect\n"
        "S1,5,2,35,1,1,0\nS1,5,1,45,0,0,1\n"
    )
    assert get_letters(dx.load_responses(BANK, write_file(tmp_path, text))) == ["A"]


def test_zipgrade_other_key_version_is_rejected(tmp_path):
    text = "FirstName,LastName,Key Version,Stu1,PriKey1\nS,1,A,A,A\nS,2,B,C,C\n"
    with pytest.raises(AnswerError, match="row 3, column 'PriKey1'.*another version"):
        dx.load_responses(BANK, write_file(tmp_path, text))


def test_qualtrics_question_takes_precedence_over_its_number(tmp_path):
    text = (
        "StartDate,Status,ResponseId,Q1,Q2\n"
        "Start Date,Response Type,Response ID,What is your name?,What is 52 - 17?\n"
        "2026-09-01,Survey Preview,R_0,Trial,35\n2026-09-01,IP Address,R_1,S1,45\n"
    )
    responses = dx.load_responses(BANK, write_file(tmp_path, text))
    assert (responses.examinees, responses.answers(0)) == (("S1",), {"Q1": "B"})


def test_kahoot_raw_data_is_chosen_and_polls_can_be_omitted(tmp_path):
    raw_data = (
        "Question Number,Question,Player,Answer\n"
        "1 Quiz,What is 52 - 17?,S1,45\n2 Poll,Was it fun?,S1,Yes\n"
    )
    path = write_workbook(
        tmp_path, Summary="Rank,Player,Q1,What is 52 - 17?\n1,S1,0,45", Raw=raw_data
    )
    with pytest.raises(AnswerError, match="no item 'Was it fun"):
        dx.load_responses(BANK, path)
    responses = dx.load_responses(BANK, path, ignore_columns="Was it fun?")
    assert get_letters(responses) == ["B"]
    assert responses.reading.ignored_worksheets == ("Summary",)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(generator=st.data())
def test_load_responses_damaged_export_loads_or_raises_answer_error(tmp_path_factory, generator):
    source = generator.draw(st.sampled_from(sorted(CASES.glob("[er]*/*.csv"))))
    rows = parse_csv(source.read_text(encoding="utf-8-sig"))
    texts = st.sampled_from(["", "-", "nan", "Key", "#1", "10" * 30, *rows[0], *rows[1]])
    positions = st.tuples(st.integers(0, len(rows) - 1), st.integers(0, len(rows[0]) - 1))
    for (row, column), text in generator.draw(st.dictionaries(positions, texts)).items():
        rows[row][column] = text
    path = write_file(tmp_path_factory.getbasetemp(), format_csv(rows), "damaged.csv")
    options = generator.draw(
        st.fixed_dictionaries(
            {},
            optional={
                "student_column": st.sampled_from(["#1", "#2"]),
                "ignore_columns": st.lists(st.sampled_from(rows[0]), max_size=2),
                "attempt": st.sampled_from(["first", "all"]),
                "answer_format": st.sampled_from(["mark", "position", "text"]),
            },
        )
    )
    try:
        responses = dx.load_responses(BANK, path, **options)
    except AnswerError as error:
        message = str(error)
    else:
        assert responses.codes.shape == (len(responses), 6)
        return
    assert "damaged.csv" in message


def test_load_responses_prefixed_numbers_find_items():
    wide = [{"FCI2": "D", "Time2": "7", "FCI1": "B"}]
    long = [{"item": "FCI2", "answer": "D"}, {"item": "FCI1", "answer": "B"}]
    for table in (wide, long):
        assert dx.load_responses(BANK, table).answers(0) == {"Q2": "D", "Q1": "B"}
    with pytest.raises(AnswerError, match="no heading matches"):
        dx.load_responses(BANK, [{"Pre1": "A", "Post1": "B"}])


@pytest.mark.parametrize(
    "texts",
    [
        [r"\( 35 \)", "35", "$35$", "35.0"],
        ["5/6", "5⁄6", "⅚", "5 / 6", r"\(\frac{5}{6}\)", r"$\dfrac56$"],
        ["1 1/2", "1½", r"\(1 1/2\)", r"\(1\frac{1}{2}\)"],
        ["10³", "10^3", r"\(10^{3}\)"],
        ["2 × 3", r"\(2\times 3\)"],
        ["2α", "2 α", r"\(2\alpha\)"],
        ["∠ABC", r"\(\angle ABC\)"],
        ["x²/3", "x^2/3", r"\(\frac{x^{2}}{3}\)"],
        ["-1/2", r"\(\frac{-1}{2}\)", r"\(-\frac{1}{2}\)"],
        ["√2", "√(2)", r"\(\sqrt{2}\)"],
        ["10⁻³", "10^-3", r"\(10^{-3}\)"],
        ["2ⁿ⁺¹", "2^(n+1)", r"\(2^{n+1}\)"],
        ["H₂O", r"\(\mathrm{H_2O}\)"],
        ["5 cm", r"\(5 cm\)", r"\(\mathbf{5}\text{ cm}\)"],
        ["2·3", r"\(2\cdot 3\)"],
        ["50%", r"\(50\%\)", r"\(50%\)"],
        ["456", r"4\( \underline{\text{5}} \)6"],
        ["6 ÷ 1/2", r"\(6\div\frac{1}{2}\)"],
        ["√2/2", r"\(\frac{\sqrt{2}}{2}\)"],
        ["no", r"\(\textbf{no}\)"],
        ["5 - 2", "5 – 2", "5−2"],
    ],
)
def test_normalize_display_text_equal_forms(texts):
    assert len(set(map(normalize_display_text, texts))) == 1


def test_normalize_display_text_keeps_different_values_apart():
    texts = [
        *("11/2", r"\(1\frac{1}{2}\)", "103", "10³", "1", "-1", "a+b/c", r"\(\frac{a+b}{c}\)"),
        *(r"\(2^{n+1}\)", r"\(2^n+1\)", r"\(\sqrt{x+1}\)", r"\(\sqrt{x}+1\)"),
        *(r"\((-2)^2\)", r"\(-2^2\)", r"\(x^{2/3}\)", r"\(\frac{x^2}{3}\)", "2(3)/4", "23/4"),
        *(r"\(0.\overline{3}\)", "0.3", r"\(\sqrt{2x}\)", r"\(\sqrt{2}x\)"),
        *(r"\(\frac{1}{2x}\)", r"\(\frac{1}{2}x\)"),
    ]
    assert len(set(map(normalize_display_text, texts))) == len(texts)


def test_load_responses_matches_symbols_to_latex_options():
    options = [dx.Option("a", r"\(2\alpha\)", correct=True), dx.Option("b", r"\(\angle ABC\)")]
    responses = dx.load_responses(dx.Bank([dx.Item("q1", "x", options)]), {"q1": ["2α", "∠ABC"]})
    assert get_letters(responses) == ["a", "b"]
