import numpy as np
import pandas as pd
import pytest

from tcore.resampling import detect_row_structure
from tcore.utils import InputError

N = 120
SUBJECTS, VISITS = np.divmod(np.arange(N), 6)
DATES = pd.date_range("2020-01-01", periods=N)
NOISE = np.random.default_rng(0).normal(size=(3, N))


def create_frame(**columns):
    return pd.DataFrame({"a": NOISE[0].cumsum(), "b": NOISE[1]} | columns)


@pytest.mark.parametrize(
    ("columns", "groups", "time"),
    [
        ({}, None, None),
        ({"when": DATES}, None, "when"),
        ({"month": DATES.to_period("D")}, None, "month"),
        ({"born": DATES[NOISE[2].argsort()], "seen": DATES}, None, "seen"),
        ({"PatientID": SUBJECTS, "Days": VISITS}, "PatientID", "Days"),
        ({"subject": SUBJECTS, "born": DATES[SUBJECTS]}, "subject", None),
        ({"code": 7 * SUBJECTS, "weight": NOISE[2][SUBJECTS]}, "code", None),
        ({"age": SUBJECTS, "age squared": SUBJECTS**2}, None, None),
        ({"family size": SUBJECTS}, None, None),
        ({"id": np.arange(N)}, None, None),
        ({"survival time": np.rint(300 * np.exp(NOISE[2]))}, None, None),
        ({"day": VISITS * 5 + SUBJECTS % 5}, None, None),
    ],
)
def test_detection_is_invariant_to_row_order(columns, groups, time):
    frame = create_frame(**columns)
    for rows in (frame, frame.sample(frac=1, random_state=0)):
        structure = detect_row_structure(rows)
        assert (structure.groups_column, structure.time_column) == (groups, time)
        assert not structure.has_duplicates


@pytest.mark.parametrize("indices", [np.r_[:N, :24], np.tile(np.arange(N), 3)])
def test_duplicate_rows_form_groups(indices):
    frame = create_frame().iloc[indices].assign(row=np.arange(len(indices)))
    structure = detect_row_structure(frame)
    assert structure.has_duplicates
    assert pd.factorize(structure.groups)[0].tolist() == indices.tolist()


def test_coincident_discrete_rows_are_not_duplicates():
    frame = pd.DataFrame(np.random.default_rng(0).integers(5, size=(500, 4)))
    assert detect_row_structure(frame).groups is None


def test_missing_groups_and_times_drop_no_rows():
    frame = create_frame(subject=SUBJECTS * 1.0, date=DATES)
    frame.loc[:2, ["subject", "date"]] = None
    structure = detect_row_structure(frame)
    assert structure.time.notna().all()
    assert structure.groups.nunique() == 20 + 3


def test_options_override_detection():
    frame = create_frame(subject=SUBJECTS, date=DATES, order=NOISE[2])
    structure = detect_row_structure(frame, groups=None, time="order")
    assert (structure.groups, structure.time_column) == (None, "order")
    assert detect_row_structure(frame, exclude=["date"]).time is None
    assert detect_row_structure(create_frame().set_index(DATES)).time.tolist() == DATES.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": "subjct"}, "did you mean 'subject'"),
        ({"groups": SUBJECTS}, "must be a column name"),
        ({"time": "subject"}, "holds labels"),
    ],
)
def test_input_validation(options, message):
    with pytest.raises(InputError, match=message):
        detect_row_structure(create_frame(subject=[f"s{i}" for i in SUBJECTS]), **options)
