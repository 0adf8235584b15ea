import os
import sys
import zipfile

from tests.helpers.browser import run_server


def test_wheel_serves_without_writable_jit_cache(new_tab, wheel, tmp_path):
    installed = tmp_path / "packages"
    zipfile.ZipFile(wheel).extractall(installed)
    # Root ignores permissions, so each cache directory is blocked by a file of its name.
    for package in installed.rglob("__init__.py"):
        (package.parent / "__pycache__").touch()
    environment = {"PYTHONPATH": str(installed), "XDG_CACHE_HOME": os.devnull}
    with run_server(
        [sys.executable, "-m", "tcore", "--port"], cwd=tmp_path, env=environment
    ) as server:
        (installed / "tcore/site/assets/lessons/00-installed.md").write_text("Not a lesson")
        tab = new_tab(server.url).open("ace")
        assert tab.page.locator(".js-plotly-plot").count() == 1
        assert "00-installed.md" in tab.go_to("Lessons").get_text()
    assert not list(installed.rglob("*.nbi"))
