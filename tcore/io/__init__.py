"""Reading files into tables."""

from tcore.io._options import (
    DATE_ORDERS,
    MAX_COLUMNS,
    MAX_FILE_BYTES,
    MAX_HEADER_ROW,
    MAX_ROWS,
    NUMBER_STYLES,
    SEPARATORS,
    format_row_ranges,
    parse_row_ranges,
)

# Loaded on first use, so that `tcore --help` and pages on built-in data do not import the parsers.
lazy from tcore.io._reader import read_table

__all__ = [
    "DATE_ORDERS",
    "MAX_COLUMNS",
    "MAX_FILE_BYTES",
    "MAX_HEADER_ROW",
    "MAX_ROWS",
    "NUMBER_STYLES",
    "SEPARATORS",
    "format_row_ranges",
    "parse_row_ranges",
    "read_table",
]
