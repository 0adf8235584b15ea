"""False alarms and power of the ranking"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy import signal, stats

from benchmarks.timing import Row
from tcore import rank_columns

TABLE_COUNT = 100
COLUMN_COUNT = 10
ALPHA = 0.05

type TableFactory = Callable[[np.random.Generator], pd.DataFrame]


def name_columns(values: np.ndarray) -> pd.DataFrame:
    """Name the first column y, and the others x1, x2, …."""
    return pd.DataFrame(values).add_prefix("x").rename(columns={"x0": "y"})


def create_independent_rows(rng: np.random.Generator, slope: float = 0.0) -> pd.DataFrame:
    values = rng.normal(size=(300, COLUMN_COUNT + 1))
    values[:, 1:] += slope * values[:, :1]
    return name_columns(values)


def create_series(rng: np.random.Generator, autocorrelation: float) -> pd.DataFrame:
    values = signal.lfilter([1], [1, -autocorrelation], create_independent_rows(rng), axis=0)
    return name_columns(values).assign(date=pd.date_range("2020", periods=len(values)))


def create_seasonal_series(rng: np.random.Generator) -> pd.DataFrame:
    frame = create_series(rng, 0.3)
    frame.iloc[:, :-1] += 2 * np.sin(np.arange(len(frame)) / 12)[:, None]
    return frame


def create_groups(rng: np.random.Generator, shared_weight: float = 0.0) -> pd.DataFrame:
    subjects = np.repeat(np.arange(30), 10)
    effects = rng.normal(size=(30, COLUMN_COUNT + 1)) + shared_weight * rng.normal(size=(30, 1))
    return (effects[subjects] + 0.5 * create_independent_rows(rng)).assign(subject=subjects)


def create_duplicates(rng: np.random.Generator) -> pd.DataFrame:
    frame = create_independent_rows(rng)
    return pd.concat([frame, frame[:60]])


def compute_rejection_rate(create: TableFactory, field: str = "pvalue") -> float:
    """Return the fraction of the x columns, over all tables, with `field` at most ALPHA."""
    tables = (create(np.random.default_rng(seed)) for seed in range(TABLE_COUNT))
    rows = pd.concat(rank_columns(table, "y") for table in tables)
    return float(np.mean(rows[field][rows["column"].str.startswith("x")] <= ALPHA))


def run() -> Iterator[Row]:
    null_designs: dict[str, tuple[TableFactory, float]] = {
        "independent rows": (create_independent_rows, 0.07),
        "AR(1) at 0.8": (partial(create_series, autocorrelation=0.8), 0.07),
        "AR(1) at 0.95": (partial(create_series, autocorrelation=0.95), 0.07),
        "random walks": (partial(create_series, autocorrelation=1.0), 0.1),
        "30 subjects of 10 rows": (create_groups, 0.07),
        "20% of rows duplicated": (create_duplicates, 0.07),
    }
    for name, (create, limit) in null_designs.items():
        rate = compute_rejection_rate(create)
        yield Row(f"False alarms: {name}", f"{rate:.1%}", f"{limit:.0%}", rate <= limit)
    confounded_designs: dict[str, TableFactory] = {
        "a shared season, given time": create_seasonal_series,
        "a shared subject effect, given the subject": partial(create_groups, shared_weight=2.0),
    }
    for name, create in confounded_designs.items():
        rate = compute_rejection_rate(create, "pvalue_given_structure")
        yield Row(f"False alarms: {name}", f"{rate:.1%}", "7%", rate <= 0.07)

    create_lines = partial(create_independent_rows, slope=0.17)
    power, tc_power = (compute_rejection_rate(create_lines, f) for f in ("pvalue", "pvalue_tc"))
    tables = (create_lines(np.random.default_rng(seed)).to_numpy() for seed in range(TABLE_COUNT))
    pearson = np.mean([stats.pearsonr(t[:, 1:], t[:, :1], axis=0).pvalue <= ALPHA for t in tables])
    yield Row(
        "Power on a faint line", f"{power:.0%}; T alone {tc_power:.0%}; Pearson {pearson:.0%}"
    )
    structures = {"date": pd.date_range("2020", periods=300), "subject": np.arange(300) // 10}
    for name, values in structures.items():
        rate = compute_rejection_rate(lambda rng: create_lines(rng).assign(**{name: values}))  # noqa: B023
        target = f"{power - 0.05:.0%}"
        yield Row(f"The same with a needless {name}", f"{rate:.0%}", target, rate >= power - 0.05)
