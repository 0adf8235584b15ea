import json

import pytest
from click.testing import CliRunner

from tcore.cli import main
from tcore.utils import ASSETS_DIRECTORY


@pytest.fixture
def tcore_command(monkeypatch):
    """Run `tcore` in the directory of the built-in data sets."""
    monkeypatch.chdir(ASSETS_DIRECTORY / "data")

    def run(line, *arguments, **options):
        words = [*line.split(), *map(str, arguments)]
        return CliRunner().invoke(main, words, catch_exceptions=False, **options)

    return run


@pytest.fixture
def tcore_json(tcore_command):
    """Run `tcore` with --json, and parse all that it prints as strict JSON."""

    def run(*arguments, **options):
        result = tcore_command(*arguments, "--json", **options)
        assert (result.exit_code, result.stderr) == (0, "")
        return json.loads(result.stdout, parse_constant=pytest.fail)

    return run
