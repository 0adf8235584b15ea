"""The session's parameters, which are mirrored in the URL.

A parameter is a name with a list of strings, as in a query string. Streamlit's `bind` option is
not used: it writes display labels into links, and corrects invalid values without a message.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import isfinite
from typing import Any
from uuid import UUID, uuid4

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.scriptrunner import get_script_run_ctx

from tcore.ui.text import escape_markdown, render_warning

type Query = dict[str, list[str]]

SESSION_KEY = "session"
UPLOAD = "upload"

# The parameters that do not refer to a data source. All others may hold column names, so they are
# cleared when the source changes, and omitted from the URL while the source is an upload.
SETTING_PARAMETERS = frozenset(
    {"source", "view", "lesson", "n", "seed", "reps", "level"}
    | {"slices", "slicing", "kernel", "kernels", "kappa", "algorithm", "test"}
    | {"measure", "measures", "gallery", "keep", "scale_slices", "drawing"}
)
# Cleared on leaving a page.
_PAGE_PARAMETERS = ("view", "lesson")
_MAX_PARAMETER_COUNT = 60
_MAX_VALUE_COUNT = 50
_MAX_QUOTED_LENGTH = 30


@dataclass
class RunState:
    """The state of one execution of a page."""

    # The parameters that a link has just set, whose invalid values must be reported.
    linked_names: set[str] = field(default_factory=set)
    # Every parameter that the page has read, including defaults.
    view_parameters: Query = field(default_factory=dict)
    notice_container: DeltaGenerator | None = None
    values: dict[str, Any] = field(default_factory=dict)


@dataclass
class SessionState:
    """The state of one browser tab."""

    id: UUID = field(default_factory=uuid4)
    parameters: Query = field(default_factory=dict)
    page: str | None = None
    url_parameters: Query = field(default_factory=dict)
    has_widget_change: bool = False
    # For each page, the parameters with which the menu last opened it. The menu leaves a history
    # entry with no query, to which Back returns.
    entry_parameters: dict[str, Query] = field(default_factory=dict)
    last_lesson: list[str] = field(default_factory=list)
    # Cleared when the page or any parameter but the view tab changes.
    transient_values: dict[str, Any] = field(default_factory=dict)
    # Cleared when the upload changes.
    callbacks: dict[str, Callable[..., object]] = field(default_factory=dict)
    run: RunState = field(default_factory=RunState)


def get_session() -> SessionState:
    if SESSION_KEY not in st.session_state:
        st.session_state[SESSION_KEY] = SessionState()
    session: SessionState = st.session_state[SESSION_KEY]
    return session


def begin_run(page: str) -> None:
    """Load the parameters from the URL after a link or Back, and otherwise write them to it."""
    session, context = get_session(), get_script_run_ctx()
    names = list(st.query_params)[:_MAX_PARAMETER_COUNT]
    query = {name: st.query_params.get_all(name)[:_MAX_VALUE_COUNT] for name in names}
    session.run = RunState()
    # During rapid widget changes, the browser may still send a URL from an earlier run.
    if query and query != session.url_parameters and not session.has_widget_change:
        is_same_upload = _is_upload(query) and _is_upload(session.parameters)
        private = _get_source_parameters(session.parameters) if is_same_upload else {}
        session.parameters, session.run.linked_names = private | query, set(query)
        session.transient_values.clear()
    elif not query and context is not None and context.is_history_navigation:
        session.parameters = dict(session.entry_parameters.get(page, {}))
        session.transient_values.clear()
    elif page != session.page:
        clear_parameters(_PAGE_PARAMETERS)
        if page == "lessons":
            session.parameters["lesson"] = session.last_lesson
        session.entry_parameters[page] = dict(session.parameters)
    session.last_lesson = session.parameters.get("lesson") or session.last_lesson
    session.page, session.has_widget_change = page, False
    session.url_parameters = _omit_private_parameters(session.parameters)
    if session.url_parameters != query:
        st.query_params.from_dict(session.url_parameters)


def get_or_create[Value](name: str, factory: Callable[[], Value]) -> Value:
    """Return the value called `name`, calling `factory` at most once in each run."""
    values: dict[str, Value] = get_session().run.values
    if name not in values:
        values[name] = factory()
    return values[name]


def register_callback(key: str, callback: Callable[..., object]) -> Callable[..., None]:
    """Return a proxy for a widget's `callback` that refers to a table or to results.

    Streamlit keeps the callbacks of all past widgets, which would keep a removed upload in memory.
    """
    get_session().callbacks[key] = callback
    return partial(_call_registered_callback, key)


def _call_registered_callback(key: str, *arguments: object) -> None:
    if callback := get_session().callbacks.get(key):
        callback(*arguments)


def set_parameter(name: str, value: object) -> None:
    """Set a parameter. Call this from a widget's callback."""
    session = get_session()
    session.parameters[name] = _to_strings(value)
    session.has_widget_change = True
    if name != "view":
        session.transient_values.clear()


def set_source(name: str) -> None:
    """Change the data source, and clear the parameters that referred to the previous one."""
    clear_parameters(_get_source_parameters(get_session().parameters))
    set_parameter("source", name)


def clear_parameters(names: Iterable[str]) -> None:
    session = get_session()
    for name in names:
        session.parameters.pop(name, None)
    session.transient_values.clear()


def reset_parameters() -> None:
    """Clear every parameter, so that the page shows its example. An upload is kept."""
    session = get_session()
    clear_parameters(list(session.parameters))
    session.has_widget_change = True


def has_parameter(name: str) -> bool:
    return bool(_get_strings(name))


def set_notice_container(container: DeltaGenerator) -> None:
    get_session().run.notice_container = container


def get_notice_container() -> DeltaGenerator:
    """Return the container below the page's title, for messages about the input."""
    return get_session().run.notice_container or st.container()


def get_view_parameters() -> Query:
    """Return every parameter that the page has read, with defaults, for a permanent link."""
    return _omit_private_parameters(get_session().run.view_parameters)


def set_view_parameter(name: str, value: object) -> None:
    """Set the value that the permanent link holds, without changing the session's parameter."""
    get_session().run.view_parameters[name] = _to_strings(value)


def get_number_parameter[Number: (int, float)](
    name: str, default: Number, low: Number, high: Number, *, label: str | None = None
) -> Number:
    """Return a parameter as the type of `default`, clipped to [`low`, `high`].

    With a `label`, the page reports a value from another page that had to be clipped.
    """
    try:
        requested = float(_get_strings(name)[-1])
    except IndexError, ValueError:
        requested = float("nan")
    if not isfinite(requested):
        return _record_parameter(name, min(max(default, low), high), is_valid=False)
    value = type(default)(min(max(requested, low), high))
    if label and value != requested and name not in get_session().run.linked_names:
        message = f"{label} is {value:,} here instead of {requested:,.10g}, the limit on this page."
        get_notice_container().info(escape_markdown(message))
    return _record_parameter(name, value, is_valid=value == requested)


def get_option_parameter(name: str, options: Collection[str], default: str) -> str:
    strings = _get_strings(name)
    is_valid = bool(strings) and strings[-1] in options
    return _record_parameter(name, strings[-1] if is_valid else default, is_valid=is_valid)


def get_list_parameter(
    name: str, options: Collection[str], default: Sequence[str], max_count: int
) -> list[str]:
    strings = _get_strings(name)
    values = [value for value in dict.fromkeys(strings) if value in options][:max_count]
    return _record_parameter(name, values or list(default), is_valid=values == strings)


def get_bool_parameter(name: str, default: bool) -> bool:
    return get_option_parameter(name, ("true", "false"), str(default).lower()) == "true"


def get_text_parameter(name: str, default: str) -> str:
    """Return a parameter as it was typed. The caller validates it."""
    return _record_parameter(name, (_get_strings(name) or [""])[-1] or default, is_valid=True)


def _record_parameter[Value](name: str, value: Value, *, is_valid: bool) -> Value:
    """Add `value` to the view's parameters, and report it if it replaces a link's invalid value."""
    session = get_session()
    set_view_parameter(name, value)
    if not is_valid and name in session.run.linked_names:
        session.run.linked_names.remove(name)
        requested = ", ".join(_get_strings(name))
        if len(requested) > _MAX_QUOTED_LENGTH:
            requested = requested[:_MAX_QUOTED_LENGTH] + "…"
        session.parameters[name] = _to_strings(value)
        replacement = ", ".join(session.parameters[name]) or "none"
        with get_notice_container():
            render_warning(
                f"The link's {name} of “{requested}” cannot be used here, "
                f"so this shows {replacement}."
            )
    return value


def _get_strings(name: str) -> list[str]:
    return get_session().parameters.get(name, [])


def _to_strings(value: object) -> list[str]:
    if isinstance(value, list | tuple):
        return [str(item) for item in value]
    return [str(value).lower() if isinstance(value, bool) else str(value)]


def _is_upload(query: Query) -> bool:
    return query.get("source") == [UPLOAD]


def _get_source_parameters(query: Query) -> Query:
    return {name: values for name, values in query.items() if name not in SETTING_PARAMETERS}


def _omit_private_parameters(query: Query) -> Query:
    private = _get_source_parameters(query) if _is_upload(query) else {}
    return {name: values for name, values in query.items() if values and name not in private}
