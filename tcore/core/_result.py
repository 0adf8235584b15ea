"""The base class of results."""

import html
from dataclasses import fields
from enum import Enum
from typing import TYPE_CHECKING, Any

lazy import plotly.graph_objects as go

from tcore.utils import format_pvalue
lazy from tcore.plotting import plot_result


class Direction(Enum):
    """Which argument is a function of the other when a measure reaches its maximum."""

    X_FROM_Y = "x from y"
    Y_FROM_X = "y from x"
    SYMMETRIC = "symmetric"

    def describe(self, x_name: str, y_name: str) -> str:
        """Describe the direction in words.

        >>> Direction.X_FROM_Y.describe("ozone", "day")
        'how far ozone is a function of day'
        """
        if self is Direction.SYMMETRIC:
            return f"how far {x_name} and {y_name} depend on each other, either way round"
        target, predictor = (x_name, y_name) if self is Direction.X_FROM_Y else (y_name, x_name)
        return f"how far {target} is a function of {predictor}"


class BaseResult:
    """Base class of the result dataclasses: conversion to a dict, a figure and HTML."""

    if TYPE_CHECKING:  # At run time, a property here would become a subclass field's default.

        @property
        def notes(self) -> tuple[str, ...]: ...

    def to_dict(self) -> dict[str, Any]:
        """Return the notes, and every field that is declared with `repr=True`."""
        names = [field.name for field in fields(self) if field.repr]  # type: ignore[arg-type]
        return {name: getattr(self, name) for name in (*names, "notes")}

    def summarize(self) -> dict[str, str]:
        """Return the labelled, formatted values that the commands print and notebooks show."""
        raise NotImplementedError

    def plot(self) -> go.Figure:
        """Return the dashboard's figure for this result, as a Plotly figure."""
        return plot_result(self)

    def __repr__(self) -> str:
        items = (
            f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in self.to_dict().items()
        )
        return f"{type(self).__name__}({', '.join(items)})"

    def _repr_html_(self) -> str:
        caption = type(self).__name__
        if direction := getattr(self, "direction", None):
            caption += f": {direction}"
        rows = "".join(
            f"<tr><th>{html.escape(label)}</th><td>{html.escape(value)}</td></tr>"
            for label, value in self.summarize().items()
        )
        notes = "".join(f"<li>{html.escape(note)}</li>" for note in self.notes)
        # The class keeps MathJax from reading dollar signs in column names.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><b>{html.escape(caption)}</b>'
            f"<table>{rows}</table>{notes and f'<ul>{notes}</ul>'}</div>"
        )


class Result(BaseResult):
    """The result of a test. A subclass provides each attribute as a field or as a property.

    Attributes
    ----------
    statistic : float
        The headline measure of dependence.
    pvalue : float
        The p-value under the null hypothesis that `notes` describe.
    n : int
        The number of rows used.
    notes : tuple of str
        What was dropped or assumed.
    """

    if TYPE_CHECKING:

        @property
        def statistic(self) -> float: ...
        @property
        def pvalue(self) -> float: ...
        @property
        def n(self) -> int: ...

    def to_dict(self) -> dict[str, Any]:
        return {"statistic": self.statistic, "pvalue": self.pvalue, "n": self.n} | super().to_dict()

    def summarize(self) -> dict[str, str]:
        return {
            "Statistic": f"{self.statistic:z.4f}",
            "p-value": format_pvalue(self.pvalue),
            "Rows": f"{self.n:,}",
        }
