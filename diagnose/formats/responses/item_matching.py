"""Matching of headings and cell texts to a bank's observables, by id, question or number."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from diagnose.formats.headings import ALL_RESPONSE_HEADINGS
from diagnose.formats.names import (
    NameIndex,
    normalize_header,
    normalize_item_number,
    normalize_text,
)
from diagnose.formats.responses.display_text import normalize_display_text
from diagnose.schema.items import Item

_NUMBERED_QUESTION_PATTERN = re.compile(r"(\S+?)[.:)]\s+(.+)", re.DOTALL)
_PREFIXED_NUMBER_PATTERN = re.compile(r"([^\W\d]{0,30})[ .#-]?(\d{1,9})")
_ANSWER_PREFIXES = ("item", "question", "answer", "response", "choice")
_MAX_FUZZY_MATCH_LENGTH = 200


class ObservableIndex:
    """A lookup of observables by id, question text or number.

    Args:
        observables: The items and task parts that take an answer, in the bank's order.
    """

    def __init__(self, observables: Sequence[Item]) -> None:
        self.observables = observables
        self._by_id = NameIndex(
            ((observable.id, index) for index, observable in enumerate(observables)),
            normalize_item_number,
        )
        self._by_question = NameIndex(
            ((observable.text, index) for index, observable in enumerate(observables)),
            _normalize_question,
        )

    def find_all(self, name: str) -> list[int]:
        """Return the indices that match an id, a question, or both as in `3. Its question`."""
        if indices := self._by_id.find_all(name) or self.find_by_question(name):
            return indices
        match = _NUMBERED_QUESTION_PATTERN.fullmatch(name)
        if not match:
            return []
        id_matches = self._by_id.find_all(match[1])
        question_matches = self.find_by_question(match[2])
        return [index for index in question_matches if index in id_matches] or question_matches

    def find_by_question(self, question: str) -> list[int]:
        """Return the indices of the observables with that question."""
        return self._by_question.find_all(question) if _normalize_question(question) else []

    def match_numbers(self, numbers: Collection[int], *, by_position: bool) -> dict[int, int]:
        """Find the observables of all the question numbers of a test.

        Args:
            numbers: The distinct numbers.
            by_position: Whether N numbers may denote the N observables of the bank, in order.

        Returns:
            The observable index of each number, or an empty dict unless every number has one.
        """
        matches = {number: self._by_id.find_all(str(number)) for number in numbers}
        if all(len(indices) == 1 for indices in matches.values()):
            return {number: indices[0] for number, indices in matches.items()}
        # An id such as FCI7 matches 7 only if the test is the whole bank.
        indices_by_suffix = {
            int(match[2]): index
            for index, observable in enumerate(self.observables)
            if (match := _PREFIXED_NUMBER_PATTERN.fullmatch(observable.id))
        }
        if len(numbers) == len(self.observables) and indices_by_suffix.keys() == set(numbers):
            return indices_by_suffix
        if by_position and len(numbers) == len(self.observables):
            return {number: index for index, number in enumerate(sorted(numbers))}
        return {}

    def match_numbered_names(self, names: Iterable[str]) -> dict[str, int]:
        """Match a series such as `FCI1`, `FCI2`, if it is the only series that fits the bank."""
        series: dict[str, dict[str, int]] = defaultdict(dict)
        for name in names:
            if match := _PREFIXED_NUMBER_PATTERN.fullmatch(name):
                series[match[1].casefold()][name] = int(match[2])
        candidates = []
        for prefix, numbers in series.items():
            heading = normalize_header(prefix)
            is_metadata = heading in ALL_RESPONSE_HEADINGS and heading not in _ANSWER_PREFIXES
            indices = self.match_numbers(set(numbers.values()), by_position=False)
            if indices and not is_metadata:
                candidates.append({name: indices[number] for name, number in numbers.items()})
        return candidates[0] if len(candidates) == 1 else {}

    def describe_mismatch(self, name: str) -> str:
        """Explain why `name` does not match exactly one observable."""
        if item_ids := [self.observables[index].id for index in self.find_all(name)[:3]]:
            return f"{name!r:.60} matches several items ({', '.join(item_ids)}); use the item's id"
        if item_id := suggest_item(name, self.observables):
            return f"there is no item {name!r:.60}; did you mean {item_id!r}?"
        return f"there is no item {name!r:.60}; the ids are {self.format_example_ids()}"

    def format_example_ids(self) -> str:
        """List the first few ids, for an error message."""
        return ", ".join(observable.id for observable in self.observables[:3]) + ", ..."


def suggest_item(name: str, items: Iterable[Item]) -> str | None:
    """Return the id of the item that `name` misspells. Other numbers mean another item."""
    numbers = re.findall(r"\d+", name)
    ids_by_name = {
        normalize_text(candidate)[:_MAX_FUZZY_MATCH_LENGTH]: item.id
        for item in items
        for candidate in (item.text, item.id)
        if re.findall(r"\d+", candidate) == numbers
    }
    query = normalize_text(name)[:_MAX_FUZZY_MATCH_LENGTH]
    close_names = difflib.get_close_matches(query, ids_by_name, n=1, cutoff=0.75)
    return ids_by_name[close_names[0]] if close_names else None


def _normalize_question(question: str) -> str:
    """Normalize a question, without images, insignificant spaces or final punctuation."""
    return normalize_display_text(question, keep_images=False).rstrip("?.:*")
