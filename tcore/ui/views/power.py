"""The Power page's simulations, metrics and charts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tcore.core import Sample, validate_sample
from tcore.measures import MEASURES
from tcore.plotting.power import TARGET_POWER, build_power_chart, build_power_heat_map
from tcore.studies.power import analytic_power, power_batches
from tcore.studies.power_formula import has_power_formula
from tcore.studies.power_grid import choose_grid, choose_planned_sizes, choose_subsample_sizes
from tcore.studies.sample_size import SampleSizeResult, sample_size_batches
from tcore.ui import charts, metrics, snippets
from tcore.ui.cache import cache_result
from tcore.ui.jobs import cache_job, run_with_progress
from tcore.ui.metrics import Metric
from tcore.ui.sidebar import MAX_SIMULATED_ROWS
from tcore.ui.views.power_plan import PowerPlan, get_setting_labels
from tcore.ui.views.studies import (
    format_study_call,
    format_study_preamble,
    get_structure_options,
    get_study_source,
)

# A model's pilot samples take a moment to draw, so a rough curve is shown first.
_REPS_BEFORE_FORMULA = 30
_PENDING = "…"
_SAMPLE_SIZE_LABEL = f"n for {TARGET_POWER:.0%} power"

type SampleSizes = Mapping[str, SampleSizeResult]


@dataclass(frozen=True)
class PowerStudy:
    """A frame of `power_curve` after `reps` replications, and one of `analytic_power`."""

    curve: pd.DataFrame
    reps: int
    formula: pd.DataFrame | None


@cache_job
def simulate_power(plan: PowerPlan, reps: int) -> Iterator[PowerStudy]:
    source, options = get_study_source(plan.setup), _get_curve_options(plan)
    structure, formula = get_structure_options(plan.setup), None
    for curve in power_batches(source, reps=reps, workers=1, **options, **structure):
        done = int(curve["reps"].max()) or reps
        if formula is None and done >= min(_REPS_BEFORE_FORMULA, reps) and _has_formula(plan):
            yield PowerStudy(curve, done, None)
            formula = analytic_power(source, _get_formula_grid(plan), **plan.formula_options)
        yield PowerStudy(curve, done, formula)


def render_study(plan: PowerPlan, summary: DeltaGenerator, study: PowerStudy) -> None:
    _render_metrics(plan, summary, study, {})
    labels = get_setting_labels(plan.setup)
    if len(plan.varied) == 2:
        charts.render_chart(build_power_heat_map(study.curve, labels))
        return
    formula = study.formula if len(plan.kernels) == 1 else None
    current = plan.current_values[plan.varied[0]]
    charts.render_chart(build_power_chart(study.curve, formula, labels, current))


def render_sample_sizes(
    plan: PowerPlan, reps: int, summary: DeltaGenerator, study: PowerStudy
) -> None:
    """Search for each measure's sample size, and show the results in a table and the metrics."""

    def render_results(results: SampleSizes) -> None:
        _render_metrics(plan, summary, study, results)
        rows = [
            (MEASURES[name].title, *_describe_sample_size(results.get(name)))
            for name in plan.measures
        ]
        if len(rows) > 1:
            columns = ["Measure", _SAMPLE_SIZE_LABEL, "How sure"]
            st.dataframe(pd.DataFrame(rows, columns=columns), hide_index=True, height="content")

    run_with_progress(
        _search_sample_sizes(plan, reps),
        render_results,
        lambda results: sum(result.is_final for result in results.values()) / len(plan.measures),
        key="stop-search",
    )


def get_notes(plan: PowerPlan, study: PowerStudy | None) -> list[str]:
    notes = [*plan.source.notes, *(study.curve.attrs["notes"] if study else ())]
    if n := _get_subsample_rows(plan):
        notes.append(f"The curve is for samples of {n:,} rows.")
    if plan.scales_slices and plan.has_trace_test:
        notes.append("H is round(√n) at each sample size, as in the default test.")
    return notes


def format_snippet(plan: PowerPlan, reps: int, has_sample_sizes: bool) -> str:
    options = _get_curve_options(plan) | {"reps": reps}
    lines = [
        format_study_preamble(plan.setup),
        "",
        f"result = {format_study_call(plan.setup, 'tcore.power_curve', options)}",
        "print(result)",
    ]
    for name in plan.measures if has_sample_sizes else ():
        options = _get_search_options(plan, name, reps)
        call = format_study_call(plan.setup, "tcore.find_sample_size", options)
        lines += ["", f"sample_size = {call}", "print(sample_size)"]
    return snippets.join_lines(*lines)


@cache_job
def _search_sample_sizes(plan: PowerPlan, reps: int) -> Iterator[SampleSizes]:
    source, structure = get_study_source(plan.setup), get_structure_options(plan.setup)
    results: dict[str, SampleSizeResult] = {}
    for name in plan.measures:
        options = _get_search_options(plan, name, reps)
        for result in sample_size_batches(source, workers=1, **options, **structure):
            results = results | {name: result}
            yield results


def _get_search_options(plan: PowerPlan, measure: str, reps: int) -> dict[str, Any]:
    options = {name: value for name, value in plan.test_options.items() if name != "n"}
    return {"measure": measure} | options | {"reps": reps, "max_n": MAX_SIMULATED_ROWS}


def _get_curve_options(plan: PowerPlan) -> dict[str, Any]:
    vary = {setting: _choose_values(plan, setting) for setting in plan.varied}
    tests = {"measures": list(plan.measures), "kernels": list(plan.kernels)}
    n = _get_subsample_rows(plan)
    return {"vary": vary} | plan.test_options | tests | ({} if n is None else {"n": n})


def _get_subsample_rows(plan: PowerPlan) -> int | None:
    """Return the n of a curve over H, if data have no formula for the power at their own size."""
    if plan.source.data_source.model or "n" in plan.varied or _has_formula(plan):
        return None
    return int(choose_subsample_sizes(len(_validate_pilot(plan)), None)[-1])


def _choose_values(plan: PowerPlan, setting: str) -> list[float]:
    selection = plan.source
    model, n = selection.data_source.model, len(selection.frame)
    if model or setting != "n":
        return choose_grid(
            setting, plan.current_values[setting], _get_subsample_rows(plan) or n, model
        )
    slices = plan.formula_options["slices"]
    if not _has_formula(plan):
        return choose_subsample_sizes(len(_validate_pilot(plan)), slices)
    return choose_planned_sizes(n, _predict_required_rows(plan), slices)


def _get_formula_grid(plan: PowerPlan) -> dict[str, list[float]]:
    setting = plan.varied[0]
    values = _choose_values(plan, setting) if len(plan.varied) == 1 else []
    return {setting: sorted({*values, plan.current_values[setting]})}


def _validate_pilot(plan: PowerPlan) -> Sample:
    selection = plan.source
    return validate_sample(selection.target, selection.predictors, **selection.structure_options)


@cache_result
def _has_formula(plan: PowerPlan) -> bool:
    selection = plan.source
    if not plan.has_trace_test:
        return False
    if selection.data_source.model:
        # A large pilot would learn better slices of several predictors than a sample of n can.
        return not selection.structure_options and selection.predictors.column_count == 1
    return has_power_formula(_validate_pilot(plan))


@cache_result
def _predict_required_rows(plan: PowerPlan) -> int | None:
    vary = {"n": [plan.current_values["n"]]}
    formula = analytic_power(get_study_source(plan.setup), vary, **plan.formula_options)
    return None if pd.isna(required_n := formula["n_for_80"][0]) else int(required_n)


def _render_metrics(
    plan: PowerPlan, summary: DeltaGenerator, study: PowerStudy, sample_sizes: SampleSizes
) -> None:
    title = MEASURES[plan.measures[0]].title
    size, certainty = _describe_sample_size(sample_sizes.get(plan.measures[0]))
    items = [_build_simulated_metric(plan, study)] if plan.source.data_source.model else []
    if _has_formula(plan):
        items.append(_build_formula_metric(plan, study.formula))
    help = "The sample size at which the simulated test rejects 80% of the time."
    items.append(Metric(_SAMPLE_SIZE_LABEL, size, f"{title}: {certainty}", help))
    with summary.container():
        metrics.render_metrics(*items)


def _build_simulated_metric(plan: PowerPlan, study: PowerStudy) -> Metric:
    rows = _select_current_rows(plan, study.curve)
    rows = rows[rows["kernel"].isna() | (rows["kernel"] == plan.setup.kernel)]
    return Metric(
        "Simulated power",
        f"{rows['power'].iloc[0]:.0%}",
        f"{MEASURES[plan.measures[0]].title}, in {study.reps:,} samples",
        "The share of simulated samples in which the test rejected, at the sidebar's settings.",
    )


def _build_formula_metric(plan: PowerPlan, formula: pd.DataFrame | None) -> Metric:
    value, detail = _PENDING, "Drawing a pilot sample"
    if formula is not None:
        row = _select_current_rows(plan, formula).iloc[0]
        value, detail = f"{row['corrected']:.0%}", f"As the paper prints it: {row['paper']:.0%}"
        if plan.source.data_source.model is None:
            detail = f"At n = {len(plan.source.frame):,}. {detail}"
    return Metric(
        "Power by formula",
        value,
        detail,
        "Trace correlation's, at the sidebar's settings and sample size. The paper's formula "
        "leaves out the variance under independence, and the corrected one restores it.",
    )


def _select_current_rows(plan: PowerPlan, frame: pd.DataFrame) -> pd.DataFrame:
    for setting in frame.attrs["varied"]:
        frame = frame[frame[setting] == plan.current_values[setting]]
    return frame


def _describe_sample_size(result: SampleSizeResult | None) -> tuple[str, str]:
    """Return the sample size as text, and a phrase on its uncertainty."""
    if result is None:
        return _PENDING, "waits for the curve"
    if not result.is_final:
        return _PENDING, f"trying n = {result.n:,}"
    if result.n == result.estimates[0].n:
        return f"{result.n:,}", "the smallest sample tried"
    if result.n is not None:
        return f"{result.n:,}", f"95% interval {result.describe_interval()}"
    if result.low is None:
        return "unknown", "T's interval includes 0"
    return f"over {result.low - 1:,}", f"{result.power:.0%} power at that size"
