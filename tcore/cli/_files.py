"""The FILE argument, the options for reading it, and the selection of its columns by name."""

import re
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import click

from tcore.cli._output import show_elapsed_time
from tcore.utils import InputError, check_column
lazy from tcore.core import Variable, as_variable
lazy from tcore.data import ColumnType, Table
lazy from tcore.io import parse_row_ranges, read_table


def _parse_shape(
    context: click.Context, option: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d{1,9})[x×,](\d{1,9})", text.strip().lower())):
        raise click.BadParameter(f"write it as 28x28, not {text!r}.")
    return int(match[1]), int(match[2])


def _parse_types(
    context: click.Context, option: click.Parameter, texts: Sequence[str]
) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise click.BadParameter(f"write it as COLUMN=category, not {text!r}.")
    return dict(text.rsplit("=", 1) for text in texts)


def _parse_rows(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> list[int]:
    try:
        return parse_row_ranges(",".join(texts))
    except InputError as error:
        raise click.BadParameter(str(error)) from None


# Keyed by the parameter of `read_table` that each option sets.
_READ_OPTIONS = {
    "sheet": click.option("--sheet", metavar="NAME", help="The workbook's sheet to read."),
    "header": click.option(
        "--header", type=int, metavar="ROW", help="The row of column names, from 1; 0 for none."
    ),
    "separator": click.option(
        "--separator", metavar="NAME", help="comma, semicolon, tab, bar or space."
    ),
    "encoding": click.option(
        "--encoding", metavar="NAME", help="The text encoding, such as cp1250 or shift_jis."
    ),
    "number_style": click.option(
        "--number-style", metavar="MARK", help="The decimal mark: point or comma."
    ),
    "date_order": click.option(
        "--date-order", metavar="ORDER", help="day-first, month-first or year-first."
    ),
    "missing": click.option(
        "--missing", multiple=True, metavar="TEXT", help="Another marker of a missing value."
    ),
    "types": click.option(
        "--type",
        "types",
        multiple=True,
        callback=_parse_types,
        metavar="COL=TYPE",
        help="Read a column as number, date, category or text.",
    ),
    "exclude_rows": click.option(
        "--exclude-rows",
        multiple=True,
        callback=_parse_rows,
        metavar="ROWS",
        help="Rows of the file to leave out, from 1, such as 7,41-43.",
    ),
    "keep_rows": click.option(
        "--keep-rows", is_flag=True, help="Keep rows that look like units, totals or remarks."
    ),
    "keep_sentinels": click.option(
        "--keep-sentinels", is_flag=True, help="Keep numbers, such as -999, that look like codes."
    ),
    "matrix_shape": click.option(
        "--matrix-shape",
        callback=_parse_shape,
        metavar="PxQ",
        help="Take numbered columns such as px1, px2, … as one matrix, named px.",
    ),
}


def add_table_argument(command: Callable[..., None]) -> Callable[..., None]:
    """Add a FILE argument and its read options to `command`, which receives `file` and `table`."""

    @wraps(command)
    def run_with_table(file: Path, **arguments: Any) -> None:
        options = {name: arguments.pop(name) for name in _READ_OPTIONS}
        source = sys.stdin.buffer if str(file) == "-" else file
        with show_elapsed_time("Reading"):
            table = read_table(source, name=file.name, **options)
        command(file=file, table=table, **arguments)

    decorated: Callable[..., None] = run_with_table
    for option in reversed(_READ_OPTIONS.values()):
        decorated = option(decorated)
    path_type = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
    return click.argument("file", type=path_type)(decorated)


def select_variable(table: Table, names: Sequence[str]) -> Variable:
    """Return the named columns as one variable, or the table's matrix if it is named."""
    matrix, names = table.matrix, list(dict.fromkeys(names))
    if matrix and matrix.name in names:
        if len(names) > 1:
            raise InputError(
                f"The matrix {matrix.name} must stand alone: name no column beside it."
            )
        return as_variable(matrix.stack(table.frame), matrix.name)
    for name in names:
        check_column(name, [*([matrix.name] if matrix else []), *table.types])
        if table.types[name] is ColumnType.TEXT:
            raise InputError(
                f"{name} was read as text, such as names or remarks: pick another column, or "
                "give it a type with --type."
            )
    return as_variable(table.frame[names], names[0])
