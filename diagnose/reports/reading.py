"""Sentences that say how a table of answers was read."""

from collections import defaultdict

from diagnose.engine.reading import Reading
from diagnose.reports.text import format_count, format_list
from diagnose.typesetting.excerpts import format_excerpt

_LAYOUT_DESCRIPTIONS = frozendict(wide="one row per student", long="one row per answer")
_FORMAT_DESCRIPTIONS = frozendict(
    id="option ids",
    letter="option letters",
    text="option texts",
    label="labeled options",
    position="option positions",
    mark="right or wrong marks",
    typed="typed answers",
)


def describe_reading(reading: Reading) -> list[str]:
    """Describe the layout, the names, and the columns and rows that were ignored."""
    layout = _LAYOUT_DESCRIPTIONS.get(reading.layout, f"an export from {reading.layout}")
    formats = format_list(_FORMAT_DESCRIPTIONS[name] for name in reading.answer_formats)
    overview = f"Read {reading.source} as {layout}" + (f", with {formats}." if formats else ".")
    if reading.name_columns:
        overview += f" Names are from {format_list(map(format_excerpt, reading.name_columns))}."
    else:
        overview += " No column gives names, so students are numbered in order."
    sentences = [overview]
    if reading.items_by_number:
        pairs = (
            f"{format_excerpt(heading)} is {item_id}"
            for heading, item_id in reading.items_by_number
        )
        sentences.append(f"Matched by number: {format_list(pairs, max_count=4)}.")
    if worksheets := reading.ignored_worksheets:
        names = format_list(map(format_excerpt, worksheets), max_count=4)
        sentences.append(f"Ignored {format_count(len(worksheets), 'worksheet')}: {names}.")
    if columns := reading.ignored_columns:
        unmatched_first = sorted(columns, key=lambda column: column.is_metadata)
        headings = format_list(format_excerpt(column.heading) for column in unmatched_first)
        sentences.append(f"Ignored {format_count(len(columns), 'column')}: {headings}.")
    rows_by_reason = defaultdict(list)
    for ignored in reading.ignored_rows:
        rows_by_reason[ignored.reason].append(f"{ignored.row} ({format_excerpt(ignored.label)})")
    for reason, rows in rows_by_reason.items():
        noun = "row" if len(rows) == 1 else "rows"
        sentences.append(f"Ignored {noun} {format_list(rows, max_count=5)}: {reason}.")
    if reading.missing_values:
        values = (f"{format_excerpt(text)} ({count:,})" for text, count in reading.missing_values)
        sentences.append(f"Read as blank: {format_list(values)}.")
    if reading.examinees_without_answers:
        sentences.append(f"No answers from {format_list(reading.examinees_without_answers)}.")
    return sentences


def describe_reading_warnings(reading: Reading) -> list[str]:
    """Describe what may change a student's result: omitted or malformed cells, shared names."""
    sentences = []
    if cells := reading.omitted_cells:
        item_ids = defaultdict(list)
        for cell in cells:
            item_ids[cell.text, cell.examinee, cell.row].append(cell.item)
        descriptions = (
            f"{format_excerpt(text)} in row {row} ({examinee}: {format_list(ids)})"
            for (text, examinee, row), ids in item_ids.items()
        )
        sentences.append(
            f"Left out {format_count(len(cells), 'unreadable cell')}: {format_list(descriptions)}. "
            f"Reason{'' if len(cells) == 1 else ' for the first'}: {cells[0].reason}."
        )
    if reading.malformed_answers:
        texts = (f"{format_excerpt(text)} ({count:,})" for text, count in reading.malformed_answers)
        sentences.append(f"Counted as wrong, because they are not numbers: {format_list(texts)}.")
    if reading.repeated_names:
        names = format_list(map(format_excerpt, reading.repeated_names))
        sentences.append(f"Counted as different students, although they share a name: {names}.")
    if reading.unordered_attempts:
        names = format_list(map(format_excerpt, reading.unordered_attempts))
        sentences.append(
            f"Kept every attempt of {names}, because the order of day, month and year is unclear. "
            "To use one, write the dates as 2026-01-31, or add a column headed “attempt”."
        )
    return sentences
