"""Typed items in a bank's sheets."""

import csv

import pytest

import diagnose as dx
from diagnose.errors import BankError


def list_answers(item):
    return [(option.listed_answer, option.correct, option.keys) for option in item.options[:-1]]


def test_load_bank_fraction_arithmetic(data_directory):
    path = data_directory / "fraction-arithmetic" / "bank.csv"
    rows = list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
    bank = dx.load_bank(path)
    assert {item.answer_type for item in bank.items} == {"number"}
    assert [
        (item.id, text, is_correct, ";".join(keys))
        for item in bank.items
        for text, is_correct, keys in list_answers(item)
    ] == [(row["item"], row["text"], row["correct"] == "yes", row["hypothesis"]) for row in rows]


def test_load_bank_mixed_answer_types(load_sheets):
    bank = load_sheets(
        "item,question,Answer Type,text,correct,hypothesis\n"
        "q1,Add,Number,5/6,yes,\n,,,2/5,,across\n"
        "q2,Name,text,none,yes,\n"
        "q3,Pick,,x,yes,\n,,,y,,across\n"
    )
    assert [item.answer_type for item in bank.items] == ["number", "text", "choice"]
    assert list_answers(bank.items[0]) == [("5/6", True, ()), ("2/5", False, ("across",))]
    assert list_answers(bank.items[1]) == [("none", True, ())]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("2/5,5/6,B", [("2/5", False, ("m",)), ("5/6", True, ())]),
        ("2/5,5/6,5/6", [("2/5", False, ("m",)), ("5/6", True, ())]),
        ("2/5,,5/6", [("2/5", False, ("m",)), ("5/6", True, ())]),
        ("2/4,,1/2", [("2/4", False, ("m",)), ("1/2", True, ())]),
        ("7,,1", [("7", False, ("m",)), ("1", True, ())]),
    ],
)
def test_load_bank_typed_question_rows(load_sheets, cells, expected):
    bank = load_sheets(f"question,answer type,A,B,correct,misconception A\nAdd,number,{cells},m")
    assert list_answers(bank.items[0]) == expected


def test_load_bank_typed_correct_answer_only(load_sheets):
    bank = load_sheets("question,answer type,answer\nAdd,number,5/6\nName,text,Paris")
    assert [list_answers(item) for item in bank.items] == [
        [("5/6", True, ())],
        [("Paris", True, ())],
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("q,numbr,1,yes,", "row 2, column 'answer_type'.*did you mean 'number'"),
        ("q,number,1,yes,\nq,text,2,,m", "row 3, column 'answer_type'.*row 2.* gives"),
        ("q,number,1,yes,\nq,,two,,m", "row 3.*'two' is not a number"),
        ("q,text,x,yes,\nq,,,,m", "row 3, column 'text'.*blank"),
    ],
)
def test_load_bank_typed_faults(load_sheets, rows, message):
    with pytest.raises(BankError, match=message):
        load_sheets(f"item,answer_type,text,correct,hypothesis\n{rows}")
