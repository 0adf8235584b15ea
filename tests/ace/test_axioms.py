"""The modified Rényi axioms (Domanovitz and Erez, section III), as far as a sample shows them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcore import maximal_correlation, simulate

N = 20_000


@given(
    st.lists(st.tuples(st.floats(-1e6, 1e6), st.integers(-3, 3)), min_size=8, max_size=60),
    st.none() | st.floats(0, 1),
    st.booleans(),
)
def test_axioms_a_c_unit_interval(rows, kappa, swap):
    x, y = np.array([(0, 0), (1, 1), *rows]).T[:: -1 if swap else 1]
    result = maximal_correlation(x, y, kappa=kappa)
    assert 0 <= result.correlation <= 1
    assert 0 <= result.sample_correlation <= 1
    assert -1 <= result.cv_correlation <= 1
    assert 0 < result.permutation_pvalue(19) <= 1


def test_axiom_b_asymmetry():
    x = np.random.default_rng(0).uniform(-1, 1, N)
    assert maximal_correlation(x, x**2).correlation > 0.999
    assert maximal_correlation(x**2, x).correlation < 0.7


def test_axiom_d_zero_under_independence():
    result = maximal_correlation(*simulate("independence", n=N))
    assert result.correlation < 0.05
    assert abs(result.cv_correlation) < 0.03


def test_axiom_d_positive_under_dependence():
    result = maximal_correlation(*simulate("disc", n=N), kappa=0.5)
    assert result.cv_correlation > 0.08
    assert result.pvalue == 0.001
    assert abs(result.at(1).cv_correlation) < 0.03


@pytest.mark.parametrize("function", [np.exp, np.abs, lambda x: np.sin(4 * x)])
@pytest.mark.parametrize("kappa", [0.1, 0.9])
def test_axiom_e_one_for_function(function, kappa):
    x = np.random.default_rng(0).uniform(-2, 2, N)
    assert maximal_correlation(x, function(x), kappa=kappa).correlation > 0.999


@pytest.mark.parametrize(("model", "weaker_kappa"), [("shared_bit", None), ("threshold", 0)])
def test_axiom_e_below_one_for_partial_dependence(model, weaker_kappa):
    result = maximal_correlation(*simulate(model, n=N), kappa=0.3)
    assert result.correlation < 0.8
    assert result.at(weaker_kappa).correlation > 0.995


@pytest.mark.parametrize("bijection", [np.exp, np.negative, np.cbrt, lambda x: 1 / (x - 20)])
def test_axiom_f_bijection_invariance(bijection):
    x, y = simulate("log_noise", n=N)
    expected = maximal_correlation(x, y).correlation
    assert maximal_correlation(bijection(x), y).correlation == pytest.approx(expected, abs=0.003)


def test_axiom_f_relabeling_invariance():
    x, y = simulate("shared_bit", n=2_000)
    labels = np.random.default_rng(0).permutation(list("abcdefghijklmnop"))[x.astype(int)]
    expected = maximal_correlation(x.astype(str), y).correlation
    assert maximal_correlation(labels, y).correlation == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("rho", [-0.9, 0.3, 0.6])
def test_axiom_g_pearson_for_normal_data(rho):
    x, y = simulate("normal", n=N, rho=rho)
    pearson = abs(np.corrcoef(x, y)[0, 1])
    path = maximal_correlation(x, y).path([0, 0.1, 0.5, 1])
    assert path["correlation"].to_numpy() == pytest.approx(pearson, abs=0.003)
