"""The sidebar's data section: the source, and the roles of its columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import streamlit as st

from tcore.data import DATASETS, ColumnType
from tcore.plotting.theme import subsample_indices
from tcore.ui import settings, state, text, widgets
from tcore.ui.cache import cache_result
from tcore.ui.data_source import AUTO, DataSelection, DataSource, find_row_structure
from tcore.ui.source_selector import SAMPLE_SIZES, persist_source, render_source_selector
from tcore.ui.warmup import needs_preview, render_preview
from tcore.utils import InputError
lazy from tcore.selection import is_identifier, rank_columns

MAX_PREDICTORS = 12
MAX_SIMULATED_ROWS = 1_000
_NONE = "none"
# The default predictors are the best of a ranking on a subsample.
_MAX_RANKED_CELLS = 100_000
_MIN_RANKED_ROWS = 500
_MIN_ROWS_PER_PREDICTOR = 25


@dataclass(frozen=True)
class DataRequirements:
    """What a page accepts, and the example that it opens on.

    Attributes
    ----------
    example : str
        The default model or data set.
    example_predictors : tuple of str
        The default predictors of `example`.
    predictors : int
        The default number of predictors. At 0, the page takes only a target.
    covariates : bool
        Whether the page takes columns to condition on.
    whole_matrix : bool
        Whether a matrix is one variable, and not one variable per cell.
    simulates : bool
        Whether the page draws new samples from a model, whose column roles are then fixed.
    standardizes : bool
        Whether the page's results depend on units.
    max_row_count, default_row_count : int
        The limit and the default of a model's sample size.
    """

    example: str
    example_predictors: tuple[str, ...] = ()
    predictors: int = 1
    covariates: bool = False
    whole_matrix: bool = True
    simulates: bool = False
    standardizes: bool = True
    max_row_count: int = SAMPLE_SIZES[-1]
    default_row_count: int | None = None


def render_sidebar(requirements: DataRequirements) -> DataSelection:
    """Show the data section. Raises InputError if the data do not meet `requirements`."""
    data_source = render_source_selector(
        requirements.example,
        max_row_count=requirements.max_row_count,
        default_row_count=requirements.default_row_count,
    )
    variables = data_source.list_variables(whole_matrix=requirements.whole_matrix)
    if len(variables) < 2:
        raise InputError(
            f"This page needs two columns of numbers, dates or classes, but {data_source.title} "
            f"has {len(variables)}. The Data page shows how the file was read, and can change that."
        )
    on_change = partial(persist_source, requirements.example)
    with st.sidebar:
        target = _render_target_selectbox(data_source, variables, on_change)
        candidates = [name for name in variables if name != target]
        predictors = _render_predictors_multiselect(
            data_source, target, candidates, requirements, on_change
        )
        selection = DataSelection(data_source, target, tuple(predictors), standardize=False)
        if requirements.covariates:
            selection = _render_covariates_multiselect(selection, candidates, on_change)
        selection = _render_structure_selectboxes(selection, requirements, on_change)
    if requirements.standardizes and data_source.model is None:
        selection = replace(selection, standardize=settings.render_standardize_toggle())
    _render_structure_notice(selection)
    if needs_preview():
        render_preview(selection.target, selection.predictors if predictors else None)
    return selection


def _render_target_selectbox(
    data_source: DataSource, variables: list[str], on_change: widgets.Callback
) -> str:
    if model := data_source.model:
        return model.target if model.target in variables else "y"
    return widgets.render_selectbox(
        "target",
        "Target",
        data_source.get_labels(variables),
        _find_default_target(data_source, tuple(variables)),
        help="The variable that you want to explain.",
        on_change=on_change,
    )


@cache_result
def _find_default_target(data_source: DataSource, variables: tuple[str, ...]) -> str:
    table = data_source.table
    if table.matrix:
        cells = set(table.matrix.columns)
        return next((name for name in variables if name not in cells), variables[0])
    if data_source.key in DATASETS:
        return DATASETS[str(data_source.key)].target
    structure = find_row_structure(data_source, None, AUTO, AUTO)
    excluded = (structure.groups_column, structure.time_column)

    def is_measurement(name: str) -> bool:
        return name not in excluded and not is_identifier(table.frame[name])

    # A number that never decreases is a row counter far more often than an outcome.
    numbers = (
        name
        for name in variables
        if table.types[name] is ColumnType.NUMBER and not table.frame[name].is_monotonic_increasing
    )
    return next(filter(is_measurement, chain(numbers, reversed(variables))), variables[-1])


def _render_predictors_multiselect(
    data_source: DataSource,
    target: str,
    candidates: list[str],
    requirements: DataRequirements,
    on_change: widgets.Callback,
) -> Sequence[str]:
    if requirements.predictors == 0:
        return []
    if len(candidates) == 1:
        return candidates
    if data_source.model and requirements.simulates:
        return _omit_extra_columns(data_source, candidates)
    predictors = widgets.render_multiselect(
        "predictors",
        "Predictors",
        data_source.get_labels(candidates),
        _find_default_predictors(data_source, target, candidates, requirements),
        max_count=MAX_PREDICTORS,
        help=f"What the target may depend on: up to {MAX_PREDICTORS} variables, taken together.",
        on_change=on_change,
    )
    if len(predictors) > 1 and any(map(data_source.is_matrix, predictors)):
        raise InputError("A matrix must be the only predictor: remove it, or remove the others.")
    return predictors


def _find_default_predictors(
    data_source: DataSource, target: str, candidates: list[str], requirements: DataRequirements
) -> Sequence[str]:
    dataset = DATASETS.get(str(data_source.key)) if data_source.is_public else None
    if dataset and target == dataset.target:
        if dataset.name == requirements.example and requirements.example_predictors:
            return requirements.example_predictors
        if requirements.predictors > 1:
            return dataset.predictors
    candidates = _omit_extra_columns(data_source, candidates)
    if data_source.is_matrix(target) or data_source.is_matrix(candidates[0]):
        return candidates[:1]
    if data_source.model and len(candidates) <= MAX_PREDICTORS:
        return candidates
    max_count = max(1, len(data_source.table.frame) // _MIN_ROWS_PER_PREDICTOR)
    ranked = _rank_candidates(data_source, target, tuple(candidates))
    return ranked[: min(requirements.predictors, max_count)]


def _omit_extra_columns(data_source: DataSource, names: list[str]) -> list[str]:
    extra_columns = data_source.model.extra_columns if data_source.model else ()
    return [name for name in names if name not in extra_columns]


@cache_result
def _rank_candidates(
    data_source: DataSource, target: str, candidates: tuple[str, ...]
) -> list[str]:
    frame = data_source.table.frame
    max_row_count = max(_MIN_RANKED_ROWS, _MAX_RANKED_CELLS // len(candidates))
    subsample = frame.iloc[subsample_indices(len(frame), max_row_count)]
    ranking = rank_columns(subsample[[target, *candidates]], target)
    return list(ranking["column"][:MAX_PREDICTORS]) or [candidates[0]]


def _render_covariates_multiselect(
    selection: DataSelection, candidates: list[str], on_change: widgets.Callback
) -> DataSelection:
    data_source = selection.data_source
    names = [
        name
        for name in candidates
        if name not in selection.predictor_names and not data_source.is_matrix(name)
    ]
    # A page that takes only a target needs one column left to analyze.
    max_count = min(MAX_PREDICTORS, len(names) - (not selection.predictor_names))
    if max_count < 1:
        return selection
    covariates = widgets.render_multiselect(
        "covariates",
        "Covariates",
        data_source.get_labels(names),
        (),
        max_count=max_count,
        help="Columns to allow for. The result is then what the others add once these are known.",
        on_change=on_change,
    )
    return replace(selection, covariate_names=tuple(covariates))


def _render_structure_selectboxes(
    selection: DataSelection, requirements: DataRequirements, on_change: widgets.Callback
) -> DataSelection:
    """Show the Groups and Time widgets, and return `selection` with their values."""
    data_source, model = selection.data_source, selection.data_source.model
    if model:
        groups, time = (
            name if name in model.extra_columns else None for name in ("groups", "time")
        )
        if requirements.simulates or not (groups or time):
            return replace(selection, groups_option=groups, time_option=time)
        defaults = {"groups": groups or _NONE, "time": time or _NONE}
        options = {
            name: {value: "The model's own", _NONE: "None"}
            for name, value in defaults.items()
            if value != _NONE
        }
    else:
        defaults = {"groups": AUTO, "time": AUTO}
        options = _list_structure_options(data_source, selection.target_name)
    help_texts = {
        "groups": "The column that says which rows belong to one subject or site. Tests, intervals "
        "and folds then treat each group as one unit. None treats the rows as unrelated.",
        "time": "The column that orders the rows in time. Tests, intervals and folds then allow "
        "for the similarity of neighboring rows. None treats the rows as unrelated.",
    }
    with st.container(key="row-structure"):
        values = {
            name: widgets.render_selectbox(
                name,
                name.capitalize(),
                options[name],
                defaults[name],
                help=help_texts[name],
                on_change=on_change,
            )
            for name in ("time", "groups")
            if name in options
        }
    columns = {name: value for name, value in values.items() if value != _NONE}
    return replace(selection, groups_option=columns.get("groups"), time_option=columns.get("time"))


def _list_structure_options(data_source: DataSource, target: str) -> dict[str, dict[str, str]]:
    """Return the options of the Groups and Time widgets, naming what "auto" has detected."""
    table = data_source.table
    excluded = {target, AUTO, _NONE, *(table.matrix.columns if table.matrix else ())}
    names = [name for name in table.types if name not in excluded]
    ordered = [name for name in names if table.types[name] in (ColumnType.NUMBER, ColumnType.DATE)]
    options = {"groups": data_source.get_labels(names), "time": data_source.get_labels(ordered)}
    # What is detected for one widget depends on the value of the other.
    groups, time = (
        state.get_option_parameter(name, {AUTO, _NONE, *options[name]}, AUTO) for name in options
    )
    groups_option, time_option = (None if value == _NONE else value for value in (groups, time))
    by_groups = find_row_structure(data_source, target, AUTO, time_option)
    by_time = find_row_structure(data_source, target, groups_option, AUTO)
    detected = {
        "groups": "duplicate rows" if by_groups.has_duplicates else by_groups.groups_column,
        "time": by_time.time_column,
    }
    return {
        name: {AUTO: f"Automatic: {detected[name] or 'none found'}", _NONE: "None"} | options[name]
        for name in options
    }


def _render_structure_notice(selection: DataSelection) -> None:
    get_label, parts = selection.data_source.get_label, []
    if selection.time_name:
        parts.append(f"ordered in time by {get_label(selection.time_name)}")
    if selection.groups_name:
        parts.append(f"grouped by {get_label(selection.groups_name)}")
    elif selection.groups is not None:
        parts.append("grouped with their exact duplicates")
    if not parts:
        return
    structure_names = {selection.time_name, selection.groups_name}
    tested = [get_label(name) for name in selection.predictor_names if name in structure_names]
    consequence = ", and the results allow for that."
    if tested:
        consequence = f". Dependence on {tested[0]} is the question here, so it is not discounted."
    with state.get_notice_container(), st.container(key="structure-notice"):
        text.render_caption(f"Rows are {' and '.join(parts)}{consequence}")
