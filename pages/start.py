"""One striking example, and where to go next."""

import streamlit as st

import tcore
from tcore.plotting.start_page import build_ozone_chart
from tcore.ui import charts, metrics, snippets, text
from tcore.ui.cache import cache_public_result
from tcore.ui.metrics import Metric
from tcore.ui.navigation import begin_page, get_page

begin_page("See how one thing depends on another")

# Label, caption and query, by page name. A query replaces the session's parameters, so that
# Compare opens on its own example and not on the settings of a lesson.
PAGE_LINKS = {
    "lessons": ("Take the class", "Short lessons, each with a prediction to make and test.", None),
    "compare": (
        "Compare the measures",
        "See which shapes each one finds, and which it misses.",
        {"view": "close"},
    ),
    "data": ("Bring a spreadsheet", "Then learn which columns matter, and in what shape.", None),
    "papers": (
        "Check the papers",
        "Tables recomputed beside the published values, and figures redrawn.",
        None,
    ),
}


@cache_public_result
def compute_ozone_correlations() -> tuple[float, float]:
    """Return Pearson's correlation and the trace correlation of ozone with the day."""
    ozone = tcore.load_dataset("ozone").frame
    trace_result = tcore.trace_correlation(ozone["upo3"], ozone["day"], standardize=True)
    return ozone["upo3"].corr(ozone["day"]), trace_result.statistic


text.render_summary(
    "Los Angeles ozone plainly follows the seasons. Pearson's correlation looks only for a "
    "straight line, and finds almost nothing. Trace correlation sees a pattern of any shape."
)
chart_column, metrics_column = st.columns([3, 1], gap="large", vertical_alignment="center")
with chart_column:
    charts.render_chart(build_ozone_chart(tcore.load_dataset("ozone").frame))
with metrics_column:
    pearson, trace_correlation = compute_ozone_correlations()
    metrics.render_metrics(
        Metric(
            "Pearson's correlation",
            f"{pearson:.2f}",
            "Next to no straight line",
            "How closely the days follow one straight line, from −1 to 1.",
        ),
        Metric(
            "Trace correlation",
            f"{trace_correlation:.2f}",
            "A clear pattern",
            "How far ozone is a function of the day: 0 if independent, 1 if exactly so.",
        ),
    )

with st.grid(len(PAGE_LINKS), border=True, key="next"):
    for name, (label, caption, query) in PAGE_LINKS.items():
        with st.container(gap="xxsmall"):
            st.page_link(get_page(name), label=f"**{label}** →", query_params=query)
            st.caption(caption)

charts.render_export_panel(
    snippets.join_lines(
        "import tcore",
        "",
        "ozone = tcore.load_dataset('ozone').frame",
        "result = tcore.trace_correlation(ozone['upo3'], ozone['day'], standardize=True)",
        "print(result)",
    )
)
