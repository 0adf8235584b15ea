"""The current table: how its file was read, the options that correct that, and a preview."""

from functools import partial

import streamlit as st

from tcore.data import DATASETS, export_csv, summarize_table
from tcore.ui import charts, snippets, text, widgets
from tcore.ui.navigation import begin_page, get_page
from tcore.ui.source_selector import render_source_selector
from tcore.ui.upload import get_upload, render_uploader
from tcore.ui.views import data, read_options

begin_page("Data")

with st.container(gap="xxsmall"):
    render_uploader()
    read_options.render_paste_form()
source = render_source_selector("penguins_raw", has_uploader=True)
table, metadata = source.table, source.table.detected
upload = get_upload() if metadata else None

text.render_summary(f"{source.title}: {summarize_table(table)}")
if upload and metadata:
    with st.sidebar:
        read_options.render_file_options(upload, metadata)
    read_options.render_ambiguities(upload, metadata)
    if notes := [note for note in table.notes if note not in metadata.ambiguities.values()]:
        data.render_notes(notes)
elif source.model:
    text.render_caption(source.model.description)
else:
    dataset = DATASETS[str(source.key)]
    text.render_caption(f"{dataset.description} Credit: {dataset.credit}.")

views = {"rows": "Rows", "columns": "Columns and types"}
if upload or table.matrix:
    views["matrix"] = "Matrix"
if metadata and metadata.head:
    views["file"] = "As saved"
with st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"):
    view = widgets.render_view_tabs(views)
    if table.matrix or len(table.types) <= 2:
        st.page_link(get_page("trace"), label="Next: measure the dependence →")
    else:
        st.page_link(get_page("rank"), label="Next: rank the columns →")

if view == "rows":
    data.render_rows(table)
elif view == "columns":
    if upload:
        read_options.render_type_options(upload)
    data.render_columns(source)
elif view == "matrix":
    if upload:
        read_options.render_matrix_options(upload)
    if table.matrix:
        data.render_matrices(table, table.matrix)
    else:
        text.render_caption("If each row holds an image or a grid of readings, give its shape.")
elif metadata:
    data.render_file_head(metadata)

downloads = {"The table as CSV": ("table.csv", partial(export_csv, table.frame))}
if upload and upload.name == read_options.PASTED_FILE_NAME:
    downloads["The pasted cells"] = (upload.name, partial(bytes, upload.content))
charts.render_export_panel(snippets.join_lines(source.code, "print(table.frame)"), downloads)
