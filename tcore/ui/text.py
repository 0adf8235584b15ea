"""Text on a page. Streamlit interprets Markdown in most elements, so users' text is escaped."""

import re
from collections.abc import Iterable
from itertools import groupby

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

# A word in which neither Markdown nor Streamlit's extensions can find markup.
_LITERAL_WORD = re.compile(
    r"""
    [(“‘"']* -?
    (?! www\. ) [^\W_] (?: [^\W_] | [-–_.,/'’(] (?=[^\W_]) )*
    [%…)”’"']* [.,;:?!]*
    | [×−–≈≤≥<=·] | [(−+]\d[\d.,]*[),.]*
    """,
    re.VERBOSE | re.IGNORECASE,
)
_NEGATIVE_ZERO_SIGN = re.compile(r"(?<![^\s(\[])[-−](?=0\.0+(?!\w|\.\d)|0%)")


def escape_markdown(text: str) -> str:
    """Return Markdown that displays `text` literally, with possible markup in code spans.

    >>> escape_markdown("body_mass_g against <b>x</b>, in 330 rows.")
    'body_mass_g against ` <b>x</b>, ` in 330 rows.'
    """
    groups = groupby(text.split(), lambda word: bool(_LITERAL_WORD.fullmatch(word)))
    escaped = " ".join(
        " ".join(words) if is_literal else _format_code_span(" ".join(words))
        for is_literal, words in groups
    )
    # A leading "1." would start a numbered list.
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", escaped)


def remove_negative_zeros(text: str) -> str:
    """Remove the sign of each number in `text` that was rounded to zero.

    >>> remove_negative_zeros("-0.000 (-0.001 to -0.0%)")
    '0.000 (-0.001 to 0.0%)'
    """
    return _NEGATIVE_ZERO_SIGN.sub("", text)


def format_sentence(sentence: str) -> str:
    """Return the Markdown for a sentence that may hold users' text and rounded numbers."""
    return escape_markdown(remove_negative_zeros(sentence))


def render_summary(sentence: str) -> None:
    """Show the page's result in one sentence."""
    create_summary_placeholder().markdown(format_sentence(sentence))


def create_summary_placeholder() -> DeltaGenerator:
    return st.container(key="lead").empty()


def render_caption(sentence: str) -> None:
    st.caption(format_sentence(sentence))


def render_notes(notes: Iterable[str]) -> None:
    """Show the distinct `notes` in one caption."""
    if distinct_notes := list(dict.fromkeys(notes)):
        render_caption(" ".join(distinct_notes))


def render_warning(sentence: str) -> None:
    st.warning(escape_markdown(sentence))


def _format_code_span(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"
