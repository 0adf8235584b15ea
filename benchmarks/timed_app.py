"""The dashboard, with the duration of each run on the server appended to a file."""

import os
import time
from pathlib import Path

from tcore.ui.navigation import run_app

start = time.perf_counter()
run_app()
with Path(os.environ["TCORE_RUN_LOG"]).open("a") as log:
    print(time.perf_counter() - start, file=log)
