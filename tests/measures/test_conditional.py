import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tcore import InputError, compute_conditional_dependence, load_dataset
from tcore.core import as_variable
from tcore.measures import ConditionalScreen, encode_columns
from tcore.measures._residualizer import _PENALTIES, Residualizer
from tests.helpers.dependent_rows import draw_grouped, draw_series

N = 240
GROUPS = np.arange(N) // 12


def compute_pvalues(x, y, z, groups=None, time=None):
    """Test each column of x, without the cost of the statistic."""
    columns, (target,), conditioning = (encode_columns(as_variable(v, "v")) for v in (x, y, z))
    structure = (None if v is None else as_variable(v, "structure") for v in (groups, time))
    return ConditionalScreen(target, conditioning, *structure, 0).score_columns(columns).pvalues


def test_residuals_equal_naive_ridge_regression():
    rng = np.random.default_rng(0)
    basis = rng.normal(size=(12, 80))
    features = (basis[:3] + rng.normal(size=(3, 80))).astype(np.float32)
    residuals, penalty_indices = Residualizer(basis).compute_residuals(features)
    basis -= basis.mean(axis=1, keepdims=True)
    for feature, residual, index in zip(features, residuals, penalty_indices, strict=True):
        gram = basis @ basis.T + _PENALTIES[index] * np.eye(12)
        expected = feature - feature.mean() - np.linalg.solve(gram, basis @ feature) @ basis
        np.testing.assert_allclose(residual, expected, atol=1e-5)


def draw_confounded(rng, column_count, effect):
    z = rng.normal(size=(N, column_count))
    index = z.sum(axis=1) / column_count**0.5
    return effect(index)[:, None] + rng.normal(size=(N, 4)), effect(index) + rng.normal(size=N), z


def draw_structured(draw, **structure):
    z, y, *x = (draw() for _ in range(6))
    return np.transpose(x) + z[:, None] / 2, y + z / 2, z, *structure.values()


@pytest.mark.slow
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: draw_confounded(rng, 1, np.square),
        lambda rng: draw_confounded(rng, 3, np.sin),
        lambda rng: draw_confounded(rng, 5, lambda index: 3 * index),
        lambda rng: draw_structured(lambda: draw_grouped(rng, GROUPS, 0.5), groups=GROUPS),
        lambda rng: draw_structured(lambda: draw_grouped(rng, GROUPS, 0), groups=GROUPS),
        lambda rng: draw_structured(lambda: draw_series(rng, N, 0.95), groups=None, time=range(N)),
    ],
    ids=["square", "sine", "strong", "groups", "constant_in_groups", "time"],
)
def test_pvalue_holds_level(draw):
    rng = np.random.default_rng(0)
    assert np.mean([compute_pvalues(*draw(rng)) <= 0.05 for _ in range(200)]) <= 0.07


@pytest.mark.parametrize(
    "effect",
    [
        lambda e, z, f: e + f,
        lambda e, z, f: e**2 + f,
        lambda e, z, f: e * z + f,
        lambda e, z, f: f * np.exp(e),
    ],
    ids=["linear", "square", "interaction", "spread"],
)
def test_pvalue_detects_effect(effect):
    z, e, f = np.random.default_rng(0).normal(size=(3, 400))
    assert compute_pvalues(z + e, z + effect(e, z, f), z)[0] < 1e-4


def test_near_copy_of_z_is_not_significant():
    z, e, f = np.random.default_rng(0).normal(size=(3, 5_000))
    x = np.column_stack([1.8 * z + 32, np.exp(z), z + 0.01 * e])
    assert (compute_pvalues(x, np.sin(3 * z) + 0.1 * f, z) > 0.05).all()


def test_statistic_against_population_value():
    # For y = z + x + noise, T given a normal index is a function of the index's share of variance.
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, 4_000))
    result = compute_conditional_dependence(x, z + x + noise, z, standardize=False)
    u, v, w, other_v, other_w = rng.normal(size=(5, 400_000))
    angle = np.arctan(u + v + w)
    given_z, given_both = (
        np.abs(angle - np.arctan(u + second + other_w)).mean() for second in (other_v, v)
    )
    assert result.statistic == pytest.approx(1 - given_both / given_z, abs=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("slope", [0, 1])
def test_interval_covers_mean(slope):
    rng = np.random.default_rng(0)
    samples = (rng.normal(size=(3, 300)) for _ in range(150))
    results = [compute_conditional_dependence(x, z + slope * x + e, z) for x, z, e in samples]
    low, high = np.transpose([result.confidence_interval(0.95) for result in results])
    mean = np.mean([result.statistic for result in results])
    assert np.mean((low <= mean) & (mean <= high)) >= 0.92


def test_penguins_classes_and_several_columns():
    penguins = load_dataset("penguins").frame
    mass, species = penguins["body_mass_g"], penguins["species"]
    island = compute_conditional_dependence(penguins["island"], mass, species)
    assert island.pvalue > 0.05
    assert abs(island.statistic) < 0.05
    size = compute_conditional_dependence(penguins[["sex", "flipper_length_mm"]], mass, species)
    assert size.pvalue < 1e-10
    assert size.confidence_interval()[0] > 0.2


@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_result_is_invariant_to_row_order(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(100, 4)).cumsum(axis=1).round(1), columns=list("xyzw"))
    first, second = (
        compute_conditional_dependence(rows["x"], rows["y"], rows[["z", "w"]])
        for rows in (frame, frame.sample(frac=1, random_state=rng))
    )
    assert first == second


X, Y, Z = np.random.default_rng(0).normal(size=(3, 50))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, Y, np.column_stack([Z, X])), "x is also in z"),
        ((X, Y, Y), "y is also in z"),
        ((X, Y, np.ones(50)), "z is constant"),
        ((X, Y, np.column_stack([Z, np.ones(50)])), "z2 of z is constant"),
        ((X[:20], Y[:20], Z[:20]), "at least 30 usable rows, not 20"),
        ((X, np.column_stack([Y, Z]), Z**2), "y must be one column"),
        ((X, Y, None), "z must hold"),
        ((X, Y, Z[:40]), "z has 40"),
    ],
)
def test_input_validation(arguments, message):
    with pytest.raises(InputError, match=message):
        compute_conditional_dependence(*arguments)
