import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_iris
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import tcore
from tcore.estimators import AceRegressor, DependenceSelector, score_features

ESTIMATORS = [AceRegressor(), DependenceSelector(), DependenceSelector(method="marginal")]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (400, 4)), columns=["curved", "noise", "line", "twin"])
    X["twin"] = X["line"] + 0.2 * X["twin"]
    X["kind"] = rng.choice([*"abc"], 400)
    signal = 2 * X["curved"] ** 2 + X["line"] + (X["kind"] == "b")
    return X, np.exp(signal + 0.1 * rng.normal(size=400))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:No features were selected")
@estimator_checks.parametrize_with_checks(ESTIMATORS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:No features were selected")
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
    ],
)
def test_feature_name_checks(estimator, check):
    check(type(estimator).__name__, estimator)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas], ids=["pandas", "polars"])
def test_regressor_matches_maximal_correlation(data, convert):
    X, y = data
    options = {"constraints": {"line": "increasing"}, "interactions": [("curved", "kind")]}
    regressor = pickle.loads(pickle.dumps(AceRegressor(**options).fit(convert(X), y)))
    expected = tcore.maximal_correlation(X, y, **options)
    np.testing.assert_allclose(regressor.predict(convert(X)), expected.predict(X))
    np.testing.assert_allclose(regressor.predict_interval(X), expected.predict_interval(X))
    transformed = regressor.set_output(transform="pandas").transform(X)
    pd.testing.assert_frame_equal(transformed, expected.f(X), check_column_type=False)


def test_regressor_rejects_missing_values_in_a_table(data):
    X, y = data
    with pytest.raises(ValueError, match="NaN or infinity in kind"):
        AceRegressor().fit(X.assign(kind=X["kind"][1:]), y)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["curved", "line", "kind"]),
        ({"method": "marginal"}, ["curved", "line", "twin", "kind"]),
    ],
)
def test_selector_keeps_feature_names(data, options, expected):
    selector = DependenceSelector(**options).set_output(transform="pandas")
    pd.testing.assert_frame_equal(selector.fit_transform(*data), data[0][expected])
    assert selector.set_params(max_features=2).fit(*data).get_support().sum() == 2


@pytest.mark.parametrize(
    "options", [{"method": "backward"}, {"alpha": 1}, {"max_features": 0}, {"target_type": "class"}]
)
def test_selector_rejects_invalid_parameters(data, options):
    with pytest.raises(tcore.InputError, match=f"{next(iter(options))} must be"):
        DependenceSelector(**options).fit(*data)


@pytest.mark.slow
def test_pipeline_in_grid_search(data):
    selector = DependenceSelector().set_output(transform="pandas")
    grid = {"aceregressor__kappa": [0.1, 1.0]}
    search = GridSearchCV(make_pipeline(selector, AceRegressor()), grid, cv=3).fit(*data)
    assert search.best_params_ == {"aceregressor__kappa": 0.1}
    assert search.best_score_ > 0.9


def test_transformer_linearizes_features(data):
    X, y = data
    assert (
        make_pipeline(AceRegressor(), LinearRegression()).fit(X, np.log(y)).score(X, np.log(y))
        > 0.95
    )


def test_score_features_matches_single_tests():
    X, y = load_iris(return_X_y=True)
    X = np.column_stack([X, np.ones(len(y))])
    scores, pvalues = score_features(X, y)
    labels = pd.Categorical(y)
    expected = [tcore.trace_correlation(labels, column).statistic for column in X.T[:4]]
    np.testing.assert_allclose(scores, [*expected, np.nan])
    assert pvalues[-1] == 1
    assert SelectKBest(score_features, k=2).fit(X, y).get_support(indices=True).tolist() == [2, 3]
    assert score_features(X, y, target_type="numeric")[0][0] != pytest.approx(scores[0])
