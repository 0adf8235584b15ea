"""Earlier settings, and other sessions' results on public data, come from the cache."""

import pytest

from tcore.ui import cache
from tests.helpers.pages import ANALYSIS_PAGES, QUICK_SETTINGS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("page", ANALYSIS_PAGES)
def test_earlier_settings_are_not_recomputed(open_page, page):
    app = open_page(page, source="sine", noise=0.2, **QUICK_SETTINGS)
    expected, initial_count = (app.metrics, app.figures), len(cache.public_cache)
    app.slider(key="noise").set_value(0.5).run()
    entry_count = len(cache.public_cache)
    assert entry_count > initial_count

    app.slider(key="noise").set_value(0.2).run()
    assert (app.metrics, app.figures) == expected
    open_page(page, source="sine", noise=0.5, **QUICK_SETTINGS)
    assert (len(cache.public_cache), len(cache.private_cache)) == (entry_count, 0)


@pytest.mark.parametrize("page", ["start", "data", "prediction", "compare"])
def test_examples_are_cached_publicly(open_page, page):
    open_page(page, **QUICK_SETTINGS)
    assert len(cache.public_cache) > len(cache.private_cache) == 0
