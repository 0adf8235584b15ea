"""From a table and a target to the columns that can be scored, with the reason for each other."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from tcore.core import (
    Variable,
    argsort_rows,
    as_variable,
    compute_ranks,
    find_run_starts,
)
from tcore.data import ColumnType, Table
from tcore.resampling import RowStructure, detect_row_structure
from tcore.selection._exclusion import (
    detect_identifier,
    detect_target_leakage,
    is_class_code,
    screen_identifiers,
    screen_target_leakage,
)
from tcore.selection._frames import (
    attach_target,
    convert_to_categorical,
    holds_class_codes,
    resolve_names,
    validate_frame,
)
from tcore.utils import (
    BoolArray,
    DataLike,
    FloatArray,
    InputError,
    IntArray,
    UndefinedError,
    join_names,
)

MIN_ROWS = 4
# A column needs this many values, or half of the target's if that is fewer.
_MIN_SPARSE_COLUMN_ROWS = 20
_MAX_TARGET_CLASS_FRACTION = 0.9
_MAX_TARGET_CODE_COUNT = 10
_TIE_BREAKER_COUNT = 16


class CandidateColumns(NamedTuple):
    """The usable columns of a batch.

    Attributes
    ----------
    names : list
        The labels of the usable columns, in no particular order.
    columns : Variable
        Their values in the rows of `Candidates.rows`, with NaN where one is missing.
    excluded : dict
        The reason for excluding each of the other columns.
    """

    names: list[Hashable]
    columns: Variable
    excluded: dict[Hashable, str]


@dataclass(frozen=True, eq=False)
class Candidates:
    """A target, and the columns of `frame` that may explain it. `load` converts and screens them.

    Attributes
    ----------
    frame : DataFrame
        The input, with the target as a column and `categorical` applied.
    target_name : hashable
        The target's label in `frame`.
    names : list
        The candidate labels, before any exclusion.
    rows : ndarray
        The rows of `frame` with a target, covariates, group and time, by increasing target.
    target, conditioning, groups, time : Variable
        Their values in `rows`. All but `target` may be None.
    structure : RowStructure
        Which columns give the groups and the time.
    notes : tuple of str
        What was dropped or assumed.
    """

    frame: pd.DataFrame
    target_name: Hashable
    names: list[Hashable]
    rows: IntArray
    target: Variable
    conditioning: Variable | None
    groups: Variable | None
    time: Variable | None
    structure: RowStructure
    notes: tuple[str, ...]
    keep: frozenset[Hashable]
    text_names: frozenset[Hashable]
    covariate_names: tuple[Hashable, ...] = ()

    @property
    def structure_variables(self) -> list[Variable]:
        """The groups column, as classes, and the time: whichever of the two there are."""
        variables = [] if self.time is None else [self.time]
        if self.groups is not None and not self.structure.has_duplicates:
            variables.insert(
                0, as_variable(pd.Categorical(self.groups.values[:, 0]), self.groups.name)
            )
        return variables

    def release_covariates(self) -> Self:
        """Return these candidates with the covariates among `names`, and no conditioning."""
        names = sorted({*self.names, *self.covariate_names}, key=self._column_indices.__getitem__)
        return replace(self, names=names, conditioning=None, covariate_names=())

    def load(self, names: Sequence[Hashable]) -> CandidateColumns:
        """Convert the columns `names`, and exclude constants, IDs, text and copies of the target.

        Integers that are class codes become categorical.
        """
        names, columns, excluded = self.convert(names)
        values = columns.values.T
        reasons = self._find_unusable(values)
        levels = list(columns.levels)
        is_suspect = screen_target_leakage(values, self.target.values[:, 0])
        may_be_labels = screen_identifiers(columns)
        may_be_labels |= np.array([name == self.structure.groups_column for name in names], bool)
        for j in np.flatnonzero(is_suspect | may_be_labels).tolist():
            if j in reasons:
                continue
            column = columns.select([j])
            if reason := self._detect_non_measurement(names[j], column, is_suspect[j]):
                reasons[j] = reason
            elif may_be_labels[j] and self._is_class_code(names[j], column):
                values[j], levels[j] = _encode_classes(values[j])
        excluded |= {names[j]: reason for j, reason in reasons.items()}
        usable = [j for j in range(len(names)) if j not in reasons]
        columns = replace(columns, levels=tuple(levels))
        if reasons:
            columns = columns.select(usable) if usable else self._create_empty_columns()
        return CandidateColumns([names[j] for j in usable], columns, excluded)

    def convert(self, names: Sequence[Hashable]) -> CandidateColumns:
        """Convert the columns `names`, and exclude only those that cannot be converted."""
        frame = self.frame.iloc[:, [self._column_indices[name] for name in names]]
        is_plain = [isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in frame.dtypes]
        converted = [name for name, plain in zip(names, is_plain, strict=True) if plain]
        plain_frame = frame if all(is_plain) else frame.loc[:, is_plain]
        parts = [as_variable(plain_frame, "")] if converted else []
        excluded = {}
        for j in np.flatnonzero(np.logical_not(is_plain)).tolist():
            try:
                parts.append(as_variable(frame.iloc[:, j], ""))
                converted.append(names[j])
            except InputError as error:
                excluded[names[j]] = str(error)
        if not parts:
            return CandidateColumns([], self._create_empty_columns(), excluded)
        columns = Variable.concatenate(parts)
        values = np.take(columns.values.T, self.rows, axis=1)
        values[np.isinf(values)] = np.nan
        return CandidateColumns(converted, replace(columns, values=values.T), excluded)

    @cached_property
    def _column_indices(self) -> dict[Hashable, int]:
        return {name: index for index, name in enumerate(self.frame.columns.tolist())}

    @cached_property
    def _is_distinct_row(self) -> BoolArray:
        """False for the repeats of a row, which make IDs and measurements look like classes."""
        if self.groups is None or not self.structure.has_duplicates:
            return np.ones(len(self.rows), bool)
        return np.asarray(~pd.Index(self.groups.values[:, 0]).duplicated())

    @cached_property
    def _target_ranks(self) -> FloatArray:
        return compute_ranks(self.target.values[:, 0])

    def _create_empty_columns(self) -> Variable:
        return Variable("", np.empty((len(self.rows), 0)), (), ())

    def _find_unusable(self, values: FloatArray) -> dict[int, str]:
        """The reasons, by index, that `keep` cannot overrule."""
        n, target = len(self.rows), self.target.values[:, 0]
        is_present = ~np.isnan(values)
        counts = np.count_nonzero(is_present, axis=1)
        is_sparse = counts < max(MIN_ROWS, min(_MIN_SPARSE_COLUMN_ROWS, n // 2))
        is_constant = np.fmin.reduce(values, axis=1) == np.fmax.reduce(values, axis=1)
        first, last = is_present.argmax(axis=1), n - 1 - is_present[:, ::-1].argmax(axis=1)
        reasons = {}
        for j in np.flatnonzero(is_sparse | is_constant | (target[first] == target[last])).tolist():
            if is_sparse[j]:
                quantity = f"only {counts[j]} of" if counts[j] else "none of"
                reasons[j] = f"It has a value in {quantity} the target's {n:,} rows."
            elif is_constant[j]:
                reasons[j] = "It is constant."
            else:
                reasons[j] = f"The target is constant in the {counts[j]:,} rows that it has."
        return reasons

    def _detect_non_measurement(
        self, name: Hashable, column: Variable, is_leakage_suspect: bool
    ) -> str | None:
        if name in self.keep:
            return None
        rows = column.find_complete_rows()
        reason = detect_identifier(column.take(rows))
        if reason is None and column.is_scalar and len(self.rows) < len(self.frame):
            # Row numbers are consecutive only with the rows that lack a target.
            whole_column = as_variable(self.frame[name], "")
            reason = detect_identifier(whole_column.take(whole_column.find_complete_rows()))
        if reason is None and self.structure.has_duplicates:
            rows &= self._is_distinct_row
            reason = detect_identifier(column.take(rows)) if rows.any() else None
        if reason is None and name in self.text_names:
            return "Its type is text."
        if reason is not None or not is_leakage_suspect or not rows.any():
            return reason
        column, target = column.take(rows), self.target.take(rows)
        if name == self.structure.groups_column and _is_function_of(target, column):
            return "It identifies the groups, and the target is constant within each of them."
        return detect_target_leakage(column, target)

    def _is_class_code(self, name: Hashable, column: Variable) -> bool:
        if not column.is_scalar or column.dates or column.ordinal_levels:
            return False
        if name in (self.structure.groups_column, self.structure.time_column):
            return bool(name == self.structure.groups_column)
        rows = column.find_complete_rows() & self._is_distinct_row
        values = column.values[rows, 0]
        # In grouped rows, any attribute of the group looks like a code, so only the name counts.
        scores = self._target_ranks[rows] if self.structure.groups_column is None else None
        return is_class_code(column.name, values, scores)


def prepare_candidates(
    frame: DataLike,
    target: DataLike,
    *,
    columns: Iterable[Hashable] | None = None,
    keep: Iterable[Hashable] = (),
    categorical: Iterable[Hashable] = (),
    covariates: Iterable[Hashable] = (),
    groups: Hashable = "auto",
    time: Hashable = "auto",
) -> Candidates:
    """Validate a table and its target, and detect the structure of its rows.

    The parameters are those of `rank_columns`.
    """
    table, frame = frame, validate_frame(frame)
    types = table.types if isinstance(table, Table) else {}
    frame, target, alignment_notes = attach_target(frame, target)
    categorical, covariates = resolve_names(frame, categorical), resolve_names(frame, covariates)
    frame = convert_to_categorical(frame, categorical)
    if target in covariates:
        raise InputError(f"covariates must not include the target, {target!r}.")
    reserved = {target, *covariates}
    names = [name for name in resolve_names(frame, columns) if name not in reserved]
    if not names:
        others = " and the covariates" if covariates else ""
        raise InputError(f"There is no column to rank besides the target, {target}{others}.")

    structure = detect_row_structure(frame, groups=groups, time=time, exclude=[target])
    codes = [name for name in covariates if holds_class_codes(frame[name], structure)]
    inputs = {
        "target": frame[target],
        "groups": structure.groups,
        "time": structure.time,
        "conditioning": convert_to_categorical(frame[covariates], codes) if covariates else None,
    }
    variables = {
        role: as_variable(data, f"the {role}") for role, data in inputs.items() if data is not None
    }
    rows, row_notes = _find_usable_rows(variables)
    keys = [variable.values for variable in variables.values()]
    if len(variables) > 1:
        keys += _get_tie_breakers(frame)
    rows = rows[argsort_rows(*(key[rows] for key in keys))]
    variables = {role: variable.take(rows) for role, variable in variables.items()}
    _validate_target(variables["target"])
    for covariate in variables["conditioning"].split() if covariates else ():
        if covariate.is_constant:
            raise UndefinedError(f"Undefined: covariate {covariate.name} is constant.")
    return Candidates(
        frame=frame,
        target_name=target,
        names=names,
        rows=rows,
        target=variables["target"],
        conditioning=variables.get("conditioning"),
        groups=variables.get("groups"),
        time=variables.get("time"),
        structure=structure,
        notes=(
            *alignment_notes,
            *row_notes,
            *structure.notes,
            *_note_integer_target(variables["target"]),
        ),
        covariate_names=tuple(covariates),
        keep=frozenset(resolve_names(frame, keep)),
        text_names=frozenset(
            name for name in types if types[name] is ColumnType.TEXT and name not in categorical
        ),
    )


def _find_usable_rows(variables: dict[str, Variable]) -> tuple[IntArray, list[str]]:
    """Return the rows that are complete in all `variables`, and notes on the others."""
    is_usable, notes = np.ones(len(variables["target"]), bool), []
    for variable in variables.values():
        is_complete = variable.find_complete_rows()
        if count := np.count_nonzero(is_usable & ~is_complete):
            name = join_names(variable.columns)
            notes.append(
                f"Left out {count:,} of {len(is_usable):,} rows with no usable value of {name}."
            )
        is_usable &= is_complete
    rows = np.flatnonzero(is_usable)
    if len(rows) < MIN_ROWS:
        raise InputError(
            f"At least {MIN_ROWS} usable rows are needed, "
            f"but {variables['target'].name} has {len(rows)} out of {len(is_usable):,}."
        )
    return rows, notes


def _get_tie_breakers(frame: pd.DataFrame) -> list[FloatArray]:
    """Further sort keys, so that seeded folds and surrogates do not depend on the row order."""
    keys = []
    for name in sorted(frame.columns, key=str)[:_TIE_BREAKER_COUNT]:
        with suppress(InputError):
            keys.append(np.nan_to_num(as_variable(frame[name], "").values, nan=np.inf))
    return keys


def _validate_target(target: Variable) -> None:
    if target.is_constant:
        raise UndefinedError(f"Undefined: column {target.name} is constant.")
    max_class_count = _MAX_TARGET_CLASS_FRACTION * len(target)
    if target.is_categorical and len(np.unique(target.values)) > max_class_count:
        raise InputError(
            f"Nearly every row has its own {target.name}, so no column can explain it: "
            "pick a target that is a number, a date or a category."
        )


def _note_integer_target(target: Variable) -> list[str]:
    """A few consecutive integers may be amounts or class codes, and the scores differ."""
    if not target.is_scalar or target.dates or target.ordinal_levels:
        return []
    first, last = target.values[[0, -1], 0]
    if first not in (0, 1) or last - first >= _MAX_TARGET_CODE_COUNT:
        return []
    distinct = np.unique(target.values)
    if len(distinct) < 3 or (np.diff(distinct) != 1).any():
        return []
    return [
        f"{target.name} takes the values {first:.0f} to {last:.0f}, which were read as ordered "
        "numbers. If they are codes of unordered classes, declare it categorical "
        f"(categorical=[{target.name!r}])."
    ]


def _is_function_of(target: Variable, column: Variable) -> bool:
    order = np.argsort(column.values[:, 0])
    starts, target_starts = (find_run_starts(each.values[order]) for each in (column, target))
    return not (target_starts & ~starts).any()


def _encode_classes(numbers: FloatArray) -> tuple[FloatArray, pd.Index]:
    distinct = np.unique(numbers[~np.isnan(numbers)])
    codes = np.where(np.isnan(numbers), np.nan, np.searchsorted(distinct, numbers))
    return codes, pd.Index([f"{value:.15g}" for value in distinct], dtype=object)
