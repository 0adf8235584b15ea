from io import BytesIO

import numpy as np
import pandas as pd
import pytest

from tcore.models import MODELS

SALES = b"Sales\n\nshop;grade;price\nA;1;1,5\nB;2;2,25\nA;1;-999\nB;3;4\nTotal;;7,75\n"


def get_table(app):
    return app.uploaded_table


def click_button(app, label):
    return next(button for button in app.button if button.label == label).click().run()


def select_view(app, name):
    return app.segmented_control(key="view").set_value(name).run()


@pytest.fixture
def sales_page(open_page):
    return open_page("data").upload("sales.csv", SALES)


@pytest.mark.parametrize(
    "source", ["penguins_raw", "ozone", "mnist", "anscombe_1", *list(MODELS)[::8]]
)
def test_source_is_previewed(open_page, source):
    app = open_page("data", source=source, view="columns")
    assert app.warning_texts == []
    assert len(app.dataframe[0].value) >= 2
    assert len(select_view(app, "rows").dataframe[0].value) >= 8


def test_detected_options_and_notes_are_shown(sales_page):
    assert "4 rows and 3 columns" in sales_page.page_text
    assert "row 1, above the table" in sales_page.page_text
    assert "row 8, a totals row" in sales_page.page_text
    assert sales_page.selectbox(key="reading-separator").value == ";"
    assert sales_page.selectbox(key="reading-number_style").value == "comma"
    assert sales_page.number_input(key="reading-header").value == 3
    assert select_view(sales_page, "file").dataframe[0].value.loc[3].tolist() == [
        "shop",
        "grade",
        "price",
    ]


def test_options_accumulate_in_snippet_and_reset(sales_page, tmp_path, monkeypatch):
    sales_page.text_input(key="reading-missing").set_value("-999").run()
    select_view(sales_page, "columns").selectbox(key="retyped").set_value("grade").run()
    sales_page.segmented_control(key="reading-type").set_value("category").run()
    frame = get_table(sales_page).frame
    assert (frame["grade"].dtype, frame["price"].count()) == ("category", 3)

    (tmp_path / "sales.csv").write_bytes(SALES)
    snippet, names = sales_page.get_snippet(), {}
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path)
        exec(snippet, names)
    pd.testing.assert_frame_equal(names["table"].frame, frame)

    assert get_table(click_button(sales_page, "Undo all my changes")).types["grade"] == "number"


def test_keep_rows_toggle_restores_totals(sales_page):
    assert (
        len(get_table(sales_page.toggle(key="reading-keep_rows").set_value(True).run()).frame) == 5
    )
    assert "keep_rows=True" in sales_page.get_snippet()
    assert (
        len(get_table(sales_page.toggle(key="reading-keep_rows").set_value(False).run()).frame) == 4
    )


def test_invalid_option_reverts_widget(sales_page):
    before = get_table(sales_page)
    sales_page.number_input(key="reading-header").set_value(50).run()
    assert ["Row 50 is empty" in warning for warning in sales_page.warning_texts] == [True]
    assert sales_page.number_input(key="reading-header").value == 3
    select_view(sales_page, "columns").segmented_control(key="reading-type").set_value("date").run()
    assert "No cell of shop" in sales_page.warning_texts[0]
    assert sales_page.segmented_control(key="reading-type").value == "category"
    assert get_table(sales_page) is before


@pytest.mark.parametrize("content", [b"a,b\n", b"%PDF-1.7", b"PK\x03\x04cut short"])
def test_invalid_file_keeps_previous_upload(sales_page, content):
    before = get_table(sales_page.text_input(key="reading-missing").set_value("-999").run())
    sales_page.upload("bad.csv", content)
    assert ["bad.csv" in warning for warning in sales_page.warning_texts] == [True]
    assert get_table(sales_page) is before
    assert sales_page.text_input(key="reading-missing").value == "-999"


def test_ambiguities_persist_across_pages_until_resolved(open_page):
    rows = "".join(f"{i}.{i * 37 % 900 + 100},0{i % 9 + 1}/04/2020\n" for i in range(1, 40))
    app = open_page("data").upload("doubtful.csv", f"size,day\n{rows}".encode())
    assert len(app.warning_texts) == len(app.go_to("trace").warning_texts) == 2
    click_button(click_button(app.go_to("data"), "Decimal comma: 1.234,5"), "Day first: 31/12/2020")
    assert app.warning_texts == app.go_to("trace").warning_texts == []
    assert get_table(app).frame.iloc[0].tolist() == [1137, pd.Timestamp("2020-04-02")]


def test_sheet_selectbox_reloads(open_page):
    file = BytesIO()
    with pd.ExcelWriter(file) as writer:
        for name in ("first", "second"):
            pd.DataFrame({name: [1, 2]}).to_excel(writer, sheet_name=name, index=False)
    app = open_page("data").upload("book.xlsx", file.getvalue())
    assert list(get_table(app).frame) == ["first"]
    app.selectbox(key="reading-sheet").set_value("second").run()
    assert list(app.dataframe[0].value) == ["second"]


def test_matrix_form_defines_matrix(open_page):
    cells = np.random.default_rng(0).normal(size=(40, 6))
    frame = pd.DataFrame(cells).add_prefix("px").assign(label=["a", "b"] * 20)
    app = select_view(
        open_page("data").upload("grid.csv", frame.to_csv(index=False).encode()), "matrix"
    )
    app.number_input(key="matrix-p").set_value(3)
    assert "needs 9 numeric columns" in click_button(app, "Use as a matrix").warning_texts[0]
    table = get_table(click_button(app, "Use as a matrix"))
    np.testing.assert_array_equal(table.matrix.stack(table.frame), cells.reshape(40, 2, 3))
    assert app.go_to("trace").selectbox(key="target").value == "px"
    assert get_table(click_button(select_view(app.go_to("data"), "matrix"), "Undo")).matrix is None


@pytest.mark.parametrize("shape", [(100_000, 2), (3, 10_000)])
def test_preview_size_is_bounded(open_page, shape):
    file = BytesIO()
    np.save(file, np.ones(shape))
    app = open_page("data").upload("large.npy", file.getvalue())
    assert app.dataframe[0].value.size <= 12_000
    assert len(select_view(app, "columns").dataframe[0].value) == shape[1]
    assert select_view(app, "matrix").warning_texts == []


def test_header_change_keeps_column_types(sales_page):
    select_view(sales_page, "columns").selectbox(key="retyped").set_value("grade").run()
    sales_page.segmented_control(key="reading-type").set_value("category").run()
    sales_page.number_input(key="reading-header").set_value(4).run()
    assert sales_page.warning_texts == []
    assert get_table(sales_page).types == {"A": "category", "1": "category", "1,5": "number"}


def test_exclude_rows_input_reaches_table_and_snippet(sales_page):
    sales_page.text_input(key="reading-exclude_rows").set_value("5 - 6").run()
    assert sales_page.dataframe[0].value.index.tolist() == [4, 7]
    assert "exclude_rows=[5, 6]" in sales_page.get_snippet()
    sales_page.text_input(key="reading-exclude_rows").set_value("five").run()
    assert "five" in sales_page.warning_texts[0]
    assert sales_page.text_input(key="reading-exclude_rows").value == "5-6"


def test_encoding_selectbox_resolves_garbled_names(open_page):
    app = open_page("data").upload("yield.csv", "地域,気温（度）\n1,2\n3,5\n".encode("shift_jis"))
    assert "Windows-1252" in app.warning_texts[0]
    app.selectbox(key="reading-encoding").set_value("cp932").run()
    assert (list(get_table(app).frame), app.warning_texts) == (["地域", "気温（度）"], [])


def test_sentinel_toggle_restores_codes(open_page):
    rows = "".join(f"{value}\n" for value in [*range(20), -999])
    app = open_page("data").upload("log.csv", f"depth\n{rows}".encode())
    assert get_table(app).frame["depth"].min() == 0
    app.toggle(key="reading-keep_sentinels").set_value(True).run()
    assert get_table(app).frame["depth"].min() == -999


def test_preview_has_first_and_last_rows(open_page):
    rows = "".join(f"{index},{index % 7}\n" for index in range(500))
    first, last = open_page("data").upload("long.csv", f"a,b\n{rows}".encode()).dataframe
    assert first.value["a"].iloc[0] == 0
    assert last.value["a"].to_dict() == {499: 497, 500: 498, 501: 499}


def test_pasted_cells_become_upload(open_page):
    app = open_page("data")
    app.text_area(key="pasted").set_value("dose\teffect\n1\t2,5\n2\t3,25\n")
    table = get_table(click_button(app, "Use these cells"))
    assert table.frame.to_dict("list") == {"dose": [1, 2], "effect": [2.5, 3.25]}
    assert "2 rows and 2 columns" in app.page_text
