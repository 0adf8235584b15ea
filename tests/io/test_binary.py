"""Parquet, npz and npy, and matrices from arrays or from columns."""

from datetime import date, time
from decimal import Decimal
from io import BytesIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from tcore.utils import InputError

STACK = np.arange(30.0).reshape(5, 2, 3) ** 2


def save_to_bytes(save, *arrays, **named):
    file = BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def test_npz_gives_matrix_and_labels(read_content):
    table = read_content(
        save_to_bytes(np.savez, X=STACK, y=[*"aabba"], version=3, names=["p", "q"])
    )
    assert (table.matrix.name, table.types["y"]) == ("X", "category")
    np.testing.assert_array_equal(table.matrix.stack(table.frame), STACK)
    assert table.notes == ("Left out version and names: not 5 rows long.",)


@pytest.mark.parametrize("array", [STACK, np.asfortranarray(STACK), STACK.astype(">i4")])
def test_npy_memory_layouts(read_content, array):
    table = read_content(save_to_bytes(np.save, array))
    np.testing.assert_array_equal(table.matrix.stack(table.frame), STACK)


def test_npy_records_give_named_columns(read_content):
    records = np.array([(1.5, b"a"), (2.5, b"a")], dtype=[("size", "f4"), ("kind", "S1")])
    frame = read_content(save_to_bytes(np.save, records)).frame
    assert frame.to_dict("list") == {"size": [1.5, 2.5], "kind": ["a", "a"]}


def test_npz_integer_labels_accept_category_type(read_content):
    table = read_content(
        save_to_bytes(np.savez, X=STACK, y=[0, 1, 1, 0, 2]), types={"y": "category"}
    )
    assert table.frame["y"].cat.categories.tolist() == ["0", "1", "2"]
    assert table.matrix.name == "X"


def test_matrix_shape_fills_row_major(read_content):
    frame = pd.DataFrame(STACK.reshape(5, 6)).add_prefix("px").assign(label=[0, 1, 1, 0, 2])
    content = frame.to_csv(index=False)
    table = read_content(content, matrix_shape=(2, 3))
    assert table.matrix.name == "px"
    np.testing.assert_array_equal(table.matrix.stack(table.frame), STACK)
    corner = read_content(content, matrix_shape=(2, 2), matrix_columns=["px0", "px1", "px3", "px4"])
    np.testing.assert_array_equal(corner.matrix.stack(corner.frame), STACK[:, :, :2])
    with pytest.raises(InputError, match="3 × 3 matrix needs 9 numeric columns, not 7"):
        read_content(content, matrix_shape=(3, 3))
    with pytest.raises(InputError, match="px0 is not a numeric column"):
        read_content(content, matrix_shape=(1, 1), matrix_columns=["px0"], types={"px0": "text"})


def test_parquet_keeps_types_and_drops_lists(read_content):
    stored = pa.table(
        {
            "money": [Decimal("1.50"), None, Decimal("2.25")],
            "day": [date(2020, 1, day) for day in (1, 2, 3)],
            "code": ["01", "01", "02"],
            "flag": [True, None, False],
            "count": [1, None, 3],
            "clock": [time(1), time(1), time(2)],
            "tags": [[1], [], [2, 3]],
        }
    )
    table = read_content(save_to_bytes(lambda file: parquet.write_table(stored, file)))
    kinds = ["number", "date", "category", "category", "number", "category"]
    assert list(table.types.values()) == kinds
    assert table.frame["code"].tolist() == ["01", "01", "02"]
    assert table.notes[0].startswith("Left out tags")


def test_parquet_accepts_types_and_missing(read_content, sales):
    content = sales.assign(text=sales["area"].astype(str), whole=[-999.0, 1.0] * 30).to_parquet()
    table = read_content(content, types={"text": "number"}, missing=["-999"])
    pd.testing.assert_frame_equal(table.frame[sales.columns], sales)
    assert table.frame["text"].tolist() == sales["area"].tolist()
    assert table.frame["whole"].isna().sum() == 30


def test_parquet_keeps_string_view(read_content):
    stored = pa.table({"arm": pa.array(["a", "b", "a"], pa.string_view())})
    table = read_content(save_to_bytes(lambda file: parquet.write_table(stored, file)))
    assert (table.frame["arm"].tolist(), table.notes) == (["a", "b", "a"], ())


def test_parquet_period_is_date(read_content):
    months = pd.period_range("2020-01", periods=3, freq="M")
    frame = read_content(pd.DataFrame({"month": months}).to_parquet()).frame
    assert frame["month"].tolist() == list(months.to_timestamp())


def test_parquet_row_label_index_is_dropped(read_content, sales):
    table = read_content(sales.sort_values("area").to_parquet())
    assert list(table.frame) == list(sales)
    assert "stored index" in table.notes[0]


def test_parquet_named_or_date_index_is_kept(read_content, sales):
    assert "area" in read_content(sales.set_index("area").to_parquet()).frame
    table = read_content(sales.set_index("sold").rename_axis(None).to_parquet())
    assert table.frame["index"].tolist() == sales["sold"].tolist()


@pytest.mark.parametrize("ordered", [False, True])
def test_parquet_keeps_category_order(read_content, ordered):
    dtype = pd.CategoricalDtype(["low", "high", "unknown"], ordered)
    frame = pd.DataFrame({"dose": pd.Series(["high", "low", "unknown", "low"], dtype=dtype)})
    table = read_content(frame.to_parquet(), missing=["unknown"], exclude_rows=[4])
    assert table.frame["dose"].dtype == pd.CategoricalDtype(["low", "high"], ordered)
    assert table.frame["dose"].isna().tolist() == [False, False, True]
