import pytest

pytestmark = pytest.mark.slow


def test_every_table_fits_laptop_width(click_to):
    tab = click_to("Papers")

    for number in range(1, 5):
        table = tab.click(f"Table {number}", within="items-0").page.locator(".paper-table")
        assert table.evaluate("element => element.scrollWidth - element.clientWidth") == 0


def test_short_run_claims_no_agreement_and_next_table_is_stored(click_to):
    tab = click_to("Papers").click("Table 4", within="items-0").click("Recompute")

    assert "Computed now: seed 0, 1,000 replications" in tab.get_text()
    assert "too small to confirm agreement" in tab.get_text()
    assert tab.page.locator(".paper-table .agrees").count() == 0

    tab.click("Table 3", within="items-0")

    assert "66 of 72 cells agree" in tab.get_text()
    assert "Stored run" in tab.get_text()
    assert "run=live" not in tab.page.url


def test_live_table_can_be_stopped_and_replaced_by_stored_run(tab):
    tab.open("papers?percent=100").click("Table 3", within="items-0")

    tab.get_widget("recompute").get_by_role("button").first.click()
    tab.page.get_by_text("% done").wait_for()
    assert tab.get_text().count("Monte Carlo standard error") == 1
    stopped_text = tab.click("Stop").get_text()

    assert "% done" in stopped_text
    assert tab.wait_until_idle().get_text() == stopped_text
    assert "Stored run" in tab.click("Show the stored run").get_text()
