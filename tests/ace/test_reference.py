"""Against other packages, and against population values of the paper's examples."""

import numpy as np
import pandas as pd
import pytest

from tcore import maximal_correlation, simulate

N = 200_000


def simulate_example(name):
    if name.startswith("lsb"):
        return simulate("shared_bit", n=N, bits=int(name[-1]))
    if name.startswith("ex1"):
        x, y = simulate("masking", n=N)
        return {"ex1_X1": x[:, 0], "ex1_X2": x[:, 1], "ex1_both": x}[name], y
    if name == "ex2a_circumference":
        angle = np.random.default_rng(0).uniform(0, 2 * np.pi, N)
        return np.cos(angle), np.sin(angle)
    models = {"ex2a_disc": "disc", "ex2b": "log_noise", "ex3": "threshold", "normal_r06": "normal"}
    return simulate(models[name], n=N)


# No g attains the first three suprema. The last two need a g with five jumps, which 40 intervals
# follow only roughly. A sample must still come near them, and from below.
UNATTAINED_SUPREMA = {
    ("ex2a_circumference", "0"): 0.02,
    ("ex2b", "unconstrained"): 0.07,
    ("ex2b", "0"): 0.07,
    ("ex1_X1", "unconstrained"): 0.03,
    ("ex1_both", "unconstrained"): 0.03,
}


@pytest.mark.parametrize(
    "name",
    [
        *("lsb_N1", "lsb_N2", "lsb_N3", "lsb_N4", "ex1_X1", "ex1_X2", "ex1_both"),
        *("ex2a_disc", "ex2a_circumference", "ex2b", "ex3", "normal_r06"),
    ],
)
@pytest.mark.slow
def test_large_samples_reach_the_population_values(name, ace_population):
    fit = maximal_correlation(*simulate_example(name))
    for key in ("unconstrained", "0", "0.1", "0.5", "1"):
        result, expected_value = (
            fit.at(None if key == "unconstrained" else float(key)),
            ace_population[name][key],
        )
        if (name, key) in UNATTAINED_SUPREMA:
            assert (
                expected_value - UNATTAINED_SUPREMA[name, key] < result.correlation < expected_value
            )
        elif (
            expected_value == 0
        ):  # In sample, 27 coefficients find about √(27/n) = 0.012 in pure noise.
            assert result.cv_correlation == pytest.approx(0, abs=0.01)
        else:
            assert result.correlation == pytest.approx(expected_value, abs=0.01)


@pytest.mark.parametrize(
    ("quantity", "kappa"), [("squared maximal correlation", None), ("squared correlation ratio", 1)]
)
def test_correlation_against_acepack(quantity, kappa, peer_cases):
    ((_, x, y, squared),) = [case for case in peer_cases if case[0].startswith(quantity)]
    x, y = x.astype("category"), y if kappa else y.astype("category")
    result = maximal_correlation(x, y, kappa=kappa)
    assert result.sample_correlation**2 == pytest.approx(squared, abs=5e-4)
    # The charge for roughness is about 3 degrees of freedom × residual variance / 40 rows.
    assert squared - 0.05 < result.correlation**2 < squared
    # Copies of the rows leave the unsmoothed value as it is, and make the charge vanish.
    copies = np.tile(np.arange(len(y)), 1_000)
    repeated = maximal_correlation(x.iloc[copies], y.iloc[copies], kappa=kappa)
    assert repeated.correlation**2 == pytest.approx(squared, abs=1e-4)


def test_free_ace_on_a_table_of_counts_is_its_second_singular_value():
    x, y = (pd.Categorical(side) for side in simulate("masking", n=N)[0].round(1).clip(0, 0.5).T)
    joint = pd.crosstab(x, y, normalize=True).to_numpy()
    expected = np.linalg.svdvals(joint / np.sqrt(np.outer(joint.sum(axis=1), joint.sum(axis=0))))[1]
    assert maximal_correlation(x, y).sample_correlation == pytest.approx(expected, abs=1e-5)
