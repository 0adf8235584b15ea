import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tcore import independence_test, maximal_correlation, simulate, trace_correlation
from tcore.core import validate_sample
from tcore.measures import MEASURES
from tcore.models import simulate_columns
from tcore.utils import InputError, UndefinedError

PEER_NAMES = {
    "distance correlation": "dcor",
    "HSIC": "hsic",
    "HHG": "hhg",
    "ECD": "ecd",
    "ECCFIC": "eccfic",
    "Chatterjee's xi": "xi",
}
FAST = [name for name, measure in MEASURES.items() if not measure.is_expensive]
BASELINES = ["pearson", "spearman", "xi", "dcor", "hsic", "hhg", "ecd", "eccfic"]
PAIRWISE = BASELINES[3:]


def run_test(x, y, measure, n_resamples=99, **options):
    return independence_test(x, y, measure=measure, n_resamples=n_resamples, **options)


@pytest.mark.parametrize(("label", "measure"), PEER_NAMES.items())
def test_statistic_matches_reference_packages(peer_cases, label, measure):
    cases = [case for case in peer_cases if case[0] == label]
    assert cases
    for _, x, y, value in cases:
        assert run_test(x, y, measure).statistic == pytest.approx(value, rel=0, abs=1e-10)


def test_correlations_match_scipy_with_ties():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=80), rng.integers(6, size=80)
    for measure, peer in [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)]:
        assert run_test(x.round(), y, measure).statistic == pytest.approx(
            peer(x.round(), y)[0], 1e-12
        )
    assert run_test(x, y, "xi").statistic == pytest.approx(stats.chatterjeexi(x, y)[0], 1e-12)


def test_pearson_pvalue_is_two_sided():
    x, y = simulate("normal", n=60, rho=-0.2)
    actual = run_test(x, y, "pearson", n_resamples=9999).pvalue
    assert actual == pytest.approx(stats.pearsonr(x, y).pvalue, abs=0.02)


def test_tc_and_ace_match_their_functions():
    x, y = simulate("sine", n=120, noise=1.0)
    trace = trace_correlation(x, y, slices=6, kernel="imq", standardize=True)
    actual = run_test(x, y, "tc", slices=6, kernel="imq", standardize=True, n_resamples=9999)
    assert (actual.statistic, actual.pvalue) == pytest.approx((trace.statistic, trace.pvalue))
    fit, actual = maximal_correlation(x, y, kappa=0.5), run_test(x, y, "ace", kappa=0.5)
    assert (actual.statistic, actual.strength) == pytest.approx(
        (fit.correlation, fit.cv_correlation)
    )


@pytest.mark.parametrize("measure", MEASURES)
def test_linear_dependence_is_detected(measure):
    result = run_test(*simulate("line", n=100, noise=0.02), measure)
    assert result.pvalue <= 0.01
    assert 0.7 < result.strength <= 1


@pytest.mark.parametrize("measure", ["tc", "ace", "xi", "ecd", "eccfic"])
def test_arrange_orients_directed_measures(measure):
    predictor, target = simulate("parabola", n=200, noise=0.02)
    x, y = MEASURES[measure].arrange(pd.Series(target, name="t"), pd.Series(predictor, name="p"))
    forward = run_test(x, y, measure)
    assert forward.direction == "how far t is a function of p"
    assert forward.strength > run_test(y, x, measure).strength + 0.1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("measure", "kind"),
    [(measure, "tied") for measure in BASELINES] + [(measure, "classes") for measure in PAIRWISE],
)
def test_type_one_error_rate(measure, kind):
    rng, reps = np.random.default_rng(0), 300
    pvalues = []
    for seed in range(reps):
        x, y = rng.standard_cauchy(24), rng.permutation(24) % 4
        y = np.array(list("abcd"))[y] if kind == "classes" else y
        pvalues.append(run_test(x, y, measure, n_resamples=39, rng=seed).pvalue)
    for level in (0.05, 0.25):
        low, high = stats.binom.interval(0.999, reps, level)
        assert low <= np.sum(np.array(pvalues) <= level) <= high


@pytest.mark.parametrize("measure", FAST)
def test_result_is_invariant_to_row_order(measure):
    rng = np.random.default_rng(0)
    x, y = rng.integers(3, size=200), rng.normal(size=200).round(1)
    expected = run_test(x, y, measure)
    assert expected.pvalue > 0.02
    for order in (np.argsort(x), np.argsort(y)):
        assert run_test(x[order], y[order], measure) == expected


@pytest.mark.parametrize("measure", BASELINES)
def test_result_is_invariant_to_dtype(measure):
    rng = np.random.default_rng(0)
    x, y = rng.integers(50, size=40), rng.random(40) < 0.5
    original = x.astype(np.float64)
    expected = run_test(original, y.astype(np.float64), measure)
    np.testing.assert_array_equal(original, x)
    for same in (
        x,
        x.astype(np.float32)[:, None],
        pd.array(x, "Int64"),
        pd.array(x, "int64[pyarrow]"),
    ):
        assert run_test(same, y, measure) == expected


@pytest.mark.parametrize("measure", BASELINES)
@pytest.mark.parametrize(
    ("offset", "unit"), [(1e9, 1), (0, 2.0**-30), (0, 2.0**600), (0, 2.0**-600)]
)
def test_statistic_is_invariant_to_offset_and_unit(measure, offset, unit):
    rng = np.random.default_rng(0)
    x = rng.integers(99, size=(50, 20 if measure in PAIRWISE else 1))
    y = x[:, 0] + rng.integers(99, size=50)
    transformed = run_test(offset + unit * x, offset + unit * y, measure)
    assert transformed.statistic == pytest.approx(run_test(x, y, measure).statistic, rel=1e-12)


@pytest.mark.parametrize("measure", MEASURES)
def test_missing_values_are_dropped_and_counted(measure):
    x, y = simulate("line", n=50, noise=1.0)
    x[0], y[1] = np.nan, np.inf
    result = run_test(x, y, measure)
    assert (result.n, result.statistic) == (48, run_test(x[2:], y[2:], measure).statistic)
    assert result.notes[0] == "Left out 2 of 50 rows with a missing or infinite value."


@pytest.mark.parametrize("measure", MEASURES)
def test_constant_input_raises_undefined_error(measure):
    with pytest.raises(UndefinedError, match="column y is constant"):
        run_test(np.arange(20), np.ones(20), measure)


@pytest.mark.parametrize("measure", PAIRWISE)
def test_balanced_table_has_pvalue_one(measure):
    result = run_test(np.arange(36) % 3 * 0.1, (np.where(np.arange(36) < 18, "a", "b")), measure)
    assert result.pvalue == 1
    assert result.strength == pytest.approx(0, abs=0.07)


@pytest.mark.parametrize("measure", ["ecd", "eccfic"])
def test_sliced_measures_drop_singleton_classes(measure):
    result = run_test([1, 1, 1, 5, 5, 5, 2, 2, 9], list("aaabbbccd"), measure)
    assert (result.statistic, result.n) == (1, 8)
    assert result.notes


def test_standardize_removes_column_units():
    x, y = simulate("masking", n=60)
    rescaled = x * [1000, 1]
    assert run_test(rescaled, y, "dcor").statistic != pytest.approx(
        run_test(x, y, "dcor").statistic, 0.1
    )
    assert run_test(rescaled, y, "dcor", standardize=True).statistic == pytest.approx(
        run_test(x, y, "dcor", standardize=True).statistic
    )


@pytest.mark.slow
@pytest.mark.parametrize("measure", PAIRWISE)
def test_large_sample_uses_bounded_memory(measure):
    x, y = simulate("masking", n=25_000)
    tracemalloc.start()
    result = run_test(x, y, measure, n_resamples=3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 350e6
    assert result.notes[0] == f"Used {result.n:,} of the 25,000 rows, drawn at random."


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        (range(9), range(8), {}, "x has 9 rows but y has 8"),
        (range(3), range(3), {}, "At least 4 usable rows"),
        (range(9), range(9), {"measure": "mic"}, "measure must be one of tc, ace"),
        (range(9), range(9), {"n_resamples": 0}, "n_resamples must be an integer"),
        (range(9), range(9), {"rng": -1}, "rng must be"),
        (range(9), range(9), {"measure": "ecd", "slices": 1}, "slices must be"),
        (range(9), list("abcabcabc"), {"measure": "xi"}, "y is categorical"),
        (np.eye(9), range(9), {"measure": "pearson"}, "x has 9 columns"),
        (range(9), np.eye(9), {"measure": "ace"}, "one target column"),
    ],
)
def test_invalid_input_raises_input_error(x, y, options, message):
    with pytest.raises(InputError, match=message):
        independence_test(x, y, **options)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("column_count", [1, 3, 12])
@pytest.mark.parametrize("standardize", [False, True])
def test_huge_outlier_acts_like_a_large_one(measure, column_count, standardize):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(70, column_count if measure in [*PAIRWISE, "multiscale"] else 1))
    y, results = x[:, 0] + 0.3 * rng.normal(size=70), []
    for outlier in (1e30, 1e300):
        x[0, 0] = outlier
        results.append(run_test(x, y, measure, n_resamples=9, standardize=standardize))
    large, huge = results
    assert huge.statistic == pytest.approx(large.statistic, rel=1e-5)
    assert huge.pvalue == pytest.approx(large.pvalue, rel=1e-3)


@pytest.mark.parametrize("measure", MEASURES)
def test_measure_is_picklable(measure):
    configured = MEASURES[measure].with_options(slices=3, kappa=0.5, standardize=True)
    assert pickle.loads(pickle.dumps(configured)) == configured


def test_measure_instance_keeps_options_that_are_left_at_their_defaults():
    x, y = simulate("sine", n=60)
    measure = MEASURES["tc"].with_options(slices=3, kernel="imq")
    assert run_test(x, y, measure, slices=5) == run_test(x, y, "tc", slices=5, kernel="imq")


@pytest.mark.parametrize("measure", ["tc", "ace", "multiscale"])
def test_null_statistics_match_permuted_evaluations(measure):
    x, y = simulate("sine", n=40)
    rng, resolved = np.random.default_rng(0), MEASURES[measure]
    permuted = [resolved.evaluate(validate_sample(rng.permutation(y), x)) for _ in range(100)]
    replicates = resolved.evaluate(validate_sample(y, x)).draw_null_statistics(100)
    assert stats.ks_2samp(replicates, [each.statistic for each in permuted]).pvalue > 0.01


@pytest.mark.slow
@pytest.mark.parametrize("measure", ["pearson", "xi", "dcor", "hhg", "ecd", "multiscale"])
@pytest.mark.parametrize(("model", "role"), [("autoregressive", "time"), ("grouped", "groups")])
def test_type_one_error_rate_for_dependent_rows(measure, model, role):
    reps, pvalues = 60, []
    for seed in range(reps):
        columns = simulate_columns(model, n=150, rng=seed)
        structure = {role: columns[role]}
        result = run_test(columns["x"], columns["y"], measure, 19, rng=seed, **structure)
        pvalues.append(result.pvalue)
    assert np.sum(np.array(pvalues) <= 0.05) <= stats.binom.ppf(0.999, reps, 0.05)
