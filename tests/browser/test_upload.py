"""The life cycle of an upload: refusal, removal, reload and release of its memory."""

import time

import numpy as np
import pandas as pd
import psutil

from tcore.utils import APP_DIRECTORY, ASSETS_DIRECTORY
from tests.helpers.browser import TIMEOUT_MS, run_server

PEAS_PATH = ASSETS_DIRECTORY / "data" / "galton_peas.csv"
NOTICE = "No file is loaded, so this page shows an example"


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_MS / 1000
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_delete_button_removes_data(click_to):
    tab = click_to("Trace").upload(PEAS_PATH)
    assert NOTICE not in tab.get_text()
    tab.page.get_by_role("button", name="Remove galton_peas.csv").click()
    assert NOTICE in tab.wait_until_idle().get_text()
    assert "galton_peas" not in tab.go_to("Data").page.inner_text("body")


def test_upload_survives_page_change_until_removed(click_to):
    tab = click_to("Data").upload(PEAS_PATH).go_to("Trace").move_slider("slices").go_to("ACE")
    assert "Using galton_peas.csv" in tab.move_slider("kappa").page.inner_text("body")
    tab.page.get_by_role("button", name="Remove").click()
    assert NOTICE in tab.wait_until_idle().get_text()


def test_refusal_stays_until_dismissed_and_keeps_data(click_to, tmp_path):
    (tmp_path / "empty.csv").write_text("\n")
    tab = click_to("Trace").upload(PEAS_PATH).upload(tmp_path / "empty.csv")
    (message,) = tab.get_alerts()
    assert "empty.csv" in message
    assert tab.move_slider("slices").get_alerts() == [message]
    assert tab.click("Dismiss", within="upload-error").get_alerts() == []
    assert "Using galton_peas.csv" in tab.page.inner_text("body")


def test_reload_reports_example(click_to):
    tab = click_to("Trace").upload(PEAS_PATH)
    tab.page.reload()
    assert NOTICE in tab.wait_until_idle().get_text()


def test_idle_server_releases_upload(new_tab, tmp_path):
    size = 120_000_000
    values = np.random.default_rng(0).normal(size=(size // 8 // 5 // 2, 5))
    pd.DataFrame(values, columns=list("abcde")).to_parquet(tmp_path / "large.parquet")
    environment = {"STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL": "4"}
    with run_server(cwd=APP_DIRECTORY, env=environment) as server:
        process = psutil.Process(server.pid)
        tab = new_tab(server.url).open().go_to("Data").upload(tmp_path / "large.parquet")
        assert "Using large.parquet" in tab.page.inner_text("body")
        initial_size = process.memory_info().rss
        tab.page.close()
        # The file's bytes and the table each take half of `size`.
        wait_until(lambda: process.memory_info().rss < initial_size - 0.75 * size)


def test_detected_time_column_follows_upload(click_to):
    tab = click_to("Trace")
    assert tab.get_widget("time").locator("input").input_value() == "Automatic: day"
    tab.upload(PEAS_PATH)
    assert tab.get_widget("time").locator("input").input_value() == "Automatic: none found"
