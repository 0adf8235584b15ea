"""Locations of the files that ship with the code."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]

# A clone has app.py, pages and assets beside the package; a wheel has them inside it.
_IS_CLONE = (_PACKAGE_DIRECTORY.parent / "pyproject.toml").exists()
APP_DIRECTORY = _PACKAGE_DIRECTORY.parent if _IS_CLONE else _PACKAGE_DIRECTORY / "site"
ASSETS_DIRECTORY = APP_DIRECTORY / "assets"
