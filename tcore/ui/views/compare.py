"""The controls and summaries that the views of the Compare page share."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd
import streamlit as st

from tcore.core import Variable
from tcore.measures import MEASURES, Measure
from tcore.plotting.compare import LEVEL, format_strength, get_measure_titles
from tcore.ui import metrics, settings, state
from tcore.ui.metrics import Metric

SCALE_NOTE = "Each measure has its own scale, and a bar leaves out the sign."
_METRIC_MEASURES = ("pearson", "tc", "ace")


@dataclass(frozen=True)
class MeasureSettings:
    """Keywords of `compare_measures` and `gallery_power_batches`."""

    slices: int | None
    kernel: str
    kappa: float | None
    rng: int

    @property
    def options(self) -> dict[str, Any]:
        return asdict(self)


def render_measure_settings(
    measures: Iterable[Measure], predictors: Variable | None, default_slices: int | None = None
) -> MeasureSettings:
    """Render the controls that `measures` use. Without `predictors`, H follows the sample size."""
    names = {name for measure in measures for name in measure.option_names}
    slices = None
    if predictors is not None and "slices" in names:
        slices = settings.render_slices_slider(predictors, default_slices)
    return MeasureSettings(
        slices,
        settings.render_kernel_selectbox()
        if "kernel" in names
        else MEASURES["tc"].options["kernel"],
        settings.render_kappa_slider() if "kappa" in names else MEASURES["ace"].options["kappa"],
        settings.render_seed_slider(),
    )


def render_new_sample_button(seed: int) -> None:
    st.button(
        "New sample",
        icon=":material/refresh:",
        key="new-sample",
        on_click=state.set_parameter,
        args=("seed", (seed + 1) % (settings.MAX_SEED + 1)),
        help="Draw again with the next seed, to see how much is chance.",
    )


def render_comparison_metrics(
    comparison: pd.DataFrame, baseline: pd.DataFrame | None = None
) -> None:
    """Show the featured measures. `baseline` is the comparison without outliers."""
    rows = []
    for name in _METRIC_MEASURES:
        index = list(comparison["measure"]).index(name)
        strength, pvalue = comparison.at[index, "strength"], comparison.at[index, "pvalue"]
        if pd.isna(strength):
            detail = "Cannot take these data"
        elif baseline is not None:
            detail = f"Without outliers: {format_strength(baseline['strength'][index])}"
        else:
            detail = "More than chance" if pvalue <= LEVEL else "Could be chance"
        measure = MEASURES[name]
        rows.append(Metric(measure.title, format_strength(strength), detail, measure.description))
    metrics.render_metrics(*rows)


def summarize_tests(comparison: pd.DataFrame, target: str, predictors: str) -> str:
    """Return a sentence on which tests reject independence."""
    tested = comparison.dropna()
    rejects = tested["pvalue"] <= LEVEL
    claim = f"that {target} depends on {predictors}"
    if not rejects.any():
        return f"No test finds {claim}: chance alone gives values like these."
    if rejects.all():
        return f"Every test finds {claim}, though the measures differ on how strongly."
    label, is_listed = (
        ("Missing it", ~rejects) if rejects.mean() >= 0.5 else ("Finding it", rejects)
    )
    titles = ", ".join(get_measure_titles(tested["measure"][is_listed]))
    return f"{rejects.sum()} of {len(tested)} tests can tell {claim}. {label}: {titles}."
