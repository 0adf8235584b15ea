import pytest
from playwright.sync_api import expect

from tests.helpers.browser import LAPTOP, PHONE

pytestmark = pytest.mark.slow

VIEWPORTS = pytest.mark.parametrize("viewport", [LAPTOP, PHONE], ids=["laptop", "phone"])


def open_lessons(new_tab, viewport=LAPTOP):
    return new_tab(viewport=viewport).open().click("Take the class")


def start_experiment(tab):
    tab.get_widget("set-up").get_by_role("link").click()
    return tab.wait_until_idle()


def test_next_scrolls_to_start_of_lesson_on_phone(new_tab):
    tab = open_lessons(new_tab, PHONE).click("Next →")

    expect(tab.page.get_by_role("heading", name="2 · ")).to_be_in_viewport(ratio=1)


@VIEWPORTS
def test_named_controls_are_in_viewport_and_work(new_tab, viewport):
    tab = start_experiment(open_lessons(new_tab, viewport).click("Next →").click("Next →"))

    for name in ("slices", "source"):
        expect(tab.get_widget(name)).to_be_in_viewport(ratio=1)
    tab.select("source", "Faint trend")

    assert "10.39" in tab.get_text()
    expect(tab.get_widget("lesson-strip")).to_be_visible()


@VIEWPORTS
def test_answer_does_not_cover_metrics(new_tab, viewport):
    tab = start_experiment(open_lessons(new_tab, viewport).click("Next →")).click("Answer")

    answer_box = tab.get_widget("lesson-answer").bounding_box()
    metric = tab.page.get_by_test_id("stMetricValue").filter(has_text="0.760")

    assert answer_box["y"] + answer_box["height"] <= metric.bounding_box()["y"]
    if viewport == LAPTOP:
        expect(metric).to_be_in_viewport(ratio=1)


def test_lesson_is_kept_after_visiting_another_page(click_to):
    tab = click_to("Lessons").click("Next →").go_to("Papers").go_to("Lessons")

    assert "2 · Slices and direction" in tab.get_text()
