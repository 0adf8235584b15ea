"""Many scatter shapes at once: as cards, and as the columns of a heat map of measures.

All the thumbnails share one pair of axes, which renders far faster than a subplot for each.
"""

from collections.abc import Sequence
from math import ceil

import numpy as np
import pandas as pd

from tcore.plotting.compare import HEAT_MAP_STYLE, format_strength, get_measure_titles
from tcore.plotting.theme import (
    BLUE,
    GRAY,
    ORANGE,
    RED,
    Chart,
    Spec,
    build_figure,
    build_label_axis,
    build_scatter_trace,
    escape_plotly_text,
    subsample_indices,
    to_rgba,
)
from tcore.studies.compare import compute_magnitudes
from tcore.studies.gallery import GallerySample, draw_gallery_samples, find_power_deficits
from tcore.utils import FloatArray

_CARD_ROW_COUNT = 3
_CARD_HEIGHT = 156
_MAX_CARD_POINTS, _MAX_THUMBNAIL_POINTS = 256, 120
# In rows of the heat map, counted downward.
_THUMBNAIL_TOP, _THUMBNAIL_BOTTOM = -2.05, -0.7
_HEAT_MAP_ROW_HEIGHT, _HEAT_MAP_BASE_HEIGHT = 29, 160

# Left, right, bottom and top, in axis coordinates.
type Box = tuple[float, float, float, float]


def plot_gallery_values(values: pd.DataFrame) -> Spec:
    """Return the heat map of a result of `gallery_values`."""
    return build_values_chart(draw_gallery_samples(**values.attrs["gallery"]), values).figure


def plot_gallery_power(power: pd.DataFrame) -> Spec:
    """Return the heat map of a frame from `gallery_power_batches`."""
    return build_power_chart(draw_gallery_samples(**power.attrs["gallery"]), power).figure


def build_cards_chart(samples: Sequence[GallerySample], values: pd.DataFrame, title: str) -> Chart:
    """`values` has one measure's row for each sample."""
    column_count = _count_card_columns(len(samples))
    boxes, shapes, captions = [], [], []
    cards = zip(samples, values["strength"], compute_magnitudes(values).fillna(0), strict=True)
    for index, (sample, strength, magnitude) in enumerate(cards):
        y, x = divmod(index, column_count)
        bar_end = x + 0.08 + 0.56 * min(magnitude, 1)
        boxes.append((x + 0.14, x + 0.86, y + 0.76, y + 0.2))
        shapes += [
            _build_rectangle((x + 0.025, x + 0.975, y + 0.98, y + 0.02), to_rgba(GRAY, 0.1)),
            _build_rectangle((x + 0.08, x + 0.64, y + 0.91, y + 0.85), to_rgba(GRAY, 0.3)),
            _build_rectangle((x + 0.08, bar_end, y + 0.91, y + 0.85), ORANGE),
        ]
        captions += [
            _build_caption(x + 0.5, y + 0.1, escape_plotly_text(sample.title), "center", 13),
            _build_caption(x + 0.95, y + 0.88, f"<b>{format_strength(strength)}</b>", "right", 15),
        ]
    figure = build_figure(
        [_build_thumbnails(samples, boxes, _MAX_CARD_POINTS, 3.5)],
        xaxis={"visible": False, "range": [0, column_count]},
        yaxis={"visible": False, "range": [_CARD_ROW_COUNT, 0]},
        shapes=shapes,
        annotations=captions,
        height=_CARD_ROW_COUNT * _CARD_HEIGHT,
        margin=dict.fromkeys("lrtb", 0),
    )
    return Chart("gallery", title, figure, values)


def build_values_chart(samples: Sequence[GallerySample], values: pd.DataFrame) -> Chart:
    """`values` has a row for each sample and measure, in that order."""
    labels = values["strength"].map(format_strength)
    figure = _build_heat_map(samples, values["measure"], compute_magnitudes(values), labels)
    return Chart("values", "Each measure's value on each scatter", figure, values)


def build_power_chart(samples: Sequence[GallerySample], power: pd.DataFrame) -> Chart:
    """Draw a frame of `gallery_power_batches`, and outline its `find_power_deficits`."""
    measure_count = len(power) // len(samples)
    outlines = [
        _build_rectangle((x - 0.46, x + 0.46, y + 0.44, y - 0.44), to_rgba(RED, 0))
        | {"line": {"color": RED, "width": 3}, "layer": "above"}
        for x, y in (divmod(index, measure_count) for index in find_power_deficits(power).index)
    ]
    labels = power["power"].map("{:.0%}".format)
    figure = _build_heat_map(samples, power["measure"], power["power"], labels, outlines)
    title = f"How often each test finds each shape, in {power['reps'].iloc[0]:,} samples"
    return Chart("powers", title, figure, power)


def locate_card(x_fraction: float, y_fraction: float, count: int) -> int:
    """Return the index of the card at a position in the figure. It may exceed `count` − 1."""
    column_count = _count_card_columns(count)
    return int((1 - y_fraction) * _CARD_ROW_COUNT) * column_count + int(x_fraction * column_count)


def locate_column(x_fraction: float, y_fraction: float, count: int) -> int:
    """Return the index of the heat map's column at a position in the figure."""
    return int(x_fraction * count)


def _build_heat_map(
    samples: Sequence[GallerySample],
    names: pd.Series,
    values: pd.Series,
    labels: pd.Series,
    outlines: Sequence[Spec] = (),
) -> Spec:
    count, titles = len(samples), [sample.title for sample in samples]
    measures = get_measure_titles(names.iloc[: len(names) // count])
    heat_map = HEAT_MAP_STYLE | {
        "z": values.to_numpy().reshape(count, -1).T.tolist(),
        "text": labels.to_numpy().reshape(count, -1).T.tolist(),
        "zmax": 1,
        "hovertext": [
            [escape_plotly_text(f"{measure}: {title}") for title in titles] for measure in measures
        ],
        "hoverinfo": "text",
    }
    boxes = [(x - 0.34, x + 0.34, _THUMBNAIL_BOTTOM, _THUMBNAIL_TOP) for x in range(count)]
    xaxis = build_label_axis("", titles, range=[-0.5, count - 0.5], tickangle=-35)
    yaxis = build_label_axis("", measures, range=[len(measures) - 0.5, _THUMBNAIL_TOP - 0.1])
    return build_figure(
        [heat_map, _build_thumbnails(samples, boxes, _MAX_THUMBNAIL_POINTS, 2.4)],
        xaxis=xaxis | {"title": None},
        yaxis=yaxis | {"title": None},
        shapes=outlines,
        height=_HEAT_MAP_BASE_HEIGHT + _HEAT_MAP_ROW_HEIGHT * len(measures),
    )


def _build_thumbnails(
    samples: Sequence[GallerySample], boxes: Sequence[Box], max_points: int, marker_size: float
) -> Spec:
    """Return one trace in which each sample is scaled to fill its box."""
    x_parts, y_parts = [], []
    for sample, box in zip(samples, boxes, strict=True):
        # The "outlier" shape has its outlier in the last row.
        indices = np.union1d(subsample_indices(len(sample.x), max_points), [len(sample.x) - 1])
        x_parts.append(_scale_to_interval(sample.x, box[:2])[indices])
        y_parts.append(_scale_to_interval(sample.y, box[2:])[indices])
    counts = np.array([len(part) for part in x_parts])
    sizes = np.repeat(marker_size * np.where(counts <= 20, 1.7, 1), counts)
    marker = {"color": BLUE, "size": sizes, "opacity": 0.85, "line": {"width": 0}}
    x, y = np.concatenate(x_parts), np.concatenate(y_parts)
    return build_scatter_trace(x, y, marker=marker, hoverinfo="skip")


def _scale_to_interval(values: FloatArray, interval: tuple[float, float]) -> FloatArray:
    """Extreme values are clipped, or they would compress the rest."""
    low, high = np.quantile(values, [0.05, 0.95])
    limits = max(values.min(), 2 * low - high), min(values.max(), 2 * high - low)
    return np.interp(values, limits, interval).astype(np.float32)


def _count_card_columns(count: int) -> int:
    return ceil(count / _CARD_ROW_COUNT)


def _build_rectangle(box: Box, color: str) -> Spec:
    corners = dict(zip(("x0", "x1", "y0", "y1"), box, strict=True))
    return corners | {"type": "rect", "fillcolor": color, "line": {"width": 0}, "layer": "below"}


def _build_caption(x: float, y: float, text: str, anchor: str, size: int) -> Spec:
    style = {"showarrow": False, "xanchor": anchor, "font": {"size": size}}
    return {"x": x, "y": y, "text": text} | style
