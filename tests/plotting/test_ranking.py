import html

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

import tcore
from tcore.plotting.relation import AxisData, build_relation_chart
from tcore.plotting.report import Report
from tcore.selection import compute_ranking, create_options, prepare_candidates

PENGUINS = tcore.load_dataset("penguins").frame


def render_report(frame, target, **options):
    candidates = prepare_candidates(frame, target, **options)
    ranking = compute_ranking(candidates, create_options(None, "linear", True, 0))
    page = Report(ranking, candidates, "table.csv").to_html().decode()
    return html.unescape(page.partition("</head><body>")[2])


def test_ranking_figure_draws_each_score_at_its_label():
    ranking = tcore.rank_columns(PENGUINS, "body_mass_g")
    figure = tcore.plot_result(ranking)
    labels = figure.layout.yaxis.ticktext
    bars = [bar for bar in figure.data if bar.type == "bar"]
    drawn = {labels[y]: x for bar in bars for x, y in zip(bar.x, bar.y, strict=True)}
    assert drawn == dict(zip(ranking["column"], ranking["tc"], strict=True))


def test_pairs_figure_holds_the_table():
    pairs = tcore.all_pairs(PENGUINS)
    np.testing.assert_array_equal(tcore.plot_result(pairs).data[0].z, pairs)


@pytest.mark.parametrize(
    ("predictor", "target", "expected_types"),
    [
        ("bill_length_mm", "body_mass_g", ["scatter"]),
        ("species", "body_mass_g", ["scatter", "scatter"]),
        ("body_mass_g", "species", ["scatter", "scatter"]),
        ("island", "species", ["heatmap"]),
    ],
)
def test_relation_chart_type(predictor, target, expected_types):
    figure = go.Figure(build_relation_chart(PENGUINS[predictor], PENGUINS[target]).figure)
    assert [trace.type for trace in figure.data] == expected_types


def test_relation_chart_medians():
    figure = go.Figure(build_relation_chart(PENGUINS["species"], PENGUINS["body_mass_g"]).figure)
    np.testing.assert_allclose(
        figure.data[1].y, PENGUINS.groupby("species")["body_mass_g"].median()
    )


def test_axis_data_keeps_class_order_and_reads_periods_as_dates():
    sizes = pd.Series(pd.Categorical([*"LSM"], categories=[*"SML"], ordered=True))
    assert AxisData.from_series(sizes).labels == [*"SML"]
    months = AxisData.from_series(pd.Series(pd.period_range("2020-01", periods=2, freq="M")))
    assert months.positions.astype("datetime64[D]").astype(str).tolist() == [
        "2020-01-01",
        "2020-02-01",
    ]


@pytest.mark.parametrize("covariates", [[], ["island"]])
def test_report_holds_the_selection_and_its_joint_fit(covariates):
    body = render_report(PENGUINS, "body_mass_g", covariates=covariates)
    selection = tcore.select_columns(PENGUINS, "body_mass_g", include=covariates)
    fit = tcore.maximal_correlation(PENGUINS[selection.selected_columns], PENGUINS["body_mass_g"])
    assert selection.describe() in body
    assert f"correlate {fit.cv_correlation:.2f}" in body.partition("Their joint fit")[2][:120]


def test_report_of_a_table_too_short_for_selection_and_ace():
    body = render_report(PENGUINS[:8], "body_mass_g")
    assert "No selection was made." in body
    assert "ACE was not fitted." in body
