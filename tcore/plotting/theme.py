"""The style of every figure, and builders of figures, traces and axes as plain dicts.

Only `plot_result` turns a dict into a Plotly object, which takes up to 25 ms.
"""

import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count, pairwise, starmap
from typing import Any

import numpy as np
import pandas as pd

from tcore.utils import DataLike, IntArray

type Spec = dict[str, Any]

# Okabe and Ito's color-blind-safe hues, at a lightness that shows on both white and near-black.
BLUE, ORANGE, GREEN, PINK = "#2B83CB", "#E39400", "#00A27A", "#CC79A7"
RED, SKY, GRAY = "#D55E00", "#56B4E9", "#868D97"
PALETTE = (BLUE, ORANGE, GREEN, PINK, RED, SKY)
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "triangle-down", "cross")
SEQUENTIAL = [[0, "#EEF4FA"], [0.35, "#9CC6E8"], [0.7, "#2B83CB"], [1, "#0B3A66"]]

HEIGHT = 360
MARGIN = {"l": 10, "r": 14, "t": 10, "b": 10, "pad": 2}
MAX_POINTS = 1_500
# The characters after a shared prefix that a truncated label must keep.
_MIN_DISTINCT_LENGTH = 4


@dataclass(frozen=True, eq=False)
class Chart:
    """A figure with its title and the data that it draws. `name` is the stem of exported files."""

    name: str
    title: str
    figure: Spec
    data: pd.DataFrame


def build_figure(traces: Sequence[Spec], **layout: Any) -> Spec:
    """Return a figure in the shared style. Only named traces appear in its legend."""
    defaults = {
        "template": {"layout": {"colorway": PALETTE}},
        "height": HEIGHT,
        "margin": MARGIN,
        "font": {"size": 14},
        "showlegend": sum("name" in trace for trace in traces) > 1,
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1.01,
            "yanchor": "bottom",
            "font": {"size": 14},
        },
        "hovermode": "closest",
        "dragmode": False,
    }
    data = [{"showlegend": "name" in trace} | trace for trace in traces]
    return {"data": data, "layout": defaults | layout}


def build_axis(title: str, **options: Any) -> Spec:
    """Return an axis whose title is displayed literally."""
    return {
        "title": {"text": escape_plotly_text(title), "font": {"size": 15}, "standoff": 10},
        "tickfont": {"size": 13},
        "automargin": True,
        "zeroline": False,
        "ticks": "",
    } | options


def build_label_axis(
    title: str, labels: Sequence[object], *, max_length: int = 22, **options: Any
) -> Spec:
    """Return an axis with `labels` at positions 0, 1, 2, …, shortened to `max_length`."""
    ticks = {
        "tickvals": list(range(len(labels))),
        "ticktext": [escape_plotly_text(label) for label in shorten_labels(labels, max_length)],
        "range": [-0.6, len(labels) - 0.4],
        "showgrid": False,
    }
    return build_axis(title, **ticks | options)


def shorten_labels(labels: Iterable[object], max_length: int) -> list[str]:
    """Shorten each label to `max_length` characters, keeping different labels distinct.

    A label that shares a long prefix with another keeps the words at which they differ. Labels that
    are still equal are numbered.

    >>> shorten_labels(["Satisfaction with the price", "Satisfaction with the staff", "age"], 16)
    ['Satisfacti…price', 'Satisfacti…staff', 'age']
    """
    texts = [str(label) for label in labels]
    ordered = sorted(set(texts))
    # In sorted order, a label shares its longest prefix with one of its two neighbors.
    prefix_lengths = [0, *starmap(_get_prefix_length, pairwise(ordered)), 0]
    shortened: dict[str, str] = {}
    used = {text for text in ordered if len(text) <= max_length}
    for text, lengths in zip(ordered, pairwise(prefix_lengths), strict=False):
        label = base = _shorten_label(text, max_length, max(lengths))
        for number in count(2):
            if label == text or label not in used:
                break
            suffix = f" ({number})"
            label = base[: max(0, max_length - len(suffix))] + suffix
        shortened[text] = label
        used.add(label)
    return [shortened[text] for text in texts]


def _get_prefix_length(first: str, second: str) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def _shorten_label(text: str, max_length: int, prefix_length: int) -> str:
    """Shorten `text`, keeping the first character after its shared prefix visible."""
    if len(text) <= max_length:
        return text
    if prefix_length < max_length - _MIN_DISTINCT_LENGTH:
        return text[: max_length - 1] + "…"
    max_tail_length = 2 * max_length // 3
    word_start = max(text.rfind(separator, 0, prefix_length) for separator in " _-./") + 1
    is_visible = prefix_length - word_start < max_tail_length - 1
    tail = text[word_start if is_visible else prefix_length - max_tail_length // 3 :]
    if len(tail) > max_tail_length:
        tail = tail[: max_tail_length - 1] + "…"
    return f"{text[: max_length - len(tail) - 1]}…{tail}"


def escape_plotly_text(text: object, *, max_length: int = 80) -> str:
    """Escape `text` so that Plotly interprets neither tags nor template fields in it.

    Text beyond `max_length` is omitted from the middle, since long names often differ at the end.

    >>> escape_plotly_text("<b>%{x}</b>")
    '&lt;b&gt;&#37;{x}&lt;/b&gt;'
    """
    label = str(text)
    if len(label) > max_length:
        tail_length = max_length // 2
        label = f"{label[: max_length - tail_length - 1]}…{label[-tail_length:]}"
    return html.escape(label, quote=False).replace("%", "&#37;")


def build_line_trace(
    x: DataLike, y: DataLike, color: str = BLUE, *, dash: str = "solid", **options: Any
) -> Spec:
    style = {"color": color, "width": 2.5, "dash": dash}
    return _build_xy_trace(x, y) | {"mode": "lines", "line": style} | options


def build_series_trace(x: DataLike, y: DataLike, index: int = 0, **options: Any) -> Spec:
    """Return the `index`-th of several lines, which differ in marker as well as color."""
    marker = {"size": 8, "symbol": SYMBOLS[index % len(SYMBOLS)]}
    dash = "solid" if index < len(PALETTE) else "longdash"
    return (
        build_line_trace(x, y, get_color(index), dash=dash, mode="lines+markers", marker=marker)
        | options
    )


def build_scatter_trace(x: DataLike, y: DataLike, color: str = BLUE, **options: Any) -> Spec:
    """Return a scatter trace whose marker size and opacity decrease with the point count."""
    size, opacity = (9, 0.9) if len(x) <= 50 else (6, 0.65) if len(x) <= 600 else (4, 0.5)
    marker = {"color": color, "size": size, "opacity": opacity}
    return _build_xy_trace(x, y) | {"mode": "markers", "marker": marker} | options


def build_band_trace(
    x: DataLike, low: DataLike, high: DataLike, color: str = BLUE, **options: Any
) -> Spec:
    outline = _build_xy_trace(np.r_[x, np.flip(x)], np.r_[low, np.flip(high)])
    style = {"mode": "none", "fill": "toself", "fillcolor": to_rgba(color), "hoverinfo": "skip"}
    return outline | style | options


def build_bar_trace(x: DataLike, y: DataLike, color: str = BLUE, **options: Any) -> Spec:
    return _build_xy_trace(x, y) | {"type": "bar", "marker": {"color": color}} | options


def get_color(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def to_rgba(color: str, opacity: float = 0.18) -> str:
    red, green, blue = bytes.fromhex(color.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity})"


def subsample_indices(n: int, max_count: int = MAX_POINTS) -> IntArray:
    """Return the sorted indices of a fixed random subsample of at most `max_count` of n rows."""
    if n <= max_count:
        return np.arange(n)
    return np.sort(np.random.default_rng(0).choice(n, max_count, replace=False))


def _build_xy_trace(x: DataLike, y: DataLike) -> Spec:
    return {"type": "scatter", "x": np.asarray(x), "y": np.asarray(y)}
