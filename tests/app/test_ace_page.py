import io
import json
import re
from base64 import b64decode

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

import tcore
from tcore.plotting.theme import MAX_POINTS
from tcore.ui.data_source import DataSelection, load_dataset_source
from tcore.ui.views.ace import export_transformed_columns
from tests.helpers.pages import run_snippet

pytestmark = pytest.mark.slow

HELD_OUT, IN_SAMPLE = "Correlation on held-out rows", "Correlation in the sample"
PENGUIN_QUERY = {
    "source": "penguins",
    "target": "body_mass_g",
    "predictors": ["species", "bill_depth_mm", "flipper_length_mm"],
}


def fit_ozone(**options):
    ozone = tcore.load_dataset("ozone").frame
    return tcore.maximal_correlation(ozone.drop(columns="upo3"), ozone["upo3"], **options)


def format_metrics(result):
    return {
        HELD_OUT: f"{result.cv_correlation:.3f}",
        IN_SAMPLE: f"{result.correlation:.3f}",
        "p-value": f"{result.pvalue:.2g}",
    }


def select_traces(figure, role):
    return [trace for trace in figure.data if trace.meta == role]


def create_orders_csv(n):
    rng = np.random.default_rng(0)
    placed = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(700, size=n), unit="D")
    shipped = placed + pd.to_timedelta(rng.integers(30, size=n), unit="D")
    return pd.DataFrame({"placed": placed, "shipped": shipped}).to_csv(index=False).encode()


def test_default_view_has_curve_and_band_per_column(open_page):
    app, result = open_page("ace"), fit_ozone()
    assert app.metrics == format_metrics(result)
    assert "ozone (upo3) would be a function of the 9 predictors" in app.page_text
    data = app.charts["transformations"].data
    assert set(data["variable"]) == {"upo3", *result.predictors}
    assert list(data["low"]) == pytest.approx(list(result.compute_bands()["low"]))
    assert len(select_traces(app.figures[0], "band")) == 10


def test_kappa_frame_equals_figure_after_release(open_page):
    app = open_page("ace", source="threshold")
    assert not app.figures[0].layout.sliders
    meta, before = json.loads(app.figures[0].layout.meta), app.metrics
    assert len(meta["frames"]) == 21
    app.slider(key="kappa").set_value(0.5).run()
    assert float(app.metrics[IN_SAMPLE]) < float(before[IN_SAMPLE]) - 0.2
    released = select_traces(go.Figure(app.charts["transformations"].figure), "curve")
    assert meta["lengths"] == [len(trace.y) for trace in released]
    frame = np.frombuffer(b64decode(meta["frames"]["0.5"]), "<f4")
    expected = np.concatenate([trace.y for trace in released])
    assert frame == pytest.approx(expected, abs=1e-5, nan_ok=True)


@pytest.mark.parametrize(
    ("choice", "options", "takes_kappa"),
    [
        ("exact", {"kappa": 0.8}, True),
        ("free", {"kappa": None}, False),
        ("alternating", {"algorithm": "alternating"}, False),
        ("regularized", {"kappa": 0.8, "algorithm": "regularized"}, True),
        ("avas", {"algorithm": "avas"}, False),
    ],
)
def test_algorithms_match_library_in_every_view(open_page, choice, options, takes_kappa):
    expected = format_metrics(
        tcore.maximal_correlation(*tcore.simulate("normal", n=200), **options)
    )
    for app in open_page(
        "ace", source="normal", n=200, algorithm=choice, kappa=0.8
    ).iterate_views():
        assert app.metrics == expected
        assert app.figures
        assert app.slider(key="kappa").disabled != takes_kappa


def test_path_decreases_from_free_ace_to_correlation_ratio(open_page, ace_population):
    path = open_page("ace", source="threshold", view="path").charts["kappa-path"].data
    assert path["correlation"].is_monotonic_decreasing
    assert (path["correlation"] <= path["free"] + 1e-9).all()
    assert path["correlation"].iloc[-1] == pytest.approx(ace_population["ex3"]["1"], abs=0.04)


@pytest.mark.parametrize("view", ["fit", "what-if"])
def test_nonmonotone_g_explains_missing_predictions(open_page, view):
    app = open_page("ace", source="masking", algorithm="free", view=view)
    assert "g is not monotone" in app.info[0].value
    assert not {"predictions", "what-if"} & set(app.charts)


def test_categorical_target_disables_kappa_and_predicts_labels(open_page):
    app = open_page("ace", source="penguins", target="species", view="fit")
    assert app.slider(key="kappa").disabled
    assert "the classes of species have no order" in app.page_text
    assert "κ path" not in app.segmented_control(key="view").options
    assert set(app.charts["predictions"].data["predicted"]) == {"Adelie", "Chinstrap", "Gentoo"}
    app.segmented_control(key="view").set_value("What if").run()
    assert app.charts["what-if"].data["probability"].sum() == pytest.approx(1)


def test_independent_data_are_described_as_noise(open_page):
    assert "may be fitted to noise" in open_page("ace", source="independence").page_text


def test_matrix_source_starts_with_twelve_cells(open_page):
    assert len(select_traces(open_page("ace", source="mnist").figures[0], "rug")) == 1 + 12


def test_uploaded_dates_stay_dates_in_every_view(open_page):
    app = open_page("ace").upload("orders.csv", create_orders_csv(4_000))
    assert {trace.x[0][:5] for trace in select_traces(app.figures[0], "curve")} == {"2021-"}
    app.segmented_control(key="view").set_value("Fit and predictions").run()
    predictions = app.charts["predictions"].data
    assert len(predictions) == MAX_POINTS
    # Delays are uniform over 30 days, so the median error of the best prediction is 7.5 days.
    errors = (predictions["predicted"] - predictions["actual"]).abs()
    assert errors.median() / pd.Timedelta(days=1) == pytest.approx(7.5, abs=1)
    app.segmented_control(key="view").set_value("What if").run()
    assert app.charts["what-if"].data["prediction"].dt.year.item() in (2021, 2022)


def test_terms_reach_link_and_snippet(open_page, open_link):
    app = open_page("ace", **PENGUIN_QUERY)
    default_metrics = app.metrics
    app.multiselect(key="constraints").set_value(["flipper_length_mm=periodic"]).run()
    app.text_input(key="period:flipper_length_mm").set_value("80").run()
    app.multiselect(key="interactions").set_value(["species × bill_depth_mm"]).run()
    app.selectbox(key="weight").set_value("bill_length_mm").run()
    assert app.metrics != default_metrics
    assert select_traces(app.figures[0], "surface")
    assert "('periodic', 80.0)" in app.get_snippet()
    assert format_metrics(run_snippet(app.get_snippet())["result"]) == app.metrics
    other = open_link("ace" + app.get_shared_query())
    assert (other.metrics, other.warning_texts) == (app.metrics, [])


def test_invalid_period_is_reported(open_page):
    query = {"constraints": "x=periodic", "period:x": "soon"}
    (message,) = open_page("ace", source="sine", **query).warning_texts
    assert "period of x must be a number" in message


def test_what_if_matches_snippet(open_page):
    app = open_page("ace", view="what-if", **PENGUIN_QUERY)
    before = app.charts["what-if"].data["prediction"].item()
    app.slider(key="at:flipper_length_mm").set_value(225.0).run()
    app.selectbox(key="at:species").set_value("Gentoo").run()
    prediction = app.charts["what-if"].data["prediction"].item()
    assert prediction > before + 1_000
    namespace = run_snippet(app.get_snippet())
    assert namespace["result"].predict(namespace["row"]) == pytest.approx(prediction)


def test_missed_interaction_is_added_in_one_click(open_page):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), columns=["a", "b"])
    frame["y"] = np.sign(frame["a"] * frame["b"])
    app = open_page("ace").upload("xor.csv", frame.to_csv(index=False).encode())
    app.selectbox(key="target").set_value("y").run()
    app.multiselect(key="predictors").set_value(["a", "b"]).run()
    assert float(app.metrics[HELD_OUT].replace("−", "-")) < 0.2
    assert "misses how a and b act together" in app.info[0].value
    assert float(re.search(r"is (\S+) for that pair", app.info[0].value)[1]) > 0.7
    next(button for button in app.button if "interaction" in button.label).click().run()
    assert float(app.metrics[HELD_OUT]) > 0.8
    assert not app.info


def test_snippet_reproduces_metrics(open_page):
    app = open_page("ace", source="masking", kappa=0.35, seed=3)
    assert format_metrics(run_snippet(app.get_snippet())["result"]) == app.metrics


def test_transformed_columns_keep_row_alignment():
    source = DataSelection(
        load_dataset_source("penguins"), "body_mass_g", ("species", "sex"), False
    )
    result = tcore.maximal_correlation(source.predictors, source.target)
    saved = pd.read_csv(io.BytesIO(export_transformed_columns(source, result)))
    assert list(saved)[3:] == ["f(species)", "f(sex)", "g(body_mass_g)"]
    assert saved["f(sex)"].isna().tolist() == source.frame["sex"].isna().tolist()
    assert saved["g(body_mass_g)"].corr(saved["body_mass_g"], method="spearman") == pytest.approx(1)
