"""Stata, SPSS and SAS files."""

from datetime import date, time

import numpy as np
import pandas as pd
import pyreadstat
import pytest

SURVEY = pd.DataFrame(
    {
        "region": [3, 1, 2, 1, 3, 2],
        "trust": [1, 3, 2, 3, 1, 2],
        "age": [25, 31, 99, 47, 52, 68],
        "scale": [0, 2, 4, 5, 7, 10],
        "remark": ["a", "", "a", "b", "b", "a"],
        "day": [date(2020, 1, day) for day in range(1, 7)],
    }
)
LABELS = {
    "region": {1: "North", 2: "West", 3: "East"},
    "trust": {1: "Low", 2: "Medium", 3: "High"},
    "age": {99: "Refused"},
    "scale": {0: "Left", 10: "Right"},
}


@pytest.fixture
def write_file(tmp_path):
    def write_with(writer, frame=SURVEY, **options):
        writer(frame, tmp_path / "survey", **options)
        return (tmp_path / "survey").read_bytes()

    return write_with


@pytest.mark.parametrize("writer", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels_give_unordered_categories(read_content, write_file, writer):
    content = write_file(writer, variable_value_labels=LABELS, column_labels={"age": "In years"})
    table = read_content(content)
    frame = table.frame
    assert frame["region"].tolist() == ["East", "North", "West", "North", "East", "West"]
    assert frame["trust"].cat.categories.tolist() == ["Low", "Medium", "High"]
    assert not frame["region"].cat.ordered
    assert not frame["trust"].cat.ordered
    np.testing.assert_equal(frame["age"].to_numpy(), [25, 31, np.nan, 47, 52, 68])
    assert "In age, 99 (“Refused”) was read as missing." in table.notes
    assert frame["scale"].tolist() == SURVEY["scale"].tolist()
    assert frame["remark"].isna().sum() == 1
    assert frame["day"].tolist() == list(pd.to_datetime(SURVEY["day"]))
    assert table.detected.column_labels == {"age": "In years"}
    assert read_content(content, types={"trust": "number"}).frame["trust"].sum() == 12


def test_spss_ordinal_measure_gives_ordered_category(read_content, write_file):
    measures = {"trust": "ordinal", "region": "nominal"}
    content = write_file(
        pyreadstat.write_sav, variable_value_labels=LABELS, variable_measure=measures
    )
    frame = read_content(content).frame
    assert (frame["trust"].cat.ordered, frame["region"].cat.ordered) == (True, False)


def test_spss_scale_with_nonresponse_class_is_unordered(read_content, write_file):
    content = write_file(
        pyreadstat.write_sav,
        pd.DataFrame({"trust": [1, 2, 3, 8]}),
        variable_value_labels={"trust": LABELS["trust"] | {8: "Don't know"}},
        variable_measure={"trust": "ordinal"},
    )
    assert not read_content(content).frame["trust"].cat.ordered


def test_spss_declared_missing_values_and_times(read_content, write_file):
    frame = pd.DataFrame({"income": [5.0, 3.0], "start": [time(6, 30), time(18)]})
    content = write_file(pyreadstat.write_sav, frame, missing_ranges={"income": [3]})
    frame = read_content(content).frame
    assert (frame["income"].count(), frame["start"].tolist()) == (1, [6.5, 18])


@pytest.mark.parametrize("writer", [pyreadstat.write_xport, pyreadstat.write_sas7bdat])
def test_sas_file_keeps_values(read_content, write_file, writer):
    table = read_content(write_file(writer))
    assert table.frame["scale"].tolist() == SURVEY["scale"].tolist()
    assert (table.types["day"], table.types["remark"]) == ("date", "category")
