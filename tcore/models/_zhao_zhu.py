"""The models of Zhao and Zhu's paper on trace correlation. In all of them x is the target."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from tcore.models._base import ArrayPair, Model, Parameter
from tcore.models._matrix_noise import (
    MATRIX_ROWS,
    add_signal,
    draw_matrix_cauchy,
    draw_matrix_normal,
)
from tcore.models._regression import MATRIX_SIZE, TraceRegression
from tcore.utils import FloatArray

FAMILY = "Zhao and Zhu"
_COLUMNS = 10
_MAX_COLUMNS = 50
_SLICES = 16

_DELTA = Parameter("delta", "Noise δ", 1.0, 0.0, 2.0, 0.05, "The size of the noise on the signal.")


def _draw_matrix_classes(
    n: int, rng: Generator, *, classes: int, q: int, dependent: bool
) -> ArrayPair:
    centers = draw_matrix_normal(rng, classes, q)
    y, independent_y = rng.integers(classes, size=(2, n))
    x = draw_matrix_cauchy(rng, n, q)
    x *= 5
    x += centers[y if dependent else independent_y]
    return x, y


def _draw_signal_in_columns(
    signal: Callable[[FloatArray], FloatArray], n: int, rng: Generator, *, m: int, delta: float
) -> ArrayPair:
    y = rng.uniform(-1, 1, n)
    x = draw_matrix_normal(rng, n, _COLUMNS)
    add_signal(x, signal(y), m, delta)
    return x, y


def _draw_regression(n: int, rng: Generator, *, poisson: bool, m: int) -> ArrayPair:
    return TraceRegression.random(rng, poisson=poisson).draw(n, rng, m=m)


def _draw_circle(n: int, rng: Generator, *, delta: float, squared: bool) -> ArrayPair:
    # A uniform y gives the paper's Table 4. A uniform angle, as its text suggests, does not.
    y = rng.uniform(-1, 1, n)
    x = rng.choice([-1, 1], n) * np.sqrt(1 - y**2) + delta * rng.standard_normal(n)
    return x**2 if squared else x, y


def _create_signal_model(
    name: str, title: str, formula: str, signal: Callable[[FloatArray], FloatArray]
) -> Model:
    columns = Parameter(
        "m", "Signal columns m", 5, 0, _COLUMNS, 1, "How many columns depend on y; 0 is none."
    )
    return Model(
        name,
        title,
        f"A 10 × 10 matrix of normal noise whose first m columns follow {formula}.",
        FAMILY,
        partial(_draw_signal_in_columns, signal),
        (columns, _DELTA),
        target="x",
        signal_parameter="m",
        default_slices=_SLICES,
        max_column_count=MATRIX_ROWS * _COLUMNS,
    )


def _create_regression_model(name: str, title: str, response: str, *, poisson: bool) -> Model:
    columns = Parameter(
        "m",
        "Columns kept m",
        MATRIX_SIZE,
        0,
        MATRIX_SIZE,
        1,
        "The other columns are replaced by pure noise.",
    )
    return Model(
        name,
        title,
        f"A 32 × 32 normal matrix Z, seen in its first m columns only, and {response}.",
        FAMILY,
        partial(_draw_regression, poisson=poisson),
        (columns,),
        target="x",
        signal_parameter="m",
        max_column_count=MATRIX_SIZE * MATRIX_SIZE,
    )


MODELS = (
    Model(
        "matrix_classes",
        "Matrix classes (Models 1–2)",
        "Each class has its own 10 × q center, hidden under very heavy-tailed noise.",
        FAMILY,
        _draw_matrix_classes,
        (
            Parameter("classes", "Classes", 8, 2, 26, 1, "How many equally likely classes y has."),
            Parameter("q", "Columns q", 10, 1, _MAX_COLUMNS, 1, "The width of each matrix."),
            Parameter.create_boolean(
                "dependent",
                "Dependent",
                default=True,
                help="On, y is the matrix's class (Model 2). Off, y is unrelated (Model 1).",
            ),
        ),
        target="x",
        signal_parameter="q",
        categorical=True,
        max_column_count=MATRIX_ROWS * _MAX_COLUMNS,
    ),
    _create_signal_model("quadratic", "Quadratic (Model 3)", "0.5y²", lambda y: 0.5 * y**2),
    _create_signal_model(
        "w_shape", "W shape (Model 4)", "a W in y", lambda y: 1.2 * abs(abs(y) - 0.5)
    ),
    _create_signal_model(
        "cosine", "Cosine (Model 5)", "0.25 cos(4πy)", lambda y: 0.25 * np.cos(4 * np.pi * y)
    ),
    _create_regression_model(
        "poisson_regression",
        "Poisson regression (Model 6)",
        "a count y with mean exp(1 + ⟨B, Z⟩), where B has rank 2 and is scaled to norm 1",
        poisson=True,
    ),
    _create_regression_model(
        "normal_regression",
        "Normal regression (Model 7)",
        "a normal y with mean 1 + ⟨B, Z⟩, where B has rank 2",
        poisson=False,
    ),
    Model(
        "circle",
        "Circle (Example 4)",
        "Points on a circle with noise on x. Even with none, x is not a function of y, but x² is.",
        FAMILY,
        _draw_circle,
        (
            Parameter("delta", "Noise δ", 0.25, 0.0, 2.0, 0.05, "The size of the noise on x."),
            Parameter.create_boolean(
                "squared", "Square x", default=False, help="Use x² in place of x."
            ),
        ),
        target="x",
        signal_parameter="delta",
        default_slices=_SLICES,
    ),
)
