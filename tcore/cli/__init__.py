"""The `tcore` command. The library is imported lazily, so that help is instant."""

import atexit
import gc
import sys
from pathlib import Path

import click

from tcore.cli._ace import ace
from tcore.cli._dashboard import run_dashboard
from tcore.cli._errors import ConciseErrorGroup
from tcore.cli._rank import rank
from tcore.cli._reproduce import reproduce
from tcore.cli._select import select
from tcore.cli._trace import trace

_GC_THRESHOLD = 1_000_000  # More container objects than the imports create.


@click.group(
    cls=ConciseErrorGroup,
    commands=[trace, ace, rank, select, reproduce],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.option("--host", default="127.0.0.1", help="Address to listen on; 0.0.0.0 serves a class.")
@click.option("--port", default=8501, type=click.IntRange(1, 65535), help="Port to listen on.")
@click.option(
    "--models",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A Python file that calls tcore.register_model, to offer its models in the dashboard.",
)
@click.version_option(package_name="tcore")
@click.pass_context
def main(context: click.Context, host: str, port: int, models: Path | None) -> None:
    """See how variables depend on each other. With no command, open the dashboard."""
    if context.invoked_subcommand is None:
        run_dashboard(host, port, models)


def run_main() -> None:
    """The entry point of the `tcore` program."""
    if len(sys.argv) > 1 and sys.argv[1] in main.commands:
        # A short-lived process would spend a quarter of its time rescanning imported objects.
        gc.set_threshold(_GC_THRESHOLD)
        atexit.register(gc.freeze)
    main(prog_name="tcore")
