"""Grouped rows and time series."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from tcore.core import validate_sample
from tcore.trace import TraceEstimator, TraceOptions, build_null_sampler, trace_correlation
from tcore.trace._grouped import GroupedAngles, compute_cluster_products, merge_slices
from tests.trace import naive

UNEQUAL_SIZES = [2, 3, 5, 8, 12, 20] * 3


def draw_grouped(rng, sizes, icc=0.8, effect=0.0):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    between, within = rng.normal(size=(2, len(sizes))), rng.normal(size=(2, len(groups)))
    x, y = icc**0.5 * between[:, groups] + (1 - icc) ** 0.5 * within
    return x + effect * y, y, {"groups": groups}


def draw_series(rng, phi, effect=0.0):
    x, y = signal.lfilter([1], [1, -phi], rng.normal(size=(2, 200)))
    return x + effect * y, y, {"time": np.arange(200)}


def run_tests(draw, count, *arguments, **options):
    rng = np.random.default_rng(0)
    samples = (draw(rng, *arguments) for _ in range(count))
    return [
        trace_correlation(x, y, standardize=True, **structure | options)
        for x, y, structure in samples
    ]


def get_rejection_rate(results):
    return np.mean([result.pvalue <= 0.05 for result in results])


@pytest.mark.parametrize("kind", ["scalar", "classes", "table"])
def test_grouped_statistic_and_products_against_dense_matrices(kind):
    x, y, structure = draw_grouped(np.random.default_rng(0), UNEQUAL_SIZES, effect=0.5)
    codes = np.digitize(x, [-0.5, 0.5])
    table = np.column_stack([x, x**2])
    target, points = {
        "scalar": (x, x),
        "classes": (codes.astype(str), np.eye(3)[codes]),
        "table": (table, table),
    }[kind]
    groups = structure["groups"]
    result = trace_correlation(target, y, slices=4, groups=groups)
    d, labels, is_between = naive.compute_angles(points), result.labels, groups[:, None] != groups
    masks = [is_between & np.outer(labels == h, labels == h) for h in range(4)]
    weights = sum(mask * np.mean(labels == h) / mask.sum() for h, mask in enumerate(masks))
    assert result.statistic == pytest.approx(1 - (weights * d).sum() / d[is_between].mean())

    estimator = TraceEstimator(validate_sample(target, y), TraceOptions(slices=4))
    backend, pair_counts = estimator.slice_rows().backend, is_between.sum(axis=1)
    angles = GroupedAngles(backend, groups[backend.order])
    row_means = angles.compute_row_means()[np.argsort(backend.order)]
    centered = d - row_means - row_means[:, None] + row_means.mean()
    weight_means = weights.sum(axis=1) / pair_counts
    weights = weights - weight_means - weight_means[:, None] + 1 / is_between.sum()
    indicators = np.eye(18)[groups][:, np.argsort(-np.array(UNEQUAL_SIZES), stable=True)]
    expected = -indicators.T @ (centered * weights * is_between) @ indicators
    products = compute_cluster_products(angles, labels[backend.order])
    np.testing.assert_allclose(products, expected, atol=1e-12)


def test_merge_slices():
    labels, groups = np.repeat(np.arange(6), 2), np.array([0, 0, 0, 0, 1, 1, 1, 2, 3, 4, 5, 5])
    assert merge_slices(labels, groups, 2)[::2].tolist() == [0, 0, 0, 1, 2, 2]
    assert merge_slices(labels, groups, 3)[::2].tolist() == [0, 0, 0, 0, 1, 1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("draw", "arguments", "count"),
    [
        (draw_grouped, ([10] * 18, 1.0), 400),
        (draw_grouped, ([3] * 60, 0.8), 400),
        (draw_grouped, (UNEQUAL_SIZES, 0.8), 400),
        (draw_grouped, ([20] * 8, 0.8), 150),
        (draw_series, (0.95,), 150),
        (draw_series, (1.0,), 150),
    ],
)
def test_level_and_null_mean(draw, arguments, count):
    results = run_tests(draw, count, *arguments)
    rejection_count = round(get_rejection_rate(results) * count)
    assert stats.binomtest(rejection_count, count, 0.06, alternative="greater").pvalue > 0.01
    # The surrogates of a random walk are approximate, and leave a bias of about 0.02.
    max_bias = 0.04 if arguments == (1.0,) else 0.025
    assert abs(np.mean([result.statistic for result in results])) < max_bias
    assert np.mean([result.confidence_interval()[0] <= 0 for result in results]) >= 0.92
    control = run_tests(draw, 100, *arguments, groups=None, time=None)
    control_count = round(get_rejection_rate(control) * 100)
    assert stats.binomtest(control_count, 100, 0.06, alternative="greater").pvalue < 0.01


@pytest.mark.slow
@pytest.mark.parametrize(
    ("draw", "arguments"), [(draw_grouped, ([10] * 18, 0.0, 0.35)), (draw_series, (0.0, 0.35))]
)
def test_power_with_unnecessary_structure(draw, arguments):
    expected = get_rejection_rate(run_tests(draw, 200, *arguments, groups=None, time=None))
    assert 0.5 < expected < 0.95
    assert get_rejection_rate(run_tests(draw, 200, *arguments)) > expected - 0.05


@pytest.mark.parametrize(
    ("draw", "arguments"), [(draw_grouped, ([10] * 30, 0.5, 1.5)), (draw_series, (0.8, 1.5))]
)
@pytest.mark.parametrize("method", ["auto", "moments", "permutation", "normal"])
def test_strong_dependence_is_detected(draw, arguments, method):
    [result] = run_tests(draw, 1, *arguments, method=method, n_resamples=199)
    assert result.pvalue <= 0.01
    assert result.statistic == pytest.approx(1 - result.within / result.overall)
    assert any("resampled" in note for note in result.notes)


@pytest.mark.parametrize(
    ("draw", "arguments"), [(draw_grouped, (UNEQUAL_SIZES,)), (draw_series, (0.9,))]
)
@pytest.mark.parametrize("options", [{}, {"kernel": "gaussian"}, {"blocks": 2}], ids=str)
def test_result_is_invariant_to_row_order(draw, arguments, options):
    rng = np.random.default_rng(0)
    x, y, structure = draw(rng, *arguments)
    x, y, order = x.round(1), y.round(1), rng.permutation(len(x))
    original = trace_correlation(x, y, **structure, **options)
    shuffled_structure = {name: values[order] for name, values in structure.items()}
    shuffled = trace_correlation(x[order], y[order], **shuffled_structure, **options)
    for name in ("statistic", "pvalue", "stderr"):
        assert getattr(shuffled, name) == pytest.approx(getattr(original, name))
    np.testing.assert_array_equal(shuffled.labels, original.labels[order])


def test_datetime_index_is_time():
    x, y, structure = draw_series(np.random.default_rng(0), 0.95)
    index = pd.date_range("2020-01-01", periods=len(x))
    result = trace_correlation(pd.Series(x, index), pd.Series(y, index))
    assert result.pvalue == trace_correlation(x, y, **structure).pvalue
    assert result.pvalue != trace_correlation(x, y).pvalue


@pytest.mark.parametrize(
    ("draw", "arguments"), [(draw_grouped, ([10] * 18,)), (draw_series, (0.9,))]
)
def test_null_sampler_follows_scheme(draw, arguments):
    rng = np.random.default_rng(0)
    x, y, structure = draw(rng, *arguments)
    sampler = build_null_sampler(validate_sample(x, y, **structure), TraceOptions())
    z, result = sampler.draw(2000, rng), trace_correlation(x, y, **structure)
    assert (z.mean(), z.std()) == pytest.approx((0, sampler.spread), abs=0.2)
    assert np.mean(z >= result.normalized) == pytest.approx(result.pvalue, abs=0.08)
