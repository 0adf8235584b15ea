import re
from functools import cache

import numpy as np
import pytest

import tcore
from tcore.data import lessons
from tcore.data.lessons import list_lesson_files, read_lesson
from tcore.ui.views import power

pytestmark = pytest.mark.slow

LESSONS = {name: read_lesson(path) for name, path in list_lesson_files().items()}
# A quoted value links to its page, with the metric's label as the link's title. The title
# "Summary" stands for the multiscale test's p-value in the page's summary.
QUOTE_PATTERN = re.compile(r'\[([^]]+)]\((\S+) "([^"]+)"\)')
NUMBER_PATTERN = re.compile(r"\d+(?:\.\d+)?")


@pytest.fixture(autouse=True)
def skip_sample_size_search(monkeypatch):
    """No lesson quotes a sample size, and the search takes longer than the rest of the page."""
    monkeypatch.setattr(power, "render_sample_sizes", lambda *arguments: None)


def get_displayed_value(app, label):
    if label == "Summary":
        return re.search(r"Any dependence at all\?.*?(p [=<] \S+)", app.page_text)[1]
    return app.metrics[label]


def collect_widget_keys(block):
    return {getattr(element, "key", None) for element in block}


@pytest.mark.parametrize("name", LESSONS)
def test_lesson_link_shows_question_with_its_controls(open_page, open_link, name):
    lesson = LESSONS[name]
    assert lesson.explanation in open_page("lessons", lesson=name).page_text

    app = open_link(f"{lesson.link}&lesson={name}&reps=100")

    assert app.figures
    assert not app.warning_texts
    assert lesson.question in app.page_text
    assert app.find_unread_parameters(lesson.link) == set()
    assert lesson.controls
    assert set(lesson.controls) <= collect_widget_keys(app.main) - collect_widget_keys(app.sidebar)


@pytest.mark.parametrize("name", LESSONS)
def test_answer_quotes_only_values_shown_on_page(open_link, name):
    answer, open_cached_link = LESSONS[name].answer, cache(open_link)
    quotes = QUOTE_PATTERN.findall(answer)

    displayed = [get_displayed_value(open_cached_link(link), label) for _, link, label in quotes]

    assert quotes
    assert displayed == [value for value, _, _ in quotes]
    assert NUMBER_PATTERN.findall(QUOTE_PATTERN.sub("", answer)) == []


@pytest.mark.parametrize("name", ["maximal", "kappa"])
def test_ace_question_names_its_correlation(name):
    assert "correlation in the sample" in " ".join(LESSONS[name].question.split())


def test_next_visits_every_lesson(open_page):
    app = open_page("lessons")
    headers = [app.header[0].value]
    while app.button[-1].label.startswith("Next"):
        headers.append(app.button[-1].click().run().header[0].value)

    titles = [header.partition(" · ")[2] for header in headers]
    assert titles == [lesson.title for lesson in LESSONS.values()]


def test_user_lesson_is_listed_and_invalid_one_is_reported(open_page, tmp_path, monkeypatch):
    monkeypatch.setattr(lessons, "LESSONS_FOLDER", tmp_path)
    content = (
        "# Mine\n\nRead.\n\n## Set up\n\n[Go](http://localhost:8501/ace?source=disc)\n\n"
        "## Predict\n\nWhat?\n\n## Answer\n\nThat.\n"
    )
    (tmp_path / "1-mine.md").write_text(content, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "2-invalid.md").write_text("# No sections")

    app = open_page("lessons")

    assert app.header[0].value == "1 · Mine"
    assert ["2-invalid.md" in warning for warning in app.warning_texts] == [True]


def test_empty_lessons_directory_is_reported(open_page, tmp_path, monkeypatch):
    monkeypatch.setattr(lessons, "LESSONS_FOLDER", tmp_path)

    assert open_page("lessons").warning_texts == ["The lessons directory holds no valid lesson."]


def test_penguin_bills_show_simpsons_paradox():
    penguins = tcore.load_dataset("penguins").frame.dropna(subset="bill_depth_mm")
    predictors = penguins[["bill_length_mm", "species"]]

    fit = tcore.maximal_correlation(predictors, penguins["bill_depth_mm"])

    length_curve = fit.curves().predictors[0]
    assert np.corrcoef(length_curve.inputs, length_curve.outputs)[0, 1] > 0.9
    assert penguins["bill_length_mm"].corr(penguins["bill_depth_mm"]) < 0
