"""Removing rows that aggregate other rows, identified by their arithmetic."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tcore.data import quote_text
from tcore.io._cells import RawColumn, is_float_array, match_pattern, normalize_cell, to_mask
from tcore.io._grid import CellKind, Grid, classify_cell
from tcore.utils import BoolArray, FloatArray, IntArray

_TOTAL_WORDS = "totals?|totale|totaal|sum|summe|suma|somme|gesamt|insgesamt"
_MENTIONS_TOTAL = rf"(?i)\b(sub|zwischen)?({_TOTAL_WORDS})\b"
# Matches "Total" and "North total", but not "Total Energies".
_TOTAL_LABEL = re.compile(
    rf"(?i)^(grand |sub[- ]?|overall )?({_TOTAL_WORDS})[.:]?$|\b(sub)?totals?:?$"
)
_SUBTOTAL_LABEL = re.compile(r"(?i)\b(sub|zwischen)[- ]?(total|summe)")
_CHARGE_LABEL = re.compile(r"(?i)(vat|(sales )?tax|gst|mwst|tva|iva|shipping|discount)\b")
_AVERAGE_LABEL = re.compile(r"(?i)(mean|average|avg|median)[.:]?$")
# SD is also a state and Max a name, so the values must confirm these labels.
_STATISTICS = {
    re.compile(r"(?i)(sd|std|st\.? ?dev)[.:]?$"): lambda values: np.std(values, ddof=1),
    re.compile(r"(?i)min(imum)?[.:]?$"): np.min,
    re.compile(r"(?i)max(imum)?[.:]?$"): np.max,
    re.compile(r"(?i)(count|n)[.:]?$"): len,
}

_MAX_SUMMED_COLUMNS = 20
_MAX_SEARCHED_TEXT_COLUMNS = 3
_MAX_FOOTER_ROWS = 30
_MAX_COMPLETE_FOOTER_ROWS = 8
_MIN_TERM_COUNT = 4
_PROBE_SIZE = 256
_BLOCK_SIZE = 2**15
_LABELED_TOLERANCE = 1e-3
_UNLABELED_TOLERANCE = 1e-4
_EXACT_TOLERANCE = 1e-9
_MIN_PRECISE_DIGITS = 4
_STATISTIC_TOLERANCE = 5e-3
# Sums of ±1 or of one nonzero term match by chance, so a sum must exceed its terms by this factor.
_MIN_SUM_RATIO = 1.5


def drop_totals(grid: Grid, columns: Sequence[Any]) -> Grid:
    """Remove totals, subtotals and summary rows, given the grid's converted `columns`."""
    numeric = [values for values in columns if is_float_array(values)][:_MAX_SUMMED_COLUMNS]
    labels = _find_candidate_labels(grid, columns)
    candidates = np.array(sorted(labels), dtype=np.int64)
    is_declared = np.array([bool(_TOTAL_LABEL.search(labels[i])) for i in candidates], np.bool_)
    sums_above, match_counts = _match_group_sums(candidates, numeric)
    is_total = match_counts >= np.array([1 if labels[index] else 2 for index in candidates])
    # A minority of many candidates match by chance. If most match, so do totals of totals.
    is_total[is_declared] = _is_majority(is_total[is_declared])
    is_total[~is_declared] &= _is_majority(is_total[~is_declared])
    totals = set(candidates[is_total].tolist())
    if not totals and _is_first_row_total(numeric):
        totals.add(0)

    footer = _Footer(grid, numeric, totals)
    last_subtotal = max(candidates[is_total & sums_above], default=0)
    start = footer.find_start(int(last_subtotal))
    totals = {index for index in totals if index <= start} | ({start} - {len(grid)})
    if not totals:
        if is_declared.any():
            declared = candidates[is_declared]
            return grid.add_note(
                f"Kept {grid.format_rows(declared)}, labeled {quote_text(labels[declared[0]])}, "
                "since the values are not sums: exclude any row that aggregates others."
            )
        return grid

    indices = np.array(sorted(totals))
    label = labels.get(indices[0]) or footer.get_label(indices[0])
    evidence = quote_text(label) if label else "the values aggregate the other rows"
    noun = "a totals row" if len(indices) == 1 else "totals rows"
    result = grid.drop_rows(indices, f"{noun}: {evidence}")
    if start + 1 >= len(grid):
        return result
    text = quote_text(" ".join(grid.get_rows(start + 1, start + 2)[0]))
    trailing = np.arange(start + 1, len(grid)) - len(indices)
    return result.drop_rows(trailing, f"below the totals: {text}")


def _find_candidate_labels(grid: Grid, columns: Sequence[Any]) -> dict[int, str]:
    """Return the rows that mention a total in any column, or that have values but no labels."""
    labels: dict[int, str] = {}
    label_columns = [v for v in columns if v is not None and not is_float_array(v)]
    if label_columns and (is_unlabeled := pd.isna(label_columns[0])).any():
        for values in label_columns[1:]:
            is_unlabeled &= pd.isna(values)
        if 4 * is_unlabeled.sum() < len(grid):
            labels = dict.fromkeys(np.flatnonzero(is_unlabeled).tolist(), "")
    for position, (column, values) in enumerate(zip(grid.columns, columns, strict=True)):
        is_free_text = not isinstance(values, pd.Categorical | np.ndarray)
        if column.has_text and not (is_free_text and position >= _MAX_SEARCHED_TEXT_COLUMNS):
            indices = _find_total_mentions(column, values)
            if len(indices):
                cells = map(normalize_cell, column.text.take(indices).to_pylist())
                labels.update(zip(indices.tolist(), cells, strict=True))
    return labels


def _find_total_mentions(column: RawColumn, values: Any) -> IntArray:
    if isinstance(values, pd.Categorical):
        matches = match_pattern(pa.array(values.categories), _MENTIONS_TOTAL)
        return np.flatnonzero(np.append(matches, False)[values.codes] if matches.any() else [])
    if isinstance(values, np.ndarray):
        indices = np.flatnonzero(np.isnan(values))
        if len(indices) == 0:
            return indices
        cells = column.text.take(indices)
        # Most such cells are a few missing markers, for which this is faster than Arrow's regex.
        distinct = pc.unique(cells).drop_null().to_pylist()
        if not (mentions := list(filter(re.compile(_MENTIONS_TOTAL).search, distinct))):
            return indices[:0]
        return indices[to_mask(pc.is_in(cells, pa.array(mentions, cells.type)))]
    return np.flatnonzero(match_pattern(column.text, _MENTIONS_TOTAL))


def _is_majority(mask: BoolArray) -> bool:
    return bool(2 * mask.sum() >= len(mask))


def _match_group_sums(
    indices: IntArray, columns: Sequence[FloatArray]
) -> tuple[BoolArray, IntArray]:
    """Test the rows at `indices`, which split the others into groups, in each column.

    Returns which rows equal the sum of the group above in any column, and in how many columns each
    equals the sum of the group above, of the group below or of all groups.
    """
    sums_above, match_counts = np.zeros(len(indices), bool), np.zeros(len(indices), np.int64)
    for column in columns if len(indices) else ():
        terms = np.where(np.isfinite(column), column, 0)
        values, terms[indices] = terms[indices], 0
        with np.errstate(all="ignore"):
            sums, counts = (
                np.add.reduceat(x, np.append(0, indices)) for x in (terms, 1 * (terms != 0))
            )
            scopes = [(sums[:-1], counts[:-1]), (sums[1:], counts[1:]), (sums.sum(), counts.sum())]
            matches = [
                (values != 0) & np.isclose(s, values, _LABELED_TOLERANCE, 0) for s, _ in scopes
            ]
        sums_above |= matches[0]
        pairs = zip(matches, scopes, strict=True)
        match_counts += np.any([is_equal & (count > 1) for is_equal, (_, count) in pairs], axis=0)
    return sums_above, match_counts


def _is_first_row_total(columns: Sequence[FloatArray]) -> bool:
    """Return whether the first row sums all others, like a country above its regions."""
    filled = [column for column in columns if np.isfinite(column[0])]
    with np.errstate(all="ignore"):
        match_count = sum(
            _exceeds_terms(column[0], column[:0:-1])
            and np.isclose(column[0], _sum_finite(column[1:]), _UNLABELED_TOLERANCE, 0)
            for column in filled
        )
    return bool(match_count >= _get_required_matches(len(filled)))


def _get_required_matches(column_count: int) -> int:
    return 1 if column_count <= 2 else 2


def _sum_finite(values: FloatArray) -> float:
    if np.isfinite(values[:_PROBE_SIZE]).all() and np.isfinite(total := values.sum()):
        return float(total)
    # Zeroing the other values' bits has no branch, and so is twice as fast as indexing by a mask.
    blocks = (values[i : i + _BLOCK_SIZE] for i in range(0, len(values), _BLOCK_SIZE))
    return float(sum((b.view(np.int64) * np.isfinite(b)).view(np.float64).sum() for b in blocks))


def _exceeds_terms(value: float, terms: FloatArray) -> bool:
    """Return whether `value` is too large to equal the sum of `terms` by chance."""
    # The nearest terms reject most values without a pass over the column.
    for sample in (terms[-_MAX_FOOTER_ROWS:], terms):
        sample = sample[np.isfinite(sample)]
        if abs(value) <= _MIN_SUM_RATIO * np.abs(sample).max(initial=0):
            return False
    is_doubling = len(sample) > 1 and np.allclose(sample[-2:] / value, [0.25, 0.5])
    return len(sample) >= _MIN_TERM_COUNT and not is_doubling


class _Footer:
    """The last rows of a grid, where a total closes the table and all below it is footer."""

    def __init__(self, grid: Grid, numeric: Sequence[FloatArray], totals: set[int]) -> None:
        self.grid, self.totals, self.numeric = grid, totals, numeric
        if totals:
            self.numeric = [values.copy() for values in numeric]
            for values in self.numeric:
                values[list(totals)] = np.nan
        first = max(1, len(grid) - _MAX_FOOTER_ROWS)
        self.rows = dict(enumerate(grid.get_rows(first, len(grid)), first))
        top_rows = grid.get_rows(0, min(_MAX_FOOTER_ROWS, (len(grid) + 1) // 2))
        self.records = [row for index, row in enumerate(top_rows) if index not in totals]
        columns = list(zip(*self.records, strict=True))
        self.required_columns = [index for index, cells in enumerate(columns) if all(cells)]

        # Element [i, j] compares column j in the ith of `rows` with the sum of all above it.
        with np.errstate(all="ignore"):
            tail = np.array([column[first:] for column in self.numeric]).T
            terms = np.where(np.isfinite(tail), tail, 0).reshape(len(self.rows), len(numeric))
            sums = (
                [_sum_finite(column[:first]) for column in self.numeric] + terms.cumsum(0) - terms
            )
            self.sum_errors = dict(enumerate(np.abs(sums / terms - 1), first))

    def find_start(self, last_subtotal: int) -> int:
        """Return the index of the closing total, or the row count if there is none."""
        start = len(self.grid)
        # Rows that are as complete as a record, such as a tax line in a table of two columns.
        complete_count = 0
        for index in reversed(self.rows):
            row = self.rows[index]
            is_complete = all(row[column] for column in self.required_columns)
            can_close = complete_count == 0 or (is_complete and len(self.grid) <= 2 * index)
            if index in self.totals:
                is_followed_by_group = index < last_subtotal or (
                    index == max(self.totals) and self.get_label(index, _SUBTOTAL_LABEL)
                )
                if complete_count == 0 or (can_close and not is_followed_by_group):
                    start = index
            elif (can_close and self._is_sum(index, needs_strong_evidence=complete_count > 0)) or (
                complete_count == 0 and self._is_summary(index, is_complete)
            ):
                start = index
            elif is_complete and not self._get_statistic(index):
                complete_count += 1
                if complete_count > _MAX_COMPLETE_FOOTER_ROWS:
                    break
        return start

    def get_label(self, index: int, pattern: re.Pattern[str] | None = None) -> str:
        """Return the first text cell of a row, or the first that matches `pattern`."""
        row = self.rows.get(index) or self.grid.get_rows(index, index + 1)[0]
        cells = row if pattern is None else filter(pattern.search, row)
        return next((cell for cell in cells if classify_cell(cell) is CellKind.TEXT), "")

    def _is_sum(self, index: int, *, needs_strong_evidence: bool) -> bool:
        """Return whether a row holds the sums of the rows above, whatever its label."""
        errors = self.sum_errors[index]
        match_count = precise_count = 0
        for position in np.flatnonzero(errors <= _UNLABELED_TOLERANCE).tolist():
            column = self.numeric[position]
            digit_count = len(f"{abs(column[index]):.15g}".replace(".", "").strip("0"))
            is_precise = errors[position] <= _EXACT_TOLERANCE and digit_count >= _MIN_PRECISE_DIGITS
            if _exceeds_terms(column[index], column[:index]):
                match_count += 1
                precise_count += is_precise
            elif is_precise and index >= _MIN_TERM_COUNT and not needs_strong_evidence:
                match_count += 1
        required_count = _get_required_matches(int(np.isfinite(errors).sum()))
        has_strong_evidence = match_count + precise_count >= 2
        return match_count >= required_count and (has_strong_evidence or not needs_strong_evidence)

    def _is_summary(self, index: int, is_complete: bool) -> bool:
        label = self.get_label(index)
        is_charge = not is_complete and _CHARGE_LABEL.match(label)
        if is_charge or _TOTAL_LABEL.search(label) or _AVERAGE_LABEL.match(label):
            earlier_rows = [*self.records, *(row for i, row in self.rows.items() if i < index)]
            return not any(label in row for row in earlier_rows if row != self.rows[index])
        if statistic := self._get_statistic(index):
            return self._match_statistic(index, statistic, min_count=1)
        return not is_complete and not label and self._match_statistic(index, np.mean, min_count=2)

    def _get_statistic(self, index: int) -> Any:
        label = self.get_label(index)
        return next((function for name, function in _STATISTICS.items() if name.match(label)), None)

    def _match_statistic(self, index: int, statistic: Any, min_count: int) -> bool:
        """Return whether every number in the row is `statistic` of the records above it."""
        stop = index
        while stop - 1 in self.rows and self._get_statistic(stop - 1):
            stop -= 1
        filled = [column for column in self.numeric if np.isfinite(column[index])]
        for column in filled:
            terms = column[:stop][np.isfinite(column[:stop])]
            if len(terms) < _MIN_TERM_COUNT:
                return False
            with np.errstate(all="ignore"):
                if not abs(column[index] - statistic(terms)) <= _STATISTIC_TOLERANCE * terms.std():
                    return False
        return len(filled) >= min_count
