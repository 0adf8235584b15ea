"""Each paper's models are drawn from the laws that it states."""

import numpy as np
import pytest
from scipy import stats

from tcore.models import TraceRegression, simulate
from tcore.models._matrix_noise import draw_matrix_cauchy

ROW_COVARIANCE = 0.5 ** np.abs(np.subtract.outer(np.arange(10), np.arange(10)))


def test_matrix_noise_has_correlated_rows_and_independent_columns():
    x, _ = simulate("quadratic", n=20_000, m=0)
    expected = np.kron(ROW_COVARIANCE, np.eye(10))
    np.testing.assert_allclose(np.cov(x.reshape(-1, 100).T), expected, atol=0.04)


@pytest.mark.parametrize(
    ("name", "signal"),
    [
        ("quadratic", lambda y: 0.5 * y**2),
        ("w_shape", lambda y: 1.2 * np.where(y < 0, abs(y + 0.5), abs(y - 0.5))),
        ("cosine", lambda y: 0.25 * np.cos(4 * np.pi * y)),
    ],
)
def test_signal_fills_the_first_m_columns(name, signal):
    x, y = simulate(name, n=2000, m=3, delta=0.25)
    assert np.std(x[:, :, :3] - signal(y)[:, None, None]) == pytest.approx(0.25, rel=0.02)
    assert np.std(x[:, :, 3:]) == pytest.approx(1, rel=0.02)


def test_matrix_t_noise_matches_a_draw_from_its_definition():
    rng = np.random.default_rng(0)
    actual = draw_matrix_cauchy(rng, 4000, 3)
    factors = np.linalg.cholesky(stats.wishart(10, np.eye(10)).rvs(4000, random_state=rng))
    solved = np.linalg.solve(factors.transpose(0, 2, 1), rng.standard_normal((4000, 10, 3)))
    expected = np.linalg.cholesky(ROW_COVARIANCE) @ solved
    assert stats.kstest(actual[:, 4, 1], "cauchy").pvalue > 0.001
    spectra = [np.linalg.svd(noise, compute_uv=False) for noise in (actual, expected)]
    assert stats.ks_2samp(*spectra).pvalue.min() > 0.001


@pytest.mark.parametrize("dependent", [False, True])
def test_classes_shift_the_matrix_only_in_the_dependent_model(dependent):
    x, y = simulate("matrix_classes", n=20_000, classes=2, q=2, dependent=dependent)
    difference = np.median(x[y == "A"], axis=0) - np.median(x[y == "B"], axis=0)
    assert (np.abs(difference).mean() > 0.4) == dependent


@pytest.mark.parametrize("poisson", [False, True])
def test_training_and_test_sets_share_one_low_rank_matrix(poisson):
    rng = np.random.default_rng(0)
    regression = TraceRegression.random(rng, poisson=poisson)
    assert np.linalg.matrix_rank(regression.coefficients) == 2
    for x, y in (regression.draw(2000, rng, m=32), regression.draw(2000, rng, m=32)):
        index = 1 + np.tensordot(x, regression.coefficients)
        residuals = (y - np.exp(index)) / np.exp(index / 2) if poisson else y - index
        assert residuals.std() == pytest.approx(1, abs=0.08)


def test_trace_regression_m_changes_only_replaced_columns():
    (whole, y), (part, same_y) = (simulate("normal_regression", n=20, m=m) for m in (32, 5))
    np.testing.assert_array_equal(y, same_y)
    assert ((whole == part).all(axis=(0, 1)) == (np.arange(32) < 5)).all()


def test_circle_has_a_uniform_y():
    x, y = simulate("circle", n=2000, delta=0)
    np.testing.assert_allclose(x**2 + y**2, 1)
    assert stats.kstest(y, "uniform", (-1, 2)).pvalue > 0.001


@pytest.mark.parametrize(
    ("name", "settings", "column", "reference"),
    [
        ("shared_bit", {"bits": 1}, 0, "lsb_N1"),
        ("shared_bit", {"bits": 3, "noisy_copy": True}, 0, "lsb_N3"),
        ("masking", {}, 0, "ex1_X1"),
        ("masking", {}, 1, "ex1_X2"),
        ("disc", {}, 0, "ex2a_disc"),
        ("log_noise", {}, 0, "ex2b"),
        ("threshold", {}, 0, "ex3"),
        ("normal", {"rho": 0.6}, 0, "normal_r06"),
    ],
)
def test_correlation_ratios_are_the_population_values(
    ace_population, name, settings, column, reference
):
    x, y = simulate(name, n=400_000, **settings)
    x = x.reshape(len(y), -1)[:, column]
    bins = np.searchsorted(np.unique(np.quantile(x, np.arange(1, 40) / 40)), x, side="right")
    means = np.bincount(bins, y) / np.maximum(np.bincount(bins), 1)
    assert means[bins].std() / y.std() == pytest.approx(ace_population[reference]["1"], abs=0.015)
