"""Held-out slices for several predictors."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from tcore.core import validate_sample
from tcore.trace import TraceEstimator, TraceOptions, trace_correlation
from tests.trace import naive

DESIGNS = {
    "sum": (5, lambda x, noise: x.sum(axis=1)),
    "noisy sum": (5, lambda x, noise: x.sum(axis=1) + noise),
    "square": (6, lambda x, noise: x[:, 0] ** 2 + 0.3 * noise),
    "product": (5, lambda x, noise: x[:, 0] * x[:, 1] + 0.2 * noise),
    "spread": (3, lambda x, noise: np.exp(x[:, 0]) * noise),
    "independent": (5, lambda x, noise: noise),
}


def draw_design(name, n, seed=0):
    (column_count, function), rng = DESIGNS[name], np.random.default_rng(seed)
    predictors = rng.normal(size=(n, column_count))
    return function(predictors, rng.normal(size=n)), predictors


@pytest.mark.parametrize("name", DESIGNS)
def test_statistic_against_population_value(name):
    target, predictors = draw_design(name, 100_000, seed=1)
    replicate = DESIGNS[name][1](predictors, np.random.default_rng(2).normal(size=100_000))
    first, second = np.arctan(target), np.arctan(replicate)
    expected = 1 - np.abs(first - second).mean() / np.abs(first - second[::-1]).mean()
    result = trace_correlation(*draw_design(name, 2000))
    assert result.slicing == "held_out"
    assert result.statistic == pytest.approx(expected, abs=0.05)


def test_kmeans_slicing_is_available():
    target, predictors = draw_design("sum", 300)
    result = trace_correlation(target, predictors, slicing="kmeans")
    expected = naive.compute_statistic(naive.compute_angles(target), result.labels)
    assert (result.slicing, result.statistic) == ("kmeans", pytest.approx(expected))


@pytest.mark.parametrize("kind", ["classes", "xor", "table", "many classes"])
def test_other_types_of_variable(kind):
    rng = np.random.default_rng(0)
    predictors = pd.DataFrame(rng.normal(size=(1000, 4)), columns=list("abcd"))
    a, b, codes = predictors["a"], predictors["b"], rng.integers(50, size=1000)
    target = {
        "classes": ((a > 0) + 2 * (b > 0)).astype(str),
        "xor": (a * b > 0).astype(str),
        "table": np.column_stack([a + b, a + b + 0.1 * rng.normal(size=1000)]),
        "many classes": a + 2 * np.sin(codes),
    }[kind]
    if kind == "many classes":
        predictors["d"] = pd.Categorical(codes)
    assert trace_correlation(target, predictors).statistic > 0.8


def test_slices_of_fold_do_not_depend_on_its_targets():
    target, predictors = draw_design("noisy sum", 200)
    folds = np.arange(200) % 5
    permuted = target.copy()
    permuted[folds == 0] = target[folds == 0][::-1]
    first, second = (
        TraceEstimator(validate_sample(each, predictors), TraceOptions(), folds).slice_rows().labels
        for each in (target, permuted)
    )
    np.testing.assert_array_equal(first[folds == 0], second[folds == 0])
    assert (first != second).any()


def test_discrete_predictors_are_sliced_by_distinct_row():
    predictors = np.random.default_rng(0).integers(3, size=(200, 2))
    result = trace_correlation(predictors.prod(axis=1), predictors)
    assert (result.statistic, result.slices, result.slicing) == (1, 9, "kmeans")


@pytest.mark.slow
def test_level():
    samples = (draw_design("independent", 60, seed) for seed in range(300))
    results = [trace_correlation(*sample) for sample in samples]
    rejection_count = sum(result.pvalue <= 0.05 for result in results)
    assert stats.binomtest(rejection_count, 300, 0.05, alternative="greater").pvalue > 0.01
    assert abs(np.mean([result.statistic for result in results])) < 0.02


@pytest.mark.parametrize("structure", ["time", "groups"])
@pytest.mark.parametrize("has_structured_predictors", [False, True])
@pytest.mark.parametrize("passes_folds", [False, True])
def test_fold_effect_is_not_dependence(structure, has_structured_predictors, passes_folds):
    rng, index, statistics = np.random.default_rng(0), np.arange(300), []
    for _ in range(4):
        noise = rng.normal(size=(300, 3))
        table = (
            noise.cumsum(axis=0) if structure == "time" else noise[index // 10] + 0.3 * noise[::-1]
        )
        predictors = table[:, 1:] if has_structured_predictors else rng.normal(size=(300, 2))
        keywords = {structure: index if structure == "time" else index // 10}
        sample = validate_sample(table[:, 0], predictors, **keywords)
        folds = index // 60 if passes_folds else None
        estimate, test = TraceEstimator(sample, TraceOptions(standardize=True), folds).run_test()
        assert test.pvalue > 0.002
        statistics.append(estimate.statistic)
    assert abs(np.mean(statistics)) < 0.1


@given(arrays(float, (24, 3), elements=st.sampled_from([-1e90, -1.0, 0.0, 1e-9, 1.0, 3.0])))
def test_degenerate_tables_give_valid_result(table):
    assume(np.ptp(table[:, 0]) > 0 and np.ptp(table[:, 1:], axis=0).any())
    result = trace_correlation(table[:, 0], table[:, 1:], slicing="held_out", n_resamples=99)
    assert result.statistic <= 1
    assert 0 < result.pvalue <= 1
