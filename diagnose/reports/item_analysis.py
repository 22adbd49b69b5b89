"""The sentences, the table and the page of an item analysis."""

from typing import NamedTuple

from diagnose.engine.reading import Reading
from diagnose.reports.page import render_template
from diagnose.reports.text import TextTable, format_count
from diagnose.schema.items import Item, Option
lazy from diagnose.analysis.item_analysis import ItemAnalysis, ItemStatistics, OptionStatistics
lazy from diagnose.calibration.model_checks.suspected_keys import FALSE_ALARM_RATE

MAX_CHART_COUNT = 300

_MAX_LINE_COUNT = 6
_MIN_EXAMINEES_FOR_KEYS = 100
# The plot area within the chart's view box, which the template draws.
_PLOT_LEFT = 48
_PLOT_WIDTH = 256
_PLOT_BOTTOM = 130
_PLOT_HEIGHT = 120


class TraceLine(NamedTuple):
    """An option's share by score group.

    Attributes:
        option: The option.
        statistics: Who chose it.
        style_index: Selects its color and dashes. None if it is too rare to be drawn.
        points: The vertices, as "x,y" in the chart's coordinates.
    """

    option: Option
    statistics: OptionStatistics
    style_index: int | None
    points: list[str]


class ItemChart(NamedTuple):
    """An observable, with the trace line of each option."""

    item: Item
    statistics: ItemStatistics
    lines: list[TraceLine]


def format_statistic(value: float | None) -> str:
    """Format a proportion or a correlation, or a dash if it is undefined."""
    return "–" if value is None else f"{value:z.2f}"


def describe_test(analysis: ItemAnalysis) -> str:
    """Describe the sample, its mean score and the test's reliability."""
    item_count = sum(item.answered > 0 for item in analysis.items)
    text = f"{format_count(analysis.examinees, 'student')}, {format_count(item_count, 'item')}."
    if analysis.mean_score is None:
        return f"{text} No option is marked correct, so there are no scores."
    text += f" The mean score is {analysis.mean_score:.0%}."
    if analysis.reliability is None:
        return f"{text} Reliability needs one test that nearly all took, with scores that vary."
    return f"{text} Reliability (Cronbach's alpha) is {analysis.reliability:z.2f}."


def describe_keys(analysis: ItemAnalysis) -> list[str]:
    """Return a sentence on each suspected key, or one that says that there is none."""
    sentences = [f"{i.item}, wrong key? {i.warning}" for i in analysis.items if i.suspected_key]
    if sentences or analysis.mean_score is None:
        return sentences
    if max(item.answered for item in analysis.items) < _MIN_EXAMINEES_FOR_KEYS:
        return ["No key is suspected, but with so few answers a wrong one can go unnoticed."]
    return ["No key is suspected."]


def build_item_table(analysis: ItemAnalysis) -> TextTable:
    """Tabulate the statistics of each item that has answers."""
    rows = [
        [
            item.item,
            f"{item.answered:,}",
            format_statistic(item.difficulty),
            format_statistic(item.rest_correlation),
            item.suspected_key or "",
        ]
        for item in analysis.items
        if item.answered
    ]
    return TextTable(["Item", "Answers", "Proportion right", "Item-rest r", "Suspected key"], rows)


def _build_chart(item: Item, statistics: ItemStatistics) -> ItemChart:
    """Draw the key, a suspected key, and then the most chosen options."""
    ranked = sorted(
        (entry for entry in statistics.options if entry.count or entry.correct),
        key=lambda entry: (
            not entry.correct,
            entry.option != statistics.suspected_key,
            -entry.count,
        ),
    )
    style_indices = {entry.option: index for index, entry in enumerate(ranked[:_MAX_LINE_COUNT])}
    step = _PLOT_WIDTH / max(len(statistics.group_counts) - 1, 1)
    lines = []
    for option, entry in zip(item.options, statistics.options, strict=True):
        points = [
            f"{_PLOT_LEFT + group * step:.0f},{_PLOT_BOTTOM - share * _PLOT_HEIGHT:.1f}"
            for group, share in enumerate(entry.group_shares)
            if share is not None
        ]
        lines.append(TraceLine(option, entry, style_indices.get(option.id), points))
    return ItemChart(item, statistics, lines)


def render_item_analysis(analysis: ItemAnalysis, reading: Reading | None = None) -> str:
    """Render a self-contained page, with the charts of suspected items first."""
    pairs = zip(analysis.bank.observables, analysis.items, strict=True)
    answered = [(item, statistics) for item, statistics in pairs if statistics.answered]
    answered.sort(key=lambda pair: pair[1].suspected_key is None)
    return render_template(
        "item_analysis.html",
        analysis=analysis,
        readings=[reading],
        images=analysis.bank.images,
        summary=describe_test(analysis),
        key_sentences=describe_keys(analysis),
        false_alarm_rate=FALSE_ALARM_RATE,
        item_table=build_item_table(analysis),
        charts=[_build_chart(*pair) for pair in answered[:MAX_CHART_COUNT]],
        format_statistic=format_statistic,
    )
