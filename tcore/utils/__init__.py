"""Validation, random streams, parallel map, JIT compilation, paths and formatting."""

from tcore.utils._formatting import format_count, format_pvalue, join_names
from tcore.utils._paths import APP_DIRECTORY, ASSETS_DIRECTORY
from tcore.utils._validation import (
    InputError,
    UndefinedError,
    check_choice,
    check_column,
    check_integer,
    check_number,
    suggest_name,
)

# These load NumPy, numba or tqdm, which `tcore --help` does not need.
lazy from tcore.utils._jit import jit_compile, jit_compile_fastmath
lazy from tcore.utils._parallel import Workers, get_cpu_count, limit_blas_threads, map_parallel
lazy from tcore.utils._progress import (
    checkpoint_handler,
    get_final_result,
    run_checkpoint,
    track_progress,
)
lazy from tcore.utils._random import create_replication_rng, create_rng, draw_root_seed, spawn_seeds
lazy from tcore.utils._typing import BoolArray, DataLike, FloatArray, IntArray, Seed

__all__ = [
    "APP_DIRECTORY",
    "ASSETS_DIRECTORY",
    "BoolArray",
    "DataLike",
    "FloatArray",
    "InputError",
    "IntArray",
    "Seed",
    "UndefinedError",
    "Workers",
    "check_choice",
    "check_column",
    "check_integer",
    "check_number",
    "checkpoint_handler",
    "create_replication_rng",
    "create_rng",
    "draw_root_seed",
    "format_count",
    "format_pvalue",
    "get_cpu_count",
    "get_final_result",
    "jit_compile",
    "jit_compile_fastmath",
    "join_names",
    "limit_blas_threads",
    "map_parallel",
    "run_checkpoint",
    "spawn_seeds",
    "suggest_name",
    "track_progress",
]
