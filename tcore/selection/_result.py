"""A ranking: the scores as a table, with what was excluded and why."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from tcore.core import Direction
from tcore.selection._scoring import FALSE_DISCOVERY_RATE, MISSING_DTYPE, RECORD_DTYPE
from tcore.trace import KERNELS, MAX_EXACT_ROWS, TraceOptions, compute_confidence_interval
from tcore.utils import BoolArray, FloatArray, format_count, format_pvalue, join_names

MAX_PARTIAL_STATISTICS = 50

_CONFIDENCE_LEVEL = 0.95
# Wider than the interval, because the best of many sparse columns is selected for its luck.
_ORDER_STDERRS = 3.0
_MAX_MISSING_NOTES = 5


@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    """The scores of the first `completed` of `total` columns.

    Attributes
    ----------
    target : hashable
        The target's label.
    n, input_row_count : int
        The rows that were used, and the rows of the input.
    options : TraceOptions
        The options of every column's test.
    groups_column, time_column : hashable or None
        The columns that gave the rows' structure.
    input_notes : tuple of str
        What was dropped or assumed before scoring.
    set_aside : mapping
        The reason for excluding each column that is not ranked.
    near_copies : mapping
        For each near-copy, the better-ranked column that it repeats.
    structure_names, structure_pvalues
        The groups and time, and each significant column's unadjusted p-value given them.
    class_codes : tuple
        The integer columns that were scored as classes.
    rate_label : str or None
        For a target with two values, the one whose rate is reported.
    """

    target: Hashable
    n: int
    input_row_count: int
    options: TraceOptions
    total: int
    completed: int = 0
    covariates: tuple[Hashable, ...] = ()
    groups_column: Hashable = None
    time_column: Hashable = None
    input_notes: tuple[str, ...] = ()
    set_aside: Mapping[Hashable, str] = field(default_factory=dict)
    near_copies: Mapping[Hashable, Hashable] = field(default_factory=dict)
    records: np.ndarray = field(default_factory=lambda: np.zeros(0, RECORD_DTYPE))
    missing_records: np.ndarray = field(default_factory=lambda: np.zeros(0, MISSING_DTYPE))
    structure_names: tuple[str, ...] = ()
    structure_pvalues: Mapping[Hashable, float] = field(default_factory=dict)
    class_codes: tuple[Hashable, ...] = ()
    rate_label: str | None = None

    def __repr__(self) -> str:
        return (
            f"Ranking(target={self.target!r}, ranked={len(self.records)}, "
            f"set_aside={len(self.set_aside)}, completed={self.completed} of {self.total})"
        )

    @property
    def direction(self) -> str:
        if self.covariates:
            covariates = join_names(list(map(str, self.covariates)))
            return f"what each column adds about {self.target}, given {covariates}"
        return Direction.X_FROM_Y.describe(str(self.target), "each column")

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each ranked column, best first. Only these count as tests."""
        order, adjusted = self._sort_records()
        records, adjusted = self.records[order], adjusted[order]
        significant = adjusted <= FALSE_DISCOVERY_RATE
        low, high = compute_confidence_interval(
            records["statistic"], records["stderr"], _CONFIDENCE_LEVEL
        )
        originals = np.fromiter(map(self.near_copies.get, records["column"]), object)
        columns = {
            "column": records["column"],
            "type": records["type"],
            "tc": records["statistic"],
            "low": low,
            "high": high,
            "pvalue": records["pvalue"],
            "pvalue_adjusted": adjusted,
            "significant": significant,
            "n": records["n"],
            "slices": records["slices"],
            "tc_reverse": records["reverse"],
            "pearson": records["pearson"],
            "spearman": records["spearman"],
            "missed": significant & _exceeds_correlations(low, records),
            "method": np.where(records["permuted"], "permutation", "moments"),
            "pvalue_tc": records["pvalue_tc"],
            "r2": records["r2"],
            "direction": np.where(significant, records["direction"], ""),
            "near_copy_of": pd.Series(originals, dtype=object),
        }
        if self.structure_pvalues:
            pvalues = _adjust_pvalues(np.array(list(self.structure_pvalues.values())))
            by_name = dict(zip(self.structure_pvalues, pvalues, strict=True))
            columns["pvalue_given_structure"] = [by_name.get(n, np.nan) for n in records["column"]]
        if self.covariates:
            columns |= {"missed": np.zeros(len(records), bool), "tc_marginal": records["marginal"]}
        elif self.rate_label is not None:
            columns |= {name: records[name] for name in ("rate_low", "rate_high")}
        return pd.DataFrame(columns)

    @cached_property
    def significant_columns(self) -> list[Hashable]:
        order, adjusted = self._sort_records()
        return list(self.records["column"][order[adjusted[order] <= FALSE_DISCOVERY_RATE]])

    @cached_property
    def informative_missing(self) -> dict[Hashable, dict[str, float]]:
        """The columns whose being missing predicts the target, strongest first."""
        records = self.missing_records
        adjusted = _adjust_pvalues(records["pvalue"])
        order = np.lexsort((_format_names(records), -records["statistic"]))
        return {
            records["column"][j]: {
                "missing_count": int(records["count"][j]),
                "tc": float(records["statistic"][j]),
                "pvalue_adjusted": float(adjusted[j]),
            }
            for j in order[adjusted[order] <= FALSE_DISCOVERY_RATE]
        }

    @property
    def notes(self) -> tuple[str, ...]:
        records, options = self.records, self.options
        notes = [*self.input_notes]
        if self.class_codes:
            names = join_names(sorted(map(str, self.class_codes)))
            notes.append(f"Read the integers in {names} as codes of unordered classes.")
        if self.covariates:
            notes.append(
                "T is the partial trace correlation, and a missing value counts as a value. "
                "Pearson, Spearman and reverse T do not allow for the covariates."
            )
        if self.covariates and len(records) > MAX_PARTIAL_STATISTICS:
            notes.append(f"T was estimated for the {MAX_PARTIAL_STATISTICS} smallest p-values.")
        if count := int(np.sum(records["n"] < self.n)):
            notes.append(
                f"{_format_subject(count)} fewer than {self.n:,} rows, because of missing values "
                "or rows alone in a class. The order discounts a column for the rows that it lacks."
            )
        notes += [
            f"Whether {name} is missing ({format_count(int(test['missing_count']), 'row')}) "
            f"predicts {self.target}: T = {test['tc']:z.3f}, "
            f"adjusted p {format_pvalue(test['pvalue_adjusted'])}."
            for name, test in list(self.informative_missing.items())[:_MAX_MISSING_NOTES]
        ]
        if (count := len(self.informative_missing) - _MAX_MISSING_NOTES) > 0:
            notes.append(f"So does being missing in {format_count(count, 'more column')}.")
        if options.slices and (count := int(np.sum(records["slices"] != options.slices))):
            notes.append(
                f"{_format_subject(count)} other than {options.slices:,} slices: a class is a "
                "slice, tied values stay together, and a slice needs two rows."
            )
        if count := int(np.sum(records["permuted"])):
            notes.append(
                f"{_format_subject(count)} a p-value from resampling, which cannot measure a "
                "tiny one: read the smallest as upper bounds."
            )
        if self.rate_label is not None:
            notes.append(f"Rates and directions are those of {self.target} = {self.rate_label}.")
        if KERNELS[options.kernel].has_gamma and self.n > MAX_EXACT_ROWS:
            notes.append(
                f"Past {MAX_EXACT_ROWS:,} rows, this kernel uses the block-wise estimator."
            )
        if options.standardize:
            notes.append("Numbers were standardized, so their units do not matter.")
        return tuple(notes)

    def to_frame(self) -> pd.DataFrame:
        """Return `table`, with the rest of the result in its `attrs`."""
        frame = self.table.copy(deep=False)
        frame.attrs = {
            "result_type": "ranking",
            "target": self.target,
            "covariates": self.covariates,
            "groups": self.groups_column,
            "time": self.time_column,
            "set_aside": dict(self.set_aside),
            "informative_missing": self.informative_missing,
            "notes": self.notes,
        }
        return frame

    def _sort_records(self) -> tuple[np.ndarray, FloatArray]:
        """Return the order, significant columns first, and each record's adjusted p-value.

        Within each part, the key is a lower bound on the T that a column would have in all `n`
        rows. By the finite population correction, that is T itself for a complete column.
        """
        records = self.records
        adjusted = _adjust_pvalues(records["pvalue"])
        margin = _ORDER_STDERRS * records["stderr"] * np.sqrt(1 - records["n"] / self.n)
        # Rounding keeps exact copies in name order, whatever their floating-point error.
        bound = np.round(records["statistic"] - margin, 12)
        keys = (
            _format_names(records),
            np.where(np.isnan(bound), records["pvalue"], 0),
            -bound,
            adjusted > FALSE_DISCOVERY_RATE,
        )
        return np.lexsort(keys), adjusted


def _adjust_pvalues(pvalues: FloatArray) -> FloatArray:
    """Benjamini and Hochberg's adjustment. Importing SciPy's takes longer than most rankings."""
    descending, adjusted = np.argsort(-pvalues), np.empty(len(pvalues))
    factors = len(pvalues) / np.arange(len(pvalues), 0, -1)
    adjusted[descending] = np.minimum.accumulate(pvalues[descending] * factors)
    return adjusted


def _exceeds_correlations(low: np.ndarray, records: np.ndarray) -> BoolArray:
    """Whether `low` is over twice 1 − √(1 − ρ²), the T of a normal pair with correlation ρ."""
    squared = np.maximum(records["pearson"] ** 2, records["spearman"] ** 2)
    return np.asarray(low > 2 * (1 - np.sqrt(1 - squared)))


def _format_names(records: np.ndarray) -> np.ndarray:
    return np.array([str(name) for name in records["column"]], str)


def _format_subject(count: int) -> str:
    return "1 column has" if count == 1 else f"{count:,} columns have"
