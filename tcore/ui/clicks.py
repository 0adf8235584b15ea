"""Clicks and strokes anywhere within a chart's axes. A page can listen on one chart.

Positions are fractions of the plot area's width and height, measured from its lower left corner.
"""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from tcore.ui import state

type Stroke = list[list[float]]

_SCRIPT = (Path(__file__).parent / "static" / "clicks.mjs").read_text("utf-8")


def register_click_handler(chart_name: str, callback: Callable[[float, float], None]) -> None:
    """Call `callback(x_fraction, y_fraction)` after each click."""
    _mount_listener(chart_name, lambda stroke: callback(*stroke[0]), allows_drag=False)


def register_stroke_handler(chart_name: str, callback: Callable[[Stroke], None]) -> None:
    """Call `callback` with evenly spaced positions along each drag, or with one for a click."""
    _mount_listener(chart_name, callback, allows_drag=True)


def _mount_listener(
    chart_name: str, callback: Callable[[Stroke], None], *, allows_drag: bool
) -> None:
    callback = state.register_callback("clicks", callback)
    listener = st.components.v2.component("clicks", js=_SCRIPT)
    listener(
        key="clicks",
        data={"chartName": chart_name, "allowsDrag": allows_drag},
        on_stroke_change=lambda: callback(st.session_state["clicks"]["stroke"]),
    )
