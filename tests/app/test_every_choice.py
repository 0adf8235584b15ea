"""Each kind of source in every view, every source once, and both ends of every control."""

import re

import numpy as np
import pytest

from tcore.data import DATASETS
from tcore.models import MODELS
from tcore.trace import KERNELS
from tests.helpers.pages import ANALYSIS_PAGES, QUICK_SETTINGS

pytestmark = pytest.mark.slow

# One source for each kind of target and predictor.
KINDS = ["sine", "quadratic", "matrix_classes", "masking", "shared_bit", "penguins"]


def assert_shows_result(app):
    assert app.warning_texts == []
    assert app.charts
    for chart in app.charts.values():
        numbers = chart.data.select_dtypes("number").to_numpy(float, na_value=np.nan)
        # The predictions of classes are labels.
        values = np.isfinite(numbers) if numbers.shape[1] else chart.data.notna().to_numpy()
        assert values.any(), chart.name
    text = " ".join([*app.metrics.values(), app.page_text])
    assert not re.findall(r"\b(?:nan|inf)\b|[-−]0\.0+\b", text)


@pytest.mark.parametrize("page", ["trace", "null", "power", "ace"])
@pytest.mark.parametrize("source", KINDS)
def test_every_view_shows_result(open_page, page, source):
    for app in open_page(page, source=source, **QUICK_SETTINGS).iterate_views():
        assert_shows_result(app)


def test_every_source_shows_result(open_link):
    # All x but one are equal in anscombe_4, so it cannot be sliced.
    for source in sorted({*MODELS, *DATASETS} - {"anscombe_4"}):
        assert_shows_result(open_link(f"trace?source={source}&n=50"))


def test_undefined_result_offers_example(open_page):
    app = open_page("trace", source="anscombe_4")
    assert app.warning_texts[0].startswith("Undefined")
    assert_shows_result(app.button[0].click().run())


@pytest.mark.parametrize("page", ["trace", "null", "power"])
@pytest.mark.parametrize("kernel", list(KERNELS)[1:])
def test_every_kernel_shows_result(open_page, page, kernel):
    assert_shows_result(open_page(page, source="quadratic", kernel=kernel, **QUICK_SETTINGS))


def get_extreme_values(widget):
    if widget.type == "select_slider":
        return [type(widget.value)(widget.options[end].replace(",", "")) for end in (0, -1)]
    if widget.type == "slider":
        return [type(widget.value)(end) for end in (widget.min, widget.max)]
    return [not widget.value]


def assert_extreme_values_work(app, keys):
    for key in keys:
        default = app.get_by_key(key).value
        for value in get_extreme_values(app.get_by_key(key)):
            app.get_by_key(key).set_value(value).run()
            # An extreme value can make a column constant, for which no measure is defined.
            # Selection also needs 30 rows, and may rightly select nothing.
            message = "".join(app.warning_texts) or app.page_text
            if not re.search("^Undefined|^Selection needs|No column tells more", message):
                assert_shows_result(app)
        app.get_by_key(key).set_value(default).run()


@pytest.mark.parametrize("name", {m.parameters: m.name for m in MODELS.values()}.values())
def test_extreme_model_parameters_show_result(open_page, name):
    app = open_page("trace", source=name, **QUICK_SETTINGS)
    assert_extreme_values_work(app, MODELS[name].parameter_names)


@pytest.mark.parametrize("page", ANALYSIS_PAGES)
def test_extreme_settings_show_result(open_page, page):
    app = open_page(page, source="sine", **QUICK_SETTINGS)
    widgets = [*app.slider, *app.select_slider, *app.toggle]
    assert all(widget.help for widget in (*widgets, *app.selectbox, *app.multiselect))
    # test_links covers the largest number of replications.
    keys = [w.key for w in widgets if w.key and w.key != "reps" and not w.disabled]
    assert_extreme_values_work(app, keys)
