"""ACE: correlation on held-out rows, against acepack.

acepack leaves g free, so the target applies to the free fit; the default κ is shown beside it.
Each figure is a mean over samples of a model, or over splits of a data set into 80% and 20%, and
± is the standard error of the paired difference. Small problems are noisier, so they are repeated
more often.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.stats import sem

from benchmarks.jobs.ace_speed import draw_additive_sample
from benchmarks.timing import Row, run_r
from tcore.ace import maximal_correlation
from tcore.core import validate_sample
from tcore.data import DATASETS, load_dataset
from tcore.models import simulate
from tcore.utils import FloatArray

Pair = tuple[FloatArray, FloatArray]

_MIN_REPLICATIONS = 10
_TOTAL_TRAINING_ROWS = 15_000
_TEST_ROWS = 2_000
_MAX_DEFICIT = 0.005

_ACEPACK = """
    result <- sapply(split(seq_len(nrow(y)), sample[, 1]), function(rows) {{
        train <- rows[1:{n}]; test <- rows[-(1:{n})]
        fit <- acepack::ace(x[train, , drop = FALSE], y[train], cat = c({categorical}))
        at <- function(from, to, new) approx(from, to, new, rule = 2, ties = mean)$y
        f <- sapply(seq_len(ncol(x)), function(j) at(x[train, j], fit$tx[, j], x[test, j]))
        cor(rowSums(f), at(y[train], fit$ty, y[test]))
    }})
"""


@dataclass(frozen=True)
class Problem:
    """`draw` gives rows of which the first `n` are fitted and the rest held out."""

    name: str
    n: int
    draw: Callable[[Generator], Pair]
    categorical: tuple[int, ...] = ()


def from_function(name: str, n: int, draw: Callable[[int, Generator], Pair]) -> Problem:
    return Problem(name, n, partial(draw, n + _TEST_ROWS))


def from_model(name: str, n: int) -> Problem:
    return from_function(f"`{name}`", n, lambda rows, rng: simulate(name, n=rows, rng=rng))


def from_rows(
    name: str, x: FloatArray, y: FloatArray, categorical: tuple[int, ...] = ()
) -> Problem:
    def shuffle_rows(rng: Generator) -> Pair:
        order = rng.permutation(len(y))
        return x[order], y[order]

    return Problem(name, round(0.8 * len(y)), shuffle_rows, categorical)


def from_dataset(name: str) -> Problem:
    frame, dataset = load_dataset(name).frame, DATASETS[name]
    sample = validate_sample(frame[dataset.target], frame[list(dataset.predictors)])
    categorical = tuple(
        j for j, levels in enumerate(sample.predictors.levels) if levels is not None
    )
    return from_rows(f"`{name}`", sample.predictors.values, sample.target.values[:, 0], categorical)


def from_r(name: str, target: str, *predictors: str) -> Problem:
    columns = ", ".join(repr(column) for column in (target, *predictors))
    cells = run_r(f"result <- t(data.matrix(na.omit(as.data.frame({name})[, c({columns})])))")
    table = cells.reshape(-1, 1 + len(predictors))
    return from_rows(f"R's `{name}`", table[:, 1:], table[:, 0])


def draw_cubic(n: int, rng: Generator) -> Pair:
    """The first example of Breiman and Friedman (1985)."""
    cube = rng.standard_normal(n)
    return np.cbrt(cube), np.exp(cube + rng.standard_normal(n))


def draw_log_of_sum(n: int, rng: Generator) -> Pair:
    x = rng.uniform(-1, 1, (n, 5))
    signal = np.sin(4 * x[:, 0]) + np.abs(x[:, 1]) + x[:, 2] ** 2 + x[:, 3] ** 3 + x[:, 4]
    return x, np.log(4 + signal + 0.1 * rng.standard_normal(n))


def draw_friedman(n: int, rng: Generator) -> Pair:
    """Friedman's first test function, with an interaction and five irrelevant predictors."""
    x = rng.random((n, 10))
    nonlinear = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2
    return x, nonlinear + 10 * x[:, 3] + 5 * x[:, 4] + rng.standard_normal(n)


def draw_skewed_product(n: int, rng: Generator) -> Pair:
    x = rng.lognormal(size=(n, 3))
    return x, x[:, 0] * np.sqrt(x[:, 1]) / (1 + x[:, 2]) * rng.lognormal(sigma=0.5, size=n)


def draw_counts(n: int, rng: Generator) -> Pair:
    x = rng.standard_normal((n, 2))
    return x, rng.poisson(np.exp(0.5 * x[:, 0] + np.cos(2 * x[:, 1]))).astype(float)


def draw_chirp(n: int, rng: Generator) -> Pair:
    x = rng.random(n)
    return x, np.sin(25 * x**2) + 0.4 * rng.standard_normal(n)


def draw_bump(n: int, rng: Generator) -> Pair:
    x = rng.uniform(-1, 1, (n, 2))
    return x, 2 * np.exp(-((x[:, 0] / 0.1) ** 2)) + x[:, 1] + 0.3 * rng.standard_normal(n)


def draw_seasons(n: int, rng: Generator) -> Pair:
    """Five years of a yearly cycle, two smooth effects and three irrelevant predictors."""
    x = np.column_stack([rng.uniform(0, 5, n), rng.standard_normal((n, 5))])
    signal = np.cos(2 * np.pi * x[:, 0]) + np.tanh(x[:, 1]) + x[:, 2] / 2
    return x, np.exp((signal + 0.5 * rng.standard_normal(n)) / 2)


def iterate_development_problems() -> Iterator[Problem]:
    """Yield the problems on which the smoothing rules were chosen."""
    for name, count in (("Additive, 1 predictor", 1), ("Additive, 5 predictors", 5)):
        for n in (100, 1_000, 10_000):
            yield from_function(name, n, partial(draw_additive_sample, predictor_count=count))
    yield from_function("Exponential of a cubic", 200, draw_cubic)
    yield from_function("Logarithm of a sum", 200, draw_log_of_sum)
    for name in ("normal", "log_noise", "masking", "disc", "threshold"):
        yield from (from_model(name, n) for n in (100, 1_000))
    yield from map(from_dataset, ("ozone", "penguins", "galton_peas"))
    yield from_function("Friedman's function", 300, draw_friedman)
    yield from_function("Product of skewed predictors", 300, draw_skewed_product)
    yield from_function("Poisson counts", 500, draw_counts)
    for name in ("step", "fast_sine", "ring", "growing_variance", "heavy_tails"):
        yield from_model(name, 300)
    yield from_r("airquality", "Ozone", "Solar.R", "Wind", "Temp")
    yield from_r("quakes", "stations", "lat", "long", "depth", "mag")
    yield from_r("faithful", "waiting", "eruptions")
    yield from_r("ChickWeight", "weight", "Time", "Diet")
    yield from_r("state.x77", "Life Exp", "Population", "Income", "Murder", "HS Grad", "Frost")
    yield from_function("Chirp", 500, draw_chirp)
    yield from_function("Narrow bump", 300, draw_bump)
    yield from_function("Seasons among 6 predictors", 1_000, draw_seasons)
    for name in ("letter_w", "sine", "exponential", "cross", "diamond"):
        yield from_model(name, 200)
    yield from_r("boot::motor", "accel", "times")
    yield from_r("iris", "Petal.Width", "Sepal.Length", "Sepal.Width", "Petal.Length")
    yield from_r("attenu", "accel", "mag", "dist")
    yield from_r("Theoph", "conc", "Time", "Dose", "Wt")
    yield from_r("swiss", "Fertility", "Agriculture", "Education", "Catholic")
    yield from_r("MASS::mcycle", "accel", "times")


def iterate_validation_problems() -> Iterator[Problem]:
    """Yield problems that had no part in choosing those rules."""
    yield from_r("MASS::Boston", "medv", "lstat", "rm", "crim", "nox")
    yield from_r("MASS::cats", "Hwt", "Bwt")
    yield from_r("MASS::geyser", "waiting", "duration")
    yield from_r("MASS::GAGurine", "GAG", "Age")
    yield from_r("MASS::Cars93", "Price", "Horsepower", "Weight", "MPG.city")
    yield from_r("MASS::UScereal", "calories", "fat", "sugars", "carbo")
    yield from_r("cars", "dist", "speed")
    yield from_r("LifeCycleSavings", "sr", "pop15", "dpi", "ddpi")
    yield from_r("rock", "perm", "area", "peri", "shape")
    yield from_r("CO2", "uptake", "conc", "Type", "Treatment")


def run() -> Iterator[Row]:
    for label, problems in (
        ("development", iterate_development_problems()),
        ("validation", iterate_validation_problems()),
    ):
        for problem in problems:
            samples = draw_samples(problem)
            peer_scores = score_acepack(problem, samples)
            free, default = score_tcore(problem, samples).T
            differences = free - peer_scores
            yield Row(
                f"{problem.name}, n = {problem.n:,} ({label})",
                f"**{differences.mean():+.3f}** ± {sem(differences):.3f}: {free.mean():.3f} "
                f"against {peer_scores.mean():.3f}; {default.mean():.3f} at κ = 0.1",
                f"−{_MAX_DEFICIT}",
                bool(differences.mean() >= -_MAX_DEFICIT),
            )


def draw_samples(problem: Problem) -> list[Pair]:
    rng = np.random.default_rng(0)
    return [
        problem.draw(rng) for _ in range(max(_TOTAL_TRAINING_ROWS // problem.n, _MIN_REPLICATIONS))
    ]


def score_acepack(problem: Problem, samples: list[Pair]) -> FloatArray:
    x, y = (np.concatenate(side) for side in zip(*samples, strict=True))
    numbers = np.arange(len(samples), dtype=float).repeat(len(y) // len(samples))
    categorical = ", ".join(str(j + 1) for j in problem.categorical)
    return run_r(_ACEPACK.format(n=problem.n, categorical=categorical), x=x, y=y, sample=numbers)


def score_tcore(problem: Problem, samples: list[Pair]) -> FloatArray:
    """For each sample, the correlation of the free fit and of the default one."""
    n, scores = problem.n, []
    for x, y in samples:
        frame = x
        if problem.categorical:
            frame = pd.DataFrame(x).astype(dict.fromkeys(problem.categorical, "category"))
        default = maximal_correlation(frame[:n], y[:n])
        fits = (default.at(None), default)
        scores.append([np.corrcoef(a.f(frame[n:]).sum(axis=1), a.g(y[n:]))[0, 1] for a in fits])
    return np.array(scores)
