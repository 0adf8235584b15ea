"""The manual's examples run and print what it shows, and its links and paper results are valid."""

import re
import shlex
import shutil

import pytest
from click.testing import CliRunner

from tcore.cli import main
from tcore.studies.papers import EXAMPLES, reproduce, stored
from tcore.utils import APP_DIRECTORY, ASSETS_DIRECTORY

PAGES = [APP_DIRECTORY / "README.md", *sorted(APP_DIRECTORY.glob("docs/*.md"))]
# A text block that directly follows a Python block holds that block's output.
EXAMPLE_PATTERN = re.compile(
    r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE
)
# A command with a FILE placeholder is a template, and is not run.
COMMAND_PATTERN = re.compile(r"^(?:\$ )?tcore ((?:test|ace|rank|select) (?!FILE).*)", re.MULTILINE)
CODE_BLOCK_PATTERN = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)
NUMBER_PATTERN = re.compile(r"−?\d+(?:\.\d+)?")


def collect_matches_by_page(pattern):
    matches_by_page = {page.name: pattern.findall(page.read_text("utf-8")) for page in PAGES}
    return [pytest.param(matches, id=name) for name, matches in matches_by_page.items() if matches]


def read_prose(page):
    return CODE_BLOCK_PATTERN.sub("", page.read_text("utf-8"))


def collect_anchors(page):
    headings = re.findall(r"^#+ (.*)", read_prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def read_papers_row(item_name):
    """Return the cells that follow the item's name in its row of papers.md."""
    prose = read_prose(APP_DIRECTORY / "docs/papers.md")
    return re.search(rf"^\| `{item_name}` \| (.*) \|$", prose, re.MULTILINE)[1].split(" | ")


def assert_rounds_to(values, text):
    """Assert that each value, at its printed precision, is the matching number in `text`."""
    printed = [number.replace("−", "-") for number in NUMBER_PATTERN.findall(text)]
    decimals = [len(number.partition(".")[2]) for number in printed]
    assert [f"{value:.{count}f}" for value, count in zip(values, decimals, strict=True)] == printed


@pytest.fixture
def data_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ASSETS_DIRECTORY / "data", tmp_path / "data"))


@pytest.mark.slow
@pytest.mark.usefixtures("data_directory")
@pytest.mark.parametrize("examples", collect_matches_by_page(EXAMPLE_PATTERN))
def test_python_examples_print_documented_output(examples, capsys):
    namespace = {"__name__": "example"}
    for code, expected_output in examples:
        exec(code, namespace)
        output = capsys.readouterr().out
        if expected_output:
            assert output.split() == expected_output.split(), output


@pytest.mark.slow
@pytest.mark.usefixtures("data_directory")
@pytest.mark.parametrize("commands", collect_matches_by_page(COMMAND_PATTERN))
def test_commands_succeed(commands):
    for command in commands:
        result = CliRunner().invoke(main, shlex.split(command, comments=True))
        assert result.exit_code == 0, result.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve_to_files_and_headings(page):
    prose = re.sub(r"`.*?`", "", read_prose(page))
    broken_links = []
    for path, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in collect_anchors(target)):
            broken_links.append((path, anchor))

    assert broken_links == []


@pytest.mark.parametrize("name", ["table1", "table2", "table3", "table4"])
def test_documented_agreement_matches_stored_run(name):
    verdicts = stored(name).frame["agrees"]

    assert read_papers_row(name)[-1] == f"{verdicts.sum()} of {len(verdicts)}"


@pytest.mark.parametrize("name", EXAMPLES)
def test_documented_correlation_matches_example(name):
    assert_rounds_to(reproduce(name).frame["correlation"], read_papers_row(name)[2])
