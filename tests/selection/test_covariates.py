import numpy as np
import pandas as pd
import pytest

import tcore
from tcore.selection import _ranking, _result, format_table


def create_confounded_table(seed, n=400, proxy_count=2):
    rng = np.random.default_rng(seed)
    z, cause, noise = rng.normal(size=(3, n))
    proxies = pd.DataFrame(z[:, None] + 0.7 * rng.normal(size=(n, proxy_count))).add_prefix("proxy")
    return proxies.assign(z=z, cause=cause, y=2 * z - cause + 0.7 * noise)


def test_covariate_removes_its_proxies():
    frame = create_confounded_table(0)
    marginal = tcore.rank_columns(frame, "y").set_index("column")
    ranking = tcore.rank_columns(frame, "y", covariates=["z"]).set_index("column")
    assert marginal["significant"].all()
    assert ranking["significant"].to_dict() == {"cause": True, "proxy0": False, "proxy1": False}
    assert ranking.index[0] == "cause"
    np.testing.assert_allclose(ranking["tc_marginal"], marginal["tc"][ranking.index])
    expected = tcore.compute_conditional_dependence(frame["cause"], frame["y"], frame["z"])
    assert ranking["tc"]["cause"] == pytest.approx(expected.statistic, abs=expected.stderr)
    assert ranking.attrs["covariates"] == ("z",)


def test_simpsons_paradox_reverses_the_direction():
    penguins, options = tcore.load_dataset("penguins"), {"columns": ["bill_depth_mm"]}
    given_species = tcore.rank_columns(penguins, "bill_length_mm", covariates="species", **options)
    assert given_species["spearman"][0] < 0
    assert given_species["direction"][0] == "increasing"


@pytest.mark.slow
def test_false_alarm_rate_of_proxies():
    rankings = [
        tcore.rank_columns(create_confounded_table(seed, 250, 20), "y", covariates="z")
        for seed in range(6)
    ]
    rows = pd.concat(rankings).query("column != 'cause'")
    assert np.mean(rows["pvalue"] <= 0.05) <= 0.1


def test_statistic_is_limited_to_the_smallest_pvalues(monkeypatch):
    for module in (_ranking, _result):
        monkeypatch.setattr(module, "MAX_PARTIAL_STATISTICS", 2)
    ranking = tcore.rank_columns(create_confounded_table(0, proxy_count=4), "y", covariates="z")
    assert ranking["tc"].notna().tolist() == [True, True, False, False, False]
    assert ranking["pvalue"][2:].is_monotonic_increasing
    assert "T was estimated for the 2 smallest p-values." in ranking.attrs["notes"]
    assert set(format_table(ranking)["95% interval"][2:]) == {"-"}
