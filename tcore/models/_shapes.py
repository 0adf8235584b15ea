"""A gallery of scatter shapes. Each spans about −1 to 1 before normal noise is added to y."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from tcore.models._base import ArrayPair, Model, Parameter
from tcore.utils import FloatArray

FAMILY = "Shapes"
NOISE = Parameter(
    "noise", "Noise", 0.15, 0.0, 2.0, 0.05, "The standard deviation of the noise added to y."
)

type _Sampler = Callable[[int, Generator], ArrayPair]


def _draw_with_noise(sampler: _Sampler, n: int, rng: Generator, *, noise: float) -> ArrayPair:
    x, y = sampler(n, rng)
    return x, y + noise * rng.standard_normal(n)


def _create_shape(name: str, title: str, description: str, sampler: _Sampler) -> Model:
    draw = partial(_draw_with_noise, sampler)
    return Model(name, title, description, FAMILY, draw, (NOISE,), signal_parameter=NOISE.name)


def _create_curve(
    name: str, title: str, description: str, function: Callable[[FloatArray], FloatArray]
) -> Model:
    return _create_shape(name, title, description, partial(_draw_curve, function))


def _draw_curve(function: Callable[[FloatArray], FloatArray], n: int, rng: Generator) -> ArrayPair:
    x = rng.uniform(-1, 1, n)
    return x, function(x)


def _draw_faint_trend(n: int, rng: Generator) -> ArrayPair:
    x, scatter = rng.normal(0, 0.4, (2, n))
    return x, 0.35 * x + scatter


def _draw_sideways(n: int, rng: Generator) -> ArrayPair:
    y = rng.uniform(-1, 1, n)
    return 2 * y**2 - 1, y


def _draw_ring(n: int, rng: Generator) -> ArrayPair:
    angle = rng.uniform(0, 2 * np.pi, n)
    return np.cos(angle), np.sin(angle)


def _draw_spiral(n: int, rng: Generator) -> ArrayPair:
    radius = np.sqrt(rng.random(n))
    return radius * np.cos(4 * np.pi * radius), radius * np.sin(4 * np.pi * radius)


def _draw_cross(n: int, rng: Generator) -> ArrayPair:
    x = rng.uniform(-1, 1, n)
    return x, x * rng.choice([-1, 1], n)


def _draw_diamond(n: int, rng: Generator) -> ArrayPair:
    along, across = rng.uniform(-0.5, 0.5, (2, n))
    return along + across, along - across


def _draw_checkerboard(n: int, rng: Generator) -> ArrayPair:
    column = rng.integers(4, size=n)
    row = 2 * rng.integers(2, size=n) + column % 2
    return (column + rng.random(n)) / 2 - 1, (row + rng.random(n)) / 2 - 1


def _draw_growing_variance(n: int, rng: Generator) -> ArrayPair:
    x = rng.uniform(-1, 1, n)
    return x, rng.normal(0, (x + 1) / 3)


def _draw_heavy_tails(n: int, rng: Generator) -> ArrayPair:
    x = rng.uniform(-1, 1, n)
    return x, x + 0.4 * rng.standard_cauchy(n)


def _draw_one_outlier(n: int, rng: Generator) -> ArrayPair:
    x, y = rng.normal(-0.7, 0.1, (2, n))
    x[-1] = y[-1] = 2.0
    return x, y


def _draw_four_clusters(n: int, rng: Generator) -> ArrayPair:
    x, y = rng.normal(rng.choice([-0.6, 0.6], (2, n)), 0.15)
    return x, y


def _draw_independence(n: int, rng: Generator) -> ArrayPair:
    x, y = rng.normal(0, 0.4, (2, n))
    return x, y


RELATED = (
    _create_curve("line", "Line", "A straight line, which every measure finds.", lambda x: x),
    _create_shape(
        "faint_trend", "Faint trend", "A weak linear trend in a normal cloud.", _draw_faint_trend
    ),
    _create_curve(
        "exponential",
        "Exponential",
        "A curve that always rises, but not at a steady rate.",
        lambda x: 2 * np.exp(3 * (x - 1)) - 1,
    ),
    _create_curve("step", "Step", "One jump, with nothing on either side of it.", np.sign),
    _create_curve(
        "parabola", "Parabola", "y is a function of x, yet uncorrelated.", lambda x: 2 * x**2 - 1
    ),
    _create_shape(
        "sideways", "Sideways parabola", "x is a function of y, but not y of x.", _draw_sideways
    ),
    _create_curve("letter_w", "W", "Four straight pieces.", lambda x: 4 * abs(abs(x) - 0.5) - 1),
    _create_curve("sine", "Sine", "Two full waves.", lambda x: np.sin(2 * np.pi * x)),
    _create_curve(
        "fast_sine",
        "Fast sine",
        "Six full waves, which only a close look can follow.",
        lambda x: np.sin(6 * np.pi * x),
    ),
    _create_shape(
        "ring", "Ring", "Strong dependence, with neither a function of the other.", _draw_ring
    ),
    _create_shape("spiral", "Spiral", "Two turns of a spiral.", _draw_spiral),
    _create_shape("cross", "Cross", "Two lines whose slopes cancel.", _draw_cross),
    _create_shape(
        "diamond", "Diamond", "A filled square on its corner: weak dependence.", _draw_diamond
    ),
    _create_shape(
        "checkerboard", "Checkerboard", "The dark squares of a 4 × 4 board.", _draw_checkerboard
    ),
    _create_shape(
        "growing_variance",
        "Growing variance",
        "x changes the spread of y, but not its mean.",
        _draw_growing_variance,
    ),
    _create_shape("heavy_tails", "Heavy tails", "A line under Cauchy noise.", _draw_heavy_tails),
)
# In these a test should find nothing, unless it lets a single row decide.
UNRELATED = (
    _create_shape(
        "outlier", "One outlier", "An unrelated cloud, and one far point.", _draw_one_outlier
    ),
    _create_shape(
        "clusters",
        "Four clusters",
        "Plain structure, yet x and y are independent.",
        _draw_four_clusters,
    ),
    _create_shape(
        "independence", "Independence", "Two unrelated normal variables.", _draw_independence
    ),
)
MODELS = RELATED + UNRELATED
SHAPE_NAMES = tuple(model.name for model in MODELS)
UNRELATED_SHAPE_NAMES = tuple(model.name for model in UNRELATED)
