"""Edge cases of the input, and its validation."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from tcore.trace import KERNELS, trace_correlation
from tcore.utils import InputError, UndefinedError, format_pvalue


@pytest.fixture
def xy():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 30, 100)
    return (y + rng.integers(0, 60, 100)).astype(float), y.astype(float)


def get_numbers(result):
    return result.statistic, result.normalized, result.pvalue, result.stderr


@pytest.mark.parametrize("constant", [np.ones(100), ["a"] * 100, np.ones((100, 2))])
def test_constant_variable_raises_undefined_error(xy, constant):
    for pair, name in (((constant, xy[1]), "x"), ((xy[0], constant), "y")):
        with pytest.raises(UndefinedError, match=f"Undefined: .*column.* {name} is constant"):
            trace_correlation(*pair)


def test_constant_target_after_dropping_singleton_class():
    with pytest.raises(UndefinedError, match="x is constant"):
        trace_correlation([1, 1, 1, 1, 1, 1, 5], list("aaabbbc"))


def test_tied_predictor_is_invariant_to_sorting_by_target():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=500), rng.poisson(0.5, 500)
    result = trace_correlation(np.sort(x), y[np.argsort(x)])
    assert get_numbers(result) == pytest.approx(get_numbers(trace_correlation(x, y)))
    assert result.pvalue > 0.05


@pytest.mark.parametrize(
    "options", [{}, {"kernel": "gaussian"}, {"blocks": 3}, {"method": "permutation"}], ids=str
)
@pytest.mark.parametrize("x_kind", ["scalar", "table", "classes"])
@pytest.mark.parametrize("y_kind", ["scalar", "table"])
def test_result_is_invariant_to_row_order(options, x_kind, y_kind):
    rng = np.random.default_rng(0)
    x, y = (
        {"scalar": table[:, 0], "table": table, "classes": table[:, 0].astype(str)}[kind]
        for kind, table in zip((x_kind, y_kind), rng.poisson(9, (2, 600, 2)), strict=True)
    )
    order, options = rng.permutation(600), options | {"n_resamples": 199}
    original, shuffled = (trace_correlation(x[r], y[r], **options) for r in (slice(None), order))
    assert get_numbers(shuffled) == pytest.approx(get_numbers(original), rel=1e-9)
    # Identical rows may exchange folds, so the labels are compared as a multiset.
    rows = np.unique(np.c_[x, y], axis=0, return_inverse=True)[1][order]
    pairs = (
        sorted(zip(rows, labels, strict=True))
        for labels in (shuffled.labels, original.labels[order])
    )
    assert next(pairs) == next(pairs)


@pytest.mark.parametrize("dtype", ["int8", "uint64", "float32", "Int64", "double[pyarrow]", object])
def test_result_is_invariant_to_dtype(xy, dtype):
    converted = [pd.Series(values).astype(dtype) for values in xy]
    assert get_numbers(trace_correlation(*converted)) == get_numbers(trace_correlation(*xy))


@pytest.mark.parametrize("kernel", ["linear", "imq"])
def test_booleans_lists_and_single_columns_are_vectors(xy, kernel):
    x, y = xy[0] > 40, xy[1]
    expected = get_numbers(trace_correlation(x * 1.0, y, kernel=kernel))
    for pair in ((x, y), (x[:, None], y[:, None]), (list(x), list(y)), (pd.array(x), y)):
        assert get_numbers(trace_correlation(*pair, kernel=kernel)) == expected


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("column_count", [1, 2])
@pytest.mark.parametrize("standardize", [False, True])
def test_input_is_not_modified(kernel, column_count, standardize):
    data = np.random.default_rng(0).normal(size=(2, 50, column_count))
    before = data.copy()
    trace_correlation(*data, kernel=kernel, standardize=standardize)
    np.testing.assert_array_equal(data, before)


def test_missing_values_are_dropped_and_labels_stay_aligned(xy):
    x, y = xy
    x[[0, 7]], y[[7, 50]] = (np.nan, np.inf), (np.nan, -np.inf)
    kept = np.isfinite(x) & np.isfinite(y)
    result, clean = trace_correlation(x, y), trace_correlation(x[kept], y[kept])
    assert (get_numbers(result), result.n) == (get_numbers(clean), 97)
    assert "3 of 100 rows" in result.notes[0]
    np.testing.assert_array_equal(result.labels[kept], clean.labels)
    assert (result.labels[~kept] == -1).all()


@pytest.mark.parametrize("n", [90, 900])
@pytest.mark.parametrize("options", [{}, {"kernel": "laplacian"}, {"blocks": 3}], ids=str)
@pytest.mark.parametrize("values", [[0.1, 7, -3], [[0.1, 2], [7, 1e3], [-3, 0]], list("uvw")])
def test_exact_function_of_classes_gives_exactly_one(n, options, values):
    codes = np.arange(n) % 3
    result = trace_correlation(np.array(values)[codes], codes.astype(str), **options)
    assert result.statistic == 1
    assert result.pvalue > 0
    assert format_pvalue(result.pvalue).startswith("< 1e-")


def test_negative_statistic_is_not_clipped():
    assert trace_correlation([0, 1, 0, 1, 0, 1, 0, 1], range(8), slices=4).statistic == -0.75


def test_singleton_class_is_dropped_with_note(xy):
    x, y = xy[0], np.where(xy[1] > 10, "NA", "None")
    y[0] = "odd"
    result = trace_correlation(x, y)
    assert get_numbers(result) == get_numbers(trace_correlation(x[1:], y[1:]))
    assert (result.n, result.slices, result.labels[0]) == (99, 2, -1)
    assert result.notes == ("Left out 1 row that is alone in a class of y.",)


def test_slice_count_is_capped_with_note():
    result = trace_correlation(np.cos(np.arange(21)), np.arange(21), slices=500)
    assert result.notes == ("Used 10 slices, not 500: 21 rows allow no more.",)


def test_integer_codes_are_numbers_unless_declared_classes(xy):
    x, y = xy[0], xy[1].astype(int) // 2
    assert trace_correlation(x, y, slices=3).slices == 3
    assert trace_correlation(x, pd.Categorical(y)).slices == 15


def test_statistic_is_robust_to_one_outlier(xy):
    x, y = xy
    expected = trace_correlation(x, y, standardize=True).statistic
    x[x.argmax()] = y[y.argmax()] = 1e300
    assert trace_correlation(x, y, standardize=True).statistic == pytest.approx(expected, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(("n", "blocks"), [(25_000, None), (8_000, 1)])
def test_peak_memory_is_subquadratic(n, blocks):
    x, y = np.random.default_rng(0).normal(size=(2, n, 3))
    trace_correlation(x[:400], y[:400, 0])  # Compiling takes memory too.
    tracemalloc.start()
    trace_correlation(x, y[:, 0], blocks=blocks)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


@pytest.mark.slow
@pytest.mark.parametrize("is_target", [True, False])
def test_peak_memory_with_many_classes(is_target):
    rng = np.random.default_rng(0)
    codes, numbers = rng.integers(1000, size=100_000), rng.normal(size=100_000)
    table = pd.DataFrame({"number": numbers, "class": pd.Categorical(codes)})
    pair = (table, numbers + np.sin(codes))[:: 1 if is_target else -1]
    tracemalloc.start()
    result = trace_correlation(*pair)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6
    assert result.statistic > (0.1 if is_target else 0.8)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([1, 2, 3], [1, 2, 3], "At least 4 usable rows .* have 3"),
        ([], [], "At least 4 usable rows .* have 0"),
        (range(10), range(12), "x has 10 rows but y has 12"),
        (np.arange(16).reshape(8, 2) * 1e200, range(8), "x has values beyond"),
        (np.arange(8) * 1e-200, range(8), "too small to measure"),
        (np.arange(16).reshape(8, 2) * 1e-200, range(8), "too small to measure"),
    ],
)
def test_invalid_data_raises_input_error(x, y, message):
    with pytest.raises(InputError, match=message):
        trace_correlation(x, y)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("slices", 1),
        ("slices", 2.5),
        ("kernel", "rbf"),
        ("gamma", 0),
        ("gamma", np.nan),
        ("blocks", 0),
        ("blocks", 26),
        ("method", "exact"),
        ("n_resamples", 0),
        ("slicing", "forest"),
        ("rng", -1),
    ],
)
def test_invalid_option_raises_input_error(xy, option, value):
    with pytest.raises(InputError, match=f"^{option} must be"):
        trace_correlation(*xy, **{option: value})
