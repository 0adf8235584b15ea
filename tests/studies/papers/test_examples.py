"""Each example of Domanovitz and Erez supports the conclusion that is shown with it."""

from functools import cache

import numpy as np
import pytest

from tcore.studies.papers import EXAMPLES


@cache
def fit_example(name):
    return list(EXAMPLES[name].fit_methods(0).values())


def fit_figure(number):
    return fit_example(f"ace-figure{number}")[0]


def compute_f_ranges(fit):
    return [np.ptp(curve.outputs) for curve in fit.curves().predictors]


def compute_g_slopes(fit):
    curve = fit.curves().target
    return np.diff(curve.outputs) / np.diff(curve.inputs)


@pytest.mark.parametrize(
    ("number", "model", "kappa"),
    [
        (1, "ex1_X1", "unconstrained"),
        (2, "ex1_X2", "unconstrained"),
        (3, "ex1_both", "unconstrained"),
        (4, "ex1_both", "0"),
        (5, "ex2a_disc", "1"),
        (6, "ex2a_disc", "0"),
        (7, "ex2b", "1"),
        (9, "ex3", "0"),
    ],
)
def test_correlation_matches_population_value(ace_population, number, model, kappa):
    assert fit_figure(number).correlation == pytest.approx(ace_population[model][kappa], abs=0.04)


def test_shared_bit_has_maximal_correlation_one(ace_population):
    free, constrained = fit_example("shared-bit")

    assert free.correlation > 0.99
    assert constrained.correlation == pytest.approx(ace_population["lsb_N3"]["0.1"], abs=0.03)


def test_only_monotone_g_uses_noisy_copy():
    free, constrained = fit_example("shared-bit-noisy")

    bit_range, copy_range = compute_f_ranges(free)
    assert copy_range < 0.1 * bit_range
    bit_range, copy_range = compute_f_ranges(constrained)
    assert bit_range < 0.2 * copy_range


def test_sawtooth_masks_cubic_unless_g_is_monotone():
    assert np.mean(compute_g_slopes(fit_figure(1)) < 0) > 0.1
    cubic_g = fit_figure(2).curves().target
    assert np.corrcoef(cubic_g.inputs, cubic_g.outputs)[0, 1] > 0.8
    sawtooth_range, cubic_range = compute_f_ranges(fit_figure(3))
    assert cubic_range < 0.2 * sawtooth_range
    sawtooth_range, cubic_range = compute_f_ranges(fit_figure(4))
    assert sawtooth_range < 0.2 * cubic_range


def test_monotone_g_exceeds_correlation_ratio_on_logarithm():
    assert fit_figure(8).correlation > fit_figure(7).correlation + 0.1


def test_regularization_removes_zero_slopes_and_lowers_correlation():
    assert np.mean(compute_g_slopes(fit_figure(9)) < 1e-3) > 0.5
    assert compute_g_slopes(fit_figure(10)).min() > 0.01
    assert fit_figure(10).correlation < 0.95
