"""The main numbers at the top of a page."""

import re
from dataclasses import dataclass

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tcore.ui.text import format_sentence, remove_negative_zeros


@dataclass(frozen=True)
class Metric:
    """`label` and `value` are read as Markdown; `detail` and `help` may hold users' text."""

    label: str
    value: str
    detail: str
    help: str


def create_summary_container() -> DeltaGenerator:
    """Reserve space for a summary that is computed while the browser draws the charts."""
    return st.container(key="summary")


def render_metrics(*metrics: Metric) -> None:
    with st.grid(len(metrics), min_column_width=150):
        for metric in metrics:
            st.metric(
                metric.label,
                re.sub("^-", "−", remove_negative_zeros(metric.value)),
                help=format_sentence(metric.help),
                delta_description=format_sentence(metric.detail),
            )
