"""Validation of a table, its column names and its target."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import pandas as pd

from tcore.core import to_pandas, validate_sample
from tcore.data import Table
from tcore.resampling import RowStructure
from tcore.selection._exclusion import is_class_code
from tcore.utils import DataLike, InputError, check_column


def validate_frame(table: DataLike) -> pd.DataFrame:
    """Return a pandas, polars, Arrow or NumPy table, or a `Table`, as a DataFrame."""
    frame = table.frame if isinstance(table, Table) else to_pandas(table)
    if isinstance(frame, np.ndarray) and frame.ndim == 2:
        frame = pd.DataFrame(frame, copy=False)
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            "frame must be a pandas, polars or Arrow table, a two-dimensional array or the result "
            f"of read_table, not {type(table).__name__}."
        )
    if frame.columns.has_duplicates:
        duplicate = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Two columns are named {duplicate!r}: rename one of them.")
    if isinstance(frame.columns, pd.MultiIndex):
        return frame.set_axis(frame.columns.to_flat_index(), axis=1)
    return frame


def resolve_names(frame: pd.DataFrame, names: Iterable[Hashable] | None) -> list[Hashable]:
    """Return the distinct column labels in `names`, which may be one label, or all if None."""
    if names is None:
        return list(frame.columns.tolist())
    is_single = isinstance(names, str) or not isinstance(names, Iterable)
    if is_single or (isinstance(names, tuple) and names in frame.columns):
        names = [names]  # type: ignore[list-item]
    resolved = list(dict.fromkeys(names))
    for name in resolved:
        check_column(name, frame.columns)
    return resolved


def convert_to_categorical(frame: pd.DataFrame, names: Sequence[Hashable]) -> pd.DataFrame:
    """Return `frame` with the columns `names` as unordered classes."""
    frame = frame.copy(deep=False)
    for name in names:
        frame[name] = frame[name].astype("category").cat.as_unordered()
    return frame


def holds_class_codes(column: pd.Series, structure: RowStructure) -> bool:
    """Whether the role or the name of a numeric column shows that its values are labels."""
    if column.dtype.kind not in "iuf" or column.name == structure.time_column:
        return False
    values = column.dropna().to_numpy(np.float64)
    return column.name == structure.groups_column or is_class_code(str(column.name), values, None)


def attach_target(
    frame: pd.DataFrame, target: DataLike
) -> tuple[pd.DataFrame, Hashable, tuple[str, ...]]:
    """Return the frame with the target among its columns, the target's label, and notes."""
    target = target if np.isscalar(target) else to_pandas(target)
    if isinstance(target, pd.DataFrame | np.ndarray) and target.shape[1:] == (1,):
        target = target.iloc[:, 0] if isinstance(target, pd.DataFrame) else target[:, 0]
    if isinstance(target, Hashable):
        check_column(target, frame.columns)
        return frame, target, ()
    if np.ndim(target) != 1 or len(target) != len(frame):
        raise InputError(
            f"target must be a column name, or one value for each of the {len(frame):,} rows, "
            f"not of shape {np.shape(target)}."
        )
    notes: tuple[str, ...] = ()
    if isinstance(target, pd.Series) and not target.index.equals(frame.index):
        frame_rows, target_rows = (pd.Series(range(len(frame)), x.index) for x in (frame, target))
        pairing = validate_sample(frame_rows, target_rows, names=("the table", "the target"))
        target = target.iloc[pairing.predictors.values[:, 0].astype(np.intp)]
        notes = tuple(note for note in pairing.notes if note.startswith("Paired"))
    column = pd.Series(target).set_axis(frame.index)
    name = "target" if column.name in (None, "") else column.name
    while name in frame.columns and not frame[name].equals(column):
        name = f"{name} (target)"
    frame = frame.copy(deep=False)
    frame[name] = column
    return frame, name, notes
