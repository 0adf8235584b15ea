import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcore.core import as_variable, compute_ranks, validate_sample
from tcore.resampling import ResamplingScheme, Whitener, create_scheme, subsample_rows
from tests.helpers.dependent_rows import draw_grouped, draw_series

N = 240
TIME = np.arange(N)
GROUPS = TIME // 12
PANEL = {"groups": GROUPS, "time": TIME % 12}


def binarize(values):
    return values > np.median(values)


def draw_time_pair(rng, phi, transform=np.asarray):
    target, predictor = draw_series(rng, (2, N), phi)
    return transform(target), predictor, {"time": TIME}


def draw_group_pair(rng, groups, transform=np.asarray):
    target = transform(draw_grouped(rng, groups, 0.5))
    return target, draw_grouped(rng, groups, 0), {"groups": groups}


def draw_unequal_groups(rng):
    return np.repeat(np.arange(15), rng.integers(3, 40, 15))


def draw_panel_pair(rng, transform=np.asarray):
    pair = draw_series(rng, (2, 20, 12), 0.9) + draw_series(rng, (2, 1, 12), 0.5)
    return transform(pair[0].ravel()), pair[1].ravel(), PANEL


def draw_tied_time_pair(rng):
    time = rng.integers(40, size=N)
    target, predictor = draw_series(rng, (2, 40), 0.6)[:, time] + rng.normal(size=(2, N))
    return target, predictor, {"time": time}


DESIGNS = {
    "ar": lambda rng: draw_time_pair(rng, 0.95),
    "random_walk": lambda rng: draw_time_pair(rng, 1),
    "geometric_random_walk": lambda rng: draw_time_pair(rng, 1, lambda walk: np.exp(walk / 3)),
    "binary_random_walk": lambda rng: draw_time_pair(rng, 1, binarize),
    "tied_time": draw_tied_time_pair,
    "groups": lambda rng: draw_group_pair(rng, GROUPS),
    "unequal_groups": lambda rng: draw_group_pair(rng, draw_unequal_groups(rng)),
    "binary_groups": lambda rng: draw_group_pair(rng, draw_unequal_groups(rng), binarize),
    "panel": draw_panel_pair,
    "binary_panel": lambda rng: draw_panel_pair(rng, binarize),
}


def is_rejected(target, predictor, scheme, rng):
    permutations = np.vstack([np.arange(scheme.n), scheme.generate_permutations(19, rng)])
    statistics = np.abs((compute_ranks(target * 1.0) - 0.5)[permutations] @ predictor)
    return (statistics[1:] < statistics[0] - 1e-9).all()


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS)
def test_scheme_holds_level_where_permutation_fails(design):
    rng, rejections = np.random.default_rng(0), []
    for _ in range(400):
        target, predictor, structure = DESIGNS[design](rng)
        schemes = (
            create_scheme(validate_sample(target, predictor, **structure)),
            ResamplingScheme(len(target)),
        )
        rejections.append([is_rejected(target, predictor, each, rng) for each in schemes])
    rate, naive_rate = np.mean(rejections, axis=0)
    assert rate <= 0.08  # 5% plus 2.75 standard errors.
    assert naive_rate > 0.2


@pytest.mark.parametrize("design", DESIGNS)
def test_scheme_detects_real_dependence(design):
    rng = np.random.default_rng(1)
    target, _, structure = DESIGNS[design](rng)
    predictor = target / np.std(target) + 0.1 * rng.normal(size=len(target))
    scheme = create_scheme(validate_sample(target, predictor, **structure))
    assert not scheme.is_exchangeable
    assert is_rejected(target, predictor, scheme, rng)


@given(
    st.integers(0, 10**6), st.integers(8, 60), st.integers(1, 9), st.integers(2, 60), st.booleans()
)
def test_scheme_yields_permutations_and_whole_clusters(seed, n, group_count, time_count, is_wide):
    rng = np.random.default_rng(seed)
    groups, time = rng.integers(group_count, size=n), rng.integers(time_count, size=n)
    target, predictor = groups + time / 9 + 0.1 * rng.normal(size=(2, n))
    target = np.column_stack([target, groups]) if is_wide else target
    for structure in ({"groups": groups}, {"time": time}, {"groups": groups, "time": time}):
        scheme = create_scheme(validate_sample(target, predictor, **structure))
        assert (np.sort(scheme.generate_permutations(3, rng)) == np.arange(n)).all()
        weights = scheme.draw_bootstrap_weights(1, rng)[0]
        assert len(set(zip(scheme.clusters, weights, strict=True))) == scheme.cluster_count


def test_folds_keep_groups_whole_and_time_contiguous():
    rng = np.random.default_rng(0)
    target, predictor, structure = draw_group_pair(rng, GROUPS)
    folds = create_scheme(validate_sample(target, predictor, **structure)).assign_folds(5, rng)
    assert (np.ptp(folds.reshape(20, 12), axis=1) == 0).all()
    assert np.bincount(folds).tolist() == [48] * 5
    target, predictor, structure = draw_time_pair(rng, 0.9)
    folds = create_scheme(validate_sample(target, predictor, **structure)).assign_folds(5, rng)
    assert folds.tolist() == (TIME // 48).tolist()


def test_unneeded_time_is_usually_exchangeable():
    rng = np.random.default_rng(0)
    samples = (validate_sample(*rng.normal(size=(2, N)), time=TIME) for _ in range(100))
    assert np.mean([create_scheme(sample).is_exchangeable for sample in samples]) >= 0.85


@pytest.mark.slow
def test_unneeded_panel_costs_little_power():
    rng, rejections = np.random.default_rng(0), []
    for _ in range(500):
        predictor, noise = rng.normal(size=(2, N))
        target = 0.2 * predictor + noise
        schemes = create_scheme(validate_sample(target, predictor, **PANEL)), ResamplingScheme(N)
        rejections.append([is_rejected(target, predictor, each, rng) for each in schemes])
    power, naive_power = np.mean(rejections, axis=0)
    assert power >= naive_power - 0.05


def test_structure_under_test_is_not_preserved():
    rng = np.random.default_rng(0)
    assert create_scheme(validate_sample(draw_series(rng, N, 1), TIME, time=TIME)).name == "rows"
    target, labels = draw_grouped(rng, GROUPS, 0.5), [f"g{group}" for group in GROUPS]
    assert create_scheme(validate_sample(target, labels, groups=GROUPS)).name == "rows"
    attribute = as_variable(draw_grouped(rng, GROUPS, 0), "groups")
    assert not create_scheme(validate_sample(target, attribute, groups=GROUPS)).is_exchangeable


def test_mean_variance_against_group_means():
    rng = np.random.default_rng(0)
    target, predictor, structure = draw_group_pair(rng, GROUPS)
    scheme = create_scheme(validate_sample(target, predictor, **structure))
    expected = target.reshape(20, 12).mean(axis=1).var(ddof=1) / 20
    assert scheme.estimate_mean_variance(target) == pytest.approx(expected)


def test_whitener_removes_autocorrelation_and_group_effects():
    rng = np.random.default_rng(0)
    series = draw_series(rng, N, 0.9)
    whitened = Whitener([series], None, as_variable(TIME, "time")).whiten(series)
    assert abs(np.corrcoef(whitened[1:], whitened[:-1])[0, 1]) < 0.15
    grouped = draw_grouped(rng, GROUPS, 0.5)
    whitened = Whitener([grouped], as_variable(GROUPS, "groups"), None).whiten(grouped)
    assert 12 * whitened.reshape(20, 12).mean(axis=1).var() == pytest.approx(
        whitened.var(), rel=0.3
    )


def test_subsample_is_invariant_to_row_order():
    rng = np.random.default_rng(0)
    x, y, order = rng.normal(size=50), rng.integers(3, size=50), rng.permutation(50)
    first = subsample_rows(validate_sample(x, y), 10, np.random.default_rng(1))
    second = subsample_rows(validate_sample(x[order], y[order]), 10, np.random.default_rng(1))
    np.testing.assert_array_equal(first.target.values, second.target.values)


def test_subsample_keeps_rare_class():
    rng = np.random.default_rng(0)
    sample = validate_sample(np.arange(100_000) < 50, rng.normal(size=100_000))
    subsample = subsample_rows(sample, 1_000, rng)
    assert (len(subsample), subsample.target.values.sum()) == (1_000, 50)
