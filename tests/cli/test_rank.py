import re

import pandas as pd
import pytest

import tcore
from tcore.utils import ASSETS_DIRECTORY

OZONE = pd.read_csv(ASSETS_DIRECTORY / "data" / "ozone.csv")


def test_json_matches_library(tcore_json):
    fields = tcore_json("rank penguins_raw.csv -H 6 --target", "Body Mass (g)")
    expected = tcore.rank_columns(tcore.read_table("penguins_raw.csv"), "Body Mass (g)", slices=6)
    pd.testing.assert_frame_equal(pd.DataFrame(fields["ranking"]), expected)
    assert fields["set_aside"] == expected.attrs["set_aside"]
    assert set(expected.attrs["notes"]) < set(fields["notes"])


def test_text_lists_best_and_excluded_columns(tcore_command):
    text = tcore_command("rank penguins_raw.csv --top 3 --target", "Body Mass (g)").stdout
    names = [re.split("  +", line)[0] for line in text.splitlines()[4:7]]
    assert names == ["Flipper Length (mm)", "Species", "Culmen Depth (mm) *"]
    assert "... and 8 more" in text
    assert "* Pearson and Spearman miss" in text
    assert "- Region: It is constant." in text


def test_column_and_keep_options(tcore_command, tcore_json):
    line = ("rank penguins_raw.csv --target Species --column", "Sample Number")
    assert "nothing to rank" in tcore_command(*line).stdout
    rows = tcore_json(*line, "--keep", "Sample Number")["ranking"]
    assert [row["column"] for row in rows] == ["Sample Number"]


def test_read_options_apply_to_stdin(tcore_json):
    rows = "".join(f"{k % 7},5;{k % 3};{-999 if k < 2 else k * k}\n" for k in range(40))
    line = "rank - --target y --number-style comma --type kind=category --missing -999"
    ranking = tcore_json(line, input="y;kind;x\n" + rows)["ranking"]
    columns = {row["column"]: (row["type"], row["n"]) for row in ranking}
    assert columns == {"kind": ("category", 40), "x": ("number", 38)}


def test_control_characters_in_names_are_removed(tcore_command):
    frame = OZONE[["upo3", "day"]].set_axis(["y", "<b>\x1b[2Ja\nb"], axis=1)
    text = tcore_command("rank - --target y", input=frame.to_csv(index=False), color=True).stdout
    assert re.search(r"^<b> ?\[2Ja b .* 330 ", text, re.MULTILINE)


def test_report_never_overwrites_input(tcore_command, tmp_path):
    data, report = tmp_path / "data.csv", tmp_path / "report.html"
    OZONE[["upo3", "day"]].to_csv(data, index=False)
    before = data.read_bytes()
    assert tcore_command("rank --target upo3", data, "--report", data).exit_code == 2
    assert data.read_bytes() == before
    assert tcore_command("rank --target upo3", data, "--report", report).exit_code == 0
    assert b"<h1>What upo3 depends on</h1>" in report.read_bytes()


def test_covariate_and_structure_options(tcore_command, tcore_json):
    line = "rank ozone.csv --target upo3 --predictor ibtp --predictor hmdt --covariate sbtp"
    fields = tcore_json(line, "--time", "none")
    expected = tcore.rank_columns(
        OZONE, "upo3", columns=["ibtp", "hmdt"], covariates="sbtp", time=None
    )
    assert [row["tc"] for row in fields["ranking"]] == pytest.approx(list(expected["tc"]))
    assert (fields["covariates"], fields["time"]) == (["sbtp"], None)
    assert "what each column adds about upo3, given sbtp" in tcore_command(line).stdout
    assert tcore_json("rank ozone.csv --target upo3")["time"] == "day"


def test_far_date_is_ranked(tcore_json):
    rows = "".join(f"{k * k % 17},2020-01-{k + 1:02}\n" for k in range(28))
    fields = tcore_json("rank - --target spend", input=f"spend,ends\n{rows}3,9999-12-31\n")
    assert [(row["column"], row["type"]) for row in fields["ranking"]] == [("ends", "date")]
