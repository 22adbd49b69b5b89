"""Line charts of a `Comparison`: accuracy, test length, calibration and item exposure."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from diagnose.analysis.policy_curves import (
    group_by_curve,
    group_by_representative_policy,
    split_by_condition,
)
from diagnose.reports.charts.canvas import (
    GRID_COLOR,
    MAX_PANEL_COUNT,
    MUTED_COLOR,
    add_truncation_note,
    create_panels,
    format_label,
    get_line_style,
)
from diagnose.studies.comparison import Comparison, Row
from diagnose.studies.metrics import CONFIDENCE_BIN_COUNT

MAX_LINE_COUNT = 16
MIN_BIN_SHARE = 0.002
"""A confidence bin with a smaller share of the tests is too noisy to draw."""
MIN_BIN_SIZE = 10
"""So is a bin with fewer sampled examinees."""

_LEGEND_ENTRY_HEIGHT = 0.2
"""In inches."""
_LOGIT_TICKS = (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.998, 0.999)

type _LineStyle = dict[str, Any]
type _RowsByLine = dict[str, list[Row]]


def accuracy(comparison: Comparison) -> Figure:
    """Plot accuracy against mean length, with error bars of two standard errors.

    Each sweep is one curve. A panel whose curves approach 100% uses a logit scale.

    Args:
        comparison: The result of a simulation, an exact evaluation or a study.

    Returns:
        A figure with one panel per bank and population.
    """
    figure = _build_line_chart(
        comparison,
        lambda condition: group_by_curve(condition.summary()),
        _draw_accuracy_line,
        x_label="Mean length (items)",
        y_label="Accuracy",
    )
    for axes, (_, condition) in zip(figure.axes, split_by_condition(comparison), strict=False):
        _apply_logit_scale_near_ceiling(axes, condition.summary())
    return figure


def lengths(comparison: Comparison) -> Figure:
    """Plot the cumulative distribution of test length.

    Args:
        comparison: The result of a simulation, an exact evaluation or a study.

    Returns:
        A figure with one panel per bank and population.
    """
    return _build_line_chart(
        comparison,
        lambda condition: group_by_representative_policy(condition, condition.lengths()),
        _draw_length_line,
        x_label="Items",
        y_label="Tests ended",
    )


def calibration(comparison: Comparison) -> Figure:
    """Plot observed accuracy against stated confidence; a calibrated policy is on the diagonal.

    Args:
        comparison: The result of a simulation, an exact evaluation or a study.

    Returns:
        A figure with one panel per bank and population.
    """
    figure = _build_line_chart(
        comparison,
        lambda condition: group_by_representative_policy(condition, _select_bins(condition)),
        _draw_calibration_line,
        x_label="Stated confidence",
        y_label="Observed accuracy",
    )
    minima = [
        np.asarray(line.get_xydata()).min(initial=1) for axes in figure.axes for line in axes.lines
    ]
    span = max(1 - min(minima, default=0), 0.01)
    limits = (1 - 1.08 * span, 1 + 0.03 * span)
    for axes in figure.axes:
        axes.plot([0, 1], [0, 1], color=MUTED_COLOR, linewidth=0.7, zorder=1)
        axes.set(xlim=limits, ylim=limits)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def exposure(comparison: Comparison) -> Figure:
    """Plot each item's exposure rate, in descending order.

    Args:
        comparison: The result of a simulation, an exact evaluation or a study.

    Returns:
        A figure with one panel per bank and population.
    """
    return _build_line_chart(
        comparison,
        lambda condition: group_by_representative_policy(condition, condition.exposure()),
        _draw_exposure_line,
        x_label="Items, most used first",
        y_label="Examinees who saw it",
    )


def _select_bins(condition: Comparison) -> list[Row]:
    """Return the confidence bins of one condition that are large enough to draw."""
    examinee_count = condition.summary()[0]["examinees"] or math.inf
    min_share = max(MIN_BIN_SHARE, min(MIN_BIN_SIZE / examinee_count, 1 / CONFIDENCE_BIN_COUNT))
    return [row for row in condition.calibration() if row["share"] >= min_share]


def _get_column(rows: Sequence[Row], key: str) -> np.ndarray:
    """Return one key's values as an array of shape (row_count,)."""
    return np.array([row[key] for row in rows])


def _draw_accuracy_line(axes: Axes, rows: list[Row], style: _LineStyle) -> None:
    """Draw one curve from its summary rows."""
    rows = sorted(rows, key=lambda row: row["mean_length"])
    mean_lengths = _get_column(rows, "mean_length")
    accuracies = _get_column(rows, "accuracy")
    axes.errorbar(
        mean_lengths,
        accuracies,
        yerr=2 * _get_column(rows, "accuracy_se"),
        xerr=2 * _get_column(rows, "mean_length_se"),
        fmt="none",
        ecolor=style["color"],
        elinewidth=0.6,
    )
    axes.plot(mean_lengths, accuracies, **style)


def _draw_length_line(axes: Axes, rows: list[Row], style: _LineStyle) -> None:
    """Draw one policy's cumulative length distribution as a step function."""
    test_lengths = [0, *_get_column(rows, "length")]
    cumulative_shares = [0, *_get_column(rows, "share").cumsum()]
    axes.plot(test_lengths, cumulative_shares, drawstyle="steps-post", markevery=0.15, **style)
    _set_integer_x_ticks(axes)


def _draw_calibration_line(axes: Axes, rows: list[Row], style: _LineStyle) -> None:
    """Draw one policy's confidence bins."""
    confidences = _get_column(rows, "confidence")
    accuracies = _get_column(rows, "accuracy")
    margins = 2 * _get_column(rows, "accuracy_se")
    axes.errorbar(
        confidences, accuracies, yerr=margins, fmt="none", ecolor=style["color"], elinewidth=0.6
    )
    axes.plot(confidences, accuracies, **style)


def _draw_exposure_line(axes: Axes, rows: list[Row], style: _LineStyle) -> None:
    """Draw one policy's exposure rates against item rank."""
    exposure_rates = sorted((row["share"] for row in rows), reverse=True)
    axes.plot(range(1, len(exposure_rates) + 1), exposure_rates, markevery=0.1, **style)
    _set_integer_x_ticks(axes)


def _set_integer_x_ticks(axes: Axes) -> None:
    """Restrict the x-axis ticks to round integers."""
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))


def _apply_logit_scale_near_ceiling(axes: Axes, summary_rows: list[Row]) -> None:
    """Switch to a logit y-axis if the accuracies span from below 90% to above 98%."""
    accuracies = _get_column(summary_rows, "accuracy")
    margins = 2 * _get_column(summary_rows, "accuracy_se")
    lower_limit = (accuracies - margins).min()
    upper_limit = (accuracies + margins).max()
    if 0.1 < lower_limit < 0.9 and 0.98 < upper_limit < 0.9999:
        axes.set_yscale("logit")
        axes.set_yticks(_LOGIT_TICKS, [f"{100 * tick:g}%" for tick in _LOGIT_TICKS])
        axes.minorticks_off()
        y_limits = (lower_limit * 0.95, 1 - (1 - upper_limit) * 0.85)
        axes.set(ylim=y_limits, ylabel="Accuracy (logit scale)")


def _add_legend(parent: Figure | Axes, policy_names: Sequence[str], **placement: Any) -> None:
    """Add a legend whose entries have the styles of the lines, in order."""
    labels = [format_label(name) for name in policy_names]
    handles = [Line2D([], [], **get_line_style(index)) for index in range(len(labels))]
    parent.legend(handles, labels, frameon=False, fontsize=9, handlelength=3, **placement)


def _build_line_chart(
    comparison: Comparison,
    get_lines: Callable[[Comparison], _RowsByLine],
    draw_line: Callable[[Axes, list[Row], _LineStyle], None],
    *,
    x_label: str,
    y_label: str,
) -> Figure:
    """Draw each condition's lines in its own panel. Panels with equal policies share a legend."""
    conditions = split_by_condition(comparison)[:MAX_PANEL_COUNT]
    panel_lines = [get_lines(condition) for _, condition in conditions]
    panel_names = [list(lines)[:MAX_LINE_COUNT] for lines in panel_lines]
    has_shared_legend = all(names == panel_names[0] for names in panel_names)
    label_length = max(len(format_label(name)) for names in panel_names for name in names)
    legend_width = 0.8 + 0.075 * label_length
    is_single_panel = len(conditions) == 1
    width, height = (5.6, 4.2) if is_single_panel else (4, 3.2)
    if has_shared_legend:
        figure, panels = create_panels(len(conditions), (width, height), legend_width=legend_width)
        _add_legend(figure, panel_names[0], loc="outside right upper")
    else:
        height = max(height, 1 + _LEGEND_ENTRY_HEIGHT * max(map(len, panel_names)))
        column_count = 2 if legend_width < width / 2 else 1
        figure, panels = create_panels(
            len(conditions), (width + legend_width, height), column_count
        )
        for axes, names in zip(panels, panel_names, strict=True):
            _add_legend(axes, names, loc="upper left", bbox_to_anchor=(1, 1))
    for axes, (title, _), lines in zip(panels, conditions, panel_lines, strict=True):
        for line_index, rows in enumerate(itertools.islice(lines.values(), MAX_LINE_COUNT)):
            draw_line(axes, rows, get_line_style(line_index))
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.set_title("" if is_single_panel else format_label(title, 46), size=10)
        axes.set_xlim(left=0)
        y_min, y_max = axes.get_ylim()
        axes.set_ylim(top=min(y_max, 1 + 0.04 * (y_max - y_min)))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(color=GRID_COLOR, linewidth=0.6)
    add_truncation_note(
        figure,
        ("panels", len(comparison.conditions), MAX_PANEL_COUNT),
        ("policies", max(map(len, panel_lines)), MAX_LINE_COUNT),
    )
    return figure
