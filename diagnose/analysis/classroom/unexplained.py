"""The wrong answers, chosen or typed, that many students gave and that no key explains."""

from collections.abc import Iterator, Sequence

import numpy as np
from attrs import frozen

from diagnose.analysis.typed_answers import count_unlisted_answers
from diagnose.engine.responses import Responses
from diagnose.numerics.arrays import find_cells
from diagnose.schema.items import OTHER_ANSWER, Item, Option

MIN_UNKEYED_COUNT = 3
MIN_CHOSEN_PROPORTION = 0.2
MIN_TYPED_PROPORTION = 0.05
"""Lower than for an option, because few students type the same wrong answer by chance."""


@frozen
class UnkeyedOption:
    """A wrong answer with no key, which `chosen_count` of `answered_count` students gave.

    For a typed answer that the item does not list, the id of `option` is its most common form.
    """

    item: Item
    option: Option
    chosen_count: int
    answered_count: int


def find_unkeyed_options(responses: Responses) -> list[UnkeyedOption]:
    """Return the common unkeyed answers, most common first."""
    observables = responses.bank.observables
    rows, columns = find_cells(responses.codes >= 0)
    option_count = max(len(item.options) for item in observables)
    cells = columns * option_count + responses.codes[rows, columns]
    counts = np.bincount(cells, minlength=len(observables) * option_count)
    entries = []
    for column, option_counts in enumerate(counts.reshape(-1, option_count).tolist()):
        item = observables[column]
        answered_count = sum(option_counts)
        min_proportion = MIN_TYPED_PROPORTION if item.is_typed else MIN_CHOSEN_PROPORTION
        min_count = max(MIN_UNKEYED_COUNT, min_proportion * answered_count)
        entries += [
            UnkeyedOption(item, option, count, answered_count)
            for option, count in _count_wrong_answers(responses, column, option_counts)
            if not option.keys and count >= min_count
        ]
    return sorted(entries, key=lambda entry: -entry.chosen_count / entry.answered_count)


def _count_wrong_answers(
    responses: Responses, column: int, counts: Sequence[int]
) -> Iterator[tuple[Option, int]]:
    """Yield each wrong answer to one observable and its count, given each option's `counts`."""
    item = responses.bank.observables[column]
    for code, option in enumerate(item.options):
        if item.is_typed and option.id == OTHER_ANSWER:
            for text, count in count_unlisted_answers(responses, column):
                yield Option(text), count
        elif not option.correct:
            yield option, counts[code]
