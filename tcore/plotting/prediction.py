"""Prediction error beside normalized trace correlation, and the data behind both."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tcore.plotting.panels import Panel, build_panel_figure, compute_grid_boxes
from tcore.plotting.theme import (
    BLUE,
    GRAY,
    GREEN,
    ORANGE,
    RED,
    Chart,
    Spec,
    build_axis,
    build_figure,
    build_line_trace,
    build_scatter_trace,
    build_series_trace,
)
from tcore.studies.prediction.occlusion import IMAGE_SIZE, OcclusionPoint
from tcore.studies.prediction.regression import RegressionTrial
from tcore.utils import FloatArray

_PANEL_GAPS = (0.09, 0.22)
_IMAGE_STRIDE = IMAGE_SIZE + 2
_GRAYSCALE = [[0, "#000000"], [1, "#FFFFFF"]]
_DIVERGING_SCALE = [[0, ORANGE], [0.5, "#F4F4F4"], [1, BLUE]]
_NORMALIZED_TITLE = "Normalized TC"


@dataclass(frozen=True)
class _AxisLabels:
    """The column that an experiment varies, with its and the error's titles and tick format."""

    varied_column: str
    varied_title: str
    error_title: str
    tick_format: str


_OCCLUSION_LABELS = _AxisLabels("occlusion", "Share of pixels hidden", "Misclassified", ".0%")
_REGRESSION_LABELS = _AxisLabels("m", "True columns m", "Root mean square error", "")


def plot_regression_trial(trial: RegressionTrial) -> Spec:
    return build_coefficients_chart(trial).figure


def build_occlusion_chart(
    points_by_classifier: Mapping[str, pd.DataFrame], highlighted: float | None = None
) -> Chart:
    """Plot Figure 1 of Zhao and Zhu. The classifiers share their data, and so one curve of TC."""
    panels = _build_error_panels(points_by_classifier, _OCCLUSION_LABELS, highlighted)
    figure = build_panel_figure(panels, compute_grid_boxes(3, 3, gaps=_PANEL_GAPS), height=290)
    data = pd.concat(
        points.assign(classifier=name) for name, points in points_by_classifier.items()
    )
    return Chart("hidden-digits", "Misclassification and trace correlation", figure, data)


def build_regression_chart(means: pd.DataFrame, highlighted: int | None = None) -> Chart:
    """Plot Figure 4 of Zhao and Zhu, with a row of panels for each model in `means`."""
    panels = []
    for model, points in means.groupby("model", sort=False):
        left, middle, right = _build_error_panels({"": points}, _REGRESSION_LABELS, highlighted)
        panels += [left, replace(middle, title=f"{model} regression"), right]
    boxes = compute_grid_boxes(len(panels), 3, gaps=_PANEL_GAPS)
    figure = build_panel_figure(panels, boxes, height=60 + 220 * (len(panels) // 3))
    return Chart("trace-regression", "Test error and trace correlation", figure, means)


def build_digits_chart(point: OcclusionPoint) -> Chart:
    """Plot each digit with its occlusion mask, its corrupted image, and its predicted label."""
    labels = np.arange(len(point.predicted_labels))
    mask = np.where(point.corruption.mask, np.float32(1), np.float32(np.nan))
    masks = _tile_images(np.broadcast_to(mask, point.clean_images.shape))
    is_correct = point.predicted_labels == labels
    label_y = 2 * _IMAGE_STRIDE + 5
    label_trace = {
        "type": "scatter",
        "mode": "text",
        "x": _IMAGE_STRIDE * labels + IMAGE_SIZE / 2,
        "y": np.full(len(labels), label_y),
        "text": [
            f"{label} {'✓' if correct else '✗'}"
            for label, correct in zip(point.predicted_labels, is_correct, strict=True)
        ],
        "textfont": {"size": 17, "color": np.where(is_correct, GREEN, RED).tolist()},
        "hoverinfo": "skip",
    }
    traces = [
        _build_heatmap(_tile_images(point.clean_images), _GRAYSCALE, 0, 1),
        _build_heatmap(masks, [[0, BLUE], [1, BLUE]], 0, 1) | {"opacity": 0.8},
        _build_heatmap(_tile_images(point.corrupted_images), _GRAYSCALE, 0, 1)
        | {"y0": _IMAGE_STRIDE},
        label_trace,
    ]
    x_range = [-1, len(labels) * _IMAGE_STRIDE - 2]
    figure = build_figure(
        traces,
        xaxis={"visible": False, "range": x_range, "constrain": "domain"},
        yaxis=build_axis(
            "",
            showgrid=False,
            tickvals=[IMAGE_SIZE / 2, _IMAGE_STRIDE + IMAGE_SIZE / 2, label_y],
            ticktext=["Hidden ", "With noise ", "Read as "],
            range=[label_y + 7, -1],
            scaleanchor="x",
            constrain="domain",
        ),
        height=170,
        margin={"l": 10, "r": 14, "t": 0, "b": 0},
    )
    data = pd.DataFrame({"digit": labels, "read_as": point.predicted_labels})
    return Chart("digits", "Ten of the 1,000 test digits", figure, data)


def build_coefficients_chart(trial: RegressionTrial) -> Chart:
    """Plot the true coefficient matrix beside the fitted one, on a shared color scale."""
    matrices = {"True": trial.true_coefficients, "Fitted": trial.fitted_coefficients}
    limit = float(np.abs(trial.true_coefficients).max())
    panels = [
        Panel(
            [_build_heatmap(matrix, _DIVERGING_SCALE, -limit, limit) | {"x0": 1, "y0": 1}],
            build_axis("Column", showgrid=False),
            build_axis("Row", showgrid=False, autorange="reversed"),
            title,
        )
        for title, matrix in matrices.items()
    ]
    panels[-1].traces[0].update(showscale=True, colorbar={"thickness": 12, "outlinewidth": 0})
    figure = build_panel_figure(panels, compute_grid_boxes(2, 2, gaps=(0.14, 0)), height=215)
    rows, columns = np.indices(trial.true_coefficients.shape).reshape(2, -1) + 1
    values = {title.lower(): matrix.ravel() for title, matrix in matrices.items()}
    data = pd.DataFrame({"row": rows, "column": columns} | values)
    return Chart("coefficients", "The coefficient matrix in one sample", figure, data)


def _build_error_panels(
    curves: Mapping[str, pd.DataFrame], labels: _AxisLabels, highlighted: float | None
) -> list[Panel]:
    """Build three panels: error against the varied column, TC against it, and error against TC."""
    varied = labels.varied_column
    error_traces, joint_traces = [], []
    for index, (name, points) in enumerate(curves.items()):
        error, normalized = points["error"].to_numpy(), points["normalized"].to_numpy()
        legend = {"name": name} if name else {}
        error_traces.append(build_series_trace(points[varied], error, index, **legend))
        joint_traces.append(build_series_trace(normalized, error, index, mode="markers"))
        joint_traces += _build_regression_line(normalized, error)
    first_curve = next(iter(curves.values()))
    normalized_traces = [build_series_trace(first_curve[varied], first_curve["normalized"], 2)]
    if highlighted is not None:
        point = first_curve[np.isclose(first_curve[varied], highlighted)]
        error_traces.append(_build_highlight(point[varied], point["error"]))
        normalized_traces.append(_build_highlight(point[varied], point["normalized"]))
        joint_traces.append(_build_highlight(point["normalized"], point["error"]))
    varied_axis = build_axis(labels.varied_title, tickformat=labels.tick_format)
    error_axis = build_axis(labels.error_title, tickformat=labels.tick_format)
    return [
        Panel(error_traces, varied_axis, error_axis),
        Panel(normalized_traces, varied_axis, build_axis(_NORMALIZED_TITLE)),
        Panel(joint_traces, build_axis(_NORMALIZED_TITLE), error_axis),
    ]


def _build_regression_line(x: FloatArray, y: FloatArray) -> list[Spec]:
    """Build the least-squares line, or nothing for fewer than three points."""
    if len(x) < 3:
        return []
    endpoints = np.array([x.min(), x.max()])
    fitted = np.polynomial.Polynomial.fit(x, y, 1)(endpoints)
    return [build_line_trace(endpoints, fitted, GRAY, dash="dash", hoverinfo="skip")]


def _build_highlight(x: pd.Series, y: pd.Series) -> Spec:
    marker = {"symbol": "circle-open", "size": 20, "color": RED, "line": {"width": 2.5}}
    return build_scatter_trace(x, y, marker=marker, hoverinfo="skip")


def _tile_images(images: FloatArray) -> FloatArray:
    """Concatenate images horizontally, with NaN padding after each."""
    padding = [(0, 0), (0, 0), (0, _IMAGE_STRIDE - IMAGE_SIZE)]
    return np.hstack(list(np.pad(images, padding, constant_values=np.nan)))


def _build_heatmap(
    values: FloatArray, colorscale: list[list[object]], low: float, high: float
) -> Spec:
    scale = {"colorscale": colorscale, "zmin": low, "zmax": high, "showscale": False}
    return {"type": "heatmap", "z": values, "hoverinfo": "skip"} | scale
