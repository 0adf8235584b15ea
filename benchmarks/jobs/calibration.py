"""False alarms at level 5% and coverage of 95% intervals, for every test and resampling scheme."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import tcore
from benchmarks.jobs.conditional import compute_pvalue
from benchmarks.timing import Row
from tcore.utils import FloatArray, map_parallel
from tests.helpers.dependent_rows import draw_grouped, draw_series

SAMPLE_COUNT = 300
ROW_COUNT = 180
MEASURES = (
    "tc",
    "multiscale",
    "ace",
    "pearson",
    "spearman",
    "xi",
    "dcor",
    "hsic",
    "hhg",
    "ecd",
    "eccfic",
)
_TIME = np.arange(ROW_COUNT)
_GROUPS = np.repeat(np.arange(15), np.arange(5, 20))


class Design(NamedTuple):
    """A generator of one column, and the structure that independent draws of it share."""

    draw: Callable[[np.random.Generator], FloatArray]
    structure: dict[str, Any]
    target_noise: float = 0  # Independent noise, which makes the target's structure hard to detect.


DESIGNS = {
    "Independent": Design(lambda rng: rng.normal(size=ROW_COUNT), {}),
    "AR 0.8": Design(partial(draw_series, shape=ROW_COUNT, phi=0.8), {"time": _TIME}),
    "AR 0.95": Design(partial(draw_series, shape=ROW_COUNT, phi=0.95), {"time": _TIME}),
    "Random walk": Design(partial(draw_series, shape=ROW_COUNT, phi=1), {"time": _TIME}),
    "15 groups": Design(partial(draw_grouped, groups=_GROUPS, noise=0.5), {"groups": _GROUPS}),
    "Faint walk": Design(partial(draw_series, shape=ROW_COUNT, phi=1), {"time": _TIME}, 15),
    "Faint groups": Design(
        partial(draw_grouped, groups=_GROUPS, noise=0), {"groups": _GROUPS}, 3.5
    ),
    "Panel": Design(
        lambda rng: draw_series(rng, (15, 12), 0.9).ravel(),
        {"groups": _TIME // 12, "time": _TIME % 12},
    ),
}


def compute_pvalues(design: Design, seed: int) -> dict[str, float]:
    rng, structure = np.random.default_rng(seed), design.structure
    x, y, z = (design.draw(rng) for _ in range(3))
    y += design.target_noise * rng.normal(size=ROW_COUNT)
    test = partial(
        tcore.independence_test, x, y, n_resamples=59, standardize=True, rng=seed, **structure
    )
    pvalues = {f"`{name}`": test(measure=name).pvalue for name in MEASURES}
    pvalues["T, two predictors"] = tcore.trace_correlation(
        y, np.column_stack([x, z]), standardize=True, n_resamples=59, rng=seed, **structure
    ).pvalue
    ranking = tcore.rank_columns(
        pd.DataFrame({"x": x, "y": y} | structure),
        "y",
        columns=["x"],
        groups="groups" if "groups" in structure else None,
        time="time" if "time" in structure else None,
        rng=seed,
    )
    pvalues["Ranking"] = ranking["pvalue"].item()
    return pvalues | {"Conditional": compute_pvalue(x + z / 2, y + z / 2, z, **structure)}


def compute_intervals(design: Design, seed: int) -> dict[str, tuple[float, float, float]]:
    rng = np.random.default_rng(seed)
    x, z, noise = (design.draw(rng) for _ in range(3))
    y, options = x + z + noise, design.structure | {"standardize": True, "rng": seed}
    total = tcore.trace_correlation(y, x, n_resamples=19, **options)
    partial_trace = tcore.compute_conditional_dependence(x, y, z, **options)
    return {
        "Coverage of T": (total.statistic, *total.confidence_interval()),
        "Coverage of partial T": (partial_trace.statistic, *partial_trace.confidence_interval()),
    }


def evaluate_design(design: Design) -> pd.Series:
    seeds = range(SAMPLE_COUNT)
    rates = (pd.DataFrame(map_parallel(partial(compute_pvalues, design), seeds)) <= 0.05).mean()
    return pd.concat([rates, estimate_coverage(design)]) if design.target_noise == 0 else rates


def estimate_coverage(design: Design) -> pd.Series:
    seeds, rates = range(0, SAMPLE_COUNT, 2), pd.Series(dtype=float)
    intervals = pd.DataFrame(map_parallel(partial(compute_intervals, design), seeds))
    for name, column in intervals.items():
        statistics, low, high = np.transpose(column.tolist())
        rates[name] = np.mean((low <= statistics.mean()) & (statistics.mean() <= high))
    return rates


def run() -> Iterator[Row]:
    for name, design in DESIGNS.items():
        rates = evaluate_design(design)
        yield Row(name, "; ".join(f"{test} {rate:.1%}" for test, rate in rates.items()))
