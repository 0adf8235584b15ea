"""Unparsed columns, text normalization and missing-value markers."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tcore.utils import BoolArray, FloatArray, IntArray

# An Arrow string array, chunked or not, in which an empty cell is null.
type StringArray = Any

_SPREADSHEET_ERRORS = frozenset(
    {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"}
)
ALWAYS_MISSING = _SPREADSHEET_ERRORS | {"", "n/a", "nan", "nat", "null", "<na>", "\\n", "?"}
# Missing among numbers and dates only: as labels, NA may be Namibia and None a dose.
MISSING_UNLESS_LABEL = frozenset(
    {"na", "n.a.", "n.a", "n.d.", "none", "nil", "missing"}
    | {"-", "--", "–", "—", ".", "..", "...", "…", ":"}
)
MISSING_MARKERS = ALWAYS_MISSING | MISSING_UNLESS_LABEL

_MASK_ALL_DIGITS = str.maketrans("023456789", "111111111")
_MASK_NONZERO_DIGITS = str.maketrans("23456789", "11111111")
_PADDING = " \t\r\n\0\x1a\xa0\u2009\u200b\u202f\u3000\ufeff"
_ASCII_EQUIVALENTS = str.maketrans("\xa0\u2009\u202f０１２３４５６７８９．－＋", "   0123456789.-+")


@dataclass(frozen=True)
class RawColumn:
    """A column before type inference. Each cell is text, a number or empty.

    `numbers` holds the cells that the format stores as numbers, with NaN elsewhere. They bypass
    parsing, so the number style cannot alter them. `text` is chunked, and null at those cells.
    With a `marker`, such as "NA", every NaN is a cell with that text, and `text` is all null.
    """

    text: StringArray
    numbers: FloatArray | None = None
    marker: str = ""

    @classmethod
    def from_numbers(cls, numbers: FloatArray) -> Self:
        return cls(pa.chunked_array([pa.nulls(len(numbers), pa.string())]), numbers)

    def __len__(self) -> int:
        return len(self.text)

    @property
    def has_text(self) -> bool:
        return bool(self.text.null_count < len(self))

    def select(self, rows: slice | IntArray) -> RawColumn:
        """Return the given rows. A slice shares memory with this column."""
        text = self.text[rows] if isinstance(rows, slice) else self.text.take(rows)
        return RawColumn(text, None if self.numbers is None else self.numbers[rows], self.marker)

    def select_runs(self, runs: Sequence[slice]) -> RawColumn:
        """Return the concatenation of `runs` of rows. A single run shares memory."""
        if len(runs) == 1:
            return self.select(runs[0])
        chunks = [chunk for run in runs for chunk in self.text[run].chunks]
        numbers = None if self.numbers is None else np.concatenate([self.numbers[r] for r in runs])
        return RawColumn(pa.chunked_array(chunks, self.text.type), numbers, self.marker)

    def find_empty(self) -> BoolArray:
        """Return a mask of the cells that hold nothing but padding."""
        if self.marker:
            return np.zeros(len(self), bool)
        is_empty = np.ones(len(self), bool) if self.numbers is None else np.isnan(self.numbers)
        if self.has_text:
            text = self.text if self.numbers is None else self.text.filter(is_empty)
            is_empty[np.flatnonzero(is_empty)] = to_mask(
                pc.equal(trim_cells(text), "").fill_null(True)
            )
        return is_empty


@dataclass(frozen=True)
class EncodedColumn:
    """A dictionary-encoded column, so that each distinct cell is parsed once.

    Row i holds `text[codes[i]]`. For a stored number, `text` is its formatted value and `numbers`
    its exact value; elsewhere `numbers` is NaN.
    """

    text: StringArray
    numbers: FloatArray
    codes: IntArray
    counts: IntArray

    @classmethod
    def from_raw(cls, column: RawColumn) -> Self:
        encoded = pc.dictionary_encode(column.text.fill_null("")).combine_chunks()
        text, codes = normalize_cells(encoded.dictionary), encoded.indices.to_numpy()
        numbers = np.full(len(text), np.nan)
        if column.numbers is not None:
            is_number = ~np.isnan(column.numbers)
            distinct, number_codes = np.unique(column.numbers[is_number], return_inverse=True)
            codes = codes.copy()
            codes[is_number] = len(text) + number_codes
            text = pa.concat_arrays([text, format_numbers(distinct).cast(text.type)])
            numbers = np.append(numbers, distinct)
        return cls(text, numbers, codes, np.bincount(codes, minlength=len(text)))

    def count_rows(self, mask: BoolArray) -> int:
        return int(self.counts[mask].sum())

    def get_first(self, mask: BoolArray) -> str:
        return str(self.text[int(mask.argmax())].as_py())


def normalize_cell(text: str) -> str:
    """Strip padding, and normalize spaces, full-width digits and combining accents."""
    text = text.strip(_PADDING)
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text.translate(_ASCII_EQUIVALENTS))


def normalize_row(row: Sequence[str]) -> list[str]:
    if "".join(row).isascii():
        return list(map(str.strip, row, repeat(_PADDING)))
    return list(map(normalize_cell, row))


def mask_digits(cells: Sequence[str], *, masks_zero: bool = False) -> list[str]:
    """Replace digits by 1. Number patterns distinguish only 0, so few distinct cells remain."""
    table = _MASK_ALL_DIGITS if masks_zero else _MASK_NONZERO_DIGITS
    return "\0".join(cells).translate(table).split("\0")[: len(cells)]


def normalize_cells(cells: StringArray) -> StringArray:
    """Apply `normalize_cell` to an array without nulls. Only non-ASCII cells go through Python."""
    cells = trim_cells(cells)
    is_special = pc.invert(pc.string_is_ascii(cells))
    if not is_special.true_count:
        return cells
    replacements = [normalize_cell(text) for text in cells.filter(is_special).to_pylist()]
    return pc.replace_with_mask(cells, is_special, pa.array(replacements, cells.type))


def trim_cells(cells: StringArray) -> StringArray:
    return pc.utf8_trim(cells, _PADDING)


def format_numbers(numbers: FloatArray) -> StringArray:
    """Format floats with round-trip precision, integers without an exponent, and NaN as null."""
    text = pa.array(numbers, from_pandas=True).cast(pa.string())
    is_integer = (np.abs(numbers) < 2**53) & (np.trunc(numbers) == numbers)
    integers = pa.array(np.where(is_integer, numbers, 0).astype(np.int64)).cast(pa.string())
    return pc.if_else(is_integer, integers, text)


def match_pattern(cells: StringArray, pattern: str) -> BoolArray:
    return to_mask(pc.match_substring_regex(cells, pattern))


def match_words(cells: StringArray, lowercase_words: Collection[str]) -> BoolArray:
    return to_mask(pc.is_in(pc.utf8_lower(cells), pa.array(lowercase_words, cells.type)))


def extract_groups(cells: StringArray, pattern: str) -> dict[str, StringArray]:
    """Return the text of each named group of `pattern`, or null where a cell does not match."""
    matches = pc.extract_regex(cells, pattern)
    return dict(zip(matches.type.names, matches.flatten(), strict=True))


def to_mask(flags: Any) -> BoolArray:
    """Convert Arrow booleans to NumPy, with null as False."""
    return np.asarray(flags.fill_null(False) if flags.null_count else flags)


def to_writable_array(values: Any) -> NDArray[Any]:
    """Convert Arrow values to NumPy, copying only a read-only view."""
    return np.require(np.asarray(values), requirements="W")


def is_float_array(values: object) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind == "f"
