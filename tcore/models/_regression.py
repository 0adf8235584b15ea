"""Trace regression with a low-rank coefficient matrix: Models 6 and 7 of Zhao and Zhu."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from tcore.models._base import ArrayPair
from tcore.models._normals import draw_normals
from tcore.utils import FloatArray

MATRIX_SIZE = 32
RANK = 2


@dataclass(frozen=True, eq=False)
class TraceRegression:
    """One coefficient matrix B, from which training and test sets can both be drawn."""

    coefficients: FloatArray
    poisson: bool

    @classmethod
    def random(cls, rng: Generator, *, poisson: bool) -> TraceRegression:
        """Draw B = B₁ᵀB₂. As printed its norm is about 15, and exp(1 + ⟨B, Z⟩) overflows a count,
        so the Poisson model scales it to norm 1.
        """
        left, right = rng.uniform(-1, 1, (2, RANK, MATRIX_SIZE))
        product = left.T @ right
        return cls(product / np.linalg.norm(product) if poisson else product, poisson)

    def draw(self, n: int, rng: Generator, *, m: int) -> ArrayPair:
        """Draw y from Z, and as x the first m columns of Z beside unrelated noise.

        Equal generators give the same y and Z for every m, so curves against m are smooth.
        """
        x = draw_normals(rng, n, MATRIX_SIZE, MATRIX_SIZE)
        index = 1 + np.einsum("ikl,kl->i", x, self.coefficients)
        y = rng.poisson(np.exp(index)).astype(np.float64) if self.poisson else rng.normal(index)
        x[:, :, m:] = draw_normals(rng, n, MATRIX_SIZE, MATRIX_SIZE)[:, :, m:]
        return x, y
