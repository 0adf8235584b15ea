"""The distribution of the normalized trace correlation under independence."""

from functools import partial

import streamlit as st

from tcore.ui import charts, settings, text, widgets
from tcore.ui.jobs import run_replications_with_progress
from tcore.ui.navigation import begin_page
from tcore.ui.sidebar import MAX_SIMULATED_ROWS, DataRequirements, render_sidebar
from tcore.ui.views import null
from tcore.ui.views.trace import TraceSetup, compute_trace_result
from tcore.ui.warmup import needs_preview, render_normal_preview

begin_page("Null density")
if needs_preview():
    render_normal_preview()

selection = render_sidebar(
    DataRequirements("quadratic", simulates=True, max_row_count=MAX_SIMULATED_ROWS)
)
setup = TraceSetup.from_sidebar(selection)
reps = settings.render_replications_slider(5_000, 20_000)
level = settings.render_level_slider()
row_count = compute_trace_result(setup).n

text.render_summary(null.describe_null(setup))
summary = st.empty()
view = widgets.render_view_tabs(null.VIEWS)
slice_counts = null.choose_slice_counts(setup, view, row_count)
_, completed_reps = run_replications_with_progress(
    partial(null.simulate_null, setup, slice_counts),
    reps,
    partial(null.render_study, setup, view, level, summary),
    lambda study: study.reps,
)
charts.render_export_panel(null.format_snippet(setup, slice_counts, completed_reps, level))
