"""`tcore select`: the few columns of a file that carry what it tells about a target."""

from pathlib import Path

import click

from tcore.cli import _options
from tcore.cli._files import add_table_argument
from tcore.cli._output import echo_heading, echo_json, echo_list, echo_table, show_progress_bar
lazy from tcore import selection
lazy from tcore.data import Table


@click.command()
@_options.create_target_option()
@_options.create_predictor_option(required=False)
@click.option("--include", multiple=True, metavar="COL", help="Force this column in.")
@click.option("--exclude", multiple=True, metavar="COL", help="Leave this column out.")
@_options.categorical
@_options.keep
@_options.groups
@_options.time
@click.option("--alpha", default=0.05, help="The chance of adding any useless column at a step.")
@click.option("--max-columns", default=20, help="The most columns to select.")
@_options.seed
@_options.as_json
@add_table_argument
def select(
    file: Path,
    table: Table,
    target: str,
    predictors: tuple[str, ...],
    include: tuple[str, ...],
    exclude: tuple[str, ...],
    categorical: tuple[str, ...],
    keep: tuple[str, ...],
    groups: str | None,
    time: str | None,
    alpha: float,
    max_columns: int,
    seed: int,
    as_json: bool,
) -> None:
    """Select the columns that matter, and say which others are redundant."""
    candidates = selection.prepare_candidates(
        table,
        target,
        columns=predictors or None,
        keep=keep,
        categorical=categorical,
        groups=groups,
        time=time,
    )
    with show_progress_bar("Selecting") as update_progress:
        for state in selection.iterate_selection(
            candidates, alpha, include=include, exclude=exclude, max_columns=max_columns, rng=seed
        ):
            update_progress(state.completed, state.total)
    result = state.result
    assert result is not None
    notes = [*table.notes, *result.notes]
    if as_json:
        echo_json(result.to_dict() | {"direction": result.direction, "notes": notes})
        return
    echo_heading(f"{file.name}: {result.describe()}")
    if result.selected_columns:
        cells = result.format_steps()
        echo_table(cells.to_numpy().tolist(), list(cells.columns))
    redundant = result.redundant_columns.items()
    echo_list("Redundant", [f"{name}, given {', '.join(map(str, by))}" for name, by in redundant])
    echo_list("Set aside", [f"{name}: {reason}" for name, reason in result.set_aside.items()])
    echo_list("Notes", notes)
