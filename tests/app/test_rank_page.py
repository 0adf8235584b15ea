import numpy as np
import pandas as pd
import pytest

import tcore
from tcore.data import DATASETS
from tcore.models import MODELS
from tcore.trace import KERNELS
from tcore.utils import ASSETS_DIRECTORY
from tests.helpers.pages import run_snippet

PENGUINS = (ASSETS_DIRECTORY / "data" / "penguins_raw.csv").read_bytes()


def get_table(page):
    return page.dataframe[0].value


def upload_frame(open_page, frame, target):
    page = open_page("rank").upload("table.csv", frame.to_csv(index=False).encode())
    return page.selectbox(key="target").set_value(target).run()


def test_default_view_plots_best_column(open_page):
    page = open_page("rank")
    expected = tcore.rank_columns(tcore.load_dataset("ozone"), "upo3")
    np.testing.assert_allclose(get_table(page)["tc"], expected["tc"])
    assert "Pearson and Spearman miss" in page.page_text
    scatter, curves = page.figures
    assert scatter.layout.xaxis.title.text == "temperature (sbtp)"
    assert curves.layout.xaxis2.title.text == "temperature (sbtp)"


def test_several_columns_are_fitted_jointly(open_page):
    page = open_page("rank", source="ozone", predictors=["day", "sbtp", "ibht"])
    (curves,) = page.figures
    assert len(list(curves.select_xaxes())) == 4


@pytest.mark.slow
@pytest.mark.parametrize("source", [*DATASETS, *MODELS])
def test_every_source_is_ranked(open_page, source):
    page = open_page("rank", source=source)
    if source == "anscombe_4":
        assert "nearly constant" in get_table(page)["Why"][0]
    else:
        assert page.figures
        assert not page.warning_texts


@pytest.mark.parametrize("view", ["table", "chart", "pairs"])
@pytest.mark.parametrize("target", ["body_mass_g", "species"])
def test_views_for_numeric_and_categorical_targets(open_page, view, target):
    page = open_page("rank", source="penguins", target=target, view=view)
    assert page.figures
    assert not page.warning_texts


@pytest.mark.parametrize(
    "query",
    [
        *({"kernel": kernel} for kernel in KERNELS),
        {"slices": 2, "kappa": 0, "standardize": "false"},
        {"slices": 165, "kappa": 1, "seed": 99, "keep": "true"},
    ],
    ids=str,
)
def test_snippet_reproduces_ranking(open_page, query):
    page = open_page("rank", source="ozone", predictors="day", **query)
    assert not page.warning_texts
    names = run_snippet(page.get_snippet())
    for column in ("tc", "pvalue_adjusted", "tc_reverse"):
        np.testing.assert_array_equal(names["ranking"][column], get_table(page)[column])
    assert f"correlate {names['result'].cv_correlation:.2f} on held-out rows" in page.page_text


def test_snippet_reproduces_pairs(open_page):
    page = open_page("rank", source="penguins", view="pairs")
    pairs = run_snippet(page.get_snippet())["pairs"]
    assert list(page.figures[0].layout.yaxis.ticktext) == list(pairs.index)
    assert pairs.shape == (8, 8)


def test_exclusion_reasons_are_listed(open_page):
    page = open_page("rank").upload("penguins_raw.csv", PENGUINS)
    page.selectbox(key="target").set_value("Body Mass (g)").run()
    assert get_table(page)["column"][0] == "Flipper Length (mm)"
    page.segmented_control(key="view").set_value("aside").run()
    reasons = dict(get_table(page).to_numpy())
    assert reasons["Region"] == "It is constant."
    assert "ID" in reasons["Individual ID"]


def test_keep_toggle_ranks_copies(open_page):
    mass = np.random.default_rng(0).normal(4000, 500, 60).round()
    page = upload_frame(open_page, pd.DataFrame({"g": mass, "kg": mass / 1000}), "g")
    assert "nothing to rank" in page.warning_texts[0]
    assert "other units" in get_table(page)["Why"][0]
    page.toggle(key="keep").set_value(True).run()
    assert get_table(page)["column"].tolist() == ["kg"]


def test_ranking_is_shown_when_ace_fails(open_page):
    page = upload_frame(
        open_page, pd.DataFrame(np.random.default_rng(0).normal(size=(8, 2))).add_prefix("c"), "c0"
    )
    assert len(page.figures) == 1
    assert "ACE was not fitted" in page.info[0].value


def test_wide_table_is_truncated(open_page):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 700))).add_prefix("c")
    page = upload_frame(open_page, frame, "c0")
    assert len(get_table(page)) == 200
    assert "No column tells more" in page.page_text
    page.segmented_control(key="view").set_value("pairs").run()
    assert len(page.figures[0].layout.yaxis.ticktext) == 50


def test_integer_codes_are_plotted_and_fitted_as_classes(open_page, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    codes = rng.integers(40, size=600)
    frame = pd.DataFrame({"shop": codes, "sales": 2 * rng.normal(size=40)[codes]})
    frame["sales"] += rng.normal(size=600)
    page = upload_frame(open_page, frame, "sales")
    assert "sales against shop, with medians" in page.page_text
    monkeypatch.chdir(tmp_path)
    frame.to_csv("table.csv", index=False)
    correlation = run_snippet(page.get_snippet())["result"].cv_correlation
    assert correlation > 0.8
    assert f"correlate {correlation:.2f} on held-out rows" in page.page_text


def test_covariates_reach_the_table_the_fit_and_the_snippet(open_page):
    page = open_page("rank", source="penguins", target="bill_length_mm")
    page.multiselect(key="covariates").set_value(["species"]).run()
    assert "Given species, bill_length_mm depends most on" in page.page_text.replace("`", "")
    assert "species" not in set(get_table(page)["column"])
    names = run_snippet(page.get_snippet())
    np.testing.assert_array_equal(names["ranking"]["tc"], get_table(page)["tc"])
    assert names["result"].predictors == (names["ranking"]["column"][0], "species")
