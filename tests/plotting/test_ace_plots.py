import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

import tcore
from tcore.plotting.ace import build_algorithm_shapes_chart, build_what_if_chart


@pytest.fixture(scope="module")
def result():
    frame = tcore.load_dataset("penguins").frame
    predictors = frame[["island", "flipper_length_mm", "sex"]]
    return tcore.maximal_correlation(
        predictors, frame["body_mass_g"], interactions=[("island", "sex")]
    )


def select_traces(figure, role):
    return [trace for trace in figure.data if trace.meta == role]


def test_panels_follow_importance_on_shared_scale(result):
    figure = result.plot()
    axes = [figure.layout[f"xaxis{i}"].title.text for i in (2, 3, 4)]
    assert axes == [name for name in result.compute_importances()["term"] if "×" not in name]
    assert len({figure.layout[f"yaxis{i}"].range for i in (2, 3, 4)}) == 1
    counts = [len(select_traces(figure, role)) for role in ("band", "residuals", "rug", "surface")]
    assert counts == [4, 3, 4, 1]
    assert np.array_equal(
        select_traces(figure, "surface")[0].z, result.curves().interactions[0].outputs.T
    )


def test_result_tables_can_be_plotted(result):
    importances, path = result.compute_importances(), result.path([0, 0.5, 1])
    assert list(tcore.plot_result(importances).data[0].x) == list(importances["importance"])
    assert list(tcore.plot_result(path).data[0].y) == list(path["correlation"])
    assert len(select_traces(tcore.plot_result(result.compute_bands()), "band")) == 4


def test_solid_line_is_broken_across_data_gap():
    figure = tcore.maximal_correlation(*tcore.simulate("threshold", n=2_000), kappa=1).plot()
    *_, dotted, solid = select_traces(figure, "curve")
    assert dotted.line.dash == "dot"
    (gap_index,) = np.flatnonzero(np.isnan(solid.y))
    assert solid.x[gap_index - 1] < 1 < 9 < solid.x[gap_index + 1]


def test_long_names_stay_distinct_and_literal():
    rng = np.random.default_rng(0)
    names = [f"<b>Satisfaction with the quality of the {end}" for end in ("food", "staff", "room")]
    frame = pd.DataFrame(rng.normal(size=(100, 3)), columns=names)
    layout = tcore.maximal_correlation(frame, frame.sum(axis=1)).plot().layout
    titles = [layout[f"xaxis{i}"].title.text for i in (2, 3, 4)]
    assert sorted(title[-4:] for title in titles) == ["food", "room", "taff"]
    assert all(title.startswith("&lt;b&gt;") for title in titles)


def test_ordinal_target_is_drawn_in_class_order():
    x = np.linspace(0, 3, 300, endpoint=False)
    y = pd.Categorical.from_codes(x.astype(int), ["low", "medium", "high"], ordered=True)
    result = tcore.maximal_correlation(x, y)
    shapes = go.Figure(build_algorithm_shapes_chart({"exact": result}, "y").figure)
    assert shapes.layout.xaxis.ticktext == ("low", "medium", "high")
    data = build_what_if_chart(result, result.build_typical_row(), "y").data
    assert list(data["class"][data["probability"] > 0.9]) == ["medium"]
