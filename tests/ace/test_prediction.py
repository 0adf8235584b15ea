import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from tcore import InputError, maximal_correlation, simulate


def draw_lognormal(n, rng):
    x = rng.uniform(-1, 1, (n, 2))
    return x, np.exp(x.sum(axis=1) + rng.normal(size=n))


def draw_zero_inflated(n, rng):
    x, y = draw_lognormal(n, rng)
    return x, y * (rng.random(n) < 0.75)


def draw_censored(n, rng):
    x = rng.uniform(-1, 1, n)
    return x, np.maximum(x + 0.1 * rng.normal(size=n), 0)


def draw_heteroscedastic(n, rng):
    x = rng.uniform(0, 1, n)
    return x, 5 * x + (1.1 - x) * rng.normal(size=n)


def test_predict_kinds_match_lognormal_formulas():
    result = maximal_correlation(*draw_lognormal(20_000, np.random.default_rng(0)))
    x = np.array([[-0.5, 0], [0, 0], [0.5, 0.3]])
    median = np.exp(x.sum(axis=1))
    assert result.predict(x) == pytest.approx(median * np.exp(0.5), rel=0.08)
    assert result.predict(x, "median") == pytest.approx(median, rel=0.08)
    for bound, z in zip(result.predict_interval(x, 0.8), norm.ppf([0.1, 0.9]), strict=True):
        assert bound == pytest.approx(median * np.exp(z), rel=0.1)
    assert result.g(result.predict(x, "inverse")) == pytest.approx(result.f(x).sum(axis=1))


def test_predict_mean_is_unbiased_for_zero_inflated_target():
    x, y = draw_zero_inflated(5_000, np.random.default_rng(0))
    result = maximal_correlation(x, y)
    assert result.predict(x).mean() == pytest.approx(y.mean(), rel=0.03)
    assert result.predict(x, "inverse").mean() < 0.8 * y.mean()


@pytest.mark.parametrize(
    "draw", [draw_lognormal, draw_zero_inflated, draw_censored, draw_heteroscedastic]
)
@pytest.mark.parametrize("kappa", [0, 0.1, 1])
def test_prediction_interval_coverage(draw, kappa):
    rng = np.random.default_rng(0)
    result, (x, y) = maximal_correlation(*draw(3_000, rng), kappa=kappa), draw(20_000, rng)
    low, high = result.predict_interval(x, level=0.9)
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(0.9, abs=0.03)


def test_prediction_interval_follows_residual_variance():
    result = maximal_correlation(*draw_heteroscedastic(5_000, np.random.default_rng(0)), kappa=1)
    low, high = result.predict_interval([0.2, 0.9])
    assert high - low == pytest.approx(2 * norm.ppf(0.95) * np.array([0.9, 0.2]), rel=0.15)


def test_predict_inverse_takes_midpoint_of_flat_stretch():
    y = np.tile([0.0, 1, 2, 3, 4, 5], 200)
    x = np.array([0.0, 1, 1, 1, 1, 2])[y.astype(int)]
    result = maximal_correlation(x, y, algorithm="alternating")
    assert result.predict([0, 1, 2], "inverse") == pytest.approx([0, 2.5, 5], abs=1e-3)
    assert result.predict([0, 1, 2]) == pytest.approx([0, 2.5, 5], abs=0.05)


@pytest.mark.slow
def test_multiclass_accuracy_reaches_lda_on_digits():
    x, y = load_digits(return_X_y=True)
    result = maximal_correlation(x[::2], pd.Categorical(y[::2]))
    accuracy = np.mean(result.predict(x[1::2]) == y[1::2])
    assert accuracy >= LinearDiscriminantAnalysis().fit(x[::2], y[::2]).score(x[1::2], y[1::2])
    assert result.cv_accuracy == pytest.approx(accuracy, abs=0.03)


def test_multiclass_headline_covers_every_class():
    rng = np.random.default_rng(0)
    y = rng.integers(5, size=2_000)
    result = maximal_correlation((y == 0) + 0.01 * rng.normal(size=2_000), pd.Categorical(y))
    assert result.correlation > 0.99
    # One of the four contrasts between five classes is determined.
    assert result.cv_correlation == pytest.approx(0.5, abs=0.02)


def test_predict_proba_matches_bayes_rule():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 30_000, p=[0.6, 0.3, 0.1])
    centers = np.array([[0, 0], [1, 0], [0, 1]])
    x = centers[y] + rng.normal(size=(30_000, 2))
    result = maximal_correlation(
        x, np.array(list("abc"))[y], constraints={"x1": "linear", "x2": "linear"}
    )
    joint = [0.6, 0.3, 0.1] * norm.pdf(x[:50, None] - centers).prod(axis=2)
    probabilities = result.predict_proba(x[:50])
    assert list(probabilities) == ["a", "b", "c"]
    assert np.abs(probabilities - joint / joint.sum(axis=1, keepdims=True)).max(axis=None) < 0.03
    assert list(result.predict(x[:50])) == list(probabilities.idxmax(axis=1))


def test_ordered_categoricals_keep_order_and_labels():
    rng = np.random.default_rng(0)
    dtype = pd.CategoricalDtype(["low", "medium", "high"], ordered=True)
    dose = rng.integers(3, size=600)
    response = np.clip(dose + rng.choice([-1, 0, 1], 600, p=[0.1, 0.8, 0.1]), 0, 2)
    x, y = (
        pd.Series(pd.Categorical.from_codes(c, dtype=dtype), name="x") for c in (dose, response)
    )
    result = maximal_correlation(x, y.rename("y"), constraints={"x": "increasing"})
    assert result.kappa == 0.1
    assert list(result.predict(["high", "low", "medium"])) == ["high", "low", "medium"]
    assert list(result.curves().target.inputs) == list(dtype.categories)
    assert list(result.predict_proba(["low"]).idxmax(axis=1)) == ["low"]
    assert [bound[0] for bound in result.predict_interval(["medium"], 0.95)] == ["low", "high"]
    with pytest.raises(InputError, match="'huge' is not one of them"):
        result.predict(["huge"])


def test_model_holds_no_training_rows():
    x, y = draw_lognormal(50_000, np.random.default_rng(0))
    result = maximal_correlation(x, y)
    stored = pickle.dumps(result.model)
    assert len(stored) < y.nbytes / 2
    assert np.array_equal(pickle.loads(stored).predict(x[:9]), result.predict(x[:9]))


def test_invalid_prediction_requests_raise_input_error():
    x, y = simulate("masking", n=2_000)
    result = maximal_correlation(x, y)
    with pytest.raises(InputError, match="not monotone"):
        result.at(None).predict(x)
    with pytest.raises(InputError, match="kind must be one of"):
        result.predict(x, "mode")
    with pytest.raises(InputError, match="level must be"):
        result.predict_interval(x, 90)
    with pytest.raises(InputError, match="needs a categorical target"):
        result.predict_proba(x)
    with pytest.raises(InputError, match="needs an ordered target"):
        maximal_correlation(x, np.where(y > y.mean(), "a", "b")).predict_interval(x)
