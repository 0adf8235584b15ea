"""JSON records, as an array, one per line, or nested in an object."""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tcore.data import ReadMetadata, quote_text
from tcore.io._cells import RawColumn
from tcore.io._formats import translate_errors
from tcore.io._grid import Grid
from tcore.io._options import check_shape, check_unpacked_size
from tcore.utils import InputError, join_names

# The approximate size of parsed JSON as Python objects, relative to its text.
_EXPANSION_FACTOR = 10
_JSON_LINES = re.compile(rb"(\xef\xbb\xbf)?\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{")
_NO_RECORDS = "The JSON file has no records: save an array of objects with values."


def read_json(content: bytes) -> Grid:
    check_unpacked_size(_EXPANSION_FACTOR * len(content))
    with translate_errors("JSON file", OverflowError):
        frame, notes = _build_frame(_parse_document(content))
        is_nested = {
            name: frame[name].map(type).eq(list).any()
            for name in frame.select_dtypes(object, exclude="str")
        }
        if nested := [name for name, has_lists in is_nested.items() if has_lists]:
            notes += (f"Left out {join_names(nested)}: cells must be numbers, dates or labels.",)
        frame = frame.drop(columns=nested)
        if frame.empty:
            raise InputError(_NO_RECORDS)
        columns = [_build_column(series) for _, series in frame.items()]
    return Grid(list(frame), columns, 1 + np.arange(len(frame)), ReadMetadata("json"), notes)


def _parse_document(content: bytes) -> Any:
    if _JSON_LINES.match(content):
        return [json.loads(line) for line in content.splitlines() if line.strip()]
    return json.loads(content)


def _build_frame(document: Any) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Find the records in `document`, and flatten nested objects to names such as a.b."""
    notes: tuple[str, ...] = ()
    if isinstance(document, dict):
        if arrays := _find_record_arrays(document):
            path = max(arrays, key=lambda path: len(arrays[path]))
            document, notes = arrays[path], (f"Read the records under {quote_text(path)}.",)
        elif document.keys() >= {"columns", "data"} and isinstance(document["data"], list):
            document = [document["columns"], *document["data"]]
        elif {type(value) for value in document.values()} in ({list}, {dict}):
            check_shape(max(map(len, document.values())), len(document))
            return pd.DataFrame(document).reset_index(drop=True), notes
    if _is_array_of(document, list) and all(isinstance(name, str) for name in document[0]):
        document = [dict(zip(document[0], row, strict=True)) for row in document[1:]]
    if not _is_array_of(document, dict):
        raise InputError(_NO_RECORDS)
    check_shape(len(document), len({key for record in document for key in record}))
    return pd.json_normalize(document), notes


def _find_record_arrays(document: dict[str, Any], prefix: str = "") -> dict[str, Sequence[Any]]:
    arrays: dict[str, Sequence[Any]] = {}
    for key, value in document.items():
        if isinstance(value, dict):
            arrays |= _find_record_arrays(value, f"{prefix}{key}.")
        elif _is_array_of(value, dict):
            arrays[prefix + key] = value
    return arrays


def _is_array_of(value: Any, item_type: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, item_type) for v in value)


def _build_column(series: pd.Series) -> RawColumn:
    if series.dtype.kind in "iuf":
        return RawColumn.from_numbers(series.to_numpy(np.float64, copy=True))
    return RawColumn(pa.chunked_array([series.astype("str")]).cast(pa.string()))
