"""The built-in data sets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from tcore.data._table import Table
from tcore.utils import ASSETS_DIRECTORY, check_choice

_DATA_DIRECTORY = ASSETS_DIRECTORY / "data"


@dataclass(frozen=True)
class Dataset:
    """The metadata and loader of a built-in data set.

    If `matrix` is true, `target` names the table's matrix. Menus group data sets by `family`.
    `glossary` maps abbreviated column names to descriptions.
    """

    name: str
    title: str
    description: str
    credit: str
    target: str
    predictors: tuple[str, ...]
    load: Callable[[], Table] = field(repr=False)
    family: str = "Measurements"
    matrix: bool = False
    glossary: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)


def load_dataset(name: str) -> Table:
    """Load a built-in data set.

    Parameters
    ----------
    name : str
        A key of `tcore.data.DATASETS`, such as "ozone" or "penguins".

    Returns
    -------
    Table
        A new copy, which the caller may modify.

    Examples
    --------
    >>> load_dataset("ozone").frame.shape
    (330, 10)
    """
    check_choice("name", name, DATASETS)
    return DATASETS[name].load()


def _load_csv(stem: str, date_columns: list[str] | None = None) -> Table:
    return Table.from_frame(pd.read_csv(_DATA_DIRECTORY / f"{stem}.csv", parse_dates=date_columns))


def _load_digits() -> Table:
    with np.load(_DATA_DIRECTORY / "mnist_5k.npz") as stored:
        pixels, labels = stored["X"], stored["y"]
    images = pixels.reshape(-1, 28, 28) / 255
    return Table.from_arrays({"image": images, "digit": labels.astype(str)})


def _load_anscombe(number: int) -> Table:
    quartet = pd.read_csv(_DATA_DIRECTORY / "anscombe.csv")
    return Table.from_arrays({axis: quartet[f"{axis}{number}"] for axis in "xy"})


def _load_datasaurus(shape: str) -> Table:
    dozen = pd.read_csv(_DATA_DIRECTORY / "datasaurus.csv")
    return Table(dozen.loc[dozen["dataset"] == shape, ["x", "y"]].reset_index(drop=True))


_OZONE_GLOSSARY = {
    "upo3": "ozone",
    "vdht": "500 mb height",
    "wdsp": "wind speed",
    "hmdt": "humidity",
    "sbtp": "temperature",
    "ibht": "inversion base height",
    "dgpg": "pressure gradient",
    "ibtp": "inversion base temperature",
    "vsty": "visibility",
    "day": "day of the year",
}
_PENGUIN_CREDIT = "Kristen Gorman and Palmer Station LTER; Horst, Hill and Gorman (2020)"

_MEASUREMENTS = [
    Dataset(
        name="ozone",
        title="Los Angeles ozone",
        description="Ozone and weather on 330 days of 1976: the data that introduced ACE.",
        credit="Breiman and Friedman (1985)",
        target="upo3",
        predictors=tuple(_OZONE_GLOSSARY)[1:],
        load=partial(_load_csv, "ozone"),
        glossary=_OZONE_GLOSSARY,
    ),
    Dataset(
        name="penguins",
        title="Penguins",
        description="The size, sex and species of 344 Antarctic penguins.",
        credit=_PENGUIN_CREDIT,
        target="body_mass_g",
        predictors=("flipper_length_mm", "bill_length_mm", "bill_depth_mm", "species", "sex"),
        load=partial(_load_csv, "penguins"),
    ),
    Dataset(
        name="penguins_raw",
        title="Penguins, field records",
        description="The 344 penguins as recorded, with IDs, constants, dates, remarks and gaps.",
        credit=_PENGUIN_CREDIT,
        target="Body Mass (g)",
        predictors=("Flipper Length (mm)", "Culmen Length (mm)", "Culmen Depth (mm)", "Sex"),
        load=partial(_load_csv, "penguins_raw", ["Date Egg"]),
    ),
    Dataset(
        name="galton_peas",
        title="Galton's peas",
        description="The diameters of 700 sweet pea seeds and of their parents, heavily tied.",
        credit="Galton (1877), as tabulated by Stanton (2001)",
        target="child",
        predictors=("parent",),
        load=partial(_load_csv, "galton_peas"),
    ),
    Dataset(
        name="mnist",
        title="Handwritten digits (MNIST)",
        description="5,000 images of 28 × 28 pixels, each with the digit that it shows.",
        credit="Yann LeCun and Corinna Cortes, from NIST data; subset by Sebastian Raschka",
        target="image",
        predictors=("digit",),
        load=_load_digits,
        matrix=True,
    ),
]

_ANSCOMBE = [
    Dataset(
        name=f"anscombe_{number}",
        title=f"Anscombe {number}: {shape}",
        description="One of four sets of 11 points that share a correlation of 0.82.",
        credit="Anscombe (1973)",
        target="y",
        predictors=("x",),
        load=partial(_load_anscombe, number),
        family="Anscombe's quartet",
    )
    for number, shape in enumerate(["noisy line", "curve", "one outlier", "one far point"], 1)
]

_DATASAURUS_SHAPES = {
    "dino": "dinosaur",
    "away": "scatter",
    "bullseye": "bullseye",
    "circle": "circle",
    "dots": "dots",
    "h_lines": "horizontal lines",
    "high_lines": "high and low bands",
    "slant_down": "slanting down",
    "slant_up": "slanting up",
    "star": "star",
    "v_lines": "vertical lines",
    "wide_lines": "left and right bands",
    "x_shape": "cross",
}
_DATASAURUS = [
    Dataset(
        name=f"datasaurus_{shape}",
        title=f"Datasaurus: {title}",
        description="One of 13 sets of 142 points that share means, variances and correlation.",
        credit="Alberto Cairo; Matejka and Fitzmaurice (2017)",
        target="y",
        predictors=("x",),
        load=partial(_load_datasaurus, shape),
        family="Datasaurus",
    )
    for shape, title in _DATASAURUS_SHAPES.items()
]

DATASETS = {dataset.name: dataset for dataset in (*_MEASUREMENTS, *_ANSCOMBE, *_DATASAURUS)}
