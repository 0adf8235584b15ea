"""The options and size limits of `read_table`."""

import codecs
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from tcore.utils import InputError, check_choice, check_integer
lazy from tcore.data import ColumnType

SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
NUMBER_STYLES = {"point": "1,234.5", "comma": "1.234,5"}
DATE_ORDERS = {"day-first": "31/12/2020", "month-first": "12/31/2020", "year-first": "20/12/31"}

MAX_FILE_BYTES = 200 * 2**20
MAX_UNPACKED_BYTES = 2**30
MAX_ROWS = 5_000_000
MAX_COLUMNS = 10_000
MAX_HEADER_ROW = 1_000
MAX_EXCLUDED_ROWS = 10_000

_BYTES_PER_NUMBER = 8
_ROW_RANGE = re.compile(r"(\d{1,9})(?:[-–](\d{1,9}))?")


@dataclass
class ReadOptions:
    """The validated arguments of `read_table`. None means that the setting is detected."""

    sheet: str | None = None
    header: int | None = None
    separator: str | None = None
    encoding: str | None = None
    number_style: str | None = None
    date_order: str | None = None
    missing: Sequence[str] = ()
    types: Mapping[str, str] = field(default_factory=dict)
    exclude_rows: Sequence[int] = ()
    keep_rows: bool = False
    keep_sentinels: bool = False

    def __post_init__(self) -> None:
        if self.header is not None:
            self.header = check_integer("header", self.header, 0, MAX_HEADER_ROW)
        if self.separator is not None and self.separator not in SEPARATORS:
            check_choice("separator", self.separator, SEPARATORS.values())
            self.separator = {name: mark for mark, name in SEPARATORS.items()}[self.separator]
        if self.encoding is not None:
            self.encoding = normalize_encoding(self.encoding)
        if self.number_style is not None:
            check_choice("number_style", self.number_style, NUMBER_STYLES)
        if self.date_order is not None:
            check_choice("date_order", self.date_order, DATE_ORDERS)
        for name, column_type in self.types.items():
            check_choice(f"types[{name!r}]", column_type, list(ColumnType))
        self.missing = [str(marker) for marker in _as_iterable(self.missing)]
        self.exclude_rows = [
            check_integer("Each element of exclude_rows", number, 1, MAX_ROWS + MAX_HEADER_ROW)
            for number in _as_iterable(self.exclude_rows)
        ]


def normalize_encoding(encoding: str) -> str:
    """Return Python's canonical name for a text encoding."""
    try:
        "".encode(encoding)  # Rejects codecs such as "hex", which are not text encodings.
    except LookupError, TypeError, ValueError:
        raise InputError(
            f"encoding must name a text encoding such as 'utf-8', 'cp1252' or 'shift_jis', "
            f"not {encoding!r}."
        ) from None
    return codecs.lookup(encoding).name


def parse_row_ranges(text: str) -> list[int]:
    """Parse row numbers and inclusive ranges.

    >>> parse_row_ranges("2, 5-7")
    [2, 5, 6, 7]
    """
    numbers: set[int] = set()
    for part in filter(None, re.split(r"[\s,;]+", re.sub(r"\s*([-–])\s*", r"\1", text))):
        match = _ROW_RANGE.fullmatch(part)
        rows = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not rows:
            raise InputError(f"Rows must be numbers or ranges such as 2, 5-7, not {part!r}.")
        if len(numbers) + len(rows) > MAX_EXCLUDED_ROWS:
            raise InputError(f"At most {MAX_EXCLUDED_ROWS:,} rows can be listed, not {text!r}.")
        numbers.update(rows)
    return sorted(numbers)


def format_row_ranges(numbers: Iterable[int]) -> str:
    """Format row numbers for `parse_row_ranges`.

    >>> format_row_ranges([2, 5, 6, 7])
    '2, 5-7'
    """
    parts = []
    for _, run in groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0]):
        first, *others = (number for _, number in run)
        parts.append(f"{first}-{others[-1]}" if others else str(first))
    return ", ".join(parts)


def check_file_size(byte_count: int) -> None:
    if byte_count > MAX_FILE_BYTES:
        raise InputError(
            f"The file is over the limit of {MAX_FILE_BYTES / 2**20:,.0f} MB: "
            "save fewer rows or columns, or save it as Parquet."
        )


def check_unpacked_size(byte_count: int) -> None:
    if byte_count > MAX_UNPACKED_BYTES:
        raise InputError(
            f"The file unpacks to {byte_count / 2**30:,.1f} GB, over the limit of "
            f"{MAX_UNPACKED_BYTES / 2**30:g} GB: save fewer rows or columns."
        )


def check_shape(row_count: int, column_count: int) -> None:
    for count, limit, noun in (row_count, MAX_ROWS, "rows"), (column_count, MAX_COLUMNS, "columns"):
        if count > limit:
            raise InputError(
                f"The table has {count:,} {noun}, over the limit of {limit:,}: save fewer {noun}."
            )
    check_unpacked_size(row_count * column_count * _BYTES_PER_NUMBER)


def _as_iterable(value: object) -> Iterable[object]:
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
