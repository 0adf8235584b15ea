"""What hides JIT compilation: a preview in a process's first run, then a background warm-up."""

import threading
from base64 import b64encode
from importlib import import_module

import numpy as np
import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

import tcore
from tcore.ui import state
from tcore.ui.sessions import collect_garbage
lazy from tcore.core import Variable
lazy from tcore.measures import resolve_measures
lazy from tcore.plotting.preview import build_preview_svg

# Acquired once and never released.
_warm_up_lock = threading.Lock()


def warm_up_in_background() -> None:
    """Import and compile what other pages need. Only the first call has an effect."""
    if _warm_up_lock.acquire(blocking=False):
        threading.Thread(target=_call_every_method, name="tcore warm-up", daemon=True).start()


def warm_up_worker() -> None:
    """Prepare a worker process for the calls of each `WorkerFunction`."""
    for name in ("ace", "trace_page"):
        import_module(f"tcore.ui.views.{name}")
    _call_every_method()


def needs_preview() -> bool:
    """Return whether no page has finished yet, so that this one may wait for the compiler."""
    return not _warm_up_lock.locked()


def preload_plotly() -> None:
    """Make the browser load its Plotly bundle, through a hidden chart, while the server works."""
    placeholder = st.empty()  # Created in every run, so that later elements keep their positions.
    if needs_preview():
        _get_placeholders().append(placeholder)
        # The height applies before the style sheet, which hides the container, has loaded.
        with placeholder.container(key="preload", height=1, border=False):
            st.plotly_chart(go.Figure(layout={"template": {}}))


def render_preview(target: Variable, predictors: Variable | None) -> None:
    """Plot the first column of each variable, until `remove_preview` is called."""
    if predictors is None:
        x, x_title = np.arange(len(target), dtype=float), "Row"
    else:
        x, x_title = predictors.values[:, 0], predictors.columns[0]
    _render_image(build_preview_svg(x, target.values[:, 0], x_title, target.columns[0]), "the data")


def render_normal_preview() -> None:
    """Plot the limit of the null density. Unlike a model's data, it needs no compiled code."""
    z = np.linspace(-4, 4, 500)
    image = build_preview_svg(z, np.exp(-(z**2) / 2), "Normalized trace correlation", "Density")
    _render_image(image, "the normal limit")


def _render_image(svg: str, subject: str) -> None:
    """Show the first preview of a run, and ignore any later one."""
    if subjects := state.get_or_create("preview subjects", list[str]):
        return
    subjects.append(subject)
    placeholder = state.get_notice_container().empty()
    _get_placeholders().append(placeholder)
    with placeholder.container(key="preview"):
        st.caption(
            f"{subject.capitalize()}, while the first result is prepared. "
            "Later results come much sooner."
        )
        # Markdown is in the main bundle. `st.image` is loaded on demand, and waits for Plotly.
        encoded = b64encode(svg.encode()).decode()
        st.markdown(f"![A preview of {subject}](data:image/svg+xml;base64,{encoded})")


def remove_preview() -> None:
    placeholders = _get_placeholders()
    while placeholders:
        placeholders.pop().empty()


def _get_placeholders() -> list[DeltaGenerator]:
    return state.get_or_create("previews", list[DeltaGenerator])


def _call_every_method() -> None:
    """Call the methods in the order in which users are likely to need them."""
    ozone = tcore.load_dataset("ozone").frame
    target, predictors = ozone["upo3"], ozone[["day", "sbtp"]]
    tcore.trace_correlation(target, ozone["day"], method="permutation")
    tcore.rank_columns(ozone, "upo3")
    tcore.maximal_correlation(predictors, target).path([0.0, 0.5])
    for measure in resolve_measures(None):
        tcore.independence_test(target[:50], ozone["day"][:50], measure=measure)
    tcore.null_distribution("quadratic", reps=8, workers=1)
    tcore.trace_correlation(predictors, target, kernel="gaussian", method="permutation")
    collect_garbage()
