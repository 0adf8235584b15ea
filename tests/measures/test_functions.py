"""Users' functions as measures, and the baselines from SciPy and scikit-learn."""

import numpy as np
import pytest
from scipy import stats

from tcore import independence_test, power_curve, simulate
from tcore.measures import MEASURES, register_measure
from tcore.utils import InputError


def compute_covariance(x, y):
    return abs(np.cov(x, y)[0, 1])


@pytest.fixture
def restore_registry():
    names = set(MEASURES)
    yield
    for name in MEASURES.keys() - names:
        del MEASURES[name]


@pytest.mark.parametrize("unit", [1, 1e-9])
def test_function_has_the_pvalue_of_an_equivalent_measure(unit):
    x, y = simulate("faint_trend", n=30)
    result = independence_test(unit * x, unit * y, measure=compute_covariance)
    assert result.measure == "compute_covariance"
    assert result.statistic == pytest.approx(
        compute_covariance(unit * x, unit * y), rel=1e-9, abs=0
    )
    assert result.pvalue == independence_test(x, y, measure="pearson").pvalue


def test_function_receives_input_shapes_and_cannot_modify_the_sample():
    def overwrite_inputs(x, y):
        assert (x.shape, y.shape) == ((12, 2, 3), (12,))
        total = x.sum() + y.sum()
        x[:], y[:] = 0, 0
        return total

    x = np.arange(72.0).reshape(12, 2, 3)
    assert independence_test(x, list("abc") * 4, measure=overwrite_inputs).pvalue == 1


@pytest.mark.usefixtures("restore_registry")
def test_registered_measure_works_in_tests_and_studies():
    register_measure("covariance", compute_covariance)
    assert independence_test(range(20), range(20), measure="covariance").pvalue == 0.001
    measures = ["covariance", "pearson"]
    power = power_curve("faint_trend", {"n": [30]}, measures=measures, reps=10)["power"]
    assert power[0] == power[1]


@pytest.mark.parametrize(
    ("name", "function", "message"),
    [
        ("tc", compute_covariance, "built-in"),
        ("<b>", compute_covariance, "letters, digits or underscores"),
        ("mine", 3, "function must be callable"),
    ],
)
def test_register_measure_validates_its_arguments(name, function, message):
    with pytest.raises(InputError, match=message):
        register_measure(name, function)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, y: 1 // 0, r"'<lambda>', called with x of shape \(9,\).*ZeroDivisionError"),
        (lambda x, y: x, "must return one number, not ndarray"),
        (lambda x, y: np.nan, "returned nan"),
    ],
)
def test_failing_function_is_named(function, message):
    with pytest.raises(InputError, match=message):
        independence_test(range(9), range(9), measure=function)


@pytest.mark.filterwarnings("ignore:The number of replications is low")
def test_mgc_matches_scipy():
    x, y = simulate("ring", n=40)
    expected = stats.multiscale_graphcorr(x, y, reps=1).statistic
    result = independence_test(x, y, measure="mgc", n_resamples=39)
    assert (result.statistic, result.pvalue) == pytest.approx((expected, 0.025))


def test_mi_estimates_known_values():
    x, y = simulate("normal", n=2_000, rho=0.8)
    result = independence_test(x, y, measure="mi", n_resamples=1)
    assert result.statistic == pytest.approx(-np.log(1 - 0.8**2) / 2, abs=0.05)
    assert result.strength == pytest.approx(0.8, abs=0.03)
    signs = np.where(x > 0, "positive", "negative")
    for pair in ((x, signs), (signs, x), (signs, signs)):
        result = independence_test(*pair, measure="mi", n_resamples=1)
        assert result.statistic == pytest.approx(np.log(2), abs=0.02)
