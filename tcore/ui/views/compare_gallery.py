"""The Compare page's views of many shapes: cards, and heat maps of values and of power."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tcore.core import as_variable
from tcore.measures import MEASURES, Measure, resolve_measures
from tcore.models import MODELS, SHAPE_NOISE, UNRELATED_SHAPE_NAMES
from tcore.plotting.compare import format_strength
from tcore.plotting.gallery import (
    build_cards_chart,
    build_power_chart,
    build_values_chart,
    locate_card,
    locate_column,
)
from tcore.studies.compare import MAX_ROWS, compute_magnitudes
from tcore.studies.gallery import (
    FEATURED_MEASURES,
    GALLERIES,
    MIN_POWER_DEFICIT,
    GallerySample,
    draw_gallery_samples,
    find_power_deficits,
    gallery_power_batches,
    gallery_values,
)
from tcore.ui import charts, settings, snippets, state, text, widgets
from tcore.ui.cache import cache_public_result
from tcore.ui.clicks import register_click_handler
from tcore.ui.jobs import cache_public_job, run_replications_with_progress
from tcore.ui.source_selector import SAMPLE_SIZES
from tcore.ui.views.compare import (
    MeasureSettings,
    render_measure_settings,
    render_new_sample_button,
)

# Enough rows to recognize each shape; and for power, few enough that some tests fail.
_DISPLAY_ROW_COUNT, _POWER_ROW_COUNT = 150, 50
_LOW_STRENGTH = 0.2
_CLICK_HINT = "Click a shape to see it up close."


@dataclass(frozen=True)
class GallerySettings:
    """A gallery, with the size and noise of its samples if it is simulated."""

    gallery: str
    measure_settings: MeasureSettings
    n: int = _DISPLAY_ROW_COUNT
    noise: float = SHAPE_NOISE.default

    @property
    def is_simulated(self) -> bool:
        return self.gallery == "shapes"

    @property
    def options(self) -> dict[str, Any]:
        simulation = {"n": self.n, "noise": self.noise} if self.is_simulated else {}
        return simulation | self.measure_settings.options


def render_cards_view(toolbar: DeltaGenerator) -> None:
    gallery = _render_gallery_selector()
    with st.sidebar:
        titles = {name: measure.title for name, measure in MEASURES.items()}
        help = "The measure whose value stands under each scatter."
        name = widgets.render_selectbox("measure", "Measure", titles, "pearson", help=help)
    measure = MEASURES[name]
    setup = _render_gallery_settings(gallery, _DISPLAY_ROW_COUNT, toolbar, [measure])
    values = _compute_values(setup, (name,))
    text.render_summary(_summarize_values(values, measure, setup))
    title = f"{measure.title}. {measure.description}"
    charts.render_chart(build_cards_chart(_draw_samples(setup), values, title))
    text.render_notes(["x runs across and y up, with far points drawn at the edge.", _CLICK_HINT])
    _register_detail_link("gallery", setup, locate_card)
    charts.render_export_panel(_format_values_snippet(setup, measures=[name]))


def render_values_view(toolbar: DeltaGenerator) -> None:
    gallery = _render_gallery_selector()
    setup = _render_gallery_settings(gallery, _DISPLAY_ROW_COUNT, toolbar, resolve_measures())
    ending = ", and compare with its last cell, where there is nothing to find."
    text.render_summary(
        "Each measure has its own scale, so read along a row to see which shapes it rates highly"
        + (ending if setup.is_simulated else ".")
    )
    charts.render_chart(build_values_chart(_draw_samples(setup), _compute_values(setup, None)))
    scale_note = "ACE is cross-validated, and HSIC, HHG and Multiscale are scaled to end at 1."
    text.render_notes([scale_note, _CLICK_HINT])
    _register_detail_link("values", setup, locate_column)
    charts.render_export_panel(_format_values_snippet(setup))


def render_power_view() -> None:
    setup = _render_gallery_settings("shapes", _POWER_ROW_COUNT, None, resolve_measures())
    reps, level = settings.render_replications_slider(200, 2_000), settings.render_level_slider()
    test_options = {"alpha": level, "n_resamples": settings.get_resample_count(level)}
    _register_detail_link("powers", setup, locate_column)

    summary = st.container(key="lead").empty()
    note = (
        "A box marks where trace correlation, ACE or the multiscale test is surely behind the best "
        f"test, by {100 * MIN_POWER_DEFICIT:.0f} points or more. In the last "
        f"{len(UNRELATED_SHAPE_NAMES)} shapes y is unrelated to x, so {100 * level:g}% is the "
        f"right answer. {_CLICK_HINT}"
    )

    def count_replications(power: pd.DataFrame) -> int:
        return int(power["reps"].iloc[0])

    def render_power(power: pd.DataFrame) -> None:
        is_final = count_replications(power) == reps
        summary.markdown(text.format_sentence(_summarize_deficits(power, is_final=is_final)))
        charts.render_chart(build_power_chart(_draw_samples(setup), power), note=note)

    _, shown_reps = run_replications_with_progress(
        lambda count: _simulate_power(setup, reps=count, **test_options),
        reps,
        render_power,
        count_replications,
    )
    options = setup.options | {"reps": shown_reps} | test_options
    call = snippets.format_call("gallery_power_batches", **options)
    imports = "from tcore.studies.gallery import gallery_power_batches"
    charts.render_export_panel(
        snippets.join_lines(imports, "", f"*_, result = {call}", "print(result)")
    )


def _render_gallery_selector() -> str:
    with st.sidebar:
        help = "The classics are Anscombe's quartet and the Datasaurus: unlike, yet equal in r."
        labels = {"shapes": "Shapes", "classics": "Classics"}
        return widgets.render_segmented_control("gallery", "Gallery", labels, "shapes", help=help)


def _render_gallery_settings(
    gallery: str,
    default_row_count: int,
    toolbar: DeltaGenerator | None,
    measures: Sequence[Measure],
) -> GallerySettings:
    if gallery != "shapes":
        return GallerySettings(gallery, render_measure_settings(measures, None))
    with st.sidebar:
        bounds = SHAPE_NOISE.default, SHAPE_NOISE.low, SHAPE_NOISE.high
        noise = widgets.render_slider(
            "noise", "Noise", *bounds, step=SHAPE_NOISE.step, help=SHAPE_NOISE.help
        )
        sizes = [size for size in SAMPLE_SIZES if size <= MAX_ROWS]
        help = "How many observations each sample has."
        n = widgets.render_select_slider("n", "Sample size n", default_row_count, sizes, help=help)
    measure_settings = render_measure_settings(measures, as_variable(range(n), "x"))
    if toolbar:
        with toolbar:
            render_new_sample_button(measure_settings.rng)
    return GallerySettings(gallery, measure_settings, n, noise)


@cache_public_result
def _draw_samples(setup: GallerySettings) -> list[GallerySample]:
    seed = setup.measure_settings.rng
    return draw_gallery_samples(setup.gallery, n=setup.n, noise=setup.noise, rng=seed)


@cache_public_result
def _compute_values(setup: GallerySettings, names: Sequence[str] | None) -> pd.DataFrame:
    return gallery_values(setup.gallery, measures=names, **setup.options)


@cache_public_job
def _simulate_power(setup: GallerySettings, **options: Any) -> Iterator[pd.DataFrame]:
    return gallery_power_batches(workers=1, **setup.options, **options)


def _register_detail_link(
    chart_name: str, setup: GallerySettings, locate: Callable[[float, float, int], int]
) -> None:
    """Make a click on a shape open the same sample in the detail view."""

    def open_detail_view(x_fraction: float, y_fraction: float) -> None:
        names = GALLERIES[setup.gallery]
        if (index := locate(x_fraction, y_fraction, len(names))) < len(names):
            state.set_source(names[index])
            state.clear_parameters(["slices"])
            for name, value in (setup.options | {"view": "close"}).items():
                if name != "rng" and value is not None:
                    state.set_parameter(name, value)

    register_click_handler(chart_name, open_detail_view)


def _summarize_values(values: pd.DataFrame, measure: Measure, setup: GallerySettings) -> str:
    if setup.is_simulated:
        related = values[~values["shape"].isin(UNRELATED_SHAPE_NAMES)]
        low_count = int((compute_magnitudes(related) < _LOW_STRENGTH).sum())
        return (
            f"In the first {len(related)} shapes y depends on x, and in the rest it does not. "
            f"{measure.title} gives {low_count or 'none'} of the {len(related)} less than "
            f"{_LOW_STRENGTH}."
        )
    is_anscombe = values["shape"].str.startswith("anscombe")
    first, second = (
        _format_range(values["strength"][rows]) for rows in (is_anscombe, ~is_anscombe)
    )
    return (
        f"{measure.title} gives Anscombe's four sets {first}, "
        f"and the Datasaurus and its dozen {second}."
    )


def _format_range(values: pd.Series) -> str:
    low, high = format_strength(values.min()), format_strength(values.max())
    return low if low == high else f"from {low} to {high}"


def _summarize_deficits(power: pd.DataFrame, *, is_final: bool) -> str:
    deficits = find_power_deficits(power)
    if deficits.empty and not is_final:
        return "Each cell is the share of samples in which a test finds the dependence."
    sentences = []
    for name in FEATURED_MEASURES:
        rows, title = deficits[deficits["measure"] == name], MEASURES[name].title
        if rows.empty:
            sentences.append(f"{title} has no clear loss {'here' if is_final else 'so far'}.")
            continue
        worst = rows.iloc[0]
        count = "one shape," if len(rows) == 1 else f"{len(rows)} shapes, worst on"
        sentences.append(
            f"{title} loses on {count} {MODELS[worst['shape']].title}: {worst['power']:.0%}, "
            f"against {worst['best_power']:.0%} for {MEASURES[worst['best_measure']].title}."
        )
    return " ".join(sentences)


def _format_values_snippet(setup: GallerySettings, **options: object) -> str:
    call = snippets.format_call("gallery_values", repr(setup.gallery), **setup.options | options)
    imports = "from tcore.studies.gallery import gallery_values"
    return snippets.join_lines(imports, "", f"result = {call}", "print(result)")
