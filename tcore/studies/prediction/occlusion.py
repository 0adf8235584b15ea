"""Figure 1 of Zhao and Zhu: as digits are occluded, trace correlation tracks misclassification."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import accumulate

import numpy as np
import pandas as pd

from tcore.trace import trace_correlation
from tcore.utils import (
    ASSETS_DIRECTORY,
    BoolArray,
    FloatArray,
    IntArray,
    Workers,
    check_choice,
    check_number,
    create_rng,
    map_parallel,
    spawn_seeds,
)

IMAGE_SIZE = 28
OCCLUSIONS = tuple(step / 14 for step in range(15))
# Without noise, fully occluded images would all be equal.
MIN_NOISE, MAX_NOISE = 0.05, 2.0

_CLASS_COUNT = 10
_TEST_STRIDE = 5
# Background and occluded pixels have almost no variance when the noise is low.
_RIDGE_PENALTY = 0.01
_ROW_INDICES, _COLUMN_INDICES = np.indices((IMAGE_SIZE, IMAGE_SIZE))
_CENTER_DISTANCES = np.maximum(
    abs(2 * _ROW_INDICES - IMAGE_SIZE + 1), abs(2 * _COLUMN_INDICES - IMAGE_SIZE + 1)
)
# Each pattern's sort key per pixel: the smallest keys are occluded first. Links hold these names.
PATTERNS: dict[str, IntArray] = {
    "top": _ROW_INDICES,
    "left": _COLUMN_INDICES,
    "centre": _CENTER_DISTANCES,
    "edges": -_CENTER_DISTANCES,
}

# Takes the clean training set, a corruption and corrupted test images, and returns their labels.
type Classifier = Callable[[Digits, ImageCorruption, FloatArray, np.random.Generator], IntArray]


@dataclass(frozen=True, eq=False)
class Digits:
    """Images of shape (n, 28, 28), with pixels in [0, 1], and their labels."""

    images: FloatArray
    labels: IntArray


@dataclass(frozen=True)
class ImageCorruption:
    """Occlusion followed by noise. The default noise is the paper's, which names no pattern."""

    occlusion: float = 0.0
    noise: float = 1.0
    pattern: str = "top"

    def __post_init__(self) -> None:
        check_number("occlusion", self.occlusion, 0, 1)
        check_number("noise", self.noise, MIN_NOISE, MAX_NOISE)
        check_choice("pattern", self.pattern, PATTERNS)

    @property
    def mask(self) -> BoolArray:
        """True for each occluded pixel."""
        ranks = np.argsort(np.argsort(PATTERNS[self.pattern], axis=None, stable=True))
        return (ranks < round(self.occlusion * IMAGE_SIZE**2)).reshape(IMAGE_SIZE, IMAGE_SIZE)

    def apply(self, images: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Zero the masked pixels, add Gaussian noise to every pixel, and clip to [0, 1]."""
        corrupted = images * ~self.mask
        corrupted += np.float32(self.noise) * rng.standard_normal(images.shape, dtype=np.float32)
        return np.clip(corrupted, 0, 1, out=corrupted)


@dataclass(frozen=True, eq=False)
class OcclusionPoint:
    """The test set's results under one corruption. The arrays hold one example of each digit."""

    corruption: ImageCorruption
    error: float
    normalized: float
    clean_images: FloatArray = field(repr=False)
    corrupted_images: FloatArray = field(repr=False)
    predicted_labels: IntArray = field(repr=False)


@cache
def load_digits() -> tuple[Digits, Digits]:
    """Return 4,000 training and 1,000 test digits."""
    with np.load(ASSETS_DIRECTORY / "data" / "mnist_5k.npz") as file:
        images, labels = file["X"].astype(np.float32) / 255, file["y"].astype(np.int64)
    # The file is sorted by label, so a stride keeps the classes balanced.
    is_test = np.arange(len(labels)) % _TEST_STRIDE == 0
    return Digits(images[~is_test], labels[~is_test]), Digits(images[is_test], labels[is_test])


def classify_by_discriminant(
    training: Digits, corruption: ImageCorruption, images: FloatArray, rng: np.random.Generator
) -> IntArray:
    """Label `images` by ridge-regularized linear discriminant analysis."""
    features = _pool_pixels(corruption.apply(training.images, rng))
    means = np.stack(
        [features[training.labels == label].mean(axis=0) for label in range(_CLASS_COUNT)]
    )
    residuals = features - means[training.labels]
    covariance = residuals.T @ residuals / len(residuals)
    weights = np.linalg.solve(covariance + _RIDGE_PENALTY * np.eye(len(covariance)), means.T)
    scores = _pool_pixels(images) @ weights - np.sum(means.T * weights, axis=0) / 2
    return np.asarray(scores.argmax(axis=1))


def compute_occlusion_point(
    corruption: ImageCorruption,
    *,
    classifier: Classifier = classify_by_discriminant,
    seed: int | np.random.SeedSequence = 0,
) -> OcclusionPoint:
    """Train and test. `seed` fixes the noise, so points differ only in their occlusion."""
    training, test = load_digits()
    test_rng, training_rng = map(create_rng, spawn_seeds(seed, 2))
    images = corruption.apply(test.images, test_rng)
    predicted_labels = classifier(training, corruption, images, training_rng)
    result = trace_correlation(images, pd.Categorical(test.labels), method="normal")
    example_indices = np.searchsorted(test.labels, np.arange(_CLASS_COUNT))
    return OcclusionPoint(
        corruption,
        error=float(np.mean(predicted_labels != test.labels)),
        normalized=result.normalized,
        clean_images=test.images[example_indices],
        corrupted_images=images[example_indices],
        predicted_labels=predicted_labels[example_indices],
    )


def occlusion_batches(
    *,
    noise: float = 1.0,
    pattern: str = "top",
    classifier: Classifier = classify_by_discriminant,
    seed: int | np.random.SeedSequence = 0,
    workers: Workers = -1,
) -> Iterator[tuple[OcclusionPoint, ...]]:
    """Compare misclassification with normalized TC as MNIST digits are occluded, in 14 steps.

    Parameters
    ----------
    noise : float, default 1
        The standard deviation of the noise on each pixel, from 0.05 to 2. White is 1.
    pattern : {"top", "left", "centre", "edges"}, default "top"
        Which pixels are occluded first.
    classifier : callable, optional
        `classifier(training, corruption, images, rng)` returns the labels of `images`. The default
        is a linear discriminant.
    seed : int, default 0
        The seed of the noise.
    workers : int or callable, default -1
        A thread count (-1 for every core), or a callable like `map`.

    Yields
    ------
    tuple of OcclusionPoint
        The points so far, each with its `error` and `normalized` trace correlation.

    Examples
    --------
    >>> (point,) = next(occlusion_batches(noise=0.5, workers=1))
    >>> point.corruption.occlusion, round(point.error, 1)
    (0.0, 0.2)
    """
    corruptions = [ImageCorruption(occlusion, noise, pattern) for occlusion in OCCLUSIONS]
    compute_point = partial(compute_occlusion_point, classifier=classifier, seed=seed)
    return accumulate((point,) for point in map_parallel(compute_point, corruptions, workers))


def as_frame(points: tuple[OcclusionPoint, ...]) -> pd.DataFrame:
    """Tabulate the points of `occlusion_batches`.

    Parameters
    ----------
    points : tuple of OcclusionPoint
        One value of `occlusion_batches`.

    Returns
    -------
    DataFrame
        One row per point: `occlusion`, `error` (the misclassified fraction) and `normalized`.

    Examples
    --------
    >>> as_frame(next(occlusion_batches(workers=1))).shape
    (1, 3)
    """
    rows = [(point.corruption.occlusion, point.error, point.normalized) for point in points]
    return pd.DataFrame(rows, columns=["occlusion", "error", "normalized"])


def _pool_pixels(images: FloatArray) -> FloatArray:
    """Average each 2 × 2 block, which halves the noise and leaves 196 features."""
    rows = images[:, ::2] + images[:, 1::2]
    return (rows[:, :, ::2] + rows[:, :, 1::2]).reshape(len(images), -1) / 4
