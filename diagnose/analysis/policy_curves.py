"""Accuracy-length curves of a comparison: policies named "curve @ threshold" form one curve."""

from collections.abc import Iterable, Sequence

import numpy as np

from diagnose.studies.comparison import SWEEP_SEPARATOR, Comparison, Row

TARGET_ACCURACIES = (0.8, 0.9, 0.95, 0.99)
REPRESENTATIVE_ACCURACY = 0.95
"""The accuracy that a curve's representative policy must reach, if any of its policies does."""


def split_by_condition(comparison: Comparison) -> list[tuple[str, Comparison]]:
    """Split a comparison into one comparison per bank and population.

    Args:
        comparison: A comparison of any number of conditions.

    Returns:
        Pairs of a label and a single-condition comparison. The label is the population's name,
        preceded by the bank's name if there are several banks.
    """
    has_multiple_banks = len({condition.bank.name for condition in comparison.conditions}) > 1
    labeled_comparisons = []
    for condition in comparison.conditions:
        label = condition.population.removesuffix("()")
        if has_multiple_banks:
            label = f"{condition.bank.name}, {label}"
        labeled_comparisons.append((label, Comparison((condition,))))
    return labeled_comparisons


def get_curve_name(policy_name: str) -> str:
    """Return a policy's name without its sweep threshold."""
    return policy_name.partition(SWEEP_SEPARATOR)[0]


def group_by_curve(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """Group the rows of one condition by the curve name of their policy."""
    rows_by_curve: dict[str, list[Row]] = {}
    for row in rows:
        rows_by_curve.setdefault(get_curve_name(row["policy"]), []).append(row)
    return rows_by_curve


def select_representative_rows(comparison: Comparison) -> list[Row]:
    """Select one summary row for each curve.

    Args:
        comparison: A single-condition comparison.

    Returns:
        For each curve, the row with the shortest mean length among those that reach
        `REPRESENTATIVE_ACCURACY`, or else the most accurate row.
    """

    def get_sort_key(row: Row) -> tuple[float, float]:
        return -min(row["accuracy"], REPRESENTATIVE_ACCURACY), row["mean_length"]

    return [min(rows, key=get_sort_key) for rows in group_by_curve(comparison.summary()).values()]


def group_by_representative_policy(
    comparison: Comparison, rows: Iterable[Row]
) -> dict[str, list[Row]]:
    """Group rows by policy, keeping only each curve's representative policy.

    Args:
        comparison: A single-condition comparison.
        rows: One of its tables, such as `comparison.lengths()`.

    Returns:
        The rows by policy name. A representative policy with no rows has an empty list.
    """
    rows_by_policy: dict[str, list[Row]] = {
        row["policy"]: [] for row in select_representative_rows(comparison)
    }
    for row in rows:
        if row["policy"] in rows_by_policy:
            rows_by_policy[row["policy"]].append(row)
    return rows_by_policy


def get_length_key(target_accuracy: float) -> str:
    """Return the key of a target accuracy in the rows of `compute_lengths_at_accuracy`."""
    return f"items_at_{target_accuracy:g}"


def compute_lengths_at_accuracy(comparison: Comparison) -> list[Row]:
    """Compare curves by the mean length at which they reach each of `TARGET_ACCURACIES`.

    Args:
        comparison: A comparison of any number of conditions.

    Returns:
        One row per condition and curve of two or more policies, with the keys "bank",
        "population", "curve", "items_at_<accuracy>" (see `compute_min_length`), "best_accuracy"
        and "best_correct".
    """
    return [
        {
            "bank": rows[0]["bank"],
            "population": rows[0]["population"],
            "curve": curve_name,
            **{
                get_length_key(target_accuracy): compute_min_length(rows, target_accuracy)
                for target_accuracy in TARGET_ACCURACIES
            },
            "best_accuracy": max(row["accuracy"] for row in rows),
            "best_correct": max(row["correct"] for row in rows),
        }
        for _, condition in split_by_condition(comparison)
        for curve_name, rows in group_by_curve(condition.summary()).items()
        if len(rows) > 1
    ]


def compute_min_length(summary_rows: Sequence[Row], target_accuracy: float) -> float | None:
    """Compute the minimum mean length at which a mixture of policies reaches an accuracy.

    A mixture assigns each examinee to one of two policies at random, so its length and accuracy
    interpolate linearly between theirs. A truncated exact tree counts at its upper length bound.

    Args:
        summary_rows: The summary rows of one curve.
        target_accuracy: The accuracy to reach.

    Returns:
        The mean length in items, or None if no policy reaches `target_accuracy`.
    """
    lengths = np.array([row.get("mean_length_at_most", row["mean_length"]) for row in summary_rows])
    accuracies = np.array([row["accuracy"] for row in summary_rows])
    reaches_target = accuracies >= target_accuracy
    if not reaches_target.any():
        return None
    # These broadcast to one entry per pair: (policy that reaches the target, policy that does not).
    upper_lengths = lengths[reaches_target, None]
    upper_accuracies = accuracies[reaches_target, None]
    lower_lengths = lengths[~reaches_target]
    lower_accuracies = accuracies[~reaches_target]
    added_lengths = (
        (upper_lengths - lower_lengths)
        * (target_accuracy - lower_accuracies)
        / (upper_accuracies - lower_accuracies)
    )
    return float(np.append(upper_lengths, lower_lengths + added_lengths).min())
