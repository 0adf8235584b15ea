"""The arguments that the Null density and Power pages pass to a study, and their snippets."""

from typing import Any

from tcore.models import Model
from tcore.ui import snippets
from tcore.ui.views.trace import TraceSetup


def get_study_source(setup: TraceSetup) -> Model | tuple[Any, Any]:
    """Return a study's first argument: the model to draw from, or else the data."""
    selection = setup.source
    return selection.data_source.model or (selection.target, selection.predictors)


def get_study_options(setup: TraceSetup) -> dict[str, Any]:
    """Return the sidebar's settings as keywords of a study, except the time and group columns."""
    selection, source = setup.source, setup.source.data_source
    options = {
        "slices": setup.slices,
        "kernel": setup.kernel,
        "standardize": selection.standardize,
        "rng": setup.seed,
    }
    return options | ({"n": len(selection.frame), **source.parameters} if source.model else {})


def get_structure_options(setup: TraceSetup) -> dict[str, Any]:
    """Return the time and group columns of data. A model draws its own."""
    return {} if setup.source.data_source.model else setup.source.structure_options


def format_study_preamble(setup: TraceSetup) -> str:
    return "import tcore" if setup.source.data_source.model else setup.source.code


def format_study_call(setup: TraceSetup, function: str, options: dict[str, Any]) -> str:
    selection = setup.source
    model = selection.data_source.model
    arguments = [model.code] if model else ["(target, predictors)", *selection.structure_arguments]
    return snippets.format_call(function, *arguments, **options)
