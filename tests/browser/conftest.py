import os

import pytest

from tests.helpers.browser import CHROMIUM_PATH, Tab, launch_chromium, run_server


@pytest.fixture(scope="session")
def browser():
    if CHROMIUM_PATH is None:
        abort_test = pytest.fail if os.environ.get("TCORE_REQUIRE_BROWSER") else pytest.skip
        abort_test("Neither Chromium nor Chrome is on the PATH.")
    with launch_chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def server(browser):
    with run_server() as server:
        yield server


@pytest.fixture
def new_tab(browser, request):
    """Create tabs. The test fails if one ends on an exception or requests another host."""
    tabs = []

    def create_tab(url=None, **context_options):
        tabs.append(Tab(browser, url or request.getfixturevalue("server").url, **context_options))
        return tabs[-1]

    yield create_tab
    outcomes = []
    for tab in tabs:
        is_open = not tab.page.is_closed()
        exceptions = tab.page.get_by_test_id("stException").all_inner_texts() if is_open else []
        outcomes += exceptions + tab.blocked_urls
        tab.page.context.close()
    assert outcomes == []


@pytest.fixture
def tab(new_tab):
    return new_tab()


@pytest.fixture
def click_to(new_tab):
    """Open Start in a new tab, and reach a page through the menu: `click_to("ACE")`."""
    return lambda title, **context_options: new_tab(**context_options).open().go_to(title)


def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
