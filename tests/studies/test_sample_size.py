import numpy as np
import pytest

from tcore import independence_test, simulate
from tcore.measures import MEASURES
from tcore.studies.sample_size import find_sample_size, sample_size_batches
from tcore.utils import InputError


def measure_power(model, measure, n, reps=800):
    """Count rejections of the public test, on samples that no study has seen."""
    samples = (simulate(model, n=n, rng=10_000 + index) for index in range(reps))
    pairs = (MEASURES[measure].arrange(y, x) for x, y in samples)
    return np.mean([independence_test(*pair, measure=measure).pvalue <= 0.05 for pair in pairs])


@pytest.mark.slow
@pytest.mark.parametrize(("power", "alpha", "expected"), [(0.8, 0.05, 85), (0.9, 0.01, 158)])
def test_pearson_sample_size_against_fisher_z(power, alpha, expected):
    result = find_sample_size("normal", "pearson", power, alpha, rho=0.3)
    assert result.n == pytest.approx(expected, rel=0.1)
    assert result.low <= expected <= result.high < 1.4 * result.low


@pytest.mark.slow
@pytest.mark.parametrize("model", ["checkerboard", "fast_sine", "sideways", "threshold"])
def test_sample_size_delivers_the_power_of_the_default_test(model):
    assert measure_power(model, "tc", find_sample_size(model).n) == pytest.approx(0.8, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("measure", ["tc", "xi"])
def test_large_pilot_delivers_the_power(measure):
    result = find_sample_size(simulate("sideways", n=30_000)[::-1], measure)
    assert measure_power("sideways", measure, result.n) == pytest.approx(0.8, abs=0.05)


def test_formula_extends_a_pilot_beyond_half_its_rows():
    pilot = simulate("normal", n=400, rho=0.25, rng=1)
    result = find_sample_size(pilot, slices=4, power=0.95, reps=100)
    assert result.reps == 0
    assert result.low < result.n < result.high
    assert result.n > 200


@pytest.mark.parametrize(
    ("source", "measure", "low", "note"),
    [
        ("independence", "tc", 301, "below 80% at 300 rows"),
        (simulate("independence", n=200), "tc", None, "interval includes 0"),
        (simulate("independence", n=200), "xi", 101, "half of the pilot"),
    ],
)
def test_no_sample_size_without_dependence(source, measure, low, note):
    result = find_sample_size(source, measure, max_n=300)
    assert (result.n, result.low, result.high) == (None, low, None)
    assert note in result.notes[0]


def test_search_starts_at_the_first_size_that_the_measure_accepts():
    assert find_sample_size("line", "ace", reps=10).n == 16


def test_result_does_not_depend_on_workers():
    first, second = (find_sample_size("sine", "xi", reps=50, workers=k) for k in (1, 3))
    assert first == second


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("line", {"power": 80}, "power must be a number above 0.05 and below 1"),
        ("line", {"n": 50}, "limit the search with max_n"),
        ("line", {"max_n": 10**6}, "max_n must be"),
        ("line", {"nois": 1}, "Did you mean 'noise'"),
        ("quadratic", {"measure": "pearson"}, "needs one numeric column"),
        ((range(10), range(10)), {"measure": "xi"}, "out of range for this pilot"),
    ],
)
def test_input_validation(source, options, message):
    with pytest.raises(InputError, match=message):
        sample_size_batches(source, **options)
