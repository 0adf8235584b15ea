"""Constraints, interactions and sample weights."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression, minimize

from tcore import InputError, maximal_correlation, simulate
from tcore.ace import ALGORITHMS


def draw_xor(n, rng, column_count=4):
    x = rng.normal(size=(n, column_count))
    return x, ((x[:, 0] > 0) ^ (x[:, 1] > 0)).astype(float)


@settings(max_examples=25, deadline=None)
@given(
    st.integers(0, 1_000),
    st.sampled_from(["increasing", "decreasing", "monotone"]),
    st.sampled_from([None, 0, 0.3, 1]),
)
def test_monotone_constraint_holds_and_never_gains(seed, constraint, kappa):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (200, 2))
    y = np.sin(rng.uniform(-6, 6) * x[:, 0]) + x[:, 1] + rng.normal(size=200)
    result = maximal_correlation(x, y, kappa=kappa, constraints={"x1": constraint})
    steps = np.diff(result.curves().predictors[0].outputs)
    is_increasing, is_decreasing = steps.min() > -1e-8, steps.max() < 1e-8
    expected = {"increasing": is_increasing, "decreasing": is_decreasing}
    assert expected.get(constraint, is_increasing or is_decreasing)
    bound = maximal_correlation(x, y)._context.fitter.smoother.quotient.solve(kappa).value
    assert result.correlation**2 <= bound + 1e-6


def test_increasing_constraint_matches_isotonic_regression():
    rng = np.random.default_rng(0)
    x = rng.integers(8, size=100_000)
    y = np.array([0, 2, 1, 1.5, 4, 3, 3.2, 6])[x] + rng.normal(size=len(x))
    result = maximal_correlation(x, y, kappa=1, constraints={"x": "increasing"})
    means = np.bincount(x, y - y.mean()) / np.bincount(x) / y.std()
    expected = isotonic_regression(means, weights=np.bincount(x)).x
    assert result.f(np.arange(8))[:, 0] == pytest.approx(expected, abs=2e-3)
    assert result.certified


@pytest.mark.parametrize("seed", range(6))
def test_doubly_monotone_correlation_matches_direct_search(seed):
    rng = np.random.default_rng(seed)
    cells = rng.choice(16, 50_000, p=rng.dirichlet(np.full(16, 2.0)))
    x, y = np.divmod(cells, 4)
    steps = np.column_stack([side > level for side in (x, y) for level in range(3)])
    covariance = np.cov(steps.T)

    def compute_negative_correlation(increments):
        f, g = increments[:3], increments[3:]
        variances = (f @ covariance[:3, :3] @ f) * (g @ covariance[3:, 3:] @ g)
        return -abs(f @ covariance[:3, 3:] @ g) / np.sqrt(variances)

    searches = (
        minimize(compute_negative_correlation, start, bounds=[(1e-9, 1)] * 6)
        for start in rng.random((20, 6)) ** 4
    )
    result = maximal_correlation(x, y, kappa=0, constraints={"x": "monotone"})
    assert result.correlation == pytest.approx(-min(each.fun for each in searches), abs=2e-3)


def test_active_constraint_with_free_slopes_is_not_certified():
    x, y = simulate("sine", n=500)
    assert not maximal_correlation(x, y, constraints={"x": "increasing"}).certified
    x = np.linspace(0, 1, 500)
    assert maximal_correlation(x, np.exp(x), constraints={"x": "increasing"}).certified


def test_constraint_against_the_data_gives_flat_curve():
    x, y = simulate("normal", n=2_000, rho=0.9)
    result = maximal_correlation(x, y, constraints={"x": "decreasing"})
    assert np.abs(result.f(x)).max() < 1e-6
    assert abs(result.cv_correlation) < 0.05


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_obeys_constraints(algorithm):
    x, y = simulate("sine", n=300)
    result = maximal_correlation(x, y, algorithm=algorithm, constraints={"x": "decreasing"})
    assert np.diff(result.curves().predictors[0].outputs).max() < 1e-8
    assert result.path([0, 0.5, 1])["correlation"].is_monotonic_decreasing


def test_linear_constraint_gives_pearson():
    x, y = simulate("log_noise", n=500)
    result = maximal_correlation(x, y, kappa=1, constraints={"x": "linear"})
    assert result.correlation == pytest.approx(abs(np.corrcoef(x, y)[0, 1]), abs=1e-6)


def test_periodic_constraint_extrapolates():
    rng = np.random.default_rng(0)
    day = rng.uniform(0, 700, 1_000)
    y = np.cos(2 * np.pi * day / 365) + 0.3 * rng.normal(size=1_000)
    result = maximal_correlation(day, y, kappa=1, constraints={"x": ("periodic", 365)})
    future = np.linspace(3_000, 3_365, 50)
    assert result.predict(future) == pytest.approx(np.cos(2 * np.pi * future / 365), abs=0.1)
    assert result.f([1e-9]) == pytest.approx(result.f([365 - 1e-9]))


def test_named_interaction_recovers_product():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.uniform(-1, 1, (2_000, 2)), columns=["a", "b"])
    y = x["a"] * x["b"] + x["a"] + 0.1 * rng.normal(size=2_000)
    result = maximal_correlation(x, y, kappa=1, interactions=[("a", "b")])
    f = result.f(x)
    assert list(f) == ["a", "b", "a × b"]
    assert (f["a × b"] * y.std() - x["a"] * x["b"]).abs().max() < 0.1
    (surface,) = result.curves().interactions
    corner = pd.DataFrame({"a": surface.inputs[0][:1], "b": surface.inputs[1][-1:]})
    assert surface.outputs[0, -1] == pytest.approx(result.f(corner)["a × b"].item())


def test_interaction_with_classes():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"arm": rng.choice(["p", "q"], 400), "dose": rng.uniform(-1, 1, 400)})
    y = np.where(x["arm"] == "p", 1, -1) * x["dose"]
    assert maximal_correlation(x, y, interactions=[("arm", "dose")]).cv_correlation > 0.99


@pytest.mark.slow
def test_auto_interactions_find_xor():
    x, y = draw_xor(500, np.random.default_rng(0))
    result = maximal_correlation(x, y, interactions="auto")
    assert result.interactions == (("x1", "x2"),)
    assert result.cv_correlation > 0.8 > 0.15 > maximal_correlation(x, y).cv_correlation
    assert result.pvalue == pytest.approx(0.002)
    additive = maximal_correlation(x, y)
    assert additive.suggest_interaction() == ("x1", "x2")
    assert additive.summarize()["Missed interaction"] == "x1 × x2"


@pytest.mark.slow
def test_auto_interactions_rarely_select_from_additive_data():
    rng, selection_count = np.random.default_rng(0), 0
    for _ in range(30):
        x = rng.uniform(-1, 1, (300, 4))
        y = np.exp(x[:, 0] + x[:, 1] ** 2 + 0.5 * rng.normal(size=300))
        selection_count += bool(maximal_correlation(x, y, interactions="auto").interactions)
    assert selection_count <= 2


def test_sample_weight_matches_weighted_least_squares():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=500), rng.exponential(size=500)
    y = x + weights * rng.normal(size=500)
    result = maximal_correlation(x, y, kappa=1, constraints={"x": "linear"}, sample_weight=weights)
    covariance = np.cov(x, y, aweights=weights)
    expected = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
    assert result.correlation == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_sample_weight_selects_population_and_ignores_scale(algorithm):
    rng = np.random.default_rng(0)
    x, is_relevant = rng.uniform(-1, 1, 1_000), rng.random(1_000) < 0.5
    y = np.where(is_relevant, x, -x) + 0.1 * rng.normal(size=1_000)
    weights = np.where(is_relevant, 1, 1e-4)
    result, scaled = (
        maximal_correlation(x, y, algorithm=algorithm, sample_weight=scale * weights)
        for scale in (1, 1e200)
    )
    assert result.cv_correlation > 0.97
    assert result.predict([0.5]) == pytest.approx(0.5, abs=0.05)
    assert scaled.cv_correlation == pytest.approx(result.cv_correlation)


FRAME = pd.DataFrame({"dose": np.arange(60.0), "age": np.arange(60) % 7, "arm": list("abc") * 20})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"constraints": {"dos": "linear"}}, "no column 'dos': did you mean 'dose'"),
        ({"constraints": {"dose": "rising"}}, r"constraints\['dose'\] must be one of"),
        ({"constraints": {"dose": "periodic"}}, "must have a period"),
        ({"constraints": {"dose": ("periodic", 0)}}, "period .* must be a number above 0"),
        ({"constraints": {"arm": "increasing"}}, "classes of arm have no order"),
        ({"constraints": ["dose"]}, "constraints must map"),
        ({"interactions": "all"}, "must be 'auto' or a list"),
        ({"interactions": ("dose", "age")}, "pairs of different predictors, not 'dose'"),
        ({"interactions": [("dose", "dose")]}, "pairs of different predictors"),
        ({"interactions": [("dose", "sex")]}, "no column 'sex'"),
        ({"interactions": [("dose", "age")], "constraints": {"age": "monotone"}}, "could violate"),
        ({"sample_weight": np.arange(60) - 1}, "must not be negative, but holds -1"),
    ],
)
def test_invalid_terms_raise_input_error(options, message):
    with pytest.raises(InputError, match=message):
        maximal_correlation(FRAME, np.arange(60.0) ** 2, **options)


def test_monotone_constraint_needs_ordered_or_binary_target():
    with pytest.raises(InputError, match="target arm have no order"):
        maximal_correlation(FRAME["dose"], FRAME["arm"], constraints={"dose": "increasing"})
    outcome = np.where(FRAME["dose"] > 30, "yes", "no")
    result = maximal_correlation(FRAME["dose"], outcome, constraints={"dose": "increasing"})
    assert list(result.predict([5, 55])) == ["no", "yes"]
