import pickle
from itertools import product

import numpy as np
import pytest

from tcore.core import validate_sample
from tcore.models import MODELS, simulate, simulate_columns
from tcore.utils import InputError


@pytest.mark.parametrize("name", MODELS)
def test_model_is_valid_at_parameter_bounds(name):
    model = MODELS[name]
    for bounds in product(*((p.low, p.high) for p in model.parameters)):
        parameters = dict(zip(model.parameter_names, bounds, strict=True))
        columns = simulate_columns(name, n=120, **parameters)
        sample = validate_sample(columns["x"], columns["y"])
        assert list(columns) == ["x", "y", *model.extra_columns]
        assert len(sample) == 120
        assert sample.target.column_count <= model.max_column_count
        assert sample.predictors.is_categorical == model.categorical


@pytest.mark.parametrize("name", MODELS)
def test_parameter_metadata_is_consistent(name):
    model = MODELS[name]
    assert model.signal_parameter in [None, *model.parameter_names]
    for p in model.parameters:
        assert p.low <= p.default <= p.high
        assert type(p.low) is type(p.high) is type(p.step) is type(p.default)


@pytest.mark.parametrize("name", MODELS)
def test_simulate_is_determined_by_seed(name):
    first, repeated, other = (simulate(name, n=30, rng=seed)[0] for seed in (1, 1, 2))
    assert first.dtype == np.float64
    np.testing.assert_array_equal(first, repeated)
    assert not np.array_equal(first, other)


def test_builtin_models_are_picklable():
    assert pickle.loads(pickle.dumps(MODELS)) == MODELS


def test_shape_noise_does_not_change_the_underlying_points():
    (x, clean), (same_x, noisy) = (simulate("ring", n=4000, noise=s) for s in (0, 0.5))
    np.testing.assert_array_equal(x, same_x)
    np.testing.assert_allclose(np.hypot(x, clean), 1)
    assert np.std(noisy - clean) == pytest.approx(0.5, rel=0.05)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("cubic", {}, "model must be one of matrix_classes"),
        ("quadratic", {"noise": 1}, "quadratic has no parameter 'noise'; it takes m, delta"),
        ("line", {"nose": 1}, "Did you mean 'noise'"),
        ("quadratic", {"m": 11}, "m must be an integer from 0 to 10"),
        ("quadratic", {"m": 1.5}, "m must be an integer"),
        ("line", {"noise": float("nan")}, "noise must be a number"),
        ("shared_bit", {"noisy_copy": "no"}, "must be True or False"),
        ("normal_regression", {"n": 10**6}, "n must be an integer from 1 to 97,656"),
    ],
)
def test_input_validation(name, options, message):
    with pytest.raises(InputError, match=message):
        simulate(name, **options)
