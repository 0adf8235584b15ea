"""Ridge regression by tridiagonalization, against one dense solve for each penalty."""

import numpy as np
import pytest

from tcore.trace._ridge import _GCV_INFLATION, _RELATIVE_PENALTIES, RidgeProblem


def fit_naively(features, response):
    """Return the fitted values and the degrees of freedom at the minimum GCV score."""
    centered, n, fits = features - features.mean(axis=0), len(features), []
    gram = centered.T @ centered
    for penalty in _RELATIVE_PENALTIES * np.linalg.eigvalsh(gram)[-1]:
        hat = centered @ np.linalg.solve(gram + penalty * np.eye(len(gram)), centered.T)
        fitted = hat @ (response - response.mean()) + response.mean()
        fraction = max(1 - _GCV_INFLATION * hat.trace() / (n - 1), 1e-9)
        fits.append((((response - fitted) ** 2).sum() / fraction**2, fitted, hat.trace()))
    return min(fits, key=lambda fit: fit[0])[1:]


@pytest.mark.parametrize("shape", [(60, 1), (60, 12), (30, 31), (20, 70)])
@pytest.mark.parametrize("is_diagonal", [True, False])
def test_ridge_matches_dense_solution(shape, is_diagonal):
    rng = np.random.default_rng(0)
    design, scales = rng.normal(size=shape) + 3, rng.uniform(0.1, 2, shape[1])
    responses = design[:, :1] * [0, 1, 5] + rng.normal(size=(shape[0], 3))
    problem = RidgeProblem(design, responses)
    transform = np.diag(scales) if is_diagonal else rng.normal(size=(shape[1], 5))
    ridge = problem.fit_scaled(scales) if is_diagonal else problem.fit_transformed(transform)
    for j, response in enumerate(responses.T):
        fitted, degrees_of_freedom = fit_naively(design @ transform, response)
        np.testing.assert_allclose(ridge.predict(design)[:, j], fitted, atol=1e-6)
        assert ridge.degrees_of_freedom[j] == pytest.approx(degrees_of_freedom, abs=1e-6)


def test_constant_design_predicts_mean():
    responses = np.arange(12.0).reshape(6, 2)
    ridge = RidgeProblem(np.ones((6, 3)), responses).fit_scaled(np.ones(3))
    np.testing.assert_allclose(ridge.predict(np.ones((1, 3))), [responses.mean(axis=0)])
    np.testing.assert_allclose(ridge.degrees_of_freedom, 0, atol=1e-9)
