"""The paths for large samples against the matrix formulas, permutations and other packages."""

import numpy as np
import pytest
from scipy import stats

from tcore import independence_test
from tcore.core import validate_sample
from tcore.measures import MEASURES, PreparedSample

N = 1_100


def draw_pair(kind, effect=0.0, n=N, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 12 if kind == "wide" else 1))
    y = effect * x[:, 0] + rng.normal(size=n)
    if kind == "tied":
        return x.round() + 1e9, y.round()
    if kind in ("binary", "classes"):
        return x, np.array(list("abc"))[np.digitize(y, [0] if kind == "binary" else [-0.5, 0.5])]
    return x, y


@pytest.mark.parametrize("name", ["dcor", "hsic"])
@pytest.mark.parametrize("kind", ["scalar", "tied", "binary", "classes", "wide"])
def test_statistic_matches_matrix_formula(name, kind):
    measure, prepared = MEASURES[name], PreparedSample(validate_sample(*draw_pair(kind, 0.3)))
    actual, expected = measure.evaluate(prepared), measure._evaluate_matrices(prepared, 0)
    assert actual.statistic == pytest.approx(expected.statistic, rel=1e-9)
    assert actual.strength == pytest.approx(expected.strength, rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dcor", "hsic"])
@pytest.mark.parametrize(("kind", "effect"), [("scalar", 0.02), ("binary", 0.02), ("wide", 0.08)])
def test_moment_pvalue_matches_permutations(name, kind, effect):
    measure, prepared = MEASURES[name], PreparedSample(validate_sample(*draw_pair(kind, effect)))
    actual = measure.evaluate(prepared).approximate_pvalue
    expected = measure._evaluate_matrices(prepared, 0).compute_pvalue(1_999)
    assert actual == pytest.approx(expected, rel=0.15, abs=0.01)


@pytest.mark.parametrize(
    ("name", "reference"),
    [("pearson", stats.pearsonr), ("spearman", stats.spearmanr), ("xi", stats.chatterjeexi)],
)
@pytest.mark.parametrize("decimals", [9, 0])
def test_correlation_tests_match_scipy(name, reference, decimals):
    x, y = draw_pair("scalar", 0.1, n=5_000)
    x, y = x[:, 0], y.round(decimals)
    result, expected = independence_test(x, y, measure=name), reference(x, y)
    assert result.statistic == pytest.approx(expected.statistic, rel=1e-9)
    assert result.pvalue == pytest.approx(expected.pvalue, rel=0.01)


@pytest.mark.parametrize("name", ["pearson", "spearman", "xi", "dcor", "hsic"])
def test_rare_events_are_permuted(name):
    """One shared event has probability about 25 / 1,100, however large its normal score is."""
    x, y = np.zeros((2, N))
    x[:5], y[4:9] = 1, 1
    assert independence_test(x, y, measure=name, n_resamples=199).pvalue >= 0.005


@pytest.mark.parametrize("name", ["pearson", "spearman", "xi", "dcor"])
def test_permuted_pvalue_is_invariant_to_row_order(name):
    rng = np.random.default_rng(0)
    x, y = (rng.random((2, N)) < 0.02).astype(float)
    first, second = (
        independence_test(x[order], y[order], measure=name, n_resamples=99)
        for order in (np.arange(N), rng.permutation(N))
    )
    assert first.pvalue == second.pvalue
    assert first.statistic == pytest.approx(second.statistic)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "n"), [("dcor", 100_000), ("hsic", 10_000), ("hhg", 1_000), ("multiscale", 100_000)]
)
def test_rare_class_is_detected(name, n):
    rng, is_positive = np.random.default_rng(0), np.arange(100_000) < 50
    x = rng.normal(size=100_000) + 1.5 * is_positive
    result = independence_test(x, is_positive, measure=name, n_resamples=99)
    assert result.n == n
    assert result.pvalue <= 0.01


@pytest.mark.slow
def test_heavy_tails_fall_back_to_permuting_a_subsample():
    x, y = np.random.default_rng(0).standard_cauchy((2, 5_000))
    result = independence_test(x, y, measure="dcor", n_resamples=19)
    assert result.n == 5_000
    assert result.notes == ("The p-value is from 3,000 of the 5,000 rows, drawn at random.",)
    assert result.pvalue > 0.05


def test_pearson_approximation_holds_level_with_light_tailed_null():
    """One value holds a third of y's variance, so that r is partly a uniform variable."""
    rng = np.random.default_rng(0)
    x, y = np.linspace(-1, 1, N), np.append(rng.normal(size=N - 1), (N / 2) ** 0.5)
    samples = (PreparedSample(validate_sample(rng.permutation(y), x)) for _ in range(4_000))
    pvalues = np.array([MEASURES["pearson"].evaluate(each).approximate_pvalue for each in samples])
    assert 0.035 < np.mean(pvalues <= 0.05) < 0.057
    assert np.mean(pvalues <= 0.01) < 0.012
