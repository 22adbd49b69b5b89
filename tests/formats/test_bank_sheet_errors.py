"""The faults that are reported for invalid bank sheets."""

import pytest

from diagnose.errors import BankError
from tests.formats.samples import (
    EEDI,
    EEDI_NAMES,
    OPTION_ROWS,
    PROBABILITY_TABLE,
    QMATRIX,
    QUESTION_ROWS,
    QUESTIONS_WITHOUT_KEYS,
)


def test_load_bank_reports_all_faults_with_locations(load_sheets):
    with pytest.raises(BankError) as exception_info:
        load_sheets(
            "item,option,correct,hypothesis,cost\nq1,a,maybe,,\nq1,b,,m,\nq2,a,,m,\nq2,b,,,\n"
            "q3,a,yes,,0\nq3,b,,,\nq4,a,yes,,\nq4,a,,,\nq5,a,yes,,\n,,,,soon\n"
        )
    assert {fault.location.split(", ", 1)[1] for fault in exception_info.value.faults} == {
        "row 2, column 'correct'",
        "row 4, column 'correct'",
        "row 6, column 'cost'",
        "row 9, column 'option'",
        "row 11, column 'option'",
        "row 11, column 'cost'",
    }


@pytest.mark.parametrize(
    ("sheets", "model", "message"),
    [
        ([OPTION_ROWS.replace("topic", "topik")], None, "column 'topik'.*did you mean 'topic'"),
        ([QUESTION_ROWS.replace("ception B", "cepton B")], None, "did you mean 'misconceptionb'"),
        ([QUESTION_ROWS.replace("ception B", "ception behind option B")], None, "'misconceptionb'"),
        ([QUESTION_ROWS.replace("q2", "q1")], None, "row 3.*the same id"),
        ([QUESTION_ROWS.replace(",B,across", ",E,across")], None, "row 3.*no option 'E'"),
        ([QUESTION_ROWS.replace("2/5", "")], None, "row 2.*option B has no text"),
        ([QUESTION_ROWS.replace("2/5", "#NAME?")], None, "column 'B'.*spreadsheet error"),
        (
            [OPTION_ROWS.replace("1.5", "2", 1)],
            None,
            "row 3, column 'cost'.*row 2, column 'cost' gives 2",
        ),
        ([OPTION_ROWS.replace("1.5", '"1,500"')], None, "decimals or thousands"),
        ([EEDI.replace("143.0", '"2,142"')], None, "one id or several"),
        (
            [EEDI, EEDI_NAMES.replace("143", "1433")],
            None,
            "additional1.csv, row 3.*did you mean '143'",
        ),
        ([EEDI_NAMES], None, "lists no items"),
        ([QUESTIONS_WITHOUT_KEYS, "misconception,options\nm,1b 3a\n"], None, "row 2.*no item '3'"),
        (
            [QUESTIONS_WITHOUT_KEYS, "misconception,options\nm,1e\n"],
            None,
            "no option of item 'q1' called 'e'",
        ),
        (
            [QUESTIONS_WITHOUT_KEYS, 'misconception,options\nm,"1b, 2"\n'],
            None,
            "an item and an option.* got '2'",
        ),
        (["question,option 1,option 2,correct,misconception 1\nQ?,2,1,1,m\n"], None, "its text"),
        (["question,A,B,correct,misconception\nQ?,x,y,A,m\n"], None, "keyed to no option"),
        (
            [PROBABILITY_TABLE.replace("0.5", "5")],
            None,
            "row 3, column '01'.*expected a probability",
        ),
        ([PROBABILITY_TABLE, "profile,prior\n00,0\n"], None, "prior must be positive, got '0'"),
        (
            [PROBABILITY_TABLE, "profile,prior\n111,1\n"],
            None,
            "no hypothesis in the bank called '111'",
        ),
        ([PROBABILITY_TABLE], "dina", "row 2, column '00'.*neither yes nor no"),
        (["item,option,x,y\nq,a,0.5,0.5\nq,b,0.5,0.7\n"], None, "row 2, column 'y'.*sums to 1.2"),
        ([QMATRIX, "profile,prior\n012,1\n"], "dina", "expected a profile .* got '012'"),
        ([QMATRIX, "profile,prior\n010,\n"], "dina", "non-negative number .* got an empty cell"),
        ([QMATRIX, "item,guess,slip\ni1,,0.1\n"], "dina", "column 'guess'.*an empty cell"),
        ([OPTION_ROWS, "item,guess\nq1,0.1\n"], None, "guess and slip require"),
        ([OPTION_ROWS], "dina", "use mcdina"),
        ([PROBABILITY_TABLE], "co-occurring", "a table bank, which co-occurring does not fit"),
        ([QMATRIX], "dyna", "did you mean 'dina'"),
    ],
)
def test_load_bank_invalid_sheets(load_sheets, sheets, model, message):
    with pytest.raises(BankError, match=message):
        load_sheets(*sheets, model=model)


@pytest.mark.parametrize(
    "row",
    [
        "1/2+1/3,05-Jun,02-May",
        "What part is shaded?,Jan-52,1",
        "What fraction of a week is 5 days?,5/7/2027,1",
        "Welcher Anteil?,05. Jun,13/40",
    ],
)
def test_load_bank_rejects_fractions_converted_to_dates(load_sheets, row):
    with pytest.raises(BankError, match="row 2, column 'A'.*format the column as text"):
        load_sheets(f"question,A,B,correct,misconception B\n{row},A,across\n")


@pytest.mark.parametrize(
    "row",
    [
        "Which date is a week after 29 May?,05-Jun,04-Jun",
        "Half of the term (1/2) ends on,5 May,6 May",
        "D-Day was on,06/06/1944,05/06/1944",
        "Kiedy?,1944-06-06,1944-06-05",
        "Arbeiterfest,1. Mai,2. Mai",
    ],
)
def test_load_bank_keeps_dates_that_are_answers(load_sheets, row):
    bank = load_sheets(f"question,A,B,correct,misconception B\n{row},A,across\n")
    assert [option.text for option in bank.items[0].options] == row.split(",")[1:]


LISTED_KEYS = (
    "item,option,correct,misconception,name\n,,,{},Adds\n,,,{},Flips\n"
    "q1,a,yes,,\nq1,b,,proposal-1,\nq1,c,,{},\n"
)


def test_load_bank_conflict_names_both_files(load_sheets):
    sheet = LISTED_KEYS.format("proposal-1", "proposal-2", "proposal-2")
    message = r"additional1.csv, row 2, column 'name': \S+, row 2, column 'name' gives 'Adds'"
    with pytest.raises(BankError, match=message) as exception_info:
        load_sheets(sheet, "misconception,name\nproposal-1,Sums\n")
    assert str(exception_info.value).count("additional1.csv") == 1


def test_load_bank_id_renamed_only_in_leading_rows(load_sheets):
    message = "row 2, column 'misconception'.*keyed to 'adds'.*proposal-1.*To rename an id"
    with pytest.raises(BankError, match=message):
        load_sheets(LISTED_KEYS.format("adds", "proposal-2", "proposal-2"))


@pytest.mark.parametrize(
    ("subject_ids", "additional_sheets"),
    [
        (("proposal-1", "unused", ""), []),
        (("proposal-1", "no-pattern", "unlisted"), []),
        (("proposal-1", "flips", "unlisted"), ["misconception,options\nflips,q1:b\n"]),
    ],
)
def test_load_bank_leading_rows_superset_or_subset(load_sheets, subject_ids, additional_sheets):
    bank = load_sheets(LISTED_KEYS.format(*subject_ids), *additional_sheets)
    assert bank.subjects["proposal-1"].name == "Adds"
