"""The data behind the figures of a trace correlation: T against H, and the angles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tcore.core import Sample, get_default_slice_count
from tcore.resampling import subsample_rows
from tcore.trace._backend import argsort_labels
from tcore.trace._correlation import TraceResult
from tcore.trace._embedding import select_evenly_spaced
from tcore.trace._estimator import TraceEstimator, create_backend
from tcore.trace._options import TraceOptions
from tcore.utils import FloatArray, IntArray, check_integer, create_rng, limit_blas_threads

_MAX_ANGLE_ROWS = 2000


@dataclass(frozen=True, eq=False)
class SliceGeometry:
    """The slices and angles of a `TraceResult`.

    Attributes
    ----------
    sizes, within : ndarray
        Each slice's number of rows and mean angle.
    overall : float
        The mean angle of all pairs.
    slice_names : tuple of str
    ranges : ndarray or None
        Each slice's minimum and maximum, if the predictor is one numeric column.
    angles : ndarray
        The matrix of angles between evenly spaced rows, in slice order.
    angle_labels : ndarray
        The slice of each of those rows.
    """

    sizes: IntArray
    within: FloatArray
    overall: float
    slice_names: tuple[str, ...]
    ranges: FloatArray | None
    angles: FloatArray
    angle_labels: IntArray


def compute_statistics_by_slices(
    sample: Sample,
    options: TraceOptions,
    slices: Sequence[int | None],
    max_rows: int | None = None,
) -> pd.DataFrame:
    """Return T for several numbers of slices, without tests.

    Parameters
    ----------
    sample : Sample
    options : TraceOptions
    slices : sequence of int or None
        Each H. None is the default for the whole sample.
    max_rows : int, optional
        A larger sample is subsampled to this many rows.

    Returns
    -------
    DataFrame
        Columns "slices" (as requested), "used", "statistic" and "n".

    Examples
    --------
    >>> from tcore.core import validate_sample
    >>> sample = validate_sample(np.arange(100) / 100, np.arange(100))
    >>> compute_statistics_by_slices(sample, TraceOptions(), [2, None])["used"].tolist()
    [2, 10]
    """
    if max_rows is not None:
        slices = [requested or get_default_slice_count(len(sample)) for requested in slices]
        max_rows = check_integer("max_rows", max_rows, 4)
        sample = subsample_rows(sample, max_rows, create_rng(options.rng))
        sample.validate()
    estimator, rows = TraceEstimator(sample, replace(options, slices=None)), []
    for requested in slices:
        statistic = float(estimator.estimate(requested, with_moments=False).statistic)
        sliced = estimator.slice_rows(requested)
        rows.append((requested or sliced.count, sliced.count, statistic, len(sliced.sample)))
    return pd.DataFrame(rows, columns=["slices", "used", "statistic", "n"])


@limit_blas_threads()
def compute_slice_geometry(result: TraceResult, max_rows: int = 160) -> SliceGeometry:
    """Return the slices and angles behind a result.

    Parameters
    ----------
    result : TraceResult
    max_rows : int
        The maximum size of the matrix of angles.

    Returns
    -------
    SliceGeometry

    Examples
    --------
    >>> from tcore.trace import trace_correlation
    >>> compute_slice_geometry(trace_correlation([1, 2, 7, 8], list("aabb"))).slice_names
    ('a', 'b')
    """
    max_rows = check_integer("max_rows", max_rows, 2, _MAX_ANGLE_ROWS)
    sample, predictors = result.sample, result.sample.predictors
    options = replace(result.options, gamma=result.gamma, blocks=1)
    backend = create_backend(sample.target, options, 0, predictors.values)
    labels = result.labels[sample.indices[backend.order]]
    sizes, order = np.bincount(labels), argsort_labels(labels)
    indices = order[select_evenly_spaced(len(backend), max_rows)]
    values, starts = predictors.values[backend.order[order], 0], np.cumsum(sizes) - sizes
    ranges = np.column_stack([f.reduceat(values, starts) for f in (np.minimum, np.maximum)])
    return SliceGeometry(
        sizes=sizes,
        within=result.within_by_slice,
        overall=result.overall,
        slice_names=_format_slice_names(result, ranges),
        ranges=ranges if result.slicing == "quantiles" else None,
        angles=backend.compute_angles(indices),
        angle_labels=labels[indices],
    )


def _format_slice_names(result: TraceResult, ranges: FloatArray) -> tuple[str, ...]:
    predictors = result.sample.predictors
    if result.slicing in ("kmeans", "held_out"):
        noun = "cluster" if result.slicing == "kmeans" else "slice"
        return tuple(f"{noun} {h + 1}" for h in range(len(ranges)))
    if (levels := predictors.levels[0]) is not None:
        return tuple(str(level) for level in levels[ranges[:, 0].astype(np.intp)])
    # Use the fewest significant digits that distinguish the slices.
    for digits in range(3, 18):
        ends = [[f"{float(f'{end:.{digits}g}'):.{max(digits, 15)}g}" for end in r] for r in ranges]
        if len({low for low, _ in ends}) == len(ends):
            break
    return tuple(low if low == high else f"{low} to {high}" for low, high in ends)
