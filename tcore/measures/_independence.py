"""One test of independence, by any measure."""

from tcore.core import Direction, validate_sample
from tcore.measures._base import IndependenceResult
from tcore.measures._registry import MeasureLike, resolve_measure
from tcore.resampling import check_resample_count
from tcore.utils import DataLike, InputError, Seed, create_rng, limit_blas_threads


@limit_blas_threads()
def independence_test(
    x: DataLike,
    y: DataLike,
    *,
    measure: MeasureLike = "dcor",
    groups: DataLike = None,
    time: DataLike = None,
    n_resamples: int = 999,
    rng: Seed = 0,
    slices: int | None = None,
    kernel: str = "linear",
    kappa: float | None = 0.1,
    standardize: bool = False,
) -> IndependenceResult:
    """Test whether x and y are independent.

    Parameters
    ----------
    x, y : array_like
        Vectors, tables or stacks of matrices, with one row per observation.
    measure : str, Measure or callable
        A name in `tcore.measures.MEASURES`, a `Measure`, or a ``function(x, y) -> float`` whose
        value rises with dependence.
    groups, time : array_like, optional
        The subject and the time of each row, for rows that are not independent.
    n_resamples : int
        The largest number of permutations.
    rng : int or numpy.random.Generator
        The seed.
    slices, kernel, kappa, standardize
        Options of `trace_correlation` and `maximal_correlation`, for the measures that have them.
        A `Measure` instance keeps its own value of each option that is left at its default.

    Returns
    -------
    IndependenceResult
        For "multiscale", a `MultiscaleResult`, which adds the evidence of each component.

    Examples
    --------
    >>> x = range(-10, 11)
    >>> independence_test(x, [value**2 for value in x], measure="hhg").pvalue
    0.001
    """
    options = select_changed_options(slices, kernel, kappa, standardize)
    resolved = resolve_measure(measure).with_options(**options)
    n_resamples = check_resample_count(n_resamples)
    create_rng(rng)  # Reject an invalid seed even if the test turns out not to resample.
    sample = validate_sample(x, y, groups=groups, time=time)
    direction = resolved.direction.describe(sample.target.name, sample.predictors.name)
    is_x_target = resolved.direction is Direction.X_FROM_Y
    if message := resolved.check_input(sample if is_x_target else sample.swap()):
        raise InputError(message)
    sample = resolved.select_rows(sample, rng)
    evaluation = resolved.evaluate(sample if is_x_target else sample.swap(), rng)
    return evaluation.build_result(resolved.name, direction, sample.notes, n_resamples)


def select_changed_options(
    slices: int | None, kernel: str, kappa: float | None, standardize: bool
) -> dict[str, object]:
    """Return the options that differ from their defaults, for `Measure.with_options`."""
    values = {"slices": slices, "kernel": kernel, "kappa": kappa, "standardize": standardize}
    defaults = {"slices": None, "kernel": "linear", "kappa": 0.1, "standardize": False}
    return {name: value for name, value in values.items() if value != defaults[name]}
