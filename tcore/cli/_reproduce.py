"""`tcore reproduce`: the papers' results, recomputed beside the published ones."""

from collections.abc import Iterator

import click

from tcore.cli import _options
from tcore.cli._output import echo_heading, echo_json, echo_table, show_progress_bar
from tcore.utils import InputError
lazy from tcore.studies.papers import (
    AGREEMENT_RULE,
    ITEMS,
    Reproduction,
    format_table,
    get_item,
    iterate_reproduction,
    save_run,
    stored,
)

_PROGRESS_STEPS = 1_000


@click.command()
@click.argument("items", nargs=-1)
@click.option("--reps", type=int, help="Replications for each cell or curve.  [default: full size]")
@_options.seed
@click.option("--stored", "use_stored", is_flag=True, help="Print the stored full-size run.")
@click.option("--save", is_flag=True, help="Replace the stored run with this one.")
@_options.as_json
def reproduce(
    items: tuple[str, ...], reps: int | None, seed: int, use_stored: bool, save: bool, as_json: bool
) -> None:
    """Recompute the papers' tables and figures, beside what they publish.

    \b
    ITEMS are any of these; with none, the four tables:
      table1 … table4, figure1 … figure5        Zhao and Zhu
      shared-bit, shared-bit-noisy,
      ace-figure1 … ace-figure10                Domanovitz and Erez
      all                                       all of the above
      lenet                                     Figure 1 with LeNet-5 (needs PyTorch)
    """
    if use_stored and (save or reps is not None or seed):
        raise InputError("--stored cannot be combined with --reps, --seed or --save.")
    if save and (reps is not None or seed):
        raise InputError(
            "--save cannot be combined with --reps or --seed: a stored run is full size, with "
            "seed 0."
        )
    names = _resolve_item_names(items)
    # Creating the iterators validates every request before the first long run starts.
    iterators = {
        name: iterate_reproduction(name, reps=reps, seed=seed)
        for name in names
        if not (use_stored and ITEMS[name].has_stored_run)
    }
    documents = {}
    for name in names:
        run = _run_with_progress(name, iterators[name]) if name in iterators else stored(name)
        if save and run.item.has_stored_run:
            save_run(run)
        if as_json:
            documents[name] = run.to_dict()
        else:
            _echo_run(run)
    if as_json:
        echo_json(documents)


def _resolve_item_names(items: tuple[str, ...]) -> list[str]:
    if not items:
        return [name for name, item in ITEMS.items() if item.kind == "table"]
    all_names = [name for name in ITEMS if name != "lenet"]
    names = (name for item in items for name in (all_names if item == "all" else [item]))
    return [get_item(name).name for name in dict.fromkeys(names)]


def _run_with_progress(name: str, runs: Iterator[Reproduction]) -> Reproduction:
    with show_progress_bar(name, unit="‰") as update_progress:
        for run in runs:
            update_progress(int(run.progress * _PROGRESS_STEPS), _PROGRESS_STEPS)
    return run


def _echo_run(run: Reproduction) -> None:
    echo_heading(run.item.heading)
    click.echo(click.wrap_text(" ".join(run.notes)) + "\n")
    if run.item.kind == "table":
        _echo_cells(run)
    else:
        points = run.frame.drop(columns=["grid", "density"], errors="ignore")
        rows = points.map(lambda value: f"{value:.3f}" if isinstance(value, float) else str(value))
        echo_table(rows.to_numpy().tolist(), list(points.columns))
    click.echo("\n" + click.wrap_text(f"{run.finding} {run.item.conclusion}") + "\n")


def _echo_cells(run: Reproduction) -> None:
    table, lines = format_table(run.frame), []
    for labels, cells in table.rows.items():
        lines.append([", ".join(labels), "paper", *(cell.published for cell in cells)])
        recomputed = (f"{cell.recomputed} ± {cell.stderr} {cell.symbol}" for cell in cells)
        lines.append(["", "here", *recomputed])
    echo_table([["", "", *table.columns], *lines])
    click.echo("\n" + click.wrap_text(AGREEMENT_RULE))
