"""Neither an imported item's id nor its options' order gives away the answer."""

import zipfile

import pytest

import diagnose as dx
from tests.formats.questions import samples


def format_moodle(text, flag="true", last="z"):
    answers = [samples.format_moodle_answer(t, 100 * (t == "y")) for t in ("x", "y", last)]
    body = f"<shuffleanswers>{flag}</shuffleanswers>{''.join(answers)}"
    return samples.format_moodle_quiz(samples.format_moodle_question(text, body))


def format_qti1(text, flag="Yes"):
    choices = samples.QTI1_CHOICES.replace("<render_choice", f'<render_choice shuffle="{flag}"')
    return samples.format_qti1_quiz(samples.format_qti1_item(response=choices, text=text))


def format_qti3(text, flag="true", fixed="false"):
    body = samples.QTI3_CHOICES.replace(
        "<qti-choice-interaction", f'<qti-choice-interaction shuffle="{flag}"'
    )
    body = body.replace("<qti-simple-choice", f'<qti-simple-choice fixed="{fixed}"', 1)
    return samples.format_qti3_item(f"<p>{text}</p>{body}")


def find_correct_ids(items):
    correct_options = [option for item in items for option in item.options if option.correct]
    assert {option.text for option in correct_options} in ({"y"}, {"two"})
    return {option.id for option in correct_options}


@pytest.mark.parametrize(
    ("format_quiz", "arguments", "expected_ids"),
    [
        (format_moodle, {}, "ABC"),
        (format_moodle, {"flag": "0"}, "B"),
        (format_moodle, {"last": "None of the above"}, "B"),
        (format_qti1, {}, "ABC"),
        (format_qti1, {"flag": "No"}, "B"),
        (format_qti3, {}, "AB"),
        (format_qti3, {"flag": "false"}, "B"),
        (format_qti3, {"fixed": "true"}, "B"),
    ],
)
def test_import_shuffles_if_platform_does(import_xml, format_quiz, arguments, expected_ids):
    quizzes = [format_quiz(f"Question {number}", **arguments) for number in range(12)]
    items = [import_xml(quiz).bank.items[0] for quiz in quizzes]
    assert find_correct_ids(items) == set(expected_ids)
    assert [import_xml(quiz).bank.items[0] for quiz in quizzes] == items


@pytest.mark.parametrize(
    ("quiz_id", "flag", "expected_ids"),
    [("g", "true", "ABC"), ("g", "false", "B"), ("h", "true", "B")],
)
def test_import_canvas_shuffle_setting(tmp_path, quiz_id, flag, expected_ids):
    items = [samples.format_qti1_item(text=f"Question {n}", item_id=f"q{n}") for n in range(12)]
    quiz = samples.format_qti1_quiz(*items).replace("<assessment", '<assessment ident="g"')
    settings = f'<quiz identifier="{quiz_id}"><shuffle_answers>{flag}</shuffle_answers></quiz>'
    with zipfile.ZipFile(tmp_path / "quiz.zip", "w") as package:
        package.writestr("g/g.xml", quiz)
        package.writestr(f"{quiz_id}/assessment_meta.xml", settings)
    assert find_correct_ids(dx.load_bank(tmp_path / "quiz.zip").items) == set(expected_ids)


@pytest.mark.parametrize(
    ("name", "correct", "wrong", "expected_id"),
    [
        ("Capital (Paris)", "Paris", "Lyon", "q1"),
        ("3+4=7", "7", "12", "q1"),
        ("Paris or Lyon", "Paris", "Lyon", "Paris or Lyon"),
        ("Comparison", "Paris", "Lyon", "Comparison"),
        ("Sums 7", "7", "12", "Sums 7"),
    ],
)
def test_import_replaces_id_that_gives_answer(import_xml, name, correct, wrong, expected_id):
    body = samples.format_moodle_answer(correct, 100) + samples.format_moodle_answer(wrong, 0)
    loaded = import_xml(
        samples.format_moodle_quiz(samples.format_moodle_question("Q", body, name=name))
    )
    assert loaded.bank.items[0].id == expected_id
    assert bool(loaded.losses) == (expected_id != name)
