import gc
import weakref

import numpy as np
import pandas as pd
import pytest

import tcore
from tcore.ui import cache
from tcore.ui.upload import MEMORY_LIMIT_VARIABLE
from tests.helpers.pages import ANALYSIS_PAGES, encode_csv

pytestmark = pytest.mark.slow

WAVE = np.cos(np.arange(60))
ANALYZABLE_TABLES = {
    "classes only": {"a": list("xyz") * 20, "b": list("pqqrp") * 12},
    "dates": {"a": pd.date_range("2024-01-01", periods=60), "b": np.sin(np.arange(60) / 5)},
    "extreme magnitudes": {"a": 1e300 * WAVE, "b": 1e-300 * np.sin(np.arange(60))},
    "infinity": {"a": [np.inf, *WAVE[1:]], "b": np.sin(np.arange(60))},
}
UNUSABLE_TABLES = {
    "two rows": {"a": [1, 2], "b": [2, 1]},
    "one column": {"a": np.arange(30) % 7},
    "constants": {"a": [1] * 30, "b": ["x"] * 30},
    "no complete row": {"a": [1.5, None, 2.5, None] * 9, "b": [None, 3.5, None, 1.5] * 9},
}


def create_table(row_count=100, seed=0):
    values = np.random.default_rng(seed).normal(size=(row_count, 2)).round(3)
    return pd.DataFrame(values, columns=["first", "second"])


def open_with_upload(open_page, page, columns):
    app = open_page("data", reps=20).upload("table.csv", encode_csv(pd.DataFrame(columns)))
    return app.go_to(page)


@pytest.mark.parametrize("page", ANALYSIS_PAGES)
@pytest.mark.parametrize("table", ANALYZABLE_TABLES)
def test_analyzable_table_shows_result(open_page, page, table):
    app = open_with_upload(open_page, page, ANALYZABLE_TABLES[table])
    assert app.warning_texts == []
    assert app.figures or "No column" in app.page_text
    assert "nan" not in " ".join(app.metrics.values())


@pytest.mark.parametrize("page", ANALYSIS_PAGES)
@pytest.mark.parametrize("table", UNUSABLE_TABLES)
def test_unusable_table_shows_reason(open_page, page, table):
    app = open_with_upload(open_page, page, UNUSABLE_TABLES[table])
    assert app.warning_texts
    assert not app.metrics


def test_large_uploads_that_differ_in_one_cell_give_different_results(open_page):
    frame = create_table(120_000)
    frame["first"] += frame["second"]
    app, displayed = open_page("ace", source="upload", kappa=1), []
    for value in (0.0, 300.0):
        frame.loc[77_777, "first"] = value
        app.upload("same.csv", encode_csv(frame))
        displayed.append(app.metrics["Correlation in the sample"])
        expected = tcore.maximal_correlation(frame["second"], frame["first"], kappa=1).correlation
        assert displayed[-1] == f"{expected:.3f}"
    assert displayed[0] != displayed[1]


@pytest.mark.parametrize("page", ANALYSIS_PAGES)
def test_upload_is_private_and_unreachable_after_removal(open_page, page):
    app = open_page("data", reps=20).upload("table.csv", encode_csv(create_table()))
    public_count = len(cache.public_cache)
    frame_reference = weakref.ref(app.uploaded_table.frame)
    for _ in app.iterate_views():
        pass
    app.go_to(page)
    assert len(cache.public_cache) == public_count
    for _ in app.iterate_views():
        pass
    assert len(cache.private_cache) > 0

    app.go_to("data").button(key="remove-upload").click().run()
    assert app.uploaded_table is None
    assert len(cache.private_cache) == 0
    gc.collect()
    is_released = frame_reference() is None
    assert is_released


def test_memory_limit_refuses_only_the_new_upload(open_page, monkeypatch):
    monkeypatch.setenv(MEMORY_LIMIT_VARIABLE, "1")
    large, small = encode_csv(create_table(25_000)), encode_csv(create_table())
    first = open_page("data").upload("first.csv", large)
    second = open_page("data").upload("small.csv", small).upload("second.csv", large)
    (message,) = second.warning_texts
    assert "second.csv needs 0.7 MB, and 0.3 MB of this server's 1 MB" in message
    assert (len(first.run().uploaded_table.frame), len(second.uploaded_table.frame)) == (
        25_000,
        100,
    )

    # A session's previous upload does not count against its replacement.
    assert first.upload("replacement.csv", large).warning_texts == []
    first.button(key="remove-upload").click().run()
    assert len(second.upload("second.csv", large).uploaded_table.frame) == 25_000
