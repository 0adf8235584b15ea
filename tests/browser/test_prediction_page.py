import pytest

pytestmark = pytest.mark.slow


def test_both_examples_explain_normalized_tc_and_highlight(click_to):
    tab = click_to("Prediction")

    for example in ("Digits", "Regression"):
        text = tab.click(example, within="view").get_text()
        assert "in units of its spread under independence" in text
        assert "The red ring marks the setting" in text
