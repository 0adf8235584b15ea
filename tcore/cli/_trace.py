"""`tcore test`: the trace correlation of a target given its predictors."""

from pathlib import Path

import click

from tcore.cli import _options
from tcore.cli._files import add_table_argument, select_variable
from tcore.cli._output import echo_heading, echo_json, echo_list, echo_table, show_elapsed_time
lazy from tcore.data import Table
lazy from tcore.resampling import detect_row_structure
lazy from tcore.trace import trace_correlation


@click.command("test")
@_options.create_target_option("--x", multiple=True)
@_options.create_predictor_option("--y")
@_options.groups
@_options.time
@_options.slices
@click.option(
    "--slicing",
    default="auto",
    metavar="NAME",
    help="For several predictors: auto, held_out or kmeans.",
)
@_options.kernel
@click.option("--gamma", type=float, help="The kernel's γ.  [default: from the median distance]")
@click.option(
    "--method", default="auto", metavar="NAME", help="auto, moments, permutation or normal."
)
@click.option("--symmetric", is_flag=True, help="Take the larger T of the two directions.")
@_options.standardize
@_options.seed
@_options.as_json
@add_table_argument
def trace(
    file: Path,
    table: Table,
    target: tuple[str, ...],
    predictors: tuple[str, ...],
    groups: str | None,
    time: str | None,
    slices: int | None,
    slicing: str,
    kernel: str,
    gamma: float | None,
    method: str,
    symmetric: bool,
    standardize: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Measure how far the target is a function of the predictors, and test it.

    This is Zhao and Zhu's trace correlation. Repeat --target or --predictor for several columns, or
    give the name of the file's matrix. --x is the target and --y the predictor, as in T(x | y).
    """
    variables = select_variable(table, target), select_variable(table, predictors)
    structure = detect_row_structure(table.frame, groups, time, exclude=target)
    with show_elapsed_time("Testing"):
        result = trace_correlation(
            *variables,
            groups=structure.groups,
            time=structure.time,
            slices=slices,
            slicing=slicing,
            kernel=kernel,
            gamma=gamma,
            standardize=standardize,
            method=method,
            symmetric=symmetric,
            rng=seed,
        )
    notes = [*table.notes, *structure.notes, *result.notes]
    if as_json:
        low, high = result.confidence_interval()
        columns = {"groups": structure.groups_column, "time": structure.time_column}
        extras = {"low": low, "high": high, "standardize": standardize, **columns, "notes": notes}
        echo_json(result.to_dict() | extras)
        return
    echo_heading(f"{file.name}: {result.direction}")
    echo_table(result.summarize().items())
    echo_list("Notes", notes)
