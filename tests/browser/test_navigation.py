"""The menu, links and the browser's history."""

import pytest
from playwright.sync_api import expect

from tcore.ui.navigation import MENU, PAGES
from tests.helpers.browser import PHONE, run_server

# Streamlit closes the sidebar after a menu click only on a mobile device.
PHONE_USER_AGENT = "Mozilla/5.0 (Linux; Android 14; Pixel 8) Chrome/156.0 Mobile Safari/537.36"


def test_menu_fits_on_laptop(click_to):
    tab = click_to("Trace")
    menu = tab.page.get_by_test_id("stTopNav")
    assert menu.inner_text().split() == ["Start", *filter(None, MENU)]


def test_phone_menu_reaches_last_page(click_to):
    tab = click_to("Trace", viewport=PHONE, user_agent=PHONE_USER_AGENT).go_to("Lessons")
    assert tab.page.title() == "Lessons · tcore"
    expect(tab.page.get_by_test_id("stExpandSidebarButton")).to_be_visible()


@pytest.mark.parametrize("name", PAGES)
def test_deep_link_opens_page_with_menu(new_tab, name):
    tab = new_tab(color_scheme="dark").open(name.removeprefix("start"))
    assert tab.page.title() == f"{PAGES[name]} · tcore"
    assert "Analyze" in tab.page.get_by_test_id("stTopNav").inner_text()
    assert tab.get_alerts() == []


@pytest.mark.parametrize(
    ("link", "subject", "expected_text"),
    [("ace?source=sine", "the data", "Correlation"), ("null?reps=500", "the normal limit", "Null")],
)
def test_first_deep_link_is_previewed(new_tab, tmp_path, link, subject, expected_text):
    with run_server(env={"NUMBA_CACHE_DIR": str(tmp_path)}) as server:
        tab = new_tab(server.url)
        tab.page.goto(f"{server.url}/{link}")
        preview = tab.get_widget("preview").get_by_alt_text(f"A preview of {subject}")
        expect(preview).to_be_in_viewport()
        tab.wait_until_idle()
        assert tab.get_widget("preview").count() == 0
        assert "Analyze" in tab.page.get_by_test_id("stTopNav").inner_text()
        assert expected_text in tab.get_text()


def test_url_keeps_parameters_across_pages(tab, new_tab):
    tab.open("trace?source=sine").move_slider("noise").move_slider("slices")
    tab.go_to("ACE").go_to("Trace")
    assert tab.page.url == f"{tab.url}/trace?source=sine&noise=0.2&slices=24"
    assert new_tab().open(tab.page.url.removeprefix(f"{tab.url}/")).get_text() == tab.get_text()


def test_back_undoes_each_change(click_to):
    tab = click_to("Trace")
    initial_text = tab.get_text()
    second_text = tab.move_slider("slices").get_text()
    assert len({initial_text, second_text, tab.move_slider("slices").get_text()}) == 3
    assert tab.go_back().get_text() == second_text
    assert tab.go_back().get_text() == initial_text
    assert tab.go_back().page.title() == "Start · tcore"


def test_back_across_pages_keeps_source(click_to):
    tab = click_to("Trace").select("source", "Galton's peas")
    trace_text = tab.get_text()
    tab.go_to("ACE")
    # The menu leaves two history entries: one without the query, and one with it.
    assert "child" in tab.go_back().get_text()
    assert tab.go_back().get_text() == trace_text


def test_reduced_sample_size_is_reported(click_to):
    tab = click_to("Trace").click("Formula", within="kind").move_slider("n", "End")
    tab.go_to("Null density", wait=False)
    tab.page.get_by_text("Sample size n is 1,000 here instead of 5,000").wait_for()
    assert "5,000 rows" in tab.go_to("Trace").get_text()
