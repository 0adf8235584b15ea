"""Building a typed table from the cells of a file, with a note on every decision."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tcore.data import ColumnType, ReadMetadata, Table
from tcore.io._cells import RawColumn, is_float_array, match_words, normalize_cell, trim_cells
from tcore.io._grid import Grid, format_row_numbers, make_unique_names
from tcore.io._numbers import count_style_evidence
from tcore.io._options import ReadOptions
from tcore.io._row_filters import check_unsplit_rows, drop_blank_rows, drop_non_records
from tcore.io._sentinels import detect_sentinels
from tcore.io._totals import drop_totals
from tcore.io._type_inference import (
    Conventions,
    ParsedColumn,
    describe_missing_markers,
    parse_column,
)
from tcore.utils import InputError, IntArray, check_column, join_names
lazy from tcore.utils import map_parallel

_NO_ROWS = "The table has no rows of data: check the file, header and exclude_rows."
_STYLE_SAMPLE_CELLS = 2_000
_STYLE_SAMPLE_COLUMNS = 100
_MIN_PARALLEL_TEXT_CELLS = 200_000
_MIN_CONSOLIDATED_COLUMNS = 50
_MAX_COLUMN_NOTES = 30


def convert_grid(grid: Grid, options: ReadOptions) -> Table:
    """Remove the rows of `grid` that are not data, and infer the type of each column."""
    grid = _select_records(grid, options)
    names, name_notes = make_unique_names(grid.names, len(grid.columns))
    for name in options.types:
        check_column(name, names)
    conventions = _detect_conventions(grid, options)

    def parse_grid(grid: Grid) -> dict[str, ParsedColumn]:
        if len(grid) == 0:
            raise InputError(_NO_ROWS)
        return _parse_columns(dict(zip(names, grid.columns, strict=True)), conventions, options)

    columns = parse_grid(grid)
    if not options.keep_rows:
        row_count = len(grid)
        grid = drop_totals(grid, [column.values for column in columns.values()])
        columns = columns if len(grid) == row_count else parse_grid(grid)
    columns = {name: column for name, column in columns.items() if column.values is not None}
    if not columns:
        raise InputError("Every cell below the header is missing: check the file and its header.")

    notes = [*check_unsplit_rows(grid).notes, *name_notes]
    if grid.short_rows and len(short := np.flatnonzero(np.isin(grid.row_numbers, grid.short_rows))):
        notes.append(f"Filled the end of {grid.format_rows(short)} with missing cells.")
    # A trailing separator makes an empty column without a name, which needs no note.
    pairs = zip(names, grid.names, strict=False)
    if empty := [name for name, original in pairs if original and name not in columns]:
        notes.append(f"Left out {join_names(empty)}: no values.")
    metadata = replace(
        grid.metadata,
        number_style=conventions.number_style,
        date_order=next(filter(None, (column.date_order for column in columns.values())), None),
        row_numbers=grid.row_numbers,
    )
    return _build_table(columns, notes, metadata, options)


def convert_typed_table(table: Table, options: ReadOptions) -> Table:
    """Apply `options` to a table from a format that stores column types."""
    assert table.detected is not None
    frame, notes = table.frame, list(table.notes)
    row_numbers = 1 + np.arange(len(frame))
    if len(excluded := _find_excluded(row_numbers, options)):
        notes.append(f"Left out {format_row_numbers((excluded + 1).tolist())}, as requested.")
        row_numbers = np.delete(row_numbers, excluded)
        frame = frame.iloc[row_numbers - 1].reset_index(drop=True)
    if frame.empty:
        raise InputError(_NO_ROWS)
    for name in options.types:
        check_column(name, table.types)
    metadata = replace(table.detected, row_numbers=row_numbers)

    retyped = {
        name: _to_raw_column(frame[name])
        for name, column_type in options.types.items()
        if column_type != table.types[name]
    }
    parsed = _parse_columns(retyped, Conventions(date_order=options.date_order), options)
    matrix_columns = set(table.matrix.columns if table.matrix and not options.missing else ())
    columns = {
        name: parsed.get(name) or _mask_typed_column(series, options.missing)
        for name, series in frame.items()
        if name in parsed or name not in matrix_columns
    }
    result = _build_table(columns, notes, metadata, options)
    if matrix_columns:
        frame = frame.assign(**result.frame)
        return replace(result, frame=frame, matrix=table.matrix)
    return replace(result, matrix=table.matrix)


def _select_records(grid: Grid, options: ReadOptions) -> Grid:
    grid = drop_blank_rows(
        grid.drop_rows(_find_excluded(grid.row_numbers, options), "as requested")
    )
    return grid if options.keep_rows else drop_non_records(grid)


def _find_excluded(row_numbers: IntArray, options: ReadOptions) -> IntArray:
    if not options.exclude_rows or len(row_numbers) == 0:
        return np.arange(0)
    if (last := max(options.exclude_rows)) > row_numbers[-1]:
        raise InputError(
            f"exclude_rows has row {last:,}, but the last row is {row_numbers[-1]:,}: "
            "count the file's rows from 1."
        )
    return np.flatnonzero(np.isin(row_numbers, options.exclude_rows))


def _detect_conventions(grid: Grid, options: ReadOptions) -> Conventions:
    """Infer the file's number style from a sample of all its columns."""
    if style := options.number_style or grid.metadata.number_style:
        is_fixed = options.number_style is not None
        return Conventions(style, is_style_fixed=is_fixed, date_order=options.date_order)
    columns = grid.columns[:: 1 + len(grid.columns) // _STYLE_SAMPLE_COLUMNS]
    row_count = _STYLE_SAMPLE_CELLS // len(columns)
    sample = [
        cell
        for column in columns
        if column.has_text
        for cell in column.text[:row_count].drop_null().to_pylist()
    ]
    evidence = count_style_evidence(sample)
    # Spreadsheets separate fields with semicolons where the comma is the decimal mark.
    prefers_comma = grid.metadata.separator == ";" and re.search(r"\d,\d", "\n".join(sample))
    style = max(
        ("comma", "point") if prefers_comma else ("point", "comma"), key=evidence.__getitem__
    )
    return Conventions(style, False, len(evidence) == 1, options.date_order)


def _parse_columns(
    raw_columns: Mapping[str, RawColumn], conventions: Conventions, options: ReadOptions
) -> dict[str, ParsedColumn]:
    def parse_named(name: str, conventions: Conventions = conventions) -> ParsedColumn:
        requested_type = ColumnType(options.types[name]) if name in options.types else None
        raw, markers = _mask_raw_column(raw_columns[name], options.missing)
        column = parse_column(raw, conventions, requested_type)
        if requested_type and column.values is None:
            raise InputError(
                f"No cell of {name} can be read as a {requested_type}: choose another type."
            )
        column.notes += describe_missing_markers(markers)
        return column

    text_count = sum(len(column) for column in raw_columns.values() if column.has_text)
    mapper = map_parallel if text_count >= _MIN_PARALLEL_TEXT_CELLS else map
    columns = dict(zip(raw_columns, mapper(parse_named, raw_columns), strict=True))
    proven_orders = {column.date_order for column in columns.values() if column.proves_date_order}
    if len(proven_orders) == 1:
        informed = replace(conventions, inferred_date_order=proven_orders.pop())
        for name, column in columns.items():
            if column.date_order and not column.proves_date_order:
                columns[name] = parse_named(name, informed)
    return columns


def _mask_raw_column(column: RawColumn, markers: Sequence[str]) -> tuple[RawColumn, list[str]]:
    """Empty the text cells that equal one of `markers`, and list the markers that occur."""
    if not markers:
        return column, []
    text = trim_cells(column.text)
    is_marker = match_words(text, [normalize_cell(marker).lower() for marker in markers])
    matched = pc.unique(text.filter(is_marker)).to_pylist()
    return replace(column, text=pc.if_else(is_marker, None, column.text)), matched


def _mask_typed_column(series: pd.Series, markers: Sequence[str]) -> ParsedColumn:
    """Remove `markers` from a column of labels or dates. `_replace_codes` handles numbers."""
    if series.dtype.kind in "iuf":
        return ParsedColumn(series.to_numpy())
    if not markers:
        return ParsedColumn(series.array)
    text = series.astype("str")
    is_marker = text.str.strip().str.lower().isin([marker.strip().lower() for marker in markers])
    masked = series.mask(is_marker)
    if isinstance(series.dtype, pd.CategoricalDtype):
        masked = masked.cat.remove_unused_categories()
    return ParsedColumn(masked.array, describe_missing_markers(text[is_marker].unique()))


def _to_raw_column(series: pd.Series) -> RawColumn:
    if series.dtype.kind == "f":
        return RawColumn.from_numbers(series.to_numpy(np.float64, copy=True))
    return RawColumn(pa.chunked_array([series.astype("str")]))


def _build_table(
    columns: Mapping[str, ParsedColumn],
    notes: Sequence[str],
    metadata: ReadMetadata,
    options: ReadOptions,
) -> Table:
    has_sentinels = _replace_codes(columns, options)
    ambiguities = {**metadata.ambiguities, **_collect_ambiguities(columns)}
    # A copy consolidates the columns into blocks, which benefits only a wide frame.
    is_wide = len(columns) > _MIN_CONSOLIDATED_COLUMNS
    is_typed = metadata.number_style is None
    arrays = {
        name: c.values if is_typed else _downcast_to_integers(c.values)
        for name, c in columns.items()
    }
    return Table(
        pd.DataFrame(arrays, copy=is_wide or is_typed),
        (*ambiguities.values(), *notes, *_collect_notes(columns)),
        detected=replace(metadata, ambiguities=ambiguities, has_sentinels=has_sentinels),
    )


def _replace_codes(columns: Mapping[str, ParsedColumn], options: ReadOptions) -> bool:
    """Set numeric `missing` markers and sentinels to NaN. Return whether a sentinel occurs."""
    numeric = {
        name: column
        for name, column in columns.items()
        if isinstance(column.values, np.ndarray) and column.values.dtype.kind in "iuf"
    }
    for marker in options.missing:
        with suppress(ValueError):
            code = float(marker.replace(",", "."))
            for column in numeric.values():
                if (is_code := column.values == code).any():
                    column.values = np.where(is_code, np.nan, column.values)
                    column.notes += describe_missing_markers([marker])

    has_sentinels = False
    inferred = {
        name: column.values for name, column in numeric.items() if name not in options.types
    }
    for name, candidates in detect_sentinels(inferred).items():
        column = columns[name]
        for candidate in candidates:
            codes = join_names([f"{code:.10g}" for code in candidate.codes])
            has_sentinels |= candidate.is_sentinel
            if candidate.is_sentinel and not options.keep_sentinels:
                column.values = np.where(
                    np.isin(column.values, candidate.codes), np.nan, column.values
                )
                outcome = "read as missing; keep sentinel values if it is a measurement"
            else:
                outcome = "kept; list it as missing if it is a code"
            column.notes.append(f"{codes} lies far from the other values and was {outcome}")
    return has_sentinels


def _downcast_to_integers(values: Any) -> Any:
    """Convert floats to integers if that is lossless."""
    if is_float_array(values) and values[0].is_integer() and np.abs(values).max() < 2**53:
        integers = values.astype(np.int64)
        return integers if (integers == values).all() else values
    return values


def _collect_notes(columns: Mapping[str, ParsedColumn]) -> list[str]:
    """Return one sentence per distinct note, naming every column that has it."""
    names_by_note = defaultdict(list)
    for name, column in columns.items():
        for note in dict.fromkeys(column.notes):
            names_by_note[note].append(name)
    notes = [f"In {join_names(names)}, {note}." for note, names in names_by_note.items()]
    if (extra_count := len(notes) - _MAX_COLUMN_NOTES) > 1:
        notes[_MAX_COLUMN_NOTES:] = [f"There are {extra_count:,} more such notes on other columns."]
    return notes


def _collect_ambiguities(columns: Mapping[str, ParsedColumn]) -> dict[str, str]:
    ambiguities = {}
    for option in ("number_style", "date_order"):
        if names := [name for name, column in columns.items() if option in column.ambiguities]:
            others = f" (see also {join_names(names[1:])})" if len(names) > 1 else ""
            ambiguities[option] = f"In {names[0]}, {columns[names[0]].ambiguities[option]}{others}."
    return ambiguities
