"""The forward and backward search behind `select_columns`, on encoded columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from tcore.core import Variable
from tcore.measures import ConditionalScores, ConditionalScreen, EncodedColumn, screen_pairs
from tcore.utils import IntArray

# The fraction of the level that is spent on pairs.
_PAIR_LEVEL_FRACTION = 0.2
_MAX_PAIRED_COLUMNS = 300
# In a longer table, a test first uses this many rows, and all of them only if that is not enough.
_SCREENING_ROWS = 10_000
# A column that explains this fraction of another's variance may stand in for it.
_MIN_SUBSTITUTE_FRACTION = 0.3
_MAX_ACCOUNTING_COLUMNS = 3
_ACCOUNTED_PVALUE = 0.01


@dataclass(frozen=True)
class Step:
    """A column's entry. A forced column has no `pvalue`, and one of a pair has a `partner`."""

    index: int
    pvalue: float = np.nan
    partner: int | None = None


class _RowSubset:
    """The columns on some of the rows, with a cache of the screens built on them."""

    def __init__(
        self,
        target: EncodedColumn,
        columns: Sequence[EncodedColumn],
        structure: tuple[Variable | None, Variable | None],
        seed: int,
        rows: IntArray | None = None,
    ) -> None:
        if rows is not None:
            target, columns = target.take(rows), [column.take(rows) for column in columns]
            groups, time = (None if each is None else each.take(rows) for each in structure)
            structure = groups, time
        self.columns = columns

        # A screen holds about 1 kB per row.
        @lru_cache(maxsize=1 if len(target) > _SCREENING_ROWS else 16)
        def get_screen(conditioning: tuple[int, ...]) -> ConditionalScreen:
            return ConditionalScreen(target, [columns[j] for j in conditioning], *structure, seed)

        self.get_screen = get_screen

    def score(
        self, indices: Sequence[int], conditioning: Sequence[int], max_pvalue: float = 1.0
    ) -> ConditionalScores:
        columns = [self.columns[j] for j in indices]
        return self.get_screen(tuple(conditioning)).score_columns(columns, max_pvalue)


class ColumnSearch:
    """Finds a set of columns given which no other column is significant, by Bonferroni's rule."""

    def __init__(
        self,
        target: EncodedColumn,
        columns: Sequence[EncodedColumn],
        structure: tuple[Variable | None, Variable | None],
        *,
        forced: Sequence[int],
        alpha: float,
        max_count: int,
        seed: int,
    ) -> None:
        self._subsets = [_RowSubset(target, columns, structure, seed)]
        if len(target) > 2 * _SCREENING_ROWS:
            rows = np.sort(np.random.default_rng(seed).choice(len(target), _SCREENING_ROWS, False))
            self._subsets.insert(0, _RowSubset(target, columns, structure, seed, rows))
        self._column_count, self._alpha, self._max_count = len(columns), alpha, max_count
        self._threshold = (1 - _PAIR_LEVEL_FRACTION) * alpha / len(columns)
        self.steps = [Step(index) for index in forced]
        self._forced = frozenset(forced)
        self._marginal = self._subsets[0].score(range(len(columns)), ())
        self._related = set(np.flatnonzero(self._marginal.pvalues <= self._threshold).tolist())

    @property
    def selected(self) -> list[int]:
        return [step.index for step in self.steps]

    @property
    def adjusted_pvalue(self) -> float:
        """The p-value for the hypothesis that no single column is related to the target."""
        return min(float(self._marginal.pvalues.min()) * self._column_count, 1.0)

    @property
    def notes(self) -> tuple[str, ...]:
        return self._subsets[0].get_screen(()).test.notes

    def iterate_steps(self) -> Iterator[None]:
        """Add columns until none is significant, then drop or replace some. Yield after each."""
        while len(self.steps) < self._max_count and (steps := self._find_next_steps()):
            self.steps += steps
            self._related.update(self.selected)
            yield
        while weakest := self._find_weakest_step():
            self.steps.remove(weakest)
            yield
        for step in self._get_free_steps():
            if substitute := self._find_better_substitute(step.index):
                self.steps[self.steps.index(step)] = substitute
            yield

    def iterate_redundant_columns(self) -> Iterator[tuple[int, list[int]]]:
        """Yield each related but unselected column, with the selected ones that account for it."""
        subset, selected = self._subsets[0], self.selected
        indices = sorted(
            self._related.difference(selected), key=lambda j: -self._marginal.zscores[j]
        )
        if not (indices and selected):
            return
        pvalues, _, fractions = np.transpose(
            [subset.score(indices, [j]) for j in selected], (1, 2, 0)
        )
        for index, single_pvalues, row in zip(indices, pvalues, fractions, strict=True):
            by_closeness = np.argsort(-row, stable=True)
            if single_pvalues[by_closeness[0]] > _ACCOUNTED_PVALUE:
                yield index, [selected[by_closeness[0]]]
                continue
            closest = [selected[k] for k in by_closeness]
            sufficient_counts = (
                count
                for count in range(2, min(_MAX_ACCOUNTING_COLUMNS + 1, len(selected)))
                if subset.score([index], sorted(closest[:count])).pvalues[0] > _ACCOUNTED_PVALUE
            )
            yield index, closest[: next(sufficient_counts, None)]

    def _find_next_steps(self) -> list[Step]:
        selected = self.selected
        remaining = [j for j in range(self._column_count) if j not in selected]
        if not remaining:
            return []
        for subset in self._subsets:
            is_first_test = not selected and subset is self._subsets[0]
            scores = (
                self._marginal
                if is_first_test
                else subset.score(remaining, selected, self._threshold)
            )
            if step := self._choose_best(remaining, scores):
                return [step]
        if len(remaining) < 2 or len(selected) + 2 > self._max_count:
            return []
        leading = np.argsort(-scores.zscores, stable=True)[:_MAX_PAIRED_COLUMNS]
        return self._find_pair([remaining[k] for k in leading])

    def _choose_best(self, indices: Sequence[int], scores: ConditionalScores) -> Step | None:
        """Return the strongest significant column. Tiny p-values are too noisy to order them."""
        is_significant = scores.pvalues <= self._threshold
        best = int(np.where(is_significant, scores.zscores, -np.inf).argmax())
        return Step(indices[best], float(scores.pvalues[best])) if is_significant.any() else None

    def _find_pair(self, indices: list[int]) -> list[Step]:
        subset = self._subsets[0]
        screen = subset.get_screen(tuple(self.selected))
        pair = screen_pairs(screen.test, [subset.columns[j] for j in indices])
        if pair.adjusted_pvalue > _PAIR_LEVEL_FRACTION * self._alpha:
            return []
        first, second = indices[pair.first], indices[pair.second]
        return [Step(first, pair.pvalue, second), Step(second, pair.pvalue, first)]

    def _get_free_steps(self) -> list[Step]:
        return [step for step in self.steps if step.index not in self._forced]

    def _test_given_others(self, index: int, replaced_index: int) -> float:
        """Return the p-value of column `index`, given the selected ones but `replaced_index`."""
        others = [j for j in self.selected if j != replaced_index]
        for subset in self._subsets:
            if (pvalue := float(subset.score([index], others).pvalues[0])) <= self._threshold:
                break
        return pvalue

    def _find_weakest_step(self) -> Step | None:
        """Return the column that adds least to the others, if it is no longer significant."""
        # Two columns that passed the stricter test for pairs stay together.
        steps = [step for step in self._get_free_steps() if step.partner not in self.selected]
        pvalues = [self._test_given_others(step.index, step.index) for step in steps]
        return steps[np.argmax(pvalues)] if max(pvalues, default=0) > self._threshold else None

    def _find_better_substitute(self, index: int) -> Step | None:
        """Return the closest unselected column, if it adds more to `index` than vice versa."""
        subset, unselected = self._subsets[0], sorted(self._related.difference(self.selected))
        if not unselected:
            return None
        fractions = subset.score(unselected, [index]).explained_fractions
        if fractions.max() < _MIN_SUBSTITUTE_FRACTION:
            return None
        closest = unselected[fractions.argmax()]
        added_pvalue = subset.score([closest], self.selected).pvalues[0]
        replaced = [closest if j == index else j for j in self.selected]
        if added_pvalue > _ACCOUNTED_PVALUE or added_pvalue > subset.score([index], replaced)[0][0]:
            return None
        pvalue = self._test_given_others(closest, index)
        return Step(closest, pvalue) if pvalue <= self._threshold else None
