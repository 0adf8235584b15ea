from urllib.parse import parse_qs, urlsplit

import pandas as pd

LONG_NAMES = [
    f"How satisfied were you, all things considered, with the {x}" for x in ("price", "staff")
]


def click_evidence_cell(tab, row_label, column_label):
    chart = tab.page.locator("[class*=st-key-chart-evidence]")
    chart.scroll_into_view_if_needed()
    row = chart.locator(".ytick").get_by_text(row_label, exact=True).bounding_box()
    column = chart.locator(".xtick").get_by_text(column_label, exact=True).bounding_box()
    tab.page.mouse.click(column["x"] + column["width"] / 2, row["y"] + row["height"] / 2)
    return parse_qs(urlsplit(tab.wait_until_idle().page.url).query)


def test_click_on_evidence_map_selects_its_setting(click_to):
    tab = click_to("Trace").click("Evidence")
    query = click_evidence_cell(tab, "Gaussian", "4")
    assert (query["slices"], query["kernel"]) == (["4"], ["gaussian"])
    assert "330 rows in 4 slices" in tab.get_text()

    query = click_evidence_cell(tab, "Linear, reversed", "8")
    assert (query["target"], query["predictors"]) == (["day"], ["upo3"])
    assert "330 rows in 8 slices" in tab.get_text()
    assert not tab.get_alerts()


def test_long_names_stay_distinct_and_inside_chart(click_to, tmp_path):
    frame = pd.DataFrame(
        {
            LONG_NAMES[0]: [i % 7 + i / 99 for i in range(60)],
            LONG_NAMES[1]: [i % 5 + i / 77 for i in range(60)],
        }
    )
    frame.to_csv(path := tmp_path / "survey.csv", index=False)
    tab = click_to("Trace").upload(path)
    chart = tab.page.locator("[class*=st-key-chart-slices] .main-svg").first
    titles = tab.page.locator("[class*=st-key-chart-slices]").locator(".xtitle, .ytitle")
    assert sorted(text[-5:] for text in titles.all_text_contents()) == ["price", "staff"]
    bounds = chart.bounding_box()
    for title in titles.all():
        box = title.bounding_box()
        for start, size in (("x", "width"), ("y", "height")):
            assert bounds[start] <= box[start] <= bounds[start] + bounds[size] - box[size]
