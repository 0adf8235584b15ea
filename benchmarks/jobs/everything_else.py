"""The other functions and the commands, on a messy table of 500 and of 200,000 rows."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import tcore
from benchmarks.timing import Row, format_duration, measure_seconds
from tcore.measures import resolve_measures

SIZES = (500, 200_000)
COMMANDS = (
    "test --target claim --predictor age",
    "ace --target claim --predictor age --predictor region --predictor opened",
    "rank --target claim",
    "rank --target fraud --report report.html",
    "select --target claim",
)


def draw_insurance_claims(n: int) -> pd.DataFrame:
    """Skewed amounts, a rare flag, uneven classes, dates, an ID and missing values."""
    rng = np.random.default_rng(n)
    age = rng.integers(18, 90, n)
    frame = pd.DataFrame(
        {
            "policy id": rng.permutation(n) + 10**6,
            "age": age,
            "region": np.char.add("R", np.minimum(rng.zipf(1.6, n), 60).astype(str)),
            "opened": pd.Timestamp("2015") + pd.to_timedelta(rng.integers(3_000, size=n), "D"),
            "income": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(10, 1, n).round()),
            "fraud": np.where(rng.random(n) < 0.02, "yes", "no"),
        }
    )
    has_claim = rng.random(n) < 0.1 + ((age - 50) / 80) ** 2
    return frame.assign(claim=(has_claim * rng.lognormal(7, 1.5, n)).round(2))


def iterate_jobs(path: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    frame = tcore.read_table(path).frame
    claim, age, mixed = frame["claim"], frame["age"], frame[["age", "region", "income"]]
    trace = partial(tcore.trace_correlation, standardize=True)
    yield "TC given three mixed columns", partial(trace, claim, mixed)
    yield "TC of three mixed columns", partial(trace, mixed, claim)
    yield "TC of a rare flag, given 60 classes", partial(trace, frame["fraud"], frame["region"])
    yield "TC, symmetric, Laplacian", partial(trace, claim, age, kernel="laplacian", symmetric=True)
    yield "TC, 9,999 permutations", partial(trace, claim, frame["opened"], method="permutation")
    for algorithm in ("exact", "regularized"):
        yield f"ACE, {algorithm}, with all figures", partial(_run_ace, mixed, claim, algorithm)
    for name in [measure.name for measure in resolve_measures(None)][2:]:
        test = partial(tcore.independence_test, age, claim, measure=name)
        yield f"`independence_test`, {name}", test
    yield "`null_distribution`", partial(tcore.null_distribution, (claim, age), standardize=True)
    yield "`power_curve`", partial(tcore.power_curve, (claim, age), {"n": [100, 1_000, 10_000]})
    yield "ACE with bands and importances", partial(_run_ace_inference, mixed, claim)
    yield "TC in time", partial(trace, claim, age, time=frame["opened"])
    yield "TC in groups", partial(trace, claim, age, groups=frame["region"])
    conditional = tcore.compute_conditional_dependence
    yield "`compute_conditional_dependence`", partial(conditional, frame["opened"], claim, mixed)
    yield "`rank_columns`", partial(tcore.rank_columns, frame, "claim")
    yield "The same with a covariate", partial(tcore.rank_columns, frame, "claim", covariates="age")
    yield "`select_columns`", partial(tcore.select_columns, frame, "claim")
    yield "`find_sample_size`", partial(tcore.find_sample_size, (claim, age))
    yield "`all_pairs`", partial(tcore.all_pairs, frame)
    for command in COMMANDS:
        name, *options = command.split()
        arguments = [sys.executable, "-m", "tcore", name, path.name, *options]
        call = partial(subprocess.run, arguments, cwd=path.parent, check=True, capture_output=True)
        yield f"`tcore {command}`", call


def _run_ace(x: pd.DataFrame, y: pd.Series, algorithm: str) -> object:
    fit = tcore.maximal_correlation(x, y, algorithm=algorithm)
    return fit.cv_correlation, fit.pvalue, fit.predict(x), fit.path(np.linspace(0, 1, 21))


def _run_ace_inference(x: pd.DataFrame, y: pd.Series) -> object:
    fit = tcore.maximal_correlation(x, y)
    return fit.compute_bands(), fit.compute_importances()


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, f"{n}.csv") for n in SIZES]
        for n, path in zip(SIZES, paths, strict=True):
            draw_insurance_claims(n).to_csv(path, index=False)
        for (job, small), (_, large) in zip(*map(iterate_jobs, paths), strict=True):
            yield Row(
                job,
                "; ".join(format_duration(measure_seconds(call)) for call in (small, large)),
            )
