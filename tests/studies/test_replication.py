import numpy as np
import pandas as pd
import pytest
from distributed import Client
from scipy import stats

import tcore
from tcore.models import create_formula_model
from tcore.studies.replication import compute_wilson_interval, run_replications
from tcore.utils import create_replication_rng


def draw_uniforms(root_seed, indices):
    return [create_replication_rng(root_seed, index).random() for index in indices]


def test_batch_sizes_double_up_to_the_maximum():
    steps = run_replications(draw_uniforms, 20, max_batch_size=6, first_batch_size=1)
    assert [(step.done, step.total) for step in steps] == [(k, 20) for k in (1, 3, 7, 13, 19, 20)]


def test_results_do_not_depend_on_workers_or_batch_size():
    def run(**options):
        return np.concatenate([s.result for s in run_replications(draw_uniforms, 30, **options)])

    expected = run(workers=1)
    np.testing.assert_array_equal(run(workers=3, max_batch_size=7), expected)
    np.testing.assert_array_equal(run(workers=map), expected)
    assert not np.array_equal(run(rng=1), expected)


def test_closing_stops_the_work():
    batches = []
    steps = run_replications(lambda _, indices: batches.append(indices), 1000, workers=1)
    next(steps)
    steps.close()
    assert batches == [range(1)]


def test_wilson_interval_against_scipy():
    low, high = compute_wilson_interval(np.array([0, 7, 20]) / 20, 20)
    expected = [stats.binomtest(k, 20).proportion_ci(method="wilson") for k in (0, 7, 20)]
    np.testing.assert_allclose(np.column_stack([low, high]), expected, atol=1e-7)


@pytest.mark.slow
def test_dask_cluster_gives_the_local_result_for_user_functions():
    def draw_dose(n, rng, slope=1.0):
        x = rng.random(n)
        return x, np.tanh(slope * x) + 0.3 * rng.normal(size=n)

    def compute_covariance(x, y):
        return abs(np.cov(x, y)[0, 1])

    def run_studies(workers):
        measures = ["tc", compute_covariance]
        formula = create_formula_model("x^2 + noise")
        return (
            tcore.power_curve(
                draw_dose, {"slope": [0, 1]}, n=30, reps=40, measures=measures, workers=workers
            ),
            tcore.null_distribution(formula, n=30, reps=250, workers=workers).statistic,
            tcore.find_sample_size(draw_dose, "pearson", reps=30, workers=workers),
        )

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with Client(n_workers=2, scheduler_kwargs={"dashboard": False}, **options) as client:
        curve, statistics, sample_size = run_studies(client.get_executor().map)
    expected = run_studies(1)
    pd.testing.assert_frame_equal(curve, expected[0])
    np.testing.assert_array_equal(statistics, expected[1])
    assert sample_size == expected[2]
