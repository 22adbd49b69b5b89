"""The keys, feedback, ids and topics that each format's reader gives."""

import csv
import re
from collections import defaultdict
from decimal import Decimal

import pytest

import diagnose as dx
from diagnose.errors import BankError
from diagnose.formats.questions import collector
from diagnose.formats.questions.image_store import ImageStore
from diagnose.schema.answers import encode_answer
from tests.formats.questions.samples import (
    MOODLE_CHOICES,
    QTI1_CHOICES,
    QTI1_NUMBER,
    QTI1_TEXT,
    QTI3_CHOICES,
    QTI3_ENTRY,
    format_material,
    format_moodle_answer,
    format_moodle_question,
    format_moodle_quiz,
    format_qti1_item,
    format_qti1_quiz,
    format_qti3_item,
    format_rule,
)

RESPONSE = '<qti-variable identifier="R"/>'


def is_correct(item, answer):
    return item.options[encode_answer(item, answer)].correct


def format_branch(condition, score="1"):
    return (
        f"<qti-response-processing><qti-response-condition><qti-response-if>{condition}"
        f'<qti-set-outcome-value identifier="SCORE"><qti-base-value>{score}</qti-base-value>'
        "</qti-set-outcome-value></qti-response-if></qti-response-condition>"
        "</qti-response-processing>"
    )


def format_moodle_typed(question_type, *answers):
    return format_moodle_quiz(format_moodle_question("Q", "".join(answers), question_type))


def check_public_item(item, row):
    expected = row["correct"].split("|")
    if row["kind"] == "single":
        assert len(item.options) == int(row["options"])
        assert [str(n) for n, option in enumerate(item.options, 1) if option.correct] == expected
    elif row["kind"] == "short":
        assert [option.text for option in item.options if option.correct] == expected
    elif ":" in row["correct"]:
        value, tolerance = map(Decimal, row["correct"].split(":"))
        outcomes = [is_correct(item, str(value + step * tolerance)) for step in range(-2, 3)]
        assert outcomes == [False, True, True, True, False]
    else:
        assert all(is_correct(item, text.lstrip("<>=")) for text in expected)
        assert not is_correct(item, "1000")


def test_import_bank_public_samples(data_directory, monkeypatch):
    # expected.csv gives positions in the exported order, and ids as they were exported.
    monkeypatch.setattr(collector, "_reveals_answer", lambda _: False)
    monkeypatch.setattr(collector, "_shuffle_answers", lambda _, answers: answers)
    # The samples lack their image files.
    monkeypatch.setattr(ImageStore, "load_image", lambda *_: "")
    directory = data_directory / "question-formats"
    rows_by_file = defaultdict(list)
    for row in csv.DictReader((directory / "expected.csv").read_text().splitlines()):
        rows_by_file[row["file"]].append(row)
    imported_count = 0
    for name, rows in rows_by_file.items():
        try:
            loaded = dx.import_bank(directory / name)
            items, skipped = {item.id: item for item in loaded.bank.items}, loaded.skipped
        except BankError as error:
            items, skipped = {}, error.faults
        for row in rows:
            if "numeric_exact_match" in name:
                # These have no question_type, so expected.csv misses that they are numeric.
                assert is_correct(items[row["id"]], "1234")
            elif name.endswith("/moodle_multichoice.xml"):
                assert "bonjour.mp3" in skipped[-1].message
            elif row["kind"] in ("multi", "other") or row["correct"] == "not declared":
                assert row["id"] not in items
                assert row["id"] in {fault.item for fault in skipped}
            else:
                check_public_item(items[row["id"]], row)
                imported_count += 1
    assert imported_count == 34


@pytest.mark.parametrize(
    "rules",
    [
        format_rule("<varequal>y</varequal>"),
        format_rule("<varequal>x</varequal>", "0") + format_rule("<varequal>y</varequal>", "2.5"),
        format_rule("<not><or><varequal>x</varequal><varequal>z</varequal></or></not>"),
        format_rule("<varequal>y</varequal>", "") + format_rule("<varequal>y</varequal>"),
        format_rule("<varequal>y</varequal>", "SCORE.max") + format_rule("<other/>", "0"),
        format_rule("<varequal>y</varequal>", "1", action="Add")
        + format_rule("<varequal>z</varequal>", "2", action="Subtract"),
    ],
)
def test_import_qti1_choice_key(import_xml, rules):
    loaded = import_xml(format_qti1_quiz(format_qti1_item(rules)))
    (item,) = loaded.bank.items
    assert [(option.id, option.text, option.correct) for option in item.options] == [
        ("A", "x", False),
        ("B", "y", True),
        ("C", "z", False),
    ]
    assert (item.id, item.topic, loaded.notices) == ("q", "Quiz", ())


def test_import_qti1_feedback_is_specific_to_option(import_xml):
    rules = feedback = ""
    for key, condition in [("all", "<other/>"), ("x", "<varequal>x</varequal>")]:
        link = f'<displayfeedback linkrefid="{key}"/>'
        rules += format_rule(condition, "", 'continue="Yes"', extra=link)
        feedback += f'<itemfeedback ident="{key}">{format_material(f"On {key}")}</itemfeedback>'
    rules += format_rule("<varequal>y</varequal>")
    (item,) = import_xml(format_qti1_quiz(format_qti1_item(rules, extra=feedback))).bank.items
    assert [option.feedback for option in item.options] == ["On x", "", ""]


def test_import_qti1_open_bound(import_xml):
    rules = format_rule("<vargt>0</vargt><varlte>1</varlte>")
    (item,) = import_xml(format_qti1_quiz(format_qti1_item(rules, QTI1_NUMBER))).bank.items
    outcomes = [is_correct(item, text) for text in ("0", "0.001", "1", "1.001")]
    assert outcomes == [False, True, True, False]


@pytest.mark.parametrize("version", ["2", "3"])
def test_import_qti2_choice(import_xml, version):
    text = format_qti3_item()
    if version == "2":
        text = re.sub(r"-(\w)", lambda match: match[1].upper(), text.replace("qti-", ""))
    (item,) = import_xml(text).bank.items
    options = [dx.Option("A", "one", feedback="No."), dx.Option("B", "two", correct=True)]
    assert item == dx.Item("q", "Pick", options)


@pytest.mark.parametrize(
    "condition",
    [
        f'<qti-equal tolerance-mode="absolute" tolerance="1 2">{RESPONSE}'
        "<qti-correct/></qti-equal>",
        f'<qti-equal tolerance-mode="relative" tolerance="10 20">{RESPONSE}'
        "<qti-base-value>10</qti-base-value></qti-equal>",
        f"<qti-and><qti-gte>{RESPONSE}<qti-base-value>9</qti-base-value></qti-gte>"
        f"<qti-lte>{RESPONSE}<qti-base-value>12</qti-base-value></qti-lte></qti-and>",
    ],
)
def test_import_qti2_tolerance(import_xml, condition):
    text = format_qti3_item(QTI3_ENTRY, "10", "float", extra=format_branch(condition))
    (item,) = import_xml(text).bank.items
    assert item.text == "Type _____."
    outcomes = [is_correct(item, text) for text in ("8.9", "9", "10", "12", "12.1")]
    assert outcomes == [False, True, True, True, False]


def test_import_qti2_mapping(import_xml):
    entries = "".join(
        f'<qti-map-entry map-key="{key}" mapped-value="{value}"/>'
        for key, value in [("slope", 2), ("gradient", 2), ("angle", 1)]
    )
    mapping = f"<qti-mapping>{entries}</qti-mapping>"
    loaded = import_xml(format_qti3_item(QTI3_ENTRY, "slope", "string", mapping))
    outcomes = [is_correct(loaded.bank.items[0], text) for text in ("Slope", "gradient", "angle")]
    assert outcomes == [True, True, False]
    assert "partial credit" in loaded.losses[0].message


def test_import_moodle_first_match_wins(import_xml):
    answers = [
        format_moodle_answer("10", 100, "<tolerance>1</tolerance>"),
        format_moodle_answer("10.5", 0),
        format_moodle_answer("10", 0, "<tolerance>5</tolerance>"),
        format_moodle_answer("*", 0, "<feedback><text>Estimate first.</text></feedback>"),
    ]
    (item,) = import_xml(format_moodle_typed("numerical", *answers)).bank.items
    assert [is_correct(item, text) for text in ("10.5", "11", "12", "99")] == [1, 1, 0, 0]
    assert item.options[-1].feedback == "Estimate first."


def test_import_moodle_escaped_asterisk(import_xml):
    loaded = import_xml(format_moodle_typed("shortanswer", format_moodle_answer(r"a\*b<c", 100)))
    assert is_correct(loaded.bank.items[0], "a*b<c")


def test_import_moodle_ids_and_topics(import_xml):
    category = '<question type="category"><category><text>{}</text></category></question>'
    loaded = import_xml(
        format_moodle_quiz(
            category.format("$course$/top/Default for 7B/Add//subtract/Easy"),
            format_moodle_question("First", MOODLE_CHOICES + "<idnumber>n1</idnumber>"),
            format_moodle_question("Second"),
            format_moodle_question("Second"),
            format_moodle_question("Third", name="Q"),
            format_moodle_question("Fourth", name=""),
        )
    )
    assert [item.id for item in loaded.bank.items] == ["n1", "q", "Q-2", "q5"]
    assert loaded.bank.topics == ("Add/subtract/Easy",)
    assert "repeats" in loaded.skipped[0].message
    assert "renamed" in loaded.losses[0].message


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (format_qti1_item(format_rule("<varequal>w</varequal>")), "no correct answer"),
        (format_qti1_item(format_rule("<not><varequal>x</varequal></not>")), "several correct"),
        (format_qti1_item(response=QTI1_CHOICES * 2), "2 responses"),
        (format_qti1_item(format_rule("<vargte>3</vargte>"), QTI1_NUMBER), "only one bound"),
        (format_qti1_item(format_rule("<varequal>1e99999</varequal>"), QTI1_NUMBER), "number"),
        (format_qti1_item(format_rule("<varsubstring>a</varsubstring>"), QTI1_TEXT), "substring"),
        (
            format_qti1_item(format_rule("<not><varequal>a</varequal></not>"), QTI1_TEXT),
            "does not list",
        ),
        (format_qti3_item(QTI3_CHOICES).replace('"single"', '"multiple"'), "several selections"),
        (format_qti3_item(extra="<qti-template-declaration/>"), "template"),
        (format_qti3_item(extra='<qti-assessment-stimulus-ref href="a.xml"/>'), "passage"),
        (format_qti3_item("<math><apply/></math>" + QTI3_CHOICES), "<apply>"),
        (format_qti3_item("<b>" * 1500 + "</b>" * 1500 + QTI3_CHOICES), "too deeply"),
        (format_qti3_item("x" * 30_001 + QTI3_CHOICES), "30,000 characters"),
        (
            format_qti3_item(
                QTI3_ENTRY,
                "a",
                "string",
                extra=format_branch(f"<qti-pattern-match>{RESPONSE}</qti-pattern-match>"),
            ),
            "patternmatch",
        ),
        (format_moodle_typed("shortanswer", format_moodle_answer("fro*", 100)), "wildcard"),
        (format_moodle_typed("multichoice", format_moodle_answer("a", 100)), "1 option"),
        (format_moodle_typed("multichoice", MOODLE_CHOICES * 14), "28 answers"),
        (format_moodle_typed("essay"), "'essay'"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_import_bank_lists_reason(import_xml, text, reason):
    with pytest.raises(BankError, match=f"line 1, item 'q': not imported: .*{reason}"):
        import_xml(format_qti1_quiz(text) if text.startswith("<item") else text)


def test_load_bank_logs_skipped_questions(tmp_path, caplog):
    essay = format_moodle_question(question_type="essay", name="essay")
    (tmp_path / "a.xml").write_text(format_moodle_quiz(format_moodle_question(), *[essay] * 12))
    assert len(dx.load_bank(tmp_path / "a.xml").items) == 1
    assert "item 'essay': not imported" in caplog.text
    assert "and 2 more" in caplog.text
