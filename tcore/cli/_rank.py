"""`tcore rank`: every column of a file against a target."""

from pathlib import Path

import click

from tcore.cli import _options
from tcore.cli._files import add_table_argument
from tcore.cli._output import echo_heading, echo_json, echo_list, echo_table, show_progress_bar
from tcore.utils import InputError
lazy from tcore import selection
lazy from tcore.data import Table
lazy from tcore.plotting.report import Report

_DEFAULT_PRINTED_ROWS = 30


@click.command()
@_options.create_target_option()
@_options.create_predictor_option("--column", required=False)
@click.option(
    "--covariate",
    "covariates",
    multiple=True,
    metavar="COL",
    help="Rank by what each column adds to this one; repeat it for several.",
)
@_options.categorical
@_options.keep
@_options.groups
@_options.time
@click.option(
    "--top",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"Print the best N.  [default: {_DEFAULT_PRINTED_ROWS}, or all with --json]",
)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write one HTML file, with plots, that opens offline.",
)
@_options.slices
@_options.kernel
@_options.standardize
@_options.seed
@_options.as_json
@add_table_argument
def rank(
    file: Path,
    table: Table,
    target: str,
    predictors: tuple[str, ...],
    covariates: tuple[str, ...],
    categorical: tuple[str, ...],
    keep: tuple[str, ...],
    groups: str | None,
    time: str | None,
    top: int | None,
    report: Path | None,
    slices: int | None,
    kernel: str,
    standardize: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Rank columns by how far the target is a function of each.

    IDs, constants, free text and copies of the target are set aside, each with its reason.
    """
    if report is not None and report.exists() and file.exists() and report.samefile(file):
        raise InputError(f"The report would replace {file.name}: give it another name.")
    options = selection.create_options(slices, kernel, standardize, seed)
    candidates = selection.prepare_candidates(
        table,
        target,
        columns=predictors or None,
        keep=keep,
        categorical=categorical,
        covariates=covariates,
        groups=groups,
        time=time,
    )
    with show_progress_bar("Ranking", "column") as update_progress:
        for ranking in selection.iterate_rankings(candidates, options):
            update_progress(ranking.completed, ranking.total)
    if report is not None:
        _write_report(report, Report(ranking, candidates, file.name, table.notes))
    notes = [*table.notes, *ranking.notes]
    if as_json:
        fields = {
            "target": target,
            "direction": ranking.direction,
            "standardize": standardize,
            "covariates": ranking.covariates,
            "groups": ranking.groups_column,
            "time": ranking.time_column,
            "ranking": ranking.table[:top].to_dict("records"),
            "set_aside": ranking.set_aside,
            "informative_missing": ranking.informative_missing,
            "notes": notes,
        }
        echo_json(fields)
    else:
        echo_heading(f"{file.name}: {ranking.direction}")
        _echo_ranking(ranking, top or _DEFAULT_PRINTED_ROWS)
        echo_list("Notes", notes)


def _echo_ranking(ranking: selection.Ranking, max_rows: int) -> None:
    rows = ranking.table[:max_rows]
    if len(rows):
        cells = selection.format_table(rows)
        cells["Column"] += [" *" if missed else "" for missed in rows["missed"]]
        echo_table(cells.to_numpy().tolist(), list(cells.columns))
    for line in _describe_truncation(len(ranking.table), max_rows):
        click.echo(line)
    if rows["missed"].any():
        click.echo(f"* {selection.MISSED_MESSAGE}")
    echo_list("Summary", [selection.summarize_ranking(ranking)])
    reasons = [f"{name}: {reason}" for name, reason in ranking.set_aside.items()]
    echo_list("Set aside", [*reasons[:max_rows], *_describe_truncation(len(reasons), max_rows)])


def _describe_truncation(count: int, max_count: int) -> list[str]:
    return [f"... and {count - max_count:,} more: see --top."] if count > max_count else []


def _write_report(path: Path, report: Report) -> None:
    try:
        path.write_bytes(report.to_html())
    except OSError as error:
        raise InputError(f"Cannot write {path} ({error.strerror}): check the path.") from None
    click.echo(f"Wrote {path}", err=True)
