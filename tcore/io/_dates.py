"""Parsing dates in any field order, times of day and durations."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tcore.io._cells import StringArray, extract_groups, match_pattern, to_mask, to_writable_array
from tcore.utils import BoolArray, FloatArray

type DatetimeArray = NDArray[np.datetime64]

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}"
_TIME = (
    r"(?P<hour>\d{1,3}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?(?P<fraction>[.,]\d+)?"
    r" ?(?P<meridiem>am|pm|)"
)
_ZONE = r" ?(?:z|utc|gmt)?(?:(?P<zone_hour>[-+]\d\d):?(?P<zone_minute>\d\d)?)?"
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
    rf"(?P<first>\d{{4}}|\d\d?|{_MONTH})(?:st|nd|rd|th)?(?P<mark>[-/. ]) ?"
    rf"(?P<middle>\d\d?|{_MONTH})(?:st|nd|rd|th)?[-/., ] ?(?P<last>\d{{4}}|\d\d?)"
    rf"(?:(?:[t_:]|,? +){_TIME}{_ZONE})?$"
)
_COMPACT_DATE = r"^([12]\d{3})([01]\d)([0-3]\d)[t:_ ]([0-2]\d):?([0-5]\d)"
# Substitutions that expand other formats to `_DATE`. A month or a quarter becomes its first day.
_EXPANSIONS = {
    rf"{_COMPACT_DATE}z?$": r"\1-\2-\3 \4:\5",
    rf"{_COMPACT_DATE}:?([0-5]\d(?:\.\d+)?)z?$": r"\1-\2-\3 \4:\5:\6",
    r"^([12]\d{3})[-/m](\d\d)$": r"\1-\2-01",
    r"^(\d\d?)[-/]([12]\d{3})$": r"\2-\1-01",
    rf"^([12]\d{{3}})[- ]({_MONTH})$": r"1 \2 \1",
    rf"^({_MONTH})(?:[- ](\d{{4}})|-(\d\d))$": r"1 \1 \2\3",
    rf"^(\d\d)({_MONTH})(\d{{4}})(:.*)?$": r"\1 \2 \3\4",
    **{
        rf"^(?:([12]\d{{3}})[- ]?q{quarter}|q{quarter}[- ]([12]\d{{3}}))$": rf"\1\2-{month}-01"
        for quarter, month in enumerate((1, 4, 7, 10), 1)
    },
}
_DATE_OR_TIME = re.compile("|".join([_DATE, *_EXPANSIONS, r"^\d{1,3}:\d\d"]))
# The positions of the year, the month and the day.
_FIELD_INDICES = {"day-first": (2, 1, 0), "month-first": (2, 0, 1), "year-first": (0, 1, 2)}
_CENTURY_PIVOT = 69  # As in POSIX: 69 is 1969, and 68 is 2068.
_SERIAL_EPOCH = np.datetime64("1899-12-30", "us")
_MIN_SERIAL, _MAX_SERIAL = 3_000, 100_000
_MIN_COMPACT_DATE, _MAX_COMPACT_DATE = 1800_01_01, 2100_12_31
_PROBE_SIZE = 64


@dataclass(frozen=True)
class DateFields:
    """Three numeric fields and a time per cell, before a field order is chosen.

    `explicit_orders` marks the cells whose format implies their order, such as 2020-03-04.
    """

    fields: tuple[FloatArray, FloatArray, FloatArray]
    explicit_orders: dict[str, BoolArray]
    has_short_year: BoolArray
    is_dotted: bool
    seconds: FloatArray

    @classmethod
    def from_cells(cls, cells: StringArray) -> Self:
        cells = pc.ascii_lower(cells)
        if match_pattern(cells, "|".join(_EXPANSIONS)).any():
            for pattern, replacement in _EXPANSIONS.items():
                cells = pc.replace_substring_regex(cells, pattern, replacement)
        groups = extract_groups(cells, _DATE)
        texts = groups["first"], groups["middle"], groups["last"]
        lengths = [np.asarray(pc.binary_length(text)) for text in texts]
        is_name = [to_mask(pc.ascii_is_alpha(text)) for text in texts]
        first, middle, last = map(_parse_date_field, texts)
        is_year_first = (lengths[0] == 4) & ~is_name[0]
        has_short_year = ~is_year_first & (lengths[2] < 4)
        is_dotted, is_spaced = (to_mask(pc.equal(groups["mark"], mark)) for mark in ". ")
        # 1.2.10 is a version, and 12 05 20 a telephone number.
        is_code = (is_dotted & (lengths[0] + lengths[1] < 4)) | is_spaced
        first[has_short_year & ((lengths[2] < 2) | (is_code & ~is_name[0] & ~is_name[1]))] = np.nan
        explicit_orders = {
            "year-first": is_year_first,
            "month-first": is_name[0],
            "day-first": is_name[1] & ~is_year_first,
        }
        zone_hours = _parse_field(groups["zone_hour"])
        zone_minutes = np.copysign(_parse_field(groups["zone_minute"]), zone_hours)
        seconds = _compute_seconds(groups) - 3600 * zone_hours - 60 * zone_minutes
        is_any_dotted = bool(is_dotted.any())
        return cls((first, middle, last), explicit_orders, has_short_year, is_any_dotted, seconds)

    @property
    def needs_order(self) -> bool:
        """Whether any cell is a date whose format does not imply its field order."""
        return not np.any([np.isnan(self.fields[0]), *self.explicit_orders.values()], axis=0).all()

    def to_datetimes(self, order: str) -> DatetimeArray:
        """Return the dates, with NaT where invalid. Times with a zone are converted to UTC."""
        fields = [self.fields[index] for index in _FIELD_INDICES[order]]
        for explicit_order, mask in self.explicit_orders.items():
            pairs = zip(_FIELD_INDICES[explicit_order], fields, strict=True)
            fields = [np.where(mask, self.fields[index], field) for index, field in pairs]
        year, month, day = fields
        year = year + self.has_short_year * np.where(year < _CENTURY_PIVOT, 2000, 1900)
        return _build_dates(year, month, day) + _to_timedelta(self.seconds)


def is_date_or_time(text: str) -> bool:
    return _DATE_OR_TIME.match(text.lower()) is not None


def parse_iso_dates(cells: StringArray) -> DatetimeArray | None:
    """Cast a column of ISO 8601 dates without time zones, or return None if it has other cells."""
    try:
        pc.cast(cells[:_PROBE_SIZE], pa.timestamp("us"))
        return to_writable_array(pc.cast(cells, pa.timestamp("us")))
    except pa.ArrowInvalid:
        return None


def parse_hours(cells: StringArray) -> FloatArray:
    """Parse times of day or durations as hours, with NaN for other cells.

    >>> parse_hours(pa.array(["1:30 PM", "00:45:00", "noon"]))
    array([13.5 ,  0.75,   nan])

    Two fields are minutes and seconds if they have a fraction, or if other cells show that the
    hour is omitted where it is zero.

    >>> parse_hours(pa.array(["45:00", "1:30:00"]))
    array([0.75, 1.5 ])
    """
    groups = extract_groups(pc.ascii_lower(cells), f"^{_TIME}$")
    hours = _compute_seconds(groups) / 3600
    leading_field, fraction = _parse_field(groups["hour"]), _parse_field(groups["fraction"])
    is_short = to_mask(pc.equal(groups["second"], "")) & to_mask(pc.equal(groups["meridiem"], ""))
    short, long = (
        leading_field[is_short],
        leading_field[to_mask(pc.not_equal(groups["second"], ""))],
    )
    omits_zero_hour = (
        len(short) > 0
        and len(long) > 0
        and long.max() < np.median(short)
        and short.max() < 60
        and (long.min() <= 1 or short.max() > 24)
    )
    if omits_zero_hour or fraction[is_short].any():
        seconds = 60 * leading_field + _parse_field(groups["minute"]) + fraction
        hours[is_short] = seconds[is_short] / 3600
    return hours


def convert_numbers_to_dates(numbers: FloatArray) -> DatetimeArray:
    """Interpret 20201231 as a date, 2020 as a year, and 44196 as a spreadsheet serial date."""
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    compact = np.where(numbers < _MIN_SERIAL, numbers * 10_000 + 101, numbers)
    compact[(compact < 10_000_000) | (compact % 1 != 0)] = np.nan
    dates = _build_dates(compact // 10_000, compact // 100 % 100, compact % 100)
    is_serial = (numbers >= _MIN_SERIAL) & (numbers < _MAX_SERIAL)
    dates[is_serial] = _SERIAL_EPOCH + _to_timedelta(np.round(numbers[is_serial] * 86_400, 3))
    return dates


def detect_compact_dates(numbers: FloatArray) -> DatetimeArray | None:
    """Return the dates if every number is a valid YYYYMMDD and they span several months."""
    if numbers[0] < _MIN_COMPACT_DATE:  # Rules out most columns without a pass over them.
        return None
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    if not (low >= _MIN_COMPACT_DATE and high <= _MAX_COMPACT_DATE and low // 100 < high // 100):
        return None
    dates = convert_numbers_to_dates(numbers)
    return dates if np.array_equal(np.isnat(dates), np.isnan(numbers)) else None


def _build_dates(year: FloatArray, month: FloatArray, day: FloatArray) -> DatetimeArray:
    is_valid = (year >= 1) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(is_valid, 12 * (year - 1970) + month - 1, 0).astype(np.int64).view("M8[M]")
    days = months.astype("M8[D]") + np.where(is_valid, day - 1, 0).astype(np.int64).view("m8[D]")
    is_valid &= days.astype("M8[M]") == months
    return np.where(is_valid, days.astype("M8[us]"), np.datetime64("NaT", "us"))


def _parse_field(text: StringArray) -> FloatArray:
    """Parse a regex group: 0 where the group is empty, NaN where the cell did not match."""
    text = pc.replace_substring(pc.if_else(pc.equal(text, ""), "0", text), ",", ".")
    return np.array(pc.cast(text, pa.float64()))


def _parse_date_field(text: StringArray) -> FloatArray:
    month_index = pc.index_in(pc.utf8_slice_codeunits(text, 0, 3), pa.array(_MONTHS))
    return _parse_field(pc.coalesce(pc.cast(pc.add(month_index, 1), text.type), text))


def _compute_seconds(groups: dict[str, StringArray]) -> FloatArray:
    hour, minute, second, fraction = (
        _parse_field(groups[name]) for name in ("hour", "minute", "second", "fraction")
    )
    is_am, is_pm = (to_mask(pc.equal(groups["meridiem"], text)) for text in ("am", "pm"))
    hour = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour)
    return 3600 * hour + 60 * minute + second + fraction


def _to_timedelta(seconds: FloatArray) -> NDArray[np.timedelta64]:
    return np.asarray(np.rint(np.nan_to_num(seconds) * 1e6), dtype=np.int64).view("m8[us]")
