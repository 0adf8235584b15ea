import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from tcore import InputError, load_dataset, maximal_correlation, simulate
from tcore.ace import ALGORITHMS
from tcore.ace._curves import GRID_SIZE

PREDICTORS = ["flipper_length_mm", "species", "bill_depth_mm"]


@pytest.fixture(scope="module")
def penguins():
    return load_dataset("penguins").frame


@pytest.fixture(scope="module")
def mass_result(penguins):
    return maximal_correlation(penguins[PREDICTORS], penguins["body_mass_g"])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_transformations_are_standardized(algorithm):
    x, y = simulate("masking", n=500)
    result = maximal_correlation(x, y, algorithm=algorithm)
    f, g = result.f(x), result.g(y)
    assert (f.shape, g.shape) == ((500, 2), (500,))
    assert [*f.mean(axis=0), g.mean(), g.var()] == pytest.approx([0, 0, 0, 1], abs=1e-9)
    assert np.corrcoef(f.sum(axis=1), g)[0, 1] == pytest.approx(result.sample_correlation)
    assert result.sample_correlation == pytest.approx(result.correlation, abs=0.01)


@pytest.mark.parametrize("kappa", [0, 0.1, 0.5, 1])
@pytest.mark.parametrize("model", ["threshold", "ring", "independence"])
def test_g_slopes_obey_kappa(model, kappa):
    x, y = simulate(model, n=1_000)
    grid = np.linspace(y.min(), y.max(), 2_000)
    result = maximal_correlation(x, y, kappa=kappa)
    slopes = np.diff(result.g(grid))
    assert slopes.min() >= (kappa**2 - 1e-9) * slopes.max()
    assert result.realised_kappa >= kappa - 1e-9


@pytest.mark.parametrize("model", ["masking", "disc", "spiral", "independence"])
def test_path_matches_at_and_refit(model):
    x, y = simulate(model, n=400)
    result, kappas = maximal_correlation(x, y), np.linspace(0, 1, 21)
    path = result.path(kappas)["correlation"].to_numpy()
    assert (np.diff([result.at(None).correlation + 1e-9, *path]) <= 0).all()
    assert path == pytest.approx([result.at(kappa).correlation for kappa in kappas], abs=1e-7)
    assert result.at(0.5).cv_correlation == maximal_correlation(x, y, kappa=0.5).cv_correlation
    assert list(result.path([1, 0, 1])["kappa"]) == [1, 0, 1]


def test_known_transformations_are_recovered():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (2_000, 2))
    parts = np.column_stack([np.sin(3 * x[:, 0]), x[:, 1] ** 2])
    y = np.exp(parts.sum(axis=1) + 0.2 * rng.normal(size=2_000))
    result = maximal_correlation(x, y)
    for actual, expected_value in zip(
        [*result.f(x).T, result.g(y)], [*parts.T, np.log(y)], strict=True
    ):
        assert np.corrcoef(actual, expected_value)[0, 1] > 0.99
    assert np.median(np.abs(np.log(result.predict(x)) - parts.sum(axis=1))) < 0.04


def test_curves_match_transformations_on_shared_grid(mass_result):
    first = mass_result.curves()
    for result in (
        mass_result.at(None),
        mass_result.at(1),
        mass_result.at(0.2, algorithm="regularized"),
    ):
        curves = result.curves()
        assert np.array_equal(curves.target.inputs, first.target.inputs)
        assert len(curves.target.inputs) <= GRID_SIZE
        assert curves.target.outputs == pytest.approx(result.g(curves.target.inputs))
        assert curves.target.outputs[-1] > curves.target.outputs[0]
        rows = pd.DataFrame({curve.name: curve.inputs[:3] for curve in curves.predictors})
        expected = np.column_stack([curve.outputs[:3] for curve in curves.predictors])
        assert result.f(rows).to_numpy() == pytest.approx(expected)
    assert [curve.categorical for curve in first.predictors] == [False, True, False]
    assert list(first.predictors[1].inputs) == ["Adelie", "Chinstrap", "Gentoo"]


def test_curves_omit_points_in_data_gaps():
    (f,) = maximal_correlation(*simulate("threshold", n=5_000)).curves().predictors
    assert not ((f.inputs > 1) & (f.inputs < 9)).any()
    assert f.outputs.min() > -1


def test_f_recovers_high_frequency_sine():
    x, y = simulate("fast_sine", n=300, noise=0.2)
    f = maximal_correlation(x, y).f(x)[:, 0]
    assert np.corrcoef(f, np.sin(6 * np.pi * x))[0, 1] > 0.98


def test_free_ace_finds_exact_rough_fit():
    x, y = simulate("shared_bit", n=5_000, noisy_copy=True)
    assert maximal_correlation(x, y, kappa=None).cv_correlation > 0.9999


def test_new_data_is_matched_by_name_and_label(mass_result, penguins):
    expected = mass_result.predict(penguins[PREDICTORS])
    assert np.array_equal(mass_result.predict(penguins), expected, equal_nan=True)
    last = penguins[PREDICTORS[::-1]].tail(5).astype({"species": str})
    assert np.array_equal(mass_result.predict(last), expected[-5:])
    assert mass_result.predict(penguins.head(0)).shape == (0,)


def test_mismatched_columns_raise_input_error(mass_result, penguins):
    with pytest.raises(InputError, match=r"needs flipper_length_mm, species and bill_depth_mm"):
        mass_result.f(penguins[PREDICTORS[:2]])
    with pytest.raises(InputError, match="needs flipper_length_mm"):
        mass_result.f(penguins[["bill_length_mm", "species", "bill_depth_mm"]])
    with pytest.raises(InputError, match="fitted as numbers"):
        mass_result.g(["heavy", "light"])


def test_f_extrapolation_and_unseen_class(mass_result):
    f = mass_result.f(
        pd.DataFrame(dict(zip(PREDICTORS, [[231, 1e9], ["Emperor"] * 2, [0, 13.1]], strict=True)))
    )
    assert list(f) == PREDICTORS
    assert f.loc[0].to_numpy() == pytest.approx(f.loc[1].to_numpy())
    assert f.loc[0, "species"] == 0


def test_f_accepts_integers_for_integer_classes():
    x = np.arange(90) % 3 * 10
    result = maximal_correlation(pd.Categorical(x), (x == 10) + np.linspace(0, 0.1, 90))
    assert np.array_equal(result.f([20, 10, 0]), result.f(pd.Categorical([20, 10, 0])))
    assert result.f([10]) > 1


def test_categorical_target_has_free_g_and_predicts_labels(penguins):
    result = maximal_correlation(penguins[["bill_length_mm", "bill_depth_mm"]], penguins["species"])
    assert result.kappa is result.realised_kappa is None
    assert "κ does not apply" in result.notes[-1]
    predicted = pd.Series(result.predict(penguins))
    assert predicted.isna().equals(penguins["bill_length_mm"].isna())
    assert (predicted == penguins["species"].astype(object)).mean() > 0.85
    assert result.path([0, 1])["correlation"].to_numpy() == pytest.approx(result.correlation)


def test_result_repr_and_pickle(mass_result):
    assert mass_result.direction.startswith(
        "how far body_mass_g is a function of flipper_length_mm"
    )
    assert repr(mass_result).startswith("AceResult(cv_correlation=0.9")
    assert len(repr(mass_result)) < 500
    assert pickle.loads(pickle.dumps(mass_result)).cv_correlation == mass_result.cv_correlation


def test_result_is_thread_safe():
    x, y = simulate("spiral", n=500)

    def compute_figures(result, kappa):
        result = result.at(kappa)
        return result.correlation, result.cv_correlation, result.pvalue

    kappas, shared = np.linspace(0, 1, 12), maximal_correlation(x, y)
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(compute_figures, [shared] * 12, kappas))
    assert together == [compute_figures(maximal_correlation(x, y), kappa) for kappa in kappas]
