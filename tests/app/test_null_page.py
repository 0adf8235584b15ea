import numpy as np
import plotly.graph_objects as go
import pytest

import tcore


def test_default_view_shows_model_3_with_three_approximations(open_page):
    app = open_page("null", reps=500)
    sizes = tcore.null_distribution("quadratic", n=256, slices=16, reps=500).size(0.05)
    assert app.metrics["False alarms, paper's test"] == f"{sizes['normal']:.2%}"
    assert app.metrics["False alarms, calibrated"] == f"{sizes['moments']:.2%}"
    null, alternative = app.figures
    names = ["Simulated", "N(0, 1)", "Calibrated law", "Limit law for this H"]
    assert [curve.name for curve in null.data] == names
    assert [curve.name for curve in alternative.data] == ["If independent", "Under the model"]
    for curve in go.Figure(app.charts["null-density"].figure).data:
        assert np.trapezoid(curve["y"], curve["x"]) == pytest.approx(1, abs=0.02)


def test_observed_value_of_data_is_marked(open_page):
    app = open_page("null", source="penguins", target="body_mass_g", predictors="sex", reps=200)
    frame = tcore.load_dataset("penguins").frame
    result = tcore.trace_correlation(frame["body_mass_g"], frame["sex"], standardize=True)
    assert app.figures[1].layout.shapes[0].x0 == pytest.approx(result.normalized)


def test_slice_counts_include_the_sidebar_value(open_page):
    sizes = open_page("null", view="size", slices=6, reps=200).charts["size"].data
    assert list(sizes["slices"]) == [2, 4, 6, 16, 64]


@pytest.mark.slow
def test_time_series_model_shows_the_size_of_the_scheme_test(open_page):
    metrics = open_page("null", source="random_walk", n=100, reps=100).metrics
    x, y = tcore.simulate("random_walk", n=100)
    assert metrics["Observed normalized T"] == f"{tcore.trace_correlation(y, x).normalized:.2f}"
    assert float(metrics["False alarms, calibrated"].rstrip("%")) > 70
    assert float(metrics["False alarms, given time"].rstrip("%")) < 15
