"""Matching of the numbered columns of a quiz tool's export, such as `Response 7`, to items."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence

from diagnose.formats.responses.item_matching import ObservableIndex
from diagnose.formats.responses.option_matching import MATCHERS, OptionLookup
from diagnose.formats.tabular.sheet import HEADER_ROW, Sheet
from diagnose.schema.items import Item


def match_question_numbers(
    sheet: Sheet, columns_by_number: Mapping[int, int], index: ObservableIndex
) -> dict[int, int]:
    """Find the observable of each numbered column, by its id or else by its position.

    Args:
        sheet: The export.
        columns_by_number: The answer columns. Those that `item_columns` has renamed need no match,
            but count as positions, so that naming one column's item renumbers no other.
        index: The bank's observables.

    Returns:
        The observable index of each number that has one.
    """
    numbers = [n for n, column in columns_by_number.items() if column not in sheet.renamed_columns]
    matches = index.match_numbers(numbers, by_position=False)
    matches = matches or index.match_numbers(columns_by_number, by_position=True)
    if not matches:
        for number in numbers:
            matches |= index.match_numbers([number], by_position=False)
    return matches


def describe_unmatched_number(
    sheet: Sheet,
    number: int,
    columns_by_number: Mapping[int, int],
    observables: Sequence[Item],
    answer_format: str | None,
) -> str:
    """Return the error message for a question number that matches no item.

    Args:
        sheet: The export.
        number: The first such number.
        columns_by_number: The answer columns.
        observables: The bank's observables.
        answer_format: How the tool writes a chosen option, if that is known.
    """
    counts = (
        f"the file has {len(columns_by_number)} questions where the bank has {len(observables)}"
    )
    if len(columns_by_number) <= len(observables):
        column = columns_by_number[number]
        return (
            f"{sheet.format_location(HEADER_ROW, column)}: no item has the number {number}, and "
            f"{counts}; export the question text too, or name each column's item, as in "
            f"--item-column '{sheet.get_label(column)}=ITEM', or omit it with --ignore-column"
        )
    columns = [column for _, column in sorted(columns_by_number.items())]
    extra_columns = _find_extra_columns(sheet, columns, observables, answer_format or "letter")
    if not extra_columns:
        return (
            f"{sheet.format_location(HEADER_ROW)}: {counts}; omit each question that the bank "
            "lacks, such as an essay, with --ignore-column HEADING, or export the question text too"
        )
    arguments = " ".join(
        f"--ignore-column {shlex.quote(sheet.get_label(column))}" for column in extra_columns
    )
    return (
        f"{sheet.format_location(HEADER_ROW, extra_columns[0])}: {counts}, and the answers show "
        f"that the bank lacks this one; give {arguments}"
    )


def _find_extra_columns(
    sheet: Sheet, columns: Sequence[int], observables: Sequence[Item], answer_format: str
) -> list[int]:
    """Return the columns without which the rest answer `observables` in order, if unambiguous."""
    # The earliest and the latest alignment are equal only if there is no other.
    earliest = set(_align_columns(sheet, columns, observables, answer_format))
    latest = set(_align_columns(sheet, reversed(columns), reversed(observables), answer_format))
    if len(earliest) < len(observables) or earliest != latest:
        return []
    return [column for column in columns if column not in earliest]


def _align_columns(
    sheet: Sheet, columns: Iterable[int], observables: Iterable[Item], answer_format: str
) -> Iterator[int]:
    """Yield for each observable the next column that contains one of its listed answers."""
    remaining_columns = iter(columns)
    for item in observables:
        find_code: OptionLookup
        if item.is_typed:
            find_code = item.answer_matcher.match_answer
        else:
            find_code = MATCHERS[answer_format](item.options)
        for column in remaining_columns:
            if any(find_code(text) is not None for text in sheet.get_unique_texts(column) if text):
                yield column
                break
