import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

import tcore
from tcore.plotting.trace import build_angles_chart, build_data_chart, build_within_chart
from tcore.trace import compute_slice_geometry

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "number": RNG.normal(size=60),
        "other": RNG.normal(size=60),
        "date": pd.date_range("2020-01-01", periods=60),
        "class": [f"<b>Answer to the long question: {word}" for word in ("yes", "no")] * 30,
        "grade": pd.Categorical(["low", "mid", "high"] * 20, ["low", "mid", "high"], ordered=True),
    }
)


@pytest.mark.parametrize("target", ["number", "class", "date", ["number", "other"]], ids=str)
@pytest.mark.parametrize("predictors", ["other", "date", "grade", ["other", "class"]], ids=str)
def test_figures_pass_validation(target, predictors):
    result = tcore.trace_correlation(FRAME[target], FRAME[predictors], n_resamples=19)
    for figure in (
        result.plot(),
        go.Figure(build_angles_chart(compute_slice_geometry(result)).figure),
    ):
        assert go.Figure(figure.to_dict()).data


def test_data_chart_draws_complete_rows_and_borders():
    target = FRAME["number"].mask(FRAME.index < 10)
    result = tcore.trace_correlation(target, FRAME["other"], slices=5)
    chart = build_data_chart(result, "number", "other")
    drawn = np.concatenate([trace.y for trace in go.Figure(chart.figure).data])
    np.testing.assert_array_equal(np.sort(drawn), np.sort(target.dropna()))
    borders = [shape.x0 for shape in go.Figure(chart.figure).layout.shapes]
    np.testing.assert_array_equal(
        np.digitize(chart.data["other"], borders) + 1, chart.data["slice"]
    )


def test_mosaic_holds_slice_means():
    x, y = tcore.simulate("quadratic", n=40, rng=0)
    result = tcore.trace_correlation(x, y, slices=2)
    means = build_data_chart(result, "x", "y").data.drop(columns="slice")
    np.testing.assert_allclose(means, [x[result.labels == h].mean(axis=0).ravel() for h in (0, 1)])
    assert result.plot().data[0].type == "heatmap"


def test_long_class_labels_are_distinct_and_escaped():
    geometry = compute_slice_geometry(tcore.trace_correlation(FRAME["number"], FRAME["class"]))
    first, second = go.Figure(build_within_chart(geometry, "class").figure).layout.xaxis.ticktext
    assert first.endswith("no")
    assert second.endswith("yes")
    assert "<b>" not in first
