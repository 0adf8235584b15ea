"""Short seeded runs of each table against the published values."""

from itertools import pairwise

import pandas as pd
import pytest

from tcore.studies.papers import CELL_KEY, format_table, iterate_reproduction, reproduce, stored
from tcore.utils import InputError


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "reps", "cell_count"),
    [("table1", 300, 36), ("table2", 200, 72), ("table3", 40, 72), ("table4", 500, 16)],
)
def test_short_run_is_within_tolerance_of_paper(name, reps, cell_count):
    frame = reproduce(name, reps=reps).frame

    relative_errors = (frame["recomputed"] - frame["published"]).abs() / frame["tolerance"]

    assert len(frame) == cell_count
    # About one cell in 370 exceeds its tolerance by chance, and more in so short a run.
    assert (relative_errors > 1).sum() <= 2
    assert relative_errors.max() < 1.5
    columns = [*CELL_KEY, "published"]
    pd.testing.assert_frame_equal(frame[columns], stored(name).frame[columns])


@pytest.mark.parametrize(
    ("name", "key", "published"),
    [
        ("table1", ("Model 4", "H = 32", "power", "m = 2"), 37.6),
        ("table2", ("Model 5", "H = 16", "sd", "δ = 0"), 0.024),
        ("table3", ("H = 16", "HSIC", "power", "q = 20"), 14.5),
        ("table4", ("Circle", "T(X² | Y)", "mean", "δ = 0.25"), 0.247),
    ],
)
def test_published_value_has_correct_labels(name, key, published):
    assert stored(name).frame.set_index(CELL_KEY)["published"][key] == published


def test_short_run_does_not_claim_agreement():
    run = reproduce("table4", reps=100)

    assert run.finding.startswith("This run is too small to confirm agreement")
    assert not run.frame["agrees"].any()
    symbols = {cell.symbol for cells in format_table(run.frame).rows.values() for cell in cells}
    assert "✓" not in symbols


def test_full_run_counts_agreeing_cells():
    assert stored("table1").finding == "All 36 cells agree with the paper."
    assert stored("table3").finding.startswith("66 of 72 cells agree with the paper. The paper")


def test_html_repr_shows_finding_and_provenance():
    html = stored("table1")._repr_html_()

    assert "All 36 cells agree" in html
    assert "Stored run: seed 0" in html


def test_iterate_reproduction_progresses_to_whole_table():
    runs = list(iterate_reproduction("table4", reps=50))

    assert all(before.progress < after.progress for before, after in pairwise(runs))
    assert (runs[-1].progress, len(runs[0].frame), len(runs[-1].frame)) == (1, 2, 16)


def test_result_depends_on_seed_not_workers():
    serial, parallel, other_seed = (
        reproduce("table4", reps=100, seed=seed, workers=workers).frame
        for seed, workers in [(1, 1), (1, 2), (2, 2)]
    )

    pd.testing.assert_frame_equal(serial, parallel)
    assert (serial["recomputed"] != other_seed["recomputed"]).all()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("table9", {}, "must be one of table1"),
        ("table1", {"reps": 1}, "reps must be"),
        ("table1", {"reps": 10**9}, "reps must be"),
        ("table1", {"seed": -1}, "seed must be"),
    ],
)
def test_input_validation_precedes_iteration(name, options, message):
    with pytest.raises(InputError, match=message):
        iterate_reproduction(name, **options)
