"""The accuracy of angles where the printed formulas have cancellation."""

import mpmath
import numpy as np
import pytest

from tcore.trace import KERNELS, trace_correlation
from tcore.trace._embedding import embed_rows
from tests.trace import naive


@mpmath.workdps(80)
def compute_precise_angles(x, kernel="linear", gamma=1.0):
    def compute_angle(a, b):
        square = (a - b) @ (a - b)
        if square == 0:
            return 0.0
        if kernel == "linear":
            return float(mpmath.acos((1 + a @ b) / mpmath.sqrt((1 + a @ a) * (1 + b @ b))))
        scaled = gamma * (mpmath.sqrt(square) if kernel == "laplacian" else square)
        value = (1 + scaled) ** -0.5 if kernel == "imq" else mpmath.exp(-scaled)
        return float(mpmath.acos((1 + value) / 2))

    rows = np.vectorize(mpmath.mpf)(np.reshape(x, (len(x), -1)))
    return np.array([[compute_angle(a, b) for b in rows] for a in rows])


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("column_count", [1, 3])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-11), (np.float32, 2e-4)])
def test_angles_against_mpmath(kernel, column_count, dtype, tolerance):
    x = np.random.default_rng(0).normal(size=(24, column_count)) * np.logspace(-3, 2, 24)[:, None]
    embedding = embed_rows(x, KERNELS[kernel], 1.0, dtype)
    np.testing.assert_allclose(
        embedding.compute_angles(embedding), compute_precise_angles(x, kernel), rtol=tolerance
    )


@pytest.mark.parametrize("kernel", KERNELS)
def test_angles_of_equal_rows_are_zero(kernel):
    rows = np.random.default_rng(0).normal(size=(70, 40))
    embedding = embed_rows(np.vstack([rows, rows]), KERNELS[kernel], None)
    equal = np.tile(np.eye(70, dtype=bool), (2, 2))
    np.testing.assert_array_equal(embedding.compute_angles(embedding) == 0, equal)


@pytest.mark.parametrize("column_count", [1, 2])
@pytest.mark.parametrize("kernel", ["linear", "gaussian"])
@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 1), (-1e9, 1), (0, 1e-9), (1, 1e-9)])
def test_statistic_accuracy_with_large_offset_or_small_scale(column_count, kernel, offset, unit):
    rng = np.random.default_rng(0)
    y = np.arange(24)
    x = offset + unit * (y[:, None] + rng.integers(0, 12, (24, column_count)))
    result = trace_correlation(x, y, kernel=kernel, slices=4)
    d = compute_precise_angles(x, kernel, result.gamma)
    assert result.statistic == pytest.approx(naive.compute_statistic(d, result.labels), rel=1e-10)
    assert result.normalized == pytest.approx(naive.compute_normalized(d, result.labels), rel=1e-8)


@pytest.mark.parametrize("n", [40, 400])
@pytest.mark.parametrize("column_count", [1, 2])
def test_pvalue_with_outlier_among_timestamps(n, column_count):
    rng = np.random.default_rng(0)
    y = np.arange(n)
    x = 1.7e9 + 1000 * (
        y[:, None] * np.arange(1, column_count + 1) + rng.normal(size=(n, column_count))
    )
    x[5] = 0
    assert trace_correlation(x, y).pvalue < 0.001
