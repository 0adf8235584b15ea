import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tcore.core import as_variable, compute_slices
from tcore.trace import trace_correlation
from tcore.utils import UndefinedError


def slice_values(y, slices=None):
    return compute_slices(as_variable(y, "y"), slices)


@pytest.mark.parametrize(("n", "slices"), [(10, 3), (256, 16), (1001, 33), (1500, 700)])
def test_distinct_values_follow_the_rank_formula(n, slices):
    ranks = np.random.default_rng(0).permutation(n)
    np.testing.assert_array_equal(
        slice_values(np.exp(ranks / n), slices).labels, slices * ranks // n
    )


def test_default_is_the_rounded_root_of_n():
    assert [slice_values(np.arange(n)).count for n in (4, 110, 111, 256)] == [2, 10, 11, 16]


def test_discrete_predictor_has_one_slice_per_value():
    y = np.repeat([1, 2, 3], [2, 3, 95])
    np.testing.assert_array_equal(slice_values(y, 3).labels, y - 1)


def test_ties_that_would_leave_one_slice_are_cut_at_the_nearest_boundary():
    assert np.bincount(slice_values([0, 1, 2] + [3] * 37, 2).labels).tolist() == [3, 37]


@pytest.mark.parametrize("y", [[0] * 9 + [1], [0] + [1] * 8 + [2], list("aaaabcd")])
def test_no_valid_cut_raises_undefined_error(y):
    with pytest.raises(UndefinedError, match="Undefined: y"):
        slice_values(y)


@given(st.lists(st.integers(0, 12), min_size=4, max_size=60), st.integers(2, 40))
def test_slices_are_ordered_keep_ties_and_have_two_rows(values, slices):
    y = np.sort(values)
    assume(y[1] < y[-2])
    result = slice_values(y, slices)
    steps = np.diff(result.labels)
    assert set(steps) == {0, 1}
    assert not steps[np.diff(y) == 0].any()
    assert np.bincount(result.labels).min() >= 2
    assert result.count == result.labels.max() + 1 <= slices
    assert bool(result.notes) == (result.count < slices)


def test_kmeans_is_invariant_to_units():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 4, 3000)
    y = np.column_stack([truth % 2, truth // 2]) + 0.02 * rng.normal(size=(3000, 2))
    labels = slice_values(y * [1, 1e6], 4).labels
    assert len(set(zip(truth, labels, strict=True))) == len(set(labels)) == 4


@given(st.integers(0, 2**32), st.integers(2, 30))
def test_kmeans_keeps_ties_and_has_no_singletons(seed, slices):
    y = np.random.default_rng(seed).standard_t(2, size=(50, 2)).round()
    result = slice_values(y, slices)
    assert np.bincount(result.labels).min() >= 2
    assert result.count <= slices
    assert len(np.unique(np.c_[y, result.labels], axis=0)) == len(np.unique(y, axis=0))


def test_kmeans_ignores_single_outlier():
    y = np.random.default_rng(0).normal(size=(100, 2))
    y[0] = 1e9
    assert np.bincount(slice_values(y, 2).labels).min() > 20


def test_kmeans_with_many_classes_keeps_classes_together():
    codes = np.repeat(np.arange(200), 10)
    table = pd.DataFrame({"class": codes.astype(str), "flag": codes % 2})
    labels = slice_values(table, 20).labels
    assert len(set(zip(codes, labels, strict=True))) == 200
    assert labels.max() == 19


def test_several_predictors_detect_interaction():
    y = np.random.default_rng(0).uniform(-1, 1, (600, 2))
    x = np.sign(y[:, 0] * y[:, 1])
    assert trace_correlation(x, y, slicing="kmeans").statistic > 0.5
    assert max(trace_correlation(x, column).statistic for column in y.T) < 0.05
