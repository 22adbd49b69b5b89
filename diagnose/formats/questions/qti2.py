"""The reader for QTI 2.1, 2.2 and 3.0 items, which differ here only in their tags' spelling."""

from collections.abc import Callable
from decimal import Decimal

from diagnose.formats.questions.documents import Element, get_attribute, get_tag
from diagnose.formats.questions.qti2_scoring import AnswerKey
from diagnose.formats.questions.records import (
    MULTIPLE_SELECTION_REASON,
    Question,
    ScoredAnswer,
    UnsupportedQuestionError,
    check_answer_count,
    parse_decimal,
)
from diagnose.formats.questions.text_converter import BLANK, TextConverter

_TRUE_VALUES = ("true", "1")
_CHOICE_TAGS = frozendict(choiceinteraction="simplechoice", inlinechoiceinteraction="inlinechoice")
_FEEDBACK_TAGS = ("feedbackinline", "feedbackblock", "modalfeedback")

type StimulusReader = Callable[[str, TextConverter], str]
"""Converts the shared passage at a URL, or raises `UnsupportedQuestionError`."""


def read_qti2_question(
    item: Element, converter: TextConverter, read_stimulus: StimulusReader
) -> Question:
    """Convert an assessment item, or raise `UnsupportedQuestionError`."""
    body = item.find("itembody")
    if body is None:
        raise UnsupportedQuestionError("it has no body")
    _check_static_item(item)
    interaction = _find_interaction(body)
    declaration = _find_declaration(item, interaction)
    key = AnswerKey(item, declaration)
    references = item.iterchildren("assessmentstimulusref")
    urls = dict.fromkeys(reference.get("href", "") for reference in references)
    passages = [read_stimulus(url, converter) for url in urls]
    text = "\n".join([*passages, converter.convert_element(body)]).removesuffix(f"\n{BLANK}")
    if interaction.tag in _CHOICE_TAGS:
        answer_type = "choice"
        choices = list(interaction.iter(_CHOICE_TAGS[interaction.tag]))
        check_answer_count(len(choices))
        candidates = [
            (get_attribute(choice, "identifier"), converter.convert_element(choice), choice)
            for choice in choices
        ]
    else:
        is_numeric = get_attribute(declaration, "basetype") in ("integer", "float")
        answer_type = "number" if is_numeric else "text"
        _check_typed_key(key, declaration)
        candidates = [(answer, answer, interaction) for answer in key.scores]
    answers = []
    for answer_id, answer_text, element in candidates:
        feedback_elements = _find_feedback(item, key, answer_id, element)
        texts = (converter.convert_element(entry, is_feedback=True) for entry in feedback_elements)
        feedback = "\n".join(dict.fromkeys(filter(None, texts)))
        answers.append(ScoredAnswer(answer_text, key.scores.get(answer_id, Decimal(0)), feedback))
    is_shuffled = get_attribute(interaction, "shuffle") in _TRUE_VALUES and not any(
        get_attribute(element, "fixed") in _TRUE_VALUES for _, _, element in candidates
    )
    is_case_sensitive = any(
        get_attribute(element, "casesensitive") in _TRUE_VALUES
        for element in item.iter("mapentry", "stringmatch")
    )
    return Question(
        text, answer_type, answers, is_shuffled=is_shuffled, is_case_sensitive=is_case_sensitive
    )


def _check_static_item(item: Element) -> None:
    """Reject an item whose content is not fixed by its own file."""
    if item.get("adaptive", "").strip() in ("true", "1"):
        raise UnsupportedQuestionError("it is adaptive: it changes between attempts")
    if item.find("templatedeclaration") is not None:
        raise UnsupportedQuestionError(
            "it is a template: its values are generated for each student"
        )
    if item.find(".//include") is not None:
        raise UnsupportedQuestionError("it includes another file by XInclude")


def _find_interaction(body: Element) -> Element:
    """Return the one interaction that takes an answer."""
    interactions = [
        element
        for element in body.iter()
        if get_tag(element).endswith("interaction")
        and element.tag not in ("endattemptinteraction", "mediainteraction")
    ]
    if len(interactions) != 1:
        raise UnsupportedQuestionError(f"it takes {len(interactions)} responses instead of one")
    tag = get_tag(interactions[0])
    if tag not in (*_CHOICE_TAGS, "textentryinteraction"):
        raise UnsupportedQuestionError(
            f"its interaction is {tag.removesuffix('interaction')!r:.40}"
        )
    return interactions[0]


def _find_declaration(item: Element, interaction: Element) -> Element:
    """Return the declaration of the interaction's response, which must have a single value."""
    response_id = get_attribute(interaction, "responseidentifier")
    for declaration in item.iterchildren("responsedeclaration"):
        if get_attribute(declaration, "identifier") != response_id:
            continue
        is_single = get_attribute(declaration, "cardinality", "single") == "single"
        if not is_single and get_attribute(interaction, "maxchoices") != "1":
            raise UnsupportedQuestionError(MULTIPLE_SELECTION_REASON)
        return declaration
    raise UnsupportedQuestionError(f"it does not declare its response {response_id!r:.40}")


def _check_typed_key(key: AnswerKey, declaration: Element) -> None:
    """Reject a typed item that may give credit to more answers than `key` lists."""
    check_answer_count(len(key.scores))
    if key.unknown_operators:
        raise UnsupportedQuestionError(f"its scoring uses <{key.unknown_operators[0]:.40}>")
    for mapping in declaration.iterchildren("mapping"):
        if parse_decimal(get_attribute(mapping, "defaultvalue", "0")) > 0:
            raise UnsupportedQuestionError("it gives credit to answers that it does not list")


def _find_feedback(item: Element, key: AnswerKey, answer_id: str, answer: Element) -> list[Element]:
    """Return the feedback within an option, and any that its id or its branches show."""
    feedback_ids = {answer_id}
    for branch in key.branches:
        if branch.answer == answer_id:
            feedback_ids.update(branch.feedback_ids)
    inline_elements = list(answer.iter(*_FEEDBACK_TAGS))
    linked_elements = [
        element
        for element in item.iter(*_FEEDBACK_TAGS)
        if element.get("identifier") in feedback_ids
        and next(element.iterancestors("simplechoice"), None) is None
    ]
    return [
        element
        for element in (*inline_elements, *linked_elements)
        if get_attribute(element, "showhide", "show") == "show"
    ]
