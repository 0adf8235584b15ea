"""The top of the sidebar: a model with its parameters, a built-in data set, or an upload."""

from functools import partial

import streamlit as st

from tcore.data import DATASETS
from tcore.models import DISTRIBUTIONS, FUNCTIONS, MODELS, Model, Parameter, create_formula_model
from tcore.ui import settings, state, text, widgets
from tcore.ui.cache import cache_public_result
from tcore.ui.data_source import (
    DataSource,
    create_upload_source,
    load_dataset_source,
    simulate_model_source,
)
from tcore.ui.state import UPLOAD
from tcore.ui.upload import get_upload, render_reading_notice, render_uploader
from tcore.utils import format_count

FORMULA = "formula"
SAMPLE_SIZES = (20, 32, 50, 100, 150, 256, 500, 750, 1_000, 2_000, 5_000)

_DEFAULT_SOURCES = {"Model": "quadratic", "Formula": FORMULA, "Data set": "ozone", "Upload": UPLOAD}
_DEFAULT_FORMULA = "y = sin(3*a*x) + b*noise/2"
_DEFAULT_ROW_COUNT = 256
# The second paper's examples are about the shapes of f and g, which need more rows.
_ROW_COUNTS_BY_FAMILY = {"Domanovitz and Erez": 2_000}


def render_source_selector(
    example: str,
    *,
    max_row_count: int = SAMPLE_SIZES[-1],
    default_row_count: int | None = None,
    has_uploader: bool = False,
) -> DataSource:
    """Show the widgets that select the data source, and return it.

    Parameters
    ----------
    example : str
        The model or data set to use until the user selects a source.
    max_row_count, default_row_count : int
        The limit and the default of a model's sample size.
    has_uploader : bool
        Whether the page calls `render_uploader` itself.
    """
    name = state.get_option_parameter("source", {*MODELS, *DATASETS, FORMULA, UPLOAD}, example)
    with st.sidebar:
        _render_kind_selector(name)
        if name == UPLOAD:
            if upload_source := _render_upload_section(example, has_uploader):
                return upload_source
            name = example
        elif name != FORMULA:
            _render_name_selectbox(name)
        if name in DATASETS:
            return load_dataset_source(name)
        model = _render_formula_editor() if name == FORMULA else MODELS[name]
        return _render_model_settings(model, max_row_count, default_row_count)


def persist_source(name: str) -> None:
    """Select a page's example once the user adjusts it, so that other pages use it too."""
    if not state.has_parameter("source"):
        state.set_parameter("source", name)


def _render_kind_selector(name: str) -> None:
    kinds = {FORMULA: "Formula", UPLOAD: "Upload"} | dict.fromkeys(DATASETS, "Data set")
    st.session_state["kind"] = kinds.get(name, "Model")
    st.segmented_control(
        "Data",
        list(_DEFAULT_SOURCES),
        required=True,
        key="kind",
        on_change=lambda: state.set_source(_DEFAULT_SOURCES[st.session_state["kind"]]),
        width="stretch",
        help="Draw a sample from a synthetic model or from your own formula, use a real data set, "
        "or bring your own file.",
    )


def _render_upload_section(example: str, has_uploader: bool) -> DataSource | None:
    if not has_uploader:
        render_uploader()
    upload = get_upload()
    if upload is None:
        title = (MODELS | DATASETS)[example].title
        message = f"No file is loaded, so this page shows an example: {title}. "
        message += "Reloading the page discards an upload."
        state.get_notice_container().info(text.escape_markdown(message))
        return None
    row_count, column_count = upload.table.frame.shape
    size = f"{format_count(row_count, 'row')}, {format_count(column_count, 'column')}"
    text.render_caption(f"Using {upload.name}: {size}.")
    if not has_uploader:
        render_reading_notice(upload)
    return create_upload_source(upload)


def _render_name_selectbox(name: str) -> None:
    if name in DATASETS:
        label, titles = "Data set", {key: dataset.title for key, dataset in DATASETS.items()}
        description = f"{DATASETS[name].description} Credit: {DATASETS[name].credit}."
    else:
        label, titles = "Model", {key: model.title for key, model in MODELS.items()}
        description = MODELS[name].description
    widgets.render_selectbox(
        "source",
        label,
        titles,
        name,
        help=text.escape_markdown(description),
        on_change=lambda: state.set_source(st.session_state["source"]),
    )


def _render_formula_editor() -> Model:
    """Show the formula and its distributions. Raises InputError if the formula is invalid."""
    formula = widgets.render_text_input(
        "formula",
        "Formula",
        _DEFAULT_FORMULA,
        help="Write y in terms of x and noise. Any other single letter gets a slider. Use "
        f"`+ - * / ^`, comparisons, pi, e and {', '.join(FUNCTIONS)}.",
    )
    x_distribution, noise_distribution = (
        widgets.render_selectbox(
            f"{name}_distribution",
            f"Distribution of {name}",
            DISTRIBUTIONS,
            default,
            help=f"How {name} is drawn, independently for each row.",
        )
        for name, default in (("x", "uniform"), ("noise", "normal"))
    )
    return _create_cached_formula_model(formula, x_distribution, noise_distribution)


@cache_public_result
def _create_cached_formula_model(formula: str, x_distribution: str, noise: str) -> Model:
    """Return one object for equal formulas, since the model is part of other cache keys."""
    return create_formula_model(formula, x_distribution=x_distribution, noise_distribution=noise)


def _render_model_settings(
    model: Model, max_row_count: int, default_row_count: int | None
) -> DataSource:
    on_change = partial(persist_source, model.name)
    parameters = tuple(
        (parameter.name, _render_parameter(model, parameter, on_change))
        for parameter in model.parameters
    )
    sizes = [size for size in SAMPLE_SIZES if size <= max_row_count]
    family_default = _ROW_COUNTS_BY_FAMILY.get(model.family)
    n = widgets.render_select_slider(
        "n",
        "Sample size n",
        default_row_count or (family_default if family_default in sizes else _DEFAULT_ROW_COUNT),
        sizes,
        help="How many observations a sample has.",
        on_change=on_change,
    )
    return simulate_model_source(model, parameters, n, settings.render_seed_slider())


def _render_parameter(model: Model, parameter: Parameter, on_change: widgets.Callback) -> float:
    name, label, default = parameter.name, parameter.label, parameter.default
    if model.requires_validation and model.name != FORMULA:
        # A registered function may name a parameter like one of the dashboard's, such as "level".
        name, label = f"model_{name}", text.escape_markdown(label)
    if isinstance(default, bool):
        return widgets.render_toggle(name, label, default, help=parameter.help, on_change=on_change)
    low, high, step = map(type(default), (parameter.low, parameter.high, parameter.step))
    return widgets.render_slider(
        name, label, default, low, high, step=step, help=parameter.help, on_change=on_change
    )
