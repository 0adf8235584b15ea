import numpy as np
import pytest
from scipy import integrate, stats

from tcore.core import validate_sample
from tcore.trace import (
    ChiSquareSum,
    TraceOptions,
    build_null_sampler,
    compute_moment_density,
    compute_moment_pvalue,
)
from tcore.trace.null_law import limit_law
from tcore.utils import InputError


@pytest.mark.parametrize("degrees_of_freedom", [1, 3, 40, 5000])
def test_chi_square_sum_tail_against_scipy(degrees_of_freedom):
    levels = np.array([0.99, 0.6, 0.3, 0.05, 1e-5, 1e-30])
    values = stats.chi2.isf(levels, degrees_of_freedom)
    distribution, z = (
        ChiSquareSum(np.array([0.5]), np.array([degrees_of_freedom])),
        0.5 * (values - degrees_of_freedom),
    )
    np.testing.assert_allclose(distribution.pvalue(z), levels, rtol=0.005)
    np.testing.assert_allclose(
        distribution.density(z)[1:], 2 * stats.chi2.pdf(values, degrees_of_freedom)[1:], 0.005
    )


def test_difference_of_two_exponentials_is_laplace():
    distribution, z = (
        ChiSquareSum(np.array([0.5, -0.5]), np.array([2, 2])),
        np.array([-3, -0.5, 1, 20]),
    )
    np.testing.assert_allclose(distribution.pvalue(z), stats.laplace.sf(z), rtol=1e-4)


def test_moment_pvalue_and_density_against_scipy():
    z, distribution = np.linspace(-2, 8, 21), stats.pearson3(1.1, scale=0.9)
    np.testing.assert_allclose(compute_moment_pvalue(z, 1.1, 0.9), distribution.sf(z))
    np.testing.assert_allclose(compute_moment_density(z, 1.1, 0.9), distribution.pdf(z))


def test_moment_pvalue_ignores_negative_skewness():
    assert compute_moment_pvalue(3, -1, 1) == pytest.approx(stats.norm.sf(3), rel=0.01)


@pytest.mark.parametrize("slices", [2, 4])
def test_limit_law_of_binary_x_is_one_chi_square(slices):
    levels = np.array([0.5, 0.05, 0.001])
    z = (stats.chi2.isf(levels, slices - 1) - (slices - 1)) / np.sqrt(2 * slices)
    np.testing.assert_allclose(limit_law(np.arange(500) % 2, slices).pvalue(z), levels, rtol=0.03)


@pytest.mark.parametrize(("column_count", "slices"), [(1, 2), (1, 8), (20, 4)])
def test_limit_law_matches_permutations(column_count, slices):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(300, column_count)) + rng.normal(size=(300, 1)), rng.random(300)
    levels = np.array([0.8, 0.5, 0.1, 0.02])
    sampler = build_null_sampler(validate_sample(x, y), TraceOptions(slices=slices))
    quantiles = np.quantile(sampler.draw(20_000, rng), 1 - levels)
    np.testing.assert_allclose(limit_law(x, slices).pvalue(quantiles), levels, rtol=0.15)


def test_limit_density_has_the_variance_of_theorem_1():
    z = np.linspace(-4, 14, 600)
    density = limit_law(np.random.default_rng(0).normal(size=(200, 3)), 4).density(z)
    moments = [integrate.trapezoid(density * z**power, z) for power in range(3)]
    assert moments == pytest.approx([1, 0, 3 / 4], abs=0.002)


def test_limit_law_of_constant_raises_input_error():
    with pytest.raises(InputError, match="constant"):
        limit_law(np.ones(20), 2)
