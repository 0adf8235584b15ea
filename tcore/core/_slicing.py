"""Partitions of the rows into slices, by the values of the predictors."""

from dataclasses import dataclass

import numpy as np

from tcore.core._clustering import MAX_CLUSTERS, compute_clusters
from tcore.core._variable import Variable
from tcore.utils import (
    FloatArray,
    IntArray,
    Seed,
    UndefinedError,
    check_integer,
    create_rng,
    jit_compile,
)

_SEARCH_CHUNK_ROWS = 512


@dataclass(frozen=True, eq=False)
class Slicing:
    """Each row's slice, from 0 to `count` − 1, or −1 if it is left out. No slice has one row."""

    labels: IntArray
    count: int
    notes: tuple[str, ...] = ()


def get_default_slice_count(n: int) -> int:
    return max(2, round(n**0.5))


def compute_slices(predictors: Variable, slices: int | None = None, rng: Seed = 0) -> Slicing:
    """Slice complete `predictors`: by class, by quantile, or by k-means for several columns.

    >>> from tcore.core import as_variable
    >>> compute_slices(as_variable([5, 1, 2, 2, 9, 7], "y"), 2).labels
    array([1, 0, 0, 0, 1, 1])
    """
    n, name = len(predictors), predictors.name
    requested = get_default_slice_count(n) if slices is None else check_integer("slices", slices, 2)
    if predictors.is_categorical:
        return _slice_by_class(predictors, slices)
    if predictors.is_scalar:
        labels, count = _slice_by_rank(predictors.values[:, 0].copy(), min(requested, n))
        reason = f"tied values of {name} stay together and a slice needs two rows"
    else:
        labels = compute_clusters(predictors, min(requested, n // 2, MAX_CLUSTERS), create_rng(rng))
        count = int(labels.max()) + 1
        reason = f"k-means found no more groups of two rows or more in {name}"
    if count < 2:
        raise UndefinedError(f"Undefined: {name} cannot be cut into two slices of two rows each.")
    if count == requested:
        return Slicing(labels, count)
    if count == n // 2:
        reason = f"{n:,} rows allow no more"
    elif count == MAX_CLUSTERS and not predictors.is_scalar:
        reason = "that is the limit for k-means"
    return Slicing(labels, count, (f"Used {count:,} slices, not {requested:,}: {reason}.",))


@jit_compile
def find_slice_starts(sorted_values: FloatArray, slices: int, starts: IntArray) -> int:
    """Write the index at which each slice starts, and return the number of slices.

    A row goes to slice ⌊H · #{smaller values} / n⌋, or each value gets a slice if there are at most
    H values. A slice of one row joins its neighbor. `starts` needs min(H, n/2) elements.
    """
    n, distinct_count = len(sorted_values), 1
    slices = min(slices, n // 2)
    for i in range(1, n):
        distinct_count += sorted_values[i] != sorted_values[i - 1]
    starts[0], count, next_slice, central_cut = 0, 1, 1, 0
    for i in range(1, n - 1):
        if sorted_values[i] == sorted_values[i - 1]:
            continue
        if i >= 2 and abs(2 * i - n) < abs(2 * central_cut - n):
            central_cut = i
        if distinct_count <= slices or i * slices >= next_slice * n:
            next_slice = i * slices // n + 1
            if i - starts[count - 1] >= 2:
                starts[count] = i
                count += 1
    if count == 1 and central_cut:  # Ties left one slice, so cut at the most central boundary.
        starts[1], count = central_cut, 2
    return count


def _slice_by_rank(values: FloatArray, slices: int) -> tuple[IntArray, int]:
    sorted_values, starts = np.sort(values), np.empty(slices, np.intp)
    count = find_slice_starts(sorted_values, slices, starts)
    edges = np.full(1 << (count - 1).bit_length(), np.inf)
    edges[: count - 1] = sorted_values[starts[1:count]]
    labels = np.zeros(len(values), np.intp)
    _search_edges(values, edges, labels)
    return labels, count


def _slice_by_class(predictor: Variable, slices: int | None) -> Slicing:
    codes, name = predictor.values[:, 0].astype(np.intp), predictor.name
    sizes = np.bincount(codes)
    is_kept = sizes > 1
    count, singleton_count = int(is_kept.sum()), np.count_nonzero(sizes == 1)
    if count < 2:
        raise UndefinedError(f"Undefined: {name} needs two classes of at least two rows each.")
    notes = []
    if singleton_count:
        rows = (
            "1 row that is" if singleton_count == 1 else f"{singleton_count:,} rows that are each"
        )
        notes.append(f"Left out {rows} alone in a class of {name}.")
    if slices not in (None, count):
        notes.append(f"Used {count:,} slices, not {slices:,}: one for each class of {name}.")
    return Slicing(np.where(is_kept, np.cumsum(is_kept) - 1, -1)[codes], count, tuple(notes))


@jit_compile
def _search_edges(values: FloatArray, edges: FloatArray, labels: IntArray) -> None:
    """Branchless binary search among 2^k edges, about 30 times as fast as `np.searchsorted`."""
    for start in range(0, len(values), _SEARCH_CHUNK_ROWS):
        stop = start + _SEARCH_CHUNK_ROWS
        chunk, indices, step = values[start:stop], labels[start:stop], len(edges) // 2
        while step:
            for i in range(len(chunk)):
                indices[i] += step * (edges[np.uintp(indices[i] + step - 1)] <= chunk[i])
            step //= 2
