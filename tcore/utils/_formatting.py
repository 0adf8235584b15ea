"""Formatting of numbers and names in messages."""

from collections.abc import Sequence

_MIN_PRINTED_PVALUE = 1e-12
_MAX_LISTED_NAMES = 3


def format_pvalue(pvalue: float) -> str:
    """Format a p-value to two significant digits, and never as 0.

    >>> format_pvalue(0.0312), format_pvalue(3.14e-7), format_pvalue(0.0)
    ('0.031', '3.1e-07', '< 1e-12')
    """
    if pvalue < _MIN_PRINTED_PVALUE:
        return f"< {_MIN_PRINTED_PVALUE:g}"
    return f"{pvalue:.1e}" if pvalue < 1e-4 else f"{pvalue:.2g}"


def format_count(count: int, noun: str) -> str:
    """Format a count with a noun that has a regular plural.

    >>> format_count(1, "row"), format_count(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def join_names(names: Sequence[str]) -> str:
    """Join names into a phrase, abbreviating a long list.

    >>> join_names(["a", "b"]), join_names(["a", "b", "c", "d", "e"])
    ('a and b', 'a, b and 3 more')
    """
    if len(names) > _MAX_LISTED_NAMES:
        return f"{names[0]}, {names[1]} and {len(names) - 2:,} more"
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
