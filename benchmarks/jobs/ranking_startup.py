"""Start-up of `tcore rank`"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

from benchmarks.timing import Row, format_duration, measure_seconds
from tcore.utils import ASSETS_DIRECTORY

MAX_RATIO = 2


def run() -> Iterator[Row]:
    path = ASSETS_DIRECTORY / "data" / "penguins.csv"
    commands = (
        ["-m", "tcore", "rank", str(path), "--target", "body_mass_g"],
        ["-c", "import pandas"],
    )
    with tempfile.TemporaryDirectory() as cache_directory:
        # The warm-up call caches bytecode, as installing the package does.
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache_directory}
        run_process = partial(subprocess.run, env=env, check=True, stdout=subprocess.DEVNULL)
        seconds, baseline = (
            measure_seconds(partial(run_process, [sys.executable, *command]))
            for command in commands
        )
    measured = f"{format_duration(seconds)}: {seconds / baseline:.1f} times `import pandas`"
    yield Row("`tcore rank` on 344 rows", measured, str(MAX_RATIO), seconds <= MAX_RATIO * baseline)
