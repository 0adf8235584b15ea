"""The limit distribution of the normalized trace correlation under independence."""

import numpy as np

from tcore.core import as_variable, validate_sample
from tcore.trace._distributions import ChiSquareSum, match_chi_square
from tcore.trace._estimator import create_backend
from tcore.trace._options import TraceOptions
from tcore.utils import (
    DataLike,
    Seed,
    UndefinedError,
    check_integer,
    create_rng,
    limit_blas_threads,
    spawn_seeds,
)

_MAX_SPECTRUM_ROWS = 600
_MAX_EXPLICIT_TERMS = 16


@limit_blas_threads()
def limit_law(
    x: DataLike,
    slices: int,
    *,
    kernel: str = "linear",
    gamma: float | None = None,
    standardize: bool = False,
    rng: Seed = 0,
) -> ChiSquareSum:
    """Return the limit distribution for fixed H: Σ λ_k (χ²_{H−1} − (H − 1)) / √(2H Σλ²).

    The λ are the eigenvalues of the centered angles among at most 600 rows. Theorem 1(2) prints
    (H − 1)(χ²₁ − 1) for each term, which contradicts the theorem's own variance.

    Parameters
    ----------
    x : array_like
        The target.
    slices : int
        H.
    kernel, gamma, standardize, rng
        See `trace_correlation`.

    Returns
    -------
    ChiSquareSum

    Examples
    --------
    >>> float(limit_law(np.arange(100) % 2, 2).pvalue((3.841 - 1) / 2).round(2))
    0.05
    """
    slices = check_integer("slices", slices, 2)
    variable, (backend_seed, row_seed) = as_variable(x, "x"), spawn_seeds(rng, 2)
    options = TraceOptions(kernel=kernel, gamma=gamma, standardize=standardize, blocks=1)
    target = validate_sample(variable, variable).target
    backend = create_backend(target, options, backend_seed).winsorize()
    indices = create_rng(row_seed).permutation(len(backend))[:_MAX_SPECTRUM_ROWS]
    angles = backend.compute_angles(indices)
    means = angles.mean(axis=1)
    spectrum = np.linalg.eigvalsh(means + means[:, None] - means.mean() - angles)[::-1]
    # The diagonal adds a constant to every eigenvalue, but the statistic excludes those pairs.
    spectrum = spectrum[:-1] - spectrum[:-1].mean()
    if spectrum[0] <= 1e-12 * len(indices) * means.mean():
        raise UndefinedError(f"Undefined: too few rows of {variable.name} differ for a limit law.")
    spectrum /= np.sqrt(2 * slices * (spectrum @ spectrum))
    term_count = min(_MAX_EXPLICIT_TERMS, np.count_nonzero(spectrum > 0))
    terms, rest = [(scale, slices - 1.0) for scale in spectrum[:term_count]], spectrum[term_count:]
    variance, third_moment = 2 * (slices - 1) * np.sum(rest**2), 8 * (slices - 1) * np.sum(rest**3)
    terms.append(match_chi_square(variance, abs(third_moment), spectrum[0]))
    return ChiSquareSum(*np.array(terms).T)
