"""A ranking beside the usual correlations, ACE on its columns, and the heat map of all pairs."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from tcore.ace import AceResult
from tcore.plotting.panels import Panel, build_panel_figure
from tcore.plotting.theme import (
    BLUE,
    GRAY,
    GREEN,
    ORANGE,
    PINK,
    SEQUENTIAL,
    Chart,
    Spec,
    build_axis,
    build_bar_trace,
    build_figure,
    build_label_axis,
    build_scatter_trace,
    escape_plotly_text,
    shorten_labels,
)
from tcore.plotting.transformations import build_transformations_chart

_MAX_BARS = 20
_BAR_HEIGHT = 26
_MAX_LABEL_LENGTH = 34
_CELL_HEIGHT = 17
_MAX_ANNOTATED_COLUMNS = 14
_MAX_FULL_SIZE_LABELS = 25


def plot_ranking(ranking: pd.DataFrame) -> Spec:
    """Draw the result of `rank_columns`."""
    return build_ranking_chart(ranking).figure


def plot_pairs(pairs: pd.DataFrame) -> Spec:
    """Draw the result of `all_pairs`."""
    return build_pairs_chart(pairs).figure


def build_ranking_chart(table: pd.DataFrame, get_label: Callable[[str], str] = str) -> Chart:
    """Draw the best columns' T and interval, beside their Pearson and Spearman correlations."""
    top = table[:_MAX_BARS].reset_index(drop=True)
    categories = {
        "Beyond chance": (top["significant"] & ~top["missed"], BLUE),
        "Largely missed by correlations": (top["missed"], ORANGE),
        "Could be chance": (~top["significant"], GRAY),
    }
    bars = [
        _build_score_trace(top[rows], name, color)
        for name, (rows, color) in categories.items()
        if rows.any()
    ]
    labels = [get_label(str(name)) for name in top["column"]]
    ticks = list(map(escape_plotly_text, shorten_labels(labels, _MAX_LABEL_LENGTH)))
    y_axis = build_label_axis("Column", labels, range=[len(top) - 0.4, -0.6], ticktext=ticks)
    statistic = "Partial trace correlation" if "tc_marginal" in table else "Trace correlation T"
    panels = [Panel(bars, build_axis(f"{statistic}, with 95% interval"), y_axis)]
    boxes = [(0.0, 1.0, 0.0, 1.0)]
    if top["pearson"].notna().any():
        markers = [
            _build_correlation_trace(top, "Pearson", GREEN, "circle"),
            _build_correlation_trace(top, "Spearman", PINK, "x-thin"),
        ]
        x_axis = build_axis("Correlation", range=[-1.08, 1.08], tickvals=[-1, 0, 1], zeroline=True)
        unlabeled_axis = y_axis | build_axis("", showticklabels=False, showgrid=True)
        panels.append(Panel(markers, x_axis, unlabeled_axis))
        boxes = [(0.0, 0.62, 0.0, 1.0), (0.68, 1.0, 0.0, 1.0)]
    height = 130 + _BAR_HEIGHT * max(len(top), 4)
    figure = build_panel_figure(panels, boxes, height=height, barmode="overlay", showlegend=True)
    subject = f"The best {len(top)} of {len(table):,}" if len(table) > len(top) else "The"
    return Chart("ranking", f"{subject} columns, by trace correlation", figure, table)


def build_fit_chart(fit: AceResult, get_label: Callable[[str], str] = str) -> Chart:
    """Draw g and each f, with the held-out correlation in the title."""
    title = f"ACE's g and f correlate {fit.cv_correlation:z.2f} on held-out rows"
    return replace(build_transformations_chart(fit, label=get_label), title=title)


def build_pairs_chart(pairs: pd.DataFrame, get_label: Callable[[str], str] = str) -> Chart:
    """Draw how far each row's variable is a function of each column's."""
    labels = [get_label(str(name)) for name in pairs.index]
    escaped, count = list(map(escape_plotly_text, labels)), len(labels)
    heatmap = {
        "type": "heatmap",
        "z": pairs.to_numpy(),
        "text": [[f"{row} given {column}" for column in escaped] for row in escaped],
        "zmin": 0,
        "zmax": 1,
        "colorscale": SEQUENTIAL,
        "colorbar": {"title": {"text": "Trace correlation T", "side": "right"}, "thickness": 14},
        "texttemplate": "%{z:.2f}" if count <= _MAX_ANNOTATED_COLUMNS else "",
        "hovertemplate": "%{text}: T = %{z:.3f}<extra></extra>",
        "hoverongaps": False,
        "xgap": 1,
        "ygap": 1,
    }
    font: Spec = {"tickfont": {"size": 11}} if count > _MAX_FULL_SIZE_LABELS else {}
    figure = build_figure(
        [heatmap],
        xaxis=build_label_axis("Predictor", labels, **font),
        yaxis=build_label_axis("Target", labels, range=[count - 0.4, -0.6], **font),
        height=max(440, 180 + _CELL_HEIGHT * count),
    )
    cells = pd.DataFrame(
        {
            "target": np.repeat(pairs.index, count),
            "predictor": np.tile(pairs.columns, count),
            "tc": pairs.to_numpy().ravel(),
        }
    )
    return Chart("all-pairs", "How far each target is a function of each predictor", figure, cells)


def _build_score_trace(rows: pd.DataFrame, name: str, color: str) -> Spec:
    errors = {
        "array": (rows["high"] - rows["tc"]).to_numpy(),
        "arrayminus": (rows["tc"] - rows["low"]).to_numpy(),
        "color": "#555C66",
        "thickness": 1.5,
        "width": 3,
    }
    style = {"orientation": "h", "width": 0.7, "hovertemplate": "T = %{x:.3f}<extra></extra>"}
    return build_bar_trace(rows["tc"], rows.index, color, name=name, error_x=errors, **style)


def _build_correlation_trace(rows: pd.DataFrame, name: str, color: str, symbol: str) -> Spec:
    marker = {"color": color, "symbol": symbol, "size": 9, "line": {"color": color, "width": 2}}
    return build_scatter_trace(
        rows[name.lower()], rows.index, name=name, marker=marker, hovertemplate="%{x:.3f}"
    )
