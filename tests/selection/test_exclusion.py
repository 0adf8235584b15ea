import numpy as np
import pandas as pd
import pytest

import tcore
from tcore.data import DATASETS, Table
from tcore.selection import is_identifier

N = 300
RNG = np.random.default_rng(0)
MASS = pd.Series(RNG.lognormal(8, 0.3, N).round())
ROWS = pd.Series(RNG.permutation(N))
NOISE = pd.Series(RNG.normal(size=N))
SENTENCES = ["The nest was never seen full.", "Not enough blood was drawn."]


def rank_one_column(name, column, target=MASS, **options):
    frame = pd.DataFrame({"mass (g)": target, name: column})
    return tcore.rank_columns(frame, "mass (g)", **options)


IDS_AND_COPIES = [
    ("Unnamed: 0", ROWS, "numbers the rows from 0 to 299"),
    ("invoice", ROWS + 70_001, "numbers the rows from 70001"),
    ("customerId", ROWS**2 + 17, "an ID, by its name"),
    ("Sample Number", ROWS // 2 + 5, "an ID, by its name"),
    ("visit_id", (ROWS // 3).map("V{}".format), "an ID, by its name"),
    ("bird", (ROWS % 200).map("N{}A".format), "an ID or a name"),
    ("review", (ROWS % 200).map("it was good in {} ways".format), "free text"),
    (
        "remark",
        [*SENTENCES * 149, "Sexing primers did not amplify.", "It left on day two."],
        "text",
    ),
    ("again", MASS, "value for value"),
    ("again", MASS.mask(ROWS < 50), "value for value"),
    ("kg", MASS / 1000, "other units"),
    ("pounds", (MASS / 453.6).round(1), "other units"),
    ("spare", (9000 - MASS).astype("float32"), "other units"),
    ("ln", np.log(MASS).round(3), "log scale"),
    ("sqrt_mass", np.sqrt(MASS), "another scale"),
    ("size", pd.qcut(MASS, 3, labels=[*"SML"]), "cut into 3 bands"),
    ("heavy", MASS > 3000, "cut into 2 bands"),
]


@pytest.mark.parametrize(("name", "column", "reason"), IDS_AND_COPIES)
def test_ids_text_and_copies_are_excluded_unless_kept(name, column, reason):
    ranking = rank_one_column(name, column)
    assert ranking.empty
    assert reason in ranking.attrs["set_aside"][name]
    assert rank_one_column(name, column, keep=[name])["column"].tolist() == [name]


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        (7, "It is constant."),
        ("Anvers", "It is constant."),
        (np.nan, "none of the target's 300 rows"),
        (NOISE.where(ROWS < 9), "only 9 of the target's 300 rows"),
        (1.0 * (ROWS == 0), "nearly constant"),
        (np.where(ROWS == 0, "yes", "no"), "nearly constant"),
        (NOISE * 1j, "complex numbers"),
        ([[1]] * N, "must be numbers, dates or labels"),
    ],
)
def test_unusable_columns_are_excluded_even_if_kept(column, reason):
    assert reason in rank_one_column("x", column, keep=["x"]).attrs["set_aside"]["x"]


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("day", ROWS + 1),
        ("built", ROWS + 1700),
        ("Reynolds number", ROWS**2),
        ("store_id", ROWS % 6),
        ("lipid", ROWS**2),
        ("date", pd.Timestamp("2020-01-01") + pd.to_timedelta(ROWS, "D")),
        ("answer", np.where(ROWS % 2, "I agree with it fully.", "I do not agree at all.")),
        ("second weighing", (MASS + 5 * NOISE).round()),
        ("volume", MASS**3),
        ("looks heavy", MASS + 100 * NOISE > 3000),
    ],
)
def test_measurements_are_not_excluded(name, column):
    assert rank_one_column(name, column).attrs["set_aside"] == {}


def test_recoded_class_is_excluded_but_finer_class_is_not():
    species = (ROWS % 3).map({0: "Adelie", 1: "Gentoo", 2: "Chinstrap"})
    assert "recoded" in rank_one_column("code", ROWS % 3, species).attrs["set_aside"]["code"]
    assert rank_one_column("colony", ROWS % 6, species)["tc"].tolist() == [1]


def test_separated_clusters_are_not_bins():
    assert len(rank_one_column("adult", ROWS % 2, NOISE + 20 * (ROWS % 2))) == 1


def test_constant_target_on_present_rows():
    ranking = rank_one_column("refund", NOISE.where(ROWS % 2 == 1), ROWS % 2)
    assert "target is constant in the 150 rows" in ranking.attrs["set_aside"]["refund"]


def test_declared_text_type_is_excluded():
    table = Table(pd.DataFrame({"y": NOISE, "x": (ROWS % 3).astype(str)}))
    assert tcore.rank_columns(table, "y").attrs["set_aside"] == {"x": "Its type is text."}


@pytest.mark.parametrize("name", ["ozone", "penguins", "galton_peas", "anscombe_2", "anscombe_3"])
def test_dataset_predictors_are_not_excluded(name):
    dataset, table = DATASETS[name], tcore.load_dataset(name)
    ranking = tcore.rank_columns(table, dataset.target)
    assert set(dataset.predictors) <= set(ranking["column"])


def test_duplicated_table_has_the_same_exclusions():
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(N, 3))).add_prefix("c")
    frame = frame.assign(row=ROWS, name=ROWS.map("N{}".format), copy=2 * frame["c0"])
    expected = tcore.rank_columns(frame, "c0").attrs["set_aside"]
    assert expected.keys() == {"row", "name", "copy"}
    excluded = tcore.rank_columns(pd.concat([frame, frame]), "c0").attrs["set_aside"]
    assert excluded.keys() == expected.keys()


@pytest.mark.parametrize("state_count", [8, 50])
def test_group_attributes_joined_onto_a_panel_are_not_copies(state_count):
    values = np.random.default_rng(1).lognormal(size=(state_count, 3))
    states = pd.DataFrame(values, columns=["income", "area", "population"])
    states["population"] = (1e6 * states["population"]).round()
    states["state"] = states.index.map("S{}".format)
    panel = states.merge(pd.Series(range(2000, 2010), name="year"), how="cross")
    ranking = tcore.rank_columns(panel, "income")
    assert {"area", "population"} <= set(ranking["column"])
    assert not ranking["significant"].any()
    assert "identifies the groups" in ranking.attrs["set_aside"]["state"]


@pytest.mark.parametrize(
    ("name", "column", "expected"),
    [
        ("invoice", ROWS + 70_001, True),
        ("bird", ROWS.map("N{}".format), True),
        ("mass", MASS, False),
        ("date", pd.to_datetime(ROWS, unit="D"), False),
        ("empty", ROWS * np.nan, False),
    ],
)
def test_is_identifier(name, column, expected):
    assert is_identifier(column.rename(name)) is expected


def test_row_numbers_are_excluded_when_the_target_has_missing_values():
    ranking = rank_one_column("record", ROWS + 1, MASS.mask(NOISE > 1))
    assert "numbers the rows from 1 to 300" in ranking.attrs["set_aside"]["record"]
