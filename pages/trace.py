"""The trace correlation of one sample, and the slices and angles behind it."""

from tcore.ui import charts, metrics, text, widgets
from tcore.ui.navigation import begin_page
from tcore.ui.sidebar import DataRequirements, render_sidebar
from tcore.ui.views import trace_page
from tcore.ui.views.trace import TraceSetup, compute_trace_result

begin_page("Trace correlation")

VIEW_TITLES = {
    "slices": "Slices",
    "angles": "Angles",
    "settings": "H and kernel",
    "evidence": "Evidence",
}

source = render_sidebar(DataRequirements("ozone", example_predictors=("day",), covariates=True))
setup = TraceSetup.from_sidebar(source)
compute_trace_result(setup)  # An undefined result replaces the tabs with its message.
trace_page.prefetch_summary(setup)
summary = metrics.create_summary_container()
match widgets.render_view_tabs(VIEW_TITLES):
    case "slices":
        trace_page.render_slices_view(setup)
    case "angles":
        trace_page.render_angles_view(setup)
    case "settings":
        trace_page.render_settings_view(setup)
    case "evidence":
        trace_page.render_evidence_view(setup)

with summary:
    notes = trace_page.render_summary(setup)
text.render_notes([*source.notes, *notes])
charts.render_export_panel(trace_page.format_snippet(setup))
