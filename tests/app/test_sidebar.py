import numpy as np
import pandas as pd
import pytest

import tcore
from tcore.models import MODELS, register_model
from tcore.utils import format_pvalue
from tests.helpers.pages import ANALYSIS_PAGES, QUICK_SETTINGS, encode_csv, run_snippet

pytestmark = pytest.mark.slow

FORMULA = "y = sin(a*x) + b*noise"


def create_random_walks():
    values = np.random.default_rng(1).normal(size=(200, 2)).cumsum(axis=0).round(3)
    dates = pd.date_range("2024-01-01", periods=200)
    return pd.DataFrame({"sold on": dates, "sales": values[:, 0], "rain": values[:, 1]})


def create_subject_effects():
    rng = np.random.default_rng(2)
    values = rng.normal(size=(20, 2)).repeat(10, axis=0) + 0.1 * rng.normal(size=(200, 2))
    subjects = rng.permutation(np.arange(300, 320)).repeat(10)
    return pd.DataFrame({"subject": subjects, "sales": values[:, 0], "rain": values[:, 1]}).round(3)


@pytest.mark.parametrize(
    ("create_frame", "role", "column"),
    [(create_random_walks, "time", "sold on"), (create_subject_effects, "groups", "subject")],
)
def test_detected_structure_is_named_used_and_changeable(open_page, create_frame, role, column):
    frame = create_frame()
    app = open_page("trace", slices=6).upload("table.csv", encode_csv(frame))
    app.multiselect(key="predictors").set_value(["rain"]).run()
    assert app.selectbox(key=role).options[0] == f"Automatic: {column}"
    assert f"by {column}, and the results allow" in app.page_text
    expected = tcore.trace_correlation(
        frame["sales"], frame["rain"], slices=6, standardize=True, **{role: frame[column]}
    )
    assert app.metrics["p-value"] == format_pvalue(expected.pvalue)
    assert expected.pvalue > 0.05

    app.selectbox(key=role).set_value("none").run()
    assert "the results allow" not in app.page_text
    assert float(app.metrics["p-value"].removeprefix("<")) < 0.001

    app.selectbox(key=role).set_value(column).run()
    assert set(app.run().query_params) == {"source", "slices"}


@pytest.mark.parametrize("page", ANALYSIS_PAGES)
def test_structure_reaches_link_and_snippet(open_page, open_link, page):
    app = open_page(page, source="ozone", target="upo3", predictors="wdsp", reps=20)
    with_time = app.metrics, app.figures, app.page_text
    assert "time=" in app.get_snippet()
    assert "day" in app.get_snippet()

    app.selectbox(key="time").set_value("none").run()
    assert (app.metrics, app.figures, app.page_text) != with_time
    assert "time=rows.time" not in app.get_snippet()
    other = open_link(page + app.get_shared_query())
    assert other.selectbox(key="time").value == "none"
    assert (other.metrics, other.figures) == (app.metrics, app.figures)


def test_duplicate_rows_are_grouped_in_page_and_snippet(open_page, tmp_path, monkeypatch):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 2)).round(4), columns=["a", "b"])
    content = encode_csv(pd.concat([frame] * 2))
    (tmp_path / "table.csv").write_bytes(content)
    monkeypatch.chdir(tmp_path)
    app = open_page("trace").upload("table.csv", content)
    assert "grouped with their exact duplicates" in app.page_text
    pvalue = run_snippet(app.get_snippet())["result"].pvalue
    assert app.metrics["p-value"] == format_pvalue(pvalue)
    assert pvalue > 0.05


@pytest.mark.parametrize(("source", "role"), [("random_walk", "time"), ("grouped", "groups")])
def test_model_supplies_structure(open_page, source, role):
    app = open_page("trace", source=source)
    assert app.multiselect(key="predictors").value == ["x"]
    variables = run_snippet(app.get_snippet())
    assert getattr(variables["rows"], role) is not None
    assert app.metrics["p-value"] == format_pvalue(variables["result"].pvalue)


@pytest.mark.parametrize("name", ["customer_id", "PassengerId", "subject"])
def test_default_target_is_not_an_identifier(open_page, name):
    rng = np.random.default_rng(0)
    identifiers = rng.permutation(100) + 5_000
    frame = pd.DataFrame(
        {
            name: identifiers // 5 if name == "subject" else identifiers,
            "plan": rng.choice(["basic", "plus"], 100),
            "churned": rng.choice(["yes", "no"], 100),
        }
    )
    app = open_page("trace").upload("table.csv", encode_csv(frame))
    assert app.selectbox(key="target").value == "churned"


def test_source_change_clears_column_names_and_keeps_settings(open_page):
    app = open_page("trace", kernel="imq").upload("table.csv", encode_csv(create_random_walks()))
    app.selectbox(key="target").set_value("rain").run()
    app.selectbox(key="time").set_value("sales").run()
    app.segmented_control(key="kind").set_value("Data set").run()
    assert set(app.query_params) == {"source", "kernel"}


@pytest.mark.parametrize("page", [*ANALYSIS_PAGES, "data"])
def test_formula_reaches_link_and_snippet(open_page, open_link, page):
    app = open_page(page, source="formula", **QUICK_SETTINGS)
    app.text_input(key="formula").set_value(FORMULA).run()
    app.slider(key="a").set_value(4.0).run()
    app.slider(key="b").set_value(0.1).run()
    app.selectbox(key="noise_distribution").select_index(0).run()
    assert app.warning_texts == []
    other = open_link(page + app.get_shared_query())
    assert (other.text_input(key="formula").value, other.slider(key="a").value) == (FORMULA, 4)
    assert (other.metrics, other.figures) == (app.metrics, app.figures)
    assert FORMULA in app.get_snippet()
    run_snippet(app.get_snippet())


def test_formula_defines_the_sample(open_page):
    app = open_page("data", source="formula", formula="y = a*x^2", a=3)
    frame = run_snippet(app.get_snippet())["table"].frame
    np.testing.assert_allclose(frame["y"], 3 * frame["x"] ** 2)
    np.testing.assert_allclose(app.dataframe[0].value["y"][:20], frame["y"][:20])


@pytest.mark.parametrize("formula", ["y = sin(x", "y = open(x)", "x+" * 5_000 + "x"], ids=len)
def test_invalid_formula_shows_reason_and_stays_editable(open_page, formula):
    app = open_page("trace", source="formula", formula=formula)
    (message,) = app.warning_texts
    assert "formula" in message
    assert app.text_input(key="formula").set_value(FORMULA).run().metrics


@pytest.fixture
def dose_model():
    def draw_dose(n, rng, level=1.0):
        x = rng.uniform(size=n)
        return x, level * x + 0.1 * rng.normal(size=n)

    yield register_model("dose", draw_dose, title="Dose and response")
    del MODELS["dose"]


@pytest.mark.parametrize("page", ["trace", "power"])
def test_registered_model_is_selectable(open_page, dose_model, page):
    app = open_page(page, source="sine", **QUICK_SETTINGS)
    metrics = app.selectbox(key="source").select("Dose and response").run().metrics
    # On the Power page, "level" is also the name of the test's level.
    assert app.slider(key="model_level").set_value(0.0).run().metrics != metrics
    assert app.warning_texts == []


def test_value_above_page_limit_is_reported_and_kept(open_page):
    app = open_page("trace", source="sine", n=5_000, reps=20).go_to("null")
    assert app.info[0].value.startswith("Sample size n is 1,000 here instead of 5,000")
    assert app.go_to("trace").select_slider(key="n").value == 5_000
    assert not app.info
