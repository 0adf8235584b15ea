"""The inverse Cholesky factor, which dominates the cost of tuning the penalties."""

import math

import numpy as np
from scipy.linalg import lapack

from tcore.utils import FloatArray, jit_compile_fastmath

# Up to this size the factor stays in the processor's cache, and bordering is 2 to 3 times as fast.
_MAX_BORDERED_SIZE = 320
# Bordering loses more digits than LAPACK does when a pivot is this small beside its diagonal entry.
_MIN_RELATIVE_PIVOT = 1e-7


def invert_cholesky(matrix: FloatArray, diagonal: FloatArray | None = None) -> FloatArray:
    """Return the inverse of the lower Cholesky factor of `matrix` + diag(`diagonal`)."""
    size = len(matrix)
    diagonal = np.zeros(size) if diagonal is None else diagonal
    if size <= _MAX_BORDERED_SIZE:
        buffer = np.zeros((size + 3, size))
        if _invert_by_bordering(np.ascontiguousarray(matrix), diagonal, buffer):
            return buffer[:size]
    factor, info = lapack.dpotrf((matrix + np.diag(diagonal)).T, lower=True, overwrite_a=True)
    if info:
        raise np.linalg.LinAlgError("A penalized covariance matrix is not positive definite.")
    return np.ascontiguousarray(lapack.dtrtri(factor, lower=True, overwrite_c=True)[0])


@jit_compile_fastmath
def _invert_by_bordering(matrix: FloatArray, diagonal: FloatArray, buffer: FloatArray) -> bool:
    """Fill the zeroed `buffer` with W, two rows at a time. Return False if a pivot is too small.

    With a the next row of `matrix`, the factor's next row is l = Wa, and W's is (−l′W, 1) / pivot.
    `buffer` has three extra rows: one of padding, and two that hold −l′W.
    """
    size = len(matrix)
    first, second = buffer[size + 1], buffer[size + 2]
    for i in range(0, size, 2):
        following = i + 1 if i + 1 < size else i
        a, b = matrix[i], matrix[following]
        first_pivot = first_entry = a[i] + diagonal[i]
        second_pivot = second_entry = b[following] + diagonal[following]
        covariance = b[i]
        # Each load serves several products, since loads are what limits the speed.
        for j in range(0, i, 4):
            w0, w1, w2, w3 = buffer[j], buffer[j + 1], buffer[j + 2], buffer[j + 3]
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = 0.0
            length = np.uint64(j + 4 if j + 4 < i else i)
            for k in range(length):
                a0, b0 = a0 + w0[k] * a[k], b0 + w0[k] * b[k]
                a1, b1 = a1 + w1[k] * a[k], b1 + w1[k] * b[k]
                a2, b2 = a2 + w2[k] * a[k], b2 + w2[k] * b[k]
                a3, b3 = a3 + w3[k] * a[k], b3 + w3[k] * b[k]
            for k in range(length):
                x0, x1, x2, x3 = w0[k], w1[k], w2[k], w3[k]
                first[k] -= a0 * x0 + a1 * x1 + a2 * x2 + a3 * x3
                second[k] -= b0 * x0 + b1 * x1 + b2 * x2 + b3 * x3
            first_pivot -= a0 * a0 + a1 * a1 + a2 * a2 + a3 * a3
            second_pivot -= b0 * b0 + b1 * b1 + b2 * b2 + b3 * b3
            covariance -= a0 * b0 + a1 * b1 + a2 * b2 + a3 * b3
        slope = covariance / first_pivot
        second_pivot = second_pivot - slope * covariance if following > i else second_entry
        if not (
            first_pivot > _MIN_RELATIVE_PIVOT * first_entry
            and second_pivot > _MIN_RELATIVE_PIVOT * second_entry
        ):
            return False
        first[i] = second[following] = 1.0
        first_scale, second_scale = 1 / math.sqrt(first_pivot), 1 / math.sqrt(second_pivot)
        for k in range(np.uint64(following + 1)):
            buffer[i, k] = first[k] * first_scale
            buffer[i + 1, k] = (second[k] - slope * first[k]) * second_scale
            first[k] = second[k] = 0.0
    return True
