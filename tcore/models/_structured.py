"""Models with a third column: time, groups, or a confounder, mediator or collider z.

In each, `effect` is the direct linear effect of x on y, and is 0 by default.
"""

from collections.abc import Callable
from functools import partial
from itertools import accumulate

import numpy as np
from numpy.random import Generator

from tcore.models._base import Columns, Model, Parameter

_DEPENDENT_ROWS, _THIRD_VARIABLE = "Dependent rows", "Third variable"
_START_DATE = np.datetime64("2000-01-01")

_EFFECT = Parameter(
    "effect", "Direct effect", 0.0, 0.0, 1.0, 0.05, "The slope of y on x; 0 is no direct link."
)
_STRENGTH = Parameter(
    "strength", "Link with z", 1.0, 0.0, 3.0, 0.1, "The slope of each link to or from z."
)


def _advance_series(phi: float, previous: float, innovation: float) -> float:
    return phi * previous + innovation


def _draw_autoregressive(n: int, rng: Generator, *, phi: float, effect: float) -> Columns:
    innovations = rng.standard_normal((2, n))
    # The first value keeps unit variance, so each series starts in its stationary distribution.
    innovations[:, 1:] *= np.sqrt(1 - phi**2)
    x, noise = (
        np.array(list(accumulate(row, partial(_advance_series, phi))))
        for row in innovations.tolist()
    )
    return {"x": x, "y": effect * x + noise, "time": _START_DATE + np.arange(n)}


def _draw_random_walks(n: int, rng: Generator, *, effect: float) -> Columns:
    x, noise = rng.standard_normal((2, n)).cumsum(axis=1)
    return {"x": x, "y": effect * x + noise, "time": _START_DATE + np.arange(n)}


def _draw_grouped(n: int, rng: Generator, *, group_size: int, icc: float, effect: float) -> Columns:
    group_indices = np.arange(n) // group_size
    group_count = group_indices[-1] + 1
    between = rng.standard_normal((2, group_count))[:, group_indices]
    x, noise = np.sqrt(icc) * between + np.sqrt(1 - icc) * rng.standard_normal((2, n))
    labels = np.array([f"S{index + 1}" for index in range(group_count)])
    return {"x": x, "y": effect * x + noise, "groups": labels[group_indices]}


def _draw_confounder(n: int, rng: Generator, *, strength: float, effect: float) -> Columns:
    z, x_noise, y_noise = rng.standard_normal((3, n))
    x = strength * z + x_noise
    return {"x": x, "y": strength * z + effect * x + y_noise, "z": z}


def _draw_mediator(n: int, rng: Generator, *, strength: float, effect: float) -> Columns:
    x, z_noise, y_noise = rng.standard_normal((3, n))
    z = strength * x + z_noise
    return {"x": x, "y": strength * z + effect * x + y_noise, "z": z}


def _draw_collider(n: int, rng: Generator, *, strength: float, effect: float) -> Columns:
    x, y_noise, z_noise = rng.standard_normal((3, n))
    y = effect * x + y_noise
    return {"x": x, "y": y, "z": strength * (x + y) + z_noise}


def _create_model(
    name: str,
    title: str,
    description: str,
    draw: Callable[..., Columns],
    extra_column: str,
    *parameters: Parameter,
) -> Model:
    return Model(
        name,
        title,
        description,
        _THIRD_VARIABLE if extra_column == "z" else _DEPENDENT_ROWS,
        draw,
        (*parameters, _EFFECT),
        signal_parameter=_EFFECT.name,
        extra_columns=(extra_column,),
    )


MODELS = (
    _create_model(
        "autoregressive",
        "Autoregressive series",
        "Two daily AR(1) series, which are independent unless there is a direct effect.",
        _draw_autoregressive,
        "time",
        Parameter(
            "phi", "Autocorrelation φ", 0.8, 0.0, 0.99, 0.01, "The correlation of successive days."
        ),
    ),
    _create_model(
        "random_walk",
        "Random walks",
        "Two daily random walks, which are independent unless there is a direct effect.",
        _draw_random_walks,
        "time",
    ),
    _create_model(
        "grouped",
        "Repeated subjects",
        "Each subject has its own level of x and of y; they are independent unless there is a "
        "direct effect.",
        _draw_grouped,
        "groups",
        Parameter("group_size", "Rows per subject", 10, 1, 50, 1, "The size of each group."),
        Parameter(
            "icc",
            "Intraclass correlation",
            0.8,
            0.0,
            1.0,
            0.05,
            "The fraction of the variance that lies between subjects.",
        ),
    ),
    _create_model(
        "confounder",
        "Confounder",
        "z causes both x and y. With no direct effect they are dependent, but not given z.",
        _draw_confounder,
        "z",
        _STRENGTH,
    ),
    _create_model(
        "mediator",
        "Mediator",
        "x causes z, which causes y. With no direct effect x adds nothing once z is known.",
        _draw_mediator,
        "z",
        _STRENGTH,
    ),
    _create_model(
        "collider",
        "Collider",
        "x and y both cause z. With no direct effect they are independent, but not given z.",
        _draw_collider,
        "z",
        _STRENGTH,
    ),
)
