"""The Null density page's simulation, metrics and charts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from streamlit.delta_generator import DeltaGenerator

from tcore.plotting.null import (
    build_alternative_chart,
    build_null_chart,
    build_quantile_chart,
    build_size_chart,
    build_slices_chart,
)
from tcore.studies.null import NullDistribution, null_batches, null_batches_by_slices
from tcore.trace import ChiSquareSum, trace_correlation
from tcore.trace.null_law import limit_law
from tcore.ui import charts, metrics, snippets, text
from tcore.ui.cache import cache_result
from tcore.ui.jobs import cache_job
from tcore.ui.metrics import Metric
from tcore.ui.views.studies import (
    format_study_call,
    format_study_preamble,
    get_structure_options,
    get_study_options,
    get_study_source,
)
from tcore.ui.views.trace import TraceSetup, compute_trace_result, format_pvalue_equation
from tcore.utils import FloatArray

VIEWS = {"density": "Density", "slices": "Several H", "size": "Q–Q plot and real size"}

_OTHER_SLICE_COUNTS = (2, 4, 16, 64)
# Only the location and the width of the alternative matter, and few samples estimate those.
_MAX_ALTERNATIVE_REPS = 1_000

type SliceCounts = tuple[int | None, ...]


@dataclass(frozen=True)
class NullStudy:
    """The null distribution at each H, and a model's normalized T without permutation."""

    nulls: dict[int | None, NullDistribution]
    alternative: FloatArray | None

    @property
    def reps(self) -> int:
        return next(iter(self.nulls.values())).attempted_reps


def choose_slice_counts(setup: TraceSetup, view: str, n: int) -> SliceCounts:
    if view == "density" or not setup.slices:
        return (setup.slices,)
    return tuple(sorted({setup.slices, *(h for h in _OTHER_SLICE_COUNTS if h <= n // 2)}))


@cache_job
def simulate_null(setup: TraceSetup, slice_counts: SliceCounts, reps: int) -> Iterator[NullStudy]:
    source = get_study_source(setup)
    options = get_study_options(setup) | get_structure_options(setup)
    options["workers"] = 1
    alternatives: Iterator[NullDistribution] = iter(())
    if setup.source.data_source.model and len(slice_counts) == 1:
        alternative_reps = min(reps, _MAX_ALTERNATIVE_REPS)
        alternatives = null_batches(source, alternative=True, reps=alternative_reps, **options)
    alternative = None
    options_by_slices: dict[str, Any] = options | {"slices": slice_counts}
    for nulls in null_batches_by_slices(source, reps=reps, **options_by_slices):
        alternative = next(alternatives, alternative)
        by_slices = dict(zip(slice_counts, nulls, strict=True))
        yield NullStudy(by_slices, alternative.normalized if alternative else None)


def describe_null(setup: TraceSetup) -> str:
    selection = setup.source
    pair = f"{selection.predictors_label} against {selection.target_label}"
    action = f"Shuffling {pair} makes them independent."
    if selection.structure_options:
        structure = "from one time to the next" if selection.time_name else "within groups"
        action = f"Resampling {pair} makes them independent, but keeps correlation {structure}."
    return f"{action} What chance then gives is the yardstick for the observed T."


def render_study(
    setup: TraceSetup, view: str, level: float, summary: DeltaGenerator, study: NullStudy
) -> None:
    null, observed = study.nulls[setup.slices], _compute_observed_value(setup)
    with summary.container():
        metrics.render_metrics(*_build_metrics(setup, null, level))
    distinct_nulls = list({each.slices: each for each in study.nulls.values()}.values())
    match view:
        case "density":
            charts.render_chart_row(
                build_null_chart(null, _compute_limit_law(setup), observed),
                build_alternative_chart(null, study.alternative, observed),
            )
        case "slices":
            charts.render_chart(build_slices_chart(distinct_nulls))
        case "size":
            charts.render_chart_row(
                build_quantile_chart(null), build_size_chart(distinct_nulls, level)
            )
    text.render_notes([*setup.source.notes, *null.notes])


def format_snippet(setup: TraceSetup, slice_counts: SliceCounts, reps: int, level: float) -> str:
    preamble, options = format_study_preamble(setup), get_study_options(setup) | {"reps": reps}
    if len(slice_counts) == 1:
        call = format_study_call(setup, "tcore.null_distribution", options)
        return snippets.join_lines(preamble, "", f"result = {call}", f"print(result.size({level}))")
    options["slices"] = list(slice_counts)
    return snippets.join_lines(
        "from tcore.studies.null import null_batches_by_slices",
        preamble,
        "",
        f"result = {format_study_call(setup, 'null_batches_by_slices', options)}",
        "*_, nulls = result",
        f"print({{null.slices: null.size({level}) for null in nulls}})",
    )


@cache_result
def _compute_observed_value(setup: TraceSetup) -> float:
    """Return the sample's normalized T, computed in the same way as the replicates."""
    source = setup.source
    if source.data_source.model is None:
        return compute_trace_result(setup).normalized
    options: dict[str, Any] = setup.options | {"slicing": "kmeans", "method": "normal"}
    return trace_correlation(source.target, source.predictors, **options).normalized


@cache_result
def _compute_limit_law(setup: TraceSetup) -> ChiSquareSum | None:
    if setup.source.structure_options:
        return None  # The limit law is that of independent rows.
    return limit_law(
        setup.source.target,
        slices=compute_trace_result(setup).slices,
        kernel=setup.kernel,
        standardize=setup.source.standardize,
        rng=setup.seed,
    )


def _build_metrics(setup: TraceSetup, null: NullDistribution, level: float) -> Iterator[Metric]:
    sizes, result = null.size(level), compute_trace_result(setup)
    margin = 1.96 * (level * (1 - level) / null.reps) ** 0.5
    yield Metric(
        "Observed normalized T",
        f"{_compute_observed_value(setup):.2f}",
        format_pvalue_equation(result.pvalue),
        f"For the sample in hand. T says {result.direction}.",
    )
    yield Metric(
        "False alarms, paper's test",
        f"{sizes['normal']:.2%}",
        f"An exact test: {max(level - margin, 0):.1%} to {level + margin:.1%}",
        "How often the test that trusts N(0, 1) rejects, with nothing to find. It should be the "
        "level, give or take the simulation's own noise.",
    )
    yield Metric(
        "False alarms, calibrated",
        f"{sizes['moments']:.2%}",
        f"In {null.reps:,} samples",
        "The same for the test that uses the exact permutation variance and skewness.",
    )
    if "scheme" in sizes:
        structure = "time" if setup.source.time_name else "groups"
        yield Metric(
            f"False alarms, given {structure}",
            f"{sizes['scheme']:.2%}",
            f"In {len(null.scheme_pvalues):,} samples",
            f"The same for the default test, which allows for the {structure}. The other two "
            "assume independent rows.",
        )
