"""A user's function as a model."""

import inspect
import math
from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from tcore.models._base import Columns, Model, Parameter
from tcore.utils import InputError, check_number

FAMILY = "Your own"
EXTRA_COLUMNS = ("time", "groups", "z")

type ModelFunction = Callable[..., Any]


@dataclass(frozen=True)
class FunctionModel(Model):
    """A model whose `draw` is a user's function: any value is passed on, and output is checked."""

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return tuple(
            argument.name
            for argument in _get_arguments(self.draw)
            if argument.kind is not argument.VAR_KEYWORD
        )

    def validate_parameters(self, values: Mapping[str, object]) -> dict[str, Any]:
        parameters = {}
        arguments = _get_arguments(self.draw)
        for argument in arguments:
            if argument.default is not argument.empty:
                parameters[argument.name] = argument.default
            elif argument.kind is not argument.VAR_KEYWORD and argument.name not in values:
                raise InputError(f"Model {self.name} requires a value for {argument.name}.")
        if all(argument.kind is not argument.VAR_KEYWORD for argument in arguments):
            self._check_parameter_names(values)
        return parameters | dict(values)

    def draw_columns(
        self, n: int, rng: np.random.Generator, parameters: Mapping[str, Any]
    ) -> Columns:
        def describe_call() -> str:
            arguments = "".join(f", {name}={value!r}" for name, value in parameters.items())
            return f"Model {self.name}(n={n}, rng{arguments})"

        try:
            output: object = self.draw(n, rng, **parameters)
        except Exception as error:
            raise InputError(f"{describe_call()} raised {type(error).__name__}: {error}") from error
        if isinstance(output, tuple | list) and len(output) == 2:
            output = {"x": output[0], "y": output[1]}
        if not isinstance(output, dict) or output.keys() - EXTRA_COLUMNS != {"x", "y"}:
            received = (
                f"the keys {list(output)}" if isinstance(output, dict) else type(output).__name__
            )
            raise InputError(
                f"{describe_call()} must return (x, y), or a dict with the keys x, y and "
                f"optionally {', '.join(EXTRA_COLUMNS)}, not {received}."
            )
        for name, values in output.items():
            row_count = len(values) if isinstance(values, Sized) and np.iterable(values) else 1
            if row_count != n:
                raise InputError(
                    f"{describe_call()} must return {n} rows of {name}, not {row_count}."
                )
        return dict(output)


def wrap_function(
    function: ModelFunction, ranges: Mapping[str, tuple[float, float]] | None = None
) -> FunctionModel:
    """Create a model from ``function(n, rng, **parameters)``.

    Each argument with a numeric or boolean default becomes a `Parameter`.
    """
    unwrapped = getattr(function, "func", function)  # A partial has no name of its own.
    name = getattr(unwrapped, "__name__", type(unwrapped).__name__)
    try:
        inspect.signature(function).bind_partial(0, None)
    except TypeError, ValueError:
        raise InputError(
            f"Model {name} must take n and rng as its first two positional arguments."
        ) from None
    ranges = ranges or {}
    parameters = tuple(
        _create_parameter(argument.name, argument.default, ranges.get(argument.name))
        for argument in _get_arguments(function)
        if isinstance(argument.default, Real) and math.isfinite(argument.default)
    )
    if unknown := ranges.keys() - {parameter.name for parameter in parameters}:
        raise InputError(f"ranges has {min(unknown)!r}, which is no numeric parameter of {name}.")
    return FunctionModel(
        name,
        title=name,
        description=(inspect.getdoc(unwrapped) or "A user-defined model.").splitlines()[0],
        family=FAMILY,
        draw=function,
        parameters=parameters,
        requires_validation=True,
        signal_parameter=next((p.name for p in parameters if type(p.default) is not bool), None),
    )


def _get_arguments(function: ModelFunction) -> list[inspect.Parameter]:
    """Return the arguments after n and rng that can be passed by keyword."""
    return [
        argument
        for index, argument in enumerate(inspect.signature(function).parameters.values())
        if argument.kind in (argument.KEYWORD_ONLY, argument.VAR_KEYWORD)
        or (argument.kind is argument.POSITIONAL_OR_KEYWORD and index >= 2)
    ]


def _create_parameter(name: str, default: Any, bounds: tuple[float, float] | None) -> Parameter:
    """Without `bounds`, the slider runs from 0 to twice the default."""
    help = f"The model's parameter {name}."
    if isinstance(default, bool):
        return Parameter.create_boolean(name, name, default=default, help=help)
    low, high = bounds or sorted((0, 2 * default or 1))
    if not -math.inf < low < high < math.inf:
        raise InputError(f"ranges[{name!r}] must be finite with low < high, not {bounds!r}.")
    check_number(f"The default of {name}", default, low, high)
    if all(isinstance(value, Integral) for value in (default, low, high)):
        return Parameter(name, name, int(default), int(low), int(high), 1, help)
    step = 10.0 ** math.floor(math.log10((high - low) / 20))
    return Parameter(name, name, float(default), float(low), float(high), step, help)
