"""Parsing numbers, dates and labels, and reporting ambiguous cells."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcore.utils import InputError


@pytest.fixture(scope="module")
def read_column(read_content):
    """Read cells as the column v of a tab-separated file."""

    def read_cells(cells, **options):
        rows = "".join(f"{index}\t{cell}\n" for index, cell in enumerate(cells))
        return read_content("i\tv\n" + rows, **options)

    return read_cells


@pytest.mark.parametrize(
    ("cell", "as_point", "as_comma"), [("1.234", 1.234, 1234), ("1,234", 1234, 1.234)]
)
def test_ambiguous_number_is_reported_until_style_is_set(read_column, cell, as_point, as_comma):
    table = read_column([cell, "12"])
    assert f"“{cell}” is ambiguous" in table.detected.ambiguities["number_style"]
    assert table.notes[0] == table.detected.ambiguities["number_style"]
    for style, value in (("point", as_point), ("comma", as_comma)):
        settled = read_column([cell, "12"], number_style=style)
        assert (settled.frame["v"][0], settled.notes) == (value, ())


def test_number_style_is_inferred_from_other_cells(read_content, read_column):
    assert read_column(["1.234", "0.500"]).notes == ()
    assert read_column(["1.234", "1.234.567"]).frame["v"].tolist() == [1234, 1234567]
    table = read_content("a;b\n1.234;0,5\n2.345;1,5\n")
    assert (table.frame["a"].tolist(), table.notes) == ([1234, 2345], ())


def test_number_style_uses_evidence_beyond_sample(read_column):
    table = read_column(["1,234"] * 9_000 + ["1,5"])
    assert table.frame["v"].iloc[[0, -1]].tolist() == [1.234, 1.5]


def test_number_style_differs_by_column(read_content):
    table = read_content("a;b;c\n1.5;2,5;0.1\n2.5;3,25;0.2\n")
    assert table.frame["b"].tolist() == [2.5, 3.25]
    assert "In b, “2,5”" in table.detected.ambiguities["number_style"]


def test_number_style_mismatch_is_reported(read_column):
    table = read_column(["1.5", "2.5", "3.25"], number_style="comma")
    assert table.types["v"] != "number"
    assert "“1.5” does not fit" in table.notes[0]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=4))
def test_floats_round_trip_in_both_styles(read_column, values):
    for style, mark in (("point", "."), ("comma", ",")):
        cells = [repr(value).replace(".", mark) for value in values]
        for spelling in (cells, [f"€ {cell}" for cell in cells]):
            assert read_column(spelling, number_style=style).frame["v"].tolist() == values


def test_numbers_keep_full_precision(read_column):
    cells = ["1700000000.000001", "1700000001", "1.2345678901234567e-09", "inf"]
    assert read_column(cells).frame["v"].tolist() == [float(cell) for cell in cells]


def test_invalid_cell_becomes_missing_with_note(read_column):
    table = read_column(["about 3", *map(str, range(20))])
    assert table.frame["v"].isna().sum() == 1
    assert "1 cell such as “about 3”" in table.notes[0]


def test_placeholder_word_keeps_column_numeric(read_column):
    table = read_column([*map(str, range(20)), *["unknown"] * 25, "n.d.", "-"])
    assert table.frame["v"].count() == 20
    assert "“-”, “n.d.” were read as missing" in table.notes[0]
    assert "25 cells such as “unknown”" in table.notes[1]


def test_accounting_dash_is_zero(read_column):
    cells = [" $ 1,200.50 ", " $ -   ", " $ (3.00)", "$   4.00"]
    assert read_column(cells).frame["v"].tolist() == [1200.5, 0, -3, 4]


@pytest.mark.parametrize(
    ("cell", "expected_note"),
    [
        ("9999", "9999 lies far"),
        ("02134", "“02134” were read as numbers"),
        ("12345678901234567891", "rounded to 16 digits"),
    ],
)
def test_numeric_code_is_kept_with_note(read_column, cell, expected_note):
    cells = [*map(str, range(20)), cell]
    table = read_column(cells)
    assert table.frame["v"][20] == float(cell)
    assert [expected_note in note for note in table.notes] == [True]
    assert read_column(cells, types={"v": "number"}).notes == ()


def test_99_within_range_is_not_sentinel(read_column):
    assert read_column([f"{age:02}" for age in range(100)]).notes == ()


@pytest.mark.parametrize("cells", [["1.5", "2"], ["1,5", "NA"], ["2020-01-01", ""], ["a", "a"]])
def test_frame_is_writable(read_column, cells):
    frame = read_column(cells).frame
    frame.loc[1, "v"] = frame.loc[0, "v"]
    assert frame["v"].tolist() == [frame.loc[0, "v"]] * 2


@pytest.mark.parametrize(
    "cells",
    [["5 kg", "300 g", "2 kg", "40 g"], ["$5", "€3", "$2", "€4"], [*"012" * 10, "3+", "3+"]],
)
def test_mixed_units_and_open_classes_are_labels(read_column, cells):
    table = read_column(cells)
    assert table.frame["v"].tolist() == cells
    assert "read as labels" in table.notes[0]


def test_ambiguous_date_is_reported_until_order_is_set(read_column):
    cells = ["03/04/2020", "05/06/2020"]
    assert "“03/04/2020” is ambiguous" in read_column(cells).detected.ambiguities["date_order"]
    for order, date in (("day-first", "2020-04-03"), ("month-first", "2020-03-04")):
        settled = read_column(cells, date_order=order)
        assert (settled.frame["v"][0], settled.notes) == (pd.Timestamp(date), ())


@pytest.mark.parametrize(("evidence", "date"), [("31/01", "2020-04-03"), ("01/31", "2020-03-04")])
def test_date_order_is_inferred_from_other_column(read_content, evidence, date):
    table = read_content(f"start,end\n03/04/2020,{evidence}/2020\n")
    assert (table.frame["start"][0], table.notes) == (pd.Timestamp(date), ())


def test_conflicting_date_orders_are_reported(read_column):
    table = read_column([f"{day}/01/2020" for day in range(2, 29)] + ["01/20/2020"])
    assert "ambiguous" in table.notes[0]
    assert "“01/20/2020” could not be read" in table.notes[1]


@pytest.mark.parametrize(
    ("cell", "instant"),
    [
        ("2020-03-04T05:06:07.5", "2020-03-04 05:06:07.5"),
        ("2020-03-04T05:06:07Z", "2020-03-04 05:06:07"),
        ("2020-03-04 05:06-03:30", "2020-03-04 08:36"),
        ("12/31/2020 12:30 AM", "2020-12-31 00:30"),
        ("12/31/2020 1:30:00 PM", "2020-12-31 13:30"),
        ("March 4th, 2020", "2020-03-04"),
        ("31.12.99", "1999-12-31"),
        ("2020-03", "2020-03-01"),
        ("Mar 2020", "2020-03-01"),
        ("Mar-20", "2020-03-01"),
        ("03/2020", "2020-03-01"),
        ("2020Q3", "2020-07-01"),
        ("Q4 2020", "2020-10-01"),
        ("04MAR2020", "2020-03-04"),
        ("04MAR2020:05:06:07", "2020-03-04 05:06:07"),
        ("2020 Mar", "2020-03-01"),
        ("20200304:0506", "2020-03-04 05:06"),
        ("20200304T050607Z", "2020-03-04 05:06:07"),
        ("9999-12-31", "9999-12-31"),
        ("12/31/9999", "9999-12-31"),
    ],
)
def test_date_formats(read_column, cell, instant):
    assert read_column([cell, cell]).frame["v"][0] == pd.Timestamp(instant)


@given(st.datetimes(datetime(1000, 1, 1)))
def test_datetimes_round_trip(read_column, instant):
    for order, form in (("day-first", "%d/%m/%Y"), ("month-first", "%m-%d-%Y")):
        cell = instant.strftime(f"{form} %H:%M:%S.%f")
        assert read_column([cell], date_order=order).frame["v"][0] == instant


@pytest.mark.parametrize("cell", ["1.2.10", "30/02/2020", "10.0.0.1", "555-12-3456", "Mayor"])
def test_date_like_codes_are_labels(read_column, cell):
    assert read_column([cell, cell]).frame["v"].tolist() == [cell, cell]


def test_times_are_hours(read_column):
    assert read_column(["06:30", "18:00:36"]).frame["v"].tolist() == [6.5, 18.01]


@pytest.mark.parametrize("cell", ["43831", "20200101", "2020"])
def test_date_type_converts_numbers(read_column, cell):
    assert read_column([cell], types={"v": "date"}).frame["v"][0] == pd.Timestamp("2020-01-01")


def test_category_type_keeps_integer_codes(read_column):
    cells = ["01", "02", "01", "NA", "03"]
    assert read_column(cells).types["v"] == "number"
    table = read_column(cells, types={"v": "category"})
    assert table.types["v"] == "category"
    assert table.frame["v"].cat.categories.tolist() == ["01", "02", "03"]


def test_na_label_is_kept_unless_listed_missing(read_column):
    cells = ["NA", "EU", "None", "EU", "", "#N/A"]
    table = read_column(cells)
    assert table.frame["v"].dropna().tolist() == cells[:4]
    assert any("“NA” was kept as a label" in note for note in table.notes)
    assert read_column(cells, missing=["NA"]).frame["v"].dropna().tolist() == cells[1:4]


def test_missing_accepts_number(read_column):
    np.testing.assert_equal(
        read_column(["1", "-999"], missing=[-999]).frame["v"].values, [1, np.nan]
    )


def test_recurring_labels_are_category(read_column):
    assert read_column(["a", "b"] * 20).types["v"] == "category"
    assert read_column([f"person {i}" for i in range(40)]).types["v"] == "text"


def test_label_case_is_merged_only_for_booleans(read_column):
    assert read_column(["TRUE", "true", "False"]).frame["v"].tolist() == ["true", "true", "false"]
    for other in ("male", "Male.", "Ｍａｌｅ"):
        assert f"“Male” and “{other}” are separate" in read_column(["Male", other, other]).notes[0]


@pytest.mark.parametrize("kind", ["number", "date"])
def test_type_without_valid_cell_raises(read_column, kind):
    with pytest.raises(InputError, match=f"No cell of v can be read as a {kind}"):
        read_column(["a", "b"], types={"v": kind})


def test_names_and_labels_are_not_escaped(read_content):
    names = ["cost ($) vs price ($)", "<b>x</b>", "![a](b)", "=1+1"]
    table = read_content("\n".join([",".join(names), "1,2,3,<i>a</i>", "4,5,6,=2+2"]))
    assert list(table.frame) == names
    assert table.frame["=1+1"].tolist() == ["<i>a</i>", "=2+2"]


@pytest.mark.parametrize(
    ("cells", "expected_seconds"),
    [
        (["41:05", "59:59", "1:00:30"], [2465, 3599, 3630]),
        (["1:02.5", "0:59.25"], [62.5, 59.25]),
        (["23:00", "22:00", "08:00:30"], [82_800, 79_200, 28_830]),
    ],
)
def test_durations_share_one_unit(read_column, cells, expected_seconds):
    np.testing.assert_allclose(3600 * read_column(cells).frame["v"], expected_seconds)


def test_compact_dates_are_dates_only_if_all_are_valid(read_column):
    dates = read_column(["20200131", "20200201"]).frame["v"]
    assert dates.tolist() == [pd.Timestamp("2020-01-31"), pd.Timestamp("2020-02-01")]
    assert read_column(["20200131", "20200232"]).types["v"] == "number"
    assert read_column(["20200101", "20200102"]).types["v"] == "number"


def test_status_flags_are_dropped_with_note(read_column):
    table = read_column(["11.1 p", "60.3 ", "7 be", ": c", "4.5 (e)", "8"])
    np.testing.assert_equal(table.frame["v"].to_numpy(), [11.1, 60.3, 7, np.nan, 4.5, 8])
    assert "status flags were dropped from cells such as “11.1 p”" in table.notes[0]


def test_word_starting_with_inf_is_label(read_column):
    table = read_column(["inflow", "outflow"] * 3)
    assert (table.types["v"], table.notes) == ("category", ())


def test_labels_are_unordered(read_column):
    assert not read_column(["low", "high"] * 3).frame["v"].cat.ordered
