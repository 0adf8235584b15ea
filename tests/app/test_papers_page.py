import re
from urllib.parse import parse_qs

import pytest

from tcore.studies.papers import EXAMPLES, ITEMS, reproduce, stored

TABLE_NAMES = [name for name, item in ITEMS.items() if item.kind == "table"]
PANEL_COUNTS = {"figure1": 3, "figure2": 8, "figure3": 8, "figure4": 6, "figure5": 2}

pytestmark = pytest.mark.slow


def get_table_html(app):
    return next(html.proto.body for html in app.get("html") if "<table" in html.proto.body)


def count_panels(figure):
    return len({trace.xaxis for trace in figure.data})


def test_default_is_stored_table1(open_page):
    app = open_page("papers")

    assert "Stored run: seed 0, 10,000 replications." in app.page_text
    assert '<td class="published">19.0</td>' in get_table_html(app)


@pytest.mark.parametrize("name", TABLE_NAMES)
def test_table_cells_show_stderr_and_verdict(open_page, name):
    cells = stored(name).frame

    html = get_table_html(open_page("papers", item=name))

    assert html.count("±") == html.count('<td class="published">') == len(cells)
    assert (html.count("✓"), html.count("✗")) == (cells["agrees"].sum(), (~cells["agrees"]).sum())


@pytest.mark.parametrize(("name", "panel_count"), PANEL_COUNTS.items())
def test_figure_has_published_panel_count(open_page, name, panel_count):
    (figure,) = open_page("papers", item=name).figures

    assert count_panels(figure) == panel_count


def test_live_table_matches_snippet(open_page):
    app = open_page("papers", item="table4", seed=3, percent=1)
    app.button(key="recompute").click().run()

    assert "Computed now: seed 3, 100 replications." in app.page_text
    displayed = re.findall(r'class="recomputed \w+" title="[^"]*">(\S+)', get_table_html(app))
    namespace = {}
    exec(app.get_snippet(), namespace)
    assert sorted(displayed) == sorted(
        f"{value:.4f}" for value in namespace["run"].frame["recomputed"]
    )
    assert "Stored run" in app.button(key="recompute").click().run().page_text


def test_item_selection_spans_both_papers(open_page):
    app = open_page("papers")

    def get_selections():
        return [group.value for group in app.pills]

    app.pills[1].set_value("ace-figure9").run()
    assert get_selections() == [None, "ace-figure9"]
    assert app.subheader[0].value.startswith("Domanovitz and Erez, Figure 9")
    app.pills[0].set_value("table4").run()
    assert get_selections() == ["table4", None]
    app.pills[0].set_value(None).run()
    assert get_selections() == ["table4", None]


@pytest.mark.parametrize("name", ["figure1", "figure3", "figure5"])
def test_figure_is_recomputed_live(open_page, name):
    app = open_page("papers", item=name, run="live", percent=1)

    assert "Computed now" in app.page_text
    assert count_panels(app.figures[-1]) == PANEL_COUNTS[name]


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_links_to_same_ace_fit(open_page, name):
    app = open_page("papers", item=name)
    fits = reproduce(name).frame

    (figure,) = app.figures
    assert {trace.name for trace in figure.data} == {None, *fits["method"]}
    assert count_panels(figure) == 1 + 2 * len(EXAMPLES[name].predictors)
    assert EXAMPLES[name].conclusion.split(":")[0].split(",")[0] in app.page_text
    for link, correlation in zip(app.get("page_link"), fits["correlation"], strict=True):
        ace = open_page("ace", **parse_qs(link.proto.query_string))
        assert not ace.warning_texts
        assert ace.metrics["Correlation in the sample"] == f"{correlation:.3f}"


def test_invalid_item_falls_back_with_warning(open_page):
    app = open_page("papers", item="lenet", run="now")

    assert len(app.warning_texts) == 2
    assert "Fewer slices" in app.page_text
