"""Inferring the type of one column, and converting its cells."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from tcore.data import ColumnType, infer_label_type, quote_text
from tcore.io import _dates, _numbers
from tcore.io._cells import (
    ALWAYS_MISSING,
    MISSING_MARKERS,
    MISSING_UNLESS_LABEL,
    EncodedColumn,
    RawColumn,
    StringArray,
    is_float_array,
    match_pattern,
    match_words,
    to_mask,
)
from tcore.io._options import NUMBER_STYLES
from tcore.utils import BoolArray, FloatArray, format_count

_SAMPLE_SIZE = 200
_MAX_INVALID_FRACTION = 0.1
_MAX_CLASS_CODES = 10
_MAX_PLACEHOLDER_WORDS = 5
_MAX_CHECKED_CELLS = 2_000
_MAX_CHECKED_LABELS = 10_000
_MAX_LABEL_NOTES = 2
_BOOLEAN_LABELS = ("true", "false")
# A missing marker with a status flag, such as Eurostat's ": c" (confidential).
_FLAGGED_MISSING = r"^: [a-z]{1,3}$"


@dataclass(frozen=True)
class Conventions:
    """The number style and date order of a file.

    The style is fixed if the caller chose it, and certain if it is fixed or some cell proves it.
    `inferred_date_order` is the order that other columns prove.
    """

    number_style: str = "point"
    is_style_fixed: bool = True
    is_style_certain: bool = True
    date_order: str | None = None
    inferred_date_order: str | None = None


@dataclass
class ParsedColumn:
    """The converted values of a column, or None if it has none.

    `notes` and `ambiguities` are clauses that follow "In <name>, ". `ambiguities` is keyed by the
    parameter that resolves each.
    """

    values: Any
    notes: list[str] = field(default_factory=list)
    ambiguities: dict[str, str] = field(default_factory=dict)
    date_order: str | None = None
    proves_date_order: bool = False


def parse_column(
    column: RawColumn, conventions: Conventions, requested_type: ColumnType | None = None
) -> ParsedColumn:
    """Convert to `requested_type`, or else to the first of number, date and label that fits."""
    parsed = _parse_plain_column(column, conventions, requested_type) or _parse_encoded_column(
        EncodedColumn.from_raw(column), conventions, requested_type
    )
    if requested_type is None and is_float_array(parsed.values):
        if (dates := _dates.detect_compact_dates(parsed.values)) is not None:
            return ParsedColumn(dates, [*parsed.notes, "numbers were read as YYYYMMDD dates"])
        parsed.notes += _check_numeric_codes(column, parsed.values)
    return parsed


def describe_missing_markers(markers: Iterable[str]) -> list[str]:
    quoted = [quote_text(marker) for marker in sorted(set(markers) - {""})]
    verb = "was" if len(quoted) == 1 else "were"
    return [f"{', '.join(quoted)} {verb} read as missing"] if quoted else []


def _parse_plain_column(
    column: RawColumn, conventions: Conventions, requested_type: ColumnType | None
) -> ParsedColumn | None:
    """Convert with one Arrow cast, if the column has only plain numbers or only ISO dates."""
    if requested_type in (None, ColumnType.NUMBER) and (
        parsed := _cast_numbers(column, conventions)
    ):
        is_empty = np.isnan(parsed.values[0]) and np.isnan(parsed.values).all()
        return ParsedColumn(None) if is_empty else parsed
    if requested_type in (None, ColumnType.DATE) and column.numbers is None and column.has_text:
        dates = _dates.parse_iso_dates(column.text)
        return None if dates is None else ParsedColumn(dates)
    return None


def _cast_numbers(column: RawColumn, conventions: Conventions) -> ParsedColumn | None:
    if column.numbers is not None and not column.has_text:
        # `argmin` stops at the first NaN.
        has_marker = bool(column.marker and np.isnan(column.numbers[column.numbers.argmin()]))
        return ParsedColumn(column.numbers, describe_missing_markers([column.marker] * has_marker))
    text = column.text if column.numbers is None else column.text.drop_null()
    if (result := _numbers.parse_plain_numbers(text, conventions.number_style)) is None:
        return None
    values, markers = result
    if column.numbers is not None:
        text_values, values = values, column.numbers
        if not np.isnan(text_values).all():
            values = values.copy()
            values[to_mask(column.text.is_valid())] = text_values
    ambiguities = _find_style_ambiguity(text, conventions)
    return ParsedColumn(values, describe_missing_markers(markers), ambiguities)


def _parse_encoded_column(
    column: EncodedColumn, conventions: Conventions, requested_type: ColumnType | None
) -> ParsedColumn:
    is_missing = match_words(column.text, MISSING_MARKERS)
    is_missing |= match_pattern(column.text, _FLAGGED_MISSING)
    sample = _sample_cells(column, is_missing)
    notes, ambiguities = [], {}
    if requested_type not in (ColumnType.CATEGORY, ColumnType.TEXT):
        if not sample:
            return ParsedColumn(None)
        if parsed := _parse_values(column, sample, conventions, requested_type):
            is_invalid = np.isnan(parsed.values) & ~is_missing
            is_valid = ~is_invalid & ~is_missing
            if requested_type and not is_valid.any():
                return ParsedColumn(None)
            if requested_type or _are_entry_errors(column, is_invalid, is_valid):
                return _expand_to_rows(parsed, column, is_invalid, is_missing)
            if column.count_rows(is_invalid) <= column.count_rows(is_valid):
                notes.append(
                    f"cells such as {quote_text(column.get_first(is_valid))} are mixed with others "
                    f"such as {quote_text(column.get_first(is_invalid))}, so all were read as "
                    "labels; set the column's type if that is wrong"
                )
            if conventions.is_style_fixed:
                ambiguities = parsed.ambiguities
    if not all(map(_numbers.is_number, sample)):
        is_missing = match_words(column.text, ALWAYS_MISSING)
    labels = _parse_labels(column, is_missing, requested_type)
    notes += describe_missing_markers(column.text.filter(is_missing).to_pylist())
    return ParsedColumn(labels.values, notes + labels.notes, ambiguities)


def _sample_cells(column: EncodedColumn, is_missing: BoolArray) -> list[str]:
    indices = np.flatnonzero(~is_missing)
    return list(column.text.take(indices[:: 1 + len(indices) // _SAMPLE_SIZE]).to_pylist())


def _parse_values(
    column: EncodedColumn,
    sample: list[str],
    conventions: Conventions,
    requested_type: ColumnType | None,
) -> ParsedColumn | None:
    """Parse the distinct cells as numbers or dates, unless `sample` shows that they are labels."""
    number_count = sum(map(_numbers.is_number, sample))
    date_count = sum(map(_dates.is_date_or_time, sample))
    if requested_type is None and 4 * max(number_count, date_count) < len(sample):
        return None
    if requested_type is ColumnType.DATE:
        parsed = _parse_dates(column, conventions)
        numbers = _parse_numbers(column, conventions).values
        is_number = np.isnat(parsed.values) & ~np.isnan(numbers)
        parsed.values[is_number] = _dates.convert_numbers_to_dates(numbers[is_number])
        return parsed
    if date_count >= max(number_count, 1):
        if 2 * sum(re.match(r"\d{1,3}:", cell) is not None for cell in sample) > date_count:
            return ParsedColumn(_dates.parse_hours(column.text), ["times were read as hours"])
        if requested_type is None:
            return _parse_dates(column, conventions)
    return _parse_numbers(column, conventions)


def _parse_numbers(column: EncodedColumn, conventions: Conventions) -> ParsedColumn:
    is_stored = ~np.isnan(column.numbers)
    text = pc.if_else(is_stored, "0", column.text)  # "0" is valid in both styles.

    def parse_in_style(style: str) -> ParsedColumn:
        values, notes = _numbers.parse_numbers(text, column.counts, style)
        return ParsedColumn(np.where(is_stored, column.numbers, values), notes)

    parsed = parse_in_style(conventions.number_style)
    parsed.ambiguities = _find_style_ambiguity(text, conventions)
    if not (is_nan := np.isnan(parsed.values)).any():
        return parsed
    other_style = _numbers.OPPOSITE_STYLES[conventions.number_style]
    alternative = parse_in_style(other_style)
    if column.count_rows(np.isnan(alternative.values)) >= column.count_rows(is_nan):
        return parsed
    example = quote_text(column.get_first(is_nan & ~np.isnan(alternative.values)))
    if conventions.is_style_fixed:
        parsed.ambiguities = {"number_style": f"{example} does not fit the chosen number style"}
        return parsed
    alternative.ambiguities["number_style"] = (
        f"{example} was read in the style {NUMBER_STYLES[other_style]}, unlike other columns"
    )
    return alternative


def _find_style_ambiguity(cells: StringArray, conventions: Conventions) -> dict[str, str]:
    if conventions.is_style_certain or (example := _numbers.find_ambiguous_number(cells)) is None:
        return {}
    mark = "point" if re.search(r"\d\.\d", example) else "comma"
    roles = ["the decimal mark", "a thousands mark"]
    chosen_role, other_role = roles if mark == conventions.number_style else reversed(roles)
    return {
        "number_style": f"{quote_text(example)} is ambiguous, and its {mark} was read as "
        f"{chosen_role}; choose the number style if it is {other_role}"
    }


def _parse_dates(column: EncodedColumn, conventions: Conventions) -> ParsedColumn:
    fields = _dates.DateFields.from_cells(column.text)
    notes = ["two-digit years were read as 1969 to 2068"] if fields.has_short_year.any() else []
    if not fields.needs_order:
        return ParsedColumn(fields.to_datetimes("year-first"), notes)
    if order := conventions.date_order:
        return ParsedColumn(fields.to_datetimes(order), notes, date_order=order)

    is_european = fields.is_dotted or conventions.number_style == "comma"
    preferred = conventions.inferred_date_order or ("day-first" if is_european else "month-first")
    dates = {order: fields.to_datetimes(order) for order in ("month-first", "day-first")}
    best, other = sorted(
        dates, key=lambda order: (column.count_rows(np.isnat(dates[order])), order != preferred)
    )
    fits_best, fits_other = ~np.isnat(dates[best]), ~np.isnat(dates[other])
    proves_order = bool((fits_best & ~fits_other).any())
    parsed = ParsedColumn(dates[best], notes, date_order=best, proves_date_order=proves_order)
    has_evidence = proves_order or best == conventions.inferred_date_order
    is_ambiguous = fits_best & fits_other & (dates[best] != dates[other])
    if is_ambiguous.any() and (not has_evidence or (fits_other & ~fits_best).any()):
        parsed.ambiguities["date_order"] = (
            f"{quote_text(column.get_first(is_ambiguous))} is ambiguous and was read {best}; "
            f"choose the date order if it is {other}"
        )
    return parsed


def _are_entry_errors(column: EncodedColumn, is_invalid: BoolArray, is_valid: BoolArray) -> bool:
    """Return whether the invalid cells are errors, and not classes such as 3+ among 0, 1 and 2."""
    invalid_count = column.count_rows(is_invalid)
    filled_count = invalid_count + column.count_rows(is_valid)
    if invalid_count <= 1:
        return filled_count > 4 * invalid_count
    if is_valid.sum() <= _MAX_CLASS_CODES:
        return False
    # A few words without digits among many distinct values, such as "unknown", are placeholders.
    are_placeholders = (
        is_invalid.sum() <= _MAX_PLACEHOLDER_WORDS
        and not match_pattern(column.text.filter(is_invalid), r"\d").any()
    )
    return bool(are_placeholders) or invalid_count <= _MAX_INVALID_FRACTION * filled_count


def _expand_to_rows(
    parsed: ParsedColumn, column: EncodedColumn, is_invalid: BoolArray, is_missing: BoolArray
) -> ParsedColumn:
    """Map one value per distinct cell to one per row, and report the cells that became missing."""
    noun = "numbers" if is_float_array(parsed.values) else "dates"
    parsed.values = parsed.values[column.codes]
    parsed.notes += describe_missing_markers(column.text.filter(is_missing).to_pylist())
    if is_invalid.any():
        parsed.notes.append(
            f"{format_count(column.count_rows(is_invalid), 'cell')} such as "
            f"{quote_text(column.get_first(is_invalid))} could not be read as {noun} and became "
            "missing"
        )
    return parsed


def _parse_labels(
    column: EncodedColumn, is_missing: BoolArray, requested_type: ColumnType | None
) -> ParsedColumn:
    """Convert to an unordered category, or to text if the labels seldom recur."""
    cells = column.text
    if (is_missing | match_words(cells, _BOOLEAN_LABELS)).all():
        cells = pc.ascii_lower(cells)
    cells = pc.if_else(is_missing, None, cells)
    labels = pc.unique(cells).drop_null()
    column_type = requested_type or infer_label_type(len(labels), column.count_rows(~is_missing))
    if column_type is ColumnType.TEXT:
        return ParsedColumn(pd.array(cells.take(column.codes), dtype="str"))
    labels = labels.sort()
    codes = pc.index_in(cells, labels).fill_null(-1).to_numpy()[column.codes]
    values = pd.Categorical.from_codes(codes, pd.array(labels, dtype="str"), validate=False)
    return ParsedColumn(values, _check_labels(labels[:_MAX_CHECKED_LABELS].to_pylist()))


def _check_labels(labels: list[str]) -> list[str]:
    """Report labels that may be missing markers, or variant spellings of one class."""
    notes = []
    spellings: dict[str, str] = {}
    for label in labels:
        key = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        if label.lower() in MISSING_UNLESS_LABEL:
            notes.append(f"{quote_text(label)} was kept as a label; list it as missing if it is")
        elif (spelling := spellings.setdefault(key, label)) != label:
            notes.append(f"{quote_text(spelling)} and {quote_text(label)} are separate classes")
    return notes[:_MAX_LABEL_NOTES]


def _check_numeric_codes(column: RawColumn, values: FloatArray) -> list[str]:
    """Report identifiers that lose leading zeros or digits when they are read as numbers."""
    if not column.has_text:
        return []
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not (low >= 0 and low.is_integer() and high.is_integer()):
        return []
    is_inexact = high > 2**53
    cells = column.text[:_MAX_CHECKED_CELLS]
    # Two-digit cells with a leading zero are mostly months, days and hours.
    is_code = match_pattern(cells, r"^ *\d{16,} *$" if is_inexact else r"^ *0\d{2,} *$")
    if not is_code.any():
        return []
    example = quote_text(cells[int(is_code.argmax())].as_py())
    outcome = "rounded to 16 digits" if is_inexact else "read as numbers"
    return [f"cells such as {example} were {outcome}; set the column's type if they are codes"]
