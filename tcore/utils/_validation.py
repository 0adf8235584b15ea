"""The library's exceptions, and validation of parameters."""

from collections.abc import Collection, Hashable
from numbers import Integral, Real
lazy from difflib import get_close_matches

_MAX_LISTED_COLUMNS = 8


class InputError(ValueError):
    """Invalid input. The message names the cause, and the dashboard shows it as it is."""


class UndefinedError(InputError):
    """Valid data on which a measure has no value, such as a constant column."""


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Raise `InputError` unless `value` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        message = f"{name} must be one of {', '.join(choices)}, not {value!r}."
        raise InputError(f"{message} {suggest_name(value, choices)}".rstrip())


def check_integer(name: str, value: object, low: int, high: int | None = None) -> int:
    """Return `value` as an int, if it is an integer in [low, high]."""
    if isinstance(value, Real) and (isinstance(value, Integral) or float(value).is_integer()):
        integer: int = int(value)  # type: ignore[call-overload]
        if low <= integer and (high is None or integer <= high):
            return integer
    bounds = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise InputError(f"{name} must be an integer {bounds}, not {value!r}.")


def check_number(
    name: str, value: object, low: float, high: float, *, inclusive: bool = True
) -> float:
    """Return `value` as a float, if it is in [low, high], or in (low, high) unless `inclusive`."""
    if isinstance(value, Real) and value <= high and not value < low:
        number = float(value)
        if inclusive or low < number < high:
            return number
    bounds = f"from {low:g} to {high:g}" if inclusive else f"above {low:g} and below {high:g}"
    raise InputError(f"{name} must be a number {bounds}, not {value!r}.")


def check_column(name: Hashable, columns: Collection[Hashable]) -> None:
    """Raise `InputError` unless `name` is one of `columns`."""
    if isinstance(name, Hashable) and name in columns:
        return
    if (closest := _find_closest(name, columns)) is not None:
        raise InputError(f"There is no column {name!r}: did you mean {closest!r}?")
    listed = ", ".join(map(repr, list(columns)[:_MAX_LISTED_COLUMNS]))
    if len(columns) > _MAX_LISTED_COLUMNS:
        listed += f" and {len(columns) - _MAX_LISTED_COLUMNS:,} more"
    raise InputError(f"There is no column {name!r}: choose from {listed}.")


def suggest_name(name: object, candidates: Collection[Hashable]) -> str:
    """Return a sentence that suggests the candidate closest to `name`, or "" if none is close.

    >>> suggest_name("gausian", ["linear", "gaussian"])
    "Did you mean 'gaussian'?"
    """
    closest = _find_closest(name, candidates)
    return "" if closest is None else f"Did you mean {closest!r}?"


def _find_closest(name: object, candidates: Collection[Hashable]) -> Hashable | None:
    query = str(name).casefold()
    by_text = {str(candidate).casefold(): candidate for candidate in candidates}
    matches = get_close_matches(query, by_text, n=1) or [text for text in by_text if query in text]
    return by_text[matches[0]] if matches else None
