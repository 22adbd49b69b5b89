"""The reader for QTI 1.2, as Canvas and Common Cartridge export it."""

import functools
from collections.abc import Collection, Iterator

from diagnose.formats.questions.documents import Element, get_child_text, get_tag
from diagnose.formats.questions.entries import QuestionEntry
from diagnose.formats.questions.qti1_scoring import Response, ResponseProcessor
from diagnose.formats.questions.records import (
    MULTIPLE_SELECTION_REASON,
    Interval,
    Question,
    ScoredAnswer,
    UnsupportedQuestionError,
    check_answer_count,
)
from diagnose.formats.questions.text_converter import TextConverter, convert_media

# fmt: off
_SUPPORTED_TYPES = frozenset((
    "", "multiple_choice_question", "true_false_question", "short_answer_question",
    "numerical_question",
))
_RESPONSE_TAGS = ("response_lid", "response_str", "response_num", "response_xy", "response_grp")
# fmt: on


def iter_qti1_entries(
    container: Element, shuffled_ids: Collection[str], topic: str = ""
) -> Iterator[QuestionEntry]:
    """Yield the questions in and below `container`.

    Args:
        container: A document's root, or an assessment, bank or section.
        shuffled_ids: The assessments whose Canvas settings shuffle their options.
        topic: The path of the enclosing titles.
    """
    read_question = functools.partial(_read_question, shuffled_ids=shuffled_ids)
    for element in container.iterchildren("item", "assessment", "objectbank", "section"):
        if element.tag == "item":
            item_topic = get_child_text(element, "itemmetadata/qmd_topic") or topic
            yield QuestionEntry(element.get("ident", ""), item_topic, element, read_question)
            continue
        title = element.get("title", "").strip() or _get_metadata(element, "bank_title")
        yield from iter_qti1_entries(element, shuffled_ids, "/".join(filter(None, [topic, title])))


def _get_metadata(element: Element, label: str) -> str:
    """Return the entry of one of an element's own metadata fields, or ""."""
    for container in element.iterchildren("qtimetadata", "itemmetadata"):
        for field in container.iter("qtimetadatafield"):
            if get_child_text(field, "fieldlabel") == label:
                return get_child_text(field, "fieldentry")
    return ""


def _read_question(
    item: Element, converter: TextConverter, shuffled_ids: Collection[str]
) -> Question:
    question_type = _get_metadata(item, "question_type")
    if question_type == "multiple_answers_question":
        raise UnsupportedQuestionError(MULTIPLE_SELECTION_REASON)
    if question_type not in _SUPPORTED_TYPES:
        raise UnsupportedQuestionError(f"its type is {question_type!r:.40}")
    presentation = item.find("presentation")
    responses = [] if presentation is None else list(presentation.iter(*_RESPONSE_TAGS))
    if presentation is None or len(responses) != 1:
        raise UnsupportedQuestionError(f"it takes {len(responses)} responses instead of one")
    response = responses[0]
    if response.get("rcardinality", "Single").lower() != "single":
        raise UnsupportedQuestionError(MULTIPLE_SELECTION_REASON)
    processor = ResponseProcessor(item)
    text = _convert_material(presentation, converter)
    answer_type, candidates = _list_candidates(response, question_type, processor, converter)
    feedback_elements = {element.get("ident"): element for element in item.iter("itemfeedback")}
    answers = []
    for answer_text, candidate in candidates:
        score, feedback_ids = processor.evaluate_response(candidate)
        elements = (feedback_elements[key] for key in feedback_ids if key in feedback_elements)
        texts = (_convert_material(element, converter, is_feedback=True) for element in elements)
        feedback = "\n".join(filter(None, texts))
        answers.append(ScoredAnswer(answer_text, score, feedback))
    if answer_type != "choice" and processor.evaluate_response(None).score > 0:
        raise UnsupportedQuestionError("it gives credit to answers that it does not list")
    is_shuffled = question_type != "true_false_question" and _is_shuffled(response, shuffled_ids)
    return Question(
        text,
        answer_type,
        answers,
        is_shuffled=is_shuffled,
        is_case_sensitive=processor.is_case_sensitive,
    )


def _is_shuffled(response: Element, shuffled_ids: Collection[str]) -> bool:
    """Return whether the question, or a Canvas quiz that may contain it, shuffles every option."""
    rendering = response.find("render_choice")
    if rendering is None or rendering.find(".//response_label[@rshuffle='No']") is not None:
        return False
    return rendering.get("shuffle", "").lower() == "yes" or any(
        parent.get("ident") in shuffled_ids if parent.tag == "assessment" else shuffled_ids
        for parent in response.iterancestors("assessment", "objectbank")
    )


def _list_candidates(
    response: Element, question_type: str, processor: ResponseProcessor, converter: TextConverter
) -> tuple[str, list[tuple[str, Response]]]:
    """Return the answer type, and each answer's text with the response that represents it."""
    if (choices := response.find(".//render_choice")) is not None:
        labels = list(choices.iter("response_label"))
        check_answer_count(len(labels))
        return "choice", [
            (_convert_material(label, converter), label.get("ident", "").strip())
            for label in labels
        ]
    if (blank := response.find(".//render_fib")) is None:
        raise UnsupportedQuestionError("it is neither a choice nor a blank to fill in")
    is_numeric = blank.get("fibtype", "String").lower() in ("integer", "decimal", "scientific")
    if is_numeric or question_type == "numerical_question" or response.tag == "response_num":
        intervals = _list_numeric_answers(processor)
        return "number", [(interval.format_answer(), interval) for interval in intervals]
    texts = processor.list_texts()
    check_answer_count(len(texts))
    return "text", [(text, text) for text in texts]


def _list_numeric_answers(processor: ResponseProcessor) -> list[Interval]:
    """Return the values and ranges. A listed range is closed, so an open bound is listed too."""
    intervals = processor.list_intervals()
    check_answer_count(len(intervals))
    excluded_bounds = [
        Interval(bound, bound)
        for interval in intervals
        if interval.low != interval.high
        for bound in interval
        if processor.evaluate_response(Interval(bound, bound)).score
        != processor.evaluate_response(interval).score
    ]
    return list(dict.fromkeys([*intervals, *excluded_bounds]))


def _convert_material(
    container: Element, converter: TextConverter, *, is_feedback: bool = False
) -> str:
    """Convert the material in `container`, except that of the options within it."""
    parts = []
    for element in container:
        tag = get_tag(element)
        if tag in ("mattext", "matemtext", "mat_formattedtext"):
            parts.append(_convert_mattext(element, converter, is_feedback=is_feedback))
        elif tag == "matimage" and not is_feedback:
            url = element.get("uri") or f"data:;base64,{element.text or ''}"
            parts.append(converter.convert_image(url, element.get("label", "")))
        elif tag in ("mataudio", "matvideo", "matapplet", "matapplication", "matref"):
            parts.append(convert_media(tag.removeprefix("mat"), is_feedback=is_feedback))
        elif tag not in ("response_label", "altmaterial"):
            parts.append(_convert_material(element, converter, is_feedback=is_feedback))
    return "\n".join(filter(None, parts))


def _convert_mattext(element: Element, converter: TextConverter, *, is_feedback: bool) -> str:
    if len(element):
        return converter.convert_element(element, is_feedback=is_feedback)
    if "html" in element.get("texttype", "").lower() or element.tag == "mat_formattedtext":
        return converter.convert_html(element.text or "", is_feedback=is_feedback)
    return (element.text or "").strip()
