"""Write docs/api.md from the docstrings: `python -m docs.generate_api`."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import tcore
from tcore.core import BaseResult
from tcore.measures import Measure
from tcore.models import Model

API_PATH = Path(__file__).parent / "api.md"

# The public names that are imported from a submodule. `tcore.__all__` lists the others.
_SUBMODULE_NAMES = {
    "tcore.estimators": ["AceRegressor", "DependenceSelector", "score_features"],
    "tcore.models": ["simulate_columns", "create_formula_model", "load_models"],
    "tcore.studies.compare": ["compare_measures"],
    "tcore.studies.gallery": ["gallery_values", "gallery_power_batches"],
    "tcore.studies.null": ["null_batches", "null_batches_by_slices"],
    "tcore.studies.power": ["power_batches", "analytic_power"],
    "tcore.studies.papers": ["reproduce", "stored"],
    "tcore.studies.prediction.occlusion": ["occlusion_batches", "as_frame"],
    "tcore.studies.prediction.regression": ["regression_trial"],
    "tcore.trace.null_law": ["limit_law"],
}
# Users pass these objects on, and call none of their methods.
_OPAQUE_CLASSES = (Measure, Model)
_FIELD_SECTIONS = ("Parameters", "Attributes", "Returns", "Yields", "Raises", "See Also")
_SECTION_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_FIELD = re.compile(r"^(\S.*)((?:\n(?: +.*)?$)*)", re.MULTILINE)
_DOCTEST = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)
_LINE_LENGTH = 96
_INTRODUCTION = """\
# API reference

`python -m docs.generate_api` writes this page from the docstrings. [The library](library.md) has
the rules that every function shares."""
_RESULTS_INTRODUCTION = """\
Besides the members below, each of these but `Table` and `ChiSquareSum` has `notes`, `to_dict()`,
`summarize()` and `plot()`, which returns a Plotly figure."""


def collect_public_objects() -> dict[str, Any]:
    """Return each public function and class by its import path."""
    names_by_module = {"tcore": tcore.__all__} | _SUBMODULE_NAMES
    objects = {
        f"{module}.{name}": getattr(import_module(module), name)
        for module, names in names_by_module.items()
        for name in names
    }
    return {path: value for path, value in objects.items() if callable(value)}


def collect_result_classes() -> dict[str, type]:
    """Return the package's classes that the public functions return, by class name."""
    objects = collect_public_objects().values()
    annotations = (inspect.signature(f).return_annotation for f in objects if inspect.isfunction(f))
    return {
        annotation.__name__: annotation
        for annotation in annotations
        if _is_package_class(annotation) and annotation not in (*objects, *_OPAQUE_CLASSES)
    }


def parse_sections(documented: object) -> dict[str, str]:
    """Split a numpydoc docstring by heading. The text above the first heading is "Summary"."""
    summary, *parts = _SECTION_HEADING.split(inspect.getdoc(documented) or "")
    sections = {"Summary": summary} | dict(zip(parts[::2], parts[1::2], strict=True))
    return {heading: text.strip() for heading, text in sections.items()}


def parse_fields(section: str) -> list[tuple[str, str, str]]:
    """Return the name, type and description of each entry of a section such as Parameters."""
    fields = []
    for header, description in _FIELD.findall(section):
        name, _, type_name = header.partition(" :")
        fields.append((name.strip(), type_name.strip(), " ".join(description.split())))
    return fields


def render_reference() -> str:
    objects, result_classes = collect_public_objects(), collect_result_classes()
    index = [
        f"| [`{name}`](#{name.replace('.', '').lower()}) | {_get_first_paragraph(value)} |"
        for name, value in (objects | result_classes).items()
    ]
    blocks = [_INTRODUCTION, "\n".join(["| Name | Summary |", "|---|---|", *index])]
    blocks.append("## Functions and classes")
    for name, value in objects.items():
        blocks += _render_object(name, value, level=3, has_signature=not _is_exception(value))
    blocks += ["## Results", _RESULTS_INTRODUCTION]
    for name, value in result_classes.items():
        blocks += _render_object(name, value, level=3, has_signature=False)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _render_object(name: str, value: Any, *, level: int, has_signature: bool) -> Iterator[str]:
    yield f"{'#' * level} `{name}`"
    if has_signature:
        yield f"```text\n{_format_signature(name.rpartition('.')[2], value)}\n```"
    for heading, text in parse_sections(value).items():
        if heading != "Summary":
            yield f"**{heading}**"
        if heading in _FIELD_SECTIONS:
            yield "\n".join(_format_field(*field) for field in parse_fields(text))
        else:
            yield _DOCTEST.sub(lambda match: f"```pycon\n{match[0]}\n```", text)
    if inspect.isclass(value):
        yield from _render_members(value, level + 1)


def _render_members(cls: type, level: int) -> Iterator[str]:
    """Render the documented public properties and methods that `cls` itself defines."""
    members = {
        name: member
        for name, member in vars(cls).items()
        if not name.startswith("_") and name not in vars(BaseResult)
    }
    properties = [
        _format_field(name, "", " ".join(member.__doc__.split()))
        for name, member in members.items()
        if isinstance(member, property | cached_property) and member.__doc__
    ]
    if properties:
        yield from ("**Properties**", "\n".join(properties))
    for name, member in members.items():
        if (inspect.isfunction(member) or isinstance(member, classmethod)) and member.__doc__:
            path = f"{cls.__name__}.{name}"
            yield from _render_object(path, getattr(cls, name), level=level, has_signature=True)


def _format_signature(name: str, function: Any) -> str:
    signature = inspect.signature(function)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    text = str(signature.replace(parameters=parameters, return_annotation=signature.empty))
    # The repr of a function holds its address, which differs between runs.
    text = re.sub(r"<function (\w+) at \w+>", r"\1", text)
    return textwrap.fill(name + text, _LINE_LENGTH, subsequent_indent="    ")


def _format_field(name: str, type_name: str, description: str) -> str:
    label = f"`{name}` ({type_name})" if type_name else f"`{name}`"
    return f"- {label}: {description}" if description else f"- {label}"


def _get_first_paragraph(documented: object) -> str:
    paragraph = parse_sections(documented)["Summary"].partition("\n\n")[0]
    return " ".join(paragraph.split()).replace("|", r"\|")


def _is_package_class(value: object) -> bool:
    return inspect.isclass(value) and value.__module__.startswith("tcore.")


def _is_exception(value: object) -> bool:
    return inspect.isclass(value) and issubclass(value, Exception)


if __name__ == "__main__":
    API_PATH.write_text(render_reference(), "utf-8")
