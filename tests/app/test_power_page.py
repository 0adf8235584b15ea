import pytest

import tcore
from tcore.measures import resolve_measures

PENGUINS = {"source": "penguins", "target": "bill_length_mm", "predictors": "bill_depth_mm"}


@pytest.mark.slow
def test_curve_matches_the_library_with_both_formulas(open_page):
    app = open_page("power", reps=100)
    data = app.charts["power"].data
    curve = tcore.power_curve("quadratic", {"m": list(data["m"])}, n=256, slices=16, reps=100)
    assert list(data["power"]) == list(curve["power"])
    names = [trace.name for trace in app.figures[0].data if trace.name]
    assert names == ["Trace correlation", "Corrected formula", "Paper's formula"]
    assert "HHG" in app.multiselect(key="measures").options
    assert "Pearson" not in app.multiselect(key="measures").options


@pytest.mark.slow
def test_every_measure_has_a_curve_and_a_sample_size(open_page):
    measures = resolve_measures(None)
    app = open_page("power", source="line", n=32, measures=[m.name for m in measures], reps=100)
    titles = [measure.title for measure in measures]
    assert set(titles) <= {trace.name for trace in app.figures[0].data}
    sizes = app.dataframe[0].value.set_index("Measure")["n for 80% power"]
    assert list(sizes.index) == titles
    assert sizes["Chatterjee's ξ"] == str(tcore.find_sample_size("line", "xi", reps=100).n)


@pytest.mark.parametrize(("slices", "expected_slices"), [(7, None), (4, 4)])
@pytest.mark.slow
def test_default_h_grows_with_n(open_page, slices, expected_slices):
    app = open_page("power", source="sideways", n=50, slices=slices, vary="n", reps=100)
    expected = tcore.find_sample_size("sideways", slices=expected_slices, reps=100)
    assert app.metrics["n for 80% power"] == str(expected.n)


@pytest.mark.slow
def test_second_setting_gives_a_heat_map(open_page):
    app = open_page("power", source="line", n=32, measures="pearson", vary2="n", reps=100)
    assert [trace.type for trace in app.figures[0].data] == ["heatmap", "contour"]
    rows = app.charts["power-map"].data.query("n == 32 and noise == 0.15")
    assert app.metrics["Simulated power"] == f"{rows['power'].item():.0%}"


@pytest.mark.slow
def test_data_are_the_pilot_for_every_measure(open_page):
    app = open_page("power", **PENGUINS, measures=["pearson", "tc"], reps=100)
    frame = tcore.load_dataset("penguins").frame
    pilot = frame["bill_length_mm"], frame["bill_depth_mm"]
    expected = tcore.find_sample_size(pilot, "pearson", reps=100)
    assert app.metrics["n for 80% power"] == str(expected.n)
    assert "Simulated power" not in app.metrics


def test_no_sample_size_without_dependence(open_page):
    app = open_page("power", source="datasaurus_away", reps=100)
    assert app.metrics["n for 80% power"] == "unknown"


@pytest.mark.slow
def test_curve_over_h_uses_subsamples_where_data_have_no_formula(open_page):
    app = open_page("power", **PENGUINS, measures="ecd", vary="slices", reps=100)
    assert app.charts["power"].data["power"].notna().all()
    assert "samples of 171 rows" in app.page_text
