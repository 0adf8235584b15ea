"""Save screenshots: `python -m tests.helpers.screenshot --out DIR Power "trace?source=sine"`."""

import argparse
import re
from pathlib import Path

from tests.helpers.browser import LAPTOP, PHONE, Tab, launch_chromium, run_server


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="+", help="a menu title to click, or a lowercase link")
    parser.add_argument("--out", type=Path, required=True, help="the output directory")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--phone", action="store_true", help="use a phone's viewport")
    parser.add_argument("--height", type=int, help="the viewport's height, to see a long page")
    parser.add_argument("--upload", type=Path, help="a file to upload on the Data page first")
    arguments = parser.parse_args()
    viewport = PHONE if arguments.phone else LAPTOP
    viewport = viewport | {"height": arguments.height or viewport["height"]}
    with run_server(port=arguments.port) as server, launch_chromium() as browser:
        tab = Tab(browser, server.url, viewport=viewport).open()
        if arguments.upload:
            tab.go_to("Data").upload(arguments.upload)
        for page in arguments.pages:
            (tab.go_to if page[0].isupper() else tab.open)(page)
            stem = re.sub(r"\W+", "-", page.lower())[:80] + ("-phone" if arguments.phone else "")
            tab.page.screenshot(path=(path := arguments.out / f"{stem}.png"))
            print(path, *tab.get_alerts(), sep="\n  ")


if __name__ == "__main__":
    main()
