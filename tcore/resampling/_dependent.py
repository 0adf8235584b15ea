"""Resampling schemes for grouped rows, time series and panels, and the choice of scheme."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tcore.core import Sample, Variable, find_run_starts
from tcore.resampling._diagnostics import (
    compute_autocorrelations,
    compute_features,
    compute_level_features,
    has_group_effect,
    has_time_effect,
    is_autocorrelated,
)
from tcore.resampling._partition import Partition, argsort_random_keys
from tcore.resampling._schemes import ResamplingScheme
from tcore.resampling._surrogates import DiscreteSurrogateSampler, SurrogateSampler
from tcore.utils import FloatArray, IntArray

_MIN_CLUSTERS = 8
# Smaller groups cannot be told from the series that runs through them.
_MIN_PANEL_GROUP_SIZE = 3
# A target with more of its rows at one value is treated as discrete.
_MAX_TIED_FRACTION = 0.25
_MAX_ROWS_PER_DISCRETE_TIME = 1.5


@dataclass(frozen=True, eq=False)
class _Structure:
    """A groups or time column, with its partition of the rows."""

    variable: Variable
    partition: Partition

    def is_among(self, variable: Variable) -> bool:
        return variable.contains(self.variable)


@dataclass(frozen=True, eq=False)
class _DependentScheme(ResamplingScheme):
    """A scheme for a target that depends on the structure of its rows."""

    target: Variable
    predictors_are_exchangeable: bool

    @property
    def is_exchangeable(self) -> bool:
        return self.predictors_are_exchangeable

    def generate_permutations(self, count: int, rng: np.random.Generator) -> IntArray:
        if self.is_exchangeable:
            return super().generate_permutations(count, rng)
        return np.array([self._as_permutation(self._draw_indices(rng), rng) for _ in range(count)])

    def _draw_indices(self, rng: np.random.Generator) -> IntArray:
        """Return the rows of one null replicate, possibly with repeats."""
        raise NotImplementedError

    def _as_permutation(self, indices: IntArray, rng: np.random.Generator) -> IntArray:
        """Return the permutation that best matches the values of the rows at `indices`."""
        is_unused = np.bincount(indices, minlength=self.n) == 0
        if not is_unused.any():
            return indices
        permutation = indices.copy()
        if self.target.column_count == 1:
            by_value = argsort_random_keys(self._values.labels[indices] + rng.random(self.n))
            permutation[by_value] = self._values.order
        else:
            is_repeat = np.ones(self.n, dtype=bool)
            is_repeat[np.unique(indices, return_index=True)[1]] = False
            permutation[is_repeat] = np.flatnonzero(is_unused)
        return permutation

    @cached_property
    def _values(self) -> Partition:
        return Partition.from_values(self.target.values[:, 0])


@dataclass(frozen=True, eq=False)
class GroupScheme(_DependentScheme):
    """Permutes whole groups among those of similar size, and the rows within each group."""

    groups: _Structure

    @property
    def name(self) -> str:
        return "groups"

    @property
    def notes(self) -> tuple[str, ...]:
        name, count = self.groups.variable.name, self.groups.partition.count
        return (f"Rows were resampled in the {count:,} groups of {name}.",)

    @cached_property
    def clusters(self) -> IntArray:
        return self.groups.partition.labels

    def is_needed_for(self, predictors: Variable) -> bool:
        return not self.groups.is_among(predictors) and has_group_effect(
            compute_features(predictors), self.groups.partition
        )

    def _draw_indices(self, rng: np.random.Generator) -> IntArray:
        groups = self.groups.partition
        return groups.resample_rows(
            groups.order, groups.draw_shuffled_order(rng), groups.draw_donors(rng)
        )


@dataclass(frozen=True, eq=False)
class TimeScheme(_DependentScheme):
    """Surrogates or circular shifts of a time series, or of each group's series in a panel."""

    time: _Structure
    groups: _Structure | None

    @property
    def name(self) -> str:
        return "time"

    @property
    def notes(self) -> tuple[str, ...]:
        note = f"Rows were resampled as a time series in {self.time.variable.name}"
        if self.groups is not None:
            count, name = self.groups.partition.count, self.groups.variable.name
            note += f", in the {count:,} groups of {name}"
        return (f"{note}.",)

    @cached_property
    def clusters(self) -> IntArray:
        """The groups of a panel that has enough of them, or else contiguous blocks of time."""
        if self._has_group_clusters and self.groups is not None:
            return self.groups.partition.labels
        times = self.time.partition
        autocorrelation = max(
            abs(compute_autocorrelations(times.compute_means(feature), 1)[0])
            for feature in compute_features(self.target)
        )
        # Twice Carlstein's (1986) length for an AR(1) series, since coverage needs less bias.
        ratio = 2 * autocorrelation / max(1 - autocorrelation**2, 1e-6)
        length = max(2 * ratio ** (2 / 3) * times.count ** (1 / 3), 1)
        count = min(max(round(times.count / length), _MIN_CLUSTERS), times.count)
        return np.asarray(times.labels * count // times.count)

    def assign_folds(self, fold_count: int, rng: np.random.Generator) -> IntArray:
        if self._has_group_clusters:
            return super().assign_folds(fold_count, rng)
        times = self.time.partition
        return np.asarray(times.labels * min(fold_count, times.count) // times.count)

    def is_needed_for(self, predictors: Variable) -> bool:
        if self.groups is not None and self.groups.is_among(predictors):
            return False
        features = compute_features(predictors)
        groups = None if self.groups is None else self.groups.partition
        if groups is not None and has_group_effect(features, groups):
            return True
        return not self.time.is_among(predictors) and _is_serially_dependent(
            features, self.time.partition, groups
        )

    @property
    def _has_group_clusters(self) -> bool:
        return self.groups is not None and self.groups.partition.count >= _MIN_CLUSTERS

    @cached_property
    def _series(self) -> Partition:
        return (
            Partition(np.zeros(self.n, np.intp)) if self.groups is None else self.groups.partition
        )

    @cached_property
    def _surrogate_sampler(self) -> SurrogateSampler | None:
        """None where surrogates would lose structure that circular shifts keep."""
        times, groups = self.time.partition, None if self.groups is None else self.groups.partition
        features = compute_level_features(self.target)
        if self.target.column_count > 1 or not _is_serially_dependent(features, times, groups):
            return None
        values = self.target.values[:, 0]
        if self.target.is_scalar and self._values.sizes.max() <= _MAX_TIED_FRACTION * self.n:
            return SurrogateSampler(values, times, groups)
        if groups is None and times.mean_size < _MAX_ROWS_PER_DISCRETE_TIME:
            return DiscreteSurrogateSampler(values, times)
        return None

    @cached_property
    def _shift_layout(self) -> tuple[IntArray, Partition, Partition]:
        """The rows by series and time, each row's (series, time) cell, and each cell's series."""
        times, series = self.time.partition, self._series
        order = series.argsort(times.labels)
        is_start = find_run_starts(np.column_stack([series.labels, times.labels])[order])
        cells = np.empty(self.n, np.intp)
        cells[order] = np.cumsum(is_start) - 1
        return order, Partition(cells), Partition(series.labels[order[is_start]])

    def _draw_indices(self, rng: np.random.Generator) -> IntArray:
        if self._surrogate_sampler is not None:
            return self._surrogate_sampler.draw(rng)
        order, cells, series = self._shift_layout
        starts, sizes = series.starts[series.labels], series.sizes[series.labels]
        # One shift and direction for all series keeps the time effects that they share.
        offsets = (np.arange(cells.count) - starts) * rng.choice((-1, 1))
        donors = starts + (offsets + (rng.random() * sizes).astype(np.intp)) % sizes
        source_order = cells.draw_shuffled_order(rng) if cells.mean_size > 1 else order
        shifted = cells.resample_rows(order, source_order, donors)
        if self.groups is None:
            return shifted
        return shifted[self._series.resample_rows(order, order, self._series.draw_donors(rng))]


def create_scheme(sample: Sample) -> ResamplingScheme:
    """Return the scheme for the groups and time of `sample`.

    A groups or time column that is also under test is not preserved, since dependence on it is
    then the question.
    """
    groups, time = (
        None
        if structure is None or any(map(structure.is_among, (sample.predictors, sample.target)))
        else structure
        for structure in map(_create_structure, (sample.groups, sample.time))
    )
    scheme = _choose_scheme(sample.target, groups, time)
    if isinstance(scheme, _DependentScheme) and not scheme.is_needed_for(sample.predictors):
        return replace(scheme, predictors_are_exchangeable=True)
    return scheme


def create_column_scheme(
    target: Variable, groups: Variable | None = None, time: Variable | None = None
) -> ResamplingScheme:
    """Return one scheme for testing `target` against many columns: see `is_needed_for`."""
    return _choose_scheme(target, _create_structure(groups), _create_structure(time))


def _create_structure(variable: Variable | None) -> _Structure | None:
    if variable is None or variable.is_constant:
        return None
    return _Structure(variable, Partition.from_values(variable.values[:, 0]))


def _choose_scheme(
    target: Variable, groups: _Structure | None, time: _Structure | None
) -> ResamplingScheme:
    n = len(target)
    names = [structure.variable.name for structure in (groups, time) if structure is not None]
    if not names:
        return ResamplingScheme(n)
    features = compute_features(target)
    if groups is not None and groups.partition.count == n:
        groups = None
    if time is not None:
        is_panel = groups is not None and groups.partition.mean_size >= _MIN_PANEL_GROUP_SIZE
        panel_groups = groups if is_panel else None
        partition = None if panel_groups is None else panel_groups.partition
        if _is_serially_dependent(features, time.partition, partition):
            return TimeScheme(n, target, False, time, panel_groups)
    if groups is not None and has_group_effect(features, groups.partition):
        return GroupScheme(n, target, False, groups)
    return _PretestedScheme(
        n, f"{target.name} shows no dependence on {' or '.join(names)}: rows count as independent."
    )


@dataclass(frozen=True, eq=False)
class _PretestedScheme(ResamplingScheme):
    """Independent rows, with a note that the pretest found no use for the groups or time."""

    note: str

    @property
    def notes(self) -> tuple[str, ...]:
        return (self.note,)


def _is_serially_dependent(
    features: list[FloatArray], times: Partition, groups: Partition | None
) -> bool:
    if groups is None:
        return has_time_effect(features, times)
    order = groups.argsort(times.labels)
    centered = [groups.center(feature) for feature in features]
    # Centering m values gives them an autocorrelation of -1/m, which the mean of noise cancels.
    noise = np.random.default_rng(0).normal(size=groups.count) / np.sqrt(groups.sizes)
    series: list[FloatArray] = [
        (each + each.std() * noise[groups.labels])[order] for each in centered
    ]
    return has_time_effect(centered, times) or is_autocorrelated(series)
