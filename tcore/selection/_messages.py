"""A ranking as text, shared by the page, the report and the command."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isnan
from typing import Any

import pandas as pd

from tcore.selection._result import Ranking
from tcore.selection._scoring import FALSE_DISCOVERY_RATE
from tcore.utils import format_count, format_pvalue, join_names

MISSED_MESSAGE = "Pearson and Spearman miss much of it."
_EMPTY_MESSAGE = "Every column was set aside, so there is nothing to rank."
# How far another column's R² must exceed the first column's for the summary to name it.
_MIN_R2_LEAD = 0.02


@dataclass(frozen=True)
class Heading:
    """The title, explanation and formatter of one displayed column of a ranking."""

    title: str
    help: str
    format: Callable[[Any], str] = str


def _format_score(value: float) -> str:
    return "-" if isnan(value) else f"{value:z.3f}"


HEADINGS = {
    "column": Heading("Column", "A column of the table."),
    "tc": Heading(
        "T",
        "Trace correlation: near 0 if the column says nothing of the target, and 1 if the target "
        "is a function of it.",
        _format_score,
    ),
    "interval": Heading("95% interval", "How far T might move in another sample this size."),
    "pvalue_adjusted": Heading(
        "Adjusted p",
        "Allows for testing many columns. Of those below 0.05, expect at most 5% to be chance.",
        format_pvalue,
    ),
    "pvalue_given_structure": Heading(
        "Conditional p",
        "The adjusted p-value of what a significant column adds once the time and the group are "
        "known. A large one means that the link may run only through them.",
        lambda pvalue: "-" if isnan(pvalue) else format_pvalue(pvalue),
    ),
    "tc_marginal": Heading("T alone", "The trace correlation without covariates.", _format_score),
    "effect": Heading(
        "Effect",
        "How the target moves as the column rises. For a yes/no target, its rate from the lowest "
        "slice to the highest.",
    ),
    "r2": Heading(
        "R²",
        "The share of the target's variance that the column predicts on held-out rows.",
        _format_score,
    ),
    "pearson": Heading("Pearson", "Sees straight lines only. Classes have none.", _format_score),
    "spearman": Heading(
        "Spearman", "Sees steady rises and falls only. Classes have none.", _format_score
    ),
    "near_copy_of": Heading("Near-copy of", "A better-ranked column that says nearly the same."),
    "pvalue": Heading(
        "p", "The chance of such evidence if the two were independent.", format_pvalue
    ),
    "n": Heading("Rows", "The rows where both are present.", "{:,}".format),
    "tc_reverse": Heading(
        "Reverse T", "How far the column is a function of the target.", _format_score
    ),
}


def select_displayed_columns(
    table: pd.DataFrame, get_label: Callable[[str], str] = str
) -> pd.DataFrame:
    """Return the columns of a ranking's table that have a heading, less any that are empty."""
    effects = table["direction"].tolist()
    if "rate_low" in table:
        rates = zip(effects, table["rate_low"], table["rate_high"], strict=True)
        effects = [effect and f"{effect}, {low:.0%} to {high:.0%}" for effect, low, high in rates]
    bounds = zip(table["low"], table["high"], strict=True)
    originals = ["" if name is None else get_label(str(name)) for name in table["near_copy_of"]]
    cells = table.assign(
        column=[get_label(str(name)) for name in table["column"]],
        interval=["-" if isnan(low) else f"{low:z.2f} to {high:z.2f}" for low, high in bounds],
        effect=effects,
        near_copy_of=originals,
    )
    is_empty = (cells.isna() | (cells == "")).all() & (len(cells) > 0)
    return cells[[name for name in HEADINGS if name in cells and not is_empty[name]]]


def format_table(table: pd.DataFrame, get_label: Callable[[str], str] = str) -> pd.DataFrame:
    """Return `select_displayed_columns` as text, under the headings' titles."""
    cells = select_displayed_columns(table, get_label)
    return pd.DataFrame(
        {HEADINGS[name].title: list(map(HEADINGS[name].format, cells[name])) for name in cells}
    )


def summarize_ranking(ranking: Ranking, get_label: Callable[[str], str] = str) -> str:
    """State what the ranking shows, in a few sentences. `get_label` gives a column's label."""
    table, target = ranking.table, get_label(str(ranking.target))
    significant = table[table["significant"]]
    labels = [get_label(str(name)) for name in significant["column"]]
    covariates = [get_label(str(name)) for name in ranking.covariates]
    condition = f"Given {join_names(covariates)}, " if covariates else ""
    if table.empty:
        sentences = [_EMPTY_MESSAGE]
    elif significant.empty:
        subject = f"{condition}no column" if condition else "No column"
        sentences = [f"{subject} tells more about {target} than chance would allow."]
    else:
        sentences = [f"{condition}{target} depends most on {labels[0]}."]
        r2 = significant["r2"].fillna(0).to_numpy()
        if r2.max() > max(r2[0], 0) + _MIN_R2_LEAD:
            sentences.append(
                f"But {labels[r2.argmax()]} explains more of its variance "
                f"(held-out R² {r2.max():.2f} against {r2[0]:z.2f})."
            )
        if len(table) > 1:
            count = "All" if len(labels) == len(table) > 2 else f"{len(labels):,} of the"
            verb = "beat" if len(labels) > 1 else "beats"
            sentences.append(f"{count} {len(table):,} columns {verb} chance.")
    if ranking.near_copies:
        copy, original = (get_label(str(name)) for name in next(iter(ranking.near_copies.items())))
        count = format_count(len(ranking.near_copies), "such column")
        suffix = f" ({count} in all)" if len(ranking.near_copies) > 1 else ""
        sentences.append(f"{copy} nearly repeats {original}{suffix}.")
    if ranking.structure_pvalues:
        sentences.append(_summarize_survivors(ranking, get_label))
    if missed := [label for label, flag in zip(labels, significant["missed"], strict=True) if flag]:
        sentences.append(f"Pearson and Spearman miss much of its link to {join_names(missed)}.")
    if missing := [get_label(str(name)) for name in ranking.informative_missing]:
        sentences.append(f"A missing value in {join_names(missing)} itself predicts {target}.")
    return " ".join(sentences)


def _summarize_survivors(ranking: Ranking, get_label: Callable[[str], str]) -> str:
    table = ranking.table
    lost = table["column"][table["pvalue_given_structure"] > FALSE_DISCOVERY_RATE]
    condition = f"Given {join_names(list(map(get_label, ranking.structure_names)))},"
    if lost.empty:
        return f"{condition} every other link remains."
    labels = join_names([get_label(str(name)) for name in lost])
    return f"{condition} {labels} {'adds' if len(lost) == 1 else 'add'} no more than chance."


def describe_row_colors(table: pd.DataFrame, listed_count: int) -> str:
    """Return the legend for a list of the first `listed_count` rows of a ranking's table."""
    parts = {
        f"These are the best {listed_count:,} of {len(table):,}.": listed_count < len(table),
        "Orange: missed by correlations.": table["missed"][:listed_count].any(),
        "Grey: could be chance.": not table["significant"][:listed_count].all(),
    }
    return " ".join(part for part, applies in parts.items() if applies)
