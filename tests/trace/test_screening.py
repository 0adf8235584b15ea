"""Batched screening against one call of `trace_correlation` for each column."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tcore.core import Variable, as_variable
from tcore.resampling import create_column_scheme
from tcore.trace import (
    SortedColumns,
    TraceOptions,
    compute_forward_statistics,
    compute_reverse_statistics,
    screen_columns,
    trace_correlation,
)


def screen_frame(target, frame, options, **structure):
    variable = as_variable(target, "target")
    structure = {name: as_variable(values, name) for name, values in structure.items()}
    sorted_target = SortedColumns(variable, options)
    columns = SortedColumns(as_variable(frame, "columns"), options)
    arguments = sorted_target, columns, create_column_scheme(variable, **structure)
    functions = screen_columns, compute_forward_statistics, compute_reverse_statistics
    return [function(*arguments) for function in functions]


def add_missing_copies(frame, rng):
    return frame.join(frame.mask(rng.random(frame.shape) < 0.1).add_suffix(" incomplete"))


@pytest.mark.parametrize("n", [60, 400])
@pytest.mark.parametrize("target_name", ["number", "rating", "outlier", "class"])
@pytest.mark.parametrize(
    "options", [{"standardize": True}, {"kernel": "imq", "slices": 3}], ids=str
)
def test_screening_matches_single_tests(n, target_name, options):
    rng = np.random.default_rng(0)
    a, b, c, d = rng.normal(size=n) + rng.normal(size=(4, n))
    frame = pd.DataFrame(
        {
            "number": a,
            "rating": b.round(),
            "outlier": np.append(1e9 + c[1:], 0),
            "class": ["singleton", *np.where(d[1:] > 0, "up", "down")],
            "noise": rng.normal(size=n),
        }
    )
    target, frame = frame[target_name], add_missing_copies(frame.drop(columns=target_name), rng)
    options = options | {"n_resamples": 199}
    scores, forward, reverse = screen_frame(target, frame, TraceOptions(**options))
    for index, name in enumerate(frame):
        expected = trace_correlation(target, frame[name], **options)
        for field in ("statistic", "stderr", "pvalue", "n", "slices"):
            assert scores[field][index] == pytest.approx(getattr(expected, field)), (name, field)
        assert scores["permuted"][index] == (expected.method == "permutation")
        assert forward[index] == pytest.approx(expected.statistic)
        expected_reverse = trace_correlation(frame[name], target, **options).statistic
        assert reverse[index] == pytest.approx(expected_reverse)


def test_undefined_columns_have_no_slices():
    target = np.r_[np.zeros(6), np.arange(6.0)]
    frame = pd.DataFrame({"constant": 1.0, "empty": np.nan}, range(12))
    frame["sparse"], frame["constant target"] = pd.Series([1, 2, 3]), pd.Series(range(6))
    scores, forward, reverse = screen_frame(target, frame, TraceOptions())
    assert not scores["slices"].any()
    assert np.isnan([scores["statistic"], scores["pvalue"], forward, reverse]).all()


def test_grouped_screening_matches_single_tests():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(30), 6)
    target, subject_noise = rng.normal(size=(2, 30))[:, groups]
    cause = rng.normal(size=180)
    target = target + cause
    frame = pd.DataFrame({"cause": cause, "subject noise": subject_noise})
    scores, forward, reverse = screen_frame(target, frame, TraceOptions(), groups=groups)
    for index, name in enumerate(frame):
        expected = trace_correlation(target, frame[name], groups=groups)
        for field in ("statistic", "stderr", "pvalue", "slices"):
            assert scores[field][index] == pytest.approx(getattr(expected, field)), (name, field)
        assert forward[index] == pytest.approx(expected.statistic)
    assert reverse[1] == pytest.approx(
        trace_correlation(subject_noise, target, groups=groups).statistic
    )
    assert scores["pvalue"][0] < 1e-6 < 0.05 < scores["pvalue"][1]


def test_time_series_screening_holds_level_with_missing_values():
    rng = np.random.default_rng(0)
    target, *walks = rng.normal(size=(41, 200)).cumsum(axis=1)
    frame = pd.DataFrame(np.transpose([target + 0.3 * rng.normal(size=200), *walks]))
    frame = add_missing_copies(frame.add_prefix("walk "), rng)
    options = TraceOptions(standardize=True)
    scores, _, reverse = screen_frame(target, frame, options, time=np.arange(200))
    is_cause = np.arange(82) % 41 == 0
    assert (scores["pvalue"][is_cause] < 0.005).all()
    assert np.mean(scores["pvalue"][~is_cause] <= 0.05) <= 0.15
    assert abs(scores["statistic"][~is_cause].mean()) < 0.08
    assert abs(reverse[~is_cause].mean()) < 0.08
    assert np.mean(screen_frame(target, frame, options)[0]["pvalue"] <= 0.05) > 0.9


@settings(deadline=None, derandomize=True)
@given(
    st.lists(
        st.floats(allow_nan=False) | st.just(np.nan) | st.integers(2**52, 2**52 + 9).map(float),
        min_size=1,
    )
)
def test_sorted_columns_match_numpy_sort(values):
    columns = SortedColumns(
        Variable("x", np.array(values)[:, None], ("x",), (None,)), TraceOptions()
    )
    expected = np.sort(np.where(np.isfinite(values), values, np.nan))
    np.testing.assert_array_equal(columns.sorted_values[0], expected)
    np.testing.assert_array_equal(columns.values[0, columns.order[0]], expected)
    assert sorted(columns.order[0]) == list(range(len(values)))


def test_batched_split_by_slice_size_matches_single_tests():
    rng = np.random.default_rng(0)
    target, ratings = rng.normal(size=100), (1.2 * rng.normal(size=(100, 150))).round()
    ratings[rng.random(ratings.shape) < 0.05 * (np.arange(150) % 2)] = np.nan
    sorted_target, columns = (
        SortedColumns(as_variable(values, "x"), TraceOptions()) for values in (target, ratings)
    )
    expected = [trace_correlation(target, column).pvalue for column in ratings.T]
    np.testing.assert_allclose(screen_columns(sorted_target, columns)["pvalue"], expected, 1e-9)
