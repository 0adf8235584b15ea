"""Measures of dependence behind one interface and one registry."""

from tcore.measures._base import Evaluation, IndependenceResult, Measure
from tcore.measures._conditional import (
    MIN_CONDITIONAL_ROWS,
    ConditionalResult,
    ConditionalScreen,
    PartialTraceScreen,
    compute_conditional_dependence,
)
from tcore.measures._conditional_test import ConditionalScores, screen_pairs
from tcore.measures._correlation import compute_pearson, compute_spearman
from tcore.measures._features import EncodedColumn, encode_columns
from tcore.measures._independence import (
    independence_test,
    select_changed_options,
)
from tcore.measures._multiscale import MultiscaleResult
from tcore.measures._partial_trace import JointTraceEstimator
from tcore.measures._prepared import PreparedSample
from tcore.measures._registry import (
    MEASURES,
    MeasureLike,
    register_measure,
    resolve_measure,
    resolve_measures,
)
from tcore.measures._screening import MultiscaleScreen

__all__ = [
    "MEASURES",
    "MIN_CONDITIONAL_ROWS",
    "ConditionalResult",
    "ConditionalScores",
    "ConditionalScreen",
    "EncodedColumn",
    "Evaluation",
    "IndependenceResult",
    "JointTraceEstimator",
    "Measure",
    "MeasureLike",
    "MultiscaleResult",
    "MultiscaleScreen",
    "PartialTraceScreen",
    "PreparedSample",
    "compute_conditional_dependence",
    "compute_pearson",
    "compute_spearman",
    "encode_columns",
    "independence_test",
    "register_measure",
    "resolve_measure",
    "resolve_measures",
    "screen_pairs",
    "select_changed_options",
]
