"""What every method shares: variables, samples, slicing, pairwise sums and results."""

from tcore.core._conversion import as_variable, convert_days_to_dates, to_pandas
from tcore.core._encoding import encode_points, standardize_columns
from tcore.core._ordering import argsort_approximately, argsort_rows, compute_ranks, find_run_starts
from tcore.core._result import BaseResult, Direction, Result
from tcore.core._sample import Sample, validate_sample
from tcore.core._variable import Variable

# These load numba, which reading a file does not need.
lazy from tcore.core._pairwise import (
    compute_distances,
    compute_within_class_sums,
    double_center,
    rescale_points,
)
lazy from tcore.core._slicing import (
    Slicing,
    compute_slices,
    find_slice_starts,
    get_default_slice_count,
)

__all__ = [
    "BaseResult",
    "Direction",
    "Result",
    "Sample",
    "Slicing",
    "Variable",
    "argsort_approximately",
    "argsort_rows",
    "as_variable",
    "compute_distances",
    "compute_ranks",
    "compute_slices",
    "compute_within_class_sums",
    "convert_days_to_dates",
    "double_center",
    "encode_points",
    "find_run_starts",
    "find_slice_starts",
    "get_default_slice_count",
    "rescale_points",
    "standardize_columns",
    "to_pandas",
    "validate_sample",
]
