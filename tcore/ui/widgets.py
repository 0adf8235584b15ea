"""Widgets whose values are session parameters, and so survive page changes and appear in the URL.

`name` is the query parameter and the widget's key, so it must never change. `options` maps the
values in links to the labels on screen. `on_change` is called after the parameter has been set.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, cast

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tcore.ui import state

type Callback = Callable[[], None] | None


def render_slider[Number: (int, float)](
    name: str,
    label: str,
    default: Number,
    low: Number,
    high: Number,
    *,
    help: str,
    step: Number | None = None,
    disabled: bool = False,
    on_change: Callback = None,
) -> Number:
    value = state.get_number_parameter(name, default, low, high, label=None if disabled else label)
    binding = _bind_parameter(name, value, on_change)
    _get_container(name).slider(
        label, low, high, value, step, format="%g", help=help, disabled=disabled, **binding
    )
    return value


def render_select_slider[Number: (int, float)](
    name: str,
    label: str,
    default: Number,
    stops: Sequence[Number],
    *,
    help: str,
    low: Number | None = None,
    disabled: bool = False,
    on_change: Callback = None,
) -> Number:
    """Show a slider over `stops`. A link may give any value from `low`, or the first stop, on."""
    low = stops[0] if low is None else low
    value = state.get_number_parameter(
        name, default, low, stops[-1], label=None if disabled else label
    )
    options: set[float] = {*stops, value}
    if stops[0] <= default <= stops[-1]:
        options.add(default)
    _get_container(name).select_slider(
        label,
        sorted(options),
        value,
        format_func=lambda stop: f"{stop:,}",
        help=help,
        disabled=disabled,
        **_bind_parameter(name, value, on_change),
    )
    return value


def render_selectbox(
    name: str,
    label: str,
    options: Mapping[str, str],
    default: str,
    *,
    help: str,
    disabled: bool = False,
    on_change: Callback = None,
) -> str:
    value = state.get_option_parameter(name, options, default)
    # The browser keeps showing an option's previous label until the value is set again.
    if st.session_state.get(f"{name} label") != options[value]:
        st.session_state[name], st.session_state[f"{name} label"] = value, options[value]
    _get_container(name).selectbox(
        label,
        list(options),
        list(options).index(value),
        format_func=options.__getitem__,
        help=help,
        disabled=disabled,
        **_bind_parameter(name, value, on_change),
    )
    return value


def render_radio(
    name: str,
    label: str,
    options: Mapping[str, str],
    default: str,
    *,
    help: str,
    on_change: Callback = None,
) -> str:
    """Show a radio group. Its labels are read as Markdown."""
    value = state.get_option_parameter(name, options, default)
    index, binding = list(options).index(value), _bind_parameter(name, value, on_change)
    _get_container(name).radio(
        label, list(options), index, options.__getitem__, help=help, **binding
    )
    return value


def render_multiselect(
    name: str,
    label: str,
    options: Mapping[str, str],
    default: Sequence[str],
    *,
    help: str,
    max_count: int | None = None,
    disabled: bool = False,
    on_change: Callback = None,
) -> list[str]:
    """Show a multiselect, and return its values, or `default` while it is empty."""
    values = state.get_list_parameter(name, options, default, max_count or len(options))
    # Refilling an emptied widget would make it impossible to replace its last value.
    is_emptied = st.session_state.get(name) == [] and not state.has_parameter(name)
    displayed_values = [] if is_emptied else values
    default_labels = ", ".join(options[value] for value in values)
    _get_container(name).multiselect(
        label,
        list(options),
        displayed_values,
        format_func=options.__getitem__,
        max_selections=max_count,
        placeholder=f"For now: {default_labels}" if default else "None",
        select_all=False,
        help=help,
        disabled=disabled,
        **_bind_parameter(name, displayed_values, on_change),
    )
    return values


def render_toggle(
    name: str,
    label: str,
    default: bool,
    *,
    help: str,
    disabled: bool = False,
    on_change: Callback = None,
) -> bool:
    value = state.get_bool_parameter(name, default)
    binding = _bind_parameter(name, value, on_change)
    _get_container(name).toggle(label, value, help=help, disabled=disabled, **binding)
    return value


def render_text_input(
    name: str, label: str, default: str, *, help: str, on_change: Callback = None
) -> str:
    """Show a text box, and return its unvalidated text, or `default` if it is empty."""
    value = state.get_text_parameter(name, default)
    _get_container(name).text_input(
        label, value, help=help, **_bind_parameter(name, value, on_change)
    )
    return value


def render_segmented_control(
    name: str, label: str, options: Mapping[str, str], default: str, *, help: str | None = None
) -> str:
    """Show a row of buttons with one selected. Without `help`, the label is hidden."""
    value = state.get_option_parameter(name, options, default)
    _get_container(name).segmented_control(
        label,
        list(options),
        default=value,
        required=True,
        format_func=options.__getitem__,
        help=help,
        label_visibility="visible" if help else "collapsed",
        **_bind_parameter(name, value, None),
    )
    return value


def render_view_tabs(options: Mapping[str, str]) -> str:
    """Show the page's tabs, and return the open one, which is the only one to compute."""
    return render_segmented_control("view", "View", options, next(iter(options)))


def relocate_widgets(names: Iterable[str], container: DeltaGenerator) -> None:
    """For the rest of this run, draw the widgets of the parameters `names` in `container`."""
    _get_relocations().update(dict.fromkeys(names, container))


def _get_relocations() -> dict[str, DeltaGenerator]:
    return state.get_or_create("widget containers", dict)


def _get_container(name: str) -> DeltaGenerator:
    # The `st` module draws in the enclosing `with` block, and has the methods of a container.
    return _get_relocations().get(name, cast(DeltaGenerator, st))


def _bind_parameter(name: str, value: object, on_change: Callback) -> dict[str, Any]:
    """Set the widget's state to `value`, and return the keywords that store its changes."""
    if st.session_state.get(name, value) != value:
        st.session_state[name] = value
    return {"key": name, "on_change": _handle_change, "args": (name, on_change)}


def _handle_change(name: str, on_change: Callback) -> None:
    state.set_parameter(name, st.session_state[name])
    if on_change:
        on_change()
