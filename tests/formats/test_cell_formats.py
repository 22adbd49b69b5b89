"""Cells whose stored value differs from the text that their author entered."""

import datetime
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter

import diagnose as dx
from diagnose.errors import BankError
from diagnose.formats.tabular.reader import read_sheets
from tests.formats.samples import write_file, write_workbook

CASES = Path(__file__).parent / "cases"


def read_rows(path):
    (sheet,) = read_sheets(path, lambda text: text == "name")
    return [[sheet.strings[index] for index in row] for row in sheet.cells.tolist()]


def test_load_bank_error_cell_is_named():
    with pytest.raises(BankError, match="row 2, column 'misconception B'.*#REF!"):
        dx.load_bank(CASES / "banks/error-cell.xlsx")


def test_load_bank_superscript_and_fraction_load_as_displayed():
    item = dx.load_bank(CASES / "banks/superscript.xlsx").items[0]
    assert (item.text, item.options[3].text) == ("What is 10³?", "1 1/3")


def test_read_sheets_shared_rich_text_and_number_formats(tmp_path):
    numbers = [
        (5 / 12, "# ?/?", "5/12"),
        (-7 / 3, "# ??/??", "-2 1/3"),
        (7 / 3, "?/?", "7/3"),
        (0.5, "# ?/8", "4/8"),
        (2, "# ?/?", "2"),
        (0.125, "0%", "12.5%"),
        (0.5, "0.00", "0.50"),
        (0.125, "0.0", "0.125"),
        (1500, "#,##0", "1500"),
        (-5, '"£"#,##0.00;[Red]\\-"£"#,##0.00', "-£5.00"),
        (2.5, "#,##0.00\\ [$€-407]", "2.50 €"),
        (3, '_-"$"* #,##0.00_-;\\-"$"* #,##0.00_-', "$3.00"),
        (12, '0" cm"', "12 cm"),
        (1500, "0.00E+00", "1500"),
    ]
    runs = [("2", 2, "H₂O"), ("-1", 1, "H⁻¹O"), ("x+1", 1, "H^(x+1)O"), ("th", 1, "HthO")]
    with xlsxwriter.Workbook(tmp_path / "formats.xlsx") as workbook:
        worksheet = workbook.add_worksheet()
        worksheet.write(0, 0, "name")
        for row, (value, code, _) in enumerate(numbers, 1):
            worksheet.write(row, 0, value, workbook.add_format({"num_format": code}))
        for row, (text, script, _) in enumerate(runs, 1 + len(numbers)):
            font = workbook.add_format({"font_script": script})
            worksheet.write_rich_string(row, 0, "H", font, text, "O")
    assert read_rows(tmp_path / "formats.xlsx") == [[text] for *_, text in numbers + runs]


def test_load_responses_date_and_error_cells_are_not_scored(tmp_path):
    bank = dx.load_bank("fraction-arithmetic")
    answers = [datetime.date(2027, 3, 5), "#DIV/0!", "3/5", "1/2", "2/3"]
    path = write_workbook(tmp_path, Answers=[[bank.items[0].id], *([text] for text in answers)])
    responses = dx.load_responses(bank, path)
    assert [cell.row for cell in responses.reading.omitted_cells] == [2, 3]
    assert responses.answers(0) == responses.answers(1) == {}


def test_read_sheets_tsv_field_may_start_with_quotation_mark(tmp_path):
    text = 'name\tnote\n"Half" of 6\t"a ""b""\nc"\n"open\t5 cm\n'
    expected = [['"Half" of 6', 'a "b"\nc'], ['"open', "5 cm"]]
    assert read_rows(write_file(tmp_path, text, "table.tsv")) == expected


def test_load_responses_pandas_missing_values_are_blank():
    bank = dx.load_bank(CASES / "bank.csv")
    frame = pd.DataFrame({"name": ["S1", pd.NA], "Q1": [pd.NaT, "A"]})
    responses = dx.load_responses(bank, frame)
    assert (responses.examinees, responses.answers(0)) == (("S1", "2"), {})
    frame = pd.DataFrame({"name": ["S1", pd.NA], "item": ["Q1", "Q2"], "answer": ["A", "B"]})
    with pytest.raises(dx.errors.AnswerError, match="row 2.*names no student"):
        dx.load_responses(bank, frame)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("1,490", "a"),
        ("1 490", "a"),
        ("1.490", None),
        ("０．７５", "b"),
        ("0.5", None),
        ("2/6", None),
    ],
)
def test_load_responses_number_notations(cell, expected):
    texts = {"a": "1490", "b": "0.75", "c": "1/2", "d": "1/3"}
    options = [dx.Option(key, text, correct=key == "a") for key, text in texts.items()]
    responses = dx.load_responses(
        dx.Bank([dx.Item("q", options=options)]), {"q": [cell, "1/2", "1/3"]}
    )
    assert responses.answers(0).get("q") == expected


def test_load_bank_cost_with_currency(load_sheets):
    assert load_sheets("item,A,B,correct,cost\nq,1,2,A,£1.50").items[0].cost == 1.5
