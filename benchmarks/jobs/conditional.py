"""The conditional test's level and power beside causal-learn's KCI, at level 5%."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
lazy from causallearn.utils.KCI.KCI import KCI_CInd

from benchmarks.timing import Row
from tcore.core import as_variable
from tcore.measures import ConditionalScreen, encode_columns
from tcore.utils import FloatArray

type Design = tuple[FloatArray, FloatArray, FloatArray]

NULL_SIZES = ((200, 1, 500), (200, 3, 500), (200, 5, 500), (1_000, 5, 400))
POWER_SAMPLE_COUNT = 25


def draw_designs(n: int, column_count: int, effect: float, seed: int) -> dict[str, Design]:
    """Return (x, y, z) for each design. With `effect` 0, x and y are independent given z."""
    rng = np.random.default_rng([seed, n, column_count])
    z = rng.normal(size=(n, column_count))
    index, first, last = z.sum(axis=1) / column_count**0.5, z[:, 0], z[:, -1]
    e, f = rng.normal(size=(2, n))
    shared = f + 0.2 * effect * e
    heavy_x, heavy_y = rng.standard_t(2, size=(2, n))
    pairs = {
        "Linear": (index + e, index + shared),
        "Strong confounding": (index + 0.3 * e, index + 0.3 * shared),
        "Square": (np.tanh(index) + e / 2, index**2 + f + 0.25 * effect * e**2),
        "Sine": (np.sin(index) + e / 2, np.cos(index + 1) + (f + 0.4 * effect * np.abs(e)) / 2),
        "Interaction": (first + e, first + f + 0.4 * effect * e * last),
        "Spread": (index + e, index + f * np.exp(0.3 * effect * e)),
        "Shared spread": (e * np.exp(first / 2), shared * np.exp(first / 2)),
        "Product in z": (first * last + e, first * last + shared),
        "Post-nonlinear": (np.exp(index + e), (index + shared) ** 3),
        "Heavy tails": (index + 0.3 * heavy_x + e / 2, index + heavy_y + 0.3 * effect * e),
        "Binary target": (index + e, (index + f + 0.3 * effect * e > 0).astype(float)),
        "Fast sine": (np.sin(2 * index) + e / 2, np.sin(2 * index + 0.8) + shared / 2),
    }
    return {name: (x, y, z) for name, (x, y) in pairs.items()}


def compute_pvalue(
    x: FloatArray, y: FloatArray, z: FloatArray, groups: object = None, time: object = None
) -> float:
    """The p-value of `compute_conditional_dependence`, without its statistic."""
    predictors, (target,), conditioning = (encode_columns(as_variable(v, "")) for v in (x, y, z))
    structure = (
        None if each is None else as_variable(each, "structure") for each in (groups, time)
    )
    screen = ConditionalScreen(target, conditioning, *structure, 0)
    return float(screen.score_columns(predictors).pvalues[0])


def compute_kci_pvalue(x: FloatArray, y: FloatArray, z: FloatArray) -> float:
    return float(KCI_CInd().compute_pvalue(x[:, None], y[:, None], z)[0])


def estimate_rejection_rates(
    test: Callable[..., float], draw: Callable[[int], dict[str, Design]], count: int
) -> dict[str, float]:
    rejections = [[test(*data) <= 0.05 for data in draw(seed).values()] for seed in range(count)]
    return dict(zip(draw(0), np.mean(rejections, axis=0).tolist(), strict=True))


def run() -> Iterator[Row]:
    for n, column_count, count in NULL_SIZES:
        draw = partial(draw_designs, n, column_count, 0)
        rates = estimate_rejection_rates(compute_pvalue, draw, count)
        measured = ", ".join(f"{name} {rate:.1%}" for name, rate in rates.items())
        job = f"False alarms, n = {n:,}, {column_count} in z"
        yield Row(job, measured, "7%", max(rates.values()) <= 0.07)
    for column_count in (1, 3, 5):
        draw = partial(draw_designs, 200, column_count, 1)
        result, peer_result = (
            np.mean(list(estimate_rejection_rates(test, draw, POWER_SAMPLE_COUNT).values()))
            for test in (compute_pvalue, compute_kci_pvalue)
        )
        job = f"Mean power, n = 200, {column_count} in z"
        yield Row(
            job,
            f"{result:.2f} against {peer_result:.2f} for KCI",
            "KCI's",
            bool(result >= peer_result),
        )
