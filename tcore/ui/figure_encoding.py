"""A figure's dict in the form that Streamlit sends to the browser."""

from base64 import b64encode
from typing import Any

import numpy as np
import plotly.graph_objects as go

from tcore.plotting.theme import Spec


class EncodedFigure(go.Figure):  # type: ignore[misc]
    """A proxy for `st.plotly_chart`, which only calls `to_dict`, but would validate a dict.

    Validating and copying a figure would be up to a third of an update.
    """

    def __init__(self, figure: Spec) -> None:
        self._encoded = {
            "data": list(map(_encode_arrays, figure["data"])),
            "layout": figure["layout"],
        }

    def to_dict(self) -> Spec:
        return self._encoded


def _encode_arrays(value: Any) -> Any:
    """Replace each array of floats by a plotly.js typed array, which is smaller than its JSON."""
    if isinstance(value, dict):
        return {key: _encode_arrays(item) for key, item in value.items()}
    if not (isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.size):
        return value
    dtype = "f4" if value.itemsize <= 4 else "f8"
    encoded = {"dtype": dtype, "bdata": b64encode(value.astype(f"<{dtype}").tobytes()).decode()}
    return encoded if value.ndim == 1 else encoded | {"shape": ", ".join(map(str, value.shape))}
