"""Each page's snippet reproduces the numbers that the page shows."""

import pytest

from tcore.utils import ASSETS_DIRECTORY
from tests.helpers.pages import run_snippet

pytestmark = pytest.mark.slow

SOURCES = ["source=ozone", "source=penguins&target=species", "source=quadratic&m=2&n=50&seed=3"]


def compute_snippet_result(app):
    return run_snippet(app.get_snippet())["result"]


def test_start_snippet_matches_page(open_page):
    app = open_page("start")
    assert app.metrics == {"Pearson's correlation": "0.07", "Trace correlation": "0.31"}
    assert f"{compute_snippet_result(app).statistic:.2f}" == "0.31"


@pytest.mark.parametrize("query", SOURCES)
def test_trace_snippet_matches_page(open_link, query):
    app = open_link(f"trace?{query}&kernel=imq&slices=5")
    assert f"{compute_snippet_result(app).normalized:.2f}" == app.metrics["Normalized T"]


@pytest.mark.parametrize("query", SOURCES)
def test_null_snippet_matches_page(open_link, query):
    app = open_link(f"null?{query}&reps=500&level=0.1")
    size = compute_snippet_result(app).size(0.1)["normal"]
    assert f"{size:.2%}" == app.metrics["False alarms, paper's test"]


@pytest.mark.parametrize("query", SOURCES)
def test_power_snippet_matches_page(open_link, query):
    app = open_link(f"power?{query}&reps=20&vary=slices")
    assert list(compute_snippet_result(app)["power"]) == list(app.charts["power"].data["power"])


@pytest.mark.parametrize("query", SOURCES)
def test_ace_snippet_matches_page(open_link, query):
    app = open_link(f"ace?{query}&kappa=0.3")
    displayed = app.metrics["Correlation on held-out rows"]
    assert f"{compute_snippet_result(app).cv_correlation:.3f}" == displayed


def test_upload_snippet_reads_file(open_page, monkeypatch):
    monkeypatch.chdir(ASSETS_DIRECTORY / "data")
    app = open_page("trace").upload(
        "penguins_raw.csv", (ASSETS_DIRECTORY / "data/penguins_raw.csv").read_bytes()
    )
    assert f"{compute_snippet_result(app).normalized:.2f}" == app.metrics["Normalized T"]
