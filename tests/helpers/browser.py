"""A dashboard server on loopback and a Chromium tab, for tests, benchmarks and screenshots."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from playwright.sync_api import Browser, Locator, Page, Route, expect, sync_playwright

from tcore.ui.navigation import MENU
from tcore.utils import APP_DIRECTORY

CHROMIUM_PATH = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
LAPTOP = {"width": 1280, "height": 800}
PHONE = {"width": 390, "height": 844}
TIMEOUT_MS = 120_000

_OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# A widget reports a change after a delay, and one run may start another. The page is therefore
# idle only once this condition has held without interruption for the debounce time.
_WAIT_UNTIL_IDLE = """(debounceMs) => {
    const isIdle =
        document.querySelector('[data-testid=stApp]')?.dataset.testScriptState === 'notRunning'
        && document.querySelector('h1')
        && !document.querySelector('[data-stale=true], [data-testid=stSkeleton]')
        && !document.querySelector('.stPlotlyChart:not(:has(.main-svg))');
    window.idleSince = isIdle ? window.idleSince ?? performance.now() : undefined;
    if (!isIdle || performance.now() - window.idleSince < debounceMs) return false;
    window.idleSince = undefined;
    return true;
}"""
_DEBOUNCE_MS = 700


@dataclass(frozen=True)
class Server:
    url: str
    pid: int


def build_streamlit_command(script: Path) -> list[str]:
    command = [sys.executable, "-m", "streamlit", "run", str(script)]
    return [*command, "--server.address=127.0.0.1", "--server.port"]


@contextmanager
def run_server(
    command: Sequence[str] = (),
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    port: int = 0,
) -> Iterator[Server]:
    """Run the app, or `command` with the port appended. At `port` 0, a free port is used."""
    command = command or build_streamlit_command(APP_DIRECTORY / "app.py")
    if not port:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
    defaults = {"STREAMLIT_SERVER_HEADLESS": "true"}
    environment = {**os.environ, **defaults, **(env or {})}
    environment["STREAMLIT_BROWSER_GATHER_USAGE_STATS"] = "false"
    process = subprocess.Popen(
        [*command, str(port)], cwd=cwd, env=environment, stdout=subprocess.DEVNULL
    )
    try:
        _wait_for_port(port, process)
        yield Server(f"http://127.0.0.1:{port}", process.pid)
    finally:
        process.kill()
        process.wait()


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    expect.set_options(timeout=TIMEOUT_MS / 2)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=_OFFLINE_FLAGS)


class Tab:
    """One user's browser tab. Requests to other hosts are blocked, and listed in `blocked_urls`.

    Each action waits until the page is idle, and returns the tab.
    """

    def __init__(self, browser: Browser, url: str, **context_options: Any) -> None:
        self.url = url
        self.page: Page = browser.new_context(**{"viewport": LAPTOP} | context_options).new_page()
        self.page.set_default_timeout(TIMEOUT_MS)
        self.blocked_urls: list[str] = []
        self.page.context.route(re.compile(f"^(?!{re.escape(url)}/)https?:"), self._block_request)

    def open(self, link: str = "") -> Self:
        self.page.goto(f"{self.url}/{link}")
        return self.wait_until_idle()

    def wait_until_idle(self) -> Self:
        """Wait until the script has finished and its charts are drawn."""
        self.page.wait_for_function(_WAIT_UNTIL_IDLE, arg=_DEBOUNCE_MS, polling=20)
        return self

    def go_to(self, title: str, *, wait: bool = True) -> Self:
        """Click the menu's link to the page whose title starts with `title`."""
        section, title = next(
            (section, page_title)
            for section, pages in MENU.items()
            for page_title in pages.values()
            if page_title.startswith(title)
        )
        if self.page.get_by_test_id("stTopNav").count():
            if section:
                self.page.get_by_test_id("stTopNavSection").filter(has_text=section).last.click()
            links = self.page.get_by_test_id("stTopNavDropdownLink" if section else "stTopNavLink")
        else:
            links = self.open_sidebar().page.get_by_test_id("stSidebarNavLink")
            if not links.filter(has_text=title).count():
                self.page.get_by_test_id("stSidebarNavViewButton").click()
        links.filter(has_text=title).last.click()
        return self.wait_until_idle() if wait else self

    def go_back(self) -> Self:
        self.page.go_back()
        return self.wait_until_idle()

    def open_sidebar(self) -> Self:
        """Expand the sidebar, which is collapsed on a phone."""
        if (button := self.page.get_by_test_id("stExpandSidebarButton")).is_visible():
            button.click()
        return self

    def upload(self, path: Path) -> Self:
        if not self.page.locator("input[type=file]").count():
            self.click("Upload", within="kind")
        with self.page.expect_response(lambda response: response.request.method == "PUT"):
            self.page.locator("input[type=file]").set_input_files(path)
        return self.wait_until_idle()

    def click(self, label: str, *, within: str | None = None) -> Self:
        """Click `label` in the main area, or in the widget or container with key `within`."""
        scope = self.get_widget(within) if within else self.page.get_by_test_id("stMain")
        scope.get_by_text(label, exact=True).first.click()
        return self.wait_until_idle()

    def select(self, name: str, label: str) -> Self:
        text_box = self.get_widget(name).locator("input")
        text_box.click()
        text_box.fill(label)
        option = self.page.get_by_role("option", name=label, exact=True)
        self.page.get_by_role("option", name=label).first.wait_for()
        (option if option.count() else self.page.get_by_role("option", name=label)).first.click()
        return self.wait_until_idle()

    def move_slider(self, name: str, key: str = "ArrowRight") -> Self:
        self.get_widget(name).get_by_role("slider").press(key)
        return self.wait_until_idle()

    def download(self, button: Locator) -> bytes:
        with self.page.expect_download() as download:
            button.click()
        return Path(download.value.path()).read_bytes()

    def get_widget(self, key: str) -> Locator:
        return self.page.locator(f".st-key-{key}")

    def get_text(self) -> str:
        """Return the text of the main area."""
        return str(self.page.get_by_test_id("stMain").inner_text())

    def get_alerts(self) -> list[str]:
        """Return the text of every warning and exception."""
        alerts = self.page.locator("[data-testid=stAlertContentWarning], [data-testid=stException]")
        return list(alerts.all_inner_texts())

    def _block_request(self, route: Route) -> None:
        self.blocked_urls.append(route.request.url)
        route.abort()


def _wait_for_port(port: int, process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + TIMEOUT_MS / 1000
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.02)
    raise RuntimeError(f"The server did not listen on port {port}; exit code {process.poll()}.")
