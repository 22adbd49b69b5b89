"""Conversion of the readers' questions to the items of one bank."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection
from string import ascii_uppercase

from attrs import evolve

from diagnose.errors import BankError, Fault
from diagnose.formats.loaded_bank import LoadedBank
from diagnose.formats.names import MISSING_VALUES, normalize_id, normalize_text
from diagnose.formats.questions.decorations import STYLE_REFERENCE_PATTERNS
from diagnose.formats.questions.entries import QuestionEntry
from diagnose.formats.questions.image_store import ImageStore
from diagnose.formats.questions.records import Question, ScoredAnswer, UnsupportedQuestionError
from diagnose.formats.questions.sources import FileSource
from diagnose.formats.questions.text_converter import TextConverter
from diagnose.models.bank import Bank
from diagnose.models.validation import MAX_ITEM_COUNT, find_common_faults
from diagnose.schema.items import OTHER_ANSWER, OTHER_ANSWER_PULL, Item, Option
from diagnose.schema.matching import MATCHER_TYPES

MAX_TEXT_LENGTH = 30_000
"""The limit for one text, which must fit in a spreadsheet's cell."""
MAX_TOTAL_TEXT_LENGTH = 50_000_000
MAX_NAME_LENGTH = 200
"""An id or a topic is truncated to this length."""

_POSITION_REFERENCE_PATTERN = re.compile(r"\bof the above\b", re.IGNORECASE)
_NUMBERED_ID_PATTERN = re.compile(r"[^\d=]*\d[\d._-]*[a-zA-Z]?")
_WORD_PATTERN = re.compile(r"[^\W_]+")


class QuestionCollector:
    """Accumulates items. A question that cannot be one is recorded with the reason.

    Attributes:
        losses: What was left out of, or changed in, the imported questions and their files.
    """

    def __init__(self, source: FileSource) -> None:
        self.losses: list[Fault] = []
        self._skipped: list[Fault] = []
        self._items: dict[str, Item] = {}
        self._id_counts: Counter[str] = Counter()
        self._topic_spellings: dict[str, str] = {}
        self._image_store = ImageStore(source)
        self._question_count = 0
        self._text_length = 0

    def check_capacity(self, question_count: int, location: str) -> None:
        """Raise `BankError` if the import exceeds a limit, with `question_count` more questions."""
        is_too_long = self._text_length > MAX_TOTAL_TEXT_LENGTH
        if is_too_long or self._question_count + question_count > MAX_ITEM_COUNT:
            raise BankError(
                f"{location}: the import exceeds the limit of {MAX_ITEM_COUNT:,} questions or "
                f"{MAX_TOTAL_TEXT_LENGTH:,} characters; export fewer questions"
            )

    def add_question(self, entry: QuestionEntry, document_name: str, location: str) -> None:
        """Convert one question.

        Args:
            entry: The question.
            document_name: The path of its file within the source.
            location: Its file, for messages.

        Raises:
            BankError: If the import exceeds `MAX_ITEM_COUNT` or `MAX_TOTAL_TEXT_LENGTH`.
        """
        self._question_count += 1
        self.check_capacity(0, location)
        location = f"{location}, line {entry.element.sourceline}"
        item_id = normalize_id(_clean_name(entry.id)) or f"q{self._question_count}"
        topic = normalize_id(_drop_placeholder(_clean_name(entry.topic)))
        topic = self._topic_spellings.setdefault(normalize_text(topic), topic)
        converter = TextConverter(self._image_store, document_name)
        try:
            question = entry.read_question(entry.element, converter)
            _check_meaning_is_kept(question, converter.font_styles)
            item = _build_item(item_id, topic, question, converter.notices)
        except (UnsupportedQuestionError, RecursionError) as error:
            reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
            self._skipped.append(Fault(f"not imported: {reason}", item_id, location=location))
            return
        if _reveals_answer(item):
            converter.notices.append(f"it is renamed, because the id {item_id!r} gives the answer")
            item_id = f"q{self._question_count}"
            item = evolve(item, id=item_id)
        self._text_length += len(item.text)
        self._text_length += sum(len(option.text + option.feedback) for option in item.options)
        earlier_item = self._items.get(normalize_text(item_id))
        if earlier_item == item:
            self._skipped.append(
                Fault("not imported: it repeats an earlier question", item_id, location=location)
            )
            return
        if earlier_item:
            item = evolve(item, id=self._make_unique_id(item_id))
            converter.notices.append(f"it is renamed, because an earlier id is {item_id!r}")
        self._items[normalize_text(item.id)] = item
        for notice in dict.fromkeys(converter.notices):
            self.losses.append(Fault(notice, item.id, location=location))

    def _make_unique_id(self, item_id: str) -> str:
        """Append the first unused number from 2."""
        key = normalize_text(item_id)
        while True:
            self._id_counts[key] += 1
            numbered_id = f"{item_id}-{self._id_counts[key] + 1}"
            if normalize_text(numbered_id) not in self._items:
                return numbered_id

    def build_bank(self, name: str, location: str) -> LoadedBank:
        """Return the bank, or raise `BankError` with every reason if it has no items."""
        if not self._items:
            message = (
                "it has no question that can be imported; the supported types are single choice, "
                "true/false, numeric and short answer"
            )
            raise BankError(Fault(message, location=location), *self._skipped, *self.losses)
        bank = Bank(list(self._items.values()), name=name)
        if images := self._image_store.images:
            used_images = {key: images[key] for key in bank.find_image_names() if key in images}
            bank = evolve(bank, images=used_images)
        return LoadedBank(bank, tuple(self._skipped), tuple(self.losses))


def _clean_name(name: str) -> str:
    return " ".join(_clean_text(name[:MAX_NAME_LENGTH]).split())


def _clean_text(text: str) -> str:
    """Remove the padding that a sheet's cell would lose, such as an editor's zero-width spaces."""
    return text.replace("\r\n", "\n").replace("\u200b", "").replace("\ufeff", "").strip()


def _drop_placeholder(text: str) -> str:
    """Return "" for a text such as "-" or "N/A", which in a sheet denotes no value."""
    return "" if normalize_text(text) in MISSING_VALUES else text


def _check_meaning_is_kept(question: Question, font_styles: Collection[str]) -> None:
    """Reject a question that depends on letter case, or on one of the removed `font_styles`."""
    correct_texts = [answer.text for answer in question.answers if answer.score > 0]
    wrong_texts = {answer.text for answer in question.answers if answer.score <= 0}
    has_cased_answer = any(text.lower() != text.upper() for text in correct_texts)
    if question.answer_type == "text" and question.is_case_sensitive and has_cased_answer:
        raise UnsupportedQuestionError(
            "it is case-sensitive, and typed answers match in any case; make it multiple choice"
        )
    has_equal_options = not wrong_texts.isdisjoint(correct_texts)
    for style in sorted(font_styles):
        if has_equal_options or STYLE_REFERENCE_PATTERNS[style].search(question.text):
            raise UnsupportedQuestionError(
                f"it depends on {style} text, which is not kept; underline that text instead"
            )


def _build_item(item_id: str, topic: str, question: Question, notices: list[str]) -> Item:
    """Build a valid item, whose options are lettered, and append to `notices` what it loses."""
    top_score = max((answer.score for answer in question.answers), default=0)
    if top_score <= 0:
        raise UnsupportedQuestionError("it declares no correct answer")
    answers = _select_answers(question, notices)
    correct_count = sum(answer.score == top_score for answer in answers)
    if not correct_count:
        raise UnsupportedQuestionError("its correct answer is blank")
    if question.answer_type == "choice" and correct_count > 1:
        raise UnsupportedQuestionError("it has several correct selections")
    if any(0 < answer.score < top_score for answer in answers):
        notices.append("an answer that has partial credit is imported as wrong")
    options = [
        Option(letter, answer.text, correct=answer.score == top_score, feedback=answer.feedback)
        for letter, answer in zip(ascii_uppercase, answers, strict=False)
    ]
    if question.other_feedback:
        feedback = _clean_text(question.other_feedback)
        options.append(Option(OTHER_ANSWER, pull=OTHER_ANSWER_PULL, feedback=feedback))
    texts = [
        question.text,
        *(text for option in options for text in (option.text, option.feedback)),
    ]
    if max(map(len, texts)) > MAX_TEXT_LENGTH:
        raise UnsupportedQuestionError(f"it has a text of over {MAX_TEXT_LENGTH:,} characters")
    question_text = _drop_placeholder(_clean_text(question.text))
    item = Item(item_id, question_text, options, topic, answer_type=question.answer_type)
    item = item.with_other_answer()
    if fault := next(find_common_faults([item], ()), None):
        raise UnsupportedQuestionError(fault.message)
    return item


def _shuffle_answers(question_text: str, answers: list[ScoredAnswer]) -> list[ScoredAnswer]:
    """Return an order that depends only on the texts, since authors often write the key first."""
    if any(_POSITION_REFERENCE_PATTERN.search(answer.text) for answer in answers):
        return answers
    return sorted(
        answers, key=lambda a: hashlib.sha256(f"{question_text}\n{a.text}".encode()).digest()
    )


def _reveals_answer(item: Item) -> bool:
    """Return whether the id, which a student's browser receives, has only the correct answer."""
    id_words, question_words = _join_words(item.id), _join_words(item.text)
    is_correct = [
        option.correct
        for option in item.options
        if (words := _join_words(option.text)).strip()
        and words in id_words
        and words not in question_words
    ]
    return bool(is_correct) and all(is_correct) and not _NUMBERED_ID_PATTERN.fullmatch(item.id)


def _join_words(text: str) -> str:
    """Return the case-folded words of `text`, each between spaces."""
    return f" {' '.join(_WORD_PATTERN.findall(text.casefold()))} "


def _select_answers(question: Question, notices: list[str]) -> list[ScoredAnswer]:
    """Omit blank answers, and typed answers that repeat an earlier one."""
    answers = [
        ScoredAnswer(text, answer.score, _clean_text(answer.feedback))
        for answer in question.answers
        if (text := _clean_text(answer.text))
    ]
    if len(answers) < len(question.answers):
        notices.append("an answer that is blank is left out")
    if question.answer_type == "choice":
        return _shuffle_answers(question.text, answers) if question.is_shuffled else answers
    normalize_form = MATCHER_TYPES[question.answer_type]([], []).normalize_form
    answers_by_form: dict[str, ScoredAnswer] = {}
    for answer in answers:
        answers_by_form.setdefault(normalize_form(answer.text), answer)
    return list(answers_by_form.values())
