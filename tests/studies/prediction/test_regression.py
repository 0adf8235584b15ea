from itertools import islice

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from tcore import trace_correlation
from tcore.models import TraceRegression
from tcore.studies.prediction.regression import (
    NORMAL,
    POISSON,
    fit_regression,
    fit_tuned_regression,
    iterate_regression_means,
    regression_trial,
)
from tcore.utils import InputError

FAMILIES = {"normal": NORMAL, "poisson": POISSON}


def create_low_rank_problem(family, *, seed=0, n=300, shape=(6, 5), strength=0.8):
    rng = np.random.default_rng(seed)
    coefficients = np.outer(rng.standard_normal(shape[0]), rng.standard_normal(shape[1]))
    coefficients *= strength / np.linalg.norm(coefficients)
    x = rng.standard_normal((n, *shape))
    linear = 1 + np.tensordot(x, coefficients)
    y = rng.poisson(np.exp(linear)) if family is POISSON else rng.normal(linear)
    return x, y.astype(float), coefficients


def test_orthonormal_design_gives_soft_thresholded_least_squares():
    rng = np.random.default_rng(0)
    columns = np.linalg.qr(np.c_[np.ones(200), rng.standard_normal((200, 12))])[0][:, 1:]
    x = (np.sqrt(200) * columns).reshape(200, 4, 3)
    y = rng.normal(2 + x[:, 0, 0] - 0.5 * x[:, 1, 2])
    left, singular, right = np.linalg.svd(np.tensordot(y, x, 1) / 200, full_matrices=False)

    model = fit_regression(x, y, NORMAL, penalty=0.3, initial=np.zeros((4, 3)), tolerance=1e-8)

    expected = (left * np.maximum(singular - 0.3, 0)) @ right
    np.testing.assert_allclose(model.coefficients, expected, atol=1e-8)
    assert model.intercept == pytest.approx(y.mean())


def test_vanishing_penalty_gives_poisson_maximum_likelihood():
    x, y, _ = create_low_rank_problem(POISSON, shape=(3, 2))
    design = np.c_[np.ones(len(y)), x.reshape(len(y), -1)]
    optimum = minimize(
        lambda b: np.mean(np.exp(design @ b) - y * (design @ b)), np.zeros(7), tol=1e-9
    )

    model = fit_regression(x, y, POISSON, penalty=1e-5, initial=np.zeros((3, 2)))

    np.testing.assert_allclose(
        np.r_[model.intercept, model.coefficients.ravel()], optimum.x, atol=1e-4
    )


@given(st.sampled_from(list(FAMILIES)), st.integers(0, 1000), st.floats(0.02, 5))
def test_fit_satisfies_optimality_conditions(name, seed, penalty):
    x, y, _ = create_low_rank_problem(FAMILIES[name], seed=seed)

    model = fit_regression(
        x, y, FAMILIES[name], penalty=penalty, initial=np.zeros((6, 5)), tolerance=1e-5
    )

    residuals = y - model.predict(x)
    subgradient = np.tensordot(residuals, x, 1) / len(y) / penalty
    assert residuals.mean() == pytest.approx(0, abs=1e-10)
    assert np.linalg.norm(subgradient, 2) <= 1 + 1e-4
    nuclear_norm = np.linalg.norm(model.coefficients, "nuc")
    assert np.vdot(subgradient, model.coefficients) == pytest.approx(nuclear_norm, abs=1e-4)


@pytest.mark.parametrize("name", FAMILIES)
def test_tuned_fit_recovers_low_rank_matrix_from_few_rows(name):
    x, y, coefficients = create_low_rank_problem(
        FAMILIES[name], n=350, shape=(20, 20), strength=1.2
    )

    model = fit_tuned_regression(x, y, FAMILIES[name])

    assert np.corrcoef(model.coefficients.ravel(), coefficients.ravel())[0, 1] > 0.8


def test_tuned_fit_is_near_zero_on_noise():
    x, y, _ = create_low_rank_problem(NORMAL, n=350, shape=(20, 20), strength=0)

    assert np.linalg.norm(fit_tuned_regression(x, y, NORMAL).coefficients) < 0.2


def test_trial_error_approaches_noise_with_all_signal_columns():
    trial = regression_trial(32, 0, poisson=False)

    assert 0.9 < trial.error < 1.3
    error_norm = np.linalg.norm(trial.fitted_coefficients - trial.true_coefficients)
    assert error_norm < 0.05 * np.linalg.norm(trial.true_coefficients)


def test_trial_error_is_response_std_without_signal_columns():
    trial = regression_trial(0, 0, poisson=False)

    expected = np.hypot(1, np.linalg.norm(trial.true_coefficients))
    assert trial.error == pytest.approx(expected, rel=0.08)


def test_trial_uses_one_slice_per_count_value():
    rng = np.random.default_rng(3)
    x, y = TraceRegression.random(rng, poisson=True).draw(2048, rng, m=32)
    value_count = len(np.unique(y[1024:]))

    expected = trace_correlation(x[1024:], y[1024:], slices=value_count, method="normal")

    normalized = regression_trial(32, 3, poisson=True).normalized
    assert normalized == pytest.approx(expected.normalized, abs=1e-3)


def test_means_are_independent_of_workers():
    serial, parallel = (
        list(islice(iterate_regression_means(poisson=True, reps=2, workers=workers), 3))[-1]
        for workers in (1, 2)
    )

    assert serial["m"].tolist() == [0, 2, 4]
    pd.testing.assert_frame_equal(serial, parallel)


def test_trial_input_validation():
    with pytest.raises(InputError, match="m must be an integer from 0 to 32"):
        regression_trial(33, 0, poisson=False)
