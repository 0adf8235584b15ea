"""The compiled summary of a penalized regression against dense linear algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tcore.ace._cholesky import invert_cholesky
from tcore.ace._regression import summarize_regression


@pytest.mark.parametrize(("size", "response_count"), [(1, 1), (39, 2), (165, 1), (330, 5)])
def test_summary_matches_dense_formulas(size, response_count):
    rng = np.random.default_rng(size)
    design = rng.normal(size=(2 * size, size))
    gram, (diagonal, costs) = design.T @ design, size * rng.uniform(size=(2, size))
    covariances, groups = rng.normal(size=(response_count, size)), rng.integers(4, size=size)

    whitener = invert_cholesky(gram, diagonal)
    summary = summarize_regression(whitener, diagonal, covariances, costs, groups, 5)

    inverse, membership = np.linalg.inv(gram + np.diag(diagonal)), np.eye(5)[groups]
    leverages, parameters = np.diag(inverse @ gram), covariances @ inverse
    assert_allclose(summary.degrees_of_freedom, leverages @ membership, rtol=1e-10)
    assert_allclose(summary.squared_leverages, leverages**2 @ membership, rtol=1e-10)
    assert_allclose(summary.explained, np.vecdot(parameters, covariances), rtol=1e-10)
    assert_allclose(summary.penalties, parameters**2 @ diagonal, rtol=1e-10)
    assert_allclose(summary.roughness, costs * parameters**2 @ membership, rtol=1e-10)
