"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

type _Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def create_target_option(*other_names: str, multiple: bool = False) -> _Decorator:
    """Return the --target option, which a command may also accept under `other_names`."""
    return click.option(
        "--target",
        *other_names,
        "target",
        required=True,
        multiple=multiple,
        metavar="COL",
        help="The column to explain.",
    )


def create_predictor_option(*other_names: str, required: bool = True) -> _Decorator:
    """Return the --predictor option, which a command may also accept under `other_names`."""
    default = "" if required else "  [default: every other column]"
    return click.option(
        "--predictor",
        *other_names,
        "predictors",
        required=required,
        multiple=True,
        metavar="COL",
        help=f"A column that may explain the target; repeat it for several.{default}",
    )


def _create_structure_option(name: str, meaning: str) -> _Decorator:
    return click.option(
        name,
        default="auto",
        callback=lambda context, parameter, text: None if text == "none" else text,
        metavar="COL",
        help=f"{meaning}; auto detects it, and none ignores it.",
    )


groups = _create_structure_option("--groups", "The column that identifies a row's subject")
time = _create_structure_option("--time", "The column that holds a row's time")

slices = click.option(
    "--slices", "-H", type=int, help="Number of slices, H.  [default: the square root of n]"
)
kernel = click.option(
    "--kernel", default="linear", metavar="NAME", help="linear, gaussian, laplacian or imq."
)
standardize = click.option(
    "--standardize/--no-standardize",
    default=True,
    help="Center and scale numbers first, so that their units do not matter.",
)
seed = click.option(
    "--seed", default=0, type=click.IntRange(min=0), help="Seed for permutations and other draws."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result's fields as JSON.")
categorical = click.option(
    "--categorical", multiple=True, metavar="COL", help="Treat this column's values as classes."
)
keep = click.option(
    "--keep", multiple=True, metavar="COL", help="Use this column, though like an ID or a copy."
)
