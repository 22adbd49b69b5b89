"""Nothing in a table of answers is dropped or reinterpreted without a record or an error."""

import json
from pathlib import Path

import pytest

import diagnose as dx
from diagnose.cli import main
from diagnose.errors import AnswerError
from diagnose.formats.responses.option_matching import MATCHERS
from diagnose.formats.responses.options import ANSWER_FORMATS
from diagnose.reports.reading import describe_reading_warnings
from tests.formats.samples import write_file, write_workbook
from tests.formats.test_responses import LETTER_ID_BANK, NUMERIC_ID_BANK
from tests.formats.test_tool_exports import BANK, EXPECTED_ANSWERS, get_letters

CASES = Path(__file__).parent / "cases"


@pytest.fixture
def load_text(tmp_path):
    def load_from_text(text, bank=BANK, **options):
        return dx.load_responses(bank, write_file(tmp_path, text, "answers.csv"), **options)

    return load_from_text


def load_case(name, **options):
    return dx.load_responses(BANK, CASES / "responses" / name, **options)


def test_reworded_columns_are_named_and_can_be_assigned():
    with pytest.raises(AnswerError, match="(?s)71 − 35 = .*84 − 46 = .*--item-column"):
        load_case("reworded.csv")
    responses = load_case("reworded.csv", item_columns={"71 − 35 = ?": "Q3", "#5": "Q4"})
    assert get_letters(responses) == ["ADDCAD"]


@pytest.mark.parametrize(
    "text",
    ["first,Q2\nA,A\nB,B\n", "Name,Q1,last\nS1,A,B\nS2,B,A\n", "Name,Q1,last\nS1,35,91\nS2,45,x\n"],
)
def test_unknown_column_of_answers_is_rejected_at_any_position(load_text, text):
    with pytest.raises(AnswerError, match="appears to hold answers"):
        load_text(text)


def test_ignored_columns_are_recorded(load_text):
    responses = load_text("Name,Time,Mood,Q1,Q2\nS1,9:00,fine,A,B\n", ignore_columns=["q2"])
    ignored = {column.heading: column.is_metadata for column in responses.reading.ignored_columns}
    assert ignored == {"Q2": False, "Time": True, "Mood": False}
    assert responses.answers(0) == {"Q1": "A"}


def test_key_row_is_checked_and_ignored(load_text):
    responses = load_case("key-row.csv")
    assert get_letters(responses) == EXPECTED_ANSWERS
    assert [(row.row, row.label) for row in responses.reading.ignored_rows] == [(2, "Answer key")]
    with pytest.raises(AnswerError, match="row 2, column 'Q2'.*key for item 'Q2' is 'B'"):
        load_text("Name,Q1,Q2\nKEY,A,B\nS1,A,A\n")


@pytest.mark.parametrize(
    "row",
    [
        "Name,Q1,Q2",
        ",What is 52 - 17?,What is 63 - 28?",
        "Points possible,1,1",
        ",50%,25%",
        "Mean,0.5,1",
        ",0.5,0.25",
        "Answer\u00a0key,A,D",
    ],
)
def test_rows_that_are_no_students_are_recorded(load_text, row):
    responses = load_text(f"Class 7\nName,Q1,Q2\nS1,A,B\n{row}\nS2,B,A\n")
    assert responses.examinees == ("S1", "S2")
    assert [ignored.row for ignored in responses.reading.ignored_rows] == [1, 4]


def test_answers_equal_to_numeric_headings_are_a_student(load_text):
    assert len(load_text("1,2\n1,2\n3,4\n", NUMERIC_ID_BANK)) == 2


@pytest.mark.parametrize(
    ("attempt", "expected"),
    [(None, ["ADCBAD"]), ("first", ["BADCBA"]), ("all", ["BADCBA", "ADCBAD"])],
)
def test_repeated_attempts(attempt, expected):
    responses = load_case("two-attempts.csv", attempt=attempt)
    assert get_letters(responses) == expected + EXPECTED_ANSWERS[1:]
    assert len(responses.reading.ignored_rows) == 2 - len(expected)


def test_repeated_attempts_in_long_layout(load_text):
    text = "name,attempt,item,answer\nS1,2,Q1,A\nS1,1,Q1,B\n"
    assert get_letters(load_text(text)) == ["A"]
    assert get_letters(load_text(text, attempt="all")) == ["A", "B"]


@pytest.mark.parametrize(
    ("attempt", "expected", "ignored_rows"),
    [(None, {"Q1": "C", "Q2": "A"}, [2, 6]), ("first", {"Q1": "A", "Q2": "A"}, [5, 6])],
)
def test_long_layout_selects_one_answer_to_each_item(load_text, attempt, expected, ignored_rows):
    text = "name,attempt,item,answer\nS1,1,Q1,A\nS1,1,Q2,A\nS2,1,Q2,B\nS1,2,Q1,C\nS1,3,Q1,-\n"
    responses = load_text(text, attempt=attempt)
    assert [responses.answers(0), responses.answers(1)] == [expected, {"Q2": "B"}]
    assert [ignored.row for ignored in responses.reading.ignored_rows] == ignored_rows


def test_long_layout_without_repeated_item_keeps_every_row(load_text):
    text = "name,attempt,item,answer\nS1,1,Q1,A\nS1,3,Q2,B\n"
    assert get_letters(load_text(text)) == ["AB"]
    assert get_letters(load_text(text, attempt="latest")) == ["AB"]


@pytest.mark.parametrize("heading", ["attempt", "class"])
def test_long_layout_repeated_item_in_one_attempt_requires_option(load_text, heading):
    text = f"name,{heading},item,answer\nSam,1,Q1,A\nSam,1,Q2,B\nSam,1,Q1,C\n"
    with pytest.raises(AnswerError, match="two students with one name"):
        load_text(text)
    responses = load_text(text, attempt="latest")
    assert responses.answers(0) == {"Q2": "B", "Q1": "C"}
    assert "latest answer to each item" in responses.reading.ignored_rows[0].reason


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("Sam,,1,A\nSam,,1,C", ["A", "C"]),
        ("Sam,,1,A\nSam,,1.0,C\nSam,,2,B", ["A", "C", "B"]),
        ("Sam,,1,A\nSam,,2,C", ["C"]),
        ("Sam,7,1,A\nSam,7,1,C", ["C"]),
        ("Sam,,1,A\nSam,,2,absent", ["A"]),
    ],
)
def test_wide_layout_equal_attempt_numbers_are_different_students(load_text, rows, expected):
    assert get_letters(load_text(f"name,student id,attempt,Q1\n{rows}\n")) == expected


@pytest.mark.parametrize("heading", ["timestamp", "date"])
@pytest.mark.parametrize(
    ("later", "earlier", "other"),
    [
        ("10/20/2026 09:00:00", "10/15/2026 09:00:00", ""),
        ("20/10/26", "30/9/26", ""),
        ("26/10/02 09:00", "26/09/28 09:00", ""),
        ("20261020T100000", "20261019T100000", ""),
        ("2026-10-20T10:00:00.9", "2026-10-20T10:00:00.1", ""),
        ("2026/10/20 2:00:00 p. m. GMT-5", "2026/10/20 11:00:00 a. m. GMT-5", ""),
        ("1/9/2026 1:00 PM", "1/9/2026 9:00 AM", ""),
        ("1/9/2026 9:00 AM", "1/9/2026 12:30 AM", ""),
        ("2/1/2026", "1/9/2026", "1/20/2026"),
        ("1/9/2026", "2/1/2026", "20/1/2026"),
        ("1.9.2026 09:00", "2.1.2026 09:00", ""),
        ("Nov 2, 2026 9:00 am", "Oct 15, 2026 9:00 am", ""),
        ("Monday, 2 November 2026, 9:00 AM", "15-Oct-26", ""),
        ("2026/10/20 1:00:00 PM GMT+1", "2026-10-20T09:00:00.250+01:00", ""),
    ],
)
def test_attempts_are_ordered_by_time(load_text, heading, later, earlier, other):
    rows = f'"{later}",S1,1,C\n"{earlier}",S1,1,A\n"{other}",S2,2,B\n'
    text = f"{heading},name,student id,Q1\n{rows}"
    assert get_letters(load_text(text)) == ["C", "B"]
    assert get_letters(load_text(text, attempt="first")) == ["A", "B"]


def test_attempts_with_unknown_afternoon_word_are_ordered_by_row(load_text):
    rows = "2026/10/20 上午 11:00:00,S1,1,A\n2026/10/20 下午 2:00:00,S1,1,C\n"
    assert get_letters(load_text(f"timestamp,name,student id,Q1\n{rows}")) == ["C"]


def test_attempts_with_ambiguous_dates_are_all_kept(load_text):
    responses = load_text("timestamp,name,student id,Q1\n2/1/2026,S1,1,C\n1/9/2026,S1,1,A\n")
    assert get_letters(responses) == ["C", "A"]
    assert "order of day, month and year" in describe_reading_warnings(responses.reading)[-1]


def test_repeated_names_are_recorded_and_merged_on_request(load_text):
    text = "Name,Student ID,Q1\nS1,-,B\nS1,-,A\n"
    assert load_text(text).reading.repeated_names == ("S1",)
    assert get_letters(load_text(text, attempt="latest")) == ["A"]


def test_unreadable_cells_are_omitted_and_listed():
    responses = load_case("double-mark.csv")
    assert get_letters(responses) == ["ADCBAD", "BACBA", "CBADCB"]
    (cell,) = responses.reading.omitted_cells
    assert (cell.row, cell.examinee, cell.item, cell.text) == (3, "Pupil Two", "Q3", "BD")
    responses = load_case("absent.csv")
    assert get_letters(responses) == [*EXPECTED_ANSWERS, ""]
    assert len(responses.reading.omitted_cells) == 6
    reading = load_case("absent.csv", missing="Absent").reading
    assert (reading.omitted_cells, reading.missing_values) == ((), (("absent", 6),))


def test_many_unreadable_cells_are_rejected(load_text):
    text = "Name,Q1,Q2\n" + "S,A,A\n" * 26 + "S,A,9\n" * 4
    with pytest.raises(AnswerError, match="(?s)and 3 more like it.*--missing"):
        load_text(text)
    assert get_letters(load_text(text, missing=[9]))[-1] == "A"


def test_unreadable_cell_does_not_hide_an_ambiguity(load_text):
    text = "name,q1\nS1,1\nS2,2\nS3,1\nS4,??\n"
    with pytest.raises(AnswerError, match="by its id and another by its text.*--answer-format"):
        load_text(text, NUMERIC_ID_BANK)
    assert get_letters(load_text(text, NUMERIC_ID_BANK, answer_format="text")) == [*"212", ""]


@pytest.mark.parametrize(("heading", "values"), [("correct", "1222"), ("score", "0122")])
def test_mark_heading_never_gives_option_ids(load_text, heading, values):
    text = f"name,item,{heading}\n" + "".join(f"S{n},q2,{v}\n" for n, v in enumerate(values))
    with pytest.raises(AnswerError, match="'2' is not a mark"):
        load_text(text, NUMERIC_ID_BANK)


def test_empty_row_keeps_unnamed_students_numbers(load_text):
    responses = load_text("Q1,Q2\nA,B\n,\n\nB,A\n")
    assert get_letters(responses) == ["AB", "", "BA"]
    assert responses.reading.examinees_without_answers == ("2",)


def test_option_text_takes_precedence_over_a_missing_value(load_text):
    assert get_letters(load_text("name,q2\nS1,None\nS2,NA\n", LETTER_ID_BANK)) == ["c", ""]


@pytest.mark.parametrize("values", [("1/9/2026 9:00", "1/9/2026 9:01"), ("7A", "7A")])
def test_times_and_constants_are_not_names(load_text, values):
    text = "Zeit,Q1,Wer\n{},A,S1\n{},B,S2\n".format(*values)
    assert load_text(text).reading.name_columns == ()
    assert load_text(text, student_column="wer").examinees == ("S1", "S2")


@pytest.mark.parametrize("text", ["name,q1\nS,-1\n", "name,q1,What about 9 yyy?\nS,1,x\n"])
def test_no_hint_changes_a_number(load_text, text):
    with pytest.raises(AnswerError) as error:
        load_text(text, NUMERIC_ID_BANK)
    assert "did you mean" not in str(error.value)


def test_worksheet_option(tmp_path):
    path = write_workbook(tmp_path, A="name,Q1\nS1,A", B="name,Q1\nS2,B")
    assert dx.load_responses(BANK, path, worksheet="b").examinees == ("S2",)


@pytest.mark.parametrize(
    "options",
    [
        {"student_column": "Nme"},
        {"ignore_columns": "#9"},
        {"item_columns": {"Q1": "Q99"}},
        {"attempt": "best"},
        {"answer_format": "roman"},
        {"worksheet": "Other"},
    ],
)
def test_invalid_option_is_rejected(load_text, options):
    with pytest.raises(AnswerError):
        load_text("Name,Q1\nS1,A\n", **options)


def test_all_correct_on_thin_bank_is_no_misconception():
    responses_path = CASES / "responses/thin-all-correct.csv"
    (result,) = dx.score_responses(CASES / "banks/thin.csv", responses_path)
    assert (result.status, result.leader) == ("diagnosed", "no-misconception")


@pytest.mark.parametrize(
    "command",
    [["report"], ["analyze"], ["replay", "--examinee", "#2"], ["calibrate", "--method", "em"]],
)
def test_command_shows_reading(tmp_path, capsys, command):
    text = "Who,Label,Q1,Q2\nx,S1,A,D\ny,S2,<b>,A\nz,S3,B,B\n"
    paths = [CASES / "bank.csv", write_file(tmp_path, text), "--html", tmp_path / "page.html"]
    with pytest.raises(SystemExit) as exit_info:
        main([*command, *map(str, paths), "--student-column", "Label", "--json"])
    output = capsys.readouterr()
    assert exit_info.value.code == 0
    reading = json.loads(output.out)["reading"]
    assert reading["name_columns"] == ["Label"]
    assert reading["omitted_cells"][0]["text"] == "<b>"
    assert "Ignored 1 column: “Who”" in output.err
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "“&lt;b&gt;” in row 3 (S2: Q1)" in page


def test_replay_page_names_no_other_examinee(tmp_path):
    paths = [CASES / "bank.csv", CASES / "responses/absent.csv", "--html", tmp_path / "page.html"]
    with pytest.raises(SystemExit):
        main(["replay", *map(str, paths), "--examinee", "Pupil Two"])
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "Names are from “Name”" in page
    assert "Pupil Four" not in page


def test_student_column_may_resemble_answers(load_text):
    text = "Seat,Q1\nA,A\nB,B\n"
    with pytest.raises(AnswerError, match="--student-column"):
        load_text(text)
    assert load_text(text, student_column="Seat").examinees == ("A", "B")


def test_answer_formats_are_the_keys_of_matchers():
    assert set(ANSWER_FORMATS) == set(MATCHERS)
