"""The figures of comparisons, galleries and the multiscale test. Plotly validates each one."""

import numpy as np
import plotly.graph_objects as go
import pytest

from tcore import independence_test, simulate
from tcore.plotting import plot_result
from tcore.plotting.compare import build_sample_chart
from tcore.plotting.multiscale import locate_evidence_cell
from tcore.studies.compare import compare_measures
from tcore.studies.gallery import gallery_power_batches, gallery_values


@pytest.mark.parametrize("test", [True, False])
def test_plot_comparison_draws_magnitudes_and_prints_signs(test):
    x = np.arange(20.0)
    figure = plot_result(compare_measures(-x, x, measures=["pearson", lambda x, y: 0.5], test=test))
    np.testing.assert_allclose(figure.data[0].x, [1, 0.5])
    assert [each.text for each in figure.layout.annotations] == ["<b>−1.00</b>", "<b>0.50</b>"]
    assert figure.layout.yaxis.ticktext == ("Pearson", "&lt;lambda&gt;")


def test_plot_independence_result_draws_the_strength():
    result = independence_test(*simulate("ring", n=40), measure="hsic")
    assert list(plot_result(result).data[0].x) == [result.strength]


def test_sample_chart_keeps_long_axis_titles_distinct():
    prefix = "How satisfied were you, all things considered, with the "
    values = np.arange(5.0)
    layout = go.Figure(
        build_sample_chart(values, values, [], (f"{prefix}price", f"{prefix}staff")).figure
    ).layout
    assert layout.xaxis.title.text.endswith("price")
    assert layout.yaxis.title.text.endswith("staff")
    assert len(layout.yaxis.title.text) <= 42


def test_gallery_heat_maps_have_a_row_per_measure_and_a_column_per_shape():
    values = gallery_values(n=30, measures=["dcor", "hsic"])
    expected = values["strength"].to_numpy().reshape(-1, 2).T
    np.testing.assert_allclose(plot_result(values).data[0].z, expected)
    *_, power = gallery_power_batches(measures=["tc", "xi"], reps=20, workers=1)
    figure = plot_result(power)
    np.testing.assert_allclose(figure.data[0].z, power["power"].to_numpy().reshape(-1, 2).T)
    outlined = [figure.layout.xaxis.ticktext[round(box.x0)] for box in figure.layout.shapes]
    assert "Fast sine" in outlined


@pytest.mark.parametrize("is_categorical", [(False, False), (True, False), (True, True)])
def test_evidence_map_cells_match_their_components(is_categorical):
    x, y = (
        np.where(values > 0, "high", "low") if is_class else values
        for values, is_class in zip(simulate("sine", n=100), is_categorical, strict=True)
    )
    result = independence_test(x, y, measure="multiscale")
    scores = np.array(plot_result(result).data[0].z)
    assert np.isfinite(scores).sum() == len(result.evidence)
    for (row, column), score in np.ndenumerate(scores):
        position = (column + 0.5) / scores.shape[1], 1 - (row + 0.5) / scores.shape[0]
        cell = locate_evidence_cell(result, *position)
        assert cell is None if np.isnan(score) else 10**-score == pytest.approx(cell["pvalue"])
