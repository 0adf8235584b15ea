import re

import numpy as np
import pandas as pd
import pytest

import tcore
from tcore.utils import ASSETS_DIRECTORY

OZONE = pd.read_csv(ASSETS_DIRECTORY / "data" / "ozone.csv")
PENGUINS = tcore.read_table(ASSETS_DIRECTORY / "data" / "penguins.csv").frame


def read_number(label, text):
    return float(re.search(rf"^{label} +(\S+)", text, re.MULTILINE)[1])


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--no-standardize -H 5", {"standardize": False, "slices": 5}),
        ("--kernel imq --gamma 2", {"kernel": "imq", "gamma": 2}),
        ("--method permutation --seed 4", {"method": "permutation", "rng": 4}),
        ("--time none", {"time": None}),
        ("--symmetric", {"symmetric": True}),
    ],
)
def test_json_matches_library(tcore_json, flags, options):
    fields = tcore_json(f"test ozone.csv --target wdsp --predictor hmdt {flags}")
    options = {"standardize": True, "time": OZONE["day"]} | options
    expected = tcore.trace_correlation(OZONE["wdsp"], OZONE["hmdt"], **options)
    for name in ("statistic", "normalized", "pvalue", "stderr", "n", "slices", "direction"):
        assert fields[name] == getattr(expected, name)
    assert (fields["low"], fields["high"]) == expected.confidence_interval()


def test_text_output(tcore_command):
    text = tcore_command("test penguins.csv --x body_mass_g --x island --y species").stdout
    x, y = PENGUINS[["body_mass_g", "island"]], PENGUINS["species"]
    expected = tcore.trace_correlation(x, y, standardize=True)
    assert "how far body_mass_g and island is a function of species" in text
    assert read_number("Trace correlation", text) == round(expected.statistic, 4)
    assert "standardized" in text
    assert "Left out 2 of 344 rows" in text


def test_groups_are_detected_named_and_can_be_disabled(tcore_json, tmp_path):
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(20), 8)
    score, noise = rng.normal(size=(2, 20))[:, subjects]
    frame = pd.DataFrame(
        {"subject": subjects, "score": score + 0.3 * rng.normal(size=160), "noise": noise}
    )
    frame.to_csv(path := tmp_path / "trial.csv", index=False)
    command = "test --target score --predictor noise"
    grouped, ungrouped = tcore_json(command, path), tcore_json(f"{command} --groups none", path)
    assert (grouped["groups"], ungrouped["groups"]) == ("subject", None)
    assert ungrouped["pvalue"] < 1e-6 < 0.05 < grouped["pvalue"]
    assert any("subject" in note for note in grouped["notes"])


@pytest.mark.parametrize(("flags", "expected"), [("", "held_out"), ("--slicing kmeans", "kmeans")])
def test_slicing_of_several_predictors(tcore_json, flags, expected):
    fields = tcore_json(f"test ozone.csv --x upo3 --y sbtp --y hmdt {flags}")
    assert fields["slicing"] == expected


def test_matrix_is_selected_by_name(tcore_json, tmp_path):
    x, y = tcore.simulate("quadratic", n=60, rng=0)
    np.savez(tmp_path / "stack.npz", x=x, y=y)
    fields = tcore_json("test --x x --y y --no-standardize", tmp_path / "stack.npz")
    assert fields["statistic"] == pytest.approx(tcore.trace_correlation(x, y).statistic)
