import numpy as np
import pytest

from tcore import maximal_correlation, simulate
from tcore.ace._basis import Term
from tcore.ace._inference import BLOCK_COUNT, BlockPairing, FixedPenaltyStatistic, RowPairing
from tcore.ace._moments import TrainingData

NOISE = {
    "normal": lambda rng: (rng.normal(size=100), rng.normal(size=100)),
    "Cauchy": lambda rng: (rng.standard_cauchy((60, 2)), rng.standard_cauchy(60)),
    "classes": lambda rng: (rng.normal(size=80), rng.choice(list("abc"), 80)),
    "blocks": lambda rng: (rng.normal(size=1_405), rng.poisson(2, 1_405)),
}


@pytest.mark.parametrize("kind", NOISE)
@pytest.mark.slow
def test_pvalue_level(kind):
    rng, reps = np.random.default_rng(0), 600
    fits = (maximal_correlation(*NOISE[kind](rng), rng=seed) for seed in range(reps))
    pvalues = np.array([fit.permutation_pvalue(99, 10) for fit in fits])
    for alpha in (0.05, 0.5):
        error = np.sqrt(alpha * (1 - alpha) / reps)
        assert np.mean(pvalues <= alpha) == pytest.approx(alpha, abs=3 * error)


def test_pvalue_counts_ties_on_rare_binary_data():
    x, y = np.zeros((2, 40))
    x[0] = y[0] = 1
    pvalue = maximal_correlation(x, y).permutation_pvalue(9_999)
    assert pvalue == pytest.approx(1 / 40, abs=0.005)


def test_block_pairing_matches_row_pairing():
    rng, n = np.random.default_rng(0), 10 * BLOCK_COUNT + 7
    data = TrainingData(rng.normal(size=n), rng.normal(size=(n, 2)), None, (None, None))
    statistic = FixedPenaltyStatistic(data, [Term("a", (0,)), Term("b", (1,))])
    permutation, rows = rng.permutation(BLOCK_COUNT), np.arange(n)
    rows[:-7] = rows[:-7].reshape(BLOCK_COUNT, 10)[permutation].ravel()
    expected = RowPairing(statistic, data).compute_whitened(rows[None])
    actual = BlockPairing(statistic, data).compute_whitened(permutation[None])
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize("kind", NOISE)
@pytest.mark.parametrize("signal_fraction", [0, 0.2, 0.5, 1])
def test_bounded_pvalue_matches_maximizing_every_replicate(kind, signal_fraction):
    x, y = NOISE[kind](np.random.default_rng(0))
    count = int(signal_fraction * len(y))
    x[:count], y[:count] = np.sort(x[:count], axis=0), np.sort(y[:count])
    base = maximal_correlation(x, y)
    for result in map(base.at, (0.1, None, 1, 0)):
        rng = np.random.default_rng([base._context.seed, 1])
        assert result.permutation_pvalue(199) == result.build_test().compute_pvalue(199, rng)


def test_pvalue_uses_all_rows_of_large_sample():
    assert maximal_correlation(*simulate("normal", n=300_000, rho=0.015)).pvalue < 0.01


@pytest.mark.parametrize("predictors", [1, 5])
@pytest.mark.slow
def test_cv_correlation_is_unbiased_for_noise(predictors):
    rng = np.random.default_rng(0)
    draws = ((rng.normal(size=(100, predictors)), rng.normal(size=100)) for _ in range(100))
    fits = [maximal_correlation(x, y) for x, y in draws]
    held_out = np.array([fit.cv_correlation for fit in fits])
    assert abs(held_out.mean()) < 0.04
    assert held_out.min() < -0.1
    assert np.mean([fit.correlation for fit in fits]) > 0.1


def test_cv_correlation_matches_new_rows():
    x, y = simulate("masking", n=22_000)
    result = maximal_correlation(x[:2_000], y[:2_000])
    fresh = np.corrcoef(result.f(x[2_000:]).sum(axis=1), result.g(y[2_000:]))[0, 1]
    assert result.cv_correlation == pytest.approx(fresh, abs=0.015)


@pytest.mark.slow
def test_cv_rows_are_limited_for_large_sample():
    result = maximal_correlation(*simulate("normal", n=600_000, rho=0.6))
    assert result.cv_rows == 240_000
    assert result.cv_correlation == pytest.approx(0.6, abs=0.005)
    assert maximal_correlation(*simulate("normal", n=103)).cv_rows == 103


def test_seed_affects_only_folds_and_permutations():
    x, y = simulate("normal", n=100, rho=0.1)
    first, same, other = (maximal_correlation(x, y, rng=seed) for seed in (1, 1, 2))
    assert (first.cv_correlation, first.pvalue) == (same.cv_correlation, same.pvalue)
    assert first.correlation == other.correlation
    assert first.cv_correlation != other.cv_correlation
    assert first.pvalue != other.pvalue
