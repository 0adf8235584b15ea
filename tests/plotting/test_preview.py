"""The still plot that precedes a process's first result."""

from xml.etree import ElementTree

import numpy as np
import pytest

from tcore.plotting.preview import build_preview_svg


def parse_points(svg):
    circles = ElementTree.fromstring(svg).findall(".//{*}circle")
    return [(float(circle.get("cx")), float(circle.get("cy"))) for circle in circles]


def test_points_span_plot_area_and_omit_missing_rows():
    svg = build_preview_svg(np.array([1, 2, np.nan, 3]), np.array([0, 1e308, 0, -1e308]), "x", "y")
    assert parse_points(svg) == [(32, 150), (320, 32), (608, 268)]


@pytest.mark.parametrize(("value", "expected"), [(7.0, [(32, 268)] * 2), (np.nan, [])])
def test_degenerate_columns(value, expected):
    values = np.full(2, value)
    assert parse_points(build_preview_svg(values, values, "x", "y")) == expected


def test_titles_stay_text():
    titles = ["<script>alert(1)</script>", 'a & "b"']
    svg = ElementTree.fromstring(build_preview_svg(np.zeros(1), np.zeros(1), *titles))
    assert [element.text for element in svg.findall(".//{*}text")] == titles
