"""Matplotlib figures of a calibration."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from diagnose.calibration.estimators.mcmc import PosteriorDraws
from diagnose.calibration.fit import Calibration
from diagnose.calibration.model_checks.absolute_fit import AbsoluteFit
from diagnose.calibration.model_checks.criticism import (
    ITEM_SIGNIFICANCE_LEVEL,
    SIGNIFICANCE_LEVEL,
    Criticism,
)
from diagnose.calibration.summaries import ParameterSummary, select_largest_shifts
from diagnose.reports.calibration.tables import label_prevalences
from diagnose.reports.charts.canvas import (
    GRID_COLOR,
    MUTED_COLOR,
    TEXT_COLOR,
    create_panels,
    format_label,
    get_line_style,
)

MAX_PARAMETER_COUNT = 60
_MAX_TRACE_COUNT = 6
_MAX_CHAIN_COUNT = 4
_TARGET_TRACE_LENGTH = 250
_ESTIMATE_LABELS = frozendict(
    mcmc="Posterior mean ± SD", em="Estimate", ml="Estimate ± standard error"
)


def draw_estimates(calibration: Calibration) -> Figure:
    """Plot the parameters that moved most from the bank's values, with any prior."""
    summaries = select_largest_shifts(calibration.primary_parameters, MAX_PARAMETER_COUNT)
    summaries = label_prevalences(calibration, summaries)
    coefficient_names = calibration.coefficient_names
    groups = {
        "Slope or intercept": [s for s in summaries if s.name in coefficient_names],
        "Probability": [s for s in summaries if s.name not in coefficient_names],
    }
    groups = {axis_label: group for axis_label, group in groups.items() if group}
    max_row_count = max(map(len, groups.values()))
    figure, panels = create_panels(len(groups), (9 / len(groups), 1.1 + 0.2 * max_row_count))
    for axes, (axis_label, group) in zip(panels, groups.items(), strict=True):
        if calibration.method != "ml":
            _plot_priors(axes, group)
        _plot_estimates(axes, group, _ESTIMATE_LABELS[calibration.method])
        axes.set_xlabel(axis_label)
        if axis_label == "Probability":
            axes.set_xlim(-0.02, 1.02)
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False
    )
    return figure


def _plot_priors(axes: Axes, summaries: Sequence[ParameterSummary]) -> None:
    """Plot each parameter's prior as a bar on its own row."""
    rows = np.arange(len(summaries))
    prior_means = np.array([summary.prior_mean for summary in summaries])
    prior_sds = np.array([summary.prior_sd for summary in summaries])
    axes.barh(
        rows, 2 * prior_sds, 0.7, prior_means - prior_sds, color=GRID_COLOR, label="Prior mean ± SD"
    )
    axes.plot(prior_means, rows, "|", color=MUTED_COLOR)


def _plot_estimates(axes: Axes, summaries: Sequence[ParameterSummary], estimate_label: str) -> None:
    """Plot each parameter's estimate as an error bar on its own row."""
    rows = np.arange(len(summaries))
    axes.errorbar(
        [summary.mean for summary in summaries],
        rows,
        xerr=[summary.sd or 0 for summary in summaries],
        fmt="o",
        markersize=3.5,
        color=get_line_style(0)["color"],
        label=estimate_label,
    )
    axes.set_yticks(rows, [format_label(summary.name) for summary in summaries])
    axes.set_ylim(len(summaries) - 0.3, -0.7)
    axes.use_sticky_edges = False


def draw_traces(draws: PosteriorDraws, summaries: Sequence[ParameterSummary]) -> Figure:
    """Plot a few chains of the parameters with the smallest effective sample sizes.

    Args:
        draws: `Calibration.draws`.
        summaries: `Calibration.parameters`, which has the same order.
    """
    parameter_indices = draws.find_slowest_mixing(_MAX_TRACE_COUNT).tolist()
    figure, panels = create_panels(len(parameter_indices), (4.5, 1.7))
    draw_count = draws.values.shape[2]
    draw_indices = np.arange(0, draw_count, max(1, draw_count // _TARGET_TRACE_LENGTH))
    for axes, parameter_index in zip(panels, parameter_indices, strict=True):
        for chain_index, trace in enumerate(draws.values[parameter_index, :_MAX_CHAIN_COUNT]):
            color = get_line_style(chain_index)["color"]
            axes.plot(draw_indices, trace[draw_indices], color=color, linewidth=0.5, alpha=0.75)
        summary = summaries[parameter_index]
        axes.set_title(
            f"{format_label(summary.name, 30)}: ESS {summary.ess:,.0f}, R-hat {summary.rhat:.3f}",
            loc="left",
            size=9,
        )
    figure.supxlabel("Draw", size=10)
    return figure


def draw_score_distribution(fit: AbsoluteFit) -> Figure:
    """Plot the observed distribution of the number correct as bars, and the predicted as a line."""
    figure, (axes,) = create_panels(1, (9, 3))
    scores = np.arange(len(fit.observed_scores))
    axes.bar(scores, fit.observed_scores, color=MUTED_COLOR, alpha=0.4, label="Observed")
    color = get_line_style(0)["color"]
    axes.plot(scores, fit.predicted_scores, "o-", markersize=3.5, color=color, label="Predicted")
    axes.set(xlabel="Number correct", ylabel="Share of examinees")
    axes.locator_params(axis="x", integer=True)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def draw_p_values(criticism: Criticism) -> Figure:
    """Plot histograms of the examinees' and the items' p-values, with the significance levels."""
    figure, panels = create_panels(2, (4.5, 2.6))
    histograms = (
        ("Examinees", criticism.persons, SIGNIFICANCE_LEVEL),
        ("Items", criticism.items, ITEM_SIGNIFICANCE_LEVEL),
    )
    color = get_line_style(0)["color"]
    for axes, (axis_label, fits, significance_level) in zip(panels, histograms, strict=True):
        axes.hist([fit.p for fit in fits], 20, range=(0, 1), color=color, edgecolor="white")
        axes.axvline(significance_level, color=TEXT_COLOR, linestyle=":", linewidth=1)
        axes.set(xlabel="p (small is a misfit)", ylabel=axis_label)
        axes.locator_params(axis="y", integer=True)
    return figure
