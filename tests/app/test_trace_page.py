import pytest

import tcore
from tcore.utils import ASSETS_DIRECTORY, format_pvalue
from tests.helpers.pages import run_snippet

pytestmark = pytest.mark.slow

OZONE_BYTES = (ASSETS_DIRECTORY / "data" / "ozone.csv").read_bytes()
OZONE = tcore.load_dataset("ozone").frame
STATISTIC = "T(target | predictors)"


def test_default_view_shows_both_directions(open_page):
    app = open_page("trace")
    reverse = tcore.trace_correlation(OZONE["day"], OZONE["upo3"], standardize=True)
    assert float(app.metrics[STATISTIC]) == pytest.approx(0.31, abs=0.005)
    assert app.metrics["T(predictors | target)"] == f"{reverse.statistic:.3f}"
    assert "ozone (upo3) would be a function of day" in app.page_text
    assert "Any dependence at all? Yes" in app.page_text
    assert len(app.figures[0].layout.shapes) == 17


def test_slices_and_kernel_change_result(open_page):
    app = open_page("trace")
    app.select_slider(key="slices").set_value(4).run()
    app.selectbox(key="kernel").set_value("gaussian").run()
    expected = tcore.trace_correlation(
        OZONE["upo3"], OZONE["day"], slices=4, kernel="gaussian", standardize=True
    )
    assert app.metrics[STATISTIC] == f"{expected.statistic:.3f}"
    assert len(app.figures[1].data[0].hovertext) == 4


def test_slices_slider_is_disabled_for_classes(open_page):
    app = open_page("trace", source="penguins", predictors="species")
    assert app.select_slider(key="slices").disabled
    assert "each class of species is a slice" in app.page_text


def test_upload_matches_built_in_data_set(open_page):
    app = open_page("trace").upload("ozone.csv", OZONE_BYTES)
    app.selectbox(key="target").set_value("upo3").run()
    app.multiselect(key="predictors").set_value(["day"]).run()
    assert app.metrics == open_page("trace").metrics


def test_constant_target_shows_message_and_reset_button(open_page):
    app = open_page("trace", source="penguins_raw", target="Region", predictors="Sex")
    assert app.warning_texts == ["Undefined: column Region is constant."]
    app.button[0].click().run()
    assert not app.warning_texts
    assert len(app.figures) == 2


def test_time_column_is_used_by_page_and_snippet(open_page):
    app = open_page("trace", source="ozone", target="wdsp", predictors="hmdt")
    options = {"slices": 18, "standardize": True, "time": OZONE["day"]}
    expected = tcore.trace_correlation(OZONE["wdsp"], OZONE["hmdt"], **options)
    assert app.metrics["p-value"] == format_pvalue(expected.pvalue)
    assert "time series in day" in app.page_text
    page_text, namespace = app.page_text, run_snippet(app.get_snippet())
    assert namespace["result"].pvalue == expected.pvalue
    assert f"{format_pvalue(namespace['multiscale'].pvalue)} over every H" in page_text


def test_summary_reports_dependence_that_only_reverse_direction_shows(open_page):
    app = open_page("trace", source="parabola", target="x", predictors="y", n=100, slices=2)
    assert float(app.metrics["p-value"]) > 0.05
    assert "The other way round, they do" in app.page_text
    assert "None shows" not in app.page_text


def test_multiscale_pvalue_matches_snippet(open_page):
    app = open_page("trace", source="independence", n=50, seed=4)
    page_text, multiscale = app.page_text, run_snippet(app.get_snippet())["multiscale"]
    assert f"None shows: p = {format_pvalue(multiscale.pvalue)} over" in page_text


@pytest.mark.parametrize(
    ("effect", "expected"), [(0, "shows nothing more about"), (1, "says more about")]
)
def test_covariates_give_partial_trace_correlation(open_page, effect, expected):
    app = open_page("trace", source="confounder", effect=effect, covariates="z")
    metrics, page_text = app.metrics, app.page_text
    conditional = run_snippet(app.get_snippet())["conditional"]
    assert expected in page_text
    assert metrics["Partial T"] == f"{conditional.statistic:z.3f}".replace("-", "−")
    assert metrics["p-value given covariates"] == format_pvalue(conditional.pvalue)
