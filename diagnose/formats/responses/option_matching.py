"""Matching of cell texts to options: by id, letter, text, label, or right/wrong mark.

One cell can be ambiguous: "2" may be an option's id or another option's text. So one matcher must
fit the whole file or, failing that, a whole item. A cell is an error if two matchers fit and
disagree on it.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from string import ascii_lowercase
from typing import NamedTuple

from diagnose.formats.names import MISSING_VALUES, NameIndex, normalize_text, normalize_value
from diagnose.formats.responses.display_text import normalize_display_text
from diagnose.formats.tabular.cell_text import DateText
from diagnose.schema.answers import ABSENT, MARK_CODES, RIGHT, SKIPPED, WRONG, Mark
from diagnose.schema.items import Option
from diagnose.schema.number_text import Readings, normalize_number_text, parse_number

MARK_WORDS: Mapping[Mark, tuple[str, str]] = {
    Mark.SKIPPED: ("skipped", "omitted"),
    Mark.RIGHT: ("right", "correct"),
    Mark.WRONG: ("wrong", "incorrect"),
}
"""The word for each mark, and its synonym."""

CODES_BY_WORD = {word: MARK_CODES[mark] for mark, words in MARK_WORDS.items() for word in words}
_BINARY_MARKS = {"1": True, "true": True, "0": False, "false": False}
_LABEL_PATTERN = re.compile(
    r"\(?(\w+)(?:[.):]| -)\s+(.+)|\(?(\w+)[.)]|(?:option|answer) (\w+)", re.IGNORECASE | re.DOTALL
)
_MAX_LISTED_OPTIONS = 8

type OptionLookup = Callable[[str], int | None]
"""Returns the answer code of a cell text for one item, or None if the text does not match."""

type OptionMatcher = Callable[[Sequence[Option]], OptionLookup]
"""One convention for writing answers. It builds the lookup for an item's options."""

type _CodesByMatcher = Mapping[OptionMatcher, list[int | None]]


class AnswerColumn(NamedTuple):
    """An item's options, and the distinct cell texts that answer it."""

    options: Sequence[Option]
    texts: Sequence[str]


class OptionMatches(NamedTuple):
    """The result of `match_options`.

    Attributes:
        codes: The answer code of each text of each column, or `ABSENT` if it has none.
        errors: Error messages, by column index and text index.
        unmatched: For each text without a code, whether a matcher that was not chosen fits it.
        answer_formats: The names of the matchers that gave a code.
    """

    codes: list[list[int]]
    errors: dict[tuple[int, int], str]
    unmatched: dict[tuple[int, int], bool]
    answer_formats: set[str]


def build_id_lookup(options: Sequence[Option]) -> OptionLookup:
    """Match an option's id."""
    return NameIndex((option.id, code) for code, option in enumerate(options)).find_unique


def build_letter_lookup(options: Sequence[Option]) -> OptionLookup:
    """Match A to the first option, and so on, unless some option id is itself a letter."""
    if any(len(option.id) == 1 and option.id.isalpha() for option in options):
        return build_id_lookup(options)
    return NameIndex(zip(ascii_lowercase, range(len(options)), strict=False)).find_unique


def build_text_lookup(options: Sequence[Option]) -> OptionLookup:
    """Match an option's full text, or its id if it has no text; or else `1,500` to `1500`."""
    entries = [(option.text or option.id, code) for code, option in enumerate(options)]
    index = NameIndex(entries, normalize_display_text)

    def find_by_text(text: str) -> int | None:
        codes = index.find_all(text)
        if not codes and (values := _read_decimal(text)):
            codes = [code for name, code in entries if set(values) & set(_read_decimal(name)[:1])]
        return codes[0] if len(codes) == 1 else None

    return find_by_text


def _read_decimal(text: str) -> Readings:
    """Return the values of a number. A fraction has none, since 2/4 is another option than 1/2."""
    form = normalize_number_text(text)
    return () if "/" in form else parse_number(form) or ()


def build_label_lookup(options: Sequence[Option]) -> OptionLookup:
    """Match `b)`, `Option B`, or `B. Its text` if the label and the text agree."""
    find_by_id = build_id_lookup(options)
    find_by_letter = build_letter_lookup(options)

    def find_by_label(text: str) -> int | None:
        match = _LABEL_PATTERN.fullmatch(text)
        if not match:
            return None
        label = match[1] or match[3] or match[4]
        option_text = match[2]
        code = find_by_id(label)
        if code is None:
            code = find_by_letter(label)
        if code is None or not option_text or not options[code].text:
            return code
        agrees = normalize_display_text(option_text) == normalize_display_text(options[code].text)
        return code if agrees else None

    return find_by_label


def build_position_lookup(options: Sequence[Option]) -> OptionLookup:
    """Match 1 to the first option, and so on."""
    return NameIndex((str(code + 1), code) for code in range(len(options))).find_unique


def build_mark_lookup(options: Sequence[Option]) -> OptionLookup:
    """Match 1 and 0 to right and wrong, or to the option itself if only one has that outcome."""

    def find_by_mark(text: str) -> int | None:
        is_correct = _BINARY_MARKS.get(normalize_value(text))
        codes = [code for code, option in enumerate(options) if option.correct == is_correct]
        if not codes or not any(option.correct for option in options):
            return None
        if len(codes) == 1:
            return codes[0]
        return RIGHT if is_correct else WRONG

    return find_by_mark


MATCHERS: Mapping[str, OptionMatcher] = frozendict(
    id=build_id_lookup,
    letter=build_letter_lookup,
    text=build_text_lookup,
    label=build_label_lookup,
    mark=build_mark_lookup,
    position=build_position_lookup,
)
"""Every matcher in order of precedence, by the name of its answer format."""

_MATCHER_NAMES = {matcher: name for name, matcher in MATCHERS.items()}

# Positions are never assumed: they resemble marks and numeric texts, and may start at 0.
_DETECTED_MATCHERS = tuple(matcher for name, matcher in MATCHERS.items() if name != "position")


def match_options(
    columns: Sequence[AnswerColumn],
    preferred_matcher: OptionMatcher | None = None,
    *,
    allow_marks: bool = True,
) -> OptionMatches:
    """Convert the cell texts of a whole file to answer codes.

    Args:
        columns: One entry for each item.
        preferred_matcher: A matcher that is used without an ambiguity check if it fits every text.
        allow_marks: Whether 1 and 0 may denote right and wrong.

    Returns:
        The codes, and the errors for unmatched texts or, if there are none, for ambiguous texts.
    """
    file_codes = _apply_matchers(columns, preferred_matcher, allow_marks=allow_marks)
    miss_counts = {
        matcher: sum(codes.count(None) for codes in column_codes)
        for matcher, column_codes in file_codes.items()
    }
    ranked_matchers = sorted(file_codes, key=miss_counts.__getitem__)
    complete_matchers = [matcher for matcher in file_codes if miss_counts[matcher] == 0]
    selected_codes: list[list[int]] = []
    unmatched_errors: dict[tuple[int, int], str] = {}
    ambiguity_errors: dict[tuple[int, int], str] = {}
    unmatched: dict[tuple[int, int], bool] = {}
    answer_formats = set()
    for column_index, (options, texts) in enumerate(columns):
        codes = {matcher: file_codes[matcher][column_index] for matcher in ranked_matchers}
        candidates = _find_candidate_matchers(codes, complete_matchers)
        matcher = candidates[0] if candidates else ranked_matchers[0]
        selected_codes.append([ABSENT if code is None else code for code in codes[matcher]])
        if any(code != ABSENT for code in selected_codes[-1]):
            answer_formats.add(_MATCHER_NAMES[matcher])
        for text_index, (text, code) in enumerate(zip(texts, codes[matcher], strict=True)):
            position = (column_index, text_index)
            if code is None:
                alternatives = [other for other in codes if codes[other][text_index] is not None]
                unmatched[position] = bool(alternatives)
                unmatched_errors[position] = describe_mismatch(text, options, matcher, alternatives)
            elif conflicts := [other for other in candidates if codes[other][text_index] != code]:
                ambiguity_errors[position] = _describe_ambiguity(
                    text, options, matcher, conflicts[0]
                )
    return OptionMatches(
        selected_codes, unmatched_errors or ambiguity_errors, unmatched, answer_formats
    )


def _apply_matchers(
    columns: Sequence[AnswerColumn], preferred_matcher: OptionMatcher | None, *, allow_marks: bool
) -> dict[OptionMatcher, list[list[int | None]]]:
    """Return each matcher's codes by column and text, or only the preferred one's if it fits."""
    file_codes = {}
    if preferred_matcher is not None:
        column_codes = [match_column(preferred_matcher, column) for column in columns]
        file_codes[preferred_matcher] = column_codes
        if not any(None in codes for codes in column_codes):
            return file_codes
    for matcher in _DETECTED_MATCHERS:
        if matcher not in file_codes and (allow_marks or matcher is not build_mark_lookup):
            file_codes[matcher] = [match_column(matcher, column) for column in columns]
    return file_codes


def match_column(matcher: OptionMatcher, column: AnswerColumn) -> list[int | None]:
    """Return the code of each text under one matcher."""
    find_code = matcher(column.options)
    return [
        _match_keyword(text, column.options) if (code := find_code(text)) is None else code
        for text in column.texts
    ]


def _match_keyword(text: str, options: Sequence[Option]) -> int | None:
    """Match a missing value or a mark's word. Right and wrong require a correct option."""
    word = normalize_text(text)
    if word in MISSING_VALUES:
        is_option_text = word and any(word == normalize_display_text(opt.text) for opt in options)
        return None if is_option_text else ABSENT
    code = CODES_BY_WORD.get(word)
    return code if code == SKIPPED or any(option.correct for option in options) else None


def _find_candidate_matchers(
    codes: _CodesByMatcher, complete_matchers: Sequence[OptionMatcher]
) -> list[OptionMatcher]:
    """Return the matchers that fit one column. `codes` is ordered by fit to the whole file."""
    candidates = [matcher for matcher in complete_matchers or codes if None not in codes[matcher]]
    # Marks apply only if nothing else fits, and if the column is not just mistyped options.
    is_mistyped = (
        not complete_matchers
        and next(iter(codes)) is not build_mark_lookup
        and _matches_any_option(codes)
    )
    if len(candidates) > 1 or is_mistyped:
        return [matcher for matcher in candidates if matcher is not build_mark_lookup]
    return candidates


def _matches_any_option(codes: _CodesByMatcher) -> bool:
    """Return whether a matcher other than marks matches some text to an option."""
    return any(
        code is not None and code >= 0
        for matcher, matcher_codes in codes.items()
        if matcher is not build_mark_lookup
        for code in matcher_codes
    )


def describe_mismatch(
    text: str,
    options: Sequence[Option],
    matcher: OptionMatcher,
    alternatives: Sequence[OptionMatcher] = (),
) -> str:
    """Explain why `matcher` does not match `text`, given the `alternatives` that do.

    It suggests no similar option, since `1` in place of `-1` is another answer.
    """
    if isinstance(text, DateText):
        return text.error_message
    if alternatives:
        return (
            f"{text!r:.60} matches by {_MATCHER_NAMES[alternatives[0]]}, but the other cells "
            f"match by {_MATCHER_NAMES[matcher]}; write them all in one form"
        )
    if matcher is build_mark_lookup:
        return f"{text!r:.60} is not a mark; write 1 for right and 0 for wrong"
    if matcher is build_position_lookup:
        return f"there is no option at position {text!r:.60}; use 1 to {len(options)}"
    option_texts = [option.text or option.id for option in options]
    if list(map(normalize_value, option_texts)).count(normalize_value(text)) > 1:
        return f"{text!r:.60} is the text of several options; write the option's id"
    names = option_texts if matcher is build_text_lookup else [option.id for option in options]
    shown_names = [name[:40] for name in names[:_MAX_LISTED_OPTIONS]]
    if len(names) > _MAX_LISTED_OPTIONS:
        shown_names.append("...")
    return f"there is no option {text!r:.60}; use one of: {', '.join(shown_names)}"


def _describe_ambiguity(
    text: str, options: Sequence[Option], matcher: OptionMatcher, other_matcher: OptionMatcher
) -> str:
    """Explain that two matchers give different options for `text`."""
    example = f"{options[0].id}) {options[0].text}"
    return (
        f"{text!r:.60} is one option by its {_MATCHER_NAMES[matcher]} and another by its "
        f"{_MATCHER_NAMES[other_matcher]}; write the label and the text together, as in "
        f"{example!r:.60}"
    )
