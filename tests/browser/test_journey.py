"""A first session: one upload, taken through the main pages."""

import pandas as pd

import tcore
from tcore.utils import ASSETS_DIRECTORY

OZONE_PATH = ASSETS_DIRECTORY / "data" / "ozone.csv"


def test_upload_is_analyzed_on_every_main_page(click_to):
    ozone = pd.read_csv(OZONE_PATH)
    target, time = ozone["upo3"], ozone["day"]
    tab = click_to("Data").upload(OZONE_PATH)
    assert "330 rows" in tab.get_text()

    tab.go_to("Trace correlation").select("kernel", "Gaussian").move_slider("slices")
    assert "ordered in time by day" in tab.get_text()
    predictor = tcore.rank_columns(ozone, "upo3")["column"][0]
    options = {"slices": 24, "kernel": "gaussian", "standardize": True, "time": time}
    trace = tcore.trace_correlation(target, ozone[predictor], **options)
    assert f"{trace.statistic:.3f}" in tab.get_text()

    assert f"{trace.normalized:.2f}" in tab.go_to("Null density").get_text()
    assert "80% power" in tab.go_to("Power").get_text()

    tab.go_to("ACE").move_slider("kappa", "End")
    ace = tcore.maximal_correlation(ozone.drop(columns="upo3"), target, kappa=1, time=time)
    assert f"{ace.correlation:.3f}" in tab.get_text()

    assert "Using ozone.csv" in tab.go_to("Start").go_to("ACE").page.inner_text("body")
    assert tab.get_alerts() == []
