"""The stored runs are full size, current, and can be regenerated."""

import json

import pandas as pd
import pytest

from tcore.studies.papers import ITEMS, _storage, reproduce, save_run, stored
from tcore.utils import InputError

STORED_NAMES = [name for name, item in ITEMS.items() if item.has_stored_run]


@pytest.fixture
def runs_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(_storage, "RUNS_DIRECTORY", tmp_path)
    return tmp_path


def read_fingerprint(name):
    lines = (_storage.RUNS_DIRECTORY / f"{name}.jsonl").read_text("utf-8").splitlines()
    # Other processors round single precision differently.
    return pytest.approx(json.loads(lines[0])["fingerprint"], rel=1e-4)


def test_only_simulations_are_stored():
    assert {path.stem for path in _storage.RUNS_DIRECTORY.iterdir()} == set(STORED_NAMES)
    with pytest.raises(InputError, match="no stored run"):
        stored("ace-figure1")


@pytest.mark.parametrize("name", STORED_NAMES)
def test_stored_run_is_full_size_with_seed_zero(name):
    run = stored(name)

    assert (run.seed, run.reps) == (0, ITEMS[name].reps)
    assert run.provenance.startswith("Stored run: seed 0")
    assert "nan" not in run.finding.split()


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in STORED_NAMES if ITEMS[name].reps])
def test_replicated_run_is_current(name):
    message = f"The stored run is stale: run `tcore reproduce {name} --save`."

    assert _storage.compute_fingerprint(name, seed=0) == read_fingerprint(name), message


@pytest.mark.slow
def test_digit_runs_are_current():
    """LeNet-5 is too slow to train here, so only the statistic of its test images is checked."""
    expected = reproduce("figure1").frame
    message = "The stored runs are stale: run `tcore reproduce figure1 lenet --save`."

    errors = stored("figure1").frame["error"].tolist()
    assert errors == pytest.approx(expected["error"], abs=0.002), message
    for name in ("figure1", "lenet"):
        normalized = stored(name).frame["normalized"].tolist()
        assert normalized == pytest.approx(expected["normalized"], abs=1e-3), message


@pytest.mark.usefixtures("runs_directory")
def test_fingerprint_detects_different_random_stream():
    save_run(reproduce("table4", reps=20))

    assert _storage.compute_fingerprint("table4", seed=0) == read_fingerprint("table4")
    assert _storage.compute_fingerprint("table4", seed=1) != read_fingerprint("table4")


@pytest.mark.usefixtures("runs_directory")
def test_save_run_round_trip():
    run = reproduce("figure3", reps=50, seed=7)

    save_run(run)

    loaded = stored("figure3")
    assert (loaded.seed, loaded.reps, loaded.is_stored) == (7, 50, True)
    pd.testing.assert_frame_equal(loaded.frame, run.frame, atol=1e-7)


def test_save_run_names_unwritable_directory(runs_directory):
    runs_directory.rmdir()

    with pytest.raises(InputError, match=f"Cannot write .*{runs_directory.name}"):
        save_run(reproduce("table4", reps=20))


@pytest.mark.parametrize("name", ["table1", "table2", "table3", "table4"])
def test_stored_verdicts_follow_from_values(name):
    cells = stored(name).frame

    is_within_tolerance = (cells["recomputed"] - cells["published"]).abs() <= cells["tolerance"]

    assert cells["agrees"].tolist() == is_within_tolerance.tolist()
    assert (cells["reps"] == ITEMS[name].reps).all()
    assert set(cells.loc[~is_within_tolerance, "row"]) <= {"HHG"}
