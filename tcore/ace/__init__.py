"""Maximal correlation with a bound on the slopes of the target's transformation."""

from tcore.ace._basis import CONSTRAINTS, MONOTONE_CONSTRAINTS
from tcore.ace._correlation import (
    MAX_PREDICTORS,
    MIN_ROWS,
    Constraint,
    check_ace_input,
    fit_additive_model,
    maximal_correlation,
)
from tcore.ace._curves import Curve, Surface, Transformations
from tcore.ace._fit import DEFAULT_KAPPA, AdditiveFit
from tcore.ace._model import AceModel
from tcore.ace._result import ALGORITHMS, AceResult

__all__ = [
    "ALGORITHMS",
    "CONSTRAINTS",
    "DEFAULT_KAPPA",
    "MAX_PREDICTORS",
    "MIN_ROWS",
    "MONOTONE_CONSTRAINTS",
    "AceModel",
    "AceResult",
    "AdditiveFit",
    "Constraint",
    "Curve",
    "Surface",
    "Transformations",
    "check_ace_input",
    "fit_additive_model",
    "maximal_correlation",
]
