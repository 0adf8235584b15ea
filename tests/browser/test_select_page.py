def test_button_fits_selection_with_ace(click_to):
    tab = click_to("Select")
    assert "columns carry what these 9 tell" in tab.get_text()
    assert "Selected so far" not in tab.get_text()
    tab.click("Fit these columns with ACE")
    assert "/ace?" in tab.page.url
    assert "predictors=ibtp&predictors=day" in tab.page.url
    assert not tab.get_alerts()
