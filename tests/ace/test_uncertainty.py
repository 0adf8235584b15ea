"""Bands, importances, suggested forms, and rows that are not independent."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from tcore import load_dataset, maximal_correlation, simulate
from tcore.ace import ALGORITHMS
from tcore.ace._bands import _cached_fitters


def compute_coverage(band, x, expected):
    low, high = (np.interp(x, band["x"], band[bound]) for bound in ("low", "high"))
    return np.mean((low <= expected) & (expected <= high))


def draw_autoregression(n, rng, coefficient=0.9):
    return lfilter([1], [1, -coefficient], rng.normal(size=n + 50))[50:]


@pytest.mark.slow
def test_band_coverage_for_known_transformations():
    rng, coverages = np.random.default_rng(0), []
    for seed in range(60):
        z = rng.normal(size=400)
        x, log_y = np.sinh(z), z + rng.normal(size=400)
        bands = maximal_correlation(x, np.exp(log_y / 2), rng=seed).compute_bands()
        g, f = (bands[bands["function"] == function] for function in "gf")
        # z and log y are jointly normal, so they are the optimal transformations.
        g_coverage = compute_coverage(g, np.exp(log_y / 2), log_y / 2**0.5)
        coverages.append([g_coverage, compute_coverage(f, x, z / 2**0.5)])
    assert np.mean(coverages, axis=0) == pytest.approx(0.95, abs=0.03)


def test_cached_jackknife_gives_same_bands_and_is_released_with_result():
    x, y = np.random.default_rng(0).normal(size=(2, 100))
    result, expected = maximal_correlation(x, x + y), maximal_correlation(x, x + y, kappa=0.5)
    for kappa in (0.1, 0.2):
        result.at(kappa).compute_bands()
    assert result._context.jackknife in _cached_fitters
    assert result.at(0.5).compute_bands().equals(expected.compute_bands())
    cached_fitter = weakref.ref(_cached_fitters[result._context.jackknife][0])
    del result
    gc.collect()
    assert cached_fitter() is None


def test_bands_are_wider_for_grouped_rows():
    rng = np.random.default_rng(0)
    groups = np.arange(40).repeat(25)
    x = rng.normal(size=40)[groups]
    y = x + rng.normal(size=40)[groups] + 0.3 * rng.normal(size=1_000)
    options = {"kappa": 1, "constraints": {"x": "linear"}}
    bands = [
        maximal_correlation(x, y, groups=each, **options).compute_bands() for each in (None, groups)
    ]
    independent, grouped = ((each["high"] - each["low"]).mean() for each in bands)
    assert grouped / independent == pytest.approx(5, rel=0.3)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_bands_surround_curves(algorithm):
    frame = load_dataset("penguins").frame
    x = frame[["species", "flipper_length_mm", "sex"]]
    result = maximal_correlation(
        x, frame["body_mass_g"], algorithm=algorithm, interactions=[("species", "sex")]
    )
    bands, narrow = result.compute_bands(), result.compute_bands(0.5)
    assert list(bands) == ["term", "x", "estimate", "low", "high", "function", "x2"]
    assert list(bands["term"].unique()) == ["body_mass_g", *x, "species × sex"]
    assert ((bands["low"] < narrow["low"]) & (narrow["low"] < bands["estimate"])).all()
    species = bands[bands["term"] == "species"]
    assert list(species["x"]) == ["Adelie", "Chinstrap", "Gentoo"]
    assert list(species["estimate"]) == list(result.curves().predictors[0].outputs)


def test_importances_match_variance_fractions():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5_000, 3))
    result = maximal_correlation(x, x[:, 1] + 2 * x[:, 2] + rng.normal(size=5_000))
    importances = result.compute_importances()
    assert list(importances["term"]) == ["x3", "x2", "x1"]
    assert importances["importance"].to_numpy() == pytest.approx([4 / 6, 1 / 6, 0], abs=0.02)
    assert list(importances["low"] > 0) == [True, True, False]


@pytest.mark.slow
def test_importance_interval_coverage():
    rng, covered = np.random.default_rng(0), []
    for seed in range(100):
        x = rng.normal(size=(300, 2))
        y = x.sum(axis=1) + rng.normal(size=300)
        table = maximal_correlation(x, y, kappa=1, rng=seed).compute_importances()
        covered += list((table["low"] <= 1 / 3) & (table["high"] >= 1 / 3))
    assert np.mean(covered) > 0.92


def test_irrelevant_predictors_shrink_to_flat():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (1_000, 9))
    result = maximal_correlation(x, np.sin(3 * x[:, 0]) + 0.5 * rng.normal(size=1_000))
    deviations = result.f(x).std(axis=0)[1:]
    assert np.median(deviations) < 0.005
    assert deviations.max() < 0.06


@pytest.mark.parametrize("kappa", [0.5, 1])
def test_f_is_smooth_where_threshold_model_is_flat(kappa):
    x, y = simulate("threshold", n=2_000)
    (curve,) = maximal_correlation(x, y, kappa=kappa).curves().predictors
    assert np.abs(np.diff(curve.outputs[curve.inputs < 1])).sum() < 0.6


def test_suggest_forms_names_generating_transformations():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.uniform(0.1, 4, (5_000, 4)), columns=list("abcd"))
    signal = x["a"] + 2 * np.log(x["b"]) + np.sin(3 * x["c"]) + 0.2 * rng.normal(size=5_000)
    forms = maximal_correlation(x, np.exp(signal / 4).rename("y")).suggest_forms()
    expected = {"y": "log(y)", "a": "a straight line", "b": "log(b)", "d": "a constant"}
    assert dict(zip(forms["term"], forms["form"], strict=True)) == expected
    assert forms["description"][0].startswith("g(y) is close to log(y) (R² = ")


def test_group_level_noise_is_not_fitted():
    rng, groups = np.random.default_rng(0), np.arange(18).repeat(10)
    results = []
    for _ in range(20):
        x, y = rng.normal(size=18)[groups], rng.normal(size=18)[groups] + rng.normal(size=180)
        results.append([maximal_correlation(x, y, groups=each) for each in (None, groups)])
    naive, grouped = zip(*results, strict=True)
    assert np.mean([result.cv_correlation for result in naive]) > 0.5
    assert abs(np.mean([result.cv_correlation for result in grouped])) < 0.15
    assert np.mean([result.sample_correlation for result in grouped]) < 0.4


@pytest.mark.slow
@pytest.mark.parametrize("structure", ["groups", "time"])
def test_pvalue_level_with_dependent_rows(structure):
    rng, pvalues = np.random.default_rng(0), []
    labels = np.arange(200) // (10 if structure == "groups" else 1)
    for seed in range(200):
        if structure == "groups":
            x, y = rng.normal(size=(2, 20))[:, labels] + 0.5 * rng.normal(size=(2, 200))
        else:
            x, y = draw_autoregression(200, rng), draw_autoregression(200, rng)
        result = maximal_correlation(x, y, rng=seed, **{structure: labels})
        pvalues.append(result.permutation_pvalue(99, 6))
    assert np.mean(np.array(pvalues) <= 0.05) <= 0.08


def test_time_series_result_ignores_row_order():
    rng = np.random.default_rng(0)
    x, noise = draw_autoregression(300, rng), draw_autoregression(300, rng)
    time, order = np.arange(300), rng.permutation(300)
    result = maximal_correlation(x, x + noise, time=time)
    shuffled = maximal_correlation(x[order], (x + noise)[order], time=time[order])
    assert result.to_dict() == shuffled.to_dict()
    assert result.pvalue < 0.01
    assert "time series" in result.notes[0]
