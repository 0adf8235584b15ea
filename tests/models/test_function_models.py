from functools import partial

import numpy as np
import pytest

import tcore
from tcore.models import MODELS, load_models, register_model, resolve_model, simulate
from tcore.utils import InputError


def draw_line(n, rng, slope=1.0, *, steps=3, flipped=False, link="identity"):
    """A noisy line."""
    x = rng.normal(size=n)
    return x, slope * x + rng.normal(size=n)


def test_simulate_passes_seed_and_parameters_to_function():
    expected = draw_line(20, np.random.default_rng(3), slope=-50)
    np.testing.assert_array_equal(simulate(draw_line, n=20, rng=3, slope=-50, link="log"), expected)
    np.testing.assert_array_equal(simulate(partial(draw_line, slope=-50), n=20, rng=3), expected)


def test_register_model_derives_sliders_from_defaults():
    model = register_model("my_line", draw_line, ranges={"slope": (-2, 2)})
    assert resolve_model("my_line") is model
    assert model.description == "A noisy line."
    assert [(p.name, p.low, p.high, p.step) for p in model.parameters] == [
        ("slope", -2.0, 2.0, 0.1),
        ("steps", 0, 6, 1),
        ("flipped", False, True, True),
    ]


def test_register_model_detects_extra_columns_and_width():
    def draw(n, rng):
        return {"x": rng.normal(size=(n, 3)), "y": rng.normal(size=n), "groups": np.arange(n) // 5}

    model = register_model("panel", draw)
    assert (model.extra_columns, model.max_column_count) == (("groups",), 3)


def test_function_error_names_function_and_parameters():
    def draw_ratio(n, rng, scale=1):
        return rng.random(n), rng.random(n) * (1 / scale)

    message = r"draw_ratio\(n=30, rng, scale=0\) raised ZeroDivisionError"
    with pytest.raises(InputError, match=message) as caught:
        simulate(draw_ratio, n=30, scale=0)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda n: None, "must take n and rng"),
        (lambda n, rng: None, r"must return \(x, y\).*not NoneType"),
        (lambda n, rng: {"x": range(n)}, r"not the keys \['x'\]"),
        (lambda n, rng: (range(n), range(3)), "must return 256 rows of y, not 3"),
        (lambda n, rng: (1.0, 2.0), "must return 256 rows of x, not 1"),
        (lambda n, rng, slope: None, "requires a value for slope"),
    ],
)
def test_function_validation(function, message):
    with pytest.raises(InputError, match=message):
        simulate(function)


@pytest.mark.parametrize(
    ("name", "function", "options", "message"),
    [
        ("line", draw_line, {}, "built-in model"),
        ("ozone", draw_line, {}, "built-in model or data source"),
        ("my line", draw_line, {}, "name must consist of"),
        ("mine", 3, {}, "function must be callable"),
        ("mine", lambda n, rng, alpha=1: None, {}, "Rename the parameter alpha"),
        ("mine", draw_line, {"ranges": {"slop": (0, 1)}}, "no numeric parameter"),
        ("mine", draw_line, {"ranges": {"slope": (2, 3)}}, "default of slope must be"),
        ("mine", draw_line, {"ranges": {"slope": (3, 0)}}, "low < high"),
    ],
)
def test_register_model_validation(name, function, options, message):
    with pytest.raises(InputError, match=message):
        register_model(name, function, **options)
    assert "mine" not in MODELS


MODEL_FILE = """
import numpy as np
from tcore.models import register_model

def draw_dose(n, rng, potency=2.0):
    x = rng.random(n)
    return x, np.tanh(potency * x)

register_model("dose", draw_dose)
"""


def test_load_models_gives_code_that_recreates_the_model(tmp_path, monkeypatch):
    (tmp_path / "course.py").write_text(MODEL_FILE)
    assert list(load_models(tmp_path / "course.py")) == ["dose"]
    expected, code = simulate("dose", n=10), MODELS.pop("dose").code
    monkeypatch.chdir(tmp_path)
    np.testing.assert_array_equal(simulate(eval(code, {"tcore": tcore}), n=10), expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [(MODEL_FILE + "1 / 0", "ZeroDivisionError"), ("", "registers no model"), ("(", "SyntaxError")],
)
def test_load_models_failure_registers_nothing(tmp_path, content, message):
    (tmp_path / "course.py").write_text(content)
    with pytest.raises(InputError, match=message):
        load_models(tmp_path / "course.py")
    assert "dose" not in MODELS
