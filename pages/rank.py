"""Rank columns: which columns a target depends on, how surely, and in what shape."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from tcore.core import as_variable, get_default_slice_count
from tcore.data import export_csv
from tcore.plotting.ranking import build_pairs_chart, build_ranking_chart
from tcore.selection import Ranking, summarize_ranking
from tcore.ui import charts, settings, text, widgets
from tcore.ui.data_source import DataSelection
from tcore.ui.jobs import run_with_progress
from tcore.ui.navigation import begin_page
from tcore.ui.sidebar import DataRequirements, render_sidebar
from tcore.ui.source_selector import persist_source
from tcore.ui.views import rank, rank_table
from tcore.ui.views.ace import AceSetup, compute_ace_result, export_transformed_columns
from tcore.utils import InputError

begin_page("Rank columns")

EXAMPLE = "ozone"
# The table and plots of this height fit on a laptop's screen.
PLOT_HEIGHT = 270


def render_settings(source: DataSelection) -> rank.RankSetup:
    n = int(source.target.find_complete_rows().sum())
    slices = settings.render_slices_slider(as_variable(np.arange(n), "each column"))
    kernel, seed = settings.render_kernel_selectbox(), settings.render_seed_slider()
    with settings.get_options_expander():
        keeps_all = widgets.render_toggle(
            "keep",
            "Rank IDs and copies too",
            source.data_source.model is not None,
            help="Rank even the columns that look like IDs, free text or copies of the target.",
        )
    # With None, each column gets the H that suits its own number of rows.
    slices = None if slices == get_default_slice_count(n) else slices
    return rank.RankSetup(source, slices, kernel, seed, keeps_all)


def run_ranking(setup: rank.RankSetup) -> Ranking | None:
    """Show partial results while the ranking runs. Return None if the user has stopped it."""
    job, placeholder = rank.get_ranking_job(setup), st.empty()

    def render_partial_ranking(ranking: Ranking) -> None:
        if ranking.completed < ranking.total - 1 and len(ranking.records):
            counts = f"{ranking.completed:,} of {ranking.total:,}"
            text.render_caption(f"The leaders after {counts} columns.")
            rank_table.render_table(ranking.table, setup.source.data_source.get_label)

    with placeholder.container():
        ranking = run_with_progress(
            job, render_partial_ranking, lambda ranking: ranking.completed / ranking.total
        )
    if ranking is None or ranking.completed < ranking.total:
        return None
    placeholder.empty()
    return ranking


def render_fit(setup: AceSetup, ranking: Ranking) -> bool:
    """Plot the selected columns, and return whether ACE could fit them."""
    is_joint = len(setup.source.predictor_names) > 1
    height = None if is_joint else PLOT_HEIGHT
    with st.container() if is_joint else st.grid(2, min_column_width=340, gap="medium"):
        if not is_joint:
            charts.render_chart(rank.get_relation_chart(setup.source), height=height)
        try:
            note = " ".join(n for n in compute_ace_result(setup).notes if n not in ranking.notes)
            charts.render_chart(rank.get_fit_chart(setup), note=note, height=height)
        except InputError as error:
            st.info(text.escape_markdown(f"ACE was not fitted. {error}"))
            return False
    return True


def render_pairs(source: DataSelection, pairs: pd.DataFrame) -> None:
    hint = "Where a cell is much darker than its mirror image, the dependence runs one way."
    chart = build_pairs_chart(pairs, source.data_source.get_label)
    charts.render_chart(chart, note=" ".join([hint, *pairs.attrs["notes"]]))


def render_excluded_columns(ranking: Ranking) -> None:
    reasons = {"Column": list(ranking.set_aside), "Why": list(ranking.set_aside.values())}
    st.dataframe(pd.DataFrame(reasons), hide_index=True)
    text.render_caption(
        "These were not counted as tests. More options, in the sidebar, can rank them too."
    )


def render_view_tabs(ranking: Ranking) -> str:
    views = {"table": "Ranking", "chart": "Against correlations", "pairs": "All pairs"}
    views = views if len(ranking.table) else {}
    if ranking.set_aside:
        views["aside"] = f"Set aside ({len(ranking.set_aside):,})"
    with st.container(horizontal=True, vertical_alignment="center"):
        view = widgets.render_view_tabs(views)
        if view == "table":
            text.render_caption(rank_table.describe_table(ranking.table))
    return view


def render_ranking(setup: rank.RankSetup, ranking: Ranking, kappa: float) -> None:
    source, table, snippet = setup.source, ranking.table, setup.snippet
    data_source, get_label = source.data_source, source.data_source.get_label
    files: dict[str, tuple[str, Callable[[], bytes]]] = {
        "Report (HTML)": ("report.html", rank.create_report(setup, ranking, kappa).to_html),
        "Ranking (CSV)": ("ranking.csv", partial(export_csv, table)),
    }
    render_summary = text.render_summary if len(table) else text.render_warning
    render_summary(summarize_ranking(ranking, get_label))
    match render_view_tabs(ranking):
        case "table":
            on_change = partial(persist_source, EXAMPLE)
            names = rank_table.render_selectable_table(table, get_label, on_change)
            ace = AceSetup(
                rank.select_predictors(source, names, ranking), kappa, "exact", setup.seed
            )
            if render_fit(ace, ranking):
                export = partial(export_transformed_columns, ace.source, compute_ace_result(ace))
                files["Transformed columns (CSV)"] = ("transformed.csv", export)
                snippet += "\n" + ace.snippet.removeprefix(data_source.code)
        case "chart":
            charts.render_chart(build_ranking_chart(table, get_label))
        case "pairs":
            snippet = setup.format_pairs_snippet(ranking)
            run_with_progress(
                rank.get_pairs_job(setup, ranking),
                partial(render_pairs, source),
                lambda pairs: pairs.attrs["completed"] / len(pairs),
                "stop-pairs",
            )
        case "aside":
            render_excluded_columns(ranking)
    text.render_notes([*data_source.table.notes, *ranking.notes])
    charts.render_export_panel(snippet, files)


source = render_sidebar(
    DataRequirements(EXAMPLE, predictors=0, covariates=True, whole_matrix=False)
)
setup = render_settings(source)
kappa = settings.render_kappa_slider(
    f"the classes of {source.target_label} have no order" if source.target.is_categorical else None
)
if (ranking := run_ranking(setup)) is not None:
    render_ranking(setup, ranking, kappa)
