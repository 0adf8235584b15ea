"""ACE: coverage of 95% bands, and false alarms of the test and of automatic interactions.

The true f and g are those of a fit to 300,000 rows. Coverage is averaged over the sample's rows.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.signal import lfilter

from benchmarks.jobs.ace_accuracy import draw_cubic
from benchmarks.jobs.ace_speed import draw_additive_sample
from benchmarks.timing import Row
from tcore.ace import maximal_correlation
from tcore.models import simulate
from tcore.utils import FloatArray

type Draw = Callable[[int, np.random.Generator], tuple[FloatArray, FloatArray]]

_POPULATION_ROWS = 300_000
_SAMPLE_ROWS = 500
_BAND_REPLICATIONS = 150
_TEST_REPLICATIONS = 400
_COVERAGE_RANGE = (0.92, 0.98)
_MAX_FALSE_ALARM_RATE = 0.07
_GROUP_SIZE = 10


def run() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    models: dict[str, Draw] = {
        "Additive, 3 predictors": partial(draw_additive_sample, predictor_count=3),
        "Exponential of a cubic": draw_cubic,
        **{f"`{name}`": partial(_draw_model, name) for name in ("normal", "sine", "log_noise")},
    }
    for name, draw in models.items():
        yield _measure_band_coverage(name, draw, rng)
    groups = np.arange(_SAMPLE_ROWS) // _GROUP_SIZE
    yield _measure_band_coverage("Groups of 10", partial(_draw_grouped, 1), rng, groups=groups)
    time = np.arange(_SAMPLE_ROWS)
    yield _measure_band_coverage("AR(1), 0.8", partial(_draw_series, 1), rng, time=time)

    for name, draw, options in (
        ("Independent rows", partial(_draw_model, "independence"), {}),
        ("20 groups of 10", partial(_draw_grouped, 0), {"groups": groups[:200]}),
        ("AR(1), 0.8", partial(_draw_series, 0), {"time": time[:200]}),
        ("Automatic interactions", _draw_noise, {"interactions": "auto"}),
    ):
        results = (
            maximal_correlation(*draw(200, rng), rng=seed, **options)
            for seed in range(_TEST_REPLICATIONS)
        )
        rate = np.mean([result.permutation_pvalue(199, 10) <= 0.05 for result in results])
        is_met = bool(rate <= _MAX_FALSE_ALARM_RATE)
        yield Row(f"False alarms at 5%: {name}", f"**{rate:.1%}**", "At most 7%", is_met)


def _measure_band_coverage(
    name: str, draw: Draw, rng: np.random.Generator, **options: object
) -> Row:
    population, coverages = maximal_correlation(*draw(_POPULATION_ROWS, rng)), []
    for seed in range(_BAND_REPLICATIONS):
        x, y = draw(_SAMPLE_ROWS, rng)
        bands = maximal_correlation(x, y, rng=seed, **options).compute_bands()
        inputs, expected = [y, *x.reshape(len(y), -1).T], [population.g(y), *population.f(x).T]
        row = []
        for (_, band), points, truth in zip(
            bands.groupby("term", sort=False), inputs, expected, strict=True
        ):
            low, high = (np.interp(points, band["x"], band[bound]) for bound in ("low", "high"))
            row.append(np.mean((low <= truth) & (truth <= high)))
        coverages.append((row[0], np.mean(row[1:])))
    g, f = np.mean(coverages, axis=0)
    is_met = bool(_COVERAGE_RANGE[0] <= (g + f) / 2 <= _COVERAGE_RANGE[1])
    return Row(f"Bands: {name}", f"g **{g:.1%}**, f **{f:.1%}**", "92% to 98% on average", is_met)


def _draw_model(name: str, n: int, rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
    return simulate(name, n=n, rng=rng)


def _draw_noise(n: int, rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
    return rng.normal(size=(n, 3)), rng.normal(size=n)


def _draw_grouped(slope: float, n: int, rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
    effects = rng.normal(size=(2, n // _GROUP_SIZE)).repeat(_GROUP_SIZE, axis=1)
    x, noise = effects + 0.5 * rng.normal(size=(2, n))
    return x, slope * x + noise


def _draw_series(slope: float, n: int, rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
    x, noise = lfilter([1], [1, -0.8], rng.normal(size=(2, n + 50)))[:, 50:]
    return x, slope * x + noise
