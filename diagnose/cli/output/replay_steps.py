"""Output of one examinee's replay: terminal tables, CSV rows and JSON data."""

from collections.abc import Mapping, Sequence
from typing import Any

from diagnose.cli.output.terminal import print_table, print_text
lazy from diagnose.analysis.replay_comparison import (
    PolicyReplay,
    compute_score_curves,
    find_equivalent_ids,
    get_primary_replay,
    is_tied,
    select_featured_ids,
)
lazy from diagnose.components.registry import format_component
lazy from diagnose.engine.replay import EvidenceWeight
lazy from diagnose.engine.result import Step
lazy from diagnose.reports.markup import format_plain_text
lazy from diagnose.reports.replay_text import (
    describe_outcome,
    format_answer,
    format_equivalent_names,
    format_score,
)
lazy from diagnose.reports.text import describe_result

MAX_LABEL_LENGTH = 5
"""In the step table, a longer hypothesis id is replaced by a numbered reference."""

type _Columns = dict[str, list[str]]


class _Legend:
    """Short labels for hypothesis ids, numbered in order of first use."""

    def __init__(self) -> None:
        self._labels: dict[str, str] = {}

    def assign_label(self, hypothesis_id: str) -> str:
        """Return the id's label, creating it on first use."""
        if len(hypothesis_id) <= MAX_LABEL_LENGTH:
            return self._labels.setdefault(hypothesis_id, hypothesis_id)
        return self._labels.setdefault(hypothesis_id, f"[{len(self._labels) + 1}]")

    def format_lines(self) -> list[str]:
        """Return one "label id" line for each id that was replaced."""
        return [
            f"{label} {hypothesis_id}"
            for hypothesis_id, label in self._labels.items()
            if label != hypothesis_id
        ]


def serialize_replays(
    replays: Sequence[PolicyReplay], claim_weights: Sequence[EvidenceWeight] | None
) -> dict[str, Any]:
    """Return JSON data with the key "replays", and "claim" unless `claim_weights` is None."""
    data: dict[str, Any] = {"replays": {replay.name: replay.to_dict() for replay in replays}}
    if claim_weights is not None:
        data["claim"] = build_claim_rows(claim_weights)
    return data


def build_claim_rows(claim_weights: Sequence[EvidenceWeight]) -> list[dict[str, Any]]:
    """Return one CSV row per observable, with its weight of evidence for a claim."""
    return [
        {
            "observable": entry.observable,
            "answer": format_answer(entry.answer),
            "weight": entry.weight,
            "probability": entry.probability,
        }
        for entry in claim_weights
    ]


def build_step_rows(replays: Sequence[PolicyReplay]) -> list[dict[str, Any]]:
    """Return one CSV row per policy and step, with the scorer's scalar outputs and scores."""
    return [
        {
            "policy": replay.name,
            "step": step_number,
            "item": step.item,
            "answer": format_answer(step.answer),
            "probative": step.probative,
            "leader": step.leader,
            "stop": step.stop,
            "scale": replay.policy.scorer.scale,
            **_get_scalar_outputs(step),
            **{f"score {hypothesis_id}": score for hypothesis_id, score in step.scores.items()},
        }
        for replay in replays
        for step_number, step in enumerate(replay.steps, 1)
    ]


def print_claim_table(claim: str, claim_weights: Sequence[EvidenceWeight]) -> None:
    """Print each observable's weight of evidence for `claim`, and the claim's probability."""
    rows = [
        [
            entry.observable,
            format_answer(entry.answer),
            f"{entry.weight:+.3f}",
            f"{entry.probability:.3f}",
        ]
        for entry in claim_weights
    ]
    headers = ["Observable", "Answer", "Weight (nats)", "Probability"]
    print_table(headers, rows, f"The evidence for {claim}")


def print_step_table(replays: Sequence[PolicyReplay]) -> None:
    """Print one row per answer: the scores of a single policy, or each policy's leader."""
    legend = _Legend()
    if len(replays) == 1:
        columns = _build_score_columns(replays[0], legend)
    else:
        columns = {replay.name: _build_leader_column(replay, legend) for replay in replays}
    rows = [
        [
            step_index + 1,
            step.item,
            format_answer(step.answer),
            *(cells[step_index] for cells in columns.values()),
        ]
        for step_index, step in enumerate(replays[0].steps)
    ]
    print_table(["", "Item", "Answer", *columns], rows)
    legend_lines = legend.format_lines()
    if len(replays) > 1:
        legend_lines.append("Each scorer's leader and its score; * marks the stop.")
    if legend_lines:
        print_text("\n".join(legend_lines) + "\n", "dim")


def print_outcomes(replays: Sequence[PolicyReplay]) -> None:
    """Print where and why each policy stops, then the primary replay's result as a sentence."""
    rows = [
        [
            replay.name,
            "never" if replay.stop_step is None else replay.stop_step,
            describe_outcome(replay.stop_result),
            replay.stop_result.reason,
        ]
        for replay in replays
    ]
    print_table(["Scorer", "Stops at", "For", "Because"], rows)
    primary_replay = get_primary_replay(replays)
    if primary_replay.stop_step is None:
        rule_text = format_component(primary_replay.policy.stop)
        print_text(f"The rule {rule_text} is not met; --stop sets another.")
    if step_number := primary_replay.final_result.largest_fall_step:
        print_text(f"The largest fall in entropy is at step {step_number}.")
    sentence = describe_result(primary_replay.bank, primary_replay.stop_result)
    print_text(f"{primary_replay.name}: {format_plain_text(sentence)}", "bold")


def _get_scalar_outputs(step: Step) -> dict[str, Any]:
    """Return the scorer's outputs without those that have one value per hypothesis."""
    return {name: value for name, value in step.outputs.items() if not isinstance(value, Mapping)}


def _build_score_columns(replay: PolicyReplay, legend: _Legend) -> _Columns:
    """Return columns for the featured hypotheses, the scalar outputs and the stop marker."""
    scale = replay.policy.scorer.scale
    columns: _Columns = {}
    curves = compute_score_curves(replay)
    groups = find_equivalent_ids(replay)
    for hypothesis_id in select_featured_ids([replay]):
        label = legend.assign_label(format_equivalent_names(groups[hypothesis_id]))
        columns[label] = [format_score(score, scale) for score in curves[hypothesis_id][1:]]
    if replay.steps:
        for output_name in _get_scalar_outputs(replay.steps[0]):
            values = (step.outputs[output_name] for step in replay.steps)
            columns[f"({output_name})"] = [
                "-" if value is None else f"{value:.3f}" for value in values
            ]
    columns[" "] = [
        "stop" if step_number == replay.stop_step else ""
        for step_number in range(1, len(replay.steps) + 1)
    ]
    return columns


def _build_leader_column(replay: PolicyReplay, legend: _Legend) -> list[str]:
    """Return each step's leader and highest score, with "*" at the stop."""
    cells = []
    curves = compute_score_curves(replay).values()
    for step_number, step in enumerate(replay.steps, 1):
        leader = "tie" if is_tied(step) else legend.assign_label(step.leader)
        top_score = max(curve[step_number] for curve in curves)
        score = format_score(top_score, replay.policy.scorer.scale, decimals=2)
        stop_marker = "*" if step_number == replay.stop_step else ""
        cells.append(f"{leader} {score}{stop_marker}")
    return cells
