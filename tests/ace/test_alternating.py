import numpy as np
import pytest
from scipy.optimize import isotonic_regression

from tcore import InputError, maximal_correlation, simulate


def standardize_values(values):
    return (values - values.mean()) / values.std()


def test_algorithm_2_matches_naive_loops():
    rng = np.random.default_rng(0)
    x = rng.integers(4, size=(100_000, 2))  # Enough rows for the smoothing to fade.
    x[:, 1] = (x[:, 1] + x[:, 0]) // 2
    y = np.round(np.exp((x[:, 0] % 2 + x[:, 1] + rng.normal(size=len(x))) / 3))
    _, ranks = np.unique(y, return_inverse=True)

    def compute_means(values, groups):
        return np.bincount(groups, values) / np.bincount(groups)

    g, f = standardize_values(y), np.zeros(x.shape)
    for _ in range(30):
        for k in (0, 1) * 10:
            f[:, k] = compute_means(g - f[:, 1 - k], x[:, k])[x[:, k]]
        rising = isotonic_regression(
            compute_means(f.sum(axis=1), ranks), weights=np.bincount(ranks)
        ).x
        g = standardize_values(rising[ranks])

    result = maximal_correlation(x, y, algorithm="alternating")
    assert np.abs(result.g(y) - g).max() < 2e-3
    assert np.abs(result.f(x) - f).max() < 2e-3
    assert result.sample_correlation == pytest.approx(np.corrcoef(f.sum(axis=1), g)[0, 1], abs=1e-6)


@pytest.mark.parametrize(("model", "key"), [("masking", "ex1_both"), ("threshold", "ex3")])
def test_alternating_reaches_the_monotone_population_value(model, key, ace_population):
    result = maximal_correlation(*simulate(model, n=50_000), algorithm="alternating")
    assert result.correlation == pytest.approx(ace_population[key]["0"], abs=0.01)
    assert result.cv_correlation == pytest.approx(ace_population[key]["0"], abs=0.01)
    assert (result.kappa, result.realised_kappa, result.certified) == (0, 0, False)


def test_alternating_stalls_on_exactly_symmetric_data():
    y = np.tile(np.arange(-5.0, 6), 20)
    result = maximal_correlation(np.abs(y), y, algorithm="alternating")
    assert result.correlation < 1e-6
    assert result.at(0, algorithm="exact").correlation > 0.6


def test_algorithm_3_matches_two_inversions():
    x, y = simulate("log_noise", n=400)
    order, kappa = np.argsort(y), 0.3
    monotone = maximal_correlation(x, y, algorithm="alternating")
    z, g = standardize_values(y[order]), monotone.g(y[order])
    # The inverse of g takes g to z. Add κ times its argument, invert, and add κz.
    expected = standardize_values(np.interp(z, z + kappa * g, g) + kappa * z)
    assert monotone.at(kappa, algorithm="regularized").g(y[order]) == pytest.approx(expected)


@pytest.mark.parametrize("model", ["masking", "log_noise", "threshold"])
def test_algorithm_3_is_feasible_and_suboptimal(model):
    x, y = simulate(model, n=50_000)
    result = maximal_correlation(x, y, kappa=0.1, algorithm="regularized")
    assert result.realised_kappa >= np.sqrt(0.1 / (0.1 + 1 / 0.1)) - 1e-9
    assert result.correlation < result.at(result.realised_kappa, algorithm="exact").correlation
    in_other_units = maximal_correlation(x, 1000 * y + 7, kappa=0.1, algorithm="regularized")
    assert in_other_units.correlation == pytest.approx(result.correlation, abs=1e-7)


def test_alternating_option_validation():
    x, y = simulate("normal")
    assert "takes no κ" in maximal_correlation(x, y, kappa=0.5, algorithm="alternating").notes[0]
    with pytest.raises(InputError, match="kappa must be a number"):
        maximal_correlation(x, y, kappa=None, algorithm="regularized")
    with pytest.raises(InputError, match="no order"):
        maximal_correlation(x, np.where(y > 0, "a", "b"), algorithm="alternating")


def test_avas_stabilizes_residual_variance():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 3, 3_000)
    y = (2 + np.sin(x) + x + 0.3 * rng.normal(size=3_000)) ** 3
    result = maximal_correlation(x, y, algorithm="avas")
    assert np.corrcoef(result.g(y), np.cbrt(y))[0, 1] > 0.999
    residuals = result.g(y) - result.f(x)[:, 0]
    assert residuals[x < 1].std() == pytest.approx(residuals[x > 2].std(), rel=0.1)
    assert (result.kappa, result.certified) == (0, False)
