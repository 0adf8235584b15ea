"""Every public name has a complete docstring, and docs/api.md is generated from them."""

import inspect

import pytest

from docs.generate_api import (
    API_PATH,
    collect_public_objects,
    collect_result_classes,
    parse_fields,
    parse_sections,
    render_reference,
)

PUBLIC_OBJECTS = collect_public_objects()
RESULT_CLASSES = collect_result_classes()
CALLABLE_NAMES = [
    name
    for name, value in PUBLIC_OBJECTS.items()
    if not (inspect.isclass(value) and issubclass(value, Exception))
]


def test_reference_is_current():
    is_current = API_PATH.read_text("utf-8") == render_reference()

    assert is_current, "docs/api.md is stale: run `python -m docs.generate_api`."


def test_parse_fields_joins_description_lines():
    section = "x, y : array\n    First\n    line.\n\n    More.\nseed\n**options : dict\n    Rest."

    assert parse_fields(section) == [
        ("x, y", "array", "First line. More."),
        ("seed", "", ""),
        ("**options", "dict", "Rest."),
    ]


@pytest.mark.parametrize("name", CALLABLE_NAMES)
def test_docstring_documents_every_parameter(name):
    fields = parse_fields(parse_sections(PUBLIC_OBJECTS[name]).get("Parameters", ""))

    documented = {part.strip(" *") for names, _, _ in fields for part in names.split(",")}

    assert documented == set(inspect.signature(PUBLIC_OBJECTS[name]).parameters)


@pytest.mark.parametrize("name", CALLABLE_NAMES)
def test_docstring_has_returns_and_example(name):
    value = PUBLIC_OBJECTS[name]
    sections = parse_sections(value)

    assert ">>>" in sections.get("Examples", "")
    if inspect.isfunction(value) and inspect.signature(value).return_annotation is not None:
        assert sections.keys() & {"Returns", "Yields"}


@pytest.mark.parametrize("name", RESULT_CLASSES)
def test_result_class_documents_attributes(name):
    sections = parse_sections(RESULT_CLASSES[name])

    assert parse_fields(sections.get("Attributes") or sections.get("Parameters", ""))
