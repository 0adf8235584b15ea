"""The charts of the Start, Papers and Prediction pages draw the values that they are given."""

import numpy as np
import plotly.graph_objects as go
import pytest

import tcore
from tcore.plotting import plot_result
from tcore.plotting.papers import build_reproduction_chart
from tcore.plotting.prediction import (
    build_coefficients_chart,
    build_digits_chart,
    build_occlusion_chart,
    build_regression_chart,
)
from tcore.plotting.start_page import build_ozone_chart
from tcore.studies.papers import EXAMPLES, reproduce, stored
from tcore.studies.prediction.occlusion import ImageCorruption, compute_occlusion_point
from tcore.studies.prediction.regression import RegressionTrial


def get_traces(chart, **selector):
    """Return the matching traces, after Plotly has validated them and the layout."""
    figure = go.Figure(chart.figure)
    return list(figure.select_traces(selector or None))


def get_highlights(chart):
    traces = get_traces(chart, mode="markers")
    return [(*trace.x, *trace.y) for trace in traces if trace.marker.symbol == "circle-open"]


def test_ozone_chart_line_has_least_squares_slope():
    ozone = tcore.load_dataset("ozone").frame

    points, line, seasonal = get_traces(build_ozone_chart(ozone))

    np.testing.assert_array_equal(points.y, ozone["upo3"])
    slope = (line.y[-1] - line.y[0]) / (line.x[-1] - line.x[0])
    assert slope == pytest.approx(ozone["upo3"].cov(ozone["day"]) / ozone["day"].var())
    assert 140 < seasonal.x[np.argmax(seasonal.y)] < 240


def test_table_plot_error_bars_exclude_zero_only_for_differing_cells():
    run = stored("table3")

    (trace,) = plot_result(run).data

    assert (abs(trace.y) <= trace.error_y.array).tolist() == run.frame["agrees"].tolist()


def test_densities_chart_centers_normal_curves():
    frame = stored("figure2").frame

    chart = build_reproduction_chart(stored("figure2"))

    modes = [trace.x[np.argmax(trace.y)] for trace in get_traces(chart, name="Normal")]
    assert modes == pytest.approx(np.where(frame["dependent"], frame["mean"], 0))
    for trace in get_traces(chart, name="Simulated"):
        assert np.trapezoid(trace.y, trace.x) == pytest.approx(1, abs=0.02)


def test_kernels_chart_draws_statistic_then_power():
    frame = stored("figure5").frame

    statistic, power = get_traces(build_reproduction_chart(stored("figure5")), name="Gaussian")

    expected = frame[frame["kernel"] == "gaussian"]
    np.testing.assert_array_equal(statistic.y, expected["normalized"])
    np.testing.assert_array_equal(power.y, expected["power"])


def test_example_chart_draws_fitted_g():
    example = EXAMPLES["ace-figure4"]
    (fit,) = example.fit_methods(0).values()

    *f_traces, g_trace = get_traces(
        build_reproduction_chart(reproduce("ace-figure4")), name="Algorithm 2"
    )

    assert len(f_traces) == 2
    np.testing.assert_allclose(g_trace.y, fit.g(g_trace.x))


def test_occlusion_chart_highlights_requested_point():
    frame = stored("figure1").frame
    occlusion, error, normalized = frame.iloc[7]

    chart = build_occlusion_chart({"A": frame, "B": stored("lenet").frame}, highlighted=0.5)

    assert get_highlights(chart) == [
        (occlusion, error),
        (occlusion, normalized),
        (normalized, error),
    ]


def test_regression_chart_has_three_panels_per_model():
    chart = build_regression_chart(stored("figure4").frame)

    assert len({trace.xaxis for trace in get_traces(chart)}) == 6
    assert get_highlights(chart) == []


def test_digits_chart_marks_misclassified_digits():
    point = compute_occlusion_point(ImageCorruption(0.5))

    (labels,) = get_traces(build_digits_chart(point), mode="text")

    is_wrong = (point.predicted_labels != np.arange(10)).tolist()
    assert any(is_wrong)
    assert [text.endswith("✗") for text in labels.text] == is_wrong


def test_coefficients_chart_shares_color_scale():
    coefficients = np.array([[1.0, -3.0], [0.0, 2.0]])

    true, fitted = get_traces(
        build_coefficients_chart(RegressionTrial(1.0, 1.0, coefficients, coefficients / 2))
    )

    assert (true.zmin, true.zmax) == (fitted.zmin, fitted.zmax) == (-3, 3)
    np.testing.assert_array_equal(fitted.z, coefficients / 2)
