import numpy as np
import pytest

import tcore
from tcore.studies.power import analytic_power


@pytest.mark.parametrize(("measure", "trace_count"), [("tc", 3), ("dcor", 1)])
def test_null_plot_draws_densities(measure, trace_count):
    figure = tcore.null_distribution("line", measure=measure, n=50, reps=200).plot()
    assert len(figure.data) == trace_count
    assert np.trapezoid(figure.data[0].y, figure.data[0].x) == pytest.approx(1, abs=0.02)


def test_power_plot_draws_one_curve_per_test():
    options = {"measures": ["tc", "xi"], "kernels": ["linear", "imq"], "reps": 10}
    curve = tcore.power_curve("sine", {"n": [20, 40]}, **options)
    traces = [trace for trace in tcore.plot_result(curve).data if trace.name]
    assert len({trace.name for trace in traces}) == 3
    assert list(traces[2].y) == list(curve.query("measure == 'xi'")["power"])


def test_heat_map_holds_the_powers_and_the_80_percent_contour():
    curve = tcore.power_curve("line", {"n": [40, 10, 20], "noise": [0.5, 2]}, reps=20)
    figure = tcore.plot_result(curve)
    heat_map, contour = figure.data
    assert figure.layout.xaxis.ticktext == ("10", "20", "40")
    assert heat_map.z[0][2] == curve.query("n == 40 and noise == 0.5")["power"].item()
    assert contour.contours.start == contour.contours.end == 0.8


def test_analytic_power_plot_draws_the_corrected_formula():
    formula = analytic_power("faint_trend", {"n": [50, 100]})
    assert list(tcore.plot_result(formula).data[1].y) == list(formula["corrected"])


def test_sample_size_plot_marks_the_result():
    result = tcore.find_sample_size("faint_trend", "pearson", reps=30)
    assert result.plot().layout.shapes[1].x0 == result.n
