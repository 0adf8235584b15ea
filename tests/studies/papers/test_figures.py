"""Each figure of Zhao and Zhu supports its conclusion, both as stored and in a fresh short run."""

import pytest

from tcore.studies.papers import reproduce, stored


@pytest.fixture(params=["stored", pytest.param("fresh", marks=pytest.mark.slow)])
def get_frame(request):
    if request.param == "stored":
        return lambda name, reps: stored(name).frame
    return lambda name, reps: reproduce(name, reps=reps, seed=1).frame


def test_figure1_error_falls_as_trace_correlation_rises(get_frame):
    points = get_frame("figure1", reps=None)

    assert points["error"].corr(points["normalized"]) < -0.95


def test_figure2_two_classes_give_narrow_skewed_null(get_frame):
    null = get_frame("figure2", reps=1_000).query("not dependent").set_index("slices")

    assert null["skewness"].idxmax() == 2
    # The normalized statistic has variance (H − 1) / H under independence.
    assert null["sd"].tolist() == pytest.approx(list((1 - 1 / null.index) ** 0.5), rel=0.08)


def test_figure3_fewer_slices_give_larger_mean(get_frame):
    assert get_frame("figure3", reps=100).query("dependent")["mean"].is_monotonic_decreasing


def test_figure4_error_falls_as_trace_correlation_rises(get_frame):
    for _, points in get_frame("figure4", reps=3).groupby("model"):
        first, last = points.iloc[0], points.iloc[-1]
        assert last["error"] < first["error"]
        assert last["normalized"] > first["normalized"]
        assert points["error"].corr(points["normalized"]) < 0


def test_figure5_every_kernel_has_more_power_than_linear(get_frame):
    power = get_frame("figure5", reps=60).pivot(index="delta", columns="kernel", values="power")

    assert (power.drop(columns="linear").min(axis=1) > power["linear"]).loc[0.4:0.6].all()
