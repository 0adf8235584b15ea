"""The interface of a synthetic model: a sampler for (x, y) and its parameters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any, Literal, Self, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from tcore.utils import InputError, check_integer, check_number, suggest_name

MAX_ROWS = 5_000_000
MAX_CELLS = 100_000_000
# Class labels are letters, so that type inference does not read them as numbers.
CLASS_LABELS = np.array(list(ascii_uppercase))
# The studies' keyword arguments, which share a namespace with the parameters of a model.
STUDY_KEYWORDS = frozenset(
    {"alpha", "alternative", "groups", "kappa", "kernel", "kernels", "max_n", "measure", "measures"}
    | {"method", "model", "n", "n_resamples", "power", "progress", "reps", "rng", "slices"}
    | {"source", "standardize", "time", "vary", "workers"}
)

type ArrayPair = tuple[NDArray[Any], NDArray[Any]]
# The keys are "x" and "y", followed by the model's `extra_columns`.
type Columns = dict[str, Any]


@dataclass(frozen=True)
class Parameter:
    """A model parameter with the range of its slider.

    The type of `default` (bool, int or float) is the type of the parameter.
    """

    name: str
    label: str
    default: float
    low: float
    high: float
    step: float
    help: str

    @classmethod
    def create_boolean(cls, name: str, label: str, *, default: bool, help: str) -> Self:
        return cls(name, label, default, False, True, True, help)

    def validate_value(self, value: object) -> float:
        """Return `value` in the parameter's type, if it is within [`low`, `high`]."""
        if isinstance(self.default, bool):
            if value not in (False, True):
                raise InputError(f"{self.name} must be True or False, not {value!r}.")
            return bool(value)
        if isinstance(self.default, int):
            return check_integer(self.name, value, int(self.low), int(self.high))
        return check_number(self.name, value, self.low, self.high)

    def build_grid(self, point_count: int) -> list[float]:
        """Return up to `point_count` evenly spaced multiples of `step` that span the range.

        >>> Parameter("m", "Columns", 5, 0, 10, 1, "").build_grid(3)
        [0, 5, 10]
        """
        step_counts = np.linspace(self.low, self.high, point_count) / self.step
        values = np.clip(np.round(step_counts) * self.step, self.low, self.high)
        return sorted({type(self.default)(f"{value:.12g}") for value in values})


@dataclass(frozen=True)
class Model:
    """A named joint distribution of (x, y).

    Attributes
    ----------
    name, title, description, family : str
        The registry key, and the text that the dashboard shows.
    draw : callable
        ``draw(n, rng, **parameters)`` returns ``(x, y)``, or a dict that also holds the
        `extra_columns`. It validates nothing and may return single precision.
    parameters : tuple of Parameter
    target : {"x", "y"}
        The variable to be explained.
    signal_parameter : str or None
        The parameter that the Power page varies by default.
    default_slices : int or None
        The number of slices H in studies; None is round(√n).
    categorical : bool
        Whether `draw` returns y as class indices.
    max_column_count : int
        The largest number of values in one observation of x.
    extra_columns : tuple of str
        Any of "time", "groups" and "z".
    requires_validation : bool
        Whether `draw` may return missing values, or anything but numeric arrays.
    constructor_code : str or None
        A Python expression that creates the model, if its name alone does not identify it.
    """

    name: str
    title: str
    description: str
    family: str
    draw: Callable[..., ArrayPair | Columns] = field(repr=False)
    parameters: tuple[Parameter, ...] = ()
    target: Literal["x", "y"] = "y"
    signal_parameter: str | None = None
    default_slices: int | None = None
    categorical: bool = False
    max_column_count: int = 1
    extra_columns: tuple[str, ...] = ()
    requires_validation: bool = field(default=False, repr=False)
    constructor_code: str | None = field(default=None, repr=False)

    @property
    def max_rows(self) -> int:
        return min(MAX_ROWS, MAX_CELLS // self.max_column_count)

    @property
    def code(self) -> str:
        """Python source for this model as the first argument of `simulate` or of a study."""
        return self.constructor_code or repr(self.name)

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters)

    def validate_parameters(self, values: Mapping[str, object]) -> dict[str, Any]:
        """Validate `values`, and add the default of every parameter that they omit."""
        self._check_parameter_names(values)
        return {p.name: p.validate_value(values.get(p.name, p.default)) for p in self.parameters}

    def draw_columns(
        self, n: int, rng: np.random.Generator, parameters: Mapping[str, Any]
    ) -> Columns:
        """Draw n rows with validated `parameters`."""
        output = self.draw(n, rng, **parameters)
        return output if isinstance(output, dict) else {"x": output[0], "y": output[1]}

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """Pickle a built-in model by name, since its `draw` may hold a lambda."""
        if self.requires_validation or MODELS.get(self.name) is not self:
            return super().__reduce_ex__(protocol)
        return _get_registered_model, (self.name,)

    def _check_parameter_names(self, values: Mapping[str, object]) -> None:
        for name in values:
            if name not in self.parameter_names:
                names = ", ".join(self.parameter_names) or "none"
                message = f"{self.name} has no parameter {name!r}; it takes {names}."
                suggestion = suggest_name(name, [*self.parameter_names, *sorted(STUDY_KEYWORDS)])
                raise InputError(f"{message} {suggestion}".rstrip())


# `_registry` adds the built-in models, and `register_model` the user's.
MODELS: dict[str, Model] = {}


def _get_registered_model(name: str) -> Model:
    return MODELS[name]
