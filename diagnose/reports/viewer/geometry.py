"""A plot of values over steps, and its conversion to SVG coordinates for viewer.html."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from attrs import frozen

type Series = Sequence[float | None]
"""One value before any answer and one after each step; None where the value is undefined."""


class PlotArea(NamedTuple):
    """The edges of a plot's data area, in SVG user units."""

    left: int
    right: int
    top: int
    bottom: int


PLOT_AREA = PlotArea(left=38, right=284, top=18, bottom=175)


class StepMarker(NamedTuple):
    """A labeled vertical line at a step."""

    step: int
    label: str


@frozen
class Curve:
    """A named series.

    Attributes:
        name: The label in the legend.
        style_index: Selects the color, dashes and marker in viewer.css: 1 to 5 for hypotheses and
            skills, and 0 for other quantities.
        values: The series.
    """

    name: str
    style_index: int
    values: Series


def _format_decimal(value: float) -> str:
    """Return a value to three decimals."""
    return f"{value:.3f}"


@frozen
class Plot:
    """Curves over the steps of a replay.

    Attributes:
        name: The plot's heading.
        y_label: The plotted quantity.
        curves: One or more curves of equal length.
        ticks: Tick labels by y value. The smallest and largest are the limits of the y-axis.
        summary: A phrase displayed below the plot, such as where the policy stops.
        marker: The highlighted step, if any.
        thresholds: Labels of the stopping thresholds by y value.
        band_series: Series that are drawn only as the band between their minimum and maximum.
        format_value: Formats a y value for the legend.
        rule_text: The stopping rule in text form.
    """

    name: str
    y_label: str
    curves: Sequence[Curve]
    ticks: frozendict[float, str]
    summary: str = ""
    marker: StepMarker | None = None
    thresholds: frozendict[float, str] = frozendict()
    band_series: Sequence[Sequence[float]] = ()
    format_value: Callable[[float], str] = _format_decimal
    rule_text: str = ""

    @property
    def step_count(self) -> int:
        """The number of answers."""
        return len(self.curves[0].values) - 1

    def scale_x(self, step: int) -> float:
        """Return the SVG x coordinate of a step."""
        width = PLOT_AREA.right - PLOT_AREA.left
        return round(PLOT_AREA.left + width * step / max(self.step_count, 1), 2)

    def scale_y(self, value: float) -> float:
        """Return the SVG y coordinate of a value."""
        height = PLOT_AREA.bottom - PLOT_AREA.top
        y_min = min(self.ticks)
        y_max = max(self.ticks)
        return round(PLOT_AREA.bottom - height * (value - y_min) / (y_max - y_min), 1)

    def build_path(self, values: Series) -> str:
        """Return a series as SVG path data, with a gap at each undefined value."""
        commands = []
        for step, value in enumerate(values):
            if value is None:
                continue
            point = f"{self.scale_x(step)} {self.scale_y(value)}"
            if step == 0 or values[step - 1] is None:
                # The zero-length segment gives an isolated point a marker.
                commands.append(f"M{point}h0")
            else:
                commands.append(f"L{point}")
        return "".join(commands)

    def build_band_points(self) -> str:
        """Return the outline of `band_series` as the `points` of an SVG polygon."""
        values_by_step = list(zip(*self.band_series, strict=True))
        upper_edge = list(enumerate(map(max, values_by_step)))
        lower_edge = list(enumerate(map(min, values_by_step)))
        return " ".join(
            f"{self.scale_x(step)},{self.scale_y(value)}"
            for step, value in [*upper_edge, *reversed(lower_edge)]
        )

    def format_series(self, values: Series) -> list[str]:
        """Return each value as text, with "n/a" for an undefined value."""
        return ["n/a" if value is None else self.format_value(value) for value in values]
