"""The summary and the tabs of the Trace correlation page."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pandas as pd
import streamlit as st

from tcore.core import Sample, validate_sample
from tcore.measures import (
    ConditionalResult,
    MultiscaleResult,
    compute_conditional_dependence,
    independence_test,
)
from tcore.plotting.multiscale import build_evidence_chart, locate_evidence_cell
from tcore.plotting.theme import Chart
from tcore.plotting.trace import (
    build_angles_chart,
    build_data_chart,
    build_kernel_chart,
    build_slice_count_chart,
    build_within_chart,
)
from tcore.trace import (
    KERNELS,
    SliceGeometry,
    TraceOptions,
    compute_slice_geometry,
    compute_statistics_by_slices,
    compute_trace_test,
)
from tcore.ui import charts, clicks, metrics, snippets, state, text
from tcore.ui.cache import WorkerFunction, cache_result
from tcore.ui.data_source import DataSelection
from tcore.ui.metrics import Metric
from tcore.ui.views.trace import LEVEL, TraceSetup, compute_trace_result, format_pvalue_equation
from tcore.utils import InputError, format_pvalue

# A fifth of the default: the multiscale p-value is recomputed in every update.
_MULTISCALE_RESAMPLES = 199
_MAX_COMPARED_ROWS = 10_000
# With a time column, each statistic is also computed on about 200 surrogates.
_MAX_COMPARED_ROWS_IF_TIME = 1_500
_MAX_COMPARED_SLICES = 1_024
_MAX_COMPARED_SLICES_IF_MULTIVARIATE = 128
# The page's kernel that is most sensitive to each kind of multiscale component.
_KERNELS_BY_COMPONENT = {"gaussian": "gaussian", "spread": "gaussian"}


class _ReverseResult(NamedTuple):
    """The trace correlation of the predictors given the target."""

    statistic: float
    pvalue: float


def prefetch_summary(setup: TraceSetup) -> None:
    if not setup.source.covariate_names:
        _compute_reverse_result.prefetch(setup)
        _compute_multiscale_result.prefetch(setup.source, setup.seed)


def render_summary(setup: TraceSetup) -> tuple[str, ...]:
    """Show the sentence and the metrics, and return the notes of the results behind them."""
    notes = compute_trace_result(setup).notes
    if not setup.source.covariate_names:
        _render_marginal_summary(setup)
        return notes
    _render_conditional_summary(setup)
    return tuple(dict.fromkeys(notes + _compute_conditional_result(setup).notes))


def _render_conditional_summary(setup: TraceSetup) -> None:
    source, marginal = setup.source, compute_trace_result(setup)
    result, covariates = _compute_conditional_result(setup), source.covariates_label
    target, predictors = source.target_label, source.predictors_label
    finding = "says more about" if result.pvalue <= LEVEL else "shows nothing more about"
    text.render_summary(
        f"Given {covariates}, knowing {predictors} {finding} {target} "
        f"({format_pvalue_equation(result.pvalue)}). Without the covariates, as in the charts, "
        f"T is {marginal.statistic:z.3f} ({format_pvalue_equation(marginal.pvalue)})."
    )
    low, high = result.confidence_interval(0.95)
    metrics.render_metrics(
        Metric(
            "Partial T",
            f"{result.statistic:z.3f}",
            f"95% interval {low:z.3f} to {high:z.3f}",
            f"This says {result.direction}: 0 if nothing, 1 if together they fix it exactly.",
        ),
        Metric(
            "p-value given covariates",
            format_pvalue(result.pvalue),
            f"{result.n:,} rows",
            "The chance of so much dependence if the predictors add nothing to the covariates.",
        ),
        Metric(
            "T(target | covariates)",
            f"{result.baseline:z.3f}",
            "On held-out rows",
            f"This says how far {target} is a function of {covariates}.",
        ),
        Metric(
            "T(target | both)",
            f"{result.joint:z.3f}",
            "On held-out rows",
            "The same, with the predictors added. Partial T is the share of the distance to 1 "
            "that they cover.",
        ),
    )


def _render_marginal_summary(setup: TraceSetup) -> None:
    sentence, metrics_placeholder = text.create_summary_placeholder(), st.empty()
    source, transient_values = setup.source, state.get_session().transient_values
    # With several columns, the reverse and multiscale tests cost more than the rest of the page.
    is_slow = source.target.column_count + source.predictors.column_count > 2
    if is_slow and "has_details" not in transient_values:
        with metrics_placeholder:
            _render_marginal_metrics(setup, "…", "")
        sentence.markdown(text.format_sentence(_describe_dependence(setup, None, None)))
    reverse = _compute_reverse_result(setup)
    multiscale = _compute_multiscale_result(source, setup.seed)
    transient_values["has_details"] = True
    sentence.markdown(text.format_sentence(_describe_dependence(setup, reverse, multiscale)))
    with metrics_placeholder:
        if reverse is None:
            _render_marginal_metrics(setup, "undefined", "")
        else:
            pvalue = f": {format_pvalue_equation(reverse.pvalue)}"
            _render_marginal_metrics(setup, f"{reverse.statistic:z.3f}", pvalue)


def _render_marginal_metrics(setup: TraceSetup, reverse_value: str, reverse_pvalue: str) -> None:
    result = compute_trace_result(setup)
    target, predictors = setup.source.target_label, setup.source.predictors_label
    low, high = result.confidence_interval(0.95)
    metrics.render_metrics(
        Metric(
            "T(target | predictors)",
            f"{result.statistic:z.3f}",
            f"95% interval {low:z.3f} to {high:z.3f}",
            f"This says {result.direction}: 0 if independent, 1 if it is an exact function.",
        ),
        Metric(
            "p-value",
            format_pvalue(result.pvalue),
            f"Paper's normal test: {format_pvalue(result.normal_pvalue)}",
            f"The chance of so large a T under independence, by {result.method}. It is calibrated "
            "at every H, which the paper's normal approximation is not.",
        ),
        Metric(
            "Normalized T",
            f"{result.normalized:z.2f}",
            f"{result.n:,} rows in {result.slices:,} slices",
            "T in standard deviations of its distribution under independence.",
        ),
        Metric(
            "T(predictors | target)",
            reverse_value,
            f"The other way round{reverse_pvalue}",
            f"This says how far {predictors} is a function of {target}.",
        ),
    )


def render_slices_view(setup: TraceSetup) -> None:
    within_chart = build_within_chart(_compute_geometry(setup), setup.source.predictors_label)
    charts.render_chart_row(_build_data_chart(setup), within_chart)


def render_angles_view(setup: TraceSetup) -> None:
    charts.render_chart(
        build_angles_chart(_compute_geometry(setup)),
        note="The boxes hold the pairs that share a slice. T is the share by which they are "
        "paler, on average, than the whole square.",
    )


def render_settings_view(setup: TraceSetup) -> None:
    result = compute_trace_result(setup)
    by_kernel = pd.concat(
        _compute_statistics(replace(setup, kernel=kernel), (setup.slices,)) for kernel in KERNELS
    )
    panels = [build_kernel_chart(by_kernel, setup.kernel)]
    if setup.slices:
        is_multivariate = setup.source.predictors.column_count > 1
        limit = _MAX_COMPARED_SLICES_IF_MULTIVARIATE if is_multivariate else _MAX_COMPARED_SLICES
        counts = tuple(2**power for power in range(1, min(result.n // 2, limit).bit_length()))
        by_slices = _compute_statistics(replace(setup, slices=None), counts)
        panels.insert(0, build_slice_count_chart(by_slices.drop_duplicates("used"), result))
    charts.render_chart_row(*panels)
    if result.n > (max_rows := _get_max_compared_rows(setup.source)):
        text.render_caption(f"These comparisons use {max_rows:,} rows, drawn at random.")


def render_evidence_view(setup: TraceSetup) -> None:
    multiscale = _compute_multiscale_result(setup.source, setup.seed)
    if multiscale is None:
        text.render_caption("The test over all scales is undefined for these rows.")
        return
    chart = build_evidence_chart(multiscale)
    # On a phone, page.css makes this container scroll, so that the cells' labels do not overlap.
    with st.container(key="wide-chart-evidence"):
        charts.render_chart(chart)
    text.render_caption(
        f"All cells together give {format_pvalue_equation(multiscale.pvalue)}, which allows for "
        f"trying them all. The strongest is {multiscale.strongest_component}. Click a cell to use "
        "its H and the closest kernel; a reversed row also swaps the two variables."
    )
    clicks.register_click_handler(chart.name, partial(_select_cell, setup.source, multiscale))


def format_snippet(setup: TraceSetup) -> str:
    source = setup.source
    structure = source.structure_arguments
    trace_call = snippets.format_call(
        "tcore.trace_correlation", "target", "predictors", *structure, **setup.options
    )
    multiscale_call = snippets.format_call(
        "tcore.independence_test",
        "predictors",
        "target",
        *structure,
        measure="multiscale",
        n_resamples=_MULTISCALE_RESAMPLES,
        rng=setup.seed,
    )
    calls = {"result": trace_call, "multiscale": multiscale_call}
    if source.covariate_names:
        calls["conditional"] = snippets.format_call(
            "tcore.compute_conditional_dependence",
            *("predictors", "target", "covariates", *structure),
            **setup.options,
        )
    assignments = (f"{name} = {call}" for name, call in calls.items())
    return snippets.join_lines(source.code, "", *assignments, f"print({', '.join(calls)})")


def _describe_dependence(
    setup: TraceSetup, reverse: _ReverseResult | None, multiscale: MultiscaleResult | None
) -> str:
    result = compute_trace_result(setup)
    target, predictors = setup.source.target_label, setup.source.predictors_label
    if result.pvalue <= LEVEL:
        sentence = (
            f"Rows that agree on {predictors} lie {result.statistic:z.1%} closer together in "
            f"{target} than rows in general. At 100%, {target} would be a function of {predictors}."
        )
    else:
        sentence = (
            f"With this H and kernel, rows that agree on {predictors} lie no closer together in "
            f"{target} than chance would allow ({format_pvalue_equation(result.pvalue)})."
        )
        if reverse is not None and reverse.pvalue <= LEVEL:
            sentence += f" The other way round, they do ({format_pvalue_equation(reverse.pvalue)})."
    if multiscale is None:
        return sentence
    has_single_finding = min(result.pvalue, (reverse or result).pvalue) <= LEVEL
    answer = "Unclear" if has_single_finding else "None shows"
    return (
        f"{sentence} Any dependence at all? {'Yes' if multiscale.pvalue <= LEVEL else answer}: "
        f"{format_pvalue_equation(multiscale.pvalue)} over every H, kernel and direction."
    )


def _select_cell(
    source: DataSelection, multiscale: MultiscaleResult, x_fraction: float, y_fraction: float
) -> None:
    cell = locate_evidence_cell(multiscale, x_fraction, y_fraction)
    if cell is None:
        return
    state.set_parameter("kernel", _KERNELS_BY_COMPONENT.get(cell["kernel"], "linear"))
    if pd.notna(cell["slices"]):
        state.set_parameter("slices", int(cell["slices"]))
    if cell["direction"] == "reverse" and len(source.predictor_names) == 1:
        state.set_parameter("target", source.predictor_names[0])
        state.set_parameter("predictors", [source.target_name])


def _get_max_compared_rows(source: DataSelection) -> int:
    return _MAX_COMPARED_ROWS if source.time is None else _MAX_COMPARED_ROWS_IF_TIME


def _validate_selection(source: DataSelection) -> Sample:
    return validate_sample(source.target, source.predictors, **source.structure_options)


@WorkerFunction
def _compute_reverse_result(setup: TraceSetup) -> _ReverseResult | None:
    try:
        sample = _validate_selection(setup.source).swap()
        result = compute_trace_test(sample, TraceOptions(**setup.options))
    except InputError:
        return None
    return _ReverseResult(result.statistic, result.pvalue)


@WorkerFunction
def _compute_multiscale_result(source: DataSelection, seed: int) -> MultiscaleResult | None:
    try:
        result = independence_test(
            source.predictors,
            source.target,
            measure="multiscale",
            n_resamples=_MULTISCALE_RESAMPLES,
            rng=seed,
            **source.structure_options,
        )
    except InputError:
        return None
    assert isinstance(result, MultiscaleResult)
    return result


@cache_result
def _compute_conditional_result(setup: TraceSetup) -> ConditionalResult:
    source = setup.source
    keywords = source.structure_options | setup.options
    return compute_conditional_dependence(
        source.predictors, source.target, source.covariates, **keywords
    )


@cache_result
def _compute_geometry(setup: TraceSetup) -> SliceGeometry:
    return compute_slice_geometry(compute_trace_result(setup))


@cache_result
def _build_data_chart(setup: TraceSetup) -> Chart:
    labels = setup.source.target_label, setup.source.predictors_label
    return build_data_chart(compute_trace_result(setup), *labels)


@WorkerFunction
def _compute_statistics(setup: TraceSetup, counts: tuple[int | None, ...]) -> pd.DataFrame:
    sample, options = _validate_selection(setup.source), TraceOptions(**setup.options)
    statistics = compute_statistics_by_slices(
        sample, options, counts, _get_max_compared_rows(setup.source)
    )
    return statistics.assign(kernel=setup.kernel)
