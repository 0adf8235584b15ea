"""The previews of the Data page."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import streamlit as st

from tcore.data import MatrixColumns, ReadMetadata, Table, summarize_columns
from tcore.ui import text
from tcore.ui.cache import cache_result
from tcore.ui.data_source import DataSource

_MAX_FIRST_ROWS, _LAST_ROW_COUNT, _MAX_COLUMNS = 195, 3, 60
_MAX_UNSPLIT_ROWS = 9
_MATRIX_COUNT, _MATRIX_PIXELS = 8, 112
_MAX_VISIBLE_NOTES = 6
_TABLE_HEIGHT, _FIRST_ROWS_HEIGHT = 318, 213


def render_notes(notes: Sequence[str]) -> None:
    def format_list(sentences: Sequence[str]) -> str:
        return "\n".join(f"- {text.escape_markdown(sentence)}" for sentence in sentences)

    visible_count = len(notes) if len(notes) <= _MAX_VISIBLE_NOTES else _MAX_VISIBLE_NOTES - 1
    with st.container(key="reading-notes", gap="xxsmall"):
        st.markdown(format_list(notes[:visible_count]))
        if hidden := notes[visible_count:]:
            st.expander(f"{len(hidden)} more notes", type="compact").markdown(format_list(hidden))


def render_rows(table: Table) -> None:
    """Show the first rows, and the last ones, where a footer would be."""
    row_count, column_count = table.frame.shape
    if row_count <= _MAX_UNSPLIT_ROWS:
        _render_row_range(table, slice(None))
        return
    first_count = min(_MAX_FIRST_ROWS, row_count - _LAST_ROW_COUNT)
    with st.container(gap="xxsmall"):
        _render_row_range(table, slice(first_count), _FIRST_ROWS_HEIGHT)
        _render_row_range(table, slice(-_LAST_ROW_COUNT, None))
        caption = f"The first {first_count} and the last {_LAST_ROW_COUNT} of {row_count:,} rows"
        if column_count > _MAX_COLUMNS:
            caption += f", in {_MAX_COLUMNS} of {column_count:,} columns"
        text.render_caption(f"{caption}{', numbered as in the file' if table.detected else ''}.")


def render_columns(source: DataSource) -> None:
    st.dataframe(_summarize_source(source), height=_TABLE_HEIGHT, hide_index=True)


def render_matrices(table: Table, matrix: MatrixColumns) -> None:
    rows = table.frame[:: max(1, len(table.frame) // _MATRIX_COUNT)][:_MATRIX_COUNT]
    cells = np.nan_to_num(matrix.stack(rows), posinf=0, neginf=0)
    images = 0.94 * (cells.max() - cells) / (np.ptp(cells) or 1)
    # Each cell is repeated to fill a block of pixels, since the browser would interpolate.
    sizes = [max(1, _MATRIX_PIXELS * side // max(matrix.shape)) for side in matrix.shape]
    row_indices, column_indices = (
        np.arange(size) * side // size for size, side in zip(sizes, matrix.shape, strict=True)
    )
    with st.container(horizontal=True, gap="xsmall"):
        for image in images[:, row_indices][:, :, column_indices]:
            st.image(image, output_format="PNG")
    text.render_caption(
        f"{len(rows)} evenly spaced rows as matrices, darker where larger. Other pages offer the "
        f"whole matrix as the variable “{matrix.name}”."
    )


def render_file_head(metadata: ReadMetadata) -> None:
    cells = pd.DataFrame(metadata.head).rename(index=lambda i: i + 1, columns=lambda j: str(j + 1))
    st.dataframe(cells, height=_TABLE_HEIGHT, placeholder="")
    header = f"row {metadata.header} as the header" if metadata.header else "no header"
    text.render_caption(f"The first cells as they stand in the file, which was read with {header}.")


def _render_row_range(table: Table, rows: slice, height: int | None = None) -> None:
    frame = table.frame.iloc[rows, :_MAX_COLUMNS]
    numbers = table.detected.row_numbers if table.detected else range(1, len(table.frame) + 1)
    formats = {}
    for name, cells in frame.items():
        if cells.dtype.kind == "f":
            formats[name] = st.column_config.NumberColumn(format="%.10g")
        elif cells.dtype.kind == "M" and pd.DatetimeIndex(cells.dropna()).is_normalized:
            formats[name] = st.column_config.DateColumn(format="iso8601")
    st.dataframe(
        frame.set_axis(numbers[rows]),
        height=height or "auto",
        column_config=formats,
        placeholder="",
    )


@cache_result
def _summarize_source(source: DataSource) -> pd.DataFrame:
    summary = summarize_columns(source.table)
    metadata = source.table.detected
    if descriptions := metadata.column_labels if metadata else source.glossary:
        summary.insert(1, "meaning", summary["column"].map(descriptions))
    return summary.rename(columns=str.capitalize)
