import re

import pytest

import tcore
from tcore.resampling import detect_row_structure
from tcore.utils import ASSETS_DIRECTORY

PENGUINS = tcore.read_table(ASSETS_DIRECTORY / "data" / "penguins.csv").frame
GROUPS = detect_row_structure(PENGUINS, "flipper_length_mm", None).groups
MASS_COMMAND = "ace penguins.csv --target body_mass_g --predictor bill_depth_mm --predictor species"


def parse_value(label, text):
    return float(re.search(rf"^{label} +(\S+)", text, re.MULTILINE)[1])


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--kappa 0.3", {"kappa": 0.3}),
        ("--kappa free", {"kappa": None}),
        ("--algorithm avas", {"algorithm": "avas"}),
        ("--constraint bill_depth_mm=linear", {"constraints": {"bill_depth_mm": "linear"}}),
        (
            "--constraint bill_depth_mm=periodic:5",
            {"constraints": {"bill_depth_mm": ("periodic", 5)}},
        ),
        ("--interaction species bill_depth_mm", {"interactions": [("species", "bill_depth_mm")]}),
        ("--auto-interactions", {"interactions": "auto"}),
        ("--weight bill_length_mm", {"sample_weight": PENGUINS["bill_length_mm"]}),
        ("--groups flipper_length_mm", {"groups": GROUPS}),
    ],
)
def test_json_matches_library(tcore_json, flags, options):
    x, y = PENGUINS[["bill_depth_mm", "species"]], PENGUINS["body_mass_g"]
    expected = tcore.maximal_correlation(x, y, **options)
    fields = tcore_json(f"{MASS_COMMAND} --time none {flags}")
    for name in ("correlation", "cv_correlation", "pvalue", "kappa", "n"):
        assert fields[name] == getattr(expected, name)
    assert [curve["name"] for curve in fields["f"]] == ["bill_depth_mm", "species"]
    assert fields["g"]["name"] == "body_mass_g"
    assert fields["importances"] == expected.compute_importances().to_dict("records")


def test_x_and_y_name_predictor_and_target(tcore_command, tcore_json):
    fields = tcore_json("ace penguins.csv --y body_mass_g --x bill_depth_mm --x species")
    printed = parse_value("Correlation on held-out rows", tcore_command(MASS_COMMAND).stdout)
    assert printed == round(fields["cv_correlation"], 4)


def test_what_if_and_bands(tcore_json):
    fields = tcore_json(
        f"{MASS_COMMAND} --what-if species=Gentoo --what-if bill_depth_mm=15 --bands"
    )
    (row,) = fields["prediction"]
    similar = PENGUINS.query("species == 'Gentoo' and 14.5 < bill_depth_mm < 15.5")["body_mass_g"]
    assert row["prediction"] == pytest.approx(similar.mean(), rel=0.03)
    assert row["90% low"] < similar.median() < row["90% high"]
    assert {band["term"] for band in fields["bands"]} == {"body_mass_g", "bill_depth_mm", "species"}


def test_what_if_gives_class_probabilities(tcore_json):
    command = "ace penguins.csv --target species --predictor flipper_length_mm"
    (row,) = tcore_json(f"{command} --what-if flipper_length_mm=225")["prediction"]
    assert (row["prediction"], round(row["P(Gentoo)"], 2)) == ("Gentoo", 1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--constraint linear", "expected COL=SHAPE"),
        ("--constraint bill_depth_mm=periodic", "expected periodic:PERIOD"),
        ("--constraint species=increasing", "have no order"),
        ("--what-if species=Emperor", "such as Adelie, not 'Emperor'"),
        ("--what-if depth=3", "did you mean 'bill_depth_mm'"),
        ("--interaction a b --auto-interactions", "not both"),
    ],
)
def test_invalid_flags_are_reported(tcore_command, flags, message):
    result = tcore_command(f"{MASS_COMMAND} {flags}")
    assert result.exit_code != 0
    assert message in result.stderr
