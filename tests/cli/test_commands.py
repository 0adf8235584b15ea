import os
import re
import subprocess
import sys
from functools import partial

import pytest

from tcore.cli import _output
from tcore.utils import ASSETS_DIRECTORY


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tets", "No such command"),
        ("--port 0", "--port"),
        ("test", "Missing"),
        ("test nowhere.csv --x a --y b", "does not exist"),
        ("test . --x a --y b", "is a directory"),
        ("test ozone.csv --x upo --y day", "did you mean 'upo3'"),
        ("test ozone.csv --x upo3 --y day -H 1", "slices must be"),
        ("test ozone.csv --x upo3 --y day -H many", "not a valid integer"),
        ("test ozone.csv --x upo3 --y day --kernel cubic", "kernel must be"),
        ("test ozone.csv --x upo3 --y day --kernel imq --gamma nan", "gamma"),
        ("test ozone.csv --x upo3 --y day --matrix-shape 3", "28x28"),
        ("test ozone.csv --x upo3 --y day --type day", "COLUMN=category"),
        ("test ozone.csv --x upo3 --y day --type day=colour", "colour"),
        ("test ozone.csv --x upo3 --y day --type day=text", "read as text"),
        ("test penguins_raw.csv --x Region --y Species", "Region is constant"),
        ("test mnist_5k.npz --x nothing --y nothing", "no column"),
        ("ace ozone.csv --x day --y upo3 --kappa 2", "kappa must be"),
        ("ace ozone.csv --x day --y upo3 --kappa stiff", "or free"),
        ("ace ozone.csv --x day --y upo3 --y sbtp", "one"),
        ("ace ozone.csv --x day --y upo3 --algorithm best", "algorithm must be"),
        ("rank ozone.csv --target ozone --json", "no column 'ozone'"),
        ("rank ozone.csv --target upo3 --column upo3", "no column to rank"),
        ("rank ozone.csv --target upo3 --report nowhere/report.html", "Cannot write"),
        ("rank - --target y", "empty"),
        ("select ozone.csv --target upo3 --alpha 2", "alpha must be"),
        ("select ozone.csv --target upo3 --include day --exclude day", "which is excluded"),
        ("select ozone.csv --target upo3 --time dya", "did you mean 'day'"),
    ],
)
def test_invalid_input_exits_with_one_line(tcore_command, line, message):
    result = tcore_command(line, input="")
    assert (result.exit_code, result.stdout) == (2, "")
    assert len(result.stderr.splitlines()) == 1
    assert message in result.stderr


@pytest.mark.parametrize(
    ("line", "progress"),
    [
        ("rank ozone.csv --target upo3", r"Ranking: +\d+%.* \d/9"),
        ("test ozone.csv --x upo3 --y day", "Testing: 00:00"),
        ("ace ozone.csv --y upo3 --x day", "Fitting: 00:00"),
    ],
)
def test_progress_is_written_to_stderr(tcore_command, monkeypatch, line, progress):
    quiet = tcore_command(line)
    monkeypatch.setattr(_output, "_is_terminal", lambda: True)
    monkeypatch.setattr(_output, "_create_bar", partial(_output._create_bar, mininterval=0))
    monkeypatch.setattr(_output, "_PROGRESS_DELAY_SECONDS", 0)
    verbose = tcore_command(line)
    assert re.search(progress, verbose.stderr)
    assert (quiet.stderr, quiet.stdout) == ("", verbose.stdout)


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["rank", "--help"], {"numpy", "pandas"}),
        (["rank", "ozone.csv", "--target=upo3"], {"streamlit", "plotly", "scipy.stats"}),
    ],
)
def test_command_skips_unused_imports(arguments, unused):
    command = [sys.executable, "-X", "importtime", "-m", "tcore", *arguments]
    process = subprocess.run(
        command, cwd=ASSETS_DIRECTORY / "data", capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "tcore.cli._rank" in imported
    assert not unused & imported


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments", ["test --help", "test ozone.csv --target upo3 --predictor day --kernel imq"]
)
def test_output_in_legacy_encoding(arguments):
    output = subprocess.check_output(
        [sys.executable, "-m", "tcore", *arguments.split()],
        cwd=ASSETS_DIRECTORY / "data",
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert re.search(r"(?<!-)gamma\b", output.decode("cp1252"))
