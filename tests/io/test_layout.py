"""Separators, headers and the rows that are not data."""

from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tcore.data import ReadMetadata
from tcore.io import format_row_ranges, parse_row_ranges
from tcore.io._byte_summary import summarize_bytes
from tcore.io._cells import RawColumn
from tcore.io._grid import Grid, make_unique_names
from tcore.utils import InputError


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("height\n170\n180\n", {"height": [170, 180]}),
        ("height\n1,7\n1,85\n2\n", {"height": [1.7, 1.85, 2]}),
        ("170\n180\n", {"column 1": [170, 180]}),
        ("shade\nhigh\nhigh, very\nlow\nlow\n", {"shade": ["high", "high, very", "low", "low"]}),
        ('name\n"Doe, J"\n"Roe, R"\n', {"name": ["Doe, J", "Roe, R"]}),
        ("1,5;2,5\n3,5;4,5\n", {"column 1": [1.5, 3.5], "column 2": [2.5, 4.5]}),
        ("a,tags\n1,x|y\n2,y|z\n", {"a": [1, 2], "tags": ["x|y", "y|z"]}),
        ("a,b\n1,2\n", {"a": [1], "b": [2]}),
        (",x\n0,5.5\n1,6.5\n", {"column 1": [0, 1], "x": [5.5, 6.5]}),
        ("a,a,\n1,2,3\n", {"a": [1], "a (2)": [2], "column 3": [3]}),
        ('"net\nprice",b\n1,2\n', {"net price": [1], "b": [2]}),
        ('a b,c\n"x",1,2\n"y",3,4\n', {"column 1": ["x", "y"], "a b": [1, 3], "c": [2, 4]}),
        ('a,b\n5" pipe,1\nnail,2\n', {"a": ['5" pipe', "nail"], "b": [1, 2]}),
        ('a,b\n"x\ny",1\nz,2\n', {"a": ["x\ny", "z"], "b": [1, 2]}),
        ("é;µ\n€ 1;€2\n".encode("cp1252"), {"é": [1], "µ": [2]}),
        ("名前,値\n太郎,1\n", {"名前": ["太郎"], "値": [1]}),
        ("°±²,§¶×\n1,2\n", {"°±²": [1], "§¶×": [2]}),
        ("  a     b\n 1.5   20\n10.5    3\n", {"a": [1.5, 10.5], "b": [20, 3]}),
        ("a b\n1,5 2,5\n3,5 4,5\n", {"a": [1.5, 3.5], "b": [2.5, 4.5]}),
        ('"a" "b"\n"1" "x y" 2\n"2" "z" 4\n', {"column 1": [1, 2], "a": ["x y", "z"], "b": [2, 4]}),
        (
            '1 2.125\t"x y"\n3 0.125\t"z"\n',
            {"column 1": [1, 3], "column 2": [2.125, 0.125], "column 3": ["x y", "z"]},
        ),
        (
            "height,voice\n64,Alto 1\n62,Bass 2\n",
            {"height": [64, 62], "voice": ["Alto 1", "Bass 2"]},
        ),
        ("room\nRoom 12\nRoom 14\n", {"room": ["Room 12", "Room 14"]}),
        ("net weight\n5 kg\n7 kg\n", {"net weight": [5, 7]}),
        (
            'a,b\n"3\\", steel",1\nrod,2\nbar,4\n',
            {"a": ['3", steel', "rod", "bar"], "b": [1, 2, 4]},
        ),
        ('a,b\n"C:\\dir\\",1\nrod,2\n', {"a": ["C:\\dir\\", "rod"], "b": [1, 2]}),
        ('a, b\n1, "x, y"\n2, "z"\n', {"a": [1, 2], "b": ["x, y", "z"]}),
        ("# setting\n" * 300 + "# a;b\n1;2\n3;5\n", {"a": [1, 3], "b": [2, 5]}),
        ('# a 5" probe, wet\n# a b\n#\n1 2\n3 5\n', {"a": [1, 3], "b": [2, 5]}),
        ("#,a\n1,2\n2,5\n", {"#": [1, 2], "a": [2, 5]}),
        ("# of items,a\n1,2\n2,5\n", {"# of items": [1, 2], "a": [2, 5]}),
        ("color,a\n#ff0000,2\n#00ff00,5\n", {"color": ["#ff0000", "#00ff00"], "a": [2, 5]}),
    ],
)
def test_small_file_values(read_content, content, expected):
    assert read_content(content).frame.to_dict("list") == expected


@pytest.mark.parametrize(
    ("content", "header"),
    [
        ("country,2019,2020\nPeru,5,3\nChad,4,8\n", 1),
        ("id,name,2019,2020,2021\n1,Peru,5,3,1\n2,Chad,4,8,2\n", 1),
        ("place,1/22/20,1/23/20\nPeru,5,3\nChad,4,8\n", 1),
        ("0,1,2\n0.5,0.1,0.7\n0.2,0.9,0.3\n", 1),
        ("1,2,3\n2,2,1\n1,3,3\n3,1,2\n", 0),
        ("colour,size\nred,big\nblue,big\nred,small\n", 1),
        ("Survey\ncolour,size\nred,big\nblue,big\nred,small\n", 2),
        ("red,big\nblue,big\nred,small\n", 0),
        ("Author:,Ann\nx,y\n1,2\n3,4\n5,6\n", 2),
        ("Site,A\nYear,2020\n\nx,y\n1,2\n3,4\n5,6\n7,8\n", 4),
        ("town,2011,2012,2013\nA,85,88,91\nB,420,436,454\nC,13,14,15\nD,26,27,28\n", 1),
        ("town,2013,2012\nA,85,88\nB,420,436\n", 1),
        ("Source,WDI\n\ntown,code,2011,2012\nA,a,1,2\nB,b,3,5\n", 3),
        ("id,400,410,420\n1,0.5,0.1,0.7\n2,0.2,0.9,0.3\n", 1),
        ("Site,Owner,Height,Datum\nHill,Club,310,sea\nhour,wind,temp\n0,6,17\n1,8,24\n2,7,21\n", 3),
        ("Site,Owner,Height\nHill,Club,310\nhour,wind,temp\n0,6,17\n1,8,24\n2,7,21\n", 3),
        ("town,size,cost\nA,4,12\n\nshop,staff,rent\n" + "B,7,3\nC,9,4\n" * 4, 4),
        ("3.5,error,7.25,1\n" + "1.5,2,3.5,4\n" * 9, 0),
        ("1,2\n3,5\n" * 5 + "7,error\n" + "8,4\n6,2\n" * 9, 0),
        ("a,b,c\n" + "1,2,3\n" * 5 + "\nerror,error,error\n" + "8,4,1\n6,2,7\n" * 9, 1),
        ("Heights\n\ncm\n170\n180\n175\n", 3),
        ("name,score\nAnn,5\nBob,absent\n" + "Cy,7\nDi,8\n" * 5, 1),
        ("# remark\n" * 120 + "x,y\n" + "1,2\n3,5\n" * 100, 121),
    ],
)
def test_header_row_is_detected(read_content, content, header):
    assert read_content(content).detected.header == header


def test_header_and_separator_override_detection(read_content):
    content = "a;b,c\n1;2,3\n4;5,6\n"
    assert list(read_content(content).frame) == ["a", "b,c"]
    assert list(read_content(content, separator=",").frame) == ["a;b", "c"]
    assert list(read_content(content, separator="comma").frame) == ["a;b", "c"]
    assert list(read_content(content, header=2).frame) == ["1", "2,3"]
    assert len(read_content(content, header=0).frame) == 3


def test_shifted_row_is_dropped_and_short_row_is_padded(read_content):
    table = read_content("a,b,c\n1,2,3\n4,5\n6,1,200,7\n8,9,10\n11,12,13\n")
    assert table.frame["a"].tolist() == [1, 4, 8, 11]
    assert table.notes == (
        "Left out row 4, with more than the 3 fields of the others.",
        "Filled the end of row 3 with missing cells.",
    )


def test_total_label_is_kept_as_class(read_content):
    table = read_content("sex,rate\nF,1\nM,3\nTotal,2\nF,4\nM,6\nTotal,5\n")
    assert len(table.frame) == 6
    assert table.notes[0].startswith("Kept rows 4 and 7, labeled “Total”")


def test_keep_rows_disables_row_filters(read_content):
    content = "name,a,b\nAnn,absent,late\nBob,1,2\nCy,3,4\nDi,5,7\nSum,9,13\n"
    assert read_content(content).frame["name"].tolist() == ["Bob", "Cy", "Di"]
    assert len(read_content(content, keep_rows=True).frame) == 5


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("shop,2023,,2024,\n,n,€,n,€", ["shop", "2023 n", "2023 €", "2024 n", "2024 €"]),
        ("shop,n,,€,\n,2023,2024,2023,2024", ["shop", "n 2023", "n 2024", "€ 2023", "€ 2024"]),
        ("shop,size,,age,rent\n,in,out,,", ["shop", "size in", "size out", "age", "rent"]),
        (",a,a,b,b\nshop,x,y,x,y", ["shop", "a x", "a y", "b x", "b y"]),
        ("Rows,9\n,a,b,c,d", ["column 1", "a", "b", "c", "d"]),
    ],
)
def test_two_row_header_is_joined(read_content, header, names):
    frame = read_content(header + "".join(f"\ns{i},{i},{9 - i},{i}.5,3" for i in range(9))).frame
    assert (list(frame), len(frame)) == (names, 9)


@pytest.mark.parametrize(
    ("row", "separator_name"),
    [('"{},2,3"', "commas"), ('"{} 2   3"', "spaces"), ('"{};2;3"', "semicolons")],
)
def test_unsplit_rows_are_reported(read_content, row, separator_name):
    table = read_content("\n".join(row.format(first) for first in ["a", *range(9)]))
    assert f"3 values between {separator_name}" in table.notes[0]


@settings(deadline=None)
@given(st.text("aé\\\r\n", min_size=1), st.integers(0, 300))
def test_compiled_byte_summary_matches_string_methods(text, padding):
    text = "\n" * padding + text
    with patch("tcore.io._byte_summary.MIN_SCANNED_BYTES", 1):
        summary = summarize_bytes(text.encode())
    assert summary == (len(text.splitlines()), text.isascii(), "\\" in text)


@pytest.mark.parametrize(
    "content",
    [
        "a,b\n1,7\n-1,2\n1,9\n-1,4\n1,1\n1,3\n",
        "a,b\n0,7\n0,2\n5,9\n0,4\n0,1\n5,3\n",
        "firm,b\nShell,1\nBP,2\nTotal Energies,5\nEni,3\n",
        "firm,b\nShell,1\nBP,2\nEni,3\nTotal Energies,5\n",
        "state,a,b\nIL,21,829\nIN,75,814\nIA,53,469\nKS,32,663\nSD,31,428\n",
        "step,cells\n1,1\n2,1\n3,2\n4,4\n5,8\n6,16\n7,32\n",
        "year,a,b,c\n2018,1,2,3\n2019,4,2,6\n2020,7,1,1\n2021,5,,\n2022,,,\n",
        "shop,kind,a,b\nA,x,1,2\nB,y,4,2\nC,x,7,1\nD,y,,\n",
        "name,b\nAnn,1\nBob,2\nMax,2\n",
        "film,a,b\nUp,1,2\nJaws,2,3\nAlien: Covenant,4,\n",
        "film,a\nUp,1\nJaws,2\nTotal Recall,3\nTotal Eclipse,7\nThe Sum of Us,9\n",
    ],
)
def test_rows_resembling_footer_are_kept(read_content, content):
    assert len(read_content(content).frame) == content.count("\n") - 1


@pytest.mark.slow
def test_large_file_keeps_row_order(read_content):
    n = 400_000
    lines = [f"{i},{i}.5,text {i % 7}" for i in range(n)]
    lines[300_000] = "300000"
    frame = read_content("\n".join(["i,x,label", *lines, "", "Source: us"])).frame
    assert (frame["i"] == np.arange(n)).all()
    assert frame["x"].isna().to_numpy().nonzero()[0].tolist() == [300_000]


@given(st.lists(st.sampled_from(["a", "a (2)", "a (3)", "", " a", "column 2"]), max_size=8))
def test_make_unique_names_keeps_first_occurrence(original_names):
    names, _ = make_unique_names(original_names, len(original_names))
    assert len(set(names)) == len(original_names)
    for name in {name.strip() for name in original_names} - {""}:
        assert names.index(name) == [name.strip() for name in original_names].index(name)


@given(
    st.text("€°µ£½ñß“", min_size=1, max_size=3),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_short_non_ascii_file_is_decoded(read_content, signs, encoding):
    assert list(read_content(f"é {signs} x,b\n1,2\n".encode(encoding)).frame) == [
        f"é {signs} x",
        "b",
    ]


@given(st.text(alphabet='ab12,;\t"\n\r .-%/', max_size=60))
def test_arbitrary_text_gives_table_or_input_error(read_content, content):
    try:
        frame = read_content(content).frame
    except InputError:
        return
    assert not frame.empty
    assert frame.columns.is_unique


@pytest.mark.parametrize("extra", ["checked", "7"])
def test_extra_cell_becomes_unnamed_column(read_content, extra):
    table = read_content(f"a,b\n6.5,17.5\n3.5,9.5,{extra}\n8.5,2.5\n1.5,4.5,{extra}\n2.5,1.5\n")
    assert table.frame["b"].tolist() == [17.5, 9.5, 2.5, 4.5, 1.5]
    assert table.frame["column 3"].notna().tolist() == [False, True, False, True, False]
    assert "extra cells in rows 3 and 5" in table.notes[0]


def test_exclude_rows_uses_file_row_numbers(read_content):
    content = "Title\n\na,b\n1,2\n3,4\n\n5,6\n7,9\n"
    table = read_content(content, exclude_rows=[5, 8])
    assert table.frame["a"].tolist() == [1, 5]
    assert table.detected.row_numbers.tolist() == [4, 7]
    assert "Left out rows 5 and 8, as requested." in table.notes


def test_exclude_rows_applies_before_header_detection(read_content):
    assert list(read_content("x,y\na,b\n1,2\n3,4\n", exclude_rows=[1]).frame) == ["a", "b"]


@given(st.sets(st.integers(1, 40)))
def test_row_ranges_round_trip(numbers):
    assert parse_row_ranges(format_row_ranges(numbers)) == sorted(numbers)


@pytest.mark.parametrize("text", ["a", "5-2", "1-999999999", "-3"])
def test_invalid_row_ranges_raise(text):
    with pytest.raises(InputError, match=text):
        parse_row_ranges(text)


@pytest.mark.parametrize(
    ("encoding", "name"), [("gbk", "城市"), ("shift_jis", "気温（度）"), ("cp1250", "Částka")]
)
def test_non_unicode_file_is_ambiguous_until_encoding_is_set(read_content, encoding, name):
    content = f"{name},b\n1,2\n3,5\n".encode(encoding)
    table = read_content(content)
    assert "read as Windows-1252" in table.detected.ambiguities["encoding"]
    assert f"“{table.frame.columns[0]}”" in table.notes[0]
    table = read_content(content, encoding=encoding)
    assert (list(table.frame), table.notes) == ([name, "b"], ())


@given(st.sets(st.integers(0, 11), min_size=1), st.sampled_from([1, 1_000]))
def test_drop_rows_matches_numpy(indices, min_run_length):
    cells, numbers = [*"abcde", *[None] * 7], np.r_[[np.nan] * 5, 1:8]
    column = RawColumn(pa.chunked_array([cells[:3], cells[3:]], pa.string()), numbers)
    indices = np.array(sorted(indices))
    with patch("tcore.io._grid._MIN_MEAN_RUN_LENGTH", min_run_length):
        grid = Grid(["a"], [column], np.arange(12), ReadMetadata("text"))
        [result] = grid.drop_rows(indices).columns
    assert result.text.to_pylist() == np.delete(cells, indices).tolist()
    np.testing.assert_array_equal(result.numbers, np.delete(numbers, indices))
