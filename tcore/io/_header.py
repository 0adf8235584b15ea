"""Locating the table and its header in the first rows of a file.

The table is the largest block of consistently typed rows. Its header is the nearest row above that
has names where the block has numbers or dates.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, count, pairwise, takewhile, zip_longest

import numpy as np

from tcore.data import quote_text
from tcore.io._cells import normalize_cell, normalize_row
from tcore.io._grid import (
    MAX_PROFILE_COLUMNS,
    CellKind,
    Profile,
    Row,
    classify_cell,
    classify_rows,
    count_filled,
    format_row_numbers,
    get_width,
)
from tcore.io._options import ReadOptions
from tcore.utils import InputError

HEAD_ROW_COUNT = 200
# The weight of a text cell, relative to a number or a date, in the size of a block or a sheet.
TEXT_WEIGHT = 0.1

_MIN_RECORD_RUN = 5
_MIN_UNEVEN_SERIES_LENGTH = 9
_YEAR = re.compile(r"\b(?:(?:1[789]|20)\d\d|2100)\b")


@dataclass(frozen=True)
class Layout:
    """The position of a table. `header` counts rows from 1, and is 0 if there is none."""

    header: int
    skipped_count: int
    names: Row
    notes: tuple[str, ...] = ()


def detect_layout(head: Sequence[Row], row_count: int, options: ReadOptions) -> Layout:
    """Locate the table from the `head` of a file that has `row_count` rows."""
    rows, header = _index_filled_rows(head, set(options.exclude_rows)), options.header
    if not rows:
        raise InputError("The file has no cells: check that the right one was saved.")
    if header == 0:
        return Layout(0, 0, [])
    if header is not None and header not in rows:
        raise InputError(f"Row {header} is empty or excluded: choose another row as header.")
    kinds = dict(zip(rows, classify_rows(rows.values()), strict=True))
    if header is None:
        finder = _HeaderFinder(rows, kinds, _find_largest_block(kinds, row_count - len(head)))
        header_rows = finder.find_header_rows()
    else:
        finder = _HeaderFinder(rows, kinds, [n for n in rows if n > header] or [header])
        header_rows = [header]

    start = header_rows[0] if header_rows else finder.find_first_row()
    notes = _describe_skipped(rows, [n for n in rows if n < start], "above the table")
    if not header_rows:
        notes.append(f"Row {start} looks like data, not a header, so the columns were numbered.")
        return Layout(0, start - 1, [], tuple(notes))
    unit_rows = [] if options.keep_rows else finder.find_unit_rows(header_rows[-1])
    notes += _describe_skipped(rows, unit_rows, "below the header")
    names = head[start - 1]
    if len(header_rows) > 1:
        names = join_header_rows(names, head[start])
        notes.append(f"Joined {format_row_numbers(header_rows)} to make the column names.")
    return Layout(header_rows[-1], max(header_rows + unit_rows), names, tuple(notes))


def join_header_rows(upper: Row, lower: Row) -> list[str]:
    """Join two rows of names. An upper name extends to the next one, as in a merged cell.

    >>> join_header_rows(["shop", "2023", "", "2024", ""], ["", "units", "price", "units", "price"])
    ['shop', '2023 units', '2023 price', '2024 units', '2024 price']
    """
    names, group = [], ""
    pairs = zip_longest(map(normalize_cell, upper), map(normalize_cell, lower), fillvalue="")
    for upper_name, lower_name in pairs:
        group = (upper_name or group) if lower_name else ""
        names.append(f"{group} {lower_name}".strip() or upper_name)
    return names


def _index_filled_rows(head: Sequence[Row], excluded: set[int]) -> dict[int, Row]:
    """Map row numbers to normalized non-blank rows, without the empty columns at their left."""
    rows = {
        number: row
        for number, row in enumerate(head, 1)
        if number not in excluded and normalize_cell("".join(row))
    }
    first_filled = (next(compress(count(), map(normalize_cell, row))) for row in rows.values())
    left = min(first_filled, default=0)
    return {n: normalize_row(row[left : left + MAX_PROFILE_COLUMNS]) for n, row in rows.items()}


def _find_largest_block(row_kinds: dict[int, list[CellKind]], unread_count: int) -> list[int]:
    """Split the rows wherever text lies above values, and return the largest part."""
    width = max(map(len, row_kinds.values()))
    padded = b"".join(bytes(kinds).ljust(width, b"\0") for kinds in row_kinds.values())
    kinds = np.frombuffer(padded, np.uint8).reshape(-1, width)
    is_text, is_value = kinds == CellKind.TEXT, kinds > CellKind.TEXT
    transitions = (is_text[:-1] & is_value[1:]).sum(axis=1)
    continuations = (is_value[:-1] & is_value[1:]).sum(axis=1)
    starts = 1 + np.flatnonzero((transitions >= 2) & (continuations == 0))
    blocks = np.split(np.array(list(row_kinds)), starts)
    # Ignoring one text cell per row gives titles and comments no weight.
    weights = is_value.sum(axis=1) + TEXT_WEIGHT * (is_text.sum(axis=1) - is_text.any(axis=1))
    sizes = np.add.reduceat(weights, np.append(0, starts))
    if len(blocks[-1]) >= _MIN_RECORD_RUN:
        sizes[-1] *= 1 + unread_count / len(blocks[-1])
    return [int(number) for number in blocks[sizes.argmax()]]


def _describe_skipped(rows: dict[int, Row], numbers: list[int], location: str) -> list[str]:
    if not numbers:
        return []
    text = quote_text(" ".join(rows[numbers[0]]))
    return [f"Left out {format_row_numbers(numbers)}, {location}: {text}."]


def _count_distinct(row: Row) -> int:
    return len(set(row) - {""})


class _HeaderFinder:
    """Compares the rows of a file, by number, with the records of one block."""

    def __init__(
        self, rows: dict[int, Row], kinds: dict[int, list[CellKind]], block: list[int]
    ) -> None:
        self.rows, self.kinds = rows, kinds
        # Titles and footnotes are narrow, and a header is in the first half.
        counts = [count_filled(rows[number]) for number in block]
        typical_count = np.quantile(counts, 0.5, weights=np.add(counts, 1), method="inverted_cdf")
        wide = [n for n, filled in zip(block, counts, strict=True) if 2 * filled > typical_count]
        records = wide[len(wide) // 2 :] or block
        self.first_record = records[0]
        self.profile = Profile.from_rows([rows[number] for number in records])

    def find_header_rows(self) -> list[int]:
        """Return no row, the header row, or two adjacent rows that jointly name the columns."""
        if group := self._find_name_group():
            header = self._select_header(group)
        elif not self._is_header_like(header := self.find_first_row()):
            return []
        pairs = ([header - 1, header], [header, header + 1])
        return next((pair for pair in pairs if self._is_two_row_header(*pair)), [header])

    def find_first_row(self) -> int:
        """Return the first row that is as wide as the table."""
        if self.profile.value_kinds:
            return next(filter(self._fits_table, self.rows), self.first_record)
        return next(n for n, row in self.rows.items() if get_width(row) >= self.profile.width)

    def find_unit_rows(self, header: int) -> list[int]:
        """Return up to two rows below `header` that have text in the value columns."""
        return list(takewhile(self._is_unit_row, (header + 1, header + 2)))

    def _find_name_group(self) -> list[int]:
        """Return the nearest adjacent rows of names above the block, ignoring outlying records."""
        groups: list[list[int]] = []
        for number in takewhile(lambda number: number < self.first_record, self.rows):
            is_wide = 2 * count_filled(self.rows[number]) >= self.profile.filled_count
            if is_wide and self._is_name_row(number) and self._fits_table(number):
                if groups and groups[-1][-1] == number - 1:
                    groups[-1].append(number)
                else:
                    groups.append([number])
        while groups:
            group = groups.pop()
            earlier_rows = [self.rows[number] for earlier in groups for number in earlier]
            is_repeated = self.rows[self._select_header(group)] in earlier_rows
            if not is_repeated and not self._is_inside_table(group, groups[0] if groups else None):
                return group
        return []

    def _is_inside_table(self, group: list[int], first_group: list[int] | None) -> bool:
        """Return whether `group` is better explained as records with text in place of values."""
        top = first_group[-1] if first_group else 0
        above = [row for number, row in self.rows.items() if top < number < group[0]]
        record_count = sum(map(self._is_record, above))
        if 2 * record_count <= len(above):
            return False
        name_count = max(map(self._count_new_names, group))
        if first_group is None or group[0] - 1 not in self.rows:
            return name_count == 0 or (name_count == 1 and record_count >= _MIN_RECORD_RUN)
        return name_count < 3 and not self.rows[top][0].endswith(":")

    def _count_new_names(self, number: int) -> int:
        """Count the distinct cells in value columns, or 0 if any cell recurs below."""
        return 0 if self._count_recurring(number) else _count_distinct(self._get_values(number))

    def _select_header(self, group: list[int]) -> int:
        """Choose the row that names the most columns. Units and group names have duplicates."""
        # A row of names above a row with values is metadata, if more names follow.
        metadata = [number for number in group[1:-1] if self._has_measurement(number)]

        def score_row(number: int) -> tuple[bool, int, bool, int]:
            row = self.rows[number]
            is_remark = row[0].startswith("#") or row[0].endswith(":")
            follows_metadata = number > max(metadata, default=0)
            return follows_metadata, _count_distinct(row), not is_remark, -number

        return max(group, key=score_row)

    def _fits_table(self, number: int) -> bool:
        """Return whether a row can be a header or a record, unlike a title or settings."""
        row = self.rows[number]
        is_misaligned = abs(get_width(row) - self.profile.width) > 1
        is_settings = (
            is_misaligned and self.profile.compare(row)[1] and self._has_measurement(number)
        )
        return self.profile.is_full(row) and not is_settings

    def _has_measurement(self, number: int) -> bool:
        cells = (cell for cell in self.rows[number] if not _YEAR.fullmatch(cell))
        return any(classify_cell(cell) is CellKind.NUMBER for cell in cells)

    def _is_record(self, row: Row) -> bool:
        match_count, mismatch_count = self.profile.compare(row)
        return match_count > mismatch_count and self.profile.is_full(row)

    def _is_name_row(self, number: int) -> bool:
        match_count, mismatch_count = self.profile.compare_kinds(self.kinds[number])
        return mismatch_count > match_count or self._is_year_header(number)

    def _is_header_like(self, number: int) -> bool:
        """Apply the weaker tests that suffice for the first row of a table."""
        row = self.rows[number]
        if not self.profile.value_kinds:
            return 2 * self._count_recurring(number) <= count_filled(row)
        match_count, mismatch_count = self.profile.compare(row)
        if mismatch_count > 0:
            return (
                mismatch_count >= match_count
                or not self._has_measurement(number)
                or self._is_series(number)
            )
        return (
            self._is_series(number)
            and 2 * self._count_recurring(number) < len(self.profile.value_kinds)
            and not any(map(self._is_series, self._get_next_rows(number)))
        )

    def _is_unit_row(self, number: int) -> bool:
        if (row := self.rows.get(number)) is None:
            return False
        if not any(map(classify_cell, row)):
            return "-" in row
        return self._is_name_row(number) and not self._count_recurring(number)

    def _is_two_row_header(self, upper: int, lower: int) -> bool:
        if upper not in self.rows or lower not in self.rows or lower == max(self.rows):
            return False
        has_years = self._has_only_years(lower) and not self._count_recurring(lower)
        if not (has_years or self._is_name_row(lower)):
            return False
        rows = self.rows[upper][: self.profile.width], self.rows[lower][: self.profile.width]
        # The first column is often unnamed, so a title above it is not evidence.
        joined_count, *counts = (_count_distinct(r[1:]) for r in (join_header_rows(*rows), *rows))
        is_complete = joined_count + 1 >= self.profile.filled_count
        return any(rows[0][1:]) and joined_count > max(counts) and is_complete

    def _is_year_header(self, number: int) -> bool:
        """Return whether the row ends in monotone years, and the rows below do not."""
        if not _YEAR.search(" ".join(self.rows[number])):
            return False
        numbers = [cell for cell in self._get_values(number) if cell[0].isdecimal()]
        if len(numbers) < 2 or not all(map(_YEAR.fullmatch, numbers)):
            return False
        is_monotone = numbers in (sorted(set(numbers)), sorted(set(numbers), reverse=True))
        return is_monotone and not any(map(self._has_only_years, self._get_next_rows(number)))

    def _is_series(self, number: int) -> bool:
        """Return whether the row is an index such as 0, 1, 2, or an axis such as wavelengths."""
        cells = [cell for cell in self._get_values(number) if classify_cell(cell) > CellKind.TEXT]
        if len(cells) < 2 or not all(cell.replace(".", "", 1).isdecimal() for cell in cells):
            return False
        steps = np.array([float(after) - float(before) for before, after in pairwise(cells)])
        is_even = len(steps) > 1 and np.allclose(steps, steps[0])
        is_long = len(cells) >= _MIN_UNEVEN_SERIES_LENGTH
        return bool(steps.min() > 0 and (is_even or is_long or cells == ["0", "1"]))

    def _has_only_years(self, number: int) -> bool:
        cells = self._get_values(number)
        return bool(cells) and all(map(_YEAR.fullmatch, cells))

    def _get_values(self, number: int) -> list[str]:
        """Return the non-empty cells of a row that lie in value columns."""
        kinds = self.profile.value_kinds
        return [cell for index, cell in enumerate(self.rows[number]) if cell and index in kinds]

    def _get_next_rows(self, number: int) -> list[int]:
        return [later for later in self.rows if later > number][:3]

    def _count_recurring(self, number: int) -> int:
        """Count the cells of a row that recur in their column, other than in a repeated header."""
        row = self.rows[number]
        below = [
            other
            for later, other in self.rows.items()
            if later > number and (other != row or not self.profile.value_kinds)
        ]
        columns = zip_longest(*below, fillvalue="")
        return sum(cell in column for cell, column in zip(row, columns, strict=False) if cell)
