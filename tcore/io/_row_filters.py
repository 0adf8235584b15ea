"""Removing rows whose structure is not that of a record: blanks, headers and footers."""

import re

import numpy as np
import pyarrow.compute as pc

from tcore.data import quote_text
from tcore.io._cells import normalize_cell, to_mask, trim_cells
from tcore.io._grid import (
    PROFILE_ROW_COUNT,
    CellKind,
    Grid,
    Profile,
    Row,
    classify_cell,
    count_filled,
)
from tcore.io._options import SEPARATORS
from tcore.utils import IntArray, format_count

_REMARK_PREFIX = re.compile(r"(?i)[*†‡#©]+ |[\[(]\w[\])] |(source|note)[^:]{0,4}:|[^:]+:$")
_MAX_FOOTER_ROWS = 200
_MAX_TABLE_BREAKS = 50


def drop_blank_rows(grid: Grid) -> Grid:
    """Remove blank rows, with a note on those that precede a record."""
    # A column without text is the fastest to search.
    first, *others = sorted(grid.columns, key=lambda column: column.has_text)
    indices = np.flatnonzero(first.find_empty())
    for column in others:
        if len(indices) == 0:
            return grid
        indices = indices[column.select(indices).find_empty()]
    inner_count = int((indices != np.arange(len(grid) - len(indices), len(grid))).sum())
    grid = grid.drop_rows(indices)
    return (
        grid.add_note(f"Left out {format_count(inner_count, 'blank row')}.")
        if inner_count
        else grid
    )


def drop_non_records(grid: Grid) -> Grid:
    """Remove later tables, repeated headers and the footer from a grid without blank rows."""
    top_rows = grid.get_rows(0, PROFILE_ROW_COUNT)
    max_filled_count = max(map(count_filled, top_rows), default=0)
    top_rows = [row for row in top_rows if 2 * count_filled(row) > max_filled_count]
    profile = Profile.from_rows(top_rows)
    grid = _drop_repeated_headers(_drop_later_tables(grid, profile))
    return _drop_footer(grid, profile)


def check_unsplit_rows(grid: Grid) -> Grid:
    """Add a note if each row is one quoted cell, as when Excel expected another separator."""
    cells = (
        [row[0] for row in grid.get_rows(0, PROFILE_ROW_COUNT)] if len(grid.columns) == 1 else []
    )
    if not cells or any(classify_cell(cell) is not CellKind.TEXT for cell in cells):
        return grid
    for separator, name in SEPARATORS.items():
        rows = [cell.split(separator.strip(" ") or None) for cell in cells]
        if len(set(map(len, rows))) == 1 and len(Profile.from_rows(rows).value_kinds) > 1:
            return grid.add_note(
                f"The table has one column, whose cells hold {len(rows[0])} values between "
                f"{name}s: split them with Text to Columns in a spreadsheet, and save again."
            )
    return grid


def _drop_later_tables(grid: Grid, profile: Profile) -> Grid:
    """Truncate where a blank row, and perhaps a title, is followed by a different header."""
    if len(grid) == 0 or grid.row_numbers[-1] - grid.row_numbers[0] < len(grid):
        return grid
    starts = 1 + np.flatnonzero(np.diff(grid.row_numbers) > 1)
    if len(starts) > min(_MAX_TABLE_BREAKS, len(grid) // 3):
        return grid
    names = set(map(normalize_cell, grid.names))
    for start in starts.tolist():
        row = next((row for row in grid.get_rows(start, start + 3) if count_filled(row) > 1), [])
        cells = list(filter(None, row))
        match_count, mismatch_count = profile.compare(row)
        is_header = mismatch_count > 1 and match_count == 0 and len(set(cells)) == len(cells)
        if is_header and not names.issuperset(cells) and not _REMARK_PREFIX.match(cells[0]):
            return grid.drop_rows(np.arange(start, len(grid))).add_note(
                f"Left out all from row {grid.row_numbers[start]} on, a second table: "
                f"{quote_text(' '.join(cells))}."
            )
    return grid


def _drop_repeated_headers(grid: Grid) -> Grid:
    names = list(map(normalize_cell, grid.names))
    pairs = [
        (name, column)
        for name, column in zip(names, grid.columns, strict=False)
        if classify_cell(name) is CellKind.TEXT
    ]
    if len(names) < 2 or not pairs or not all(column.has_text for _, column in pairs):
        return grid
    indices: IntArray = np.arange(len(grid))
    for name, column in pairs:
        cells = column.text if len(indices) == len(grid) else column.text.take(indices)
        indices = indices[to_mask(pc.equal(trim_cells(cells), name))]
        if len(indices) == 0:
            return grid
    if len(pairs) == 1:  # One equal label is weak evidence, so compare the numeric names too.
        rows = (grid.get_rows(index, index + 1)[0] for index in indices[:_MAX_TABLE_BREAKS])
        if not all(cell == name for row in rows for cell, name in zip(row, names, strict=False)):
            return grid
    return grid.drop_rows(indices, "where the header is repeated")


def _drop_footer(grid: Grid, profile: Profile) -> Grid:
    """Remove the remarks that follow the last complete record."""
    rows: dict[int, Row] = {}
    for index in reversed(range(max(1, len(grid) - _MAX_FOOTER_ROWS), len(grid))):
        [row] = grid.get_rows(index, index + 1)
        match_count, mismatch_count = profile.compare(row)
        if match_count >= mismatch_count and count_filled(row) >= profile.filled_count:
            break
        rows[index] = row
    if not rows:
        return grid
    records = grid.get_rows(max(0, min(rows) - _MAX_FOOTER_ROWS), min(rows))
    known_cells = [set(column) - {""} for column in zip(*records, strict=True)]

    start, has_partial_records = len(grid), False
    for index, row in rows.items():
        match_count, mismatch_count = profile.compare(row)
        filled_count, first_cell = count_filled(row), next(filter(None, row), "")
        follows_blank = grid.row_numbers[index] - grid.row_numbers[index - 1] > 1
        is_sparse = 2 * filled_count <= profile.filled_count
        is_known = any(cell in cells for cell, cells in zip(row, known_cells, strict=True))
        is_prose = match_count == 0 and not is_known
        if follows_blank:
            is_remark = is_prose and (is_sparse or mismatch_count > 0)
        else:
            # In two columns, a lone label is a record with a missing value.
            is_irregular = is_sparse and profile.filled_count + mismatch_count > 2
            is_remark = (
                is_prose and not has_partial_records and (is_irregular or mismatch_count > 1)
            )
        if is_remark or (_REMARK_PREFIX.match(first_cell) and not (is_known and match_count)):
            start = index
        elif match_count > mismatch_count and not is_sparse:
            break
        else:
            has_partial_records |= match_count > 0
    if start == len(grid):
        return grid
    noun = "a remark" if start == len(grid) - 1 else "remarks"
    reason = f"{noun} below the table: {quote_text(' '.join(rows[start]))}"
    return grid.drop_rows(np.arange(start, len(grid)), reason)
