import base64

import numpy as np
import pandas as pd
import pytest

import tcore
from tcore.measures import MEASURES, resolve_measures
from tests.helpers.pages import run_snippet


def get_displayed_strengths(app):
    """Return each measure's value, as it is printed beside its bar."""
    labels = [annotation.text for annotation in app.figures[-1].layout.annotations]
    values = [label.split("</b>")[0].removeprefix("<b>").replace("−", "-") for label in labels]
    names = [measure.name for measure in resolve_measures()]
    return pd.to_numeric(pd.Series(values, index=names), errors="coerce")


def encode_drawing(points):
    return base64.urlsafe_b64encode(np.array(points, np.uint8).tobytes()).decode().rstrip("=")


def test_default_view_shows_a_parabola_that_the_correlations_miss(open_page):
    app = open_page("compare")
    x, y = tcore.simulate("parabola", n=50)
    assert get_displayed_strengths(app)["pearson"] == round(np.corrcoef(x, y)[0, 1], 2)
    assert app.metrics["Trace correlation"] == f"{tcore.trace_correlation(y, x).statistic:.2f}"
    assert "Missing it: Pearson, Spearman." in app.page_text


def test_new_sample_button_wraps_the_seed(open_page):
    app = open_page("compare", seed=99)
    previous = get_displayed_strengths(app)
    app.button(key="new-sample").click().run()
    assert get_displayed_strengths(app).equals(get_displayed_strengths(open_page("compare")))
    assert not get_displayed_strengths(app).equals(previous)


def test_linked_outlier_is_drawn_and_measured(open_page):
    app = open_page("compare", source="independence", outliers="100x100")
    layout = app.figures[0].layout
    x, y = tcore.simulate("independence", n=50)
    expected = np.corrcoef(np.r_[x, layout.xaxis.range[1]], np.r_[y, layout.yaxis.range[1]])[0, 1]
    assert get_displayed_strengths(app)["pearson"] == round(expected, 2)
    assert "moves Pearson the most" in app.page_text


@pytest.mark.parametrize("outliers", [["1e9x5"], ["<b>"], [f"{k}x9" for k in range(40)]])
def test_invalid_outliers_show_a_warning(open_page, outliers):
    app = open_page("compare", outliers=outliers)
    assert "outliers" in app.warning_texts[0]
    assert get_displayed_strengths(app).notna().all()


@pytest.mark.parametrize(
    ("query", "unsupported"),
    [
        ({"source": "ring"}, []),
        ({"source": "masking"}, ["pearson", "spearman", "xi"]),
        ({"source": "quadratic"}, ["ace", "pearson", "spearman", "xi"]),
        (
            {"source": "penguins", "target": "species", "predictors": "island"},
            ["pearson", "spearman", "xi"],
        ),
    ],
)
def test_each_unsupported_measure_is_named_in_the_notes(open_page, query, unsupported):
    app = open_page("compare", n=50, **query)
    strengths = get_displayed_strengths(app)
    assert list(strengths.index[strengths.isna()]) == unsupported
    for name in unsupported:
        assert MEASURES[name].title in app.main.caption[-1].value


@pytest.mark.parametrize(
    ("source", "note"), [("random_walk", "as a time series"), ("grouped", "groups of")]
)
def test_dependent_rows_are_resampled_by_their_structure(open_page, source, note):
    app = open_page("compare", source=source, n=200)
    pvalues = app.charts["measures"].data["pvalue"]
    assert note in app.main.caption[-1].value
    assert (pvalues <= 0.05).sum() <= 2
    np.testing.assert_allclose(run_snippet(app.get_snippet())["result"]["pvalue"], pvalues)


def test_large_upload_is_subsampled_and_keeps_its_outlier(open_page):
    x, y = tcore.simulate("independence", n=3_000)
    content = pd.DataFrame({"a": x, "b": y}).to_csv(index=False).encode()
    app = open_page("compare", source="upload").upload("mine.csv", content)
    assert "Used 500 of the 3,000 rows" in app.page_text
    before = get_displayed_strengths(app)["pearson"]
    app.query_params["outliers"] = "99x99"
    assert get_displayed_strengths(app.run())["pearson"] > before + 0.04


def test_dates_are_compared_without_outliers(open_page):
    app = open_page("compare", source="penguins_raw", predictors="Date Egg", outliers="90x90")
    assert get_displayed_strengths(app).notna().all()
    assert "To add outliers" in app.page_text


def test_linked_drawing_is_measured_and_reproduced_by_the_snippet(open_page):
    x = np.arange(5, 250, 6)
    y = 240 - 2 * np.abs(x - 120) // 2
    app = open_page("compare", view="draw", drawing=encode_drawing(np.c_[x, y]))
    strengths = get_displayed_strengths(app)
    assert strengths["pearson"] == round(np.corrcoef(x, y)[0, 1], 2)
    assert "Missing it: Pearson, Spearman." in app.page_text
    assert list(run_snippet(app.get_snippet())["result"]["strength"].round(2)) == list(strengths)


@pytest.mark.parametrize("points", [[], [(1, 2), (3, 4)], [(9, y) for y in range(9)]])
def test_degenerate_drawing_asks_for_more_points(open_page, points):
    app = open_page("compare", view="draw", drawing=encode_drawing(points))
    assert not app.warning_texts
    assert "Draw at least 4 points" in app.page_text
    assert len(app.charts["drawing"].data) == len(points)


@pytest.mark.parametrize("drawing", ["<b>", "é", "A", "AA", "__8", "A" * 804])
def test_invalid_drawing_shows_one_warning(open_page, drawing):
    app = open_page("compare", view="draw", drawing=drawing)
    assert "drawing is damaged" in app.warning_texts[0]
    assert app.charts["drawing"].data.empty
    assert not app.run().warning_texts


def test_classics_share_their_correlation(open_page):
    app = open_page("compare", view="gallery", gallery="classics")
    assert "Pearson gives Anscombe's four sets 0.82" in app.page_text
    assert [box.key for box in app.selectbox] == ["measure"]


@pytest.mark.slow
@pytest.mark.parametrize("view", ["gallery", "values"])
@pytest.mark.parametrize(("n", "noise"), [(20, 0), (500, 2)])
def test_galleries_are_complete_at_the_limits_of_their_controls(open_page, view, n, noise):
    app = open_page("compare", view=view, n=n, noise=noise, measure="ace")
    assert not app.warning_texts
    assert app.charts[view].data["strength"].notna().all()


@pytest.mark.slow
def test_snippets_reproduce_the_displayed_values(open_page):
    app = open_page("compare", source="galton_peas", outliers="5x95", seed=3, kappa=0.5)
    expected = list(get_displayed_strengths(app))
    assert list(run_snippet(app.get_snippet())["result"]["strength"].round(2)) == expected
    app = open_page("compare", view="values", n=32, noise=0.5, seed=2, slices=3)
    cells = [cell.replace("−", "-") for cell in np.ravel(app.figures[0].data[0].text, order="F")]
    actual = run_snippet(app.get_snippet())["result"]["strength"]
    np.testing.assert_allclose(actual, np.float64(cells), atol=0.005)


@pytest.mark.slow
def test_power_summary_counts_the_outlined_cells(open_page, monkeypatch):
    monkeypatch.setattr("tcore.ui.settings.render_replications_slider", lambda *_: 20)
    app = open_page("compare", view="power", n=50)
    rows = [round((box.y0 + box.y1) / 2) for box in app.figures[0].layout.shapes]
    assert f"Trace correlation loses on {rows.count(0)} shapes" in app.page_text
    assert f"ACE loses on {rows.count(1)} shapes" in app.page_text
    assert "Multiscale has no clear loss here." in app.page_text
    assert "in 20 samples" in app.page_text
