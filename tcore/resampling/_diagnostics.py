"""Pretests of whether a variable depends on its rows' groups or time.

Uniform permutations are valid if either variable is exchangeable, so a structure that one of
them does not show costs neither power nor time.
"""

import numpy as np
lazy from scipy import special

from tcore.core import Variable
from tcore.resampling._partition import Partition
from tcore.utils import FloatArray

# Even a weak group effect inflates false alarms, and resampling groups is cheap. Surrogates of a
# series are slow, and an autocorrelation too weak to detect does little harm.
_GROUP_PRETEST_LEVEL = 0.3
_TIME_PRETEST_LEVEL = 0.025
_MAX_FEATURES = 16
_MAX_LAG = 24
_BLOCK_COUNT = 8
_QUANTILE_ROWS = 2_000


def compute_level_features(variable: Variable) -> list[FloatArray]:
    """Return bounded scores: each numeric column winsorized, and indicators of common classes."""
    features = []
    last_index = variable.column_count - 1
    for j in sorted({k * last_index // (_MAX_FEATURES - 1) for k in range(_MAX_FEATURES)}):
        values = variable.values[:, j]
        if variable.levels[j] is None:
            features.append(_winsorize_values(values))
        else:
            counts = np.bincount(values.astype(np.intp))
            common = np.argsort(-counts, stable=True)[: min(np.count_nonzero(counts) - 1, 4)]
            features.extend((values == code).astype(np.float64) for code in common)
    return [feature - feature.mean() for feature in features if np.ptp(feature) > 0]


def compute_features(variable: Variable) -> list[FloatArray]:
    """Return the level features and their magnitudes, which show a changing variance."""
    features = compute_level_features(variable)
    return features + [np.abs(feature) for feature in features]


def has_group_effect(features: list[FloatArray], groups: Partition) -> bool:
    """Whether some feature may differ between `groups`."""
    return _has_unit_effect(features, groups, _GROUP_PRETEST_LEVEL)


def has_time_effect(features: list[FloatArray], times: Partition) -> bool:
    """Whether some feature is autocorrelated, drifts, or differs between time points."""
    blocks = Partition(times.labels * min(_BLOCK_COUNT, times.count) // times.count)
    return (
        _has_unit_effect(features, times, _TIME_PRETEST_LEVEL)
        or _has_unit_effect(features, blocks, _TIME_PRETEST_LEVEL)
        or is_autocorrelated([times.compute_means(feature) for feature in features])
    )


def is_autocorrelated(series: list[FloatArray]) -> bool:
    """Whether some series is autocorrelated at lag 1, or jointly at the first few lags."""
    for values in series:
        n = len(values)
        autocorrelations = compute_autocorrelations(values, max(1, min(_MAX_LAG, n // 4)))
        # Ljung and Box's terms are each about χ² with one degree of freedom.
        terms = n * (n + 2) * autocorrelations**2 / (n - 1 - np.arange(len(autocorrelations)))
        pvalues = special.chdtrc([1, len(terms)], [terms[0], terms.sum()])
        if pvalues.min() < _adjust_level(_TIME_PRETEST_LEVEL, series):
            return True
    return False


def compute_autocorrelations(values: FloatArray, max_lag: int) -> FloatArray:
    """Return the autocorrelations at lags 1 to `max_lag`, or zeros for a constant series."""
    centered = values - values.mean()
    products = np.array([centered[lag:] @ centered[:-lag] for lag in range(1, max_lag + 1)])
    return np.asarray(products / (centered @ centered or 1.0))


def _has_unit_effect(features: list[FloatArray], units: Partition, level: float) -> bool:
    """Whether some feature differs between `units`, by one-way analysis of variance."""
    threshold = _adjust_level(level, features)
    return any(_compute_anova_pvalue(feature, units) < threshold for feature in features)


def _adjust_level(level: float, features: list[FloatArray]) -> float:
    """A Bonferroni level that counts a level feature and its magnitude as one test."""
    return level / max(len(features) / 2, 1)


def _winsorize_values(values: FloatArray) -> FloatArray:
    """Clip to the 2% and 98% quantiles, and rescale to [0, 1]."""
    low, high = 2 * np.quantile(values[:: max(1, len(values) // _QUANTILE_ROWS)] / 2, [0.02, 0.98])
    if low == high:
        return np.asarray(values != low, np.float64)
    return np.asarray((np.clip(values, low, high) / 2 - low / 2) / (high / 2 - low / 2))


def _compute_anova_pvalue(values: FloatArray, units: Partition) -> float:
    n, total = len(values), len(values) * values.var()
    if not 1 < units.count < n or total <= 1e-20 * n:
        return 1.0
    between = units.sizes @ (units.compute_means(values) - values.mean()) ** 2
    within_fraction = np.clip(1 - between / total, 0, 1)
    return float(special.betainc((n - units.count) / 2, (units.count - 1) / 2, within_fraction))
