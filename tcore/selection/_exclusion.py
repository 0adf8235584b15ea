"""Rules for columns that are not measurements: IDs, free text, class codes and target copies.

Each `detect_*` function returns the reason for excluding a column, or None. No rule depends on the
order of the input rows.
"""

import re

import numpy as np
import pandas as pd

from tcore.core import Variable, as_variable, find_run_starts
from tcore.data import ColumnType, infer_label_type
from tcore.utils import BoolArray, FloatArray, InputError

# A name that ends in an ID word always denotes an ID. Counter words also end the names of
# quantities (Reynolds number, air quality index), so those values must be nearly consecutive.
_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier", "rowid", "rowname", "rownames"}
_COUNTER_WORDS = {"number", "no", "nr", "num", "index", "idx", "key", "code", "row", "serial"}
_CODE_WORDS = {*_ID_WORDS, "code", "zip", "zipcode", "postcode"}
# Consecutive integers are row numbers, unless the name denotes an axis.
_AXIS_WORDS = {
    *("x", "y", "z", "t", "time", "date", "age", "dose", "size", "position", "distance"),
    *("second", "minute", "hour", "day", "week", "month", "quarter", "year", "period"),
    *("step", "epoch", "iteration", "generation", "cycle", "round", "lag", "rank"),
}
_MIN_ID_COUNT = 10
_MAX_ROWS_PER_ID = 3
_CALENDAR_YEAR_RANGE = (1500, 2200)
_MIN_SENTENCE_WORDS = 4
_MAX_INSPECTED_LABELS = 1000

_MIN_CODE_COUNT = 11
_MIN_ROUGHNESS_STDERRS = 5.0

_MIN_DISTINCT_FOR_ROUNDING = 10
_MAX_BIN_COUNT = 20
_MAX_CODE_RANGE = 100
_MAX_DECIMALS = 7
# The values may have been stored in single precision.
_STORAGE_ERROR = 2.0**-23
# The line is estimated, so its residuals can exceed the rounding errors slightly.
_FIT_TOLERANCE = 1.25
# Without this bound, coarse scales would agree within rounding merely by being correlated.
_MIN_COPY_CORRELATION = 0.995
_SPOT_CHECK_ROWS = 64
_MAX_RELATIVE_VARIATION = 3.0


def is_identifier(column: pd.Series) -> bool:
    """Return whether `rank_columns` takes `column` for an ID or for free text.

    Parameters
    ----------
    column : Series
        Its name and its set of values are used.

    Returns
    -------
    bool

    Examples
    --------
    >>> is_identifier(pd.Series(range(1, 51), name="customer"))
    True
    >>> is_identifier(pd.Series(range(1, 51), name="day"))
    False
    """
    try:
        variable = as_variable(column, "column")
    except InputError:
        return False
    variable = variable.take(variable.find_complete_rows())
    return len(variable) > 0 and detect_identifier(variable) is not None


def detect_identifier(column: Variable) -> str | None:
    """Detect an ID or free text in one complete column."""
    if column.dates or column.ordinal_levels:
        return None
    if column.is_categorical:
        return _detect_label_identifier(column)
    return _detect_numeric_identifier(column.name, column.values[:, 0])


def screen_identifiers(columns: Variable) -> BoolArray:
    """Rule out most of `columns` as IDs, free text and class codes, without sorting them."""
    values = columns.values.T
    is_integer = ~(values[:, :: max(1, len(columns) // _SPOT_CHECK_ROWS)] % 1 > 0).any(axis=1)
    indices = np.flatnonzero(is_integer)
    spans = np.fmax.reduce(values, axis=1) / 2 - np.fmin.reduce(values, axis=1) / 2
    for j in indices[spans[indices] < (_MIN_ID_COUNT - 1) / 2].tolist():
        is_named_code = _split_name(columns.columns[j])[-1] in _CODE_WORDS
        is_integer[j] = is_named_code or columns.levels[j] is not None
    return np.asarray(is_integer)


def is_class_code(name: str, values: FloatArray, target_scores: FloatArray | None) -> bool:
    """Whether `values` are recurring integer labels, such as store codes, and not quantities.

    They are if the name says so, or if the mean of `target_scores` differs about as much between
    consecutive values as between any two, so that their order carries no information.
    """
    words = _split_name(name)
    if _is_axis_name(words):
        return False
    is_named_code = words[-1] in _CODE_WORDS
    if len(values) == 0 or not (is_named_code or np.ptp(values) >= _MIN_CODE_COUNT - 1):
        return False
    if (values != np.rint(values)).any():
        return False
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(counts) <= 2 or infer_label_type(len(counts), len(codes)) is ColumnType.TEXT:
        return False
    if is_named_code or target_scores is None or len(counts) < _MIN_CODE_COUNT:
        return is_named_code
    means = np.bincount(codes, target_scores) / counts
    within = np.sum((target_scores - means[codes]) ** 2) / (len(codes) - len(counts))
    between = counts @ (means - target_scores.mean()) ** 2 / (len(counts) - 1)
    # Without a class effect, this has mean `within` and relative variance about 3 / len(counts).
    roughness = np.mean(np.diff(means) ** 2 / (1 / counts[1:] + 1 / counts[:-1]))
    noise = within * (1 + _MIN_ROUGHNESS_STDERRS * np.sqrt(3 / len(counts)))
    return bool(roughness > noise and roughness - within > (between - within) / 2)


def screen_target_leakage(columns: FloatArray, sorted_target: FloatArray) -> BoolArray:
    """Rule out, from a few rows, most of the `columns` (one per row) as copies of the target.

    In the target's order, a copy is nearly monotonic, or changes rarely, or is constant wherever
    the target is tied.
    """
    stride = max(1, len(sorted_target) // _SPOT_CHECK_ROWS)
    values = columns[:, ::stride] / 2
    steps = np.abs(np.diff(values))
    span = np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1)
    is_suspect = ~(np.nansum(steps / _MAX_RELATIVE_VARIATION, axis=1) > span)
    is_suspect |= (steps > 0).sum(axis=1) < min(_MAX_BIN_COUNT, len(sorted_target) / 5)
    ties = np.flatnonzero(sorted_target[1:] == sorted_target[:-1])
    if 2 * (len(ties) + 1) >= len(sorted_target):
        ties = ties[:: max(1, len(ties) // _SPOT_CHECK_ROWS)]
        is_suspect |= ~(np.abs(columns[:, ties] / 2 - columns[:, ties + 1] / 2) > 0).any(axis=1)
    return np.asarray(is_suspect)


def detect_target_leakage(column: Variable, target: Variable) -> str | None:
    """Detect a copy of `target`: rescaled, on a log scale, recoded or binned.

    Both must be complete, and `target` sorted. Strength alone never makes a copy: the match must
    hold to within rounding error, which no measured predictor achieves.
    """
    values, target_values = column.values[:, 0], target.values[:, 0]
    are_numeric = column.is_scalar and target.is_scalar
    if are_numeric and (rescaling := _describe_rescaling(values, target_values)):
        return f"It is a copy of the target{rescaling}."
    # Any other copy is a function of the target that takes each of its values in one run.
    starts, target_starts = find_run_starts(values), find_run_starts(target_values)
    run_sizes = np.diff(np.flatnonzero(starts), append=len(values))
    run_count = len(run_sizes)
    is_coarse = 2 * run_count <= len(values)
    if (starts & ~target_starts).any() or run_sizes.max() >= len(values) - 1:
        return None
    if is_coarse and len(np.unique(values)) < run_count:
        return None
    if np.array_equal(starts, target_starts):
        # Two measurements that are constant within the same groups also correspond one to one.
        if is_coarse and (not are_numeric or _are_small_codes(values[starts])):
            return "It is the target recoded: each of its values stands for one of the target's."
    elif (
        target.is_scalar
        and run_count <= min(_MAX_BIN_COUNT, len(values) / 5)
        and _are_bins_contiguous(target_values, starts[1:])
    ):
        return f"It is the target cut into {run_count} bands."
    is_monotonic = (values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all()
    # Two trends can rise together without one being derived from the other, so the name decides.
    if are_numeric and is_monotonic and _contains_name(column.name, target.name):
        return "It is a copy of the target on another scale: it has its name and its order."
    return None


def _split_words(name: str) -> list[str]:
    """
    >>> _split_words("PassengerId"), _split_words("log_mass (g)")
    (['passenger', 'id'], ['log', 'mass', 'g'])
    """
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _split_name(name: str) -> list[str]:
    """The words of `name` other than numbers; never empty."""
    return [word for word in _split_words(name) if not word.isdigit()] or [""]


def _is_axis_name(words: list[str]) -> bool:
    has_axis_word = any(word.removesuffix("s") in _AXIS_WORDS for word in words)
    return has_axis_word and words[-1] not in _ID_WORDS


def _contains_name(name: str, target_name: str) -> bool:
    without_unit = re.sub(r"[(\[].*?[)\]]", "", target_name)
    return set(_split_words(without_unit) or [target_name]) <= set(_split_words(name))


def _detect_numeric_identifier(name: str, numbers: FloatArray) -> str | None:
    words = _split_name(name)
    if _is_axis_name(words):
        return None
    first, last = numbers.min(), numbers.max()
    are_years = _CALENDAR_YEAR_RANGE[0] <= first and last <= _CALENDAR_YEAR_RANGE[1]
    has_counter_start = first in (0, 1) or (first >= 1000 and not are_years)
    has_counter_range = has_counter_start and last == first + len(numbers) - 1
    is_named_id = words[-1] in _ID_WORDS or words[0] in _ID_WORDS
    is_named_counter = words[-1] in _COUNTER_WORDS
    if not (has_counter_range or is_named_id or is_named_counter):
        return None
    distinct = np.unique(numbers)
    if len(distinct) < max(_MIN_ID_COUNT, len(numbers) / _MAX_ROWS_PER_ID) or (distinct % 1).any():
        return None
    if has_counter_range and len(distinct) == len(numbers):
        return f"It is an ID: it numbers the rows from {first:.0f} to {last:.0f}."
    if is_named_id or (is_named_counter and first + 2 * len(distinct) > last):
        return f"It is an ID, by its name and its {len(distinct):,} different whole numbers."
    return None


def _detect_label_identifier(column: Variable) -> str | None:
    levels = column.levels[0]
    assert levels is not None
    counts = np.bincount(column.values[:, 0].astype(np.intp))
    present = np.flatnonzero(counts)
    labels = [str(label).strip() for label in levels[present[:_MAX_INSPECTED_LABELS]]]
    is_long = np.array([len(label.split()) >= _MIN_SENTENCE_WORDS for label in labels])
    summary = f"{len(present):,} different values in {len(column):,} rows"
    if infer_label_type(len(present), len(column)) is ColumnType.TEXT:
        return f"It is {'free text' if is_long.mean() > 0.5 else 'an ID or a name'}: {summary}."
    # Standard remarks recur as classes do, but they are sentences, and some occur only once.
    is_sentence = is_long & np.array([label.endswith((".", "!", "?")) for label in labels])
    if is_sentence.mean() > 0.5 and np.mean(counts[present] == 1) >= 0.25:
        return f"It is free text: sentences, with {summary}."
    is_named_id = not _ID_WORDS.isdisjoint(_split_words(column.name)[-1:])
    if is_named_id and len(present) >= max(_MIN_ID_COUNT, len(column) / _MAX_ROWS_PER_ID):
        return f"It is an ID, by its name and its {summary}."
    return None


def _are_small_codes(distinct: FloatArray) -> bool:
    is_small = len(distinct) <= _MAX_BIN_COUNT and np.abs(distinct).max() <= _MAX_CODE_RANGE
    return len(distinct) == 2 or bool(is_small and not (distinct % 1).any())


@np.errstate(over="ignore", invalid="ignore")  # Near 1e308, an overflow only means "no copy".
def _describe_rescaling(values: FloatArray, target: FloatArray) -> str | None:
    if np.array_equal(values, target):
        return ", value for value"
    errors, target_errors = _estimate_rounding_errors(values), _estimate_rounding_errors(target)
    if _are_collinear(values, errors, target, target_errors):
        return " in other units"
    if target.min() > 0 and _are_collinear(values, errors, np.log(target), target_errors / target):
        return " on a log scale"
    if values.min() > 0 and _are_collinear(np.log(values), errors / values, target, target_errors):
        return ", which is its logarithm"
    return None


def _estimate_rounding_errors(numbers: FloatArray) -> FloatArray:
    """Bound each number's error from decimal rounding and from storage."""
    storage_errors = _STORAGE_ERROR * np.minimum(np.abs(numbers), np.ptp(numbers))
    for decimals in range(_MAX_DECIMALS + 1):
        scaled = numbers * 10.0**decimals
        if (np.abs(scaled - np.rint(scaled)) <= 1e-14 * np.abs(scaled)).all():
            return np.asarray(storage_errors + 0.5 / 10.0**decimals)
    return np.asarray(storage_errors + 1e-12 * np.abs(numbers).max())


def _are_collinear(
    values: FloatArray, errors: FloatArray, target: FloatArray, target_errors: FloatArray
) -> bool:
    """Whether `values` is an affine function of `target`, to within both sets of errors."""
    span, target_span = np.ptp(values), np.ptp(target)
    if not (span and target_span):
        return False
    values, target = (values - values.mean()) / span, (target - target.mean()) / target_span
    correlation = abs(np.corrcoef(values, target)[0, 1])
    if not correlation >= _MIN_COPY_CORRELATION:
        return False
    if len(np.unique(values)) < _MIN_DISTINCT_FOR_ROUNDING:
        return bool(correlation > 1 - 1e-12)
    slope, intercept = np.polyfit(target, values, 1)
    bounds = errors / span + abs(slope) * target_errors / target_span
    residuals = np.abs(values - slope * target - intercept)
    return bool((residuals <= _FIT_TOLERANCE * np.maximum(bounds, bounds.mean())).all())


def _are_bins_contiguous(sorted_values: FloatArray, is_boundary: BoolArray) -> bool:
    """Whether classes adjoin as bins do. Separate clusters are further apart than that."""
    distances = np.diff(sorted_values)
    return bool(np.median(distances[is_boundary]) <= distances[~is_boundary].max())
