"""The permutation moments, against enumeration and whole matrices."""

from itertools import permutations

import numpy as np
import pytest
from scipy import stats

from tcore.core import as_variable
from tcore.trace import TraceOptions, trace_correlation
from tcore.trace._estimator import create_backend
from tcore.trace._moments import SliceWeights
from tests.trace import naive


def get_moments(x):
    return create_backend(as_variable(x, "x"), TraceOptions(), 0).get_moments()


@pytest.mark.parametrize("sizes", [(4, 4), (2, 6), (2, 3, 3), (2, 2, 2, 2), (2, 3), (2, 2)])
@pytest.mark.parametrize("column_count", [1, 3])
def test_three_moments_equal_full_enumeration(sizes, column_count):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    x = np.random.default_rng(0).exponential(size=(len(labels), column_count))
    d, result = naive.compute_angles(x), trace_correlation(x, labels.astype(str), method="moments")
    differences = naive.compute_permuted_differences(
        d, labels, list(permutations(range(len(labels))))
    )
    z = differences * result.normalized / naive.compute_difference(d, labels)
    assert z.mean() == pytest.approx(0, abs=1e-12)
    assert result.spread == pytest.approx(z.std(), rel=1e-10)
    assert result.skewness == pytest.approx(stats.skew(z), rel=1e-9)


def test_slice_weights_against_dense_matrix():
    sizes = np.array([2, 9, 30, 4])
    matrix, weights = (
        naive.build_weight_matrix(np.repeat(np.arange(4), sizes)),
        SliceWeights.from_sizes(sizes),
    )
    assert weights.variance == pytest.approx(2 * (matrix**2).sum())
    assert (weights.effective_rows, weights.kurtosis) == pytest.approx(
        naive.compute_concentration(matrix)
    )


def test_padded_slice_sizes_give_the_same_weights():
    batch = SliceWeights.from_sizes(np.array([[5, 7, 0], [4, 4, 4]]))
    single = SliceWeights.from_sizes(np.array([5, 7]))
    for name, value in vars(single).items():
        assert getattr(batch, name)[0] == pytest.approx(value)


@pytest.mark.parametrize(("n", "column_count"), [(700, 1), (250, 4)])
def test_angle_moments_are_exact_for_scalar_or_small_target(n, column_count):
    x = np.random.default_rng(0).poisson(2, size=(n, column_count))
    d, moments = naive.compute_angles(x), get_moments(x)
    scaled = naive.center_angles(d) / naive.compute_sigma(d)
    assert moments.sigma == pytest.approx(naive.compute_sigma(d), rel=1e-10)
    assert moments.cube_sum == pytest.approx((scaled**3).sum(), rel=1e-9)
    assert moments.cube_trace == pytest.approx(np.trace(scaled @ scaled @ scaled), rel=1e-9)
    assert (moments.effective_rows, moments.kurtosis) == pytest.approx(
        naive.compute_concentration(scaled)
    )


@pytest.mark.parametrize("kind", ["normal", "skewed", "rare", "classes"])
def test_subsampled_angle_moments_against_dense_matrix(kind):
    rng = np.random.default_rng(0)
    codes = rng.geometric(0.4, 700)
    points = {
        "normal": rng.normal(size=(700, 5)),
        "skewed": rng.lognormal(size=(700, 2)),
        "rare": rng.normal(size=(700, 2)) * (rng.random((700, 1)) < 0.03),
        "classes": np.eye(codes.max() + 1)[codes],
    }[kind]
    d, moments = (
        naive.compute_angles(points),
        get_moments(codes.astype(str) if kind == "classes" else points),
    )
    scaled = naive.center_angles(d) / naive.compute_sigma(d)
    assert moments.sigma == pytest.approx(naive.compute_sigma(d), rel=1e-10)
    assert moments.cube_trace == pytest.approx(np.trace(scaled @ scaled @ scaled), rel=0.1)
    assert moments.leading_eigenvalue == pytest.approx(-np.linalg.eigvalsh(scaled)[0], rel=0.2)
    concentration = moments.effective_rows, moments.kurtosis
    assert concentration == pytest.approx(naive.compute_concentration(scaled), rel=0.25)
