"""Terminal output of a replay of every examinee in a response file."""

from collections.abc import Iterable, Sequence
from typing import Any

from diagnose.cli.output.terminal import print_table, print_text
lazy from diagnose.engine.result import StopCause
lazy from diagnose.reports.text import describe_omitted_rows, format_count, format_list

MAX_LISTED_EXAMINEES = 40

type _Row = dict[str, Any]


def print_examinee_table(
    policy_names: Sequence[str], examinee_rows: Iterable[_Row], examinee_count: int
) -> None:
    """Print the outcome and test length of the first `MAX_LISTED_EXAMINEES` examinees.

    Args:
        policy_names: The replayed policies. With several, each gets one abbreviated column.
        examinee_rows: The rows of `Comparison.examinees(MAX_LISTED_EXAMINEES)`.
        examinee_count: The number of examinees in the file.
    """
    rows_by_policy: dict[str, list[_Row]] = {name: [] for name in policy_names}
    for row in examinee_rows:
        rows_by_policy[row["policy"]].append(row)
    if len(policy_names) == 1:
        _print_single_policy_table(rows_by_policy[policy_names[0]])
    else:
        _print_multiple_policy_table(rows_by_policy)
    if examinee_count > MAX_LISTED_EXAMINEES:
        omitted_count = examinee_count - MAX_LISTED_EXAMINEES
        print_text(describe_omitted_rows(omitted_count, "--csv FILE") + "\n", "dim")


def print_summary_table(
    summary_rows: Iterable[_Row], examinee_count: int, mean_answer_count: float, *, adaptive: bool
) -> None:
    """Print each policy's mean length, agreement with the full test and status rates.

    Args:
        summary_rows: The rows of `Comparison.summary()`.
        examinee_count: The number of examinees in the file.
        mean_answer_count: The mean number of recorded answers per examinee.
        adaptive: Whether the selector chose the item order.
    """
    rows = [
        [
            row["policy"],
            f"{row['mean_length']:.1f} of {round(mean_answer_count, 1):g}",
            *(f"{row[key]:.1%}" for key in ("accuracy", "diagnosed", "tied", "undecided")),
        ]
        for row in summary_rows
    ]
    order = "adaptively" if adaptive else "in their recorded order"
    print_table(
        ["Scorer", "Mean items", "Agreement", "Diagnosed", "Tied", "Undecided"],
        rows,
        f"{format_count(examinee_count, 'examinee')}, replayed {order}",
    )
    print_text("Agreement is with the full test: the leader after all the answers.", "dim")


def _print_single_policy_table(examinee_rows: Iterable[_Row]) -> None:
    """Print each examinee's length, leader, posterior and status."""
    rows = [
        [
            row["examinee"],
            _format_truth(row),
            row["length"],
            _format_leader(row),
            f"{row['confidence']:.3f}" if row["leader"] else "–",
            row["status"],
        ]
        for row in examinee_rows
    ]
    print_table(["Examinee", "Full test", "Items", "Leader", "Posterior", "Status"], rows)


def _print_multiple_policy_table(rows_by_policy: dict[str, list[_Row]]) -> None:
    """Print each examinee's length and agreement symbol under every policy."""
    rows = [
        [
            policy_rows[0]["examinee"],
            _format_truth(policy_rows[0]),
            *map(_format_agreement, policy_rows),
        ]
        for policy_rows in zip(*rows_by_policy.values(), strict=True)
    ]
    print_table(["Examinee", "Full test", *rows_by_policy], rows)
    print_text(
        "Items to the stop; then = the full test's answer, ≠ another, ? no diagnosis.\n", "dim"
    )


def _format_truth(row: _Row) -> str:
    """Return the leader after all of the answers, or else why there is none."""
    return row["truth"] or f"({StopCause.IMPOSSIBLE_ANSWER.value})"


def _format_leader(row: _Row) -> str:
    """Return the leader, with the other findings or the number of hypotheses equivalent to it."""
    if row["leader"] is None:
        return "none"
    likely_ids = [key for key, finding in row["findings"].items() if finding == "likely"]
    if row["leader"] in likely_ids and len(likely_ids) > 1:
        likely_ids.sort(key=lambda key: key != row["leader"])
        return format_list(likely_ids, max_count=len(likely_ids))
    if row["alike"]:
        return f"{row['leader']} (and {len(row['alike'])} alike)"
    return str(row["leader"])


def _format_agreement(row: _Row) -> str:
    """Return the test length and a symbol for agreement with the full test."""
    if row["status"] != "diagnosed":
        return f"{row['length']} ?"
    return f"{row['length']} {'=' if row['right'] else '≠'}"
