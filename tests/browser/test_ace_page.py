from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.helpers.browser import LAPTOP, PHONE

PLOT = '[class*="chart-transformations--"] .js-plotly-plot'


def select_threshold_model(tab):
    return tab.click("Model", within="kind").select("source", "Threshold")


def test_single_kappa_slider_updates_curve_while_dragged(click_to):
    tab = select_threshold_model(click_to("ACE"))
    page, text_before = tab.page, tab.get_text()
    assert page.locator(f"{PLOT} .slider-container").count() == 0
    curve = page.locator(f"{PLOT} .subplot.xy .js-line").last
    path_before = curve.get_attribute("d")
    box = tab.get_widget("kappa").bounding_box()
    handle = tab.get_widget("kappa").get_by_role("slider").bounding_box()
    page.mouse.move(handle["x"] + handle["width"] / 2, handle["y"] + handle["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], handle["y"], steps=4)
    expect(curve).not_to_have_attribute("d", path_before)
    assert "kappa=" not in page.url
    page.mouse.up()
    page.wait_for_url("**kappa=1*")
    assert tab.wait_until_idle().get_text() != text_before


def test_threshold_curve_is_flat_and_dotted_across_gap(click_to):
    tab = select_threshold_model(click_to("ACE")).move_slider("kappa", "End")
    dotted, solid = (
        tab.page.locator(f"{PLOT} .subplot.x2y2 .trace")
        .filter(has=tab.page.locator(".js-line"))
        .all()[-2:]
    )
    assert "dasharray" in dotted.locator(".js-line").get_attribute("style")
    left, _ = solid.locator(".js-line").all()
    assert left.evaluate("path => path.getBBox().height") < 15


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_long_titles_and_class_labels_do_not_overlap(click_to, tmp_path, viewport):
    rng = np.random.default_rng(0)
    classes = [f"Strongly or somewhat agree, level {level}" for level in range(6)]
    topics = ("food", "staff", "room", "price", "view", "pool")
    frame = pd.DataFrame(
        {
            f"Satisfaction with the quality of the {topic}": rng.choice(classes, 200)
            for topic in topics
        }
    )
    frame["Overall rating of the whole stay"] = frame.eq(classes[0]).sum(axis=1) + rng.normal(
        size=200
    )
    frame.to_csv(tmp_path / "survey.csv", index=False)
    tab = click_to("ACE").upload(tmp_path / "survey.csv")
    tab.page.set_viewport_size(viewport)
    labels = tab.wait_until_idle().page.locator(f"{PLOT} :is([class^=g-x], .xaxislayer-above) text")
    boxes = labels.evaluate_all(
        "labels => labels.map(label => label.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) > 12
    for a, b in combinations(boxes, 2):
        width = min(a["right"], b["right"]) - max(a["left"], b["left"])
        height = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
        assert width < 1 or height < 3
