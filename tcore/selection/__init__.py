"""Which columns of a table explain a target, and how every pair of columns depends."""

from tcore.selection._candidates import Candidates, prepare_candidates
from tcore.selection._exclusion import is_identifier
from tcore.selection._forward import (
    SelectionProgress,
    SelectionResult,
    iterate_selection,
    select_columns,
)
from tcore.selection._messages import (
    HEADINGS,
    MISSED_MESSAGE,
    describe_row_colors,
    format_table,
    select_displayed_columns,
    summarize_ranking,
)
from tcore.selection._pairs import MAX_PAIRED_COLUMNS, all_pairs, iterate_pairs
from tcore.selection._ranking import compute_ranking, create_options, iterate_rankings, rank_columns
from tcore.selection._result import Ranking

__all__ = [
    "HEADINGS",
    "MAX_PAIRED_COLUMNS",
    "MISSED_MESSAGE",
    "Candidates",
    "Ranking",
    "SelectionProgress",
    "SelectionResult",
    "all_pairs",
    "compute_ranking",
    "create_options",
    "describe_row_colors",
    "format_table",
    "is_identifier",
    "iterate_pairs",
    "iterate_rankings",
    "iterate_selection",
    "prepare_candidates",
    "rank_columns",
    "select_columns",
    "select_displayed_columns",
    "summarize_ranking",
]
