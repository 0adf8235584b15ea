"""Comparison of a recomputed table cell with the published one, and its formatting.

Both values are Monte Carlo estimates. They differ if their distance exceeds three standard errors
of the difference plus the paper's rounding error. That tolerance widens as a run gets shorter, so
only a run with at least the paper's replication count can confirm agreement.
"""

from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np
import pandas as pd

from tcore.utils import FloatArray

# Below this replication count, the standard error is too noisy to support any verdict.
MIN_REPS = 20
# The columns that identify a cell in a table's frame.
CELL_KEY = ["group", "row", "quantity", "column"]
AGREEMENT_RULE = (
    "± is the recomputed value's Monte Carlo standard error. A cell differs (✗) if the two values "
    "are more than three standard errors of their difference apart, plus the paper's rounding. "
    "Otherwise it agrees (✓), provided that the run has as many replications as the paper's."
)

_STANDARD_ERROR_COUNT = 3
_PUBLISHED_DECIMALS = {"power": 1, "mean": 3, "sd": 3}


@dataclass(frozen=True)
class Cell:
    """A published value beside its recomputed one.

    `stderr` is that of the recomputed value alone, and `tolerance` includes the paper's.
    `agrees` is None if the run is too short to judge.
    """

    quantity: str
    published: float
    recomputed: float
    reps: int
    stderr: float
    tolerance: float
    agrees: bool | None


@dataclass(frozen=True)
class FormattedCell:
    """A `Cell` as text. Only `published` is set for a cell that the run has not reached."""

    published: str
    recomputed: str = ""
    stderr: str = ""
    agrees: bool | None = None
    explanation: str = ""

    @property
    def symbol(self) -> str:
        return {True: "✓", False: "✗", None: ""}[self.agrees]


@dataclass(frozen=True)
class FormattedTable:
    """A table in the paper's layout. `rows` maps a row's labels to one cell per column."""

    columns: tuple[str, ...]
    rows: dict[tuple[str, ...], list[FormattedCell]]


def compare_power(published: float, published_reps: int, power: float, reps: int) -> Cell:
    """Compare a published percentage with a rejection rate in [0, 1].

    The variance is pooled over both runs, since a rate of 0 or 1 has an estimated variance of 0.

    >>> [compare_power(19.0, 10_000, power, 10_000).agrees for power in (0.2, 0.21)]
    [True, False]
    """
    pooled = (published / 100 * published_reps + power * reps) / (published_reps + reps)
    unit_stderr = 100 * sqrt(pooled * (1 - pooled))
    return _compare_values("power", published, published_reps, 100 * power, reps, unit_stderr)


def compare_moments(
    published: tuple[float, float], published_reps: int, values: FloatArray
) -> list[Cell]:
    """Compare a published mean and standard deviation with those of `values`."""
    mean, std, reps = float(np.mean(values)), float(np.std(values, ddof=1)), len(values)
    # The delta method, which unlike std / √2 does not assume normal values.
    std_unit_stderr = float(np.std((values - mean) ** 2, ddof=1)) / (2 * std)
    return [
        _compare_values("mean", published[0], published_reps, mean, reps, std),
        _compare_values("sd", published[1], published_reps, std, reps, std_unit_stderr),
    ]


def format_table(cells: pd.DataFrame) -> FormattedTable:
    """Arrange a table's frame in rows and columns, in order of first occurrence."""
    has_moments = cells["quantity"].nunique() > 1
    rows: dict[tuple[str, ...], list[FormattedCell]] = {}
    for cell in cells.itertuples():
        labels = (cell.group, cell.row, cell.quantity) if has_moments else (cell.group, cell.row)
        # A mean of 10,000 values is known more precisely than the paper's last digit.
        rows.setdefault(labels, []).append(_format_cell(cell, extra_decimals=int(has_moments)))
    return FormattedTable(tuple(cells["column"].unique()), rows)


def _compare_values(
    quantity: str,
    published: float,
    published_reps: int,
    recomputed: float,
    reps: int,
    unit_stderr: float,
) -> Cell:
    """`unit_stderr` is the standard error that a single replication would give."""
    rounding_error = 0.5 * 10.0 ** -_PUBLISHED_DECIMALS[quantity]
    difference_stderr = unit_stderr * sqrt(1 / published_reps + 1 / reps)
    tolerance = _STANDARD_ERROR_COUNT * difference_stderr + rounding_error
    is_within_tolerance = bool(abs(recomputed - published) <= tolerance)
    is_conclusive = reps >= (published_reps if is_within_tolerance else MIN_REPS)
    agrees = is_within_tolerance if is_conclusive else None
    return Cell(quantity, published, recomputed, reps, unit_stderr / sqrt(reps), tolerance, agrees)


def _format_cell(cell: Any, extra_decimals: int) -> FormattedCell:
    decimals = _PUBLISHED_DECIMALS[cell.quantity]
    published = f"{cell.published:.{decimals}f}"
    if pd.isna(cell.recomputed):
        return FormattedCell(published)
    difference = abs(cell.recomputed - cell.published)
    return FormattedCell(
        published,
        recomputed=f"{cell.recomputed:.{decimals + extra_decimals}f}",
        stderr=f"{cell.stderr:.{decimals + 2 * extra_decimals}f}",
        agrees=None if pd.isna(cell.agrees) else bool(cell.agrees),
        explanation=f"The difference is {difference:.{decimals + 1}f}, and the tolerance "
        f"{cell.tolerance:.{decimals + 1}f}.",
    )
