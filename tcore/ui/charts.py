"""Charts on a page, and the panel that exports them with a link and a snippet."""

import html
from collections.abc import Callable, Mapping
from functools import partial
from itertools import count
from urllib.parse import urlencode

import streamlit as st

from tcore.data import export_csv
from tcore.plotting.theme import Chart
from tcore.ui import state
from tcore.ui.figure_encoding import EncodedFigure
from tcore.ui.jobs import has_stopped_job
from tcore.ui.text import escape_markdown, render_caption
from tcore.ui.warmup import remove_preview

EXPORT_PANEL_KEY = "export-panel"
_PLOTLY_CONFIG = {"displayModeBar": False, "showSendToCloud": False, "showTips": False}
_MAX_PANELS_ON_PHONE = 2


def render_chart(chart: Chart, *, note: str = "", height: int | None = None) -> None:
    """Draw a chart below its title. `height` overrides the figure's height."""
    remove_preview()
    _get_rendered_charts()[chart.name] = chart
    # A job redraws a chart within one run, and Streamlit requires a new key each time.
    key = f"{chart.name}--{next(state.get_or_create('chart counter', count))}"
    is_wide = f"xaxis{_MAX_PANELS_ON_PHONE + 1}" in chart.figure["layout"]
    with st.container(key=f"{'wide-' if is_wide else ''}chart-{key}", gap="xxsmall"):
        st.markdown(f"**{escape_markdown(chart.title)}**")
        st.plotly_chart(
            EncodedFigure(chart.figure),
            height=height or "content",
            key=key,
            config=_PLOTLY_CONFIG,
            alt=chart.title,
        )
        if note:
            render_caption(note)


def render_chart_row(*charts: Chart | tuple[Chart, str]) -> None:
    """Draw charts, each with an optional note, in a row that wraps on a narrow screen."""
    with st.grid(len(charts), min_column_width=340, gap="medium"):
        for entry in charts:
            chart, note = entry if isinstance(entry, tuple) else (entry, "")
            render_chart(chart, note=note)


def render_export_panel(
    snippet: str | None = None, files: Mapping[str, tuple[str, Callable[[], bytes]]] | None = None
) -> None:
    """End a page with its link, each chart's downloads, further `files`, and its `snippet`.

    `files` maps a button's label to a file name and a function that returns the content. That
    function is called on a click, in a thread that cannot use Streamlit or the cache.
    """
    parameters = state.get_view_parameters()
    label = "Share, download or get the Python"
    panel = st.expander(label, key=EXPORT_PANEL_KEY, on_change="rerun")
    if not panel.open:
        return
    numbers = "numbers of the complete run" if has_stopped_job() else "same numbers"
    with panel:
        if parameters.get("source") == [state.UPLOAD]:
            st.caption("There is no link to this view, since your upload stays with you.")
        else:
            st.caption(f"A link to this view, with the {numbers}")
            st.code(f"{st.context.url or ''}?{urlencode(parameters, doseq=True)}", language=None)
        for chart in _get_rendered_charts().values():
            _render_download_buttons(chart)
        with st.container(horizontal=True):
            for label, (file_name, get_content) in (files or {}).items():
                st.download_button(label, get_content, file_name, on_click="ignore")
        if snippet:
            st.caption(f"The {numbers} in Python")
            st.code(snippet, language="python")


def _render_download_buttons(chart: Chart) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.text(chart.title, width="stretch")
        # The browser renders the images: see static/page.js.
        for image_format in ("png", "svg"):
            attributes = f'data-chart="{html.escape(chart.name)}" data-format="{image_format}"'
            button = f'<button class="save-image" {attributes}>{image_format.upper()}</button>'
            st.html(button, width="content")
        get_content = partial(export_csv, chart.data)
        st.download_button(
            "CSV", get_content, f"{chart.name}.csv", key=f"csv-{chart.name}", on_click="ignore"
        )


def _get_rendered_charts() -> dict[str, Chart]:
    return state.get_or_create("charts", dict)
