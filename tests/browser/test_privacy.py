"""Uploads stay private to their session, and column names are displayed literally."""

import numpy as np
import pandas as pd

NAMES = ["cost ($) vs price ($)", "<b>x</b>", "![a](b)", "=1+1", ":red[x] **y** http://a.invalid/b"]


def test_sessions_do_not_share_uploads(new_tab, tmp_path):
    tabs = {"alpha": new_tab(), "omega": new_tab()}
    for seed, (name, tab) in enumerate(tabs.items()):
        values = np.random.default_rng(seed).normal(size=(50, 2))
        pd.DataFrame(values, columns=[f"{name}_a", f"{name}_b"]).to_csv(
            tmp_path / "data.csv", index=False
        )
        tab.open("trace").upload(tmp_path / "data.csv").select("target", f"{name}_b")
    texts = {name: tab.go_to("ACE").page.inner_text("body") for name, tab in tabs.items()}
    assert "alpha_b" in texts["alpha"]
    assert "omega" not in texts["alpha"]
    assert "alpha" not in texts["omega"]
    assert tabs["alpha"].page.url.endswith("/ace?source=upload")
    third_text = new_tab().open("ace?source=upload").page.inner_text("body")
    assert "No file is loaded" in third_text


def test_column_names_are_displayed_literally(tab, tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 1)) + rng.normal(size=(200, len(NAMES)))
    pd.DataFrame(values, columns=NAMES).to_csv(tmp_path / "names.csv", index=False)
    tab.open("ace").upload(tmp_path / "names.csv")
    titles = tab.page.locator('.infolayer [class^="g-x"] text').all_text_contents()
    assert sorted(titles) == sorted(NAMES)
    main = tab.page.get_by_test_id("stMain")
    for title, target in zip(["Trace", "Null", "Power", "ACE", "Trace"], NAMES, strict=True):
        tab.go_to(title).select("target", target)
        assert target in tab.get_widget("lead").inner_text()
        assert main.locator("img, .katex, b, [href*='a.invalid']").count() == 0
