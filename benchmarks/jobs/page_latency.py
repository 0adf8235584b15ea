"""Pages in Chromium, after a control changes."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.timing import Row, format_duration
from tcore.utils import APP_DIRECTORY
from tests.helpers.browser import Tab, build_streamlit_command, launch_chromium, run_server

SINGLE_SAMPLE = {
    "Trace, ozone, H": ("trace?slices=4", "slices"),
    "Trace, 2,000 rows, noise": ("trace?source=sine&n=2000", "noise"),
    "Trace, 2,000 rows, Gaussian kernel": ("trace?source=sine&n=2000&kernel=gaussian", "noise"),
    "Trace, 2,000 matrices of 10 × 10": ("trace?source=quadratic&n=2000", "delta"),
    "Trace, angles of 2,000 rows": ("trace?source=sine&n=2000&view=angles", "noise"),
    "Trace, every H and kernel, 2,000 rows": ("trace?source=sine&n=2000&view=settings", "noise"),
    "ACE, ozone, 9 predictors, κ": ("ace", "kappa"),
    "ACE, 2,000 rows, noise": ("ace?source=log_noise&n=2000", "noise"),
    "Compare, noise": ("compare?source=sine", "noise"),
    "Rank columns, ozone, κ": ("rank", "kappa"),
}
SIMULATIONS = {
    "Null density, Model 3": ("null?source=quadratic&delta=0.5", "delta"),
    "Null density, 1,000 rows, Gaussian kernel": (
        "null?source=ring&n=1000&kernel=gaussian",
        "noise",
    ),
    "Power, Model 3": ("power?source=quadratic&delta=0.5", "delta"),
    "Power, with HHG": (
        "power?source=ring&n=100&vary=slices&measures=tc&measures=hhg&reps=200",
        "noise",
    ),
    "Compare, power of every measure": ("compare?view=power&reps=100", "noise"),
}
MOVE_COUNT = 9

# Records the time of each key press, and of each later change to a chart.
_INSTALL_TIMER = """() => {
    document.addEventListener("keydown", () => { window.times = [performance.now()] }, true);
    new MutationObserver((records) => {
        if (records.some(({ target }) => target.closest?.(".main-svg")))
            window.times?.push(performance.now());
    }).observe(document.body,
               { subtree: true, childList: true, attributeFilter: ["d", "transform"] });
}"""
_GET_FIGURES = """() => JSON.stringify([...document.querySelectorAll(".js-plotly-plot")].map(
    ({ data, layout, _transitionData }) => ({ data, layout, frames: _transitionData._frames })),
    (key, value) => key.startsWith("_") ? undefined : value)"""
_GET_CURVE_DATA = """() => JSON.stringify([...document.querySelectorAll(".js-plotly-plot")]
    .filter((plot) => plot.querySelector("path.js-line, .heatmap-label"))
    .slice(0, 1).map(({ data }) => data),
    (key, value) => key.startsWith("_") ? undefined : value)"""
_GET_LATENCY_IF_CHANGED = f"""(before) =>
    ![before, "[]"].includes(({_GET_CURVE_DATA})()) && performance.now() - window.times[0]"""


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as directory, launch_chromium() as browser:
        log, stored = Path(directory, "runs"), Path(directory, "figures")
        files = {"TCORE_RUN_LOG": str(log), "TCORE_FIGURES": str(stored)}
        timed, bare = (
            APP_DIRECTORY / "benchmarks" / f"{name}_app.py" for name in ("timed", "replay")
        )
        with (
            run_server(build_streamlit_command(timed), cwd=APP_DIRECTORY, env=files) as server,
            run_server(build_streamlit_command(bare), cwd=APP_DIRECTORY, env=files) as bare_server,
        ):
            tab, replay = Tab(browser, server.url), Tab(browser, bare_server.url)
            for job, (link, control) in SINGLE_SAMPLE.items():
                redraws, figures = _measure_redraws(tab.open(link), control)
                server_seconds = median(map(float, log.read_text().split()[-MOVE_COUNT:]))
                stored.write_text(json.dumps(figures))
                bare_seconds = median(_measure_redraws(replay.open(), "step")[0])
                ratio = median(redraws) / bare_seconds
                measured = (
                    f"{format_duration(server_seconds)} on the server; "
                    f"redraws in {format_duration(median(redraws))}, "
                    f"**{ratio:.2f}×** the bare figures"
                )
                yield Row(job, measured, "150 ms; 1.5×", server_seconds < 0.15 and ratio <= 1.5)
            for job, (link, control) in SIMULATIONS.items():
                seconds = _measure_first_curve(tab, link, control)
                yield Row(job, f"first curve after {format_duration(seconds)}", "1 s", seconds < 1)


def _measure_redraws(tab: Tab, control: str) -> tuple[list[float], list[Any]]:
    """Return the seconds from each move to the charts' last change, and the figures."""
    tab.page.evaluate(_INSTALL_TIMER)
    tab.move_slider(control)
    seconds, figures = [], []
    for _ in range(MOVE_COUNT):
        times = tab.move_slider(control).page.evaluate("window.times")
        seconds.append((times[-1] - times[0]) / 1000)
        figures.append(json.loads(tab.page.evaluate(_GET_FIGURES)))
    return seconds, figures


def _measure_first_curve(tab: Tab, link: str, control: str) -> float:
    tab.open(link).page.evaluate(_INSTALL_TIMER)
    seconds = []
    for _ in range(3):
        before = tab.wait_until_idle().page.evaluate(_GET_CURVE_DATA)
        tab.get_widget(control).get_by_role("slider").press("ArrowRight")
        milliseconds = tab.page.wait_for_function(_GET_LATENCY_IF_CHANGED, arg=before).json_value()
        seconds.append(milliseconds / 1000)
    return float(median(seconds))
