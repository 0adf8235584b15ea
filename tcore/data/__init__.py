"""Tables, column types and built-in data sets."""

from tcore.data._datasets import DATASETS, Dataset, load_dataset
from tcore.data._output import export_csv, quote_text, summarize_columns, summarize_table
from tcore.data._table import (
    ColumnType,
    MatrixColumns,
    ReadMetadata,
    Table,
    group_numbered_names,
    infer_column_type,
    infer_label_type,
    select_matrix_columns,
)

__all__ = [
    "DATASETS",
    "ColumnType",
    "Dataset",
    "MatrixColumns",
    "ReadMetadata",
    "Table",
    "export_csv",
    "group_numbered_names",
    "infer_column_type",
    "infer_label_type",
    "load_dataset",
    "quote_text",
    "select_matrix_columns",
    "summarize_columns",
    "summarize_table",
]
