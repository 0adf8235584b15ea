"""The inverse Cholesky factor against NumPy."""

import numpy as np
import pytest

from tcore.ace._cholesky import invert_cholesky


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 7, 8, 9, 165, 321])
@pytest.mark.parametrize("condition", [1e1, 1e6, 1e12])
def test_inverse_whitens_matrix(size, condition):
    rng = np.random.default_rng(size)
    axes = np.linalg.qr(rng.normal(size=(size, size))).Q
    matrix = axes * np.geomspace(1, 1 / condition, size) @ axes.T
    diagonal = rng.uniform(size=size) / condition
    inverse = invert_cholesky(matrix, diagonal)
    expected = np.linalg.inv(np.linalg.cholesky(matrix + np.diag(diagonal)))
    assert np.abs(inverse - expected).max() <= 1e-14 * condition * np.abs(expected).max()


def test_indefinite_matrix_raises():
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        invert_cholesky(np.array([[1.0, 2.0], [2.0, 1.0]]))
