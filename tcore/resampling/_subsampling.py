"""Subsamples for the methods whose cost is quadratic in the number of rows."""

import numpy as np

from tcore.core import Sample, Variable
from tcore.resampling._partition import Partition
from tcore.utils import IntArray

# A class is rare if a uniform subsample would be expected to keep fewer rows of it than this.
_MIN_EXPECTED_CLASS_ROWS = 30
_MAX_CLASSES = 32


def subsample_rows(sample: Sample, size: int, rng: np.random.Generator) -> Sample:
    """Keep at most `size` random rows, including every row of rare classes that fits.

    Rows are stratified on one variable only, so independent variables stay independent.
    """
    n = len(sample)
    if n <= size:
        return sample
    order = sample.argsort_by_content()
    note = f"Used {size:,} of the {n:,} rows, drawn at random"
    strata = [
        (classes, variable.name)
        for variable in (sample.target, sample.predictors)
        if (classes := _find_classes(variable.take(order))) is not None
        and classes.sizes.min() * size < _MIN_EXPECTED_CLASS_ROWS * n
        and classes.sizes.min() < classes.sizes.max() / 10
    ]
    if not strata:
        return sample.take(order[np.sort(rng.choice(n, size, replace=False))], f"{note}.")
    classes, name = max(strata, key=lambda stratum: stratum[0].sizes.max())
    indices = _draw_stratified_rows(classes.labels, size, rng)
    return sample.take(order[indices], f"{note} but keeping the rare values of {name}.")


def _draw_stratified_rows(labels: IntArray, size: int, rng: np.random.Generator) -> IntArray:
    """Return `size` sorted row indices, divided as evenly between the labels as they allow."""
    classes = Partition(labels)
    order = classes.draw_shuffled_order(rng)
    rank_in_class = np.arange(len(labels)) - classes.starts[labels[order]]
    return np.sort(order[np.argsort(rank_in_class, stable=True)[:size]])


def _find_classes(variable: Variable) -> Partition | None:
    """Partition a discrete column by value, and one that is mostly one value in two."""
    if variable.column_count > 1:
        return None
    classes = Partition.from_values(variable.values[:, 0])
    if classes.count <= _MAX_CLASSES:
        return classes
    if 2 * classes.sizes.max() > len(variable):
        return Partition((classes.labels != classes.sizes.argmax()).astype(np.intp))
    return None
