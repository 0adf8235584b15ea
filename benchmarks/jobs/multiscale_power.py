"""The power and the level of the multiscale test, at the 5% level

The tests of MGC and mutual information are too slow to repeat thousands of times. Each is given the
simulated critical value of its statistic on each shape, as if it had unlimited permutations.
"""

import inspect
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from hyppo.tools import SIMULATIONS

from benchmarks.timing import Row
from tcore import simulate
from tcore.core import Sample, validate_sample
from tcore.measures import MEASURES
from tcore.models import SHAPE_NAMES, UNRELATED_SHAPE_NAMES
from tcore.utils import FloatArray

type SampleFunction = Callable[[int], tuple[FloatArray, FloatArray]]

ALPHA, RESAMPLE_COUNT = 0.05, 199
HYPPO_REPS, GALLERY_REPS, LEVEL_REPS = 100, 200, 2_000
# These seeds were not used to choose the weights.
FIRST_SEED = 10_000


def estimate_power(name: str, samples: list[Sample]) -> float:
    evaluations = (MEASURES[name].evaluate(sample, seed) for seed, sample in enumerate(samples))
    if not MEASURES[name].is_expensive:
        return float(np.mean([each.is_significant(ALPHA, RESAMPLE_COUNT) for each in evaluations]))
    statistics, null = np.transpose(
        [(each.statistic, *each.draw_null_statistics(1)) for each in evaluations]
    )
    return float(np.mean(statistics > np.quantile(null, 1 - ALPHA)))


def draw_samples(draw: SampleFunction, count: int) -> list[Sample]:
    return [validate_sample(*draw(FIRST_SEED + index)[::-1]) for index in range(count)]


def draw_hyppo_sample(name: str, n: int, width: int, seed: int) -> tuple[FloatArray, FloatArray]:
    np.random.seed(seed)  # noqa: NPY002 (hyppo draws from the global state)
    function = SIMULATIONS[name]
    options = {"noise": True} if "noise" in inspect.signature(function).parameters else {}
    x, y = function(n, width, **options)
    return x, y


def draw_gallery_sample(shape: str, seed: int) -> tuple[FloatArray, FloatArray]:
    return simulate(shape, n=50, rng=seed)


def compare_on_hyppo(n: int, width: int, margin: float) -> Row:
    powers = []
    for shape in sorted(SIMULATIONS.keys() - {"multimodal_independence"}):
        samples = draw_samples(partial(draw_hyppo_sample, shape, n, width), HYPPO_REPS)
        powers.append([estimate_power(name, samples) for name in ("multiscale", "mgc", "hhg")])
    multiscale, mgc, hhg = np.mean(powers, axis=0)
    return Row(
        f"Mean power on hyppo's {len(powers)} simulations, p = {width}, n = {n}",
        f"**{multiscale:.2f}**; MGC {mgc:.2f}, HHG {hhg:.2f}",
        f"{margin:g} above both",
        multiscale >= max(mgc, hhg) + margin,
    )


def compare_on_gallery(shapes: list[str]) -> Iterator[Row]:
    powers = {}
    for shape in shapes:
        samples = draw_samples(partial(draw_gallery_sample, shape), GALLERY_REPS)
        power = estimate_power("multiscale", samples)
        # At a power of 0.85, no other test can be more than 0.15 ahead.
        if power < 0.85:
            others = pd.Series(
                {name: estimate_power(name, samples) for name in MEASURES if name != "multiscale"}
            )
            measured = f"**{power:.2f}**; {others.idxmax()} {others.max():.2f}"
            is_met = others.max() - power <= 0.15
            yield Row(f"Power on {shape}, n = 50", measured, "Within 0.15 of the best", is_met)
        else:
            powers[shape] = power
    if powers:
        yield Row(
            f"Power on the other {len(powers)} shapes", f"At least {min(powers.values()):.2f}"
        )


NULL_DESIGNS: dict[str, Callable[[np.random.Generator], tuple[FloatArray, FloatArray]]] = {
    "normal, n = 30": lambda rng: (rng.normal(size=30), rng.normal(size=30)),
    "Cauchy, n = 50": lambda rng: (rng.standard_cauchy(50), rng.standard_cauchy(50)),
    "ties, n = 200": lambda rng: (rng.poisson(1, 200) / 1, rng.integers(5, size=200) / 1),
    "three t₂ columns against ties, n = 40": lambda rng: (
        rng.standard_t(2, (40, 3)),
        rng.integers(3, size=40) / 1,
    ),
}


def estimate_level(label: str) -> Row:
    samples = draw_samples(
        lambda seed: NULL_DESIGNS[label](np.random.default_rng(seed)), LEVEL_REPS
    )
    level = estimate_power("multiscale", samples)
    return Row(f"False alarms, {label}", f"{level:.1%}", "4% to 6%", 0.04 <= level <= 0.06)


def run() -> Iterator[Row]:
    yield compare_on_hyppo(40, 1, 0.05)
    yield compare_on_hyppo(80, 5, 0)
    yield from compare_on_gallery(
        [name for name in SHAPE_NAMES if name not in UNRELATED_SHAPE_NAMES]
    )
    yield from map(estimate_level, NULL_DESIGNS)
