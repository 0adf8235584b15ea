"""The tables, figures and examples of both papers, recomputed."""

from tcore.studies.papers._agreement import (
    AGREEMENT_RULE,
    CELL_KEY,
    FormattedCell,
    FormattedTable,
    compare_moments,
    compare_power,
    format_table,
)
from tcore.studies.papers._examples import EXAMPLE_SAMPLE_SIZE, EXAMPLES, AceMethod, Example
from tcore.studies.papers._experiment import (
    ALPHA,
    DOMANOVITZ_EREZ,
    PUBLISHED_TABLES,
    SAMPLE_SIZE,
    ZHAO_ZHU,
    Item,
    Reproduction,
)
from tcore.studies.papers._registry import ITEMS, get_item, iterate_reproduction, reproduce
from tcore.studies.papers._storage import save_run, stored

__all__ = [
    "AGREEMENT_RULE",
    "ALPHA",
    "CELL_KEY",
    "DOMANOVITZ_EREZ",
    "EXAMPLES",
    "EXAMPLE_SAMPLE_SIZE",
    "ITEMS",
    "PUBLISHED_TABLES",
    "SAMPLE_SIZE",
    "ZHAO_ZHU",
    "AceMethod",
    "Example",
    "FormattedCell",
    "FormattedTable",
    "Item",
    "Reproduction",
    "compare_moments",
    "compare_power",
    "format_table",
    "get_item",
    "iterate_reproduction",
    "reproduce",
    "save_run",
    "stored",
]
