"""Every way of saving a table gives the same DataFrame and the same ranking."""

import csv
import unicodedata
from io import BytesIO, StringIO
from itertools import groupby
from zipfile import ZipFile

import openpyxl
import pandas as pd
import pytest
import xlwt
from pandas.testing import assert_frame_equal

import tcore
from tcore.data import export_csv
from tcore.utils import ASSETS_DIRECTORY


def to_csv(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def format_columns(frame, **formats):
    return frame.assign(**{n: frame[n].map(f, na_action="ignore") for n, f in formats.items()})


def format_european(number, thousands="."):
    return f"{number:,}".replace(",", "_").replace(".", ",").replace("_", thousands)


def insert_line(frame, index, line):
    lines = to_csv(frame).splitlines()
    return "\n".join([*lines[:index], line, *lines[index:]])


def to_workbook(sheets, engine="openpyxl", **options):
    file = BytesIO()
    with pd.ExcelWriter(file, engine=engine) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, **options)
    return file.getvalue()


def to_xls(frame):
    book, file = xlwt.Workbook(), BytesIO()
    sheet, as_date = book.add_sheet("data"), xlwt.easyxf(num_format_str="DD/MM/YYYY")
    for i, row in enumerate([frame.columns, *frame.itertuples(index=False)]):
        for j, cell in enumerate(row):
            if pd.notna(cell):
                sheet.write(i, j, cell, *[as_date] * isinstance(cell, pd.Timestamp))
    book.save(file)
    return file.getvalue()


def format_totals(frame, label):
    return f"{label},,{frame['area'].sum()},{frame['change'].sum():.2f},{frame['price'].sum():.2f}"


def insert_subtotals(frame, label):
    parts = [frame[start : start + 20] for start in range(0, len(frame), 20)]
    blocks = [to_csv(part, header=False) + format_totals(part, label) for part in parts]
    return "\n".join([",".join(frame), *blocks, format_totals(frame, "Grand total")])


def merge_city_cells(frame):
    book, file = (
        openpyxl.load_workbook(BytesIO(to_workbook({"data": frame}, startcol=1))),
        BytesIO(),
    )
    for _, run in groupby(range(len(frame)), frame["city"].get):
        first, *others = run
        if others:
            book.active.merge_cells(f"B{first + 2}:B{others[-1] + 2}")
    book.save(file)
    return file.getvalue()


def flatten_archive(content):
    file = BytesIO()
    with ZipFile(BytesIO(content)) as source, ZipFile(file, "w") as target:
        for name in source.namelist():
            member = source.read(name).replace(b"/xl/", b"/").replace(b"xl/", b"")
            target.writestr(name.removeprefix("xl/"), member)
    return file.getvalue()


def rename_sheet_part(content):
    file = BytesIO()
    with ZipFile(BytesIO(content)) as source, ZipFile(file, "w") as target:
        for name in source.namelist():
            member = source.read(name).replace(b"sheet1.xml", b"sheet1.part")
            target.writestr(name.replace("sheet1.xml", "sheet1.part"), member)
    return file.getvalue()


def alter_timestamp(content):
    """Change each member's time in its local header, but not in the central directory."""
    altered = bytearray(content)
    for member in ZipFile(BytesIO(content)).infolist():
        altered[member.header_offset + 10] ^= 1
    return bytes(altered)


def append_invoice_footer(frame):
    subtotal = frame["price"].sum()
    rows = [("Subtotal", subtotal), ("VAT 20%", 0.2 * subtotal), ("Total", 1.2 * subtotal)]
    return to_csv(frame) + "".join(f",,,{label},{value:.2f}\n" for label, value in rows)


def append_statistics(frame, *labels):
    functions = {"Min": "min", "Max": "max", "SD": "std", "": "mean"}
    numbers = frame[["area", "change", "price"]]
    rows = [[label, "", *numbers.agg(functions[label]).map(str)] for label in labels]
    return to_csv(frame) + "\n".join(map(",".join, rows))


def insert_error_cell(frame):
    return to_workbook({"data": frame}, na_rep="#DIV/0!")


# Nothing is left out or guessed in these, so they need no note.
SILENT_CASES = {
    "comma": to_csv,
    "semicolon": lambda f: to_csv(f, sep=";"),
    "tab": lambda f: to_csv(f, sep="\t"),
    "bar": lambda f: to_csv(f, sep="|"),
    "decimal comma": lambda f: to_csv(f, sep=";", decimal=","),
    "quoted decimal comma": lambda f: to_csv(f, decimal=","),
    "thousands commas": lambda f: to_csv(
        format_columns(f, area="{:,}".format, price="{:,}".format)
    ),
    "thousands points": lambda f: to_csv(
        format_columns(f, area=format_european, change=format_european, price=format_european),
        sep=";",
    ),
    "thousands spaces": lambda f: to_csv(
        format_columns(f, price=lambda x: format_european(x, "\u202f"), change=format_european),
        sep=";",
    ),
    "apostrophes": lambda f: to_csv(format_columns(f, price=lambda x: f"{x:,}".replace(",", "'"))),
    "exponents": lambda f: to_csv(f, float_format="%.10E"),
    "whole floats": lambda f: to_csv(f.astype({"area": float})),
    "typographic minus": lambda f: to_csv(
        format_columns(f, change=lambda x: str(x).replace("-", "−"))
    ),
    "accountants' minus": lambda f: to_csv(
        format_columns(f, change=lambda x: f"({-x})" if x < 0 else x)
    ),
    "trailing minus": lambda f: to_csv(
        format_columns(f, change=lambda x: f"{-x}-" if x < 0 else x)
    ),
    "full-width digits": lambda f: to_csv(
        format_columns(f, area=lambda x: str(x).replace("1", "１"))
    ),
    "byte-order mark": lambda f: to_csv(f).encode("utf-8-sig"),
    "UTF-16": lambda f: to_csv(f, sep="\t").encode("utf-16"),
    "UTF-16 big-endian": lambda f: ("\ufeff" + to_csv(f)).encode("utf-16-be"),
    "whitespace": lambda f: to_csv(f, sep=" ", na_rep="").replace(" \n", ' ""\n'),
    "JSON records": lambda f: f.to_json(orient="records", date_format="iso"),
    "JSON lines": lambda f: f.to_json(orient="records", date_format="iso", lines=True),
    "JSON columns": lambda f: f.to_json(date_format="iso"),
    "JSON split": lambda f: f.to_json(orient="split", date_format="iso"),
    "xlsx without directories": lambda f: flatten_archive(to_workbook({"data": f})),
    "xlsx with inconsistent times": lambda f: alter_timestamp(to_workbook({"data": f})),
    "separate accents": lambda f: unicodedata.normalize("NFD", to_csv(f)),
    "CRLF": lambda f: to_csv(f).replace("\n", "\r\n"),
    "CR": lambda f: to_csv(f).replace("\n", "\r"),
    "mixed line ends": lambda f: to_csv(f).replace("\n", "\r\n", 20),
    "no last line end": lambda f: to_csv(f).rstrip(),
    "blank lines around": lambda f: f"\n\n{to_csv(f)}\n\n,,,,\n",
    "blank columns": lambda f: "".join(f",{line},,\n" for line in to_csv(f).splitlines()),
    "separator after data rows": lambda f: to_csv(f).replace("\n", ",\n").replace(",\n", "\n", 1),
    "stray spaces": lambda f: to_csv(f).replace(",", " , ").replace("\n", " \n"),
    "no-break spaces": lambda f: to_csv(f).replace(" ", "\xa0"),
    "all quoted": lambda f: to_csv(f, quoting=csv.QUOTE_ALL),
    "space before quotes": lambda f: to_csv(f, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "day first": lambda f: to_csv(f, date_format="%d/%m/%Y"),
    "month first": lambda f: to_csv(f, date_format="%m/%d/%Y"),
    "dotted dates": lambda f: to_csv(f, date_format="%d.%m.%Y"),
    "slashed ISO dates": lambda f: to_csv(f, date_format="%Y/%m/%d"),
    "named months": lambda f: to_csv(f, date_format="%d %b %Y"),
    "long dates": lambda f: to_csv(f, date_format="%A, %B %d, %Y"),
    "xlsx": lambda f: to_workbook({"data": f}),
    "xlsx with a margin": lambda f: to_workbook({"data": f}, startrow=3, startcol=2),
    "xlsx of text": lambda f: to_workbook({"data": pd.read_csv(StringIO(to_csv(f)), dtype=str)}),
    "xlsx with one European column": lambda f: to_workbook(
        {"data": format_columns(f, price=format_european)}
    ),
    "xls": to_xls,
    "ods": lambda f: to_workbook({"data": f}, "odf"),
    "parquet": lambda f: f.to_parquet(),
}

# Each of these needs a note that contains the given text.
NOTED_CASES = {
    "title": (lambda f: "Sales, by city\n\n" + to_csv(f), "row 1, above the table"),
    "padded title": (lambda f: "Sales,,,,\n,,,,\n" + to_csv(f), "row 1, above the table"),
    "export details": (lambda f: "From,2020-01-01\nRows,60\n" + to_csv(f), "rows 1 and 2"),
    "sep line": (lambda f: "sep=;\n" + to_csv(f, sep=";"), "row 1"),
    "group names": (lambda f: "Where,When,Size,Money,Money\n" + to_csv(f), "row 1, above"),
    "units row": (lambda f: insert_line(f, 1, ",,m²,%,EUR"), "row 2, below the header"),
    "blank row": (lambda f: insert_line(f, 9, ""), "1 blank row"),
    "row of spaces": (lambda f: insert_line(f, 9, "  "), "1 blank row"),
    "doubled line ends": (lambda f: to_csv(f).replace("\n", "\r\r\n"), "60 blank rows"),
    "repeated header": (lambda f: insert_line(f, 30, ",".join(f)), "row 31, where the header"),
    "totals": (lambda f: to_csv(f) + format_totals(f, "Total"), "row 62, a totals row"),
    "unlabeled totals": (lambda f: to_csv(f) + format_totals(f, ""), "row 62, a totals row"),
    "totals in Finnish": (
        lambda f: to_csv(f) + format_totals(f, "Yhteensä"),
        "row 62, a totals row",
    ),
    "invoice footer": (append_invoice_footer, "rows 63 and 64, below the totals"),
    "budget footer": (
        lambda f: to_csv(f) + format_totals(f, "Total") + "\nBudget,,9000,1,9000\nVariance,,5,1,5",
        "rows 63 and 64, below the totals",
    ),
    "unlabeled sums and means": (
        lambda f: append_statistics(f, "").replace("\n,,", f"\n{format_totals(f, '')}\n,,"),
        "row 63, below the totals",
    ),
    "unlabeled means": (lambda f: append_statistics(f, ""), "row 62, a totals row"),
    "statistics": (
        lambda f: append_statistics(f, "SD", "Min", "Max"),
        "row 62, a totals row: “SD”",
    ),
    "unlabeled subtotals": (lambda f: insert_subtotals(f, ""), "rows 22, 43 and 64, totals"),
    "aggregate on top": (lambda f: insert_line(f, 1, format_totals(f, "World")), "row 2, a totals"),
    "totals above header": (
        lambda f: f"Report\n{format_totals(f, 'Totals')}\n{to_csv(f)}",
        "rows 1 and 2, above the table",
    ),
    "scattered remarks": (
        lambda f: to_csv(f) + "Compiled,,,,\n,by the office,,,\n,,in spring,unchecked,\n,,,,draft",
        "rows 62, 63 and 2 more, remarks",
    ),
    "small table first": (
        lambda f: "town,day,size,rate,cost\nA,2020-01-01,4,1.5,12\n\n" + to_csv(f),
        "rows 1 and 2, above the table",
    ),
    "error cell": (insert_error_cell, "“#DIV/0!” was read as missing"),
    "sentinel": (lambda f: to_csv(f, na_rep="-9999"), "-9999 lies far"),
    "nested JSON": (
        lambda f: f'{{"page": {{"rows": {f.to_json(orient="records", date_format="iso")}}}}}',
        "records under “page.rows”",
    ),
    "means": (lambda f: to_csv(f) + "Average,,15000,0.1,15000.5", "row 62, a totals row"),
    "footnote": (
        lambda f: to_csv(f) + format_totals(f, "Total") + "\n\nSource: us",
        "row 64, a remark",
    ),
    "totals on top": (
        lambda f: insert_line(f, 1, format_totals(f, "Total")),
        "row 2, a totals row",
    ),
    "subtotals": (lambda f: insert_subtotals(f, "Subtotal"), "rows 22, 43 and 64, totals rows"),
    "named subtotals": (lambda f: insert_subtotals(f, "Sum of Q"), "rows 22, 43 and 64, totals"),
    "footnote with commas": (lambda f: to_csv(f) + "Source: ONS, 2020", "row 62, a remark"),
    "signature": (lambda f: to_csv(f) + "By:,Ann\nDate:,2020-01-01", "rows 62 and 63, remarks"),
    "many footnotes": (
        lambda f: to_csv(f) + "".join(f"\nSee page {i}" for i in range(40)),
        "and 38 more, remarks",
    ),
    "second table": (
        lambda f: to_csv(f) + "\nCosts\nshop,opened,staff,rent\nA,2001-01-01,4,900\n",
        "from row 63 on, a second table",
    ),
    "units row of dashes": (lambda f: insert_line(f, 1, "-,-,-,-,-"), "row 2, below the header"),
    "merged cells": (merge_city_cells, "Repeated each merged cell"),
    "merged cells in a part not named .xml": (
        lambda f: rename_sheet_part(merge_city_cells(f)),
        "Repeated each merged cell",
    ),
    "footnote marks": (
        lambda f: to_csv(format_columns(f, area=lambda x: f"{x}{['', '*', ' [1]'][x % 3]}")),
        "footnote marks",
    ),
    "long cover sheet": (
        lambda f: to_workbook({"Cover": pd.DataFrame({"About": ["Sales"] * 400}), "data": f}),
        "Read the sheet “data”",
    ),
    "empty column": (lambda f: to_csv(f.assign(memo=None)), "Left out memo"),
    "column of nan": (lambda f: to_csv(f.assign(memo="nan")), "Left out memo"),
    "short row": (lambda f: to_csv(f).replace(",\n", "\n"), "end of row 5"),
    "currency": (lambda f: to_csv(format_columns(f, price="${:,}".format)), "“$”"),
    "euros": (
        lambda f: to_csv(
            format_columns(f, price=lambda x: f"{format_european(x)} €"), sep=";", decimal=","
        ),
        "“€”",
    ),
    "units": (lambda f: to_csv(format_columns(f, area="{} m²".format)), "“m²”"),
    "percent": (lambda f: to_csv(format_columns(f, change="{:.0%}".format)), "fractions"),
    "two-digit years": (lambda f: to_csv(f, date_format="%d-%b-%y"), "two-digit years"),
    "later sheet": (
        lambda f: to_workbook({"Read me": pd.DataFrame({"About": ["Sales"]}), "data": f}),
        "Read the sheet “data” and left out “Read me”",
    ),
    **{
        f"missing as {marker}": (
            lambda f, marker=marker: to_csv(f, na_rep=marker),
            f"“{marker}” was read as missing",
        )
        for marker in ["NA", "N/A", "n/a", "NULL", "None", "-", ".", "?", "#N/A", "#DIV/0!"]
    },
}


@pytest.mark.parametrize("case", SILENT_CASES)
def test_equivalent_file_has_no_notes(read_content, sales, case):
    table = read_content(SILENT_CASES[case](sales))
    assert_frame_equal(table.frame, sales, check_exact=True)
    assert table.notes == ()


@pytest.mark.parametrize("case", NOTED_CASES)
def test_equivalent_file_has_note(read_content, sales, case):
    save, expected_note = NOTED_CASES[case]
    table = read_content(save(sales))
    assert_frame_equal(table.frame, sales, check_exact=True)
    assert any(expected_note in note for note in table.notes), table.notes
    assert not table.detected.ambiguities


def to_serial_date_csv(frame):
    days = (frame["Date Egg"] - pd.Timestamp("1899-12-30")).dt.days
    return to_csv(frame.assign(**{"Date Egg": days}), na_rep="NA")


@pytest.mark.parametrize(
    "save",
    [
        lambda f: to_csv(f, sep=";", decimal=",", date_format="%d.%m.%Y", na_rep="NA"),
        lambda f: to_csv(f, sep="\t", date_format="%m/%d/%y").encode("utf-16"),
        lambda f: to_csv(f[f.columns[::-1]]),
        lambda f: to_csv(f[::-1]),
        lambda f: to_workbook({"data": f}, startrow=2),
        to_serial_date_csv,
    ],
)
def test_ranking_is_invariant_to_file_format(read_content, save):
    clean = tcore.read_table(ASSETS_DIRECTORY / "data" / "penguins_raw.csv").frame
    expected, ranking = (
        tcore.rank_columns(frame, "Body Mass (g)")[["column", "tc", "pvalue", "n"]]
        for frame in (clean, read_content(save(clean), types={"Date Egg": "date"}).frame)
    )
    assert_frame_equal(ranking, expected, rtol=1e-9, atol=0)


def test_headerless_file_has_numbered_columns(read_content, sales):
    table = read_content(to_csv(sales, header=False))
    assert_frame_equal(table.frame.set_axis(sales.columns, axis=1), sales)
    assert list(table.frame) == [f"column {index}" for index in range(1, 6)]
    assert "looks like data" in table.notes[0]


def test_sheet_option_selects_sheet(read_content, sales):
    content = to_workbook({"big": sales, "small": sales[:9]})
    table = read_content(content, sheet="small")
    assert (len(table.frame), table.detected.sheets) == (9, ("big", "small"))
    assert table.notes[0] == "Read the sheet “small” and left out “big”."
    with pytest.raises(ValueError, match="one of big, small"):
        read_content(content, sheet="other")


def test_stored_numbers_ignore_number_style(read_content):
    content = to_workbook(
        {"data": pd.DataFrame({"own": [1.234, 2.345], "typed": ["1.234", "2.345"]})}
    )
    table = read_content(content, number_style="comma")
    assert table.frame.to_dict("list") == {"own": [1.234, 2.345], "typed": [1234, 2345]}
    assert "own" not in read_content(content).detected.ambiguities["number_style"]
    assert read_content(content, types={"own": "category"}).frame["own"].tolist() == [
        "1.234",
        "2.345",
    ]


def test_sheet_header_counts_from_first_row(read_content, sales):
    content = to_workbook({"data": sales}, startrow=3, startcol=2)
    assert read_content(content).detected.header == 4
    assert_frame_equal(read_content(content, header=4).frame, sales)


def test_export_csv_round_trips(read_content, sales):
    assert_frame_equal(read_content(export_csv(sales)).frame, sales, check_exact=True)
