"""See how variables depend on each other: trace correlation, ACE and their baselines."""

# Imports are lazy, so that a command or a page loads only what it uses.
# Naming these modules makes each of them an attribute of its package.
lazy import tcore.data.lessons
lazy import tcore.estimators
lazy import tcore.resampling
lazy import tcore.studies.compare
lazy import tcore.studies.gallery
lazy import tcore.studies.papers
lazy import tcore.studies.prediction
lazy import tcore.trace.null_law  # noqa: F401
lazy from tcore.ace import maximal_correlation
lazy from tcore.data import load_dataset
lazy from tcore.io import read_table
lazy from tcore.measures import compute_conditional_dependence, independence_test, register_measure
lazy from tcore.models import register_model, simulate
lazy from tcore.plotting import plot_result
lazy from tcore.selection import all_pairs, rank_columns, select_columns
lazy from tcore.studies.null import null_distribution
lazy from tcore.studies.power import power_curve
lazy from tcore.studies.sample_size import find_sample_size
lazy from tcore.trace import trace_correlation
lazy from tcore.utils import InputError

__all__ = [
    "InputError",
    "all_pairs",
    "compute_conditional_dependence",
    "find_sample_size",
    "independence_test",
    "load_dataset",
    "maximal_correlation",
    "null_distribution",
    "plot_result",
    "power_curve",
    "rank_columns",
    "read_table",
    "register_measure",
    "register_model",
    "select_columns",
    "simulate",
    "trace_correlation",
]
