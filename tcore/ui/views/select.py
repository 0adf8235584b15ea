"""The Select page's search, and its tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pandas as pd
import streamlit as st

from tcore.selection import (
    SelectionProgress,
    SelectionResult,
    iterate_selection,
    prepare_candidates,
)
from tcore.ui import snippets, text
from tcore.ui.data_source import Setup
from tcore.ui.jobs import cache_job
from tcore.utils import join_names

_MAX_LISTED_COLUMNS = 12


@dataclass(frozen=True)
class SelectSetup(Setup):
    """A data selection with the page's settings."""

    alpha: float
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    seed: int

    @property
    def keeps_all(self) -> bool:
        """A model's columns are never IDs or copies, however closely they follow the target."""
        return self.source.data_source.model is not None

    @property
    def snippet(self) -> str:
        source = self.source
        arguments = ["table", repr(source.target_name)]
        arguments += ["keep=table.frame.columns"] if self.keeps_all else []
        forced = {"include": list(self.include), "exclude": list(self.exclude)}
        keywords = {name: names for name, names in forced.items() if names}
        call = snippets.format_call(
            "tcore.select_columns",
            *arguments,
            alpha=self.alpha,
            **keywords,
            **source.structure_names,
            rng=self.seed,
        )
        return snippets.join_lines(
            source.data_source.code,
            "",
            f"result = {call}",
            "print(result.steps.to_string(), result.redundant_columns)",
        )


@cache_job
def get_selection_job(setup: SelectSetup) -> Iterator[SelectionProgress]:
    source = setup.source
    candidates = prepare_candidates(
        source.data_source.table,
        source.target_name,
        keep=source.frame.columns if setup.keeps_all else (),
        **source.structure_names,
    )
    return iterate_selection(
        candidates, setup.alpha, include=setup.include, exclude=setup.exclude, rng=setup.seed
    )


def render_redundant_columns(result: SelectionResult, get_label: Callable[[str], str]) -> None:
    """List each redundant column under the selected column that is closest to it."""
    st.markdown("**Redundant columns, under the one that replaces them**")
    if not result.redundant_columns:
        text.render_caption("None: no other column is related to the target on its own.")
    for selected in result.selected_columns:
        items = [
            get_label(str(name))
            + (f" — with {join_names([get_label(str(each)) for each in by[1:]])}" if by[1:] else "")
            for name, by in result.redundant_columns.items()
            if by[0] == selected
        ]
        if len(items) > _MAX_LISTED_COLUMNS:
            items[_MAX_LISTED_COLUMNS:] = [f"and {len(items) - _MAX_LISTED_COLUMNS:,} more"]
        if items:
            heading, *lines = map(text.escape_markdown, [get_label(str(selected)), *items])
            st.markdown("\n- ".join([f"**{heading}** replaces", *lines]))


def build_roles_table(result: SelectionResult) -> pd.DataFrame:
    """Return each selected, redundant or set-aside column with its role, for download."""
    rows = [(name, "selected", "") for name in result.selected_columns]
    rows += [
        (name, "redundant", "; ".join(map(str, by)))
        for name, by in result.redundant_columns.items()
    ]
    rows += [(name, "set aside", reason) for name, reason in result.set_aside.items()]
    return pd.DataFrame(rows, columns=["column", "role", "reason"])
