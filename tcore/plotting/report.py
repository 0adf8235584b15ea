"""A ranking as one HTML file that opens offline: its scripts, styles and data are all inside."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from html import escape

import pandas as pd
import plotly.io
from plotly.offline import get_plotlyjs

from tcore.ace import DEFAULT_KAPPA, maximal_correlation
from tcore.plotting.ranking import build_fit_chart, build_ranking_chart
from tcore.plotting.relation import build_relation_chart
from tcore.plotting.selection import build_selection_chart
from tcore.plotting.theme import ORANGE, Chart, to_rgba
from tcore.selection import (
    HEADINGS,
    Candidates,
    Ranking,
    describe_row_colors,
    format_table,
    iterate_selection,
    summarize_ranking,
)
from tcore.utils import InputError

_MAX_LISTED_ROWS = 200
_MAX_PLOTTED_COLUMNS = 6
# With this policy the browser refuses every request, whatever a script does.
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
)
_PLOTLY_CONFIG = {
    "displaylogo": False,
    "showSendToCloud": False,
    "modeBarButtons": [["toImage"]],
    "toImageButtonOptions": {"format": "svg"},
    "responsive": True,
}
_STYLE = f"""
body {{ font: 16px/1.5 system-ui, sans-serif; color: #1F2630; max-width: 68rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: break-word; }}
h1 {{ font-size: 1.8rem; margin-bottom: 0; }}
h2 {{ font-size: 1.3rem; margin-top: 2.5rem; }}
h3 {{ font-size: 1.1rem; margin: 2rem 0 0; }}
.lead {{ font-size: 1.15rem; }}
.quiet, .chance, dd {{ color: #5C6470; }}
.scroll {{ overflow-x: auto; }}
table {{ border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }}
th, td {{ padding: 0.3rem 0.6rem; border-bottom: 1px solid #DFE3E8; text-align: right;
  white-space: nowrap; }}
th:first-child, td:first-child {{ text-align: left; white-space: normal; }}
.missed {{ background: {to_rgba(ORANGE)}; }}
.pair {{ display: grid; grid-template-columns: repeat(auto-fit, minmax(min(22rem, 100%), 1fr));
  gap: 1.5rem; }}
figure {{ margin: 0.5rem 0; min-width: 0; break-inside: avoid; }}
figcaption {{ font-weight: 600; font-size: 0.9rem; }}
dl {{ display: grid; grid-template-columns: fit-content(40%) 1fr; gap: 0.2rem 1.5rem; }}
dd {{ margin: 0; }}
"""


@dataclass(frozen=True, eq=False)
class Report:
    """A ranking, what it excluded, the selection with its joint fit, and the best columns' plots.

    Attributes
    ----------
    ranking, candidates
        The completed ranking, and the input that it was computed from.
    source : str
        The name of the data.
    reading_notes : tuple of str
        How the file was read.
    kappa : float
        The κ of the ACE fits.
    get_label : callable
        Maps a column's name to its displayed label.
    """

    ranking: Ranking
    candidates: Candidates
    source: str
    reading_notes: tuple[str, ...] = ()
    kappa: float = DEFAULT_KAPPA
    get_label: Callable[[str], str] = str

    def to_html(self) -> bytes:
        title = f"What {self.get_label(str(self.ranking.target))} depends on"
        page = [
            '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_CONTENT_SECURITY_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            _render_text("title", title),
            f"<style>{_STYLE}</style><script>{get_plotlyjs()}</script></head><body>",
            _render_text("h1", title),
            *self._render_body(),
            "</body></html>",
        ]
        return "\n".join(page).encode()

    def _render_body(self) -> Iterable[str]:
        ranking, options = self.ranking, self.ranking.options
        settings = (
            f"{self.source}: {ranking.input_row_count:,} rows. Trace correlation with the "
            f"{options.kernel} kernel, {options.slices or '√n'} slices and seed {options.rng}; "
            f"ACE with κ = {self.kappa:g}."
        )
        yield _render_text("p", settings, "quiet")
        yield _render_text("p", summarize_ranking(ranking, self.get_label), "lead")
        if len(ranking.table):
            yield _render_figure(build_ranking_chart(ranking.table, self.get_label), "all")
            yield from self._render_ranking_table()
            yield from self._render_selection()
        if ranking.set_aside:
            yield _render_text("h2", "Columns set aside")
            yield _render_definitions(ranking.set_aside.items())
        reading_notes = self.reading_notes or ["Nothing was left out or guessed."]
        yield from _render_list("How the file was read", reading_notes)
        yield from _render_list("Notes on the ranking", ranking.notes)
        if len(ranking.table):
            yield _render_text("h2", "The best columns, one by one")
        for rank, name in enumerate(ranking.table["column"][:_MAX_PLOTTED_COLUMNS], 1):
            frame = self._select_columns([name])
            relation = build_relation_chart(frame[name], frame[ranking.target], self.get_label)
            fit, fit_notes = self._render_fit([name], str(rank))
            yield _render_text("h3", f"{rank}. {self.get_label(str(name))}")
            yield f'<div class="pair">{_render_figure(relation, str(rank))}{fit}</div>{fit_notes}'

    def _render_ranking_table(self) -> Iterable[str]:
        table = self.ranking.table
        listed = table[:_MAX_LISTED_ROWS]
        cells = format_table(listed)
        classes = [
            "missed" if row.missed else "found" if row.significant else "chance"
            for row in listed.itertuples()
        ]
        explained = [heading for heading in HEADINGS.values() if heading.title in cells.columns[1:]]
        yield _render_text("h2", "The ranking")
        yield _render_table(cells, classes)
        yield _render_text("p", describe_row_colors(table, len(listed)), "quiet")
        yield _render_definitions((heading.title, heading.help) for heading in explained)

    def _render_selection(self) -> Iterable[str]:
        """Forward selection, which starts from the covariates, and the joint fit of its columns."""
        covariates, get_label = self.ranking.covariates, self.get_label
        candidates = self.candidates.release_covariates()
        yield _render_text("h2", "The few columns that matter")
        try:
            *_, state = iterate_selection(
                candidates, include=covariates, rng=self.ranking.options.rng
            )
        except InputError as error:
            yield _render_text("p", f"No selection was made. {error}", "quiet")
            return
        selection = state.result
        assert selection is not None
        yield _render_text("p", selection.describe(get_label), "lead")
        if not selection.selected_columns:
            return
        yield _render_figure(build_selection_chart(selection, get_label), "all")
        yield _render_table(selection.format_steps(get_label), ["found"] * len(selection.steps))
        if selection.redundant_columns:
            yield _render_text("h3", "Redundant columns, and what accounts for each")
            yield _render_definitions(
                (get_label(str(name)), ", ".join(get_label(str(each)) for each in originals))
                for name, originals in selection.redundant_columns.items()
            )
        yield _render_text("h3", "Their joint fit")
        yield from self._render_fit(selection.selected_columns, "joint")

    def _render_fit(self, names: list[Hashable], figure_id: str) -> tuple[str, str]:
        """Return the figure of an ACE fit, and its notes or the reason that there is no fit."""
        frame = self._select_columns(names)
        try:
            fit = maximal_correlation(
                frame[names],
                frame[self.ranking.target],
                kappa=self.kappa,
                groups=self.candidates.structure.groups,
                time=self.candidates.structure.time,
                rng=self.ranking.options.rng,
            )
            figure = _render_figure(build_fit_chart(fit, self.get_label), figure_id)
        except InputError as error:
            return "", _render_text("p", f"ACE was not fitted. {error}", "quiet")
        return figure, _render_text("p", " ".join(fit.notes), "quiet")

    def _select_columns(self, names: list[Hashable]) -> pd.DataFrame:
        """The target and the columns `names`, with the types under which they were ranked."""
        frame = self.candidates.frame[[self.ranking.target, *names]]
        return frame.astype({n: "category" for n in names if n in self.ranking.class_codes})


def _render_table(cells: pd.DataFrame, row_classes: Iterable[str]) -> str:
    rows = [f"<tr>{''.join(_render_text('th', title) for title in cells.columns)}</tr>"]
    for css_class, texts in zip(row_classes, cells.to_numpy(), strict=True):
        content = "".join(_render_text("td", text) for text in texts)
        rows.append(f'<tr class="{css_class}">{content}</tr>')
    return f'<div class="scroll"><table>{"".join(rows)}</table></div>'


def _render_figure(chart: Chart, figure_id: str) -> str:
    content = plotly.io.to_html(
        chart.figure,
        config=_PLOTLY_CONFIG,
        include_plotlyjs=False,
        full_html=False,
        div_id=f"{chart.name}-{figure_id}",
    )
    return f"<figure>{_render_text('figcaption', chart.title)}{content}</figure>"


def _render_list(title: str, items: Iterable[str]) -> list[str]:
    content = "".join(_render_text("li", item) for item in items)
    return [_render_text("h2", title), f"<ul>{content}</ul>"] if content else []


def _render_definitions(entries: Iterable[tuple[Hashable, str]]) -> str:
    items = (_render_text("dt", term) + _render_text("dd", text) for term, text in entries)
    return f"<dl>{''.join(items)}</dl>"


def _render_text(tag: str, text: object, css_class: str = "") -> str:
    """All text enters the page through this function, which escapes it."""
    attribute = f' class="{css_class}"' if css_class else ""
    return f"<{tag}{attribute}>{escape(str(text))}</{tag}>"
