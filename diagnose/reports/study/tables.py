"""A comparison's main tables as text, shared by the terminal output and the HTML page."""

from collections.abc import Sequence

from diagnose.analysis.policy_curves import (
    REPRESENTATIVE_ACCURACY,
    TARGET_ACCURACIES,
    compute_lengths_at_accuracy,
    get_length_key,
    select_representative_rows,
)
from diagnose.reports.text import TextTable, format_count
from diagnose.studies.comparison import Comparison, Row

UNEXPLORED_TOLERANCE = 5e-5
"""An exact tree's unexplored probability up to this value does not affect the printed digits."""
MAX_SUMMARY_ROW_COUNT = 12
"""A longer summary of sweeps is reduced to one representative row per curve."""
REPRESENTATIVE_NOTE = (
    "Each sweep is shown at the threshold with the shortest tests among those that are at least "
    f"{REPRESENTATIVE_ACCURACY:.0%} accurate, or else at its most accurate threshold."
)


def format_sample_size(row: Row) -> str:
    """Return a summary row's examinee count, or "exact tree" if it was not sampled."""
    return format_count(row["examinees"], "examinee") if row["examinees"] else "exact tree"


def format_condition(comparison: Comparison) -> str:
    """Return the bank, population and sample size of a single-condition comparison."""
    row = comparison.summary()[0]
    bank_name = row["bank"] or "The bank"
    bank_size = format_count(len(comparison.conditions[0].bank.items), "item")
    return f"{bank_name} ({bank_size}), {row['population']}: {format_sample_size(row)}"


def is_truncated(row: Row) -> bool:
    """Return whether a summary row comes from an exact tree that exceeded its node budget."""
    return bool(row.get("unexplored", 0) > UNEXPLORED_TOLERANCE)


def format_metric(row: Row, key: str) -> str:
    """Format a metric with its uncertainty.

    Args:
        row: A summary row.
        key: "mean_length" or "accuracy".

    Returns:
        The value with its standard error for a sample, the lower and upper bounds for a truncated
        tree, or the value alone for a complete tree.
    """
    format_spec = ".2f" if key == "mean_length" else ".2%"
    value = format(row[key], format_spec)
    if is_truncated(row):
        return f"{value}–{row[f'{key}_at_most']:{format_spec}}"
    if row["examinees"]:
        standard_error = format(row[f"{key}_se"], format_spec).removesuffix("%")
        return f"{value} ±{standard_error}"
    return value


def build_summary_table(rows: Sequence[Row], first_header: str = "Policy") -> TextTable:
    """Tabulate length, accuracy and outcome rates.

    Args:
        rows: Summary rows.
        first_header: The header of the column that holds each row's "policy" value.

    Returns:
        A table with one row per summary row.
    """
    return TextTable(
        [first_header, "Items", "Accuracy", "Correct", "Wrong", "Undecided"],
        [_format_summary_row(row) for row in rows],
        _build_summary_note(rows),
    )


def build_main_tables(comparison: Comparison) -> list[TextTable]:
    """Build the tables that introduce a condition's results.

    Args:
        comparison: A single-condition comparison.

    Returns:
        The summary table and, if there are sweeps, the table of lengths at equal accuracy.
    """
    summary_table = build_summary_table(comparison.summary())
    curve_rows = compute_lengths_at_accuracy(comparison)
    if not curve_rows:
        return [summary_table]
    if len(summary_table.rows) > MAX_SUMMARY_ROW_COUNT:
        note = f"{REPRESENTATIVE_NOTE} {summary_table.note}"
        representative_table = build_summary_table(select_representative_rows(comparison))
        summary_table = representative_table._replace(note=note)
    return [summary_table, _build_equal_accuracy_table(curve_rows)]


def _format_summary_row(row: Row) -> list[str]:
    """Return a summary row's cells. A truncated tree's outcome rates are lower bounds."""
    prefix = "≥" if is_truncated(row) else ""
    return [
        row["policy"],
        format_metric(row, "mean_length"),
        format_metric(row, "accuracy"),
        *(f"{prefix}{row[key]:.1%}" for key in ("correct", "wrong", "undecided")),
    ]


def _build_summary_note(rows: Sequence[Row]) -> str:
    """Return the explanation of the columns and of the notation that `rows` use."""
    sentences = [
        "Accuracy: the leader at the stop is the truth, diagnosed or not.",
        "Correct and wrong count diagnoses only.",
    ]
    if any(row["examinees"] for row in rows):
        sentences.append("± is one standard error.")
    if any(map(is_truncated, rows)):
        sentences.append("A range bounds a tree too large to explore whole.")
    if any(row["population"] == "recorded" for row in rows):
        sentences.append("On recorded answers, accuracy is agreement with the full test.")
    return " ".join(sentences)


def _build_equal_accuracy_table(curve_rows: Sequence[Row]) -> TextTable:
    """Format the rows of `compute_lengths_at_accuracy`."""
    accuracy_headers = [f"{accuracy:.0%}" for accuracy in TARGET_ACCURACIES]
    rows = []
    for row in curve_rows:
        lengths = (row[get_length_key(accuracy)] for accuracy in TARGET_ACCURACIES)
        rows.append(
            [
                row["curve"],
                *("–" if length is None else f"{length:.2f}" for length in lengths),
                f"{row['best_accuracy']:.1%}",
                f"{row['best_correct']:.1%}",
            ]
        )
    return TextTable(
        ["Items to reach", *accuracy_headers, "Best accuracy", "Best correct"],
        rows,
        "Mean items at equal accuracy, mixing two thresholds where it lies between them. "
        "A dash: no threshold tried reaches it.",
    )
