"""The two examples of the Prediction page. Each view returns its Python snippet."""

from collections.abc import Iterator
from itertools import accumulate

import streamlit as st

from tcore.plotting.prediction import (
    build_coefficients_chart,
    build_digits_chart,
    build_occlusion_chart,
    build_regression_chart,
)
from tcore.studies.papers import stored
from tcore.studies.prediction.occlusion import (
    MAX_NOISE,
    MIN_NOISE,
    OCCLUSIONS,
    ImageCorruption,
    OcclusionPoint,
    as_frame,
    compute_occlusion_point,
)
from tcore.studies.prediction.regression import SIGNAL_COLUMN_COUNTS, regression_trial
from tcore.ui import charts, settings, snippets, text, widgets
from tcore.ui.cache import cache_public_result
from tcore.ui.jobs import cache_public_job, run_with_progress
from tcore.ui.navigation import get_page

_PATTERN_LABELS = {
    "top": "The top",
    "left": "The left",
    "centre": "The centre",
    "edges": "The edges",
}
_RESPONSE_LABELS = {"normal": "Normal", "poisson": "Poisson"}
_PAPER_CORRUPTION = ImageCorruption()
_NORMALIZED_DEFINITION = (
    "Normalized TC is the trace correlation of the {} in units of its spread under independence: "
    "near 0 is chance, and more is stronger dependence."
)
_HIGHLIGHT_NOTE = "The red ring marks the setting in the sidebar."

_compute_cached_point = cache_public_result(compute_occlusion_point)
_compute_cached_trial = cache_public_result(regression_trial)


def render_digits_view() -> str:
    with st.sidebar:
        corruption = _render_corruption_controls()
    seed, noise, pattern = settings.render_seed_slider(), corruption.noise, corruption.pattern
    point = _compute_cached_point(corruption, seed=seed)
    text.render_summary(
        f"With {corruption.occlusion:.0%} of each digit hidden, a classifier misreads "
        f"{point.error:.0%}. Normalized TC, here {point.normalized:.1f}, tracks that error with no "
        "training."
    )
    text.render_caption(_NORMALIZED_DEFINITION.format("images with their labels,"))
    charts.render_chart(build_digits_chart(point))
    run_with_progress(
        _create_occlusion_job(noise, pattern, seed),
        lambda points: _render_occlusion_curves(points, corruption),
        lambda points: len(points) / len(OCCLUSIONS),
    )
    call = snippets.format_call("occlusion_batches", noise=noise, pattern=pattern, seed=seed)
    return snippets.join_lines(
        "from tcore.studies.prediction.occlusion import as_frame, occlusion_batches",
        "",
        f"*_, points = {call}",
        "print(as_frame(points))",
    )


def render_regression_view() -> str:
    with st.sidebar:
        response = widgets.render_segmented_control(
            "response",
            "Response",
            _RESPONSE_LABELS,
            "normal",
            help="y depends on a 32 × 32 matrix through coefficients of rank 2. It is a "
            "measurement with normal error, or a Poisson count.",
        )
        m = widgets.render_slider(
            "columns",
            "True columns m",
            24,
            0,
            SIGNAL_COLUMN_COUNTS[-1],
            step=SIGNAL_COLUMN_COUNTS[1],
            help="The model sees this many of the matrix's columns, and noise for the rest.",
        )
    seed, poisson = settings.render_seed_slider(), response == "poisson"
    trial = _compute_cached_trial(m, seed, poisson=poisson)
    text.render_summary(
        f"With {m} of the 32 columns true, this sample gives a test error of {trial.error:.1f} and "
        f"a normalized TC of {trial.normalized:.1f}. On average, one falls as the other rises."
    )
    text.render_caption(_NORMALIZED_DEFINITION.format("matrices with the response,"))
    charts.render_chart(build_coefficients_chart(trial))
    run = stored("figure4")
    means = run.frame[run.frame["model"] == _RESPONSE_LABELS[response]]
    charts.render_chart(
        build_regression_chart(means, m),
        note=f"Means over samples. {_HIGHLIGHT_NOTE} {run.provenance} {run.item.description}",
    )
    st.page_link(
        get_page("papers"),
        label="Recompute these curves →",
        query_params={"item": "figure4", "run": "live"},
    )
    return snippets.join_lines(
        "from tcore.studies.papers import stored",
        "from tcore.studies.prediction.regression import regression_trial",
        "",
        f"trial = {snippets.format_call('regression_trial', m=m, rng=seed, poisson=poisson)}",
        "print(trial, stored('figure4').frame, sep='\\n')",
    )


@cache_public_job
def _create_occlusion_job(
    noise: float, pattern: str, seed: int
) -> Iterator[tuple[OcclusionPoint, ...]]:
    """Compute the curve through the cache, so that the occlusion slider then computes nothing."""
    corruptions = (ImageCorruption(occlusion, noise, pattern) for occlusion in OCCLUSIONS)
    return accumulate((_compute_cached_point(corruption, seed=seed),) for corruption in corruptions)


def _render_corruption_controls() -> ImageCorruption:
    percentage = widgets.render_select_slider(
        "hidden",
        "Pixels hidden, %",
        29,
        [round(100 * occlusion) for occlusion in OCCLUSIONS],
        help="How much of each image is blanked, in the paper's steps of one fourteenth.",
    )
    pattern = widgets.render_selectbox(
        "pattern",
        "Hide from",
        _PATTERN_LABELS,
        _PAPER_CORRUPTION.pattern,
        help="Which pixels are hidden first.",
    )
    noise = widgets.render_slider(
        "static",
        "Noise",
        _PAPER_CORRUPTION.noise,
        MIN_NOISE,
        MAX_NOISE,
        step=MIN_NOISE,
        help="The standard deviation of the noise on each pixel. White is 1, and so is the "
        "paper's noise.",
    )
    occlusion = min(OCCLUSIONS, key=lambda step: abs(100 * step - percentage))
    return ImageCorruption(occlusion, noise, pattern)


def _render_occlusion_curves(
    points: tuple[OcclusionPoint, ...], corruption: ImageCorruption
) -> None:
    curves = {"Linear discriminant, fitted now": as_frame(points)}
    if ImageCorruption(0.0, corruption.noise, corruption.pattern) == _PAPER_CORRUPTION:
        lenet = stored("lenet")
        curves["LeNet-5, stored"] = lenet.frame
        lenet_note = f"LeNet-5 is the paper's network. {lenet.provenance}"
    else:
        lenet_note = (
            "LeNet-5's stored run appears when digits are hidden from the top, with noise 1."
        )
    charts.render_chart(
        build_occlusion_chart(curves, corruption.occlusion),
        note=f"{_HIGHLIGHT_NOTE} Classifiers learn from 4,000 MNIST digits (LeCun and Cortes). "
        f"{lenet_note}",
    )
