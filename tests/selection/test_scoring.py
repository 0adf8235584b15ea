"""The ranking's batched scores against one call of the general function for each column."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import tcore
from tcore.trace import KERNELS
from tcore.utils import UndefinedError


def create_mixed_table(n, seed=0):
    """Every type of column, each with a link to `number`, complete and with missing."""
    rng = np.random.default_rng(seed)
    number = rng.normal(size=n)

    def draw_related():
        return number + rng.normal(size=n)

    complete = pd.DataFrame(
        {
            "number": number,
            "curved": draw_related() ** 2,
            "noise": rng.normal(size=n),
            "rating": draw_related().round().astype(int),
            "rare": (draw_related() > 2).astype(float),
            "outlier": np.append(draw_related()[1:], 1e12),
            "stamp": 1e9 + (50 * draw_related()).round(),
            "date": pd.Timestamp("2020-01-01")
            + pd.to_timedelta((99 * draw_related()).round(), "D"),
            "flag": draw_related() > 0,
            "class": pd.cut(draw_related(), [-9, -1, 0, 1, 9], labels=[*"abcd"]),
            "singleton": ["alone", *np.where(draw_related()[1:] > 0, "up", "down")],
        }
    )
    # Two columns are missing in the same rows, and the others in as many different rows.
    missing = np.array([rng.permutation(n) < n // 10 for _ in complete]).T
    missing[:, 2] = missing[:, 1]
    incomplete = complete.sample(frac=1, random_state=seed, ignore_index=True).mask(missing)
    return complete.join(incomplete.add_suffix(" with missing"))


def assert_matches_single_tests(frame, target, **options):
    ranking = tcore.rank_columns(
        frame, target, keep=frame.columns, groups=None, time=None, **options
    )
    options = {"standardize": True} | options
    for row in ranking.itertuples():
        expected = tcore.trace_correlation(frame[target], frame[row.column], **options)
        assert (row.n, row.slices, row.method) == (expected.n, expected.slices, expected.method)
        expected_values = expected.statistic, *expected.confidence_interval()
        assert (row.tc, row.low, row.high) == pytest.approx(expected_values, abs=1e-9), row.column
        assert row.pvalue_tc == pytest.approx(expected.pvalue, rel=1e-6, abs=0), row.column
        reverse = compute_statistic_or_nan(frame[row.column], frame[target], **options)
        assert row.tc_reverse == pytest.approx(reverse, abs=1e-9, nan_ok=True), row.column
    return ranking


def compute_statistic_or_nan(x, y, **options):
    try:
        return tcore.trace_correlation(x, y, method="normal", **options).statistic
    except UndefinedError:
        return np.nan


@pytest.mark.parametrize("n", [60, 500])
@pytest.mark.parametrize(
    "target",
    ["number", "rare", "outlier", "date", "flag", "class", "singleton", "curved with missing"],
)
def test_column_and_target_types(n, target):
    frame = create_mixed_table(n)
    assert len(assert_matches_single_tests(frame, target)) == frame.shape[1] - 1


@pytest.mark.parametrize("target", ["stamp", "class"])
@pytest.mark.parametrize(
    "options",
    [
        *({"kernel": kernel, "rng": 3} for kernel in KERNELS),
        {"slices": 2},
        {"slices": 1000},
        {"standardize": False},
    ],
    ids=str,
)
def test_options(target, options):
    frame = create_mixed_table(350, seed=1).filter(regex="stamp|class|rating|noise")
    assert len(assert_matches_single_tests(frame, target, **options)) == 7


def test_blockwise_kernel():
    frame = create_mixed_table(20_100)[["number", "rating"]]
    ranking = assert_matches_single_tests(frame, "rating", kernel="gaussian")
    assert any("block-wise" in note for note in ranking.attrs["notes"])


@given(
    st.lists(
        st.tuples(*[st.sampled_from([np.nan, 0, 1, 1, 2, 3.5, -1e6])] * 4), min_size=8, max_size=40
    )
)
def test_small_tables_with_ties_and_missing_values(rows):
    frame = pd.DataFrame(rows, columns=[*"abcd"]).astype({"d": "category"})
    frame["target"] = np.arange(len(frame)) % 5 * 0.5
    ranking = assert_matches_single_tests(frame, "target")
    assert sorted([*ranking["column"], *ranking.attrs["set_aside"]]) == [*"abcd"]


def test_correlations_and_adjustment_match_scipy():
    frame = create_mixed_table(200).select_dtypes("number")
    ranking = tcore.rank_columns(frame, "rating")
    for row in ranking.itertuples():
        x, y = frame[[row.column, "rating"]].dropna().to_numpy().T
        assert row.pearson == pytest.approx(stats.pearsonr(x, y).statistic, abs=1e-12)
        assert row.spearman == pytest.approx(stats.spearmanr(x, y).statistic, abs=1e-12)
    adjusted = stats.false_discovery_control(ranking["pvalue"])
    np.testing.assert_allclose(ranking["pvalue_adjusted"], adjusted, rtol=1e-12)


@pytest.mark.parametrize("options", [{}, {"kernel": "laplacian", "slices": 4}], ids=str)
def test_all_pairs_matches_single_tests(options):
    frame = create_mixed_table(120).iloc[:, ::2].assign(constant=1.0)
    pairs = tcore.all_pairs(frame, groups=None, time=None, **options)
    assert list(pairs.index) == list(pairs.columns) == list(frame)
    expected = [
        [
            np.nan
            if x == y
            else compute_statistic_or_nan(frame[x], frame[y], standardize=True, **options)
            for y in frame
        ]
        for x in frame
    ]
    np.testing.assert_allclose(pairs, expected, atol=1e-9)
    assert pairs.notna().sum(axis=None) == 11 * 10
