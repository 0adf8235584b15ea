import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import LeaveOneGroupOut

import tcore
from tcore.core import as_variable
from tcore.selection import format_table
from tcore.selection._effects import EncodedTarget, SliceSums


def compute_naive_r2(labels, vectors, folds):
    errors = baseline = 0.0
    for train, test in LeaveOneGroupOut().split(labels, groups=folds):
        for row in test:
            same_slice = train[labels[train] == labels[row]]
            prediction = vectors[same_slice if len(same_slice) else train].mean(axis=0)
            errors += np.sum((vectors[row] - prediction) ** 2)
            baseline += np.sum((vectors[row] - vectors[train].mean(axis=0)) ** 2)
    return 1 - errors / baseline


@pytest.mark.parametrize("fold_count", [1, 4])
@pytest.mark.parametrize("is_categorical", [False, True])
def test_r2_matches_naive_cross_validation(fold_count, is_categorical):
    rng = np.random.default_rng(0)
    labels, folds = rng.integers(-1, 6, size=90), rng.integers(fold_count, size=90)
    folds[labels == 5] = 0
    values = 1e6 + labels + rng.normal(size=90)
    target = pd.Series(np.array([*"abc"])[values.astype(int) % 3] if is_categorical else values)
    vectors = pd.get_dummies(target).to_numpy(float) if is_categorical else values[:, None]
    encoded = EncodedTarget.from_variable(as_variable(target, "y"))
    (r2,) = SliceSums.from_labels(labels[None], encoded, folds).compute_r2()
    used = labels >= 0
    naive_folds = folds if fold_count > 1 else np.arange(90)
    assert r2 == pytest.approx(compute_naive_r2(labels[used], vectors[used], naive_folds[used]))


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: 0.3 * x, "increasing"),
        (lambda x: -np.exp(3 * x), "decreasing"),
        (lambda x: 9.0 * (x > 0.94), "increasing"),
        (lambda x: 3 * x**2, "U-shaped"),
        (lambda x: -2 * np.abs(x - 0.3), "peaked"),
        (lambda x: np.sin(np.pi * x), "oscillating"),
        (lambda x: 2 * np.sin(25 * x), "oscillating"),
        (np.zeros_like, ""),
    ],
)
def test_direction(function, expected):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 3000)
    ranking = tcore.rank_columns(pd.DataFrame({"x": x}), function(x) + rng.normal(size=3000))
    assert ranking["direction"][0] == expected


def test_direction_of_a_variance_effect():
    x, noise = np.random.default_rng(0).uniform(size=(2, 3000))
    ranking = tcore.rank_columns(pd.DataFrame({"x": x}), x * (noise - 0.5))
    assert ranking["direction"][0] == "no trend"


def test_rates_of_a_binary_target():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"tenure": rng.uniform(size=900), "plan": rng.choice([*"abc"], 900)})
    has_left = rng.uniform(size=900) < 0.7 - 0.6 * frame["tenure"] + 0.3 * (frame["plan"] == "b")
    ranking = tcore.rank_columns(frame.assign(left=np.where(has_left, "yes", "no")), "left")
    rows = ranking.set_index("column")[["direction", "rate_low", "rate_high"]]
    by_slice = has_left.groupby(pd.qcut(frame["tenure"], 30)).mean().to_numpy()
    by_plan = has_left.groupby(frame["plan"]).mean()
    assert rows.loc["tenure"].tolist() == ["decreasing", by_slice[0], by_slice[-1]]
    assert rows.loc["plan"].tolist() == ["highest for b", by_plan.min(), by_plan.max()]
    assert f"decreasing, {by_slice[0]:.0%} to {by_slice[-1]:.0%}" in set(
        format_table(ranking)["Effect"]
    )
    assert "Rates and directions are those of left = yes." in ranking.attrs["notes"]
