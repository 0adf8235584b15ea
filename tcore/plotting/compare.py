"""One sample in detail: its scatter plot, with space for outliers, and a bar for each measure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tcore.measures import MEASURES, IndependenceResult
from tcore.plotting.theme import (
    BLUE,
    GRAY,
    RED,
    Chart,
    Spec,
    build_axis,
    build_bar_trace,
    build_figure,
    build_label_axis,
    build_scatter_trace,
    shorten_labels,
)
from tcore.studies.compare import compute_magnitudes
from tcore.utils import FloatArray, format_pvalue

LEVEL = 0.05
# The colors are pale enough for one text color to be legible on every cell.
HEAT_MAP_STYLE: Spec = {
    "type": "heatmap",
    "zmin": 0,
    "colorscale": [[0, "#F3F7FB"], [1, "#4A9DE0"]],
    "showscale": False,
    "texttemplate": "%{text}",
    "textfont": {"size": 13, "color": "#101C28"},
    "xgap": 2,
    "ygap": 2,
}

_HEIGHT = 390
_MAX_AXIS_TITLE_LENGTH = 42
# The empty space on each side of the data, as a fraction of the data's range.
_PADDING = 0.55
# Fixed, so that the bars keep their scale when the labels change.
_BAR_MARGIN = {"l": 136, "r": 98, "t": 30, "b": 50, "autoexpand": False}


@dataclass(frozen=True)
class Viewport:
    """The lower left and upper right corners of a scatter plot, in the data's units."""

    low: FloatArray
    high: FloatArray

    @classmethod
    def from_data(cls, x: FloatArray, y: FloatArray) -> Self:
        low, high = np.array([x.min(), y.min()]), np.array([x.max(), y.max()])
        return cls(low - _PADDING * (high - low), high + _PADDING * (high - low))

    def get_point(self, x_percent: int, y_percent: int) -> tuple[float, float]:
        x, y = self.low + np.array([x_percent, y_percent]) / 100 * (self.high - self.low)
        return float(x), float(y)


def plot_comparison(comparison: pd.DataFrame) -> Spec:
    """Return a bar for each measure in a result of `compare_measures`."""
    return build_comparison_chart(comparison).figure


def plot_independence_result(result: IndependenceResult) -> Spec:
    """Return the bar of one measure, colored by whether its test rejects at the 5% level."""
    row = {"measure": result.measure, "strength": result.strength, "pvalue": result.pvalue}
    figure = plot_comparison(pd.DataFrame([row]))
    figure["layout"]["height"] = 140
    return figure


def build_sample_chart(
    x: FloatArray, y: FloatArray, outliers: Sequence[tuple[float, float]], titles: tuple[str, str]
) -> Chart:
    outlier_x, outlier_y = np.reshape(outliers, (-1, 2)).T
    marker = {"color": RED, "size": 14, "symbol": "diamond"}
    traces = [
        build_scatter_trace(x, y, hoverinfo="skip"),
        build_scatter_trace(outlier_x, outlier_y, marker=marker, hoverinfo="skip"),
    ]
    data = pd.DataFrame({"predictor": np.r_[x, outlier_x], "target": np.r_[y, outlier_y]})
    data["outlier"] = np.arange(len(data)) >= len(x)
    title = "Click to add an outlier" + (", or click one to remove it" if outliers else "")
    figure = _build_framed_figure(traces, Viewport.from_data(x, y), titles)
    return Chart("sample", title, figure, data)


def build_drawing_chart(x: FloatArray, y: FloatArray) -> Chart:
    """Return the points that a user has drawn on the unit square."""
    traces = [build_scatter_trace(x, y, hoverinfo="skip", cliponaxis=False)]
    figure = _build_framed_figure(traces, Viewport(np.zeros(2), np.ones(2)), ("x", "y"))
    data = pd.DataFrame({"x": x, "y": y})
    return Chart("drawing", "Click to add a point, or drag to sketch", figure, data)


def build_comparison_chart(comparison: pd.DataFrame, baseline: pd.DataFrame | None = None) -> Chart:
    """Draw a result of `compare_measures`, and mark the `baseline` result without outliers."""
    positions, names = np.arange(len(comparison)), comparison["measure"]
    tooltips = [MEASURES[name].description if name in MEASURES else "" for name in names]
    colors: str | list[str] = BLUE
    legend_entries = []
    if "pvalue" in comparison:
        colors = np.where(comparison["pvalue"] <= LEVEL, BLUE, GRAY).tolist()
        tooltips = [
            tooltip if np.isnan(pvalue) else f"{tooltip}<br>p = {format_pvalue(pvalue)}"
            for tooltip, pvalue in zip(tooltips, comparison["pvalue"], strict=True)
        ]
        legend_entries = [
            build_bar_trace([0], [0], color, orientation="h", name=name, hoverinfo="skip")
            for name, color in ((f"p ≤ {LEVEL:g}", BLUE), (f"p > {LEVEL:g}", GRAY))
        ]
    magnitudes = compute_magnitudes(comparison)
    style: Spec = {"orientation": "h", "hovertext": tooltips, "hoverinfo": "text"}
    traces = [build_bar_trace(magnitudes, positions, marker={"color": colors}, **style)]
    traces += legend_entries
    labels = [f"<b>{format_strength(value)}</b>" for value in comparison["strength"]]
    if baseline is not None:
        marker = {"symbol": "line-ns", "size": 20, "line": {"color": RED, "width": 3}}
        style = {"marker": marker, "name": "Before", "hoverinfo": "skip"}
        traces.append(build_scatter_trace(compute_magnitudes(baseline), positions, BLUE, **style))
        changes = (comparison["strength"] - baseline["strength"]).map(_format_change)
        labels = [f"{label}  {change}" for label, change in zip(labels, changes, strict=True)]
        comparison = comparison.assign(strength_without_outliers=baseline["strength"])
    # The values have their own column, where no bar or marker can overlap them.
    anchor = {"x": 1, "xref": "paper", "xanchor": "left", "xshift": 4, "showarrow": False}
    # No layout transition: one that is running when the chart is resized leaves stale bars.
    figure = build_figure(
        traces,
        xaxis=build_axis("Strength", range=[-0.01, 1.01], dtick=0.5, showgrid=True),
        yaxis=build_label_axis(
            "", get_measure_titles(names), max_length=20, range=[len(names) - 0.5, -0.5]
        ),
        annotations=[anchor | {"y": y, "text": label} for y, label in enumerate(labels)],
        height=_HEIGHT,
        margin=_BAR_MARGIN,
        bargap=0.3,
        barmode="overlay",
        legend={"orientation": "h", "x": 0, "xref": "container", "y": 1, "yanchor": "bottom"},
    )
    return Chart("measures", "What each measure says", figure, comparison)


def get_measure_titles(names: Sequence[str] | pd.Series) -> list[str]:
    """Return each measure's title; the name of an unregistered function is its title."""
    return [MEASURES[name].title if name in MEASURES else name for name in names]


def format_strength(value: float) -> str:
    """Format a strength to two decimals, with a typographic minus sign.

    >>> format_strength(-0.314), format_strength(-0.001), format_strength(np.nan)
    ('−0.31', '0.00', 'n/a')
    """
    return "n/a" if np.isnan(value) else f"{value:z.2f}".replace("-", "−")


def _format_change(change: float) -> str:
    if np.isnan(change):
        return ""
    magnitude = f"{abs(change):.{2 if abs(change) >= 0.005 else 3}f}"
    return f'<span style="color:{RED}">{"▲" if change > 0 else "▼"}{magnitude}</span>'


def _build_framed_figure(
    traces: Sequence[Spec], viewport: Viewport, titles: tuple[str, str]
) -> Spec:
    frame = {"showgrid": False, "showline": True, "mirror": True, "linecolor": GRAY}
    labels = shorten_labels(titles, _MAX_AXIS_TITLE_LENGTH)
    xaxis, yaxis = (
        build_axis(label, range=[low, high], **frame)
        for label, low, high in zip(labels, viewport.low, viewport.high, strict=True)
    )
    return build_figure(traces, xaxis=xaxis, yaxis=yaxis, height=_HEIGHT)
