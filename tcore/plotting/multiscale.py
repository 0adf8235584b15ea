"""The multiscale test's evidence over slice counts, kernels and directions."""

import numpy as np
import pandas as pd

from tcore.measures import MultiscaleResult
from tcore.plotting.compare import HEAT_MAP_STYLE
from tcore.plotting.theme import Chart, Spec, build_figure, build_label_axis
from tcore.utils import format_pvalue

_KERNEL_LABELS = {
    ("linear", 0): "Linear",
    ("gaussian", 1): "Gaussian",
    ("gaussian", 8): "Gaussian, 8γ",
    ("mean", 0): "Mean",
    ("spread", 0): "Spread",
    ("classes", 0): "Classes",
}
# In units of −log₁₀ p. Below this, the strongest cell is not drawn in full color.
_MIN_COLOR_RANGE = 4


def plot_multiscale_result(result: MultiscaleResult) -> Spec:
    """Return a heat map of the p-value of each component."""
    return build_evidence_chart(result).figure


def build_evidence_chart(result: MultiscaleResult) -> Chart:
    cells, row_labels, column_labels = _arrange_cells(result.evidence)
    shape = len(row_labels), len(column_labels)
    scores, labels = np.full(shape, np.nan), np.full(shape, "", dtype=object)
    scores[cells["row"], cells["column"]] = -np.log10(cells["pvalue"])
    labels[cells["row"], cells["column"]] = cells["pvalue"].map(format_pvalue)
    heat_map = HEAT_MAP_STYLE | {
        "z": scores,
        "text": labels.tolist(),
        "zmax": max(_MIN_COLOR_RANGE, np.nanmax(scores)),
        "hoverinfo": "skip",
    }
    figure = build_figure(
        [heat_map],
        xaxis=build_label_axis("Slices H", column_labels, range=[-0.5, shape[1] - 0.5]),
        yaxis=build_label_axis("", row_labels, range=[shape[0] - 0.5, -0.5]),
    )
    return Chart("evidence", "The p-value at each scale and kernel", figure, result.evidence)


def locate_evidence_cell(
    result: MultiscaleResult, x_fraction: float, y_fraction: float
) -> pd.Series | None:
    """Return the row of `evidence` at these fractions of the heat map's width and height."""
    cells, row_labels, column_labels = _arrange_cells(result.evidence)
    row, column = int((1 - y_fraction) * len(row_labels)), int(x_fraction * len(column_labels))
    matches = result.evidence[(cells["row"] == row) & (cells["column"] == column)]
    return matches.iloc[0] if len(matches) else None


def _arrange_cells(evidence: pd.DataFrame) -> tuple[pd.DataFrame, list[str], list[str]]:
    """Add each component's `row` and `column`. Symmetric components fill the first column."""
    kernels = list(zip(evidence["kernel"], evidence["gamma_factor"].fillna(0), strict=True))
    keys = [
        (direction == "reverse", list(_KERNEL_LABELS).index(kernel))
        for direction, kernel in zip(evidence["direction"], kernels, strict=True)
    ]
    row_keys, kernel_labels = sorted(set(keys)), list(_KERNEL_LABELS.values())
    row_labels = [kernel_labels[k] + (", reversed" if reverse else "") for reverse, k in row_keys]
    slice_counts, columns = np.unique(evidence["slices"].fillna(0), return_inverse=True)
    cells = evidence.assign(row=[row_keys.index(key) for key in keys], column=columns)
    return cells, row_labels, [str(count or "none") for count in slice_counts]
