import json
from pathlib import Path

import pandas as pd
import pytest
from hatchling.builders.wheel import WheelBuilder
from hypothesis import HealthCheck, settings

from tcore.utils import APP_DIRECTORY

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

REFERENCE_DIRECTORY = Path(__file__).parent / "reference"


@pytest.fixture(scope="session")
def peer_cases():
    """Other packages' values, each as (what, x, y, value)."""
    frame = pd.read_csv(REFERENCE_DIRECTORY / "peers_input.csv", dtype={"group": "category"})
    cases = json.loads((REFERENCE_DIRECTORY / "peers.json").read_text())["cases"]
    return [(case["what"], frame[case["x"]], frame[case["y"]], case["value"]) for case in cases]


@pytest.fixture(scope="session")
def ace_population():
    return json.loads((REFERENCE_DIRECTORY / "ace_population.json").read_text())


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dist")
    return Path(
        next(
            WheelBuilder(str(APP_DIRECTORY)).build(directory=str(directory), versions=["standard"])
        )
    )
