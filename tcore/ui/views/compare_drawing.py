"""The Compare page's view of points that the user draws."""

import base64
import textwrap
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tcore.measures import resolve_measures
from tcore.plotting.compare import build_comparison_chart, build_drawing_chart
from tcore.studies.compare import compare_measures
from tcore.ui import charts, snippets, state, text
from tcore.ui.cache import cache_public_result
from tcore.ui.clicks import register_stroke_handler
from tcore.ui.views.compare import (
    SCALE_NOTE,
    MeasureSettings,
    render_comparison_metrics,
    render_measure_settings,
    summarize_tests,
)
from tcore.utils import FloatArray

MAX_POINTS = 300
_MIN_POINTS = 4
# A drawing is two bytes per point, each a coordinate from 0 to this, in URL-safe Base64.
_RESOLUTION = 250


def render_drawing_view(toolbar: DeltaGenerator) -> None:
    drawing = _get_drawing()
    x, y = _decode_points(drawing)
    register_stroke_handler("drawing", partial(_append_points, drawing))
    measures = resolve_measures()
    measure_settings = render_measure_settings(measures, None)
    with toolbar:
        previous = st.session_state.get("previous drawing", drawing)
        can_undo = previous != drawing
        st.button("Undo", on_click=_set_drawing, args=(previous, previous), disabled=not can_undo)
        st.button("Clear", on_click=_set_drawing, args=(b"", drawing), disabled=not drawing)

    is_defined = len(x) >= _MIN_POINTS and np.ptp(x) > 0 and np.ptp(y) > 0
    if is_defined:
        comparison = _compare(drawing, measure_settings)
        text.render_summary(summarize_tests(comparison, "y", "x"))
    else:
        names = [measure.name for measure in measures]
        comparison = pd.DataFrame({"measure": names, "strength": np.nan, "pvalue": np.nan})
        text.render_summary(
            f"Draw at least {_MIN_POINTS} points that differ in x and in y, "
            "and every measure responds."
        )
    # The metrics come last, so that the canvas stays in place when they appear.
    charts.render_chart_row(build_drawing_chart(x, y), build_comparison_chart(comparison))
    if is_defined:
        render_comparison_metrics(comparison)
    limit_note = f"{len(x)} of at most {MAX_POINTS} points; beyond that, the oldest are dropped."
    text.render_notes([limit_note, SCALE_NOTE, *comparison.attrs.get("notes", ())])
    charts.render_export_panel(_format_snippet(x, y, measure_settings) if is_defined else None)


def _get_drawing() -> bytes:
    """Return the bytes of the `drawing` parameter, and reset it with a warning if invalid."""
    encoded = state.get_text_parameter("drawing", "")
    try:
        drawing = base64.b64decode(encoded + "=" * (-len(encoded) % 4), b"-_", validate=True)
    except ValueError:
        drawing = None
    if (
        drawing is not None
        and len(drawing) in range(0, 2 * MAX_POINTS + 1, 2)
        and max(drawing, default=0) <= _RESOLUTION
    ):
        return drawing
    state.clear_parameters(["drawing"])
    state.set_view_parameter("drawing", [])
    with state.get_notice_container():
        text.render_warning(
            f"The link's drawing is damaged or has over {MAX_POINTS} points, so the plot is empty."
        )
    return b""


def _set_drawing(drawing: bytes, previous: bytes) -> None:
    st.session_state["previous drawing"] = previous
    encoded = base64.urlsafe_b64encode(drawing).decode().rstrip("=")
    state.set_parameter("drawing", encoded or [])


def _append_points(drawing: bytes, points: Sequence[Sequence[float]]) -> None:
    coordinates = np.rint(np.clip(points, 0, 1) * _RESOLUTION).astype(np.uint8)
    _set_drawing((drawing + coordinates.tobytes())[-2 * MAX_POINTS :], drawing)


def _decode_points(drawing: bytes) -> tuple[FloatArray, FloatArray]:
    """Return sorted points, since the order of drawing would look like a time series."""
    points = np.frombuffer(drawing, np.uint8).reshape(-1, 2) / _RESOLUTION
    x, y = points[np.lexsort(points.T[::-1])].T
    return x, y


@cache_public_result
def _compare(drawing: bytes, measure_settings: MeasureSettings) -> pd.DataFrame:
    x, y = _decode_points(drawing)
    return compare_measures(y, x, standardize=True, **measure_settings.options)


def _format_snippet(x: FloatArray, y: FloatArray, measure_settings: MeasureSettings) -> str:
    options = measure_settings.options | {"standardize": True}
    return snippets.join_lines(
        "from tcore.studies.compare import compare_measures",
        "",
        *(
            textwrap.fill(f"{name} = {values.tolist()}", 88, subsequent_indent=" " * 5)
            for name, values in (("x", x), ("y", y))
        ),
        f"result = {snippets.format_call('compare_measures', 'y', 'x', **options)}",
        "print(result)",
    )
