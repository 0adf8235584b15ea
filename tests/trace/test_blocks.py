"""The block-wise estimator."""

import numpy as np
import pytest

from tcore.core import validate_sample
from tcore.trace import TraceEstimator, TraceOptions, trace_correlation
from tcore.trace._pairwise_backend import get_default_block_count
from tests.trace import naive


def draw_sorted_sample(n):
    y = np.linspace(-1, 1, n)
    return np.random.default_rng(0).normal(size=(n, 2)) + y[:, None], y


@pytest.mark.parametrize("n", [200, 700])
@pytest.mark.parametrize("slices", [2, 25])
def test_blockwise_means_against_formulas(n, slices):
    x, y = draw_sorted_sample(n)
    estimator = TraceEstimator(validate_sample(x, y), TraceOptions(slices=slices, blocks=5))
    sliced, estimate = estimator.slice_rows(), estimator.estimate()
    backend, labels = sliced.backend, sliced.backend_labels
    d, parts = naive.compute_angles(x[backend.order]), backend.split_slices(labels)
    assert np.bincount(backend.blocks).tolist() == [n // 5] * 5
    assert np.bincount(parts).max() <= n // 5
    assert len(set(zip(parts, labels, strict=True))) == parts.max() + 1
    expected = [naive.compute_within_means(d, each).mean() for each in (backend.blocks, parts)]
    assert [estimate.overall, estimate.within] == pytest.approx(expected, rel=1e-11)
    assert estimate.moments.sigma == pytest.approx(naive.compute_sigma(d), rel=0.05)


def test_blockwise_statistic_of_sorted_rows_is_unbiased():
    x, y = draw_sorted_sample(4000)
    exact, blocked = trace_correlation(x, y), trace_correlation(x, y, blocks=10)
    assert blocked.statistic == pytest.approx(exact.statistic, abs=0.003)
    assert blocked.stderr == pytest.approx(exact.stderr, rel=0.1)


@pytest.mark.slow
def test_blocks_are_default_beyond_20000_rows():
    x, y = draw_sorted_sample(20_001)
    assert "block-wise estimator" in trace_correlation(x, y).notes[0]
    assert trace_correlation(x[:, 0], y).notes == ()
    assert [n // get_default_block_count(n) for n in (20_000, 10**5, 10**6)] == [20_000, 2_000, 500]


@pytest.mark.slow
def test_blockwise_level():
    rng = np.random.default_rng(0)
    samples = ((rng.normal(size=(320, 2)), rng.random(320)) for _ in range(1000))
    pvalues = [trace_correlation(*s, slices=2, blocks=8, rng=rng).pvalue for s in samples]
    assert np.less_equal(pvalues, 0.05).mean() == pytest.approx(0.05, abs=0.021)  # 3 std errors.


@pytest.mark.slow
@pytest.mark.parametrize(("n", "column_count"), [(20_001, 3), (20_001, 30), (40_000, 2)])
def test_default_blocks_match_exact_pvalue(n, column_count):
    labels = np.arange(n) % 2
    x = np.random.default_rng(0).normal(size=(n, column_count))
    x[:, 0] += 14 / n**0.5 * labels
    exact, blocked = (trace_correlation(x, labels.astype(str), blocks=b) for b in (1, None))
    assert "block-wise" in blocked.notes[0]
    assert exact.pvalue < 1e-4
    assert np.log(blocked.pvalue) == pytest.approx(np.log(exact.pvalue), rel=0.15)
    assert blocked.statistic == pytest.approx(exact.statistic, rel=0.1)


@pytest.mark.slow
def test_default_blocks_give_one_for_exact_function():
    codes = np.arange(20_100) % 3
    x = np.array([[0.1, 2], [7, 1e3], [-3, 0]])[codes]
    assert trace_correlation(x, codes.astype(str)).statistic == 1
