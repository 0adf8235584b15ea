"""Random matrices whose rows are correlated as U_kl = 0.5^|k − l| and whose columns are not."""

import numpy as np
from numpy.random import Generator

from tcore.models._normals import draw_normals
from tcore.utils import FloatArray, jit_compile

MATRIX_ROWS = 10

_AR_COEFFICIENT = np.float32(0.5)
_INNOVATION_STD = np.float32(np.sqrt(1 - 0.5**2))


def draw_matrix_normal(rng: Generator, n: int, columns: int) -> FloatArray:
    """Draw n samples of LZ, with LLᵀ = U and Z standard normal."""
    noise = draw_normals(rng, n, MATRIX_ROWS, columns)
    _correlate_rows(noise.reshape(n, -1), columns)
    return noise


def draw_matrix_cauchy(rng: Generator, n: int, columns: int) -> FloatArray:
    """Draw n matrix t variates with one degree of freedom: LC⁻ᵀZ, with CCᵀ a Wishart(I) draw.

    Each draw has its own C, from Bartlett's decomposition: triangular, with normals below a
    diagonal of χ variables.
    """
    diagonals = np.sqrt(rng.chisquare(np.arange(MATRIX_ROWS, 0, -1), size=(n, MATRIX_ROWS)))
    lower = draw_normals(rng, n, MATRIX_ROWS, MATRIX_ROWS)
    noise = draw_normals(rng, n, MATRIX_ROWS, columns)
    _back_substitute(diagonals, lower, noise)
    _correlate_rows(noise.reshape(n, -1), columns)
    return noise


@jit_compile
def add_signal(noise: FloatArray, signal: FloatArray, columns: int, scale: float) -> None:
    """Turn the first columns of each matrix into its signal + scale × noise, in place."""
    for i in range(len(noise)):
        for column in range(columns):
            for row in range(MATRIX_ROWS):
                cell = np.float32(scale) * noise[i, row, column]
                noise[i, row, column] = cell + np.float32(signal[i])


@jit_compile
def _correlate_rows(flattened: FloatArray, columns: int) -> None:
    """Multiply by L in place. For this U, that is an autoregression down each column."""
    width = np.uint64(columns)  # An unsigned index needs no check for negative wraparound.
    for cells in flattened:
        for column in range(width):
            previous = cells[column]
            for row in range(1, MATRIX_ROWS):
                cell = np.uint64(row) * width + np.uint64(column)
                previous = _AR_COEFFICIENT * previous + _INNOVATION_STD * cells[cell]
                cells[cell] = previous


@jit_compile
def _back_substitute(diagonals: FloatArray, lower: FloatArray, noise: FloatArray) -> None:
    for i in range(len(noise)):
        for row in range(MATRIX_ROWS - 1, -1, -1):
            solved = noise[i, row]
            for later in range(row + 1, MATRIX_ROWS):
                known, factor = noise[i, later], lower[i, later, row]
                for column in range(len(solved)):
                    solved[column] -= factor * known[column]
            scale = np.float32(1 / diagonals[i, row])
            for column in range(len(solved)):
                solved[column] *= scale
