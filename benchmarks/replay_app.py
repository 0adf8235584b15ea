"""A bare Streamlit page that computes nothing: its slider switches between stored figures."""

import json
import os
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
import streamlit as st


@st.cache_resource(max_entries=1)
def load_figures(content: str) -> Any:
    # Specs that were read back from the browser hold attributes that Plotly's validation rejects.
    return [[go.Figure(spec, _validate=False) for spec in step] for step in json.loads(content)]


st.set_page_config(layout="wide")
st.title("Stored figures")
steps = load_figures(Path(os.environ["TCORE_FIGURES"]).read_text())
figures = steps[st.sidebar.slider("Step", 0, 99, key="step") % len(steps)]
for index, (column, figure) in enumerate(zip(st.columns(len(figures)), figures, strict=True)):
    column.plotly_chart(figure, key=str(index), config={"displayModeBar": False})
