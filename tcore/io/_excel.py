"""Excel and OpenDocument workbooks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from io import BytesIO
from itertools import chain, islice
from xml.parsers.expat import ExpatError
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from tcore.data import ReadMetadata, quote_text
from tcore.io._cells import RawColumn
from tcore.io._excel_extent import inspect_sheets
from tcore.io._formats import is_archive, translate_errors
from tcore.io._grid import MAX_PROFILE_COLUMNS, CellKind, Grid, classify_cell, crop_head
from tcore.io._header import HEAD_ROW_COUNT, TEXT_WEIGHT, detect_layout
from tcore.io._options import ReadOptions, check_shape
from tcore.utils import InputError, IntArray, check_choice, join_names

_CELLS_PER_BATCH = 200_000
_SAMPLE_ROW_COUNT = 40


def read_workbook(content: bytes, file_format: str, options: ReadOptions) -> Grid:
    with translate_errors("workbook", CalamineError, ExpatError):
        has_merged_cells = inspect_sheets(content, file_format)
        workbook = _open_workbook(content)
        worksheets = [s for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        names = tuple(sheet.name for sheet in worksheets)
        if options.sheet is None:
            candidates = [s.name for s in worksheets if s.visible == SheetVisibleEnum.Visible]
        else:
            check_choice("sheet", options.sheet, names)
            candidates = [options.sheet]
        sheets = [
            workbook.get_sheet_by_name(n, load_merged_cells=has_merged_cells) for n in candidates
        ]
    sheet = _select_sheet(sheets)
    check_shape(sheet.height, sheet.width)
    notes: tuple[str, ...] = ()
    ignored = {sheet.name, *(other.name for other in sheets if other.height == 0)}
    if others := [quote_text(name) for name in names if name not in ignored]:
        notes = (f"Read the sheet {quote_text(sheet.name)} and left out {join_names(others)}.",)

    top, left = sheet.start or (0, 0)
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    head_count = top + (options.header or 0) + min(HEAD_ROW_COUNT, _CELLS_PER_BATCH // sheet.width)
    first_rows = list(islice(rows, head_count))
    head = [list(map(_format_cell, row)) for row in first_rows]
    layout = detect_layout(head, top + sheet.height, options)
    columns = _build_columns(chain(first_rows[layout.skipped_count :], rows), sheet.width)
    notes += layout.notes
    if has_merged_cells and _fill_merged_cells(columns, sheet, layout.skipped_count, left):
        notes += ("Repeated each merged cell in all the rows that it spans.",)
    metadata = ReadMetadata(
        file_format, sheets=names, sheet=sheet.name, header=layout.header, head=crop_head(head)
    )
    row_numbers = layout.skipped_count + 1 + np.arange(len(columns[0]))
    return Grid(layout.names, columns, row_numbers, metadata, notes)


def _open_workbook(content: bytes) -> CalamineWorkbook:
    try:
        return CalamineWorkbook.from_filelike(BytesIO(content))
    except CalamineError:
        if not is_archive(content):
            raise
    # Unlike spreadsheets, calamine rejects an archive whose two copies of a timestamp differ.
    repacked = BytesIO()
    with ZipFile(BytesIO(content)) as source, ZipFile(repacked, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name))
    repacked.seek(0)
    return CalamineWorkbook.from_filelike(repacked)


def _select_sheet(sheets: Sequence[CalamineSheet]) -> CalamineSheet:
    """Return the first sheet with at least half the data of the largest, skipping a cover page."""
    if not (filled := [sheet for sheet in sheets if sheet.height]):
        subject = f"The sheet {quote_text(sheets[0].name)}" if len(sheets) == 1 else "Every sheet"
        raise InputError(f"{subject} is empty: choose another sheet or file.")
    sizes = {sheet: _estimate_size(sheet) if len(filled) > 1 else 1 for sheet in filled}
    return next(sheet for sheet, size in sizes.items() if 2 * size >= max(sizes.values()))


def _estimate_size(sheet: CalamineSheet) -> float:
    top = sheet.start[0] if sheet.start else 0
    rows = islice(sheet.iter_rows(), top, top + _SAMPLE_ROW_COUNT)
    cells = [_format_cell(cell) for row in rows for cell in row[:MAX_PROFILE_COLUMNS]]
    weights = [TEXT_WEIGHT if classify_cell(cell) is CellKind.TEXT else 1 for cell in cells if cell]
    return sheet.height * sheet.width * sum(weights) / max(len(cells), 1)


def _fill_merged_cells(
    columns: list[RawColumn], sheet: CalamineSheet, skipped_count: int, left: int
) -> bool:
    """Copy each vertically merged cell to all its rows, and return whether there was any."""
    sources: dict[int, IntArray] = defaultdict(lambda: np.arange(len(columns[0])))
    for (top, first), (bottom, last) in sheet.merged_cell_ranges:
        if skipped_count <= top < bottom and first == last and 0 <= first - left < len(columns):
            start = top - skipped_count
            sources[first - left][start : bottom - skipped_count + 1] = start
    for index, rows in sources.items():
        columns[index] = columns[index].select(rows)
    return bool(sources)


def _build_columns(rows: Iterator[Sequence[object]], width: int) -> list[RawColumn]:
    """Transpose the rows in batches, so that few Python objects exist at once."""
    parts: list[list[RawColumn]] = [[RawColumn.from_numbers(np.empty(0))] for _ in range(width)]
    while cells := list(chain.from_iterable(islice(rows, _CELLS_PER_BATCH // width))):
        for index, column_parts in enumerate(parts):
            column_parts.append(_build_column(cells[index::width]))
    columns = []
    for column_parts in parts:
        text = pa.chunked_array([chunk for part in column_parts for chunk in part.text.chunks])
        numbers = np.concatenate([np.asarray(part.numbers) for part in column_parts])
        columns.append(RawColumn(text, None if np.isnan(numbers).all() else numbers))
    return columns


def _build_column(cells: Sequence[object]) -> RawColumn:
    if set(map(type, cells)) <= {float, int}:
        return RawColumn.from_numbers(np.fromiter(cells, np.float64, len(cells)))
    numbers = [cell if type(cell) in (float, int) else np.nan for cell in cells]
    text = [None if type(cell) in (float, int) else _format_cell(cell) or None for cell in cells]
    return RawColumn(pa.chunked_array([text], pa.string()), np.array(numbers, np.float64))


def _format_cell(cell: object) -> str:
    """Format a cell so that it parses to the same value in any date order."""
    match cell:
        case str():
            return cell
        case float():
            return f"{cell:.15g}"
        case CellError():
            return cell.value
        case timedelta():
            minutes, seconds = divmod(round(cell.total_seconds(), 3), 60)
            return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return str(cell)
