import numpy as np
import pytest

from tcore import simulate, trace_correlation
from tcore.core import validate_sample
from tcore.trace import KERNELS, TraceOptions, decide_by_moments, replicate_statistics


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("n", [12, 64, 150])
def test_stacked_statistics_against_double_precision(kernel, n):
    rng = np.random.default_rng(n)
    targets = rng.standard_t(3, size=(3, n, 5))
    targets[:, 1], targets[:, -1] = targets[:, 0], targets[:, 2] + 1e-4
    labels, permutations = np.arange(n) % 4, np.argsort(rng.random((3, n)))
    options = TraceOptions(kernel=kernel)
    [estimate] = replicate_statistics(list(targets), [labels], permutations, options)
    expected = [
        trace_correlation(target, labels[order].astype(str), kernel=kernel, method="moments")
        for target, order in zip(targets, permutations, strict=True)
    ]
    np.testing.assert_allclose(estimate.statistic, [e.statistic for e in expected], atol=1e-6)
    np.testing.assert_allclose(estimate.normalized, [e.normalized for e in expected], atol=1e-3)
    assert estimate.skewness[0] == pytest.approx(expected[0].skewness, abs=1e-4)


@pytest.mark.parametrize("alpha", [0.05, 0.002])
@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("quadratic", {}),
        ("quadratic", {"method": "normal"}),
        ("circle", {"kernel": "gaussian"}),
        ("circle", {}),
    ],
)
def test_decision_equals_that_of_the_full_test(model, options, alpha):
    decisions = []
    for seed in range(40):
        x, y = simulate(model, n=200, rng=seed, delta=0.9)
        decision = decide_by_moments(validate_sample(x, y), TraceOptions(**options), alpha)
        assert decision in (None, trace_correlation(x, y, **options).pvalue <= alpha)
        decisions.append(decision)
    assert decisions.count(None) < (20 if alpha == 0.05 else 40)


def test_no_decision_where_the_moments_are_invalid():
    sample = validate_sample((np.arange(60) < 2).astype(float), np.cos(np.arange(60)))
    assert decide_by_moments(sample, TraceOptions(kernel="gaussian"), 0.05) is None
