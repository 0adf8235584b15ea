"""ACE: the transformations that maximize the correlation of a target with its predictors."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from tcore.ace import DEFAULT_KAPPA, AceResult
from tcore.plotting import ace as plotting
from tcore.ui import charts, metrics, settings, snippets, state, text, widgets
from tcore.ui.data_source import DataSelection
from tcore.ui.metrics import Metric
from tcore.ui.navigation import begin_page
from tcore.ui.sidebar import MAX_PREDICTORS, DataRequirements, render_sidebar
from tcore.ui.views import ace, ace_controls
from tcore.ui.views.ace import ALGORITHM_NAMES, AceSetup, FitSummary
from tcore.ui.views.trace import LEVEL
from tcore.utils import InputError, format_pvalue

begin_page("ACE: maximal correlation")

KAPPA_DISABLED_REASONS = {
    "free": "free ACE lets g take any shape",
    "alternating": "these algorithms only keep g from falling",
    "avas": "AVAS chooses g to make the spread of the residuals constant",
}
# With fewer cells than this, the bands take less time than a second drawing would.
MIN_PREVIEW_CELLS = 20_000


def describe_result(source: DataSelection, result: AceResult, summary: FitSummary) -> str:
    target, predictors = source.target_label, source.predictors_label
    if summary.pvalue > LEVEL:
        return (
            f"No transformation of {predictors} follows {target} better than chance would allow, "
            "so the curves below may be fitted to noise."
        )
    if summary.cv_accuracy is not None:
        return (
            f"From {predictors}, the class of {target} is predicted correctly for "
            f"{summary.cv_accuracy:.0%} of new rows."
        )
    # Only a g with no flat stretch can be inverted.
    subject = target if result.kappa else f"some transformation of {target}"
    return (
        f"Once both are transformed, {target} correlates {summary.cv_correlation:.2f} with "
        f"{predictors} on new rows. At 1, {subject} would be a function of {predictors}."
    )


def render_metrics(result: AceResult, summary: FitSummary) -> None:
    scope = "" if summary.cv_accuracy is None else " It covers every class, not only those of g."
    metrics.render_metrics(
        Metric(
            "Correlation on held-out rows",
            f"{summary.cv_correlation:.3f}",
            f"Cross-validated on {summary.cv_rows:,} rows",
            f"This says {result.direction}. Each row is scored by a fit that never saw it.{scope}",
        ),
        Metric(
            "Correlation in the sample",
            f"{result.correlation:.3f}",
            "Proved to be the maximum" if result.certified else "The best found",
            "What the fit maximizes. It is optimistic: even pure noise scores well above 0.",
        ),
        Metric(
            "p-value",
            format_pvalue(summary.pvalue),
            "From up to 999 permutations",
            "The chance of so good a fit if the target were independent of the predictors.",
        ),
    )


def needs_curves_preview(setup: AceSetup, result: AceResult) -> bool:
    """Return whether the bands would delay the curves and the summary, and so should follow."""
    is_slow = result.n * len(result.predictors) >= MIN_PREVIEW_CELLS or bool(setup.constraints)
    return is_slow and "has_bands" not in state.get_session().transient_values


def render_curves(setup: AceSetup, *, is_preview: bool) -> None:
    chart, forms = ace.get_curves_view(setup, not is_preview)
    if is_preview:
        charts.render_chart(chart, note="Computing the bands…")
        return
    state.get_session().transient_values["has_bands"] = True
    charts.render_chart(
        chart,
        note="The f add up to the fit of g, most important first. Shading is a 95% band, dots are "
        "partial residuals, and dotted lines cross gaps.",
    )
    if forms:
        text.render_caption(forms)


def render_missed_interaction(setup: AceSetup) -> None:
    if not ace_controls.can_add_interaction(setup):
        return
    if (missed := ace.find_missed_interaction(setup)) is None:
        return
    pair, trace_correlation = missed
    with st.container(horizontal=True, vertical_alignment="center"):
        message = (
            f"This fit misses how {pair[0]} and {pair[1]} act together. Trace correlation, which "
            f"does not assume a sum, is {trace_correlation:.2f} for that pair."
        )
        st.info(text.format_sentence(message))
        add_pair = partial(ace_controls.add_interaction, setup, pair)
        st.button("Add their interaction", on_click=state.register_callback("add pair", add_pair))


def render_fit(source: DataSelection, result: AceResult) -> None:
    with st.grid(2, min_column_width=340, gap="medium"):
        charts.render_chart(plotting.build_fit_chart(result, source.target_label))
        try:
            charts.render_chart(plotting.build_predictions_chart(result, source.target_label))
        except InputError as error:
            st.info(text.escape_markdown(str(error)))


def render_what_if(source: DataSelection, result: AceResult) -> str:
    """Show the what-if panel, and return the Python for its prediction."""
    row = ace_controls.render_what_if_controls(source, result)
    try:
        sentence = (
            f"The prediction for {source.target_label} is {format_value(result.predict(row))}."
        )
    except InputError as error:
        st.info(text.escape_markdown(str(error)))
        return ""
    if result.cv_accuracy is None:
        low, high = map(format_value, result.predict_interval(row))
        sentence += f" 90% of such rows lie from {low} to {high}."
    st.container(key="prediction").markdown(text.format_sentence(sentence))
    charts.render_chart(plotting.build_what_if_chart(result, row, source.target_label))
    return ace_controls.format_what_if_snippet(row, result)


def format_value(values: np.ndarray) -> str:
    """Format the only element of `values`: a number, a date or a label."""
    if values.dtype.kind == "f":
        return f"{values[0]:,.0f}" if 1e3 <= abs(values[0]) < 1e15 else f"{values[0]:.4g}"
    return (
        f"{pd.Timestamp(values[0]):%Y-%m-%d %H:%M}" if values.dtype.kind == "M" else str(values[0])
    )


source = render_sidebar(
    DataRequirements("ozone", predictors=MAX_PREDICTORS, whole_matrix=False, standardizes=False)
)
is_ordered = not source.target.is_categorical
choice = "free"
if is_ordered:
    with st.sidebar:
        choice = widgets.render_selectbox(
            "algorithm",
            "Algorithm",
            ALGORITHM_NAMES,
            "exact",
            help="The exact solver finds the best g for your κ. Free ACE drops the limit on g. The "
            "paper's are Domanovitz and Erez's approximations. AVAS evens out the residuals.",
        )
kappa = settings.render_kappa_slider(
    KAPPA_DISABLED_REASONS.get(choice)
    if is_ordered
    else f"the classes of {source.target_label} have no order"
)
base = AceSetup(source, DEFAULT_KAPPA, "exact", settings.render_seed_slider())
base = ace_controls.render_term_controls(base)
setup = base.select_algorithm(choice, kappa)
result = ace.compute_ace_result(setup)

summary_container = metrics.create_summary_container()
views = {
    "curves": "f and g",
    "importance": "Importance",
    "fit": "Fit and predictions",
    "what-if": "What if",
}
if is_ordered:
    views |= {"path": "κ path", "algorithms": "Algorithms"}
view_snippet, preview = "", None
view = widgets.render_view_tabs(views)
has_preview = view == "curves" and needs_curves_preview(setup, result)
if view == "curves":
    ace.get_curves_view.prefetch(setup, not has_preview)
ace.prefetch_summary(setup, with_interactions=ace_controls.can_add_interaction(setup))
match view:
    case "curves":
        placeholder = st.empty()
        preview = placeholder if has_preview else None
        with placeholder.container():
            render_curves(setup, is_preview=has_preview)
        view_snippet = "bands, forms = result.compute_bands(), result.suggest_forms()"
    case "importance":
        charts.render_chart(
            plotting.build_importances_chart(
                result.compute_importances(), source.data_source.get_label
            ),
            note="The other terms are refitted, so one that another can replace adds little.",
        )
        view_snippet = "print(result.compute_importances())"
    case "fit":
        render_fit(source, result)
    case "what-if":
        view_snippet = render_what_if(source, result)
    case "path":
        charts.render_chart(
            ace.get_path_chart(setup, choice),
            note="A steep fall on the left means that the correlation rests on a g with flat "
            "stretches, from which the target cannot be recovered.",
        )
    case "algorithms":
        charts.render_chart_row(*ace.get_algorithm_charts(base, kappa))
        text.render_caption(
            "The paper's algorithms leave g unsmoothed, so in a small sample they can lead by "
            "fitting noise. Pick one in the sidebar to see how it does on held-out rows."
        )

summary = ace.summarize_fit(setup)
with summary_container:
    text.render_summary(describe_result(source, result, summary))
    render_metrics(result, summary)
if preview is not None:
    with preview.container():
        render_curves(setup, is_preview=False)
with summary_container:
    render_missed_interaction(setup)
text.render_notes([*source.notes, *result.notes])
export = ("transformed.csv", partial(ace.export_transformed_columns, source, result))
snippet = snippets.join_lines(setup.snippet, view_snippet).rstrip()
charts.render_export_panel(snippet, {"Transformed columns (CSV)": export})
