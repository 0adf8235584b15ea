"""Scores for one batch of columns against the target."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched
from typing import NamedTuple

import numpy as np
from scipy import special

from tcore.core import Variable, find_run_starts
from tcore.data import ColumnType
from tcore.measures import MultiscaleScreen, PartialTraceScreen, compute_pearson, compute_spearman
from tcore.resampling import ResamplingScheme, create_column_scheme
from tcore.selection._candidates import Candidates
from tcore.selection._effects import (
    EncodedTarget,
    SliceSums,
    compute_rates,
    describe_direction,
    describe_trend,
)
from tcore.trace import (
    KERNELS,
    SCORE_DTYPE,
    SortedColumns,
    TraceOptions,
    compute_reverse_statistics,
    screen_columns,
)
from tcore.utils import FloatArray, InputError, IntArray, create_rng, limit_blas_threads

_FLOAT_FIELDS = (
    "pvalue_tc",
    "marginal",
    "reverse",
    "pearson",
    "spearman",
    "r2",
    "rate_low",
    "rate_high",
)
RECORD_DTYPE = np.dtype(
    [
        *((name, object) for name in ("column", "type", "direction")),
        *SCORE_DTYPE.descr,
        *((name, float) for name in _FLOAT_FIELDS),
    ]
)
# `pvalue` is not adjusted. It is 1 for a column that the chi-squared screen ruled out.
MISSING_DTYPE = np.dtype(
    [("column", object), ("count", int), ("statistic", float), ("pvalue", float)]
)
FALSE_DISCOVERY_RATE = 0.05

# Larger batches contend less for the GIL, but each thread needs several of them.
_MIN_BATCH_CELLS, _MAX_BATCH_CELLS = 1 << 18, 1 << 19
_PREFERRED_BATCH_COUNT = 8
_MAX_BATCH_COLUMNS = 512
_FOLD_COUNT = 10
_TARGET_BIN_COUNT = 5
_MISSING_SCREEN_PVALUE = 0.02
_NEARLY_CONSTANT = (
    "It is nearly constant: its rows do not form two groups in which the target varies."
)


class BatchScores(NamedTuple):
    """A record per scored column and per column with missing values; a reason per excluded one."""

    records: np.ndarray
    missing_records: np.ndarray
    excluded: dict[Hashable, str]


@dataclass(frozen=True, eq=False)
class ColumnScorer:
    """Scores batches of `candidates`. A column's scores do not depend on the other columns."""

    candidates: Candidates
    options: TraceOptions

    @cached_property
    def scheme(self) -> ResamplingScheme:
        candidates = self.candidates
        return create_column_scheme(candidates.target, candidates.groups, candidates.time)

    # Multithreaded BLAS rounds differently, and one seed must give one result.
    @limit_blas_threads()
    def __call__(self, names: Sequence[Hashable]) -> BatchScores:
        usable_names, columns, excluded = self.candidates.load(names)
        missing = [self._test_missing(usable_names, columns)]
        if excluded:
            missing.append(self._test_missing(*self.candidates.convert(list(excluded))[:2]))
        records = self._score(usable_names, columns)
        is_defined = records["slices"] >= 2
        excluded |= dict.fromkeys(records["column"][~is_defined], _NEARLY_CONSTANT)
        in_order = {name: excluded[name] for name in names if name in excluded}
        return BatchScores(records[is_defined], np.concatenate(missing), in_order)

    @limit_blas_threads()
    def estimate_partial_statistic(self, name: Hashable) -> tuple[float, float]:
        """Return one column's partial trace correlation and its standard error."""
        is_structure = self._defines_structure(name)
        screen = self._exchangeable_partial_screen if is_structure else self.partial_screen
        statistics, stderrs = screen.compute_statistics(self.candidates.load([name]).columns)
        return float(statistics[0]), float(stderrs[0])

    @limit_blas_threads()
    def test_given_structure(self, names: Sequence[Hashable]) -> dict[Hashable, float]:
        """Test what each column adds to the groups and the time, if the target depends on them."""
        candidates = self.candidates
        structure = candidates.structure_variables
        names = [name for name in names if not self._defines_structure(name)]
        if self.scheme.is_exchangeable or not (structure and names):
            return {}
        covariates = [] if candidates.conditioning is None else [candidates.conditioning]
        conditioning = Variable.concatenate([*covariates, *structure])
        try:
            screen = PartialTraceScreen(
                candidates.target, conditioning, candidates.groups, candidates.time, self.options
            )
        except InputError:  # There are too few rows for a conditional test.
            return {}
        pvalues: dict[Hashable, float] = {}
        batch_size = get_batch_size(len(candidates.rows), len(names), self.options)
        for batch in batched(names, batch_size, strict=False):
            loaded_names, columns, _ = candidates.load(batch)
            pvalues.update(zip(loaded_names, screen.compute_pvalues(columns), strict=True))
        return pvalues

    @cached_property
    def partial_screen(self) -> PartialTraceScreen:
        return self._create_partial_screen(self.candidates.groups, self.candidates.time)

    @cached_property
    def _exchangeable_partial_screen(self) -> PartialTraceScreen:
        return self._create_partial_screen(None, None)

    def _create_partial_screen(
        self, groups: Variable | None, time: Variable | None
    ) -> PartialTraceScreen:
        target, conditioning = self.candidates.target, self.candidates.conditioning
        assert conditioning is not None
        return PartialTraceScreen(target, conditioning, groups, time, self.options)

    def _defines_structure(self, name: Hashable) -> bool:
        structure = self.candidates.structure
        return name in (structure.groups_column, structure.time_column)

    @cached_property
    def _sorted_target(self) -> SortedColumns:
        return SortedColumns(self.candidates.target, self.options)

    @cached_property
    def _multiscale_screen(self) -> MultiscaleScreen:
        return MultiscaleScreen(self.candidates.target, self.scheme, self.options.rng)

    @cached_property
    def _encoded_target(self) -> EncodedTarget:
        return EncodedTarget.from_variable(self.candidates.target)

    @cached_property
    def _folds(self) -> IntArray:
        """Folds of whole groups or time blocks. A single fold stands for leave-one-out."""
        if self.scheme.is_exchangeable:
            return np.zeros(self.scheme.n, np.intp)
        return self.scheme.assign_folds(_FOLD_COUNT, create_rng(self.options.rng))

    @cached_property
    def _target_bin_starts(self) -> IntArray:
        target = self.candidates.target
        starts = np.flatnonzero(find_run_starts(target.values[:, 0]))
        if target.is_categorical or len(starts) <= _TARGET_BIN_COUNT:
            return starts
        return starts[find_run_starts(starts * _TARGET_BIN_COUNT // len(target))]

    def _score(self, names: list[Hashable], columns: Variable) -> np.ndarray:
        records = np.zeros(len(names), RECORD_DTYPE)
        if not names:
            return records
        records["column"] = np.fromiter(names, object)
        records["type"], records["direction"] = _get_column_types(columns), ""
        records[list(_FLOAT_FIELDS)] = np.nan
        defines_structure = np.array(list(map(self._defines_structure, names)))
        # The group or time column is tested on exchangeable rows: its own scheme would erase it.
        for is_structure in (False, True):
            indices = np.flatnonzero(defines_structure == is_structure)
            if len(indices):
                part = columns if len(indices) == len(names) else columns.select(indices.tolist())
                records[indices] = self._fill_records(
                    records[indices], part, is_structure=is_structure
                )
        return records

    def _fill_records(
        self, records: np.ndarray, columns: Variable, *, is_structure: bool
    ) -> np.ndarray:
        target, sorted_columns = self.candidates.target, SortedColumns(columns, self.options)
        scheme = None if is_structure else self.scheme
        scores = screen_columns(self._sorted_target, sorted_columns, scheme)
        records[list(SCORE_DTYPE.names or ())] = scores
        records["pvalue_tc"] = scores["pvalue"]
        records["reverse"] = compute_reverse_statistics(self._sorted_target, sorted_columns, scheme)
        if sorted_columns.is_numeric.any():
            # A slice avoids copying the batch.
            numeric = slice(None) if sorted_columns.is_numeric.all() else sorted_columns.is_numeric
            values, order = sorted_columns.values[numeric], sorted_columns.order[numeric]
            needs_scheme = sorted_columns.find_dependent(scheme)[numeric]
            records["pvalue"][numeric] = self._multiscale_screen.compute_pvalues(
                values, scores["pvalue"][numeric], order=order, needs_scheme=needs_scheme
            )
            if target.is_scalar:
                records["pearson"][numeric] = compute_pearson(values, target.values[:, 0])
                records["spearman"][numeric] = compute_spearman(values, target.values[:, 0], order)
        if self.candidates.conditioning is not None:
            self._fill_conditional_tests(records, sorted_columns, is_structure=is_structure)
        else:
            folds = np.zeros_like(self._folds) if is_structure else self._folds
            self._fill_effects(records, sorted_columns, folds)
        return records

    def _fill_conditional_tests(
        self, records: np.ndarray, sorted_columns: SortedColumns, *, is_structure: bool
    ) -> None:
        """Replace the marginal tests. The statistics are left to `estimate_partial_statistic`."""
        screen = self._exchangeable_partial_screen if is_structure else self.partial_screen
        records["marginal"], records["permuted"] = records["statistic"], False
        records[["statistic", "stderr"]], records["n"] = np.nan, len(self.candidates.rows)
        records["pvalue"] = screen.compute_pvalues(sorted_columns.variable)
        has_trend = sorted_columns.is_numeric & (records["pvalue"] <= FALSE_DISCOVERY_RATE)
        for j in np.flatnonzero(has_trend & self._encoded_target.is_ordered).tolist():
            records["direction"][j] = describe_trend(sorted_columns.labels[j], screen.remainder)

    def _fill_effects(
        self, records: np.ndarray, sorted_columns: SortedColumns, folds: IntArray
    ) -> None:
        target, columns = self._encoded_target, sorted_columns.variable
        sums = SliceSums.from_labels(sorted_columns.labels, target, folds)
        records["r2"] = sums.compute_r2()
        if not target.is_ordered:
            return
        counts, means = sums.get_mean_scores()
        if target.is_binary:
            rates = compute_rates(counts, means, sorted_columns.is_numeric)
            records["rate_low"], records["rate_high"] = rates
        for j in np.flatnonzero(records["pvalue"] <= FALSE_DISCOVERY_RATE).tolist():
            if (levels := columns.levels[j]) is None:
                records["direction"][j] = describe_direction(
                    sorted_columns.labels[j], target.scores
                )
            else:
                row = np.argmax(sorted_columns.labels[j] == np.nanargmax(means[j]))
                records["direction"][j] = f"highest for {levels[int(columns.values[row, j])]}"

    def _test_missing(self, names: list[Hashable], columns: Variable) -> np.ndarray:
        """Test whether the target depends on each column's missing-value indicator."""
        n, starts = len(columns), self._target_bin_starts
        is_missing = np.isnan(columns.values.T)
        counts = np.count_nonzero(is_missing, axis=1)
        tested = np.flatnonzero((counts >= 2) & (counts <= n - 2))
        records = np.zeros(len(tested), MISSING_DTYPE)
        if not len(tested):
            return records
        records["column"] = np.fromiter(names, object)[tested]
        records["count"], records["pvalue"] = counts[tested], 1.0
        observed = np.add.reduceat(is_missing[tested], starts, axis=1, dtype=np.int32)
        pvalues = _compute_chi_squared_pvalues(observed, np.diff(starts, append=n))
        if len(suspects := np.flatnonzero(pvalues < _MISSING_SCREEN_PVALUE)):
            indicators = replace(
                columns.select(tested[suspects].tolist()),
                values=is_missing[tested[suspects]].T.astype(np.float64),
                levels=(None,) * len(suspects),
            )
            sorted_indicators = SortedColumns(indicators, self.options)
            scores = screen_columns(self._sorted_target, sorted_indicators, self.scheme)
            records["statistic"][suspects] = scores["statistic"]
            records["pvalue"][suspects] = np.nan_to_num(scores["pvalue"], nan=1.0)
        return records


def get_batch_size(n: int, column_count: int, options: TraceOptions) -> int:
    """Return how many of `column_count` columns of `n` rows to score at once."""
    # A kernel with a γ visits all pairs of rows, each at about a tenth of the cost of a cell.
    cells = n * n // 10 if KERNELS[options.kernel].has_gamma else n
    size = max(-(-column_count // _PREFERRED_BATCH_COUNT), _MIN_BATCH_CELLS // cells)
    return max(min(size, _MAX_BATCH_CELLS // cells, _MAX_BATCH_COLUMNS), 1)


def _get_column_types(columns: Variable) -> list[str]:
    types = dict.fromkeys(columns.dates, ColumnType.DATE)
    types |= dict.fromkeys(columns.ordinal_levels, ColumnType.CATEGORY)
    return [
        (types.get(name, ColumnType.NUMBER) if levels is None else ColumnType.CATEGORY).value
        for name, levels in zip(columns.columns, columns.levels, strict=True)
    ]


def _compute_chi_squared_pvalues(counts: IntArray, bin_sizes: IntArray) -> FloatArray:
    """Test, for each row of `counts`, that its rate is the same in every bin."""
    rates = counts.sum(axis=1) / bin_sizes.sum()
    deviations = counts - np.outer(rates, bin_sizes)
    statistics = (deviations**2 / bin_sizes).sum(axis=1) / (rates * (1 - rates))
    return np.asarray(special.chdtrc(max(len(bin_sizes) - 1, 1), statistics))
