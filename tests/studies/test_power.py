import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tcore import power_curve, simulate, trace_correlation
from tcore.measures import MEASURES, resolve_measures
from tcore.models import create_formula_model, simulate_columns
from tcore.studies.power import analytic_power, power_batches
from tcore.utils import InputError


def assert_matches_published(power, percentages, reps):
    """Allow 3.5 standard errors against a published power from 1,000 replications."""
    published = np.array(percentages) / 100
    stderr = np.sqrt(published * (1 - published) * (1 / reps + 1 / 1000))
    assert (np.abs(power - published) <= 3.5 * stderr).all()


def simulate_pilot(model, n, **options):
    return simulate(model, n=n, **options)[::-1]


@pytest.mark.slow
def test_power_against_table_1():
    curve = power_curve("quadratic", vary={"m": [1, 2, 5]}, slices=16, reps=600, method="normal")
    assert list(curve.columns) == ["m", "measure", "kernel", "power", "low", "high", "reps"]
    assert_matches_published(curve["power"], [19.0, 42.8, 94.7], 600)


@pytest.mark.slow
def test_power_against_table_3():
    measures = ["tc", "dcor", "hsic", "hhg", "ecd", "eccfic"]
    curve = power_curve(
        "matrix_classes", vary={"q": [1]}, classes=8, reps=250, measures=measures, method="normal"
    )
    assert_matches_published(curve["power"], [85.7, 12.3, 34.3, 21.7, 11.1, 33.8], 250)


def test_pearson_power_against_fisher_z():
    curve = power_curve("normal", vary={"n": [30, 90]}, rho=0.3, measures=["pearson"], reps=1000)
    expected = stats.norm.cdf(np.arctanh(0.3) * np.sqrt(curve["n"] - 3) - 1.96)
    np.testing.assert_allclose(curve["power"], expected, atol=0.05)


@pytest.mark.slow
def test_every_measure_holds_its_level_with_early_stopping():
    measures = resolve_measures(None)
    curve = power_curve(
        "independence", {"n": [30]}, measures=measures, reps=500, alpha=0.1, n_resamples=99
    )
    assert curve["power"].between(*np.divide(stats.binom.interval(0.999, 500, 0.1), 500)).all()


@pytest.mark.slow
def test_default_test_holds_its_level_on_a_rare_binary_target():
    def draw_rare_binary(n, rng):
        return rng.normal(size=n), (np.arange(n) < 2).astype(float)

    default, moments = (
        power_curve(draw_rare_binary, {"n": [60]}, **options)["power"][0]
        for options in ({}, {"method": "moments"})
    )
    assert default <= 0.06 < 0.08 < moments


@pytest.mark.slow
@pytest.mark.parametrize("model", ["autoregressive", "grouped"])
def test_tests_are_given_the_time_or_groups_of_a_model(model):
    def draw_without_structure(n, rng):
        return simulate(model, n=n, rng=rng)

    options = {"n": 200, "reps": 150, "measures": ["tc", "pearson"]}
    null, alternative = np.split(
        power_curve(model, {"effect": [0, 1]}, **options)["power"].array, 2
    )
    assert max(null) < 0.1
    assert min(alternative) > 0.7
    assert power_curve(draw_without_structure, {"n": [200]}, **options)["power"].min() > 0.15


@pytest.mark.parametrize("method", ["moments", "normal", "permutation", "auto"])
def test_gaussian_kernel_has_more_power_on_the_circle(method):
    options = {"n": 100, "slices": 8, "reps": 60, "method": method}
    curve = power_curve("circle", {"delta": [0.5]}, kernels=["linear", "gaussian"], **options)
    assert list(curve["kernel"]) == ["linear", "gaussian"]
    assert curve["power"][1] > curve["power"][0]


def test_result_does_not_depend_on_workers_or_other_measures():
    def run(measures=("tc", "dcor", "xi"), **options):
        return power_curve("sine", {"noise": [1, 2]}, n=40, reps=40, measures=measures, **options)

    def map_pickled(function, tasks):
        return map(pickle.loads(pickle.dumps(function)), tasks)

    expected = run(workers=1)
    assert not expected.equals(run(rng=1))
    pd.testing.assert_frame_equal(run(workers=3), expected)
    pd.testing.assert_frame_equal(run(workers=map_pickled), expected)
    assert list(run(["xi"])["power"]) == list(expected.query("measure == 'xi'")["power"])


def test_each_batch_equals_a_shorter_study():
    options = {"vary": {"slices": [2, 4, 8]}, "n": 40, "noise": 1.5}
    frames = power_batches("line", reps=1000, workers=1, **options)
    for expected_reps in (1, 3, 7):
        expected = power_curve("line", reps=expected_reps, **options)
        pd.testing.assert_frame_equal(next(frames), expected)


def test_functions_as_model_and_measures():
    def draw_line(n, rng, slope=1.0):
        x = rng.normal(size=n)
        return x, slope * x + rng.normal(size=n)

    measures = [lambda x, y: np.cov(x, y)[0, 1], lambda x, y: -np.cov(x, y)[0, 1]]
    curve = power_curve(draw_line, {"slope": [-3, 3]}, n=20, reps=10, measures=measures)
    assert list(curve["power"]) == [0, 1, 1, 0]
    assert curve["measure"].nunique() == 2


def test_measure_instance_keeps_its_options():
    options = {"vary": {"n": [40]}, "noise": 0.5, "reps": 50}
    measure = MEASURES["tc"].with_options(slices=3, kernel="gaussian")
    pd.testing.assert_frame_equal(
        power_curve("ring", measures=[measure], **options),
        power_curve("ring", slices=3, kernel="gaussian", **options),
    )


def test_two_settings_give_the_product_of_single_curves():
    grid = power_curve("line", {"noise": [1, 2], "n": [20, 40, 60]}, reps=30)
    assert list(grid.columns[:2]) == ["noise", "n"]
    single = power_curve("line", {"n": [20, 40, 60]}, noise=2, reps=30)
    assert list(grid.query("noise == 2")["power"]) == list(single["power"])


def test_undefined_samples_do_not_reject():
    curve = power_curve("matrix_classes", {"n": [8]}, classes=26, reps=50, measures=["tc", "ecd"])
    assert (curve["power"] < 0.2).all()


def test_notes_report_reduced_slices_and_missing_rows():
    curve = power_curve("quadratic", {"n": [10, 64]}, reps=2)
    assert "5 slices, not 16" in " ".join(curve.attrs["notes"])
    curve = power_curve(create_formula_model("log(x)"), {"n": [100]}, reps=2)
    assert "of 100 rows with a missing" in curve.attrs["notes"][0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "n", "measure"),
    [("checkerboard", 70, "tc"), ("faint_trend", 100, "tc"), ("faint_trend", 50, "dcor")],
)
def test_large_pilot_gives_the_power_of_the_model(model, n, measure):
    options = {"vary": {"n": [n]}, "measures": [measure], "reps": 1500}
    expected = power_curve(model, **options)["power"][0]
    row = power_curve(simulate_pilot(model, 40_000), **options).iloc[0]
    assert row["power"] == pytest.approx(expected, abs=0.05)
    assert row["low"] < expected < row["high"]


def test_pilot_power_is_continuous_where_the_formula_takes_over():
    sizes = [40, 50, 60, 70, 80, 90, 99, 100, 101, 120]
    curve = power_curve(simulate_pilot("faint_trend", 200), {"n": sizes}, slices=4, reps=200)
    assert list(curve["reps"]) == [200] * 7 + [0] * 3
    assert np.ptp(curve["power"][6:9]) < 0.02


def test_default_reps_are_shared_between_the_points_of_a_pilot():
    pilot = simulate_pilot("line", 200)
    grids = [{"n": [20]}, {"n": range(10, 50)}]
    totals = [next(power_batches(pilot, vary, workers=1)).attrs["total_reps"] for vary in grids]
    assert totals == [1000, 250]


def test_pilot_power_does_not_depend_on_row_order():
    x, y, time = simulate_columns("autoregressive", n=120, effect=0.7).values()
    order = np.random.default_rng(0).permutation(120)
    options = {"vary": {"n": [40]}, "reps": 20, "measures": ["tc", "pearson"]}
    pd.testing.assert_frame_equal(
        power_curve((y[order], x[order]), time=time[order], **options),
        power_curve((y, x), time=time, **options),
    )


@pytest.mark.slow
@pytest.mark.parametrize("model", ["autoregressive", "grouped"])
def test_pilot_subsamples_keep_time_and_groups(model):
    options = {"vary": {"n": [150]}, "measures": ["pearson"], "reps": 500}
    columns = simulate_columns(model, n=20_000, effect=0.4)
    curve = power_curve((columns.pop("y"), columns.pop("x")), **columns, **options)
    expected = power_curve(model, effect=0.4, **options)["power"][0]
    assert curve["power"][0] == pytest.approx(expected, abs=0.12)


def test_power_is_missing_beyond_half_the_pilot_without_a_formula():
    pilot = simulate_pilot("line", 60)
    curve = power_curve(pilot, {"n": [30, 31]}, measures=["tc", "xi"], reps=10)
    assert list(curve["power"].isna()) == [False, False, False, True]
    assert "Some powers are missing" in curve.attrs["notes"][-1]


def test_band_of_an_unrelated_pilot_starts_at_the_level():
    lower_edges = [
        power_curve(simulate_pilot("independence", 300, rng=seed), {"n": [200, 5_000, 10**6]})[
            "low"
        ]
        for seed in range(40)
    ]
    # T's 95% interval lies above 0 in about 2.5% of pilots.
    assert (np.max(lower_edges, axis=1) > 0.0501).sum() <= 3


@pytest.mark.slow
@pytest.mark.parametrize(("n", "slices"), [(128, 16), (256, 2), (400, None)])
def test_formula_against_simulated_default_test(n, slices):
    def draw_weak_line(n, rng):
        x = rng.uniform(-1, 1, n)
        return x, 0.3 * x + rng.normal(size=n)

    formula = analytic_power(simulate_pilot(draw_weak_line, 400_000), {"n": [n]}, slices=slices)
    simulated = power_curve(draw_weak_line, {"n": [n]}, slices=slices, reps=1500)
    assert formula["corrected"][0] == pytest.approx(simulated["power"][0], abs=0.05)


@pytest.mark.slow
def test_corrected_formula_matches_table_1_and_printed_formula_does_not():
    curve = analytic_power("quadratic", {"m": [1, 2, 5]}, slices=16, method="normal")
    np.testing.assert_allclose(curve["corrected"], [0.19, 0.428, 0.947], atol=0.1)
    assert curve["paper"][0] < 0.05


def test_printed_formula_against_trace_result():
    pilot = simulate_pilot("line", 5000, noise=0.7)
    result = trace_correlation(*pilot, slices=4)
    null_std = result.statistic / result.normalized * np.sqrt(5000 * 4996 / (30 * 26))
    margin = result.statistic - stats.norm.isf(0.05) * null_std
    expected = stats.norm.cdf(margin / (result.stderr * np.sqrt(5000 / 30)))
    assert analytic_power(pilot, {"n": [30]}, slices=4)["paper"][0] == pytest.approx(
        expected, abs=0.01
    )


def test_n_for_80_is_the_first_size_with_80_percent_power():
    pilot = simulate_pilot("faint_trend", 2000)
    n = int(analytic_power(pilot, {"n": [100]}, slices=8)["n_for_80"][0])
    below, at = analytic_power(pilot, {"n": [n - 1, n]}, slices=8)["corrected"]
    assert below < 0.8 <= at
    assert analytic_power("independence", {"n": [100]})["n_for_80"].isna().all()


def test_formula_uses_the_classes_as_slices():
    y, x = simulate_pilot("faint_trend", 500)
    frame = analytic_power((y, np.where(x > 0, "a", "b")), {"slices": [2, 16]}, n=100)
    assert frame["corrected"].nunique() == 1


def test_formula_rejects_dependent_rows():
    with pytest.raises(InputError, match="needs independent rows"):
        analytic_power("grouped", {"n": [100]})


PILOT = (np.arange(20), np.arange(20) % 7)


@pytest.mark.parametrize(
    ("source", "vary", "options", "message"),
    [
        ("line", {}, {}, "vary must map one or two settings"),
        ("line", {"n": 50}, {}, "vary must map one or two settings"),
        ("line", {"n": []}, {}, "from 1 to 200 points"),
        ("line", {"n": range(8, 10**9)}, {}, "from 1 to 200 points"),
        ("line", {"m": [1]}, {}, "no parameter 'm'"),
        ("line", {"n": [20]}, {"rep": 2}, "Did you mean 'reps'"),
        ("line", {"noise": [0, 9]}, {}, "noise must be a number from 0 to 2"),
        ("line", {"n": [2000]}, {"measures": ["hhg"]}, "HHG takes at most 1,000 rows"),
        ("line", {"n": [8]}, {"measures": ["ace"]}, "at least 10"),
        ("line", {"n": [20]}, {"measures": "dcor"}, "measures must be a list"),
        ("line", {"n": [20]}, {"n_resamples": 5}, "Use n_resamples >= 19"),
        ("line", {"n": [20]}, {"method": "exact"}, "method must be one of"),
        ("line", {"n": [20]}, {"reps": 0}, "reps must be"),
        ("line", {"n": [20]}, {"time": range(20)}, "apply to data only"),
        ("quadratic", {"m": [1]}, {"measures": ["pearson"]}, "needs one numeric column"),
        (PILOT, {"noise": [1]}, {}, "only n and slices can vary"),
        (PILOT, {"n": [50]}, {"measures": ["dcor"]}, "only trace correlation has a formula"),
    ],
)
def test_input_validation_precedes_the_first_batch(source, vary, options, message):
    with pytest.raises(InputError, match=message):
        power_batches(source, vary, **options)
