import io
import re
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import tcore

TARGET = "cost ($) vs price ($)"
NAMES = ["<b>x</b>", "![a](b)", "=1+1", "</script><img src=b>"]
HEADER_PIXELS, ROW_PIXELS = 36, 28


@pytest.fixture
def markup_file(tmp_path):
    """The target depends on each of NAMES less than on the one before."""
    x = np.random.default_rng(0).normal(size=(400, 4))
    frame = pd.DataFrame({TARGET: x @ [6, 4, 2.5, 0]} | dict(zip(NAMES, x.T, strict=True)))
    frame[NAMES[3]] = np.where(x[:, 3] > 0, "<i>up</i>", "$a$")
    frame.assign(**{"*same*": 1}).to_csv(tmp_path / "<u>.csv", index=False)
    return tmp_path / "<u>.csv"


def click_row(tab, row, *, tick=False):
    position = {"x": 15 if tick else 90, "y": HEADER_PIXELS + ROW_PIXELS * (row + 0.5)}
    tab.page.locator(".dvn-scroller").click(position=position)
    return tab.wait_until_idle()


def get_linked_predictors(tab):
    return parse_qs(urlsplit(tab.page.url).query).get("predictors", [])


def get_x_titles(page):
    """The titles of all horizontal axes."""
    return page.locator('.infolayer [class^="g-x"] text').all_text_contents()


def download_file(tab, label):
    return tab.download(tab.page.get_by_role("button", name=label))


def test_click_selects_one_row_and_ticks_select_several(tab):
    click_row(tab.open("rank?source=penguins"), 1)
    assert "body_mass_g against species, with medians" in tab.get_text()
    assert get_x_titles(tab.page) == ["species", "body_mass_g", "species"]

    click_row(click_row(tab, 0, tick=True), 2, tick=True)
    joint = ["flipper_length_mm", "species", "bill_depth_mm"]
    frame = tcore.load_dataset("penguins").frame
    fit = tcore.maximal_correlation(frame[joint], frame["body_mass_g"])
    assert set(get_x_titles(tab.page)) == {"body_mass_g", *joint}
    assert f"correlate {fit.cv_correlation:.2f} on held-out rows" in tab.get_text()
    assert tab.page.url.count("predictors=") == 3

    assert set(get_x_titles(click_row(tab, 1, tick=True).page)[1:]) == set(joint[::2])
    assert "body_mass_g against bill_depth_mm" in click_row(tab, 2).get_text()


def test_ticks_after_clicking_the_top_row_give_the_joint_fit(click_to):
    tab = click_row(click_to("Rank columns"), 0)
    click_row(click_row(tab, 1, tick=True), 2, tick=True)
    names = tcore.rank_columns(tcore.load_dataset("ozone"), "upo3")["column"][:3]
    assert get_linked_predictors(tab) == list(names)
    assert len(get_x_titles(tab.page)) == 1 + len(names)
    assert get_linked_predictors(click_row(tab, 0)) == [names[0]]


def test_default_tick_follows_the_target(click_to):
    tab, table = click_to("Rank columns"), tcore.load_dataset("ozone")
    for target in ("hmdt", "vsty", "ibht"):
        tab.select("target", f"({target})")
        best = tcore.rank_columns(table, target)["column"][0]
        assert get_linked_predictors(tab) == []
        assert re.search(rf"\({target}\) against .*{best}", tab.get_text())
    assert get_linked_predictors(tab.go_to("ACE")) == []


def test_default_target_is_not_an_identifier(click_to, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"customer_id": rng.permutation(9000)[:200], "spend": rng.normal(size=200)}
    )
    frame.assign(visits=frame["spend"] + rng.normal(size=200)).to_csv(
        tmp_path / "a.csv", index=False
    )
    tab = click_to("Rank columns").upload(tmp_path / "a.csv")
    assert "spend depends most on visits." in tab.get_text()


def test_long_names_stay_distinct(click_to, tmp_path):
    stem = "How satisfied were you with the service that you received at our branch in"
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)))
    frame.columns = ["overall", f"{stem} January?", f"{stem} February?"]
    frame.to_csv(tmp_path / "a.csv", index=False)
    tab = click_to("Rank columns").upload(tmp_path / "a.csv")
    labels = [tab.page.locator("[role=gridcell]").all_text_contents()]
    for view in ("Against correlations", "All pairs"):
        labels.append(tab.click(view).page.locator(".ytick text").all_text_contents())
    for texts in labels:
        for month in ("January", "February"):
            assert any(month in text and len(text) <= 36 for text in texts)


def test_markup_in_names_is_literal(tab, markup_file, monkeypatch):
    tab.open("rank").upload(markup_file)
    assert f"{TARGET} depends most on {NAMES[0]}." in tab.get_text()
    cells = tab.page.locator("[role=gridcell]").all_text_contents()
    assert [cell for cell in cells if cell in NAMES] == NAMES
    for row, name in enumerate(NAMES):
        assert f"{TARGET} against {name}" in click_row(tab, row).get_text()
        assert get_x_titles(tab.page) == [name, TARGET, name]
        assert tab.page.get_by_test_id("stMain").locator("img, .katex, b, i, u").count() == 0
    for view in ("Against correlations", "All pairs"):
        assert tab.click(view).page.locator(".ytick text").all_text_contents()[-4:] == NAMES

    tab.click("Ranking").click("Share, download or get the Python")
    ranking = pd.read_csv(io.BytesIO(download_file(tab, "Ranking (CSV)")))
    assert ranking["column"].tolist() == [name.replace("=1", "'=1") for name in NAMES]
    columns = pd.read_csv(io.BytesIO(download_file(tab, "Transformed columns")))
    assert list(columns) == [NAMES[3], TARGET, f"f({NAMES[3]})", f"g({TARGET})"]
    monkeypatch.chdir(markup_file.parent)
    names = {}
    exec(tab.page.locator("code.language-python").inner_text(), names)
    np.testing.assert_allclose(names["ranking"]["tc"], ranking["tc"], rtol=1e-12)
    assert tab.get_alerts() == []


def test_report_opens_offline_with_literal_names(tab, new_tab, markup_file, tmp_path):
    tab.open("rank").upload(markup_file).click("Share, download or get the Python")
    report = tmp_path / "report.html"
    report.write_bytes(download_file(tab, "Report (HTML)"))

    page, requests, errors = new_tab(offline=True).page, [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.goto(report.as_uri())
    expect(page.locator("figure:has(.main-svg)")).to_have_count(3 + 2 * len(NAMES))
    assert (requests, errors) == ([report.as_uri()], [])
    assert page.title() == f"What {TARGET} depends on"
    assert page.locator("table").first.locator("td:first-child").all_inner_texts() == NAMES
    titles = [title for name in NAMES for title in (name, TARGET, name)]
    assert get_x_titles(page)[-len(titles) :] == titles
    assert "<i>up</i>" in page.locator(".xtick text").all_text_contents()
    assert "<u>.csv: 400 rows" in page.inner_text("body")
    assert "*same*\nIt is constant." in page.inner_text("body")
    assert page.locator("img, b, i, u").count() == 0
