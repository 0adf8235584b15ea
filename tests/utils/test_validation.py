import pytest

from tcore.utils import InputError, check_choice, check_integer, check_number


@pytest.mark.parametrize("value", [0, 2.5, float("nan"), float("inf"), "3", None])
def test_invalid_numbers_raise_input_error(value):
    with pytest.raises(InputError, match="reps must be an integer of at least 1"):
        check_integer("reps", value, 1)
    with pytest.raises(InputError, match="above 0 and below 1"):
        check_number("alpha", value, 0, 1, inclusive=False)


def test_check_number_huge_integer_raises_input_error():
    with pytest.raises(InputError, match="gamma must be"):
        check_number("gamma", 10**400, 0, 1e100)


def test_check_choice_suggests_closest():
    with pytest.raises(InputError, match="Did you mean 'gaussian'"):
        check_choice("kernel", "Gausian", ["linear", "gaussian"])
