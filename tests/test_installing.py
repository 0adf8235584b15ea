"""The package's import cost, attributes and wheel."""

import subprocess
import sys
import zipfile

from tcore.utils import APP_DIRECTORY


def test_import_loads_no_optional_heavy_package():
    program = """
import sys, tcore
for name in tcore.__all__:
    getattr(tcore, name)
print(sorted({"streamlit", "plotly", "sklearn"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_documented_modules_are_attributes_after_plain_import():
    names = [
        "models.MODELS",
        "data.Table",
        "data.lessons.LESSONS_FOLDER",
        "estimators.AceRegressor",
        "resampling.detect_row_structure",
        "studies.compare.compare_measures",
        "studies.gallery.gallery_values",
        "studies.null.null_batches",
        "studies.papers.reproduce",
        "studies.power.analytic_power",
        "trace.null_law.limit_law",
    ]
    program = f"import tcore; print(len([{', '.join(f'tcore.{name}' for name in names)}]))"
    assert int(subprocess.check_output([sys.executable, "-c", program])) == len(names)


def test_wheel_contains_app_files(wheel):
    names = set(zipfile.ZipFile(wheel).namelist())
    for pattern in ("app.py", "pages/*.py", "assets/**/*.*", ".streamlit/config.toml"):
        for path in APP_DIRECTORY.glob(pattern):
            assert f"tcore/site/{path.relative_to(APP_DIRECTORY).as_posix()}" in names
    assert "tcore/ui/static/page.css" in names
