"""The figures of both papers, redrawn from a reproduction."""

import numpy as np
import pandas as pd

from tcore.ace import AceResult
from tcore.plotting.density import Density, build_density_grid_chart, compute_normal_density
from tcore.plotting.panels import Panel, build_panel_figure, compute_grid_boxes
from tcore.plotting.prediction import build_occlusion_chart, build_regression_chart
from tcore.plotting.theme import (
    GRAY,
    Chart,
    Spec,
    build_axis,
    build_figure,
    build_line_trace,
    build_scatter_trace,
    build_series_trace,
    get_color,
    subsample_indices,
)
from tcore.studies.papers import CELL_KEY, EXAMPLES, Example, Reproduction, stored
from tcore.trace import KERNELS

_NORMAL_GRID = np.linspace(-4, 4, 81)
_DENSITIES_HEIGHT = 450
_EXAMPLE_HEIGHT_BY_PREDICTOR_COUNT = {1: 330, 2: 410}
_EXAMPLE_GAPS = (0.09, 0.2)


def plot_reproduction(run: Reproduction) -> Spec:
    return build_reproduction_chart(run).figure


def build_reproduction_chart(run: Reproduction) -> Chart:
    """Plot a figure or example as its paper does, or a table against its published values."""
    match run.item.kind:
        case "table":
            return _build_agreement_chart(run.frame)
        case "densities":
            return _build_densities_chart(run.frame)
        case "kernels":
            return _build_kernels_chart(run.frame)
        case "regression":
            return build_regression_chart(run.frame)
        case "digits" if run.item.name == "lenet":
            return build_occlusion_chart({"LeNet-5": run.frame})
        case "digits":
            curves = {"Linear discriminant": run.frame, "LeNet-5, stored": stored("lenet").frame}
            return build_occlusion_chart(curves)
        case "example":
            return _build_example_chart(EXAMPLES[run.item.name], run.seed)


def _build_agreement_chart(cells: pd.DataFrame) -> Chart:
    """Plot each cell's difference from its published value, with its tolerance as an error bar."""
    points = build_scatter_trace(
        cells["published"],
        cells["recomputed"] - cells["published"],
        error_y={"array": cells["tolerance"].to_numpy(), "thickness": 1, "width": 0},
        text=cells[CELL_KEY].agg(", ".join, axis=1).tolist(),
    )
    figure = build_figure(
        [points],
        xaxis=build_axis("Published value"),
        yaxis=build_axis("Recomputed − published", zeroline=True, zerolinecolor=GRAY),
    )
    return Chart("agreement", "Differences from the published table", figure, cells)


def _build_densities_chart(densities: pd.DataFrame) -> Chart:
    """Plot Figure 2 or 3 of Zhao and Zhu."""
    curves = {}
    for row in densities.itertuples():
        mean, std = (row.mean, row.sd) if row.dependent else (0.0, 1.0)
        title = f"{'Dependent' if row.dependent else 'Independent'}, H = {row.slices}"
        curves[title] = [
            Density("Simulated", np.array(row.grid), np.array(row.density), filled=True),
            compute_normal_density(mean + std * _NORMAL_GRID, mean, std, "Normal"),
        ]
    chart = build_density_grid_chart(
        "densities", "The normalized trace correlation's density", curves
    )
    chart.figure["layout"]["height"] = _DENSITIES_HEIGHT
    return chart


def _build_kernels_chart(points: pd.DataFrame) -> Chart:
    """Plot Figure 5 of Zhao and Zhu."""
    y_axes = {
        "normalized": build_axis("Mean normalized TC"),
        "power": build_axis("Power", tickformat=".0%", range=[0, 1.04]),
    }
    panels = [
        Panel(
            [
                build_series_trace(curve["delta"], curve[column], index, name=KERNELS[kernel].title)
                for index, (kernel, curve) in enumerate(points.groupby("kernel", sort=False))
            ],
            build_axis("Noise δ", range=[-0.04, 1.04]),
            y_axis,
        )
        for column, y_axis in y_axes.items()
    ]
    figure = build_panel_figure(panels, compute_grid_boxes(2, 2, gaps=(0.1, 0)))
    return Chart("kernels", "Four kernels on a noisy circle", figure, points)


def _build_example_chart(example: Example, seed: int) -> Chart:
    """Plot an example of Domanovitz and Erez: the data, then f and g for each method."""
    sample = example.draw_sample(seed)
    predictors, subsample = sample.columns.drop("y"), sample.iloc[subsample_indices(len(sample))]
    curves = pd.concat(
        _evaluate_transformations(fit, subsample).assign(method=method.title)
        for method, fit in example.fit_methods(seed).items()
    )

    def build_transformation_panel(name: str, symbol: str, **axis_options: object) -> Panel:
        by_method = curves[curves["variable"] == name].groupby("method", sort=False)
        traces = [
            build_line_trace(curve["value"], curve["transformed"], get_color(index), name=method)
            for index, (method, curve) in enumerate(by_method)
        ]
        return Panel(traces, build_axis(name), build_axis(f"{symbol}({name})", **axis_options))

    # A shared scale for every f shows which predictor is ignored, and does not magnify noise.
    f_values = np.append(curves.loc[curves["variable"] != "y", "transformed"], (-1, 1))
    f_range = [f_values.min() - 0.1, f_values.max() + 0.1]
    panels = [
        *(
            Panel(
                [build_scatter_trace(subsample[name], subsample["y"], GRAY)],
                build_axis(name),
                build_axis("y"),
            )
            for name in predictors
        ),
        *(build_transformation_panel(name, "f", range=f_range) for name in predictors),
        build_transformation_panel("y", "g"),
    ]
    boxes = compute_grid_boxes(3, 3, gaps=_EXAMPLE_GAPS)
    if len(predictors) == 2:
        left_box = (0.0, boxes[1][1], 0.0, 1.0)
        boxes = [*compute_grid_boxes(4, 2, within=left_box, gaps=_EXAMPLE_GAPS), boxes[2]]
    height = _EXAMPLE_HEIGHT_BY_PREDICTOR_COUNT[len(predictors)]
    figure = build_panel_figure(panels, boxes, height=height)
    return Chart("example", "The sample, and the transformations f and g", figure, curves)


def _evaluate_transformations(fit: AceResult, sample: pd.DataFrame) -> pd.DataFrame:
    """Evaluate f and g at observed values only, since the data do not constrain them elsewhere."""
    transformed = np.column_stack([fit.f(sample.drop(columns="y")), fit.g(sample["y"])])
    points = sample.melt().assign(transformed=transformed.ravel(order="F"))
    return points.drop_duplicates(["variable", "value"]).sort_values(["variable", "value"])
