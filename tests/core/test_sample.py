import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import median_abs_deviation

from tcore.core import argsort_rows, as_variable, encode_points, validate_sample
from tcore.utils import InputError, UndefinedError

BITS = [1, 0, 0, 1]


@pytest.mark.parametrize(
    "data",
    [
        BITS,
        np.array(BITS, dtype=bool),
        np.array(BITS, dtype=np.float32)[:, None],
        np.array(BITS, dtype=object),
        pd.Series(BITS, dtype="Int64"),
        pd.Series(BITS, dtype="boolean"),
        pd.Series(BITS, dtype="int8[pyarrow]"),
        pd.DataFrame({"a": BITS}),
        pd.to_datetime(BITS, unit="D"),
    ],
)
def test_as_variable_numeric_dtypes_agree(data):
    variable = as_variable(data, "x")
    assert variable.is_scalar
    assert variable.values.dtype == np.float64
    assert variable.values.ravel().tolist() == BITS


@pytest.mark.parametrize(
    "incomplete",
    [
        [1.0, None, 3.0],
        ["a", np.nan, "b"],
        pd.Series([1, pd.NA, 3], dtype="Int64"),
        pd.to_datetime(["2020-01-01", None, "2020-01-03"]),
        np.ma.masked_equal([1, 2, 3], 2),
        [1, np.inf, 3],
    ],
)
def test_find_complete_rows_detects_missing_values(incomplete):
    assert as_variable(incomplete, "x").find_complete_rows().tolist() == [True, False, True]


def test_validate_sample_drops_incomplete_rows():
    sample = validate_sample([1, 2, np.nan, 4, 5, 6], ["a", "b", "a", None, "b", "a"])
    assert sample.indices.tolist() == [0, 1, 4, 5]
    assert "2 of 6 rows" in sample.notes[0]


@pytest.mark.parametrize(
    ("x", "y", "error", "message"),
    [
        ([1, 2, 3, 4], [1, 2, 3], InputError, "x has 4 rows but y has 3"),
        ([1, 2], [1, 2], InputError, "At least 4 usable rows"),
        ([], [], InputError, "At least 4 usable rows"),
        (pd.Series([7] * 4, name="k"), BITS, UndefinedError, "column k is constant"),
        ([[1, 2], [3]], [1, 2], InputError, "differ in length"),
        (5, [1], InputError, "must be a vector"),
        ([1j, 2, 3, 4], BITS, InputError, "complex"),
    ],
)
def test_validate_sample_input_validation(x, y, error, message):
    with pytest.raises(error, match=message):
        validate_sample(x, y)


@given(arrays(float, st.tuples(st.integers(1, 40), st.integers(1, 5)), elements=st.integers(0, 3)))
def test_argsort_rows_is_lexicographic(table):
    order = argsort_rows(table[:, :1], table[:, 1:])
    assert sorted(order) == list(range(len(table)))
    assert table[order].tolist() == sorted(table.tolist())


def test_encode_points_scales_by_column():
    numbers = np.random.default_rng(0).normal(5, 3, 30)
    frame = pd.DataFrame({"kind": ["b", "a"] * 15, "size": numbers, "rare": [1] + [0] * 29})
    points = encode_points(as_variable(frame, "x"), standardize=True)
    scaled = (numbers - np.median(numbers)) / median_abs_deviation(numbers, scale="normal")
    assert points[:, 0] == pytest.approx(scaled, rel=1e-5)
    assert points[:, 1].std() == pytest.approx(1)
    assert points[:2, 2:].tolist() == [[0, 1], [1, 0]]


def test_encode_points_matrix_has_common_scale():
    stack = np.random.default_rng(0).normal(size=(200, 2, 2)) * [[1, 1], [1, 1e-6]]
    points = encode_points(as_variable(stack, "x"), standardize=True)
    assert points[:, 3].std() / points[:, 0].std() == pytest.approx(1e-6, rel=0.2)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ([dt.date(1970, 1, 2), dt.date(9999, 12, 31)], [1, 2_932_896]),
        (pd.Series(["1970-01-02", "9999-12-31"], dtype="datetime64[s]"), [1, 2_932_896]),
        (pd.period_range("1970-01", periods=2, freq="M"), [0, 31]),
        ([dt.time(6), dt.time(18)], [0.25, 0.75]),
        ([dt.timedelta(hours=6), dt.timedelta(days=2)], [0.25, 2]),
        (["1.5", " -2"], [1.5, -2]),
        ([10**30, 1], [1e30, 1]),
        (pd.Categorical(["high", "low"], ["low", "mid", "high"], ordered=True), [2, 0]),
        ([np.inf, 0.1, 0.5], [np.inf, 0.1, 0.5]),
    ],
)
def test_as_variable_converts_to_numbers(data, expected):
    variable = as_variable(data, "x")
    assert variable.is_scalar
    assert variable.values.ravel().tolist() == expected


def test_as_variable_recurring_integer_text_is_categorical():
    assert as_variable(["10", "2", "3"] * 10, "x").is_categorical


def test_as_variable_integer_overflow_raises_input_error():
    with pytest.raises(InputError, match="beyond the floating-point range"):
        as_variable([10**400, 1], "x")


def test_as_variable_rounding_noise_is_constant():
    net = np.random.default_rng(0).uniform(1, 90, 200)
    fee = (net + 0.3) - net
    assert as_variable(fee, "fee").is_constant
    assert len(np.unique(fee)) > 1
    assert not as_variable(1.7e15 + np.arange(50.0), "timestamp").is_constant


@pytest.mark.parametrize("convert", [pl.DataFrame, pl.LazyFrame, pa.table])
def test_as_variable_keeps_polars_and_arrow_names(convert):
    columns = {"size": [1.5, None, 3.0], "kind": ["b", "a", "b"]}
    variable, expected = as_variable(convert(columns), "x"), as_variable(pd.DataFrame(columns), "x")
    assert variable.columns == ("size", "kind")
    np.testing.assert_array_equal(variable.values, expected.values)


def test_validate_sample_aligns_by_index():
    x = pd.Series(np.random.default_rng(0).normal(size=20))
    sample = validate_sample(x**2, x.sort_values())
    np.testing.assert_array_equal(sample.target.values, sample.predictors.values**2)
    assert "by index label" in sample.notes[0]


def test_validate_sample_pairs_different_labels_by_position():
    x = pd.Series([3.0, 1, 4, 1, 5, 9])
    sample = validate_sample(x.iloc[1:], x.iloc[:-1])
    assert sample.predictors.values.ravel().tolist() == [3, 1, 4, 1, 5]
    assert "by position" in sample.notes[0]


def test_validate_sample_repeated_labels_raise_input_error():
    x = pd.Series([3.0, 1, 4, 2], [0, 0, 1, 1])
    with pytest.raises(InputError, match="repeated index labels"):
        validate_sample(x, x.sort_values())


def test_validate_sample_takes_datetime_index_as_time():
    x = pd.Series([3.0, 1, 4, 2], pd.date_range("1970-01-01", periods=4))
    assert validate_sample(x, x**2).time.values.ravel().tolist() == [0, 1, 2, 3]


def test_validate_sample_notes_serial_correlation():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 200)).cumsum(axis=1)
    assert "time=" in validate_sample(x, y).notes[0]
    assert validate_sample(x, rng.permutation(y)).notes == ()
    assert validate_sample(x, np.sort(y)).notes == ()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": "subject"}, "one value per row"),
        ({"groups": np.eye(4)}, "groups must be one column"),
        ({"time": list("abcd")}, "time must hold numbers or dates"),
        ({"time": [1, 2]}, "has 4 rows but time has 2"),
        ({"sample_weight": [1, -1, 1, 1]}, "must not be negative"),
    ],
)
def test_validate_sample_optional_column_validation(options, message):
    with pytest.raises(InputError, match=message):
        validate_sample([1, 2, 3, 4], BITS, **options)
