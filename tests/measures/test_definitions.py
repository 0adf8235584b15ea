"""Every fast loop against the definition of its measure, under permutation too."""

from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist, squareform

from tcore.core import Sample, as_variable, encode_points
from tcore.measures import MEASURES, PreparedSample, compute_pearson, compute_spearman
from tcore.resampling import ResamplingScheme, generate_permutations


def center_matrix(matrix):
    centering = np.eye(len(matrix)) - 1 / len(matrix)
    return centering @ matrix @ centering


def compute_kernel(distances, median):
    squares = squareform(distances) ** 2
    return np.exp(-(distances**2) / (median(squares) or median(squares[squares > 0])))


def compute_upper_median(values):
    return np.sort(values)[len(values) // 2]


def compute_dcor(dx, dy):
    a, b = center_matrix(dx), center_matrix(dy)
    return np.sqrt(max(np.mean(a * b), 0) / np.sqrt(np.mean(a * a) * np.mean(b * b)))


def compute_hsic(dx, dy):
    kx, ky = (compute_kernel(d, compute_upper_median) for d in (dx, dy))
    return np.mean(center_matrix(kx) * ky)


def compute_hhg(dx, dy):
    m, total = len(dx) - 2, 0.0
    for i in range(len(dx)):
        near_x, near_y = (np.delete(d[i], i) <= np.delete(d[i], i)[:, None] for d in (dx, dy))
        r, c, o = (near.sum(axis=1) - 1.0 for near in (near_x, near_y, near_x & near_y))
        margins = r * (m - r) * c * (m - c)
        total += np.sum((m * (m * o - r * c) ** 2)[margins > 0] / margins[margins > 0])
    return total


def compute_within_mean(matrix, dy):
    return np.mean((matrix * (dy == 0)).sum(axis=1) / (dy == 0).sum(axis=1))


def compute_ecd(dx, dy):
    return np.sqrt(max(1 - compute_within_mean(dx, dy) / dx.mean(), 0))


def compute_eccfic(dx, dy):
    kernel = compute_kernel(dx, np.median)
    return (compute_within_mean(kernel, dy) - kernel.mean()) / (1 - kernel.mean())


def draw_variable(kind, n, rng):
    values = {
        "scalar": rng.normal(size=n),
        "tied": rng.integers(4, size=n),
        "rare": rng.permutation(n) < 2,
        "table": rng.normal(size=(n, 3)),
        "wide": rng.integers(3, size=(n, 12)),
        "classes": np.array(list("abc"))[rng.permutation(n) % 3],
    }[kind]
    return as_variable(values, kind)


def draw_sample(target_kind, predictor_kind, n, seed):
    rng = np.random.default_rng(seed)
    return Sample.from_variables(*(draw_variable(k, n, rng) for k in (target_kind, predictor_kind)))


def compute_distance_matrices(sample):
    return [squareform(pdist(encode_points(each))) for each in (sample.target, sample.predictors)]


FORMULAS = {
    "dcor": compute_dcor,
    "hsic": compute_hsic,
    "hhg": compute_hhg,
    "ecd": compute_ecd,
    "eccfic": compute_eccfic,
}
KINDS = ["scalar", "tied", "rare", "table", "wide", "classes"]
CASES = [(name, kind) for name in ("dcor", "hsic", "hhg") for kind in KINDS]
CASES += [("ecd", "classes"), ("eccfic", "classes")]
PERMUTED = ["pearson", "spearman", "xi", *FORMULAS]


@pytest.mark.parametrize(("name", "predictor_kind"), CASES)
@given(st.sampled_from(KINDS), st.sampled_from([6, 7, 20, 64, 65, 131]), st.integers(0, 99))
def test_statistic_matches_definition(name, predictor_kind, target_kind, n, seed):
    sample = draw_sample(target_kind, predictor_kind, n, seed)
    assume(not sample.target.is_constant and not sample.predictors.is_constant)
    evaluation = MEASURES[name].evaluate(sample)
    expected = FORMULAS[name](*compute_distance_matrices(sample))
    assert evaluation.statistic**2 == pytest.approx(expected**2, rel=1e-10, abs=1e-14)
    assert 0 <= evaluation.strength <= 1


@pytest.mark.parametrize(("name", "predictor_kind"), CASES)
def test_pvalue_matches_enumeration(name, predictor_kind):
    sample = draw_sample("table", predictor_kind, 6, 1)
    dx, dy = compute_distance_matrices(sample)
    values = np.array([FORMULAS[name](dx, dy[np.ix_(p, p)]) for p in permutations(range(6))])
    expected = np.mean(values >= values[0] - 1e-9)
    pvalue = MEASURES[name].evaluate(sample).compute_pvalue(20_000)
    assert pvalue == pytest.approx(expected, abs=0.015)


@dataclass(frozen=True, eq=False)
class NonExchangeableScheme(ResamplingScheme):
    is_exchangeable = False


@pytest.mark.parametrize("name", PERMUTED)
@pytest.mark.parametrize("target_kind", ["scalar", "table", "classes"])
@pytest.mark.parametrize("predictor_kind", ["scalar", "wide", "classes"])
def test_null_statistics_permute_the_target(name, target_kind, predictor_kind):
    """A time or group scheme is valid only if its permutations act on the target, uninverted."""
    n, measure = 70, MEASURES[name]
    sample = draw_sample(target_kind, predictor_kind, n, 0)
    if measure.check_input(sample):
        sample = draw_sample("tied", "scalar", n, 0)
    prepared = PreparedSample(sample)
    prepared.scheme = NonExchangeableScheme(n)
    expected = [
        measure.evaluate(replace(sample, target=sample.target.take(permutation)), 5).statistic
        for permutation in generate_permutations(20, n, np.random.default_rng(5))
    ]
    actual = measure.evaluate(prepared, 5).draw_null_statistics(20)
    np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("name", PERMUTED)
@given(st.integers(0, 99))
def test_is_significant_agrees_with_pvalue(name, seed):
    evaluation = MEASURES[name].evaluate(draw_sample("scalar", "tied", 20, seed), seed)
    pvalue = evaluation.compute_pvalue(99)
    assert evaluation.is_significant(pvalue, 99)
    assert pvalue == 0.01 or not evaluation.is_significant(pvalue - 0.01, 99)


@pytest.mark.parametrize("name", ["dcor", "hhg"])
def test_pvalue_is_independent_of_threading(name):
    evaluation = MEASURES[name].evaluate(draw_sample("table", "table", 150, 0))
    assert evaluation.compute_pvalue(999) == replace(evaluation, cost=0).compute_pvalue(999)


@pytest.mark.parametrize("column_count", [3, 30])
def test_distances_keep_accuracy_beside_distant_clusters(column_count):
    points = np.random.default_rng(0).normal(size=(40, column_count))
    points[:15] += 1e8
    points[-1] = points[-2]
    variable = as_variable(points, "x")
    prepared, _ = PreparedSample(Sample.from_variables(variable, variable)).get_variables(False)
    actual, expected = squareform(prepared.distances, checks=False), pdist(points)
    np.testing.assert_allclose(actual / actual.max(), expected / expected.max(), rtol=1e-11)


@pytest.mark.parametrize(
    ("function", "reference"),
    [(compute_pearson, stats.pearsonr), (compute_spearman, stats.spearmanr)],
)
@given(st.integers(0, 99))
def test_column_correlations_match_scipy_with_ties_and_missing_values(function, reference, seed):
    rng = np.random.default_rng(seed)
    columns, target = rng.normal(size=(6, 40)), rng.normal(size=40).round(1)
    columns[:2] = columns[:2].round()
    columns[1:4][rng.random((3, 40)) < 0.3] = np.nan
    columns[4], columns[5] = 0.1, np.nan
    expected = [reference(c[~np.isnan(c)], target[~np.isnan(c)]).statistic for c in columns[:4]]
    np.testing.assert_allclose(function(columns, target), [*expected, np.nan, np.nan], atol=1e-13)
