"""Figures of trace correlation: the slices, the angles, and T against H and the kernel."""

from math import ceil

import numpy as np
import pandas as pd

from tcore.core import Variable, convert_days_to_dates
from tcore.plotting.relation import AxisData
from tcore.plotting.theme import (
    BLUE,
    GRAY,
    MARGIN,
    ORANGE,
    SEQUENTIAL,
    SKY,
    Chart,
    Spec,
    build_axis,
    build_bar_trace,
    build_figure,
    build_label_axis,
    build_line_trace,
    build_scatter_trace,
    build_series_trace,
    escape_plotly_text,
    shorten_labels,
    subsample_indices,
)
from tcore.trace import KERNELS, SliceGeometry, TraceResult, compute_slice_geometry
from tcore.utils import FloatArray, IntArray

_MAX_BORDERS = 64
_MAX_TILES, _MAX_TILES_PER_ROW = 16, 6
_MAX_TILE_SIDE = 40
_MAX_TILE_LABEL_LENGTH = 8
_MAX_BARS, _MAX_LABELED_BARS = 200, 12
_MAX_TICK_LABEL_LENGTH = 16
_MAX_AXIS_TITLE_LENGTH = 40
_STATISTIC_TITLE = "Trace correlation T"


def plot_trace_result(result: TraceResult) -> Spec:
    """Return the data by slice, or each slice's mean angle if the target is a table."""
    target, predictors = result.sample.target, result.sample.predictors
    if target.column_count > 1 and target.matrix_shape is None:
        return build_within_chart(compute_slice_geometry(result), predictors.name).figure
    return build_data_chart(result, target.name, predictors.name).figure


def build_data_chart(result: TraceResult, target_label: str, predictors_label: str) -> Chart:
    """Draw the target against its one predictor or its slice, or a matrix's mean in each slice."""
    sample = result.sample
    if sample.target.matrix_shape is not None:
        return _build_mosaic_chart(result, sample.target.matrix_shape)
    titles = shorten_labels([target_label, predictors_label], _MAX_AXIS_TITLE_LENGTH)
    indices = subsample_indices(len(sample))
    labels = result.labels[sample.indices[indices]]
    columns = [_to_series(sample.target.take(indices))]
    vertical = AxisData.from_series(columns[0], titles[0])
    if result.slicing in ("quantiles", "classes"):
        columns.insert(0, _to_series(sample.predictors.take(indices)))
        horizontal = AxisData.from_series(columns[0], titles[1])
        x = horizontal.jitter_positions(0)
    else:
        title = "Slice, by held-out prediction" if result.slicing == "held_out" else "Cluster"
        horizontal = AxisData(title, labels + 1, None)
        x = horizontal.positions + np.random.default_rng(0).uniform(-0.25, 0.25, len(indices))
    y = vertical.jitter_positions(1)
    traces = [
        build_scatter_trace(x[labels % 2 == parity], y[labels % 2 == parity], color)
        for parity, color in enumerate([BLUE, ORANGE])
    ]
    has_borders = result.slicing == "quantiles" and result.slices <= _MAX_BORDERS
    shapes = _build_borders(horizontal.positions, labels) if has_borders else []
    figure = build_figure(
        traces, xaxis=horizontal.build_axis(), yaxis=vertical.build_axis(), shapes=shapes
    )
    title = "The data, slice by slice"
    if len(indices) < len(sample):
        title += f" ({len(indices):,} of {len(sample):,} rows)"
    return Chart("slices", title, figure, pd.concat(columns, axis=1).assign(slice=labels + 1))


def build_within_chart(geometry: SliceGeometry, predictors_label: str) -> Chart:
    """Draw each slice's mean angle, against its expectation under independence."""
    count = len(geometry.sizes)
    indices = _select_slices(count, _MAX_BARS)
    names = [geometry.slice_names[h] for h in indices]
    is_labeled = count <= _MAX_LABELED_BARS
    positions = indices if is_labeled else indices + 1
    x_range = [positions[0] - 0.6, positions[-1] + 0.6]
    hover = {"hovertext": [escape_plotly_text(name) for name in names], "hoverinfo": "text+y"}
    traces = [
        build_bar_trace(positions, geometry.within[indices], SKY, name="Within the slice", **hover),
        build_line_trace(x_range, [geometry.overall] * 2, GRAY, dash="dash", name="If independent"),
    ]
    if is_labeled:
        xaxis = build_label_axis(predictors_label, names, max_length=_MAX_TICK_LABEL_LENGTH)
    else:
        xaxis = build_axis(f"Slice of {predictors_label}", range=x_range)
    figure = build_figure(traces, xaxis=xaxis, yaxis=build_axis("Mean angle (radians)"))
    data = pd.DataFrame(
        {
            "slice": geometry.slice_names,
            "rows": geometry.sizes,
            "within": geometry.within,
            "overall": geometry.overall,
        }
    )
    return Chart("within", "How far apart the target's values lie", figure, data)


def build_angles_chart(geometry: SliceGeometry) -> Chart:
    """Draw the matrix of angles, with an outline around the pairs that share a slice."""
    n = len(geometry.angles)
    edges = np.r_[0, np.flatnonzero(np.diff(geometry.angle_labels)) + 1, n] + 0.5
    low, high, separator = edges[:-1], edges[1:], np.full(len(edges) - 1, np.nan)
    x = np.column_stack([low, high, high, low, low, separator]).ravel()
    y = np.column_stack([low, low, high, high, low, separator]).ravel()
    angles = geometry.angles.astype(np.float32)
    min_angle = float(np.quantile(angles[np.triu_indices(n, 1)], 0.01))
    heat_map = _build_heat_map(angles, "Angle (radians)", min_angle, float(angles.max()))
    axis_options = {"range": [0.5, n + 0.5], "showgrid": False, "constrain": "domain"}
    figure = build_figure(
        [heat_map | {"x0": 1, "y0": 1}, build_line_trace(x, y, ORANGE, hoverinfo="skip")],
        xaxis=build_axis("Row, in slice order", **axis_options),
        yaxis=build_axis("Row, in slice order", scaleanchor="x", **axis_options),
        height=400,
    )
    data = pd.DataFrame(geometry.angles).add_prefix("row ").assign(slice=geometry.angle_labels + 1)
    total = int(geometry.sizes.sum())
    title = "The angle between each two rows" + (f" ({n} of {total:,})" if n < total else "")
    return Chart("angles", title, figure, data)


def build_slice_count_chart(statistics: pd.DataFrame, result: TraceResult) -> Chart:
    """Draw the table of `compute_statistics_by_slices`, with `result` highlighted."""
    counts = statistics["used"]
    selected = build_scatter_trace(
        [result.slices],
        [result.statistic],
        name=f"Your H of {result.slices}",
        marker={"color": ORANGE, "size": 15},
    )
    figure = build_figure(
        [build_series_trace(counts, statistics["statistic"], name="Other H"), selected],
        xaxis=build_axis("Slices H", type="log", tickvals=counts.to_numpy()),
        yaxis=build_axis(_STATISTIC_TITLE, rangemode="tozero"),
    )
    return Chart("by-slices", "T against the number of slices", figure, statistics)


def build_kernel_chart(statistics: pd.DataFrame, selected_kernel: str) -> Chart:
    """Draw the "statistic" of each "kernel"."""
    kernels = statistics["kernel"]
    bars = build_bar_trace(
        range(len(kernels)),
        statistics["statistic"],
        marker={"color": [BLUE if kernel == selected_kernel else SKY for kernel in kernels]},
        text=[f"{value:z.3f}" for value in statistics["statistic"]],
        textposition="outside",
        cliponaxis=False,
    )
    figure = build_figure(
        [bars],
        xaxis=build_label_axis("Kernel", [KERNELS[kernel].title for kernel in kernels]),
        yaxis=build_axis(_STATISTIC_TITLE),
        margin=MARGIN | {"t": 30},
    )
    return Chart("by-kernel", "T with each kernel", figure, statistics)


def _build_mosaic_chart(result: TraceResult, shape: tuple[int, ...]) -> Chart:
    matrices = result.sample.target.values.reshape(-1, *shape)
    labels, indices = (
        result.labels[result.sample.indices],
        _select_slices(result.slices, _MAX_TILES),
    )
    names = compute_slice_geometry(result, max_rows=2).slice_names
    row_step, column_step = (ceil(side / _MAX_TILE_SIDE) for side in shape)
    tiles = [matrices[labels == h, ::row_step, ::column_step].mean(axis=0) for h in indices]
    height, width = tiles[0].shape
    column_count = ceil(len(tiles) / ceil(len(tiles) / _MAX_TILES_PER_ROW))
    cell_height, cell_width = height + ceil(0.4 * height), width + ceil(0.15 * width)
    mosaic_shape = ceil(len(tiles) / column_count) * cell_height, column_count * cell_width
    mosaic, annotations = np.full(mosaic_shape, np.nan, np.float32), []
    for position, (h, tile) in enumerate(zip(indices, tiles, strict=True)):
        row, column = divmod(position, column_count)
        top, left = (row + 1) * cell_height - height, column * cell_width
        mosaic[top : top + height, left : left + width] = tile
        name = names[h] if len(names[h]) <= _MAX_TILE_LABEL_LENGTH else f"Slice {h + 1}"
        anchor = {"x": left + (width - 1) / 2, "y": top - 0.5, "yanchor": "bottom"}
        style = {"showarrow": False, "font": {"size": 12}}
        annotations.append(anchor | style | {"text": escape_plotly_text(name)})
    # With heavy tails, the full range would leave every tile but one blank.
    heat_map = _build_heat_map(mosaic, "Mean of the cell", *np.quantile(tiles, [0.01, 0.99]))
    axis_options = {"showticklabels": False, "showgrid": False}
    figure = build_figure(
        [heat_map],
        xaxis=build_axis("Column of the matrix", **axis_options),
        yaxis=build_axis("Row of the matrix", autorange="reversed", **axis_options),
        annotations=annotations,
    )
    data = pd.DataFrame(np.reshape(tiles, (len(tiles), -1))).add_prefix("cell ")
    data.insert(0, "slice", [names[h] for h in indices])
    is_complete = len(indices) == result.slices
    scope = "each slice" if is_complete else f"{len(indices)} of the {result.slices} slices"
    return Chart("slices", f"The mean matrix in {scope}", figure, data)


def _to_series(column: Variable) -> pd.Series:
    values, name = column.values[:, 0], column.columns[0]
    levels = column.ordinal_levels.get(name, column.levels[0])
    if levels is not None:
        is_ordered = name in column.ordinal_levels
        return pd.Series(
            pd.Categorical.from_codes(values.astype(int), levels, is_ordered), name=name
        )
    return pd.Series(convert_days_to_dates(values) if column.dates else values, name=name)


def _select_slices(count: int, max_count: int) -> IntArray:
    return np.unique(np.linspace(0, count - 1, max_count).round().astype(int))


def _build_borders(positions: np.ndarray, labels: IntArray) -> list[Spec]:
    ranges = pd.Series(positions).groupby(labels).agg(["min", "max"])
    gaps = zip(ranges["max"].iloc[:-1], ranges["min"].iloc[1:], strict=True)
    midpoints = [start + (stop - start) / 2 for start, stop in gaps]
    style = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "layer": "below", "opacity": 0.45}
    return [style | {"x0": x, "x1": x, "line": {"color": GRAY, "width": 1}} for x in midpoints]


def _build_heat_map(values: FloatArray, title: str, low: float, high: float) -> Spec:
    return {
        "type": "heatmap",
        "z": values,
        "zmin": low,
        "zmax": high,
        "colorscale": SEQUENTIAL,
        "colorbar": {"title": {"text": title, "side": "right"}, "thickness": 14, "outlinewidth": 0},
        "hoverongaps": False,
        "hovertemplate": "%{z:.3g}<extra></extra>",
    }
