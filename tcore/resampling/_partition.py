"""Rows partitioned into units (groups or time points), and permutations that respect the units."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from tcore.core import argsort_approximately
from tcore.utils import FloatArray, IntArray

# Units exchange rows only if their sizes are within this ratio, so few rows are repeated.
_MAX_SIZE_RATIO = 1.25
_MIN_PACKED_KEYS = 5_000


def argsort_random_keys(keys: FloatArray) -> IntArray:
    """Return the indices that sort `keys`. Very close keys may tie, but none across an integer."""
    return np.argsort(keys) if len(keys) < _MIN_PACKED_KEYS else argsort_approximately(keys)


@dataclass(frozen=True, eq=False)
class Partition:
    """The unit of each row, numbered from 0 without gaps."""

    labels: IntArray

    @classmethod
    def from_values(cls, values: FloatArray | IntArray) -> Self:
        """Make one unit per distinct value, in ascending order."""
        return cls(pd.factorize(values, sort=True)[0])

    @cached_property
    def sizes(self) -> IntArray:
        return np.bincount(self.labels)

    @property
    def count(self) -> int:
        return len(self.sizes)

    @property
    def mean_size(self) -> float:
        return len(self.labels) / self.count

    @cached_property
    def starts(self) -> IntArray:
        """Where each unit starts once the rows are sorted by unit."""
        return np.cumsum(self.sizes) - self.sizes

    def compute_means(self, values: FloatArray) -> FloatArray:
        return np.asarray(np.bincount(self.labels, values) / self.sizes)

    def center(self, values: FloatArray) -> FloatArray:
        return np.asarray(values - self.compute_means(values)[self.labels])

    @cached_property
    def order(self) -> IntArray:
        """The indices that sort rows by unit, stably."""
        return np.argsort(self.labels, stable=True)

    def argsort(self, keys: FloatArray | IntArray) -> IntArray:
        """Return the indices that sort rows by unit, and within a unit by `keys`."""
        return np.lexsort((keys, self.labels))

    def draw_shuffled_order(self, rng: np.random.Generator) -> IntArray:
        """Return indices that sort rows by unit, in random order within each."""
        return argsort_random_keys(self.labels + rng.random(len(self.labels)))

    def draw_donors(self, rng: np.random.Generator) -> IntArray:
        """Return a random permutation of the units, among units of similar size."""
        donors = np.empty(self.count, np.intp)
        donors[self._size_strata.order] = self._size_strata.draw_shuffled_order(rng)
        return donors

    def resample_rows(self, order: IntArray, source_order: IntArray, donors: IntArray) -> IntArray:
        """Return the row that each row receives when unit u takes its rows from ``donors[u]``.

        Both orders sort rows by unit: rows are read in `source_order` and written in `order`. A
        smaller donor's rows are repeated, so the result is a permutation only for equal sizes.
        """
        units = self.labels[order]
        offsets = (np.arange(len(order)) - self.starts[units]) % self.sizes[donors][units]
        indices = np.empty(len(order), np.intp)
        indices[order] = source_order[self.starts[donors][units] + offsets]
        return indices

    @cached_property
    def _size_strata(self) -> Partition:
        lower_bounds = [0]
        for size in np.unique(self.sizes).tolist():
            if size > _MAX_SIZE_RATIO * lower_bounds[-1]:
                lower_bounds.append(size)
        return Partition(np.searchsorted(lower_bounds[1:], self.sizes, side="right") - 1)
