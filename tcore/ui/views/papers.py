"""The parts of the Papers page: its index, and each kind of item."""

from collections.abc import Iterator
from html import escape

import streamlit as st

from tcore.plotting.papers import build_reproduction_chart
from tcore.plotting.theme import Chart
from tcore.studies.papers import (
    AGREEMENT_RULE,
    CELL_KEY,
    DOMANOVITZ_EREZ,
    EXAMPLE_SAMPLE_SIZE,
    ITEMS,
    ZHAO_ZHU,
    AceMethod,
    Example,
    FormattedCell,
    FormattedTable,
    Item,
    Reproduction,
    format_table,
    iterate_reproduction,
    reproduce,
    stored,
)
from tcore.ui import charts, settings, state, text, widgets
from tcore.ui.cache import cache_public_result
from tcore.ui.jobs import cache_public_job, run_with_progress
from tcore.ui.navigation import get_page

# LeNet-5 takes too long for a page, so its stored run appears within Figure 1.
_PAGE_ITEMS = {name: item for name, item in ITEMS.items() if name != "lenet"}
_PERCENTAGES = (1, 2, 5, 10, 25, 50, 100)
_VERDICTS = {True: "agrees", False: "differs", None: "inconclusive"}


def render_item_selector() -> Item:
    """Show a group of buttons for each paper. They share one parameter, so only one is active."""
    selected_name = state.get_option_parameter("item", _PAGE_ITEMS, "table1")
    for index, paper in enumerate((ZHAO_ZHU, DOMANOVITZ_EREZ)):
        names = [name for name, item in _PAGE_ITEMS.items() if item.paper == paper]
        key = f"items-{index}"
        st.session_state[key] = selected_name if selected_name in names else None
        st.sidebar.pills(
            f"**{paper.authors}**, “{paper.title}”",
            names,
            format_func=lambda name: _PAGE_ITEMS[name].label.replace("Figure", "Fig."),
            help="The paper's tables, figures and examples, under its own numbers.",
            key=key,
            on_change=_select_item,
            args=(key,),
        )
    return _PAGE_ITEMS[selected_name]


def render_simulation(item: Item) -> Reproduction | None:
    """Show the item's stored run or, on request, a live one. Return the run on screen."""
    is_live = state.get_option_parameter("run", ("stored", "live"), "stored") == "live"
    with st.container(horizontal=True, vertical_alignment="center"):
        text.render_summary(item.conclusion)
        st.button(
            "Show the stored run" if is_live else "Recompute",
            key="recompute",
            type="secondary" if is_live else "primary",
            on_click=state.set_parameter,
            args=("run", "stored" if is_live else "live"),
            help="The stored run is full size and ships with tcore. Recompute runs it afresh.",
        )
    if not is_live:
        # Use the same two slots as `run_with_progress`, so that a live run replaces this one.
        st.empty()
        with st.container():
            _render_run(run := stored(item.name))
        return run
    reps = item.reps and max(item.min_reps, item.reps * _render_percentage_slider() // 100)
    job = _create_reproduction_job(item.name, reps, settings.render_seed_slider())
    return run_with_progress(job, _render_run, lambda run: run.progress)


def render_example(example: Example) -> Reproduction:
    seed = settings.render_seed_slider()
    run, chart = _fit_example(example.name, seed)
    text.render_summary(example.conclusion)
    text.render_caption(f"{run.finding} {run.provenance}")
    charts.render_chart(chart, note=run.item.description)
    with st.container(horizontal=True, key="next"):
        for method in example.published:
            st.page_link(
                get_page("ace"),
                label=f"{method.title}, on the ACE page →",
                query_params=_build_ace_query(example, method, seed),
            )
    return run


@cache_public_job
def _create_reproduction_job(name: str, reps: int | None, seed: int) -> Iterator[Reproduction]:
    return iterate_reproduction(name, reps=reps, seed=seed, workers=1)


@cache_public_result
def _fit_example(name: str, seed: int) -> tuple[Reproduction, Chart]:
    run = reproduce(name, seed=seed)
    return run, build_reproduction_chart(run)


def _select_item(key: str) -> None:
    """Open the clicked item on its stored run. A click on the open item changes nothing."""
    if name := st.session_state[key]:
        state.set_parameter("item", name)
        state.clear_parameters(["run"])


def _render_percentage_slider() -> int:
    with st.sidebar:
        return widgets.render_select_slider(
            "percent",
            "Replications, % of full size",
            10,
            _PERCENTAGES,
            help="Fewer replications are quicker, and their Monte Carlo error is larger. Only "
            "100% can confirm that a table agrees with the paper.",
        )


def _build_ace_query(example: Example, method: AceMethod, seed: int) -> state.Query:
    values = {"source": example.model, "n": EXAMPLE_SAMPLE_SIZE, "seed": seed, **example.parameters}
    if method.kappa is None:
        values |= {"algorithm": "free"}
    else:
        values |= {"algorithm": method.algorithm, "kappa": method.kappa}
    query = {name: [str(value).lower()] for name, value in values.items()}
    return query | {"predictors": list(example.predictors)}


def _render_run(run: Reproduction) -> None:
    status = run.finding if run.progress == 1 else f"{run.progress:.0%} done."
    text.render_caption(f"{status} {run.provenance}")
    description = run.item.description
    if run.item.kind == "table":
        _render_table(run)
        text.render_caption(description)
        text.render_caption(AGREEMENT_RULE)
    else:
        charts.render_chart(build_reproduction_chart(run), note=description)
    if run.item.kind == "digits":
        lenet = stored("lenet")
        text.render_caption(f"{lenet.finding} {lenet.provenance}")


def _render_table(run: Reproduction) -> None:
    """Show every cell. One that the run has not reached has only its published value."""
    published = stored(run.item.name).frame[[*CELL_KEY, "published"]]
    cells = published.merge(run.frame.drop(columns="published"), how="left", on=CELL_KEY)
    table = format_table(cells)
    st.html(
        f'<div class="paper-table" tabindex="0"><table aria-label="{escape(run.item.title)}">'
        f"<thead>{_format_header_html(table)}</thead>{_format_body_html(table)}</table></div>"
    )


def _format_header_html(table: FormattedTable) -> str:
    corner = f'<td rowspan="2" colspan="{len(next(iter(table.rows)))}"></td>'
    columns = "".join(f'<th colspan="2">{escape(column)}</th>' for column in table.columns)
    subcolumns = '<th class="published">Paper</th><th class="recomputed">Here</th>'
    return f"<tr>{corner}{columns}</tr><tr>{subcolumns * len(table.columns)}</tr>"


def _format_body_html(table: FormattedTable) -> str:
    """Format a `tbody` per group, omitting each label that repeats the previous row's."""
    rows_by_group: dict[str, list[str]] = {}
    previous_labels: tuple[str, ...] = ()
    for labels, cells in table.rows.items():
        visible_labels = (
            "" if labels[:depth] == previous_labels[:depth] else label
            for depth, label in enumerate(labels, 1)
        )
        headers = "".join(f'<th scope="row">{escape(label)}</th>' for label in visible_labels)
        row = f"<tr>{headers}{''.join(map(_format_cell_html, cells))}</tr>"
        rows_by_group.setdefault(labels[0], []).append(row)
        previous_labels = labels
    return "".join(f"<tbody>{''.join(rows)}</tbody>" for rows in rows_by_group.values())


def _format_cell_html(cell: FormattedCell) -> str:
    published = f'<td class="published">{cell.published}</td>'
    if not cell.recomputed:
        return f'{published}<td class="recomputed">…</td>'
    verdict = _VERDICTS[cell.agrees]
    return (
        f'{published}<td class="recomputed {verdict}" title="{cell.explanation}">{cell.recomputed} '
        f'<small>±{cell.stderr}</small><b role="img" aria-label="{verdict}">{cell.symbol}</b></td>'
    )
