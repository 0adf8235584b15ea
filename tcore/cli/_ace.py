"""`tcore ace`: the maximal correlation of a target with its predictors."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
lazy import pandas as pd

from tcore.cli import _options
from tcore.cli._files import add_table_argument, select_variable
from tcore.cli._output import echo_heading, echo_json, echo_list, echo_table, show_elapsed_time
from tcore.utils import InputError, check_column
lazy from tcore.ace import AceResult, Constraint, maximal_correlation
lazy from tcore.data import Table
lazy from tcore.resampling import detect_row_structure

_PREDICTION_LEVEL = 0.9


def _parse_kappa(context: click.Context, option: click.Parameter, text: str) -> float | None:
    try:
        return None if text == "free" else float(text)
    except ValueError:
        raise click.BadParameter(f"expected a number from 0 to 1, or free, not {text!r}.") from None


def _parse_assignments(
    context: click.Context, option: click.Parameter, texts: Sequence[str]
) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise click.BadParameter(f"expected {option.metavar}, not {text!r}.")
    return {name: value for name, _, value in (text.rpartition("=") for text in texts)}


def _parse_constraints(
    context: click.Context, option: click.Parameter, texts: Sequence[str]
) -> dict[str, Constraint]:
    constraints: dict[str, Constraint] = {}
    for name, text in _parse_assignments(context, option, texts).items():
        kind, _, period = text.partition(":")
        needs_period = bool(period) or kind == "periodic"
        try:
            constraints[name] = (kind, float(period)) if needs_period else kind
        except ValueError:
            raise click.BadParameter(f"expected periodic:PERIOD, not {text!r}.") from None
    return constraints


@click.command()
@_options.create_target_option("--y", multiple=True)
@_options.create_predictor_option("--x")
@click.option(
    "--kappa",
    default="0.1",
    callback=_parse_kappa,
    metavar="NUMBER",
    help="How straight g must be, from 0 (any increasing curve) to 1 (a line); or free.",
)
@click.option(
    "--algorithm", default="exact", metavar="NAME", help="exact, alternating, regularized or avas."
)
@click.option(
    "--constraint",
    "constraints",
    multiple=True,
    callback=_parse_constraints,
    metavar="COL=SHAPE",
    help="increasing, decreasing, monotone, linear or periodic:PERIOD, for one predictor.",
)
@click.option(
    "--interaction", "pairs", multiple=True, nargs=2, metavar="COL COL", help="Fit a pair jointly."
)
@click.option("--auto-interactions", is_flag=True, help="Add the pairs that help on held-out rows.")
@click.option("--weight", metavar="COL", help="The column that holds each row's weight.")
@_options.groups
@_options.time
@click.option(
    "--what-if",
    multiple=True,
    callback=_parse_assignments,
    metavar="COL=VALUE",
    help="Predict at this value, with other predictors at their medians or commonest classes.",
)
@click.option("--bands", is_flag=True, help="Also print f and g with their 95% confidence bands.")
@_options.seed
@_options.as_json
@add_table_argument
def ace(
    file: Path,
    table: Table,
    target: tuple[str, ...],
    predictors: tuple[str, ...],
    kappa: float | None,
    algorithm: str,
    constraints: dict[str, Constraint],
    pairs: tuple[tuple[str, str], ...],
    auto_interactions: bool,
    weight: str | None,
    groups: str | None,
    time: str | None,
    what_if: dict[str, str],
    bands: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Fit the target as a sum of curves of the predictors, by ACE.

    Repeat --predictor for several. With --json, the curves f and g are included.
    """
    if pairs and auto_interactions:
        raise click.UsageError("Give either --interaction or --auto-interactions, not both.")
    variables = select_variable(table, predictors), select_variable(table, target)
    structure = detect_row_structure(table.frame, groups, time, exclude=target)
    with show_elapsed_time("Fitting"):
        result = maximal_correlation(
            *variables,
            kappa=kappa,
            algorithm=algorithm,
            constraints=constraints,
            interactions="auto" if auto_interactions else pairs,
            sample_weight=None if weight is None else select_variable(table, [weight]),
            groups=structure.groups,
            time=structure.time,
            rng=seed,
        )
        fields, tables = result.to_dict(), {"importances": result.compute_importances()}
        if what_if:
            tables["prediction"] = _predict_row(result, what_if)
        if bands:
            tables["bands"] = result.compute_bands()
        suggestions = result.suggest_forms()["description"].tolist()
        if pair := result.suggest_interaction():
            suggestions.append(
                f"This fit misses an interaction. Add --interaction {pair[0]!r} {pair[1]!r}."
            )
    notes = [*table.notes, *structure.notes, *result.notes]
    if as_json:
        curves = asdict(result.curves())
        fields |= {
            "f": curves["predictors"],
            "g": curves["target"],
            "surfaces": curves["interactions"],
        }
        fields |= {name: frame.to_dict("records") for name, frame in tables.items()}
        echo_json(fields | {"suggestions": suggestions, "notes": notes})
        return
    echo_heading(f"{file.name}: {result.direction}")
    echo_table(result.summarize().items())
    for frame in tables.values():
        click.echo()
        rows = (list(map(_format_cell, row)) for row in frame.itertuples(index=False))
        echo_table(rows, list(map(str, frame.columns)))
    echo_list("Suggestions", suggestions)
    echo_list("Notes", notes)


def _predict_row(result: AceResult, values: Mapping[str, str]) -> pd.DataFrame:
    """Return the typical row with `values` set, beside its prediction and interval or classes."""
    row = result.build_typical_row()
    for name, text in values.items():
        check_column(name, row.columns)
        row[name] = _parse_value(text, row[name])
    columns = {"prediction": result.predict(row)}
    if result.cv_accuracy is None:
        bounds = result.predict_interval(row, _PREDICTION_LEVEL)
        columns |= {
            f"{_PREDICTION_LEVEL:.0%} low": bounds[0],
            f"{_PREDICTION_LEVEL:.0%} high": bounds[1],
        }
        return pd.concat([row, pd.DataFrame(columns)], axis=1)
    probabilities = result.predict_proba(row).rename(columns=lambda label: f"P({label})")
    return pd.concat([row, pd.DataFrame(columns), probabilities], axis=1)


def _parse_value(text: str, column: pd.Series) -> pd.Series:
    """Return `text` as a one-row column of the same type as `column`."""
    try:
        if isinstance(column.dtype, pd.CategoricalDtype):
            labels = list(map(str, column.cat.categories))
            return pd.Series(pd.Categorical.from_codes([labels.index(text)], dtype=column.dtype))
        return pd.Series([pd.Timestamp(text) if column.dtype.kind == "M" else float(text)])
    except ValueError:
        raise InputError(
            f"--what-if needs a value of {column.name} such as {column.iloc[0]}, not {text!r}."
        ) from None


def _format_cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:z.4f}" if isinstance(value, float) else str(value)
