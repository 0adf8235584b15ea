"""Forward selection of the few columns that carry what a table tells about its target."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tcore.core import Result, Variable, argsort_rows
from tcore.measures import (
    MIN_CONDITIONAL_ROWS,
    JointTraceEstimator,
    encode_columns,
)
from tcore.selection._candidates import Candidates, prepare_candidates
from tcore.selection._frames import resolve_names
from tcore.selection._search import ColumnSearch
from tcore.trace import TraceOptions
from tcore.utils import (
    DataLike,
    InputError,
    Seed,
    check_integer,
    check_number,
    draw_root_seed,
    format_count,
    format_pvalue,
    get_final_result,
    join_names,
    limit_blas_threads,
    map_parallel,
    track_progress,
)

MAX_SELECTED_COLUMNS = 50
DEFAULT_MAX_COLUMNS = 20
_MIN_ROWS_PER_COLUMN = 10
_MAX_BATCH_CELLS = 1 << 21
# The joint T is estimated on this many rows, where its standard error is below 0.01.
_MAX_TRACE_ROWS = 10_000
_MAX_LISTED_COLUMNS = 3
_NUMBER_WORDS = ("No", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")


@dataclass(frozen=True, eq=False, repr=False)
class SelectionResult(Result):
    """The result of `select_columns`.

    Attributes
    ----------
    target : hashable
        The target's label.
    selected_columns : list
        The selected labels, in order of entry.
    redundant_columns : dict
        For each column that is related to the target but adds nothing, the selected columns that
        account for it, the closest first.
    steps : DataFrame
        One row per selected column: ``column``; ``tc``, the held-out trace correlation of the
        target given the columns so far; its ``gain``; the unadjusted ``pvalue`` at entry, NaN for
        a forced column; and the ``partner`` with which it entered as a pair, if any.
    statistic : float
        The held-out trace correlation given all selected columns.
    pvalue : float
        For the hypothesis that no single column is related to the target, by Bonferroni's rule.
    candidate_count : int
        The number of columns searched.
    set_aside : dict
        The reason for not searching each of the others.
    n : int
        The number of rows used.
    notes : tuple of str
        What was dropped or assumed.
    """

    target: Hashable
    selected_columns: list[Hashable]
    redundant_columns: dict[Hashable, list[Hashable]]
    steps: pd.DataFrame = field(repr=False)
    statistic: float
    pvalue: float
    candidate_count: int
    set_aside: dict[Hashable, str]
    n: int
    notes: tuple[str, ...]

    @property
    def direction(self) -> str:
        """The question, in words."""
        return f"which columns are needed to explain {self.target}"

    def describe(self, get_label: Callable[[str], str] = str) -> str:
        """Return the finding in one sentence. `get_label` turns a column name into its label."""
        count, target = len(self.selected_columns), get_label(str(self.target))
        if count == 0:
            candidates = format_count(self.candidate_count, "column")
            return f"No column tells more about {target} than chance would, out of {candidates}."
        subject = _NUMBER_WORDS[count] if count < len(_NUMBER_WORDS) else str(count)
        subject += " column carries" if count == 1 else " columns carry"
        table = f"these {self.candidate_count:,} tell" if self.candidate_count > 1 else "is known"
        names = [get_label(str(name)) for name in self.selected_columns]
        listing = f": {join_names(names)}" if count <= _MAX_LISTED_COLUMNS else ""
        return f"{subject} what {table} about {target}{listing}."

    def format_steps(self, get_label: Callable[[str], str] = str) -> pd.DataFrame:
        """Return `steps` as text, with the headings that pages, reports and commands show."""

        def format_entry(pvalue: float, partner: Hashable) -> str:
            if np.isnan(pvalue):
                return "forced in"
            return format_pvalue(pvalue) + ("" if partner is None else " (as a pair)")

        steps = self.steps
        return pd.DataFrame(
            {
                "Column": [get_label(str(name)) for name in steps["column"]],
                "Joint T": [f"{value:z.3f}" for value in steps["tc"]],
                "Gain": [f"{value:+z.3f}" for value in steps["gain"]],
                "p-value": list(map(format_entry, steps["pvalue"], steps["partner"], strict=True)),
            }
        )

    def summarize(self) -> dict[str, str]:
        """Return the labelled, formatted values that notebooks show."""
        return {
            "Selected": ", ".join(map(str, self.selected_columns)) or "none",
            "Joint held-out T": f"{self.statistic:z.4f}",
            "Redundant": ", ".join(map(str, self.redundant_columns)) or "none",
            "Columns searched": f"{self.candidate_count:,}",
            "Rows": f"{self.n:,}",
        }

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as plain values."""
        return super().to_dict() | {"steps": self.steps.to_dict("records")}


class SelectionProgress(NamedTuple):
    """The state of a search. `total` is an estimate, and `result` is None until the end."""

    completed: int
    total: int
    selected_columns: list[Hashable]
    result: SelectionResult | None = None


@limit_blas_threads()
def select_columns(
    frame: DataLike,
    target: DataLike,
    alpha: float = 0.05,
    *,
    columns: Iterable[Hashable] | None = None,
    include: Iterable[Hashable] = (),
    exclude: Iterable[Hashable] = (),
    keep: Iterable[Hashable] = (),
    categorical: Iterable[Hashable] = (),
    groups: Hashable = "auto",
    time: Hashable = "auto",
    max_columns: int = DEFAULT_MAX_COLUMNS,
    rng: Seed = 0,
    progress: bool = False,
) -> SelectionResult:
    """Select the few columns that carry what a table tells about a target.

    Each step adds the column that adds most to those before it, or a pair that matters only
    together, until none is significant. Columns that have become redundant are then dropped.

    Parameters
    ----------
    frame : DataFrame, Table or 2-D array
        The table. A missing value in a candidate counts as a value, and drops no row.
    target : hashable or array-like
        A column name, or one value per row.
    alpha : float
        The probability of adding any useless column at a step.
    columns : iterable of hashable, optional
        The candidates. By default, every other column.
    include, exclude : iterable of hashable
        Columns to force in, and to leave out.
    keep : iterable of hashable
        Columns to search even if they look like IDs, free text or copies of the target.
    categorical : iterable of hashable
        Columns whose values are unordered classes.
    groups, time : hashable, "auto" or None
        The columns that hold each row's subject and time.
    max_columns : int
        The most columns to select, up to 50.
    rng : int or Generator
        The seed of the folds and of any resampling.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    SelectionResult

    Examples
    --------
    >>> a, b, c, noise = np.random.default_rng(0).normal(size=(4, 500))
    >>> frame = pd.DataFrame({"a": a, "b": b, "c": c, "near_a": a + 0.3 * noise})
    >>> result = select_columns(frame, 2 * a + np.abs(b))
    >>> result.selected_columns, result.redundant_columns
    (['a', 'b'], {'near_a': ['a']})
    """
    candidates = prepare_candidates(
        frame, target, columns=columns, keep=keep, categorical=categorical, groups=groups, time=time
    )
    states = track_progress(
        iterate_selection(
            candidates, alpha, include=include, exclude=exclude, max_columns=max_columns, rng=rng
        ),
        lambda state: (state.completed, state.total),
        description="Selecting",
        enabled=progress,
    )
    with limit_blas_threads():
        result = get_final_result(states).result
    assert result is not None
    return result


def iterate_selection(
    candidates: Candidates,
    alpha: float = 0.05,
    *,
    include: Iterable[Hashable] = (),
    exclude: Iterable[Hashable] = (),
    max_columns: int = DEFAULT_MAX_COLUMNS,
    rng: Seed = 0,
) -> Iterator[SelectionProgress]:
    """Yield the state of `select_columns` after each step. The last state holds the result."""
    alpha = check_number("alpha", alpha, 0, 1, inclusive=False)
    include, exclude = (resolve_names(candidates.frame, names) for names in (include, exclude))
    max_count = _check_sizes(candidates, include, exclude, max_columns)
    names, variables, set_aside = _load_columns(candidates, include, exclude)
    seed = draw_root_seed(rng)
    target, groups, time = candidates.target, candidates.groups, candidates.time
    # Candidates are sorted by target, groups and time. This breaks the remaining ties by content.
    keys = (target, groups, time, *variables)
    order = argsort_rows(*(variable.values for variable in keys if variable is not None))
    search = ColumnSearch(
        encode_columns(target)[0],
        list(map_parallel(lambda column: encode_columns(column.take(order))[0], variables)),
        (groups, time),
        forced=[names.index(name) for name in include],
        alpha=alpha,
        max_count=max_count,
        seed=seed,
    )
    completed = 0
    for completed, _ in enumerate(search.iterate_steps(), 1):
        total = max(2 * len(search.steps), completed) + 2
        yield SelectionProgress(completed, total, [names[j] for j in search.selected])
    redundant = {names[j]: [names[k] for k in by] for j, by in search.iterate_redundant_columns()}
    selected = [names[j] for j in search.selected]
    yield SelectionProgress(completed + 1, completed + 2, selected)

    columns = [variables[j].take(order) for j in search.selected]
    statistics = _estimate_path(candidates, columns, seed)
    steps = pd.DataFrame(
        {
            "column": pd.Series(selected, dtype=object),
            "tc": np.array(statistics, float),
            "gain": np.diff(statistics, prepend=0.0),
            "pvalue": np.array([step.pvalue for step in search.steps], float),
            "partner": pd.Series(
                [names[s.partner] if s.partner in search.selected else None for s in search.steps],
                dtype=object,
            ),
        }
    )
    notes = [*candidates.notes, *search.notes]
    if len(selected) == max_count < len(names):
        notes.append(f"The search stopped at its limit of {format_count(max_count, 'column')}.")
    result = SelectionResult(
        target=candidates.target_name,
        selected_columns=selected,
        redundant_columns=redundant,
        steps=steps,
        statistic=statistics[-1] if statistics else 0.0,
        pvalue=search.adjusted_pvalue,
        candidate_count=len(names),
        set_aside=set_aside,
        n=len(target),
        notes=tuple(notes),
    )
    yield SelectionProgress(completed + 2, completed + 2, selected, result)


def _check_sizes(
    candidates: Candidates, include: list[Hashable], exclude: list[Hashable], max_columns: int
) -> int:
    """Return the most columns that may be selected."""
    max_columns = check_integer("max_columns", max_columns, 1, MAX_SELECTED_COLUMNS)
    n = len(candidates.target)
    if n < MIN_CONDITIONAL_ROWS:
        raise InputError(f"Selection needs at least {MIN_CONDITIONAL_ROWS} usable rows, not {n}.")
    for name in include:
        if name in exclude or name == candidates.target_name:
            role = "excluded" if name in exclude else "the target"
            raise InputError(f"include must not hold {name!r}, which is {role}.")
    max_count = min(max_columns, n // _MIN_ROWS_PER_COLUMN)
    if len(include) > max_count:
        raise InputError(
            f"include holds {len(include)} columns, but max_columns={max_columns} and {n:,} rows "
            f"allow at most {max_count}."
        )
    return max_count


def _load_columns(
    candidates: Candidates, include: list[Hashable], exclude: list[Hashable]
) -> tuple[list[Hashable], list[Variable], dict[Hashable, str]]:
    """Return the usable labels in table order, their columns, and the reason for each other."""
    set_aside: dict[Hashable, str] = dict.fromkeys(exclude, "It was excluded.")
    groups_column = candidates.structure.groups_column
    if groups_column in candidates.names and groups_column not in (*include, *candidates.keep):
        # It would account for every attribute of the groups.
        set_aside.setdefault(groups_column, "It identifies the groups.")
    requested = [
        name for name in dict.fromkeys([*candidates.names, *include]) if name not in set_aside
    ]
    loader = replace(candidates, keep=candidates.keep.union(include))
    columns: dict[Hashable, Variable] = {}
    for batch in batched(requested, max(1, _MAX_BATCH_CELLS // len(candidates.rows)), strict=False):
        names, variable, excluded = loader.load(batch)
        columns |= zip(names, variable.split(), strict=True)
        set_aside |= excluded
    for name in include:
        if name not in columns:
            raise InputError(f"include holds {name!r}, which cannot be used. {set_aside[name]}")
    names = [name for name in requested if name in columns]
    if not names:
        reasons = " ".join(f"{name}: {reason}" for name, reason in list(set_aside.items())[:3])
        raise InputError(f"No usable column is left to select from. {reasons}")
    return names, [columns[name] for name in names], set_aside


def _estimate_path(candidates: Candidates, columns: Sequence[Variable], seed: int) -> list[float]:
    """Return the held-out T of the target given the first 1, 2, … of `columns`."""
    if not columns:
        return []
    options, n = TraceOptions(standardize=True, rng=seed), len(candidates.target)
    rows = np.arange(0, n, -(-n // _MAX_TRACE_ROWS))
    joined = Variable.concatenate(columns).take(rows)
    estimator = JointTraceEstimator(candidates.target, candidates.groups, candidates.time, options)
    estimator = estimator.take(rows).exclude_structure(joined)
    prefixes = (joined.select(range(count + 1)) for count in range(len(columns)))
    return [estimate.statistic for estimate in map_parallel(estimator.estimate, prefixes)]
