"""Trace correlation says how well a model will predict, before any is fitted."""

import streamlit as st

from tcore.ui import charts, widgets
from tcore.ui.navigation import begin_page
from tcore.ui.views.prediction import render_digits_view, render_regression_view

begin_page("Prediction without a model")

with st.sidebar:
    view = widgets.render_segmented_control(
        "view",
        "Example",
        {"digits": "Digits", "regression": "Regression"},
        "digits",
        help="Zhao and Zhu's two examples: reading MNIST digits, and regression on a matrix.",
    )
snippet = render_digits_view() if view == "digits" else render_regression_view()
charts.render_export_panel(snippet)
