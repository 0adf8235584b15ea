"""Several panels in one figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

from tcore.plotting.theme import MARGIN, Spec, build_figure, escape_plotly_text

# Left, right, bottom and top, as fractions of the figure.
type Box = tuple[float, float, float, float]

FULL_BOX: Box = (0.0, 1.0, 0.0, 1.0)


@dataclass(frozen=True)
class Panel:
    traces: Sequence[Spec]
    xaxis: Spec
    yaxis: Spec
    title: str = ""

    def to_figure(self, **layout: Any) -> Spec:
        return build_figure(self.traces, xaxis=self.xaxis, yaxis=self.yaxis, **layout)


def compute_grid_boxes(
    count: int, columns: int, *, within: Box = FULL_BOX, gaps: tuple[float, float] = (0.08, 0.2)
) -> list[Box]:
    """Return boxes for `count` panels, row by row, with `gaps` between columns and between rows."""
    left, right, bottom, top = within
    rows = ceil(count / columns)
    step_x, step_y = (right - left + gaps[0]) / columns, (top - bottom + gaps[1]) / rows
    corners = [(left + i % columns * step_x, top - i // columns * step_y) for i in range(count)]
    return [(x, min(1, x + step_x - gaps[0]), max(0, y - step_y + gaps[1]), y) for x, y in corners]


def build_panel_figure(panels: Sequence[Panel], boxes: Sequence[Box], **layout: Any) -> Spec:
    """Draw each panel in its box. A trace name that repeats is listed in the legend once."""
    traces: list[Spec] = []
    titles: list[Spec] = []
    legend_names: set[str | None] = {None}
    for number, (panel, box) in enumerate(zip(panels, boxes, strict=True), 1):
        suffix = "" if number == 1 else str(number)
        x, y = f"x{suffix}", f"y{suffix}"
        layout[f"xaxis{suffix}"] = panel.xaxis | {"domain": box[:2], "anchor": y}
        layout[f"yaxis{suffix}"] = panel.yaxis | {"domain": box[2:], "anchor": x}
        for trace in panel.traces:
            name = trace.get("name")
            legend = {"showlegend": name not in legend_names, "legendgroup": name or ""}
            traces.append(legend | trace | {"xaxis": x, "yaxis": y})
            legend_names.add(name)
        if panel.title:
            titles.append(_build_title_annotation(panel.title, box))
    layout.setdefault("showlegend", len(legend_names) > 2)
    if titles:
        legend = {"orientation": "h", "x": 0, "y": 1, "yref": "container", "yanchor": "top"}
        margin = MARGIN | {"t": 64 if len(legend_names) > 2 else 30}
        layout = {"margin": margin, "annotations": titles, "legend": legend} | layout
    return build_figure(traces, **layout)


def _build_title_annotation(text: str, box: Box) -> Spec:
    position = {"x": (box[0] + box[1]) / 2, "y": box[3], "xref": "paper", "yref": "paper"}
    anchors = {"xanchor": "center", "yanchor": "bottom"}
    return position | anchors | {"text": f"<b>{escape_plotly_text(text)}</b>", "showarrow": False}
