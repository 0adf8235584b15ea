"""The first start after installing, with no compiled code on disk."""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser

from benchmarks.timing import Row, format_duration
from tcore.ui.navigation import PAGES
from tcore.utils import APP_DIRECTORY
from tests.helpers.browser import Tab, build_streamlit_command, launch_chromium, run_server

BARE_FIGURES = [[{"data": [{"type": "scatter", "y": list(range(330))}], "layout": {}}]]
MAX_RATIO = 1.5
_CHART = ".main-svg:not(.st-key-preload *)"


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as directory, launch_chromium() as browser:
        figures_path = Path(directory, "figures")
        figures_path.write_text(json.dumps(BARE_FIGURES))
        bare_script = APP_DIRECTORY / "benchmarks" / "replay_app.py"
        environment = {"TCORE_FIGURES": str(figures_path)}
        bare_seconds = median(
            _measure_start(browser, bare_script, "", environment)[0] for _ in range(3)
        )
        for page in ("start", "trace", "null", "ace", "rank"):
            environment = {"NUMBA_CACHE_DIR": f"{directory}/{page}"}
            first_seconds, result_seconds = _measure_start(
                browser, APP_DIRECTORY / "app.py", page.removeprefix("start"), environment
            )
            ratio = first_seconds / bare_seconds
            measured = (
                f"**{ratio:.2f}×** a bare page: {format_duration(first_seconds)} against "
                f"{format_duration(bare_seconds)}; the page's own chart after "
                f"{format_duration(result_seconds)}"
            )
            yield Row(f"First chart, {PAGES[page]}", measured, f"{MAX_RATIO}×", ratio <= MAX_RATIO)


def _measure_start(
    browser: Browser, script: Path, page: str, environment: dict[str, str]
) -> tuple[float, float]:
    """Return the seconds from starting the server to any chart, and to one that is no preview."""
    start = time.perf_counter()
    with run_server(build_streamlit_command(script), cwd=APP_DIRECTORY, env=environment) as server:
        tab = Tab(browser, server.url)
        tab.page.goto(f"{server.url}/{page}")
        tab.page.wait_for_function(f"document.querySelector('.st-key-preview img, {_CHART}')")
        first_seconds = time.perf_counter() - start
        tab.page.wait_for_function(f"document.querySelector('{_CHART}')")
        result_seconds = time.perf_counter() - start
        tab.page.context.close()
    return first_seconds, result_seconds
