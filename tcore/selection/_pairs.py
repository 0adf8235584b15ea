"""T(row | column) for every ordered pair of a table's columns."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tcore.core import Variable, argsort_rows, as_variable
from tcore.resampling import create_column_scheme, detect_row_structure
from tcore.selection._candidates import MIN_ROWS
from tcore.selection._frames import (
    convert_to_categorical,
    holds_class_codes,
    resolve_names,
    validate_frame,
)
from tcore.selection._ranking import create_options
from tcore.trace import SortedColumns, TraceOptions, compute_forward_statistics
from tcore.utils import (
    DataLike,
    FloatArray,
    InputError,
    Seed,
    Workers,
    check_integer,
    create_rng,
    get_final_result,
    limit_blas_threads,
    map_parallel,
    track_progress,
)

MAX_PAIRED_COLUMNS = 50


@limit_blas_threads()
def all_pairs(
    frame: DataLike,
    columns: Iterable[Hashable] | None = None,
    *,
    categorical: Iterable[Hashable] = (),
    groups: Hashable = "auto",
    time: Hashable = "auto",
    slices: int | None = None,
    kernel: str = "linear",
    standardize: bool = True,
    max_rows: int | None = None,
    rng: Seed = 0,
    workers: Workers = -1,
    progress: bool = False,
) -> pd.DataFrame:
    """Compute the trace correlation of every ordered pair of columns.

    Parameters
    ----------
    frame : DataFrame, polars or Arrow table, ndarray or Table
        Columns of numbers, dates or classes.
    columns : list of column names, optional
        From 2 to 50 columns; by default, all.
    categorical, groups, time, slices, kernel, standardize, rng, workers, progress
        As for `rank_columns`.
    max_rows : int, optional
        A longer table is subsampled to this many rows, at random.

    Returns
    -------
    DataFrame
        How far each row's variable is a function of each column's, on the rows where both are
        present. NaN on the diagonal, and where T is undefined. `attrs` holds `notes`.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 400)
    >>> all_pairs(pd.DataFrame({"x": x, "square": x**2})).round(1).values.tolist()
    [[nan, 0.2], [0.9, nan]]
    """
    tables = iterate_pairs(
        frame,
        columns,
        create_options(slices, kernel, standardize, rng),
        categorical=categorical,
        groups=groups,
        time=time,
        max_rows=max_rows,
        workers=workers,
    )
    tables = track_progress(
        tables,
        lambda table: (table.attrs["completed"], len(table)),
        description="All pairs",
        enabled=progress,
    )
    return get_final_result(tables)


def iterate_pairs(
    frame: DataLike,
    columns: Iterable[Hashable] | None,
    options: TraceOptions,
    *,
    categorical: Iterable[Hashable] = (),
    groups: Hashable = "auto",
    time: Hashable = "auto",
    max_rows: int | None = None,
    workers: Workers = -1,
) -> Iterator[pd.DataFrame]:
    """Yield the table of `all_pairs` after each row; `attrs["completed"]` counts the rows."""
    frame = validate_frame(frame)
    frame = convert_to_categorical(frame, resolve_names(frame, categorical))
    names = resolve_names(frame, columns)
    if not 2 <= len(names) <= MAX_PAIRED_COLUMNS:
        raise InputError(
            f"All pairs takes from 2 to {MAX_PAIRED_COLUMNS} columns, not {len(names):,}: "
            "rank the columns and pass the best."
        )
    structure = detect_row_structure(frame, groups=groups, time=time)
    codes = [name for name in names if holds_class_codes(frame[name], structure)]
    frame = convert_to_categorical(frame, codes)
    variables = {"columns": as_variable(frame[names], "")} | {
        role: as_variable(values, role)
        for role, values in {"groups": structure.groups, "time": structure.time}.items()
        if values is not None
    }
    notes = list(structure.notes)
    if max_rows is not None and len(frame) > check_integer("max_rows", max_rows, MIN_ROWS):
        drawn = create_rng(options.rng).choice(len(frame), max_rows, replace=False)
        keys = (np.nan_to_num(variable.values, nan=np.inf) for variable in variables.values())
        rows = argsort_rows(*keys)[drawn]
        variables = {role: variable.take(rows) for role, variable in variables.items()}
        notes.append(f"Used {max_rows:,} of the {len(frame):,} rows, drawn at random.")
    structure_indices = [
        j
        for j, name in enumerate(names)
        if name in (structure.groups_column, structure.time_column)
    ]
    scorer = _PairScorer(options=options, structure_indices=structure_indices, **variables)
    index = pd.Index(names, tupleize_cols=False)
    statistics = np.full((len(names), len(names)), np.nan)
    for j, row in enumerate(map_parallel(scorer, range(len(names)), workers)):
        statistics[j] = row
        table = pd.DataFrame(statistics, index.rename("target"), index, copy=True)
        table.attrs = {"result_type": "all_pairs", "notes": tuple(notes), "completed": j + 1}
        yield table


@dataclass(frozen=True, eq=False)
class _PairScorer:
    """Computes one row of the table. `structure_indices` locates the group and time columns."""

    columns: Variable
    options: TraceOptions
    structure_indices: list[int]
    groups: Variable | None = None
    time: Variable | None = None

    @cached_property
    def _sorted_columns(self) -> SortedColumns:
        return SortedColumns(self.columns, self.options)

    def __call__(self, target_index: int) -> FloatArray:
        variables = self.columns.select([target_index]), self.groups, self.time
        rows = np.all([each.find_complete_rows() for each in variables if each is not None], axis=0)
        target, groups, time = (None if each is None else each.take(rows) for each in variables)
        assert target is not None
        if len(target) < MIN_ROWS or target.is_constant:
            return np.full(self.columns.column_count, np.nan)
        columns = self.columns.take(rows)
        sorted_columns = (
            self._sorted_columns if rows.all() else SortedColumns(columns, self.options)
        )
        sorted_target = SortedColumns(target, self.options)
        scheme = create_column_scheme(target, groups, time)
        statistics = compute_forward_statistics(sorted_target, sorted_columns, scheme)
        if self.structure_indices:
            structure_columns = SortedColumns(columns.select(self.structure_indices), self.options)
            statistics[self.structure_indices] = compute_forward_statistics(
                sorted_target, structure_columns
            )
        statistics[target_index] = np.nan
        return statistics
