"""Every table and figure of both papers, recomputed."""

from functools import partial

import streamlit as st

from tcore.data import export_csv
from tcore.studies.papers import EXAMPLES
from tcore.ui import charts, snippets
from tcore.ui.navigation import begin_page
from tcore.ui.views.papers import render_example, render_item_selector, render_simulation

begin_page("The papers, recomputed")

item = render_item_selector()
st.subheader(item.heading, anchor=False)
run = render_simulation(item) if item.has_stored_run else render_example(EXAMPLES[item.name])

if run:
    call = snippets.format_call("reproduce", repr(item.name), reps=run.reps, seed=run.seed)
    snippet = snippets.join_lines(
        "from tcore.studies.papers import reproduce", "", f"run = {call}", "print(run.frame)"
    )
    downloads = {"The table (CSV)": (f"{item.name}.csv", partial(export_csv, run.frame))}
    charts.render_export_panel(snippet, downloads if item.kind == "table" else None)
