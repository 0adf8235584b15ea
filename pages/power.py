"""How often each test finds the dependence, and how many rows it needs."""

from functools import partial

import streamlit as st

from tcore.ui import charts, text
from tcore.ui.jobs import run_replications_with_progress
from tcore.ui.navigation import begin_page
from tcore.ui.sidebar import MAX_SIMULATED_ROWS, DataRequirements, render_sidebar
from tcore.ui.views import power
from tcore.ui.views.power_plan import render_plan_controls
from tcore.ui.views.trace import TraceSetup

begin_page("Power")

selection = render_sidebar(
    DataRequirements("quadratic", simulates=True, max_row_count=MAX_SIMULATED_ROWS)
)
setup = TraceSetup.from_sidebar(selection)
text.render_summary(
    f"Power is the chance that a test finds that {selection.target_label} depends on "
    f"{selection.predictors_label}, in a new sample "
    + ("from this model." if selection.data_source.model else "like these data.")
)
summary = st.empty()
plan, reps = render_plan_controls(setup)
study, completed_reps = run_replications_with_progress(
    partial(power.simulate_power, plan),
    reps,
    partial(power.render_study, plan, summary),
    lambda study: study.reps,
)
has_sample_sizes = study is not None and completed_reps == reps
if study is not None and has_sample_sizes:
    power.render_sample_sizes(plan, reps, summary, study)
text.render_notes(power.get_notes(plan, study))
charts.render_export_panel(power.format_snippet(plan, completed_reps, has_sample_sizes))
