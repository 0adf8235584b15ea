"""Figures that assess an ACE fit: importances, predictions, the κ path and the algorithms."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from tcore.ace import AceResult
from tcore.plotting.relation import AxisData, build_relation_panel
from tcore.plotting.theme import (
    BLUE,
    GRAY,
    MAX_POINTS,
    ORANGE,
    Chart,
    Spec,
    build_axis,
    build_bar_trace,
    build_figure,
    build_label_axis,
    build_line_trace,
    build_scatter_trace,
    get_color,
    to_rgba,
)

_BAR_HEIGHT = 32
_AXIS_HEIGHT = 90
_MAX_LABEL_LENGTH = 34
_MAX_DRAWN_CLASSES = 12
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash")


def plot_importances(importances: pd.DataFrame) -> Spec:
    """Return the figure of `AceResult.compute_importances`."""
    return build_importances_chart(importances).figure


def plot_path(path: pd.DataFrame) -> Spec:
    """Return the figure of `AceResult.path`."""
    return _build_path_figure(path, [])


def build_importances_chart(importances: pd.DataFrame, label: Callable[[str], str] = str) -> Chart:
    values = importances["importance"]
    errors = {"type": "data", "array": (importances["high"] - values).to_numpy(), "color": GRAY}
    labels = list(map(label, importances["term"]))
    xaxis = build_axis("Held-out R² of g that is lost without the term", zeroline=True)
    figure = _build_bar_figure(values, labels, xaxis, error_x=errors)
    return Chart("importances", "What each term adds, with 95% intervals", figure, importances)


def build_fit_chart(result: AceResult, target_label: str) -> Chart:
    predictors, target = result.sample_rows(MAX_POINTS)
    scores, g = np.asarray(result.f(predictors)).sum(axis=1), result.g(target)
    figure = build_figure(
        [build_scatter_trace(scores, g), _build_diagonal_trace(scores)],
        xaxis=build_axis("Sum of the predictors' f"),
        yaxis=build_axis(f"g of {target_label}"),
    )
    data = pd.DataFrame({"sum_of_f": scores, "g": g})
    return Chart("fit", "The transformed target against its fit", figure, data)


def build_predictions_chart(result: AceResult, target_label: str) -> Chart:
    """Draw the target against its prediction. Raises `InputError` if g is not monotone."""
    predictors, actual = result.sample_rows(MAX_POINTS)
    predicted = pd.Series(result.predict(predictors), dtype=actual.dtype)
    x = AxisData.from_series(predicted, f"Predicted {target_label}")
    panel = build_relation_panel(x, AxisData.from_series(actual, f"Actual {target_label}"))
    diagonal = [_build_diagonal_trace(x.positions)] if x.labels is None else []
    traces = [*panel.traces, *diagonal]
    figure = build_figure(traces, xaxis=panel.xaxis, yaxis=panel.yaxis, showlegend=False)
    data = pd.DataFrame({"predicted": predicted.to_numpy(), "actual": actual.to_numpy()})
    return Chart("predictions", "The target against its prediction", figure, data)


def build_what_if_chart(result: AceResult, row: pd.DataFrame, target_label: str) -> Chart:
    """Draw the class probabilities of one `row`, or its prediction against all target values."""
    target = result.sample_rows(MAX_POINTS)[1]
    if isinstance(target.dtype, pd.CategoricalDtype):
        probabilities = result.predict_proba(row).iloc[0]
        data = probabilities.rename_axis("class").reset_index(name="probability")
        drawn = data.nlargest(_MAX_DRAWN_CLASSES, "probability").sort_index()
        xaxis = build_axis("Probability", range=[0, 1], tickformat=".0%")
        figure = _build_bar_figure(drawn["probability"], drawn["class"].tolist(), xaxis)
        return Chart("what-if", f"The probability of each class of {target_label}", figure, data)
    prediction, (low, high) = result.predict(row), result.predict_interval(row)
    histogram = {"type": "histogram", "x": target.to_numpy(), "name": "All rows"}
    interval_line = {"color": to_rgba(ORANGE, 0.6), "width": 12}
    traces = [
        histogram | {"marker": {"color": to_rgba(GRAY, 0.45)}},
        build_line_trace(np.r_[low, high], [0, 0], line=interval_line, name="90% interval"),
        build_scatter_trace(prediction, [0], marker={"color": BLUE, "size": 16}, name="Prediction"),
    ]
    figure = build_figure(
        traces, xaxis=build_axis(target_label), yaxis=build_axis("Rows"), height=280
    )
    data = pd.DataFrame({"prediction": prediction, "low": low, "high": high})
    return Chart("what-if", f"The prediction among all values of {target_label}", figure, data)


def build_path_chart(result: AceResult, algorithm_name: str) -> Chart:
    """Draw the exact solver's correlation at each κ, with free ACE and `result` marked."""
    free = result.at(None, algorithm="exact")
    path = free.path(np.linspace(0, 1, 51)).assign(free=free.correlation)
    traces = [
        build_line_trace(path["kappa"], path["free"], GRAY, dash="dash", name="Free ACE: any g")
    ]
    if result.kappa is not None:
        name, marker = f"{algorithm_name} at κ = {result.kappa:g}", {"color": ORANGE, "size": 15}
        traces.append(
            build_scatter_trace([result.kappa], [result.correlation], name=name, marker=marker)
        )
    return Chart("kappa-path", "The correlation at each κ", _build_path_figure(path, traces), path)


def build_algorithms_chart(results: Mapping[str, AceResult]) -> Chart:
    """Draw each result's correlation, labeled with its name and the κ that its g obeys."""
    data = pd.DataFrame(
        [(name, result.correlation, result.realised_kappa) for name, result in results.items()],
        columns=["algorithm", "correlation", "realised_kappa"],
    )
    labels = [
        name if result.kappa is None else f"{name}<br>g obeys κ = {result.realised_kappa:.2f}"
        for name, result in results.items()
    ]
    count = len(data)
    trace = build_bar_trace(
        data["correlation"], range(count), orientation="h", texttemplate="%{x:.3f}"
    )
    trace |= {"marker": {"color": list(map(get_color, range(count)))}, "textposition": "outside"}
    figure = build_figure(
        [trace],
        xaxis=build_axis("Correlation in the sample", range=[0, 1.3]),
        yaxis=build_label_axis("Algorithm", labels, ticktext=labels, range=[count - 0.4, -0.6]),
    )
    return Chart("algorithms", "The correlation that each algorithm reaches", figure, data)


def build_algorithm_shapes_chart(results: Mapping[str, AceResult], target_label: str) -> Chart:
    curves = {name: result.curves().target for name, result in results.items()}
    data = pd.concat(
        pd.DataFrame({"algorithm": name, "value": curve.inputs, "g": curve.outputs})
        for name, curve in curves.items()
    )
    first = next(iter(curves.values()))
    x, xaxis = first.inputs, build_axis(target_label)
    if first.categorical:
        x, xaxis = np.arange(len(x)), build_label_axis(target_label, list(x))
    traces = [
        build_line_trace(x, curve.outputs, get_color(i), dash=_DASHES[i % len(_DASHES)], name=name)
        for i, (name, curve) in enumerate(curves.items())
    ]
    figure = build_figure(traces, xaxis=xaxis, yaxis=build_axis("g(y)"))
    return Chart("algorithm-shapes", "The g that each algorithm finds", figure, data)


def _build_path_figure(path: pd.DataFrame, other_traces: list[Spec]) -> Spec:
    line = build_line_trace(path["kappa"], path["correlation"], name="Best g for this κ")
    ticks = {
        "tickvals": [0, 0.25, 0.5, 0.75, 1],
        "ticktext": ["0<br>any rising g", "0.25", "0.5", "0.75", "1<br>correlation ratio"],
    }
    return build_figure(
        [line, *other_traces],
        xaxis=build_axis("Straightness κ", range=[-0.06, 1.08], **ticks),
        yaxis=build_axis("Correlation in the sample", range=[0, 1.04]),
    )


def _build_bar_figure(
    values: pd.Series, labels: list[str], xaxis: Spec, **trace_options: object
) -> Spec:
    count = len(values)
    trace = build_bar_trace(values, range(count), orientation="h") | trace_options
    yaxis = build_label_axis("", labels, max_length=_MAX_LABEL_LENGTH, range=[count - 0.4, -0.6])
    return build_figure(
        [trace], xaxis=xaxis, yaxis=yaxis, height=_AXIS_HEIGHT + count * _BAR_HEIGHT
    )


def _build_diagonal_trace(values: np.ndarray) -> Spec:
    ends = [values.min(), values.max()]
    return build_line_trace(ends, ends, GRAY, dash="dash", hoverinfo="skip")
