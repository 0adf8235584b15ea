import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

import tcore

NAME = "<b>a</b>"
FRAME = pd.DataFrame(
    np.random.default_rng(0).normal(size=(80, 3)).cumsum(axis=1), columns=[NAME, "z", "y"]
)
X, Y = FRAME[NAME], FRAME["y"]
RESULTS = {
    "trace": lambda: tcore.trace_correlation(Y, X),
    "ace": lambda: tcore.maximal_correlation(X, Y),
    "independence": lambda: tcore.independence_test(X, Y),
    "multiscale": lambda: tcore.independence_test(X, Y, measure="multiscale"),
    "conditional": lambda: tcore.compute_conditional_dependence(X, Y, FRAME["z"]),
    "selection": lambda: tcore.select_columns(FRAME, "y", include=[NAME]),
    "empty_selection": lambda: tcore.select_columns(FRAME, np.sin(np.arange(80) ** 2)),
    "null": lambda: tcore.null_distribution("line", n=30, reps=50),
    "sample_size": lambda: tcore.find_sample_size("line", measure="pearson"),
}
FRAMES = {
    "ranking": lambda: tcore.rank_columns(FRAME, "y"),
    "pairs": lambda: tcore.all_pairs(FRAME),
    "power": lambda: tcore.power_curve("line", vary={"n": [10, 20]}, reps=20),
    "analytic_power": lambda: tcore.studies.power.analytic_power((Y, X), vary={"n": [20, 40]}),
    "comparison": lambda: tcore.studies.compare.compare_measures(Y, X, measures=["tc", "xi"]),
    "path": lambda: RESULTS["ace"]().path([0, 1]),
    "bands": lambda: RESULTS["ace"]().compute_bands(),
    "importances": lambda: RESULTS["ace"]().compute_importances(),
}


@pytest.mark.parametrize("name", RESULTS)
def test_result_has_figure_html_and_dict(name):
    result = RESULTS[name]()
    figure, html = result.plot(), result._repr_html_()
    assert type(figure) is go.Figure
    assert figure.data
    assert "<td>" in html
    assert NAME not in html + str(figure.to_dict())
    assert result.to_dict()["notes"] == result.notes


@pytest.mark.parametrize("name", FRAMES)
def test_plot_result_draws_frames(name):
    assert tcore.plot_result(FRAMES[name]()).data


def test_plot_result_input_validation():
    for invalid in (FRAME, 3):
        with pytest.raises(tcore.InputError, match="what a tcore function returned"):
            tcore.plot_result(invalid)
    with pytest.raises(tcore.InputError, match="lacks"):
        tcore.plot_result(FRAMES["ranking"]()[["column", "tc"]])
