import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import tcore
from tcore.selection import (
    compute_ranking,
    create_options,
    format_table,
    iterate_rankings,
    prepare_candidates,
    summarize_ranking,
)
from tcore.utils import ASSETS_DIRECTORY

OPTIONS = create_options(None, "linear", True, 0)


def create_noise(rows, columns, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix("c")


@pytest.fixture(scope="module")
def penguins():
    return tcore.read_table(ASSETS_DIRECTORY / "data" / "penguins_raw.csv")


def summarize(frame, target, get_label=str, **options):
    candidates = prepare_candidates(frame, target, **options)
    return summarize_ranking(compute_ranking(candidates, OPTIONS), get_label)


def test_raw_penguins(penguins):
    ranking = tcore.rank_columns(penguins, "Body Mass (g)").set_index("column")
    assert list(ranking.index[:3]) == ["Flipper Length (mm)", "Species", "Culmen Depth (mm)"]
    assert ranking.loc[["Sex", "Island", "Culmen Length (mm)"], "significant"].all()
    assert not ranking.loc["studyName", "significant"]
    assert ranking.loc["Date Egg", "type"] == "date"
    assert ranking.loc["Delta 15 N (o/oo)", "n"] == 330
    reasons = ranking.attrs["set_aside"]
    words = {"Sample Number": "ID", "Individual ID": "ID", "Comments": "free text"}
    words |= {"Region": "constant", "Stage": "constant"}
    assert reasons.keys() == words.keys()
    assert all(word in reasons[name] for name, word in words.items())
    assert "Left out 2 of 344 rows" in ranking.attrs["notes"][0]


def test_nonlinear_signals_rank_first_among_noise():
    rng, frame = np.random.default_rng(0), create_noise(500, 1000)
    planted = rng.uniform(-1, 1, (5, 500))
    shapes = [np.square, np.abs, lambda x: np.cos(np.pi * x), lambda x: np.cos(3 * np.pi * x)]
    shapes.append(lambda x: 1.0 * (np.abs(x) > 0.5))
    parts = [shape(x) / shape(x).std() for shape, x in zip(shapes, planted, strict=True)]
    names = [f"planted{k}" for k in range(5)]
    frame = frame.assign(y=sum(parts), **dict(zip(names, planted, strict=True)))
    ranking = tcore.rank_columns(frame, "y")
    assert set(ranking["column"][:5]) == set(names)
    assert ranking["significant"][:5].all()
    assert (ranking["spearman"][:5].abs() < 0.15).all()
    assert ranking["missed"][:5].any()


@pytest.mark.slow
def test_false_discovery_rate():
    true, false = np.zeros((2, 60))
    for seed in range(60):
        frame = create_noise(300, 1005, seed)
        frame["y"] = np.cos(2 * frame.iloc[:, :5]).sum(axis=1)
        ranking = tcore.rank_columns(frame, "y", workers=1)
        is_planted = ranking["column"][ranking["significant"]].isin(frame.columns[:5])
        true[seed], false[seed] = is_planted.sum(), (~is_planted).sum()
    false_fractions = false / np.maximum(true + false, 1)
    assert true.mean() > 2.5
    assert false_fractions.mean() < 0.05 + 2 * false_fractions.std() / np.sqrt(len(false_fractions))


def test_null_pvalues_and_negative_scores():
    ranking = tcore.rank_columns(create_noise(200, 1001), "c0")
    assert not ranking["significant"].any()
    assert 0.03 < (ranking["pvalue"] < 0.05).mean() < 0.07
    assert ranking["tc"].min() < 0


def test_excluded_columns_are_not_counted_as_tests():
    frame = create_noise(100, 6)
    padded = frame.assign(row=range(100), **{f"constant{k}": k for k in range(50)})
    pd.testing.assert_frame_equal(tcore.rank_columns(padded, "c0"), tcore.rank_columns(frame, "c0"))


def test_wide_table_resolves_adjusted_pvalue():
    frame = create_noise(60, 1500)
    frame["y"] = np.where(frame["c0"] > 0, "high", "low")
    frame["c0"] += np.random.default_rng(1).normal(0, 0.5, 60)
    best = tcore.rank_columns(frame, "y").iloc[0]
    assert (best["column"], best["method"]) == ("c0", "permutation")
    assert best["pvalue_adjusted"] < 0.01


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("target", ["Body Mass (g)", "Island", "Date Egg"])
def test_row_and_column_order_invariance(penguins, seed, target):
    frame = penguins.frame[::4]
    shuffled = frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    first, second = (tcore.rank_columns(table, target) for table in (frame, shuffled))
    pd.testing.assert_frame_equal(first, second, rtol=1e-9, atol=1e-12)
    assert first.attrs == second.attrs


@given(st.floats(1e-9, 1e9), st.floats(-100, 100))
def test_affine_invariance(scale, origin):
    frame = create_noise(80, 4)
    first, second = (tcore.rank_columns(table, "c0") for table in (frame, (frame + origin) * scale))
    pd.testing.assert_frame_equal(first, second, atol=1e-8)


def test_sorted_tied_noise_is_not_significant():
    frame = create_noise(400, 21).round().sort_values("c0")
    assert not tcore.rank_columns(frame, "c0")["significant"].any()


@pytest.mark.parametrize(
    "dtype", ["int16", "float32", "Int64", "Float64", "int64[pyarrow]", object]
)
def test_dtype_invariance_and_input_unchanged(dtype):
    frame = (10 * create_noise(90, 4)).round()
    typed = frame.astype(int).astype(dtype)
    pd.testing.assert_frame_equal(tcore.rank_columns(typed, "c0"), tcore.rank_columns(frame, "c0"))
    pd.testing.assert_frame_equal(typed, frame.astype(int).astype(dtype))


def test_infinite_values_count_as_missing():
    frame = create_noise(100, 3)
    frame.iloc[:4, 0], frame.iloc[2:9, 1] = np.inf, -np.inf
    ranking = tcore.rank_columns(frame, "c0")
    assert dict(zip(ranking["column"], ranking["n"], strict=True)) == {"c1": 91, "c2": 96}
    assert "Left out 4 of 100 rows" in ranking.attrs["notes"][0]
    assert "1 column has fewer than 96 rows" in ranking.attrs["notes"][1]


def test_function_of_class_scores_one():
    frame = pd.DataFrame({"shop": [*"abcd"] * 15, "price": [1.5, 1.5, 2.0, 7.25] * 15})
    ranking = tcore.rank_columns(frame, "price")
    assert ranking["tc"].tolist() == [1]
    assert format_table(ranking)["p"].tolist() == ["< 1e-12"]


def test_rounding_constant_is_excluded():
    net = np.random.default_rng(0).uniform(1, 90, 200)
    frame = create_noise(200, 1).assign(fee=(net + 0.3) - net)
    assert tcore.rank_columns(frame, "c0").attrs["set_aside"] == {"fee": "It is constant."}


@pytest.mark.parametrize(
    ("column", "expected_type"),
    [
        (pd.period_range("2015-01", periods=96, freq="M"), "date"),
        (pd.date_range("9990-01-31", periods=96, freq="ME", unit="s"), "date"),
        (pd.date_range("2020", periods=96, freq="min").time, "number"),
        ((np.arange(96) / 7).round(2).astype(str), "number"),
    ],
    ids=["period", "far date", "clock time", "numeric text"],
)
def test_ordered_values_are_ranked_as_numbers(column, expected_type):
    frame = create_noise(96, 2).assign(x=column)
    frame["c0"] = np.arange(96) + 5 * frame["c0"]
    best = tcore.rank_columns(frame, "c0").iloc[0]
    assert (best["column"], best["type"], best["direction"]) == ("x", expected_type, "increasing")


def test_multiindex_columns():
    labels = [("in", "a"), ("in", "b"), ("out", "c")]
    flat = create_noise(40, 3)
    frame = flat.set_axis(pd.MultiIndex.from_tuples(labels), axis=1)
    ranking = tcore.rank_columns(frame, labels[2], keep=labels[0])
    assert set(ranking["column"]) == set(labels[:2])
    np.testing.assert_array_equal(ranking["tc"], tcore.rank_columns(flat, "c2")["tc"])
    np.testing.assert_array_equal(tcore.all_pairs(frame), tcore.all_pairs(flat))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas], ids=["polars", "arrow"])
def test_polars_and_arrow_tables(convert):
    frame = create_noise(80, 3).assign(kind=[*"ab"] * 40)
    expected = tcore.rank_columns(frame, "c0")
    pd.testing.assert_frame_equal(tcore.rank_columns(convert(frame), "c0"), expected)
    pd.testing.assert_frame_equal(tcore.all_pairs(convert(frame)), tcore.all_pairs(frame))


@pytest.mark.parametrize(
    "convert",
    [np.asarray, list, pl.Series, pd.Series.to_frame, pd.Series.sort_values],
    ids=["array", "list", "polars", "frame", "reordered"],
)
def test_target_as_values(convert):
    frame = create_noise(80, 3)
    frame["c0"] += frame["c1"] ** 2
    predictors = frame.drop(columns="c0")
    ranking = tcore.rank_columns(predictors, convert(frame["c0"]))
    pd.testing.assert_frame_equal(ranking, tcore.rank_columns(frame, "c0"))
    assert list(predictors) == ["c1", "c2"]


def test_target_series_named_like_a_column():
    frame = create_noise(80, 3)
    assert set(tcore.rank_columns(frame, frame["c0"])["column"]) == {"c1", "c2"}
    assert tcore.rank_columns(frame, frame["c0"] ** 2)["column"][0] == "c0"


def test_target_of_wrong_length_raises():
    with pytest.raises(tcore.InputError, match=r"each of the 30 rows, not of shape \(29,\)"):
        tcore.rank_columns(create_noise(30, 3), np.arange(29))


def test_faint_lines_are_found_about_as_often_as_by_pearson():
    frame = create_noise(300, 1001)
    frame.iloc[:, 1:] += 0.18 * frame[["c0"]].to_numpy()
    ranking = tcore.rank_columns(frame, "c0")
    pearson_pvalues = stats.pearsonr(frame.iloc[:, 1:], frame[["c0"]], axis=0).pvalue
    assert np.mean(ranking["pvalue"] < 0.05) > np.mean(pearson_pvalues < 0.05) - 0.15
    assert np.mean(ranking["pvalue"] < 0.05) > np.mean(ranking["pvalue_tc"] < 0.05) + 0.3


def test_sparse_noise_does_not_outrank_a_complete_driver():
    win_count = 0
    for seed in range(20):
        frame = create_noise(2000, 22, seed)
        frame["c0"] += 0.35 * frame["c1"]
        frame.iloc[:, 2:] = frame.iloc[:, 2:].where(create_noise(2000, 20, seed + 99).values > 2.05)
        win_count += tcore.rank_columns(frame, "c0")["column"][0] == "c1"
    assert win_count == 20


def test_strong_sparse_column_outranks_a_weak_complete_one():
    frame = create_noise(2000, 3)
    frame["c0"] += 0.3 * frame["c1"]
    frame["c2"] = (frame["c0"] + 0.1 * frame["c2"])[:60]
    assert tcore.rank_columns(frame, "c0")["column"].tolist() == ["c2", "c1"]


def test_summary_names_the_leader_by_r2():
    frame = create_noise(2000, 2).assign(flag=np.arange(2000) < 40)
    frame["c0"] = 300 * frame["flag"] + frame["c1"] + 0.3 * frame["c0"]
    ranking = tcore.rank_columns(frame, "c0", keep=["flag"]).set_index("column")
    assert ranking.index[0] == "c1"
    assert ranking.loc["flag", "r2"] > 0.999
    assert "But flag explains more of its variance" in summarize(frame, "c0")


@pytest.mark.parametrize("name", ["shop", "shop_code"])
def test_integer_code_scores_as_its_text(name):
    rng = np.random.default_rng(0)
    codes = rng.integers(200, size=2000)
    frame = pd.DataFrame({name: 100 + codes, "y": 2 * rng.normal(size=200)[codes]})
    frame["y"] += rng.normal(size=2000)
    as_integers = tcore.rank_columns(frame, "y")
    as_text = tcore.rank_columns(frame.assign(**{name: [f"S{code}" for code in codes]}), "y")
    assert as_integers["type"][0] == "category"
    assert as_integers["tc"][0] == pytest.approx(as_text["tc"][0])
    assert any("codes of unordered classes" in note for note in as_integers.attrs["notes"])


@pytest.mark.parametrize("effect", [np.zeros_like, np.sqrt, lambda x: 3 * np.sin(x / 5)])
def test_integer_quantity_stays_numeric(effect):
    frame = create_noise(2000, 1).assign(visits=np.random.default_rng(1).integers(100, size=2000))
    frame["c0"] += effect(frame["visits"])
    assert tcore.rank_columns(frame, "c0")["type"][0] == "number"


def test_integer_target_is_ambiguous_until_declared():
    frame = create_noise(300, 2)
    frame["y"] = np.array([0, 2, 1])[np.digitize(frame["c0"] + 0.2 * frame["c1"], [-0.5, 0.5])]
    assert "categorical=['y']" in tcore.rank_columns(frame, "y").attrs["notes"][0]
    declared = tcore.rank_columns(frame, "y", categorical=["y"])
    as_text = tcore.rank_columns(frame.assign(y=frame["y"].map("class {}".format)), "y")
    pd.testing.assert_frame_equal(declared, as_text)
    assert not any("categorical=" in note for note in declared.attrs["notes"])


def test_ordered_categorical_keeps_its_order():
    frame = create_noise(300, 2)
    frame["size"] = pd.qcut(frame["c0"] + frame["c1"], 3, labels=["small", "medium", "large"])
    row = tcore.rank_columns(frame, "c0", columns=["size"]).iloc[0]
    assert (row["type"], row["direction"]) == ("category", "increasing")
    expected = tcore.rank_columns(frame.assign(size=frame["size"].cat.codes), "size")
    pd.testing.assert_frame_equal(tcore.rank_columns(frame, "size"), expected)


def test_informative_missing_values_are_reported():
    frame = create_noise(600, 5)
    frame["c1"] = frame["c1"].mask(frame["c0"] + frame["c4"] > 1)
    frame["c2"] = frame["c2"].mask(frame["c3"] > 1)
    frame["ticked"] = pd.Series("yes", frame.index).where(frame["c0"] - frame["c4"] > 1)
    ranking = tcore.rank_columns(frame, "c0")
    reported = ranking.attrs["informative_missing"]
    assert reported.keys() == {"c1", "ticked"}
    expected = tcore.trace_correlation(frame["c0"], frame["c1"].isna(), standardize=True)
    assert reported["c1"]["tc"] == pytest.approx(expected.statistic)
    assert reported["c1"]["missing_count"] == frame["c1"].isna().sum()
    assert any(note.startswith("Whether c1 is missing") for note in ranking.attrs["notes"])
    assert "itself predicts c0" in summarize(frame, "c0")


def test_randomly_missing_values_are_not_reported():
    frame = create_noise(400, 300)
    frame.iloc[:, 1:] = frame.iloc[:, 1:].mask(create_noise(400, 299, seed=1).values > 1)
    assert tcore.rank_columns(frame, "c0").attrs["informative_missing"] == {}


def test_near_copies_are_marked():
    frame = create_noise(600, 5)
    frame["plan"] = np.array([*"abc"])[np.digitize(frame["c3"], [-0.5, 0.5])]
    frame["y"] = frame["c0"] + frame["c1"] + 2 * (frame["plan"] == "b") + frame.pop("c2")
    frame["noisy"] = np.exp(frame["c0"] + 0.15 * frame["c4"]).mask(frame["c4"] > 1)
    frame["related"] = frame["c1"] + frame.pop("c4")
    frame["tier"] = frame["plan"].map({"a": 3, "b": 1, "c": 2})
    ranking = tcore.rank_columns(frame, "y").dropna(subset="near_copy_of")
    pairs = {frozenset(pair) for pair in ranking[["column", "near_copy_of"]].to_numpy()}
    assert pairs == {frozenset({"c0", "noisy"}), frozenset({"plan", "tier"})}
    assert "tier nearly repeats plan (2 such columns in all)." in summarize(frame, "y")


def test_integer_column_labels():
    frame = create_noise(50, 3).set_axis([0, 1, 2], axis=1)
    assert sorted(tcore.rank_columns(frame, 0)["column"]) == [1, 2]
    assert tcore.rank_columns(frame, 0, columns=[2])["column"].tolist() == [2]


def test_result_is_independent_of_workers():
    def map_pickled(function, items):
        return map(pickle.loads(pickle.dumps(function)), items)

    frame = create_noise(40, 1300).round(1)
    rankings = list(iterate_rankings(prepare_candidates(frame, "c0"), OPTIONS))
    counts = [ranking.completed for ranking in rankings]
    assert len(set(counts)) > 2
    assert counts == sorted(counts)
    assert counts.index(1299) == len(counts) - 1
    expected = rankings[-1].table
    for workers in (1, map_pickled):
        pd.testing.assert_frame_equal(tcore.rank_columns(frame, "c0", workers=workers), expected)


def test_summary_names_best_and_missed_columns():
    frame = create_noise(300, 4)
    assert "No column tells" in summarize(frame, "c0")
    frame["c0"] = frame["c2"] ** 2 + 0.1 * frame["c0"]
    sentence = summarize(frame, "c0", str.upper)
    assert sentence.startswith("C0 depends most on C2")
    assert sentence.endswith("miss much of its link to C2.")


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        ([1, 2, 3], {}, "frame must be a pandas, polars or Arrow table.*not list"),
        (create_noise(30, 3), {"categorical": ["c9"]}, "no column 'c9'"),
        (create_noise(30, 3), {"groups": "c9"}, "no column 'c9'"),
        (create_noise(30, 3), {"covariates": ["c0"]}, "must not include the target"),
        (create_noise(30, 3), {"covariates": ["c1", "c2"]}, "no column to rank"),
        (create_noise(30, 3).assign(c1=1), {"covariates": "c1"}, "covariate c1 is constant"),
        (create_noise(30, 3).add_suffix("x"), {}, "no column 'c0': did you mean 'c0x'"),
        (create_noise(30, 3), {"columns": ["c9"]}, "no column 'c9'"),
        (create_noise(30, 3), {"keep": ["c9"]}, "no column 'c9'"),
        (create_noise(30, 3).set_axis(["c0", "a", "a"], axis=1), {}, "Two columns are named 'a'"),
        (create_noise(30, 1), {}, "no column to rank"),
        (create_noise(3, 3), {}, "At least 4 usable rows.*has 3 out of 3"),
        (create_noise(0, 3), {}, "has 0 out of 0"),
        (create_noise(30, 3).assign(c0=np.nan), {}, "has 0 out of 30"),
        (create_noise(30, 3).assign(c0=2), {}, "column c0 is constant"),
        (
            create_noise(30, 3).assign(c0=[f"N{k}" for k in range(30)]),
            {},
            "Nearly every row has its own c0",
        ),
        (create_noise(30, 3), {"slices": 1}, "slices must be"),
        (create_noise(30, 3), {"kernel": "cubic"}, "kernel must be"),
        (create_noise(30, 3), {"rng": -1}, "rng must be"),
    ],
)
def test_invalid_input_raises_input_error(frame, options, message):
    with pytest.raises(tcore.InputError, match=message):
        tcore.rank_columns(frame, "c0", **options)


@pytest.mark.parametrize("column_count", [1, 51])
def test_all_pairs_column_count_limits(column_count):
    with pytest.raises(tcore.InputError, match=f"from 2 to 50 columns, not {column_count}"):
        tcore.all_pairs(create_noise(10, column_count))


def test_all_pairs_subsample_is_order_invariant():
    frame = create_noise(500, 4).round(1).mask(create_noise(500, 4, seed=1) > 1.5)
    first, second = (tcore.all_pairs(table, max_rows=100) for table in (frame, frame[::-1]))
    pd.testing.assert_frame_equal(first, second)
    assert first.attrs["notes"] == ("Used 100 of the 500 rows, drawn at random.",)
