"""What the Power page computes, and the controls that choose it."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from tcore.core import Sample, get_default_slice_count
from tcore.measures import MEASURES, resolve_measures
from tcore.plotting.power import SETTING_LABELS
from tcore.trace import KERNELS
from tcore.ui import settings, widgets
from tcore.ui.data_source import Setup
from tcore.ui.views.studies import get_study_options
from tcore.ui.views.trace import TraceSetup

_METHODS = {
    "auto": "The default",
    "moments": "Calibrated, never permuting",
    "normal": "Paper's normal approximation",
}
_NO_SETTING = "none"


@dataclass(frozen=True)
class PowerPlan(Setup):
    """The settings along the axes (`varied`), and the tests to compare.

    If `scales_slices`, H is round(√n) at each n instead of the sidebar's value.
    """

    setup: TraceSetup
    varied: tuple[str, ...]
    measures: tuple[str, ...]
    kernels: tuple[str, ...]
    level: float
    method: str
    kappa: float | None
    scales_slices: bool

    @property
    def has_trace_test(self) -> bool:
        return any(MEASURES[name].has_moment_null for name in self.measures)

    @property
    def current_values(self) -> dict[str, float]:
        """The sidebar's value of each setting that can vary."""
        selection = self.source
        sizes = {"n": len(selection.frame), "slices": self.setup.slices or 0}
        return {**selection.data_source.parameters, **sizes}

    @property
    def formula_options(self) -> dict[str, Any]:
        """The keywords of `analytic_power`."""
        options = get_study_options(self.setup) | {"alpha": self.level, "method": self.method}
        return options | {"slices": None} if self.scales_slices else options

    @property
    def test_options(self) -> dict[str, Any]:
        """The keywords that `power_curve` and `find_sample_size` share."""
        return self.formula_options | ({} if self.kappa is None else {"kappa": self.kappa})


def get_setting_labels(setup: TraceSetup) -> dict[str, str]:
    """Return the axis title of each setting that can vary."""
    model = setup.source.data_source.model
    parameters = model.parameters if model else ()
    labels = {p.name: p.label for p in parameters if not isinstance(p.default, bool)}
    labels |= SETTING_LABELS
    if not setup.slices:
        del labels["slices"]
    return labels


def render_plan_controls(setup: TraceSetup) -> tuple[PowerPlan, int]:
    """Return the plan and the number of replications."""
    with st.container(horizontal=True, vertical_alignment="bottom", key="plan"):
        varied = _render_setting_selectboxes(setup)
        with st.container(width="stretch"):
            names = _render_measure_multiselect(setup)
        options = {option for name in names for option in MEASURES[name].option_names}
        with st.container(width="content"):
            help = "Draw trace correlation once with each kernel."
            uses_all_kernels = widgets.render_toggle(
                "kernels", "All kernels", False, help=help, disabled="kernel" not in options
            )
    kernels = tuple(KERNELS) if uses_all_kernels else (setup.kernel,)
    level = settings.render_level_slider()
    kappa = settings.render_kappa_slider() if "kappa" in options else None
    with settings.get_options_expander():
        method = widgets.render_selectbox(
            "test",
            "Trace correlation's test",
            _METHODS,
            "auto",
            help="The default is calibrated by three moments, and permutes where those fail.",
            disabled="method" not in options,
        )
        scales_slices = _render_slice_scaling_toggle(setup)
    plan = PowerPlan(
        setup.source, setup, varied, names, kernels, level, method, kappa, scales_slices
    )
    return plan, settings.render_replications_slider(_get_default_reps(setup), 5_000)


def _get_default_reps(setup: TraceSetup) -> int:
    """Subsamples of a pilot overlap, its windows and groups most of all, so fewer are enough."""
    if setup.source.data_source.model:
        return 500
    return 100 if setup.source.structure_options else 200


def _render_setting_selectboxes(setup: TraceSetup) -> tuple[str, ...]:
    model, labels = setup.source.data_source.model, get_setting_labels(setup)
    with st.container(width=190):
        help = "What changes along the curve. Everything else stays as in the sidebar."
        default = (model and model.signal_parameter) or "n"
        first = widgets.render_selectbox("vary", "Power against", labels, default, help=help)
    others = {name: label for name, label in labels.items() if name != first}
    if not others:
        return (first,)
    with st.container(width=190):
        help = "A second setting turns the curve into a heat map, with the line of 80% power."
        choices = {_NO_SETTING: "Nothing else"} | others
        second = widgets.render_selectbox("vary2", "And against", choices, _NO_SETTING, help=help)
    return (first,) if second == _NO_SETTING else (first, second)


def _render_measure_multiselect(setup: TraceSetup) -> tuple[str, ...]:
    sample = Sample.from_variables(setup.source.target, setup.source.predictors)
    titles = {m.name: m.title for m in resolve_measures(None) if m.check_input(sample) is None}
    default = [name for name in titles if MEASURES[name].has_moment_null]
    help = "The tests to compare. Those that cannot take these variables are not listed."
    return tuple(widgets.render_multiselect("measures", "Measures", titles, default, help=help))


def _render_slice_scaling_toggle(setup: TraceSetup) -> bool:
    """H can follow n only if it is round(√n) now, so that the curve passes through the sidebar."""
    model, n = setup.source.data_source.model, len(setup.source.frame)
    can_scale = setup.slices == get_default_slice_count(n) and not (model and model.default_slices)
    is_requested = widgets.render_toggle(
        "scale_slices",
        "H grows with n",
        True,
        help="Use H = round(√n) at each sample size, as the default test does. This needs the "
        "default H in the sidebar, and a model that has no H of its own.",
        disabled=not can_scale,
    )
    return can_scale and is_requested
