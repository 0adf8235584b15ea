from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import eigh

from tcore import maximal_correlation, simulate
from tcore.ace._solver import RayleighQuotient, build_box, maximize_locally


def create_random_quotient(seed, size):
    """Several eigenvalues of like size, so that there are many local maxima."""
    rng = np.random.default_rng(seed)
    g = rng.normal(size=(4 * size, size)) @ (np.eye(size) + rng.normal(size=(size, size)) / 2)
    projected = np.linalg.qr(rng.normal(size=(4 * size, rng.integers(1, size + 1))))[0].T @ g
    return RayleighQuotient(
        projected.T @ projected, g.T @ g, rng.uniform(0.2, 1, size), np.ones(size)
    )


def maximize_by_enumeration(quotient, kappa):
    """The maximum is a generalized eigenvector of one of the box's 3^K faces."""
    a, b, high = quotient.numerator, quotient.denominator, quotient.widths
    low, best = kappa**2 * high, 0.0
    for face in map(np.array, product("luf", repeat=len(high))):
        bound = np.where(face == "l", low, 0) + np.where(face == "u", high, 0)
        span = np.eye(len(high))[:, face == "f"]
        span = np.column_stack([span, bound]) if bound.any() else span
        if span.size:
            values, vectors = eigh(span.T @ a @ span, span.T @ b @ span)
            slopes = span @ vectors[:, -1] / high
            slopes *= np.sign(slopes.sum())
            if slopes.min() >= (kappa**2 - 1e-12) * slopes.max():
                best = max(best, values[-1])
    return best


@pytest.mark.parametrize("kappa", [0, 0.1, 0.5, 0.9, 1])
@pytest.mark.slow
def test_solver_equals_brute_force(kappa):
    for seed in range(24):
        quotient = create_random_quotient(seed, size=1 + seed % 5)
        assert quotient.solve(kappa).value == pytest.approx(
            maximize_by_enumeration(quotient, kappa), abs=1e-9
        )


@pytest.mark.parametrize("model", ["independence", "disc", "ring", "masking"])
@pytest.mark.slow
def test_solver_equals_brute_force_on_data(model):
    x, y = simulate(model, n=150, rng=0)
    result = maximal_correlation(x, np.digitize(y, np.quantile(y, np.arange(1, 7) / 7)) ** 1.5)
    quotient = result._context.fitter.smoother.quotient
    for kappa in (0, 0.3):
        expected = maximize_by_enumeration(quotient, kappa)
        assert result.at(kappa).correlation ** 2 == pytest.approx(expected, abs=1e-9)


def test_suboptimal_local_maximum_is_not_certified():
    rng, suboptimal_count, certified = np.random.default_rng(0), 0, 0
    for seed in range(40):
        quotient, kappa = create_random_quotient(seed, size=4), (0, 0.2)[seed % 2]
        box, best = build_box(kappa, quotient.widths), maximize_by_enumeration(quotient, kappa)
        for _ in range(10):
            local = quotient.solve_locally(rng.uniform(box[0], box[1]), box)
            is_suboptimal = local.value < best - 1e-8
            assert not (is_suboptimal and local.certified)
            suboptimal_count, certified = (
                suboptimal_count + is_suboptimal,
                certified + local.certified,
            )
    assert suboptimal_count > 20
    assert certified > 100


@pytest.mark.parametrize("model", ["independence", "checkerboard", "spiral"])
def test_solver_matches_random_restarts(model):
    result = maximal_correlation(*simulate(model, n=3_000, rng=0))
    quotient, rng = result._context.fitter.smoother.quotient, np.random.default_rng(0)
    for kappa in (0, 0.1, 0.5):
        box = build_box(kappa, quotient.widths)
        starts = box[0] + (box[1] - box[0]) * rng.random((100, box.shape[1])) ** 8
        best = max(
            maximize_locally(quotient.numerator, quotient.denominator, box, s) for s in starts
        )
        assert quotient.solve(kappa).value >= best - 1e-9


@given(st.integers(0, 10**6), st.integers(1, 20), st.lists(st.floats(0, 1), min_size=2, max_size=8))
def test_path_is_feasible_and_nonincreasing(seed, size, kappas):
    quotient, kappas = create_random_quotient(seed, size), sorted(kappas)
    path = quotient.solve_path(kappas)
    values = [quotient.solve(None).value + 1e-9, *(solution.value for solution in path)]
    assert (np.diff(values) <= 0).all()
    for kappa, solution in zip(kappas, path, strict=True):
        s, slopes = solution.point, solution.point / quotient.widths
        assert slopes.min() >= (kappa**2 - 1e-12) * slopes.max()
        value = (s @ quotient.numerator @ s) / (s @ quotient.denominator @ s)
        assert solution.value == pytest.approx(value)
