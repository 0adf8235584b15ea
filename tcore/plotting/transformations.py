"""ACE's transformations: g, each predictor's f, and the interaction surfaces."""

import json
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from zlib import crc32

import numpy as np
import pandas as pd

from tcore.ace import AceResult, Curve, Surface, Transformations
from tcore.plotting.panels import Box, Panel, build_panel_figure, compute_grid_boxes
from tcore.plotting.theme import (
    BLUE,
    GRAY,
    HEIGHT,
    ORANGE,
    Chart,
    Spec,
    build_axis,
    build_label_axis,
    build_line_trace,
    build_scatter_trace,
    escape_plotly_text,
    shorten_labels,
    to_rgba,
)
from tcore.utils import FloatArray, IntArray

_ROW_HEIGHT = 140
_SURFACE_ROW_HEIGHT = 290
_SURFACE_SPACING = 70
_MAX_SURFACE_TITLE_LENGTH = 30
_MAX_DRAWN_ROWS = 250
_MAX_DISCRETE_POINTS = 32
# A stretch without data is drawn dotted if it exceeds this fraction of the axis.
_MIN_EMPTY_INTERVAL_FRACTION = 0.08
# About this many characters of a label fit across the narrowest figure.
_FIGURE_CHARACTERS = 116
_TITLE_LENGTH_RATIO = 1.15  # A title may extend into the space between panels.
_MIN_TICK_CHARACTERS = 4
# A spike at another κ must not flatten the curves that are on screen.
_MAX_FRAME_VALUE = 4.5
_JITTER = 0.25
_DIVERGING = [[0, BLUE], [0.5, "#F4F4F2"], [1, ORANGE]]


@dataclass(frozen=True)
class _CurveLayer:
    """One curve, with the optional band and rows that are drawn behind it.

    `band` has the columns low and high. `values` and `partial_residuals` are those of some rows.
    """

    curve: Curve
    band: pd.DataFrame | None = None
    values: pd.Series | None = None
    partial_residuals: FloatArray | None = None

    @property
    def positions(self) -> np.ndarray:
        return np.arange(len(self.curve.inputs)) if self.curve.categorical else self.curve.inputs

    @property
    def is_discrete(self) -> bool:
        return self.curve.categorical or len(self.curve.inputs) <= _MAX_DISCRETE_POINTS

    @cached_property
    def break_indices(self) -> IntArray:
        """The indices of the points that follow a stretch without data."""
        if self.is_discrete:
            return np.empty(0, np.intp)
        steps = np.diff(self.curve.inputs).astype(float)
        return np.flatnonzero(steps > _MIN_EMPTY_INTERVAL_FRACTION * steps.sum()) + 1

    def arrange_outputs(self, outputs: FloatArray) -> list[FloatArray]:
        """Return the y values of each trace that draws the curve, along the last axis."""
        breaks = self.break_indices
        return [outputs, np.insert(outputs, breaks, np.nan, -1)] if len(breaks) else [outputs]

    def build_traces(self, color: str, bottom: float) -> list[Spec]:
        """Return all traces. Each one's `meta` is its role, which ui/static/ace.js reads."""
        residuals, rug = self._build_row_traces(bottom)
        roles = {
            "residuals": residuals,
            "band": self._build_band_traces(color),
            "curve": self._build_curve_traces(color),
            "rug": rug,
        }
        return [trace | {"meta": role} for role, traces in roles.items() for trace in traces]

    def _build_curve_traces(self, color: str) -> list[Spec]:
        x, breaks, outputs = (
            self.positions,
            self.break_indices,
            self.arrange_outputs(self.curve.outputs),
        )
        if self.curve.categorical:
            text = [escape_plotly_text(label) for label in self.curve.inputs]
            hover = {"text": text, "hovertemplate": "%{text}: %{y:.3f}<extra></extra>"}
            marker = {"color": color, "size": 10}
            return [build_scatter_trace(x, outputs[0], marker=marker) | hover]
        dotted = build_line_trace(x, outputs[0], line={"color": color, "width": 1, "dash": "dot"})
        if self.is_discrete:
            return [dotted | {"mode": "lines+markers", "marker": {"color": color, "size": 7}}]
        solid = build_line_trace(np.insert(x, breaks, x[breaks]), outputs[-1], color)
        return [dotted, solid] if len(breaks) else [solid]

    def _build_band_traces(self, color: str) -> list[Spec]:
        if self.band is None:
            return []
        x, low, high = self.positions, self.band["low"].to_numpy(), self.band["high"].to_numpy()
        if self.is_discrete:
            y = np.column_stack([low, high, np.full(len(x), np.nan)]).ravel()
            line = {"color": to_rgba(color, 0.4), "width": 5}
            return [build_line_trace(x.repeat(3), y, line=line, hoverinfo="skip")]
        outline_x, outline_y = [], []
        for part in np.split(np.arange(len(x)), self.break_indices):
            outline_x.append(x[np.r_[part, part[::-1], part[0]]])
            outline_y.append(np.r_[low[part], high[part[::-1]], np.nan])
        # The outline keeps the band of an isolated value visible.
        shade = to_rgba(color, 0.28)
        style = {"fill": "toself", "fillcolor": shade, "line": {"color": shade, "width": 1}}
        outline = np.concatenate(outline_x), np.concatenate(outline_y)
        return [build_line_trace(*outline, hoverinfo="skip") | style]

    def _build_row_traces(self, bottom: float) -> tuple[list[Spec], list[Spec]]:
        """Return the partial residuals, and the rug at height `bottom`."""
        if self.values is None:
            return [], []
        x = _locate_values(self.values, self.curve.inputs, self.curve.categorical)
        tick = {"symbol": "line-ns", "size": 10, "line": {"color": to_rgba(GRAY, 0.6), "width": 1}}
        rug = build_scatter_trace(x, np.full(len(x), bottom), marker=tick, hoverinfo="skip")
        if self.partial_residuals is None:
            return [], [rug]
        dot = {"color": GRAY, "size": 3, "opacity": 0.4}
        return [build_scatter_trace(x, self.partial_residuals, marker=dot, hoverinfo="skip")], [rug]


def plot_transformations(result: AceResult) -> Spec:
    """Return g and every f, with 95% bands, partial residuals and heat maps of interactions."""
    return build_transformations_chart(result, with_bands=True).figure


def plot_bands(bands: pd.DataFrame) -> Spec:
    """Return the curves of `AceResult.compute_bands`, without its interactions."""
    if "x2" in bands:
        bands = bands[bands["x2"].isna()]
    groups = bands.groupby(["function", "term"], sort=False)
    boxes, height = _compute_layout(len(groups) - 1, 0)
    panels = []
    for ((function, name), band), box in zip(groups, boxes, strict=True):
        inputs = band["x"].infer_objects().to_numpy()
        curve = Curve(name, inputs, band["estimate"].to_numpy(), inputs.dtype.kind not in "fM")
        traces = _CurveLayer(curve, band).build_traces(BLUE if function == "f" else ORANGE, 0)
        length = int(_FIGURE_CHARACTERS * (box[1] - box[0]))
        xaxis = _build_input_axis(
            shorten_labels([name], length)[0], inputs, curve.categorical, length
        )
        yaxis = build_axis("g(y)")
        if function == "f":
            is_first_column = box[0] <= boxes[1][0]
            yaxis = build_axis(
                "f(x)" * is_first_column, matches="y2", showticklabels=is_first_column
            )
        panels.append(Panel(traces, xaxis, yaxis))
    return build_panel_figure(panels, boxes, height=height)


def build_transformations_chart(
    result: AceResult,
    *,
    with_bands: bool = False,
    kappa_frames: Mapping[float, Transformations] | None = None,
    label: Callable[[str], str] = str,
) -> Chart:
    """Draw g beside each term's f. The f are in order of importance, on one scale.

    `kappa_frames` are stored in the figure for ui/static/ace.js, which shows them while the κ
    slider is dragged. `label` maps a column's name to its axis title.
    """
    curves, frames = result.curves(), kappa_frames or {}
    bands = result.compute_bands() if with_bands else None
    rows, target = result.sample_rows(_MAX_DRAWN_ROWS)
    layers = _build_layers(result, curves, bands, rows, target)
    order = [0, *(1 + j for j in _order_by_importance(result, curves.predictors))]
    boxes, height = _compute_layout(len(curves.predictors), len(curves.interactions))
    g_range, f_range = _compute_ranges(layers, list(frames.values()))
    lengths = [int(_FIGURE_CHARACTERS * (box[1] - box[0])) for box in boxes]
    titles = shorten_labels([label(result.target)], lengths[0])
    # A label that does not fit first loses the column name that follows its description.
    max_length = int(_TITLE_LENGTH_RATIO * lengths[1])
    labels = [
        label(name).removesuffix(f" ({name})") if len(label(name)) > max_length else label(name)
        for name in result.predictors
    ]
    titles += shorten_labels(labels, max_length)

    panels = []
    for j, box, length in zip(order, boxes, lengths, strict=False):
        curve, y_range = layers[j].curve, f_range if j else g_range
        xaxis = _build_input_axis(titles[j], curve.inputs, curve.categorical, length)
        yaxis = build_axis("f(x)" if j else "g(y)", range=y_range)
        if box[0] > boxes[1][0]:
            yaxis = build_axis("", range=y_range, showticklabels=False)
        panels.append(
            Panel(layers[j].build_traces(BLUE if j else ORANGE, y_range[0]), xaxis, yaxis)
        )
    for j in _order_by_importance(result, curves.interactions):
        panels.append(_build_surface_panel(curves.interactions[j], rows, lengths[-1], label))

    layout: Spec = {"height": height}
    if curves.interactions:
        layout["coloraxis"] = _build_color_axis(curves.interactions, boxes[-1])
    if frames:
        layout["meta"] = _encode_frames(frames, result.kappa, layers, order)
    title = "The target's transformation g, and each predictor's f"
    figure = build_panel_figure(panels, boxes, **layout)
    return Chart("transformations", title, figure, _tabulate_curves(curves, bands))


def _order_by_importance(result: AceResult, terms: Sequence[Curve | Surface]) -> list[int]:
    if len(terms) < 2:
        return list(range(len(terms)))
    ranking = result.compute_importances()["term"].tolist()
    return sorted(range(len(terms)), key=lambda j: ranking.index(terms[j].name))


def _build_layers(
    result: AceResult,
    curves: Transformations,
    bands: pd.DataFrame | None,
    predictors: pd.DataFrame,
    target: pd.Series,
) -> list[_CurveLayer]:
    """Return the layer of g, and then that of each predictor."""
    f = np.asarray(result.f(predictors))
    residuals = result.g(target) - f.sum(axis=1)
    layers = [_CurveLayer(curves.target, values=target)]
    for j, curve in enumerate(curves.predictors):
        layers.append(_CurveLayer(curve, None, predictors.iloc[:, j], f[:, j] + residuals))
    if bands is None:
        return layers
    groups = bands.groupby(["function", "term"], sort=False)
    return [replace(layer, band=band) for layer, (_, band) in zip(layers, groups, strict=False)]


def _compute_layout(predictor_count: int, surface_count: int) -> tuple[list[Box], int]:
    """Return the boxes of g, of each predictor and of each surface, and the height in pixels."""
    boxes, height = compute_grid_boxes(1 + predictor_count, 1 + predictor_count), HEIGHT - 30
    if predictor_count > 2:
        column_count = 2 if predictor_count <= 4 else 3 if predictor_count <= 9 else 4
        row_count = ceil(predictor_count / column_count)
        within, spacing = (0.34, 1, 0, 1), (0.03, 0.44 / row_count)
        boxes = compute_grid_boxes(predictor_count, column_count, within=within, gaps=spacing)
        boxes.insert(0, (0, 0.26, max(0, 1 - 4 / row_count), 1))
        height = max(height, row_count * _ROW_HEIGHT)
    if not surface_count:
        return boxes, height
    total_height = height + ceil(surface_count / 2) * _SURFACE_ROW_HEIGHT
    split, row_spacing = 1 - height / total_height, _SURFACE_SPACING / total_height
    boxes = [
        (*box[:2], split + box[2] * (1 - split), split + box[3] * (1 - split)) for box in boxes
    ]
    area = (0, 1 if surface_count > 1 else 0.5, 0, split - row_spacing)
    boxes += compute_grid_boxes(
        surface_count, min(surface_count, 2), within=area, gaps=(0.16, row_spacing)
    )
    return boxes, total_height


def _compute_ranges(
    layers: Sequence[_CurveLayer], frames: Sequence[Transformations]
) -> tuple[list[float], list[float]]:
    """Return the ranges of g and of the f, which also hold most frames and partial residuals."""
    g_values, f_values = [layers[0].curve.outputs], [layer.curve.outputs for layer in layers[1:]]
    for frame in frames:
        g_values.append(frame.target.outputs.clip(-_MAX_FRAME_VALUE, _MAX_FRAME_VALUE))
        f_values += [f.outputs.clip(-_MAX_FRAME_VALUE, _MAX_FRAME_VALUE) for f in frame.predictors]
    f_values += [
        np.quantile(layer.partial_residuals, [0.03, 0.97])
        for layer in layers
        if layer.partial_residuals is not None
    ]
    return _compute_range(g_values), _compute_range(f_values)


def _compute_range(arrays: Sequence[FloatArray]) -> list[float]:
    values = np.concatenate(arrays)
    margin = max(0.08 * float(np.ptp(values)), 0.1)
    return [float(values.min()) - margin, float(values.max()) + margin]


def _build_input_axis(title: str, inputs: np.ndarray, is_categorical: bool, length: int) -> Spec:
    """Return an axis whose title and tick labels fit in `length` characters."""
    axis = build_axis(title, nticks=4)
    if is_categorical:
        tick_length = max(length // len(inputs), _MIN_TICK_CHARACTERS)
        axis = build_label_axis(title, list(inputs), max_length=tick_length, tickangle=0)
        # If the labels cannot all fit, evenly spaced ones are kept. Hovering shows the others.
        step = ceil(len(inputs) * tick_length / length)
        axis |= {key: axis[key][::step] for key in ("tickvals", "ticktext")}
    axis["title"] |= {"font": {"size": 12}, "standoff": 4}
    return axis | {"tickfont": {"size": 12}}


def _build_surface_panel(
    surface: Surface, rows: pd.DataFrame, length: int, label: Callable[[str], str]
) -> Panel:
    """Draw a heat map, with `rows` as dots that show where the data are."""
    x, y = (
        np.arange(len(inputs)) if is_categorical else inputs
        for inputs, is_categorical in zip(surface.inputs, surface.categorical, strict=True)
    )
    heatmap = {
        "type": "heatmap",
        "x": x,
        "y": y,
        "z": surface.outputs.T,
        "coloraxis": "coloraxis",
        "meta": "surface",
        "hovertemplate": "f = %{z:.3f}<extra></extra>",
    }
    titles = shorten_labels(map(label, surface.predictors), _MAX_SURFACE_TITLE_LENGTH)
    xaxis = _build_input_axis(titles[0], surface.inputs[0], surface.categorical[0], length)
    yaxis = _build_input_axis(titles[1], surface.inputs[1], surface.categorical[1], 3 * length // 2)
    columns = (rows.loc[:, [name]].iloc[:, 0] for name in surface.predictors)
    row_x, row_y = map(_locate_values, columns, surface.inputs, surface.categorical, strict=True)
    dot = {"color": "rgba(0,0,0,0.35)", "size": 3}
    return Panel(
        [heatmap, build_scatter_trace(row_x, row_y, marker=dot, hoverinfo="skip")], xaxis, yaxis
    )


def _locate_values(values: pd.Series, inputs: np.ndarray, is_categorical: bool) -> np.ndarray:
    """Return the positions of `values` on an axis of `inputs`. Classes are jittered, by name."""
    if not is_categorical:
        return np.asarray(values)
    indices = pd.Index(inputs).get_indexer(values)
    jitter = np.random.default_rng(crc32(str(values.name).encode())).uniform(
        -_JITTER, _JITTER, len(values)
    )
    return np.where(indices < 0, np.nan, indices + jitter)


def _build_color_axis(surfaces: Sequence[Surface], last_box: Box) -> Spec:
    limit = max(float(np.abs(surface.outputs).max()) for surface in surfaces)
    position = {"x": last_box[1], "y": 0, "yanchor": "bottom", "len": last_box[3]}
    colorbar = position | {"thickness": 12, "title": {"text": "Joint f", "side": "right"}}
    return {"cmin": -limit, "cmax": limit, "colorscale": _DIVERGING, "colorbar": colorbar}


def _encode_frames(
    frames: Mapping[float, Transformations],
    kappa: float | None,
    layers: Sequence[_CurveLayer],
    order: Sequence[int],
) -> str:
    """Return JSON with each curve trace's length, and for each κ their y values as base64 float32.

    It is one string, since Plotly would otherwise copy every number in turn.
    """
    curves = [(frame.target, *frame.predictors) for frame in frames.values()]
    traces = [
        values
        for j in order
        for values in layers[j].arrange_outputs(np.array([each[j].outputs for each in curves]))
    ]
    rows = (b64encode(row.tobytes()).decode() for row in np.hstack(traces).astype("<f4"))
    encoded = {f"{key:g}": row for key, row in zip(frames, rows, strict=True)}
    lengths = [values.shape[1] for values in traces]
    return json.dumps({"kappa": kappa, "lengths": lengths, "frames": encoded})


def _tabulate_curves(curves: Transformations, bands: pd.DataFrame | None) -> pd.DataFrame:
    if bands is not None:
        names = {"term": "variable", "x": "value", "estimate": "transformed", "x2": "second_value"}
        return bands.drop(columns="function").rename(columns=names)
    drawn = [curves.target, *curves.predictors]
    return pd.DataFrame(
        {
            "variable": [curve.name for curve in drawn for _ in curve.outputs],
            "value": pd.Series([value for curve in drawn for value in curve.inputs], dtype=object),
            "transformed": np.concatenate([curve.outputs for curve in drawn]),
        }
    )
