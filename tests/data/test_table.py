import csv
from datetime import date
from io import StringIO

import numpy as np
import pandas as pd
import pytest

from tcore.data import Table, export_csv, infer_column_type
from tcore.utils import InputError


@pytest.mark.parametrize(
    ("column", "expected_type"),
    [
        (pd.Series([1, None], dtype="Int64"), "number"),
        (pd.Series([1.5, None], dtype="float32[pyarrow]"), "number"),
        (pd.Series([1, 2.5, None], dtype=object), "number"),
        (pd.Series([True, False]), "category"),
        (pd.Series([1, 2], dtype="category"), "category"),
        (pd.Series(["NA", "None", "NA"]), "category"),
        (pd.Series([date(2020, 1, 1), None]), "date"),
        (pd.Series(pd.date_range("2020", periods=2, tz="UTC")), "date"),
        (pd.Series(pd.period_range("2020", periods=2, freq="M")), "date"),
        (pd.Series([f"remark {i}" for i in range(30)]), "text"),
    ],
)
def test_from_frame_infers_types_without_modifying_input(column, expected_type):
    frame = column.to_frame("v")
    assert infer_column_type(column) == Table.from_frame(frame).types["v"] == expected_type
    assert frame["v"].dtype == column.dtype


def test_from_arrays_rejects_duplicate_names():
    with pytest.raises(InputError, match="column x1"):
        Table.from_arrays({"x": np.ones((3, 2)), "x1": np.ones(3)})


@pytest.mark.parametrize("dtype", [object, "str", "category"])
def test_export_csv_escapes_formulas(dtype):
    cells = ["=1+1", "+a", "-a", "@a", "\t=a", "a=b", None]
    frame = pd.DataFrame({"=x": pd.Series(cells, dtype=dtype), "n": -1.5})
    header, *rows = csv.reader(StringIO(export_csv(frame).decode("utf-8-sig")))
    assert header == ["'=x", "n"]
    assert [row[0] for row in rows] == ["'=1+1", "'+a", "'-a", "'@a", "'\t=a", "a=b", ""]
    assert {row[1] for row in rows} == {"-1.5"}
