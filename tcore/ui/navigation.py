"""The menu, and the setup and error handling around every page."""

from contextvars import ContextVar
from functools import cache
from pathlib import Path

import streamlit as st

from tcore.ui import state, text
from tcore.ui.scheduler import scheduler
from tcore.ui.sessions import adjust_worker_pool, schedule_session_release
from tcore.ui.warmup import preload_plotly, remove_preview, warm_up_in_background
from tcore.utils import APP_DIRECTORY, InputError
lazy from tcore.ui.views.lessons import render_lesson_strip

# A page's name is its file's stem and its URL path. Saved links depend on it.
MENU = {
    "": {"start": "Start"},
    "Analyze": {
        "data": "Data",
        "rank": "Rank columns",
        "select": "Select",
        "trace": "Trace correlation",
        "ace": "ACE",
    },
    "Simulate": {"null": "Null density", "power": "Power", "compare": "Compare"},
    "Learn": {"lessons": "Lessons", "papers": "Papers", "prediction": "Prediction"},
}
PAGES = {name: title for pages in MENU.values() for name, title in pages.items()}

_STATIC_DIRECTORY = Path(__file__).parent / "static"
_is_app_running = ContextVar("is_app_running", default=False)


def run_app() -> None:
    """Show the menu, and run the page that the URL names."""
    st.set_page_config(page_icon=_STATIC_DIRECTORY / "icon.svg", layout="wide")
    sections = {section: [get_page(name) for name in pages] for section, pages in MENU.items()}
    page = st.navigation(sections, position="top")
    st.set_page_config(page_title=f"{page.title} · tcore")
    st.logo(_STATIC_DIRECTORY / "logo.svg")
    st.html(f"<style>{_read_static_files('*.css')}</style>")
    script = f'<script class="page-script">{_read_static_files("*.js")}</script>'
    st.html(script, unsafe_allow_javascript=True)
    state.begin_run(page.url_path)
    preload_plotly()
    schedule_session_release()
    try:
        with _is_app_running.set(True), scheduler.register_update():
            page.run()
    except InputError as error:
        text.render_warning(str(error))
        st.button("Show an example that suits this page", on_click=state.reset_parameters)
    remove_preview()
    warm_up_in_background()
    adjust_worker_pool()


def begin_page(title: str) -> None:
    """Show the page's title. Every page calls this first.

    Until `st.navigation` has been called once in a process, Streamlit runs a requested file in
    pages/ without app.py. In that case this runs the app, which runs the page, and stops.
    """
    if not _is_app_running.get():
        run_app()
        st.stop()
    st.title(title, anchor=False)
    state.set_notice_container(st.container(key="notices"))
    if title != PAGES["lessons"]:
        render_lesson_strip(get_page("lessons"))


def get_page(name: str) -> st.Page:
    """Return a page for `st.page_link`."""
    path = APP_DIRECTORY / "pages" / f"{name}.py"
    return st.Page(path, title=PAGES[name], url_path=name, default=name == "start")


@cache
def _read_static_files(pattern: str) -> str:
    return "\n".join(path.read_text("utf-8") for path in sorted(_STATIC_DIRECTORY.glob(pattern)))
