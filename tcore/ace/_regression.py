"""What the tuning of the penalties needs to know about a penalized regression."""

from typing import NamedTuple

import numpy as np

from tcore.utils import FloatArray, IntArray, jit_compile_fastmath


class RegressionSummary(NamedTuple):
    """The fits β = H⁻¹c of several responses, where H = G + D and D is diagonal.

    The values are Python floats, since NumPy's overhead would exceed the arithmetic on so few.

    Attributes
    ----------
    degrees_of_freedom, squared_leverages : list of float
        For each group of parameters, the sum of diag(H⁻¹G), and the sum of its squares.
    explained, penalties : list of float
        For each response, c′β and β′Dβ.
    roughness : list of list of float
        For each response and group, the sum of cost × β².
    """

    degrees_of_freedom: list[float]
    squared_leverages: list[float]
    explained: list[float]
    penalties: list[float]
    roughness: list[list[float]]


def summarize_regression(
    whitener: FloatArray,
    diagonal: FloatArray,
    covariances: FloatArray,
    costs: FloatArray,
    groups: IntArray,
    group_count: int,
) -> RegressionSummary:
    """Fit each row c of `covariances`. `whitener` is the lower-triangular W with W′W = H⁻¹."""
    count, size = covariances.shape
    by_group, by_response = np.zeros((2 + count, group_count)), np.zeros((2, count))
    buffer = np.zeros((1 + count, size))
    _add_sums(whitener, diagonal, covariances, costs, groups, buffer, by_group, by_response)
    degrees_of_freedom, squared_leverages, *roughness = by_group.tolist()
    explained, penalties = by_response.tolist()
    return RegressionSummary(degrees_of_freedom, squared_leverages, explained, penalties, roughness)


@jit_compile_fastmath
def _add_sums(
    whitener: FloatArray,
    diagonal: FloatArray,
    covariances: FloatArray,
    costs: FloatArray,
    groups: IntArray,
    buffer: FloatArray,
    by_group: FloatArray,
    by_response: FloatArray,
) -> None:
    """The zeroed `buffer` receives each response's β, and then diag(H⁻¹)."""
    count = len(covariances)
    for i in range(len(whitener)):
        length = np.uint64(i + 1)
        for k in range(length):
            buffer[count, k] += whitener[i, k] * whitener[i, k]
        for response in range(count):
            whitened = 0.0
            for k in range(length):
                whitened += whitener[i, k] * covariances[response, k]
            for k in range(length):
                buffer[response, k] += whitened * whitener[i, k]
            by_response[0, response] += whitened * whitened
    for i in range(len(whitener)):
        leverage = 1 - diagonal[i] * buffer[count, i]
        leverage = leverage if leverage > 1e-12 else 1e-12
        by_group[0, groups[i]] += leverage
        by_group[1, groups[i]] += leverage * leverage
        for response in range(count):
            square = buffer[response, i] * buffer[response, i]
            by_group[2 + response, groups[i]] += costs[i] * square
            by_response[1, response] += diagonal[i] * square
