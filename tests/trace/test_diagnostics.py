"""The data behind the figures, and the simulation route, against `trace_correlation`."""

import numpy as np
import pandas as pd
import pytest

from tcore.core import validate_sample
from tcore.trace import (
    KERNELS,
    TraceOptions,
    compute_slice_geometry,
    compute_statistics_by_slices,
    replicate_statistics,
    trace_correlation,
)
from tests.trace import naive


def draw_sample(n, column_count):
    rng = np.random.default_rng(0)
    y = rng.uniform(-1, 1, n)
    return rng.normal(size=(n, column_count)) + y[:, None], y


@pytest.mark.parametrize(
    ("n", "column_count"),
    [(100, 1), (100, 3), (500, 3), pytest.param(20_500, 2, marks=pytest.mark.slow)],
)
@pytest.mark.parametrize("kernel", ["linear", "imq"])
def test_statistics_by_slices_match_single_tests(n, column_count, kernel):
    x, y = draw_sample(n, column_count)
    options = TraceOptions(kernel=kernel)
    table = compute_statistics_by_slices(validate_sample(x, y), options, [None, 2_000])
    results = [trace_correlation(x, y, slices=h, kernel=kernel) for h in (None, 2_000)]
    assert table["used"].tolist() == [result.slices for result in results]
    assert table["statistic"].tolist() == pytest.approx([result.statistic for result in results])


def test_subsampled_statistics_keep_default_slice_count():
    x, y = draw_sample(40_000, 1)
    table = compute_statistics_by_slices(validate_sample(x, y), TraceOptions(), [None], 4_000)
    [row] = table.itertuples()
    assert (row.used, row.n) == (200, 4_000)
    assert row.statistic == pytest.approx(trace_correlation(x, y).statistic, abs=0.03)


@pytest.mark.parametrize("column_count", [1, 3])
@pytest.mark.parametrize("kernel", ["linear", "gaussian"])
def test_geometry_against_formulas(column_count, kernel):
    x, y = draw_sample(60, column_count)
    result = trace_correlation(x, y, slices=4, kernel=kernel)
    geometry = compute_slice_geometry(result)
    d, labels = naive.compute_angles(x, kernel, result.gamma), result.labels
    order = np.lexsort([x[:, 0], labels])
    np.testing.assert_allclose(geometry.angles, d[np.ix_(order, order)], atol=1e-12)
    np.testing.assert_array_equal(geometry.angle_labels, labels[order])
    within = np.bincount(labels, naive.compute_within_means(d, labels)) / 15
    np.testing.assert_allclose(geometry.within, within)
    np.testing.assert_array_equal(geometry.ranges, np.sort(y).reshape(4, 15)[:, [0, -1]])


def test_blockwise_geometry_reproduces_statistic():
    result = trace_correlation(*draw_sample(3_000, 2), slices=3, blocks=10)
    geometry = compute_slice_geometry(result, max_rows=50)
    assert geometry.angles.shape == (50, 50)
    within = np.average(geometry.within, weights=geometry.sizes)
    assert 1 - within / geometry.overall == pytest.approx(result.statistic)


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (list("bbbaccdd"), ("b", "c", "d")),
        (1e9 + np.arange(8), ("1000000001 to 1000000004", "1000000005 to 1000000007")),
        (pd.DataFrame({"u": [0] * 4 + [1] * 4, "v": list("aaaabbbb")}), ("cluster 1", "cluster 2")),
    ],
)
def test_slice_names(y, expected):
    result = trace_correlation([np.nan, 3, 1, 4, 1, 5, 9, 2], y, slices=2)
    assert compute_slice_geometry(result).slice_names == expected


@pytest.mark.parametrize(("n", "column_count"), [(128, 1), (128, 20), (800, 3)])
@pytest.mark.parametrize("kernel", KERNELS)
def test_replication_matches_to_single_precision(n, column_count, kernel):
    x, y = draw_sample(n, column_count)
    options = {"kernel": kernel, "gamma": 0.1}
    results = [trace_correlation(x, y, slices=h, method="normal", **options) for h in (2, 16)]
    labelings = [result.labels for result in results]
    estimates = replicate_statistics([x], labelings, None, TraceOptions(**options))
    for estimate, result in zip(estimates, results, strict=True):
        for name in ("statistic", "normalized", "spread"):
            np.testing.assert_allclose(getattr(estimate, name), getattr(result, name), rtol=1e-4)
        # Beyond 300 rows, each route estimates the skewness from its own subsample.
        np.testing.assert_allclose(estimate.skewness, result.skewness, 1e-4 if n <= 300 else 0.1)


def test_replication_drops_rows_without_slice():
    x, _ = draw_sample(7, 2)
    result = trace_correlation(x, list("aaabbbc"))
    [estimate] = replicate_statistics([x], [result.labels], None, TraceOptions())
    assert estimate.statistic == pytest.approx([result.statistic], rel=1e-4)


@pytest.mark.parametrize("kernel", ["linear", "gaussian"])
@pytest.mark.parametrize("column_count", [1, 6])
def test_replication_stack_matches_single_tests(kernel, column_count):
    rng, labels = np.random.default_rng(0), np.arange(40) % 3
    targets = [rng.normal(shift, 1, (40, column_count)) for shift in (0, 3, -1)]
    permutations = np.array([rng.permutation(40) for _ in targets])
    results = [
        trace_correlation(x, labels[permutation], kernel=kernel, method="normal")
        for x, permutation in zip(targets, permutations, strict=True)
    ]
    [estimate] = replicate_statistics(targets, [labels], permutations, TraceOptions(kernel=kernel))
    assert estimate.statistic == pytest.approx([r.statistic for r in results], rel=1e-4)
    assert estimate.normalized == pytest.approx([r.normalized for r in results], rel=1e-4)
    assert estimate.skewness[0] == pytest.approx(results[0].skewness, rel=1e-4)
