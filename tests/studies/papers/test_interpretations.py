"""Where a paper's text is ambiguous, only tcore's interpretation reproduces its result."""

import numpy as np
import pandas as pd

from tcore import maximal_correlation, simulate, trace_correlation
from tcore.studies.papers import PUBLISHED_TABLES, compare_moments

SEEDS = range(60)


def is_within_tolerance(published, samples):
    statistics = [trace_correlation(x, y, slices=16, method="normal").statistic for x, y in samples]
    mean, _ = compare_moments(published, 10_000, np.array(statistics))
    return abs(mean.recomputed - mean.published) <= mean.tolerance


def compute_masking_margin(first_noise, second_noise):
    x, y = simulate("masking", n=5_000, first_noise=first_noise, second_noise=second_noise)
    sawtooth, cubic = (maximal_correlation(column, y, kappa=None).correlation for column in x.T)
    return sawtooth - cubic


def test_table4_needs_uniform_y_not_uniform_angle():
    published = PUBLISHED_TABLES["table4"]["x"][-1]
    uniform_y = [simulate("circle", n=256, rng=seed, delta=0) for seed in SEEDS]
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, (len(SEEDS), 256))

    assert is_within_tolerance(published, uniform_y)
    assert not is_within_tolerance(published, zip(np.cos(angles), np.sin(angles), strict=True))


def test_table2_needs_equal_counts_not_equal_widths():
    published = PUBLISHED_TABLES["table2"]["w_shape"]["16"][-1]
    samples = [simulate("w_shape", n=256, rng=seed, m=10, delta=0) for seed in SEEDS]
    edges = np.linspace(-1, 1, 17)

    assert is_within_tolerance(published, samples)
    assert not is_within_tolerance(
        published, [(x, pd.cut(y, edges).as_unordered()) for x, y in samples]
    )


def test_masking_needs_standard_deviations_not_variances():
    assert compute_masking_margin(0.01, 0.2) > 0.05
    assert compute_masking_margin(0.01**0.5, 0.2**0.5) < 0
