"""The standard error and the coverage of the confidence interval."""

import numpy as np
import pytest

from tcore.core import validate_sample
from tcore.models import simulate
from tcore.trace import TraceEstimator, TraceOptions, trace_correlation
from tcore.utils import InputError
from tests.trace import naive


def draw_line(seed, slope=1):
    rng = np.random.default_rng(seed)
    y = rng.uniform(-1, 1, 256)
    return slope * y + 0.5 * rng.normal(size=256), y


def compute_coverage(samples, slices):
    results = [trace_correlation(*sample, slices=slices, method="normal") for sample in samples]
    mean = np.mean([result.statistic for result in results])
    low, high = np.transpose([result.confidence_interval(0.95) for result in results])
    return np.mean((low <= mean) & (mean <= high))


def test_influence_values_against_formula():
    x, y = draw_line(0)
    labels = np.digitize(y, [-0.5, 0, 0.5])
    d = naive.compute_angles(x)
    within, row_means = naive.compute_within_means(d, labels), d.sum(axis=1) / 255
    slice_means, overall = np.bincount(labels, within) / np.bincount(labels), row_means.mean()
    expected = 2 * within - slice_means[labels] - within.mean()
    expected = -(expected - 2 * within.mean() / overall * (row_means - overall)) / overall
    estimator = TraceEstimator(validate_sample(x, labels.astype(str)), TraceOptions())
    estimate = estimator.estimate()
    np.testing.assert_allclose(estimator.compute_influence(estimate), expected, atol=1e-10)
    assert estimate.stderr == pytest.approx(expected.std() / 16, rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("slope", "slices"), [(1, 2), (1, 16), (1, 128), (0, 2)])
def test_coverage_for_noisy_line(slope, slices):
    # The bound is three standard errors below 95%.
    assert compute_coverage((draw_line(seed, slope) for seed in range(500)), slices) >= 0.92


@pytest.mark.slow
@pytest.mark.parametrize(("delta", "slices"), [(0.2, 16), (0, 8), (0, 16)])
def test_coverage_for_model_4(delta, slices):
    samples = (simulate("w_shape", n=256, rng=seed, m=10, delta=delta) for seed in range(400))
    assert compute_coverage(samples, slices) >= 0.92


@pytest.mark.slow
def test_stderr_matches_sampling_deviation():
    results = [trace_correlation(*draw_line(seed)) for seed in range(500)]
    expected = np.std([result.statistic for result in results])
    assert np.mean([result.stderr for result in results]) == pytest.approx(expected, rel=0.1)


def test_confidence_interval_level():
    result = trace_correlation(*draw_line(0))
    assert np.ptp(result.confidence_interval(0.9)) == pytest.approx(2 * 1.644854 * result.stderr)
    with pytest.raises(InputError, match="level must be"):
        result.confidence_interval(95)
