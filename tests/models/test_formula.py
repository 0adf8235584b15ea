import pickle
from contextlib import suppress

import numpy as np
import pytest
from scipy import stats

import tcore
from tcore.models import DISTRIBUTIONS, create_formula_model, simulate
from tcore.utils import InputError


@pytest.mark.parametrize(
    ("formula", "function"),
    [
        ("y = sin(a*x) + b*noise", lambda x, noise: np.sin(x) + noise),
        ("1 - x - 2/4/x", lambda x, noise: 1 - x - 0.5 / x),
        ("-x^2 + 2**-x", lambda x, noise: -(x**2) + 2**-x),
        ("x * 2^3^2", lambda x, noise: x * 512),
        ("(x > 0) - (noise <= 1e-1)", lambda x, noise: 1.0 * (x > 0) - (noise <= 0.1)),
        ("max(x, .5) × −pi + e", lambda x, noise: np.maximum(x, 0.5) * -np.pi + np.e),
        ("log(x)", lambda x, noise: np.log(np.where(x > 0, x, np.nan))),
        ("9^9^9^9 + x", lambda x, noise: x * np.nan),
        ("abs(" * 10 + "1^" * 10 + "x" + ")" * 10 + "+x", lambda x, noise: 1 + x),
        ("+".join("x" * 100), lambda x, noise: 100 * x),
    ],
)
def test_formula_against_numpy(formula, function):
    x, noise = simulate(create_formula_model("noise"), n=50)
    np.testing.assert_allclose(simulate(create_formula_model(formula), n=50)[1], function(x, noise))


def test_free_letters_become_parameters():
    model = create_formula_model("b*x + a + b")
    x, y = simulate(model, n=20, a=3, b=-2)
    assert model.parameter_names == ("b", "a")
    np.testing.assert_allclose(y, 1 - 2 * x)


CONTINUOUS_DISTRIBUTIONS = {
    "uniform": stats.uniform(-1, 2),
    "normal": stats.norm(),
    "exponential": stats.expon(),
    "lognormal": stats.lognorm(1),
    "t3": stats.t(3),
    "cauchy": stats.cauchy(),
}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_distributions_against_scipy(name):
    model = create_formula_model("noise", x_distribution=name, noise_distribution=name)
    for values in simulate(model, n=5000):
        if name == "binary":
            assert set(values) == {0, 1}
        else:
            assert stats.kstest(values, CONTINUOUS_DISTRIBUTIONS[name].cdf).pvalue > 0.001


def test_formula_model_round_trips_through_code_and_pickle():
    model = create_formula_model("y = x^2 + a*noise", noise_distribution="t3")
    for copy in (eval(model.code, {"tcore": tcore}), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(simulate(copy), simulate(model))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("", "character 1: expected a number"),
        ("y = 2x", "character 6: expected an operator"),
        ("y = x +", "character 8: expected a number"),
        ("y = sin(x", r"character 10: expected an operator or '\)'"),
        ("y = x + sine(x)", "character 9: 'sine' is not a function"),
        ("y = x + nois", "character 9: 'nois' is not x, noise"),
        ("y = n*x", "character 5: 'n' is not"),
        ("y = max(x)", "character 5: max takes 2"),
        ("y = x.real", "character 6: expected an operator"),
        ("y = print('a')", "character 11: expected a number"),
        ("(" * 11 + "x" + ")" * 11, "character 11: parentheses may be nested at most 10"),
        ("x^" * 11 + "x", "character 22: at most 10 powers"),
        ("x" + " " * 200, "at most 200 characters, not 201"),
        ("a+b+c+d+f+g+h+i+j", "at most 8 parameters, not 9"),
    ],
)
def test_formula_error_names_position(formula, message):
    with pytest.raises(InputError, match=message):
        create_formula_model(formula)


def test_random_token_sequences_give_a_sample_or_an_input_error():
    tokens = ["x", "noise", "a", "2", "sin(", "max(", "(", ")", ",", "+", "-", "*", "^", ">", "="]
    rng, valid_count = np.random.default_rng(0), 0
    for _ in range(1000):
        with suppress(InputError):
            model = create_formula_model("".join(rng.choice(tokens, rng.integers(1, 6))))
            assert simulate(model, n=5)[1].shape == (5,)
            valid_count += 1
    assert valid_count > 50
