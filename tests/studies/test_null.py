import pickle

import numpy as np
import pytest
from scipy import stats

from tcore import null_distribution, simulate, trace_correlation
from tcore.models import MODELS, create_formula_model, simulate_columns
from tcore.studies.null import null_batches, null_batches_by_slices
from tcore.utils import InputError, UndefinedError


def map_pickled(function, tasks):
    """Like a process pool's `map`: everything is copied, and tasks run in another order."""
    copies = pickle.loads(pickle.dumps([(function, task) for task in tasks]))
    return pickle.loads(pickle.dumps([run(task) for run, task in reversed(copies)]))[::-1]


@pytest.mark.parametrize("model", ["quadratic", "line"])
@pytest.mark.slow
def test_moment_test_holds_its_level_at_every_h(model):
    *_, nulls = null_batches_by_slices(model, n=128, slices=[2, 4, 16], reps=5000)
    for null in nulls:
        assert 0.04 <= null.size(0.05)["moments"] <= 0.06
        assert null.normalized.mean() == pytest.approx(0, abs=0.05)
        assert null.normalized.std() == pytest.approx(null.spread, rel=0.08)
        assert stats.skew(null.normalized) == pytest.approx(null.skewness, rel=0.15, abs=0.1)
    assert nulls[0].size(0.05)["normal"] < 0.045


def test_alternative_matches_trace_correlation():
    simulated = null_distribution("w_shape", n=64, slices=8, reps=400, alternative=True, m=10)
    expected = [
        trace_correlation(*simulate("w_shape", n=64, rng=seed, m=10), slices=8, method="normal")
        for seed in range(200)
    ]
    assert stats.ks_2samp(simulated.statistic, [r.statistic for r in expected]).pvalue > 0.001
    assert stats.ks_2samp(simulated.normalized, [r.normalized for r in expected]).pvalue > 0.001


def test_model_target_is_explained_by_predictors():
    forward, backward = (
        null_distribution(model, reps=20, alternative=True, noise=0).statistic.mean()
        for model in ("parabola", "sideways")
    )
    assert forward > 0.7 > 0.3 > backward


def test_circle_against_table_4():
    for squared, published in [(False, 0.089), (True, 0.859)]:
        null = null_distribution("circle", reps=1000, alternative=True, delta=0, squared=squared)
        assert null.statistic.mean() == pytest.approx(published, abs=0.003)


@pytest.mark.parametrize("model", MODELS)
def test_every_model_runs_at_minimum_rows(model):
    null = null_distribution(model, n=8, reps=30, kernel="laplacian", standardize=True)
    assert np.isfinite([*null.normalized, *null.statistic, null.skewness, null.spread]).all()


@pytest.mark.parametrize("source", ["matrix_classes", "masking", simulate("sine", n=60)])
def test_result_does_not_depend_on_workers(source):
    first, *others = (
        null_distribution(source, n=40, reps=250, rng=3, workers=workers)
        for workers in (1, 3, map_pickled)
    )
    for other in others:
        np.testing.assert_array_equal(other.normalized, first.normalized)
        assert other.skewness == first.skewness
    another = null_distribution(source, n=40, reps=250, rng=4)
    assert not np.array_equal(another.normalized, first.normalized)


def test_batches_are_cumulative():
    batches = list(null_batches("cosine", n=32, reps=250))
    assert [batch.reps for batch in batches] == [100, 200, 250]
    np.testing.assert_array_equal(batches[0].normalized, batches[-1].normalized[:100])


def test_first_result_waits_for_enough_replicates():
    batches = null_batches("line", n=1000, reps=60)
    assert [batch.reps for batch in batches] == [40, 50, 60]


def test_slice_counts_share_samples():
    *_, (_, together) = null_batches_by_slices("cosine", n=32, slices=[2, 8], reps=50)
    alone = null_distribution("cosine", n=32, slices=8, reps=50)
    np.testing.assert_array_equal(together.normalized, alone.normalized)


def test_closing_stops_the_work():
    started = []

    def counting_map(function, tasks):
        return (started.append(task) or function(task) for task in tasks)

    batches = null_batches("line", reps=1_000_000, workers=counting_map)
    next(batches)
    batches.close()
    assert len(started) == 1


def test_data_give_the_permutation_distribution_in_any_row_order():
    x, y = simulate("growing_variance", n=50, noise=1.0)
    observed = trace_correlation(x, y, slices=4, method="permutation")
    null = null_distribution((x, y), slices=4, reps=5000)
    assert np.mean(null.statistic >= observed.statistic) == pytest.approx(observed.pvalue, abs=0.03)
    np.testing.assert_allclose(
        null.normalized / null.statistic, observed.normalized / observed.statistic
    )
    backwards = null_distribution((x[::-1], y[::-1]), slices=4, reps=5000)
    np.testing.assert_array_equal(backwards.normalized, null.normalized)


def test_large_data_are_subsampled_with_a_note():
    x, y = simulate("masking", n=30_000)
    x[0] = np.nan
    null = null_distribution((x, y), reps=8)
    assert null.n < 3000
    assert "Left out 1 of 30,000" in null.notes[0]
    assert f"{null.n:,} of the 29,999 rows" in null.notes[1]


def test_notes_report_reduced_slices_and_undefined_samples():
    assert "Used 5 slices, not 16" in null_distribution("quadratic", n=10, reps=4).notes[0]
    null = null_distribution("matrix_classes", n=8, classes=26, reps=100, alternative=True)
    assert (
        null.notes[-1]
        == f"Left out {100 - len(null.normalized)} samples on which the measure is undefined."
    )
    with pytest.raises(UndefinedError, match="no value on any sample"):
        null_distribution("matrix_classes", n=8, classes=26, reps=1)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("quadratic", {"n": 10**6}, "n must be an integer from 8 to 20,000"),
        ("quadratic", {"reps": 10**9}, "reps must be"),
        ("quadratic", {"slices": 1}, "slices must be"),
        ("quadratic", {"kernel": "cubic"}, "kernel must be one of"),
        ("quadratic", {"rho": 0}, "no parameter 'rho'"),
        (np.ones((9, 2)), {}, "or data as a pair"),
        ((range(9), range(9)), {"m": 2}, "take no model parameter"),
        ((range(9), range(9)), {"alternative": True}, "needs a model"),
        ((range(9), [1] * 9), {}, "column y is constant"),
    ],
)
def test_input_validation_precedes_the_first_batch(source, options, message):
    with pytest.raises(InputError, match=message):
        null_batches(source, **options)


@pytest.mark.parametrize("spread", [0, 1e-6])
def test_permuted_statistic_keeps_its_scale_with_an_outlier(spread):
    x, y = np.append(spread * np.cos(np.arange(59)), 5), np.arange(60)
    null, result = null_distribution((x, y), reps=20), trace_correlation(x, y)
    per_unit = result.statistic / result.normalized if spread else 0
    assert null.statistic == pytest.approx(per_unit * null.normalized, rel=1e-6, abs=1e-15)


@pytest.mark.parametrize("source", ["normal", simulate("normal", n=30)])
def test_pearson_null_against_its_exact_distribution(source):
    null = null_distribution(source, measure="pearson", n=30, reps=2000)
    assert stats.kstest(null.statistic, stats.beta(14, 14, -1, 2).cdf).pvalue > 0.001
    assert null.size()["normal"] == pytest.approx(0.05, abs=0.015)
    assert null.slices is None


def test_functions_as_model_and_measure():
    def draw_copy(n, rng):
        x = rng.normal(size=n)
        return x, x

    options = {"measure": lambda x, y: np.mean(x * y), "n": 25, "reps": 1000}
    null = null_distribution(draw_copy, **options).statistic
    assert (null.mean(), null.std()) == pytest.approx((0, 0.2), abs=0.02)
    alternative = null_distribution(draw_copy, alternative=True, **options).statistic
    assert alternative.mean() == pytest.approx(1, abs=0.03)


def test_formula_with_missing_values_is_standardized_under_the_null():
    null = null_distribution(create_formula_model("log(x) + noise"), n=120, slices=8, reps=600)
    assert (null.normalized.mean(), null.normalized.std()) == pytest.approx(
        (0, null.spread), abs=0.12
    )
    assert "rows with a missing" in null.notes[0]


@pytest.mark.slow
@pytest.mark.parametrize("model", ["autoregressive", "random_walk", "grouped"])
def test_only_the_scheme_test_holds_its_level_on_dependent_rows(model):
    sizes = null_distribution(model, n=200, reps=200, effect=1.0).size()
    assert sizes["scheme"] < 0.11
    assert sizes["moments"] > 0.15


@pytest.mark.parametrize("model", ["autoregressive", "grouped"])
@pytest.mark.parametrize("measure", ["tc", "pearson"])
def test_data_null_keeps_dependence_between_rows(model, measure):
    structure = simulate_columns(model, n=300)
    data = structure.pop("y"), structure.pop("x")
    dependent, independent = (
        np.quantile(null_distribution(data, measure=measure, reps=300, **options).statistic, 0.95)
        for options in (structure, {})
    )
    assert dependent > 1.4 * independent
