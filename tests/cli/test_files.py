"""The options that every command has for reading its file."""

import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from tcore.cli._files import add_table_argument
from tcore.utils import APP_DIRECTORY, ASSETS_DIRECTORY


@click.command()
@add_table_argument
def print_table(file, table):
    click.echo(table.frame.to_csv(index=False, lineterminator=" "))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "城市,b x,1 y,2 z,4"),
        (["--keep-rows"], "城市,b x,1 y,2 z,4 Total,7"),
        (["--exclude-rows", "2", "--exclude-rows", "4-5"], "城市,b y,2"),
    ],
)
def test_read_options_reach_read_table(arguments, expected):
    content = "城市,b\nx,1\ny,2\nz,4\nTotal,7\n".encode("gbk")
    result = CliRunner().invoke(print_table, ["-", "--encoding", "gbk", *arguments], input=content)
    assert result.stdout.strip() == expected


def test_invalid_row_range_is_usage_error():
    result = CliRunner().invoke(print_table, ["-", "--exclude-rows", "9-2"], input="a\n1\n")
    assert (result.exit_code, "'9-2'" in result.stderr) == (2, True)


@pytest.mark.slow
def test_small_csv_imports_no_other_reader():
    code = "import sys, tcore; tcore.read_table(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", code, ASSETS_DIRECTORY / "data" / "ozone.csv"]
    loaded = subprocess.check_output(command, cwd=APP_DIRECTORY, text=True).split()
    unneeded = {"numba", "scipy", "python_calamine", "pyreadstat", "charset_normalizer"}
    assert not unneeded & set(loaded)
