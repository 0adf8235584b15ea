import pytest

from tcore.studies.prediction.occlusion import MAX_NOISE, MIN_NOISE, PATTERNS

pytestmark = pytest.mark.slow


def get_trace_names(figure):
    return [trace.name for trace in figure.data if trace.name]


def test_default_is_paper_setting_with_lenet(open_page):
    app = open_page("prediction")

    assert "With 29% of each digit hidden" in app.page_text
    assert get_trace_names(app.figures[-1]) == [
        "Linear discriminant, fitted now",
        "LeNet-5, stored",
    ]
    assert "Stored run: seed 0" in app.page_text


@pytest.mark.parametrize("hidden", [0, 7, 14])
def test_summary_follows_slider_and_matches_snippet(open_page, hidden):
    app = open_page("prediction")
    app.select_slider(key="hidden").set_value(round(100 * hidden / 14)).run()

    assert f"With {hidden / 14:.0%} of each digit hidden" in app.page_text
    if hidden == 7:
        namespace = {}
        exec(app.get_snippet(), namespace)
        point = namespace["points"][hidden]
        assert f"misreads {point.error:.0%}" in app.page_text
        assert f"here {point.normalized:.1f}" in app.page_text


@pytest.mark.parametrize(
    ("pattern", "noise"), list(zip(PATTERNS, [MIN_NOISE, MAX_NOISE, 1.0, 0.5], strict=True))
)
def test_lenet_is_omitted_for_other_corruptions(open_page, pattern, noise):
    app = open_page("prediction", pattern=pattern, static=noise)

    assert not app.warning_texts
    assert get_trace_names(app.figures[-1]) == ["Linear discriminant, fitted now"]


@pytest.mark.parametrize("response", ["normal", "poisson"])
@pytest.mark.parametrize("columns", [0, 32])
def test_regression_is_fitted_live_beside_stored_curves(open_page, response, columns):
    app = open_page("prediction", view="regression", response=response, columns=columns)

    assert len(app.figures) == 2
    assert "Stored run: seed 0" in app.page_text
    namespace = {}
    exec(app.get_snippet(), namespace)
    assert f"test error of {namespace['trial'].error:.1f}" in app.page_text
