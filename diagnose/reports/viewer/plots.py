"""The viewer's plots of scores, skill levels and entropy."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from diagnose.analysis.replay_comparison import (
    MAX_FEATURED_COUNT,
    PolicyReplay,
    compute_expected_levels,
    compute_score_curves,
    find_equivalent_ids,
    get_primary_replay,
    get_thresholds,
)
from diagnose.components.registry import format_component
from diagnose.reports.replay_text import describe_stop, format_equivalent_names, format_score
from diagnose.reports.text import get_display_name
from diagnose.reports.viewer.geometry import Curve, Plot, StepMarker

_UNIT_INTERVAL_TICKS = frozendict({0.0: "0", 0.5: "0.5", 1.0: "1"})
_CERTAINTY_TICKS = frozendict({-1.0: "−1", 0.0: "0", 1.0: "1"})
_Y_LABELS_BY_SCALE = frozendict(
    {
        "probability": "probability",
        "log ratio": "ratio, log scale",
        "certainty": "certainty factor",
    }
)
_LOG_TICK_INTERVAL_COUNT = 5


def build_plots(replays: Sequence[PolicyReplay], featured_ids: Sequence[str]) -> list[Plot]:
    """Build the viewer's plots.

    Args:
        replays: One or more replays of the same answers.
        featured_ids: The hypotheses that get their own curve in each score plot.

    Returns:
        One score plot per replay; then plots of expected skill levels, unless the score plots
        already show the skills; then an entropy plot, if the hypotheses are mutually exclusive.
    """
    bank = replays[0].bank
    plots = [_build_score_plot(replay, featured_ids) for replay in replays]
    if bank.space.variables and not set(featured_ids) <= set(bank.subjects):
        plots += _build_skill_plots(replays[0])
    primary_replay = get_primary_replay(replays)
    if bank.space.is_exclusive and primary_replay.entropies:
        plots.append(_build_entropy_plot(primary_replay))
    return plots


def _build_score_plot(replay: PolicyReplay, featured_ids: Sequence[str]) -> Plot:
    """Plot the scores, or the scorer output that the stopping rule reads if there is one."""
    scale = replay.policy.scorer.scale
    rules = list(replay.policy.stop.iter_leaves())
    thresholds = {
        threshold.score: _format_threshold(threshold.value)
        for rule in rules
        for threshold in get_thresholds(rule)
    }
    scores_by_id = compute_score_curves(replay)
    if scale == "log ratio":
        featured_scores = (scores_by_id[hypothesis_id] for hypothesis_id in featured_ids)
        ticks = _compute_log_ticks([*thresholds, *itertools.chain(*featured_scores)])
    else:
        ticks = _UNIT_INTERVAL_TICKS if scale == "probability" else _CERTAINTY_TICKS

    y_label = _Y_LABELS_BY_SCALE[scale]
    if output_name := next((rule.required_output for rule in rules if rule.required_output), None):
        y_label = f"{y_label} of the {output_name}"
        outputs = [None, *(step.outputs[output_name] for step in replay.steps)]
        curves = [Curve(output_name, 0, outputs)]
        band_series = []
    else:
        groups = find_equivalent_ids(replay)
        curves = []
        for index, hypothesis_id in enumerate(featured_ids, 1):
            names = [get_display_name(replay.bank, member) for member in groups[hypothesis_id]]
            curves.append(Curve(format_equivalent_names(names), index, scores_by_id[hypothesis_id]))
        band_series = [
            np.clip(scores, min(ticks), max(ticks)).tolist()
            for hypothesis_id, scores in scores_by_id.items()
            if hypothesis_id not in featured_ids
        ]
    return Plot(
        replay.name,
        y_label,
        curves,
        frozendict(ticks),
        summary=describe_stop(replay),
        marker=None if replay.stop_step is None else StepMarker(replay.stop_step, "stop"),
        thresholds=frozendict(thresholds),
        band_series=band_series,
        format_value=functools.partial(format_score, scale=scale),
        rule_text=format_component(replay.policy.stop),
    )


def _build_skill_plots(replay: PolicyReplay) -> list[Plot]:
    """Plot every skill's expected level, with at most `MAX_FEATURED_COUNT` curves per plot."""
    y_label = "expected level, from the lowest (0) to the highest (1)"
    expected_levels = compute_expected_levels(replay)
    plots = []
    for skill_ids in itertools.batched(expected_levels, MAX_FEATURED_COUNT, strict=False):
        curves = [
            Curve(get_display_name(replay.bank, skill_id), index, expected_levels[skill_id])
            for index, skill_id in enumerate(skill_ids, 1)
        ]
        plots.append(Plot("Skills", y_label, curves, _UNIT_INTERVAL_TICKS))
    return plots


def _build_entropy_plot(replay: PolicyReplay) -> Plot:
    """Plot the posterior entropy, and mark the step with the largest reduction."""
    prior_entropy = replay.entropies[0] + replay.steps[0].fall
    entropies = [prior_entropy, *replay.entropies]
    y_max = max(math.ceil(max(entropies)), 1)
    marked_step = replay.final_result.largest_fall_step
    return Plot(
        "Entropy",
        "what is still unknown, in bits",
        [Curve("entropy", 0, entropies)],
        frozendict({tick: f"{tick:g}" for tick in (0, y_max / 2, y_max)}),
        summary=f"largest fall at step {marked_step}" if marked_step else "never falls",
        marker=StepMarker(marked_step, "largest fall") if marked_step else None,
    )


def _format_threshold(value: float) -> str:
    """Return a threshold in few enough characters for the plot's right margin."""
    significant_digits = 2 if value < 0.5 else 4
    return f"{value:.{significant_digits}g}".removeprefix("0")


def _compute_log_ticks(log_values: Sequence[float]) -> Mapping[float, str]:
    """Return labels of powers of ten that span `log_values`, keyed by their natural logarithms."""
    log_ten = math.log(10)
    min_exponent = min(math.floor(min(log_values) / log_ten), -1)
    max_exponent = max(math.ceil(max(log_values) / log_ten), 1)
    stride = math.ceil((max_exponent - min_exponent) / _LOG_TICK_INTERVAL_COUNT)
    return {
        exponent * log_ten: f"{10.0**exponent:g}" if abs(exponent) < 4 else f"1e{exponent}"
        for exponent in range(min_exponent // stride * stride, max_exponent + stride, stride)
    }
