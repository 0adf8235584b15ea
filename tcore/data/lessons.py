"""Lessons, read from Markdown files."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from tcore.utils import ASSETS_DIRECTORY, InputError

LESSONS_FOLDER = ASSETS_DIRECTORY / "lessons"

_LESSON_PATTERN = re.compile(
    r"""\s* \#\ (?P<title>[^\n]+) \n (?P<explanation>.*?)
        ^\#\#\ Set\ up \s* \[(?P<link_label>[^]]+)] \((?P<link>[^)\s]+)\) \s*
        ^\#\#\ Predict \s (?P<question>.*?)
        ^\#\#\ Answer \s (?P<answer>.*)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
# A question names a control by its link parameter, as in `[Slices H](#slices)`.
_CONTROL_PATTERN = re.compile(r"\[(?P<label>[^]]+)]\(#(?P<parameter>\w+)\)")


@dataclass(frozen=True)
class Lesson:
    """`link` opens the page on which `question` is tried, using the parameters in `controls`."""

    title: str
    explanation: str
    link_label: str
    link: str
    question: str
    answer: str
    controls: tuple[str, ...]


def list_lesson_files() -> dict[str, Path]:
    """Return the lesson files in order, by link name: the file's stem without its number."""
    paths = sorted(LESSONS_FOLDER.glob("*.md"))
    return {re.sub(r"^\d+-", "", path.stem): path for path in paths}


def read_lesson(path: Path) -> Lesson:
    match = _LESSON_PATTERN.fullmatch(path.read_text(encoding="utf-8-sig", errors="replace"))
    if match is None:
        raise InputError(
            f"The lesson {path.name} needs a title, then the sections Set up (holding one link), "
            "Predict and Answer, in that order."
        )
    sections = {name: text.strip() for name, text in match.groupdict().items()}
    controls = tuple(parameter for _, parameter in _CONTROL_PATTERN.findall(sections["question"]))
    sections["question"] = _CONTROL_PATTERN.sub(r"**\g<label>**", sections["question"])
    return Lesson(**sections, controls=controls)


def split_link(link: str) -> tuple[str, dict[str, list[str]]]:
    """Return a link's page name and query, ignoring its host.

    >>> split_link("http://localhost:8501/ace?source=disc&kappa=0")
    ('ace', {'source': ['disc'], 'kappa': ['0']})
    """
    url = urlsplit(link)
    return url.path.rpartition("/")[2] or "start", parse_qs(url.query)
