"""The read options of the Data page, in a browser."""

from playwright.sync_api import expect

MARKUP = ["cost ($) vs price ($)", "<b>x</b>", "![a](b)", "=1+1"]


def test_resolved_ambiguity_survives_invalid_upload(tab, tmp_path):
    rows = "".join(f"{i}.{100 + i}\t{i % 3}\n" for i in range(1, 40))
    (tmp_path / "sizes.csv").write_text(f"Export\n\nsize\tgrade\n{rows}")
    (tmp_path / "report.csv").write_bytes(b"%PDF-1.7\n")
    warnings = tab.page.get_by_test_id("stAlertContentWarning")
    main = tab.page.get_by_test_id("stMain")

    tab.open("data").upload(tmp_path / "sizes.csv")
    expect(warnings).to_contain_text("“1.101” is ambiguous")
    tab.click("Decimal comma: 1.234,5")
    expect(warnings).to_have_count(0)
    tab.click("Columns and types").select("retyped", "grade").click("Category")
    expect(main).to_contain_text("1 numeric, 1 categorical")

    tab.upload(tmp_path / "report.csv")
    expect(warnings).to_contain_text("PDF document")
    tab.go_to("Trace correlation").go_to("Data").click("Columns and types")
    expect(main).to_contain_text("sizes.csv: 39 rows and 2 columns (1 numeric, 1 categorical)")
    expect(tab.page.get_by_test_id("stDataFrame")).to_contain_text("1101 to 39139")


def test_markup_in_names_is_displayed_literally(tab, tmp_path):
    rows = [[f"{i} u{unit}" for unit in "abcd"] for i in range(9)]
    lines = ["![title](b) <b>", "", ",".join(MARKUP), *map(",".join, rows)]
    path = tmp_path / "`x` $a$.csv"
    path.write_text("\n".join(lines))
    main = tab.open("data").upload(path).page.get_by_test_id("stMain")
    for expected in ["![title](b) <b>", path.name, *MARKUP]:
        expect(main).to_contain_text(expected, use_inner_text=True)
    assert main.locator("img, .katex, b").count() == 0

    expect(tab.page.get_by_test_id("stDataFrame").locator("th")).to_have_text(["", *MARKUP])
    for name in MARKUP:
        tab.click("Columns and types").select("retyped", name)
        assert tab.get_widget("retyped").locator("input").input_value() == name


def test_pasted_cells_are_previewed_and_rows_can_be_excluded(click_to):
    tab = click_to("Data").click("Or paste cells from a spreadsheet")
    rows = "".join(f"{index}\t{index * index}\n" for index in range(30))
    tab.get_widget("pasted").locator("textarea").fill(f"dose\teffect\n{rows}")
    main = tab.click("Use these cells").page.get_by_test_id("stMain")
    last_rows = tab.page.get_by_test_id("stDataFrame").last
    expect(main).to_contain_text("30 rows and 2 columns")
    expect(last_rows).to_contain_text("841")

    text_box = tab.get_widget("reading-exclude_rows").locator("input")
    text_box.fill("30-31")
    text_box.press("Enter")
    expect(main).to_contain_text("28 rows and 2 columns")
    expect(last_rows).to_contain_text("625")
    expect(last_rows).not_to_contain_text("841")
