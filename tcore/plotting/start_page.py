"""The figure on the Start page."""

import numpy as np
import pandas as pd

from tcore.plotting.theme import (
    GRAY,
    ORANGE,
    Chart,
    build_axis,
    build_figure,
    build_line_trace,
    build_scatter_trace,
)

_BANDWIDTH_DAYS = 20


def build_ozone_chart(ozone: pd.DataFrame) -> Chart:
    """Plot ozone against the day, with the least-squares line and a Gaussian kernel smoother."""
    day, concentration = ozone["day"].to_numpy(), ozone["upo3"].to_numpy()
    linear_fit = np.polyval(np.polyfit(day, concentration, 1), day)
    weights = np.exp(-0.5 * (np.subtract.outer(day, day) / _BANDWIDTH_DAYS) ** 2)
    seasonal_mean = weights @ concentration / weights.sum(axis=1)
    traces = [
        build_scatter_trace(day, concentration, name="One day"),
        build_line_trace(day, linear_fit, GRAY, dash="dash", name="Best straight line"),
        build_line_trace(day, seasonal_mean, ORANGE, name="Seasonal mean"),
    ]
    figure = build_figure(
        traces, xaxis=build_axis("Day of 1976"), yaxis=build_axis("Ozone"), height=350
    )
    data = pd.DataFrame(
        {"day": day, "ozone": concentration, "line": linear_fit, "seasonal_mean": seasonal_mean}
    )
    return Chart("ozone", "Ozone on 330 days (Breiman and Friedman, 1985)", figure, data)
