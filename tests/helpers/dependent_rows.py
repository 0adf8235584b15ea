"""Generators of rows that are not independent."""

import numpy as np
from scipy.signal import lfilter


def draw_series(rng, shape, phi):
    """Return AR(1) series along the last axis: stationary, or random walks if `phi` is 1."""
    noise = rng.normal(size=shape)
    if phi < 1:
        noise[..., 0] /= np.sqrt(1 - phi**2)
    return lfilter([1], [1, -phi], noise)


def draw_grouped(rng, groups, noise):
    """Return a standard normal effect per group, plus `noise` times one per row."""
    return rng.normal(size=groups.max() + 1)[groups] + noise * rng.normal(size=len(groups))
