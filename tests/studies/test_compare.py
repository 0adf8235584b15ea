import numpy as np
import pandas as pd
import pytest

from tcore import independence_test, power_curve, simulate, trace_correlation
from tcore.measures import MEASURES, resolve_measures
from tcore.studies.compare import compare_measures, compute_magnitudes
from tcore.studies.gallery import (
    GALLERIES,
    find_power_deficits,
    gallery_power_batches,
    gallery_values,
)
from tcore.utils import InputError


def test_strengths_match_independence_test():
    predictor, target = simulate("sideways", n=80)
    for row in compare_measures(target, predictor).itertuples():
        x, y = MEASURES[row.measure].arrange(target, predictor)
        assert row.strength == pytest.approx(independence_test(x, y, measure=row.measure).strength)


def test_outliers_equal_appended_rows_in_any_order():
    x, y = simulate("line", n=40)
    added = compare_measures(y.round(1), x.round(1), outliers=[(3, -2)])
    backwards = compare_measures(np.r_[y.round(1), -2][::-1], np.r_[x.round(1), 3][::-1])
    pd.testing.assert_frame_equal(added, backwards)


def test_unsupported_measures_share_one_note():
    comparison = compare_measures(np.arange(30), list("abc") * 10)
    assert list(comparison["measure"][comparison["strength"].isna()]) == [
        "pearson",
        "spearman",
        "xi",
    ]
    (note,) = comparison.attrs["notes"]
    assert note.startswith("Each of Pearson, Spearman and Chatterjee's ξ needs one numeric column")


@pytest.mark.parametrize(
    ("x", "outliers", "message"),
    [
        (list("abc") * 10, [(1, 2)], "one numeric column"),
        (range(30), [1, 2], "must be a pair"),
        (range(30), [(1, 2, 3)], "must be a pair"),
    ],
)
def test_invalid_outliers_raise_input_error(x, outliers, message):
    with pytest.raises(InputError, match=message):
        compare_measures(range(30), x, outliers=outliers)


def test_compute_magnitudes_clips_unsigned_measures():
    comparison = pd.DataFrame({"measure": ["pearson", "ace"], "strength": [-0.5, -0.5]})
    assert list(compute_magnitudes(comparison)) == [0.5, 0]


def test_classics_match_published_correlations():
    values = gallery_values("classics", measures=["pearson"])
    assert list(values["shape"]) == list(GALLERIES["classics"])
    np.testing.assert_allclose(values["strength"], [0.816] * 4 + [-0.064] * 13, atol=0.006)


@pytest.mark.slow
def test_gallery_power_matches_power_curve():
    options = {"noise": 0.4, "reps": 6, "rng": 2, "alpha": 0.1, "slices": 3}
    *_, gallery = gallery_power_batches(n=24, **options)
    alone = power_curve("cross", {"n": [24]}, measures=resolve_measures(), **options)
    assert list(gallery.query("shape == 'cross'")["power"]) == list(alone["power"])


def test_find_power_deficits_requires_large_significant_difference():
    rows = [
        (shape, measure, power, power - error, power + error)
        for shape, tc_power, error in [
            ("ring", 0.5, 0.1),
            ("line", 0.8, 0.01),
            ("step", 0.5, 0.3),
            ("outlier", 0.1, 0.01),
            ("spiral", 0.2, 0.1),
        ]
        for measure, power in [("tc", tc_power), ("xi", 0.0), ("hhg", 0.9)]
    ]
    deficits = find_power_deficits(
        pd.DataFrame(rows, columns=["shape", "measure", "power", "low", "high"])
    )
    assert deficits[["shape", "measure", "best_measure"]].to_numpy().tolist() == [
        ["spiral", "tc", "hhg"],
        ["ring", "tc", "hhg"],
    ]


def test_compare_measures_accepts_names_instances_and_functions():
    def covariance(x, y):
        return np.cov(x, y)[0, 1]

    x, y = simulate("sine", n=60)
    measures = ["tc", MEASURES["tc"].with_options(slices=3), covariance]
    comparison = compare_measures(y, x, measures=measures)
    expected = [trace_correlation(y, x, slices=slices).statistic for slices in (None, 3)]
    assert list(comparison["measure"]) == ["tc", "tc", "covariance"]
    np.testing.assert_allclose(comparison["strength"], [*expected, covariance(x, y)])


def test_undefined_measure_is_named_in_notes():
    def always_nan(x, y):
        return np.nan

    comparison = compare_measures(range(9), range(9), measures=[always_nan, "pearson"])
    assert list(comparison["strength"].isna()) == [True, False]
    assert comparison.attrs["notes"][0].startswith("always_nan has no value.")


@pytest.mark.parametrize("outliers", [(), [(0.0, 0.0)]])
def test_compare_measures_follows_groups(outliers):
    rng, groups = np.random.default_rng(3), np.repeat(np.arange(16), 10)
    x, y = rng.normal(size=(2, 16))[:, groups] + 0.05 * rng.normal(size=(2, 160))
    assert (compare_measures(y, x, outliers=outliers)["pvalue"] <= 0.05).sum() >= 9
    comparison = compare_measures(y, x, groups=groups, outliers=outliers)
    assert (comparison["pvalue"] > 0.05).all()
    assert "groups of groups" in " ".join(comparison.attrs["notes"])


def test_subsample_keeps_a_rare_class():
    rng, is_positive = np.random.default_rng(0), np.arange(100_000) < 50
    comparison = compare_measures(is_positive, rng.normal(size=100_000) + 2 * is_positive)
    assert (comparison.set_index("measure")["pvalue"][["dcor", "hsic", "hhg"]] <= 0.01).all()
