"""Near-copies among the ranked columns: two units of one quantity, or two codings of a class."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from tcore.core import Variable, compute_ranks
from tcore.selection._candidates import Candidates
from tcore.utils import BoolArray, FloatArray

MAX_COMPARED_COLUMNS = 50
_MIN_ASSOCIATION = 0.95
_MIN_SHARED_ROWS = 20


def find_near_copies(candidates: Candidates, names: Sequence[Hashable]) -> dict[Hashable, Hashable]:
    """Map each of `names` that nearly repeats an earlier one to the first such column.

    Two numbers are near-copies if |Spearman's ρ| is at least 0.95. With classes, Goodman and
    Kruskal's λ must be that high in both directions.
    """
    names = names[:MAX_COMPARED_COLUMNS]
    if len(names) < 2:
        return {}
    loaded_names, columns, _ = candidates.load(names)
    is_near_copy = _compare_numbers(columns) | _compare_classes(columns)
    originals: list[int] = []
    copies = {}
    for j in map(loaded_names.index, names):
        if matches := [i for i in originals if is_near_copy[i, j]]:
            copies[loaded_names[j]] = loaded_names[matches[0]]
        else:
            originals.append(j)
    return copies


def _compare_numbers(columns: Variable) -> BoolArray:
    """Correlate each column's own ranks over the rows that a pair shares."""
    is_numeric = np.array([levels is None for levels in columns.levels])
    is_present = ~np.isnan(columns.values.T) & is_numeric[:, None]
    ranks = np.zeros(is_present.shape, np.float32)
    for j in np.flatnonzero(is_numeric):
        ranks[j, is_present[j]] = compute_ranks(columns.values[is_present[j], j]) - 0.5
    weights = is_present.astype(np.float32)
    counts, sums = weights @ weights.T, ranks @ weights.T
    with np.errstate(divide="ignore", invalid="ignore"):
        variances = ranks**2 @ weights.T - sums**2 / counts
        correlations = (ranks @ ranks.T - sums * sums.T / counts) / np.sqrt(variances * variances.T)
    return np.asarray((counts >= _MIN_SHARED_ROWS) & (np.abs(correlations) >= _MIN_ASSOCIATION))


def _compare_classes(columns: Variable) -> BoolArray:
    """Compare each categorical column with every column that has about as many values."""
    is_near_copy = np.zeros((columns.column_count,) * 2, bool)
    categorical = [j for j, levels in enumerate(columns.levels) if levels is not None]
    if not categorical:
        return is_near_copy
    values = columns.values.T
    value_counts = np.array([len(np.unique(column)) for column in values])
    for j in categorical:
        is_similar = (value_counts <= 2 * value_counts[j]) & (value_counts[j] <= 2 * value_counts)
        for i in np.flatnonzero(is_similar).tolist():
            if i < j or i not in categorical:
                association = _compute_min_lambda(values[i], values[j])
                is_near_copy[i, j] = is_near_copy[j, i] = association >= _MIN_ASSOCIATION
    return is_near_copy


def _compute_min_lambda(first: FloatArray, second: FloatArray) -> float:
    """The reduction in the errors of predicting one column from the other, whichever is lower."""
    is_shared = ~np.isnan(first) & ~np.isnan(second)
    n = np.count_nonzero(is_shared)
    if n < _MIN_SHARED_ROWS:
        return 0.0
    codes = [pd.factorize(column[is_shared])[0] for column in (first, second)]
    cells, counts = np.unique(codes[0] * n + codes[1], return_counts=True)
    lambdas = []
    for predictor_codes, target_codes in zip(np.divmod(cells, n), codes[::-1], strict=True):
        mode_counts = np.zeros(predictor_codes.max() + 1, np.intp)
        np.maximum.at(mode_counts, predictor_codes, counts)
        modal_count = np.bincount(target_codes).max()
        lambdas.append((mode_counts.sum() - modal_count) / max(n - modal_count, 1))
    return float(min(lambdas))
