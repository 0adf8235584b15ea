"""Kernel density estimation for simulated values."""

import numpy as np

from tcore.utils import FloatArray

_GRID_POINTS = 160
_TAIL_FRACTION = 0.001
_MIN_SCALE = 1e-6


def estimate_density(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return a grid over all but the most extreme values, and a Gaussian kernel density on it.

    The bandwidth is Silverman's. Values are binned first, so the cost is linear in their number.
    A scale that is only rounding error counts as zero.

    >>> grid, density = estimate_density(np.array([0.3, 0.1 + 0.2] * 50))
    >>> round(float(np.trapezoid(density, grid)), 2)
    1.0
    """
    low, q1, q3, high = np.quantile(values, [_TAIL_FRACTION, 0.25, 0.75, 1 - _TAIL_FRACTION])
    scales = min(np.std(values), (q3 - q1) / 1.34), np.std(values), 1.0
    scale = next(each for each in scales if each > _MIN_SCALE)
    bandwidth = max(0.9 * scale * len(values) ** -0.2, (high - low) / _GRID_POINTS)
    counts, edges = np.histogram(values, _GRID_POINTS, (low - 3 * bandwidth, high + 3 * bandwidth))
    grid = (edges[1:] + edges[:-1]) / 2
    weights = np.exp(-0.5 * (np.subtract.outer(grid, grid) / bandwidth) ** 2)
    return grid, weights @ counts / (len(values) * bandwidth * np.sqrt(2 * np.pi))
