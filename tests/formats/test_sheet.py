"""The table reader: CSV dialects, workbooks and size limits."""

import datetime
import re
import zipfile

import numpy as np
import openpyxl
import pytest

import diagnose as dx
from diagnose.errors import BankError
from diagnose.formats.banks.sheets import MAX_BANK_CELL_COUNT
from diagnose.formats.input_files import MAX_FILE_BYTES
from diagnose.formats.tabular.sheet import factorize_indices
from diagnose.formats.tabular.sheet_builder import build_sheet
from tests.formats import samples
from tests.formats.samples import OPTION_ROWS, format_csv, parse_csv, write_file, write_workbook

DIALECTS = {
    "semicolons": lambda rows: format_csv(rows, delimiter=";"),
    "tabs": lambda rows: format_csv(rows, delimiter="\t"),
    "byte-order mark": lambda rows: "\ufeff" + format_csv(rows),
    "bare carriage returns": lambda rows: format_csv(rows, lineterminator="\r", quoting=1),
    "padded cells": lambda rows: format_csv([[f" {cell}\xa0" for cell in row] for row in rows]),
    "title rows": lambda rows: format_csv([["Quiz, week 3"], ["Topic", "Sums"], [], *rows]),
    "separator line": lambda rows: "sep=;\n" + format_csv(rows, delimiter=";"),
    "empty rows": lambda rows: format_csv([rows[0], [], ["", ""], *rows[1:], [" "]]),
    "empty columns": lambda rows: format_csv([["", row[0], "", *row[1:], ""] for row in rows]),
    "trimmed rows": lambda rows: re.sub(r",+\r", "\r", format_csv(rows)),
    "a column of notes": lambda rows: format_csv(
        [[*row, "seen twice" if index else "remarks"] for index, row in enumerate(rows)]
    ),
    "decimal commas": lambda rows: format_csv(
        [[re.sub(r"^(\d)\.(\d+)$", r"\1,\2", cell) for cell in row] for row in rows], delimiter=";"
    ),
}


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    "layout",
    ["OPTION_ROWS", "QUESTION_ROWS", "EEDI", "INVENTORY_KEY", "PROBABILITY_TABLE", "QMATRIX"],
)
def test_load_bank_csv_dialects(tmp_path, layout, dialect):
    sheet = getattr(samples, layout)
    model = "dina" if layout == "QMATRIX" else None
    expected = dx.load_bank(write_file(tmp_path, sheet), model=model)
    assert (
        dx.load_bank(write_file(tmp_path, DIALECTS[dialect](parse_csv(sheet))), model=model)
        == expected
    )


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    "sheet", [samples.WIDE_RESPONSES, samples.LONG_RESPONSES], ids=["wide", "long"]
)
def test_load_responses_csv_dialects(tmp_path, sheet, dialect):
    bank = dx.load_bank(write_file(tmp_path, OPTION_ROWS))
    responses = dx.load_responses(
        bank, write_file(tmp_path, DIALECTS[dialect](parse_csv(sheet)), "a.csv")
    )
    assert responses.examinees == ("Pupil 01", "Pupil 02")
    assert list(responses.answers(0).items()) == [("q2", "B"), ("q1", "A")]
    assert responses.answers(1) == {"q1": "C"}


def test_load_bank_fault_has_spreadsheet_row_number(tmp_path):
    sheet = 'Title\n\nitem,question,option,correct,hypothesis\nq1,"Two\nlines",a,yes,\n\nq1,,b,eh,m'
    for path in write_file(tmp_path, sheet), write_workbook(tmp_path, Quiz=sheet):
        with pytest.raises(BankError, match=r"bank\.\w+, (sheet 'Quiz', )?row 6, column 'correct'"):
            dx.load_bank(path)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (OPTION_ROWS.encode("cp1252"), "b.csv", "not UTF-8; save it again"),
        (OPTION_ROWS.encode("utf-16"), "b.txt", "not UTF-8; save it again"),
        ("", "b.csv", "the file is empty"),
        ("item,option,correct\n", "b.csv", "no rows under the headings"),
        ('item,option\nq1,a\nq1,"b\nq2,a\n', "b.csv", "row 3: .* quotation mark"),
        ("item,option,text\nq1,a,one, two\n", "b.csv", "row 2, column 4: 'two' has no heading"),
        ("item,option,Option\nq1,a,b\n", "b.csv", "the heading is used twice"),
        ("apples,pears\nred,green\n", "b.csv", "row 1: these headings match no bank layout"),
        (OPTION_ROWS, "b.xlsx", "cannot read it as a workbook"),
        (OPTION_ROWS, "b.ods", "save it as .xlsx or CSV"),
    ],
)
def test_load_bank_unreadable_file(tmp_path, content, name, message):
    with pytest.raises(BankError, match=message):
        dx.load_bank(write_file(tmp_path, content, name))


def test_load_bank_date_cell(tmp_path):
    rows = parse_csv(OPTION_ROWS)
    rows[2][3] = datetime.date(2024, 2, 5)
    with pytest.raises(BankError, match="row 3, column 'text'.*date or time 2024-02-05"):
        dx.load_bank(write_workbook(tmp_path, Quiz=rows))


def test_load_bank_file_size_limit(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(BankError, match="limit of 250 MB"):
        dx.load_bank(tmp_path / "big.csv")


def test_load_bank_cell_limit_counts_padding(tmp_path):
    with pytest.raises(BankError, match=f"limit of {MAX_BANK_CELL_COUNT:,} cells"):
        dx.load_bank(write_file(tmp_path, "item" + ",h" * 5000 + "\nq" * 1000))


def rewrite_worksheet(path, transform):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["xl/worksheets/sheet1.xml"] = transform(members["xl/worksheets/sheet1.xml"])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def append_row_xml(path, row):
    return rewrite_worksheet(path, lambda xml: xml.replace(b"</sheetData>", row + b"</sheetData>"))


def test_workbook_uncompressed_size_limit(tmp_path):
    with pytest.raises(BankError, match="uncompressed workbook exceeds the limit"):
        dx.load_bank(append_row_xml(write_workbook(tmp_path, Quiz=OPTION_ROWS), b" " * 100_000_000))


@pytest.mark.parametrize(
    "cells",
    [b'<c r="XFD1048576"><v>1</v></c>', b"<c><v>1</v></c>" * 16000],
    ids=["referenced", "unreferenced"],
)
def test_workbook_range_limit(tmp_path, cells):
    path = append_row_xml(
        write_workbook(tmp_path, Quiz=OPTION_ROWS), b'<row r="1048576">' + cells + b"</row>"
    )
    with pytest.raises(BankError, match="span .* cells"):
        dx.load_bank(path)


def test_workbook_range_ignores_styles_and_declared_dimension(tmp_path):
    styled_empty_row = b'<row r="1048576"><c r="XFD1048576" s="0"/></row>'
    path = append_row_xml(write_workbook(tmp_path, Quiz=OPTION_ROWS), styled_empty_row)
    rewrite_worksheet(path, lambda xml: re.sub(rb'ref="A1:\w+"', b'ref="A1:XFD1048576"', xml))
    assert dx.load_bank(path) == dx.load_bank(write_file(tmp_path, OPTION_ROWS))


def test_workbook_skips_hidden_worksheets(tmp_path):
    path = write_workbook(tmp_path, Old=samples.EEDI, New=OPTION_ROWS)
    workbook = openpyxl.load_workbook(path)
    workbook["Old"].sheet_state = "hidden"
    workbook.save(path)
    assert [item.id for item in dx.load_bank(path).items] == ["q1", "q2"]


def test_workbook_fills_merged_cells(tmp_path):
    sheet = "item,option,correct,hypothesis\nq,a,1,\n,b,0,m\n,c,0,\n"
    path = write_workbook(tmp_path, Quiz=sheet)
    workbook = openpyxl.load_workbook(path)
    workbook["Quiz"].merge_cells("D3:D4")
    workbook.save(path)
    assert [option.keys for option in dx.load_bank(path).items[0].options] == [(), ("m",), ("m",)]


def test_workbook_restores_percentages(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.title = "Notes"
    sheet = workbook.create_sheet("Questions")
    sheet.append(["question", "A", "B", "C", "D", "correct", "misconception B"])
    sheet.append(["What is a half?", 0.5, 0.07, 0.125, 0.5, "A", "m"])
    number_formats = {"B2": "0%", "C2": "0.00%", "D2": "0.0%", "F2": "0%", "Z9": "0%"}
    for reference, number_format in number_formats.items():
        sheet[reference].number_format = number_format
    path = tmp_path / "bank.xlsx"
    workbook.save(path)
    options = dx.load_bank(path).items[0].options
    assert [option.text for option in options] == ["50%", "7%", "12.5%", "0.5"]


def test_build_sheet_pads_ragged_rows_across_batches():
    rows = [["a", "b"], *([str(number)] for number in range(600)), [], ["x", "y", "z"]]
    sheet = build_sheet("table", rows)
    assert sheet.get_texts(0) == [*map(str, range(600)), "x"]
    assert sheet.get_texts(2) == [""] * 600 + ["z"]
    assert sheet.row_numbers[-2] == 603


@pytest.mark.parametrize("values", [[], [0], [3, 1, 3, 0], [900, 7, 900]])
def test_factorize_indices_equals_unique(values):
    indices = np.array(values, np.int32)
    np.testing.assert_equal(factorize_indices(indices), np.unique(indices, return_inverse=True))
