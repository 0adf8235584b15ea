"""Summaries of a table, and CSV export."""

from collections import Counter

import pandas as pd

from tcore.data._table import ColumnType, Table, get_declared_type
from tcore.utils import format_count

_MAX_QUOTE_LENGTH = 40
_MAX_LISTED_LABELS = 4
# A spreadsheet evaluates a cell that starts with one of these, even after whitespace.
_FORMULA_PREFIX = r"^(\s*[=+\-@])"
_TYPE_ADJECTIVES = {
    ColumnType.NUMBER: "numeric",
    ColumnType.DATE: "date",
    ColumnType.CATEGORY: "categorical",
    ColumnType.TEXT: "text",
}
_FORMAT_TITLES = {
    "utf-8": "UTF-8 text",
    "utf-16": "UTF-16 text",
    "cp1252": "Windows-1252 text",
    "parquet": "Parquet",
    "json": "JSON",
    "dta": "Stata",
    "sav": "SPSS",
    "sas7bdat": "SAS",
    "xpt": "SAS transport",
}


def quote_text(text: str) -> str:
    """Quote a cell for a message, on one line and truncated."""
    line = " ".join(text[: 10 * _MAX_QUOTE_LENGTH].split())
    return f"“{line}”" if len(line) <= _MAX_QUOTE_LENGTH else f"“{line[: _MAX_QUOTE_LENGTH - 1]}…”"


def summarize_table(table: Table) -> str:
    """Describe the table's shape, column types and file format in one sentence.

    >>> summarize_table(Table.from_arrays({"x": [1, 2, 3], "y": [*"aab"]}))
    '3 rows and 2 columns (1 numeric, 1 categorical).'
    """
    counts = Counter(table.types.values())
    types = ", ".join(
        f"{counts[kind]:,} {name}" for kind, name in _TYPE_ADJECTIVES.items() if counts[kind]
    )
    row_count, column_count = table.frame.shape
    summary = f"{format_count(row_count, 'row')} and {format_count(column_count, 'column')}"
    summary += f" ({types})"
    if matrix := table.matrix:
        summary += f", with a {matrix.shape[0]} × {matrix.shape[1]} matrix in each row"
    if metadata := table.detected:
        key = metadata.encoding if metadata.format == "text" else metadata.format
        summary += f", read as {_FORMAT_TITLES.get(str(key), key)}"
    return f"{summary}."


def summarize_columns(table: Table) -> pd.DataFrame:
    """Tabulate each column's type, missing count, and range or first labels.

    >>> summarize_columns(Table.from_arrays({"x": [1, None, 3], "y": [*"aab"]}))
      column      type  missing               values
    0      x    number        1               1 to 3
    1      y  category        0  2 classes: “a”, “b”
    """
    frame = table.frame
    numbers = frame.select_dtypes("number", exclude="timedelta")
    bounds = zip(numbers.columns, numbers.min(), numbers.max(), strict=True)
    ranges = {name: f"{low:.10g} to {high:.10g}" for name, low, high in bounds}
    return pd.DataFrame(
        {
            "column": frame.columns,
            "type": [kind.value for kind in table.types.values()],
            "missing": len(frame) - frame.count().to_numpy(),
            "values": [
                ranges.get(name) or _describe_values(frame[name], kind)
                for name, kind in table.types.items()
            ],
        }
    )


def export_csv(frame: pd.DataFrame) -> bytes:
    """Serialize `frame` without its index, escaping text that a spreadsheet would evaluate.

    The byte-order mark makes Excel decode the file as UTF-8.

    >>> export_csv(pd.DataFrame({"=a": ["@b"], "c": [-1]})).decode("utf-8-sig").split()
    ["'=a,c", "'@b,-1"]
    """
    escaped = frame.copy(deep=False)
    for index, dtype in enumerate(frame.dtypes):
        if get_declared_type(dtype) not in (ColumnType.NUMBER, ColumnType.DATE):
            escaped.isetitem(index, _escape_formulas(frame.iloc[:, index]))
    escaped.columns = _escape_formulas(pd.Series(frame.columns, dtype=object))
    return str(escaped.to_csv(index=False, lineterminator="\r\n")).encode("utf-8-sig")


def _describe_values(column: pd.Series, column_type: ColumnType) -> str:
    if column_type is ColumnType.CATEGORY:
        labels = column.dtype.categories
        noun = "class" if len(labels) == 1 else "classes"
        order = "ordered " if column.dtype.ordered else ""
        return f"{len(labels):,} {order}{noun}: {_list_labels(labels)}"
    if column_type is ColumnType.TEXT:
        return _list_labels(column.dropna().array)
    return f"{column.min()} to {column.max()}".replace(" 00:00:00", "")


def _list_labels(labels: pd.Index) -> str:
    listed = [quote_text(str(label)) for label in labels[:_MAX_LISTED_LABELS]]
    return ", ".join([*listed, "…"] if len(labels) > _MAX_LISTED_LABELS else listed)


def _escape_formulas(cells: pd.Series) -> pd.Series:
    cells = cells.astype(object)
    is_text = cells.map(lambda cell: isinstance(cell, str)).astype(bool)
    escaped = cells.astype("string").str.replace(_FORMULA_PREFIX, r"'\1", regex=True)
    return cells.mask(is_text, escaped)
