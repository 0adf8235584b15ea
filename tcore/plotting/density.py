"""Density curves, alone or in a grid of panels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd

from tcore.plotting.panels import Panel, build_panel_figure, compute_grid_boxes
from tcore.plotting.theme import (
    BLUE,
    GRAY,
    HEIGHT,
    Chart,
    Spec,
    build_axis,
    build_line_trace,
    to_rgba,
)
from tcore.utils import FloatArray

_EXTRA_ROW_HEIGHT = 170


@dataclass(frozen=True)
class Density:
    """A density on a grid. Simulated densities are drawn `filled`."""

    name: str
    grid: FloatArray
    values: FloatArray
    color: str = BLUE
    dash: str = "solid"
    filled: bool = False

    def build_trace(self) -> Spec:
        trace = build_line_trace(self.grid, self.values, self.color, dash=self.dash, name=self.name)
        fill = {"fill": "tozeroy", "fillcolor": to_rgba(self.color)}
        return trace | fill if self.filled else trace


def compute_normal_density(
    grid: FloatArray, mean: float = 0.0, std: float = 1.0, name: str = "N(0, 1)"
) -> Density:
    values = np.exp(-0.5 * ((grid - mean) / std) ** 2) / (std * np.sqrt(2 * np.pi))
    return Density(name, grid, values, GRAY, "dash")


def build_density_panel(
    curves: Sequence[Density], title: str = "", x_title: str = "Normalized trace correlation"
) -> Panel:
    traces = [curve.build_trace() for curve in curves]
    return Panel(traces, build_axis(x_title), build_axis("Density", rangemode="tozero"), title)


def build_density_grid_chart(
    name: str, title: str, panels: Mapping[str, Sequence[Density]], *, columns: int = 4
) -> Chart:
    """Draw one panel for each entry of `panels`, with its key as the heading."""
    column_count = min(columns, len(panels))
    row_count = ceil(len(panels) / column_count)
    grid = [build_density_panel(curves, key, "Normalized TC") for key, curves in panels.items()]
    for index, panel in enumerate(grid):
        if index % column_count:
            panel.yaxis["title"]["text"] = ""
    boxes = compute_grid_boxes(len(grid), column_count, gaps=(0.05, 0.25))
    figure = build_panel_figure(grid, boxes, height=HEIGHT + _EXTRA_ROW_HEIGHT * (row_count - 1))
    data = pd.concat(tabulate_densities(curves).assign(panel=key) for key, curves in panels.items())
    return Chart(name, title, figure, data)


def tabulate_densities(curves: Sequence[Density]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "curve": np.repeat([curve.name for curve in curves], [len(c.grid) for c in curves]),
            "normalized": np.concatenate([curve.grid for curve in curves]),
            "density": np.concatenate([curve.values for curve in curves]),
        }
    )
