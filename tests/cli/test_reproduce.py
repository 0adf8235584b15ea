import json
import sys
from dataclasses import replace

import pytest
from click.testing import CliRunner

from tcore.cli import main
from tcore.studies.papers import ITEMS, _storage, reproduce, stored


def run_reproduce(*arguments):
    return CliRunner().invoke(main, ["reproduce", *arguments])


def test_default_prints_four_tables_with_verdicts():
    verdicts = [stored(f"table{number}").frame["agrees"] for number in range(1, 5)]

    output = run_reproduce("--stored").stdout

    assert output.count("Zhao and Zhu, Table") == 4
    assert output.count(" ✓") == sum(agrees.sum() for agrees in verdicts)
    assert output.count(" ✗") == sum((~agrees).sum() for agrees in verdicts)


def test_short_run_prints_no_agreement():
    output = run_reproduce("table4", "--reps", "100").stdout

    assert " ✓" not in output
    assert "too small to confirm" in output


@pytest.mark.slow
def test_stored_items_print_without_pytorch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)

    result = run_reproduce("all", "lenet", "--stored")

    assert result.exit_code == 0
    assert all(item.heading in result.stdout for item in ITEMS.values())


def test_json_matches_library():
    result = run_reproduce("table4", "--reps", "30", "--seed", "2", "--json")

    run = json.loads(result.stdout)["table4"]
    assert (run["seed"], run["reps"], run["stored"]) == (2, 30, False)
    assert run["rows"] == reproduce("table4", reps=30, seed=2).frame.to_dict("records")


def test_save_writes_only_simulations(tmp_path, monkeypatch):
    monkeypatch.setattr(_storage, "RUNS_DIRECTORY", tmp_path)
    monkeypatch.setitem(ITEMS, "table4", replace(ITEMS["table4"], reps=30))

    assert run_reproduce("table4", "ace-figure5", "--save").exit_code == 0

    assert [path.name for path in tmp_path.iterdir()] == ["table4.jsonl"]
    assert stored("table4").provenance == "Stored run: seed 0, 30 replications."


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["table1", "table9"], "table9"),
        (["figure4", "table1", "--reps", "5"], "reps must be"),
        (["--save", "--reps", "50"], "full size"),
        (["--save", "--seed", "1"], "seed 0"),
        (["--stored", "--save"], "--stored"),
        (["table1", "lenet"], "needs PyTorch"),
    ],
)
def test_invalid_request_prints_one_line_before_any_work(arguments, cause, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)

    result = run_reproduce(*arguments)

    assert (result.exit_code, result.stdout) == (2, "")
    assert len(result.stderr.splitlines()) == 1
    assert cause in result.stderr
