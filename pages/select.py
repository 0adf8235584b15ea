"""Select: the few columns that carry what a table tells about its target."""

from functools import partial

import streamlit as st

from tcore.data import export_csv
from tcore.plotting.selection import build_selection_chart
from tcore.selection import SelectionProgress, SelectionResult
from tcore.ui import charts, settings, state, text, widgets
from tcore.ui.data_source import DataSelection
from tcore.ui.jobs import run_with_progress
from tcore.ui.navigation import begin_page, get_page
from tcore.ui.sidebar import MAX_PREDICTORS, DataRequirements, render_sidebar
from tcore.ui.source_selector import persist_source
from tcore.ui.views import select
from tcore.utils import join_names

begin_page("Select")

EXAMPLE = "ozone"
CHART_NOTE = (
    "Each T is measured on held-out rows, so a small gain can be negative, and the first T can "
    "differ from that column's in the ranking."
)


def render_settings(source: DataSelection) -> select.SelectSetup:
    data_source, on_change = source.data_source, partial(persist_source, EXAMPLE)
    names = data_source.list_variables(whole_matrix=False)
    names.remove(source.target_name)
    with st.sidebar:
        include = widgets.render_multiselect(
            "include",
            "Force in",
            data_source.get_labels(names),
            (),
            max_count=MAX_PREDICTORS,
            help="Columns to start from, whether or not they add anything.",
            on_change=on_change,
        )
        exclude = widgets.render_multiselect(
            "exclude",
            "Force out",
            data_source.get_labels([name for name in names if name not in include]),
            (),
            help="Columns to leave out, such as those that are unknown at the time of prediction.",
            on_change=on_change,
        )
    alpha, seed = settings.render_level_slider(), settings.render_seed_slider()
    return select.SelectSetup(source, alpha, tuple(include), tuple(exclude), seed)


def render_ace_link(source: DataSelection, result: SelectionResult) -> None:
    names = [str(name) for name in result.selected_columns[:MAX_PREDICTORS]]
    scope = (
        "these columns" if len(names) == len(result.selected_columns) else f"the first {len(names)}"
    )
    if st.button(f"Fit {scope} with ACE", type="primary"):
        persist_source(EXAMPLE)
        if source.data_source.model is None:
            state.set_parameter("target", source.target_name)
        state.set_parameter("predictors", names)
        st.switch_page(get_page("ace"))


def render_result(setup: select.SelectSetup, result: SelectionResult) -> None:
    data_source = setup.source.data_source
    get_label = data_source.get_label
    text.render_summary(result.describe(get_label))
    if result.selected_columns:
        render_ace_link(setup.source, result)
        with st.grid(2, min_column_width=340, gap="medium"):
            with st.container():
                charts.render_chart(build_selection_chart(result, get_label), note=CHART_NOTE)
                st.dataframe(result.format_steps(get_label), hide_index=True)
            with st.container():
                select.render_redundant_columns(result, get_label)
    set_aside = [
        f"{name} was set aside. {reason}"
        for name, reason in list(result.set_aside.items())[:MAX_PREDICTORS]
        if name not in setup.exclude
    ]
    text.render_notes([*data_source.table.notes, *result.notes, *set_aside])
    export = partial(export_csv, select.build_roles_table(result))
    charts.render_export_panel(setup.snippet, {"Each column's role (CSV)": ("roles.csv", export)})


def render_state(setup: select.SelectSetup, progress: SelectionProgress) -> None:
    if progress.result is not None:
        render_result(setup, progress.result)
    elif progress.selected_columns:
        get_label = setup.source.data_source.get_label
        labels = [get_label(str(name)) for name in progress.selected_columns]
        text.render_caption(f"Selected so far: {join_names(labels)}.")


source = render_sidebar(
    DataRequirements(EXAMPLE, predictors=0, whole_matrix=False, standardizes=False)
)
setup = render_settings(source)
run_with_progress(
    select.get_selection_job(setup),
    partial(render_state, setup),
    lambda progress: progress.completed / progress.total,
)
