"""Edge cases of the input give the right answer or an InputError."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from tcore import InputError, maximal_correlation, simulate
from tcore.ace import ALGORITHMS, MAX_PREDICTORS


def compute_figures(x, y, **options):
    result = maximal_correlation(x, y, **options)
    return result.correlation, result.cv_correlation, result.pvalue


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def integer_sample(rng):
    x = rng.integers(200, size=300)
    return x, np.abs(x - 80) + rng.integers(100, size=300)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("n", [200, 3_000])
def test_row_order_invariance_with_ties(algorithm, n, rng):
    x, y = np.sort(rng.normal(size=n)), rng.integers(3, size=n)
    order = rng.permutation(n)
    by_x = compute_figures(x, y, algorithm=algorithm)
    assert compute_figures(x[order], y[order], algorithm=algorithm) == pytest.approx(by_x, abs=1e-7)
    assert by_x[2] > 0.01


@pytest.mark.parametrize("dtype", ["int64", "float32", "Int64", "Float64", "int64[pyarrow]"])
def test_dtype_and_shape_invariance(dtype, integer_sample):
    x, y = integer_sample
    expected = compute_figures(x.astype(float), y.astype(float)[:, None])
    assert (
        compute_figures(pd.Series(x, dtype=dtype).to_frame(), pd.Series(y, dtype=dtype)) == expected
    )


def test_booleans_are_numbers(integer_sample):
    x, y = (side > 80 for side in integer_sample)
    assert compute_figures(x, y) == compute_figures(x.astype(float), y.astype(float))
    assert compute_figures(x, y)[0] == pytest.approx(abs(np.corrcoef(x, y)[0, 1]), abs=1e-6)


def test_input_is_copied(integer_sample):
    x, y = (side.astype(float) for side in integer_sample)
    expected, result = compute_figures(x, y), maximal_correlation(x, y)
    result.predict(x)
    assert np.array_equal([x, y], integer_sample)
    x[:] = 0
    assert (result.correlation, result.cv_correlation, result.pvalue) == expected


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(("scale", "shift"), [(1, 1e9), (1e-9, 0), (1e200, 0), (1e-200, 0)])
def test_scale_and_shift_invariance(scale, shift, algorithm, integer_sample):
    x, y = integer_sample
    moved = compute_figures(scale * x + shift, scale * y + shift, algorithm=algorithm)
    assert moved == pytest.approx(compute_figures(x, y, algorithm=algorithm), abs=1e-8)


def test_dates_are_numbers(integer_sample):
    x, y = integer_sample
    dates = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(x, unit="D"))
    assert compute_figures(dates, y) == pytest.approx(compute_figures(x, y), abs=1e-9)
    predicted = maximal_correlation(dates, y).predict(dates)
    assert predicted == pytest.approx(maximal_correlation(x, y).predict(x))


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_date_target_predicts_dates(zone, integer_sample):
    x, y = integer_sample
    start, day = pd.Timestamp("2020-01-01"), pd.Timedelta(days=1)
    dates = pd.Series(start + y * day).dt.tz_localize(zone and "UTC")
    result = maximal_correlation(x, dates.dt.tz_convert(zone) if zone else dates)
    predicted = pd.Series(result.predict([*x, np.nan]))
    expected = maximal_correlation(x, y).predict([*x, np.nan])
    assert ((predicted - start) / day).to_numpy() == pytest.approx(expected, nan_ok=True)
    curves = result.curves()
    assert curves.target.inputs[0] == start + y.min() * day
    assert result.g(curves.target.inputs) == pytest.approx(curves.target.outputs)
    assert curves.predictors[0].inputs.dtype == float


def test_missing_values_are_dropped_and_outputs_aligned():
    x, y = simulate("masking", n=200)
    x[3, 0], x[5, 1], y[7] = np.nan, np.inf, np.nan
    result, complete = maximal_correlation(x, y), np.setdiff1d(range(200), [3, 5, 7])
    assert compute_figures(x, y) == compute_figures(x[complete], y[complete])
    assert (result.n, result.notes[0][:22]) == (197, "Left out 3 of 200 rows")
    assert np.argwhere(np.isnan(result.f(x))).tolist() == [[3, 0], [5, 1]]
    assert np.flatnonzero(np.isnan(result.g(y))).tolist() == [7]
    assert np.flatnonzero(np.isnan(result.predict(x))).tolist() == [3, 5]


def test_function_of_class_has_correlation_one(rng):
    labels = rng.choice(["NA", "None", "other"], 300)
    x = (labels == "NA") * 2.5 + (labels == "None")
    assert compute_figures(x, labels) == pytest.approx((1, 1, 0.001), abs=1e-5)
    assert compute_figures(labels, x) == pytest.approx((1, 1, 0.001), abs=1e-5)


def test_constant_and_identifier_predictors_have_zero_f(integer_sample):
    x, y = integer_sample
    frame = pd.DataFrame({"x": x, "same": 7.0, "id": [f"row {i}" for i in range(300)]})
    result = maximal_correlation(frame, y)
    assert np.abs(result.f(frame).to_numpy()[:, 1:]).max() < 1e-6
    assert result.correlation == pytest.approx(maximal_correlation(x, y).correlation, abs=1e-3)
    assert result.notes[0] == "same is constant, so its f is 0."
    assert "with 300 of the rows" in result.notes[1]


def test_duplicate_predictors_share_f(integer_sample):
    x, y = integer_sample
    result = maximal_correlation(np.column_stack([x, x]), y)
    assert result.correlation == pytest.approx(maximal_correlation(x, y).correlation, abs=0.005)
    f = result.f(np.column_stack([x, x]))
    assert f[:, 0] == pytest.approx(f[:, 1], abs=1e-6)


def test_singleton_class_is_pooled(integer_sample):
    x, y = integer_sample
    labels = np.where(y > 100, "high", "low").astype(object)
    labels[0] = "lone"
    result = maximal_correlation(x, labels)
    assert "with 1 of the rows" in result.notes[0]
    assert result.cv_correlation > 0.3


@pytest.mark.parametrize("outlier", [1e9, -1e9, 1e300])
def test_target_outlier_is_flattened_or_reported(outlier):
    x, y = simulate("normal", n=500, rho=0.8)
    clean = maximal_correlation(np.delete(x, 41), np.delete(y, 41))
    y[41] = outlier
    result = maximal_correlation(x, y)
    assert "row 42 " in result.notes[0]
    assert f"without it the correlation is {clean.correlation:.3f}" in result.notes[0]
    assert result.pvalue == 0.001
    assert "row 42 " in result.at(0, algorithm="alternating").notes[0]
    for flattened in (result.at(0), result.at(None)):
        assert flattened.notes == ()
        assert flattened.correlation == pytest.approx(clean.correlation, abs=0.03)
        assert flattened.cv_correlation == pytest.approx(clean.cv_correlation, abs=0.03)


def test_predictor_outlier_has_no_effect():
    x, y = simulate("normal", n=500, rho=0.8)
    clean = compute_figures(x, y)
    x[41] = 1e9
    assert compute_figures(x, y) == pytest.approx(clean, abs=0.02)


def test_many_predictors_do_not_interpolate_few_rows(rng):
    fits = [maximal_correlation(rng.normal(size=(50, 20)), rng.normal(size=50)) for _ in range(10)]
    assert max(fit.correlation for fit in fits) < 0.85
    assert abs(np.mean([fit.cv_correlation for fit in fits])) < 0.15
    assert "50 rows are few for 20 predictors" in fits[0].notes[0]


@pytest.mark.slow
def test_peak_memory_is_proportional_to_input(rng):
    x, y = rng.normal(size=(200_000, 5)), rng.normal(size=200_000)
    compute_figures(x[:2_000], y[:2_000])
    tracemalloc.start()
    compute_figures(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * (x.nbytes + y.nbytes)


RAMP = np.arange(400.0)
LABELS = [f"row {i}" for i in range(400)]
CLASSES = pd.DataFrame(dict.fromkeys(range(20), pd.Categorical(RAMP % 100)))


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        (np.ones(400), RAMP, {}, "Undefined: column x is constant"),
        (RAMP, np.ones(400), {}, "Undefined: column y is constant"),
        (RAMP, LABELS, {}, "Undefined: no class of y occurs twice"),
        (LABELS, RAMP, {}, "Undefined: no class of x occurs twice"),
        (RAMP[:9], RAMP[:9], {}, "At least 10 usable rows .* 9"),
        (RAMP, RAMP[:30], {}, "y has 30 rows but x has 400"),
        (RAMP, np.eye(400, 2), {}, "one target column"),
        (np.eye(400, MAX_PREDICTORS + 1), RAMP, {}, "at most 100 predictors, not 101"),
        (np.eye(30, 20), RAMP[:30], {}, "20 predictors need at least 40 usable rows"),
        (CLASSES, RAMP, {}, "at most 1,500"),
        (RAMP, RAMP, {"kappa": 1.5}, "kappa must be a number from 0 to 1"),
        (RAMP, RAMP, {"kappa": np.nan}, "kappa must be a number from 0 to 1"),
        (RAMP, RAMP, {"algorithm": "fast"}, "algorithm must be one of"),
        (RAMP, RAMP, {"rng": -1}, "rng must be"),
    ],
)
def test_invalid_input_raises_input_error(x, y, options, message):
    with pytest.raises(InputError, match=message):
        maximal_correlation(x, y, **options)
