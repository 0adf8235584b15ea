"""Every measure on a gallery of shapes: its value on each, and the power of its test."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from numbers import Integral

import pandas as pd

from tcore.data import DATASETS, load_dataset
from tcore.measures import MeasureLike, resolve_measures
from tcore.models import MODELS, SHAPE_NAMES, SHAPE_NOISE, UNRELATED_SHAPE_NAMES, simulate
from tcore.studies.compare import compare_measures
from tcore.studies.power import power_batches_by_model
from tcore.utils import FloatArray, Seed, Workers, check_choice, draw_root_seed

GALLERIES = {
    "shapes": SHAPE_NAMES,
    "classics": tuple(name for name in DATASETS if name.startswith(("anscombe", "datasaurus"))),
}
# The measures whose power is compared with the best test's.
FEATURED_MEASURES = ("tc", "ace", "multiscale")
MIN_POWER_DEFICIT = 0.15


@dataclass(frozen=True, eq=False)
class GallerySample:
    """One scatter plot of a gallery. `name` is that of its model or data set."""

    name: str
    title: str
    x: FloatArray
    y: FloatArray


def draw_gallery_samples(gallery: str, *, n: int, noise: float, rng: Seed) -> list[GallerySample]:
    """Return a sample of each of the "shapes", or the "classics" of Anscombe and the Datasaurus."""
    check_choice("gallery", gallery, GALLERIES)
    if gallery == "classics":
        return [_load_classic(name) for name in GALLERIES[gallery]]
    return [
        GallerySample(name, MODELS[name].title, *simulate(name, n=n, noise=noise, rng=rng))
        for name in SHAPE_NAMES
    ]


def gallery_values(
    gallery: str = "shapes",
    *,
    n: int = 150,
    noise: float = SHAPE_NOISE.default,
    measures: Sequence[MeasureLike] | None = None,
    test: bool = False,
    slices: int | None = None,
    kernel: str = "linear",
    kappa: float | None = 0.1,
    standardize: bool | None = None,
    rng: Seed = 0,
) -> pd.DataFrame:
    """Run `compare_measures` on each scatter plot of a gallery.

    Parameters
    ----------
    gallery : {"shapes", "classics"}
        The simulated shapes, or Anscombe's quartet and the Datasaurus sets.
    n, noise : int, float
        The size of each simulated sample, and the standard deviation of its noise.
    measures, test, slices, kernel, kappa, rng
        As for `compare_measures`.
    standardize : bool, optional
        By default, only the classics are standardized.

    Returns
    -------
    pandas.DataFrame
        The columns of `compare_measures`, after `shape`.

    Examples
    --------
    >>> gallery_values("classics", measures=["pearson"])["strength"].head(4).round(2).tolist()
    [0.82, 0.82, 0.82, 0.82]
    """
    seed = _convert_to_integer_seed(rng)
    frames = {
        sample.name: compare_measures(
            sample.y,
            sample.x,
            measures=measures,
            test=test,
            slices=slices,
            kernel=kernel,
            kappa=kappa,
            standardize=gallery == "classics" if standardize is None else standardize,
            rng=seed,
        )
        for sample in draw_gallery_samples(gallery, n=n, noise=noise, rng=seed)
    }
    values = pd.concat(frames, names=["shape"]).reset_index("shape").reset_index(drop=True)
    arguments = {"gallery": gallery, "n": n, "noise": noise, "rng": seed}
    values.attrs = {"result_type": "gallery_values", "gallery": arguments}
    return values


def gallery_power_batches(
    *,
    n: int = 50,
    noise: float = SHAPE_NOISE.default,
    measures: Sequence[MeasureLike] | None = None,
    reps: int = 200,
    alpha: float = 0.05,
    n_resamples: int = 199,
    slices: int | None = None,
    kernel: str = "linear",
    kappa: float | None = 0.1,
    rng: Seed = 0,
    workers: Workers = -1,
) -> Generator[pd.DataFrame]:
    """Simulate the power of each measure's test on each of the shapes.

    Parameters
    ----------
    n, noise : int, float
        The size of each sample, and the standard deviation of its noise.
    measures : sequence of str, Measure or callable, optional
        As for `compare_measures`.
    reps, alpha, n_resamples, slices, kernel, kappa, rng, workers
        As for `power_curve`.

    Yields
    ------
    pandas.DataFrame
        The result so far: the columns of `power_curve`, with `shape` as the varied setting.

    Examples
    --------
    >>> *_, power = gallery_power_batches(measures=["pearson"], reps=5)
    >>> power.loc[0, ["shape", "power"]].tolist()
    ['line', np.float64(1.0)]
    """
    seed = _convert_to_integer_seed(rng)
    batches = power_batches_by_model(
        SHAPE_NAMES,
        measures=resolve_measures(measures),
        n=n,
        noise=noise,
        reps=reps,
        alpha=alpha,
        n_resamples=n_resamples,
        slices=slices,
        kernel=kernel,
        kappa=kappa,
        rng=seed,
        workers=workers,
    )
    with closing(batches):
        for batch in batches:
            power = batch.rename(columns={"model": "shape"})
            arguments = {"gallery": "shapes", "n": n, "noise": noise, "rng": seed}
            power.attrs |= {"result_type": "gallery_power", "gallery": arguments}
            yield power


def find_power_deficits(power: pd.DataFrame) -> pd.DataFrame:
    """Return the rows where a featured measure is significantly behind the best test, worst first.

    The rows keep their index, and gain the columns `best_measure` and `best_power`.
    """
    related = power[~power["shape"].isin(UNRELATED_SHAPE_NAMES)]
    best = related.sort_values("power", ascending=False, kind="stable").drop_duplicates("shape")
    best = best.set_index("shape")[["measure", "power", "low"]].add_prefix("best_")
    featured = related[related["measure"].isin(FEATURED_MEASURES)].join(best, on="shape")
    deficits = featured["best_power"] - featured["power"]
    is_behind = (featured["high"] < featured.pop("best_low")) & (deficits >= MIN_POWER_DEFICIT)
    return featured.loc[deficits[is_behind].sort_values(ascending=False, kind="stable").index]


def _convert_to_integer_seed(rng: Seed) -> int:
    """A result stores its seed, so that its plot can draw the same samples."""
    return int(rng) if isinstance(rng, Integral) else draw_root_seed(rng)


@cache
def _load_classic(name: str) -> GallerySample:
    family, _, shape = DATASETS[name].title.partition(": ")
    x, y = load_dataset(name).frame[["x", "y"]].to_numpy(float).T
    return GallerySample(name, family if name.startswith("anscombe") else shape.capitalize(), x, y)
