"""Compiled loops over the bytes of delimited text: line ends, fields and decimal numbers."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

from tcore.utils import BoolArray, FloatArray, IntArray, jit_compile

_LINE_FEED, _RETURN, _QUOTE, _PLUS, _MINUS, _ZERO, _LOWERCASE_E = b'\n\r"+-0e'
_BACKSLASH, _LOWERCASE_BIT = ord("\\"), 0x20
# Counts over this many bytes fit in one byte, the type that vectorizes best.
_COUNTED_RUN_BYTES = 128
NO_DECIMAL_MARK = 256
UNSUPPORTED = -1
# Flags for the cells of a column that are not numbers.
HAS_TEXT, HAS_MARKER, HAS_EMPTY = 1, 2, 4
# Powers of ten are exact in float64 up to 10^22, and integers up to 2^53.
_POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(23)])
_MAX_EXACT_INTEGER = np.uint64(2**53)
_MAX_EXACT_DIGIT_COUNT, _MAX_DIGIT_COUNT = 15, 19
_INTEGER_POWERS_OF_TEN = _POWERS_OF_TEN[:9].astype(np.uint64)
_ONE_BYTES = np.uint64(0x0101010101010101)
_ZERO_BYTES, _SIX_BYTES, _HIGH_NIBBLES = (_ONE_BYTES * byte for byte in (_ZERO, 0x06, 0xF0))
_SIGNS = np.array([1.0, -1.0])
_VELTKAMP_FACTOR = 2.0**27 + 1


def _jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper without calls or reference counts, which took a third of the scan's time."""
    return cast(Function, numba.njit(forceinline=True, _nrt=False, error_model="numpy")(function))


@jit_compile
def find_line_start(data: IntArray, position: int) -> int:
    while position > 0 and data[position - 1] != _LINE_FEED:
        position -= 1
    return position


@jit_compile
def count_line_feeds(data: IntArray) -> int:
    count = np.int32(0)  # A narrow type vectorizes better.
    for position in range(len(data)):
        count = np.int32(count + (data[position] == _LINE_FEED))
    return int(count)


@jit_compile
def count_special_bytes(data: IntArray) -> tuple[int, int, int]:
    """Count the line ends, non-ASCII bytes and backslashes before the last byte."""
    break_count = non_ascii_count = backslash_count = 0
    for start in range(0, len(data) - 1, _COUNTED_RUN_BYTES):
        run = data[start : start + _COUNTED_RUN_BYTES + 1]
        breaks = non_ascii = backslashes = np.uint8(0)
        for position in range(len(run) - 1):
            byte, is_before_line_feed = run[position], run[position + 1] == _LINE_FEED
            is_break = (byte == _LINE_FEED) | ((byte == _RETURN) & (not is_before_line_feed))
            breaks = np.uint8(breaks + is_break)
            non_ascii = np.uint8(non_ascii + (byte >= 0x80))
            backslashes = np.uint8(backslashes + (byte == _BACKSLASH))
        break_count += int(breaks)
        non_ascii_count += int(non_ascii)
        backslash_count += int(backslashes)
    return break_count, non_ascii_count, backslash_count


@jit_compile
def scan_lines(
    data: IntArray,
    delimiter: int,
    decimal_mark: int,
    is_numeric: BoolArray,
    marker: IntArray,
    first_row: int,
    numbers: FloatArray,
    field_counts: IntArray,
    starts: IntArray,
    lengths: IntArray,
    flags: IntArray,
) -> int:
    """Fill the output arrays. Return the number of escaped quotes, or `UNSUPPORTED`."""
    width, row_count = starts.shape
    position = escape_count = 0
    for row in range(row_count):
        column, byte, output_row = 0, delimiter, np.uint64(first_row + row)
        while byte == delimiter:
            if column == width:
                return UNSUPPORTED
            start, is_number = position, False
            if is_numeric[np.uint64(column)]:
                value, position = _parse_number(data, position, decimal_mark)
                byte = _get_byte(data, position)
                is_number = not np.isnan(value) and _is_terminator(byte, delimiter)
                numbers[np.uint64(column), output_row] = value if is_number else np.nan
            if not is_number:
                start, stop, position, count = _scan_text(data, start, delimiter)
                byte = _get_byte(data, position)
                if not _is_terminator(byte, delimiter) or count == UNSUPPORTED:
                    return UNSUPPORTED
                escape_count += count
                if stop == start:
                    flags[column] |= HAS_EMPTY
                elif is_numeric[column] and _equals_marker(data, start, stop, marker):
                    flags[column] |= HAS_MARKER
                else:
                    starts[column, row], lengths[column, row] = start, stop - start
                    flags[column] |= HAS_TEXT
            column += 1
            position += 1
        if byte == _RETURN:
            if _get_byte(data, position) != _LINE_FEED:
                return UNSUPPORTED
            position += 1
        field_counts[output_row] = column
        for absent in range(column, width):
            numbers[absent, output_row] = np.nan
            flags[absent] |= HAS_EMPTY
    return escape_count


@jit_compile
def gather_text(data: IntArray, starts: IntArray, lengths: IntArray) -> tuple[IntArray, IntArray]:
    """Return the offsets and the bytes of an Arrow string array."""
    offsets, text = np.zeros(len(lengths) + 1, np.int32), np.empty(lengths.sum(), np.uint8)
    size = 0
    for row in range(len(lengths)):
        for index in range(lengths[row]):
            text[np.uint64(size + index)] = _get_byte(data, starts[row] + index)
        size += lengths[row]
        offsets[row + 1] = size
    return offsets, text


@_jit_inline
def _get_byte(data: IntArray, position: int) -> int:
    # An unsigned index skips the check for a negative one.
    return np.int64(data[np.uint64(position)])  # type: ignore[return-value]


@_jit_inline
def _is_terminator(byte: int, delimiter: int) -> bool:
    return (byte == delimiter) | (byte == _LINE_FEED) | (byte == _RETURN)


@_jit_inline
def _equals_marker(data: IntArray, start: int, stop: int, marker: IntArray) -> bool:
    index = 0
    while index < len(marker) == stop - start and data[start + index] == marker[index]:
        index += 1
    return index == stop - start


@_jit_inline
def _scan_text(data: IntArray, start: int, delimiter: int) -> tuple[int, int, int, int]:
    """Return a field's unquoted bounds, the position after it, and its escaped quote count."""
    position = start
    if _get_byte(data, start) != _QUOTE:
        while True:
            byte = _get_byte(data, position)
            if _is_terminator(byte, delimiter) or byte == _QUOTE:
                return start, position, position, 0
            position += 1
    escape_count = 0
    while True:
        position += 1
        byte = _get_byte(data, position)
        if byte == _QUOTE:
            if _get_byte(data, position + 1) != _QUOTE:
                return start + 1, position, position + 1, escape_count
            escape_count += 1
            position += 1
        elif _is_terminator(byte, _LINE_FEED):
            return start, position, position, UNSUPPORTED


@_jit_inline
def _parse_number(data: IntArray, position: int, decimal_mark: int) -> tuple[float, int]:
    """Parse a decimal number with correct rounding, and return it with the position after it.

    The value is NaN for any number that this cannot round correctly, and for an integer that may be
    an identifier because it has a leading zero or is inexact.
    """
    is_negative = _get_byte(data, position) == _MINUS
    start = position + is_negative
    mantissa, position = _parse_digits(data, start, np.uint64(0))
    digit_count, exponent = position - start, 0
    if (digit_count == 0) | ((digit_count > 1) & (_get_byte(data, start) == _ZERO)):
        return np.nan, position
    if _get_byte(data, position) == decimal_mark:
        fraction_start = position + 1
        mantissa, position = _parse_digit_groups(data, fraction_start, mantissa)
        exponent = fraction_start - position
        digit_count -= exponent
    # A table lookup avoids a branch on the sign, which is unpredictable.
    sign_factor = _SIGNS[np.uint8(is_negative)]
    has_exponent = _get_byte(data, position) | _LOWERCASE_BIT == _LOWERCASE_E
    if digit_count <= _MAX_EXACT_DIGIT_COUNT and not has_exponent:
        return np.int64(mantissa) / _POWERS_OF_TEN[np.uint64(-exponent)] * sign_factor, position
    while digit_count > _MAX_DIGIT_COUNT:  # Only leading zeros cannot overflow the mantissa.
        byte = _get_byte(data, start)
        if (byte != _ZERO) & (byte != decimal_mark):
            return np.nan, position
        digit_count -= byte == _ZERO
        start += 1
    if has_exponent:
        sign = _get_byte(data, position + 1)
        start = position + 1 + ((sign == _PLUS) | (sign == _MINUS))
        magnitude, position = _parse_digits(data, start, np.uint64(0))
        if not start < position <= start + 3:
            return np.nan, position
        exponent += np.int64(magnitude) * (1 - 2 * (sign == _MINUS))  # type: ignore[assignment]
    if abs(exponent) >= len(_POWERS_OF_TEN):
        return np.nan, position
    scale = _POWERS_OF_TEN[abs(exponent)]
    if mantissa <= _MAX_EXACT_INTEGER:  # Both operands are exact, so the result is rounded once.
        value = np.int64(mantissa) / scale if exponent <= 0 else np.int64(mantissa) * scale
    else:
        value = _divide_exactly(mantissa, scale) if exponent < 0 else np.nan
    return value * sign_factor, position


@_jit_inline
def _parse_digits(data: IntArray, position: int, mantissa: np.uint64) -> tuple[np.uint64, int]:
    """Append the digits at `position` to `mantissa`, modulo 2^64."""
    while True:
        digit = _get_byte(data, position) - _ZERO
        if not 0 <= digit <= 9:
            return mantissa, position
        mantissa = mantissa * np.uint64(10) + np.uint64(digit)
        position += 1


@_jit_inline
def _parse_digit_groups(
    data: IntArray, position: int, mantissa: np.uint64
) -> tuple[np.uint64, int]:
    """Like `_parse_digits`, but up to 8 digits at a time, which one 64-bit word holds."""
    while position + 8 <= len(data):
        word = np.uint64(0)
        for offset in range(8):  # The compiler merges these into one load.
            word |= np.uint64(_get_byte(data, position + offset)) << np.uint64(8 * offset)
        word ^= _ZERO_BYTES
        non_digits = (word | (word + _SIX_BYTES)) & _HIGH_NIBBLES
        # The bytes below the first non-digit each give a 1, and the product adds those up.
        digit_flags = ((non_digits - np.uint64(1)) & ~non_digits) >> np.uint64(7) & _ONE_BYTES
        count = np.int64(digit_flags * _ONE_BYTES >> np.uint64(56))
        if count == 0:
            return mantissa, position
        word <<= np.uint64(64 - 8 * count)
        # Each step joins adjacent lanes: digits to pairs, pairs to fours, and fours to one number.
        word = word * np.uint64(1 + (10 << 8)) >> np.uint64(8) & np.uint64(0x00FF00FF00FF00FF)
        word = word * np.uint64(1 + (100 << 16)) >> np.uint64(16) & np.uint64(0x0000FFFF0000FFFF)
        word = word * np.uint64(1 + (10_000 << 32)) >> np.uint64(32)
        mantissa = mantissa * _INTEGER_POWERS_OF_TEN[np.uint64(count)] + word
        position += count  # type: ignore[assignment]
        if count < 8:
            return mantissa, position
    return _parse_digits(data, position, mantissa)


@_jit_inline
def _divide_exactly(mantissa: np.uint64, divisor: float) -> float:
    """Return the correctly rounded quotient, or NaN if it is too near a tie to be certain."""
    high = np.float64(mantissa)
    low = np.float64(np.int64(mantissa - np.uint64(high)))
    quotient = high / divisor
    # Dekker's algorithm gives the exact rounding error of quotient * divisor.
    product = quotient * divisor
    a_high, a_low = _split_float(quotient)
    b_high, b_low = _split_float(divisor)
    error = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    correction = ((high - product) - error + low) / divisor
    lower, upper = quotient + correction * (1 - 1e-9), quotient + correction * (1 + 1e-9)
    return lower if lower == upper else np.nan


@_jit_inline
def _split_float(value: float) -> tuple[float, float]:
    """Split `value` into two halves of 26 bits, whose products are exact."""
    scaled = _VELTKAMP_FACTOR * value
    high = scaled - (scaled - value)
    return high, value - high
