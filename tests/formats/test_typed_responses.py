"""Typed answers in files and in-memory tables."""

import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import diagnose as dx
from diagnose.formats.responses import rows
from diagnose.formats.responses.typed_cells import format_typed_cell
from diagnose.schema.answers import Mark

BANK_CSV = """item,question,answer_type,text,correct,hypothesis
n,2/3 × 3/5,number,2/5,yes,
n,2/3 × 3/5,number,6,,keep
t,Which way?,text,left,yes,
t,Which way?,text,omitted,,keep
"""


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    path = tmp_path_factory.mktemp("typed") / "bank.csv"
    path.write_text(BANK_CSV, encoding="utf-8")
    return dx.load_bank(path)


@pytest.mark.parametrize("text", ["1", "0", "-1", "TRUE", "no idea"])
def test_load_responses_unlisted_text_is_another_answer(bank, text):
    wide = dx.load_responses(bank, [{"name": "S1", "n": text, "t": text}])
    long = dx.load_responses(bank, [{"name": "S1", "item": item, "answer": text} for item in "nt"])
    for responses in (wide, long):
        assert responses.codes.tolist() == [[2, 2]]
        assert responses.answers(0) == {"n": text, "t": text}


def test_load_responses_accepts_many_distinct_typed_answers(bank):
    texts = [f"{2 * factor}/{5 * factor}" for factor in range(1, 1200)]
    responses = dx.load_responses(bank, {"n": texts})
    assert set(responses.codes[:, 0].tolist()) == {0}
    assert responses.texts[:, 0].tolist() == texts


def test_load_responses_keywords_depend_on_answer_type(bank):
    texts = ["right", "None", "omitted", "skipped", "-"]
    responses = dx.load_responses(bank, {"n": texts, "t": texts})
    assert [responses.answers(index) for index in range(5)] == [
        {"n": Mark.RIGHT, "t": "right"},
        {"t": "None"},
        {"n": Mark.SKIPPED, "t": "omitted"},
        {"n": Mark.SKIPPED, "t": Mark.SKIPPED},
        {},
    ]


@pytest.mark.parametrize("text", ["05-Feb", "Jun-15", "2/5/2027", "2027-02-05", "05. Feb"])
def test_load_responses_converted_date_is_not_scored(bank, text):
    with pytest.raises(dx.errors.AnswerError, match="format the column as text"):
        dx.load_responses(bank, {"n": [text]})


ANSWERS = st.sampled_from(
    [*Mark, "skipped", "-", "NA", "right", "[right]", "5-Feb", '"6"', "'6", "=1"]
) | st.text("ab16/-\"' ", min_size=1, max_size=5).map(str.strip).filter(bool)


@settings(max_examples=80, derandomize=True, deadline=None)
@given(ANSWERS, ANSWERS)
def test_rows_round_trips_typed_answers(bank, number_answer, text_answer):
    answers = {"t": text_answer, "n": number_answer}
    responses = dx.Responses.from_records(bank, [("S1", answers)])
    loaded = dx.load_responses(bank, list(rows(responses)))
    assert list(loaded.answers(0).items()) == list(answers.items())
    assert loaded.codes.tolist() == responses.codes.tolist()


def test_load_responses_keeps_every_real_typed_answer(data_directory):
    directory = data_directory / "fraction-arithmetic"
    path = directory / "responses.csv"
    responses = dx.load_responses(dx.load_bank(directory / "bank.csv"), path)
    with path.open(encoding="utf-8") as file:
        expected = [tuple(row) for row in csv.reader(file)][1:]
    assert [tuple(row.values()) for row in rows(responses)] == expected


def test_load_responses_records_answers_that_are_not_numbers(bank):
    table = {"n": ["lots", "lots", "7", "1/0"], "t": ["lots", "up", "up", "up"]}
    assert dx.load_responses(bank, table).reading.malformed_answers == (("lots", 2),)
    assert dx.load_responses(bank, table, missing="lots").answers(0) == {}


def build_typed_bank(answer_type):
    options = [dx.Option("7", correct=True), dx.Option("8", keys="m")]
    return dx.Bank([dx.Item(f"q{n}", f"{n}?", options, answer_type=answer_type) for n in range(6)])


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize(
    ("answer_type", "cells", "expected"),
    [
        ("number", "absent,absent,absent,absent,absent,absent", ""),
        ("number", "absent,,,,,", ""),
        ("number", "was,off,school,n/a,-,today", ""),
        ("number", "idk,idk,idk,idk,idk,idk", ""),
        ("number", "7,8,Absent,absent,n/a,-", "7,8"),
        ("number", "7,7,7,7,9,absent", "7,7,7,7,9"),
        ("number", "7,8,krank,krank,krank,krank", "7,8"),
        ("number", "7,8,dont know,9,9,x", "7,8,dont know,9,9,x"),
        ("number", "7,8,idk,idk,idk,idk", "7,8,idk,idk,idk,idk"),
        ("number", "9,9,9,9,9,9", "9,9,9,9,9,9"),
        ("number", '"absent",,,,,', "absent"),
        ("text", "krank,krank,krank,krank,krank,krank", ""),
        ("text", "7,7,7,up,absent,absent", "7,7,7,up"),
        ("text", "7,7,up,up,up,up", "7,7,up,up,up,up"),
        ("text", "a,b,c,d,e,absent", "a,b,c,d,e,absent"),
    ],
)
def test_load_responses_placeholders_are_blank(answer_type, cells, expected, is_long):
    answers = {f"q{index}": text for index, text in enumerate(cells.split(","))}
    table = [{"item": item_id, "answer": text} for item_id, text in answers.items()]
    responses = dx.load_responses(build_typed_bank(answer_type), table if is_long else [answers])
    assert ",".join(responses.answers(0).values()) == expected


@pytest.mark.parametrize("answer_type", ["number", "text"])
@pytest.mark.parametrize("text", ["absent", "right angle"])
def test_format_typed_cell_keeps_repeated_answer(answer_type, text):
    bank = build_typed_bank(answer_type)
    cells = {item.id: format_typed_cell(item, text) for item in bank.items}
    assert dx.load_responses(bank, [cells]).answers(0) == dict.fromkeys(cells, text)


def test_score_responses_absent_student_has_no_diagnosis():
    bank = dx.load_bank("subtraction-typed")
    responses = dx.load_responses(bank, [{"name": "S1"} | {i.id: "absent" for i in bank.items}])
    (result,) = dx.score_responses(bank, responses)
    assert result.diagnosis is None
    assert responses.reading.examinees_without_answers == ("S1",)
    assert responses.reading.missing_values == (("absent", len(bank.items)),)
