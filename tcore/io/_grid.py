"""The untyped cells of a file, and the profile that tells records from other rows."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache
from itertools import islice, zip_longest
from math import isnan
from statistics import median_high
from typing import Self

import numpy as np

from tcore.data import ReadMetadata
from tcore.io._cells import MISSING_MARKERS, RawColumn, mask_digits, normalize_cell
from tcore.io._dates import is_date_or_time
from tcore.io._numbers import is_number
from tcore.utils import IntArray, join_names

type Row = Sequence[str]

# The layout of a table is inferred from this many columns.
MAX_PROFILE_COLUMNS = 60
PROFILE_ROW_COUNT = 25

_PREVIEW_ROW_COUNT, _PREVIEW_COLUMN_COUNT = 15, 12
# Runs of rows that are this long are faster to slice than to gather by index.
_MIN_MEAN_RUN_LENGTH = 1_000


class CellKind(IntEnum):
    MISSING = 0
    TEXT = 1
    NUMBER = 2
    DATE = 3


@dataclass(frozen=True)
class Profile:
    """The structure of a typical record.

    `value_kinds` has the columns of mostly numbers or mostly dates, by index. `filled_count` is the
    median number of non-empty cells, and `width` the median position of the last one.
    """

    value_kinds: Mapping[int, CellKind]
    filled_count: int
    width: int

    @classmethod
    def from_rows(cls, rows: Sequence[Row]) -> Self:
        """Profile normalized rows.

        >>> list(Profile.from_rows([["a", "1", "2020-01-31"], ["b", "NA"]]).value_kinds)
        [1, 2]
        """
        value_kinds = {}
        columns = zip_longest(*rows, fillvalue="")
        samples = (list(islice(filter(None, cells), PROFILE_ROW_COUNT)) for cells in columns)
        for index, counts in enumerate(map(Counter, classify_rows(samples))):
            kind = max(CellKind.NUMBER, CellKind.DATE, key=counts.__getitem__)
            if counts[kind] >= max(counts[CellKind.TEXT], 1):
                value_kinds[index] = kind
        rows = rows or [[]]
        filled_count = median_high(map(count_filled, rows))
        return cls(value_kinds, filled_count, median_high(map(get_width, rows)))

    def compare(self, row: Row) -> tuple[int, int]:
        """Count the cells in value columns that match their column's kind, and that do not."""
        return self.compare_kinds(list(map(classify_cell, row)))

    def compare_kinds(self, kinds: Sequence[CellKind]) -> tuple[int, int]:
        matches = [
            kinds[index] is expected
            for index, expected in self.value_kinds.items()
            if index < len(kinds) and kinds[index] is not CellKind.MISSING
        ]
        return sum(matches), len(matches) - sum(matches)

    def is_full(self, row: Row) -> bool:
        """Return whether `row` is wide enough to be a record or a header, unlike a title."""
        return 2 * count_filled(row) > self.filled_count or get_width(row) >= self.width


@dataclass(frozen=True)
class Grid:
    """The rows below the header.

    `row_numbers` has the file row of each, counting from 1. `short_rows` has the file rows that
    were padded to the table's width.
    """

    names: Sequence[str]
    columns: Sequence[RawColumn]
    row_numbers: IntArray
    metadata: ReadMetadata
    notes: tuple[str, ...] = ()
    short_rows: Sequence[int] = ()

    def __len__(self) -> int:
        return len(self.row_numbers)

    def get_rows(self, start: int, stop: int) -> list[Row]:
        """Return the first columns of a few rows as normalized text."""
        columns = []
        for column in self.columns[:MAX_PROFILE_COLUMNS]:
            text = column.text[start:stop].to_pylist()
            cells = [normalize_cell(cell) if cell else column.marker for cell in text]
            if column.numbers is not None:
                pairs = zip(cells, column.numbers[start:stop].tolist(), strict=True)
                cells = [cell if isnan(number) else f"{number:.15g}" for cell, number in pairs]
            columns.append(cells)
        return list(zip(*columns, strict=True))

    def format_rows(self, indices: IntArray) -> str:
        return format_row_numbers(self.row_numbers[indices].tolist())

    def drop_rows(self, indices: IntArray, reason: str | None = None) -> Self:
        """Remove the rows at sorted `indices`, with a note if there is a `reason`."""
        if len(indices) == 0:
            return self
        remaining = np.delete(np.arange(len(self)), indices)
        starts = np.flatnonzero(np.diff(remaining, prepend=-2) > 1)
        if 0 < len(starts) <= max(len(self) // _MIN_MEAN_RUN_LENGTH, 1):
            runs = [slice(run[0], run[-1] + 1) for run in np.split(remaining, starts[1:])]
            columns = [column.select_runs(runs) for column in self.columns]
        else:
            columns = [column.select(remaining) for column in self.columns]
        notes = (f"Left out {self.format_rows(indices)}, {reason}.",) if reason else ()
        return replace(
            self,
            columns=columns,
            row_numbers=self.row_numbers[remaining],
            notes=self.notes + notes,
        )

    def add_note(self, note: str) -> Self:
        return replace(self, notes=(*self.notes, note))


def classify_cell(cell: str) -> CellKind:
    if cell.lower() in MISSING_MARKERS:
        return CellKind.MISSING
    if is_number(cell):
        return CellKind.NUMBER
    return CellKind.DATE if is_date_or_time(cell) else CellKind.TEXT


def classify_rows(rows: Iterable[Row]) -> list[list[CellKind]]:
    """Classify every cell. Cells that differ only in their digits are classified once."""
    classify_shape = cache(classify_cell)
    return [list(map(classify_shape, mask_digits(row, masks_zero=True))) for row in rows]


def count_filled(row: Row) -> int:
    return len(row) - row.count("")


def get_width(row: Row) -> int:
    """Return the position, counting from 1, of the last non-empty cell."""
    if row and row[-1]:
        return len(row)
    return next((len(row) - offset for offset, cell in enumerate(reversed(row)) if cell), 0)


def crop_head(head: Sequence[Row]) -> tuple[tuple[str, ...], ...]:
    """Return the top left cells of a file as a rectangle, for `ReadMetadata.head`."""
    columns = zip_longest(*head[:_PREVIEW_ROW_COUNT], fillvalue="")
    return tuple(zip(*islice(columns, _PREVIEW_COLUMN_COUNT), strict=True))


def format_row_numbers(numbers: Sequence[int]) -> str:
    """Format row numbers for a message.

    >>> format_row_numbers([4]), format_row_numbers([4, 9]), format_row_numbers([4, 9, 12, 20])
    ('row 4', 'rows 4 and 9', 'rows 4, 9 and 2 more')
    """
    return f"row{'' if len(numbers) == 1 else 's'} {join_names(list(map(str, numbers)))}"


def make_unique_names(names: Sequence[str], count: int) -> tuple[list[str], tuple[str, ...]]:
    """Return `count` distinct single-line column names, and a note if any was a duplicate.

    >>> make_unique_names(["a", " a ", ""], 3)[0]
    ['a', 'a (2)', 'column 3']
    """
    normalized = [" ".join(normalize_cell(name).split()) for name in names[:count]]
    normalized += [""] * (count - len(normalized))
    reserved = set(normalized)
    last_suffixes: dict[str, int] = {}
    unique_names, renamed = [], []
    for position, original in enumerate(normalized, 1):
        name = stem = original or f"column {position}"
        if stem in last_suffixes or (not original and stem in reserved):
            while name in reserved:
                last_suffixes[stem] = last_suffixes.get(stem, 1) + 1
                name = f"{stem} ({last_suffixes[stem]})"
            renamed.append(name)
        elif original:
            last_suffixes[stem] = 1
        reserved.add(name)
        unique_names.append(name)
    notes = (f"Numbered repeated column names: {join_names(renamed)}.",) if renamed else ()
    return unique_names, notes
