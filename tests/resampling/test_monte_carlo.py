import numpy as np
import pytest
from scipy import stats

from tcore.resampling import MonteCarloTest, ResamplingScheme, estimate_tail_pvalue


def create_correlation_test(seed, n=12):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(2, n))
    test = MonteCarloTest.from_scheme(lambda indices: y[indices] @ x, ResamplingScheme(n))
    return test, rng, (x, y)


def create_constant_test(observed, replicate):
    return MonteCarloTest(observed, lambda count, rng: np.full(count, replicate), 50)


def test_pvalue_counts_observed_value():
    assert create_constant_test(1, 0).compute_pvalue(99, np.random.default_rng(0)) == 0.01


def test_pvalue_ignores_rounding_error():
    assert create_constant_test(0.1 + 0.2, 0.3).compute_pvalue(99, np.random.default_rng(0)) == 1


def test_pvalue_against_scipy_enumeration():
    test, rng, (x, y) = create_correlation_test(3, n=6)
    expected = stats.permutation_test(
        (y,), lambda permuted: permuted @ x, permutation_type="pairings", alternative="greater"
    )
    assert test.compute_pvalue(40_000, rng) == pytest.approx(expected.pvalue, abs=0.01)


def test_early_stopping_holds_level():
    tests = map(create_correlation_test, range(2_000))
    pvalues = np.array([test.compute_pvalue(999, rng, stop_after=10) for test, rng, _ in tests])
    assert np.mean(pvalues <= 0.05) == pytest.approx(0.05, abs=0.015)


def test_decisions_equal_full_test():
    for seed in range(300):
        test, rng, _ = create_correlation_test(seed)
        *_, decision = test.iterate_decisions(0.05, 199, rng)
        test, rng, _ = create_correlation_test(seed)
        assert decision == (test.compute_pvalue(199, rng) <= 0.05)


@pytest.mark.parametrize("distribution", [stats.norm(), stats.chi2(3), stats.expon()])
def test_tail_pvalue_holds_level_beyond_replicates(distribution):
    replicates = distribution.rvs((199, 2_000), random_state=0)
    observed = distribution.isf(np.geomspace(1e-9, 1e-2, 2_000))
    pvalues = estimate_tail_pvalue(observed, replicates)
    masses = np.gradient(distribution.sf(observed))
    assert 0 < masses[pvalues <= 1e-4].sum() < 1.5e-4
