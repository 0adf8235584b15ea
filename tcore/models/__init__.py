"""Synthetic models: those of both papers, a gallery of shapes, and the user's own."""

from tcore.models._base import CLASS_LABELS, MODELS, Columns, Model, Parameter
from tcore.models._formula import (
    DISTRIBUTIONS,
    FUNCTIONS,
    MAX_FORMULA_LENGTH,
    create_formula_model,
)
from tcore.models._registry import (
    ModelLike,
    load_models,
    register_model,
    resolve_model,
    simulate,
    simulate_columns,
)
from tcore.models._regression import TraceRegression
from tcore.models._shapes import NOISE as SHAPE_NOISE
from tcore.models._shapes import SHAPE_NAMES, UNRELATED_SHAPE_NAMES

__all__ = [
    "CLASS_LABELS",
    "DISTRIBUTIONS",
    "FUNCTIONS",
    "MAX_FORMULA_LENGTH",
    "MODELS",
    "SHAPE_NAMES",
    "SHAPE_NOISE",
    "UNRELATED_SHAPE_NAMES",
    "Columns",
    "Model",
    "ModelLike",
    "Parameter",
    "TraceRegression",
    "create_formula_model",
    "load_models",
    "register_model",
    "resolve_model",
    "simulate",
    "simulate_columns",
]
