"""Power curves, power heat maps and the search for a sample size."""

from collections.abc import Mapping
from math import ceil
from numbers import Real

import numpy as np
import pandas as pd

from tcore.plotting.panels import Panel, build_panel_figure, compute_grid_boxes
from tcore.plotting.theme import (
    BLUE,
    GRAY,
    ORANGE,
    SEQUENTIAL,
    Chart,
    Spec,
    build_axis,
    build_band_trace,
    build_figure,
    build_label_axis,
    build_line_trace,
    build_series_trace,
    escape_plotly_text,
    get_color,
)
from tcore.studies.sample_size import SampleSizeResult
from tcore.trace import KERNELS

SETTING_LABELS = {"n": "Sample size n", "slices": "Slices H"}
TARGET_POWER = 0.8

_MAX_OPAQUE_BANDS = 4
_MAX_POINT_TICKS = 8
_ROUND_NUMBERS = [digit * 10**exponent for exponent in range(10) for digit in (1, 2, 5)]
_HEIGHT = 380
# Anchored to the plot area, a legend that grows between redraws can come to rest on the curves.
_LEGEND = {"orientation": "h", "x": 0, "y": 1, "yref": "container", "yanchor": "top"}


def plot_power_curve(curve: pd.DataFrame) -> Spec:
    """Draw a frame of `power_curve`: curves for one varied setting, or heat maps for two."""
    if len(curve.attrs["varied"]) == 2:
        return build_power_heat_map(curve).figure
    return build_power_chart(curve).figure


def plot_analytic_power(formula: pd.DataFrame) -> Spec:
    """Draw a frame of `analytic_power`."""
    curve = formula.rename(columns={"corrected": "power"}).assign(measure="formula", kernel=None)
    curve.attrs |= {"titles": {"formula": "Corrected formula"}, "is_pilot": True}
    return plot_power_curve(curve)


def plot_sample_size(result: SampleSizeResult) -> Spec:
    """Draw the power at each sample size that the search tried, and mark the answer."""
    sizes, power, low, high, _ = np.transpose(result.estimates)
    shapes = [_build_rule("y", result.target_power, f"{result.target_power:.0%} power")]
    if result.n is not None:
        shapes.append(_build_rule("x", result.n, f"n = {result.n:,}", ORANGE))
    name = escape_plotly_text(result.measure)
    return build_figure(
        [build_band_trace(sizes, low, high, BLUE), build_series_trace(sizes, power, name=name)],
        xaxis=_build_setting_axis("n", pd.Series(sizes), {}),
        yaxis=_build_power_axis(),
        shapes=shapes,
        showlegend=True,
    )


def build_power_chart(
    curve: pd.DataFrame,
    formula: pd.DataFrame | None = None,
    labels: Mapping[str, str] = {},
    current: float | None = None,
) -> Chart:
    """Draw a curve for each test in `curve`, and the curves of an `analytic_power` frame.

    `labels` maps settings to axis titles, and `current` is a value of the setting to mark.
    """
    (setting,), alpha, is_pilot = (curve.attrs[key] for key in ("varied", "alpha", "is_pilot"))
    tests = curve.groupby(_get_test_titles(curve), sort=False)
    opacity = 1 if len(tests) <= _MAX_OPAQUE_BANDS else 0.4
    traces: list[Spec] = []
    for index, (title, all_rows) in enumerate(tests):
        rows, name = all_rows.dropna(subset="power"), escape_plotly_text(title)
        band = build_band_trace(rows[setting], rows["low"], rows["high"], get_color(index))
        series = build_series_trace(rows[setting], rows["power"], index, name=name)
        traces += [band | {"legendgroup": name, "opacity": opacity}, series | {"legendgroup": name}]
    data = curve
    if formula is not None:
        formula = formula[formula[setting].isin(curve[setting])]
        data = curve.merge(formula[[setting, "corrected", "paper"]], on=setting)
        styles = {"corrected": ("Corrected formula", "dash"), "paper": ("Paper's formula", "dot")}
        traces += [
            build_line_trace(formula[setting], formula[column], GRAY, dash=dash, name=name)
            for column, (name, dash) in styles.items()
            if not (is_pilot and column == "corrected")
        ]
    shapes = [_build_rule("y", alpha, f"Level {alpha:g}")]
    if current is not None and curve[setting].min() <= current <= curve[setting].max():
        shapes.append(_build_rule("x", current))
    figure = build_figure(
        traces,
        xaxis=_build_setting_axis(setting, curve[setting], labels),
        yaxis=_build_power_axis(),
        shapes=shapes,
        height=_HEIGHT,
        legend=_LEGEND,
        showlegend=True,
    )
    bands = "95% bands for the pilot's uncertainty" if is_pilot else "95% Monte Carlo bands"
    return Chart("power", f"How often the test finds the dependence, with {bands}", figure, data)


def build_power_heat_map(curve: pd.DataFrame, labels: Mapping[str, str] = {}) -> Chart:
    """Draw a heat map of power over two settings for each test, with the 80% contour."""
    x_setting, y_setting = curve.attrs["varied"]
    titles = SETTING_LABELS | dict(labels)
    panels = []
    for title, rows in curve.groupby(_get_test_titles(curve), sort=False):
        table = rows.pivot_table("power", y_setting, x_setting, dropna=False)
        x_axis, y_axis = (
            build_label_axis(titles.get(setting, setting), list(map(_format_value, values)))
            for setting, values in ((x_setting, table.columns), (y_setting, table.index))
        )
        panels.append(Panel(_build_heat_map_traces(table.to_numpy()), x_axis, y_axis, str(title)))
    column_count = min(len(panels), 2)
    row_count = ceil(len(panels) / column_count)
    figure = build_panel_figure(
        panels,
        compute_grid_boxes(len(panels), column_count, gaps=(0.12, 0.3 / row_count)),
        coloraxis={
            "colorscale": SEQUENTIAL,
            "cmin": 0,
            "cmax": 1,
            "colorbar": {"title": {"text": "Power"}, "tickformat": ".0%", "thickness": 12},
        },
        height=_HEIGHT * row_count + 40,
    )
    title = f"Power over two settings; the orange line is {TARGET_POWER:.0%} power"
    return Chart("power-map", title, figure, curve)


def _build_heat_map_traces(power: np.ndarray) -> list[Spec]:
    """Cells are placed by index, so that unevenly spaced values get cells of equal size."""
    grid = {"x": np.arange(power.shape[1]), "y": np.arange(power.shape[0]), "z": power}
    heat_map = {"type": "heatmap", "coloraxis": "coloraxis", "texttemplate": "%{z:.0%}"}
    contour = {
        "type": "contour",
        "contours": {"start": TARGET_POWER, "end": TARGET_POWER, "size": 1, "coloring": "none"},
        "line": {"color": ORANGE, "width": 3},
        "hoverinfo": "skip",
    }
    return [grid | heat_map | {"hovertemplate": "%{z:.1%}<extra></extra>"}, grid | contour]


def _get_test_titles(curve: pd.DataFrame) -> pd.Series:
    titles: pd.Series = curve["measure"].map(curve.attrs["titles"])
    if curve["kernel"].nunique() <= 1:
        return titles
    kernel_titles = curve["kernel"].map({name: kernel.title for name, kernel in KERNELS.items()})
    return (curve["measure"].str.upper() + ", " + kernel_titles).fillna(titles)


def _format_value(value: object) -> str:
    return f"{value:,g}" if isinstance(value, Real) and not isinstance(value, bool) else str(value)


def _build_setting_axis(setting: str, values: pd.Series, labels: Mapping[str, str]) -> Spec:
    axis = build_axis((SETTING_LABELS | dict(labels)).get(setting, setting))
    if setting not in SETTING_LABELS:
        return axis
    ticks = values.unique() if values.nunique() <= _MAX_POINT_TICKS else _ROUND_NUMBERS
    return axis | {"type": "log", "tickvals": ticks}


def _build_power_axis() -> Spec:
    return build_axis("Power", range=[-0.02, 1.03], tickformat=".0%", dtick=0.2)


def _build_rule(axis: str, value: float, name: str | None = None, color: str = GRAY) -> Spec:
    """Return a line across the whole plot, at `value` on `axis`."""
    other_axis = "x" if axis == "y" else "y"
    return {
        "type": "line",
        f"{axis}0": value,
        f"{axis}1": value,
        f"{other_axis}0": 0,
        f"{other_axis}1": 1,
        f"{other_axis}ref": "paper",
        "layer": "below",
        "line": {"color": color, "width": 1},
        "name": name,
        "showlegend": name is not None,
    }
