"""Row orders and ranks that depend on content alone."""

from itertools import chain

import numpy as np

from tcore.utils import BoolArray, FloatArray, IntArray


def find_run_starts(rows: FloatArray | IntArray) -> BoolArray:
    """Return whether each value, or each row of a table, differs from the previous one."""
    changes = rows[1:] != rows[:-1]
    return np.append(True, changes if rows.ndim == 1 else changes.any(axis=1))


def argsort_approximately(values: FloatArray) -> IntArray:
    """Return `np.argsort(values)`, except that values within about n rounding errors may tie.

    Sorting integers that hold a value's leading bits above its index is up to 3 times as fast.
    """
    n, bits = values.shape[-1], np.ascontiguousarray(values, np.float64).view(np.int64)
    index_mask = (1 << n.bit_length()) - 1
    # Inverting the magnitude of each negative value gives the integers the order of the values.
    packed = bits >> 63
    packed &= np.iinfo(np.int64).max
    packed ^= bits
    packed &= ~index_mask
    packed |= np.arange(n)
    packed.sort()
    packed &= index_mask
    return packed


def argsort_rows(*tables: FloatArray) -> IntArray:
    """Sort rows lexicographically, reading a later column only for the rows that are still tied.

    >>> argsort_rows(np.array([[2.0], [1.0], [1.0]]), np.array([[0.0], [5.0], [3.0]]))
    array([2, 1, 0])
    """
    columns = chain.from_iterable(table.T for table in tables)
    first = next(columns)
    order = np.argsort(first)
    is_run_start = find_run_starts(first[order])
    for column in columns:
        tied = np.flatnonzero(~(is_run_start & np.append(is_run_start[1:], True)))
        if len(tied) == 0:
            break
        keys = column[order[tied]]
        if (is_run_start[tied[1:]] | (keys[1:] == keys[:-1])).all():
            continue
        by_key = np.argsort(keys)
        runs = np.cumsum(is_run_start[tied])
        # The narrowest integer type lets NumPy's stable sort be a radix sort.
        by_key = by_key[np.argsort(runs.astype(np.min_scalar_type(runs[-1]))[by_key], stable=True)]
        order[tied] = order[tied[by_key]]
        keys = keys[by_key]
        is_run_start[tied[1:]] |= keys[1:] != keys[:-1]
    return order


def compute_ranks(values: FloatArray) -> FloatArray:
    """Return the mid-ranks of a vector, scaled to (0, 1).

    `scipy.stats.rankdata` is slower, and importing it takes longer than most analyses.

    >>> compute_ranks(np.array([7.0, 3.0, 7.0, 9.0]))
    array([0.5  , 0.125, 0.5  , 0.875])
    """
    order, n = np.argsort(values), len(values)
    starts = np.flatnonzero(find_run_starts(values[order]))
    sizes = np.diff(starts, append=n)
    ranks = np.empty(n)
    ranks[order] = np.repeat((starts + sizes / 2) / n, sizes)
    return ranks
