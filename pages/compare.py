"""Every measure on the same data, including the shapes on which each one fails."""

import streamlit as st

from tcore.ui import widgets
from tcore.ui.navigation import begin_page
from tcore.ui.views.compare_detail import render_detail_view
from tcore.ui.views.compare_drawing import render_drawing_view
from tcore.ui.views.compare_gallery import render_cards_view, render_power_view, render_values_view

VIEWS = {
    "close": "Up close",
    "draw": "Draw",
    "gallery": "Gallery",
    "values": "Values",
    "power": "Power",
}

begin_page("Compare")

with st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"):
    view = widgets.render_view_tabs(VIEWS)
    toolbar = st.container(horizontal=True, width="content")

match view:
    case "close":
        render_detail_view(toolbar)
    case "draw":
        render_drawing_view(toolbar)
    case "gallery":
        render_cards_view(toolbar)
    case "values":
        render_values_view(toolbar)
    case "power":
        render_power_view()
