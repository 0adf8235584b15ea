"""The ranking as a table with selectable rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from tcore.plotting.theme import BLUE, GRAY, ORANGE, shorten_labels, to_rgba
from tcore.selection import HEADINGS, describe_row_colors, select_displayed_columns
from tcore.ui import state
from tcore.ui.sidebar import MAX_PREDICTORS

_MAX_LISTED_ROWS = 200
_MAX_LABEL_LENGTH = 34
_VISIBLE_ROW_COUNT = 6
_CELL_PADDING, _CHARACTER_WIDTH = 20, 6.4
_ROW_HEIGHT = 28
_HEADER_HEIGHT = 36
_TEXT_COLUMNS = ("column", "effect", "near_copy_of")
_WIDGET_KEY = "ranking-table"


def render_table(table: pd.DataFrame, get_label: Callable[[str], str], **options: Any) -> None:
    """Show the best rows of a ranking. `options` are passed to `st.dataframe`."""
    listed = table[:_MAX_LISTED_ROWS]
    names = listed["column"].tolist()
    labels = shorten_labels(list(map(get_label, names)), _MAX_LABEL_LENGTH)
    cells = select_displayed_columns(listed, dict(zip(names, labels, strict=True)).__getitem__)
    styles = pd.DataFrame("", cells.index, cells.columns)
    styles.loc[listed["missed"]] = f"background-color: {to_rgba(ORANGE, 0.22)}"
    styles.loc[~listed["significant"]] = f"color: {GRAY}"
    config = {
        name: st.column_config.Column(
            HEADINGS[name].title,
            help=HEADINGS[name].help,
            alignment="left" if name in _TEXT_COLUMNS else "right",
        )
        for name in cells
    }
    # Without a width, the grid keeps that of the previous table's names.
    width = _CELL_PADDING + _CHARACTER_WIDTH * max(map(len, [*labels, "Column"]))
    config["column"] = st.column_config.Column("Column", width=round(width))
    config["tc"] = st.column_config.ProgressColumn(
        "Partial T" if "tc_marginal" in cells else "T",
        help=HEADINGS["tc"].help,
        format="%.3f",
        min_value=0,
        max_value=1,
        color=BLUE,
        width=105,
    )
    # A half-visible row shows that the table scrolls.
    fits = len(listed) <= _VISIBLE_ROW_COUNT + 1
    visible_row_count = len(listed) if fits else _VISIBLE_ROW_COUNT + 0.5
    formats = {name: HEADINGS[name].format for name in cells}
    st.dataframe(
        cells.style.apply(lambda _: styles, axis=None).format(formats),
        column_config=config,
        hide_index=True,
        height=_HEADER_HEIGHT + int(_ROW_HEIGHT * visible_row_count),
        row_height=_ROW_HEIGHT,
        placeholder="–",
        **options,
    )


def render_selectable_table(
    table: pd.DataFrame, get_label: Callable[[str], str], on_change: Callable[[], None]
) -> list[str]:
    """Show the table, and return the selected columns, which are other pages' predictors too."""
    names = table["column"].tolist()
    selected = state.get_list_parameter("predictors", names, names[:1], MAX_PREDICTORS)
    ticked_rows = sorted(row for row in map(names.index, selected) if row < _MAX_LISTED_ROWS)
    # The ticks are set from the parameter, so that they follow their columns when rows reorder.
    st.session_state[_WIDGET_KEY] = {"selection": {"rows": ticked_rows, "cells": []}}
    render_table(
        table,
        get_label,
        key=_WIDGET_KEY,
        on_select=partial(_handle_selection, names, ticked_rows, on_change),
        selection_mode=["multi-row", "single-cell"],
    )
    return selected


def describe_table(table: pd.DataFrame) -> str:
    usage = "Click a row; tick several to fit them jointly."
    return f"{usage} {describe_row_colors(table, _MAX_LISTED_ROWS)}"


def _handle_selection(
    names: list[str], ticked_rows: list[int], on_change: Callable[[], None]
) -> None:
    """A tick adds or removes a row, and a click on a cell selects its row alone."""
    selection = st.session_state[_WIDGET_KEY]["selection"]
    rows, cell_rows = list(selection["rows"]), [row for row, _ in selection["cells"]]
    # The browser keeps the last clicked cell selected, so changed ticks take precedence.
    if sorted(rows) == ticked_rows or (cell_rows and not rows):
        # Without a cell, this event only echoes ticks that were set above, and is no user's choice.
        if not cell_rows:
            return
        rows = cell_rows
    state.set_parameter("predictors", [names[row] for row in rows[:MAX_PREDICTORS]])
    on_change()
