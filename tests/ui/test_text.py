import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tcore.ui.text import escape_markdown, remove_negative_zeros

MARKUP = [*list("`*_~$<>[]()!#:|\\&;=+-.@/\"' a1"), "www.", "http://", "&amp;", "1. "]


@settings(max_examples=1_000)
@given(st.lists(st.sampled_from(MARKUP), min_size=1, max_size=12).map("".join).filter(str.strip))
def test_escape_markdown_round_trips_through_parser(text):
    opening, inline, _ = MarkdownIt().enable("strikethrough").parse(escape_markdown(text))
    assert opening.type == "paragraph_open"
    assert {part.type for part in inline.children} <= {"text", "code_inline"}
    assert "".join(part.content for part in inline.children).split() == text.split()


@pytest.mark.parametrize("word", ["$x$", ":red[x]", ":smile:", "www.a.org", "a@b.org", "->", "--"])
def test_escape_markdown_escapes_streamlit_extensions(word):
    assert escape_markdown(word) == f"` {word} `"


def test_escape_markdown_keeps_ordinary_sentence():
    sentence = "Body_mass (g) lies 30.7% closer, in 1,000 rows: it's p = 0.03."
    assert escape_markdown(sentence) == sentence


@pytest.mark.parametrize("text", ["-0.000", "−0.00", "from -0.000 to 0.1", "(-0.0%)", "is -0%."])
def test_remove_negative_zeros_removes_sign(text):
    assert remove_negative_zeros(text) == text.replace("-", "").replace("−", "")


@pytest.mark.parametrize("text", ["-0.001", "-0.5%", "1e-05", "dose-0.0", "-0.0mg", "-0.0.1"])
def test_remove_negative_zeros_keeps_other_signs(text):
    assert remove_negative_zeros(text) == text
