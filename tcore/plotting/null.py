"""The null density, and the real size of the tests that approximate it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from tcore.plotting.density import (
    Density,
    build_density_grid_chart,
    build_density_panel,
    compute_normal_density,
    tabulate_densities,
)
from tcore.plotting.theme import (
    BLUE,
    GRAY,
    GREEN,
    ORANGE,
    PINK,
    RED,
    Chart,
    Spec,
    build_axis,
    build_bar_trace,
    build_figure,
    build_label_axis,
    build_line_trace,
    build_scatter_trace,
)
from tcore.studies.null import NullDistribution
from tcore.studies.replication import compute_wilson_interval
from tcore.studies.smoothing import estimate_density
from tcore.trace import ChiSquareSum, compute_moment_density
from tcore.utils import FloatArray

_TEST_STYLES = {
    "normal": ("Paper's normal test", BLUE),
    "moments": ("Calibrated test", ORANGE),
    "scheme": ("Given time or groups", GREEN),
}
_MAX_QUANTILES = 200
_MAX_RELATIVE_DENSITY = 1.6


def plot_null_distribution(null: NullDistribution) -> Spec:
    """Draw the simulated density; for trace correlation, beside its two approximations."""
    if null.measure.has_moment_null:
        return build_null_chart(null).figure
    curve = Density("Simulated", *estimate_density(null.statistic), filled=True)
    x_title = f"{null.measure.title} under independence"
    return build_density_panel([curve], x_title=x_title).to_figure()


def build_null_chart(
    null: NullDistribution, limit: ChiSquareSum | None = None, observed: float = np.nan
) -> Chart:
    curves = _build_null_curves(null)
    grid = curves[-1].grid
    if limit:
        curves.append(Density("Limit law for this H", grid, limit.density(grid), GREEN, "dot"))
    shapes = [_build_observed_line(observed)] if grid[0] <= observed <= grid[-1] else []
    figure = build_density_panel(curves).to_figure(shapes=shapes)
    title = "If target and predictors were independent"
    return Chart("null-density", title, figure, tabulate_densities(curves))


def build_alternative_chart(
    null: NullDistribution, alternative: FloatArray | None, observed: float
) -> Chart:
    """Draw the null density on an axis that also spans `observed` and the `alternative`."""
    curves = [Density("If independent", *estimate_density(null.normalized), BLUE, filled=True)]
    title = "Where your data fall"
    if alternative is not None:
        curves.append(Density("Under the model", *estimate_density(alternative), PINK, filled=True))
        title = "Beside the model as it is"
    values = np.concatenate([curve.grid for curve in curves] + [[observed]])
    margin = 0.08 * np.ptp(values)
    panel = build_density_panel(curves)
    panel.xaxis["range"] = [values.min() - margin, values.max() + margin]
    figure = panel.to_figure(showlegend=True, shapes=[_build_observed_line(observed)])
    return Chart("alternative", title, figure, tabulate_densities(curves))


def build_slices_chart(nulls: Sequence[NullDistribution]) -> Chart:
    panels = {f"H = {null.slices}": _build_null_curves(null) for null in nulls}
    name, title = "null-by-slices", "The null density for several H"
    return build_density_grid_chart(name, title, panels, columns=5)


def build_quantile_chart(null: NullDistribution) -> Chart:
    normal_scores = ndtri(np.arange(1, null.reps + 1) / (null.reps + 1))
    bounds = normal_scores[[0, -1]]
    # Even spacing on the normal scale gives the tails as many points as the center.
    normal = np.linspace(bounds[0], bounds[1], min(null.reps, _MAX_QUANTILES))
    simulated = np.interp(normal, normal_scores, np.sort(null.normalized))
    traces = [
        build_scatter_trace(normal, simulated, name="Simulated"),
        build_line_trace(bounds, bounds, GRAY, dash="dash", name="If it were N(0, 1)"),
    ]
    figure = build_figure(
        traces, xaxis=build_axis("Quantile of N(0, 1)"), yaxis=build_axis("Simulated quantile")
    )
    data = pd.DataFrame({"normal": normal, "simulated": simulated})
    return Chart("quantiles", f"Q–Q plot at H = {null.slices}", figure, data)


def build_size_chart(nulls: Sequence[NullDistribution], level: float) -> Chart:
    sizes = pd.DataFrame([{"slices": null.slices} | null.size(level) for null in nulls])
    traces = []
    for test in sizes.columns[1:]:
        name, color = _TEST_STYLES[test]
        reps = len(nulls[0].scheme_pvalues) if test == "scheme" else nulls[0].reps
        error_bars = _build_error_bars(sizes[test].to_numpy(), reps)
        traces.append(
            build_bar_trace(sizes.index, sizes[test], color, name=name, error_y=error_bars)
        )
    span = [-0.6, len(nulls) - 0.4]
    traces.append(build_line_trace(span, [level] * 2, GRAY, dash="dash", name="Nominal level"))
    figure = build_figure(
        traces,
        xaxis=build_label_axis("Slices H", list(sizes["slices"])),
        yaxis=build_axis("False alarms", tickformat=".2~%", rangemode="tozero"),
    )
    return Chart("size", f"Real size of each test at level {level:g}", figure, sizes)


def _build_error_bars(fractions: FloatArray, reps: int) -> Spec:
    low, high = compute_wilson_interval(fractions, reps)
    lengths = {"array": high - fractions, "arrayminus": fractions - low}
    return lengths | {"symmetric": False, "color": GRAY, "thickness": 1.5}


def _build_null_curves(null: NullDistribution) -> list[Density]:
    simulated = Density("Simulated", *estimate_density(null.normalized), filled=True)
    grid = np.linspace(min(simulated.grid[0], -3.5), max(simulated.grid[-1], 3.5), 200)
    calibrated = compute_moment_density(grid, null.skewness, null.spread)
    # A very skewed Pearson III density has a pole, which would flatten every other curve.
    max_density = _MAX_RELATIVE_DENSITY * max(
        float(simulated.values.max()), 1 / (2.5 * null.spread)
    )
    calibrated = np.where(calibrated > max_density, np.nan, calibrated)
    return [
        simulated,
        compute_normal_density(grid),
        Density("Calibrated law", grid, calibrated, ORANGE),
    ]


def _build_observed_line(value: float) -> Spec:
    span = {"type": "line", "x0": value, "x1": value, "yref": "paper", "y0": 0, "y1": 1}
    return span | {"line": {"color": RED, "width": 2.5}, "name": "Observed", "showlegend": True}
