import subprocess
import sys

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from tcore.data import DATASETS, load_dataset
from tcore.io import read_table
from tcore.utils import APP_DIRECTORY, ASSETS_DIRECTORY


@pytest.mark.parametrize("name", DATASETS)
def test_dataset_has_declared_columns(name):
    dataset, table = DATASETS[name], load_dataset(name)
    assert dataset.target in ([table.matrix.name] if dataset.matrix else table.types)
    assert {*dataset.predictors, *dataset.glossary} <= set(table.types)


@pytest.mark.parametrize(
    ("family", "count", "rows", "correlation"),
    [("Anscombe's quartet", 4, 11, 0.816), ("Datasaurus", 13, 142, -0.065)],
)
def test_family_matches_published_correlation(family, count, rows, correlation):
    frames = [load_dataset(name).frame for name, d in DATASETS.items() if d.family == family]
    assert [len(frame) for frame in frames] == [rows] * count
    assert len({tuple(frame["y"]) for frame in frames}) == count
    for frame in frames:
        assert frame["x"].corr(frame["y"]) == pytest.approx(correlation, abs=0.005)


def test_mnist_has_unit_range_matrices():
    table = load_dataset("mnist")
    images = table.matrix.stack(table.frame)
    assert (images.shape, images.min(), images.max()) == ((5000, 28, 28), 0, 1)
    np.testing.assert_array_equal(table.frame["digit"].value_counts(), [500] * 10)


@pytest.mark.parametrize("name", ["ozone", "penguins", "penguins_raw", "galton_peas"])
def test_read_table_matches_load_dataset(name):
    table = read_table(ASSETS_DIRECTORY / "data" / f"{name}.csv", missing=["NA"])
    assert_frame_equal(table.frame, load_dataset(name).frame)


def test_load_dataset_imports_no_reader_or_compiler():
    code = "import sys, tcore; tcore.load_dataset('ozone'); print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", code], cwd=APP_DIRECTORY, text=True
    ).split()
    assert not {"numba", "scipy", "python_calamine", "pyarrow.parquet"} & set(loaded)
