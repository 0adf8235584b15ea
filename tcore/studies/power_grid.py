"""Default values of the varied setting in a power study."""

import numpy as np

from tcore.models import Model
from tcore.studies._sampling import MIN_ROWS
from tcore.studies.power_formula import MAX_PLANNED_ROWS

_PARAMETER_POINTS = 6
_SUBSAMPLE_POINTS = 7
_PLANNED_POINTS = 12
_MODEL_SAMPLE_SIZES = (32, 64, 128, 256, 512)
_MAX_SLICES_EXPONENT = 8
_MAX_SUBSAMPLE_ROWS = 1_000
_MIN_AXIS_END = 64


def choose_grid(setting: str, current: float, n: int, model: Model | None) -> list[float]:
    """Return values of "slices", or of a model's "n" or parameter, that include `current`.

    >>> choose_grid("slices", 6, n=50, model=None)
    [2, 4, 6, 8, 16]
    """
    values: list[float]
    if setting == "slices" or model is None:
        values = [2**k for k in range(1, _MAX_SLICES_EXPONENT + 1) if 2**k <= n // 2]
    elif setting == "n":
        values = list(_MODEL_SAMPLE_SIZES)
    else:
        parameter = next(each for each in model.parameters if each.name == setting)
        values = parameter.build_grid(_PARAMETER_POINTS)
    return sorted({*values, current})


def choose_subsample_sizes(pilot_row_count: int, slices: int | None) -> list[float]:
    """Return sample sizes that can be simulated on subsamples of a pilot.

    >>> choose_subsample_sizes(24, None)
    [8, 9, 10, 11, 12]
    """
    return _space_sizes(min(pilot_row_count // 2, _MAX_SUBSAMPLE_ROWS), slices, _SUBSAMPLE_POINTS)


def choose_planned_sizes(
    pilot_row_count: int, required_n: int | None, slices: int | None
) -> list[float]:
    """Return sample sizes that span the rise of the power, which is 80% at `required_n`."""
    max_n = 20 * pilot_row_count if required_n is None else 4 * required_n
    return _space_sizes(min(max(max_n, _MIN_AXIS_END), MAX_PLANNED_ROWS), slices, _PLANNED_POINTS)


def _space_sizes(max_n: int, slices: int | None, point_count: int) -> list[float]:
    """Return log-spaced sizes up to `max_n`, from about the smallest that fills `slices`."""
    min_n = max(min(2 * (slices or 0), max_n // 4), MIN_ROWS)
    sizes = np.geomspace(min_n, max(max_n, min_n), point_count)
    return sorted(set(sizes.round().astype(int).tolist()))
