import plotly.graph_objects as go
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tcore.plotting.panels import Panel, build_panel_figure, compute_grid_boxes
from tcore.plotting.theme import (
    build_axis,
    build_figure,
    build_label_axis,
    build_line_trace,
    escape_plotly_text,
    shorten_labels,
)

QUESTION = "How satisfied were you with the {} during your most recent visit?"


@settings(max_examples=300)
@given(st.lists(st.text("ab _…(2)", max_size=40), max_size=12), st.integers(8, 24))
def test_shorten_labels_is_injective_and_bounded(labels, max_length):
    shortened = shorten_labels(labels, max_length)
    assert len(set(shortened)) == len(set(labels)) == len(set(zip(labels, shortened, strict=True)))
    for label, short_label in zip(labels, shortened, strict=True):
        assert len(short_label) <= max_length
        assert short_label == label or len(label) > max_length


@pytest.mark.parametrize(
    "template", [QUESTION, "customer_satisfaction_score_{}", "{} of the visit"]
)
def test_shorten_labels_keeps_distinguishing_word(template):
    words = ["price", "staff", "parking"]
    shortened = shorten_labels(map(template.format, words), 18)
    assert all(word in label for word, label in zip(words, shortened, strict=True))


def test_build_label_axis_keeps_long_labels_distinct():
    axis = build_label_axis("", [QUESTION.format("price"), QUESTION.format("staff")])
    assert len(set(axis["ticktext"])) == 2


def test_escape_plotly_text_keeps_both_ends():
    assert escape_plotly_text("abcdefghijklmnop", max_length=9) == "abcd…mnop"


def test_build_figure_validates_attributes():
    with pytest.raises(ValueError, match="colour"):
        go.Figure(build_figure([{"type": "scatter", "line": {"colour": "red"}}]))


def test_build_panel_figure_lists_repeated_name_once():
    panel = Panel([build_line_trace([0, 1], [1, 0], name="fit")], build_axis("x"), build_axis("y"))
    figure = go.Figure(build_panel_figure([panel, panel], compute_grid_boxes(2, 2)))
    assert [(trace.xaxis, trace.showlegend) for trace in figure.data] == [
        ("x", True),
        ("x2", False),
    ]
    assert figure.layout.xaxis.domain[1] < figure.layout.xaxis2.domain[0]
