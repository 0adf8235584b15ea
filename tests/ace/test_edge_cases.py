"""Every method of a result gives finite output or an InputError on degenerate input."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from tcore import InputError, maximal_correlation

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 2))
Y = X[:, 0] + RNG.normal(size=40)
SINGLE_POSITIVE = (np.arange(40) == 0).astype(float)
RARE_CLASSES = np.array(["a"] * 20 + ["b"] * 17 + ["c"] * 2 + ["d"])
DATES = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(40), unit="D"))
PAIR = {"interactions": [("x1", "x2")]}
MIXED = pd.DataFrame({"x1": RARE_CLASSES, "x2": DATES, "x3": 1.0})

CASES = {
    "minimum rows": (X[:10], Y[:10], {"interactions": "auto"}),
    "exact fit": (X, X[:, 0], {}),
    "single positive": (X, SINGLE_POSITIVE, {}),
    "single positive, avas": (X, SINGLE_POSITIVE, {"algorithm": "avas"}),
    "single positive predictor": (np.c_[SINGLE_POSITIVE, X[:, 1]], Y, PAIR),
    "rare target classes": (X, RARE_CLASSES, PAIR),
    "mixed predictors": (
        MIXED,
        Y,
        PAIR | {"constraints": {"x3": "monotone", "x2": ("periodic", 7)}},
    ),
    "constant in a pair": (np.c_[X[:, 0], np.ones(40)], Y, PAIR),
    "date target": (X, DATES, {}),
    "huge values": (1e200 * X, 1e200 * Y, PAIR),
    "tiny values": (1e-200 * X, 1e-200 * Y, {"algorithm": "avas"}),
    "target outlier": (X, np.r_[1e300, Y[1:]], {}),
    "two groups": (X, Y + 9 * (np.arange(40) < 20), {"groups": np.arange(40) < 20}),
    "one dominant weight": (X, Y, {"sample_weight": 1 + 1e9 * SINGLE_POSITIVE}),
    "opposed constraint": (X[:, 0], X[:, 0], {"constraints": {"x": "decreasing"}}),
    "duplicate names": (pd.DataFrame(X, columns=["a", "a"]), pd.Series(Y, name="a"), {}),
}


@pytest.mark.parametrize("name", CASES)
def test_outputs_are_finite(name):
    x, y, options = CASES[name]
    result = maximal_correlation(x, y, **options)
    bands, importances = result.compute_bands(), result.compute_importances()
    assert np.isfinite(bands[["estimate", "low", "high"]]).all(axis=None)
    assert np.isfinite(importances[["importance", "low", "high"]]).all(axis=None)
    assert -1 <= result.cv_correlation <= 1
    assert 0 < result.permutation_pvalue(19) <= 1
    assert not pd.isna(result.predict(x)).any()
    assert not pd.isna(result.predict(result.build_typical_row())).any()
    assert (result.suggest_forms()["r2"].dropna() <= 1).all()
    assert result.suggest_interaction() is None
    assert result.plot().data
    with suppress(InputError):  # Unordered classes have no interval.
        low, high = result.predict_interval(x)
        assert (low <= high).all()
