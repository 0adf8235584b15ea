"""The steps of a forward selection, and a partial trace correlation."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from tcore.measures import ConditionalResult
from tcore.plotting.theme import (
    BLUE,
    GRAY,
    Chart,
    Spec,
    build_axis,
    build_bar_trace,
    build_figure,
    build_label_axis,
    to_rgba,
)
from tcore.selection import SelectionResult

_BAR_HEIGHT = 38
_MAX_LABEL_LENGTH = 26


def plot_selection(result: SelectionResult) -> Spec:
    """Draw the result of `select_columns`."""
    return build_selection_chart(result).figure


def plot_conditional_result(result: ConditionalResult) -> Spec:
    """Draw the result of `compute_conditional_dependence`."""
    labels = [result.conditioning_name, f"+ {result.predictors_name}"]
    return _build_gains_figure(labels, pd.Series([result.baseline, result.joint]))


def build_selection_chart(result: SelectionResult, get_label: Callable[[str], str] = str) -> Chart:
    """Draw the joint held-out T after each step, split into the earlier T and the step's gain."""
    steps = result.steps
    figure = _build_gains_figure([get_label(str(name)) for name in steps["column"]], steps["tc"])
    return Chart("selection", "What each step adds to the trace correlation", figure, steps)


def _build_gains_figure(labels: list[str], statistics: pd.Series) -> Spec:
    totals = statistics.to_numpy(np.float64)
    gains, positions = np.diff(totals, prepend=0.0), np.arange(len(totals))
    style = {"orientation": "h", "hovertemplate": "%{x:.3f}<extra>%{fullData.name}</extra>"}
    bars = [
        build_bar_trace(
            totals - gains, positions, to_rgba(GRAY, 0.3), name="Earlier steps", **style
        ),
        build_bar_trace(
            gains,
            positions,
            BLUE,
            name="Gain",
            text=[f"{gain:+z.3f}".replace("-", "−") for gain in gains],
            textposition="outside",
            cliponaxis=False,
            base=(totals - gains).tolist(),
            **style,
        ),
    ]
    x_range = [min(totals.min(initial=0), 0), 1.25 * totals.max(initial=0.1)]
    y_range = [max(len(labels), 1) - 0.4, -0.6]
    return build_figure(
        bars,
        barmode="overlay",
        height=120 + _BAR_HEIGHT * max(len(labels), 3),
        xaxis=build_axis("Joint held-out T", range=x_range),
        yaxis=build_label_axis("Column", labels, max_length=_MAX_LABEL_LENGTH, range=y_range),
    )
