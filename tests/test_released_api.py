"""Everything that the released manual and dashboard showed still works."""

import json
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

import tcore
from tcore.cli import main
from tcore.data.lessons import LESSONS_FOLDER
from tcore.models import MODELS
from tcore.studies.null import null_batches
from tcore.studies.power import analytic_power, power_batches
from tcore.trace.null_law import limit_law

TESTS_DIRECTORY = Path(__file__).parent
RELEASED = tomllib.loads((TESTS_DIRECTORY / "reference/released_api.toml").read_text("utf-8"))
MODEL_DEFAULTS = {
    "matrix_classes": {"classes": 8, "q": 10, "dependent": True},
    **{name: {"m": 5, "delta": 1} for name in ("quadratic", "w_shape", "cosine")},
    **{name: {"m": 32} for name in ("poisson_regression", "normal_regression")},
    "circle": {"delta": 0.25, "squared": False},
    "shared_bit": {"bits": 3, "noisy_copy": False},
    "masking": {"first_noise": 0.01, "second_noise": 0.2},
    "disc": {},
    "log_noise": {"noise": 1},
    "threshold": {"cut": 9},
    "normal": {"rho": 0.6},
    **{name: {"noise": 0.15} for name in RELEASED["names"]["shapes"]},
}


@pytest.fixture
def data_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(TESTS_DIRECTORY.parent / "assets/data", tmp_path / "data"))


@pytest.fixture(scope="module")
def sample():
    return tcore.simulate("sine", n=60)


def iterate_key_paths(value, prefix=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key
            yield from iterate_key_paths(item, f"{prefix}{key}.")
    elif isinstance(value, list) and value:
        yield from iterate_key_paths(value[0], prefix)


def find_missing_attributes(result, kind):
    return [name for name in RELEASED["names"][kind] if not hasattr(result, name)]


@pytest.mark.slow
@pytest.mark.usefixtures("data_directory")
@pytest.mark.parametrize("page", RELEASED["examples"])
def test_example_runs(page):
    exec(RELEASED["examples"][page], {"__name__": "example"})


@pytest.mark.slow
@pytest.mark.usefixtures("data_directory")
@pytest.mark.parametrize("link", RELEASED["snippets"])
def test_snippet_prints_result(link, capsys):
    exec(RELEASED["snippets"][link], {"__name__": "snippet"})

    assert any(character.isdigit() for character in capsys.readouterr().out)


@pytest.mark.slow
@pytest.mark.usefixtures("data_directory")
@pytest.mark.parametrize("command", RELEASED["commands"])
def test_command_keeps_json_keys(command):
    text, as_json = (
        CliRunner().invoke(main, [*shlex.split(command), *flags], catch_exceptions=False)
        for flags in ([], ["--json"])
    )

    assert (text.exit_code, as_json.exit_code) == (0, 0), text.output
    key_paths = set(iterate_key_paths(json.loads(as_json.stdout)))
    assert set(RELEASED["commands"][command]) - key_paths == set()


@pytest.mark.parametrize("command", RELEASED["options"])
def test_command_keeps_options(command):
    arguments = ["--help"] if command == "tcore" else [command, "--help"]

    words = CliRunner().invoke(main, arguments).stdout.replace(",", " ").split()

    assert set(RELEASED["options"][command]) - set(words) == set()


def test_trace_correlation_keeps_options_and_fields(sample):
    options = {"slices": 4, "kernel": "imq", "gamma": 1.0, "standardize": True, "blocks": 1}

    for method in ("auto", "moments", "permutation", "normal"):
        result = tcore.trace_correlation(
            *sample, **options, method=method, symmetric=True, n_resamples=99, rng=1
        )
        assert find_missing_attributes(result, "trace_result") == []


@pytest.mark.parametrize("algorithm", ["exact", "alternating", "regularized"])
def test_maximal_correlation_keeps_fields(sample, algorithm):
    fit = tcore.maximal_correlation(*sample, algorithm=algorithm, rng=1)

    assert find_missing_attributes(fit, "ace_result") == []


@pytest.mark.slow
@pytest.mark.parametrize("measure", RELEASED["names"]["measures"])
def test_independence_test_keeps_measure_and_fields(sample, measure):
    result = tcore.independence_test(*sample, measure=measure, n_resamples=19, rng=1)

    assert find_missing_attributes(result, "test_result") == []


@pytest.mark.parametrize("name", MODEL_DEFAULTS)
def test_model_keeps_defaults(name):
    x, y = tcore.simulate(name, n=30)
    explicit_x, explicit_y = tcore.simulate(name, n=30, rng=0, **MODEL_DEFAULTS[name])

    assert MODELS[name].description
    assert (x == explicit_x).all()
    assert list(y) == list(explicit_y)


def test_ranking_keeps_columns_and_attrs():
    ranking = tcore.rank_columns(tcore.load_dataset("penguins").frame, "body_mass_g")

    assert set(RELEASED["names"]["ranking_columns"]) - set(ranking) == set()
    assert {"set_aside", "notes"} <= set(ranking.attrs)


@pytest.mark.slow
def test_studies_keep_options_and_fields(sample):
    options = {"reps": 20, "method": "moments", "alpha": 0.1, "n_resamples": 19, "workers": map}

    *_, null = null_batches("sine", n=30, reps=20, workers=1)
    *_, power = power_batches("sine", vary={"n": [20]}, kernels=["linear", "imq"], **options)

    assert null.normalized.shape == (20,)
    assert {"power", "low", "high"} <= set(power)
    formula = analytic_power(sample, {"n": [20]})
    assert {"corrected", "paper", "n_for_80"} <= set(formula)
    assert callable(limit_law)


@pytest.mark.usefixtures("data_directory")
def test_read_table_keeps_options_and_fields():
    table = tcore.read_table(
        "ozone.csv",
        header=1,
        separator=",",
        number_style="point",
        date_order="day-first",
        missing=["?"],
        types={"day": "number"},
        keep_rows=True,
        matrix_shape=(1, 2),
        matrix_columns=["sbtp", "ibht"],
    )

    assert find_missing_attributes(table, "table") == []


def test_input_error_is_value_error():
    assert issubclass(tcore.InputError, ValueError)


def test_lessons_folder_holds_lessons():
    assert list(LESSONS_FOLDER.glob("*.md"))
