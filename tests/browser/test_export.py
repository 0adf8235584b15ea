"""The export panel: images, data and the link of a stopped simulation."""

import io
import re
import struct

import pandas as pd
import pytest

import tcore

EXPORT_PANEL = "Share, download or get the Python"
# Returns the overflow in pixels of the legend's widest entry beyond the legend's box.
GET_LEGEND_OVERFLOW = """() => {
    const box = document.querySelector(".legend .bg").getBoundingClientRect();
    const entries = [...document.querySelectorAll(".legendtext")];
    return Math.max(...entries.map((entry) => entry.getBoundingClientRect().right - box.right));
}"""


def test_figure_exports_as_png_svg_and_csv(tab):
    tab.open().click(EXPORT_PANEL)
    png, svg, csv = (
        tab.download(tab.page.get_by_role("button", name=name)) for name in ("PNG", "SVG", "CSV")
    )
    assert png.startswith(b"\x89PNG")
    assert struct.unpack(">I", png[16:20])[0] > 2_000
    assert svg.count(b'class="point"') == 330
    expected = tcore.load_dataset("ozone").frame["upo3"]
    assert pd.read_csv(io.BytesIO(csv))["ozone"].tolist() == expected.tolist()


@pytest.mark.parametrize("title", ["Trace", "Null density"])
def test_exported_legend_is_not_clipped(click_to, title):
    tab = click_to(title).click(EXPORT_PANEL)
    images = [tab.download(button) for button in tab.page.get_by_role("button", name="SVG").all()]
    images = [image for image in images if b"legendtext" in image]
    assert images
    # A PNG is this SVG, rendered without the dashboard's fonts.
    viewer = tab.page.context.new_page()
    for image in images:
        viewer.set_content(image.decode())
        assert viewer.evaluate(GET_LEGEND_OVERFLOW) <= 0


def test_stopped_simulation_agrees_with_link_snippet_and_tabs(click_to, new_tab):
    def get_replication_count(tab):
        return int(re.search(r"([\d,]+) samples", tab.get_text())[1].replace(",", ""))

    tab = click_to("Trace").click("Model", within="kind").move_slider("n", "End")
    tab.go_to("Null density", wait=False).page.get_by_text(re.compile(r"\d samples")).wait_for()
    stopped_count = get_replication_count(tab.click("Stop"))
    assert stopped_count < 5_000
    metrics = tab.page.get_by_test_id("stMetric").all_inner_texts()

    assert get_replication_count(tab.click(EXPORT_PANEL)) == stopped_count
    link, snippet = tab.page.get_by_test_id("stCode").all_inner_texts()
    assert re.search(rf"reps={stopped_count}\b", snippet)
    other = new_tab().open(link.strip().removeprefix(f"{tab.url}/"))
    assert other.page.get_by_test_id("stMetric").all_inner_texts() == metrics
    assert get_replication_count(tab.click("Several H")) == stopped_count

    tab.click("Density").page.get_by_role("button", name="Resume").click()
    tab.page.wait_for_function(f"!document.body.innerText.includes(' {stopped_count:,} samples')")
    assert get_replication_count(tab.click("Stop")) > stopped_count
