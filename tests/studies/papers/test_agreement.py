import numpy as np
import pytest

from tcore.studies.papers import compare_moments, compare_power


def test_tolerance_is_three_standard_errors_plus_rounding():
    cell = compare_power(50.0, 10_000, 0.5, 2_500)

    assert cell.stderr == pytest.approx(1.0)
    assert cell.tolerance == pytest.approx(3 * np.hypot(0.5, 1.0) + 0.05)


@pytest.mark.parametrize(("power", "expected"), [(1.0, True), (0.997, True), (0.98, False)])
def test_compare_power_at_boundary(power, expected):
    assert compare_power(100.0, 1_000, power, 1_000).agrees is expected


@pytest.mark.parametrize(
    ("power", "reps", "expected"),
    [(0.2, 1_000, True), (0.2, 100, None), (0.6, 100, False), (1.0, 5, None)],
)
def test_short_run_can_show_difference_but_not_agreement(power, reps, expected):
    assert compare_power(20.0, 1_000, power, reps).agrees is expected


@pytest.mark.parametrize("distribution", ["standard_normal", "standard_exponential"])
def test_stderr_matches_std_over_repeated_runs(distribution):
    runs = getattr(np.random.default_rng(0), distribution)((1_500, 1_000))

    cells_by_run = [compare_moments((0.0, 1.0), 1_000, values) for values in runs]

    for cells in zip(*cells_by_run, strict=True):
        expected = np.std([cell.recomputed for cell in cells])
        assert np.mean([cell.stderr for cell in cells]) == pytest.approx(expected, rel=0.07)


@pytest.mark.parametrize(
    ("published", "expected"),
    [((0.5, 0.02), [True, True]), ((0.503, 0.02), [False, True]), ((0.5, 0.022), [True, False])],
)
def test_compare_moments_detects_wrong_mean_or_std(published, expected):
    values = np.random.default_rng(0).normal(0.5, 0.02, 10_000)

    assert [cell.agrees for cell in compare_moments(published, 10_000, values)] == expected
