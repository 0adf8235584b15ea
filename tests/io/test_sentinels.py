"""Numbers that encode a missing value, and extremes that do not."""

import numpy as np
import pandas as pd
import pytest

MEASUREMENTS = np.random.default_rng(0).uniform(2, 28, 40).round(2).tolist()


def to_csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (MEASUREMENTS, [-200, -200]),
        (MEASUREMENTS, [-999]),
        (MEASUREMENTS, [-99.9, -99.9]),
        (MEASUREMENTS, [9999, 9999]),
        (MEASUREMENTS, [-999, -888]),
        (MEASUREMENTS, [-999, 999, 999]),
        ([1, 2, 3, 4, 5] * 4, [98, 99]),
        ([1000 * value for value in MEASUREMENTS], [-999]),
    ],
)
def test_sentinel_becomes_missing_with_note(read_content, values, codes):
    content = to_csv(v=codes + values)
    table = read_content(content)
    assert table.frame["v"].dropna().tolist() == values
    assert "was read as missing" in table.notes[0]
    assert read_content(content, keep_sentinels=True).frame["v"].tolist() == codes + values


@pytest.mark.parametrize(
    ("values", "extremes"),
    [
        (MEASUREMENTS, [-200]),
        (MEASUREMENTS, [500, 500]),
        (MEASUREMENTS, [-5, -5]),
        ([1000 + value for value in MEASUREMENTS], [0, 0]),
        ([-value for value in MEASUREMENTS], [-1200, -1200]),
        ([9, 19, 29] * 5, [99, 99]),
        ([49, 99, 450] * 5, [-99, -99]),
        ([1] * 20, [-1, -1]),
        (list(range(-990, 1000, 50)), [-999]),
    ],
)
def test_plausible_extreme_is_kept(read_content, values, extremes):
    assert read_content(to_csv(v=extremes + values)).frame["v"].tolist() == extremes + values


def test_sentinel_applies_to_other_columns(read_content):
    wide = [100 * value for value in MEASUREMENTS]
    frame = read_content(to_csv(a=[-200, -200, *MEASUREMENTS], b=[-200, 5, *wide])).frame
    assert frame.isna().sum().tolist() == [2, 1]


def test_sentinel_in_parquet_becomes_missing(read_content):
    content = pd.DataFrame({"v": [-999, *range(20)]}).to_parquet()
    assert read_content(content).frame["v"].min() == 0
