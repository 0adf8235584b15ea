"""The sidebar's settings that several pages share."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tcore.core import Variable
from tcore.ui import state, text, widgets

# These load numba and SciPy, which must not delay a page's sidebar.
lazy from tcore.core import get_default_slice_count
lazy from tcore.trace import KERNELS

SLICE_COUNTS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256, 512, 1_024, 2_500)
KAPPA_STEP = 0.05
MAX_SEED = 99
_MIN_RESAMPLE_COUNT = 199
_LEVELS = (0.001, 0.005, 0.01, 0.05, 0.1)
_REPLICATION_COUNTS = (100, 200, 500, 1_000, 2_000, 5_000, 10_000, 20_000)


def render_slices_slider(predictors: Variable, default: int | None = None) -> int | None:
    """Return the number of slices H, or None if the classes of `predictors` are the slices."""
    row_count = len(predictors)
    max_count = max(3, min(row_count // 2, SLICE_COUNTS[-1]))
    with st.sidebar:
        slice_count = widgets.render_select_slider(
            "slices",
            "Slices H",
            default or get_default_slice_count(row_count),
            [*(count for count in SLICE_COUNTS if count < max_count), max_count],
            help="How many slices the rows are cut into, by their predictors. Few slices give a "
            "more powerful test; many follow a fine pattern more closely.",
            disabled=predictors.is_categorical,
        )
        if predictors.is_categorical:
            text.render_caption(f"H has no effect: each class of {predictors.name} is a slice.")
            return None
    return slice_count


def render_kernel_selectbox() -> str:
    with st.sidebar:
        return widgets.render_selectbox(
            "kernel",
            "Kernel",
            {name: kernel.title for name, kernel in KERNELS.items()},
            "linear",
            help="How the distance between two values of the target is measured. Kernels other "
            "than the linear one are better at seeing changes of spread or shape.",
        )


def render_kappa_slider(disabled_reason: str | None = None) -> float:
    """Return κ. With a `disabled_reason`, the slider is disabled and the reason is shown."""
    with st.sidebar:
        kappa = widgets.render_slider(
            "kappa",
            "Straightness κ",
            0.1,
            0.0,
            1.0,
            step=KAPPA_STEP,
            help="How straight the target's transformation g must be. Its slope stays between κ "
            "and 1/κ: at 0 it need only rise, and at 1 it is a straight line.",
            disabled=disabled_reason is not None,
        )
        if disabled_reason:
            text.render_caption(f"κ has no effect: {disabled_reason}.")
    return kappa


def render_seed_slider() -> int:
    """Return the seed of every random draw. Repeated calls in one run show one slider."""
    help = "Another seed gives another sample, and other permutations and folds."
    with get_options_expander():
        return state.get_or_create(
            "seed", lambda: widgets.render_slider("seed", "Seed", 0, 0, MAX_SEED, help=help)
        )


def render_replications_slider(default: int, max_count: int) -> int:
    stops = [count for count in _REPLICATION_COUNTS if count <= max_count]
    help = "How many samples to draw. More give a smoother curve, and take longer."
    with get_options_expander():
        # The link to a stopped simulation may hold fewer replications than the first stop.
        return widgets.render_select_slider(
            "reps", "Replications", default, stops, low=1, help=help
        )


def render_level_slider() -> float:
    with get_options_expander():
        help = "The rate of false alarms that a test promises not to exceed."
        return widgets.render_select_slider("level", "Level α", 0.05, _LEVELS, help=help)


def render_standardize_toggle() -> bool:
    with get_options_expander():
        help = "Trace correlation depends on units. This centers each column and evens out spreads."
        return widgets.render_toggle("standardize", "Standardize", True, help=help)


def get_resample_count(level: float) -> int:
    """Return a number of permutations whose minimum p-value is at most `level`."""
    return max(_MIN_RESAMPLE_COUNT, round(1 / level) - 1)


def get_options_expander() -> DeltaGenerator:
    """Return the expander at the end of the sidebar, for rarely used options."""
    # It is created on first use; page.css orders it after the widgets that are created later.
    return state.get_or_create(
        "options", lambda: st.sidebar.container(key="more-options").expander("More options")
    )
