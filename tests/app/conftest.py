import json
import sys
from weakref import WeakSet

import plotly.graph_objects as go
import pytest
import streamlit
from streamlit.testing.v1 import AppTest

from tcore.data.lessons import split_link
from tcore.ui import cache, state, upload, warmup
from tcore.ui.charts import EXPORT_PANEL_KEY
from tcore.utils import APP_DIRECTORY

streamlit.config.set_option("client.showErrorDetails", "full")


class DashboardTest(AppTest):
    """An AppTest that fails on any exception, with accessors for what the page shows."""

    # Widgets rerun the app through this method, and not through `run`.
    def _run(self, *args, **kwargs):
        super()._run(*args, **kwargs)
        assert not self.exception, "\n".join(
            [self.exception[0].message, *self.exception[0].stack_trace]
        )
        return self

    @property
    def figures(self):
        """Each figure, as it is sent to the browser."""
        return [go.Figure(json.loads(chart.proto.spec)) for chart in self.get("plotly_chart")]

    @property
    def charts(self):
        """Each `Chart` by name, with the data that it offers for download."""
        return self.session_state[state.SESSION_KEY].run.values.get("charts", {})

    @property
    def warning_texts(self):
        return [warning.value for warning in self.warning]

    @property
    def metrics(self):
        return {metric.label: metric.value for metric in self.metric}

    @property
    def page_text(self):
        return " ".join(element.value for element in (*self.markdown, *self.caption))

    @property
    def uploaded_table(self):
        current = self.session_state["upload"].upload
        return current and current.table

    def go_to(self, page):
        self.query_params.clear()
        return self.switch_page(f"pages/{page}.py").run()

    def find_unread_parameters(self, link):
        read_names = self.session_state[state.SESSION_KEY].run.view_parameters.keys()
        return split_link(link)[1].keys() - read_names

    def iterate_views(self):
        """Yield the page in its current tab, and then in each of its other tabs."""
        yield self
        for tabs in [control for control in self.segmented_control if control.key == "view"]:
            for label in tabs.options[1:]:
                yield self.segmented_control(key="view").set_value(label).run()

    def upload(self, name, content):
        if not self.file_uploader:
            self.segmented_control(key="kind").set_value("Upload").run()
        return self.file_uploader[0].set_value((name, content, "application/octet-stream")).run()

    def open_export_panel(self):
        self.session_state[EXPORT_PANEL_KEY] = True
        return self.run()

    def get_snippet(self):
        codes = self.open_export_panel().code
        return next(code.value for code in codes if code.language == "python")

    def get_shared_query(self):
        """Return the query string, with its "?", of the link in the export panel."""
        codes = self.open_export_panel().code
        link = next(code.value for code in codes if code.language != "python")
        return "?" + link.partition("?")[2]


@pytest.fixture
def open_page(monkeypatch):
    """Open a page in a new session: `open_page("trace", source="penguins", slices=4)`."""
    # Streamlit leaves the app as __main__, which a later test's subprocess would then run.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.setattr(cache, "public_cache", cache.ResultCache(1 << 30))
    monkeypatch.setattr(cache, "private_cache", cache.ResultCache(1 << 30))
    monkeypatch.setattr(upload, "_live_uploads", WeakSet())
    # Marks the warm-up as started, so that it does not compile in the background of every test.
    warmup._warm_up_lock.acquire(blocking=False)

    def create_session(page, **query):
        app = DashboardTest(str(APP_DIRECTORY / "app.py"), default_timeout=300)
        for name, value in query.items():
            app.query_params[name] = value if isinstance(value, list) else str(value)
        return app.switch_page(f"pages/{page}.py").run()

    return create_session


@pytest.fixture
def open_link(open_page):
    """Open a link in a new session: `open_link("trace?source=penguins")`."""

    def create_session(link):
        page, query = split_link(link)
        return open_page(page, **query)

    return create_session
