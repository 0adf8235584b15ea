"""Retake the manual's screenshots: `make screenshots`."""

from pathlib import Path

from tests.helpers.browser import Tab, launch_chromium, run_server

IMAGE_DIRECTORY = Path(__file__).parent / "images"
LINKS = {
    "trace": "trace",
    "null": "null",
    "ace": "ace",
    "compare": "compare?view=power",
    "rank": "rank",
    "select": "select?source=penguins&target=body_mass_g",
}


def main() -> None:
    with run_server() as server, launch_chromium() as browser:
        tab = Tab(browser, server.url)
        for name, link in LINKS.items():
            if alerts := tab.open(link).get_alerts():
                raise RuntimeError(f"The page {link} shows alerts: {alerts}")
            tab.page.screenshot(path=IMAGE_DIRECTORY / f"{name}.png")


if __name__ == "__main__":
    main()
