"""The ACE page's controls: the model's terms in the sidebar, and the what-if panel."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from math import floor, log10

import numpy as np
import pandas as pd
import streamlit as st

from tcore.ace import CONSTRAINTS, MONOTONE_CONSTRAINTS, AceResult, Constraint, Curve
from tcore.data import ColumnType
from tcore.ui import snippets, state, text, widgets
from tcore.ui.data_source import AUTO, DataSelection
from tcore.ui.views.ace import AceSetup
from tcore.utils import InputError

_MAX_INTERACTIONS = 4
_DAYS_PER_YEAR = 365.25


def render_term_controls(setup: AceSetup) -> AceSetup:
    """Show the constraints, interactions and weights, and return `setup` with them."""
    source = setup.source
    with st.sidebar:
        constraints = _render_constraints(source)
        names = [
            name
            for name in source.predictor_names
            if constraints.get(name) not in MONOTONE_CONSTRAINTS
        ]
        interactions = _render_interactions(names)
        weight_name = _render_weight_selectbox(source)
    return replace(
        setup,
        constraints=tuple(constraints.items()),
        interactions=interactions,
        weight_name=weight_name,
    )


def add_interaction(setup: AceSetup, pair: Sequence[str]) -> None:
    """Add `pair` to the named interactions of `setup`. Call this from a widget's callback."""
    pairs = [*setup.interactions, pair]
    state.set_parameter("interactions", list(map(format_pair, pairs)))


def can_add_interaction(setup: AceSetup) -> bool:
    return setup.interactions != AUTO and len(setup.interactions) < _MAX_INTERACTIONS


def format_pair(pair: Sequence[str]) -> str:
    return " × ".join(pair)


def render_what_if_controls(source: DataSelection, result: AceResult) -> pd.DataFrame:
    """Show a control for each predictor, and return their values as one row."""
    row = result.build_typical_row()
    with st.grid(4, min_column_width=170):
        for curve in result.curves().predictors:
            label = text.escape_markdown(source.data_source.get_label(curve.name))
            with st.container():
                row[curve.name] = _render_predictor_control(curve, label, row[curve.name])
    return row


def format_what_if_snippet(row: pd.DataFrame, result: AceResult) -> str:
    """Return the Python that predicts `row`, to follow a snippet that defines `result`."""
    lines = ["row = result.build_typical_row()"]
    for name, column in row.items():
        if column.dtype.kind == "M":
            lines.append(f"row.loc[0, {name!r}] = {column.iloc[0].isoformat()!r}")
        else:
            lines.append(f"row.loc[0, {name!r}] = {column.astype(object).tolist()[0]!r}")
    uncertainty = "predict_interval" if result.cv_accuracy is None else "predict_proba"
    return snippets.join_lines(*lines, f"print(result.predict(row), result.{uncertainty}(row))")


def _render_constraints(source: DataSelection) -> dict[str, Constraint]:
    (levels,) = source.target.levels
    is_multiclass = levels is not None and len(levels) > 2
    kinds = [kind for kind in CONSTRAINTS if not (is_multiclass and kind in MONOTONE_CONSTRAINTS)]
    choices = {
        f"{name}={kind}": (name, kind)
        for name, classes in zip(source.predictor_names, source.predictors.levels, strict=True)
        if classes is None
        for kind in kinds
    }
    # A predictor takes one constraint, so its others are not offered once one is chosen.
    chosen = dict(
        map(choices.__getitem__, state.get_list_parameter("constraints", choices, (), len(choices)))
    )
    options = {
        key: f"{kind}: {name}"
        for key, (name, kind) in choices.items()
        if chosen.get(name, kind) == kind
    }
    keys = widgets.render_multiselect(
        "constraints",
        "Constraints",
        options,
        (),
        help="Limits on the shape of a predictor's f. Monotone lets the data choose the direction.",
        disabled=not options,
    )
    if not options:
        text.render_caption("Unordered classes cannot be constrained.")
    return {
        name: (kind, _render_period_input(source, name)) if kind == "periodic" else kind
        for name, kind in map(choices.__getitem__, keys)
    }


def _render_period_input(source: DataSelection, name: str) -> float:
    values = source.predictors.values[:, source.predictor_names.index(name)]
    is_date = name in source.predictors.dates
    default = _DAYS_PER_YEAR if is_date else float(np.ptp(values[np.isfinite(values)])) or 1.0
    entry = widgets.render_text_input(
        f"period:{name}",
        text.escape_markdown(f"Period of {name}"),
        f"{default:.6g}",
        help="The length of one cycle, in the column's units, or in days for dates.",
    )
    try:
        return float(entry)
    except ValueError:
        raise InputError(f"The period of {name} must be a number above 0, not {entry!r}.") from None


def _render_interactions(names: Sequence[str]) -> str | tuple[tuple[str, str], ...]:
    pairs = {format_pair(pair): pair for pair in combinations(names, 2)}
    options = {AUTO: "Choose automatically"} | {key: key for key in pairs} if pairs else {}
    if AUTO in state.get_list_parameter("interactions", options, (), _MAX_INTERACTIONS):
        options = {AUTO: options[AUTO]}
    keys = widgets.render_multiselect(
        "interactions",
        "Interactions",
        options,
        (),
        help="Pairs of predictors whose effects depend on each other. The automatic choice adds a "
        "pair only if it helps on held-out rows.",
        max_count=_MAX_INTERACTIONS,
        disabled=not options,
    )
    if not options:
        text.render_caption("An interaction needs two predictors that are not monotone.")
    return AUTO if AUTO in keys else tuple(pairs[key] for key in keys)


def _render_weight_selectbox(source: DataSelection) -> str | None:
    used = {source.target_name, *source.predictor_names}
    types = source.data_source.table.types
    names = [name for name, kind in types.items() if kind is ColumnType.NUMBER and name not in used]
    name = widgets.render_selectbox(
        "weight",
        "Row weights",
        {"": "Equal"} | source.data_source.get_labels(names),
        "",
        help="A column that says how much each row counts, such as a survey weight.",
        disabled=not names,
    )
    if not names:
        text.render_caption("Weights need a numeric column that is not in the fit.")
    return name or None


def _render_predictor_control(curve: Curve, label: str, typical: pd.Series) -> pd.Series:
    name, help = f"at:{curve.name}", "The value to predict at, within the range of the data."
    if curve.categorical or typical.dtype.kind == "M":
        values = pd.concat([pd.Series(curve.inputs, dtype=typical.dtype), typical])
        values = values.drop_duplicates().sort_values(ignore_index=True)
        *keys, default = pd.concat([values, typical]).astype(str)
        key = widgets.render_selectbox(name, label, {key: key for key in keys}, default, help=help)
        return values.iloc[[keys.index(key)]].reset_index(drop=True)
    low, high, default = float(curve.inputs[0]), float(curve.inputs[-1]), float(typical.iloc[0])
    if low == high:
        return typical
    step = 10.0 ** floor(log10((high - low) / 50))
    if (curve.inputs == np.rint(curve.inputs)).all():
        step = max(step, 1.0)
    return pd.Series([widgets.render_slider(name, label, default, low, high, step=step, help=help)])
