"""Table 3 of Zhao and Zhu: the power of each of the four HHG statistics.

R's `hhg.test` returns all four, and the paper does not say which it reports. This shares no code
with tcore's HHG, so its first statistic also checks the HHG rows of `tcore reproduce table3`.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform
from scipy.special import xlogy

from benchmarks.timing import Row
from tcore.models import simulate
from tcore.resampling import compute_stopping_threshold, generate_permutations
from tcore.studies.papers import ALPHA, PUBLISHED_TABLES, SAMPLE_SIZE, compare_power
from tcore.utils import BoolArray, FloatArray, IntArray, jit_compile_fastmath

STATISTIC_NAMES = (
    "Sum of χ²",
    "Sum of likelihood ratios",
    "Largest χ²",
    "Largest likelihood ratio",
)
BATCH_COUNT, BATCH_SIZE = 9, 11
# As in R, the largest χ² excludes tables with an expected count of at most this in any cell.
MIN_EXPECTED_COUNT = 2
K_LOG_K = xlogy(np.arange(SAMPLE_SIZE), np.arange(SAMPLE_SIZE))


@jit_compile_fastmath
def compute_statistics(
    ranks: IntArray, row_indices: IntArray, class_bounds: IntArray
) -> tuple[float, float, float, float]:
    """`ranks[i, j]` is j's rank by distance from i, and `row_indices` is sorted by class.

    Only two rows of the same class give a 2 × 2 table with no empty margin. Its total is m, its
    margins are r and c, and its first cell is `joint`.
    """
    m, class_ranks = len(ranks) - 2, np.empty(len(ranks), np.int32)
    sum_chi = sum_ratio = max_chi = max_ratio = 0.0
    for label in range(len(class_bounds) - 1):
        members = row_indices[class_bounds[label] : class_bounds[label + 1]]
        c = len(members) - 2
        for i in members:
            for j in range(len(members)):
                class_ranks[j] = ranks[i, members[j]]
            for radius in class_ranks[: len(members)]:
                r, joint = radius - 1, -1
                if not (0 < r < m and c > 0):
                    continue
                for k in range(len(members)):
                    joint += class_ranks[k] < radius
                chi = m * float(m * joint - r * c) ** 2 / (r * (m - r) * c * (m - c))
                ratio = K_LOG_K[joint] + K_LOG_K[r - joint] + K_LOG_K[c - joint]
                ratio += K_LOG_K[m - r - c + joint] + K_LOG_K[m]
                ratio -= K_LOG_K[r] + K_LOG_K[m - r] + K_LOG_K[c] + K_LOG_K[m - c]
                sum_chi, sum_ratio = sum_chi + chi, sum_ratio + ratio
                max_ratio = max(max_ratio, ratio)
                if min(r, m - r) * min(c, m - c) > MIN_EXPECTED_COUNT * m:
                    max_chi = max(max_chi, chi)
    return sum_chi, sum_ratio, max_chi, max_ratio


def simulate_rejections(class_count: int, q: int, rng: np.random.Generator) -> BoolArray:
    x, y = simulate("matrix_classes", n=SAMPLE_SIZE, rng=rng, classes=class_count, q=q)
    labels = pd.factorize(y)[0]
    distances = squareform(pdist(x.reshape(SAMPLE_SIZE, -1)))
    ranks = distances.argsort().argsort().astype(np.int32)
    class_bounds = np.append(0, np.cumsum(np.bincount(labels)))
    observed = np.array(compute_statistics(ranks, labels.argsort(), class_bounds))
    exceedances = np.zeros(len(STATISTIC_NAMES))
    threshold = compute_stopping_threshold(ALPHA, BATCH_COUNT * BATCH_SIZE)
    for _ in range(BATCH_COUNT):
        for permutation in generate_permutations(BATCH_SIZE, SAMPLE_SIZE, rng):
            exceedances += (
                np.array(compute_statistics(ranks, permutation, class_bounds)) >= observed
            )
        if exceedances.min() >= threshold:
            break
    return exceedances < threshold


def estimate_powers(class_count: int, q: int, reps: int) -> FloatArray:
    rng = np.random.default_rng((class_count, q))
    rejections = [simulate_rejections(class_count, q, rng) for _ in range(reps)]
    return np.asarray(np.mean(rejections, axis=0))


def run() -> Iterator[Row]:
    table = PUBLISHED_TABLES["table3"]
    reps = table["reps"]
    for class_count in (8, 16):
        published = table[str(class_count)]["hhg"]
        yield Row(
            f"H = {class_count}, the paper, at q = {table['q']}", ", ".join(map(str, published))
        )
        powers = np.transpose([estimate_powers(class_count, q, reps) for q in table["q"]])
        for name, estimates in zip(STATISTIC_NAMES, powers, strict=True):
            cells = (
                compare_power(expected, reps, estimate, reps)
                for expected, estimate in zip(published, estimates, strict=True)
            )
            texts = (f"{cell.recomputed:.1f} {'✓' if cell.agrees else '✗'}" for cell in cells)
            yield Row(f"H = {class_count}, {name}", ", ".join(texts))
