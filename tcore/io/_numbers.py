"""Parsing numbers with either decimal mark, digit grouping, signs, units and flags."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcore.data import quote_text
from tcore.io._cells import (
    MISSING_MARKERS,
    StringArray,
    extract_groups,
    mask_digits,
    match_pattern,
    normalize_cell,
    to_mask,
    to_writable_array,
    trim_cells,
)
from tcore.utils import BoolArray, FloatArray, IntArray

# The decimal mark and the thousands mark of each number style.
STYLE_MARKS = {"point": (".", ","), "comma": (",", ".")}
OPPOSITE_STYLES = {"point": "comma", "comma": "point"}

_CURRENCY_SIGNS = "$€£¥₹₩₽₺₪₫฿"
_CURRENCY = rf"[A-Z]{{0,2}}[{_CURRENCY_SIGNS}]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK"
_UNIT = rf"[%‰{_CURRENCY_SIGNS}]|[A-Za-zµμ°][A-Za-zµμ°łč/²³]{{0,7}}\.?"
_FOOTNOTE = r" ?(?:[*†‡]+|\[[0-9a-z]{1,2}\]|\([a-zA-Z]\))"
# Statistical offices append codes such as p (provisional), e (estimated) and b (break in series).
_STATUS_FLAG = r"^(.*\d) (?:[bcdefnprsuz]{1,3}|[EPR])$"
# The accounting format displays zero as a currency sign and a dash.
_ACCOUNTING_ZERO = rf"^(?:([{_CURRENCY_SIGNS}]) *-|- *([{_CURRENCY_SIGNS}]))$"
_AMBIGUOUS_NUMBER = r"(?:^|[^\d.,])[1-9]\d{0,2}[.,]\d{3}(?:$|[^\d.,eE])"
MISSING_SPELLINGS = {
    spelling for marker in MISSING_MARKERS for spelling in (marker, marker.upper(), marker.title())
} | {"NaN"}
_SWAP_MARKS = bytes.maketrans(b".,", b",.")
_PROBE_SIZE = 64


def _build_pattern(decimal: str, thousands: str) -> str:
    integer = rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{2}})*(?:[{thousands} '’]\d{{3}})+|\d+"
    digits = rf"(?:(?:{integer})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    return (
        rf"^(?P<open>\(?)(?P<sign>[-−–+]?) ?(?P<prefix>{_CURRENCY}|) *(?P<inner>[-−(]?)"
        rf"(?:(?P<literal>\d+\.\d+[eE][-+]?\d+|(?i:infinity|inf)\b)|(?P<digits>{digits}))"
        rf" ?(?P<suffix>{_UNIT}|)(?P<close>[-)]?)(?P<footnote>{_FOOTNOTE}|)$"
    )


_PATTERNS = {style: _build_pattern(*marks) for style, marks in STYLE_MARKS.items()}
_POINT_NUMBER, _COMMA_NUMBER = (re.compile(pattern, re.ASCII) for pattern in _PATTERNS.values())
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?")


def is_number(text: str) -> bool:
    """Return whether `text` is a number in either style."""
    return bool(
        _PLAIN_NUMBER.fullmatch(text) or _POINT_NUMBER.match(text) or _COMMA_NUMBER.match(text)
    )


def count_style_evidence(cells: Iterable[str]) -> Counter[str]:
    """Count, for each style, the cells that are valid in that style only.

    >>> count_style_evidence(["1,5", "1.234", "12"])
    Counter({'comma': 1})
    """
    counts: Counter[str] = Counter()
    for cell, count in Counter(mask_digits(list(cells))).items():
        shape = normalize_cell(cell)
        is_point = bool(_POINT_NUMBER.match(shape))
        if is_point != bool(_COMMA_NUMBER.match(shape)):
            counts["point" if is_point else "comma"] += count
    return counts


def find_ambiguous_number(cells: StringArray) -> str | None:
    """Return a cell such as 1.234, unless another cell is valid in only one style."""
    is_ambiguous = match_pattern(cells, _AMBIGUOUS_NUMBER)
    if not is_ambiguous.any():
        return None
    is_point, is_comma = (match_pattern(trim_cells(cells), p) for p in _PATTERNS.values())
    return None if (is_point != is_comma).any() else str(cells[int(is_ambiguous.argmax())].as_py())


def parse_plain_numbers(cells: StringArray, style: str) -> tuple[FloatArray, list[str]] | None:
    """Cast a chunked array of plain numbers and missing markers, or return None if it has others.

    The second result lists the markers that occur.
    """
    probe = {cell.strip() for cell in cells[:_PROBE_SIZE].drop_null().to_pylist()}
    if not all(map(is_number, probe - MISSING_SPELLINGS)):
        return None
    if probe.isdisjoint(MISSING_SPELLINGS):
        values = _cast_to_float(cells, style)
        # Arrow parses "nan", which needs a note like any other marker.
        if values is not None and np.isnan(values).sum() == cells.null_count:
            return values, []
    elif probe <= MISSING_SPELLINGS:  # As when the scanner has taken all the numbers.
        markers = pc.unique(cells).drop_null().to_pylist()
        if MISSING_SPELLINGS.issuperset(markers):
            return np.full(len(cells), np.nan), markers
    cells = pc.ascii_trim_whitespace(cells)
    is_missing = pc.is_in(cells, pa.array(MISSING_SPELLINGS, cells.type))
    values = _cast_to_float(pc.if_else(is_missing, None, cells), style)
    return None if values is None else (values, pc.unique(cells.filter(is_missing)).to_pylist())


def parse_numbers(cells: StringArray, counts: IntArray, style: str) -> tuple[FloatArray, list[str]]:
    """Parse normalized cells that occur `counts` times, and describe what was removed from them.

    A cell is NaN if it is not a number, or if its unit differs from the most frequent one.

    >>> parse_numbers(pa.array(["$1,200.50", "($3)", "4 kg"]), np.ones(3), "point")
    (array([1200.5,   -3. ,    nan]), ['the unit “$” was dropped'])
    """
    notes = []
    if match_pattern(cells, _ACCOUNTING_ZERO).any():
        cells = pc.replace_substring_regex(cells, _ACCOUNTING_ZERO, r"0\1\2")
        notes.append("a dash beside the currency sign was read as zero")
    # A unit is on every number, and a flag on some only.
    is_flagged = match_pattern(cells, _STATUS_FLAG)
    if is_flagged.any() and match_pattern(cells, r"\d$").any():
        example = quote_text(cells[int(is_flagged.argmax())].as_py())
        cells = pc.replace_substring_regex(cells, _STATUS_FLAG, r"\1")
        notes.append(f"status flags were dropped from cells such as {example}")

    groups = extract_groups(cells, _PATTERNS[style])
    decimal, thousands = STYLE_MARKS[style]
    digits = groups["digits"]
    for mark in f"{thousands} '’":
        digits = pc.replace_substring(digits, mark, "")
    digits = _concatenate_cells(pc.replace_substring(digits, decimal, "."), groups["literal"])
    values = np.array(pc.cast(digits, pa.float64()))

    signs = _concatenate_cells(groups["open"], groups["sign"], groups["inner"], groups["close"])
    is_negative = to_mask(pc.is_in(signs, pa.array(["-", "−", "–", "()"])))
    is_positive = to_mask(pc.is_in(signs, pa.array(["", "+"])))
    values[is_negative] *= -1
    values[~(is_negative | is_positive)] = np.nan

    unit, has_unit = _find_main_unit(_concatenate_cells(groups["prefix"], groups["suffix"]), counts)
    values[to_mask(pc.equal(groups["suffix"], "%"))] /= 100
    values[~has_unit] = np.nan
    if unit == "%":
        notes.append("percentages were read as fractions")
    elif unit:
        notes.append(f"the unit {quote_text(unit)} was dropped")
    if pc.max(pc.binary_length(groups["footnote"])).as_py():
        notes.append("footnote marks were dropped")
    return values, notes


def _cast_to_float(cells: StringArray, style: str) -> FloatArray | None:
    # Arrow casts the whole array before it reports a failure, so probe a prefix first.
    if len(cells) > 16 * _PROBE_SIZE and _cast_to_float(cells[:_PROBE_SIZE], style) is None:
        return None
    if style == "comma":
        cells = pa.chunked_array(map(_swap_marks, cells.chunks), cells.type)
    try:
        return to_writable_array(pc.cast(cells, pa.float64()))
    except pa.ArrowInvalid:
        return None


def _swap_marks(cells: StringArray) -> StringArray:
    """Swap points and commas in the data buffer, which is faster than replacing them by cell."""
    validity, offsets, data = cells.buffers()
    buffers = [validity, offsets, pa.py_buffer(bytes(data or b"").translate(_SWAP_MARKS))]
    return pa.Array.from_buffers(cells.type, len(cells), buffers, offset=cells.offset)


def _concatenate_cells(*parts: StringArray) -> StringArray:
    return pc.binary_join_element_wise(*parts, pa.scalar("", parts[0].type))


def _find_main_unit(units: StringArray, counts: IntArray) -> tuple[str, BoolArray]:
    """Return the most frequent unit and a mask of its cells. A currency sign may be omitted."""
    encoded = pc.dictionary_encode(units.fill_null(""))
    names, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    row_counts = np.bincount(codes, weights=counts * to_mask(units.is_valid()))
    main_unit, *other_units = (names[index] for index in np.argsort(-row_counts))
    if not main_unit and other_units and re.fullmatch(_CURRENCY, other_units[0]):
        main_unit = other_units[0]
    accepted = {main_unit, ""} if re.fullmatch(_CURRENCY, main_unit) else {main_unit}
    return main_unit, np.array([name in accepted for name in names])[codes]
