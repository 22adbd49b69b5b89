"""The reader for Moodle XML."""

import posixpath
import re
from collections.abc import Iterator

from diagnose.formats.questions.documents import Element, get_child_text
from diagnose.formats.questions.entries import QuestionEntry
from diagnose.formats.questions.records import (
    MULTIPLE_SELECTION_REASON,
    Interval,
    Question,
    ScoredAnswer,
    UnsupportedQuestionError,
    check_answer_count,
    parse_decimal,
)
from diagnose.formats.questions.text_converter import TextConverter

_DEFAULT_CATEGORY_PATTERN = re.compile(r"\$\w+\$|top|Default for .*")
_CATEGORY_SEPARATOR_PATTERN = re.compile(r"(?<!/)/(?!/)")
_WILDCARD_PATTERN = re.compile(r"(?<!\\)\*")
_MARKDOWN_IMAGE_PATTERN = re.compile(r"!\[([^\[\]]*)\]\(([^()\s]*)\)")
_ANY_ANSWER = "*"


def iter_moodle_entries(root: Element) -> Iterator[QuestionEntry]:
    """Yield the questions of a `<quiz>`. The id is the ID number, or else the question's name."""
    topic = ""
    for element in root.iterchildren("question"):
        if element.get("type") == "category":
            topic = _format_topic(get_child_text(element, "category/text"))
        else:
            item_id = get_child_text(element, "idnumber") or get_child_text(element, "name/text")
            yield QuestionEntry(item_id, topic, element, _read_question)


def _format_topic(category_path: str) -> str:
    """Return a category's path without the levels that Moodle creates. `//` is a literal slash."""
    names = (name.strip() for name in _CATEGORY_SEPARATOR_PATTERN.split(category_path))
    kept_names = [name for name in names if name and not _DEFAULT_CATEGORY_PATTERN.fullmatch(name)]
    return "/".join(kept_names).replace("//", "/")


def _read_question(element: Element, converter: TextConverter) -> Question:
    question_type = element.get("type", "")
    if question_type not in ("multichoice", "truefalse", "shortanswer", "numerical"):
        raise UnsupportedQuestionError(f"its type is {question_type!r:.40}")
    if get_child_text(element, "single").lower() in ("false", "0"):
        raise UnsupportedQuestionError(MULTIPLE_SELECTION_REASON)
    answer_elements = element.findall("answer")
    check_answer_count(len(answer_elements))
    text = _convert_field(element.find("questiontext"), converter)
    if image_name := get_child_text(element, "image"):
        # Moodle 1.9 has one image for a question, outside its text.
        converter.embedded_files = {"image": get_child_text(element, "image_base64")}
        url = "image" if converter.embedded_files["image"] else image_name
        text += "\n" + converter.convert_image(url, posixpath.basename(image_name))
    if question_type in ("shortanswer", "numerical"):
        return _read_typed_question(element, text, converter)
    answers = []
    for answer in answer_elements:
        answer_text = _convert_field(answer, converter)
        if question_type == "truefalse":
            answer_text = answer_text.capitalize()
        answers.append(_score_answer(answer, answer_text, converter))
    has_shuffling = get_child_text(element, "shuffleanswers").lower() in ("true", "1")
    is_shuffled = has_shuffling and question_type == "multichoice"
    return Question(text, "choice", answers, is_shuffled=is_shuffled)


def _read_typed_question(element: Element, text: str, converter: TextConverter) -> Question:
    """Read a short-answer or numerical question. In Moodle, the first answer that matches wins."""
    is_numeric = element.get("type") == "numerical"
    if element.find("units/unit") is not None:
        converter.notices.append("its units are left out; the student types only the number")
    answers = []
    intervals: list[Interval] = []
    other_feedback = ""
    for answer_element in element.iterchildren("answer"):
        answer = _score_answer(answer_element, get_child_text(answer_element, "text"), converter)
        if _WILDCARD_PATTERN.search(answer.text):
            if answer.score >= 100:
                raise UnsupportedQuestionError(f"its answer {answer.text!r:.40} has a wildcard")
            if answer.text == _ANY_ANSWER:
                other_feedback = answer.feedback
                break
            converter.notices.append(f"the wildcard answer {answer.text!r:.40} is left out")
        elif is_numeric:
            answer_text, interval = _read_tolerance(answer_element)
            if not any(earlier.contains_interval(interval) for earlier in intervals):
                intervals.append(interval)
                answers.append(answer._replace(text=answer_text))
        else:
            answers.append(answer._replace(text=answer.text.replace("\\*", "*")))
    answer_type = "number" if is_numeric else "text"
    is_case_sensitive = get_child_text(element, "usecase") == "1"
    return Question(text, answer_type, answers, other_feedback, is_case_sensitive=is_case_sensitive)


def _read_tolerance(answer: Element) -> tuple[str, Interval]:
    """Return a numerical answer as it is listed, and the values that it covers."""
    value = parse_decimal(get_child_text(answer, "text"))
    tolerance = abs(parse_decimal(get_child_text(answer, "tolerance") or "0"))
    text = f"{value} ± {tolerance}" if tolerance else str(value)
    return text, Interval(value - tolerance, value + tolerance)


def _score_answer(answer: Element, text: str, converter: TextConverter) -> ScoredAnswer:
    feedback = _convert_field(answer.find("feedback"), converter, is_feedback=True)
    return ScoredAnswer(text, parse_decimal(answer.get("fraction", "0")), feedback)


def _convert_field(
    field: Element | None, converter: TextConverter, *, is_feedback: bool = False
) -> str:
    """Convert an element that has a `format`, a `<text>` and the files that the text names."""
    if field is None:
        return ""
    text_element = field.find("text")
    if text_element is None:
        return ""
    converter.embedded_files = {
        posixpath.join(file.get("path", "/"), file.get("name", "")).lstrip("/"): file.text or ""
        for file in field.iterchildren("file")
    }
    if len(text_element):
        return converter.convert_element(text_element, is_feedback=is_feedback)
    text = (text_element.text or "").strip()
    text_format = field.get("format", "html")
    if text_format == "plain_text":
        return text
    if text_format != "html":
        text = text.replace("\n", "<br>")
    if text_format == "markdown":
        text = _MARKDOWN_IMAGE_PATTERN.sub(r'<img alt="\1" src="\2">', text)
    return converter.convert_html(text, is_feedback=is_feedback)
