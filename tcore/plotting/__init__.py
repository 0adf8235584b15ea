"""Result in, Plotly figure out."""

lazy from tcore.plotting._dispatch import plot_result

__all__ = ["plot_result"]
