"""Features of columns, for the conditional test: cosines of ranks, and class indicators."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from tcore.core import Variable, compute_ranks
from tcore.utils import FloatArray, IntArray

FREQUENCY_COUNT = 4
_MAX_CLASS_FEATURES = 24
_MIN_TIME_POINTS = 100
_MAX_SCORE = 5.0
_MAX_PAIRED_COLUMNS = 6
_MAX_JOINT_FEATURES = 48
_MAX_BLOCK_CELLS = 1 << 15
_MIN_BLOCK_COLUMNS = 6


@dataclass(frozen=True, eq=False)
class EncodedColumn:
    """One column in a form from which any subset of rows gives features quickly.

    Attributes
    ----------
    name : str
        The column's name.
    cosine, score : ndarray or None
        cos(π × rank) and the clipped standardized value of a numeric column; 0 where missing.
    classes : ndarray or None
        Class numbers by falling frequency. For a numeric column, 1 marks a missing value. So a
        missing value is information like any other, and no row is dropped.
    is_time : bool
        Whether the column holds dates or a running count, along which seasons may repeat.
    """

    name: str
    cosine: FloatArray | None
    score: FloatArray | None
    classes: IntArray | None
    is_time: bool = False

    @classmethod
    def from_values(cls, name: str, values: FloatArray, *, is_categorical: bool = False) -> Self:
        is_present = np.isfinite(values)
        if is_categorical:
            codes = np.where(is_present, values + 1, 0).astype(np.intp)
            by_frequency = np.argsort(-np.bincount(codes), stable=True)
            return cls(name, None, None, np.argsort(by_frequency).astype(np.int32)[codes])
        cosine, score = np.zeros((2, len(values)), np.float32)
        if len(present := values[is_present]):
            cosine[is_present] = np.cos(np.pi * compute_ranks(present))
            score[is_present] = _compute_scores(present)
        return cls(name, cosine, score, None if is_present.all() else (~is_present).astype(np.int8))

    def __len__(self) -> int:
        return next(len(array) for array in (self.cosine, self.classes) if array is not None)

    def take(self, indices: IntArray) -> Self:
        return replace(
            self,
            cosine=None if self.cosine is None else self.cosine[indices],
            score=None if self.score is None else self.score[indices],
            classes=None if self.classes is None else self.classes[indices],
        )

    def compute_indicators(self, max_count: int) -> FloatArray:
        """Return centered indicators of the commonest classes, of shape (count, n)."""
        assert self.classes is not None
        class_count = int(self.classes.max()) + 1
        # Of two classes, the second adds nothing.
        count = 1 if class_count <= 2 else min(class_count, max_count)
        indicators = np.equal.outer(np.arange(count), self.classes).astype(np.float32)
        return np.asarray(indicators - indicators.mean(axis=1, keepdims=True))

    def compute_features(self) -> FloatArray:
        """Return the features of shape (count, n), the most informative first."""
        if self.cosine is None:
            return self.compute_indicators(_MAX_CLASS_FEATURES) * np.float32(1.4)
        features = expand_cosine(self.cosine, FREQUENCY_COUNT)
        if self.classes is None:
            return features
        return np.vstack([features * (self.classes == 0), self.compute_indicators(1)])


@dataclass(frozen=True, eq=False)
class FeatureBlock:
    """The features of several predictors, of shape (predictor, feature, n).

    `scores`, of shape (predictor, n), is None unless each predictor is one complete numeric column.
    """

    features: FloatArray
    scores: FloatArray | None


def encode_columns(variable: Variable) -> list[EncodedColumn]:
    columns = []
    for name, values, levels in zip(
        variable.columns, variable.values.T, variable.levels, strict=True
    ):
        column = EncodedColumn.from_values(name, values, is_categorical=levels is not None)
        is_time = levels is None and (name in variable.dates or _is_running_count(values))
        columns.append(replace(column, is_time=is_time))
    return columns


def _is_running_count(values: FloatArray) -> bool:
    """Whether `values` are nearly all of a long range of integers."""
    if not values[0].is_integer() or (values != np.rint(values)).any():
        return False
    count = len(np.unique(values))
    return bool(count >= _MIN_TIME_POINTS and values.max() < values.min() + 1.25 * count)


def expand_cosine(cosine: FloatArray, count: int) -> FloatArray:
    """Turn cos(πu) of shape (..., n) into cos(kπu) / k of shape (..., count, n)."""
    terms = np.empty((*cosine.shape[:-1], count, cosine.shape[-1]), np.float32)
    previous, current = np.ones_like(cosine), cosine
    for k in range(count):
        np.divide(current, k + 1, out=terms[..., k, :])
        previous, current = current, 2 * cosine * current - previous
    return terms


def compute_rank_cosines(rows: FloatArray) -> FloatArray:
    """Return cos(π × rank) along each row."""
    return np.cos(np.pi * np.array([compute_ranks(row) for row in rows], np.float32))


def iterate_feature_blocks(
    columns: Sequence[EncodedColumn],
) -> Iterator[tuple[list[int], FeatureBlock]]:
    """Yield blocks that treat each column as a predictor, with the columns' indices."""
    complete = [j for j, column in enumerate(columns) if column.classes is None]
    for j, column in enumerate(columns):
        if column.classes is not None:
            yield [j], FeatureBlock(column.compute_features()[None], None)
    size = max(_MIN_BLOCK_COLUMNS, _MAX_BLOCK_CELLS // len(columns[0]))
    for start in range(0, len(complete), size):
        indices = complete[start : start + size]
        cosines = np.array([columns[j].cosine for j in indices])
        scores = np.array([columns[j].score for j in indices])
        yield indices, FeatureBlock(expand_cosine(cosines, FREQUENCY_COUNT), scores)


def build_joint_block(columns: Sequence[EncodedColumn]) -> FeatureBlock:
    """Return the block of one predictor that consists of all `columns`."""
    if len(columns) == 1:
        return next(iterate_feature_blocks(columns))[1]
    by_column = [column.compute_features() for column in columns]
    leading = [features[0] for features in by_column]
    products = [a * b for a, b in combinations(leading[:_MAX_PAIRED_COLUMNS], 2)]
    others = max(_MAX_JOINT_FEATURES // len(columns), 2)
    joint = np.vstack([leading, products, *(features[1:others] for features in by_column)])
    return FeatureBlock(joint[None], None)


def _compute_scores(values: FloatArray) -> FloatArray:
    """Standardize by the 5% and 95% quantiles, and clip outliers."""
    low, median, high = np.quantile(values / 2, [0.05, 0.5, 0.95])
    scale = (high - low) / 3.3 or np.abs(values / 2 - median).max() or 1.0
    with np.errstate(over="ignore"):
        return np.asarray(np.clip((values / 2 - median) / scale, -_MAX_SCORE, _MAX_SCORE))
