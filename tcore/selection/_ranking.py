"""Ranking the columns of a table by T(target | column)."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import batched
from numbers import Integral

import numpy as np
import pandas as pd

from tcore.core import Variable
from tcore.data import ColumnType
from tcore.resampling import DEFAULT_STOP_AFTER, MAX_RESAMPLES
from tcore.selection._candidates import Candidates, prepare_candidates
from tcore.selection._redundancy import find_near_copies
from tcore.selection._result import MAX_PARTIAL_STATISTICS, Ranking
from tcore.selection._scoring import ColumnScorer, get_batch_size
from tcore.trace import TraceOptions
from tcore.utils import (
    DataLike,
    Seed,
    Workers,
    draw_root_seed,
    get_final_result,
    limit_blas_threads,
    map_parallel,
    track_progress,
)

# Adjustment multiplies the k smallest of m p-values by m / k. With 200 m / k resamples each, those
# k can reach an adjusted 0.005, at a total cost that is linear in m.
_RESAMPLES_PER_COLUMN = 200
_INITIAL_RESAMPLES_IF_WIDE = 999


@limit_blas_threads()
def rank_columns(
    frame: DataLike,
    target: DataLike,
    *,
    columns: Iterable[Hashable] | None = None,
    keep: Iterable[Hashable] = (),
    categorical: Iterable[Hashable] = (),
    covariates: Iterable[Hashable] = (),
    groups: Hashable = "auto",
    time: Hashable = "auto",
    slices: int | None = None,
    kernel: str = "linear",
    standardize: bool = True,
    rng: Seed = 0,
    workers: Workers = -1,
    progress: bool = False,
) -> pd.DataFrame:
    """Score each column by how far the target is a function of it, best first.

    Each score is the trace correlation of the target and one column, on the rows where both are
    present. IDs, constants, free text and copies of the target are set aside.

    Parameters
    ----------
    frame : DataFrame, polars or Arrow table, ndarray or Table
        Columns of numbers, dates or classes.
    target : column name, Series or array
        What to explain. A Series is aligned with `frame` by its index.
    columns : list of column names, optional
        The columns to rank; by default, all but the target and the covariates.
    keep : list of column names
        Columns to rank even if they look like an ID, free text or a copy of the target.
    categorical : list of column names
        Columns, which may include the target, to treat as unordered classes.
    covariates : list of column names
        Columns to allow for. `tc` and `pvalue` then say what each column adds to them.
    groups, time : column name, "auto" or None
        The column that identifies repeated subjects, and the one that orders a time series.
        "auto" detects it, and None declares that there is none.
    slices, kernel, standardize, rng
        As for `trace_correlation`.
    workers : int or callable
        A number of threads (-1 for every core), or a callable like `map`.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    DataFrame
        One row per column, the significant ones first: `tc` and its 95% interval from `low` to
        `high`; the multiscale `pvalue`, and its `pvalue_adjusted`; the held-out `r2`; the
        `direction` of the effect; `pearson` and `spearman`; and `near_copy_of`. `attrs` holds
        `set_aside`, `informative_missing`, `groups`, `time` and `notes`.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 200)
    >>> frame = pd.DataFrame({"y": x**2, "x": x, "row": range(200)})
    >>> ranking = rank_columns(frame, "y")
    >>> ranking[["column", "tc", "direction"]].round(1).values.tolist()
    [['x', 0.9, 'U-shaped']]
    >>> ranking.attrs["set_aside"]
    {'row': 'It is an ID: it numbers the rows from 0 to 199.'}
    """
    options = create_options(slices, kernel, standardize, rng)
    candidates = prepare_candidates(
        frame,
        target,
        columns=columns,
        keep=keep,
        categorical=categorical,
        covariates=covariates,
        groups=groups,
        time=time,
    )
    return compute_ranking(candidates, options, workers=workers, progress=progress).to_frame()


def create_options(slices: int | None, kernel: str, standardize: bool, rng: Seed) -> TraceOptions:
    """Return options with an integer seed, so that every column gets the same random stream."""
    drawn_seed = draw_root_seed(rng)
    seed = int(rng) if isinstance(rng, Integral) else drawn_seed
    return TraceOptions(slices=slices, kernel=kernel, standardize=standardize, rng=seed)


def compute_ranking(
    candidates: Candidates, options: TraceOptions, *, workers: Workers = -1, progress: bool = False
) -> Ranking:
    """Run `iterate_rankings` to its end."""
    rankings = track_progress(
        iterate_rankings(candidates, options, workers=workers),
        lambda ranking: (ranking.completed, ranking.total),
        description="Ranking",
        enabled=progress,
    )
    return get_final_result(rankings)


def iterate_rankings(
    candidates: Candidates, options: TraceOptions, *, workers: Workers = -1
) -> Iterator[Ranking]:
    """Yield the ranking so far after each batch. Only the last has `completed` equal to `total`."""
    total = len(candidates.names)
    if _RESAMPLES_PER_COLUMN * total > options.n_resamples:
        options = replace(options, n_resamples=_INITIAL_RESAMPLES_IF_WIDE)
    scorer, is_conditional = ColumnScorer(candidates, options), bool(candidates.covariate_names)
    null_notes = scorer.partial_screen.notes if is_conditional else scorer.scheme.notes
    ranking = Ranking(
        target=candidates.target_name,
        n=len(candidates.rows),
        input_row_count=len(candidates.frame),
        options=options,
        total=total,
        covariates=candidates.covariate_names,
        groups_column=candidates.structure.groups_column,
        time_column=candidates.structure.time_column,
        input_notes=(*candidates.notes, *null_notes),
        rate_label=_get_rate_label(candidates.target),
    )
    batch_size = get_batch_size(ranking.n, total, options)
    batches = list(batched(candidates.names, batch_size, strict=False))
    results = map_parallel(scorer, batches, workers if len(batches) > 1 else 1)
    for batch, scores in zip(batches, results, strict=True):
        ranking = replace(
            ranking,
            records=np.concatenate([ranking.records, scores.records]),
            missing_records=np.concatenate([ranking.missing_records, scores.missing_records]),
            set_aside={**ranking.set_aside, **scores.excluded},
            completed=min(ranking.completed + len(batch), total - 1),
        )
        yield ranking
    complete_records = _estimate_partial_statistics if is_conditional else _refine_pvalues
    for records in complete_records(ranking.records, scorer, workers):
        ranking = replace(ranking, records=records)
        yield ranking
    class_names = ranking.records["column"][ranking.records["type"] == ColumnType.CATEGORY]
    yield replace(
        ranking,
        structure_pvalues=scorer.test_given_structure(ranking.significant_columns),
        structure_names=tuple(variable.name for variable in candidates.structure_variables),
        near_copies=find_near_copies(candidates, ranking.significant_columns),
        class_codes=tuple(n for n in class_names if candidates.frame[n].dtype.kind in "iuf"),
        completed=total,
    )


def _refine_pvalues(
    records: np.ndarray, scorer: ColumnScorer, workers: Workers
) -> Iterator[np.ndarray]:
    """Score again, with enough resamples for the adjustment, the columns that used all theirs."""
    pvalues, resolution = records["pvalue_tc"], 1 / (scorer.options.n_resamples + 1)
    smallest_count = max(int(np.sum(pvalues <= resolution)), 1)
    n_resamples = min(_RESAMPLES_PER_COLUMN * len(records) // smallest_count, MAX_RESAMPLES)
    # Under a time scheme, the far tail is extrapolated from a fixed number of surrogates.
    if n_resamples <= scorer.options.n_resamples or scorer.scheme.name == "time":
        return
    is_coarse = pvalues <= DEFAULT_STOP_AFTER * resolution
    is_unresolved = records["pvalue"] > 1 / (n_resamples + 1)
    indices = np.flatnonzero(records["permuted"] & is_coarse & is_unresolved)
    scorer = replace(scorer, options=replace(scorer.options, n_resamples=n_resamples))
    results = map_parallel(scorer, ([name] for name in records["column"][indices]), workers)
    for index, scores in zip(indices, results, strict=True):
        records = records.copy()
        records[index] = scores.records[0]
        yield records


def _estimate_partial_statistics(
    records: np.ndarray, scorer: ColumnScorer, workers: Workers
) -> Iterator[np.ndarray]:
    """Fill in the partial trace correlations, which take a fit each, for the smallest p-values."""
    names = np.array(list(map(str, records["column"])), str)
    indices = np.lexsort((names, records["pvalue"]))[:MAX_PARTIAL_STATISTICS]
    results = map_parallel(scorer.estimate_partial_statistic, records["column"][indices], workers)
    for index, estimate in zip(indices, results, strict=True):
        records = records.copy()
        records["statistic"][index], records["stderr"][index] = estimate
        yield records


def _get_rate_label(target: Variable) -> str | None:
    """The higher value of a sorted target with two values, or None for any other target."""
    values = target.values[:, 0]
    if target.dates or ((values != values[0]) & (values != values[-1])).any():
        return None
    levels = target.levels[0] if target.is_categorical else target.ordinal_levels.get(target.name)
    return f"{values[-1]:g}" if levels is None else str(levels[int(values[-1])])
