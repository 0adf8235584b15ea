"""Rankings of tables whose rows are not independent."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import tcore


def create_repeated_measures(seed, subject_count=18, visit_count=10):
    """The design of lme4's sleepstudy, with ten random numbers per subject."""
    rng = np.random.default_rng(seed)
    subjects, days = np.divmod(np.arange(subject_count * visit_count), visit_count)
    frame = pd.DataFrame(rng.normal(size=(subject_count, 10))[subjects]).add_prefix("noise")
    reaction = 10 * days + 37 * rng.normal(size=subject_count)[subjects]
    return frame.assign(
        Subject=308 + subjects, Days=days, Reaction=reaction + 30 * rng.normal(size=len(days))
    )


def create_series(seed, autocorrelation, column_count=11, n=289):
    innovations = np.random.default_rng(seed).normal(size=(n, column_count))
    frame = pd.DataFrame(signal.lfilter([1], [1, -autocorrelation], innovations, axis=0))
    return frame.add_prefix("noise").assign(date=pd.date_range("2020", periods=n))


def get_noise_pvalues(ranking):
    return ranking["pvalue"][ranking["column"].str.startswith("noise")].to_numpy()


def test_subject_level_noise_ranks_below_the_cause():
    frame = create_repeated_measures(0)
    ranking = tcore.rank_columns(frame, "Reaction")
    assert ranking.attrs["groups"] == "Subject"
    assert set(ranking["column"][ranking["significant"]]) == {"Subject", "Days"}
    assert ranking["r2"][2:].mean() < 0
    as_rows = tcore.rank_columns(frame, "Reaction", groups=None, time=None)
    assert as_rows["significant"].all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("create_frame", "target"),
    [(create_repeated_measures, "Reaction"), (lambda seed: create_series(seed, 0.9), "noise0")],
    ids=["groups", "time"],
)
def test_false_alarm_rate(create_frame, target):
    pvalues = [get_noise_pvalues(tcore.rank_columns(create_frame(k), target)) for k in range(30)]
    assert np.mean(np.array(pvalues) <= 0.05) <= 0.08


def test_duplicated_rows_do_not_make_noise_significant():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 22))).add_prefix("c")
    frame["c0"] += 0.5 * frame["c1"]
    ranking = tcore.rank_columns(pd.concat([frame, frame[:100]]), "c0")
    assert ranking["column"][ranking["significant"]].tolist() == ["c1"]
    assert any("100 rows duplicate" in note for note in ranking.attrs["notes"])


def test_time_series_driver_is_found_whatever_the_row_order():
    frame = create_series(0, 0.8, column_count=6)
    frame["y"] = frame["noise0"] + 0.7 * frame.pop("noise1")
    ranking = tcore.rank_columns(frame, "y")
    assert ranking.attrs["time"] == "date"
    assert set(ranking["column"][ranking["significant"]]) - {"date"} == {"noise0"}
    shuffled = tcore.rank_columns(frame.sample(frac=1, random_state=0), "y")
    pd.testing.assert_frame_equal(shuffled, ranking)


def test_all_pairs_leaves_out_pairs_within_a_group():
    frame = create_repeated_measures(0)
    ranking = tcore.rank_columns(frame, "Reaction").set_index("column")
    pairs = tcore.all_pairs(frame, ["Reaction", "Subject", "noise0", "noise1"])
    np.testing.assert_allclose(pairs.loc["Reaction"][1:], ranking["tc"][pairs.columns[1:]])
    assert pairs.loc["noise0", "noise1"] < 0.3
    assert tcore.all_pairs(frame, groups=None, time=None).loc["noise0", "noise1"] > 0.3


@pytest.mark.slow
def test_shared_season_does_not_survive_given_time():
    survivals = []
    for seed in range(8):
        frame = create_series(seed, 0.3, column_count=21)
        frame = frame.rename(columns={"noise0": "y", "noise1": "cause"})
        frame["y"] += frame["cause"]
        frame.iloc[:, :-1] += 3 * np.sin(np.arange(len(frame)) / 6)[:, None]
        ranking = tcore.rank_columns(frame, "y").set_index("column")
        survives = ranking["pvalue_given_structure"][ranking["significant"]] <= 0.05
        assert survives["cause"]
        assert np.isnan(ranking["pvalue_given_structure"]["date"])
        survivals += survives.filter(like="noise").tolist()
    assert len(survivals) > 100  # The shared season makes most of the 152 columns significant.
    assert np.mean(survivals) <= 0.1


def test_group_attribute_does_not_survive_given_groups():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(60), 5)
    height, dose = rng.normal(size=60)[subjects], rng.normal(size=300)
    y = 2 * height + rng.normal(size=60)[subjects] + dose + 0.5 * rng.normal(size=300)
    frame = pd.DataFrame({"patient": subjects, "height": height, "dose": dose, "y": y})
    pvalues = tcore.rank_columns(frame, "y").set_index("column")["pvalue_given_structure"]
    assert pvalues["dose"] < 1e-3
    assert pvalues["height"] > 0.05
