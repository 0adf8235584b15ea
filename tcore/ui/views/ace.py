"""The cached ACE results and charts of a data selection."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from tcore.ace import DEFAULT_KAPPA, AceResult, Constraint, Transformations, maximal_correlation
from tcore.data import export_csv
from tcore.plotting import ace as plotting
from tcore.plotting.theme import Chart
from tcore.plotting.transformations import build_transformations_chart
from tcore.trace import trace_correlation
from tcore.ui import snippets
from tcore.ui.cache import WorkerFunction, cache_result
from tcore.ui.data_source import DataSelection, Setup
from tcore.ui.settings import KAPPA_STEP

ALGORITHM_NAMES = {
    "exact": "Exact solver",
    "free": "Free ACE",
    "alternating": "Paper's Algorithms 1 and 2",
    "regularized": "Paper's Algorithm 3",
    "avas": "AVAS",
}

_SLIDER_KAPPAS = np.arange(0, 1.001, KAPPA_STEP).round(2).tolist()
_MAX_TRACE_ROWS = 2_000


@dataclass(frozen=True)
class AceSetup(Setup):
    """A selection with the arguments of `maximal_correlation`. `kappa` is None for free ACE."""

    kappa: float | None
    algorithm: str
    seed: int
    constraints: tuple[tuple[str, Constraint], ...] = ()
    interactions: str | tuple[tuple[str, str], ...] = ()
    weight_name: str | None = None

    @property
    def base(self) -> AceSetup:
        """The setup whose pass over the rows every other κ and algorithm reuses."""
        return replace(self, kappa=DEFAULT_KAPPA, algorithm="exact")

    @property
    def affinity(self) -> int:
        return hash(self.base)

    @property
    def snippet(self) -> str:
        arguments = ["predictors", "target", *self.source.structure_arguments]
        if self.weight_name is not None:
            arguments.append(f"sample_weight=table.frame[{self.weight_name!r}]")
        options: dict[str, object] = {"kappa": self.kappa, "algorithm": self.algorithm}
        if self.constraints:
            options["constraints"] = dict(self.constraints)
        if pairs := self.interactions:
            options["interactions"] = pairs if isinstance(pairs, str) else list(pairs)
        call = snippets.format_call(
            "tcore.maximal_correlation", *arguments, **options, rng=self.seed
        )
        return snippets.join_lines(
            self.source.code,
            "",
            f"result = {call}",
            "print(result.correlation, result.cv_correlation, result.pvalue)",
            "f, g = result.f(predictors), result.g(target)",
        )

    def select_algorithm(self, choice: str, kappa: float) -> AceSetup:
        """Return the setup for a key of `ALGORITHM_NAMES`, with `kappa` if it takes one."""
        if choice == "free":
            return replace(self, kappa=None, algorithm="exact")
        takes_kappa = choice in ("exact", "regularized")
        return replace(self, kappa=kappa if takes_kappa else 0.0, algorithm=choice)


class FitSummary(NamedTuple):
    """The figures of an `AceResult` that need resampling."""

    cv_correlation: float
    cv_accuracy: float | None
    cv_rows: int
    pvalue: float


@cache_result
def compute_ace_result(setup: AceSetup) -> AceResult:
    if setup != setup.base:
        return compute_ace_result(setup.base).at(setup.kappa, algorithm=setup.algorithm)
    source = setup.source
    return maximal_correlation(
        source.predictors,
        source.target,
        constraints=dict(setup.constraints),
        interactions=setup.interactions,
        sample_weight=None if setup.weight_name is None else source.frame[setup.weight_name],
        groups=source.groups,
        time=source.time,
        rng=setup.seed,
    )


@WorkerFunction
def summarize_fit(setup: AceSetup) -> FitSummary:
    result = compute_ace_result(setup)
    return FitSummary(result.cv_correlation, result.cv_accuracy, result.cv_rows, result.pvalue)


@cache_result
def compute_kappa_frames(base: AceSetup) -> Mapping[float, Transformations]:
    result = compute_ace_result(base)
    return {kappa: result.at(kappa).curves() for kappa in _SLIDER_KAPPAS}


@WorkerFunction
def get_curves_view(setup: AceSetup, is_complete: bool) -> tuple[Chart, str]:
    """Return the chart of g and the f, and their familiar forms.

    The complete chart has bands, and frames for dragging κ.
    """
    result = compute_ace_result(setup)
    has_frames = is_complete and result.algorithm == "exact" and result.kappa is not None
    chart = build_transformations_chart(
        result,
        with_bands=is_complete,
        kappa_frames=compute_kappa_frames(setup.base) if has_frames else None,
        label=setup.source.data_source.get_label,
    )
    return chart, " ".join(result.suggest_forms()["description"]) if is_complete else ""


@cache_result
def get_path_chart(setup: AceSetup, choice: str) -> Chart:
    return plotting.build_path_chart(compute_ace_result(setup), ALGORITHM_NAMES[choice])


@WorkerFunction
def get_algorithm_charts(base: AceSetup, kappa: float) -> tuple[Chart, Chart]:
    results = {
        name: compute_ace_result(base.select_algorithm(choice, kappa))
        for choice, name in ALGORITHM_NAMES.items()
    }
    shapes = plotting.build_algorithm_shapes_chart(results, base.source.target_label)
    return plotting.build_algorithms_chart(results), shapes


def prefetch_summary(setup: AceSetup, *, with_interactions: bool) -> None:
    summarize_fit.prefetch(setup)
    if with_interactions:
        _search_interactions.prefetch(setup.base)


def find_missed_interaction(setup: AceSetup) -> tuple[tuple[str, ...], float] | None:
    """Return a pair whose interaction the fit misses, and the target's trace correlation on it."""
    # Most data have none, and then a change of κ does not repeat the search.
    return _search_interactions(setup.base) and _search_interactions(setup)


@WorkerFunction
def _search_interactions(setup: AceSetup) -> tuple[tuple[str, ...], float] | None:
    result = compute_ace_result(setup)
    if (pair := result.suggest_interaction()) is None:
        return None
    predictors, target = result.sample_rows(_MAX_TRACE_ROWS)
    trace = trace_correlation(target, predictors[list(pair)], standardize=True, rng=setup.seed)
    return pair, trace.statistic


def export_transformed_columns(source: DataSelection, result: AceResult) -> bytes:
    """Return a CSV of the source's columns beside their transformations, row for row."""
    predictors = source.frame[list(source.predictor_names)]
    target = source.frame[source.target_name]
    f = pd.DataFrame(result.f(predictors)).rename(columns=lambda name: f"f({name})")
    g = pd.Series(result.g(target), target.index, name=f"g({source.target_name})")
    return export_csv(pd.concat([predictors, target, f, g], axis=1))
