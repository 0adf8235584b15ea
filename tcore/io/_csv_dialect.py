"""Detecting the separator and the quoting convention of delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import mode

from tcore.io._grid import PROFILE_ROW_COUNT, CellKind, Profile, classify_cell
from tcore.io._numbers import is_number
from tcore.io._options import SEPARATORS

_SEPARATOR_DECLARATION = re.compile(r'"?sep=([\t;|,])"?[\t;|,]*\s*$', re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    """How lines split into fields. A `separator` of None means a single column."""

    separator: str | None
    has_backslash_escapes: bool = False

    @property
    def delimiter(self) -> str:
        return self.separator or "\t"

    def split_lines(self, lines: Iterable[str], *, strict: bool = False) -> Iterator[list[str]]:
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        if self.has_backslash_escapes:
            lines = (line.replace('\\"', '""') for line in lines)
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=strict)


def detect_separator(lines: Sequence[str]) -> str | None:
    """Return the separator that gives the most rows one width, or None for a single column.

    The comma loses a tie, since it also occurs in numbers.

    >>> [detect_separator(lines) for lines in (["a;b", "1,5;2,5"], ["a b", "1  2"], ["a", "1,5"])]
    [';', ' ', None]
    """
    if declaration := _SEPARATOR_DECLARATION.match(lines[0]):
        return declaration[1]
    lines = [line for line in lines if line.strip()]
    text = "".join(lines)
    scores = {
        separator: _score_separator(lines, separator)
        for separator in SEPARATORS
        if separator != " " and separator in text
    }
    best = max(filter(scores.get, scores), key=scores.__getitem__, default=None)
    if best == "," and _is_decimal_comma_column(lines):
        best = None
    return " " if _is_whitespace_separated(lines, best) else best


def detect_backslash_escapes(lines: Sequence[str], separator: str | None, width: int) -> bool:
    r"""Return whether `lines`, which contain \", parse to `width` fields better as escapes."""

    def count_valid(dialect: Dialect) -> int:
        count = 0
        for line in lines:
            with suppress(csv.Error):
                count += len(next(dialect.split_lines([line], strict=True))) == width
        return count

    return count_valid(Dialect(separator, True)) > count_valid(Dialect(separator))


def _split_sample(lines: Sequence[str], separator: str | None) -> list[list[str]]:
    try:
        return list(Dialect(separator).split_lines(lines))
    except csv.Error:  # The wrong separator can turn a wide row into one oversized field.
        return []


def _score_separator(lines: Sequence[str], separator: str) -> int:
    """Count the rows that have the modal width, or return 0 if most rows are not split."""
    widths = list(map(len, _split_sample(lines, separator)))
    counts = Counter(width for width in widths if width > 1)
    if not counts:
        return 0
    width, count = counts.most_common(1)[0]
    later_widths = widths[len(widths) // 2 :]
    is_mostly_split = (
        2 * counts.total() >= len(widths)
        or 2 * later_widths.count(1) < len(later_widths)
        # Under a long preamble, a table still has most of the cells.
        or (count >= 3 and count * width > widths.count(1) / 2 and widths[-2:] == [width] * 2)
    )
    return count if is_mostly_split else 0


def _is_decimal_comma_column(lines: Sequence[str]) -> bool:
    name, *cells = (line.strip() for line in lines)
    return "," not in name and all(is_number(cell) for cell in cells if "," in cell)


def _is_whitespace_separated(lines: Sequence[str], alternative: str | None) -> bool:
    """Return whether whitespace gives no fewer value columns than `alternative`, and less text."""
    start = len(lines) // 2
    sample = lines[start : start + PROFILE_ROW_COUNT]
    if not any(" " in line for line in sample):
        return False
    if any(classify_cell(line.strip()) > CellKind.TEXT for line in sample):
        return False  # The space is part of a value, as in "5 kg" or a date with a time.
    rows = _split_sample(sample, " ")
    widths = list(map(len, rows))
    if not rows or 2 * widths.count(width := mode(widths)) <= len(rows):
        return False
    value_count = len(Profile.from_rows([row for row in rows if len(row) == width]).value_kinds)
    if alternative is None:
        # With one value column, "Room 12" could be a label, unless a header has as many fields.
        has_header = len(lines) > 1 and [width] == list(map(len, _split_sample(lines[:1], " ")))
        return value_count > 1 or (value_count == 1 and (has_header or '" ' in sample[0]))
    if any(alternative in cell and re.search(r"[^\W\deE]", cell) for row in rows for cell in row):
        return False  # As in "64,Soprano 1", where only `alternative` splits off the number.
    alternative_rows = [list(map(str.strip, row)) for row in _split_sample(sample, alternative)]
    rival_profile = Profile.from_rows(alternative_rows)
    rival_count = len(rival_profile.value_kinds)
    has_less_text = width - value_count < rival_profile.filled_count - rival_count
    return value_count >= max(rival_count, 2) and has_less_text
