"""A still scatter plot as SVG, which a browser displays without loading Plotly."""

import html

import numpy as np

from tcore.plotting.theme import BLUE, GRAY, subsample_indices
from tcore.utils import FloatArray

_WIDTH, _HEIGHT = 640, 300
_MARGIN = 32


def build_preview_svg(x: FloatArray, y: FloatArray, x_title: str, y_title: str) -> str:
    """Return an SVG document that plots a subsample of the rows where `x` and `y` are finite."""
    points = np.column_stack([x, y])[subsample_indices(len(x))]
    points = points[np.isfinite(points).all(axis=1)] / 2  # Halved, so that ranges cannot overflow.
    points -= points.min(axis=0, initial=np.inf)
    ranges = points.max(axis=0, initial=0)
    fractions = points / np.where(ranges > 0, ranges, 1)
    circles = "".join(
        f'<circle cx="{_MARGIN + u * (_WIDTH - 2 * _MARGIN):.1f}" '
        f'cy="{_HEIGHT - _MARGIN - v * (_HEIGHT - 2 * _MARGIN):.1f}" r="2.5"/>'
        for u, v in fractions
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" '
        f'viewBox="0 0 {_WIDTH} {_HEIGHT}">'
        f'<g fill="{BLUE}" fill-opacity="0.6">{circles}</g>'
        f'<g fill="{GRAY}" font-family="sans-serif" font-size="14" text-anchor="middle">'
        f'<text x="50%" y="{_HEIGHT - 6}">{html.escape(x_title)}</text>'
        f'<text transform="translate(14 {_HEIGHT // 2}) rotate(-90)">{html.escape(y_title)}</text>'
        "</g></svg>"
    )
