import pytest

pytestmark = pytest.mark.slow


def test_compare_link_does_not_inherit_lesson_settings(new_tab):
    expected_text = new_tab().open().click("Compare the measures").get_text()
    tab = new_tab().open().click("Take the class").click("Next →").click("Slice a parabola →")

    tab.go_to("Start").click("Compare the measures")

    assert tab.get_text() == expected_text


def test_start_promises_published_values_only_for_tables(tab):
    assert "Tables recomputed beside the published values, and figures redrawn." in (
        tab.open().get_text()
    )
