"""Stata, SPSS and SAS files, with their value labels."""

import re
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from datetime import time
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from tcore.data import ReadMetadata, Table, quote_text
from tcore.io._formats import is_archive, translate_errors
from tcore.io._options import MAX_ROWS, ReadOptions, check_shape
from tcore.utils import InputError, join_names

_READERS: dict[str, tuple[str, Any]] = {
    "dta": ("Stata file", pyreadstat.read_dta),
    "sav": ("SPSS file", pyreadstat.read_sav),
    "sas7bdat": ("SAS file", pyreadstat.read_sas7bdat),
    "xpt": ("SAS transport file", pyreadstat.read_xport),
}
# Surveys code nonresponse as a negative number, or as 7, 8 or 9 after a run of nines.
_NONRESPONSE_CODE = re.compile(r"-\d+|9+[6-9]|77+|88+")
_NONRESPONSE_LABEL = re.compile(r"(?i)n.?t know|refus|no answer|not applicable|unknown|missing")
_MIN_LABELED_FRACTION = 0.75


def read_statistical(content: bytes, file_format: str, options: ReadOptions) -> Table:
    description, read = _READERS[file_format]
    errors = pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError
    with translate_errors(description, *errors):
        content, catalog = _unpack_sas(content) if is_archive(content) else (content, None)
        _, metadata = read(BytesIO(content), metadataonly=True, encoding=options.encoding)
        check_shape(metadata.number_rows or 0, metadata.number_columns)
        frame, metadata = read(BytesIO(content), encoding=options.encoding, row_limit=MAX_ROWS + 1)
        check_shape(*frame.shape)
        label_sets = metadata.value_labels
        if catalog is not None:
            label_sets = pyreadstat.read_sas7bcat(BytesIO(catalog), options.encoding)[
                1
            ].value_labels

    columns, notes = {}, []
    labeled, unlabeled = [], []
    for name, series in frame.items():
        labels = label_sets.get(metadata.variable_to_label.get(name), {})
        series = _convert_objects(series)
        has_codes = series.dtype.kind in "iufO" and series.isin(labels).any()
        if has_codes and options.types.get(name) != "number":
            is_ordinal = metadata.variable_measure.get(name) == "ordinal"
            if _is_categorical(series, labels) or options.types.get(name) == "category":
                series = _apply_labels(series, labels, is_ordinal)
                labeled.append(name)
            else:
                series, nonresponses = _mask_nonresponse(series, labels)
                notes += [
                    f"In {name}, {nonresponse} was read as missing." for nonresponse in nonresponses
                ]
                unlabeled.append(name)
        columns[name] = series
    if labeled:
        notes.insert(0, f"Replaced the codes in {join_names(labeled)} with their value labels.")
    if unlabeled:
        notes.append(f"Kept the numbers in {join_names(unlabeled)}, since only some have labels.")

    descriptions = {name: label for name, label in metadata.column_names_to_labels.items() if label}
    detected = ReadMetadata(file_format, options.encoding, column_labels=descriptions)
    return replace(Table.from_frame(pd.DataFrame(columns)), notes=tuple(notes), detected=detected)


def _unpack_sas(content: bytes) -> tuple[bytes, bytes | None]:
    """Return the data set and the format catalog, which holds the value labels, of an archive."""
    with zipfile.ZipFile(BytesIO(content)) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        data_sets, catalogs = (
            [name for name in names if name.lower().endswith(extension)]
            for extension in (".sas7bdat", ".sas7bcat")
        )
        if len(data_sets) != 1:
            raise InputError(
                f"The archive has {len(data_sets)} SAS data sets: include exactly one."
            )
        return archive.read(data_sets[0]), archive.read(catalogs[0]) if catalogs else None


def _convert_objects(series: pd.Series) -> pd.Series:
    """Convert times of day to hours, and empty strings, which these formats use as null, to NaN."""
    if series.dtype.kind != "O":
        return series
    if isinstance(next(iter(series.dropna()), None), time):
        return pd.to_timedelta(series.map(str, na_action="ignore")) / pd.Timedelta(hours=1)
    return series.mask(series == "").infer_objects()


def _is_categorical(series: pd.Series, labels: Mapping[Any, str]) -> bool:
    """Return whether the labels name classes, and not just the ends or exceptions of a scale."""
    codes = series.dropna().drop_duplicates()
    return series.dtype.kind == "O" or bool(codes.isin(labels).mean() >= _MIN_LABELED_FRACTION)


def _apply_labels(series: pd.Series, labels: Mapping[Any, str], is_ordinal: bool) -> pd.Series:
    """Replace codes with labels, in code order. Only a declared ordinal scale is ordered."""
    names = {
        code: labels.get(code) or (code if isinstance(code, str) else f"{code:.15g}")
        for code in sorted(series.dropna().unique())
    }
    # A class such as "Refused" has no position on the scale.
    is_ordinal = is_ordinal and not any(map(_NONRESPONSE_LABEL.search, names.values()))
    if is_ordinal and series.dtype.kind != "O":
        steps = np.diff(sorted(code for code in {*names, *labels} if code <= max(names)))
        is_ordinal = bool((steps == steps[:1]).all())
    dtype = pd.CategoricalDtype(list(dict.fromkeys(names.values())), ordered=is_ordinal)
    return series.map(names).astype(dtype)


def _mask_nonresponse(series: pd.Series, labels: Mapping[Any, str]) -> tuple[pd.Series, list[str]]:
    """Set labeled codes beyond the range of the unlabeled values, such as 99 "Refused", to NaN."""
    values = series[~series.isin(labels)]
    codes = [
        code
        for code in np.unique(series[series.isin(labels)])
        if _NONRESPONSE_CODE.fullmatch(f"{code:.15g}")
        and (code < 0 <= values.min() or code > values.max() + 1)
        and f"{code:.0f}" not in labels[code]  # A top code, such as "97 or more", is a value.
    ]
    descriptions = [f"{code:.0f} ({quote_text(labels[code])})" for code in codes]
    return series.mask(series.isin(codes)), descriptions
