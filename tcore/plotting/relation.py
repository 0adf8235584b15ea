"""A target against one predictor, in the plot that suits their two types."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from tcore.core import as_variable, convert_days_to_dates
from tcore.plotting.panels import Panel
from tcore.plotting.theme import (
    BLUE,
    ORANGE,
    SEQUENTIAL,
    Chart,
    Spec,
    build_axis,
    build_label_axis,
    build_scatter_trace,
    shorten_labels,
    subsample_indices,
)

_MAX_DRAWN_CLASSES = 20
_MAX_ANNOTATED_CELLS = 60
_MAX_TITLE_LENGTH = 36
_JITTER = 0.28


@dataclass(frozen=True)
class AxisData:
    """A column's positions along an axis. `labels` is None unless they are classes."""

    title: str
    positions: np.ndarray
    labels: list[str] | None

    @classmethod
    def from_series(cls, column: pd.Series, title: str | None = None) -> Self:
        """Read `column` as the analyses do: as dates, numbers or classes."""
        title = title or str(column.name)
        if column.dtype.kind == "M":
            return cls(title, column.dt.tz_localize(None).to_numpy(), None)
        variable = as_variable(column, title)
        if variable.is_scalar and not variable.ordinal_levels:
            values = variable.values[:, 0]
            return cls(title, convert_days_to_dates(values) if variable.dates else values, None)
        codes, classes = pd.factorize(column, use_na_sentinel=False)
        drawn = np.argsort(-np.bincount(codes), stable=True)[:_MAX_DRAWN_CLASSES]
        sort_keys = classes[drawn] if variable.ordinal_levels else classes[drawn].astype(str)
        drawn = drawn[sort_keys.argsort()]
        positions = np.full(len(classes), len(drawn))
        positions[drawn] = np.arange(len(drawn))
        remainder = ["(others)"] if len(drawn) < len(classes) else []
        return cls(title, positions[codes], [*map(str, classes[drawn]), *remainder])

    def build_axis(self) -> Spec:
        if self.labels is None:
            return build_axis(self.title)
        return build_label_axis(self.title, self.labels)

    def jitter_positions(self, seed: int) -> np.ndarray:
        """Return the positions, with uniform noise added to classes against overplotting."""
        if self.labels is None:
            return self.positions
        noise = np.random.default_rng(seed).uniform(-_JITTER, _JITTER, len(self.positions))
        return np.asarray(self.positions + noise)


def build_relation_chart(
    predictor: pd.Series, target: pd.Series, label: Callable[[str], str] = str
) -> Chart:
    """Draw a scatter plot, strips with medians by class, or the frequencies of two classes."""
    is_complete = predictor.notna().to_numpy() & target.notna().to_numpy()
    predictor, target = predictor[is_complete], target[is_complete]
    x, y = (AxisData.from_series(column, label(str(column.name))) for column in (predictor, target))
    title, rows = f"{y.title} against {x.title}", subsample_indices(len(target))
    if x.labels is not None and y.labels is not None:
        data = pd.DataFrame(_compute_conditional_frequencies(x, y), columns=x.labels)
        data.insert(0, str(target.name), y.labels, allow_duplicates=True)
    else:
        data = pd.concat([predictor.iloc[rows], target.iloc[rows]], axis=1)
        title += ", with medians" if x.labels or y.labels else ""
        title += f" ({len(rows):,} of {len(target):,} rows)" if len(rows) < len(target) else ""
    titles = shorten_labels([x.title, y.title], _MAX_TITLE_LENGTH)
    x, y = replace(x, title=titles[0]), replace(y, title=titles[1])
    return Chart("relation", title, build_relation_panel(x, y).to_figure(showlegend=False), data)


def build_relation_panel(x: AxisData, y: AxisData) -> Panel:
    """Points are subsampled to a bounded number. Medians and frequencies use all rows."""
    if x.labels is not None and y.labels is not None:
        traces = [_build_heatmap_trace(_compute_conditional_frequencies(x, y))]
    else:
        rows = subsample_indices(len(y.positions))
        traces = [
            build_scatter_trace(x.jitter_positions(0)[rows], y.jitter_positions(1)[rows], BLUE)
        ]
        if x.labels is not None:
            traces.append(_build_median_trace(x, y, "xy", "line-ew"))
        elif y.labels is not None:
            traces.append(_build_median_trace(y, x, "yx", "line-ns"))
    return Panel(traces, x.build_axis(), y.build_axis())


def _compute_conditional_frequencies(x: AxisData, y: AxisData) -> np.ndarray:
    counts = np.zeros((y.positions.max() + 1, x.positions.max() + 1))
    np.add.at(counts, (y.positions, x.positions), 1)
    return np.asarray(counts / counts.sum(axis=0))


def _build_heatmap_trace(frequencies: np.ndarray) -> Spec:
    return {
        "type": "heatmap",
        "z": frequencies,
        "zmin": 0,
        "zmax": 1,
        "colorscale": SEQUENTIAL,
        "colorbar": {"title": {"text": "Share of column", "side": "right"}, "tickformat": ".0%"},
        "texttemplate": "%{z:.0%}" if frequencies.size <= _MAX_ANNOTATED_CELLS else "",
        "hovertemplate": "%{z:.0%} of this column<extra></extra>",
        "xgap": 2,
        "ygap": 2,
    }


def _build_median_trace(classes: AxisData, numbers: AxisData, axes: str, symbol: str) -> Spec:
    """`axes` names the axis of `classes`, then that of `numbers`."""
    medians = pd.Series(numbers.positions).groupby(classes.positions).median()
    return {
        "type": "scatter",
        axes[0]: medians.index.to_numpy(),
        axes[1]: medians.to_numpy(),
        "mode": "markers",
        "name": "Median",
        "marker": {"symbol": symbol, "size": 26, "line": {"color": ORANGE, "width": 4}},
    }
