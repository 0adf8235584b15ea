import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tcore import InputError, select_columns
from tests.helpers.dependent_rows import draw_grouped


def draw_frame(seed, n=500, column_count=12):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, column_count))).add_prefix("x")
    return frame, rng.normal(size=n)


@pytest.fixture(scope="module")
def table():
    frame, noise = draw_frame(0)
    frame["near_x0"] = frame["x0"] + 0.4 * frame["x11"]
    frame["x1_other_units"] = 1.8 * frame["x1"] + 32
    return frame.drop(columns="x11").assign(
        y=2 * frame["x0"] + frame["x1"] + frame["x2"] ** 2 + noise / 2
    )


def test_selects_true_columns_and_explains_redundant_ones(table):
    result = select_columns(table, "y")
    assert sorted(result.selected_columns) == ["x0", "x1", "x2"]
    assert result.redundant_columns == {"near_x0": ["x0"], "x1_other_units": ["x1"]}
    assert result.steps["column"].tolist() == result.selected_columns
    assert (result.steps["gain"] > 0.05).all()
    assert result.steps["gain"].sum() == pytest.approx(result.statistic)
    assert result.describe().startswith("Three columns carry what these 13 tell about y")


def test_drops_column_made_redundant_by_later_ones():
    frame, noise = draw_frame(1)
    frame["proxy"] = frame["x0"] + frame["x1"] + 0.5 * frame.pop("x2")
    result = select_columns(frame, frame["x0"] + frame["x1"] + noise / 4)
    assert sorted(result.selected_columns) == ["x0", "x1"]
    assert sorted(result.redundant_columns["proxy"]) == ["x0", "x1"]


@pytest.mark.parametrize("binarize", [np.asarray, lambda values: values > 0])
def test_finds_xor_pair(binarize):
    frame, _ = draw_frame(2, column_count=30)
    target = np.where((frame["x7"] > 0) ^ (frame["x21"] > 0), "yes", "no")
    result = select_columns(frame.apply(binarize), target)
    assert sorted(result.selected_columns) == ["x21", "x7"]
    assert result.steps["partner"].tolist() == result.selected_columns[::-1]
    assert result.statistic > 0.7


@pytest.mark.slow
def test_noise_selects_nothing():
    results = [select_columns(*draw_frame(seed, n=200, column_count=20)) for seed in range(200)]
    assert np.mean([not result.selected_columns for result in results]) >= 0.93


def test_group_attributes_are_not_selected_by_chance():
    rng, groups = np.random.default_rng(0), np.arange(200) // 10
    frame = pd.DataFrame({f"noise{j}": draw_grouped(rng, groups, 0) for j in range(10)})
    frame = frame.assign(subject=groups, dose=rng.normal(size=200))
    target = 2 * draw_grouped(rng, groups, 0.3) + frame["dose"]
    assert select_columns(frame, target).selected_columns == ["dose"]
    assert select_columns(frame, target, groups=None).selected_columns != ["dose"]


def test_missing_values_drop_no_rows(table):
    incomplete = table.assign(
        x5=table["x5"].where(table.index < 30), x1=table["x1"].where(table.index > 50)
    )
    result = select_columns(incomplete.drop(columns="x1_other_units"), "y")
    assert (result.n, sorted(result.selected_columns)) == (500, ["x0", "x1", "x2"])


def test_include_and_exclude(table):
    result = select_columns(table, "y", include=["x9"], exclude=["x0"])
    assert result.selected_columns[0] == "x9"
    assert np.isnan(result.steps["pvalue"][0])
    assert "near_x0" in result.selected_columns
    assert result.set_aside == {"x0": "It was excluded."}


def test_max_columns_is_reported(table):
    result = select_columns(table, "y", max_columns=1)
    assert len(result.selected_columns) == 1
    assert "limit of 1 column" in result.notes[-1]


@pytest.mark.slow
def test_long_table_uses_all_rows_for_weak_column():
    frame, noise = draw_frame(0, n=60_000, column_count=5)
    result = select_columns(frame, frame["x0"] + 0.025 * frame["x1"] + noise)
    assert result.selected_columns == ["x0", "x1"]


@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_result_is_invariant_to_row_order_and_library(seed):
    frame, noise = draw_frame(seed, n=150, column_count=4)
    frame["y"] = np.where(frame["x0"] + frame["x1"] + noise / 2 > 0, "a", "b")
    shuffled = pl.from_pandas(frame.sample(frac=1, random_state=seed))
    pd.testing.assert_frame_equal(
        select_columns(frame, "y").steps, select_columns(shuffled, "y").steps
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 0}, "alpha must be"),
        ({"max_columns": 51}, "max_columns must be"),
        ({"include": "y"}, "which is the target"),
        ({"include": "constant"}, "cannot be used. It is constant"),
        ({"include": ["x0", "x1"], "max_columns": 1}, "allow at most 1"),
        ({"exclude": "nothing"}, "no column 'nothing'"),
        ({"columns": "constant"}, "No usable column"),
    ],
)
def test_input_validation(table, options, message):
    with pytest.raises(InputError, match=message):
        select_columns(table.assign(constant=1), "y", **options)


def test_too_few_rows_raise_input_error(table):
    with pytest.raises(InputError, match="at least 30 usable rows, not 20"):
        select_columns(table[:20], "y")
