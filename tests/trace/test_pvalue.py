"""P-values: the level of the default test, and each route against brute force."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tcore.core import validate_sample
from tcore.trace import (
    TraceEstimator,
    TraceOptions,
    build_null_sampler,
    compute_moment_pvalue,
    trace_correlation,
)
from tcore.trace._pvalue import compute_calibrated_pvalue
from tests.trace import naive


def repeat_labels(*sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


def build_sampler(x, y, **options):
    return build_null_sampler(validate_sample(x, y), TraceOptions(**options))


@pytest.mark.slow
@pytest.mark.parametrize("slices", [2, 4, 16])
@pytest.mark.parametrize("column_count", [1, 20])
def test_default_level(column_count, slices):
    rng = np.random.default_rng(0)
    samples = ((rng.normal(size=(128, column_count)), rng.random(128)) for _ in range(1500))
    pvalues = [trace_correlation(x, y, slices=slices).pvalue for x, y in samples]
    for level in (0.05, 0.005):
        rejection_count = int(np.less_equal(pvalues, level).sum())
        assert stats.binomtest(rejection_count, len(pvalues), level).pvalue > 0.002


@pytest.mark.slow
@pytest.mark.parametrize(
    ("one_count", "sizes"),
    [
        (4, (2, 198)),
        (4, [50] * 4),
        (10, [2] * 100),
        (20, [1000] * 4),
        (None, (3, 197)),
        (None, (2, 3, 100, 100)),
    ],
)
def test_level_with_rare_values_or_small_classes(one_count, sizes):
    rng, labels = np.random.default_rng(0), repeat_labels(*sizes)
    x = rng.normal(size=len(labels)) if one_count is None else np.arange(len(labels)) < one_count
    classes = pd.Categorical(labels)
    pvalues = [trace_correlation(rng.permutation(x), classes).pvalue for _ in range(400)]
    rejection_count = int(np.less_equal(pvalues, 0.05).sum())
    assert stats.binomtest(rejection_count, 400, 0.05, alternative="greater").pvalue > 0.001


@pytest.mark.slow
def test_tail_correction_for_correlated_columns():
    rng = np.random.default_rng(0)
    x = 0.05**0.5 * rng.normal(size=(96, 1)) + 0.95**0.5 * rng.normal(size=(96, 100))
    sample, options = validate_sample(x, rng.random(96)), TraceOptions(slices=2)
    z = np.quantile(build_null_sampler(sample, options).draw(300_000, rng), 1 - 1e-4)
    estimate = TraceEstimator(sample, options).estimate()
    at_quantile = replace(estimate, difference=estimate.difference * z / estimate.normalized)
    corrected = compute_calibrated_pvalue(at_quantile)
    assert 1e-4 / 2 < corrected < 1e-4 * 2
    assert corrected > 1.5 * compute_moment_pvalue(z, estimate.skewness, estimate.spread)


def test_moments_and_normal_methods_against_scipy():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 200))
    result = trace_correlation(x + 0.4 * y, y, slices=4)
    distribution = stats.pearson3(result.skewness, scale=result.spread)
    assert (result.method, result.pvalue) == (
        "moments",
        pytest.approx(distribution.sf(result.normalized)),
    )
    normal = trace_correlation(x + 0.4 * y, y, slices=4, method="normal")
    assert normal.pvalue == result.normal_pvalue == pytest.approx(stats.norm.sf(result.normalized))


@pytest.mark.parametrize("sizes", [(2, 2), (2, 3), (3, 4), (2, 2, 3)])
def test_exact_pvalue_against_enumeration(sizes):
    labels = repeat_labels(*sizes)
    x = np.random.default_rng(0).normal(size=(len(labels), 2)) + labels[:, None]
    differences = naive.compute_permuted_differences(
        naive.compute_angles(x), labels, list(permutations(range(len(labels))))
    )
    exact = np.mean(differences >= differences[0] - 1e-12)
    assert trace_correlation(x, labels.astype(str)).pvalue == pytest.approx(exact)


@pytest.mark.parametrize("sizes", [(30, 34), (5, 3, 56)])
@pytest.mark.parametrize("kind", ["scalar", "table", "binary", "mostly zero"])
def test_permutation_samplers_against_brute_force(sizes, kind):
    rng, labels = np.random.default_rng(1), repeat_labels(*sizes)
    x = rng.normal(size=(64, 3)) + 0.5 * (labels[:, None] == 0)
    zeros = x[:, :1] < 1
    x = {"scalar": x[:, 0], "table": x, "binary": x[:, 0] > 0, "mostly zero": x * ~zeros}[kind]
    d, row_permutations = (
        naive.compute_angles(x),
        rng.permuted(np.tile(np.arange(64), (4_000, 1)), axis=1),
    )
    test = build_sampler(x, labels.astype(str)).test
    assert (test.observed, test.scale) == pytest.approx(
        (naive.compute_difference(d, labels), naive.compute_overall(d))
    )
    differences = naive.compute_permuted_differences(d, labels, row_permutations)
    assert stats.ks_2samp(test.draw(4_000, rng).round(12), differences.round(12)).pvalue > 0.001
    result = trace_correlation(x, labels.astype(str), method="permutation")
    assert result.pvalue == pytest.approx(np.mean(differences >= test.observed - 1e-12), abs=0.03)


def test_sparse_sampler_uses_every_rare_row():
    rng, x = np.random.default_rng(0), np.zeros(30_000)
    x[rng.choice(2_000, 80, replace=False)] = rng.lognormal(size=80)
    result = trace_correlation(x, np.arange(30_000), slices=300, kernel="gaussian", blocks=100)
    assert (result.method, result.pvalue) == ("permutation", 0.0001)


def test_table_sampler_against_hypergeometric_distribution():
    labels, x = repeat_labels(30, 30_000), np.zeros(30_030)
    x[:3] = x[-600:] = 1
    result = trace_correlation(x, labels.astype(str), kernel="gaussian", method="permutation")
    assert result.pvalue == pytest.approx(stats.hypergeom.sf(2, 30_030, 603, 30), abs=0.005)


@pytest.mark.parametrize("column_count", [1, 3])
def test_null_sampler_moments(column_count):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(60, column_count)), rng.random(60)
    sampler, result = build_sampler(x, y, slices=3), trace_correlation(x, y, slices=3)
    z = sampler.draw(40_000, rng)
    assert (sampler.skewness, sampler.spread) == pytest.approx((result.skewness, result.spread))
    assert (z.mean(), z.std()) == pytest.approx((0, result.spread), abs=0.02)
    assert stats.skew(z) == pytest.approx(result.skewness, abs=0.15)
    assert result.normalized * sampler.statistic_per_unit == pytest.approx(result.statistic)


def test_permutation_subsample_keeps_small_class():
    labels = repeat_labels(4, 3_000)
    x = np.random.default_rng(0).normal(size=(3_004, 2))
    x[:4] = 5 + 0.01 * x[:4]
    result = trace_correlation(x, labels.astype(str), n_resamples=999)
    assert result.pvalue == 0.001
    assert "Permuted 2,048 of the 3,004 rows" in result.notes[-1]


@pytest.mark.parametrize(("n", "column_count"), [(20_000, 1), (2_000, 3)])
def test_pvalue_is_stable_when_two_rows_get_their_own_class(n, column_count):
    labels = np.arange(n) % 2
    x = np.random.default_rng(0).normal(size=(n, column_count)) + 8 / n**0.5 * labels[:, None]
    before = trace_correlation(x, labels.astype(str))
    labels[:2] = 2
    after = trace_correlation(x, labels.astype(str))
    assert before.pvalue < 1e-3
    assert before.pvalue / 2 < after.pvalue < before.pvalue * 2


def test_dependence_in_small_class_alone_is_detected():
    labels = repeat_labels(3, 300, 300)
    x = np.random.default_rng(0).normal(size=603)
    x[:3] = [4, 4.1, 4.2]
    assert trace_correlation(x, labels.astype(str)).pvalue < 0.01


def test_upper_bound_for_exact_function_is_conservative():
    labels = repeat_labels(3, 60)
    result = trace_correlation(labels * 2.0, labels.astype(str), n_resamples=999)
    assert 1 / 39_711 <= result.pvalue < 0.001  # 63 choose 3


@pytest.mark.parametrize("n", [20, 400])
@pytest.mark.parametrize("kernel", ["linear", "gaussian"])
@pytest.mark.parametrize("method", ["auto", "moments", "permutation"])
def test_single_distinct_row_has_pvalue_one(n, kernel, method):
    result = trace_correlation(np.arange(n) == 3, np.arange(n), kernel=kernel, method=method)
    assert result.statistic == pytest.approx(0, abs=1e-12)
    assert (result.normalized, result.pvalue) == (0, 1)
