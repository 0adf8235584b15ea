"""Resampling of independent rows, groups and time series, and the Monte Carlo test."""

from tcore.resampling._dependent import create_column_scheme, create_scheme
from tcore.resampling._detection import RowStructure, detect_row_structure
from tcore.resampling._monte_carlo import (
    DEFAULT_STOP_AFTER,
    MAX_RESAMPLES,
    MIN_PVALUE,
    MonteCarloTest,
    PermutationStatistic,
    check_resample_count,
    compute_stopping_threshold,
    estimate_tail_pvalue,
)
from tcore.resampling._schemes import ResamplingScheme, generate_permutations
from tcore.resampling._subsampling import subsample_rows
from tcore.resampling._whitening import Whitener

__all__ = [
    "DEFAULT_STOP_AFTER",
    "MAX_RESAMPLES",
    "MIN_PVALUE",
    "MonteCarloTest",
    "PermutationStatistic",
    "ResamplingScheme",
    "RowStructure",
    "Whitener",
    "check_resample_count",
    "compute_stopping_threshold",
    "create_column_scheme",
    "create_scheme",
    "detect_row_structure",
    "estimate_tail_pvalue",
    "generate_permutations",
    "subsample_rows",
]
