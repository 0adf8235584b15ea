"""T and its normalized form, against outside values and the printed formulas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tcore.core import standardize_columns
from tcore.trace import KERNELS, trace_correlation
from tests.trace import naive

PEER_KERNELS = {
    "trace correlation": "linear",
    "trace correlation, Gaussian kernel, gamma 0.5": "gaussian",
    "trace correlation, Laplacian kernel, gamma 0.5": "laplacian",
    "trace correlation, inverse multiquadric kernel, gamma 0.5": "imq",
}


def draw_sample(n, shape=(), seed=0):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=n)
    return (rng.normal(size=(*shape, n)) + y**2).T, y


def assert_matches_formulas(result, d):
    assert result.statistic == pytest.approx(naive.compute_statistic(d, result.labels), abs=1e-11)
    assert result.overall == pytest.approx(naive.compute_overall(d), rel=1e-11)
    assert result.normalized == pytest.approx(naive.compute_normalized(d, result.labels), rel=1e-9)


def test_statistic_against_r_vegan_mrpp(peer_cases):
    cases = [case for case in peer_cases if case[0].startswith("trace correlation")]
    assert len(cases) == 5
    for what, x, y, value in cases:
        result = trace_correlation(x, y, kernel=PEER_KERNELS[what], gamma=0.5)
        assert result.statistic == pytest.approx(value, abs=1e-10)


# One whole matrix; several tiles; several tasks, on threads.
@pytest.mark.parametrize("n", [9, 300, 301, 1100])
@pytest.mark.parametrize("shape", [(), (3,), (2, 4)])
def test_linear_kernel_matches_the_formulas(n, shape):
    x, y = draw_sample(n, shape)
    assert_matches_formulas(trace_correlation(x, y, method="normal"), naive.compute_angles(x))


@pytest.mark.parametrize("n", [40, 530])
@pytest.mark.parametrize("shape", [(), (3,)])
@pytest.mark.parametrize("kernel", ["gaussian", "laplacian", "imq"])
def test_other_kernels_match_the_formulas(n, shape, kernel):
    x, y = draw_sample(n, shape)
    result = trace_correlation(x, y, kernel=kernel, gamma=0.7, method="normal")
    assert_matches_formulas(result, naive.compute_angles(x, kernel, 0.7))


@pytest.mark.parametrize("n", [50, 400])
@pytest.mark.parametrize("classes", [2, 30])
@pytest.mark.parametrize("kernel", ["linear", "laplacian"])
def test_categorical_x_is_one_hot(n, classes, kernel):
    x, y = draw_sample(n)
    codes = (3 * x).astype(int) % classes
    result = trace_correlation(pd.Categorical(codes), y, kernel=kernel, gamma=0.7, method="normal")
    assert_matches_formulas(result, naive.compute_angles(np.eye(classes)[codes], kernel, 0.7))


@pytest.mark.parametrize("n", [80, 400])
@pytest.mark.parametrize("has_numbers", [False, True])
@pytest.mark.parametrize("kernel", ["linear", "gaussian"])
def test_categorical_columns_of_table_are_one_hot(n, has_numbers, kernel):
    x, y = draw_sample(n)
    table = pd.DataFrame(
        {"side": np.where(y > 0, "up", "down"), "code": (np.arange(n) % 5).astype(str)}
    )
    table = table.assign(x=x) if has_numbers else table
    d = naive.compute_angles(pd.get_dummies(table, dtype=float), kernel, 0.7)
    assert_matches_formulas(trace_correlation(table, y, kernel=kernel, gamma=0.7), d)


@pytest.mark.parametrize(
    "x", [np.arange(9.0) ** 2, np.arange(10.0) ** 3, np.r_[np.zeros(7), 1, 2, 5]]
)
def test_scalar_standardization_matches_standardize_columns(x):
    result = trace_correlation(x, np.arange(len(x)) % 3, standardize=True)
    assert_matches_formulas(result, naive.compute_angles(standardize_columns(x[:, None])))


@pytest.mark.parametrize(("kernel", "power"), [("gaussian", 2), ("laplacian", 1), ("imq", 2)])
def test_default_gamma_is_one_over_the_median_positive_distance(kernel, power):
    x, y = draw_sample(60, (2,))
    x[:40] = x[0]
    squares = naive.compute_squared_distances(x)
    expected = 1 / np.median(squares[squares > 0] ** (power / 2))
    assert trace_correlation(x, y, kernel=kernel).gamma == pytest.approx(expected)


@pytest.mark.parametrize("shape", [(3,), (2, 2)])
def test_standardizing_scales_a_table_by_column_and_matrices_as_one(shape):
    x, y = draw_sample(90, shape)
    x *= np.arange(1, x[0].size + 1).reshape(x[0].shape)
    centered = x - np.median(x, axis=0)
    scale = 1.4826 * np.median(np.abs(centered), axis=0 if len(shape) == 1 else None)
    result = trace_correlation(x, y, standardize=True)
    assert_matches_formulas(result, naive.compute_angles(centered / scale))


def test_symmetric_version_takes_the_larger_and_doubles_the_smaller_pvalue():
    x, y = draw_sample(120)
    forward, backward = trace_correlation(x, y), trace_correlation(y, x)
    assert forward.statistic > backward.statistic
    for pair in ((x, y), (y, x)):
        both = trace_correlation(*pair, symmetric=True)
        assert both.statistic == forward.statistic
        assert both.pvalue == 2 * min(forward.pvalue, backward.pvalue)


def test_direction_uses_column_names():
    x, y = draw_sample(30)
    result = trace_correlation(pd.Series(x, name="ozone"), pd.Series(y, name="day"))
    assert result.direction == "how far ozone is a function of day"
    assert result.direction in repr(result)


def test_large_sample_matches_sums_over_sorted_slices():
    x, y = draw_sample(60_000)
    result = trace_correlation(x, y, slices=6)

    def compute_mean_angle(values):
        n = len(values)
        return np.sort(np.arctan(values)) @ (2 * np.arange(n) - n + 1) / (n * (n - 1) / 2)

    within = np.mean([compute_mean_angle(part) for part in np.split(x[np.argsort(y)], 6)])
    assert result.statistic == pytest.approx(1 - within / compute_mean_angle(x), abs=1e-12)


@st.composite
def draw_small_sample(draw):
    """Few distinct values, so that ties, lone rows and equal rows abound."""
    n, column_count = draw(st.integers(6, 24)), draw(st.integers(1, 3))
    values = st.sampled_from([-40.0, -1.0, 0.0, 0.25, 1.0, 3.0])
    x = draw(arrays(float, (n, column_count), elements=values, fill=st.nothing()))
    y = draw(arrays(int, n, elements=st.integers(0, 7), fill=st.nothing()))
    sorted_values = np.sort(y)
    assume(np.ptp(x, axis=0).any() and sorted_values[1] < sorted_values[-2])
    return x, y


@given(draw_small_sample(), st.sampled_from(list(KERNELS)), st.integers(2, 15))
def test_small_tied_samples_against_formulas(sample, kernel, slices):
    x, y = sample
    result = trace_correlation(x, y, slices=slices, kernel=kernel, n_resamples=99)
    d = naive.compute_angles(x, kernel, result.gamma)
    assert result.statistic == pytest.approx(naive.compute_statistic(d, result.labels), abs=1e-10)
    low, high = result.confidence_interval()
    assert low <= result.statistic <= high <= 1
    assert 0 < result.pvalue <= 1


@given(st.integers(0, 2**32), st.sampled_from(list(KERNELS)))
def test_invariance_to_rotation_and_monotone_transformation(seed, kernel):
    x, y = draw_sample(40, (3,), seed)
    rotation = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0]
    original = trace_correlation(x, y, kernel=kernel, method="moments")
    transformed = trace_correlation(x @ rotation, np.exp(y), kernel=kernel, method="moments")
    assert transformed.statistic == pytest.approx(original.statistic, abs=1e-12)
    assert transformed.pvalue == pytest.approx(original.pvalue, rel=1e-6)
