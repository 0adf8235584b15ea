"""The figure for each type of result."""

from collections.abc import Callable
from typing import Any

import pandas as pd
lazy import plotly.graph_objects as go

from tcore.utils import InputError
lazy from tcore.ace import AceResult
lazy from tcore.measures import ConditionalResult, IndependenceResult, MultiscaleResult
lazy from tcore.plotting import (
    ace,
    compare,
    gallery,
    multiscale,
    null,
    papers,
    power,
    prediction,
    ranking,
    selection,
    trace,
    transformations,
)
lazy from tcore.plotting.theme import Spec
lazy from tcore.selection import SelectionResult
lazy from tcore.studies.null import NullDistribution
lazy from tcore.studies.papers import Reproduction
lazy from tcore.studies.prediction.regression import RegressionTrial
lazy from tcore.studies.sample_size import SampleSizeResult
lazy from tcore.trace import TraceResult


def plot_result(result: object) -> go.Figure:
    """Draw a result as the dashboard does.

    Parameters
    ----------
    result : result object or DataFrame
        What a tcore function returned. A DataFrame must keep its ``attrs`` and its columns.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> import tcore
    >>> ranking = tcore.rank_columns(tcore.load_dataset("penguins"), "body_mass_g")
    >>> tcore.plot_result(ranking).data[0].type
    'bar'
    """
    is_frame = isinstance(result, pd.DataFrame)
    plotter = _get_plotters().get(result.attrs.get("result_type") if is_frame else type(result))  # type: ignore[attr-defined]
    if plotter is None:
        raise InputError(
            f"result must be what a tcore function returned, not this {type(result).__name__}."
        )
    if is_frame and result.empty:  # type: ignore[attr-defined]
        raise InputError("result has no rows to draw.")
    try:
        return go.Figure(plotter(result))
    except KeyError as error:
        raise InputError(f"result lacks {error}: pass it with all of its columns.") from error


def _get_plotters() -> dict[type | str | None, Callable[[Any], Spec]]:
    """Keyed by a result's class, or by the "result_type" in a DataFrame's attrs."""
    return {
        AceResult: transformations.plot_transformations,
        ConditionalResult: selection.plot_conditional_result,
        IndependenceResult: compare.plot_independence_result,
        MultiscaleResult: multiscale.plot_multiscale_result,
        NullDistribution: null.plot_null_distribution,
        RegressionTrial: prediction.plot_regression_trial,
        Reproduction: papers.plot_reproduction,
        SampleSizeResult: power.plot_sample_size,
        SelectionResult: selection.plot_selection,
        TraceResult: trace.plot_trace_result,
        "ace_bands": transformations.plot_bands,
        "ace_importances": ace.plot_importances,
        "ace_path": ace.plot_path,
        "all_pairs": ranking.plot_pairs,
        "analytic_power": power.plot_analytic_power,
        "comparison": compare.plot_comparison,
        "gallery_power": gallery.plot_gallery_power,
        "gallery_values": gallery.plot_gallery_values,
        "power_curve": power.plot_power_curve,
        "ranking": ranking.plot_ranking,
    }
