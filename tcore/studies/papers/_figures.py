"""Figures 1–5 of Zhao and Zhu."""

from functools import partial
from importlib.util import find_spec
from itertools import product

import numpy as np
import pandas as pd

from tcore.studies.null import NullDistribution, null_batches, null_batches_by_slices
from tcore.studies.papers._experiment import (
    ALPHA,
    SAMPLE_SIZE,
    Item,
    PartialResults,
    RunOptions,
    concatenate_experiments,
)
from tcore.studies.prediction.occlusion import (
    OCCLUSIONS,
    Classifier,
    as_frame,
    classify_by_discriminant,
    occlusion_batches,
)
from tcore.studies.prediction.regression import SIGNAL_COLUMN_COUNTS, iterate_regression_means
from tcore.studies.smoothing import estimate_density
from tcore.trace import KERNELS
from tcore.utils import InputError

# This loads PyTorch, an optional dependency.
lazy from tcore.studies.prediction.lenet import classify_by_lenet

_CLASS_COUNTS = (2, 4, 8, 16)
_SLICE_COUNTS = (8, 16, 32, 64)
_NOISE_LEVELS = tuple(step / 10 for step in range(11))
_SUMMARY_NOISE_LEVEL = 0.5
_GRID_STRIDE = 2
_DIGITS_CONCLUSION = (
    "As more of each digit is hidden, trace correlation falls in step with a classifier's "
    "accuracy, and needs no training."
)
_DIGITS_DESCRIPTION = (
    "MNIST digits are hidden from the top, then covered with standard normal noise. A classifier "
    "learns from 4,000 of them. Its errors and the trace correlation are taken on 1,000 others."
)


def _simulate_occlusion(classifier: Classifier, options: RunOptions) -> PartialResults:
    for points in occlusion_batches(
        classifier=classifier, seed=options.rng, workers=options.workers
    ):
        yield as_frame(points), len(points) / len(OCCLUSIONS)


def _simulate_occlusion_with_lenet(options: RunOptions) -> PartialResults:
    if find_spec("torch") is None:
        raise InputError('LeNet-5 needs PyTorch: in a clone, run pip install ".[lenet]".')
    return _simulate_occlusion(classify_by_lenet, options)


def _simulate_class_density(
    dependent: bool, class_count: int, options: RunOptions
) -> PartialResults:
    for distribution in null_batches(
        "matrix_classes",
        n=SAMPLE_SIZE,
        alternative=True,
        classes=class_count,
        q=10,
        dependent=dependent,
        **vars(options),
    ):
        row = _describe_distribution(distribution, dependent, class_count)
        yield pd.DataFrame([row]), distribution.reps / options.reps


def _simulate_slice_densities(dependent: bool, options: RunOptions) -> PartialResults:
    for distributions in null_batches_by_slices(
        "quadratic",
        n=SAMPLE_SIZE,
        slices=_SLICE_COUNTS,
        alternative=True,
        m=10 if dependent else 0,
        delta=1.0,
        **vars(options),
    ):
        rows = [
            _describe_distribution(distribution, dependent, slice_count)
            for slice_count, distribution in zip(_SLICE_COUNTS, distributions, strict=True)
        ]
        yield pd.DataFrame(rows), distributions[0].reps / options.reps


def _describe_distribution(
    distribution: NullDistribution, dependent: bool, slice_count: int
) -> dict[str, object]:
    values = distribution.normalized
    mean, std = values.mean(), values.std()
    grid, density = estimate_density(values)
    return {
        "dependent": dependent,
        "slices": slice_count,
        "mean": mean,
        "sd": std,
        "skewness": np.mean(((values - mean) / std) ** 3),
        "rejected": distribution.size(ALPHA)["normal"],
        "grid": grid[::_GRID_STRIDE].round(3).tolist(),
        "density": density[::_GRID_STRIDE].round(4).tolist(),
    }


def _simulate_regression(poisson: bool, options: RunOptions) -> PartialResults:
    for means in iterate_regression_means(poisson=poisson, **vars(options)):
        means.insert(0, "model", "Poisson" if poisson else "Normal")
        yield means, means["reps"].sum() / (options.reps * len(SIGNAL_COLUMN_COUNTS))


def _simulate_kernel_power(delta: float, kernel: str, options: RunOptions) -> PartialResults:
    for distribution in null_batches(
        "circle",
        n=SAMPLE_SIZE,
        slices=16,
        kernel=kernel,
        alternative=True,
        delta=delta,
        **vars(options),
    ):
        row = {
            "delta": delta,
            "kernel": kernel,
            "normalized": distribution.normalized.mean(),
            "power": distribution.size(ALPHA)["normal"],
        }
        yield pd.DataFrame([row]), distribution.reps / options.reps


def _format_error_correlation(points: pd.DataFrame) -> str:
    """Format Pearson's correlation of the prediction error with normalized TC."""
    return f"{points['error'].corr(points['normalized']):.3f}".replace("-", "−")


def _summarize_occlusion(classifier_name: str, points: pd.DataFrame) -> str:
    first_error, last_error = points["error"].iloc[[0, -1]]
    return (
        f"{classifier_name} misreads from {first_error:.0%} to {last_error:.0%} of the digits. "
        f"That error's correlation with normalized TC is {_format_error_correlation(points)}."
    )


def _summarize_null_sizes(densities: pd.DataFrame) -> str:
    rows = densities[~densities["dependent"]].itertuples()
    sizes = ", ".join(f"{row.rejected:.1%} at H = {row.slices}" for row in rows)
    return f"Under independence, the normal test at level 5% rejects {sizes}."


def _summarize_regression(points: pd.DataFrame) -> str:
    poisson, normal = (
        _format_error_correlation(group) for _, group in points.groupby("model", sort=False)
    )
    return (
        f"The correlation of the test error with normalized TC is {poisson} for Poisson "
        f"regression and {normal} for normal regression."
    )


def _summarize_kernel_powers(points: pd.DataFrame) -> str:
    power = points[points["delta"] == _SUMMARY_NOISE_LEVEL].set_index("kernel")["power"]
    nonlinear_power = power.drop("linear")
    return (
        f"At δ = {_SUMMARY_NOISE_LEVEL}, power is {power['linear']:.0%} with no kernel, and from "
        f"{nonlinear_power.min():.0%} to {nonlinear_power.max():.0%} with one."
    )


FIGURE_ITEMS: tuple[Item, ...] = (
    Item(
        name="figure1",
        title="Figure 1: hidden digits",
        kind="digits",
        conclusion=_DIGITS_CONCLUSION,
        description=_DIGITS_DESCRIPTION,
        experiment=partial(_simulate_occlusion, classify_by_discriminant),
        summarize=partial(_summarize_occlusion, "A linear discriminant"),
    ),
    Item(
        name="lenet",
        title="Figure 1 with LeNet-5",
        kind="digits",
        conclusion=_DIGITS_CONCLUSION,
        description=_DIGITS_DESCRIPTION,
        experiment=_simulate_occlusion_with_lenet,
        summarize=partial(_summarize_occlusion, "The paper's network, LeNet-5,"),
    ),
    Item(
        name="figure2",
        title="Figure 2: densities, by class",
        kind="densities",
        conclusion="With independent data the normalized trace correlation nears N(0, 1) only as "
        "the classes grow in number; with two it is narrow and skewed.",
        description="Kernel densities on Models 1 (above) and 2 (below), with n = 256 and H "
        "classes. The normal curves below have the mean and standard deviation of the simulated "
        "values.",
        experiment=concatenate_experiments(
            [
                partial(_simulate_class_density, *part)
                for part in product((False, True), _CLASS_COUNTS)
            ]
        ),
        summarize=_summarize_null_sizes,
        reps=10_000,
    ),
    Item(
        name="figure3",
        title="Figure 3: densities, by slice",
        kind="densities",
        conclusion="Slicing a continuous Y gives nearly normal distributions too, and fewer slices "
        "move the dependent one further from 0.",
        description="Kernel densities on Model 3 with m = 0 (above) and m = 10 (below), n = 256 "
        "and δ = 1. The normal curves below have the mean and standard deviation of the simulated "
        "values.",
        experiment=concatenate_experiments(
            [partial(_simulate_slice_densities, dependent) for dependent in (False, True)]
        ),
        summarize=_summarize_null_sizes,
        reps=10_000,
    ),
    Item(
        name="figure4",
        title="Figure 4: trace regression",
        kind="regression",
        conclusion="As more columns of the matrix carry signal, trace correlation rises and a "
        "fitted model's error falls, so the first can stand in for the second.",
        description="Models 6 and 7: 32 × 32 matrices with m true columns, 1,024 to train and "
        "1,024 to test, fitted with a nuclear-norm penalty. The Poisson model's coefficients are "
        "scaled to norm 1.",
        experiment=concatenate_experiments(
            [partial(_simulate_regression, poisson) for poisson in (True, False)]
        ),
        summarize=_summarize_regression,
        reps=50,
        min_reps=1,
    ),
    Item(
        name="figure5",
        title="Figure 5: kernels",
        kind="kernels",
        conclusion="A kernel helps trace correlation to see dependence that is not a function, "
        "such as a circle.",
        description="Means over samples from the circle of Example 4, with n = 256 and H = 16. "
        "Power is at level 0.05, by the normal approximation. Each kernel's γ comes from the "
        "median distance.",
        experiment=concatenate_experiments(
            [partial(_simulate_kernel_power, *part) for part in product(_NOISE_LEVELS, KERNELS)]
        ),
        summarize=_summarize_kernel_powers,
        reps=2_000,
    ),
)
