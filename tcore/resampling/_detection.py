"""Detection of the groups and time columns of a table, from its content and not its row order."""

import re
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tcore.core import as_variable, compute_ranks
from tcore.resampling._diagnostics import compute_autocorrelations
from tcore.resampling._partition import Partition
from tcore.utils import FloatArray, InputError, check_column

_SUBJECT_NAME = re.compile(
    "id|subject|subj|patient|participant|respondent|person|individual|user|customer|client|"
    "employee|student|pupil|household|family|school|clinic|hospital|site|store|firm|company|"
    "country|state|county|cluster|batch|animal|mouse|rat|chick|tree|plant"
)
_TIME_NAME = re.compile("t|time|timestamp|date|year|yr|quarter|month|week|days?|hour|period|wave")
_IDENTIFIER_SUFFIXES = ("name", "number", "no", "nr", "code")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_MIN_NAMED_GROUPS = 5
_MIN_UNNAMED_GROUPS = 10
_MIN_TIME_POINTS = 8
_MIN_REPEATED_FRACTION = 0.01
# Bounds on the columns and rows compared, which keep detection fast on large tables.
_MAX_COMPARED_COLUMNS = 24
_MAX_COMPARED_ROWS = 256
_SPOT_CHECK_PAIRS = 8


@dataclass(frozen=True, eq=False)
class RowStructure:
    """The groups and time of a table's rows.

    Attributes
    ----------
    groups, time : Series or None
        One value per row, with none missing, to pass on as ``groups=`` and ``time=``.
    groups_column, time_column : hashable or None
        The columns that they came from. None also for duplicate rows and for a DatetimeIndex.
    notes : tuple of str
        What was detected.
    """

    groups: pd.Series | None = None
    time: pd.Series | None = None
    groups_column: Hashable = None
    time_column: Hashable = None
    notes: tuple[str, ...] = ()

    @property
    def has_duplicates(self) -> bool:
        """Whether the groups are sets of duplicate rows."""
        return self.groups is not None and self.groups_column is None


class _ColumnInfo(NamedTuple):
    """What can be known of a column without extracting it, which is slow in a wide table."""

    name: Hashable
    dtype: Any
    words: list[str]

    @property
    def is_numeric(self) -> bool:
        return self.dtype.kind in "iuf"

    @property
    def is_named_as_subject(self) -> bool:
        # "family size" and "customer age" are attributes of a subject, not subjects.
        nouns = [word for word in self.words if word not in _IDENTIFIER_SUFFIXES]
        return bool(nouns) and _SUBJECT_NAME.fullmatch(nouns[-1]) is not None

    @property
    def is_named_as_time(self) -> bool:
        return bool(self.words) and _TIME_NAME.fullmatch(self.words[-1]) is not None


def detect_row_structure(
    frame: pd.DataFrame,
    groups: Hashable = "auto",
    time: Hashable = "auto",
    exclude: Collection[Hashable] = (),
) -> RowStructure:
    """Find which rows share a subject, and their order in time.

    Parameters
    ----------
    frame : DataFrame
        The table.
    groups, time : hashable, "auto" or None
        A column name, "auto" to detect the column, or None for no such structure.
    exclude : collection of hashable
        Columns that "auto" must not choose, such as the target.

    Returns
    -------
    RowStructure

    Examples
    --------
    >>> frame = pd.DataFrame({"patient": list("ABCDE") * 4, "dose": range(20)})
    >>> detect_row_structure(frame).groups_column
    'patient'
    """
    for parameter, name in (("groups", groups), ("time", time)):
        if not isinstance(name, Hashable):
            kind = type(name).__name__
            raise InputError(f'{parameter} must be a column name, "auto" or None, not a {kind}.')
        if name not in ("auto", None):
            check_column(name, frame.columns)
    reserved = {*exclude, groups, time}
    columns = [
        _ColumnInfo(name, dtype, _split_words(name))
        for name, dtype in zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True)
        if name not in reserved
    ]
    notes = []
    group_values = time_values = None
    if detects_groups := groups == "auto":
        groups = _detect_groups_column(frame, columns)
        if groups is not None:
            notes.append(f"Took {groups} as the groups column, since its values repeat.")
    if groups is not None:
        group_values = _fill_missing_groups(frame[groups])
    if time == "auto":
        time = _detect_time_column(frame, [c for c in columns if c.name != groups], group_values)
        if time is not None:
            notes.append(f"Took {time} as the time column.")
        elif isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
            time_values = _fill_missing_times(frame.index.to_series(name="the index"))
    if time is not None:
        time_values = _fill_missing_times(frame[time])
    if detects_groups and groups is None and (group_values := _find_duplicates(frame)) is not None:
        count = len(frame) - group_values.nunique()
        notes.append(f"{count:,} rows duplicate another row, and were grouped with it.")
    return RowStructure(group_values, time_values, groups, time, tuple(notes))


def _split_words(name: Hashable) -> list[str]:
    return [word.lower() for word in _WORD.findall(str(name))]


def _holds_dates(column: pd.Series) -> bool:
    if column.dtype == object:
        return pd.api.types.infer_dtype(column) in ("date", "datetime", "period")
    return column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype)


def _holds_codes(column: pd.Series) -> bool:
    """Whether a column holds labels or integers."""
    if column.dtype.kind == "f":
        values = column.to_numpy(np.float64, na_value=np.nan)[:_MAX_COMPARED_ROWS]
        return not (np.abs(values - np.rint(np.nan_to_num(values))) > 0).any()
    return column.dtype.kind not in "bcm" and not _holds_dates(column)


def _partition_column(column: pd.Series) -> Partition:
    """Partition the rows by value. Each missing value is a unit of its own."""
    try:
        codes, levels = pd.factorize(column)
    except TypeError:  # The values are unhashable.
        return Partition(np.arange(len(column)))
    return Partition(np.where(codes < 0, len(levels) + np.cumsum(codes < 0) - 1, codes))


def _detect_groups_column(frame: pd.DataFrame, columns: list[_ColumnInfo]) -> Hashable:
    max_count = (1 - _MIN_REPEATED_FRACTION) * len(frame)
    counts = {
        info.name: count
        for info in columns
        if info.is_named_as_subject
        and _holds_codes(frame[info.name])
        and _MIN_NAMED_GROUPS <= (count := _partition_column(frame[info.name]).count) <= max_count
    }
    if counts:
        # Of nested groupings, the coarsest that still has enough groups contains the others.
        return min(counts, key=lambda name: (counts[name] < _MIN_UNNAMED_GROUPS, counts[name]))
    partitions = {
        name: units
        for name in _find_code_columns(
            frame, [each for each in columns if not each.is_named_as_time]
        )
        if (units := _partition_column(frame[name])).count >= _MIN_UNNAMED_GROUPS
        and units.mean_size >= 1.5
    }
    return _find_measurement_key(frame, partitions) if partitions else None


def _find_code_columns(frame: pd.DataFrame, columns: list[_ColumnInfo]) -> list[Hashable]:
    """Return the label columns, and the integer columns with the most distinct values."""
    rows = frame.iloc[:: max(1, len(frame) // _MAX_COMPARED_ROWS)]
    names = [info.name for info in columns if info.is_numeric]
    values = np.sort(rows[names].to_numpy(np.float64, na_value=np.nan).T)
    counts = np.count_nonzero(values[:, 1:] > values[:, :-1], axis=1) + 1
    counts[((np.rint(values) != values) & ~np.isnan(values)).any(axis=1)] = 0
    integers = [
        names[j] for j in np.argsort(-counts, stable=True) if counts[j] >= _MIN_UNNAMED_GROUPS
    ]
    labels = [info.name for info in columns if not info.is_numeric][:_MAX_COMPARED_COLUMNS]
    return [name for name in labels if _holds_codes(rows[name])] + integers[:_MAX_COMPARED_COLUMNS]


def _find_measurement_key(frame: pd.DataFrame, partitions: dict[Hashable, Partition]) -> Hashable:
    """Return a column that determines a numeric column with about as many distinct values."""
    names = [name for name, dtype in frame.dtypes.items() if dtype.kind in "iuf"]
    representatives, spot_rows = {}, []
    for name, units in partitions.items():
        representatives[name] = np.empty(units.count, np.intp)
        representatives[name][units.labels] = np.arange(len(frame))
        partners = representatives[name][units.labels]
        rows = np.flatnonzero(partners != np.arange(len(frame)))
        rows = rows[np.linspace(0, len(rows) - 1, _SPOT_CHECK_PAIRS).astype(np.intp)]
        spot_rows.append([rows, partners[rows]])
    spot_values = frame.iloc[np.ravel(spot_rows)][names].to_numpy(np.float64, na_value=np.nan)
    spot_values = spot_values.reshape(len(partitions), 2, _SPOT_CHECK_PAIRS, len(names))
    for (name, units), (first, second) in zip(partitions.items(), spot_values, strict=True):
        # A column that is mostly one value would pass this check for any partition.
        is_plausible = (first == second).all(axis=0) & (first != first[0]).any(axis=0)
        for other in (names[j] for j in np.flatnonzero(is_plausible) if names[j] != name):
            values = frame[other].to_numpy(np.float64, na_value=np.nan)
            unit_values = values[representatives[name]]
            if (
                np.array_equal(values, unit_values[units.labels], equal_nan=True)
                and len(np.unique(unit_values)) >= units.count / 2
                and not _is_smooth_function(frame[name].iloc[representatives[name]], unit_values)
            ):
                return name
    return None


def _is_smooth_function(codes: pd.Series, values: FloatArray) -> bool:
    """Whether `values` were computed from numeric `codes`, as age² is from age."""
    if codes.dtype.kind not in "iuf":
        return False
    series = compute_ranks(values)[np.argsort(codes.to_numpy(np.float64, na_value=np.nan))]
    return bool(np.count_nonzero(np.diff(np.sign(np.diff(series)))) <= 2)


def _detect_time_column(
    frame: pd.DataFrame, columns: list[_ColumnInfo], groups: pd.Series | None
) -> Hashable:
    units = None if groups is None else _partition_column(groups)
    times = {}
    for info in columns:
        if info.is_numeric and not info.is_named_as_time:
            continue
        name, column = info.name, frame[info.name]
        if not (info.is_numeric or _holds_dates(column)) or column.notna().mean() < 0.9:
            continue
        values = as_variable(_fill_missing_times(column), "time").values[:, 0]
        if not np.isfinite(values).all():
            continue
        points = Partition.from_values(values)
        if points.count < (_MIN_TIME_POINTS if units is None else 3):
            continue
        if info.is_numeric and not _is_time_index(
            values, points, units, is_year="year" in info.words
        ):
            continue
        # A date that is constant within each subject is an attribute, such as a birth date.
        if units is None or _count_cells(points, units) > units.count:
            times[name] = points
    if len(times) < 2:
        return next(iter(times), None)
    numbers = frame.select_dtypes("number", exclude="timedelta")
    numbers = numbers.drop(columns=list(times), errors="ignore").iloc[:, :_MAX_COMPARED_COLUMNS]
    ranks = numbers.rank(pct=True).fillna(0.5).to_numpy(np.float64).T

    def measure_smoothness(name: Hashable) -> float:
        points = times[name]
        total = sum(compute_autocorrelations(points.compute_means(each), 1)[0] for each in ranks)
        return float(total * points.count**0.5)

    return max(times, key=measure_smoothness)


def _count_cells(first: Partition, second: Partition) -> int:
    return len(pd.unique(first.labels * second.count + second.labels))


def _is_time_index(
    values: FloatArray, points: Partition, units: Partition | None, *, is_year: bool
) -> bool:
    """Whether numbers are a regular grid of times, and not durations or days of the month."""
    steps = np.diff(np.unique(values))
    is_regular = np.mean(np.isclose(steps, np.median(steps), rtol=0.05)) >= 0.7
    cell_count = points.count if units is None else _count_cells(points, units)
    # Duplicated rows aside, a subject is observed once at each time.
    return bool(
        is_regular and (cell_count >= 0.75 * len(values) or (is_year and values.min() > 999))
    )


def _fill_missing_groups(column: pd.Series) -> pd.Series:
    """Make each row with a missing group a group of its own, so that the row is not dropped."""
    if column.notna().all():
        return column
    return pd.Series(_partition_column(column).labels, column.index, name=column.name)


def _fill_missing_times(column: pd.Series) -> pd.Series:
    """Put the rows with a missing time last, so that they are not dropped."""
    if not (_holds_dates(column) or as_variable(column, "time").is_scalar):
        raise InputError(f"time must hold numbers or dates, but {column.name} holds labels.")
    return column if column.notna().all() else column.fillna(column.dropna().max())


def _find_duplicates(frame: pd.DataFrame) -> pd.Series | None:
    """Label the sets of equal rows, if there are far more than the columns' ties explain."""
    n = len(frame)
    floats_first = np.argsort([dtype.kind != "f" for dtype in frame.dtypes.tolist()], stable=True)
    rows, compared = Partition(np.zeros(n, np.intp)), {}
    for j in floats_first[:_MAX_COMPARED_COLUMNS] if n > 1 else ():
        column = frame.iloc[:, j]
        units = _partition_column(column.fillna(np.inf) if column.dtype.kind == "f" else column)
        if units.count == n and _holds_codes(column):
            continue  # A row identifier differs even between duplicates.
        compared[j] = units
        rows = Partition(pd.factorize(rows.labels * units.count + units.labels)[0])
        if rows.count > (1 - _MIN_REPEATED_FRACTION) * n:
            return None
    if rows.count < _MIN_UNNAMED_GROUPS or len(compared) < 2:
        return None
    # The chance of a tie in each column comes from the distinct rows, since duplicates inflate it.
    distinct_rows, expected_pairs = rows.order[rows.starts], rows.count * (rows.count - 1) / 2
    for j, units in compared.items():
        sizes = np.bincount(units.labels[distinct_rows])
        # Codes can tie even if none do here. A measurement without ties has a negligible chance.
        tied_pairs = sizes @ (sizes - 1) + (rows.count if _holds_codes(frame.iloc[:, j]) else 2)
        expected_pairs *= float(tied_pairs) / rows.count**2
    if expected_pairs > 0.02 * (n - rows.count):
        return None
    # Labels follow the content, so that row order cannot change a seeded draw.
    hashes = pd.util.hash_pandas_object(frame.iloc[:, list(compared)], index=False).to_numpy()
    return pd.Series(Partition.from_values(hashes).labels, frame.index, name="duplicate rows")
