"""Standard normal draws in single precision, several times faster than NumPy's.

Drawing noise is most of a simulation with matrix-valued x. NumPy's ziggurat branches on every draw
and its generators are sequential, so neither can use vector instructions. Here each pair of draws
depends on its index alone (SplitMix64, then Box–Muller), and the loop has no branch or call.
"""

import math

import numpy as np
from numpy.typing import NDArray

from tcore.utils import jit_compile

_GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIX = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIX = np.uint64(0x94D049BB133111EB)
_ROOT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))

# Taylor coefficients, highest power first; each series is exact to single precision on its range.
_ATANH = tuple(np.float32(1 / k) for k in (9, 7, 5, 3, 1))
_SINE = tuple(np.float32((-1) ** (k // 2) / math.factorial(k)) for k in (11, 9, 7, 5, 3, 1))
_COSINE = tuple(np.float32((-1) ** (k // 2) / math.factorial(k)) for k in (12, 10, 8, 6, 4, 2, 0))


def draw_normals(rng: np.random.Generator, *shape: int) -> NDArray[np.float32]:
    """Return an array of independent N(0, 1) draws. None is beyond ±6.66, a loss of 3 in 10¹¹."""
    size = math.prod(shape)
    pairs = np.empty((2, (size + 1) // 2), np.float32)
    _box_muller(rng.integers(1 << 64, dtype=np.uint64), pairs[0], pairs[1])
    return pairs.ravel()[:size].reshape(shape)


@jit_compile
def _box_muller(key: np.uint64, sines: NDArray[np.float32], cosines: NDArray[np.float32]) -> None:
    one = np.float32(1)
    for i in range(len(sines)):
        bits = key + np.uint64(i) * _GOLDEN_STEP
        bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MIX
        bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MIX
        bits ^= bits >> np.uint64(31)

        # The top 31 bits are a uniform u = 2^e × m, with m within a factor of √2 of 1.
        uniform = np.float32(np.int32(bits >> np.uint64(33))) + np.float32(0.5)
        pattern = np.float32(uniform * np.float32(2.0**-31)).view(np.int32)
        exponent = np.int32((pattern - _ROOT_HALF_BITS) >> 23)
        mantissa = np.int32(pattern - (exponent << 23)).view(np.float32)
        ratio = (mantissa - one) / (mantissa + one)
        series = np.float32(0)
        for coefficient in _ATANH:
            series = series * (ratio * ratio) + coefficient
        log_u = np.float32(exponent) * np.float32(math.log(2)) + (ratio + ratio) * series
        radius = np.sqrt(np.float32(-2) * log_u)

        # The low 32 bits are an angle within ±π/2, and the bit between picks the half-plane.
        angle = np.float32(np.int32(bits)) * np.float32(math.pi * 2.0**-32)
        sine = cosine = np.float32(0)
        for coefficient in _SINE:
            sine = sine * (angle * angle) + coefficient
        for coefficient in _COSINE:
            cosine = cosine * (angle * angle) + coefficient
        side = one - np.float32(np.int32((bits >> np.uint64(31)) & np.uint64(2)))
        sines[i] = radius * sine * angle
        cosines[i] = radius * cosine * side
