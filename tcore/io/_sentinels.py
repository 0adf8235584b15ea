"""Detecting sentinel values: numbers such as -999 that encode a missing measurement."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tcore.utils import FloatArray

# Conventional codes: runs of nines such as -99 or 999.9, and the limits of data loggers' formats.
_CONVENTIONAL_CODE = re.compile(r"-9+(\.9+)?|99|9{3,}(\.9+)?|-[67]999|-3276[78]|32767")
_MIN_VALUE_COUNT = 10
_MIN_DISTINCT_COUNT = 5
# The minimum distance, in ranges of the other values, for a code that another column confirms.
_MIN_SHARED_DISTANCE = 0.25


@dataclass(frozen=True)
class Candidate:
    """An extreme value that is isolated from the rest of its column.

    `codes` holds it and the related codes that occur with it, such as 97 and 98 beside 99.
    """

    value: float
    codes: list[float]
    is_sentinel: bool


def detect_sentinels(columns: Mapping[str, FloatArray]) -> dict[str, list[Candidate]]:
    """Classify the isolated extremes of each column. A sentinel in one column applies to all."""
    extremes = {
        name: {float(np.fmin.reduce(values)), float(np.fmax.reduce(values))}
        for name, values in columns.items()
    }

    def classify_all(known_codes: set[float]) -> dict[str, list[Candidate]]:
        return {
            name: [
                candidate
                for value in sorted(extremes[name])
                if (candidate := _classify_extreme(values, value, value in known_codes))
            ]
            for name, values in columns.items()
        }

    candidates = classify_all(set())
    known_codes = {c.value for group in candidates.values() for c in group if c.is_sentinel}
    return classify_all(known_codes) if known_codes else candidates


def _classify_extreme(values: FloatArray, value: float, is_known_code: bool) -> Candidate | None:
    is_conventional = _CONVENTIONAL_CODE.fullmatch(f"{value:.10g}") is not None
    if not (is_conventional or (value < 0 and value.is_integer())):
        return None
    if not (is_conventional or is_known_code or np.count_nonzero(values == value) > 1):
        return None
    related = [value]
    if is_conventional:
        related += [value - np.sign(value) * step for step in (1, 2)]
        related += [value * digit / 9 for digit in (7, 8)]
    is_code = np.isin(values, related)
    others = values[np.isfinite(values) & ~is_code]
    if len(others) == 0:
        return None
    # A code at the other extreme must not widen the range that this one is compared with.
    opposite = others.max() if value < 0 else others.min()
    if abs(opposite) >= 99 and _CONVENTIONAL_CODE.fullmatch(f"{opposite:.10g}"):
        others = others[others != opposite] if np.ptp(others) else others
    low, high = others.min(), others.max()
    distance = max(low - value, value - high)
    is_far = distance > high - low
    has_wrong_sign = value < 0 <= low
    is_repeated = np.count_nonzero(is_code) > 1
    codes = np.unique(values[is_code]).tolist()

    if is_known_code and (has_wrong_sign or distance > _MIN_SHARED_DISTANCE * (high - low)):
        return Candidate(value, codes, is_sentinel=True)
    # A refund of -99 mirrors a price of 99, and a code does not.
    is_impossible = is_conventional and value <= -99 and has_wrong_sign and -value not in others
    if len(others) < _MIN_VALUE_COUNT or not (is_far or is_impossible):
        return None
    if is_conventional:
        is_price_list = np.median(np.trunc(others) % 10) == 9
        is_sentinel = value <= -999 or (is_repeated and low < high and not is_price_list)
    elif len(np.unique(others)) >= _MIN_DISTINCT_COUNT:
        # Among mostly negative values, a repeated extreme may be a recurring payment.
        is_sentinel = np.median(others) >= 0
    else:
        return None
    return Candidate(value, codes, bool(is_sentinel))
