"""The Compare page's view of one sample, to which a click adds an outlier."""

from functools import partial
from itertools import product
from math import dist

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tcore.core import Sample
from tcore.measures import resolve_measures
from tcore.plotting.compare import (
    Viewport,
    build_comparison_chart,
    build_sample_chart,
    format_strength,
    get_measure_titles,
)
from tcore.plotting.relation import build_relation_chart
from tcore.plotting.theme import Chart
from tcore.studies.compare import MAX_ROWS, compare_measures, select_compared_rows
from tcore.ui import charts, settings, snippets, state, text
from tcore.ui.cache import cache_result
from tcore.ui.clicks import register_click_handler
from tcore.ui.data_source import DataSelection
from tcore.ui.sidebar import DataRequirements, render_sidebar
from tcore.ui.views.compare import (
    SCALE_NOTE,
    MeasureSettings,
    render_comparison_metrics,
    render_measure_settings,
    render_new_sample_button,
    summarize_tests,
)

# Among many more rows, one outlier would hardly change a measure.
_DEFAULT_ROW_COUNT = 50
_MAX_OUTLIERS = 10
# A link holds an outlier as percentages of the plot's width and height, which reveal no data.
_POSITIONS = {f"{x}x{y}": (x, y) for x, y in product(range(101), repeat=2)}
_HIT_RADIUS_PERCENT = 3

type Outliers = tuple[tuple[float, float], ...]


def render_detail_view(toolbar: DeltaGenerator) -> None:
    selection = render_sidebar(
        DataRequirements("parabola", max_row_count=MAX_ROWS, default_row_count=_DEFAULT_ROW_COUNT)
    )
    sample = _select_rows(selection, settings.render_seed_slider())
    model = selection.data_source.model
    measures = [measure for measure in resolve_measures() if not measure.check_input(sample)]
    default_slices = model.default_slices if model else None
    measure_settings = render_measure_settings(measures, sample.predictors, default_slices)
    if _is_numeric_pair(selection, sample):
        outliers, chart = _build_editable_chart(selection, sample)
        sample_charts, hints = [chart], []
    else:
        outliers, sample_charts = (), _build_static_charts(selection, sample)
        hints = ["To add outliers, pick one column of numbers on each side."]
    comparison = _compare(selection, measure_settings, outliers, test=True)
    baseline = _compare(selection, measure_settings, (), test=False) if outliers else None

    with toolbar:
        if outliers:
            st.button(
                "Remove outliers",
                on_click=state.set_parameter,
                args=("outliers", []),
                help="Go back to the sample as it was drawn.",
            )
        if model or len(sample) == MAX_ROWS:
            render_new_sample_button(measure_settings.rng)
    text.render_summary(
        summarize_tests(comparison, selection.target_label, selection.predictors_label)
        if baseline is None
        else _summarize_changes(comparison, baseline)
    )
    render_comparison_metrics(comparison, baseline)
    charts.render_chart_row(*sample_charts, build_comparison_chart(comparison, baseline))
    notes = [*selection.notes, *sample.notes, SCALE_NOTE, *hints, *comparison.attrs["notes"]]
    text.render_notes(notes)
    charts.render_export_panel(_format_snippet(selection, measure_settings, outliers))


@cache_result
def _select_rows(selection: DataSelection, seed: int) -> Sample:
    return select_compared_rows(
        selection.target, selection.predictors, rng=seed, **selection.structure_options
    )


@cache_result
def _compare(
    selection: DataSelection, measure_settings: MeasureSettings, outliers: Outliers, *, test: bool
) -> pd.DataFrame:
    sample = _select_rows(selection, measure_settings.rng)
    return compare_measures(
        sample.target,
        sample.predictors,
        groups=sample.groups,
        time=sample.time,
        outliers=outliers,
        test=test,
        standardize=selection.standardize,
        **measure_settings.options,
    )


def _is_numeric_pair(selection: DataSelection, sample: Sample) -> bool:
    names = selection.target_name, *selection.predictor_names
    are_scalar = sample.predictors.is_scalar and sample.target.is_scalar
    return are_scalar and all(selection.frame[name].dtype.kind in "iuf" for name in names)


def _build_editable_chart(selection: DataSelection, sample: Sample) -> tuple[Outliers, Chart]:
    keys = state.get_list_parameter("outliers", _POSITIONS, [], _MAX_OUTLIERS)
    register_click_handler("sample", partial(_toggle_outlier, keys))
    x, y = sample.predictors.values[:, 0], sample.target.values[:, 0]
    outliers = tuple(Viewport.from_data(x, y).get_point(*_POSITIONS[key]) for key in keys)
    titles = selection.predictors_label, selection.target_label
    return outliers, build_sample_chart(x, y, outliers, titles)


def _build_static_charts(selection: DataSelection, sample: Sample) -> list[Chart]:
    """Return the plot for dates or classes. Several columns, or a matrix, have none."""
    if sample.predictors.column_count > 1 or sample.target.column_count > 1:
        return []
    names = selection.predictor_names[0], selection.target_name
    return [build_relation_chart(*(selection.frame[name].iloc[sample.indices] for name in names))]


def _toggle_outlier(keys: list[str], x_fraction: float, y_fraction: float) -> None:
    """Remove the outliers under a click, or else add one, replacing the oldest at the limit."""
    x, y = round(100 * x_fraction), round(100 * y_fraction)
    remaining = [key for key in keys if dist(_POSITIONS[key], (x, y)) > _HIT_RADIUS_PERCENT]
    if remaining == keys:
        remaining.append(f"{x}x{y}")
    state.set_parameter("outliers", remaining[-_MAX_OUTLIERS:])


def _summarize_changes(comparison: pd.DataFrame, baseline: pd.DataFrame) -> str:
    changes = (comparison["strength"] - baseline["strength"]).abs().dropna()
    largest, smallest = int(changes.idxmax()), int(changes.idxmin())
    titles = get_measure_titles(comparison["measure"])
    before, after = (format_strength(each["strength"][largest]) for each in (baseline, comparison))
    return (
        f"Adding outliers moves {titles[largest]} the most, from {before} to {after}, "
        f"and {titles[smallest]} the least."
    )


def _format_snippet(
    selection: DataSelection, measure_settings: MeasureSettings, outliers: Outliers
) -> str:
    call = snippets.format_call(
        "compare_measures",
        "target",
        "predictors",
        *selection.structure_arguments,
        standardize=selection.standardize,
        outliers=list(outliers),
        **measure_settings.options,
    )
    return snippets.join_lines(
        "from tcore.studies.compare import compare_measures",
        selection.code,
        "",
        f"result = {call}",
        "print(result)",
    )
