from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest

from tcore.measures import resolve_measures
from tests.helpers.browser import PHONE

BAR_FRACTIONS = """chart => {
    const width = chart.querySelector('.nsewdrag').getBoundingClientRect().width;
    const bars = chart.querySelector('.barlayer .trace').querySelectorAll('.point path');
    return [...bars].map(bar => bar.getBoundingClientRect().width / width);
}"""


def get_pixel_position(tab, chart, x_fraction, y_fraction):
    area = tab.page.locator(f'[class*="chart-{chart}--"] .nsewdrag').first
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    return box["x"] + x_fraction * box["width"], box["y"] + (1 - y_fraction) * box["height"]


def click_chart(tab, chart, x_fraction, y_fraction):
    is_touch = tab.page.evaluate("navigator.maxTouchPoints > 0")
    click = tab.page.touchscreen.tap if is_touch else tab.page.mouse.click
    click(*get_pixel_position(tab, chart, x_fraction, y_fraction))
    tab.wait_until_idle()


def draw_stroke(tab, *positions):
    first, *others = [get_pixel_position(tab, "drawing", *position) for position in positions]
    tab.page.mouse.move(*first)
    tab.page.mouse.down()
    for position in others:
        tab.page.mouse.move(*position, steps=4)
    tab.page.mouse.up()
    tab.wait_until_idle()


def get_query(tab):
    return parse_qs(urlsplit(tab.page.url).query)


def get_value_labels(tab):
    labels = tab.page.locator('[class*="chart-measures--"] .annotation-text').all_text_contents()
    assert len(labels) == len(resolve_measures())
    return labels


def assert_bars_match_labels(tab):
    chart = tab.page.locator('[class*="chart-measures--"] .js-plotly-plot')
    expected = [abs(float(label.replace("−", "-"))) for label in get_value_labels(tab)]
    np.testing.assert_allclose(chart.evaluate(BAR_FRACTIONS), expected, atol=0.03)
    bounds = chart.bounding_box()
    for label in chart.locator(".annotation-text").all():
        box = label.bounding_box()
        assert box["x"] + box["width"] <= bounds["x"] + bounds["width"]


def test_bars_are_to_scale_after_arriving_from_start_and_after_resizing(tab):
    tab.open().click("Compare the measures")
    assert_bars_match_labels(tab)
    for width in (1000, 1500):
        tab.page.set_viewport_size({"width": width, "height": 800})
        assert_bars_match_labels(tab.wait_until_idle())


def test_click_toggles_an_outlier_that_is_kept_in_the_link(new_tab):
    tab = new_tab().open("compare?source=line&n=20")
    before = get_value_labels(tab)
    click_chart(tab, "sample", 0.95, 0.05)
    after = get_value_labels(tab)
    assert all("▼" in label and not label.endswith("▼0.000") for label in after)
    assert get_query(tab)["outliers"] == ["95x5"]
    assert get_value_labels(new_tab().open(tab.page.url.rpartition("/")[2])) == after

    click_chart(tab, "sample", 0.1, 0.9)
    click_chart(tab, "sample", 0.96, 0.05)
    assert get_query(tab)["outliers"] == ["10x90"]
    tab.click("Remove outliers")
    assert (get_value_labels(tab), "outliers" in get_query(tab)) == (before, False)


def test_tap_on_a_phone_adds_an_outlier(new_tab):
    tab = new_tab(viewport=PHONE, has_touch=True).open("compare")
    click_chart(tab, "sample", 0.9, 0.9)
    assert get_query(tab)["outliers"] == ["90x90"]


def test_drawing_is_measured_and_kept_in_the_link(click_to, new_tab):
    tab = click_to("Compare").click("Draw")
    assert set(get_value_labels(tab)) == {"n/a"}
    draw_stroke(tab, (0.1, 0.9), (0.5, 0.1), (0.9, 0.9))
    labels, drawing = get_value_labels(tab), get_query(tab)["drawing"]
    assert "Missing it: Pearson, Spearman." in tab.get_text()
    assert get_value_labels(new_tab().open(tab.page.url.rpartition("/")[2])) == labels

    click_chart(tab, "drawing", 0.5, 0.95)
    assert get_value_labels(tab) != labels
    assert get_query(tab.click("Undo"))["drawing"] == drawing
    assert "drawing" not in get_query(tab.click("Clear"))


@pytest.mark.parametrize(
    ("query", "chart", "position", "source"),
    [
        ("view=gallery&noise=0.3", "gallery", (2.5 / 7, 0.5), "ring"),
        ("view=values&gallery=classics", "values", (4.5 / 17, 0.95), "datasaurus_dino"),
    ],
)
def test_click_on_a_shape_opens_the_same_sample(tab, query, chart, position, source):
    tab.open(f"compare?{query}")
    expected = tab.page.locator(".js-plotly-plot").evaluate(
        "plot => plot.data[0].text?.[2][4] ?? plot.layout.annotations[19].text.slice(3, -4)"
    )
    click_chart(tab, chart, *position)
    assert (get_query(tab)["view"], get_query(tab)["source"]) == (["close"], [source])
    assert get_value_labels(tab)[2] == expected
