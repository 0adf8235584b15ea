"""Widgets for the `read_table` options of the user's upload.

Each widget is set from the options in effect on every run, so a refused change reverts. None is a
link parameter, since a link cannot carry the file.
"""

from collections.abc import Callable, Mapping
from math import isqrt
from typing import Any

import streamlit as st

from tcore.data import ColumnType, ReadMetadata, Table, group_numbered_names
from tcore.io import (
    DATE_ORDERS,
    MAX_COLUMNS,
    MAX_HEADER_ROW,
    NUMBER_STYLES,
    SEPARATORS,
    format_row_ranges,
    parse_row_ranges,
)
from tcore.ui import state, text
from tcore.ui.upload import Upload, get_upload, load_upload
from tcore.utils import InputError

PASTED_FILE_NAME = "pasted.tsv"

_MAX_PASTED_CHARACTERS = 5_000_000
_ROW_ERROR_KEY = "reading-exclude_rows-error"
_MATRIX_OPTIONS = ("matrix_shape", "matrix_columns")
# Changing a key can rename the columns, and invalidates the options listed with it.
_DEPENDENT_OPTIONS = {
    "sheet": ("header", "exclude_rows", *_MATRIX_OPTIONS),
    "separator": _MATRIX_OPTIONS,
    "header": _MATRIX_OPTIONS,
    "encoding": _MATRIX_OPTIONS,
    "exclude_rows": (),
}
_CHOICES = {
    "separator": {mark: name.capitalize() for mark, name in SEPARATORS.items()},
    "number_style": {style: f"Decimal {style}: {form}" for style, form in NUMBER_STYLES.items()},
    "date_order": {
        order: f"{order.replace('-', ' ').capitalize()}: {form}"
        for order, form in DATE_ORDERS.items()
    },
    "encoding": {
        "utf-8": "Unicode (UTF-8)",
        "utf-16": "Unicode (UTF-16)",
        "cp1252": "Western (Windows-1252)",
        "mac-roman": "Western (Mac)",
        "cp850": "Western (DOS)",
        "cp1250": "Central European",
        "cp1257": "Baltic",
        "cp1251": "Cyrillic",
        "cp1253": "Greek",
        "cp1254": "Turkish",
        "cp1255": "Hebrew",
        "cp1256": "Arabic",
        "cp874": "Thai",
        "cp1258": "Vietnamese",
        "gb18030": "Chinese, simplified (GBK)",
        "cp950": "Chinese, traditional (Big5)",
        "cp932": "Japanese (Shift-JIS)",
        "cp949": "Korean",
    },
}
_SELECTBOXES = {
    "separator": ("Separator", "The character between the cells of a row."),
    "encoding": ("Encoding", "Change this if names or labels are garbled."),
    "number_style": ("Number style", "The decimal mark of the numbers that are stored as text."),
    "date_order": ("Date order", "How to read a date such as 03/04/2020."),
}


def render_paste_form() -> None:
    """Show a box that takes cells copied from a spreadsheet."""

    def load_pasted_text() -> None:
        if load_upload(PASTED_FILE_NAME, st.session_state["pasted"].encode(), {}):
            st.session_state["pasted"] = ""

    with (
        st.expander("Or paste cells from a spreadsheet", type="compact"),
        st.form("paste", border=False),
    ):
        st.text_area(
            "Cells, with the row of names",
            key="pasted",
            max_chars=_MAX_PASTED_CHARACTERS,
            help="Select the cells in your spreadsheet, copy them, and paste them here.",
        )
        st.form_submit_button("Use these cells", on_click=load_pasted_text, type="primary")


def render_file_options(upload: Upload, metadata: ReadMetadata) -> None:
    """Show the options for the whole file that apply to its format."""
    if len(metadata.sheets) > 1:
        sheets = {name: name for name in metadata.sheets}
        _render_selectbox(upload, "sheet", sheets, "Sheet", "The sheet that holds the table.")
    if metadata.header is not None:
        st.number_input(
            "Header row",
            0,
            MAX_HEADER_ROW,
            help="The row with the column names, counting from 1. Choose 0 if there is none.",
            **_bind_option(
                "header", metadata.header, lambda row: _update_options(upload, header=row)
            ),
        )
    _render_excluded_rows(upload)
    _render_missing_markers(upload)
    for option, (label, help) in _SELECTBOXES.items():
        if getattr(metadata, option) or (option == "separator" and metadata.format == "text"):
            _render_selectbox(upload, option, _CHOICES[option], label, help)
    if metadata.header is not None:
        help = "Keep the rows below the header that look like units, totals or remarks."
        _render_toggle(upload, "keep_rows", "Keep every row", help)
    if metadata.has_sentinels:
        help = "Keep numbers such as -999 that look like codes for a missing value."
        _render_toggle(upload, "keep_sentinels", "Keep sentinel values", help)
    if upload.options:
        reset = _create_callback(upload, dict.fromkeys(upload.options))
        st.button("Undo all my changes", on_click=reset)


def render_ambiguities(upload: Upload, metadata: ReadMetadata) -> None:
    """Show each ambiguity in the file, with buttons that resolve it."""
    for option, message in metadata.ambiguities.items():
        # The sidebar has the other encodings, and year-first dates.
        choices = {"cp1252": "That is right"} if option == "encoding" else _CHOICES[option]
        with st.container(horizontal=True, vertical_alignment="center", key=f"ambiguity-{option}"):
            text.render_warning(message)
            for value, label in list(choices.items())[:2]:
                st.button(label, on_click=_create_callback(upload, {option: value}))


def render_type_options(upload: Upload) -> None:
    types = upload.table.types
    with st.container(horizontal=True, gap="medium"):
        name = st.selectbox(
            "Column", list(types), key="retyped", width=320, help="The column to give another type."
        )

        def set_type(column_type: str) -> None:
            _update_options(upload, types={**upload.options.get("types", {}), name: column_type})

        st.segmented_control(
            "Its type",
            [column_type.value for column_type in ColumnType],
            required=True,
            format_func=str.capitalize,
            help="Choose Category for classes coded as numbers. No analysis uses Text.",
            **_bind_option("type", types[name].value, set_type),
        )


def render_matrix_options(upload: Upload) -> None:
    """Show a form that takes consecutive numeric columns as one matrix per row."""
    numeric, matrix = upload.table.numeric_columns, upload.table.matrix
    if len(numeric) < 2:
        text.render_caption("A matrix needs at least two columns of numbers.")
        return
    largest_group = group_numbered_names(numeric)[0]
    cells = matrix.columns if matrix else largest_group if len(largest_group) > 1 else numeric
    p, q = matrix.shape if matrix else _find_squarest_shape(len(cells))

    def set_matrix() -> None:
        first, p, q = (st.session_state[f"matrix-{field}"] for field in ("first", "p", "q"))
        start = numeric.index(first)
        columns = numeric[start : start + p * q]
        # Omitting the columns that `read_table` selects by default keeps the snippet short.
        is_default = columns == largest_group and len(columns) == p * q
        _update_options(upload, matrix_shape=(p, q), matrix_columns=None if is_default else columns)

    with (
        st.form("matrix", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        st.session_state.update({"matrix-first": cells[0], "matrix-p": p, "matrix-q": q})
        help = "The columns of numbers from this one on fill the matrix, row by row."
        st.selectbox("First cell", numeric, key="matrix-first", help=help, width=240)
        for key, label, side in (("matrix-p", "Rows", "height"), ("matrix-q", "Columns", "width")):
            st.number_input(label, 1, MAX_COLUMNS, key=key, help=f"The matrix's {side}.", width=150)
        submit = state.register_callback("reading-matrix", set_matrix)
        st.form_submit_button("Use as a matrix", on_click=submit, type="primary")
        if "matrix_shape" in upload.options:
            reset = _create_callback(upload, dict.fromkeys(_MATRIX_OPTIONS))
            st.form_submit_button("Undo", on_click=reset)


def _find_squarest_shape(cell_count: int) -> tuple[int, int]:
    p = max(size for size in range(1, isqrt(cell_count) + 1) if cell_count % size == 0)
    return p, cell_count // p


def _render_excluded_rows(upload: Upload) -> None:
    def set_rows(ranges: str) -> None:
        try:
            _update_options(upload, exclude_rows=parse_row_ranges(ranges))
        except InputError as error:
            st.session_state[_ROW_ERROR_KEY] = str(error)

    st.text_input(
        "Exclude rows",
        placeholder="Such as 7, 41-43",
        help="Rows to leave out, by the numbers that the preview and the notes show.",
        **_bind_option(
            "exclude_rows", format_row_ranges(upload.options.get("exclude_rows", ())), set_rows
        ),
    )
    if message := st.session_state.pop(_ROW_ERROR_KEY, None):
        text.render_warning(message)


def _render_missing_markers(upload: Upload) -> None:
    def set_markers(markers: str) -> None:
        _update_options(upload, missing=list(filter(None, map(str.strip, markers.split(";")))))

    st.text_input(
        "Also missing",
        placeholder="Such as -1; NA",
        max_chars=200,
        help="More markers of a missing value, separated by semicolons. The usual ones are known.",
        **_bind_option("missing", "; ".join(upload.options.get("missing", ())), set_markers),
    )


def _render_selectbox(
    upload: Upload, option: str, choices: Mapping[str, str], label: str, help: str
) -> None:
    current = getattr(upload.table.detected, option)
    st.selectbox(
        label,
        list(choices),
        format_func=choices.__getitem__,
        placeholder="None",
        help=help,
        **_bind_option(option, current, lambda value: _update_options(upload, **{option: value})),
    )


def _render_toggle(upload: Upload, option: str, label: str, help: str) -> None:
    def set_flag(is_on: bool) -> None:
        _update_options(upload, **{option: is_on or None})

    st.toggle(label, help=help, **_bind_option(option, upload.options.get(option, False), set_flag))


def _bind_option(option: str, value: object, on_change: Callable[[Any], None]) -> dict[str, Any]:
    """Return the arguments that make a widget display `value` and report its changes."""
    key = f"reading-{option}"
    st.session_state[key] = value
    callback = state.register_callback(key, lambda: on_change(st.session_state[key]))
    return {"key": key, "on_change": callback}


def _create_callback(upload: Upload, changes: Mapping[str, Any]) -> Callable[[], None]:
    """Return a button callback that applies `changes`, and does not keep `upload` in memory."""
    return state.register_callback(f"reading-{changes}", lambda: _update_options(upload, **changes))


def _update_options(upload: Upload, **changes: Any) -> None:
    """Read the file again with `changes`. None or an empty list restores an option's default."""
    invalidated = {name for option in changes for name in _DEPENDENT_OPTIONS.get(option, ())}
    options = {name: value for name, value in upload.options.items() if name not in invalidated}
    options = {
        name: value for name, value in (options | changes).items() if value not in (None, [])
    }
    # The types are keyed by column name, so they are applied once the new names are known.
    types = options.pop("types", {}) if changes.keys() & _DEPENDENT_OPTIONS else {}
    if load_upload(upload.name, upload.content, options) and (reloaded := get_upload()):
        by_position = "sheet" not in changes
        if types := _rename_types(types, upload.table, reloaded.table, by_position):
            load_upload(upload.name, upload.content, options | {"types": types})


def _rename_types(
    types: Mapping[str, str], old: Table, new: Table, by_position: bool
) -> dict[str, str]:
    """Key `types` by the columns of `new` that have the same name, or else the same position."""
    names = {}
    if by_position and len(old.types) == len(new.types):
        names = dict(zip(old.types, new.types, strict=True))
    names |= {name: name for name in new.types}
    return {names[name]: column_type for name, column_type in types.items() if name in names}
