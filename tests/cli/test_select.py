import tcore


def test_select_matches_library(tcore_command, tcore_json):
    line = "select penguins.csv --target body_mass_g --exclude year"
    expected = tcore.select_columns(tcore.read_table("penguins.csv"), "body_mass_g", exclude="year")
    fields = tcore_json(line)
    assert fields["selected_columns"] == expected.selected_columns
    assert fields["redundant_columns"] == expected.redundant_columns
    assert [step["tc"] for step in fields["steps"]] == expected.steps["tc"].tolist()
    text = tcore_command(line).stdout
    assert expected.describe() in text
    assert "- island, given species" in text
    assert "- year: It was excluded." in text
