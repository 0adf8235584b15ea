from dataclasses import replace
from functools import reduce

import numpy as np
import pytest
from scipy.interpolate import BSpline
from scipy.linalg import block_diag, khatri_rao

from tcore.ace._basis import (
    MAX_CLASSES,
    Term,
    build_class_basis,
    build_numeric_basis,
    compute_target_penalty,
    reparameterize_term,
)
from tcore.ace._design import build_design_matrix, evaluate_basis, select_blocks
from tcore.ace._moments import SufficientStatistics, TrainingData, choose_bases, compute_gram

TERMS = [
    Term("cauchy", (0,)),
    Term("class", (1,)),
    Term("count", (2,)),
    Term("angle", (3,), "periodic", 2.0),
    Term("cauchy × angle", (0, 3)),
    Term("class × cauchy", (1, 0)),
]


def evaluate_with_scipy(basis, values):
    degree = 3 if basis.is_cubic else 1
    knots = np.pad(basis.knots, degree, mode="edge")
    if basis.period:
        knots = np.arange(-3, len(basis.knots) + 3) * basis.knots[1]
    positions = basis.locate_values(values).clip(basis.knots[0], basis.knots[-1])
    return BSpline.design_matrix(positions, knots, degree).toarray()


def build_dense_predictors(terms, data):
    blocks = select_blocks(terms, data.predictors)
    margins = [[evaluate_with_scipy(*pair).T for pair in block] for block in blocks]
    return np.vstack([reduce(khatri_rao, each) for each in margins]).T


def create_mixed_data(n):
    rng = np.random.default_rng(0)
    columns = [
        rng.standard_cauchy(n),
        rng.integers(4, size=n),
        rng.poisson(1, n),
        rng.normal(size=n),
    ]
    data = TrainingData(rng.lognormal(size=n), np.array(columns).T, None, (None, 4, None, None))
    return data, *choose_bases(data, TERMS, 7, 9)


def test_design_products_match_dense_matrices():
    data, terms, target_basis = create_mixed_data(300)
    dense = build_dense_predictors(terms, data)
    design = build_design_matrix(select_blocks(terms, data.predictors))
    assert np.abs(design.compute_gram() - dense.T @ dense).max() < 1e-11

    rng = np.random.default_rng(1)
    permutation, hats = rng.permutation(300), evaluate_basis(target_basis, data.target)
    expected = dense.T @ evaluate_with_scipy(target_basis, data.target)[permutation]
    assert np.abs(design.compute_cross_products(hats, permutation[None]) - expected).max() < 1e-11

    coefficients = rng.normal(size=(dense.shape[1], 2))
    assert np.abs(design.multiply(coefficients) - dense @ coefficients).max() < 1e-11


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("n", [300, 31_000], ids=["one chunk", "threads"])
def test_statistics_are_parameter_covariances(n, is_weighted):
    data, terms, basis = create_mixed_data(n)
    weights = np.random.default_rng(1).random(n) if is_weighted else None
    gram = compute_gram(replace(data, sample_weight=weights), terms, basis)
    statistics = SufficientStatistics.from_gram(terms, basis, gram, n)
    dense = np.hstack(
        [build_dense_predictors(terms, data), evaluate_with_scipy(basis, data.target)]
    )
    features = dense @ block_diag(
        *statistics.reparameterizations, statistics.target_reparameterization
    )
    cross = statistics.cross_covariance
    actual = np.block(
        [[statistics.predictor_covariance, cross], [cross.T, statistics.target_covariance]]
    )
    assert np.abs(actual - np.cov(features.T, bias=True, aweights=weights)).max() < 1e-12


def test_straight_lines_are_unpenalized():
    values = np.random.default_rng(0).exponential(size=500)
    basis = build_numeric_basis(values, 9, is_cubic=True)
    matrix, costs = reparameterize_term(Term("x", (0,), bases=(basis,)), np.empty(0))
    assert costs[0] == 0
    line = evaluate_with_scipy(basis, values) @ matrix[:, 0]
    assert np.corrcoef(line, values)[0, 1] == pytest.approx(1)

    widths = np.diff(basis.knots)
    penalty, nullity = compute_target_penalty(widths)
    assert penalty @ widths == pytest.approx(0, abs=1e-12)
    assert np.linalg.matrix_rank(penalty) == len(widths) - nullity


def test_discrete_column_has_knot_per_value():
    basis = build_numeric_basis(np.repeat([0.0, 1.0, 5.0], 10), 8, is_cubic=True)
    assert (list(basis.knots), basis.is_cubic) == ([0, 1, 5], False)


def test_outlier_does_not_stretch_spline():
    values = np.append(np.linspace(0, 1, 99), 1e9)
    assert build_numeric_basis(values, 6, is_cubic=True).knots[-1] < 2


def test_rare_classes_share_last_knot():
    codes = np.concatenate([np.arange(150.0).repeat(2), np.arange(50.0, 150), [150]])
    knots = build_class_basis(codes, 151).level_knots
    assert list(knots[50:150]) == list(range(MAX_CLASSES))
    assert set(knots[:50]) == set(knots[150:]) == {MAX_CLASSES}
