import numpy as np
import pandas as pd
import pytest

from tcore.models import simulate_columns


def compute_correlation(a, b):
    return np.corrcoef(a, b)[0, 1]


def compute_partial_correlation(x, y, z):
    precision = np.linalg.inv(np.cov([x, y, z]))
    return -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])


def test_autoregressive_is_stationary_with_autocorrelation_phi():
    x, y, time = simulate_columns("autoregressive", n=50_000, phi=0.7).values()
    for series in (x, y):
        assert series.var() == pytest.approx(1, abs=0.04)
        assert compute_correlation(series[1:], series[:-1]) == pytest.approx(0.7, abs=0.015)
    assert compute_correlation(x, y) == pytest.approx(0, abs=0.03)
    assert (np.diff(time) == np.timedelta64(1, "D")).all()


def test_random_walk_increments_have_slope_effect():
    x, y, _ = simulate_columns("random_walk", n=20_000, effect=0.5).values()
    assert np.polyfit(np.diff(x), np.diff(y), 1)[0] == pytest.approx(0.5, abs=0.03)


def test_grouped_has_intraclass_correlation_icc():
    frame = pd.DataFrame(simulate_columns("grouped", n=40_000, group_size=4, icc=0.7))
    groups = frame.groupby("groups")
    assert (groups.size() == 4).all()
    np.testing.assert_allclose(groups[["x", "y"]].var().mean(), 0.3, atol=0.015)
    np.testing.assert_allclose(frame[["x", "y"]].var(), 1, atol=0.04)


@pytest.mark.parametrize(
    ("name", "marginal", "partial"),
    [("confounder", 0.5, 0), ("mediator", 3**-0.5, 0), ("collider", 0, -0.5)],
)
def test_third_variable_correlations_against_theory(name, marginal, partial):
    x, y, z = simulate_columns(name, n=40_000).values()
    assert compute_correlation(x, y) == pytest.approx(marginal, abs=0.02)
    assert compute_partial_correlation(x, y, z) == pytest.approx(partial, abs=0.02)
    assert compute_partial_correlation(**simulate_columns(name, n=4000, effect=1)) > partial + 0.2
