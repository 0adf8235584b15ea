"""Trace correlation (Zhao and Zhu): how far a target is a function of its predictors."""

from tcore.trace._columns import SortedColumns
from tcore.trace._correlation import TraceResult, compute_trace_test, trace_correlation
from tcore.trace._diagnostics import (
    SliceGeometry,
    compute_slice_geometry,
    compute_statistics_by_slices,
)
from tcore.trace._distributions import (
    ChiSquareSum,
    compute_moment_density,
    compute_moment_pvalue,
    compute_normal_pvalue,
)
from tcore.trace._embedding import compute_squared_distances
from tcore.trace._estimator import TraceEstimator
from tcore.trace._held_out import FOLD_COUNT
from tcore.trace._kernels import KERNELS, Kernel
from tcore.trace._moments import TRIPLE_PATTERNS
from tcore.trace._options import METHODS, TraceOptions
from tcore.trace._pairwise_backend import MAX_EXACT_ROWS
from tcore.trace._replication import (
    NullSampler,
    build_null_sampler,
    compute_stack_size,
    decide_by_moments,
    replicate_statistics,
)
from tcore.trace._screening import (
    SCORE_DTYPE,
    compute_forward_statistics,
    compute_reverse_statistics,
    screen_columns,
)
from tcore.trace._statistic import Estimate, compute_confidence_interval

__all__ = [
    "FOLD_COUNT",
    "KERNELS",
    "MAX_EXACT_ROWS",
    "METHODS",
    "SCORE_DTYPE",
    "TRIPLE_PATTERNS",
    "ChiSquareSum",
    "Estimate",
    "Kernel",
    "NullSampler",
    "SliceGeometry",
    "SortedColumns",
    "TraceEstimator",
    "TraceOptions",
    "TraceResult",
    "build_null_sampler",
    "compute_confidence_interval",
    "compute_forward_statistics",
    "compute_moment_density",
    "compute_moment_pvalue",
    "compute_normal_pvalue",
    "compute_reverse_statistics",
    "compute_slice_geometry",
    "compute_squared_distances",
    "compute_stack_size",
    "compute_statistics_by_slices",
    "compute_trace_test",
    "decide_by_moments",
    "replicate_statistics",
    "screen_columns",
    "trace_correlation",
]
