def get_selected(app):
    return app.charts["selection"].data["column"].tolist()


def test_page_groups_redundant_columns(open_page):
    app = open_page("select", source="penguins", target="body_mass_g")
    assert get_selected(app)[:2] == ["species", "sex"]
    assert "columns carry what these" in app.page_text
    assert "**species** replaces\n- island" in app.page_text


def test_forced_columns_reach_link_and_snippet(open_page, open_link):
    app = open_page("select", source="penguins", target="body_mass_g")
    app.multiselect(key="include").set_value(["island"]).run()
    app.multiselect(key="exclude").set_value(["species"]).run()
    steps = app.charts["selection"].data
    assert get_selected(app)[0] == "island"
    assert "species" not in get_selected(app)
    assert open_link("select" + app.get_shared_query()).charts["selection"].data.equals(steps)
    namespace = {}
    exec(app.get_snippet(), namespace)
    assert namespace["result"].steps.equals(steps)


def test_unrelated_columns_select_nothing(open_page):
    app = open_page("select", source="independence")
    assert "No column tells more about y than chance would" in app.page_text
    assert not app.charts
