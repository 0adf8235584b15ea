"""Links end up in course notes, so each must go on opening the same view with the same numbers."""

import json
from pathlib import Path

import pytest

from tcore.ui.navigation import PAGES
from tests.helpers.pages import ANALYSIS_PAGES, QUICK_SETTINGS

pytestmark = pytest.mark.slow

# Add to these, and never edit one: they stand for links that people have saved.
SAVED_LINKS = json.loads((Path(__file__).parent / "saved_links.json").read_text("utf-8"))
# {link: {"reason": …, "headlines": …, "charts": …}} for the links whose numbers a fix changed.
for path in (Path(__file__).parent / "link_corrections").glob("*.json"):
    for link, correction in json.loads(path.read_text("utf-8")).items():
        assert correction.pop("reason")
        SAVED_LINKS[link] |= correction


@pytest.mark.parametrize("link", SAVED_LINKS)
def test_saved_link_keeps_settings_and_numbers(open_link, link):
    app = open_link(link)
    assert not app.warning_texts
    assert app.find_unread_parameters(link) == set()
    assert {"headlines": app.metrics, "charts": list(app.charts)} == SAVED_LINKS[link]


def test_saved_links_cover_released_pages():
    assert {link.partition("?")[0] or "start" for link in SAVED_LINKS} == set(PAGES) - {"select"}


@pytest.mark.parametrize("page", ANALYSIS_PAGES)
@pytest.mark.parametrize("source", ["sine", "penguins"])
def test_shared_link_reproduces_figures(open_page, open_link, page, source):
    app = open_page(page, source=source, **QUICK_SETTINGS)
    app.slider(key="seed").set_value(7).run()
    *_, app = app.iterate_views()
    other = open_link(page + app.get_shared_query())
    assert not other.warning_texts
    assert (other.metrics, other.figures) == (app.metrics, app.figures)


@pytest.mark.parametrize(
    ("page", "name", "requested", "expected"),
    [
        ("trace", "n", "1e12", "5000"),
        ("trace", "n", "-5", "20"),
        ("trace", "n", "100.5", "100"),
        ("trace", "slices", "999999", "128"),
        ("trace", "noise", "nan", "0.15"),
        ("trace", "noise", "inf", "0.15"),
        ("trace", "seed", "9" * 5_000, "0"),
        ("trace", "kernel", "![a](b)", "linear"),
        ("trace", "source", "../app.py", "ozone"),
        ("trace", "view", "", "slices"),
        ("ace", "kappa", "two", "0.1"),
        ("null", "level", "0", "0.001"),
        ("power", "measures", "magic", "tc"),
        ("lessons", "lesson", "../../README", "pearson"),
    ],
    ids=lambda value: value[:12],
)
def test_invalid_value_is_replaced_and_reported(open_page, page, name, requested, expected):
    app = open_page(page, **{"source": "sine", "reps": 20, name: requested})
    (message,) = app.warning_texts
    assert f"link's {name} of" in message
    assert message.endswith(f"this shows {expected}.")
    assert len(message) < 150
    assert not app.run().warning_texts


def test_replication_count_is_bounded(open_page):
    app = open_page("null", source="sine", n=20, reps="1e15")
    assert "20,000 samples" in app.metric[2].proto.delta_description
