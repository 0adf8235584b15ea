"""Approximations to the null distribution of the normalized trace correlation z."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from tcore.resampling import MIN_PVALUE
from tcore.utils import FloatArray

_MIN_SKEWNESS = 1e-4
_QUADRATURE_STEP = 0.15
_QUADRATURE_NODES = np.arange(_QUADRATURE_STEP / 2, 10, _QUADRATURE_STEP)
_CONTOUR_SLOPE = 0.4
_BISECTION_COUNT = 18
# Beyond this, a chi-square distribution is normal to working accuracy.
_MAX_DEGREES_OF_FREEDOM = 1e8


def compute_normal_pvalue(z: ArrayLike) -> FloatArray:
    """Return the paper's p-value, the upper tail of N(0, 1).

    Parameters
    ----------
    z : array_like
        Normalized trace correlations.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> float(compute_normal_pvalue(1.645).round(3))
    0.05
    """
    return np.asarray(np.maximum(special.ndtr(np.negative(z)), MIN_PVALUE))


def compute_moment_pvalue(z: ArrayLike, skewness: ArrayLike, spread: ArrayLike) -> FloatArray:
    """Return the upper tail of the Pearson III distribution with mean 0.

    This calls `scipy.special` because importing `scipy.stats` would double a command's start-up.

    Parameters
    ----------
    z : array_like
        Normalized trace correlations.
    skewness, spread : array_like
        The skewness and standard deviation of z under permutation. A negative skewness would bound
        the support above, so it is replaced by 0.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> float(compute_moment_pvalue(1.645, 1.0, 1.0).round(3))
    0.068
    """
    shape, value = _convert_to_gamma(z, skewness, spread)
    return np.asarray(np.maximum(special.gammaincc(shape, np.maximum(value, 0)), MIN_PVALUE))


def compute_moment_density(z: ArrayLike, skewness: ArrayLike, spread: ArrayLike) -> FloatArray:
    """Return the density of the distribution of `compute_moment_pvalue`.

    Parameters
    ----------
    z, skewness, spread : array_like
        See `compute_moment_pvalue`.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> float(compute_moment_density(0.0, 0.01, 1.0).round(3))
    0.399
    """
    shape, value = _convert_to_gamma(z, skewness, spread)
    positive = np.where(value > 0, value, 1.0)
    density = np.exp(special.xlogy(shape - 1, positive) - positive - special.gammaln(shape))
    return np.asarray(np.where(value > 0, density * np.sqrt(shape) / np.asarray(spread), 0.0))


def _convert_to_gamma(
    z: ArrayLike, skewness: ArrayLike, spread: ArrayLike
) -> tuple[FloatArray, FloatArray]:
    shape = 4 / np.maximum(skewness, _MIN_SKEWNESS) ** 2
    return shape, shape + np.divide(z, spread) * np.sqrt(shape)


@dataclass(frozen=True, eq=False)
class ChiSquareSum:
    """The distribution of Σ s_k (χ²(ν_k) − ν_k), with independent terms.

    The moment generating function is inverted along a hyperbola through its saddle point. There is
    no cancellation on that contour, so the far tail has the same relative accuracy as the center.

    Parameters
    ----------
    scales : ndarray
        The s_k, of either sign.
    degrees_of_freedom : ndarray
        The ν_k.

    Examples
    --------
    >>> float(ChiSquareSum(np.array([1.0]), np.array([1.0])).pvalue(3.841 - 1).round(3))
    0.05
    """

    scales: FloatArray
    degrees_of_freedom: FloatArray

    def density(self, z: ArrayLike) -> FloatArray:
        _, terms = self._evaluate_contour(z)
        return np.asarray(np.maximum(terms.sum(axis=-1).imag, 0))

    def pvalue(self, z: ArrayLike) -> FloatArray:
        path, terms = self._evaluate_contour(z)
        # A contour to the left of the pole at 0 gives the upper tail minus 1.
        return np.asarray(np.clip((terms / path).sum(axis=-1).imag + (path[..., 0].real < 0), 0, 1))

    def _evaluate_contour(self, z: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Return points s on the upper half of the contour, and exp(K(s) − sz)·ds/π at each."""
        value = np.asarray(z, dtype=np.float64)[..., None]
        scales, shapes = 2 * self.scales, self.degrees_of_freedom / 2
        inverse_std = float(shapes @ scales**2) ** -0.5
        right = 1 / max(scales.max(), 1e-4 / inverse_std)
        left = 1 / min(scales.min(), -1e-4 / inverse_std)
        low, high = np.where(value < 0, left, 0.0), np.where(value < 0, 0.0, right)
        for _ in range(_BISECTION_COUNT):
            saddle = (low + high) / 2
            is_below = (saddle / (1 - scales * saddle) @ (shapes * scales**2))[..., None] < value
            low, high = np.where(is_below, saddle, low), np.where(is_below, high, saddle)
        margin = min(inverse_std, right, -left) / 2
        saddle = np.where(value < 0, np.minimum(saddle, -margin), np.maximum(saddle, margin))
        curvature = ((scales / (1 - scales * saddle)) ** 2 @ shapes)[..., None]
        branch_distance = np.abs(1 / scales - saddle).min(axis=-1, keepdims=True)
        width = np.minimum(curvature**-0.5, np.minimum(branch_distance, np.abs(saddle)))
        slope = np.where(value + shapes @ scales > 0, _CONTOUR_SLOPE, -_CONTOUR_SLOPE)
        sinh, cosh = np.sinh(_QUADRATURE_NODES), np.cosh(_QUADRATURE_NODES)
        path = saddle + width * (1j * sinh + slope * (cosh - 1))
        steps = width * (1j * cosh + slope * sinh) * (_QUADRATURE_STEP / np.pi)
        scaled = path[..., None] * scales
        exponent = -(np.log(1 - scaled) + scaled) @ shapes - path * value
        # The integrand is truncated where it first becomes negligible.
        is_kept = np.minimum.accumulate(exponent.real - exponent.real[..., :1], axis=-1) > -40
        return path, np.exp(np.where(is_kept, exponent, -np.inf)) * steps


def match_chi_square(variance: float, third_moment: float, max_scale: float) -> tuple[float, float]:
    """Return the (scale, degrees of freedom) of one `ChiSquareSum` term with these moments."""
    min_scale = (variance / (2 * _MAX_DEGREES_OF_FREEDOM)) ** 0.5
    scale = max(min(abs(third_moment) / (4 * variance), max_scale), min_scale)
    return float(np.copysign(scale, third_moment)), variance / (2 * scale**2)
