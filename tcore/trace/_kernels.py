"""The four kernels, each as a map from squared distance to angle.

NumPy vectorizes `expm1` and `arcsin` only on processors with AVX-512, so both are evaluated here
as polynomials, which the compiler vectorizes on any processor.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import factorial
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from tcore.utils import FloatArray, jit_compile_fastmath

_EXPONENTIAL_COEFFICIENTS = tuple(1 / factorial(k) for k in range(10, 0, -1))


def _fit_arcsine_polynomial(term_count: int, dtype: type[np.floating[Any]]) -> tuple[Any, ...]:
    """Return P's odd and even coefficients, highest first: 2·asin(√h) = √h·P(h) for h ≤ 1/2."""
    fit = Chebyshev.interpolate(lambda h: 2 * np.arcsin(h**0.5) / h**0.5, term_count - 1, [0, 0.5])
    coefficients = fit.convert(kind=Polynomial).coef[::-1].astype(dtype)
    return tuple(coefficients[::2]), tuple(coefficients[1::2])


_ARCSINE_COEFFICIENTS_BY_ITEMSIZE = {
    4: _fit_arcsine_polynomial(8, np.float32),
    8: _fit_arcsine_polynomial(18, np.float64),
}


@dataclass(frozen=True)
class Kernel:
    """A definition of the angle d between two rows at Euclidean distance r.

    Attributes
    ----------
    name, title, formula : str
        The value of the `kernel` option, its display name, and K in display form.
    power : int
        K depends on γ·r^`power`.
    convert_to_haversines : callable or None
        Overwrites values of r² with sin²(d/2) = (1 − K)/4, which is accurate for small angles.
        None for the linear kernel, whose embedding yields haversines directly.
    """

    name: str
    title: str
    formula: str
    power: int = 2
    convert_to_haversines: Callable[[FloatArray, float, int], None] | None = field(
        default=None, repr=False
    )

    @property
    def has_gamma(self) -> bool:
        return self.convert_to_haversines is not None

    def convert_to_angles(self, squared_distances: FloatArray, gamma: float | None) -> FloatArray:
        """Overwrite contiguous `squared_distances` of embedded points with their angles."""
        values = squared_distances.reshape(-1, copy=False)
        if self.convert_to_haversines is not None:
            self.convert_to_haversines(values, gamma or 1.0, self.power)
        _invert_haversines(values, *_ARCSINE_COEFFICIENTS_BY_ITEMSIZE[values.itemsize])
        return squared_distances


@jit_compile_fastmath
def _apply_exponential_kernel(squares: FloatArray, gamma: float, power: int) -> None:
    """Evaluate 1 − exp(−s) by the series at s/256, then the doubling formula eight times."""
    real = squares.dtype.type
    for i in range(len(squares)):
        scaled = real(gamma) * (squares[i] if power == 2 else np.sqrt(squares[i]))
        reduced, value = min(scaled, real(40)) * real(1 / 256), real(0)
        for coefficient in _EXPONENTIAL_COEFFICIENTS:
            value = real(coefficient) - reduced * value
        value *= reduced
        for _ in range(8):
            value *= real(2) - value
        squares[i] = value * real(0.25)


@jit_compile_fastmath
def _apply_inverse_multiquadric_kernel(squares: FloatArray, gamma: float, _power: int) -> None:
    """Evaluate 1 − (1 + s)^(−1/2) in a form that has no cancellation."""
    real = squares.dtype.type
    for i in range(len(squares)):
        scaled = min(real(gamma) * squares[i], real(1e32))
        squares[i] = real(0.25) * scaled / (scaled + real(1) + np.sqrt(scaled + real(1)))


@jit_compile_fastmath
def _invert_haversines(
    haversines: FloatArray, odd: tuple[float, ...], even: tuple[float, ...]
) -> None:
    real = haversines.dtype.type
    zero, one, pi = real(0), real(1), real(np.pi)
    for i in range(len(haversines)):
        h = haversines[i]
        reflected = max(min(h, one - h), zero)
        # LLVM unrolls two short loops but not one long loop, and vectorizes only after unrolling.
        square, odd_part, even_part = reflected * reflected, zero, zero
        for coefficient in odd:
            odd_part = odd_part * square + coefficient
        for coefficient in even:
            even_part = even_part * square + coefficient
        angle = np.sqrt(reflected) * (even_part + reflected * odd_part)
        haversines[i] = pi - angle if h > one - h else angle


KERNELS = {
    kernel.name: kernel
    for kernel in (
        Kernel("linear", "Linear", "⟨x, x′⟩"),
        Kernel("gaussian", "Gaussian", "exp(−γr²)", 2, _apply_exponential_kernel),
        Kernel("laplacian", "Laplacian", "exp(−γr)", 1, _apply_exponential_kernel),
        Kernel(
            "imq",
            "Inverse multiquadric",
            "(1 + γr²)^(−1/2)",
            2,
            _apply_inverse_multiquadric_kernel,
        ),
    )
}
