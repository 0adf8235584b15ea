"""The data that a page analyzes: a table, and the roles of its columns."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from tcore.core import Variable, as_variable
from tcore.data import DATASETS, ColumnType, Table, load_dataset
from tcore.ui import snippets
from tcore.ui.cache import CacheInput, cache_public_result, cache_result
from tcore.ui.upload import Upload
from tcore.utils import join_names
lazy from tcore.models import Model, simulate_columns
lazy from tcore.resampling import RowStructure, detect_row_structure

AUTO = "auto"
_BYTES_PER_CELL = 8
_MAX_LISTED_PREDICTORS = 3


@dataclass(frozen=True)
class DataSource(CacheInput):
    """A table with its provenance. Sources with equal keys hold equal tables.

    `code` is the Python source that defines `table`. `glossary` explains obscure column names.
    """

    key: Hashable
    title: str = field(compare=False)
    table: Table = field(compare=False)
    code: str = field(compare=False)
    is_public: bool = False
    model: Model | None = field(default=None, compare=False)
    parameters: Mapping[str, float] = field(default_factory=dict, compare=False)
    glossary: Mapping[str, str] = field(default_factory=dict, compare=False)

    @property
    def nbytes(self) -> int:
        # An upload's table counts toward the limit on uploads instead.
        return self.transfer_size if self.is_public else 0

    @property
    def transfer_size(self) -> int:
        return _BYTES_PER_CELL * int(self.table.frame.size)

    def list_variables(self, *, whole_matrix: bool) -> list[str]:
        """Return the possible targets and predictors, with a matrix as one variable or as cells."""
        names = [name for name, kind in self.table.types.items() if kind is not ColumnType.TEXT]
        matrix = self.table.matrix
        if matrix is None or not whole_matrix:
            return names
        cells = set(matrix.columns)
        return [matrix.name, *(name for name in names if name not in cells)]

    def is_matrix(self, name: str) -> bool:
        return self.table.matrix is not None and name == self.table.matrix.name

    def get_label(self, name: str) -> str:
        """Return a variable's name, with its meaning if the glossary has one."""
        meaning = self.glossary.get(name, name)
        return meaning if meaning.startswith(name) else f"{meaning} ({name})"

    def get_labels(self, names: Sequence[str]) -> dict[str, str]:
        return {name: self.get_label(name) for name in names}

    def get_variable(self, names: Sequence[str]) -> Variable:
        table = self.table
        if table.matrix and self.is_matrix(names[0]):
            return as_variable(table.matrix.stack(table.frame), names[0])
        return as_variable(table.frame[names[0] if len(names) == 1 else list(names)], names[0])

    def format_variable(self, names: Sequence[str]) -> str:
        """Return a Python expression for the data of `get_variable(names)`."""
        if self.is_matrix(names[0]):
            return "table.matrix.stack(table.frame)"
        return f"table.frame[{names[0] if len(names) == 1 else list(names)!r}]"


@dataclass(frozen=True)
class DataSelection(CacheInput):
    """A data source with the roles of its columns.

    `groups_option` and `time_option` are each a column name, "auto" or None.
    """

    data_source: DataSource
    target_name: str
    predictor_names: tuple[str, ...]
    standardize: bool
    covariate_names: tuple[str, ...] = ()
    groups_option: str | None = None
    time_option: str | None = None

    @property
    def is_public(self) -> bool:
        return self.data_source.is_public

    @property
    def nbytes(self) -> int:
        names = (self.target_name, *self.predictor_names, *self.covariate_names)
        if not self.predictor_names or any(map(self.data_source.is_matrix, names)):
            return self.transfer_size
        return _BYTES_PER_CELL * len(self.frame) * len(names)

    @property
    def transfer_size(self) -> int:
        return self.data_source.transfer_size

    @property
    def frame(self) -> pd.DataFrame:
        return self.data_source.table.frame

    @cached_property
    def target(self) -> Variable:
        return self.data_source.get_variable([self.target_name])

    @cached_property
    def predictors(self) -> Variable:
        return self.data_source.get_variable(self.predictor_names)

    @cached_property
    def covariates(self) -> Variable | None:
        return self.data_source.get_variable(self.covariate_names) if self.covariate_names else None

    @cached_property
    def structure(self) -> RowStructure:
        return find_row_structure(
            self.data_source, self.target_name, self.groups_option, self.time_option
        )

    @property
    def groups(self) -> pd.Series | None:
        return self.structure.groups

    @property
    def time(self) -> pd.Series | None:
        return self.structure.time

    @property
    def groups_name(self) -> str | None:
        """The groups column; None also if the groups are sets of duplicate rows."""
        return None if self.structure.groups_column is None else str(self.structure.groups_column)

    @property
    def time_name(self) -> str | None:
        return None if self.structure.time_column is None else str(self.structure.time_column)

    @property
    def structure_options(self) -> dict[str, pd.Series]:
        """The `groups` and `time` keywords of the array functions; empty for independent rows."""
        options = {"groups": self.groups, "time": self.time}
        return {name: values for name, values in options.items() if values is not None}

    @property
    def structure_names(self) -> dict[str, Any]:
        """The `groups` and `time` keywords of the table functions."""
        groups = AUTO if self.structure.has_duplicates else self.groups_name
        return {"groups": groups, "time": self.time_name}

    @property
    def structure_arguments(self) -> list[str]:
        """`structure_options` as arguments for a snippet that starts with `code`."""
        return [f"{name}=rows.{name}" for name in self.structure_options]

    @property
    def target_label(self) -> str:
        return self.data_source.get_label(self.target_name)

    @property
    def predictors_label(self) -> str:
        labels = [self.data_source.get_label(name) for name in self.predictor_names]
        if len(labels) > _MAX_LISTED_PREDICTORS:
            return f"the {len(labels)} predictors"
        return join_names(labels)

    @property
    def covariates_label(self) -> str:
        return join_names([self.data_source.get_label(name) for name in self.covariate_names])

    @property
    def notes(self) -> list[str]:
        """The notes about the data that every page shows."""
        notes = [self.data_source.model.description] if self.data_source.model else []
        return notes + (["Columns are standardized first."] if self.standardize else [])

    @property
    def code(self) -> str:
        """Python that defines `table`, `target`, and any `predictors`, `covariates` and `rows`."""
        roles = {
            "target": (self.target_name,),
            "predictors": self.predictor_names,
            "covariates": self.covariate_names,
        }
        lines = [self.data_source.code]
        lines += [
            f"{role} = {self.data_source.format_variable(names)}"
            for role, names in roles.items()
            if names
        ]
        if self.structure_options:
            options: dict[str, object] = dict(self.structure_names)
            if self.structure.has_duplicates:
                options["exclude"] = [self.target_name]
            function = "tcore.resampling.detect_row_structure"
            lines.append(f"rows = {snippets.format_call(function, 'table.frame', **options)}")
        return snippets.join_lines(*lines)


@dataclass(frozen=True)
class Setup(CacheInput):
    """The base of a page's cache keys: a selection, to which a subclass adds its settings."""

    source: DataSelection

    @property
    def is_public(self) -> bool:
        return self.source.is_public

    @property
    def nbytes(self) -> int:
        return self.source.nbytes

    @property
    def transfer_size(self) -> int:
        return self.source.transfer_size


@cache_result
def find_row_structure(
    data_source: DataSource, target_name: str | None, groups: str | None, time: str | None
) -> RowStructure:
    return detect_row_structure(data_source.table.frame, groups, time, exclude=[target_name])


@cache_public_result
def simulate_model_source(
    model: Model, parameters: tuple[tuple[str, float], ...], n: int, seed: int
) -> DataSource:
    values = dict(parameters)
    call = snippets.format_call(
        "tcore.models.simulate_columns", model.code, n=n, rng=seed, **values
    )
    code = snippets.join_lines(
        "import tcore",
        "from tcore.data import Table",
        "",
        f"columns = {call}",
        "table = Table.from_arrays(columns)",
    )
    table = Table.from_arrays(simulate_columns(model, n=n, rng=seed, **values))
    if model.categorical:
        # Many classes in few rows would otherwise be inferred to be free text.
        table = replace(table, frame=table.frame.astype({"y": "category"}))
    key = (model, parameters, n, seed)
    return DataSource(key, model.title, table, code, is_public=True, model=model, parameters=values)


@cache_public_result
def load_dataset_source(name: str) -> DataSource:
    dataset, table = DATASETS[name], load_dataset(name)
    code = f"import tcore\n\ntable = tcore.load_dataset({name!r})"
    return DataSource(name, dataset.title, table, code, is_public=True, glossary=dataset.glossary)


def create_upload_source(upload: Upload) -> DataSource:
    call = snippets.format_call("tcore.read_table", repr(upload.name), **upload.options)
    code, detected = f"import tcore\n\ntable = {call}", upload.table.detected
    glossary = detected.column_labels if detected else {}
    return DataSource(upload.key, upload.name, upload.table, code, glossary=glossary)
