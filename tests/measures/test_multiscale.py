"""The multiscale test, and its linear-time form for many columns."""

import re
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from tcore import independence_test, simulate
from tcore.core import as_variable, validate_sample
from tcore.measures import MEASURES, MultiscaleScreen
from tcore.measures._kernel_bank import KernelProducts, build_kernel_bank
from tcore.resampling import create_column_scheme, generate_permutations

GENERATORS = {
    "normal": lambda n, rng: rng.normal(size=n),
    "cauchy": lambda n, rng: rng.standard_cauchy(n),
    "tied": lambda n, rng: rng.permutation(n) % 4,
    "rare": lambda n, rng: rng.permutation(n) < 3,
    "classes": lambda n, rng: np.array(list("abc"))[rng.permutation(n) % 3],
    "table": lambda n, rng: rng.normal(size=(n, 3)),
}


def create_products(first_kind, second_kind, n):
    rng = np.random.default_rng(0)
    variables = (as_variable(GENERATORS[kind](n, rng), kind) for kind in (first_kind, second_kind))
    return KernelProducts(*map(build_kernel_bank, variables))


def expand_kernels(bank):
    return bank.kernels[:, bank.cells][:, :, bank.cells] * (1 - np.eye(len(bank.cells)))


def draw_autoregression(shape, coefficient, rng):
    return signal.lfilter([1], [1, -coefficient], rng.normal(size=shape))


def run_test(x, y, **options):
    return independence_test(x, y, measure="multiscale", **options)


@pytest.mark.parametrize("n", [30, 300])
@pytest.mark.parametrize(
    "kinds", [("normal", "cauchy"), ("table", "tied"), ("table", "table"), ("classes", "rare")]
)
def test_kernel_products_match_dense_matrices(kinds, n):
    products = create_products(*kinds, n)
    first, second = expand_kernels(products.predictors), expand_kernels(products.target)
    np.testing.assert_allclose(first.sum(axis=1), 0, atol=1e-12)
    batch = generate_permutations(2, n, np.random.default_rng(1))
    expected = [np.einsum("aij,bij->ab", first, second[:, p][:, :, p]) for p in batch]
    np.testing.assert_allclose(products.compute_from_permutations(batch), expected, atol=2e-6)


@pytest.mark.parametrize("kinds", [("normal", "table"), ("tied", "classes"), ("cauchy", "tied")])
def test_null_moments_match_enumeration(kinds):
    products = create_products(*kinds, 7)
    values = products.compute_from_permutations(np.array(list(permutations(range(7)))))
    np.testing.assert_allclose(values.mean(axis=0), 0, atol=1e-6)
    np.testing.assert_allclose(values.std(axis=0), products.null_std, rtol=1e-5)
    np.testing.assert_allclose(stats.skew(values), products.compute_null_skewness(), atol=1e-4)


@pytest.mark.parametrize(
    ("shape", "noise", "expected"),
    [
        ("growing_variance", 0.15, ("forward", "spread", 2)),
        ("faint_trend", 0.15, ("symmetric", "mean")),
    ],
)
def test_evidence_names_spread_and_trend(shape, noise, expected):
    result = run_test(*simulate(shape, n=300, noise=noise))
    strongest = result.evidence.iloc[0]
    assert result.pvalue < 1e-3
    assert tuple(strongest[["direction", "kernel", "slices"]])[: len(expected)] == expected
    assert result.evidence["weight"].sum() == pytest.approx(1)


def test_evidence_names_direction_and_fine_scale():
    x, y = simulate("fast_sine", n=300, noise=0.8)
    assert run_test(y, x).evidence["direction"][0] == "reverse"
    result = run_test(pd.Series(x, name="hour"), pd.Series(y, name="tide"))
    assert result.evidence["direction"][0] == "forward"
    assert re.search("tide across (16|32) slices of hour", result.strongest_component)


@pytest.mark.parametrize("n", [4, 5, 6, 40])
@pytest.mark.parametrize("kind", GENERATORS)
def test_small_samples_of_every_kind_give_valid_results(kind, n):
    rng = np.random.default_rng(0)
    result = run_test(GENERATORS[kind](n, rng), rng.normal(size=n))
    assert 0.01 < result.pvalue <= 1
    assert 0 <= result.strength <= 1


def test_result_is_invariant_to_column_units():
    x, y = simulate("masking", n=80)
    assert run_test(x * [1e6, 1] + 3, y * 1e-9).statistic == pytest.approx(
        run_test(x, y).statistic, rel=1e-4
    )


@pytest.mark.slow
@pytest.mark.parametrize("column_count", [1, 3])
def test_large_sample_uses_every_row(column_count):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(50_000, column_count)), rng.normal(size=50_000)
    result = run_test(x, 0.04 * x[:, 0] + noise)
    assert (result.n, result.notes) == (50_000, ())
    assert result.pvalue < 1e-6
    assert run_test(x, noise).pvalue > 0.05


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kinds", "n"),
    [
        (("normal", "normal"), 30),
        (("cauchy", "cauchy"), 30),
        (("tied", "cauchy"), 120),
        (("classes", "table"), 30),
    ],
)
def test_type_one_error_rate(kinds, n):
    rng, measure, reps = np.random.default_rng(0), MEASURES["multiscale"], 400
    samples = (validate_sample(*(GENERATORS[k](n, rng) for k in kinds)) for _ in range(reps))
    rejections = sum(measure.evaluate(each, rng).is_significant(0.05, 99) for each in samples)
    low, high = stats.binom.interval(0.999, reps, 0.05)
    assert low <= rejections <= high


def screen_columns(columns, target, scheme=None):
    """With a trace p-value of 1, this is twice the coarse scales' own p-value."""
    screen = MultiscaleScreen(as_variable(target, "y"), scheme)
    return screen.compute_pvalues(columns, np.ones(len(columns)))


def test_screen_trend_pvalue_matches_normal_scores_correlation():
    rng = np.random.default_rng(0)
    x, target = rng.normal(size=(2, 500))
    column = np.where(rng.random(500) < 0.2, np.nan, x + 0.25 * target)
    is_present = ~np.isnan(column)
    x_scores, y_scores = (
        stats.norm.ppf((stats.rankdata(values) - 0.5) / len(values))
        for values in (column[is_present], target)
    )
    z = stats.pearsonr(x_scores, y_scores[is_present]).statistic * (is_present.sum() - 1) ** 0.5
    expected = 2 * 2 * stats.norm.sf(z) / 0.85**2
    assert screen_columns(column[None], target)[0] == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("target_kind", ["normal", "tied", "rare", "classes"])
@pytest.mark.parametrize("column_kind", ["cauchy", "tied", "rare"])
def test_screen_type_one_error_rate_in_the_tail(column_kind, target_kind):
    rng, n, count = np.random.default_rng(0), 100, 10_000
    columns = np.tile(GENERATORS[column_kind](n, rng).astype(float), (count, 1))
    columns = rng.permuted(columns, axis=1)
    columns[rng.random(columns.shape) < 0.1] = np.nan
    pvalues = screen_columns(columns, GENERATORS[target_kind](n, rng))
    for level in (0.05, 0.001):
        assert np.sum(pvalues <= 2 * level) <= stats.binom.ppf(0.999, count, level)


def test_screen_keeps_trace_pvalue_of_untestable_columns():
    columns = np.full((3, 100), np.nan)
    columns[0], columns[1, :10] = 1, np.arange(10)
    screen = MultiscaleScreen(as_variable(np.arange(100), "y"))
    assert screen.compute_pvalues(columns, np.array([0.1, 0.2, 0.3])).tolist() == [0.1, 0.2, 0.3]


def test_screen_follows_time_scheme():
    rng, n = np.random.default_rng(0), 300
    target, *others = draw_autoregression((401, n), 0.9, rng)
    columns = np.array([target + others[0], *others])
    scheme = create_column_scheme(as_variable(target, "y"), time=as_variable(np.arange(n), "t"))
    pvalues = screen_columns(columns, target, scheme)
    assert pvalues[0] < 0.05
    assert np.mean(pvalues[1:] <= 0.1) <= 0.07
    assert np.mean(screen_columns(columns[1:], target) <= 0.1) > 0.3
