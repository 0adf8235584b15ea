"""Permutation tests of the baseline measures"""

from collections.abc import Callable, Iterator
from functools import partial

import dcor
import numpy as np
from hyppo.independence import HHG, Hsic
from scipy import stats

from benchmarks.timing import Row, compare_durations, measure_seconds, measure_seconds_in_r
from tcore import independence_test, simulate
from tcore.utils import FloatArray

ROW_COUNT, RESAMPLE_COUNT = 256, 500
# hyppo's HHG takes cubic time for each permutation, so its job is smaller.
HHG_ROW_COUNT, HHG_RESAMPLE_COUNT = 128, 50


def time_test(
    measure: str, x: FloatArray, y: FloatArray, n_resamples: int = RESAMPLE_COUNT
) -> float:
    return measure_seconds(
        partial(independence_test, x, y, measure=measure, n_resamples=n_resamples)
    )


def compare_distance_correlation(label: str, x: FloatArray, y: FloatArray) -> Iterator[Row]:
    job = f"Distance correlation, {label}, n = {ROW_COUNT}, {RESAMPLE_COUNT} permutations"
    seconds = time_test("dcor", x, y)
    r_seconds = measure_seconds_in_r(f"energy::dcor.test(x, y, R = {RESAMPLE_COUNT})", x=x, y=y)
    yield compare_durations(job, seconds, "R `energy`", r_seconds, 4)
    test = partial(dcor.independence.distance_covariance_test, x, y, num_resamples=RESAMPLE_COUNT)
    # Its threads help on some machines and hurt on others, so it gets the faster of the two.
    peer_seconds = min(measure_seconds(partial(test, n_jobs=count)) for count in (1, -1))
    yield compare_durations(job, seconds, "`dcor`", peer_seconds, 10)


def create_scipy_test(measure: str, x: FloatArray, y: FloatArray) -> Callable[[], object]:
    """Return SciPy's fastest permutation test."""
    method = stats.PermutationMethod(n_resamples=RESAMPLE_COUNT, rng=0)
    if measure == "xi":
        return lambda: stats.chatterjeexi(x, y, method=method)
    transform = stats.rankdata if measure == "spearman" else np.asarray
    return lambda: stats.pearsonr(transform(x), transform(y), method=method)


def run() -> Iterator[Row]:
    x, y = simulate("sine", n=ROW_COUNT, noise=1.0)
    matrices, labels = simulate("quadratic", n=ROW_COUNT)
    table = matrices.reshape(ROW_COUNT, -1)
    yield from compare_distance_correlation("two columns", x, y)
    yield from compare_distance_correlation("100 columns against 1", table, labels)
    yield from compare_distance_correlation("50 columns against 50", *np.hsplit(table, 2))

    size = f"n = {ROW_COUNT}, {RESAMPLE_COUNT} permutations"
    peer_seconds = measure_seconds(lambda: Hsic().test(x, y, reps=RESAMPLE_COUNT, auto=False))
    yield compare_durations(f"HSIC, {size}", time_test("hsic", x, y), "hyppo", peer_seconds, 2)
    subset = x[:HHG_ROW_COUNT], y[:HHG_ROW_COUNT]
    peer_seconds = measure_seconds(lambda: HHG().test(*subset, reps=HHG_RESAMPLE_COUNT))
    job = f"HHG, n = {HHG_ROW_COUNT}, {HHG_RESAMPLE_COUNT} permutations"
    seconds = time_test("hhg", *subset, HHG_RESAMPLE_COUNT)
    yield compare_durations(job, seconds, "hyppo", peer_seconds, 2)
    for measure, title in (("pearson", "Pearson"), ("spearman", "Spearman"), ("xi", "ξ")):
        seconds = time_test(measure, x, y)
        peer_seconds = measure_seconds(create_scipy_test(measure, x, y))
        yield compare_durations(f"{title}, {size}", seconds, "SciPy", peer_seconds, 2)
