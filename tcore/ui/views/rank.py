"""The Rank columns page's computations: the ranking, its plots and the heat map of all pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from tcore.plotting.ranking import build_fit_chart
from tcore.plotting.relation import build_relation_chart
from tcore.plotting.report import Report
from tcore.plotting.theme import Chart
from tcore.selection import (
    MAX_PAIRED_COLUMNS,
    Candidates,
    Ranking,
    create_options,
    iterate_pairs,
    iterate_rankings,
    prepare_candidates,
)
from tcore.trace import KERNELS, TraceOptions
from tcore.ui import snippets
from tcore.ui.cache import cache_result
from tcore.ui.data_source import DataSelection, Setup
from tcore.ui.jobs import cache_job
from tcore.ui.views.ace import AceSetup, compute_ace_result

# The heat map has up to 2,450 cells, so each gets a bounded number of rows.
_MAX_PAIRED_ROWS = 20_000
_MAX_PAIRED_ROWS_WITH_GAMMA = 1_000


@dataclass(frozen=True)
class RankSetup(Setup):
    """A selection with the page's settings. With `keeps_all`, IDs and copies are ranked too."""

    slices: int | None
    kernel: str
    seed: int
    keeps_all: bool

    @property
    def options(self) -> TraceOptions:
        return create_options(**self._keywords)

    @property
    def max_paired_rows(self) -> int:
        return _MAX_PAIRED_ROWS_WITH_GAMMA if KERNELS[self.kernel].has_gamma else _MAX_PAIRED_ROWS

    @property
    def snippet(self) -> str:
        source = self.source
        arguments = ["table", repr(source.target_name)]
        arguments += ["keep=table.frame.columns"] if self.keeps_all else []
        arguments += (
            [f"covariates={list(source.covariate_names)}"] if source.covariate_names else []
        )
        keywords = source.structure_names | self._keywords
        return snippets.join_lines(
            source.data_source.code,
            "",
            f"ranking = {snippets.format_call('tcore.rank_columns', *arguments, **keywords)}",
            "print(ranking.to_string(), ranking.attrs)",
        )

    def format_pairs_snippet(self, ranking: Ranking) -> str:
        keywords = self.source.structure_names | self._keywords | {"max_rows": self.max_paired_rows}
        if ranking.class_codes:
            keywords["categorical"] = list(ranking.class_codes)
        best_names = f"*ranking['column'][:{MAX_PAIRED_COLUMNS - 1}]"
        return snippets.join_lines(
            self.snippet,
            "",
            f"columns = [{self.source.target_name!r}, {best_names}]",
            f"pairs = {snippets.format_call('tcore.all_pairs', 'table', 'columns', **keywords)}",
            "print(pairs.to_string())",
        )

    @property
    def _keywords(self) -> dict[str, Any]:
        return {
            "slices": self.slices,
            "kernel": self.kernel,
            "standardize": self.source.standardize,
            "rng": self.seed,
        }


@cache_job
def get_ranking_job(setup: RankSetup) -> Iterator[Ranking]:
    return iterate_rankings(_prepare_candidates(setup), setup.options, workers=1)


@cache_job
def get_pairs_job(setup: RankSetup, ranking: Ranking) -> Iterator[pd.DataFrame]:
    """All pairs among the target and the best columns of `ranking`."""
    return iterate_pairs(
        setup.source.frame,
        [ranking.target, *ranking.table["column"][: MAX_PAIRED_COLUMNS - 1]],
        setup.options,
        categorical=ranking.class_codes,
        max_rows=setup.max_paired_rows,
        workers=1,
        **setup.source.structure_names,
    )


def create_report(setup: RankSetup, ranking: Ranking, kappa: float) -> Report:
    data_source = setup.source.data_source
    return Report(
        ranking,
        _prepare_candidates(setup),
        data_source.title,
        data_source.table.notes,
        kappa,
        data_source.get_label,
    )


def select_predictors(
    source: DataSelection, names: Sequence[str], ranking: Ranking
) -> DataSelection:
    """Return `source` with `names` and its covariates as predictors, typed as they were ranked."""
    data_source, table = source.data_source, source.data_source.table
    if codes := tuple(name for name in names if name in ranking.class_codes):
        conversions = (f"table.frame[{n!r}] = table.frame[{n!r}].astype('category')" for n in codes)
        data_source = replace(
            data_source,
            key=(data_source.key, codes),
            table=replace(table, frame=table.frame.astype(dict.fromkeys(codes, "category"))),
            code=snippets.join_lines(data_source.code, *conversions),
        )
    return replace(
        source,
        data_source=data_source,
        predictor_names=(*names, *source.covariate_names),
        covariate_names=(),
    )


@cache_result
def get_relation_chart(source: DataSelection) -> Chart:
    predictor, target = source.frame[source.predictor_names[0]], source.frame[source.target_name]
    return build_relation_chart(predictor, target, source.data_source.get_label)


@cache_result
def get_fit_chart(setup: AceSetup) -> Chart:
    return build_fit_chart(compute_ace_result(setup), setup.source.data_source.get_label)


@cache_result
def _prepare_candidates(setup: RankSetup) -> Candidates:
    source = setup.source
    return prepare_candidates(
        source.data_source.table,
        source.target_name,
        keep=source.frame.columns if setup.keeps_all else (),
        covariates=source.covariate_names,
        **source.structure_names,
    )
