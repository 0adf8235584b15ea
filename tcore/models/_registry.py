"""The registry of models, and sampling from a model."""

import re
import runpy
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np

from tcore.models import _domanovitz_erez, _shapes, _structured, _zhao_zhu
from tcore.models._base import CLASS_LABELS, MODELS, STUDY_KEYWORDS, ArrayPair, Columns, Model
from tcore.models._function import EXTRA_COLUMNS, FunctionModel, ModelFunction, wrap_function
from tcore.utils import InputError, Seed, check_choice, check_integer, create_rng
lazy from tcore.data import DATASETS

type ModelLike = str | Model | ModelFunction

MODELS.update(
    (model.name, model)
    for module in (_zhao_zhu, _domanovitz_erez, _shapes, _structured)
    for model in module.MODELS
)
# The dashboard's links name models, data sets and these sources in one parameter.
_RESERVED_NAMES = ("formula", "upload")
_PROBE_ROWS = 100


def resolve_model(model: ModelLike) -> Model:
    """Return the `Model` for a registered name, a `Model` or a function."""
    if isinstance(model, Model):
        return model
    if callable(model):
        return wrap_function(model)
    check_choice("model", model, MODELS)
    return MODELS[model]


def simulate(model: ModelLike, *, n: int = 256, rng: Seed = 0, **parameters: object) -> ArrayPair:
    """Draw a sample of (x, y) from a model.

    Parameters
    ----------
    model : str, Model or callable
        A name in `MODELS`, or ``function(n, rng, **parameters)`` that returns ``(x, y)``.
    n : int
        The number of rows.
    rng : int or Generator
        The seed.
    **parameters
        The model's parameters.

    Returns
    -------
    x, y : ndarray
        A built-in model returns classes as strings and everything else as float64.

    Examples
    --------
    >>> x, y = simulate("quadratic", n=50, m=2, delta=1.0)
    >>> x.shape, y.shape
    ((50, 10, 10), (50,))
    """
    columns = _draw_validated(model, n, rng, parameters)
    return columns["x"], columns["y"]


def simulate_columns(
    model: ModelLike, *, n: int = 256, rng: Seed = 0, **parameters: object
) -> Columns:
    """Draw the same sample as `simulate`, with the model's time, groups or third variable.

    Parameters
    ----------
    model, n, rng, **parameters
        As for `simulate`.

    Returns
    -------
    dict of ndarray
        "x", "y" and the model's `extra_columns`. The keys are the argument names of the tests, so
        ``trace_correlation(**columns)`` uses the model's time or groups.

    Examples
    --------
    >>> list(simulate_columns("autoregressive", n=50))
    ['x', 'y', 'time']
    """
    return _draw_validated(model, n, rng, parameters)


def register_model(
    name: str,
    function: ModelFunction,
    *,
    title: str | None = None,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    target: Literal["x", "y"] = "y",
) -> Model:
    """Add a function to `MODELS`, so that `simulate`, the studies and the dashboard accept `name`.

    The function is called once, to check its output. Registering a name again replaces the model.

    Parameters
    ----------
    name : str
        Letters, digits, "_" and "-". It must not be the name of a built-in model or data set.
    function : callable
        ``function(n, rng, **parameters)`` returns ``(x, y)``, or a dict with "x", "y" and any of
        "time", "groups" and "z". Every parameter needs a default. The first line of the docstring
        is the model's description.
    title : str, optional
        The title in the dashboard; by default `name`.
    ranges : dict, optional
        ``(low, high)`` for a parameter's slider; by default 0 and twice the default.
    target : {"x", "y"}
        The variable to be explained.

    Returns
    -------
    Model

    Examples
    --------
    >>> def draw_cubic(n, rng, noise=0.5):
    ...     x = rng.normal(size=n)
    ...     return x, x**3 + noise * rng.normal(size=n)
    >>> model = register_model("cubic", draw_cubic, ranges={"noise": (0, 5)})
    >>> simulate("cubic", n=20, noise=2.0)[1].shape
    (20,)
    >>> del MODELS["cubic"]
    """
    if not isinstance(name, str) or not re.fullmatch(r"[\w-]+", name):
        raise InputError(f"name must consist of letters, digits, '_' and '-', not {name!r}.")
    is_builtin = name in MODELS and not isinstance(MODELS[name], FunctionModel)
    if is_builtin or name in DATASETS or name in _RESERVED_NAMES:
        raise InputError(f"name {name!r} is taken by a built-in model or data source.")
    if not callable(function):
        raise InputError(f"function must be callable, not {function!r}.")
    check_choice("target", target, ("x", "y"))
    model = replace(wrap_function(function, ranges), name=name, title=title or name, target=target)
    if reserved := STUDY_KEYWORDS.intersection(model.parameter_names):
        raise InputError(
            f"Rename the parameter {min(reserved)} of model {name}: it is a keyword of the studies."
        )
    columns = _draw_validated(model, _PROBE_ROWS, 0, {})
    MODELS[name] = replace(
        model,
        max_column_count=max(np.size(values) // _PROBE_ROWS for values in columns.values()),
        extra_columns=tuple(column for column in EXTRA_COLUMNS if column in columns),
    )
    return MODELS[name]


def load_models(path: str | PathLike[str]) -> dict[str, Model]:
    """Run a Python file that calls `register_model`, and return the models that it registered.

    The file is executed with the caller's privileges, like any script.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    dict of Model
        The file's models by name.

    Examples
    --------
    >>> load_models("course_models.py")  # doctest: +SKIP
    {'dose': FunctionModel(name='dose', ...)}
    """
    path, previous = Path(path), dict(MODELS)
    try:
        runpy.run_path(str(path))
    except Exception as error:
        MODELS.clear()
        MODELS.update(previous)
        raise InputError(f"Cannot load {path}: {type(error).__name__}: {error}") from error
    loaded = {
        name: replace(model, constructor_code=f"tcore.models.load_models({path.name!r})[{name!r}]")
        for name, model in MODELS.items()
        if model is not previous.get(name)
    }
    if not loaded:
        raise InputError(f"{path} registers no model: call tcore.register_model(name, function).")
    MODELS.update(loaded)
    return loaded


def _draw_validated(
    source: ModelLike, n: int, rng: Seed, parameters: Mapping[str, object]
) -> Columns:
    model = resolve_model(source)
    parameters = model.validate_parameters(parameters)
    columns = model.draw_columns(
        check_integer("n", n, 1, model.max_rows), create_rng(rng), parameters
    )
    if getattr(columns["x"], "dtype", None) == np.float32:
        columns["x"] = columns["x"].astype(np.float64)
    if model.categorical:
        columns["y"] = CLASS_LABELS[columns["y"]]
    return columns
