"""Cells that answer typed items: decoding them, and encoding answers so that they read back."""

import re

from diagnose.errors import AnswerError
from diagnose.formats.names import MISSING_VALUES, normalize_text
from diagnose.formats.responses.option_matching import CODES_BY_WORD
from diagnose.formats.tabular.cell_text import SPREADSHEET_ERRORS, DateText, clean_cell
from diagnose.schema.answers import ABSENT, MARK_CODES, SKIPPED, Mark, encode_answer
from diagnose.schema.items import Item
from diagnose.typesetting.dates import is_spreadsheet_date

_BRACKETED_MARK_CODES = {f"[{mark.value}]": code for mark, code in MARK_CODES.items()}
_CONVERTIBLE_ANSWER_PATTERN = re.compile(r"\d+[-/:]\d+")


def decode_typed_cell(item: Item, text: str) -> tuple[int, str | None]:
    """Convert a cell to an answer to a typed item.

    A listed answer takes precedence over a keyword. Text in double quotes is never a keyword.

    Args:
        item: A typed item.
        text: The cell's text.

    Returns:
        The answer code, and the typed text, which is None for a mark or a missing value.

    Raises:
        AnswerError: If the text is too long, or a spreadsheet has converted it to a date or error.
    """
    if not text:
        return ABSENT, None
    if text in _BRACKETED_MARK_CODES:
        return _BRACKETED_MARK_CODES[text], None
    if text[0] == text[-1] == '"' and text[1:-1].strip():
        listed_code = item.answer_matcher.match_answer(text)
        typed_text = text[1:-1] if listed_code is None else text
        return encode_answer(item, typed_text), typed_text
    code = encode_answer(item, text)
    if code < len(item.options) - 1:
        return code, str(text)
    if _is_converted_date(item, text):
        raise AnswerError(DateText(text).error_message)
    if text in SPREADSHEET_ERRORS:
        raise AnswerError(f"the cell contains the spreadsheet error {text}; type it again, as text")
    keyword_code = _match_keyword(item, text)
    return (code, text) if keyword_code is None else (keyword_code, None)


def format_typed_cell(item: Item, answer: str | Mark) -> str:
    """Return a cell text that `decode_typed_cell` converts back to `answer`."""
    if isinstance(answer, Mark):
        is_unambiguous = decode_typed_cell(item, answer.value)[1] is None
        return answer.value if is_unambiguous else f"[{answer.value}]"
    try:
        is_literal = decode_typed_cell(item, clean_cell(answer))[1] == answer.strip()
    except AnswerError:
        is_literal = False
    matcher = item.answer_matcher
    is_unlisted_text = item.answer_type == "text" and matcher.match_answer(answer) is None
    if is_unlisted_text or not matcher.is_well_formed(answer):
        is_literal = False  # Without quotes, it could be read as a placeholder.
    return answer if is_literal else f'"{answer}"'


def _match_keyword(item: Item, text: str) -> int | None:
    """Match a missing value or a mark. `None` and `right` are plausible answers to a text item."""
    word = normalize_text(text)
    can_be_answer = word.isalpha() and text != "NA" and item.answer_matcher.is_well_formed(text)
    if word in MISSING_VALUES and not can_be_answer:
        return ABSENT
    code = CODES_BY_WORD.get(word)
    return code if code == SKIPPED or not can_be_answer else None


def _is_converted_date(item: Item, text: str) -> bool:
    """Return whether `text` is a date or time that may have been typed as `3/5` or `3:4`."""
    if isinstance(text, DateText):
        return True
    if not is_spreadsheet_date(text):
        return False
    return not item.answer_matcher.is_well_formed(text) or any(
        _CONVERTIBLE_ANSWER_PATTERN.fullmatch(option.listed_answer) for option in item.options
    )
